"""The very unit-ticks on which an engine is wrong, in a form that a baseline can keep."""

from dataclasses import dataclass

import numpy as np

from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.script import Int32, Tick
from parity.model.table import Ints, Table, run_starts, spans
from parity.scoring.metrics import Verdicts

EXTRA = "engine_only"
# Each count that is held, with the column that it needs and the count that it is taken over.
HELD = {
    "exact": ("x", "recorded"),
    "within_250": ("x", "recorded"),
    **{scoring.count: (name, scoring.over) for name, scoring in OPTIONAL_SCORED.items()},
}
Stretch = tuple[Int32, Tick, Tick]  # a unit's number within its card, and the first and last tick


@dataclass(frozen=True, eq=False)
class UnitTicks:
    """A set of one card's unit-ticks."""

    ticks: Ints  # of the battle's frames
    keys: Ints  # sorted, each a unit's number times the number of frames, plus a frame

    @classmethod
    def of(cls, ticks: Ints, stretches: list[Stretch]) -> "UnitTicks":
        unit, first, last = np.array(stretches, np.int64).reshape(-1, 3).T
        start, stop = np.searchsorted(ticks, first), np.searchsorted(ticks, last, "right")
        return cls(ticks, np.unique(spans(unit * len(ticks) + start, np.maximum(stop - start, 0))))

    def stretches(self) -> list[Stretch]:
        unit, frame = np.divmod(self.keys, len(self.ticks))
        first = run_starts(unit, frame - np.arange(len(frame)))
        last = np.append(first, len(frame))[1:] - 1
        ends = (unit[first], self.ticks[frame[first]], self.ticks[frame[last]])
        return list(zip(*(values.tolist() for values in ends), strict=True))

    def __len__(self) -> int:
        return len(self.keys)

    def __sub__(self, other: "UnitTicks") -> "UnitTicks":
        return UnitTicks(self.ticks, np.setdiff1d(self.keys, other.keys, assume_unique=True))

    def first_tick(self) -> int:
        return int(self.ticks[(self.keys % len(self.ticks)).min()])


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


def _by_card(table: Table, rows: Ints, unit: Ints) -> dict[str, UnitTicks]:
    names, card = _cards(table)
    card, keys = card[table.entity[rows]], unit * len(table.ticks) + table.frame[rows]
    return {names[k]: UnitTicks(table.ticks, np.sort(keys[card == k])) for k in np.unique(card).tolist()}


def shortfalls(verdicts: Verdicts) -> dict[str, dict[str, UnitTicks]]:
    """By count and card. A count is left out if the recording or the engine does not give its column."""
    truth, engine, flags = verdicts.pairs.truth, verdicts.pairs.engine, verdicts.recorded
    numbers, found = _unit_numbers(truth), {}
    for count, (column, over) in HELD.items():
        if column in truth.columns and (column in engine.columns or not len(engine)):
            rows = np.flatnonzero(flags[over] & ~flags[count])
            found[count] = _by_card(truth, rows, numbers[truth.entity[rows]])
    # Units that only the engine has are not the same from run to run, so each frame numbers its own.
    rows, card = verdicts.pairs.lone_engine_rows, _cards(engine)[1][engine.entity]
    rows = rows[np.lexsort((engine.frame[rows], card[rows]))]
    found[EXTRA] = _by_card(engine, rows, _places(card[rows], engine.frame[rows]))
    return found
