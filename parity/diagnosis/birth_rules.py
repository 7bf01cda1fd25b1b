"""Causes of a difference on the first frame of a unit's life."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from parity.diagnosis.scene import AFTERMATH, SOURCE_NAMES, Rule, Scene
from parity.model import game

SAME_SHAPE = 60  # how far a member may be from its place in a formation of the same shape


def _met(scene: Scene) -> int | None:
    """The first tick on which both tables have the unit."""
    return next((scene.tick_of(m) for m in scene.during(0, game.LIFE_WINDOW) if len(m.bodies) == 2), None)


def never_played(scene: Scene) -> str | None:
    plays = scene.replay.plays
    played = scene.entity.is_tower or any(play.card == scene.entity.card for play in plays)
    if played or not plays or not scene.moment.recorded or _met(scene) is not None:
        return None
    return f"{scene.name} is in the recording from tick {scene.tick}, but the script has no play of it"


def appears_alone(scene: Scene) -> str | None:
    if len(scene.moment.bodies) == 2:
        return None
    here, met = int(scene.moment.recorded is None), _met(scene)
    when = f"on tick {met}" if met else "never at the same time"
    return f"{scene.name} appears on tick {scene.tick} in {SOURCE_NAMES[here]}, and {when} in {SOURCE_NAMES[1 - here]}"


def spell_lands_apart(scene: Scene) -> str | None:
    """A spell has no rows, so its flight shows only in when the first unit that it carries appears."""
    play, history = scene.own_play, scene.history
    if not play or scene.just_played or (_met(scene) or 0) - scene.tick < AFTERMATH:
        return None
    kin = (k for k, e in enumerate(history.entities) if (e.side, e.card) == (play.side, play.card))
    if any(play.tick <= history.born(track) < scene.tick for track in kin):
        return None
    return f"{appears_alone(scene)}; the {play.card} of tick {play.tick} takes another time to land"


def appears_elsewhere(scene: Scene) -> str | None:
    if not scene.moved:
        return None
    (recorded, engine), play = scene.moment.bodies, scene.own_play
    if play and play.moved:
        return f"The engine moves the play of {play.card} from ({play.x}, {play.y}) to {play.moved}"
    return (
        _formation(scene)
        or f"{scene.name} appears at {engine.point}; the recording has it at {recorded.point}"
    )


def _fits(a: NDArray[np.complex128], b: NDArray[np.complex128]) -> bool:
    apart = np.abs(a[:, None] - b)
    return bool(max(apart.min(axis=0).max(), apart.min(axis=1).max()) <= SAME_SHAPE)


def _formation(scene: Scene) -> str | None:
    """How a group of the right shape is misplaced, if it is of the right shape."""
    history, entity = scene.history, scene.entity
    newborn = (row for k, row in history.rows_on(scene.moment.frame).items() if history.born(k) == scene.tick)
    pairs = tuple(
        (complex(*m.recorded.point), complex(*m.engine.point))
        for m in map(history.moment, newborn)
        if m.recorded and m.engine and scene.is_kin(m)
    )
    how = _misplacement(pairs) if len(pairs) > 1 else None
    return how and f"The formation of {len(pairs)} from {entity.card} has the right shape, but is {how}"


@functools.lru_cache(8)  # each member asks
def _misplacement(pairs: tuple[tuple[complex, complex], ...]) -> str | None:
    recorded, engine = np.array(pairs).T
    shift = engine.mean() - recorded.mean()
    recorded, engine = recorded - recorded.mean(), engine - engine.mean()
    if _fits(recorded, engine):
        return f"shifted by ({shift.real:.0f}, {shift.imag:.0f})" if abs(shift) >= 1 else None
    if _fits(-recorded.conj(), engine):
        return "mirrored left to right"
    if _fits(recorded.conj(), engine):
        return "mirrored front to back"
    outermost = recorded[np.abs(recorded).argmax()]
    for angle in sorted(np.angle(engine * outermost.conj()).tolist(), key=abs):
        if _fits(recorded * np.exp(1j * angle), engine):
            return f"turned by {abs(math.degrees(angle)):.0f} degrees"
    return None


RULES = (
    Rule("unknown", never_played),
    Rule("attack-timing", spell_lands_apart),
    Rule("spawn", appears_alone),
    Rule("spawn", appears_elsewhere),
)
