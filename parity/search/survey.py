"""A survey says how a battle fares under some settings: how it ranks, and where its mistakes begin."""

import bisect
from collections.abc import Mapping, Sequence
from itertools import pairwise

from msgspec import Struct, structs

from parity.comparison import ranking
from parity.comparison.ranking import NO_GAIN, Standing
from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.diagnosis.replay.slips import Corrected
from parity.engines.session import Session, Step
from parity.execution.settling.settled import rows_again
from parity.model.digests import digest_of
from parity.model.findings import Mistake
from parity.model.results import PlayRow
from parity.scoring.score import Paired, score_counts
from parity.search.candidates import Change
from parity.search.replays import Corrections, Replays


class Onset(Struct, frozen=True):
    """The mistakes that begin on one tick. They are searched as one."""

    tick: int
    look: str = ""  # a digest of their evidence
    count: int = 1


class BattleSurvey(Struct, frozen=True):
    horizon: int  # the tick of its first difference in a plain replay; one past its end if it is exact
    mistakes: list[Onset]
    standing: Standing
    exact: int  # unit-ticks, without towers
    unit_ticks: int
    corrections: Corrections = []


def improves(old: Mapping[str, BattleSurvey], new: Mapping[str, BattleSurvey]) -> bool:
    """By the one order. A battle on which the engine fails has no survey, and nothing makes up for that."""
    if not old.keys() <= new.keys():
        return False
    return ranking.total(ranking.gain(old[name].standing, new[name].standing) for name in old) > NO_GAIN


def plain_survey(replays: Replays, change: Change = ()) -> BattleSurvey:
    """It knows only the first mistake, and no local error."""
    return _plain(replays, change)[0]


def survey(replays: Replays, until: int | None = None) -> BattleSurvey:
    """A plain replay, and from its first difference on a corrected one, which may end on the tick `until`."""
    plain, paired, plays = _plain(replays, ())
    if not replays.has_snapshots:
        return plain
    ticks, script = replays.ticks, replays.script
    first = bisect.bisect_left(ticks, plain.horizon)
    end = len(ticks) if until is None else bisect.bisect(ticks, max(until, plain.horizon))
    corrected, corrections = Corrected([], first_frame=first, frames=first), Corrections()
    if plain.mistakes:
        session = Session(replays.engine, script, replays.settings())
        corrected = corrected_replay(session, script, replays.truth, first, end)
        plays = rows_again(script, replays.plays, session.plays)
        steps = pairwise([Step((), 0), *session.steps])
        corrections = [(before.tick, list(step.corrections)) for before, step in steps if step.corrections]
    diagnosis = Diagnosis(corrected, script, replays.truth, plays, paired.life)
    return structs.replace(
        plain,
        mistakes=_onsets(diagnosis.mistakes(), plain.horizon) if plain.mistakes else [],
        standing=structs.replace(plain.standing, local_error=diagnosis.local_error()),
        corrections=corrections,
    )


def _plain(replays: Replays, change: Change) -> tuple[BattleSurvey, Paired, list[PlayRow]]:
    played = replays.engine.play(replays.script, replays.settings(change), replays.truth.ticks)
    paired = Paired.of(replays.script, replays.truth, played.table)
    plays = rows_again(replays.script, replays.plays, played.plays)
    score = score_counts(paired, plays, played.end, None)
    standing, counts = ranking.standing(score, "tick"), score.counts["tick"].no_towers
    horizon, mistakes = standing.horizon.ticks, []
    if not standing.horizon.exact_battles:
        horizon = next((tick for tick in replays.ticks if tick >= horizon), replays.ticks[-1])
        mistakes = [Onset(horizon)]
    return (
        BattleSurvey(horizon, mistakes, standing, counts["exact"], counts["unit_ticks"]),
        paired,
        score.plays,
    )


def _onsets(mistakes: Sequence[Mistake], horizon: int) -> list[Onset]:
    evidence: dict[int, list[str]] = {horizon: []}
    for mistake in mistakes:
        evidence.setdefault(max(mistake.tick, horizon), []).append(mistake.evidence)
    return [Onset(tick, digest_of(said)[:8], len(said) or 1) for tick, said in sorted(evidence.items())]
