"""Each unit's history under the for-life pairing, and the stretches of frames on which it differs."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from parity.diagnosis.unit_traits import UnitTraits
from parity.model import game
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.table import ABSENT, Ints, Mask, Table, padded, run_starts, stable_order
from parity.scoring.metrics import Verdicts
from parity.scoring.tracks import Tracks, targets_as_tracks

# What differs on a unit-tick is a set of these bits.
PRESENCE, POSITION = 1, 2
BITS = {name: 4 << k for k, name in enumerate(OPTIONAL_SCORED)}
HP, TARGET, PATH = BITS["hp"], BITS["target"], BITS["path_n"]
STANCE = 4 << len(BITS)  # it is attacking in one table only; not scored, so no difference in itself
# Of several bits, the first in this order names the difference.
COLUMN_NAMES = {PRESENCE: "presence", HP: "hp", TARGET: "target", POSITION: "position"}
COLUMN_NAMES |= {bit: name for name, bit in BITS.items()}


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
    attack_phase: int
    contact: int
    route: int
    goal: int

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
    stretch: int  # the stretch of differences that it lies in, or -1

    @property
    def bodies(self) -> list[Body]:
        return list(filter(None, (self.recorded, self.engine)))

    @property
    def is_copy(self) -> bool:
        """A clone, or a skeleton that a Skeleton King raises."""
        return self.bodies[0].max_hp == 1

    @property
    def attacking_alone(self) -> int | None:
        """The source, as in `on`, that alone has the unit attacking. None if they agree, or one gives no state."""
        states = [body.state for body in self.bodies]
        alone = len(states) == 2 and ABSENT not in states and states.count(game.ATTACKING) == 1
        return states.index(game.ATTACKING) if alone else None

    def on(self, source: int) -> Body | None:
        """The recording's row for 0, and the engine's for 1."""
        return self.engine if source else self.recorded


class History:
    def __init__(self, verdicts: Verdicts, tracks: Tracks) -> None:
        self.truth, self.engine = verdicts.pairs.truth, verdicts.pairs.engine
        self.tracks, self.entities = tracks, tracks.entities
        self.ticks: list[int] = self.truth.ticks.tolist()
        differs = (
            PRESENCE * ~verdicts.recorded["both_alive"]
            + POSITION * verdicts.differs("exact", "unit_ticks")
            + sum(BITS[name] * verdicts.differs(s.count, s.over) for name, s in OPTIONAL_SCORED.items())
        )
        self.differs = padded(differs, PRESENCE)[tracks.recorded_rows]
        self.apart = padded(verdicts.apart, 0)[tracks.recorded_rows]
        self.stretch, self.stretch_first, self.stretch_last = self.stretches_of(self.differs > 0)
        self.traits = (UnitTraits(self.truth), UnitTraits(self.engine))
        self._boards: dict[int, dict[int, Moment]] = {}

    @cached_property
    def _after_gap(self) -> Mask:
        """The rows that follow a gap in which the recording missed their unit."""
        track, frame = self.tracks.track, self.tracks.frame
        rows = np.flatnonzero((np.diff(track) == 0) & (np.diff(frame) > 1)) + 1
        partly_seen = np.array([entity.may_live is not None for entity in self.entities], bool)
        rows = rows[partly_seen[track[rows]]]
        first, last = (ticks[track[rows]] for ticks in self.truth.possible_ticks)
        missed_from, missed_until = self.truth.ticks[frame[rows - 1] + 1], self.truth.ticks[frame[rows] - 1]
        marked = np.zeros(len(track), bool)
        marked[rows] = (first <= missed_from) & (missed_until <= last)
        return marked

    @cached_property
    def _place(self) -> Ints:
        """Each row's frame, numbered without such gaps, so that a stretch goes on across one."""
        frame = self.tracks.frame
        return np.asarray(frame - np.cumsum((np.diff(frame, prepend=0) - 1) * self._after_gap))

    def stretches_of(self, marked: Mask) -> tuple[Ints, Ints, Ints]:
        """Each marked row's unbroken stretch (-1 for other rows), then each stretch's first and last row."""
        rows = np.flatnonzero(marked)
        steady = np.arange(len(rows))
        starts = run_starts(self.tracks.track[rows], rows - steady, self._place[rows] - steady)
        stretch = np.full(len(marked), -1)
        stretch[rows] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(rows)))
        return stretch, rows[starts], rows[np.roll(starts, -1) - 1]

    @cached_property
    def _attacking(self) -> tuple[Mask, Mask]:
        sources = ((self.truth, self.tracks.recorded_rows), (self.engine, self.tracks.engine_rows))
        recorded, engine = (padded(table["state"], 0)[rows] == game.ATTACKING for table, rows in sources)
        return recorded, engine

    @cached_property
    def signs(self) -> Ints:
        """`differs`, with `STANCE` on those of its rows where one table alone is attacking."""
        recorded, engine = self._attacking
        return np.asarray(self.differs | STANCE * ((self.differs > 0) & (recorded != engine)))

    @cached_property
    def bounds(self) -> list[int]:
        return list(np.searchsorted(self.tracks.track, np.arange(len(self.entities) + 1)).tolist())

    @cached_property
    def _by_frame(self) -> tuple[Ints, list[int]]:
        order = stable_order(self.tracks.frame)
        return order, np.searchsorted(self.tracks.frame[order], np.arange(len(self.ticks) + 1)).tolist()

    def _matrix(self, table: Table, track_of: Ints) -> Ints:
        columns = {"target": targets_as_tracks(table, track_of)}
        return np.stack(
            [columns[name] if name in columns else table[name] for name in Body._fields], dtype=np.int32
        )

    @cached_property
    def _matrices(self) -> tuple[Ints, Ints]:
        return self._matrix(self.truth, np.arange(len(self.truth.entities))), self._matrix(
            self.engine, self.tracks.of_engine
        )

    def _moments(self, rows: Ints | slice) -> list[Moment]:
        sources = []
        for matrix, index in zip(
            self._matrices, (self.tracks.recorded_rows[rows], self.tracks.engine_rows[rows]), strict=True
        ):
            bodies = map(Body._make, matrix[:, index[index >= 0]].T.tolist())
            sources.append([next(bodies) if there else None for there in (index >= 0).tolist()])
        places = (self.tracks.track[rows].tolist(), self.tracks.frame[rows].tolist())
        return list(map(Moment, *places, *sources, self.differs[rows].tolist(), self.stretch[rows].tolist()))

    def board(self, frame: int) -> dict[int, Moment]:
        """Every track on a frame. One that the recording misses there stands as it was last seen."""
        if frame not in self._boards:
            order, bounds = self._by_frame
            rows = order[bounds[frame] : bounds[frame + 1]] if 0 <= frame < len(self.ticks) else order[:0]
            later = np.flatnonzero(self._after_gap)
            missed = (self.tracks.frame[later - 1] < frame) & (frame < self.tracks.frame[later])
            rows = np.sort(np.append(rows, later[missed] - 1))
            self._boards[frame] = {moment.track: moment for moment in self._moments(rows)}
        return self._boards[frame]

    def moment(self, row: int) -> Moment:
        return self.board(int(self.tracks.frame[row]))[int(self.tracks.track[row])]

    def value(self, moment: Moment, source: int, column: str) -> int:
        """Any column of a moment's row, as its table holds it. `source` is as in `Moment.on`."""
        tick = self.ticks[moment.frame]
        table, rows = ((self.truth, self.tracks.recorded_rows), (self.engine, self.tracks.engine_rows))[
            source
        ]
        row = rows[self.rows(moment.track, tick, tick).start]
        return int(table.columns[column][row]) if row >= 0 and column in table.columns else ABSENT

    def withheld(self, moment: Moment) -> bool:
        """Whether it differs in a value that the engine does not give."""
        return any(
            moment.differs & bit and self.value(moment, 1, name) == ABSENT for name, bit in BITS.items()
        )

    def rows(self, track: int, first_tick: int, last_tick: int) -> slice:
        low, high = self.bounds[track], self.bounds[track + 1]
        frames = np.searchsorted(self.truth.ticks, [first_tick, last_tick + 1])
        start, stop = np.searchsorted(self.tracks.frame[low:high], frames).tolist()
        return slice(low + start, low + stop)

    def span(self, track: int, first_tick: int, last_tick: int) -> list[Moment]:
        """One track between two ticks."""
        return self._moments(self.rows(track, first_tick, last_tick))

    def differing_between(self, first_tick: int, last_tick: int) -> list[int]:
        """The tracks that differ at some time between two ticks."""
        first, last = (
            self.truth.ticks[self.tracks.frame[rows]] for rows in (self.stretch_first, self.stretch_last)
        )
        overlapping = self.stretch_first[(first <= last_tick) & (last >= first_tick)]
        return list(np.unique(self.tracks.track[overlapping]).tolist())

    def born(self, track: int) -> int:
        """The first tick on which either table has it."""
        return self.ticks[int(self.tracks.frame[self.bounds[track]])]

    def births(self, side: int, card: str) -> list[int]:
        """The first tick of each track of one side's card."""
        return [self.born(k) for k, e in enumerate(self.entities) if (e.side, e.card) == (side, card)]

    def is_birth(self, moment: Moment) -> bool:
        return self.ticks[moment.frame] == self.born(moment.track)

    def label(self, track: int) -> str:
        return (
            self.entities[track].label if track >= 0 else "nothing" if track == -1 else "something untracked"
        )

    @cached_property
    def engagements(self) -> dict[int, list[tuple[int, int, int]]]:
        """For each track, who targeted it in either table, with the first and last tick of each period of that."""
        found: dict[int, list[tuple[int, int, int]]] = {}
        own = np.arange(len(self.truth.entities))
        for table, matrix, track_of in zip(
            (self.truth, self.engine), self._matrices, (own, self.tracks.of_engine), strict=True
        ):
            target = matrix[Body._fields.index("target")]
            starts = run_starts(table.entity, target)
            ends = np.append(starts[1:], len(table))[: len(starts)] - 1
            periods = (
                target[starts],
                track_of[table.entity[starts]],
                table.ticks[table.frame[starts]],
                table.ticks[table.frame[ends]],
            )
            for victim, attacker, first, last in zip(*(values.tolist() for values in periods), strict=True):
                found.setdefault(victim, []).append((attacker, first, last))
        return found

    @cached_property
    def fights(self) -> dict[int, list[tuple[int, int]]]:
        """For each track, the first and last tick of each period in which either table has it attacking."""
        _, first, last = self.stretches_of(np.logical_or(*self._attacking))
        found: dict[int, list[tuple[int, int]]] = {}
        periods = (
            self.tracks.track[first],
            *(self.truth.ticks[self.tracks.frame[rows]] for rows in (first, last)),
        )
        for track, start, end in zip(*(values.tolist() for values in periods), strict=True):
            found.setdefault(track, []).append((start, end))
        return found
