"""Holds each setting that a fit chose to account: what it mends, and which other values would do the same."""

from collections import Counter, defaultdict
from functools import partial

from parity.search.battles import waves
from parity.search.candidates import AS_GIVEN, CandidateValue, Change, changed, undoing
from parity.search.climb import Climb
from parity.search.effects import acting_anywhere, effects
from parity.search.mistake_book import Place
from parity.search.survey import BattleSurvey, improves, plain_survey

FEW_REPLAYS = 24  # up to which all that a setting mends is counted by replaying its battles without it


def drop_the_idle(climb: Climb) -> dict[CandidateValue, list[Place]]:
    """Drops each setting without which the battles are no worse. Gives the mistakes that return without the others."""
    while True:
        audited = climb.chosen
        mends, harms = _seen_in_windows(climb)
        battles = {candidate: sorted({place.battle for place in mends[candidate]}) for candidate in audited}
        for candidate in audited:
            if len(mends[candidate]) <= harms[candidate]:
                mends[candidate] = _drop_if_idle(climb, candidate, bool(harms[candidate]))
            elif sum(map(len, battles.values())) <= FEW_REPLAYS:
                without = climb.survey_under(changed(climb.chosen, undoing([candidate])), battles[candidate])
                mends[candidate] = _returning(climb.surveys, without) or mends[candidate]
        if climb.chosen == audited:
            return {candidate: sorted(mends[candidate]) for candidate in audited}


def _seen_in_windows(climb: Climb) -> tuple[dict[CandidateValue, list[Place]], Counter[CandidateValue]]:
    """Where each setting makes a board right, and how often it makes one wrong."""
    undone = {undoing([candidate]): candidate for candidate in climb.chosen}
    questions = {
        name: partial(effects, changes=list(undone), corrections=one.corrections)
        for name, one in climb.surveys.items()
    }
    mends, harms = defaultdict[CandidateValue, list[Place]](list), Counter[CandidateValue]()
    for name, found in climb.battles.ask(climb.chosen, questions, "Checking what each setting mends").items():
        for effect in (effect for effect in found if effect.change in undone):
            if effect.harm > 0:
                mends[undone[effect.change]].append(Place(name, effect.tick))
            elif effect.harm < 0:
                harms[undone[effect.change]] += 1
    return mends, harms


def _drop_if_idle(climb: Climb, candidate: CandidateValue, harms: bool) -> list[Place]:
    """Or gives the mistakes that return without it. Unless it `harms`, the battles that voted for it can keep it."""
    chosen, without = changed(climb.chosen, undoing([candidate])), dict[str, BattleSurvey]()
    voters = {
        place.battle for won in climb.winners.values() if candidate in won.change for place in won.voters
    }
    for names in [climb.surveys] if harms or not voters else [sorted(voters), climb.surveys]:
        without |= climb.survey_under(chosen, [name for name in names if name not in without])
        if not without.keys() >= set(names) or improves(without, climb.surveys):
            return _returning(climb.surveys, without)
    climb.adopt(chosen, without)
    return []


def _returning(kept: dict[str, BattleSurvey], without: dict[str, BattleSurvey]) -> list[Place]:
    returning = []
    for name, one in without.items():
        before = {onset.tick: onset for onset in kept[name].mistakes}
        new = [onset for onset in one.mistakes if onset.tick not in before]
        worse = [onset for onset in one.mistakes if onset != before.get(onset.tick)]
        returning += [Place(name, onset.tick) for onset in new or worse for _ in range(onset.count)]
    return returning


def ties(climb: Climb) -> dict[CandidateValue, list[Change]]:
    """Of each setting, the other values and the other settings that no recording tells from it.

    In its place they leave every row as it is, or they too make every battle exact.
    """
    battles, chosen = climb.battles, climb.chosen
    others = dict.fromkeys(c for name in battles.names for c in climb.book.open_to(name, chosen))
    equals = {c: climb.winners[c,].equals if (c,) in climb.winners else set() for c in chosen}
    swaps: dict[Change, tuple[CandidateValue, Change]] = {}  # each puts another change in a setting's place
    for candidate in chosen:
        for other in sorted({(c,) for c in others if c.key == candidate.key} | equals[candidate]):
            if all(c.text != AS_GIVEN and c not in chosen for c in other):
                by_key = {c.key: c for c in (*undoing([candidate]), *other)}
                swaps[tuple(by_key.values())] = candidate, other
    idle = list(swaps)
    for wave in waves(battles.names):
        answers = battles.ask(
            chosen, dict.fromkeys(wave, partial(acting_anywhere, changes=idle)), "Looking for ties"
        )
        idle = [swap for swap in idle if all(name in answers and swap not in answers[name] for name in wave)]
    tied: dict[CandidateValue, list[Change]] = {candidate: [] for candidate in chosen}
    for swap, (candidate, other) in swaps.items():
        if swap in idle or (other in equals[candidate] and climb.all_exact and _keeps_all_exact(climb, swap)):
            tied[candidate].append(other)
    return tied


def _keeps_all_exact(climb: Climb, swap: Change) -> bool:
    for name in climb.battles.names:
        found = climb.battles.ask(
            climb.chosen, {name: partial(plain_survey, change=swap)}, "Looking for ties"
        )
        if name not in found or found[name].mistakes:
            return False
    return True
