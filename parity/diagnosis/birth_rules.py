"""Causes of a difference on the first frame of a unit's life."""

import math

import numpy as np
from numpy.typing import NDArray

from parity.diagnosis import target_rules
from parity.diagnosis.history import HP, PATH, POSITION, TARGET
from parity.diagnosis.scene import NEWBORN, RECORDED, SOURCE_NAMES, Cause, Scene, gap_between
from parity.diagnosis.unit_traits import DECAY
from parity.model import game
from parity.model.results import PlayRow

RELEASE = (
    3  # ticks; where a spell's unit is earlier or later than this, the spell itself lands at another time
)
NUDGED_NODES = 3  # a nudge changes the length of a route by no more than this
SAME_SHAPE = 60  # how far a member may be from its place in a formation of the same shape


def own_play(scene: Scene) -> PlayRow | None:
    born, entity = scene.tick - scene.age, scene.entity
    mine = (p for p in scene.plays if (p.side, p.card) == (entity.side, entity.card) and p.kind != "ability")
    return max((p for p in mine if p.tick <= born + game.MAX_FRAME_GAP), key=lambda p: p.tick, default=None)


def birth(scene: Scene) -> Cause:
    moment, name = scene.moment, scene.name
    if moment.frame == 0 and scene.tick > game.MAX_FRAME_GAP:
        return Cause(
            "unknown", f"{name} already differs on the first frame, and what led there was not recorded"
        )
    if not moment.recorded or not moment.engine:
        return _one_sided(scene)
    if scene.entity.may_live and scene.tick > scene.entity.may_live[0] and not moment.recorded.deploying:
        return Cause("unknown", f"{name} already differs when the recording first shows it")
    if moment.differs & POSITION:
        return _misplaced(scene)
    if moment.differs & HP:
        evidence = f"{name} appears with {moment.engine.hp} hp; the recording gives it {moment.recorded.hp}"
        if moment.recorded.max_hp != moment.engine.max_hp:
            return Cause("spawn", evidence)
        if scene.entity.kind == "building" and abs(moment.recorded.hp - moment.engine.hp) <= DECAY:
            return Cause("death", f"{evidence}, as little as its lifetime takes in a tick")
        return Cause("damage", evidence)
    if sum(body.deploying for body in moment.bodies) == 1:
        return Cause("spawn", f"{name} appears in the right place, but deploys on one side only")
    other = "target" if moment.differs & TARGET else "route"
    return Cause("spawn", f"{name} appears in the right place, but with another {other}")


def _one_sided(scene: Scene) -> Cause:
    moment, tick = scene.moment, scene.tick
    later = scene.history.span(moment.track, tick, tick + game.LIFE_WINDOW)
    other = next((scene.tick_of(m) for m in later if m.recorded and m.engine), None)
    played = scene.entity.is_tower or any(play.card == scene.entity.card for play in scene.plays)
    if moment.recorded and not other and scene.plays and not played:
        return Cause(
            "unknown", f"{scene.name} is in the recording from tick {tick}, but the script has no play of it"
        )
    here = int(moment.recorded is None)
    when = f"on tick {other}" if other else "never at the same time"
    evidence = (
        f"{scene.name} appears on tick {tick} in {SOURCE_NAMES[here]}, and {when} in {SOURCE_NAMES[1 - here]}"
    )
    if (not other or other - tick >= NEWBORN) and (slain := _slain_here(scene)):
        return Cause("status", f"{evidence}; {slain} dies there on both sides, under a curse on one")
    if other and other - tick > RELEASE and (play := _carrier(scene)):
        return Cause(
            "attack-timing", f"{evidence}; the {play.card} of tick {play.tick} takes another time to land"
        )
    return Cause("spawn", evidence)


def _slain_here(scene: Scene) -> str | None:
    """The name of an enemy that has just died on the unit's point, in both tables."""
    play = own_play(scene)
    kin = (o for o in scene.others() if scene.is_kin(o) and scene.who(o).unit != scene.entity.unit)
    played = play and scene.tick - play.tick <= game.MAX_FRAME_GAP
    if played or any(gap_between(o, scene.moment) < 0 for o in kin):
        return None  # a play or a parent puts it there
    board = scene.history.board(scene.moment.frame)
    gone = (o for o in scene.others() if o.track not in board and not o.differs)
    return next(
        (scene.who(o).label for o in gone if scene.is_foe(o) and gap_between(o, scene.moment) < 0), None
    )


def _carrier(scene: Scene) -> PlayRow | None:
    """The play of the spell that carried this unit here, such as a Goblin Barrel thrown some seconds ago."""
    play = own_play(scene)
    if not play or scene.tick - play.tick <= game.MAX_FRAME_GAP:
        return None
    births = scene.history.births(play.side, play.card)
    return None if any(play.tick <= born < scene.tick for born in births) else play


def _misplaced(scene: Scene) -> Cause:
    recorded, engine = scene.moment.bodies
    # A spawned unit takes a step on its first tick, towards whatever it targets.
    walking = all(body.path_n > 0 and not body.deploying for body in (recorded, engine))
    if walking and scene.moment.differs & TARGET and math.dist(recorded.point, engine.point) < SAME_SHAPE:
        return target_rules.target(scene)
    play = own_play(scene)
    if play and play.moved:
        return Cause(
            "spawn", f"The engine moves the play of {play.card} from ({play.x}, {play.y}) to {play.moved}"
        )
    places = f"{scene.name} appears at {engine.point}; the recording has it at {recorded.point}"
    return _slight(scene) or Cause("spawn", _formation(scene) or places)


def _fits(a: NDArray[np.complex128], b: NDArray[np.complex128]) -> bool:
    apart = np.abs(a[:, None] - b)
    return bool(max(apart.min(axis=0).max(), apart.min(axis=1).max()) <= SAME_SHAPE)


def _formation(scene: Scene) -> str | None:
    """How a group of the right shape is misplaced, if it is of the right shape."""
    history, entity = scene.history, scene.entity
    pairs = [
        (complex(*m.recorded.point), complex(*m.engine.point))
        for m in history.board(scene.moment.frame).values()
        if m.recorded and m.engine and history.born(m.track) == scene.tick and scene.is_kin(m)
    ]
    if len(pairs) < 2:
        return None
    recorded, engine = np.array(pairs).T
    shift = engine.mean() - recorded.mean()
    recorded, engine = recorded - recorded.mean(), engine - engine.mean()
    lead = f"The formation of {len(pairs)} from {entity.card} has the right shape, but is"
    if _fits(recorded, engine):
        return f"{lead} shifted by ({shift.real:.0f}, {shift.imag:.0f})" if abs(shift) >= 1 else None
    if _fits(-recorded.conj(), engine):
        return f"{lead} mirrored left to right"
    if _fits(recorded.conj(), engine):
        return f"{lead} mirrored front to back"
    outermost = recorded[np.abs(recorded).argmax()]
    for angle in sorted(np.angle(engine * outermost.conj()).tolist(), key=abs):
        if _fits(recorded * np.exp(1j * angle), engine):
            return f"{lead} turned by {abs(math.degrees(angle)):.0f} degrees"
    return None


def _slight(scene: Scene) -> Cause | None:
    """The unit appears only a little off, as a push would leave it, and its way is what really differs.

    A Skeleton appears 40 off and sets out on a route that is 8 nodes longer. No push does that, so the cause is
    `walking`, not `spawn`.
    """
    moment = scene.moment
    assert moment.recorded and moment.engine
    off = math.dist(moment.recorded.point, moment.engine.point)
    now = next(iter(scene.changes(RECORDED)), None)
    if moment.recorded.state == game.UNDERGROUND and now and off < 0.6 * now.step:
        return Cause(
            "walking",
            f"{scene.name} sets off under ground {off:.0f} from the recording's way, well under a step",
        )
    if moment.differs & ~PATH != POSITION or not 2 < off <= game.PUSH or not scene.touching:
        return None
    group = (m for m in scene.others(0) if m.differs and scene.history.born(m.track) == scene.tick)
    if any(len(m.bodies) < 2 or math.dist(*(body.point for body in m.bodies)) > game.PUSH for m in group):
        return None
    routed = next((m for m in scene.story if any(body.path_n > 0 for body in m.bodies)), None)
    if not (routed and routed.recorded and routed.engine and routed.differs & PATH):
        return None
    shorter, longer = sorted(body.path_n for body in routed.bodies)
    if shorter <= 0 or longer - shorter <= NUDGED_NODES or routed.differs & TARGET:
        return None
    routes = f"its first route has {routed.engine.path_n} nodes, where the recording's has {routed.recorded.path_n}"
    return Cause(
        "walking",
        f"{scene.name} is pushed only {off:.0f} off as it appears; on tick {scene.tick_of(routed)} {routes}",
    )
