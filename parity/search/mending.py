"""Finds the settings that mend one mistake of one battle, and proves each by a replay from tick 0."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from msgspec import Struct

from parity.comparison.ranking import fall
from parity.execution.corpus.selection import Selection
from parity.execution.jobs.harness import Harness
from parity.model.errors import ParityError
from parity.search.battles import Battles
from parity.search.candidates import CandidateValue, Change, changed, listed
from parity.search.menders import Mender, find_menders
from parity.search.promising import promising
from parity.search.replays import has_snapshots
from parity.search.survey import BattleSurvey, improves, plain_survey, survey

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
    untried: int = 0  # menders past those that were replayed


def _remedy(change: Change, whole: bool, after: BattleSurvey) -> Remedy:
    return Remedy(list(map(str, change)), whole, after.horizon if after.mistakes else None)


def _survey(battles: Battles, chosen: Change, until: int | None) -> BattleSurvey | None:
    """With the mistakes up to a tick, or with None the first alone."""
    (name,) = battles.names
    question = partial(plain_survey) if until is None else partial(survey, until=until)
    return battles.ask(chosen, {name: question}, "Replaying from tick 0").get(name)


def _mistake_near(battles: Battles, tick: int | None) -> tuple[BattleSurvey, int | None]:
    """A survey that goes no further than it must, and the tick on which the mistake begins, if there is any."""
    (name,) = battles.names
    for until in (None, (tick or 0) + FOLLOWED, battles.jobs[name].until):
        if not (found := _survey(battles, (), until)):
            raise ParityError(f"the engine failed while {name} was replayed; `parity diagnose` says why")
        if not found.mistakes:
            return found, None
        if tick in (None, found.horizon):
            return found, found.horizon
        nearest = min((onset.tick for onset in found.mistakes), key=lambda start: abs(start - (tick or 0)))
        if until is not None and abs(nearest - (tick or 0)) <= NEAR:
            return found, nearest
    if not has_snapshots(battles.harness.engine):
        raise ParityError(
            f"this engine has no snapshots, so only the first mistake, on tick {nearest}, can be searched"
        )
    raise ParityError(f"no mistake of {name} begins near tick {tick}; the nearest begins on tick {nearest}")


def _proved(battles: Battles, mender: Mender, tick: int, horizon: int, until: int) -> Remedy | None:
    """A plain replay shows that a first mistake is gone. Anything else takes a corrected one."""
    chosen, is_plain = changed((), mender.change), tick == horizon and not mender.left
    before, after = (_survey(battles, change, None if is_plain else until) for change in ((), chosen))
    if before is None or after is None or after.horizon < horizon:
        return None
    is_smaller = fall(before.standing.local_error, after.standing.local_error) > 0
    is_gone = tick not in {onset.tick for onset in after.mistakes}
    return _remedy(chosen, is_gone, after) if is_gone or is_smaller else None


def _ranked_better(battles: Battles, candidates: Sequence[CandidateValue], tick: int) -> Iterator[Remedy]:
    """Where much of the battle is hidden, several mistakes may lie behind one frame, and one value mend only one."""
    ((name, job),) = battles.jobs.items()
    if before := _survey(battles, (), job.until):
        for change in promising(battles, (), {name: before}, candidates):
            if (after := _survey(battles, change, job.until)) and improves({name: before}, {name: after}):
                yield _remedy(change, after.horizon > tick, after)


def mend(harness: Harness, selection: Selection, tick: int | None) -> Remedies:
    """The selection holds one battle."""
    battles = Battles(harness, selection)
    if not battles.ledger:
        raise ParityError("the engine publishes no ledger, so it has no settings to try")
    (name,) = battles.names
    candidates = battles.untried(listed(battles.ledger, (), {}))
    before, start = _mistake_near(battles, tick)
    if start is None:
        return Remedies(name, None, None, len(candidates))
    question = partial(
        find_menders, ticks=[start], survey=before, candidates=candidates, harmful=[], deep=True
    )
    answer = battles.ask((), {name: question}, "Searching").get(name)
    if answer is None:
        raise ParityError(f"the engine failed while {name} was searched")
    menders, remedies = list(answer[0].menders), list[Remedy]()
    until = (start if tick is None else tick) + FOLLOWED
    while menders and len(remedies) < MOST_PROVED:
        mender, whole = menders.pop(0), [set(remedy.set) for remedy in remedies if remedy.whole]
        # Once it is mended whole, neither a part of that nor the same with more settings is of use.
        is_needless = (whole and mender.left) or any(one <= set(map(str, mender.change)) for one in whole)
        if not is_needless and (remedy := _proved(battles, mender, start, before.horizon, until)):
            remedies.append(remedy)
    if not remedies and start == before.horizon and answer[0].hidden:
        remedies = list(islice(_ranked_better(battles, candidates, start), MOST_PROVED))
    remedies.sort(key=lambda remedy: (not remedy.whole, remedy.horizon is not None, -(remedy.horizon or 0)))
    untried = sum(not mender.left for mender in menders)
    return Remedies(name, start, before.horizon, len(candidates), remedies, untried)
