"""Group testing: most changes do nothing at a given place, so they are tried many at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from parity.search.candidates import Change

T = TypeVar("T")
Test = Callable[[Change], bool]  # whether these candidates, all set at once, change anything
MOST_TOGETHER = 3  # candidates in one change
HANDS = 8  # into which changes are dealt, to part those that undo each other


def joined(group: Iterable[Change]) -> Change:
    return tuple(candidate for change in group for candidate in change)


def groups_of(changes: Iterable[Change]) -> list[list[Change]]:
    """Few groups, none of which holds two values of one setting."""
    groups: list[list[Change]] = []
    taken: Counter[str] = Counter()
    for change in changes:
        place = max(taken[candidate.key] for candidate in change)
        if place == len(groups):
            groups.append([])
        groups[place].append(change)
        for candidate in change:
            taken[candidate.key] = place + 1
    return groups


def halves(group: Sequence[T]) -> list[Sequence[T]]:
    """A single one has none."""
    return [group[: len(group) // 2], group[len(group) // 2 :]] if len(group) > 1 else []


def acting(changes: Iterable[Change], acts: Test) -> list[Change]:
    """Those that act alone, and any few that are seen to act only together."""
    return [found for group in groups_of(changes) if acts(joined(group)) for found in _split(group, acts)]


def masked(quiet: Sequence[Change], acts: Test) -> list[Change]:
    """Of changes that do nothing when all are set, those that act once they are dealt into small groups.

    One setting can switch off the rule that another changes, and itself do nothing at that place.
    """
    found: list[Change] = []
    for hands in (HANDS - 1, HANDS):  # two share a hand in both deals only if they are 56 places apart
        for hand in range(hands):
            found += acting((change for change in quiet[hand::hands] if change not in found), acts)
    return found


def _split(group: Sequence[Change], acts: Test) -> list[Change]:
    """Where the first half does nothing, the second is split untested."""
    if len(group) == 1:
        return [group[0]] if acts(group[0]) else []
    first, second = halves(group)
    if acts(joined(first)):
        return _split(first, acts) + (_split(second, acts) if acts(joined(second)) else [])
    found = _split(second, acts)
    if found or not acts(joined(group)):
        return found
    first = _fewest(first, second, acts)
    together = [*first, *_fewest(second, first, acts)]
    return [joined(together)] if len(together) <= MOST_TOGETHER else []


def _fewest(part: Sequence[Change], beside: Sequence[Change], acts: Test) -> Sequence[Change]:
    enough = next((half for half in halves(part) if acts(joined([*half, *beside]))), None)
    return part if enough is None else _fewest(enough, beside, acts)
