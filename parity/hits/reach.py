"""Who can have dealt a hit at all: the foes that came near enough, lately enough, and the amounts that they deal.

The builder takes this bound as it is, since it must be sure that nothing on the board explains a loss. The diagnosis
goes on to weigh the same foes, in `threats`.
"""

from collections.abc import Sequence

import numpy as np

from parity.model import game
from parity.model.arms import Fighter
from parity.model.table import Ints, Table, stable_order

LINGER = 100  # ticks after which a shot, a bomb or a sting of a unit no longer lands
CAST_TICKS = 220  # likewise of a spell
BODIES = 3 * game.TILE  # the most by which two bodies, and a shot's chase, lengthen a range
ROLL_LENGTH = 11 * game.TILE
DRIFT = 0.1  # how far a card's damage may be from the table's
AT_ONCE = 4  # the most blows that are summed to explain one loss
PELLETS = 10  # the most of one blow that land together, from a Hunter or a swarm


def farthest(fighter: Fighter) -> int:
    """From its edge to that of anything it can hurt."""
    return max((max(w.reach + w.splash + w.chain, w.carry + w.splash) for w in fighter.weapons), default=0)


class Reach:
    def __init__(self, table: Table, fighters: Sequence[Fighter]) -> None:
        """`fighters` is by entity."""
        order = stable_order(table.frame)
        self._entity, self._tick = table.entity[order], table.ticks[table.frame[order]]
        self._x, self._y = (table[axis][order].astype(np.int64) for axis in "xy")
        self._side = np.array([entity.side for entity in table.entities], np.int64)
        self._reach = np.array([farthest(fighter) + BODIES for fighter in fighters], np.int64)
        # A unit that the recorder loses may hit from where it was last seen, until it is seen again or surely gone.
        last = np.diff(table.entity, append=-1) != 0
        ticks = table.ticks[table.frame]
        self._until = np.where(last, table.possible_ticks[1][table.entity], np.roll(ticks, -1) - 1)[order]
        self._long_unseen = np.flatnonzero(self._until - self._tick > game.MAX_FRAME_GAP)

    def foes(self, side: int, point: tuple[int, int], tick: int, unseen: int = 0, speed: int = 0) -> Ints:
        """The entities that can hit a side's unit on a tick. It may have moved from its point, `unseen` so long."""
        since = tick - LINGER - unseen
        start, end = np.searchsorted(self._tick, (since - game.MAX_FRAME_GAP, tick + 1))
        rows = np.append(self._long_unseen[self._long_unseen < start], np.arange(start, end))
        rows = rows[(self._side[self._entity[rows]] != side) & (self._until[rows] >= since)]
        apart = np.hypot(self._x[rows] - point[0], self._y[rows] - point[1])
        return np.unique(self._entity[rows[apart <= self._reach[self._entity[rows]] + unseen * speed]])


def sums(blows: set[int], most: int) -> set[int]:
    """What a few of the blows, or none, add up to."""
    found = {0} | {blow * count for blow in blows for count in range(PELLETS + 1)}
    for _ in range(AT_ONCE):
        found |= {total + blow for total in found for blow in blows if total + blow <= most}
    return found


def can_deal(blows: set[int] | None, lost: int, decay: int) -> bool:
    """Whether the blows, with up to `decay` hp of ageing, can explain a loss. None stands for any blow."""
    if blows is None or any(abs(lost - blow) <= DRIFT * blow + decay for blow in blows):
        return True
    return any(0 <= lost - total <= decay for total in sums(blows, lost))
