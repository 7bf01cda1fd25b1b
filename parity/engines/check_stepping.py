"""Tests `start`, `advance`, corrections, `save` and `restore` against straight play.

Each test gives its problem, or None. A diagnosis blames the engine for whatever these requests get wrong.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence

from parity.engines.client import Engine
from parity.engines.protocol import NO_ID, Correction, Frame, NewUnit, Row
from parity.model import game
from parity.model.errors import EngineRefusal
from parity.model.script import Script
from parity.model.table import ABSENT, Table

STRIDES = (1, 5, 2, 17)  # frames asked for at a time, in turn
LOOKED_AT = 5  # one frame in so many after a restore, since what it forgets stays forgotten
SHIFT = (1200, -700)  # by which a unit is moved: farther than it steps, and unlike in x and y
HP_TAKEN = 3
NEARLY = 200  # a unit that is put on a point stands this near to it a tick later
WALKS_AFTER = 25  # ticks from its play by which a plain troop walks, and has met nothing
SWERVE = 190  # the hardest that a unit steers round a body
WATCHED = 60  # ticks in which a route or a timer that is set must show


def _places(rows: Sequence[Row]) -> list[tuple[int, str, int, int, int]]:
    return sorted((row.side, row.card, row.x, row.y, ABSENT if row.hp is None else row.hp) for row in rows)


def _first_unlike(frames: Sequence[Frame], expected: Sequence[Frame]) -> int | None:
    """The tick of the first board that differs in any column, the ids too."""

    def by_id(frame: Frame) -> dict[int | str, Row]:
        return {row.id: row for row in frame.entities}

    return next((a.tick for a, b in zip(frames, expected, strict=True) if by_id(a) != by_id(b)), None)


def _troops(frame: Frame) -> list[Row]:
    return [row for row in frame.entities if row.card not in game.TOWER_CARDS]


class Stepping:
    """One battle, and the table that `play` gave for it."""

    def __init__(self, engine: Engine, script: Script, table: Table) -> None:
        self._engine, self._table = engine, table
        self._ticks: list[int] = table.ticks.tolist()
        self._script = script.until(self._ticks[-1])
        self._sets = engine.start(self._script, {}).sets
        reply = engine.advance([], self._ticks)
        self._straight, self._end = reply.frames or [], reply.end or self._ticks[-1]
        self.passed_over: list[str] = []

    def _advance(self, corrections: Sequence[Correction], ticks: Sequence[int]) -> list[Frame]:
        return self._engine.advance(corrections, ticks).frames or []

    def _start_at(self, tick: int) -> Frame:
        self._engine.start(self._script, {})
        return self._advance([], [tick])[0]

    def as_play(self) -> str | None:
        table = self._table
        columns = (table.entity, table.frame, table["x"], table["y"], table["hp"])
        played: list[list[tuple[int, str, int, int, int]]] = [[] for _ in self._ticks]
        for entity, frame, x, y, hp in zip(*(column.tolist() for column in columns), strict=True):
            played[frame].append((table.entities[entity].side, table.entities[entity].card, x, y, hp))
        for stepped, rows in zip(self._straight, played, strict=True):
            if stepped.tick <= self._end and _places(stepped.entities) != sorted(rows):
                return f"on tick {stepped.tick} its board is not the one that `play` gives"
        return None

    def in_any_strides(self) -> str | None:
        self._engine.start(self._script, {})
        frames: list[Frame] = []
        for stride in itertools.cycle(STRIDES):
            if len(frames) == len(self._ticks):
                break
            frames += self._advance([], self._ticks[len(frames) : len(frames) + stride])
        if (tick := _first_unlike(frames, self._straight)) is None:
            return None
        return f"started again and advanced a few ticks at a time, it has other rows or ids on tick {tick}"

    # Corrections, made in a quiet battle. An engine may pass one over, but not carry it out wrongly.

    def corrections(self) -> str | None:
        tick = self._script.plays[0].tick + WALKS_AFTER
        unit = next(iter(_troops(self._start_at(tick))), None)
        if unit is None:
            return None
        uncorrected = self._advance([], [tick + 1])[0]
        x, y = unit.x + SHIFT[0], unit.y + SHIFT[1]
        hp = None if unit.hp is None or unit.hp <= HP_TAKEN else unit.hp - HP_TAKEN
        tried = {"place": Correction(unit.id, x=x, y=y), "death": Correction(unit.id, hp=0)}
        if hp is not None:
            tried["hp"] = Correction(unit.id, hp=hp)
        for what, correction in tried.items():
            self._start_at(tick)
            board = self._advance([correction], [tick + 1])[0]
            if _first_unlike([board], [uncorrected]) is None:
                self.passed_over.append(what)
            elif not _carried_out(correction, board, uncorrected):
                return f"the board is not as it should be on the tick after a correction of a {unit.card}'s {what}"
        if len(self.passed_over) == len(tried):
            return "it takes no correction; if it cannot, leave out `start` and `advance`"
        return None

    def listed_sets(self) -> Iterator[str | None]:
        """What it lists under `sets` must have an effect."""
        for name in self._sets:
            tried = False
            for tick, correction in itertools.islice(self._trials(name), 3):
                self._start_at(tick)
                ticks = [later for later in self._ticks if tick < later <= tick + WATCHED]
                expected = [frame for frame in self._straight if frame.tick in ticks]
                if _first_unlike(self._advance([correction], ticks), expected) is not None:
                    break
                tried = True
            else:
                yield f"it lists {name} under `sets`, and such a correction has no effect" if tried else None

    def _trials(self, name: str) -> Iterator[tuple[int, Correction]]:
        """Corrections of that kind which ought to show, each of another unit."""
        seen: set[int | str] = set()
        for before, frame, after in zip(self._straight, self._straight[1:], self._straight[2:], strict=False):
            was, will = ({row.id: row for row in board.entities} for board in (before, after))
            for row in _troops(frame):
                if row.id in seen or row.id not in was or row.id not in will:
                    continue
                if correction := _trial(name, was[row.id], row, will):
                    seen.add(row.id)
                    yield frame.tick, correction

    # Saving.

    def restores(self) -> str | None:
        """Saves two moments and goes back to each more than once: from the battle's end, and from a spoilt battle's."""
        busy = [k for k, frame in enumerate(self._straight[:-1]) if _troops(frame)] or [0]
        moments = dict(enumerate((busy[len(busy) // 5], busy[len(busy) // 2])))
        self._engine.start(self._script, {})
        for slot, k in moments.items():
            if slot == 0 or k > moments[0]:
                self._advance([], [self._ticks[k]])
            self._engine.save(slot)
        if (tick := self._goes_on_from(moments[1])) is not None:
            return f"after a `save` it has other rows on tick {tick} than without one"
        refusals = []
        for slot in (0, 1, 0, 1):
            try:
                self._engine.restore(slot)
            except EngineRefusal as error:  # as it may at a few moments; a diagnosis then starts again
                refusals.append(f"it restores nothing: {error}")
                continue
            k = moments[slot]
            if (tick := self._goes_on_from(k)) is not None:
                return (
                    f"restored to tick {self._ticks[k]}, it leaves straight play on tick {tick}; "
                    "keep a copy of the whole state, with every counter, timer and generator"
                )
            self._engine.restore(slot)
            deaths = [Correction(row.id, hp=0) for row in _troops(self._straight[k])]
            with contextlib.suppress(EngineRefusal):  # the engine may fail on the spoilt battle
                self._advance(deaths, self._ticks[-1:])
        return refusals[0] if len(refusals) == 2 * len(moments) else None

    def _goes_on_from(self, frame: int) -> int | None:
        """Plays to the end, and gives the first tick that is not as in straight play."""
        later = slice(frame + 1, None, LOOKED_AT)
        return _first_unlike(self._advance([], self._ticks[later]), self._straight[later])


def _carried_out(correction: Correction, board: Frame, uncorrected: Frame) -> bool:
    """Whether the unit is as it was set, and the others stand as they would have."""
    expected = {row.id: (row.x, row.y) for row in uncorrected.entities}
    rows = {row.id: row for row in board.entities}
    if correction.hp == 0:
        expected.pop(correction.id, None)
    elif correction.x is not None and correction.y is not None:
        expected[correction.id] = correction.x, correction.y
    if rows.keys() != expected.keys() or (correction.hp and rows[correction.id].hp != correction.hp):
        return False
    return all(math.dist((row.x, row.y), expected[name]) <= NEARLY for name, row in rows.items())


def _trial(name: str, was: Row, row: Row, next_rows: dict[int | str, Row]) -> Correction | None:
    walks = (was.x, was.y) != (row.x, row.y)
    if name == "units":
        new = NewUnit(row.side, row.card, row.unit or row.card, game.DEFAULT_LEVEL, 0)
        return Correction(NO_ID, row.x, row.y, new=new)
    if name == "removal":
        return Correction(row.id, remove=True)
    if name == "nodes" and walks and row.goal is not None and row.goal >= 0:
        detour = game.ROUTE_COLUMNS * (2 * row.y // game.TILE) + game.ROUTE_COLUMNS // 2
        return Correction(row.id, nodes=[detour, row.goal])
    if name == "steering" and walks:
        return Correction(row.id, contact=SWERVE, heading=(0, 256), segment=(0, 256))
    if name == "timers" and not walks and row.target in next_rows and row.target == was.target:
        return Correction(row.id, attack_progress=0, attack_load=WATCHED * game.TICK_MS)
    return None
