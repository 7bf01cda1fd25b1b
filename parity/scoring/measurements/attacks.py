"""Reads attacks from the hp that their targets lose. No table says who dealt a hit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from parity.model import game
from parity.model.table import NO_TARGET, Ints, Mask, run_starts, spans
from parity.scoring.measurements.timeline import Readings, Timeline

FLIGHT_TICKS = 20  # for which a shot may still land after its attacker has turned away or died
SAME_FLIGHT = 250  # two shots over distances this close are as long in the air
QUICKEST_HITS = 5  # ticks; closer losses are pellets of one shot
HITS_PER_VICTIM = 2  # too few for a finding, since one victim, such as a Monk, may soften what it takes
RANGE_BIN = 10


class Attacks(NamedTuple):
    """Stretches of rows on which one entity attacks one target."""

    attacker: Ints
    target: Ints
    first_row: Ints
    last_row: Ints


class Hits(NamedTuple):
    """Losses of hp, each with an attack that may have dealt it. They are sorted by attack, then tick."""

    attack: Ints
    row: Ints  # the target's

    def where(self, kept: Mask) -> "Hits":
        return Hits(self.attack[kept], self.row[kept])


def by_state(timeline: Timeline) -> Iterator[Readings]:
    return _readings(timeline, timeline.table["state"] == game.ATTACKING)


def by_standing(timeline: Timeline) -> Iterator[Readings]:
    """Without states, a unit that has a target and stands still is taken to attack it."""
    return _readings(timeline, timeline.pace == 0)


def _readings(timeline: Timeline, attacking: Mask) -> Iterator[Readings]:
    table = timeline.table
    target = np.where(attacking, table["target"], -1)
    starts = run_starts(table.entity, target)
    ends = np.append(starts[1:], len(table)) - 1
    aimed = target[starts] >= 0
    attacks = Attacks(table.entity[starts[aimed]], target[starts[aimed]], starts[aimed], ends[aimed])
    hits = _dealt(timeline, attacks)
    alone = ~_shared(hits.row, attacks.attacker[hits.attack])
    yield from _damage(timeline, attacks, hits.where(~(alone & _are_pellets(timeline, hits))))
    own = hits.where(alone)
    yield _hit_interval(timeline, attacks, own)
    yield from _approaches(timeline, attacks, own)


def _losses_during(timeline: Timeline, attacks: Attacks) -> Hits:
    table = timeline.table
    rows = np.flatnonzero(timeline.hp_lost > 0)
    slight = timeline.slight_losses
    rows = np.setdiff1d(rows, slight[timeline.decays[table.entity[slight]]], assume_unique=True)
    rows = rows[table["hp"][rows] > 0]  # a killing blow takes only what is left
    stride = int(table.ticks[-1]) + FLIGHT_TICKS + 1
    keys = table.entity[rows].astype(np.int64) * stride + timeline.tick[rows]
    base = attacks.target.astype(np.int64) * stride
    start = np.searchsorted(keys, base + timeline.tick[attacks.first_row])
    end = np.searchsorted(keys, base + timeline.tick[attacks.last_row] + FLIGHT_TICKS, "right")
    return Hits(np.repeat(np.arange(len(start)), end - start), rows[spans(start, end - start)])


def _shared(keys: Ints, values: Ints) -> Mask:
    """For each item, whether another with its key has another value."""
    groups, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(np.bincount(group, values != values[first][group], len(groups))[group] > 0)


def _dealt(timeline: Timeline, attacks: Attacks) -> Hits:
    """The losses that one kind of attacker accounts for.

    Where several kinds attack one target, a loss is the one kind's that takes that amount when alone.
    """
    hits = _losses_during(timeline, attacks)
    kind = timeline.kinds.kind[attacks.attacker[hits.attack]]
    blow = (kind << 32) + timeline.hp_lost[hits.row]
    alone, decays = ~_shared(hits.row, kind), timeline.decays[attacks.target[hits.attack]]
    known, times = np.unique(blow[alone & ~decays], return_counts=True)
    # An amount that comes once may be anyone's splash or spell. Decay blurs the amount, but not the tick.
    fits = np.where(decays, alone, np.isin(blow, known[times > 1]))
    hits = hits.where(fits)
    return hits.where(~_shared(hits.row, kind[fits]))


def _are_pellets(timeline: Timeline, hits: Hits) -> Mask:
    """Losses that follow each other closely. How many pellets land on one frame is chance, and so is its loss."""
    close = (np.diff(hits.attack) == 0) & (np.diff(timeline.tick[hits.row]) < QUICKEST_HITS)
    pellets = np.zeros(len(hits.row), bool)
    pellets[1:] |= close
    pellets[:-1] |= close
    return pellets


def _damage(timeline: Timeline, attacks: Attacks, hits: Hits) -> Iterator[Readings]:
    once = np.unique(hits.row, return_index=True)[1]
    attack, lost = hits.attack[once], timeline.hp_lost[hits.row[once]]
    attacker, target = attacks.attacker[attack], attacks.target[attack]
    on_tower = timeline.table.is_tower[target]
    yield Readings("damage", attacker[on_tower], lost[on_tower], "on towers")
    kind = timeline.kinds.kind[attacker]
    order = np.lexsort((lost, kind, target))
    starts = run_starts(target[order], kind[order], lost[order])
    repeat = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
    chosen = order[(repeat < HITS_PER_VICTIM) & ~(on_tower | timeline.decays[target])[order]]
    yield Readings("damage", attacker[chosen], lost[chosen], "on units")


def _hit_interval(timeline: Timeline, attacks: Attacks, hits: Hits) -> Readings:
    table = timeline.table
    attacker = attacks.attacker[hits.attack]
    attacker_row = table.row_at(attacker, table.frame[hits.row])
    timed = np.flatnonzero((timeline.elapsed[hits.row] == 1) & (attacker_row >= 0))
    row = hits.row[timed]
    # A hit that follows a missed frame has no exact tick, but still counts among those between two that have.
    interval, rest = np.divmod(np.diff(timeline.tick[row]), np.diff(timed))
    flight = timeline.distance(attacker_row[timed], row)
    pairs = (np.diff(hits.attack[timed]) == 0) & (rest == 0) & (np.abs(np.diff(flight)) <= SAME_FLIGHT)
    pairs &= interval >= QUICKEST_HITS
    return Readings("hit_interval", attacker[timed[1:][pairs]], interval[pairs])


def _approaches(timeline: Timeline, attacks: Attacks, hits: Hits) -> Iterator[Readings]:
    """Of attacks on a tower that the unit walked up to. A tower stands still, and its size is known."""
    table, start = timeline.table, attacks.first_row
    tower_row = table.row_at(attacks.target, table.frame[start])
    walked = table.is_tower[attacks.target] & (tower_row >= 0) & (timeline.elapsed[start] == 1)
    # Some tables give no target to a unit that only walks towards a tower.
    aim = table["target"][start - 1]
    walked &= (timeline.pace[start - 1] > 0) & ((aim == attacks.target) | (aim == NO_TARGET))
    distance = np.rint(timeline.distance(start, tower_row) / RANGE_BIN) * RANGE_BIN
    first = hits.where(np.diff(hits.attack, prepend=-1) != 0)
    delay = timeline.tick[first.row] - timeline.tick[start[first.attack]]
    timed = walked[first.attack] & (timeline.elapsed[first.row] == 1)
    for card in game.TOWER_CARDS:
        at_card = np.array([entity.card == card for entity in table.entities])[attacks.target]
        chosen = walked & at_card
        yield Readings("range", attacks.attacker[chosen], distance[chosen], f"at a {card}")
        chosen = timed & at_card[first.attack]
        yield Readings("first_hit", attacks.attacker[first.attack[chosen]], delay[chosen], f"at a {card}")
