"""Causes of a difference in where a unit stands, or in its route."""

import math

from parity.model import game
from parity.model.table import ABSENT
from parity.scoring.history import PATH, POSITION, TARGET, Moment
from parity.scoring.scene import HORIZON, OURS, SIDE_NAMES, STEERING, THEIRS, Cause, Scene, gap_between

NEWBORN = 12  # ticks in which a unit is still taking its place
AFTERMATH = 4  # ticks after a push or a stun in which it still explains a difference
TOUCHING = 100
PUSH = 150  # the most that contact moves a unit in a tick
ANOTHER_GOAL = 3500  # two routes to one thing end closer than this
BUFFED = (1.12, 1.6)  # the ratios by which rages and slows change a pace
CHARGE = (1.9, 2.1)  # a charge doubles the step
SAME_PACE = 1.08  # steps within this ratio are one pace


def _paces(scene: Scene) -> tuple[float, float]:
    ours, theirs = scene.now(OURS), scene.now(THEIRS)
    return (ours.step, theirs.step) if ours and theirs else (0, 0)


def _unlike(*paces: float) -> bool:
    return max(paces) > SAME_PACE * min(paces) + 2


def _steady(steps: list[float]) -> bool:
    return len(steps) == 2 and max(steps) - min(steps) < 3


def _next_steps(scene: Scene, side: int) -> list[float]:
    return [change.step for change in scene.changes[side] if change.tick > scene.tick][:2]


def _pace_differs(scene: Scene) -> bool:
    return _unlike(*_paces(scene))


def _settled(scene: Scene) -> bool:
    """Whether each side keeps to a steady pace of its own over the next frames."""
    ours, theirs = _next_steps(scene, OURS), _next_steps(scene, THEIRS)
    return _steady(ours) and _steady(theirs) and _unlike(ours[0], theirs[0])


def _steps(scene: Scene) -> str:
    (ours, theirs), moment = _paces(scene), scene.moment
    assert moment.ours and moment.theirs
    if not moment.differs & POSITION:
        if moment.differs & TARGET:
            return f"{scene.name} has another target on tick {scene.tick}"
        return f"{scene.name} has {moment.theirs.path_n} nodes of route left; the recording has {moment.ours.path_n}"
    if abs(ours - theirs) >= 2:
        return f"{scene.name} steps {theirs:.0f} a tick; the recording steps {ours:.0f}"
    return f"{scene.name} steps to {moment.theirs.point}; the recording steps to {moment.ours.point}"


def _thrown(scene: Scene) -> bool:
    """Whether the recording shows it moving faster than it walks or is pushed: after a hit, or as it fires."""
    recent = [change for change in scene.changes[OURS] if -AFTERMATH <= change.tick - scene.tick <= 2]
    usual = [change.step for change in scene.changes[OURS] if change.tick < scene.tick - AFTERMATH]
    steps = [change.step for change in scene.changes[OURS] if 0 <= change.tick - scene.tick <= 2 * AFTERMATH]
    if max(steps[:2], default=0) <= max([PUSH, *usual]) * 1.05:
        return False
    if any(c.step > 2 * PUSH for c in scene.changes[THEIRS] if 0 < c.tick - scene.tick <= AFTERMATH):
        return False  # the engine moves it as fast a moment later, with no knockback
    fired = any(change.before.state == game.ATTACKING for change in recent)
    fading = len(steps) > 2 and steps[1] > steps[2] > steps[-1]
    return any(change.is_hit for change in recent) or (fired and fading)


def _dragged(scene: Scene) -> bool:
    """Whether a buff has been moving it alike on both sides, faster than it is pushed."""
    fast = any(
        change.step > PUSH for change in scene.changes[OURS] if 0 < scene.tick - change.tick <= AFTERMATH
    )
    return fast and scene.engine_shows(lambda body: body.buffs, 1)


def _thrown_against(scene: Scene) -> Moment | None:
    """A building that it meets while both sides, until then alike, are throwing it."""
    before, body = scene.before, touching(scene)
    thrown = before and before.theirs and before.theirs.knockback > 0 and scene.moment.differs == POSITION
    return body if thrown and body and scene.history.entities[body.track].kind == "building" else None


def _held_against(scene: Scene) -> Moment | None:
    """A body that pushes it in the recording alone, in the middle of a stun."""
    around = [change for change in scene.changes[THEIRS] if abs(change.tick - scene.tick) <= 2]
    stood = any(c.tick < scene.tick and not c.step and c.after.stun > 0 for c in around)
    stays = all(change.after.stun > 0 for change in around if change.tick > scene.tick)
    return touching(scene) if stood and stays and _paces(scene)[OURS] and not _settled(scene) else None


def _stunned(scene: Scene) -> bool:
    """The engine also holds a dashing unit as if stunned, and that one does not stand still."""
    lately = [change for change in scene.changes[THEIRS] if -AFTERMATH <= change.tick - scene.tick <= 1]
    held = [change.step for change in lately if change.after.stun > 0]
    return bool(held) and min(held) <= PUSH


def _has_stood(scene: Scene) -> bool:
    """Whether it has been seen at rest since its deploy, so that its place was already taken."""
    return any(
        c.tick < scene.tick and not c.step and c.after.state == game.WALKING for c in scene.changes[OURS]
    )


def hindrance(scene: Scene) -> Cause | None:
    """What is being done to a unit, or has only just been, comes before what it does itself."""
    moment, steps = scene.moment, _steps(scene)
    if (
        moment.differs == PATH and scene.age > NEWBORN
    ):  # whatever holds or throws it does so alike on both sides
        return None
    settling = f"{steps}; it appeared on tick {scene.tick - scene.age} and is still taking its place"
    starting = [sum(body.deploying for body in m.bodies) for m in (scene.before, moment) if m]
    moved = any(m.differs & POSITION for m in scene.story if 0 <= scene.tick_of(m) - scene.tick <= AFTERMATH)
    if moved and scene.engine_shows(lambda body: body.knockback, AFTERMATH, AFTERMATH):
        # A copy slides off its original in the same way as a unit is knocked back.
        copies = (
            o for o in (moment, *scene.others()) if o.bodies[0].max_hp == 1 and gap_between(moment, o) < 0
        )
        if any(scene.tick - scene.history.born(copy.track) <= NEWBORN for copy in copies):
            return Cause("spawn", f"{steps}, as a copy appears on its point")
        if wall := _thrown_against(scene):
            return Cause("contact", f"{steps}; both sides throw it against {scene.history.label(wall.track)}")
        return Cause("knockback", f"{steps}; the engine has it knocked back about then")
    if (
        moment.differs & POSITION
        and _thrown(scene)
        and not _dragged(scene)
        and not scene.buffs_change(1, AFTERMATH)
    ):
        return Cause("knockback", f"{steps}; in the recording a hit has just thrown it")
    held = _pace_differs(scene) or not moment.differs & POSITION
    if held and _stunned(scene):
        if body := _held_against(scene):
            return Cause("contact", f"{steps}; it is held against {scene.history.label(body.track)}")
        return Cause("status", f"{steps}; the engine has it stunned about then")
    # A newborn that slides apart, or moves at another pace, was laid so.
    sliding = min(_paces(scene)) > PUSH or scene.age <= 2
    laid = (moment.differs == POSITION and sliding) or (moment.differs & POSITION and _pace_differs(scene))
    if 1 in starting and scene.engine_shows(lambda body: body.stun * (body.state == game.DEPLOYING), HORIZON):
        return Cause("status", f"{steps}; the engine had it stunned while it deployed")
    if 1 in starting and any(m.ours and m.ours.state == game.UNDERGROUND for m in scene.story):
        return Cause("walking", f"{steps}; its way under ground took another time")
    if 1 in starting or starting[-1] or (scene.age <= NEWBORN and laid and not _has_stood(scene)):
        return Cause("spawn", settling)
    return None


def touching(scene: Scene) -> Moment | None:
    """The nearest body that it touches. A rider and its mount, on one point, do not push each other."""
    entities, moment = scene.history.entities, scene.moment

    def rides(other: Moment) -> bool:
        kin = (entities[other.track].side, entities[other.track].card) == (
            scene.entity.side,
            scene.entity.card,
        )
        return (
            kin
            and entities[other.track].unit != scene.entity.unit
            and scene.history.born(other.track) == scene.tick - scene.age
            and gap_between(moment, other) < -2 * PUSH
        )

    gaps = [(gap_between(moment, other), other.track, other) for other in scene.others(2) if not rides(other)]
    return min(gaps)[2] if gaps and min(gaps)[0] < TOUCHING else None


def _breaks_stride(scene: Scene) -> bool:
    """Whether the recorded unit leaves a steady pace for another, as under a buff that the engine lacks."""
    earlier = [change.step for change in scene.changes[OURS] if change.tick < scene.tick][-2:]
    later = _next_steps(scene, OURS)
    if not all(_steady(steps) and min(steps) > 0 for steps in (earlier, later)):
        return False
    return BUFFED[0] < max(earlier[0], later[0]) / min(earlier[0], later[0]) < BUFFED[1]


def _remains(scene: Scene) -> str | None:
    """What died just ahead of a unit that then swerves on an unchanged route. A bomb left there is in no table."""
    moment, history = scene.moment, scene.history
    if (
        len({body.goal for body in moment.bodies}) > 1
        or moment.bodies[0].goal < 0
        or _paces(scene)[OURS] == 0
    ):
        return None
    for track in range(len(history.entities)):
        last = history.bounds[track + 1] - 1
        lately = 0 < scene.tick - history.ticks[int(history.tracks.frame[last])] <= HORIZON
        if lately and gap_between(moment, history.moment(last)) < STEERING:
            return history.label(track)
    return None


def _rerouted(scene: Scene) -> bool:
    """Whether the two sides make for different nodes, before or as the unit parts."""
    both = [m for m in (scene.before, scene.moment) if m and m.ours and m.theirs]
    nodes = [[body.route for body in m.bodies] for m in both if m is scene.before or not m.differs & PATH]
    return any(min(pair) >= 0 and pair[0] != pair[1] for pair in nodes)


def _other_goal(scene: Scene) -> str | None:
    """Where the two routes end so far apart that they lead to different things."""
    ends = [divmod(body.goal, game.ROUTE_COLUMNS)[::-1] for body in scene.moment.bodies if body.goal >= 0]
    points = [(column * game.TILE // 2, row * game.TILE // 2) for column, row in ends]
    if len(points) < 2 or math.dist(*points) < ANOTHER_GOAL:
        return None
    return f"its route ends at {points[THEIRS]}, and the recording's at {points[OURS]}"


def step(scene: Scene) -> Cause:
    moment, steps = scene.moment, _steps(scene)
    assert moment.ours and moment.theirs
    states = (moment.ours.state, moment.theirs.state)
    if ABSENT not in states and states.count(game.ATTACKING) == 1:
        evidence = f"{steps}; only {SIDE_NAMES[states.index(game.ATTACKING)]} has it attacking"
        return Cause("attack-timing", evidence)
    if game.UNDERGROUND in states:
        return Cause("walking", f"{steps}; it is under ground")
    slow, fast = sorted(_paces(scene))
    body = touching(scene)
    if body and _dragged(scene):
        return Cause("contact", f"{steps}; both sides drag it against {scene.history.label(body.track)}")
    if slow and CHARGE[0] < fast / slow < CHARGE[1]:
        return Cause("walking", f"{steps}; one is twice the other, as in a charge")
    if (
        _paces(scene)[OURS]
        and _pace_differs(scene)
        and scene.buffs_change(AFTERMATH, 1 if fast < PUSH else AFTERMATH)
    ):
        return Cause("status", f"{steps}; in the engine a buff begins or ends about then")
    if goals := _other_goal(scene):
        return Cause("targeting", f"{steps}; {goals}")
    if _rerouted(scene):
        return Cause("walking", f"{steps}; it is heading for another node of its route")
    if slow > 2 * PUSH and not _pace_differs(scene):
        return Cause("walking", f"{steps}; it is dashing on both sides")
    steering = moment.theirs.contact not in (0, ABSENT)
    if _pace_differs(scene) and not steering and _settled(scene):
        body = None  # a push does not hold a unit to a steady pace
    if moment.differs & POSITION and (body or steering) and (steering or not moment.differs & PATH):
        reason = (
            f"it touches {scene.history.label(body.track)}"
            if body
            else "the engine has it steering round a body"
        )
        return Cause("contact", f"{steps}; {reason}")
    if moment.differs & POSITION and (remains := _remains(scene)):
        return Cause("contact", f"{steps}; it swerves where {remains} has just died")
    if _pace_differs(scene) and _breaks_stride(scene):
        return Cause("status", f"{steps}; the recording changes from one steady pace to another")
    return Cause(
        "walking",
        f"{steps}; "
        + (f"it is beside {scene.history.label(body.track)}" if body else "nothing within reach"),
    )


def slight_birth(scene: Scene) -> Cause | None:
    """A nudge as a unit appears explains little, when it sets off on another route."""
    moment = scene.moment
    assert moment.ours and moment.theirs
    off = math.dist(moment.ours.point, moment.theirs.point)
    now = next((change for change in scene.changes[OURS]), None)
    if moment.ours.state == game.UNDERGROUND and now and off < 0.6 * now.step:
        return Cause(
            "walking",
            f"{scene.name} sets off under ground {off:.0f} from the recording's way, well under a step",
        )
    if moment.differs != POSITION or not 2 < off <= PUSH or not touching(scene):
        return None
    group = (m for m in scene.others(0) if m.differs and scene.history.born(m.track) == scene.tick)
    if any(len(m.bodies) < 2 or math.dist(*(body.point for body in m.bodies)) > PUSH for m in group):
        return None
    routed = next((m for m in scene.story if any(body.path_n > 0 for body in m.bodies)), None)
    if not (routed and routed.ours and routed.theirs and routed.differs & PATH):
        return None
    if min(routed.ours.path_n, routed.theirs.path_n) <= 0:  # one side has not set off yet
        return None
    routes = (
        f"its first route has {routed.theirs.path_n} nodes, where the recording's has {routed.ours.path_n}"
    )
    return Cause(
        "walking",
        f"{scene.name} is pushed only {off:.0f} off as it appears; on tick {scene.tick_of(routed)} {routes}",
    )
