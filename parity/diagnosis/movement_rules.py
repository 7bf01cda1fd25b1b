"""Causes of a difference in the step or the route of a unit that nothing holds or throws."""

import cmath
import math

from parity.diagnosis import pace_rules, step_lengths
from parity.diagnosis.history import PATH, POSITION
from parity.diagnosis.scene import AFTERMATH, OURS, PUSH, RETARGET, SIDE_NAMES, SIDES, THEIRS, Cause, Scene
from parity.diagnosis.status_rules import dragged
from parity.model import game

ANOTHER_GOAL = 3500  # two routes to one thing end closer than this
LONGEST_RANGE = 6500  # of all but a few units
BANK = game.TILE // 2  # a jump begins this far from the river
SWERVE = 20  # degrees


def _attacking(scene: Scene) -> Cause | None:
    side = scene.moment.attacking_alone
    if side is None:
        return None
    had_target = any(change.before.target >= 0 for change in scene.changes(side, -RETARGET, 0))
    if had_target and scene.moment.bodies[side].target < 0:
        return scene.parts("targeting", f"it has lost its target, and only {SIDE_NAMES[side]} has it waiting")
    return scene.parts("attack-timing", f"only {SIDE_NAMES[side]} has it attacking")


def _idle(scene: Scene) -> Cause | None:
    """Its fight is over on both sides, and on one it finds nothing to make for."""
    if not scene.before or any(body.state != game.ATTACKING for body in scene.before.bodies):
        return None
    for side, body in enumerate(scene.moment.bodies):
        stands = body.state == game.WALKING and not scene.paces[side] and not body.path_n
        if stands and scene.moment.bodies[1 - side].path_n > 0:
            return scene.parts("targeting", f"after its fight {SIDE_NAMES[side]} gives it nowhere to go")
    return None


def _tunnelling(scene: Scene) -> Cause | None:
    return scene.parts("walking", "it is under ground") if scene.underground else None


def _dragged_against(scene: Scene) -> Cause | None:
    seized = scene.buffs_change(3, 0) and scene.moment.bodies[THEIRS].stun <= 0
    both = seized and all(any(c.step > PUSH for c in scene.changes(side, 0, 2)) for side in SIDES)
    if (both or dragged(scene)) and scene.touching:
        return scene.parts("contact", f"both sides drag it against {scene.who(scene.touching).label}")
    return None


def _to_one_enemy(scene: Scene, points: list[tuple[int, int]]) -> bool:
    """Whether two routes could both lead to one tower or target: one may end on it, or far short of it."""
    targets = {body.target for body in scene.moment.bodies}
    goals = [o for o in scene.foes() if scene.who(o).is_tower or o.track in targets]
    if not goals:
        return False
    ours, theirs = (min((math.dist(point, o.bodies[0].point), o.track) for o in goals) for point in points)
    return ours[1] == theirs[1] or max(ours[0], theirs[0]) > LONGEST_RANGE


def _other_goal(scene: Scene) -> Cause | None:
    """The two routes end so far apart that they lead to different things."""
    bodies = scene.moment.bodies
    ends = [divmod(body.goal, game.ROUTE_COLUMNS)[::-1] for body in bodies if body.goal >= 0]
    points = [(column * game.TILE // 2, row * game.TILE // 2) for column, row in ends]
    if len(points) < 2 or math.dist(*points) < ANOTHER_GOAL:
        return None
    for side, (_, y) in enumerate(points):
        at_river = game.RIVER[0] - BANK <= y <= game.RIVER[1] + BANK
        if at_river and bodies[side].path_n == 1 < bodies[1 - side].path_n:
            return scene.parts("walking", f"only in {SIDE_NAMES[side]} its route ends in a jump of the river")
    first_route = not any(change.before.goal >= 0 for change in scene.changes(OURS, last=0))
    if first_route and _to_one_enemy(scene, points):
        return None
    return scene.parts(
        "targeting", f"its route ends at {points[THEIRS]}, and the recording's at {points[OURS]}"
    )


def _rerouted(scene: Scene) -> Cause | None:
    """The two sides make for different nodes or ends, before or as the unit parts."""
    both = [m for m in (scene.before, scene.moment) if m and m.ours and m.theirs]
    nodes = [[body.route for body in m.bodies] for m in both if m is scene.before or not m.differs & PATH]
    goals = [body.goal for body in scene.moment.bodies]
    if any(min(pair) >= 0 and pair[0] != pair[1] for pair in (*nodes, goals)):
        return scene.parts("walking", "it is heading for another node of its route")
    return None


def _launched(scene: Scene) -> Cause | None:
    """A dash, or the pull of a hook, takes it off at one speed on both sides, but from another tick."""
    earlier = [change.step for side in SIDES for change in scene.changes(side, -AFTERMATH, -1)]
    ours, theirs = (max((c.step for c in scene.changes(side, 1, AFTERMATH)), default=0) for side in SIDES)
    if max(earlier, default=0) < PUSH and min(ours, theirs) > 2 * PUSH and step_lengths.unlike(*scene.paces):
        return scene.parts("attack-timing", "a dash or a hook takes it off on both sides, from another tick")
    return None


def _dashing(scene: Scene) -> Cause | None:
    if min(scene.paces) > 2 * PUSH and not step_lengths.unlike(*scene.paces):
        return scene.parts("walking", "it is dashing on both sides")
    return None


def _sets_off(scene: Scene) -> bool:
    """Whether this is its first step after its deploy, from a place where nothing was pushing it."""
    at_rest = not any(c.step for side in SIDES for c in scene.changes(side, last=-1)[-1:])
    deployed = any(m.ours and m.ours.deploying for m in scene.during(-AFTERMATH, 0))
    return at_rest and deployed and scene.moment.bodies[OURS].state == game.WALKING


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
    """One side turns well off an unchanged route. What it steers round, such as a bomb, is in no table."""
    ours, theirs = scene.now(OURS), scene.now(THEIRS)
    if not ours or not theirs or min(scene.paces) < game.WALK_TIGHT:
        return None
    one_route = 0 <= ours.after.goal == theirs.after.goal and 0 <= ours.before.route == theirs.before.route
    a, b = (complex(*c.after.point) - complex(*c.before.point) for c in (ours, theirs))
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
