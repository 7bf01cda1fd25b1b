"""How likely a test is to part wrong rows from right ones as well as it does by chance.

Rows are no evidence. A Prince that fails to charge is wrong on 60 rows on end, and that is one event, not 60. So a
test is credited only with foretelling three things, each a table of two by two in one exact test:

- which units begin wrong, where those that are alike count as one if they begin together, or are all of a battle's;
- on which rows a unit turns wrong;
- on which rows it turns right again, for longer than a moment.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from parity.model.table import Floats, Ints, Mask, run_starts

# A table's cells.
RIGHT_OUTSIDE, WRONG_OUTSIDE, RIGHT_INSIDE, WRONG_INSIDE = range(4)
MOMENT = 20  # ticks


class Outcomes(NamedTuple):
    """Rows in the order of their units, and within a unit of their ticks."""

    wrong: Mask
    unit: Ints  # a number of its own for each unit of each battle
    battle: Ints
    tick: Ints

    def select(self, rows: Mask) -> "Outcomes":
        return Outcomes(self.wrong[rows], self.unit[rows], self.battle[rows], self.tick[rows])

    def stretches(self) -> int:
        """How many times a unit turns wrong, or begins so."""
        rows = self.select(~self.in_lulls())
        return int(rows.wrong[run_starts(rows.unit, rows.wrong)].sum())

    def in_lulls(self) -> Mask:
        """The right rows between two wrong ones of a unit that are only a moment apart."""
        rows = np.flatnonzero(self.wrong)
        close = (np.diff(self.unit[rows]) == 0) & (np.diff(self.tick[rows]) <= MOMENT)
        # For each row, whether the wrong row before it is close to the next.
        return np.asarray(np.array([False, *close.tolist(), False])[np.cumsum(self.wrong)] & ~self.wrong)


def chance_of(holds: Mask, rows: Outcomes, fitted: bool) -> float:
    """A `fitted` threshold can have been put on any one event, so one is left out."""
    kept = ~rows.in_lulls()
    holds, rows = holds[kept], rows.select(kept)
    wrong, unit = rows.wrong, rows.unit
    cell = 2 * holds + wrong
    later = np.flatnonzero(unit[1:] == unit[:-1]) + 1
    after_right, after_wrong = np.bincount(4 * wrong[later - 1] + cell[later], minlength=8).reshape(2, 4)
    units = _units(holds, rows)
    if np.array_equal(holds[later], holds[later - 1]):  # one that never changes foretells no turn
        after_right[:] = after_wrong[:] = 0
    events = (after_right, WRONG_INSIDE), (after_wrong, RIGHT_OUTSIDE), (units, WRONG_INSIDE)
    for table, one in events if fitted else ():
        if table[one]:
            table[one] -= 1
            break
    tables = after_right, after_wrong, units
    # In each table, a row that changes places with another makes one more in two cells and one fewer in the others.
    least = sum(int(min(table[WRONG_INSIDE], table[RIGHT_OUTSIDE])) for table in tables)
    return float(reduce(np.convolve, map(_chances, tables))[least:].sum())


def _units(holds: Mask, rows: Outcomes) -> Ints:
    """A unit on which the test never changes is wrong if it is so half as often as the rows where that holds."""
    starts = run_starts(rows.unit)
    length = np.diff(starts, append=len(holds))
    held, wrongs = (np.add.reduceat(marked.astype(np.int64), starts) for marked in (holds, rows.wrong))
    mostly = 2 * wrongs * holds.sum() >= length * (rows.wrong & holds).sum()
    cell = 2 * holds[starts] + np.where((held == 0) | (held == length), mostly, rows.wrong[starts])
    battle, _, cell = np.unique([rows.battle[starts], rows.tick[starts] // MOMENT, cell], axis=1)
    by_battle = np.split(cell, run_starts(battle)[1:])
    return np.bincount(np.concatenate([own if np.ptp(own) else own[:1] for own in by_battle]), minlength=4)


def _chances(table: Ints) -> Floats:
    """Of each table with the same margins, from the one that the test foretells worst."""
    more = np.arange(
        -min(table[WRONG_INSIDE], table[RIGHT_OUTSIDE]), min(table[WRONG_OUTSIDE], table[RIGHT_INSIDE]) + 1
    )
    log_factorial = np.cumsum(np.log(np.maximum(np.arange(table.sum() + 1), 1)))
    log_ways = -log_factorial[table + np.outer(more, (1, -1, -1, 1))].sum(axis=1)
    ways = np.exp(log_ways - log_ways.max())
    return np.asarray(ways / ways.sum())
