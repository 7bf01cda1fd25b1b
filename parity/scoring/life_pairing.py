"""Chooses, for each recorded entity, the engine's entity that is the same unit for its whole life."""

from typing import NamedTuple

import numpy as np

from parity.model import game
from parity.model.table import Ints, Table
from parity.scoring.assign import BATCH, distance, solve

BIRTH_TICK = game.TILE  # a tick between two births weighs as much as a tile between them
APART = 2 * game.HEIGHT  # distances count up to this
LATER_FRAMES = (10, 40)
NOISY_FRAMES = range(0, 60, 4)  # enough for noise to even out
LATER_CAP = 2000
# Each weight outweighs the lesser terms of a hundred pairs together.
HP_WEIGHT, PLACE_WEIGHT = 2**19, 2**26
EXACT_PAIRS = 2000 * 2000  # the most possible pairs of one class that are all weighed against each other

Members = tuple[Ints, Ints]  # the recorded entities and the engine's of one class


class Ties(NamedTuple):
    """How units that are born alike are told apart."""

    by_hp: bool  # by their later hp too
    tolerance: int  # first points this close may be one, as the recording is noisy


def _nearest_row(table: Table, entity: Ints, frame: Ints) -> Ints:
    """An entity's row on a frame; its first before it is born, and its last after it is gone."""
    first, last = table.bounds[entity], table.bounds[entity + 1] - 1
    row = table.row_at(entity, frame)
    return np.where(row >= 0, row, np.where(frame < table.frame[first], first, last))


def _batch_costs(truth: Table, engine: Table, recorded: Ints, played: Ints, ties: Ties) -> Ints:
    first = truth.bounds[recorded]
    seen_first, seen_last = (ticks[recorded] for ticks in truth.seen_ticks)
    earliest, latest = (ticks[recorded] for ticks in truth.possible_ticks)
    born, gone = (ticks[played] for ticks in engine.seen_ticks)
    # A unit that is only partly seen was born at some time between its earliest tick and its first row.
    gap = np.maximum(np.maximum(born - seen_first, earliest - born), 0).astype(np.int64)
    gap = np.maximum(gap, (seen_first - gone) * truth.partly_seen[recorded])
    gap[truth.is_tower[recorded]] = 0

    def apart(rows: Ints, others: Ints) -> Ints:
        return distance(truth["x"][rows] - engine["x"][others], truth["y"][rows] - engine["y"][others])

    there = _nearest_row(engine, played, truth.frame[first])
    place = gap * BIRTH_TICK + np.clip(apart(first, there) - ties.tolerance, 0, APART)
    cost = (place - game.LIFE_WINDOW * BIRTH_TICK - APART - 1) * PLACE_WEIGHT
    cost += (truth["hp"][first] != engine["hp"][there]) * HP_WEIGHT
    # Units born on one point with one hp are told apart by where they go, how they fare and where they end.
    last = truth.bounds[recorded + 1] - 1
    steps, unlike = NOISY_FRAMES if ties.tolerance else LATER_FRAMES, 1 + ties.tolerance
    for rows in (*(np.minimum(first + step, last) for step in steps), last):
        others = _nearest_row(engine, played, truth.frame[rows])
        cost += np.minimum(apart(rows, others), LATER_CAP)
        if ties.by_hp:
            cost += unlike * (truth["hp"][rows] != engine["hp"][others])
    cost += unlike * ((gone < seen_last) | (gone > latest))
    return np.where(gap <= game.LIFE_WINDOW, cost, 0)


def _costs(truth: Table, engine: Table, recorded: Ints, played: Ints, ties: Ties) -> Ints:
    """The cost of each proposed pair: below 0 if it may pair, and 0, the cost of no pair, if not."""
    batches = (slice(start, start + BATCH) for start in range(0, len(recorded), BATCH))
    return np.concatenate([_batch_costs(truth, engine, recorded[k], played[k], ties) for k in batches])


def _pair_neighbours(truth: Table, engine: Table, members: Members, partner: Ints, ties: Ties) -> Members:
    """Pairs a class too large for the exact assignment, cheapest first among near births. Gives the rest."""
    from scipy.spatial import KDTree  # slow to import, and no real battle needs it

    def births(table: Table, entities: Ints) -> Ints:
        rows = table.bounds[entities]
        return np.stack([table["x"][rows], table["y"][rows], table.seen_ticks[0][entities] * BIRTH_TICK], 1)

    recorded, played = members
    while len(recorded) * len(played) > EXACT_PAIRS:
        count = min(BATCH // len(recorded), len(played))
        near = KDTree(births(engine, played)).query(births(truth, recorded), count)[1]
        proposed = np.repeat(recorded, count), played[np.ravel(near)]
        cost = _costs(truth, engine, *proposed, ties)
        order = np.argsort(cost, kind="stable")[: np.count_nonzero(cost)]
        chosen: dict[int, int] = {}
        taken = set()
        for entity, candidate in zip(*(entities[order].tolist() for entities in proposed), strict=True):
            if entity not in chosen and candidate not in taken:
                chosen[entity] = candidate
                taken.add(candidate)
        partner[list(chosen)] = list(chosen.values())
        hopeful = np.unique(proposed[0][order])  # the others have no birth near enough to pair with
        recorded, played = hopeful[partner[hopeful] < 0], np.setdiff1d(played, list(taken))
    return recorded, played


def _pair_exactly(truth: Table, engine: Table, classes: list[Members], partner: Ints, ties: Ties) -> None:
    costs = _costs(
        truth,
        engine,
        np.concatenate([np.repeat(recorded, len(played)) for recorded, played in classes]),
        np.concatenate([np.tile(played, len(recorded)) for recorded, played in classes]),
        ties,
    )
    ends = np.cumsum([len(recorded) * len(played) for recorded, played in classes])
    for (recorded, played), flat in zip(classes, np.split(costs, ends[:-1]), strict=True):
        cost = flat.reshape(len(recorded), len(played))
        if len(recorded) <= len(played):
            rows, columns = np.arange(len(recorded)), solve(cost[None])[0]
        else:
            rows, columns = solve(cost.T[None])[0], np.arange(len(played))
        allowed = cost[rows, columns] < 0
        partner[recorded[rows[allowed]]] = played[columns[allowed]]


def partners(truth: Table, engine: Table, kinds: tuple[Ints, Ints], ties: Ties) -> Ints:
    """For each recorded entity, the engine's of the same class, or -1."""
    partner = np.full(len(truth.entities), -1)
    waiting: list[Members] = []  # small classes are costed together, which is faster
    pairs = 0
    for kind in np.intersect1d(*kinds):
        members = np.flatnonzero(kinds[0] == kind), np.flatnonzero(kinds[1] == kind)
        if len(members[0]) * len(members[1]) > EXACT_PAIRS:
            members = _pair_neighbours(truth, engine, members, partner, ties)
        if size := len(members[0]) * len(members[1]):
            waiting.append(members)
            pairs += size
        if pairs > BATCH:
            _pair_exactly(truth, engine, waiting, partner, ties)
            waiting, pairs = [], 0
    if waiting:
        _pair_exactly(truth, engine, waiting, partner, ties)
    return partner
