"""Causes of a difference in a unit's position, target or route. In the rules, "it" is the unit that differs.

What is done to a unit comes before what it does. A stunned Knight stands still and drops its target, and neither is
a fault of its walking or its targeting.
"""

import cmath
import math
from itertools import pairwise

from parity.diagnosis.history import PATH, POSITION, TARGET, Moment
from parity.diagnosis.paces import WOBBLE
from parity.diagnosis.scene import (
    AFTERMATH,
    ENGINE,
    PAUSE,
    RECORDED,
    SIGHT,
    SOURCE_NAMES,
    SOURCES,
    STORY,
    Rule,
    Scene,
    gap_between,
)
from parity.model import game
from parity.model.table import ABSENT

SAME_PACE = 1.08  # steps within this ratio are one pace
SLIDE = 25  # each step of a knockback is this much shorter than the last
BUFFED = (0.45, 1.45)  # the multiples of its own pace that a slow or a rage gives; a charge is faster
TOUCHING = 100
ANOTHER_GOAL = 3500  # two routes to one thing end closer than this
SWERVE = 20  # degrees


def _unlike(*paces: float) -> bool:
    return max(paces) > SAME_PACE * min(paces) + WOBBLE


def _steady(scene: Scene, source: int, ahead: bool = True) -> float | None:
    """The pace that it keeps over the next three frames, or has kept over the last."""
    changes = scene.changes(source, 1, 2 * PAUSE)[:3] if ahead else scene.changes(source, -2 * PAUSE, -1)[-3:]
    steps = [change.step for change in changes]
    return steps[0] if len(steps) == 3 and max(steps) - min(steps) < WOBBLE else None


def _settles_apart(scene: Scene) -> bool:
    recorded, engine = (_steady(scene, source) for source in SOURCES)
    return recorded is not None and engine is not None and _unlike(recorded, engine)


def touched(scene: Scene) -> Moment | None:
    """The nearest body that it touches."""
    gap, _, nearest = min(
        ((gap_between(scene.moment, o), o.track, o) for o in scene.others), default=(math.inf, 0, None)
    )
    return nearest if gap < TOUCHING else None


def _targets(scene: Scene) -> str:
    recorded, engine = (scene.history.label(body.target) for body in scene.moment.bodies)
    other = "another " * (recorded == engine)
    return (
        f"{scene.name} targets {engine} on tick {scene.tick}; in the recording it targets {other}{recorded}"
    )


def steps_otherwise(scene: Scene) -> str:
    (recorded, engine), steps = scene.moment.bodies, scene.steps
    if not scene.moved:
        routes = f"{scene.name} has {engine.path_n} nodes of route left; the recording has {recorded.path_n}"
        return _targets(scene) if scene.stretch.columns & TARGET else routes
    if abs(steps[RECORDED] - steps[ENGINE]) >= WOBBLE:
        return f"{scene.name} steps {steps[ENGINE]:.0f} a tick; the recording steps {steps[RECORDED]:.0f}"
    return f"{scene.name} steps to {engine.point}; the recording steps to {recorded.point}"


def _because(scene: Scene, shown: object, reason: str) -> str | None:
    return f"{steps_otherwise(scene)}; {reason}" if shown else None


def own_pace(scene: Scene) -> str:
    recorded, engine = (scene.replay.stretches.paces(source, scene.track).own for source in SOURCES)
    return f"{scene.name} walks {engine:.0f} a tick from its first steps; the recording walks {recorded:.0f}"


def thrown_in_engine(scene: Scene) -> str | None:
    thrown = any(c.after.knockback > 0 for c in scene.changes(ENGINE, -AFTERMATH, AFTERMATH))
    moved = thrown and any(moment.differs & POSITION for moment in scene.during(0, AFTERMATH))
    shown = moved and scene.stretch.columns != PATH
    return _because(scene, shown, "the engine has it knocked back about then")


def slides_in_recording(scene: Scene) -> str | None:
    """A recording has no column for a knockback, so one is read from steps that shorten evenly."""

    def slides(source: int) -> bool:
        slowing = [
            abs((a.step - b.step) * 2 / (a.elapsed + b.elapsed) - SLIDE) <= WOBBLE
            for a, b in pairwise(scene.changes(source, -1, PAUSE))
        ]
        return any(a and b for a, b in pairwise(slowing))

    shown = scene.moved and _unlike(*scene.steps) and slides(RECORDED) and not slides(ENGINE)
    return _because(scene, shown, f"in the recording each step is {SLIDE} shorter than the last")


def stunned_in_engine(scene: Scene) -> str | None:
    """The engine also marks a dashing or tunnelling unit as stunned, but that one moves fast."""
    held = [change.step for change in scene.changes(ENGINE, -AFTERMATH, 1) if change.after.stun > 0]
    still = held and min(held) <= game.PUSH and scene.stretch.columns != PATH
    return _because(
        scene, still and (not scene.moved or _unlike(*scene.steps)), "the engine has it stunned about then"
    )


def deploy_ends_apart(scene: Scene) -> str | None:
    lately = [
        m.bodies for m in scene.during(-AFTERMATH, 0) if ABSENT not in (body.state for body in m.bodies)
    ]
    apart = any(sum(body.deploying for body in bodies) == 1 for bodies in lately if len(bodies) == 2)
    # An engine counts the time under ground as deploying.
    shown = apart and not any(c.before.state == game.UNDERGROUND for c in scene.changes(RECORDED, -STORY, 0))
    return _because(scene, shown, "its deploy ends on another tick")


def taking_its_place(scene: Scene) -> str | None:
    """It differs while it deploys, or while it slides from where it appeared."""
    slid = any(c.step > game.PUSH for source in SOURCES for c in scene.changes(source, -PAUSE, 0))
    sliding = scene.moved and (scene.age <= 2 or (scene.age <= PAUSE and slid and _unlike(*scene.steps)))
    shown = sliding or all(body.deploying for body in scene.moment.bodies)
    return _because(
        scene, shown, f"it appeared on tick {scene.tick - scene.age} and is still taking its place"
    )


def other_target(scene: Scene) -> str | None:
    return _targets(scene) if scene.stretch.columns & TARGET else None


def attacks_alone(scene: Scene) -> str | None:
    states = [body.state for body in scene.moment.bodies]
    shown = ABSENT not in states and states.count(game.ATTACKING) == 1
    return _because(scene, shown, f"only {SOURCE_NAMES[states[ENGINE] == game.ATTACKING]} has it attacking")


def doubles_its_pace(scene: Scene) -> str | None:
    """A slow to half pace also ends in a doubling, but at the unit's own pace."""
    (slow, fast), own = sorted(scene.steps), scene.replay.stretches.paces(RECORDED, scene.track).own or 0
    shown = slow and not _unlike(fast, 2 * slow) and _unlike(fast, own)
    return _because(scene, shown, "one is twice the other, as in a charge")


def buffed_pace(scene: Scene) -> str | None:
    """In one table it keeps, or has kept, a pace that only a slow or a rage gives."""
    if abs(scene.steps[RECORDED] - scene.steps[ENGINE]) < WOBBLE or (
        touched(scene) and not _settles_apart(scene)
    ):
        return None
    buffed = any(change.after.buffs > 0 for change in scene.changes(ENGINE, -AFTERMATH, AFTERMATH))
    for source in SOURCES if buffed else (RECORDED,):
        own = scene.replay.stretches.paces(source, scene.track).own
        for pace in (_steady(scene, source, ahead) for ahead in (True, False)):
            if own and pace and _unlike(pace, own) and BUFFED[0] < pace / own < BUFFED[1]:
                return _because(
                    scene, True, f"{SOURCE_NAMES[source]} has it at {pace / own:.0%} of its own pace"
                )
    return None


def other_goal(scene: Scene) -> str | None:
    """The two routes end far apart, and each by an enemy. One that ends in a jump of the river does not."""
    bodies = scene.moment.bodies
    if any(body.goal < 0 for body in bodies) or sum(body.path_n == 1 for body in bodies) == 1:
        return None
    recorded, engine = (
        tuple(k * game.TILE // 2 for k in reversed(divmod(body.goal, game.ROUTE_COLUMNS))) for body in bodies
    )
    shown = math.dist(recorded, engine) >= ANOTHER_GOAL and all(
        any(scene.is_foe(o) and math.dist(end, o.bodies[0].point) < SIGHT for o in scene.others)
        for end in (recorded, engine)
    )
    return _because(scene, shown, f"its route ends at {engine}, and the recording's at {recorded}")


def other_route(scene: Scene) -> str | None:
    recorded, engine = scene.now(RECORDED), scene.now(ENGINE)
    if not recorded or not engine:
        return None
    nodes = [(recorded.before.route, engine.before.route), (recorded.after.goal, engine.after.goal)]
    nodes += [(recorded.after.route, engine.after.route)] * (not scene.stretch.columns & PATH)
    shown = any(min(pair) >= 0 and pair[0] != pair[1] for pair in nodes)
    return _because(scene, shown, "it is heading for another node of its route")


def steers_in_engine(scene: Scene) -> str | None:
    shown = scene.moved and scene.moment.bodies[ENGINE].contact not in (0, ABSENT)
    return _because(scene, shown, "the engine has it steering round a body")


def pushed(scene: Scene) -> str | None:
    """A push does not change a route, hold a unit to a steady pace, or move it as far as a dash."""
    own_doing = scene.stretch.columns & PATH or _settles_apart(scene) or min(scene.steps) > 2 * game.PUSH
    other = touched(scene) if scene.moved and not own_doing else None
    return other and _because(scene, True, f"it touches {scene.who(other).label}")


def swerves(scene: Scene) -> str | None:
    """It turns well off an unchanged route in one table. It may steer round a bomb, which has no row."""
    recorded, engine = scene.now(RECORDED), scene.now(ENGINE)
    if not recorded or not engine or min(scene.steps) < game.WALK_TIGHT:
        return None
    a, b = (complex(*c.after.point) - complex(*c.before.point) for c in (recorded, engine))
    angle = abs(math.degrees(cmath.phase(a / b)))
    shown = 0 <= recorded.before.route == engine.before.route and angle > SWERVE
    return _because(scene, shown, f"one side turns {angle:.0f} degrees off the same route, as round a body")


PACE_RULES = (Rule("walking", own_pace),)
RULES = (
    Rule("knockback", thrown_in_engine),
    Rule("knockback", slides_in_recording),
    Rule("status", stunned_in_engine),
    Rule("spawn", deploy_ends_apart),
    Rule("spawn", taking_its_place),
    Rule("targeting", other_target),
    Rule("attack-timing", attacks_alone),
    Rule("walking", doubles_its_pace),
    Rule("status", buffed_pace),
    Rule("targeting", other_goal),
    Rule("walking", other_route),
    Rule("contact", steers_in_engine),
    Rule("contact", pushed),
    Rule("contact", swerves),
    Rule("walking", steps_otherwise),
)
