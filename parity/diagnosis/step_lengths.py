"""What the length of a unit's steps says: a steady pace, a charge, a slow, or the slide of a knockback."""

from itertools import pairwise

from parity.diagnosis.scene import SOURCES, Scene
from parity.diagnosis.unit_traits import WOBBLE

SAME_PACE = 1.08  # steps within this ratio are one pace
SLIDE = 25  # each step of a knockback is this much shorter than the last


def unlike(*paces: float) -> bool:
    return max(paces) > SAME_PACE * min(paces) + 2


def steady(scene: Scene, source: int, frames: int) -> float | None:
    """The pace that it keeps over the next frames; over the last ones, for a negative number."""
    changes = scene.changes(source, 1)[:frames] if frames > 0 else scene.changes(source, last=-1)[frames:]
    steps = [change.step for change in changes]
    return steps[0] if len(steps) == abs(frames) and max(steps) - min(steps) < WOBBLE else None


def settled_apart(scene: Scene) -> bool:
    """Whether the unit keeps a steady pace over the next frames, and it is another in each table."""
    recorded, engine = (steady(scene, source, 2) for source in SOURCES)
    return recorded is not None and engine is not None and unlike(recorded, engine)


def own_pace(scene: Scene, source: int) -> float | None:
    return scene.history.traits[source].own_pace(scene.entity)


def strides(scene: Scene, source: int, ticks: int) -> list[float]:
    """The paces that it keeps for two frames together in the next ticks, as multiples of its own."""
    own = own_pace(scene, source)
    steps = [change.step for change in scene.changes(source, 0, ticks)]
    return [a / own for a, b in pairwise(steps) if own and a and abs(a - b) < WOBBLE]


def slides(scene: Scene, source: int) -> bool:
    """Whether it slides to rest as a unit that is knocked back does."""
    slowing = [
        abs((a.step - b.step) * 2 / (a.elapsed + b.elapsed) - SLIDE) < 4
        for a, b in pairwise(scene.changes(source, -1, 10))
    ]
    return any(a and b for a, b in pairwise(slowing))
