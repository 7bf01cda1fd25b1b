"""Tells which rows are one entity, when a source gives a dead entity's id to a later one."""

from collections.abc import Mapping, Sequence

import numpy as np

from parity.model import game
from parity.model.table import ABSENT, Ints, Mask, resolve_targets, run_starts
from parity.recordings.lapses import lapses_of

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
    missed = change(frame) - 1
    absent, dashed, jumped = missed > 0, moved > DASH * elapsed, moved > STRIDE * elapsed
    blank = np.broadcast_to(np.int32(ABSENT), len(frame))
    state, hp, max_hp = (columns.get(name, blank) for name in ("state", "hp", "max_hp"))
    whole, healed, another = later(hp == max_hp), change(hp) > 0, change(max_hp) != 0
    restarted = change(np.isin(state, game.STARTING).astype(np.int8)) > 0
    new: Mask = np.any([change(key) != 0 for key in keys], axis=0)
    returned = dashed
    if reused:
        returned = jumped | another | restarted | healed | (elapsed > 2 * game.MAX_FRAME_GAP)
        # An address can also pass on between two frames.
        new |= whole & (dashed | restarted | (jumped & (another | healed)))
    # A recorder that often loses units also loses them as they dash, heal or vanish and come up elsewhere.
    within_life = np.where(new | (absent & returned), -1, missed)
    if lapse := max(lapses_of(within_life, later(columns["x"]), later(columns["y"]))):
        fresh = another | restarted | (healed & whole)
        if reused and passes_on(*keys):
            x, y, x2, y2 = (
                later(columns.get(name, blank)).astype(np.int64) for name in ("x", "y", "x2", "y2")
            )
            # A tunneller's step is longer than a stride.
            step = np.where(x2 == ABSENT, 0, np.hypot(x - x2, y - y2))
            jumped &= moved > (step + game.PUSH) * elapsed
            returned &= fresh | ((whole | healed) & (jumped | (missed > lapse)))
        else:
            returned &= fresh | (missed > 2 * lapse)
    new |= absent & returned
    entity = np.zeros(len(frame), np.int32)
    entity[order[1:]] = np.cumsum(new)
    return entity


def passes_on(address: Ints, *kinds: Ints) -> bool:
    """Whether any address is seen to be held by entities of two kinds."""
    order = np.argsort(address, kind="stable")
    same = np.diff(address[order]) == 0
    return any((same & (np.diff(kind[order]) != 0)).any() for kind in kinds)


def recorded_targets(handle: Ints, frame: Ints, entity: Ints, columns: Mapping[str, Ints]) -> Ints:
    """Each row's target as an entity, where the rows show which.

    If the recorder often loses units and gives handles again, one whose holder is gone may be a newcomer's
    that it does not show yet.
    """
    resolved = resolve_targets(handle, frame, entity, columns["target"], ABSENT)
    last = first_rows(entity, -frame)
    if len(np.unique(handle[last])) == len(last):
        return resolved
    order = np.lexsort((frame, entity))
    missed = np.where(np.diff(entity[order]) == 0, np.diff(frame[order]) - 1, -1)
    if not lapses_of(missed, columns["x"][order[1:]], columns["y"][order[1:]])[0]:
        return resolved
    return np.where((resolved >= 0) & (frame > frame[last][np.maximum(resolved, 0)]), ABSENT, resolved)


def first_rows(entity: Ints, frame: Ints) -> Ints:
    """The row on which each entity is first seen."""
    order = np.lexsort((frame, entity))
    return order[run_starts(entity[order])]
