"""A unit's own pace, read from a table's rows so that it holds for any engine and any level."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from parity.model import game
from parity.model.table import Table

WOBBLE = 3  # steps at one pace differ by less than this, from rounding
STEADY = 4  # steps on end that make a pace


def own_pace(table: Table, entity: int) -> float | None:
    """The first steady pace that it keeps: before any charge, and as a rule before any buff."""
    rows = table.rows_of(entity)
    steps = np.hypot(np.diff(table["x"][rows]), np.diff(table["y"][rows]))
    if len(steps) < STEADY:
        return None
    windows = sliding_window_view(steps / np.diff(table.ticks[table.frame[rows]]), STEADY)
    shortest, longest = windows.min(axis=1), windows.max(axis=1)
    steady = (shortest > game.WALK_TIGHT) & (longest <= game.PUSH) & (longest - shortest < WOBBLE)
    return float(windows[steady.argmax()].mean()) if steady.any() else None
