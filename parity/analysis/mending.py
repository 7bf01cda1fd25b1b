"""Finds the settings that mend one mistake of one battle, and proves each by a replay from tick 0."""

from msgspec import Struct

from parity.analysis.search.candidates import Change, changed, listed
from parity.analysis.search.lab import Lab
from parity.analysis.search.menders import Mender
from parity.analysis.search.tasks import Nominate, Surveyed, TakeSurvey
from parity.execution.harness import Harness
from parity.execution.runner import Selection, select
from parity.model.errors import ParityError

MOST_PROVED = 5
NEAR = 20  # ticks by which the tick that is asked for may miss a mistake's first


class Remedy(Struct):
    set: list[str]
    whole: bool  # or it puts right only some of what differs on that tick
    horizon: int | None  # the battle's first difference under it; None if it has none
    mistakes: int  # that the battle then has


class Remedies(Struct):
    battle: str
    tick: int | None  # of the mistake; None if the battle has none
    horizon: int | None
    mistakes: int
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


def _proved(lab: Lab, name: str, mender: Mender, tick: int, before: Surveyed) -> Remedy | None:
    chosen: Change = changed((), mender.change)
    after = lab.ask(chosen, {name: TakeSurvey()}, "Replaying from tick 0").get(name)
    if after is None or after.horizon < before.horizon:
        return None
    gone = tick not in {onset.tick for onset in after.mistakes}
    if not gone and after.slips >= before.slips:
        return None
    return Remedy(list(map(str, chosen)), gone, _horizon(after), after.count)


def mend(harness: Harness, selection: Selection, tick: int | None) -> Remedies:
    """The selection holds one battle."""
    lab = Lab(harness, select(harness, selection))
    if not harness.engine.ledger:
        raise ParityError("the engine publishes no ledger, so it has no settings to try")
    (name,) = lab.subjects
    candidates = lab.untried(listed(harness.engine.ledger, (), {}))
    before = lab.ask((), {name: TakeSurvey()}, "Counting mistakes").get(name)
    if before is None:
        raise ParityError(f"the corrected replay of {name} failed; `parity diagnose` says why")
    if not before.mistakes:
        return Remedies(name, None, None, 0, len(candidates))
    tick = _mistake_at(tick, before, name, lab.has_snapshots)
    task = Nominate([tick], before.horizon, before.corrections, candidates, [], deep=True)
    answer = lab.ask((), {name: task}, "Searching").get(name)
    if answer is None:
        raise ParityError(f"the engine failed while {name} was searched")
    nominees, remedies = list(answer[0].menders), list[Remedy]()
    while (
        nominees and len(remedies) < MOST_PROVED and not (nominees[0].left and any(r.whole for r in remedies))
    ):
        remedies += filter(None, [_proved(lab, name, nominees.pop(0), tick, before)])
    remedies.sort(key=lambda r: (not r.whole, r.mistakes, -(r.horizon or 0)))
    untried = sum(not mender.left for mender in nominees)
    return Remedies(name, tick, _horizon(before), before.count, len(candidates), remedies, untried)
