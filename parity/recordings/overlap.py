"""Finds the entities that two tables of one battle share, by where they stand on the ticks that both have."""

import numpy as np

from parity.model.table import Ints, Table, spans

AXIS_BITS = 20
CROWD = 8  # entities on one point that are tried for each other


def places(table: Table) -> Ints:
    """Each row's tick, side and point, as one number."""
    side = np.array([entity.side for entity in table.entities], np.int64)[table.entity]
    tick = table.ticks[table.frame].astype(np.int64)
    x, y = (table[axis].astype(np.int64) % 2**AXIS_BITS for axis in "xy")
    return np.asarray((2 * tick + side) << 2 * AXIS_BITS | x << AXIS_BITS | y)


def tick_of(place: Ints) -> Ints:
    return place >> (2 * AXIS_BITS + 1)


def coinciding_rows(a: Table, b: Table) -> tuple[Ints, Ints]:
    """The pairs of rows, one of each table, with one tick, side, point and card."""
    wanted, offered = places(a), places(b)
    order = np.argsort(offered, kind="stable")
    starts = np.searchsorted(offered[order], wanted)
    counts = np.minimum(np.searchsorted(offered[order], wanted, "right") - starts, CROWD)
    rows_a, rows_b = np.repeat(np.arange(len(a)), counts), order[spans(starts, counts)]
    _, card = np.unique([entity.card for entity in (*a.entities, *b.entities)], return_inverse=True)
    alike = card[a.entity[rows_a]] == card[len(a.entities) + b.entity[rows_b]]
    return rows_a[alike], rows_b[alike]


def shared_entities(a: Table, b: Table) -> list[tuple[int, int]]:
    """Pairs that are one entity. Where a table has a life in two parts, each part is paired with it."""
    rows_a, rows_b = coinciding_rows(a, b)
    # A rider and its mount stand on one point, and what else their rows say tells them apart.
    likeness = 1 + sum(a[name][rows_a] == b[name][rows_b] for name in ("hp", "max_hp", "state", "path_n"))
    likeness += (a["target"][rows_a] >= 0) == (b["target"][rows_b] >= 0)
    keys = a.entity[rows_a].astype(np.int64) * len(b.entities) + b.entity[rows_b]
    pairs, pair = np.unique(keys, return_inverse=True)
    ranked = pairs[np.argsort(-np.bincount(pair, likeness), kind="stable")]
    ticks_a, ticks_b = (_ticks_of_entities(table) for table in (a, b))
    # The ticks on which an entity has a counterpart already.
    taken_a: list[set[int]] = [set() for _ in a.entities]
    taken_b: list[set[int]] = [set() for _ in b.entities]
    shared = []
    for key in ranked.tolist():
        one, other = divmod(key, len(b.entities))
        if taken_a[one].isdisjoint(ticks_b[other]) and taken_b[other].isdisjoint(ticks_a[one]):
            taken_a[one].update(ticks_b[other])
            taken_b[other].update(ticks_a[one])
            shared.append((one, other))
    return shared


def _ticks_of_entities(table: Table) -> list[list[int]]:
    return [ticks.tolist() for ticks in np.split(table.ticks[table.frame], table.bounds[1:-1])]
