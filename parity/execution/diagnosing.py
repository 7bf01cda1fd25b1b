"""Gives each battle of a run its mistakes, by corrected replay where the engine can be corrected."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct, structs

from parity.diagnosis.corrected_replay import corrected_replay
from parity.diagnosis.mistakes import find_mistakes
from parity.engines.session import Session, can_be_corrected
from parity.execution.harness import Harness, PendingJob
from parity.execution.job_engine import RequiredEngine, engine_for
from parity.execution.pool import Lost
from parity.execution.settling import as_settled
from parity.fixtures.store import Packed
from parity.model.errors import EngineError, ParityError, one_line
from parity.model.findings import Mistake
from parity.model.results import CAUSES, Battle, Difference, PlayRow
from parity.model.script import Settings
from parity.scoring.score import play_row
from parity.storage.cache import Cache

CANNOT_BE_CORRECTED = (
    "the engine cannot be corrected, so only each battle's first mistake is known; "
    "if it answered the requests start and advance (docs/engines.md), every later one would be found too"
)
SUMMARIES = {
    "unknown": "differs for no known cause",
    "battle-end": "ends the battle early",
    "engine-failure": "crashes, hangs or raises an error",
    "refused-play": "is refused by the engine",
}


@dataclass(frozen=True)
class CorrectionJob:
    engine: RequiredEngine
    fixture: Packed
    settings: Settings
    until: int
    plays: list[PlayRow]
    first_difference: int


class Found(Struct):
    mistakes: list[Mistake] | None
    problem: str | None = None


def correct(job: CorrectionJob) -> Found:
    try:
        return _correct(job)
    except EngineError as error:
        return Found(None, f"its corrected replay failed: {one_line(error)}")
    except ParityError:
        raise
    except Exception as error:  # such as running out of memory, which must not cost the other battles
        return Found(None, f"parity could not correct it ({type(error).__name__}: {one_line(error)})")


def _correct(job: CorrectionJob) -> Found:
    fixture = job.fixture.open()
    truth = fixture.truth.until(job.until)
    script = as_settled(fixture.script, job.plays).until(int(truth.ticks[-1]))
    session = Session(engine_for(job.engine), script, job.settings)
    corrected = corrected_replay(
        session, script, truth, int(np.searchsorted(truth.ticks, job.first_difference))
    )
    # A play that the free replay refused may be taken on the corrected board.
    plays = [
        structs.replace(play_row(p, result), uncertain=row.uncertain, doubted=row.doubted)
        for p, row, result in zip(script.plays, job.plays, session.plays, strict=False)
    ]
    ended = corrected.engine_end and f"the engine ends the battle on tick {corrected.engine_end} all the same"
    return Found(find_mistakes(corrected, script, truth, plays), ended or None)


def _as_mistake(first: Difference) -> Mistake:
    """The first difference is a mistake too, since both boards agree before it."""
    return Mistake(
        tick=first.tick,
        end=first.tick,
        card=first.culprit,
        on=first.card,
        cause=first.cause,
        evidence=first.evidence,
        side=first.side,
        track=first.track,
        summary=SUMMARIES.get(first.cause) or f"is wrong in {CAUSES[first.cause]}",
    )


def add_mistakes(harness: Harness, battles: Sequence[tuple[Battle, PendingJob]]) -> None:
    """Each result is cached as it comes, so interrupted work resumes."""
    due: list[tuple[Battle, PendingJob, str | None]] = []
    for battle, pending in battles:
        first = battle.first_difference
        battle.mistakes = [_as_mistake(first)] if first else []
        if first and (battle.failure or not can_be_corrected(harness.engine)):
            battle.not_corrected = "the engine failed on it" if battle.failure else CANNOT_BE_CORRECTED
        elif first:
            # The free replay's rows stand for whatever of the engine its fingerprint does not see.
            parts = (
                harness.engine.spec,
                pending.checksum,
                pending.settings,
                pending.until,
                battle.engine_rows,
            )
            key = harness.engine.fingerprint and Cache.key("mistakes", harness.engine.fingerprint, *parts)
            if key and (found := harness.cache.get(key, Found)):
                _take(battle, found)
            else:
                due.append((battle, pending, key))
    jobs = (
        (
            k,
            CorrectionJob(
                harness.required_engine, p.fixture(), p.settings, p.until, b.plays, b.first_difference.tick
            ),
        )
        for k, (b, p, _) in enumerate(due)
        if b.first_difference
    )
    for k, result in harness.progress(harness.executor().map(correct, jobs), len(due), "Correcting replays"):
        battle, _, key = due[k]
        found = Found(None, result.reason) if isinstance(result, Lost) else result
        if key and found.mistakes is not None:
            harness.cache.put(key, found)
        _take(battle, found)


def _take(battle: Battle, found: Found) -> None:
    battle.mistakes, battle.not_corrected = found.mistakes or battle.mistakes, found.problem
