"""A table read one entity at a time: where it stood, whom it aimed at, and what it lost."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from parity.hits.fighters import fighters_of
from parity.hits.reach import DRIFT
from parity.model import game
from parity.model.arms import Arms, Weapon
from parity.model.script import Play
from parity.model.table import ABSENT, Ints, Table, one_by_one, run_starts

Point = tuple[int, int]
STEP = 150  # the most that a walker and its attacker part in a tick
MARGIN = 300  # on every length, for pushes and for where a shot starts
CHASE = 1500  # how far beyond its reach an attack that has begun still lands
JITTER = 2  # ticks by which a hit may miss its reckoned moment


class Victim(NamedTuple):
    """An entity as it was last seen before a frame. Its time is from `after` one tick, up to and `by` another."""

    entity: int
    hp: int
    target: int
    point: Point
    after: int
    by: int
    slack: int  # how far from its point a hit may have touched it
    decay: int  # the most that age alone takes from it in its time

    def is_open_to(self, first: float, last: float) -> bool:
        """Whether a hit that lands between two ticks may fall in its time."""
        return first <= self.by and last > self.after


class Aim(NamedTuple):
    """A stretch of ticks in which an entity keeps one target, and either attacks it or does not."""

    entity: int
    target: int
    attacking: bool
    first: int
    last: int


class Battlefield:
    def __init__(self, table: Table, plays: Sequence[Play], arms: Arms | None) -> None:
        self.entities, self.fighters = table.entities, fighters_of(table, plays, arms)
        self.ticks: list[int] = table.ticks.tolist()
        # By entity: its first tick, the last on which it may be alive, and the first frame on which it is not.
        self.born: list[int] = table.seen_ticks[0].tolist()
        self.last: list[int] = table.possible_ticks[1].tolist()
        self.gone: list[int] = frames_gone(table).tolist()
        self._bounds: list[int] = table.bounds.tolist()
        self._tick = one_by_one(table.ticks.take(table.frame))
        self._x, self._y, self._hp, self._max_hp, self._target = (
            one_by_one(table[name]) for name in ("x", "y", "hp", "max_hp", "target")
        )
        self._aims: list[list[Aim]] = [[] for _ in table.entities]
        for aim in _aims_of(table):
            self._aims[aim.entity].append(aim)
        self.targets = [{aim.target for aim in aims} for aims in self._aims]  # all that each ever has

    def _row(self, entity: int, tick: float) -> int:
        """Its last row on or before a tick, or else its first."""
        return bisect_right(self._tick, tick, self._bounds[entity] + 1, self._bounds[entity + 1]) - 1

    def point(self, entity: int, tick: float) -> Point:
        row = self._row(entity, tick)
        return self._x[row], self._y[row]

    def apart(self, entity: int, victim: Victim) -> float:
        return math.dist(self.point(entity, victim.after), victim.point)

    def victim(self, entity: int, frame: int) -> Victim:
        fighter, by = self.fighters[entity], self.ticks[frame]
        row = self._row(entity, by - 1)
        after = min(self._tick[row], self.ticks[max(frame - 1, 0)])
        slack = fighter.radius + MARGIN + STEP * min(by - after, game.MAX_FRAME_GAP)
        is_lit = fighter.fuse and any(aim.attacking for aim in self.aims(entity, 0, by))
        lifetime = fighter.fuse if is_lit else fighter.lifetime
        decay = max(self._max_hp[row], fighter.hp) * (by - after) // lifetime + 1 if lifetime else 0
        point = self._x[row], self._y[row]
        return Victim(entity, self._hp[row], self._target[row], point, after, by, slack, decay)

    def aims(self, entity: int, first: float, last: float) -> Iterator[Aim]:
        """Those between two ticks, the latest first."""
        for aim in reversed(self._aims[entity]):
            if aim.last < first:
                return
            if aim.first <= last:
                yield aim

    def amounts(self, weapon: Weapon, entity: int) -> tuple[int, ...]:
        """What one hit of a weapon may take from an entity."""
        if self.entities[entity].is_tower:
            return weapon.on_towers or weapon.amounts
        if self.entities[entity].kind == "building":
            return weapon.on_buildings or weapon.amounts
        return weapon.amounts

    def losses(self, entity: int, after: int, by: int) -> list[int]:
        """What it lost on each frame whose time since the one before holds any of those ticks."""
        first, end = self._row(entity, after), self._bounds[entity + 1]
        last = min(bisect_left(self._tick, by, first, end), end - 1)
        return [self._hp[row] - self._hp[row + 1] for row in range(first, last)]

    def was_hit_with(self, weapon: Weapon, entity: int, after: int, by: int) -> bool:
        """Whether an entity lost about what a weapon takes in those ticks, or died in them."""
        if after <= self.last[entity] < by:
            return True
        losses, amounts = self.losses(entity, after, by), self.amounts(weapon, entity)
        return any(abs(lost - amount) <= DRIFT * amount for lost in losses for amount in amounts)

    def was_hurt_beside(self, entity: int, victim: Victim) -> bool:
        """Whether another entity lost any hp, or died, in the victim's time."""
        died = victim.after <= self.last[entity] < victim.by
        return died or any(lost > 0 for lost in self.losses(entity, victim.after, victim.by))


def frames_gone(table: Table) -> Ints:
    """For each entity, the first frame on which it is known to be dead; past the last frame if there is none."""
    return np.searchsorted(table.ticks, table.possible_ticks[1], side="right")


def _aims_of(table: Table) -> Iterator[Aim]:
    """Where a table gives no state, whatever has a target attacks it."""
    attacking = np.isin(table["state"], (game.ATTACKING, ABSENT))
    starts = run_starts(table.entity, table["target"], attacking)
    ends = np.append(starts, len(table))[1:] - 1
    first, last = (table.ticks[table.frame[rows]] for rows in (starts, ends))
    columns = table.entity[starts], table["target"][starts], attacking[starts], first, last
    return (aim for aim in map(Aim, *(column.tolist() for column in columns)) if aim.target >= 0)
