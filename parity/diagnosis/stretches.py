"""Cuts each unit's differences into stretches, each of which has one beginning to explain.

A Knight is born with 1% too much hp, walks too slowly, and is later hit too hard. That is three stretches, though
its rows differ without a break: its hp cannot explain its drift, and is not left to stand for it.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from parity.diagnosis.history import BITS, HP, PATH, POSITION, PRESENCE, TARGET, History, Moment
from parity.diagnosis.paces import WOBBLE, Paces, mispaced_from
from parity.model import game
from parity.model.results import PlayRow
from parity.model.table import ABSENT, Ints, one_by_one
from parity.scoring.first_sight import joined_late

Aspect = Literal[
    "set-up",  # a tower starts with other hp or on another point, or a unit has another full hp
    "birth",  # from its first frame it is in one table only, or elsewhere
    "death",  # it is gone from one table
    "hp",
    "pace",  # it walks at another pace from its first steps
    "conduct",  # its position, target or route
]
CONDUCT = POSITION | TARGET | PATH
DECAY = 8  # hp a tick; no lifetime drains faster
ROUNDING = 2  # an offset this small shifts a push, and nothing else
NUDGED_NODES = 3  # the most by which a push changes the length of a route
# Signs that are no difference in themselves.
DISPLACED = 4 << len(BITS)  # it is off by more than rounding
STANCE = DISPLACED << 1  # it is attacking in one table only


class Stretch(NamedTuple):
    start: int  # a tick
    track: int
    aspect: Aspect
    first_row: int
    last_row: int
    columns: int  # what differs on its first frame, of its own aspect


def rerouted(moment: Moment) -> bool:
    """Whether its two routes differ by more than a push could make them."""
    return (
        bool(moment.differs & PATH) and abs(moment.bodies[0].path_n - moment.bodies[-1].path_n) > NUDGED_NODES
    )


class Stretches:
    def __init__(self, history: History, plays: Sequence[PlayRow]) -> None:
        self._history = history
        self._ticks = history.truth.ticks.take(history.tracks.frame)
        self._first_rows = np.array(history.bounds[:-1], np.int64)
        self.paces = cache(self._paces)
        set_up = self._set_up(plays)
        live = history.differs & ~set_up
        recorded, engine = (history.column(source, "state") for source in (0, 1))
        self._attacking = (recorded == game.ATTACKING) | (engine == game.ATTACKING)
        alone = self._attacking & (recorded != engine) & (np.minimum(recorded, engine) != ABSENT)
        displaced = (live & POSITION > 0) & (history.apart > ROUNDING)
        self._signs = one_by_one(live | np.int32(DISPLACED) * displaced | np.int32(STANCE) * alone)
        present = live & PRESENCE == 0
        self.set_up = [*self._cut("set-up", set_up & HP), *self._cut("set-up", set_up & POSITION)]
        self._bodily = [*self._cut("death", live & PRESENCE), *self._conduct(live * present & CONDUCT)]
        of_hp = list(self._cut("hp", live * present & ~CONDUCT))
        self.all = sorted([*self.set_up, *self._bodily, *of_hp])
        self._of_track: dict[int, list[tuple[int, int, Stretch]]] = {}  # with their ticks, the latest first
        for stretch in reversed(self.all):
            if stretch.aspect != "set-up":
                end = self._ticks.item(stretch.last_row)
                self._of_track.setdefault(stretch.track, []).append((stretch.start, end, stretch))

    def lately(self, track: int, since: int, until: int, signs: int) -> Iterator[Stretch]:
        """A track's stretches that show one of those signs between two ticks, the latest first. None is set-up."""
        rows = None
        for start, end, stretch in self._of_track.get(track, ()):
            if start <= until and end >= since and (own := signs & (HP if stretch.aspect == "hp" else ~HP)):
                rows = rows or self._history.rows(track, since, until)
                shown = self._signs[max(rows.start, stretch.first_row) : min(rows.stop, stretch.last_row + 1)]
                if any(map(own.__and__, shown)):
                    yield stretch

    def begun(self, since: int, until: int) -> list[Stretch]:
        start = attrgetter("start")
        return self.all[bisect_left(self.all, since, key=start) : bisect_right(self.all, until, key=start)]

    @cached_property
    def fights(self) -> dict[int, list[tuple[int, int]]]:
        """For each track, the first and last tick of each period in which either table has it attacking."""
        first, last = self._history.stretches_of(self._attacking)
        periods = self._history.tracks.track[first], self._ticks[first], self._ticks[last]
        found: dict[int, list[tuple[int, int]]] = {}
        for track, start, end in zip(*(values.tolist() for values in periods), strict=True):
            found.setdefault(track, []).append((start, end))
        return found

    def holding(self, rows: Ints) -> tuple[list[Stretch], Ints]:
        """Some stretches, and which of them holds each of those rows on which presence or position differs."""
        stretches = [*self._bodily, *(stretch for stretch in self.set_up if stretch.columns & POSITION)]
        index = np.zeros(len(self._ticks), np.int64)
        for k, stretch in enumerate(stretches):
            index[stretch.first_row : stretch.last_row + 1] = k
        return stretches, index[rows]

    def _paces(self, source: int, track: int) -> Paces:
        """Of a track that both tables have."""
        entity = self._history.entity_in(source, track)
        table = self._history.engine if source else self._history.truth
        assert entity is not None
        return Paces.of(table, entity)

    def _set_up(self, plays: Sequence[PlayRow]) -> Ints:
        """The differences that a unit has had from its first frame, for as long as nothing adds to them."""
        history, first, track = self._history, self._first_rows, self._history.tracks.track
        both = np.flatnonzero(history.differs & PRESENCE == 0)
        met = np.append(both, 0)[np.searchsorted(both, first)]  # each track's first row in both tables
        tower = np.array([entity.is_tower for entity in history.entities], bool)
        untouched = np.ones(len(tower), bool)  # the recording's entities are the first tracks
        untouched[: len(history.truth.entities)] = ~joined_late(history.truth, plays)
        recorded, engine = (history.column(source, "max_hp", met) for source in (0, 1))
        given = np.minimum(recorded, engine) != ABSENT
        other_hp = (tower & untouched) | np.where(given, recorded != engine, untouched)
        other_hp &= history.differs[met] & HP > 0
        set_up = history.differs & (np.int32(POSITION) * tower).take(track)
        if other_hp.any():
            gap = history.column(1, "hp").astype(np.int64) - history.column(0, "hp")
            # A lifetime drains a share of the full hp, so it narrows the gap a little on each tick.
            building = np.array([entity.kind == "building" for entity in history.entities], bool) & ~tower
            change = np.diff(gap, prepend=0)
            drained = building[track] & (np.abs(change) <= np.diff(self._ticks, prepend=0) * ROUNDING)
            added = np.cumsum(np.where(drained, 0, change))
            set_up |= history.differs & HP * (other_hp[track] & (added == added[met][track]))
        return np.asarray(set_up)

    def _cut(self, aspect: Aspect, columns: Ints) -> Iterator[Stretch]:
        first, last = self._history.stretches_of(columns > 0)
        track = self._history.tracks.track[first]
        born = (
            (first == self._first_rows[track])
            & (aspect != "set-up")
            & (columns[first] & (PRESENCE | POSITION) > 0)
        )
        aspects: list[Aspect] = ["birth" if newborn else aspect for newborn in born.tolist()]
        starts, tracks, *rest = (v.tolist() for v in (self._ticks[first], track, first, last, columns[first]))
        return map(Stretch, starts, tracks, aspects, *rest)

    def _conduct(self, columns: Ints) -> Iterator[Stretch]:
        """A stretch ends where its unit does what the stretch cannot make it do, and another takes over."""
        for stretch in self._cut("conduct", columns):
            if stretch.aspect == "birth" and (row := self._sets_off_otherwise(stretch)):
                yield stretch._replace(last_row=row - 1)
                stretch = self._rest(stretch, "conduct", row, int(columns[row]))
            row = self._mispaced_row(stretch)
            if row is None:
                yield stretch
            elif stretch.aspect == "conduct" and self._ticks[row] - stretch.start <= game.MAX_FRAME_GAP:
                yield stretch._replace(aspect="pace")
            else:
                yield stretch._replace(last_row=row - 1)
                yield self._rest(stretch, "pace", row, POSITION)

    def _rest(self, stretch: Stretch, aspect: Aspect, row: int, columns: int) -> Stretch:
        return Stretch(int(self._ticks[row]), stretch.track, aspect, row, stretch.last_row, columns)

    def _sets_off_otherwise(self, birth: Stretch) -> int | None:
        """Where a unit that is born a little off leaves on another route, or with a step of another length."""
        history = self._history
        apart = history.apart[birth.first_row : birth.last_row + 1]
        row = birth.first_row + int((np.abs(apart - apart[0]) > ROUNDING).argmax())
        if apart[0] > game.PUSH or row == birth.first_row:
            return None
        before, after = history.moment(row - 1), history.moment(row)
        recorded, engine = (
            math.dist(a.point, b.point) for a, b in zip(before.bodies, after.bodies, strict=True)
        )
        steps_otherwise = apart[0] <= ROUNDING and abs(recorded - engine) > WOBBLE * (
            self._ticks[row] - self._ticks[row - 1]
        )
        return row if steps_otherwise or rerouted(after) else None

    def _mispaced_row(self, stretch: Stretch) -> int | None:
        """Where the unit settles into another pace, if that is before it is missed."""
        apart = self._history.apart
        if (
            apart[stretch.first_row] > game.NEAR
            or apart[stretch.first_row : stretch.last_row + 1].max() <= ROUNDING
        ):
            return None
        tick = mispaced_from(self.paces(0, stretch.track), self.paces(1, stretch.track))
        if tick is None:
            return None
        row = self._history.rows(stretch.track, tick, tick).start
        within = stretch.first_row + (stretch.aspect == "birth") <= row <= stretch.last_row
        return row if within and apart[row] <= game.NEAR else None
