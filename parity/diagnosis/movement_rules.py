"""Causes of a difference in a unit's step or route, once a stun, a knockback and a deploy are ruled out."""

import cmath
import math

from parity.diagnosis import pace_rules, step_lengths
from parity.diagnosis.history import PATH, POSITION
from parity.diagnosis.scene import AFTERMATH, ENGINE, RECORDED, RETARGET, SOURCE_NAMES, SOURCES, Cause, Scene
from parity.diagnosis.status_rules import dragged
from parity.model import game

ANOTHER_GOAL = 3500  # two routes to one thing end closer than this
LONGEST_RANGE = 6500  # of all but a few units
BANK = game.TILE // 2  # a jump begins this far from the river
SWERVE = 20  # degrees


def _attacking(scene: Scene) -> Cause | None:
    source = scene.moment.attacking_alone
    if source is None:
        return None
    had_target = any(change.before.target >= 0 for change in scene.changes(source, -RETARGET, 0))
    if had_target and scene.moment.bodies[source].target < 0:
        return scene.parts(
            "targeting", f"it has lost its target, and only {SOURCE_NAMES[source]} has it waiting"
        )
    return scene.parts("attack-timing", f"only {SOURCE_NAMES[source]} has it attacking")


def _idle(scene: Scene) -> Cause | None:
    """The unit's fight has ended in both tables. In one it walks on, and in the other it stands with no route."""
    if not scene.before or any(body.state != game.ATTACKING for body in scene.before.bodies):
        return None
    for source, body in enumerate(scene.moment.bodies):
        stands = body.state == game.WALKING and not scene.paces[source] and not body.path_n
        if stands and scene.moment.bodies[1 - source].path_n > 0:
            return scene.parts("targeting", f"after its fight {SOURCE_NAMES[source]} gives it nowhere to go")
    return None


def _tunnelling(scene: Scene) -> Cause | None:
    return scene.parts("walking", "it is under ground") if scene.underground else None


def _dragged_against(scene: Scene) -> Cause | None:
    seized = scene.buffs_change(3, 0) and scene.moment.bodies[ENGINE].stun <= 0
    both = seized and all(any(c.step > game.PUSH for c in scene.changes(source, 0, 2)) for source in SOURCES)
    if (both or dragged(scene)) and scene.touching:
        return scene.parts("contact", f"both sides drag it against {scene.who(scene.touching).label}")
    return None


def _to_one_enemy(scene: Scene, points: list[tuple[int, int]]) -> bool:
    """Whether two routes could both lead to one tower or target: one may end on it, or far short of it."""
    targets = {body.target for body in scene.moment.bodies}
    goals = [o for o in scene.foes() if scene.who(o).is_tower or o.track in targets]
    if not goals:
        return False
    recorded, engine = (
        min((math.dist(point, o.bodies[0].point), o.track) for o in goals) for point in points
    )
    return recorded[1] == engine[1] or max(recorded[0], engine[0]) > LONGEST_RANGE


def _other_goal(scene: Scene) -> Cause | None:
    """The two routes end so far apart that they lead to different things."""
    bodies = scene.moment.bodies
    ends = [divmod(body.goal, game.ROUTE_COLUMNS)[::-1] for body in bodies if body.goal >= 0]
    points = [(column * game.TILE // 2, row * game.TILE // 2) for column, row in ends]
    if len(points) < 2 or math.dist(*points) < ANOTHER_GOAL:
        return None
    for source, (_, y) in enumerate(points):
        at_river = game.RIVER[0] - BANK <= y <= game.RIVER[1] + BANK
        if at_river and bodies[source].path_n == 1 < bodies[1 - source].path_n:
            return scene.parts(
                "walking", f"only in {SOURCE_NAMES[source]} its route ends in a jump of the river"
            )
    first_route = not any(change.before.goal >= 0 for change in scene.changes(RECORDED, last=0))
    if first_route and _to_one_enemy(scene, points):
        return None
    return scene.parts(
        "targeting", f"its route ends at {points[ENGINE]}, and the recording's at {points[RECORDED]}"
    )


def _rerouted(scene: Scene) -> Cause | None:
    """The unit heads for another node or end of its route, on this frame or the one before."""
    both = [m for m in (scene.before, scene.moment) if m and m.recorded and m.engine]
    nodes = [[body.route for body in m.bodies] for m in both if m is scene.before or not m.differs & PATH]
    goals = [body.goal for body in scene.moment.bodies]
    if any(min(pair) >= 0 and pair[0] != pair[1] for pair in (*nodes, goals)):
        return scene.parts("walking", "it is heading for another node of its route")
    return None


def _launched(scene: Scene) -> Cause | None:
    """A dash or a hook's pull moves the unit as fast in both tables, but begins on another tick."""
    earlier = [change.step for source in SOURCES for change in scene.changes(source, -AFTERMATH, -1)]
    recorded, engine = (
        max((c.step for c in scene.changes(source, 1, AFTERMATH)), default=0) for source in SOURCES
    )
    if (
        max(earlier, default=0) < game.PUSH
        and min(recorded, engine) > 2 * game.PUSH
        and step_lengths.unlike(*scene.paces)
    ):
        return scene.parts("attack-timing", "a dash or a hook takes it off on both sides, from another tick")
    return None


def _dashing(scene: Scene) -> Cause | None:
    if min(scene.paces) > 2 * game.PUSH and not step_lengths.unlike(*scene.paces):
        return scene.parts("walking", "it is dashing on both sides")
    return None


def _sets_off(scene: Scene) -> bool:
    """Whether this is its first step after its deploy, from a place where nothing was pushing it."""
    at_rest = not any(c.step for source in SOURCES for c in scene.changes(source, last=-1)[-1:])
    deployed = any(m.recorded and m.recorded.deploying for m in scene.during(-AFTERMATH, 0))
    return at_rest and deployed and scene.moment.bodies[RECORDED].state == game.WALKING


def _pushed(scene: Scene) -> Cause | None:
    if not scene.moment.differs & POSITION:
        return None
    # A push does not change a route, nor hold a unit to a steady pace.
    own_pace = step_lengths.unlike(*scene.paces) and step_lengths.settled_apart(scene)
    own_doing = scene.moment.differs & PATH or own_pace or _sets_off(scene)
    if scene.touching and (scene.steering or not own_doing):
        return scene.parts("contact", f"it touches {scene.who(scene.touching).label}")
    return scene.parts("contact", "the engine has it steering round a body") if scene.steering else None


def _swerves(scene: Scene) -> Cause | None:
    """The unit turns well off an unchanged route in one table. It may steer round a bomb, which has no row."""
    recorded, engine = scene.now(RECORDED), scene.now(ENGINE)
    if not recorded or not engine or min(scene.paces) < game.WALK_TIGHT:
        return None
    one_route = (
        0 <= recorded.after.goal == engine.after.goal and 0 <= recorded.before.route == engine.before.route
    )
    a, b = (complex(*c.after.point) - complex(*c.before.point) for c in (recorded, engine))
    angle = abs(math.degrees(cmath.phase(a / b)))
    if one_route and angle > SWERVE:
        return scene.parts(
            "contact", f"one side turns {angle:.0f} degrees off the same route, as round a body"
        )
    return None


RULES = (
    _attacking,
    _idle,
    _tunnelling,
    _dragged_against,
    pace_rules.charging,
    pace_rules.buffed,
    pace_rules.buff_changes,
    pace_rules.doubled,
    _other_goal,
    _rerouted,
    _launched,
    _dashing,
    _pushed,
    _swerves,
    pace_rules.breaks_stride,
)


def step(scene: Scene) -> Cause:
    beside = f"it is beside {scene.who(scene.touching).label}" if scene.touching else "nothing within reach"
    return scene.first_of(RULES) or scene.parts("walking", beside)
