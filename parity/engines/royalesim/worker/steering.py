"""Reads from a misplaced step how far a unit was steering round a body.

A walker's step is turned by its avoidance offset, which takes 20 ticks to wear off and which only a capture
shows. A unit that swerved to the wrong side would go on swerving after its place is put right.
"""

import functools
from collections.abc import Mapping
from typing import Any

from .build import SUBTILES

OFFSETS = range(-190, 191, 10)
UNIT = 256  # the length of a heading, and the offset that would be a quarter turn
ROUNDING = 2.0  # by which a step's integer arithmetic may miss


@functools.cache
def _turn(offset: int) -> complex:
    turn = complex(UNIT - abs(offset), -offset)
    return turn / abs(turn)


def offset_behind(miss: complex, step: complex, offset: int) -> int | None:
    """The other offset under which a step would have ended `miss` further on, if there is one.

    `step` is as it was before the turn. A push from a neighbour is the same under both, so it does not matter.
    """
    own = _turn(offset)
    error, found = min((abs(step * (_turn(other) - own) - miss), other) for other in OFFSETS)
    return found if error <= ROUNDING < abs(miss) and found != offset else None


def steering_of(battle: Any) -> dict[int, dict[str, Any]]:
    """Each troop's by its uid, as a correction gives it."""
    rows = battle.debug_contact() if hasattr(battle, "debug_contact") else ()
    return {row[0]: {"contact": row[1], "segment": list(row[2:4]), "heading": list(row[4:6])} for row in rows}


def offsets_behind(battle: Any, misses: Mapping[int, complex]) -> dict[int, int]:
    """By uid, for those of some units whose last step missed by no more than their steering."""
    if not misses or not hasattr(battle, "debug_contact"):
        return {}
    found = {}
    for unit, (uid, offset, _, _, *heading) in zip(battle.debug_units(), battle.debug_contact(), strict=True):
        step = complex(*heading) / UNIT * unit[5] / SUBTILES
        if uid in misses and (other := offset_behind(misses[uid], step, offset)) is not None:
            found[uid] = other
    return found
