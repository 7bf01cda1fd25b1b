"""What the recording and the engine did on a fault's occurrences: its chart, and the ratio of its steps."""

from collections.abc import Mapping, Sequence

import numpy as np

from parity.model.findings import Clause, Profile
from parity.model.table import ABSENT, Ints, Mask

# By the column, which the rows have as `recorded_*` and `engine_*`.
MEASURES = {"step": "step a tick", "lost": "hp lost", "path_n": "nodes left"}
SHARE_WRONG = "rows wrong, %"  # where none of those tells
MEASURED = [source + name for name in MEASURES for source in ("recorded_", "engine_")]
MOST = 0.8  # of the wrong rows
BINS = 24
SAME_RATIO = 0.04


def _both(values: Mapping[str, Ints], name: str) -> tuple[Ints, Ints, Mask]:
    recorded, engine = values[f"recorded_{name}"], values[f"engine_{name}"]
    return recorded, engine, (recorded != ABSENT) & (engine != ABSENT)


def step_ratio(values: Mapping[str, Ints], wrong: Mask) -> float | None:
    """Engine / recorded, if most wrong rows share one that rounding does not hide."""
    recorded, engine, known = _both(values, "step")
    rows = wrong & known & (recorded > 0)
    ratios = engine[rows] / recorded[rows]
    middle = float(np.median(ratios)) if len(ratios) else 1
    shared = np.count_nonzero(np.abs(ratios - middle) <= SAME_RATIO) >= MOST * wrong.sum()
    return middle if shared and abs(middle - 1) > SAME_RATIO else None


def _measure(values: Mapping[str, Ints], wrong: Mask) -> tuple[str, Ints, Ints, Mask]:
    """The first in which the engine is on one side of the recording on most wrong rows."""
    for name, title in MEASURES.items():
        recorded, engine, known = _both(values, name)
        over, under = ((wrong & known & side).sum() for side in (engine > recorded, engine < recorded))
        if max(over, under) >= MOST * wrong.sum():
            return title, recorded, engine, known
    return SHARE_WRONG, np.zeros(len(wrong), np.int64), np.where(wrong, 100, 0), np.ones(len(wrong), bool)


def profile(
    values: Mapping[str, Ints], wrong: Mask, when: Sequence[Clause], holds: Sequence[Mask]
) -> Profile | None:
    """Against the condition's first amount, on the rows that pass its other test. No bin spans the threshold."""
    clause = next((clause for clause in when if clause.op in (">=", "<")), None)
    if clause is None or not isinstance(clause.value, int):
        return None
    title, recorded, engine, rows = _measure(values, wrong)
    others = (passes for other, passes in zip(when, holds, strict=True) if other is not clause)
    rows = np.logical_and.reduce([rows, values[clause.column] != ABSENT, *others])
    at = values[clause.column][rows].astype(np.int64)
    if not len(at):
        return None
    width = max(int(np.ptp(at)) // BINS, 1)
    place = np.unique((at - clause.value) // width, return_inverse=True)[1]
    means = (np.bincount(place, column) / np.bincount(place) for column in (at, recorded[rows], engine[rows]))
    points = [(a, b, c) for a, b, c in zip(*(mean.round(1).tolist() for mean in means), strict=True)]
    return Profile(clause.column, clause.value, title, points)
