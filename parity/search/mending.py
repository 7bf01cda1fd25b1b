"""Finds the settings that mend one mistake of one battle, and proves each by a replay from tick 0."""

from collections.abc import Sequence

from msgspec import Struct

from parity.comparison.ranking import fall
from parity.execution.corpus.selection import Selection, select
from parity.execution.jobs.harness import Harness
from parity.model.errors import ParityError
from parity.search.candidates import CandidateValue, Change, changed, listed
from parity.search.lab import Lab
from parity.search.menders import Mender
from parity.search.sweep import better_values
from parity.search.tasks import Nominate, Surveyed, TakeSurvey

MOST_PROVED = 5
FOLLOWED = 200  # ticks past the one that is asked for, up to which mistakes are counted
NEAR = 20  # ticks by which the tick that is asked for may miss a mistake's first


class Remedy(Struct):
    set: list[str]
    whole: bool  # or it puts right only some of what differs on that tick
    horizon: int | None  # the battle's first difference under it; None if it has none


class Remedies(Struct):
    battle: str
    tick: int | None  # of the mistake; None if the battle has none
    horizon: int | None
    candidates: int
    remedies: list[Remedy] = []  # the best first
    untried: int = 0  # nominees past those that were replayed


def _horizon(survey: Surveyed) -> int | None:
    return survey.horizon if survey.mistakes else None


def _mistake_at(tick: int | None, survey: Surveyed, name: str, corrected: bool) -> int:
    ticks = [onset.tick for onset in survey.mistakes]
    nearest = ticks[0] if tick is None else min(ticks, key=lambda start: abs(start - tick))
    if tick is None or abs(nearest - tick) <= NEAR:
        return nearest
    if not corrected:
        raise ParityError(
            f"this engine has no snapshots, so only the first mistake, on tick {nearest}, can be searched"
        )
    raise ParityError(f"no mistake of {name} begins near tick {tick}; the nearest begins on tick {nearest}")


def _survey(lab: Lab, chosen: Change, until: int | None) -> Surveyed | None:
    """With the mistakes up to a tick, or with none the first alone."""
    (name,) = lab.subjects
    return lab.ask(chosen, {name: TakeSurvey(until is None, until)}, "Replaying from tick 0").get(name)


def _proved(lab: Lab, mender: Mender, tick: int, horizon: int, until: int) -> Remedy | None:
    """A plain replay shows that a first mistake is gone. Anything else takes a corrected one."""
    chosen, first_only = changed((), mender.change), tick == horizon and not mender.left
    before, after = (_survey(lab, change, None if first_only else until) for change in ((), chosen))
    if before is None or after is None or after.horizon < horizon:
        return None
    is_smaller = fall(before.standing.local_error, after.standing.local_error) > 0
    gone = tick not in {onset.tick for onset in after.mistakes}
    return Remedy(list(map(str, chosen)), gone, _horizon(after)) if gone or is_smaller else None


def _ranked_better(
    lab: Lab, selection: Selection, candidates: Sequence[CandidateValue], tick: int
) -> list[Remedy]:
    """Where much of the battle is hidden, several mistakes may lie behind one frame, and one value mend only one."""
    remedies = []
    for candidate in better_values(lab, selection, candidates)[:MOST_PROVED]:
        if after := _survey(lab, (candidate,), None):
            remedies.append(Remedy([str(candidate)], after.horizon > tick, _horizon(after)))
    return remedies


def mend(harness: Harness, selection: Selection, tick: int | None) -> Remedies:
    """The selection holds one battle."""
    lab = Lab(harness, select(harness, selection))
    if not harness.engine.ledger:
        raise ParityError("the engine publishes no ledger, so it has no settings to try")
    (name,) = lab.subjects
    candidates = lab.untried(listed(harness.engine.ledger, (), {}))
    before = _survey(lab, (), None)
    asked = before.horizon if before and tick is None else tick or 0
    if before and asked != before.horizon:
        before = _survey(lab, (), asked + FOLLOWED)
    if before and all(abs(onset.tick - asked) > NEAR for onset in before.mistakes):
        before = _survey(lab, (), lab.subjects[name].job.until)  # so that the error names the nearest of all
    if before is None:
        raise ParityError(f"the engine failed while {name} was replayed; `parity diagnose` says why")
    if not before.mistakes:
        return Remedies(name, None, None, len(candidates))
    tick = _mistake_at(tick, before, name, lab.has_snapshots)
    task = Nominate([tick], before.horizon, before.corrections, candidates, [], deep=True)
    answer = lab.ask((), {name: task}, "Searching", with_spare=harness.options.processes > 1).get(name)
    if answer is None:
        raise ParityError(f"the engine failed while {name} was searched")
    nominees, remedies = list(answer[0].menders), list[Remedy]()
    while (
        nominees and len(remedies) < MOST_PROVED and not (nominees[0].left and any(r.whole for r in remedies))
    ):
        nominee = nominees.pop(0)
        if not any(set(remedy.set) <= set(map(str, nominee.change)) for remedy in remedies if remedy.whole):
            remedies += filter(None, [_proved(lab, nominee, tick, before.horizon, asked + FOLLOWED)])
    if not remedies and tick == before.horizon and answer[0].hidden:
        remedies = _ranked_better(lab, selection, candidates, tick)
    remedies.sort(key=lambda remedy: (not remedy.whole, remedy.horizon is not None, -(remedy.horizon or 0)))
    untried = sum(not mender.left for mender in nominees)
    return Remedies(name, tick, before.horizon, len(candidates), remedies, untried)
