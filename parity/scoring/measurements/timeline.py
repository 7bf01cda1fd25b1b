"""A table's rows as changes from one sighting of an entity to the next."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parity.model.table import ABSENT, Ints, Mask, Table
from parity.scoring.measurements.kinds import Kinds

FASTEST_DECAY = 0.01  # of a unit's first hp in a tick; a greater loss holds a hit
LEAST_DECAYS = 10  # slight losses that directly follow another, as no attack's do


class Readings(NamedTuple):
    """Samples of one quantity, each with the entity that gave it."""

    quantity: str
    entity: Ints
    value: Ints | NDArray[np.floating]
    case: str = ""
    least_repeats: int = 1  # a value that a kind shows less often is noise, and is not kept


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each array has one value for each row. A change is from the row before, and 0 on an entity's first."""

    table: Table
    kinds: Kinds

    def _change(self, values: Ints) -> Ints:
        change = np.empty_like(values)
        np.subtract(values[1:], values[:-1], out=change[1:])
        change[self.table.bounds[:-1]] = 0
        return change

    @cached_property
    def tick(self) -> Ints:
        return self.table.ticks.take(self.table.frame)

    @cached_property
    def elapsed(self) -> Ints:
        """1 where no frame was missed, so that a change is known to the tick."""
        return self._change(self.tick)

    @cached_property
    def pace(self) -> NDArray[np.float32]:
        """The distance moved in a tick."""
        dx, dy = (self._change(self.table[axis]).astype(np.float32) for axis in "xy")
        return np.asarray(np.sqrt(dx * dx + dy * dy) / np.maximum(self.elapsed, 1).astype(np.float32))

    @cached_property
    def hp_lost(self) -> Ints:
        hp = self.table["hp"]
        lost, unread = -self._change(hp), hp == ABSENT
        lost[unread] = 0
        lost[1:][unread[:-1]] = 0
        return lost

    @cached_property
    def slight_losses(self) -> Ints:
        """The rows whose loss is small enough to be decay."""
        table, rows = self.table, np.flatnonzero(self.hp_lost > 0)
        first_hp = table["hp"][table.bounds[table.entity[rows]]]
        slight = self.hp_lost[rows] <= FASTEST_DECAY * first_hp * np.minimum(self.elapsed[rows], 2)
        return np.compress(slight, rows)

    @cached_property
    def decays(self) -> Mask:
        """For each entity, whether it loses hp by itself."""
        table, rows = self.table, self.slight_losses
        repeats = np.bincount(table.entity[rows[1:][np.diff(rows) == 1]], minlength=len(table.entities))
        return np.asarray((repeats >= LEAST_DECAYS) & ~table.is_tower)

    def distance(self, rows: Ints, others: Ints) -> NDArray[np.float64]:
        x, y = self.table["x"], self.table["y"]
        return np.asarray(np.hypot(x[rows] - x[others], y[rows] - y[others]))
