"""The job of diagnosing one battle: its fixture and its free replay go in, its mistakes and its rows come out."""

import traceback
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct, msgpack

from parity.diagnosis.divergence import first_mistake
from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.diagnosis.replay.slips import Corrected
from parity.engines.client import Trail
from parity.engines.played import breakdown, breakdown_of
from parity.engines.session import Session
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.runs import pairs_file, rows_file
from parity.execution.settling.settled import as_settled, rows_again
from parity.fixtures.store import Packed
from parity.model.errors import EngineError, EngineRefusal, ParityError, one_line
from parity.model.findings import LocalError, Mistake
from parity.model.results import Breakdown, Score
from parity.model.script import Settings
from parity.scoring.steady import as_if_unrecorded

CANNOT_BE_CORRECTED = (
    "the engine cannot be corrected, so only each battle's first mistake is known; "
    "if it answered the requests start and advance (docs/engines.md), every later one would be found too"
)
NOISY = "its positions are too noisy to correct an engine by, so only its first mistake is known"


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
    later_files: dict[str, str] = {}  # see `Engine.later_files`


class CorrectionResult(NamedTuple):
    found: Found
    rows: bytes = b""  # their file
    trail: bytes = b""  # empty unless the same job would give the same again


class BrokenOff(NamedTuple):
    """In place of a result."""

    problem: str
    failure: Breakdown | None  # None if the engine only declines to begin, as some old releases do


def correct(job: CorrectionJob) -> CorrectionResult | BrokenOff | None:
    """None if it is as the earlier job."""
    try:
        earlier = msgpack.decode(job.earlier, type=Trail) if job.earlier else Trail()
        if job.earlier and engine_for(job.engine).follows(earlier, job.settings):
            return None
        return _correct(job, Trail(edit_hashes=earlier.edit_hashes))
    except EngineError as error:
        return BrokenOff(f"its corrected replay failed: {one_line(error)}", breakdown_of(error))
    except ParityError:
        raise
    except Exception as error:  # such as running out of memory, which must not cost the other battles
        problem = f"parity could not correct it ({type(error).__name__}: {one_line(error)})"
        return BrokenOff(problem, breakdown(0, problem, traceback.format_exc()))


def _correct(job: CorrectionJob, trail: Trail) -> CorrectionResult | BrokenOff:
    """With a problem, the engine lacks all from its first difference on."""
    fixture, free, score = job.fixture.open(with_inner=True), pairs_file.decode(job.pairs), job.score
    scored, whole = int(free.life.truth.ticks[-1]), as_settled(fixture.script, score.plays)
    first = first_mistake(free, whole.until(scored), score)
    only_first = [first] if first else []
    if job.problem in (CANNOT_BE_CORRECTED, NOISY):
        return CorrectionResult(Found(only_first, job.problem if first else None))
    truth = as_if_unrecorded(fixture.truth.going_on(scored, job.counted), score.steady)
    script = whole.until(job.until)
    start = int(truth.ticks.searchsorted(first.tick if first else scored + 1))
    end = int(truth.ticks.searchsorted(job.until, "right"))
    corrected, plays, files = Corrected([], first_frame=start, frames=start), score.plays, {}
    if start < end and not job.problem:
        engine = engine_for(job.engine)
        with engine.noting(trail):
            try:
                session = Session(engine, script, job.settings)
            except EngineRefusal as error:
                return BrokenOff(f"its corrected replay failed: {one_line(error)}", None)
            corrected = corrected_replay(session, script, truth, start, end, fixture.inner)
        plays, files = rows_again(script, score.plays, session.plays), engine.later_files()
    diagnosis = Diagnosis(corrected, script, truth, plays, free.life, first)
    ended = corrected.engine_end and f"the engine ends the battle on tick {corrected.engine_end} all the same"
    errors = diagnosis.local_error(), diagnosis.card_errors()
    found = Found(diagnosis.mistakes() or only_first, job.problem or ended or None, *errors, files)
    return CorrectionResult(found, rows_file.encode(diagnosis), b"" if job.problem else msgpack.encode(trail))
