"""Names the cause where a chain of differences begins.

The rules read the two tables and what became of the plays, never the name of a setting.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from parity.model import game
from parity.model.results import PlayRow
from parity.scoring import combat_causes, movement_causes
from parity.scoring.history import HP, POSITION, PRESENCE, TARGET, History, Moment
from parity.scoring.scene import SIDE_NAMES, Cause, Scene

SPELL_TICKS, SPELL_REACH = 200, 5000
ROLL_WIDTH, ROLL_LENGTH = 2500, 11_000
SAME_SHAPE = 60  # how far a member may be from its place in a formation of the same shape


def diagnose(history: History, moment: Moment, plays: Sequence[PlayRow], engine_end: int | None) -> Cause:
    scene = Scene(history, moment)
    if engine_end is not None and scene.tick > engine_end:
        return Cause("battle-end", f"The engine ends the battle on tick {engine_end}; the recording plays on")
    if blamed := _by_play(scene, plays):
        return blamed
    cause = _by_tables(scene, plays)
    guessed = next((play for play in plays if play.assumed and _reaches(scene, play)), None)
    if guessed and cause.name in ("damage", "status", "death"):
        which = f"the {guessed.assumed} of the {guessed.card} of tick {guessed.tick}"
        return Cause("uncertain-play", f"{cause.evidence}; the recording does not show {which}")
    return cause


def _by_tables(scene: Scene, plays: Sequence[PlayRow]) -> Cause:
    moment = scene.moment
    if scene.age == 0:
        return _birth(scene, plays)
    if moment.differs & PRESENCE:
        return combat_causes.death(scene)
    if moment.differs & HP:
        return combat_causes.hp(scene)
    return movement_causes.hindrance(scene) or (
        combat_causes.target(scene) if moment.differs & TARGET else movement_causes.step(scene)
    )


def _own_play(scene: Scene, plays: Sequence[PlayRow]) -> PlayRow | None:
    born, entity = scene.tick - scene.age, scene.entity
    mine = (p for p in plays if (p.side, p.card) == (entity.side, entity.card) and p.kind != "ability")
    return max((p for p in mine if p.tick <= born + game.MAX_FRAME_GAP), key=lambda p: p.tick, default=None)


def _reaches(scene: Scene, play: PlayRow) -> bool:
    """Whether a play that puts down no unit could have touched this one."""
    if not 0 <= scene.tick - play.tick <= SPELL_TICKS:
        return False
    if play.kind == "ability":
        return (play.side, play.card) == (scene.entity.side, scene.entity.card)
    history = scene.history
    members = (k for k, e in enumerate(history.entities) if (e.side, e.card) == (play.side, play.card))
    if any(abs(history.born(k) - play.tick) <= game.MAX_FRAME_GAP for k in members):
        return False
    dx, dy = (abs(a - b) for a, b in zip(scene.moment.bodies[0].point, (play.x, play.y), strict=True))
    return math.hypot(dx, dy) <= SPELL_REACH or (dx <= ROLL_WIDTH and dy <= ROLL_LENGTH)


def _by_play(scene: Scene, plays: Sequence[PlayRow]) -> Cause | None:
    own = _own_play(scene, plays)
    for play in plays:
        if (play.refused or play.uncertain) and (play is own or _reaches(scene, play)):
            which = f"side {play.side}'s {play.card} of tick {play.tick}"
            if play.refused:
                return Cause("refused-play", f"The engine refuses {which}: {play.refused}")
            return Cause("uncertain-play", f"The recording does not pin {which}: {play.uncertain}")
    return None


def _birth(scene: Scene, plays: Sequence[PlayRow]) -> Cause:
    moment, name = scene.moment, scene.name
    if moment.frame == 0 and scene.tick > game.MAX_FRAME_GAP:
        return Cause(
            "unknown", f"{name} already differs on the first frame, and what led there was not recorded"
        )
    if not moment.ours or not moment.theirs:
        if (
            moment.ours
            and plays
            and not scene.entity.is_tower
            and all(p.card != scene.entity.card for p in plays)
        ):
            return Cause(
                "unknown",
                f"{name} is in the recording from tick {scene.tick}, but the script has no play of it",
            )
        here = int(moment.ours is None)
        later = scene.history.span(moment.track, scene.tick, scene.tick + game.LIFE_WINDOW)
        other = next((scene.tick_of(m) for m in later if m.ours and m.theirs), None)
        when = f"on tick {other}" if other else "never at the same time"
        return Cause(
            "spawn",
            f"{name} appears on tick {scene.tick} in {SIDE_NAMES[here]}, and {when} in {SIDE_NAMES[1 - here]}",
        )
    play = _own_play(scene, plays)
    if play and play.moved and moment.differs & POSITION:
        return Cause(
            "spawn", f"The engine moves the play of {play.card} from ({play.x}, {play.y}) to {play.moved}"
        )
    if moment.differs & POSITION:
        places = f"{name} appears at {moment.theirs.point}; the recording has it at {moment.ours.point}"
        return movement_causes.slight_birth(scene) or Cause("spawn", _formation(scene) or places)
    if moment.differs & HP:
        whole = moment.ours.max_hp != moment.theirs.max_hp
        evidence = f"{name} appears with {moment.theirs.hp} hp; the recording gives it {moment.ours.hp}"
        return Cause("spawn" if whole else "damage", evidence)
    if sum(body.deploying for body in moment.bodies) == 1:
        return Cause("spawn", f"{name} appears in the right place, but deploys on one side only")
    if moment.differs & TARGET:
        return combat_causes.target(scene)
    return Cause("spawn", f"{name} appears in the right place, but with another route")


def _fits(a: NDArray[np.complex128], b: NDArray[np.complex128]) -> bool:
    apart = np.abs(a[:, None] - b)
    return bool(max(apart.min(axis=0).max(), apart.min(axis=1).max()) <= SAME_SHAPE)


def _formation(scene: Scene) -> str | None:
    """How a group of the right shape is misplaced, if it is of the right shape."""
    history, entity = scene.history, scene.entity
    pairs = [
        (complex(*m.ours.point), complex(*m.theirs.point))
        for m in history.board(scene.moment.frame).values()
        if m.ours and m.theirs and history.born(m.track) == scene.tick
        if (history.entities[m.track].side, history.entities[m.track].card) == (entity.side, entity.card)
    ]
    if len(pairs) < 2:
        return None
    ours, theirs = np.array(pairs).T
    shift = theirs.mean() - ours.mean()
    ours, theirs = ours - ours.mean(), theirs - theirs.mean()
    lead = f"The formation of {len(pairs)} from {entity.card} has the right shape, but is"
    if _fits(ours, theirs):
        return f"{lead} shifted by ({shift.real:.0f}, {shift.imag:.0f})" if abs(shift) >= 1 else None
    if _fits(-ours.conj(), theirs):
        return f"{lead} mirrored left to right"
    if _fits(ours.conj(), theirs):
        return f"{lead} mirrored front to back"
    outermost = ours[np.abs(ours).argmax()]
    for angle in sorted(np.angle(theirs * outermost.conj()).tolist(), key=abs):
        if _fits(ours * np.exp(1j * angle), theirs):
            return f"{lead} turned by {abs(math.degrees(angle)):.0f} degrees"
    return None
