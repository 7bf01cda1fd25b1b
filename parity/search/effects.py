"""Finds where in a battle each of many changes makes the engine play otherwise."""

import functools
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from parity.search.bench import MOST_COST, Bench, Probe
from parity.search.boards import Pieces, frame_sums
from parity.search.candidates import Change
from parity.search.groups import groups_of, joined

STRIDE, OVERLAP = 200, 100  # ticks that a window adds, and that it shares with the one before
SPARSE = 40  # frames between those that are compared at first


class Consequence(Struct, frozen=True):
    change: Change
    tick: int  # the first on which the board differs
    harm: int  # how many more facts are wrong there


def _harm(bench: Bench, tick: int, before: Pieces, after: Pieces) -> int:
    return len(bench.recorded.wrong(tick, after)) - len(bench.recorded.wrong(tick, before))


def _windows(bench: Bench, first_tick: int, last_tick: int) -> Iterator[tuple[int, list[int]]]:
    """Each one's starting tick and its frames' ticks. One with many corrections is short, and shares none."""
    start, cost, ticks = max(first_tick - OVERLAP, 0), 0, list[int]()
    for tick in [tick for tick in bench.ticks if start < tick <= last_tick] if bench.has_snapshots else ():
        ticks.append(tick)
        cost += bench.cost(tick)
        if cost > MOST_COST or tick - start >= STRIDE + OVERLAP:
            yield start, ticks
            start, cost = tick - OVERLAP * (not cost), 0
            ticks = [kept for kept in ticks if kept > start]
    if ticks:
        yield start, ticks


def _differing(bench: Bench, probe: Probe, changes: Iterable[Change]) -> list[Change]:
    return [] if probe(()) is None else bench.acting(changes, lambda change: probe(change) != probe(()))


def _sparse(ticks: Sequence[int]) -> list[int]:
    return list(ticks[::-SPARSE][::-1])


def consequences(bench: Bench, changes: Sequence[Change]) -> list[Consequence]:
    """Of each change, one for every window of the corrected replay in which it acts."""
    found: list[Consequence] = []
    for start, ticks in _windows(bench, 0, bench.ticks[-1]):
        checked = _sparse(ticks)
        probe = bench.window(start, checked)
        for change in _differing(bench, probe, changes):
            boards = zip(checked, probe(()) or (), probe(change) or (), strict=False)
            end = next((tick for tick, before, after in boards if before != after), 0)
            span = [tick for tick in ticks if tick <= end]
            dense = bench.window(start, span)
            boards = zip(span, dense(()) or (), dense(change) or (), strict=False) if span else boards
            found += [Consequence(change, t, _harm(bench, t, a, b)) for t, a, b in boards if a != b][:1]
    return list(dict.fromkeys(found))


def acting_in_windows(
    bench: Bench, changes: Sequence[Change], first_tick: int, last_tick: int
) -> list[Change]:
    """Quick, but blind to a change that acts long before it shows, and to all on an engine without snapshots."""
    found: list[Change] = []
    for start, ticks in _windows(bench, first_tick, last_tick):
        left = _without(changes, found)
        found += _differing(bench, bench.window(start, _sparse(ticks)), left) if left else []
    return found


def acting_in_replay(bench: Bench, changes: Sequence[Change], last_tick: int) -> list[Change]:
    """In a plain replay, of which some frames are compared."""
    ticks = _sparse([tick for tick in bench.ticks if tick <= last_tick])
    return _differing(bench, bench.plain(ticks), changes) if ticks and changes else []


def acting_anywhere(bench: Bench, changes: Sequence[Change], first_tick: int) -> list[Change]:
    """The others leave every row of a plain replay as it is. Windows find most, from `first_tick` on."""
    found = acting_in_windows(bench, changes, first_tick, bench.ticks[-1])

    @functools.cache
    def sums(change: Change) -> tuple[int, ...] | None:
        table = bench.replay(change, bench.ticks)
        return None if table is None else tuple(frame_sums(table).tolist())

    groups = groups_of(_without(changes, found))
    before = sums(()) if groups else ()
    if before is None:
        return list(changes)
    while groups:
        group = groups.pop()
        if (after := sums(joined(group))) == before:
            continue
        frames = zip(bench.ticks, before, after or (), strict=False)
        tick = next((tick for tick, a, b in frames if a != b), bench.ticks[-1])
        here = group if len(group) == 1 else _acting_on(bench, group, tick)
        found += here
        # Of those that act only together, each may still act alone further on. So may any, if none was found.
        parted = [change for change in group if any(set(change) <= set(one) for one in here)]
        rest = [_without(group, parted), *([change] for change in _without(parted, here))]
        groups += filter(None, rest if parted else (group[::2], group[1::2]))
    return found


def _acting_on(bench: Bench, changes: Sequence[Change], tick: int) -> list[Change]:
    """By the cheapest probe that shows it."""
    starts = dict.fromkeys([max(tick - OVERLAP, 0), 0]) if bench.has_snapshots and tick > 0 else ()
    probes = [*(bench.window(start, [tick]) for start in starts), bench.plain([tick])]
    return next(filter(None, (_differing(bench, probe, changes) for probe in probes)), [])


def _without(changes: Sequence[Change], found: Iterable[Change]) -> list[Change]:
    known = set(found)
    return [change for change in changes if change not in known]
