"""Each unit's history under the for-life pairing: its rows in both tables, and what differs on each frame."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from parity.model import game
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.table import (
    ABSENT,
    NO_TARGET,
    Ints,
    Mask,
    one_by_one,
    picked,
    run_starts,
    stable_order,
)
from parity.scoring.metrics import Verdicts
from parity.scoring.tracks import Tracks, targets_as_tracks

# What differs on a unit-tick is a set of these bits.
PRESENCE, POSITION = 1, 2
BITS = {name: 4 << k for k, name in enumerate(OPTIONAL_SCORED)}
HP, SHIELD, TARGET, PATH = BITS["hp"], BITS["shield"], BITS["target"], BITS["path_n"]
CONDUCT = POSITION | TARGET | PATH
# Of several bits, the first in this order names the difference.
COLUMN_NAMES = {PRESENCE: "presence", HP: "hp", TARGET: "target", POSITION: "position"}
COLUMN_NAMES |= {bit: name for name, bit in BITS.items()}
EVERY_ROW = slice(None)
RECORDED, ENGINE = SOURCES = 0, 1  # the two tables; `side` is always a player


class Body(NamedTuple):
    """One table's row. The target is a track."""

    x: int
    y: int
    hp: int
    max_hp: int
    target: int
    path_n: int
    state: int
    radius: int
    stun: int
    knockback: int
    buffs: int
    contact: int
    route: int
    goal: int
    shield: int

    @property
    def point(self) -> tuple[int, int]:
        return self.x, self.y

    @property
    def deploying(self) -> bool:
        return self.state in (game.DEPLOYING, game.WAITING)


class Moment(NamedTuple):
    """One track on one frame."""

    track: int
    frame: int
    recorded: Body | None
    engine: Body | None
    differs: int

    @property
    def bodies(self) -> list[Body]:
        return list(filter(None, (self.recorded, self.engine)))

    def on(self, source: int) -> Body | None:
        return self.engine if source == ENGINE else self.recorded


class History:
    def __init__(self, verdicts: Verdicts, tracks: Tracks) -> None:
        self.truth, self.engine = verdicts.pairs.truth, verdicts.pairs.engine
        self.tracks, self.entities, self.tolerance = tracks, tracks.entities, verdicts.pairs.tolerance
        self.ticks: list[int] = self.truth.ticks.tolist()
        marks = {
            PRESENCE: ~verdicts.recorded["both_alive"],
            POSITION: verdicts.differs("placed", "unit_ticks"),
        }
        marks |= {BITS[name]: verdicts.differs(s.count, s.over) for name, s in OPTIONAL_SCORED.items()}
        differs = np.add.reduce([marked * np.int32(bit) for bit, marked in marks.items()], dtype=np.int32)
        self.differs = picked(differs, tracks.recorded_rows, PRESENCE)
        self.apart = picked(verdicts.apart, tracks.recorded_rows, 0)
        self._track, self._frame, self.bits = map(one_by_one, (tracks.track, tracks.frame, self.differs))
        # By source: its table, its row for each of ours, and its targets as tracks.
        self._tables = self.truth, self.engine
        self._indexes = tracks.recorded_rows, tracks.engine_rows
        self._targets = self.truth["target"], targets_as_tracks(self.engine, tracks.of_engine)
        self._moments: dict[int, Moment] = {}

    @cached_property
    def _after_gap(self) -> Ints:
        """The rows that follow a gap in which the recording missed their unit."""
        track, frame = self.tracks.track, self.tracks.frame
        rows = np.flatnonzero((np.diff(track) == 0) & (np.diff(frame) > 1)) + 1
        partly_seen = np.array([entity.may_live is not None for entity in self.entities], bool)
        rows = rows[partly_seen[track[rows]]]
        first, last = (ticks[track[rows]] for ticks in self.truth.possible_ticks)
        missed_from, missed_until = self.truth.ticks[frame[rows - 1] + 1], self.truth.ticks[frame[rows] - 1]
        return np.asarray(rows[(first <= missed_from) & (missed_until <= last)])

    @cached_property
    def _place(self) -> Ints:
        """Each row's frame, numbered without such gaps, so that a stretch goes on across one."""
        frame, later = self.tracks.frame, self._after_gap
        missed = np.zeros(len(frame), np.int64)
        missed[later] = frame[later] - frame[later - 1] - 1
        return np.asarray(frame - np.cumsum(missed))

    def stretches_of(self, marked: Mask) -> tuple[Ints, Ints]:
        """The first and last row of each unbroken stretch of marked rows."""
        rows = np.flatnonzero(marked)
        steady = np.arange(len(rows))
        starts = run_starts(self.tracks.track[rows], rows - steady, self._place[rows] - steady)
        return rows[starts], rows[np.roll(starts, -1) - 1]

    def _values(self, source: int, name: str) -> Ints:
        return self._targets[source] if name == "target" else self._tables[source][name]

    def column(self, source: int, name: str, rows: Ints | slice = EVERY_ROW) -> Ints:
        """One table's values on some rows of `differs`. A target is a track."""
        return picked(self._values(source, name), self._indexes[source][rows], ABSENT)

    def has_row(self, source: int) -> Mask:
        return self._indexes[source] >= 0

    @cached_property
    def bounds(self) -> list[int]:
        return list(np.searchsorted(self.tracks.track, np.arange(len(self.entities) + 1)).tolist())

    @cached_property
    def _by_frame(self) -> tuple[Ints, list[int]]:
        order = stable_order(self.tracks.frame)
        return order, np.searchsorted(self.tracks.frame[order], np.arange(len(self.ticks) + 1)).tolist()

    @cached_property
    def _cells(self) -> list[tuple[list[Sequence[int]], Sequence[int]]]:
        """Of each table: its columns in the order of `Body`, and its row for each of ours."""
        return [
            ([one_by_one(self._values(source, name)) for name in Body._fields], one_by_one(index))
            for source, index in enumerate(self._indexes)
        ]

    def moment(self, row: int) -> Moment:
        if row not in self._moments:
            recorded, engine = (
                Body._make(map(itemgetter(index[row]), cells)) if index[row] >= 0 else None
                for cells, index in self._cells
            )
            self._moments[row] = Moment(self._track[row], self._frame[row], recorded, engine, self.bits[row])
        return self._moments[row]

    def moments(self, rows: slice) -> list[Moment]:
        return list(map(self.moment, range(rows.start, rows.stop)))

    def rows_on(self, frame: int) -> dict[int, int]:
        """Each track's row on a frame. One that the recording misses there stands as it was last seen."""
        order, bounds = self._by_frame
        rows = order[bounds[frame] : bounds[frame + 1]] if 0 <= frame < len(self.ticks) else order[:0]
        if len(later := self._after_gap):
            missed = (self.tracks.frame[later - 1] < frame) & (frame < self.tracks.frame[later])
            rows = np.sort(np.append(rows, later[missed] - 1))
        return {self._track[row]: row for row in rows.tolist()}

    def value(self, moment: Moment, source: int, column: str) -> int:
        """Any column of a moment's row, as its table holds it."""
        tick, table = self.ticks[moment.frame], self._tables[source]
        row = self._indexes[source][self.rows(moment.track, tick, tick).start]
        return int(table.columns[column][row]) if row >= 0 and column in table.columns else ABSENT

    def withheld(self, moment: Moment, columns: int) -> bool:
        """Whether it differs, among those bits, in a value that the engine does not give."""
        return any(
            moment.differs & columns & bit and self.value(moment, ENGINE, name) == ABSENT
            for name, bit in BITS.items()
        )

    def rows(self, track: int, first_tick: int, last_tick: int) -> slice:
        low, high = self.bounds[track], self.bounds[track + 1]
        start = bisect_left(self._frame, bisect_left(self.ticks, first_tick), low, high)
        return slice(start, bisect_left(self._frame, bisect_right(self.ticks, last_tick), low, high))

    def span(self, track: int, first_tick: int, last_tick: int) -> list[Moment]:
        """One track between two ticks."""
        return self.moments(self.rows(track, first_tick, last_tick))

    def frame_of(self, tick: int) -> int:
        """The first frame from a tick on."""
        return bisect_left(self.ticks, tick)

    def born(self, track: int) -> int:
        """The first tick on which either table has it."""
        return self.ticks[self._frame[self.bounds[track]]]

    def label(self, track: int) -> str:
        if track >= 0:
            return self.entities[track].label
        return "nothing" if track == NO_TARGET else "something untracked"
