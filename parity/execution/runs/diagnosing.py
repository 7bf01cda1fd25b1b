"""Gives each battle of a run its corrected rows and its mistakes, where the engine can be corrected.

A diagnosis follows from the fixture, the free replay, and what the engine answers during the corrected replay. So a
diagnosis is kept with those answers' trail. After a rebuild or a `--set` that leaves the free replay as it was, the
engine is asked the same again, and only a battle on which some answer differs is diagnosed anew.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, msgpack, structs

from parity.diagnosis.divergence import first_mistake
from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.diagnosis.replay.corrected_rows import LACKING
from parity.diagnosis.replay.slips import Corrected
from parity.engines.client import Trail
from parity.engines.played import breakdown
from parity.engines.session import Session, can_be_corrected
from parity.execution.corpus.items import Item, pending_job, reach_past_gaps
from parity.execution.jobs.harness import Harness, PendingJob
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.jobs.pool import Lost
from parity.execution.jobs.settling import as_settled
from parity.execution.runs import pairs_file, rows_file, saved
from parity.fixtures.store import Packed
from parity.model.digests import digest
from parity.model.errors import EngineError, ParityError, one_line
from parity.model.findings import LocalError, Mistake
from parity.model.results import Battle, Breakdown, Score
from parity.model.script import Settings
from parity.scoring.score import play_row
from parity.scoring.steady import as_if_unrecorded
from parity.storage.cache import Cache
from parity.storage.files import write_atomic

CANNOT_BE_CORRECTED = (
    "the engine cannot be corrected, so only each battle's first mistake is known; "
    "if it answered the requests start and advance (docs/engines.md), every later one would be found too"
)
NOISY = "its positions are too noisy to correct an engine by, so only its first mistake is known"
LOST_TWICE = "parity could not diagnose it, as its worker process died twice"
ENGINES_LIMITS = ("card", "adapter", "engine")


@dataclass(frozen=True)
class Order:
    """A scored battle that is to be diagnosed."""

    battle: Battle
    pending: PendingJob  # that scored it
    pairs: Callable[[], bytes]  # and the pairs that this gave
    until: int | None = None  # the last tick to play, where that is past the last one scored
    counted: int | None = None  # the last that has rows, where that is later still


@dataclass(frozen=True)
class CorrectionJob:
    engine: RequiredEngine
    fixture: Packed
    settings: Settings
    score: Score  # of the free replay
    pairs: bytes
    until: int  # the last tick to play
    counted: int  # and the last that has rows
    problem: str | None  # why no corrected replay is to be tried
    earlier: bytes = b""  # the trail of a job that was the same, but for the engine and its settings


class Found(Struct):
    mistakes: list[Mistake]
    problem: str | None = None
    local_error: LocalError | None = None
    card_errors: dict[str, LocalError] = {}
    lasting: bool = False  # whether the same job would give the same again
    failure: Breakdown | None = None


class Diagnosed(NamedTuple):
    found: Found
    rows: bytes = b""  # their file
    trail: bytes = b""


def correct(job: CorrectionJob) -> Diagnosed | None:
    """None if it is as the earlier job. Where the replay fails, the engine lacks all from its first difference on."""
    failure = None
    try:
        earlier = msgpack.decode(job.earlier, type=Trail) if job.earlier else Trail()
        if job.earlier and engine_for(job.engine).follows(earlier, job.settings):
            return None
        return _correct(job, Trail(edit_hashes=earlier.edit_hashes))
    except EngineError as error:
        problem = f"its corrected replay failed: {one_line(error)}"
        if error.tick is not None:
            failure = breakdown(error.tick, str(error), "\n".join(getattr(error, "__notes__", ())))
    except ParityError:
        raise
    except Exception as error:  # such as running out of memory, which must not cost the other battles
        problem = f"parity could not correct it ({type(error).__name__}: {one_line(error)})"
    result = _correct(replace(job, problem=problem), Trail())
    result.found.failure = failure
    return result


def _correct(job: CorrectionJob, trail: Trail) -> Diagnosed:
    fixture, free, score = job.fixture.open(with_inner=True), pairs_file.decode(job.pairs), job.score
    scored, whole = int(free.life.truth.ticks[-1]), as_settled(fixture.script, score.plays)
    first = first_mistake(free, whole.until(scored), score)
    only_first = [first] if first else []
    if job.problem in (CANNOT_BE_CORRECTED, NOISY):
        return Diagnosed(Found(only_first, job.problem if first else None))
    truth = as_if_unrecorded(fixture.truth.going_on(scored, job.counted), score.steady)
    script = whole.until(job.until)
    start = int(truth.ticks.searchsorted(first.tick if first else scored + 1))
    end = int(truth.ticks.searchsorted(job.until, "right"))
    corrected, plays = Corrected([], first_frame=start, frames=start), score.plays
    if start < end and not job.problem:
        engine = engine_for(job.engine)
        with engine.noting(trail):
            session = Session(engine, script, job.settings)
            corrected = corrected_replay(session, script, truth, start, end, fixture.inner)
        # A play that the free replay refused may be taken on the corrected board.
        plays = [
            structs.replace(
                play_row(play, result),
                uncertain=row.uncertain,
                doubted=row.doubted,
                matters_to=row.matters_to,
            )
            for play, row, result in zip(script.plays, score.plays, session.plays, strict=False)
        ]
    diagnosis = Diagnosis(corrected, script, truth, plays, free.life, first)
    ended = corrected.engine_end and f"the engine ends the battle on tick {corrected.engine_end} all the same"
    errors = diagnosis.local_error(), diagnosis.card_errors()
    found = Found(diagnosis.mistakes() or only_first, job.problem or ended or None, *errors, not job.problem)
    return Diagnosed(found, rows_file.encode(diagnosis), msgpack.encode(trail))


class _Shelf:
    """An order's place in the cache. Nothing is kept of an engine that states no build."""

    def __init__(self, harness: Harness, order: Order) -> None:
        self._cache, engine = harness.cache, harness.engine.cache_name
        score = [getattr(order.battle, name) for name in Score.__struct_fields__]
        given = order.pending.checksum, score, digest(order.pairs()), _spans(order), _problem(harness, order)
        self.own = engine and Cache.key("diagnosis", given, engine, order.pending.settings)
        # Under any build and settings. An opaque engine leaves no trail to hold it against.
        self.latest = None if harness.engine.opaque else Cache.key("diagnosis", given)

    def get(self, key: str | None) -> Diagnosed | None:
        kept = self._cache.get(key, tuple[Found, str, str]) if key else None
        if not kept:
            return None
        rows, trail = map(self._cache.get_bytes, kept[1:])
        return Diagnosed(kept[0], rows, trail) if rows and trail else None

    def put(self, result: Diagnosed) -> None:
        if self.own and result.found.lasting:
            kept = result.found, self._cache.put_bytes(result.rows), self._cache.put_bytes(result.trail)
            for key in filter(None, (self.own, self.latest)):
                self._cache.put(key, kept)


def diagnosed(harness: Harness, orders: Sequence[Order]) -> Iterator[tuple[Battle, bytes]]:
    """Gives each battle its mistakes and its local error, and yields it with its rows' file, if it has one.

    Each result is cached as it comes, so interrupted work resumes.
    """
    due = []
    for order in orders:
        shelf = _Shelf(harness, order)
        if kept := shelf.get(shelf.own):
            yield _with(order.battle, kept.found), kept.rows
        else:
            due.append((order, shelf))

    def jobs() -> Iterator[tuple[tuple[Order, _Shelf, Diagnosed | None], CorrectionJob]]:
        for order, shelf in due:
            earlier = shelf.get(shelf.latest)
            yield (order, shelf, earlier), _job(harness, order, earlier.trail if earlier else b"")

    lost = []
    results = harness.progress(harness.executor().map(correct, jobs()), len(due), "Correcting replays")
    for (order, shelf, earlier), result in results:
        if isinstance(result, Lost):
            lost.append((order, result.reason))
            continue
        final = result or earlier
        assert final
        shelf.put(final)
        yield _with(order.battle, final.found), final.rows
    again = ((order, replace(_job(harness, order), problem=reason)) for order, reason in lost)
    for order, result in harness.executor().map(correct, again):
        final = result if isinstance(result, Diagnosed) else Diagnosed(Found([], LOST_TWICE))
        yield _with(order.battle, final.found), final.rows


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


def _job(harness: Harness, order: Order, earlier: bytes = b"") -> CorrectionJob:
    fixture, settings, problem = order.pending.fixture(), order.pending.settings, _problem(harness, order)
    return CorrectionJob(
        harness.required_engine,
        fixture,
        settings,
        order.battle,
        order.pairs(),
        *_spans(order),
        problem,
        earlier,
    )


def _with(battle: Battle, found: Found) -> Battle:
    battle.mistakes, battle.not_corrected = found.mistakes, found.problem
    battle.correction_failure = found.failure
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
