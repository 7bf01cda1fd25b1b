"""Finds which of many changes act in a battle, and where."""

import functools
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from parity.search.boards import frame_sums
from parity.search.candidates import Change
from parity.search.groups import HANDS, acting, groups_of, joined
from parity.search.replays import MOST_COST, Corrections, Probe, Replays

STRIDE, OVERLAP = 200, 100  # ticks that a window adds, and that it shares with the one before
SPARSE = 40  # frames between those that are compared at first


class WindowEffect(Struct, frozen=True):
    change: Change
    tick: int  # the first of a window on which the board differs
    harm: int  # how many more facts are wrong there


def effects(replays: Replays, changes: Sequence[Change], corrections: Corrections) -> list[WindowEffect]:
    """Of each change, one for every window of the corrected replay in which it acts."""
    replays.corrections, wrong, found = dict(corrections), replays.recorded.wrong, []
    for start, ticks in _windows(replays, 0, replays.ticks[-1]):
        sparse = replays.window(start, _sparse(ticks))
        for change in _acting(sparse, changes):
            end = _first_difference(_sparse(ticks), sparse(()), sparse(change))
            if end is None:
                continue
            span = ticks[: ticks.index(end) + 1]
            dense = replays.window(start, span)
            boards = zip(span, dense(()) or (), dense(change) or (), strict=False)
            for tick, before, after in boards:
                if before != after:
                    found.append(
                        WindowEffect(change, tick, len(wrong(tick, after)) - len(wrong(tick, before)))
                    )
                    break
    return list(dict.fromkeys(found))


def acting_in_windows(replays: Replays, changes: Sequence[Change], first: int, last: int) -> list[Change]:
    """Between two ticks. Quick, but blind to what acts long before it shows, and to all without snapshots."""
    found: list[Change] = []
    for start, ticks in _windows(replays, first, last):
        found += _acting(replays.window(start, _sparse(ticks)), _without(changes, found))
    return found


def acting_before(replays: Replays, changes: Sequence[Change], tick: int) -> list[Change]:
    """In a plain replay, of which some frames are compared."""
    ticks = _sparse([earlier for earlier in replays.ticks if earlier < tick])
    return _acting(replays.plain(ticks), changes) if ticks else []


def acting_anywhere(replays: Replays, changes: Sequence[Change]) -> list[Change]:
    """The others leave every row of a plain replay as it is. Windows find most, and whole replays the rest."""

    @functools.cache
    def sums(change: Change) -> list[int] | None:
        table = replays.table(change, replays.ticks)
        return None if table is None else list(frame_sums(table))

    found = acting_in_windows(replays, changes, 0, replays.ticks[-1]) if len(changes) > HANDS else []
    left = _without(changes, found)
    if left and sums(()) is None:
        return list(changes)
    # Neighbours in the ledger are the likeliest to undo each other, so they are dealt into different groups.
    groups = [group for hand in range(HANDS) for group in groups_of(left[hand::HANDS])]
    while groups:
        group = groups.pop()
        if sums(joined(group)) == sums(()):
            continue
        tick = _first_difference(replays.ticks, sums(()), sums(joined(group)))
        here = (
            group
            if len(group) == 1
            else _acting_on(replays, group, replays.ticks[-1] if tick is None else tick)
        )
        found += here
        involved = [change for change in group if any(set(change) <= set(one) for one in here)]
        if involved:
            # Of those that act only together, each may still act alone further on.
            groups += filter(None, [_without(group, involved), *([one] for one in _without(involved, here))])
        else:
            groups += [group[::2], group[1::2]]
    return found


def _acting_on(replays: Replays, changes: Sequence[Change], tick: int) -> list[Change]:
    """By the cheapest probe that shows it."""
    starts = dict.fromkeys([max(tick - OVERLAP, 0), 0]) if replays.has_snapshots and tick > 0 else ()
    probes = [*(replays.window(start, [tick]) for start in starts), replays.plain([tick])]
    return next(filter(None, (_acting(probe, changes) for probe in probes)), [])


def _acting(probe: Probe, changes: Sequence[Change]) -> list[Change]:
    if not changes or probe(()) is None:
        return []
    return acting(changes, lambda change: probe(change) != probe(()))


def _windows(replays: Replays, first: int, last: int) -> Iterator[tuple[int, list[int]]]:
    """Each one's starting tick and its frames' ticks. One with many corrections is short, and shares none."""
    if not replays.has_snapshots:
        return
    start, cost, ticks = max(first - OVERLAP, 0), 0, list[int]()
    for tick in [tick for tick in replays.ticks if start < tick <= last]:
        ticks.append(tick)
        cost += replays.cost(tick)
        if cost > MOST_COST or tick - start >= STRIDE + OVERLAP:
            yield start, ticks
            start, cost = tick if cost else tick - OVERLAP, 0
            ticks = [kept for kept in ticks if kept > start]
    if ticks:
        yield start, ticks


def _first_difference(
    ticks: Sequence[int], one: Sequence[object] | None, other: Sequence[object] | None
) -> int | None:
    return next((tick for tick, a, b in zip(ticks, one or (), other or (), strict=False) if a != b), None)


def _sparse(ticks: Sequence[int]) -> list[int]:
    """Counted back from the last."""
    return sorted(ticks[::-SPARSE])


def _without(changes: Sequence[Change], found: Iterable[Change]) -> list[Change]:
    known = set(found)
    return [change for change in changes if change not in known]
