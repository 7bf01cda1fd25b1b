"""Lets one of the engine's units stand for two recorded entities that may be one.

A Skeleton's id changes while the recorder has lost sight of it. No row tells that from one Skeleton dying and another
being spawned, so the truth holds two. Where a single engine's unit is on the very point of the first's last row and
of the second's first, it is cut in two, and each half pairs with one.
"""

from collections import defaultdict

import numpy as np

from parity.model.table import Ints, Table


def _units_under(truth: Table, engine: Table, kinds: tuple[Ints, Ints], rows: Ints) -> list[int]:
    """For each entity's row, the engine's like unit on its very point; -1 unless there is just one."""

    def marks(table: Table, kind: Ints, chosen: Ints) -> list[tuple[int, ...]]:
        columns = (kind[table.entity[chosen]], table.frame[chosen], table["x"][chosen], table["y"][chosen])
        return list(zip(*(column.tolist() for column in columns), strict=True))

    near = np.flatnonzero(np.isin(engine.frame, truth.frame[rows]) & np.isin(engine["x"], truth["x"][rows]))
    there = defaultdict(list)
    for mark, unit in zip(marks(engine, kinds[1], near), engine.entity[near].tolist(), strict=True):
        there[mark].append(unit)
    return [there[mark][0] if len(there[mark]) == 1 else -1 for mark in marks(truth, kinds[0], rows)]


def cut_at_handovers(truth: Table, engine: Table, kinds: tuple[Ints, Ints]) -> Table:
    (first, last), (earliest, latest) = truth.seen_ticks, truth.possible_ticks
    ends = defaultdict(list)
    for entity, unit in enumerate(_units_under(truth, engine, kinds, truth.bounds[1:] - 1)):
        ends[unit].append(entity)
    cuts = sorted(
        (min(int(first[second]), int(latest[before]) + 1), unit)
        for second, unit in enumerate(_units_under(truth, engine, kinds, truth.bounds[:-1]))
        if unit >= 0
        for before in ends[unit]
        if last[before] < first[second] and earliest[second] <= latest[before]
    )
    if not cuts:
        return engine
    entities, owner, target = list(engine.entities), engine.entity.copy(), engine["target"].copy()
    ticks = engine.ticks[engine.frame]
    for tick, unit in cuts:
        owner[(engine.entity == unit) & (ticks >= tick)] = len(entities)
        target[(engine["target"] == unit) & (ticks >= tick)] = len(entities)
        entities.append(entities[unit])
    return Table.build(engine.ticks, entities, owner, engine.frame, {**engine.columns, "target": target})
