"""Reads what a unit shows by itself: its hp, step, deploy time and lifetime, and the units it comes with."""

from collections.abc import Iterator

import numpy as np

from parity.model import game
from parity.model.table import ABSENT, run_starts
from parity.scoring.measurements.kinds import ENTRY_TICKS
from parity.scoring.measurements.timeline import Readings, Timeline

STEADY_ROWS = 4  # a push or a knockback changes its pace sooner
PACE_JITTER = 1.5  # from rounding each axis to a whole unit
SLOWEST_STEP = 10
STEP_REPEATS = 5
CHARGE = 1.7  # times its first pace; a charge doubles it, and the end of a slow gives less
LEAST_DECAY = 100  # hp, so that rounding moves a lifetime by 1% at most
WAVE_TICKS = 20  # units born closer together are of one wave


def full_hp(timeline: Timeline) -> Iterator[Readings]:
    table = timeline.table
    hp = table["max_hp"][table.bounds[:-1]]
    yield Readings("hp", np.flatnonzero(hp > 0), hp[hp > 0])


def first_hp(timeline: Timeline) -> Iterator[Readings]:
    """Stands in for the full hp. Only a unit that is seen on the tick of its play cannot have been hit."""
    table = timeline.table
    hp = table["hp"][table.bounds[:-1]]
    fresh = (hp > 0) & (table.seen_ticks[0] == timeline.kinds.played_on)
    yield Readings("hp", np.flatnonzero(fresh), hp[fresh])


def step(timeline: Timeline) -> Iterator[Readings]:
    pace = timeline.pace
    even = (np.abs(np.diff(pace)) <= PACE_JITTER) & (pace[1:] >= SLOWEST_STEP)
    steady = even.copy()
    for back in range(1, STEADY_ROWS):
        steady[back:] &= even[:-back]
    rows = np.flatnonzero(steady) + 1
    entity, pace = timeline.table.entity[rows], pace[rows]
    starts = run_starts(entity)
    uncharged = pace < CHARGE * np.repeat(pace[starts], np.diff(starts, append=len(rows)))
    yield Readings("step", entity[uncharged], pace[uncharged], least_repeats=STEP_REPEATS)


def deploy(timeline: Timeline) -> Iterator[Readings]:
    table, played_on = timeline.table, timeline.kinds.played_on
    state = table["state"]
    rows = np.flatnonzero((state[:-1] == game.DEPLOYING) & (state[1:] != game.DEPLOYING)) + 1
    rows = rows[(timeline.elapsed[rows] > 0) & (state[rows] != game.WAITING) & (state[rows] != ABSENT)]
    rows = rows[run_starts(table.entity[rows])]
    rows = rows[(timeline.elapsed[rows] == 1) & (played_on[table.entity[rows]] >= 0)]
    entity, tick = table.entity[rows], timeline.tick[rows]
    # Members that deploy together are one sample, since one Freeze or one misdated play moves them all.
    once = np.unique((timeline.kinds.kind[entity] << 32) + tick, return_index=True)[1]
    yield Readings("deploy", entity[once], (tick - played_on[entity])[once])


def lifetime(timeline: Timeline) -> Iterator[Readings]:
    """From the rate of decay, since few buildings are left to die of it."""
    table, rows = timeline.table, timeline.slight_losses
    # Between two slight losses with no hit, all that is lost is decay.
    losses_so_far = np.searchsorted(np.flatnonzero(timeline.hp_lost), rows)
    calm = (np.diff(losses_so_far) == 1) & (np.diff(table.entity[rows]) == 0)
    entity = table.entity[rows[1:][calm]]
    lost = np.bincount(entity, timeline.hp_lost[rows[1:][calm]], len(table.entities))
    ticks = np.bincount(entity, np.diff(timeline.tick[rows])[calm], len(table.entities))
    known = np.flatnonzero(timeline.decays & (lost >= LEAST_DECAY))
    yield Readings("lifetime", known, table["max_hp"][table.bounds[known]] / lost[known] * ticks[known])


def count(timeline: Timeline) -> Iterator[Readings]:
    """Of plays with no earlier unit of the card about, whose spawn could be taken for a member."""
    table, kinds = timeline.table, timeline.kinds
    first, last = table.seen_ticks
    members = np.flatnonzero((kinds.played_on >= 0) & (kinds.played_on + ENTRY_TICKS <= table.ticks[-1]))
    plays = np.stack([kinds.family[members], kinds.played_on[members], kinds.kind[members]])
    _, leaders, sizes = np.unique(plays, axis=1, return_index=True, return_counts=True)
    leaders = members[leaders]
    tick = kinds.played_on[leaders, None]
    about = (kinds.family == kinds.family[leaders, None]) & (first < tick) & (last >= tick - ENTRY_TICKS)
    alone = ~about.any(axis=1)
    yield Readings("count", leaders[alone], sizes[alone])


def spawn_interval(timeline: Timeline) -> Iterator[Readings]:
    """From the last unit of one wave to the first of the next, while a card has one spawner."""
    table, kinds = timeline.table, timeline.kinds
    first, last = table.seen_ticks
    frame = table.frame[table.bounds[:-1]]
    on_time = np.array(
        [entity.born in (None, tick) for entity, tick in zip(table.entities, first.tolist(), strict=True)]
    )
    dated = on_time & ~table.partly_seen & (first - table.ticks[frame - 1] == 1)
    spawned = np.flatnonzero((kinds.played_on < 0) & ~table.is_tower)
    spawned = spawned[np.lexsort((first[spawned], kinds.family[spawned]))]
    earlier, later = spawned[:-1], spawned[1:]
    waves = (kinds.family[earlier] == kinds.family[later]) & (first[later] - first[earlier] >= WAVE_TICKS)
    waves &= dated[earlier] & dated[later]
    earlier, later = earlier[waves], later[waves]
    start, end = first[earlier, None], first[later, None]
    parents = (kinds.played_on >= 0) & (kinds.family == kinds.family[later, None])
    present = parents & (first <= end) & (last >= start - 1)
    throughout = parents & (first < start) & (last > end)
    sole = (present.sum(axis=1) == 1) & throughout.any(axis=1)
    yield Readings("spawn_interval", throughout.argmax(axis=1)[sole], (end - start)[sole, 0])
