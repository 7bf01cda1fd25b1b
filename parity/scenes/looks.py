"""Says what to look at to tell two ways in which a battle may go: one unit, on one tick."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from parity.model.script import Group, Point
from parity.model.table import Entity, Table
from parity.scenes.telling import COMPARED, boards, compared

PLAIN_TO_SEE = ("x", "y", "hp")


class Sighting(Struct, frozen=True):
    x: int
    y: int
    hp: int
    path_n: int
    target: Point | None  # where that stands


class Look(Struct, frozen=True):
    tick: int
    side: int
    unit: str
    own: Sighting | None  # None if the unit is not there
    other: Sighting | None


def _rows(table: Table, frame: int, columns: Sequence[str]) -> dict[object, tuple[Entity, Sighting]]:
    """Each under what it has in those columns."""
    values, rows = compared(table), dict[object, tuple[Entity, Sighting]]()
    for row in np.flatnonzero(table.frame == frame):
        x, y, hp, path_n, aim_x, aim_y = (int(values[name][row]) for name in COMPARED)
        key = tuple(int(values[name][row]) for name in columns)
        sighting = Sighting(x, y, hp, path_n, (aim_x, aim_y) if aim_x or aim_y else None)
        rows[key] = table.entities[table.entity[row]], sighting
    return rows


def first_look(own: Table, other: Table, group: Group | None = None) -> Look | None:
    """At the first place or hp that differs, or failing that a target or a route; at a unit of `group` if it can be.

    The two tables have the same ticks.
    """
    for columns in (PLAIN_TO_SEE, COMPARED):
        for frame in np.flatnonzero(boards(own, columns) != boards(other, columns)).tolist():
            ours, theirs = _rows(own, frame, columns), _rows(other, frame, columns)
            only_ours = [row for key, row in ours.items() if key not in theirs]
            only_theirs = [row for key, row in theirs.items() if key not in ours]
            if differing := only_ours + only_theirs:
                entity, seen = min(
                    differing, key=lambda row: Group(1 if row[0].side else 0, row[0].card) != group
                )
                sightings = (_nearest(rows, entity, seen) for rows in (only_ours, only_theirs))
                return Look(int(own.ticks[frame]), entity.side, entity.label, *sightings)
    return None


def _nearest(rows: Sequence[tuple[Entity, Sighting]], like: Entity, to: Sighting) -> Sighting | None:
    alike = (seen for entity, seen in rows if (entity.side, entity.label) == (like.side, like.label))
    return min(alike, key=lambda seen: math.dist((seen.x, seen.y), (to.x, to.y)), default=None)
