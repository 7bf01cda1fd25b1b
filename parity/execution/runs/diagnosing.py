"""Gives each battle of a run its corrected rows and its mistakes, where the engine can be corrected."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import Struct, structs

from parity.diagnosis.divergence import first_mistake
from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.diagnosis.replay.corrected_rows import LACKING
from parity.diagnosis.replay.slips import Corrected
from parity.engines.played import breakdown
from parity.engines.session import Session, can_be_corrected
from parity.execution.corpus.items import Item, pending_job, reach_past_gaps
from parity.execution.jobs.harness import Harness, PendingJob
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.jobs.pool import Lost
from parity.execution.jobs.settling import as_settled
from parity.execution.runs import pairs_file, rows_file, saved
from parity.fixtures.store import Packed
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


class Found(Struct):
    mistakes: list[Mistake]
    problem: str | None = None
    local_error: LocalError | None = None
    card_errors: dict[str, LocalError] = {}
    lasting: bool = False  # whether the same job would give the same again
    failure: Breakdown | None = None


def correct(job: CorrectionJob) -> tuple[Found, bytes]:
    """What is found, and the rows' file. Where the replay fails, the engine lacks all from its first difference on."""
    failure = None
    try:
        return _correct(job)
    except EngineError as error:
        problem = f"its corrected replay failed: {one_line(error)}"
        if error.tick is not None:
            failure = breakdown(error.tick, str(error), "\n".join(getattr(error, "__notes__", ())))
    except ParityError:
        raise
    except Exception as error:  # such as running out of memory, which must not cost the other battles
        problem = f"parity could not correct it ({type(error).__name__}: {one_line(error)})"
    found, rows = _correct(replace(job, problem=problem))
    return structs.replace(found, failure=failure), rows


def _correct(job: CorrectionJob) -> tuple[Found, bytes]:
    fixture, free, score = job.fixture.open(with_inner=True), pairs_file.decode(job.pairs), job.score
    scored, whole = int(free.life.truth.ticks[-1]), as_settled(fixture.script, score.plays)
    first = first_mistake(free, whole.until(scored), score)
    only_first = [first] if first else []
    if job.problem in (CANNOT_BE_CORRECTED, NOISY):
        return Found(only_first, job.problem if first else None), b""
    truth = as_if_unrecorded(fixture.truth.going_on(scored, job.counted), score.steady)
    script = whole.until(job.until)
    start = int(truth.ticks.searchsorted(first.tick if first else scored + 1))
    end = int(truth.ticks.searchsorted(job.until, "right"))
    corrected, plays = Corrected([], first_frame=start, frames=start), score.plays
    if start < end and not job.problem:
        session = Session(engine_for(job.engine), script, job.settings)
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
    return found, rows_file.encode(diagnosis)


def diagnosed(harness: Harness, orders: Sequence[Order]) -> Iterator[tuple[Battle, bytes]]:
    """Gives each battle its mistakes and its local error, and yields it with its rows' file, if it has one.

    Each result is cached as it comes, so interrupted work resumes.
    """
    engine, due = harness.engine, list[tuple[Order, str | None]]()
    for order in orders:
        battle, pending = order.battle, order.pending
        # The free replay's rows stand for whatever of the engine its name in the cache does not see.
        parts = (
            pending.checksum,
            pending.settings,
            pending.until,
            order.until,
            order.counted,
            battle.engine_rows,
        )
        key = engine.cache_name and Cache.key("mistakes", engine.cache_name, *parts)
        kept = harness.cache.get(key, tuple[Found, str]) if key else None
        if kept and (rows := harness.cache.get_bytes(kept[1])):
            yield _with(battle, kept[0]), rows
        else:
            due.append((order, key))
    jobs = ((k, _job(harness, order)) for k, (order, _) in enumerate(due))
    for k, result in harness.progress(harness.executor().map(correct, jobs), len(due), "Correcting replays"):
        order, key = due[k]
        if isinstance(result, Lost):
            result = correct(replace(_job(harness, order), problem=result.reason))
        found, rows = result
        if key and found.lasting:
            harness.cache.put(key, (found, harness.cache.put_bytes(rows)))
        yield _with(order.battle, found), rows


def _job(harness: Harness, order: Order) -> CorrectionJob:
    battle, pending, problem = order.battle, order.pending, None
    if not can_be_corrected(harness.engine):
        problem = CANNOT_BE_CORRECTED
    elif battle.noise:
        problem = NOISY
    elif battle.failure:
        problem = "the engine failed on it"
    until = order.until or pending.until
    spans = until, order.counted or until
    return CorrectionJob(
        harness.required_engine, pending.fixture(), pending.settings, battle, order.pairs(), *spans, problem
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
