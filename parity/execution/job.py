"""The one unit of work: a fixture and settings go in, a score and its pairs come out.

It touches no file, so it runs alike in this process, in a helper and on a cluster.
"""

import traceback
from dataclasses import dataclass, field

from parity.diagnosis.divergence import score_with_causes
from parity.engines.client import Engine
from parity.execution import pairs_file
from parity.execution.job_engine import RequiredEngine, engine_for
from parity.execution.settling import as_settled, settle, settled_row
from parity.fixtures.builder import Fixture
from parity.fixtures.store import Packed
from parity.model.errors import EngineError, EngineRefusal, ParityError, one_line
from parity.model.results import Score
from parity.model.script import Settings
from parity.scoring.measurements import Samples, sample_battle
from parity.scoring.score import Paired, play_row, score_counts
from parity.storage.own_code import code_digest


@dataclass(frozen=True)
class Job:
    engine: RequiredEngine
    fixture: Packed
    settings: Settings
    until: int
    detailed: bool  # with causes and pairs, not counts alone


@dataclass(frozen=True)
class Outcome:
    score: Score
    pairs: bytes = b""
    later_files: dict[str, str] = field(default_factory=dict)  # see `Engine.later_files`
    samples: tuple[Samples, Samples] | None = None  # of the recording and the engine, where they differ


@dataclass(frozen=True)
class Failure:
    """In place of an outcome, where there is nothing to score."""

    reason: str
    refusal: bool  # the engine said no, and would again; a crash or a hang may not repeat
    traceback: str = ""


def replay(
    engine: Engine, fixture: Fixture, settings: Settings, until: int, detailed: bool = True
) -> tuple[Score, Paired]:
    """A detailed score holds the engine's failure. Counts alone are for ranking, so there a failure raises."""
    truth = fixture.truth.until(until)
    script = fixture.script.until(int(truth.ticks[-1]))
    play = engine.attempt if detailed else engine.play
    script, played, paired, changes = settle(lambda trial, ticks: play(trial, settings, ticks), script, truth)
    rows = list(map(settled_row, map(play_row, script.plays, played.plays), script.plays, changes))
    result = (score_with_causes if detailed else score_counts)(paired, rows, played.end, played.failure)
    result.engine_rows = paired.engine_digest()
    return result, paired


def play(job: Job) -> Outcome | Failure:
    if code_digest() != job.engine.harness:
        raise ParityError(f"a worker has the parity build {code_digest()}, not {job.engine.harness}")
    try:
        engine = engine_for(job.engine)
        fixture = job.fixture.open()
        result, paired = replay(engine, fixture, job.settings, job.until, job.detailed)
        files = {} if result.failure else engine.later_files()
        samples = None
        if result.first_difference and not result.failure:
            samples = sample_battle(
                as_settled(fixture.script, result.plays), paired.life.truth, paired.life.engine
            )
        return Outcome(result, pairs_file.encode(paired) if job.detailed else b"", files, samples)
    except EngineError as error:
        refusal = isinstance(error, EngineRefusal)
        return Failure(f"the engine raised an error: {error}" if refusal else str(error), refusal)
    except ParityError:
        raise
    except Exception as error:  # such as running out of memory, which must not cost the other battles
        reason = one_line(f"parity could not score it ({type(error).__name__}: {error})")
        return Failure(reason, refusal=False, traceback=traceback.format_exc())
