"""Measures how fast a side regains elixir. The rate differs between modes, and rises as a battle goes on."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from parity.model import game
from parity.model.table import Ints

SAMPLES = 5  # their median is not moved by a late read, or by a collector's gift


def full_bar(amounts: Ints) -> int:
    return int(amounts.max(initial=game.FULL_ELIXIR))


def rates(ticks: Ints, amounts: Ints) -> NDArray[np.float64]:
    """For the time between each two readings, the rate a tick: as measured before it, and as measured after it."""
    gained = np.diff(amounts.astype(np.int64))
    plain = np.flatnonzero((gained >= 0) & (amounts[:-1] >= 0) & (amounts[1:] < full_bar(amounts)))
    if not len(plain):
        return np.zeros((2, len(gained)))
    samples = gained[plain] / np.diff(ticks)[plain]
    medians = np.median(sliding_window_view(samples, min(SAMPLES, len(samples))), axis=1)
    following = np.searchsorted(plain, np.arange(len(gained)))
    return np.asarray(medians[np.clip([following - SAMPLES, following], 0, len(medians) - 1)])
