"""Differences that are no fault of the engine, since the recording does not hold what decides them.

Each excuse covers only what the thing that is not known can change. None covers a hit of the wrong size, unless
the level is what is not known.
"""

import math

from parity.diagnosis.history import ENGINE, HP, PRESENCE, RECORDED, SOURCES
from parity.diagnosis.rules.plays import reaches, which
from parity.diagnosis.rules.site import JUST_NOW, STORY, Site, Verdict
from parity.hits.battlefield import JITTER
from parity.hits.reach import CAST_TICKS
from parity.hits.threats import Threat
from parity.model import game
from parity.model.findings import UNKNOWN
from parity.model.results import Effect, PlayRow

NUDGED = game.TILE // 2  # a new unit that is further off than this was not merely pushed a tick sooner
SCATTER = 6 * game.TILE  # the farthest that scattered units come down from one that they push or draw
NO_DRAWS = "the recording lacks the draws"


def is_wrong_amount(site: Site) -> bool:
    """Whether the engine takes hp from the unit that no whole hits add up to, where the recording does not."""
    if site.aspect != "hp":
        return False
    recorded, engine = site.now
    if not recorded or not engine or not engine.is_hit or all(blow.exact for blow in site.dealers(engine)):
        return False
    explained = site.dealers(recorded)
    if recorded.is_hit and not (explained and all(blow.exact for blow in explained)):
        return False
    # In the engine alone, any foe may have hit it.
    foes = (site.case.fighter(other.track) for other in site.others if site.is_foe(other) and other.recorded)
    return all(
        abs(engine.lost - recorded.lost) not in w.amounts + w.on_towers for foe in foes for w in foe.weapons
    )


def unresolved_play(site: Site) -> Verdict | None:
    gap = site.case.gaps.get(site.row)
    if gap is None:
        return None
    # A play's units may be pulled a little as they appear, but they are put down as ever.
    pulled = site.columns & (PRESENCE | HP) == 0 and site.history.apart[site.row] <= game.PUSH
    misplaced = site.aspect == "birth" and site.just_played and not (pulled or site.columns & PRESENCE)
    if misplaced or is_wrong_amount(site):
        return None
    evidence = f"{site.name} differs where a play that is not known can have touched it: {gap.reason}"
    return Verdict(UNKNOWN, "is played, and the recording does not say what", evidence)


def pellets_by_chance(site: Site) -> Verdict | None:
    """Each of a Hunter's pellets leaves up to four ticks late. That decides when it lands, and whether on a walker."""
    foe = 1 - site.entity.side
    if all(side != foe for side, _ in site.case.drawing):
        return None
    victim = site.case.blows.field.victim(site.track, site.moment.frame)
    for threat in site.case.blows.to(victim, site.shots):
        is_random = threat.pellets > 1 and (foe, threat.card) in site.case.drawing
        if is_random and _by_whole_pellets(site, threat):
            evidence = f"{site.name} takes {threat.card}'s pellets on other ticks; {NO_DRAWS}"
            return Verdict(threat.card, "fires as the dice fall", evidence)
    return None


def _by_whole_pellets(site: Site, threat: Threat) -> bool:
    """Whether the unit's losses differ by whole pellets, and not by a volley that one side fires at another time."""
    recorded, engine = site.now
    if site.aspect == "death" or not recorded or not engine or threat.dealer is None:
        return site.aspect == "death"
    attack = site.case.fighter(threat.dealer).weapons[0]
    if all((recorded.lost - engine.lost) % amount for amount in threat.amounts):
        return False
    if recorded.is_hit and engine.is_hit:
        return True
    other = RECORDED if engine.is_hit else ENGINE
    apart = [
        abs(change.tick - site.tick) - max(change.elapsed, recorded.elapsed)
        for change in site.changes(other, -attack.period // 2, attack.period // 2)
        if change.is_hit and any(blow.dealer == threat.dealer for blow in site.dealers(change))
    ]
    return not apart or min(apart) <= attack.lasts + JITTER


def scattered_by_chance(site: Site) -> Verdict | None:
    """A Skeleton King's skeletons come down on random points, where they push, draw and meet other units."""
    for press in site.case.plays:
        is_random = press.kind == "ability" and (press.side, press.card) in site.case.drawing
        if is_random and 0 <= site.tick - press.tick <= CAST_TICKS and _meets_a_scattered_unit(site, press):
            evidence = f"{site.name} differs as {which(press)} scatters its units; {NO_DRAWS}"
            return Verdict(press.card, "puts units down as the dice fall", evidence)
    return None


def _meets_a_scattered_unit(site: Site, press: PlayRow) -> bool:
    if site.aspect == "hp" or (site.aspect == "birth" and not site.moved):
        return False
    # They may be filed under another card, but not under one that has just been played.
    played = {p.card for p in site.case.plays if p.kind != "ability" and 0 <= site.tick - p.tick <= STORY}
    for moment in [site.moment] if site.aspect != "conduct" else [site.moment, *site.others]:
        unit, born = site.who(moment), site.history.born(moment.track)
        own = unit.side == press.side and unit.card not in played - {press.card}
        fresh = press.tick <= born and site.tick - born <= JUST_NOW + game.MAX_FRAME_GAP
        if own and fresh and math.dist(moment.bodies[0].point, site.moment.bodies[0].point) <= SCATTER:
            return True
    return False


def play_uncertain(site: Site) -> Verdict | None:
    for play in (play for play in site.case.plays if play.uncertain):
        own = play is site.own_play and site.age <= STORY
        matters = site.card in play.matters_to or not play.matters_to
        if (own or (matters and reaches(play, site))) and play.excuses(_effect(site, play)):
            evidence = f"The recording does not pin {which(play)}: {play.uncertain}"
            return Verdict(play.card, "is not pinned by the recording", evidence)
    return None


def value_assumed(site: Site) -> Verdict | None:
    """A spell has hit the unit, and the recording does not show all of it, such as its level."""
    for play in (play for play in site.case.plays if play.assumed and play.doubted is None):
        if reaches(play, site) and site.blow and site.blow.card == play.card:
            evidence = f"{site.name} is hit otherwise by {which(play)}, whose {play.assumed} is not recorded"
            return Verdict(play.card, "is not pinned by the recording", evidence)
    return None


def _effect(site: Site, play: PlayRow) -> Effect:
    """Which of a play's effects the difference would be."""
    bodies = site.moment.bodies
    if site.aspect == "birth" and site.moved:
        far = math.dist(bodies[0].point, bodies[1].point) > NUDGED
        return "birth-point" if far and play is site.own_play else "conduct"
    if site.aspect == "birth" and len(bodies) == 2:
        return "amount"
    if site.aspect == "birth" and play is site.own_play:
        if site.met is None:
            return "count"
        return "birth-tick" if site.just_played else "hit"
    if site.aspect in ("hp", "death"):
        return "amount" if _other_amount(site, play) else "hit"
    return "conduct"


def _other_amount(site: Site, play: PlayRow) -> bool:
    """Whether the play's card hits the unit in both tables for different amounts."""
    if site.blow and site.blow.resized:
        return True
    recorded, engine = (_first_hit(site, play.card, source) for source in SOURCES)
    if site.aspect == "death":  # it survives in one table what kills it in the other
        return bool(engine if site.moment.engine else recorded)
    return bool(recorded and engine) and recorded != engine


def _first_hit(site: Site, card: str, source: int) -> int:
    """What a card next takes from the unit in one table, within the ticks that a play may have open; else 0."""
    hits = (change for change in site.changes(source, 0, len(game.TAP_WAITS)) if change.is_hit)
    taken = (sum(blow.amount for blow in site.dealers(hit) if blow.card == card) for hit in hits)
    return next(filter(None, taken), 0)
