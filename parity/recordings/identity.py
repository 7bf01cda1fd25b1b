"""Tells which rows are one entity, when a source gives a dead entity's id to a later one."""

from collections.abc import Mapping, Sequence

import numpy as np

from parity.model import game
from parity.model.table import Ints, Mask, run_starts

DASH = 1000  # a tick; nothing walks, charges or is dragged so far
STRIDE = 250  # a tick; nothing walks so far


def lives(keys: Sequence[Ints], frame: Ints, ticks: Ints, columns: Mapping[str, Ints], reused: bool) -> Ints:
    """Each row's entity, counting from 0. Rows of one entity agree in every key.

    With `reused` the keys are addresses, which pass to a newcomer as a matter of course. Without it
    they are meant to be unique, and only a return too far away to be true starts a new entity.
    """
    order = np.lexsort((frame, *keys))

    def change(values: Ints) -> Ints:
        ordered = values[order].astype(np.int64)
        return ordered[1:] - ordered[:-1]

    def later(values: Ints) -> Ints:
        return values[order][1:]

    elapsed = change(ticks[frame])
    moved = np.hypot(change(columns["x"]), change(columns["y"]))
    absent = change(frame) > 1
    new: Mask = absent & (moved > DASH * elapsed)
    if reused:
        state, whole = columns["state"], later(columns["hp"] == columns["max_hp"])
        starting = np.isin(state, (game.DEPLOYING, game.WAITING, game.UNDERGROUND)).astype(np.int64)
        healed = change(columns["hp"]) > 0
        another = change(columns["max_hp"]) != 0
        restarted = change(starting) > 0
        jumped = moved > STRIDE * elapsed
        new |= absent & (jumped | another | restarted | healed | (elapsed > 2 * game.MAX_FRAME_GAP))
        # An address can also pass on between two frames.
        new |= whole & ((moved > DASH * elapsed) | restarted | (jumped & (another | healed)))
    for key in keys:
        new |= change(key) != 0
    entity = np.zeros(len(frame), np.int32)
    entity[order[1:]] = np.cumsum(new)
    return entity


def first_rows(entity: Ints, frame: Ints) -> Ints:
    """The row on which each entity is first seen."""
    order = np.lexsort((frame, entity))
    return order[run_starts(entity[order])]
