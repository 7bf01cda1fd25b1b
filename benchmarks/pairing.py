"""Per-tick pairing against a plain scipy loop, and against py-motmetrics, on the battles of a saved run."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

from parity.execution.runs.saved import SavedRun
from parity.model.table import Table, run_starts
from parity.scoring.pairing import classes, pair_lives, pair_ticks

MOT_BATTLES = 2  # py-motmetrics takes seconds over one


def blocks(table: Table) -> dict[tuple[int, int, str], np.ndarray]:
    """The rows of each tick, side and card."""
    names = sorted({(entity.side, entity.card) for entity in table.entities})
    group = np.array([names.index((entity.side, entity.card)) for entity in table.entities], int)[
        table.entity
    ]
    order = np.lexsort((group, table.frame))
    starts = run_starts(table.frame[order], group[order])
    keys = zip(table.frame[order[starts]].tolist(), group[order[starts]].tolist(), strict=True)
    return {
        (frame, *names[k]): rows for (frame, k), rows in zip(keys, np.split(order, starts[1:]), strict=False)
    }


def costs(
    truth: Table, engine: Table
) -> Iterator[tuple[tuple[int, int, str], np.ndarray, np.ndarray, np.ndarray]]:
    engine_blocks, tx, ty, ex, ey = blocks(engine), truth["x"], truth["y"], engine["x"], engine["y"]
    for key, a in blocks(truth).items():
        if (b := engine_blocks.get(key)) is not None:
            yield key, a, b, np.hypot(tx[a, None] - ex[b], ty[a, None] - ey[b])


def plain(truth: Table, engine: Table) -> None:
    mate = np.full(len(truth), -1)
    for _, a, b, cost in costs(truth, engine):
        rows, columns = linear_sum_assignment(cost)
        mate[a[rows]] = b[columns]


def motmetrics(truth: Table, engine: Table) -> None:
    from motmetrics import MOTAccumulator

    accumulators: dict[tuple[int, str], MOTAccumulator] = {}
    for (frame, side, card), a, b, cost in costs(truth, engine):
        if (side, card) not in accumulators:
            accumulators[side, card] = MOTAccumulator()
        accumulators[side, card].update(truth.entity[a], engine.entity[b], cost, frameid=frame)


def vectorised(truth: Table, engine: Table) -> None:
    """The for-life pairing is timed too, since the per-tick one settles its ties by it."""
    truth, engine = (
        Table(t.ticks, t.entities, t.entity, t.frame, t.columns) for t in (truth, engine)
    )  # nothing cached
    kinds = classes(truth, engine, {})
    pair_ticks(pair_lives(truth, engine, kinds), kinds)


def seconds(pairing: Callable[[Table, Table], None], tables: list[tuple[Table, Table]]) -> float:
    tries = []
    for _ in range(2):
        start = time.perf_counter()
        for truth, engine in tables:
            pairing(truth, engine)
        tries.append(time.perf_counter() - start)
    return min(tries)


def ratios(saved: SavedRun) -> list[tuple[str, str, str]]:
    battles = saved.run.scored()
    whole = [(life.truth, life.engine) for life in (saved.pairs(battle).life for battle in battles)]
    units = [(a.select(~a.is_tower[a.entity]), b.select(~b.is_tower[b.entity])) for a, b in whole]
    rows = []
    for label, tables, part in (("with towers", whole, "all"), ("without towers", units, "no_towers")):
        fast, slow = seconds(vectorised, tables), seconds(plain, tables)
        rate = sum(getattr(battle.counts["tick"], part)["unit_ticks"] for battle in battles) / fast / 1e6
        rows.append(
            (
                f"scipy loop / our pairing, {label}",
                f"{slow / fast:.1f}",
                f"{slow:.2f} s / {fast:.2f} s; {rate:.1f} M unit-ticks/s",
            )
        )
    fast, slow = (seconds(pairing, whole[:MOT_BATTLES]) for pairing in (vectorised, motmetrics))
    return [
        *rows,
        (
            f"py-motmetrics / our pairing, {MOT_BATTLES} battles",
            f"{slow / fast:.0f}",
            f"{slow:.2f} s / {fast:.3f} s",
        ),
    ]
