"""Gives each battle of a run its corrected rows and its mistakes, where the engine can be corrected.

A diagnosis follows from the fixture, the free replay, and what the engine answers during the corrected replay. So a
diagnosis is kept with those answers' trail. After a rebuild or a `--set` that leaves the free replay as it was, the
engine is asked the same again, and only a battle on which some answer differs is diagnosed anew.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from parity.diagnosis.replay.corrected_rows import LACKING
from parity.engines.played import breakdown
from parity.engines.session import can_be_corrected
from parity.execution.corpus.items import Item, pending_job, reach_past_gaps
from parity.execution.jobs.correction import (
    CANNOT_BE_CORRECTED,
    NOISY,
    BrokenOff,
    CorrectionJob,
    CorrectionResult,
    Found,
    correct,
)
from parity.execution.jobs.dispatch import PendingJob
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.pool import Lost
from parity.execution.runs import pairs_file, rows_file, saved
from parity.model.digests import digest
from parity.model.findings import LocalError
from parity.model.results import Battle, Breakdown, Score
from parity.storage.cache import Cache
from parity.storage.files import write_atomic

ENGINES_LIMITS = ("card", "adapter", "engine")


@dataclass(frozen=True)
class Order:
    """A scored battle that is to be diagnosed."""

    battle: Battle
    pending: PendingJob  # that scored it
    pairs: Callable[[], bytes]  # and the pairs that this gave
    until: int | None = None  # the last tick to play, where that is past the last one scored
    counted: int | None = None  # the last that has rows, where that is later still


class _Kept(NamedTuple):
    found: Found
    rows: str
    trail: str
    followed: bool  # this build did not make it, but followed the trail of one that did


class _Shelf:
    """An order's place in the cache. Nothing is kept of an engine that states no build."""

    def __init__(self, harness: Harness, order: Order) -> None:
        self._harness, engine = harness, harness.engine.cache_name
        score = [getattr(order.battle, name) for name in Score.__struct_fields__]
        given = order.pending.checksum, score, digest(order.pairs()), _spans(order), _problem(harness, order)
        self.own = engine and Cache.key("diagnosis", given, engine, order.pending.settings)
        # Under any build and settings. An opaque engine leaves no trail to hold it against.
        self.latest = None if harness.engine.opaque else Cache.key("diagnosis", given)

    def get(self, key: str | None) -> CorrectionResult | None:
        harness = self._harness
        kept = harness.cache.get(key, _Kept) if key else None
        if not kept or not harness.engine.still_has(kept.found.later_files):
            return None
        if harness.results.vouching and (kept.followed or key != self.own):
            return None
        rows, trail = harness.cache.get_bytes(kept.rows), harness.cache.get_bytes(kept.trail)
        return CorrectionResult(kept.found, rows, trail) if rows and trail else None

    def put(self, result: CorrectionResult, followed: bool) -> None:
        cache = self._harness.cache
        if self.own and result.trail:
            kept = _Kept(result.found, cache.put_bytes(result.rows), cache.put_bytes(result.trail), followed)
            for key in filter(None, (self.own, self.latest)):
                cache.put(key, kept)


def diagnosed(harness: Harness, orders: Sequence[Order]) -> Iterator[tuple[Battle, bytes]]:
    """Gives each battle its mistakes and its local error, and yields it with its rows' file, if it has one.

    Each result is cached as it comes, so interrupted work resumes. A battle whose diagnosis breaks off is
    diagnosed once more, with no corrected replay.
    """
    due = []
    for order in orders:
        shelf = _Shelf(harness, order)
        if kept := shelf.get(shelf.own):
            yield _with(order.battle, kept.found), kept.rows
        else:
            due.append((order, shelf))

    def jobs() -> Iterator[tuple[tuple[Order, _Shelf, CorrectionResult | None], CorrectionJob]]:
        for order, shelf in due:
            earlier = shelf.get(shelf.latest)
            yield (order, shelf, earlier), _job(harness, order, earlier.trail if earlier else b"")

    broken = []
    results = harness.progress(harness.executor().map(correct, jobs()), len(due), "Correcting replays")
    for (order, shelf, earlier), result in results:
        if isinstance(result, Lost | BrokenOff):
            broken.append((order, _as_broken_off(result)))
        else:
            final = result or earlier
            shelf.put(final, followed=result is None)
            yield _with(order.battle, final.found), final.rows
    again = (((order, why), _job(harness, order, problem=why.problem)) for order, why in broken)
    for (order, why), result in harness.executor().map(correct, again):
        if isinstance(result, CorrectionResult):
            yield _with(order.battle, result.found, why.failure), result.rows
        elif result:
            why = _as_broken_off(result)
            yield _with(order.battle, Found([], why.problem), why.failure), b""


def _as_broken_off(result: Lost | BrokenOff) -> BrokenOff:
    return BrokenOff(result.reason, breakdown(0, result.reason, "")) if isinstance(result, Lost) else result


def _problem(harness: Harness, order: Order) -> str | None:
    """Why no corrected replay is to be tried."""
    if not can_be_corrected(harness.engine):
        return CANNOT_BE_CORRECTED
    if order.battle.noise:
        return NOISY
    return "the engine failed on it" if order.battle.failure else None


def _spans(order: Order) -> tuple[int, int]:
    """The last tick to play, and the last that has rows."""
    until = order.until or order.pending.until
    return until, order.counted or until


def _job(harness: Harness, order: Order, earlier: bytes = b"", problem: str | None = None) -> CorrectionJob:
    return CorrectionJob(
        harness.required_engine,
        order.pending.fixture(),
        order.pending.settings,
        order.battle,
        order.pairs(),
        *_spans(order),
        _problem(harness, order) or problem,
        earlier,
    )


def _with(battle: Battle, found: Found, failure: Breakdown | None = None) -> Battle:
    battle.mistakes, battle.not_corrected = found.mistakes, found.problem
    battle.correction_failure = failure
    battle.local_error, battle.card_errors = found.local_error, found.card_errors
    return battle


def diagnose_run(harness: Harness, battles: Sequence[Battle], items: Sequence[Item], out: Path) -> None:
    """For the run that is being saved in `out`. The rows past a limit of the engine's are rows that it lacks."""
    orders = []
    for battle, item in zip(battles, items, strict=True):
        if battle.scored and item.pin:
            reach, stop = reach_past_gaps(harness.setup, item), item.pin.script.past_gaps().stop
            known = stop.tick - 1 if stop else item.pin.last_tick
            counted = known if reach.limit in ENGINES_LIMITS else reach.until
            pairs = saved.battle_file(out, battle, pairs_file.NAME).read_bytes
            orders.append(Order(battle, pending_job(harness.setup, item), pairs, reach.until, counted))
        elif (
            battle.limit in ENGINES_LIMITS and battle.unit_ticks_unplayed and can_be_corrected(harness.engine)
        ):
            battle.local_error = LocalError(LACKING * battle.unit_ticks_unplayed, battle.unit_ticks_unplayed)
    for battle, rows in diagnosed(harness, orders):
        if rows:
            write_atomic(saved.battle_file(out, battle, rows_file.NAME), rows)
