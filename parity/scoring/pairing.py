"""Pairs recorded entities with the engine's: once for each life, and once on each frame.

Both tables have the same frames. Entities pair only within one side and card, like with like.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parity.model import game
from parity.model.script import Group
from parity.model.table import Ints, Table, padded
from parity.scoring.assign import assign_blocks, distance, solve

BIRTH_TICK = game.TILE  # a tick between two births weighs as much as a tile between them
APART = 2 * game.HEIGHT  # distances count up to this
LATER_FRAMES = (10, 40)
LATER_CAP = 2000
# Each weight outweighs the lesser terms of a hundred pairs together.
HP_WEIGHT, PLACE_WEIGHT = 2**19, 2**26


@dataclass(frozen=True, eq=False)
class Pairs:
    truth: Table
    engine: Table
    mate: Ints  # for each recorded row, the engine's row on that frame, or -1
    partner: Ints  # for each recorded entity, the engine's for life, or -1; all -1 in a per-tick pairing

    @cached_property
    def lone_engine_rows(self) -> Ints:
        taken = np.zeros(len(self.engine) + 1, bool)
        taken[self.mate] = True
        return np.flatnonzero(~taken[:-1])

    @cached_property
    def partner_of_engine(self) -> Ints:
        inverse = np.full(len(self.engine.entities) + 1, -1)
        inverse[self.partner] = np.arange(len(self.partner))
        return inverse[:-1]


def classes(truth: Table, engine: Table, aliases: Mapping[str, str]) -> tuple[Ints, Ints]:
    """For each entity of both tables, a number that it shares with those it may pair with."""
    both = [(table, k, entity) for table in (truth, engine) for k, entity in enumerate(table.entities)]
    named: dict[tuple[int, str], bool] = defaultdict(lambda: True)
    kinded: dict[tuple[int, str], bool] = defaultdict(lambda: True)
    for _, _, entity in both:
        named[entity.side, entity.card] &= entity.unit is not None
        kinded[entity.side, entity.card] &= entity.kind is not None
    numbers: dict[object, int] = {}
    result = []
    for table, k, entity in both:
        group = (entity.side, entity.card)
        like: object = entity.kind if kinded[group] else None
        if entity.is_tower:
            row = table.bounds[k]
            like = (int(table["x"][row]) * 3 // game.WIDTH, int(table["y"][row]) * 2 // game.HEIGHT)
        elif named[group]:
            like = aliases.get(entity.unit or "", entity.unit)
        result.append(numbers.setdefault((group, like), len(numbers)))
    numbered = np.array(result, np.int32)
    return numbered[: len(truth.entities)], numbered[len(truth.entities) :]


def _nearest_row(table: Table, entity: Ints, frame: Ints) -> Ints:
    """An entity's row on a frame; its first before it is born, and its last after it is gone."""
    first, last = table.bounds[entity], table.bounds[entity + 1] - 1
    row = table.row_at(entity, frame)
    return np.where(row >= 0, row, np.where(frame < table.frame[first], first, last))


def _life_costs(truth: Table, engine: Table, t: Ints, e: Ints) -> Ints:
    """The cost of each proposed pair: below 0 if it may pair, and 0, the cost of no pair, if not."""
    first = truth.bounds[t]
    frame = truth.frame[first]
    gap = np.abs(truth.ticks[frame] - engine.ticks[engine.frame[engine.bounds[e]]]).astype(np.int64)
    gap[truth.is_tower[t]] = 0

    def apart(rows: Ints, others: Ints) -> Ints:
        return distance(truth["x"][rows] - engine["x"][others], truth["y"][rows] - engine["y"][others])

    there = _nearest_row(engine, e, frame)
    place = gap * BIRTH_TICK + np.minimum(apart(first, there), APART)
    cost = (place - game.LIFE_WINDOW * BIRTH_TICK - APART - 1) * PLACE_WEIGHT
    cost += (truth["hp"][first] != engine["hp"][there]) * HP_WEIGHT
    # Units born on one point with one hp are told apart by where they go, and where they end.
    ends = (truth.bounds[t + 1] - 1, engine.bounds[e + 1] - 1)
    for rows in (*(np.minimum(first + step, ends[0]) for step in LATER_FRAMES), ends[0]):
        cost += np.minimum(apart(rows, _nearest_row(engine, e, truth.frame[rows])), LATER_CAP)
    cost += truth.frame[ends[0]] != engine.frame[ends[1]]
    return np.where(gap <= game.LIFE_WINDOW, cost, 0)


def pair_lives(truth: Table, engine: Table, kinds: tuple[Ints, Ints]) -> Pairs:
    partner = np.full(len(truth.entities), -1)
    members = [(np.flatnonzero(kinds[0] == k), np.flatnonzero(kinds[1] == k)) for k in np.intersect1d(*kinds)]
    if members:
        t = np.concatenate([np.repeat(mine, len(theirs)) for mine, theirs in members])
        e = np.concatenate([np.tile(theirs, len(mine)) for mine, theirs in members])
        sizes = np.cumsum([len(mine) * len(theirs) for mine, theirs in members])
        for (mine, theirs), flat in zip(
            members, np.split(_life_costs(truth, engine, t, e), sizes[:-1]), strict=True
        ):
            cost = flat.reshape(len(mine), len(theirs))
            if len(mine) <= len(theirs):
                rows, columns = np.arange(len(mine)), solve(cost[None])[0]
            else:
                rows, columns = solve(cost.T[None])[0], np.arange(len(theirs))
            allowed = cost[rows, columns] < 0
            partner[mine[rows[allowed]]] = theirs[columns[allowed]]
    return Pairs(truth, engine, engine.row_at(partner[truth.entity], truth.frame), partner)


def pair_ticks(life: Pairs, kinds: tuple[Ints, Ints]) -> Pairs:
    truth, engine = life.truth, life.engine
    # Classes that only one table has share one number for each table, so that blocks stay few.
    shared = np.intersect1d(*kinds)
    blocks = []
    for spare, (table, kind) in enumerate(zip((truth, engine), kinds, strict=True)):
        number = np.where(np.isin(kind, shared), np.searchsorted(shared, kind), len(shared) + spare)
        blocks.append((number * len(table.ticks))[table.entity] + table.frame)
    mate = assign_blocks(
        blocks[0], (truth["x"], truth["y"]), blocks[1], (engine["x"], engine["y"]), life.mate
    )
    return Pairs(truth, engine, mate, np.full(len(truth.entities), -1))


def _unseen(life: Pairs) -> Ints:
    """The engine's rows from before the recording first shows their partner, where it could not have.

    A capture shows some groups late, and shows nothing that stands outside the arena.
    """
    truth, engine, rows = life.truth, life.engine, life.lone_engine_rows
    owner = life.partner_of_engine[engine.entity[rows]]
    shown = padded(truth.frame[truth.bounds[:-1]], -1)[owner]
    born = np.array([2**30 if entity.born is None else entity.born for entity in truth.entities] + [0])[owner]
    x, y = engine["x"][rows], engine["y"][rows]
    outside = (x < 0) | (y < 0) | (x > game.WIDTH) | (y > game.HEIGHT)
    return rows[(engine.frame[rows] < shown) & (outside | (engine.ticks[engine.frame[rows]] >= born))]


def pair(
    truth: Table, engine: Table, aliases: Mapping[str, str], tracked: Sequence[Group] | None
) -> tuple[Pairs, Pairs]:
    """The per-tick pairs and the for-life pairs, over the part of the engine's table that is scored."""
    if tracked is not None:
        groups = {(group.side, group.card) for group in tracked}
        followed = np.array([(entity.side, entity.card) in groups for entity in engine.entities], bool)
        engine = engine.select(followed[engine.entity])
    while True:
        kinds = classes(truth, engine, aliases)
        life = pair_lives(truth, engine, kinds)
        unseen = _unseen(life)
        if not len(unseen):
            return pair_ticks(life, kinds), life
        engine = engine.select(np.delete(np.arange(len(engine)), unseen))
