"""Finds the frames of a capture that carry tick t and the contents of t + 1.

A walking unit, an attack's timers and a side's elixir all advance evenly, so each tells how many ticks
passed between two frames. Into a late frame that is one more than the labels say, and out of it one fewer.
"""

import numpy as np

from parity.model import game
from parity.model.table import ABSENT, Floats, Ints, Mask, Table
from parity.recordings.lapses import unit_lapse
from parity.recordings.regained import rates

SHORTEST_STEP = 15  # a tick; rounding blurs anything slower
STEADY = 0.1  # how far a clock's rate after two frames may be from its rate before them
WHOLE_TICKS = 0.2  # how far from a whole number of ticks a clock's advance may be
SURE = 3  # the weight of a clock that a push or a pause cannot upset, where a walker's is 1
RELIABLE = 0.95  # the share of rows whose earlier place must be that of the row before, to be believed
FASTEST_WEAR = 15  # hp that age takes from a building in a tick
LONGEST_RUN = 3  # late frames in a row
# What the clocks say of the ticks between two frames, against the labels.
FEWER, AS_LABELLED, MORE, UNKNOWN = -1, 0, 1, 2


def late_frames(table: Table, elixir: Ints) -> tuple[Mask, Mask]:
    """The frames that are late, and those that may be, where no clock runs that would tell."""
    # Entry k is about the time between frames k - 1 and k, so there is one more than there are frames.
    by_units = _step_votes(table) + _row_clock_votes(table)
    # Elixir is read apart from the entities, so it speaks only where they say little.
    by_elixir = _elixir_votes(table.ticks, elixir)
    votes = np.where(by_units.sum(axis=1, keepdims=True) < SURE, by_units + by_elixir, by_units)
    weight = votes.max(axis=1)
    verdict = np.where(2 * weight > votes.sum(axis=1), votes.argmax(axis=1) + FEWER, UNKNOWN)
    sure = weight >= SURE
    late = np.zeros(len(table.ticks), bool)
    for first in np.flatnonzero(verdict == MORE):
        following = verdict[first + 1 : first + 1 + LONGEST_RUN]
        length = 1 + int(np.argmax(following != AS_LABELLED))
        if following[length - 1] == FEWER and (length == 1 or (sure[first] and sure[first + length])):
            late[first : first + length] = True
        elif sure[first] and following[0] == UNKNOWN:
            late[first] = True
    # Where no clock ran before it, only the way out shows it. Units that pause look the same; elixir never does.
    way_out = (verdict[:-2] == UNKNOWN) & (verdict[1:-1] == FEWER) & (verdict[2:] == AS_LABELLED)
    late[:-1] |= way_out & (by_elixir[1:-1, 0] > 0)
    # A walker that pauses on the tick that is skipped hides the way in, and the elixir still shows it.
    late[:-1] |= (by_elixir[:-2, MORE - FEWER] > 0) & (by_elixir[1:-1, 0] > 0) & (verdict[1:-1] == FEWER)
    before_gap = np.diff(table.ticks, append=table.ticks[-1]) > 1
    vouched = (verdict[:-1] == AS_LABELLED) | (verdict[1:] == AS_LABELLED)
    if lapsing := bool(unit_lapse(table)):
        ahead, in_time = _votes_across_gaps(table)
        late |= before_gap & (ahead > in_time)
        vouched |= in_time > 0
    # A frame on which nothing has changed is the same on either tick.
    changed = np.any([np.diff(table[name], prepend=0) != 0 for name in ("x", "y", "hp", "target")], axis=0)
    changed[table.bounds[:-1]] = late.any() & (table.frame[table.bounds[:-1]] > 0)
    eventful = np.bincount(table.frame[changed], minlength=len(late)) > 0
    return late, before_gap & ~late & ~vouched & (eventful if lapsing or late.any() else _worn_ahead(table))


def _worn_ahead(table: Table) -> Mask:
    """The frames on which a building has aged more than its rows before and after allow. It may be the only clock."""
    lost, elapsed = -np.diff(_floats(table["hp"])), np.maximum(np.diff(table.ticks[table.frame]), 1)
    ageing = (np.diff(table.entity) == 0) & (lost > 0) & (lost <= FASTEST_WEAR * elapsed)
    rate = (lost[:-1] + lost[1:]) / (elapsed[:-1] + elapsed[1:])
    ahead = ageing[:-1] & ageing[1:] & (lost[:-1] - rate * elapsed[:-1] >= 1)
    return np.bincount(table.frame[1:-1][ahead], minlength=len(table.ticks)) > 0


def _votes_across_gaps(table: Table) -> tuple[Ints, Ints]:
    """By frame, the walkers that are a tick ahead of their own rows before and after it, and those that are not.

    Where rows are often missing, few units are on three frames in a row.
    """
    x, y, x2, y2 = (_floats(table[name]) for name in ("x", "y", "x2", "y2"))
    step, elapsed = np.hypot(x - x2, y - y2), np.diff(table.ticks[table.frame])
    steady = (
        (np.diff(table.entity) == 0)
        & (step[1:] >= SHORTEST_STEP)
        & (np.abs(np.diff(step)) <= STEADY * step[1:])
    )
    error = np.hypot(np.diff(x), np.diff(y)) / np.where(steady, step[1:], np.nan) - elapsed

    def frames(way_in: int) -> Ints:
        fits = (np.abs(error[:-1] - way_in) <= WHOLE_TICKS) & (np.abs(error[1:] + way_in) <= WHOLE_TICKS)
        return np.bincount(table.frame[1:-1][fits], minlength=len(table.ticks))

    return frames(MORE), frames(AS_LABELLED)


def _votes(
    ticks: Ints, frame: Ints, advance: Floats, before: Floats, after: Floats, weight: Ints | int
) -> Ints:
    """By frame, the weight of the clocks that say FEWER, AS_LABELLED and MORE of the time leading to it."""
    rate = (before + after) / 2
    error = advance / rate - (ticks[frame] - ticks[frame - 1])
    nearest = np.rint(error)
    clear = (np.abs(before - after) <= STEADY * rate) & (np.abs(error - nearest) <= WHOLE_TICKS)
    clear &= np.abs(nearest) <= 1
    cells = 3 * frame[clear] + nearest[clear].astype(np.int64) - FEWER
    weights = np.broadcast_to(weight, frame.shape)[clear]
    return np.bincount(cells, weights, 3 * (len(ticks) + 1)).astype(np.int64).reshape(-1, 3)


def _followed_rows(table: Table) -> Ints:
    """The rows whose entity is also on the frame before."""
    return np.flatnonzero((np.diff(table.entity) == 0) & (np.diff(table.frame) == 1)) + 1


def _floats(values: Ints) -> Floats:
    return np.where(values == ABSENT, np.nan, values)


def _step_votes(table: Table) -> Ints:
    """A row says where its unit stood one tick earlier, which gives its speed."""
    x, y, x2, y2 = (_floats(table[name]) for name in ("x", "y", "x2", "y2"))
    step = np.hypot(x - x2, y - y2)
    rows = _followed_rows(table)
    rows = rows[(step[rows] >= SHORTEST_STEP) & (step[rows - 1] >= SHORTEST_STEP)]
    moved = np.hypot(x[rows] - x[rows - 1], y[rows] - y[rows - 1])
    frame = table.frame[rows]
    one_tick = (x2[rows] == x[rows - 1]) & (y2[rows] == y[rows - 1])
    none_unseen = table.ticks[frame] - table.ticks[frame - 1] == 1
    before = np.where(one_tick, step[rows], step[rows - 1])
    votes = _votes(table.ticks, frame, moved, before, step[rows], np.where(none_unseen | one_tick, SURE, 1))
    if one_tick[none_unseen].sum() >= RELIABLE * none_unseen.sum():
        # It stood somewhere that the frame before does not show, however uneven its steps.
        np.add.at(votes[:, MORE - FEWER], frame[none_unseen & ~one_tick & (moved > 0)], SURE)
    return votes


def _row_clock_votes(table: Table) -> Ints:
    rows = _followed_rows(table)

    def change(name: str) -> Floats:
        values = _floats(table[name])
        return values[rows] - values[rows - 1]

    moved = np.hypot(change("x"), change("y"))
    advances = [
        np.where(table["x2"][rows] == ABSENT, moved, np.nan),
        change("attack_progress"),
        -change("attack_load"),
    ]
    votes = [_clock_votes(table.ticks, table.entity[rows], table.frame[rows], one) for one in advances]
    return np.asarray(sum(votes))


def _elixir_votes(ticks: Ints, elixir: Ints) -> Ints:
    """Costs are whole, so what is left over is regeneration, unless the bar was full in between."""
    votes = []
    for amounts in elixir.T:
        before, after, measured = _floats(amounts[:-1]), _floats(amounts[1:]), rates(ticks, amounts)
        growing = (before + measured.max(axis=0) * (np.diff(ticks) + 1) < game.FULL_ELIXIR) & measured.all(
            axis=0
        )
        frames = np.flatnonzero(growing & (after < game.FULL_ELIXIR))
        gained = (after - before)[frames] % game.ELIXIR
        votes.append(_votes(ticks, frames + 1, gained, measured[0, frames], measured[1, frames], SURE))
    return np.asarray(sum(votes))


def _clock_votes(ticks: Ints, clock: Ints, frame: Ints, advance: Floats) -> Ints:
    """Each clock's advances come in order, and its rate is the median of three on either side of one.

    A late frame makes one of them too long and the next too short, which leaves the median as it is.
    """
    running = advance >= SHORTEST_STEP
    # A clock that stands still for just one frame may be showing one tick twice.
    skipping = (advance == 0) & np.roll(running, 1) & np.roll(running, -1)
    heard = running | skipping
    clock, frame, advance = clock[heard], frame[heard], advance[heard]
    rate = advance / (ticks[frame] - ticks[frame - 1])

    def median_rate(direction: int) -> Floats:
        a, b, c = (np.roll(rate, direction * k) for k in (1, 2, 3))
        median = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
        return np.where((np.roll(clock, 3 * direction) == clock) & (median > 0), median, np.nan)

    return _votes(ticks, frame, advance, median_rate(1), median_rate(-1), 1)
