"""Measures the noise in a recording's positions, as in those read from video. It reads the recording alone.

A unit that stands or walks straight is halfway between where it was and where it will be. In the game's own numbers
most rows are so, to a point. Noise moves nearly every row off that line, and each next one back across it.
"""

import math
from functools import lru_cache

import numpy as np

from parity.model import game
from parity.model.table import Table

ROUNDING = 2  # how far from the line the game's whole numbers alone put a row
ENOUGH_ROWS, RUN = 2000, 50  # a longer table is sampled, in runs of rows
FEWEST_ZIGZAGS = 30
FINEST_GRID = 10  # the game's own positions come closer together than this
# Of normal errors, in deviations of one axis: the length that a twentieth stay under, and a quarter.
TWENTIETH, QUARTER = (math.sqrt(-2 * math.log(1 - share)) for share in (0.05, 0.25))
MOSTLY = 0.6  # of rows that zigzag: noise gives five in six, and chance a half
SELDOM = 0.002  # of rows on the very point of the one before, beyond what chance puts there
UNEVEN = 2  # how many times too small the smallest offsets may be, if noise makes them all
DEVIATIONS = 6  # an error is longer on one row in 60 million


def noise_reach(table: Table) -> int:
    """How far noise may put a recorded unit from its true point."""
    return DEVIATIONS * position_noise(table)


@lru_cache(1)  # the pairings and the measurements all ask
def position_noise(table: Table) -> int:
    """The standard deviation of a position on each axis; 0 where positions are the game's own."""
    taken = np.flatnonzero(~table.is_tower[table.entity])  # a recorder may know the towers' places
    if len(taken) > ENOUGH_ROWS:
        taken = taken[np.arange(len(taken)) // RUN % math.ceil(len(taken) / ENOUGH_ROWS) == 0]
    entity, tick = table.entity[taken], table.ticks[table.frame[taken]]
    point, span = table["x"][taken] + 1j * table["y"][taken], tick[2:] - tick[:-2]
    rows = np.flatnonzero((entity[2:] == entity[:-2]) & (span <= 4 * game.MAX_FRAME_GAP))
    along = (tick[rows + 1] - tick[rows]) / span[rows]
    off = point[rows + 1] - (1 - along) * point[rows] - along * point[rows + 2]
    size = np.abs(off)
    zigzags = (np.minimum(size[1:], size[:-1]) > ROUNDING) & ((off[1:] * off[:-1].conj()).real < 0)
    if np.count_nonzero(zigzags) < FEWEST_ZIGZAGS:
        return 0
    # Positions that are rounded, as to a pixel, keep that far apart.
    grid = min(np.diff(np.unique(table[axis][taken])).min(initial=game.HEIGHT) for axis in "xy")
    rounded = grid / math.sqrt(12) if grid >= FINEST_GRID else 0
    # A crowd jostles too, but leaves some rows on the line, and lets some units stand. Noise does neither.
    spread = np.sqrt(1 + along**2 + (1 - along) ** 2)  # a row's neighbours have errors too
    least, usual = np.quantile(size / spread, [0.05, 0.25]) / [TWENTIETH, QUARTER]
    everywhere = usual > ROUNDING and UNEVEN * least > usual and zigzags.mean() > MOSTLY
    jitters = everywhere and np.mean(point[rows + 1] == point[rows]) < SELDOM + 1 / usual**2
    return math.ceil(max(rounded, usual if jitters else 0))
