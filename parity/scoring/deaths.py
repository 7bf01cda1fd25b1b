"""When each of a table's entities dies, and who was attacking it."""

import numpy as np

from parity.model import game
from parity.model.table import ABSENT, Ints, Table

SHOT_TICKS = 20  # before a death, in which an attacker is looked for


def frames_gone(table: Table) -> Ints:
    """For each entity, the first frame on which it is known to be dead; past the last frame if there is none."""
    return np.searchsorted(table.ticks, table.possible_ticks[1], side="right")


def last_attackers(table: Table) -> Ints:
    """Two rows of entities: each that dies, and under it one that attacked it at the end. A pair may repeat."""
    target, state = table["target"], table["state"]
    rows = np.flatnonzero((target >= 0) & ((state == game.ATTACKING) | (state == ABSENT)))
    gone = frames_gone(table)[target[rows]]
    rows, gone = rows[gone < len(table.ticks)], gone[gone < len(table.ticks)]
    rows = rows[table.ticks[table.frame[rows]] >= table.ticks[gone] - SHOT_TICKS]
    return np.stack([target[rows], table.entity[rows]])
