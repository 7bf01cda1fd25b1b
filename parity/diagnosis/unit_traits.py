"""What a kind of unit is seen to do over a whole battle: its own pace, and what its attacks do.

These are read from the tables and not from the card table, so they hold for any engine and any level.
"""

from functools import cache, partial

import numpy as np

from parity.model import game
from parity.model.table import ABSENT, Entity, Table

DECAY = 8  # hp a tick; no lifetime drains faster
SUICIDE = 15  # frames; a unit that destroys itself does so sooner
WOBBLE = 3  # steps at one pace differ by less than this, from rounding


def _kin(table: Table, entity: Entity) -> list[int]:
    def named_alike(other: Entity) -> bool:
        return other.unit == entity.unit or None in (other.unit, entity.unit)

    alike = (k for k, e in enumerate(table.entities) if (e.side, e.card) == (entity.side, entity.card))
    return [k for k in alike if named_alike(table.entities[k])]


def _own_pace(table: Table, entity: Entity) -> float | None:
    """The first steady pace at which its kind walks: before any charge, and as a rule before any buff."""
    firsts = []
    for k in _kin(table, entity):
        rows = table.rows_of(k)
        elapsed = np.diff(table.ticks[table.frame[rows]])
        steps = np.hypot(np.diff(table["x"][rows]), np.diff(table["y"][rows])) / elapsed
        walking = np.isin(table["state"][rows][1:], (game.WALKING, ABSENT)) & (steps > game.WALK_TIGHT)
        if len(steps) >= 4:
            spread = np.ptp(np.lib.stride_tricks.sliding_window_view(steps, 4), axis=1)
            firsts += steps[:-3][(spread < WOBBLE) & walking[:-3]][:1].tolist()
    return sorted(firsts)[len(firsts) // 2] if firsts else None


def _blows(table: Table, entity: Entity) -> set[int]:
    """The hp that its kind takes off a target which nothing else is attacking."""
    attacking = np.flatnonzero((table["state"] == game.ATTACKING) & (table.target_row >= 0))
    victims = table.target_row[attacking]
    alone = np.bincount(victims, minlength=1)[victims] == 1
    before = victims[alone & np.isin(table.entity[attacking], _kin(table, entity))]
    before = before[before + 1 < table.bounds[table.entity[before] + 1]]
    hp = table["hp"].astype(np.int64)
    lost = (hp[before] - hp[before + 1])[(hp[before] != ABSENT) & (hp[before + 1] != ABSENT)]
    return set(lost[lost > 2 * DECAY].tolist())


def _outlives(table: Table, entity: Entity) -> bool:
    """Whether one of its kind attacks for longer than any unit that destroys itself in its attack."""
    attacking = np.isin(table.entity, _kin(table, entity)) & (table["state"] == game.ATTACKING)
    return bool(np.bincount(table.entity[attacking], minlength=1).max() > SUICIDE)


class UnitTraits:
    """One table's traits, each worked out once for a kind of unit."""

    def __init__(self, table: Table) -> None:
        self.own_pace, self.blows = cache(partial(_own_pace, table)), cache(partial(_blows, table))
        self.outlives = cache(partial(_outlives, table))
