"""The one unit of work: a fixture and settings go in, a score and its pairs come out.

It touches no file, so it runs alike in this process, in a helper and on a cluster.
"""

import traceback
from dataclasses import dataclass, field
from pathlib import Path

from parity.diagnosis.divergence import score_with_causes
from parity.engines.client import Engine
from parity.execution.jobs.job_engine import RequiredEngine, engine_for, start_engine
from parity.execution.jobs.trails import Replayer, follow
from parity.execution.runs import pairs_file
from parity.execution.settling.search import settle
from parity.execution.settling.settled import as_settled
from parity.fixtures.builder import Fixture
from parity.fixtures.store import Packed
from parity.model.errors import EngineError, EngineRefusal, ParityError, one_line
from parity.model.results import Score
from parity.model.script import Settings
from parity.scoring.measurements import Samples, sample_battle
from parity.scoring.score import Paired, score_counts


@dataclass(frozen=True)
class Job:
    engine: RequiredEngine
    fixture: Packed
    settings: Settings
    until: int
    detailed: bool  # with causes and pairs, not counts alone
    trails: bytes = b""  # that the battle left under another build or other settings


@dataclass(frozen=True)
class JobResult:
    score: Score
    pairs: bytes = b""
    later_files: dict[str, str] = field(default_factory=dict)  # see `Engine.later_files`
    samples: tuple[Samples, Samples] | None = None  # of the recording and the engine, where they differ
    trails: bytes = b""
    hash_missed: bool = False  # the earlier trail's hashes were met, and yet its rows were not


class Unchanged:
    """In place of a result, where the engine follows the earlier trails to their ends."""


@dataclass(frozen=True)
class Failure:
    """In place of a result, where there is nothing to score."""

    reason: str
    refusal: bool  # the engine said no, and would again; a crash or a hang may not repeat
    traceback: str = ""


def replay(
    engine: Engine,
    fixture: Fixture,
    settings: Settings,
    until: int,
    detailed: bool = True,
    player: Replayer | None = None,
) -> tuple[Score, Paired]:
    """A detailed score holds the engine's failure. Counts alone are for ranking, so there a failure raises."""
    truth = fixture.truth.until(until)
    script = fixture.script.until(int(truth.ticks[-1]))
    attempt, rows = settle(player or Replayer(engine, settings, detailed), script, truth)
    played, paired = attempt.played, attempt.paired
    result = (score_with_causes if detailed else score_counts)(paired, rows, played.end, played.failure)
    result.engine_rows = paired.engine_digest()
    return result, paired


def get_ready(engine: tuple[str, Path]) -> None:
    """A helper's set-up. Being sent this function makes it import all that a job needs."""
    start_engine(*engine)


def play(job: Job) -> JobResult | Unchanged | Failure:
    try:
        engine = engine_for(job.engine)
        found = job.trails and follow(engine, job.settings, job.trails)
        if found == "same":
            return Unchanged()
        fixture, player = job.fixture.open(), Replayer(engine, job.settings, job.detailed)
        result, paired = replay(engine, fixture, job.settings, job.until, job.detailed, player)
        files = {} if result.failure else engine.later_files()
        samples = None
        if result.first_difference and not result.failure:
            samples = sample_battle(
                as_settled(fixture.script, result.plays), paired.life.truth, paired.life.observed_engine()
            )
        pairs = pairs_file.encode(paired) if job.detailed else b""
        return JobResult(result, pairs, files, samples, player.trails(), found == "other rows")
    except EngineError as error:
        refusal = isinstance(error, EngineRefusal)
        return Failure(f"the engine raised an error: {error}" if refusal else str(error), refusal)
    except ParityError:
        raise
    except Exception as error:  # such as running out of memory, which must not cost the other battles
        reason = one_line(f"parity could not score it ({type(error).__name__}: {error})")
        return Failure(reason, refusal=False, traceback=traceback.format_exc())
