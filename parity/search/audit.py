"""Holds each chosen setting to account: what it mends, and which other values would do the same."""

from collections import defaultdict

from parity.search.candidates import AS_GIVEN, CandidateValue, Change, changed
from parity.search.climb import Climb, Spot, Surveys, improves
from parity.search.lab import Lab
from parity.search.tasks import Sift, TakeSurvey, Trace

FEW_REPLAYS = 24  # up to which all that a setting mends is counted by replaying its battles without it


def _undoing(candidate: CandidateValue) -> Change:
    return (CandidateValue(candidate.key, AS_GIVEN),)


def drop_the_idle(lab: Lab, climb: Climb) -> dict[CandidateValue, list[Spot]]:
    """Drops each setting without which the battles are no worse. Gives the mistakes that return without the others."""
    while True:
        mends, harms = _traced(lab, climb)
        audited = climb.chosen
        few = sum(len({spot.battle for spot in spots}) for spots in mends.values()) <= FEW_REPLAYS
        for candidate in audited:
            if len(mends[candidate]) <= harms[candidate]:
                mends[candidate] = _replayed_without(climb, candidate, everywhere=bool(harms[candidate]))
            elif few:
                battles = sorted({spot.battle for spot in mends[candidate]})
                without = climb.survey(changed(climb.chosen, _undoing(candidate)), battles)
                mends[candidate] = _returning(climb.standings, without) or mends[candidate]
        if climb.chosen == audited:
            return {candidate: sorted(mends[candidate]) for candidate in audited}


def _traced(lab: Lab, climb: Climb) -> tuple[dict[CandidateValue, list[Spot]], dict[CandidateValue, int]]:
    """By snapshots: where each setting makes a board right, and how often it makes one wrong."""
    undone = {_undoing(candidate): candidate for candidate in climb.chosen}
    tasks = {
        name: Trace(list(undone), standing.corrections)
        for name, standing in climb.standings.items()
        if undone
    }
    mends: dict[CandidateValue, list[Spot]] = defaultdict(list)
    harms: dict[CandidateValue, int] = defaultdict(int)
    for name, found in lab.ask(climb.chosen, tasks, "Checking what each setting mends").items():
        for one in (one for one in found if one.change in undone):
            mends[undone[one.change]] += [Spot(name, one.tick)] * (one.harm > 0)
            harms[undone[one.change]] += one.harm < 0
    return mends, harms


def _replayed_without(climb: Climb, candidate: CandidateValue, everywhere: bool) -> list[Spot]:
    """First in the battles that voted for it, which mostly settles it."""
    chosen, kept = changed(climb.chosen, _undoing(candidate)), climb.standings
    without: Surveys = {}
    for battles in filter(None, ([] if everywhere else sorted(climb.claims[candidate.key]), list(kept))):
        without |= climb.survey(chosen, [name for name in battles if name not in without])
        if not without.keys() >= set(battles) or improves(without, kept):
            break
    else:
        climb.adopt(chosen, without)
        return []
    return _returning(kept, without)


def _returning(kept: Surveys, without: Surveys) -> list[Spot]:
    returning = []
    for name, standing in without.items():
        before = {onset.tick: onset for onset in kept[name].mistakes}
        new = [onset for onset in standing.mistakes if onset.tick not in before]
        worse = [onset for onset in standing.mistakes if onset != before.get(onset.tick)]
        returning += [Spot(name, onset.tick) for onset in new or worse for _ in range(onset.count)]
    return returning


def ties(lab: Lab, climb: Climb) -> dict[CandidateValue, list[Change]]:
    """Of each setting, the other values and the other settings that no recording tells from it.

    In its place they leave every row as it is, or they too make every battle exact.
    """
    others = dict.fromkeys(c for name in lab.subjects for c in climb.open_to(name, climb.chosen))
    swaps: dict[Change, tuple[CandidateValue, Change]] = {}
    for candidate in climb.chosen:
        rivals: set[Change] = {(other,) for other in others if other.key == candidate.key}
        rivals |= climb.rivals.get((candidate,), set())
        for rival in sorted(rivals):
            if all(other.text != AS_GIVEN and other not in climb.chosen for other in rival):
                by_key = {other.key: other for other in (*_undoing(candidate), *rival)}
                swaps[tuple(by_key.values())] = candidate, rival
    told = lab.seen_acting(climb.chosen, list(swaps), lambda _, left: Sift(left), "Looking for ties")
    tied: dict[CandidateValue, list[Change]] = {candidate: [] for candidate in climb.chosen}
    for swap, (candidate, rival) in swaps.items():
        mends_the_same = rival in climb.rivals.get((candidate,), ())
        if swap not in told or (mends_the_same and climb.all_exact and _all_exact(lab, climb.chosen, swap)):
            tied[candidate].append(rival)
    return tied


def _all_exact(lab: Lab, chosen: Change, swap: Change) -> bool:
    for name in lab.subjects:
        found = lab.ask(changed(chosen, swap), {name: TakeSurvey(first_only=True)}, "Looking for ties")
        if name not in found or found[name].mistakes:
            return False
    return True
