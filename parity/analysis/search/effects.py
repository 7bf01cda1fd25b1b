"""Finds where in a battle each of many changes makes the engine play otherwise."""

import functools
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from parity.analysis.search.bench import Bench, Probe
from parity.analysis.search.boards import Pieces
from parity.analysis.search.candidates import Change
from parity.analysis.search.groups import acting
from parity.analysis.search.menders import MOST_COST
from parity.model.row_columns import SCORED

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


def _differing(probe: Probe, changes: Iterable[Change]) -> list[Change]:
    return [] if probe(()) is None else acting(changes, lambda change: probe(change) != probe(()))


def _sparse(ticks: Sequence[int]) -> list[int]:
    return list(ticks[::-SPARSE][::-1])


def consequences(bench: Bench, changes: Sequence[Change]) -> list[Consequence]:
    """Of each change, one for every window of the corrected replay in which it acts."""
    found: list[Consequence] = []
    for start, ticks in _windows(bench, 0, bench.ticks[-1]):
        checked = _sparse(ticks)
        probe = bench.window(start, checked)
        for change in _differing(probe, changes):
            boards = zip(checked, probe(()) or (), probe(change) or (), strict=False)
            end = next((tick for tick, before, after in boards if before != after), 0)
            span = [tick for tick in ticks if tick <= end][-SPARSE:]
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
        found += _differing(bench.window(start, _sparse(ticks)), left) if left else []
    return found


def acting_in_replay(bench: Bench, changes: Sequence[Change], last_tick: int) -> list[Change]:
    """In a plain replay, of which some frames are compared."""
    ticks = _sparse([tick for tick in bench.ticks if tick <= last_tick])
    return _differing(bench.plain(ticks), changes) if ticks and changes else []


def acting_anywhere(bench: Bench, changes: Sequence[Change], first_tick: int) -> list[Change]:
    """The others leave every row of a plain replay as it is. Those that act are sought from `first_tick` first."""
    found = acting_in_windows(bench, changes, first_tick, bench.ticks[-1])
    found += acting_in_replay(bench, _without(changes, found), bench.ticks[-1])

    @functools.cache
    def rows(change: Change) -> str | None:
        table = bench.replay(change, bench.ticks)
        return None if table is None else table.digest((*SCORED, "state", "max_hp"))

    return found + acting(_without(changes, found), lambda change: rows(change) != rows(()))


def _without(changes: Sequence[Change], found: Iterable[Change]) -> list[Change]:
    known = set(found)
    return [change for change in changes if change not in known]
