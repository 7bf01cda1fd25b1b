"""The steady paces that units keep, read from a table's rows so that they hold for any engine and any level."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parity.model import game
from parity.model.table import Table

WOBBLE = 3  # steps at one pace differ by less than this, from rounding
STEADY = 4  # steps on end that make a pace


class Paces(NamedTuple):
    """For each time that a unit keeps a steady pace: the tick of the first of those steps, and their mean length."""

    ticks: NDArray[np.signedinteger]
    lengths: NDArray[np.floating]

    @classmethod
    def of(cls, table: Table, entity: int) -> "Paces":
        rows = table.rows_of(entity)
        ticks, x, y = table.ticks.take(table.frame[rows]), table["x"][rows], table["y"][rows]
        steps = np.hypot(x[1:] - x[:-1], y[1:] - y[:-1]) / (ticks[1:] - ticks[:-1])
        count = max(len(steps) - STEADY + 1, 0)
        windows = np.array([steps[k : k + count] for k in range(STEADY)])
        shortest, longest = windows.min(axis=0), windows.max(axis=0)
        walking = (shortest > game.WALK_TIGHT) & (longest <= game.PUSH)
        steady = np.flatnonzero(walking & (longest - shortest < WOBBLE))
        return cls(ticks[steady + 1], windows.sum(axis=0)[steady] / STEADY)

    @property
    def own(self) -> float | None:
        """Its first pace: before any charge, and as a rule before any buff."""
        return float(self.lengths[0]) if len(self.lengths) else None

    def keeps(self, pace: float) -> bool:
        return bool((np.abs(self.lengths - pace) < WOBBLE / 2).any())


def mispaced_from(recorded: Paces, engine: Paces) -> int | None:
    """The tick from which a unit walks in each table at a pace that it never keeps in the other."""
    if recorded.own is None or engine.own is None or recorded.keeps(engine.own) or engine.keeps(recorded.own):
        return None
    return int(max(recorded.ticks[0], engine.ticks[0]))
