"""The first step: the foes that came near enough, lately enough, to have dealt a hit, and what they can add up to."""

from collections.abc import Sequence

import numpy as np

from parity.model import game
from parity.model.arms import Fighter
from parity.model.table import Ints, Table, stable_order

LINGER = 100  # ticks in which a unit's shot, bomb or sting may still land; a Balloon's bomb takes 60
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
        tick, is_last = table.ticks[table.frame], np.diff(table.entity, append=-1) != 0
        # A unit that the recorder loses may hit from where it was last seen, until it is seen again or surely gone.
        until = np.where(is_last, table.possible_ticks[1][table.entity], np.roll(tick, -1) - 1)
        reach = np.array([farthest(fighter) + BODIES for fighter in fighters], np.int64)[table.entity]
        sides = np.array([entity.side for entity in table.entities], np.int64)[table.entity]
        columns = np.array([table.entity, until, table["x"], table["y"], reach])
        order = stable_order(table.frame)
        foes = [order[sides[order] != side] for side in (0, 1)]
        self._columns = [columns.take(rows, axis=1) for rows in foes]
        self._ticks = [tick[rows] for rows in foes]
        self._latest = [np.maximum.accumulate(until[rows]) for rows in foes]

    def foes(self, side: int, point: tuple[int, int], tick: int, unseen: int = 0, speed: int = 0) -> Ints:
        """The entities that can hit a side's unit on a tick. It may have moved from its point, `unseen` so long."""
        since = tick - LINGER - unseen
        first, end = self._latest[side].searchsorted(since), self._ticks[side].searchsorted(tick + 1)
        entity, until, x, y, reach = self._columns[side][:, first:end]
        near = (x - point[0]) ** 2 + (y - point[1]) ** 2 <= (reach + unseen * speed) ** 2
        return np.bincount(entity[near & (until >= since)]).nonzero()[0]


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
