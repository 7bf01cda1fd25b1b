"""Causes of a difference in a unit's position, target or route. In the rules, "it" is the unit that differs."""

import cmath
import math
from itertools import pairwise

from parity.diagnosis.history import ENGINE, PATH, POSITION, RECORDED, SOURCES, TARGET
from parity.diagnosis.rules.culprits import brought_by, swaying
from parity.diagnosis.rules.paces import WOBBLE
from parity.diagnosis.rules.site import JUST_NOW, PAUSE, SIGHT, SOURCE_NAMES, STORY, Site, Verdict
from parity.model import game
from parity.model.table import ABSENT

SAME_PACE = 1.08  # steps within this ratio are one pace
SAME_WAY = 6  # degrees between two steps that differ in length alone
SAME_SIZE = 0.03  # the share by which two radii of one body may differ
SLIDE = 25  # each step of a knockback is this much shorter than the last
BUFFED = (0.45, 1.45)  # the multiples of its own pace that a slow or a rage gives; a charge is faster
STEERING = 700  # the gap between two bodies that steer round each other
ANOTHER_GOAL = 3500  # two routes to one thing end closer than this
SWERVE = 20  # degrees
THROWS, HOLDS = "throws units another way", "stuns, slows or speeds up units otherwise"
PUSHES = "pushes or is pushed otherwise"
LEAVING = {
    game.JUMPING: "on landing",
    game.DEPLOYING: "when its deploy ends",
    game.ATTACKING: "after a fight",
}


def _unlike(*paces: float) -> bool:
    return max(paces) > SAME_PACE * min(paces) + WOBBLE


def _steady(site: Site, source: int, ahead: bool = True) -> float | None:
    """The pace that it keeps over the next three frames, or has kept over the last."""
    changes = site.changes(source, 1, 2 * PAUSE)[:3] if ahead else site.changes(source, -2 * PAUSE, -1)[-3:]
    steps = [change.step for change in changes]
    return steps[0] if len(steps) == 3 and max(steps) - min(steps) < WOBBLE else None


def _settles_apart(site: Site) -> bool:
    recorded, engine = (_steady(site, source) for source in SOURCES)
    return recorded is not None and engine is not None and abs(recorded - engine) >= WOBBLE


def _turn(site: Site) -> float | None:
    """The degrees between its two steps, if it walks in both tables."""
    recorded, engine = site.now
    if not recorded or not engine or min(site.steps) < game.WALK_TIGHT:
        return None
    return abs(math.degrees(cmath.phase(recorded.move / engine.move)))


def _difference(site: Site, reason: str = "") -> str:
    (recorded, engine), steps = site.moment.bodies, site.steps
    if site.moved and abs(steps[RECORDED] - steps[ENGINE]) >= WOBBLE:
        said = f"steps {steps[ENGINE]:.0f} a tick; the recording steps {steps[RECORDED]:.0f}"
    elif site.moved:
        said = f"steps to {engine.point}; the recording steps to {recorded.point}"
    elif site.columns & TARGET:
        said = _targets(site)
    else:
        said = f"has {engine.path_n} nodes of route left; the recording has {recorded.path_n}"
    return f"{site.name} {said}; {reason}" if reason else f"{site.name} {said}"


def _targets(site: Site) -> str:
    recorded, engine = (site.case.name(body.target) for body in site.moment.bodies)
    return f"targets {engine} on tick {site.tick}; in the recording it targets {recorded}"


def _aims(site: Site) -> list[str]:
    return [site.history.entities[body.target].card for body in site.moment.bodies if body.target >= 0]


def thrown_in_engine(site: Site) -> Verdict | None:
    thrown = any(c.after.knockback > 0 for c in site.changes(ENGINE, -JUST_NOW, JUST_NOW))
    moved = thrown and any(moment.differs & POSITION for moment in site.during(0, JUST_NOW))
    if not moved or site.columns == PATH:
        return None
    return brought_by(
        site, "knockback", THROWS, _difference(site, "the engine has it knocked back about then")
    )


def strays(site: Site) -> Verdict | None:
    """Noisy positions show no single step, so the rules that read steps are not asked.

    A unit that falls behind may first show that in its route, while the noise still hides its place.
    """
    if not site.history.tolerance or site.columns & TARGET:
        return None
    astray = next((moment for moment in site.during(0, 2 * STORY) if moment.differs & POSITION), None)
    if astray is None:
        return None
    apart, tick = round(math.dist(*(body.point for body in astray.bodies))), site.tick_of(astray)
    evidence = (
        f"{site.name} is {apart:,} from its recorded point by tick {tick}; noise hides where that began"
    )
    return Verdict(site.card, "strays further than the recording's noise explains", evidence)


def strays_on_foot(site: Site) -> Verdict | None:
    walks = all(body.state == game.WALKING for body in site.moment.bodies if body.state != ABSENT)
    return strays(site) if walks else None


def slides_in_recording(site: Site) -> Verdict | None:
    """A recording has no column for a knockback, so one is read from steps that shorten evenly."""

    def slides(source: int) -> bool:
        slowing = [
            abs((a.step - b.step) * 2 / (a.elapsed + b.elapsed) - SLIDE) <= WOBBLE
            for a, b in pairwise(site.changes(source, -1, PAUSE))
        ]
        return any(a and b for a, b in pairwise(slowing))

    if not (site.moved and _unlike(*site.steps) and slides(RECORDED) and not slides(ENGINE)):
        return None
    reason = f"in the recording each step is {SLIDE} shorter than the last"
    return brought_by(site, "knockback", THROWS, _difference(site, reason))


def stunned_in_engine(site: Site) -> Verdict | None:
    """The engine also marks a dashing or tunnelling unit as stunned, but that one moves fast."""
    held = [change.step for change in site.changes(ENGINE, -JUST_NOW, 1) if change.after.stun > 0]
    if not held or min(held) > game.PUSH or site.columns == PATH or (site.moved and not _unlike(*site.steps)):
        return None
    return brought_by(site, "status", HOLDS, _difference(site, "the engine has it stunned about then"))


def deploy_ends_apart(site: Site) -> Verdict | None:
    lately = [m.bodies for m in site.during(-JUST_NOW, 0) if ABSENT not in (b.state for b in m.bodies)]
    apart = any(sum(body.deploying for body in bodies) == 1 for bodies in lately if len(bodies) == 2)
    # An engine counts the time under ground as deploying.
    if not apart or any(c.before.state == game.UNDERGROUND for c in site.changes(RECORDED, -STORY, 0)):
        return None
    evidence = _difference(site, "its deploy ends on another tick")
    return Verdict(site.card, "deploys for another time", evidence, quantity="deploy")


def body_of_another_size(site: Site) -> Verdict | None:
    """A body's size decides how it pushes and is pushed, and where it and its attackers stop."""
    aims = {body.target for body in site.moment.bodies}
    for other in (site.moment, *site.within(STEERING), *(o for o in site.others if o.track in aims)):
        # Its full hp tells that it is the unit which the card table lists, and no copy or smaller spawn.
        known = other.recorded and site.case.fighter(other.track).hp == other.recorded.max_hp
        listed, radius = site.case.fighter(other.track).radius if known else 0, other.bodies[-1].radius
        if listed and radius > 0 and abs(radius - listed) > SAME_SIZE * listed:
            evidence = _difference(site, f"{site.case.name(other.track)}'s radius is {radius}, not {listed}")
            summary = "has a body of another size"
            return Verdict(site.who(other).card, summary, evidence, quantity="radius", ratio=radius / listed)
    return None


def taking_its_place(site: Site) -> Verdict | None:
    """It differs while it deploys, or while it slides from where it appeared."""
    slid = any(c.step > game.PUSH for source in SOURCES for c in site.changes(source, -PAUSE, 0))
    sliding = site.moved and (site.age <= 2 or (site.age <= PAUSE and slid and _unlike(*site.steps)))
    if not (sliding or all(body.deploying for body in site.moment.bodies)):
        return None
    evidence = _difference(site, f"it appeared on tick {site.tick - site.age} and is still taking its place")
    others = [site.who(other).card for other in site.within(game.TOUCHING)]
    return Verdict(site.card, "settles into place otherwise", evidence, others)


def other_target(site: Site) -> Verdict | None:
    if not site.columns & TARGET:
        return None
    evidence, aims = f"{site.name} {_targets(site)}", _aims(site)
    # A princess tower meets every card, so one that it alone treats otherwise is the likelier culprit.
    if site.card == game.PRINCESS and aims and aims[0] not in game.TOWER_CARDS:
        return Verdict(aims[0], "is picked as a target at another time", evidence, [site.card, *aims])
    return Verdict(site.card, "picks another target, or at another time", evidence, aims)


def attacks_alone(site: Site) -> Verdict | None:
    states = [body.state for body in site.moment.bodies]
    if ABSENT in states or states.count(game.ATTACKING) != 1:
        return None
    reason = f"only {SOURCE_NAMES[states.index(game.ATTACKING)]} has it attacking"
    return Verdict(
        site.card, "starts or ends an attack at another time", _difference(site, reason), _aims(site)
    )


def no_route_yet(site: Site) -> Verdict | None:
    """The recording's unit has its next route on the very tick on which it is free to walk, and the engine's none."""
    (recorded, engine), now = site.moment.bodies, site.now[RECORDED]
    if not now or engine.path_n or recorded.path_n <= 0 or recorded.state != game.WALKING:
        return None
    if (when := LEAVING.get(now.before.state)) is None:
        return None
    evidence = f"{site.name} has no route {when}; the recording has one of {recorded.path_n} nodes"
    return Verdict(site.card, f"has no route yet {when}", evidence, general=True)


def doubles_its_pace(site: Site) -> Verdict | None:
    """A slow to half pace also ends in a doubling, but at the unit's own pace."""
    own, (recorded, engine) = site.own_pace or math.inf, site.steps
    slow, fast = sorted(site.steps)
    doubled = not _unlike(fast, 2 * slow) or not _unlike(recorded, 2 * own)
    if not (doubled and slow and _unlike(slow, fast) and fast > own and _unlike(fast, own)):
        return None
    evidence = _difference(site, f"only {SOURCE_NAMES[engine > recorded]} has it at a charge's double pace")
    return Verdict(site.card, "charges at another time", evidence, quantity="charge")


def pulled_against_bodies(site: Site) -> Verdict | None:
    card, sway = swaying(site) or (None, None)
    others = site.within(game.TOUCHING)
    if not (card and sway and sway.pulls and site.moved and others):
        return None
    reason = f"{card} pulls it against {site.case.name(others[0].track)}"
    return Verdict(card, "pulls units together otherwise", _difference(site, reason))


def swayed_by_a_spell(site: Site) -> Verdict | None:
    """A pull may move it any way. A rage or a slow changes only the length of its step."""
    card, sway = swaying(site) or (None, None)
    if not (card and sway and site.moved):
        return None
    if sway.pulls:
        return Verdict(card, "pulls units otherwise", _difference(site, f"it is in {card}'s pull"))
    recorded, engine = site.steps
    if abs(recorded - engine) < 1 or (_turn(site) or 0) > SAME_WAY:
        return None
    return Verdict(card, HOLDS, _difference(site, f"it is in {card}'s circle, or has just been"))


def buffed_pace(site: Site) -> Verdict | None:
    """In one table it keeps, or has kept, a pace that only a slow or a rage gives."""
    own, (recorded, engine) = site.own_pace, site.steps
    if (
        not own
        or abs(recorded - engine) < WOBBLE
        or (site.within(game.TOUCHING) and not _settles_apart(site))
    ):
        return None
    buffed = any(change.after.buffs > 0 for change in site.changes(ENGINE, -JUST_NOW, JUST_NOW))
    for source in SOURCES if buffed else (RECORDED,):
        for pace in (_steady(site, source, ahead) for ahead in (True, False)):
            if pace and _unlike(pace, own) and BUFFED[0] < pace / own < BUFFED[1]:
                reason = f"{SOURCE_NAMES[source]} has it at {pace / own:.0%} of its own pace"
                return brought_by(site, "status", HOLDS, _difference(site, reason))
    return None


def other_pace(site: Site) -> Verdict | None:
    """It goes the same way in both tables, and keeps to steps of another length."""
    turn, (recorded, engine) = _turn(site), site.steps
    if turn is None or turn > SAME_WAY or abs(recorded - engine) < WOBBLE:
        return None
    if site.within(game.TOUCHING) and not _settles_apart(site):
        return None
    return Verdict(
        site.card, "walks at another pace", _difference(site), quantity="step", ratio=engine / recorded
    )


def other_goal(site: Site) -> Verdict | None:
    """The two routes end far apart, and each by an enemy. One that ends in a jump of the river does not."""
    bodies = site.moment.bodies
    if any(body.goal < 0 for body in bodies) or sum(body.path_n == 1 for body in bodies) == 1:
        return None
    recorded, engine = (
        tuple(k * game.TILE // 2 for k in reversed(divmod(body.goal, game.ROUTE_COLUMNS))) for body in bodies
    )
    foes = [other.bodies[0].point for other in site.others if site.is_foe(other)]
    by_foes = all(any(math.dist(end, foe) < SIGHT for foe in foes) for end in (recorded, engine))
    if math.dist(recorded, engine) < ANOTHER_GOAL or not by_foes:
        return None
    reason = f"its route ends at {engine}, and the recording's at {recorded}"
    return Verdict(site.card, "makes for another enemy", _difference(site, reason))


def other_route(site: Site) -> Verdict | None:
    recorded, engine = site.now
    if not recorded or not engine:
        return None
    nodes = [(recorded.before.route, engine.before.route), (recorded.after.goal, engine.after.goal)]
    if not site.columns & PATH:
        nodes.append((recorded.after.route, engine.after.route))
    if site.moved and not any(min(pair) >= 0 and pair[0] != pair[1] for pair in nodes):
        return None
    reason = "it is heading for another node of its route" if site.moved else ""
    return Verdict(site.card, "plans another route", _difference(site, reason))


def pushed(site: Site) -> Verdict | None:
    """A push does not change a route, hold a unit to a steady pace, or move it as far as a dash."""
    steers = site.moment.bodies[ENGINE].contact not in (0, ABSENT)
    own_doing = site.columns & PATH or _settles_apart(site) or min(site.steps) > 2 * game.PUSH
    others = site.within(STEERING if steers else game.TOUCHING)
    if not steers and (own_doing or not others):
        return None
    reason = (
        "the engine has it steering round a body"
        if steers
        else f"it touches {site.case.name(others[0].track)}"
    )
    return Verdict(site.card, PUSHES, _difference(site, reason), [site.who(other).card for other in others])


def swerves(site: Site) -> Verdict | None:
    """It turns off an unchanged route in one table: by a body, or sharply, as round a bomb, which has no row."""
    (recorded, engine), turn = site.now, _turn(site) or 0
    others = [site.who(other).card for other in site.within(STEERING)]
    if not recorded or not engine or not 0 <= recorded.before.route == engine.before.route:
        return None
    if turn <= (SAME_WAY if others else SWERVE):
        return None
    reason = f"one side turns {turn:.0f} degrees off the same route, as round a body"
    return Verdict(site.card, PUSHES, _difference(site, reason), others)


def steps_otherwise(site: Site) -> Verdict:
    stands = not min(site.steps) and max(site.steps) > game.WALK_TIGHT
    return Verdict(
        site.card, "stops or sets off at another time" if stands else "walks another way", _difference(site)
    )
