"""Differences that are no fault of the engine, since the recording does not hold what decides them.

Each excuse covers only what the thing that is not known can change. None covers a hit of the wrong size, unless
the level is what is not known.
"""

import math

from parity.diagnosis.history import HP, PRESENCE
from parity.diagnosis.rules.plays import reaches, which
from parity.diagnosis.rules.scene import ENGINE, JUST_NOW, RECORDED, SOURCES, STORY, Scene, Verdict
from parity.hits.reach import CAST_TICKS
from parity.hits.threats import JITTER, Threat
from parity.model import game
from parity.model.findings import UNKNOWN
from parity.model.results import Effect, PlayRow

NUDGED = game.TILE // 2  # a new unit that is further off than this was not merely pushed a tick sooner
SCATTER = 6 * game.TILE  # the farthest that scattered units come down from one that they push or draw


def is_wrong_amount(scene: Scene) -> bool:
    """Whether the engine takes hp from the unit that no whole hits add up to, where the recording does not."""
    if scene.aspect != "hp":
        return False
    recorded, engine = scene.now
    if not recorded or not engine or not engine.is_hit or all(blow.exact for blow in scene.dealers(engine)):
        return False
    explained = scene.dealers(recorded)
    if recorded.is_hit and not (explained and all(blow.exact for blow in explained)):
        return False
    # In the engine alone, any foe may have hit it.
    fighters = scene.case.blows.fighters
    foes = (fighters[other.track] for other in scene.others if scene.is_foe(other) and other.recorded)
    return all(
        abs(engine.lost - recorded.lost) not in w.amounts + w.on_towers for foe in foes for w in foe.weapons
    )


def unresolved_play(scene: Scene) -> Verdict | None:
    gap = scene.case.gaps.get(scene.row)
    if gap is None:
        return None
    # A play's units may be pulled a little as they appear, but they are put down as ever.
    pulled = scene.columns & (PRESENCE | HP) == 0 and scene.history.apart[scene.row] <= game.PUSH
    if (
        scene.aspect == "birth" and scene.just_played and not (pulled or scene.columns & PRESENCE)
    ) or is_wrong_amount(scene):
        return None
    evidence = f"{scene.name} differs where a play that is not known can have touched it: {gap.reason}"
    return Verdict(UNKNOWN, "is played, and the recording does not say what", evidence)


def pellets_by_chance(scene: Scene) -> Verdict | None:
    """Each of a Hunter's pellets leaves up to four ticks late. That decides when it lands, and whether on a walker."""
    foe = 1 - scene.entity.side
    if all(side != foe for side, _ in scene.case.drawing):
        return None
    threats = scene.case.blows.threats(scene.track, scene.moment.frame, scene.shots)
    for threat in threats:
        if (
            threat.pellets > 1
            and (foe, threat.card) in scene.case.drawing
            and _by_whole_pellets(scene, threat)
        ):
            evidence = f"{scene.name} takes {threat.card}'s pellets on other ticks"
            return Verdict(
                threat.card, "fires as the dice fall", f"{evidence}; the recording lacks the draws"
            )
    return None


def _by_whole_pellets(scene: Scene, threat: Threat) -> bool:
    """Whether the unit's losses differ by whole pellets, and not by a volley that one side fires at another time."""
    recorded, engine = scene.now
    if scene.aspect == "death" or not recorded or not engine or threat.dealer is None:
        return scene.aspect == "death"
    attack = scene.case.blows.fighters[threat.dealer].weapons[0]
    if all((recorded.lost - engine.lost) % amount for amount in threat.amounts):
        return False
    if recorded.is_hit and engine.is_hit:
        return True
    other = RECORDED if engine.is_hit else ENGINE
    apart = [
        abs(change.tick - scene.tick) - max(change.elapsed, recorded.elapsed)
        for change in scene.changes(other, -attack.period // 2, attack.period // 2)
        if change.is_hit and any(blow.dealer == threat.dealer for blow in scene.dealers(change))
    ]
    return not apart or min(apart) <= attack.lasts + JITTER


def scattered_by_chance(scene: Scene) -> Verdict | None:
    """A Skeleton King's skeletons come down on random points, where they push, draw and meet other units."""
    for press in scene.case.plays:
        lately = press.kind == "ability" and 0 <= scene.tick - press.tick <= CAST_TICKS
        if (
            lately
            and (press.side, press.card) in scene.case.drawing
            and _meets_a_scattered_unit(scene, press)
        ):
            evidence = (
                f"{scene.name} differs as {which(press)} scatters its units; the recording lacks the draws"
            )
            return Verdict(press.card, "puts units down as the dice fall", evidence)
    return None


def _meets_a_scattered_unit(scene: Scene, press: PlayRow) -> bool:
    if scene.aspect == "hp" or (scene.aspect == "birth" and not scene.moved):
        return False
    # They may be filed under another card, but not under one that has just been played.
    played = {p.card for p in scene.case.plays if p.kind != "ability" and 0 <= scene.tick - p.tick <= STORY}
    for moment in [scene.moment] if scene.aspect != "conduct" else [scene.moment, *scene.others]:
        unit, born = scene.who(moment), scene.history.born(moment.track)
        own = unit.side == press.side and unit.card not in played - {press.card}
        fresh = press.tick <= born and scene.tick - born <= JUST_NOW + game.MAX_FRAME_GAP
        if own and fresh and math.dist(moment.bodies[0].point, scene.moment.bodies[0].point) <= SCATTER:
            return True
    return False


def play_uncertain(scene: Scene) -> Verdict | None:
    for play in (play for play in scene.case.plays if play.uncertain):
        own = play is scene.own_play and scene.age <= STORY
        matters = scene.card in play.matters_to or not play.matters_to
        if (own or (matters and reaches(play, scene))) and play.excuses(_effect(scene, play)):
            evidence = f"The recording does not pin {which(play)}: {play.uncertain}"
            return Verdict(play.card, "is not pinned by the recording", evidence)
    return None


def value_assumed(scene: Scene) -> Verdict | None:
    """A spell has hit the unit, and the recording does not show all of it, such as its level."""
    for play in (play for play in scene.case.plays if play.assumed and play.doubted is None):
        if reaches(play, scene) and scene.blow and scene.blow.card == play.card:
            evidence = f"{scene.name} is hit otherwise by {which(play)}, whose {play.assumed} is not recorded"
            return Verdict(play.card, "is not pinned by the recording", evidence)
    return None


def _effect(scene: Scene, play: PlayRow) -> Effect:
    """Which of a play's effects the difference would be."""
    bodies = scene.moment.bodies
    if scene.aspect == "birth" and scene.moved:
        far = math.dist(bodies[0].point, bodies[1].point) > NUDGED
        return "birth-point" if far and play is scene.own_play else "conduct"
    if scene.aspect == "birth" and len(bodies) == 2:
        return "amount"
    if scene.aspect == "birth" and play is scene.own_play:
        if scene.met is None:
            return "count"
        return "birth-tick" if scene.just_played else "hit"
    if scene.aspect in ("hp", "death"):
        return "amount" if _other_amount(scene, play) else "hit"
    return "conduct"


def _other_amount(scene: Scene, play: PlayRow) -> bool:
    """Whether the play's card hits the unit in both tables for different amounts."""
    if scene.blow and scene.blow.fault == "size":
        return True
    recorded, engine = (_first_hit(scene, play.card, source) for source in SOURCES)
    if scene.aspect == "death":  # it survives in one table what kills it in the other
        return bool(engine if scene.moment.engine else recorded)
    return bool(recorded and engine) and recorded != engine


def _first_hit(scene: Scene, card: str, source: int) -> int:
    """What a card next takes from the unit in one table, within the ticks that a play may have open; else 0."""
    hits = (change for change in scene.changes(source, 0, len(game.TAP_WAITS)) if change.is_hit)
    taken = (sum(blow.amount for blow in scene.dealers(hit) if blow.card == card) for hit in hits)
    return next(filter(None, taken), 0)
