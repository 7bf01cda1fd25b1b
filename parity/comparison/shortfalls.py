"""The very unit-ticks on which an engine is wrong, in a form that a baseline can keep.

A **stretch** is one unit's wrong frames in a row: (1, 40, 49) is a card's second unit from tick 40 to 49.
"""

import numpy as np

from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.table import Ints, Table, run_starts, spans
from parity.scoring.metrics import Verdicts

EXTRA = "engine_only"
# Each count that is held, with the column that it needs and the count that it is taken over.
HELD = {
    "exact": ("x", "recorded"),
    "within_250": ("x", "recorded"),
    **{scoring.count: (name, scoring.over) for name, scoring in OPTIONAL_SCORED.items()},
}
Stretch = tuple[int, int, int]


def shortfalls(verdicts: Verdicts) -> dict[str, dict[str, list[Stretch]]]:
    """By count and card. A count is left out if the recording or the engine does not give its column."""
    truth, engine, flags = verdicts.pairs.truth, verdicts.pairs.engine, verdicts.recorded
    numbers, found = _unit_numbers(truth), {}
    for count, (column, over) in HELD.items():
        if column in truth.columns and (column in engine.columns or not len(engine)):
            rows = np.flatnonzero(flags[over] & ~flags[count])
            found[count] = _stretches(truth, rows, numbers[truth.entity[rows]])
    # Units that only the engine has are not the same from run to run, so each frame numbers its own.
    rows, card = verdicts.pairs.lone_engine_rows, _cards(engine)[1][engine.entity]
    rows = rows[np.lexsort((engine.frame[rows], card[rows]))]
    found[EXTRA] = _stretches(engine, rows, _places(card[rows], engine.frame[rows]))
    return found


def only_in(these: list[Stretch], others: list[Stretch], ticks: Ints) -> Ints:
    """The tick of each unit-tick that is in `these` and not in the `others`. `ticks` are the battle's frames."""

    def numbered(stretches: list[Stretch]) -> Ints:
        unit, first, last = np.array(stretches, np.int64).reshape(-1, 3).T
        start, stop = np.searchsorted(ticks, first), np.searchsorted(ticks, last, "right")
        return spans(unit * len(ticks) + start, np.maximum(stop - start, 0))

    return ticks[np.setdiff1d(numbered(these), numbered(others)) % len(ticks)]


def _stretches(table: Table, rows: Ints, unit: Ints) -> dict[str, list[Stretch]]:
    """Of some rows, by card. `unit` is each row's unit's number within its card."""
    names, card = _cards(table)
    card, frame = card[table.entity[rows]], table.frame[rows]
    order = np.lexsort((frame, unit, card))
    card, unit, frame = card[order], unit[order], frame[order]
    first = run_starts(card, unit, frame - np.arange(len(frame)))
    last = np.append(first, len(frame))[1:] - 1
    found: dict[str, list[Stretch]] = {}
    columns = card[first], unit[first], table.ticks[frame[first]], table.ticks[frame[last]]
    for k, number, start, end in np.column_stack(columns).tolist():
        found.setdefault(names[k], []).append((number, start, end))
    return found


def _places(*sorted_keys: Ints) -> Ints:
    """Each row's place in its run of equal keys."""
    starts = run_starts(*sorted_keys)
    count = len(sorted_keys[0])
    return np.arange(count) - np.repeat(starts, np.diff(starts, append=count))


def _cards(table: Table) -> tuple[list[str], Ints]:
    names, card = np.unique(np.array([entity.card for entity in table.entities], str), return_inverse=True)
    return names.tolist(), card


def _unit_numbers(truth: Table) -> Ints:
    """By birth, and not by the unit's name, which another card table may change."""
    first, card = truth.bounds[:-1], _cards(truth)[1]
    order = np.lexsort((truth["y"][first], truth["x"][first], truth.frame[first], card))
    numbers = np.empty(len(order), np.int64)
    numbers[order] = _places(card[order])
    return numbers
