"""One frame's units, compared with the recording's by where they stand, so that no pairing is needed."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from parity.diagnosis.replay.slips import aimless_rows
from parity.engines.protocol import Frame
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.script import Script
from parity.model.table import ABSENT, NO_TARGET, Ints, Table, picked, row_hashes

NOWHERE = (ABSENT, ABSENT)
NUMBERS = tuple(name for name in OPTIONAL_SCORED if name != "target")
FACTS = ("place", *OPTIONAL_SCORED)
Wrong = frozenset[tuple[int, str]]  # recorded rows, each with a fact of it that the engine has otherwise


class Piece(NamedTuple):
    side: int
    x: int
    y: int
    numbers: tuple[int, ...]  # its `NUMBERS`
    aim: tuple[int, ...]  # where its target stands; empty where that is not given


Pieces = tuple[Piece, ...]


def pieces_of(frame: Frame) -> Pieces:
    places = {row.id: (row.x, row.y) for row in frame.entities}
    return tuple(
        sorted(
            Piece(
                row.side,
                row.x,
                row.y,
                tuple(ABSENT if (value := getattr(row, name)) is None else value for name in NUMBERS),
                () if row.target is None else places.get(row.target, NOWHERE),
            )
            for row in frame.entities
        )
    )


def _pieces(table: Table, rows: Ints) -> list[Piece]:
    sides = [table.entities[entity].side for entity in table.entity[rows].tolist()]
    target = table.target_row[rows]
    aims = zip(*(np.where(target < 0, ABSENT, table[axis][target]).tolist() for axis in "xy"), strict=True)
    given = (table["target"][rows] != ABSENT).tolist()
    x, y, *numbers = (table[name][rows].tolist() for name in ("x", "y", *NUMBERS))
    stated = (aim if known else () for aim, known in zip(aims, given, strict=True))
    return list(map(Piece, sides, x, y, zip(*numbers, strict=True), stated))


def pieces_on(table: Table, frame: int) -> Pieces:
    return tuple(sorted(_pieces(table, np.flatnonzero(table.frame == frame))))


def frame_sums(table: Table) -> Ints:
    """A checksum of each frame: of all that is scored, however its units are numbered."""
    aims = (picked(table[axis], table.target_row, 0) for axis in "xy")
    aimless = np.minimum(table["target"], 0)
    columns = (*(table[name] for name in ("x", "y", *NUMBERS, "state", "max_hp")), *aims, aimless)
    mixed = row_hashes(np.zeros(len(table), np.int32), columns)
    return np.bincount(table.frame, mixed, len(table.ticks)).astype(np.int64)


class RecordedBoards:
    def __init__(self, script: Script, truth: Table) -> None:
        self._truth = truth
        self._follows_all = script.tracked is None and not script.untracked_towers
        self._aimless = aimless_rows(truth) | (truth["target"] == NO_TARGET)
        self._frames: dict[int, list[tuple[int, Piece]]] = {}

    def hides_before(self, frame: int, ticks: int) -> bool:
        """Whether a unit may be out of sight for over so many ticks. A wrong rule may then show at any later time."""
        truth, earliest = self._truth, self._truth.possible_ticks[0]
        seen_late = (truth.seen_ticks[0] - earliest > ticks) & (earliest < truth.ticks[frame])
        longest_gap = np.diff(truth.ticks[: frame + 1], prepend=0).max()
        return bool(not self._follows_all or seen_late.any() or longest_gap > ticks)

    def _on(self, tick: int) -> list[tuple[int, Piece]]:
        if tick not in self._frames:
            rows = np.flatnonzero(self._truth.frame == np.searchsorted(self._truth.ticks, tick))
            self._frames[tick] = list(zip(rows.tolist(), _pieces(self._truth, rows), strict=True))
        return self._frames[tick]

    def wrong(self, tick: int, engine: Pieces) -> Wrong:
        """A unit that is out of place has every fact wrong. Each that the engine has too many is one more."""
        recorded = self._on(tick)
        standing: dict[tuple[int, ...], list[Piece]] = defaultdict(list)
        for piece in engine:
            standing[piece[:3]].append(piece)
        wrong = {(-1 - k, fact) for k in range(self._too_many(tick, engine)) for fact in FACTS}
        for row, piece in recorded:
            options = (self._differing(row, piece, other) for other in standing[piece[:3]])
            wrong |= {(row, fact) for fact in min(options, key=len, default=list(FACTS))}
        return frozenset(wrong)

    def _too_many(self, tick: int, engine: Pieces) -> int:
        """A unit that the recording does not follow, or may have lost sight of, is not one too many."""
        first, last = self._truth.possible_ticks
        may_be_alive = np.count_nonzero((first <= tick) & (tick <= last))
        return len(engine) - int(may_be_alive) if self._follows_all else 0

    def _differing(self, row: int, recorded: Piece, engine: Piece) -> list[str]:
        numbers = zip(NUMBERS, recorded.numbers, engine.numbers, strict=True)
        facts = [fact for fact, a, b in numbers if a != b and ABSENT not in (a, b)]
        excused = not recorded.aim or not engine.aim or (engine.aim == NOWHERE and self._aimless[row])
        return facts if excused or recorded.aim == engine.aim else [*facts, "target"]

    def gap(self, tick: int, engine: Pieces) -> int:
        """How far each recorded unit is from the engine's nearest, in place and in numbers, added up."""
        return sum(min((_apart(piece, other) for other in engine), default=0) for _, piece in self._on(tick))


def _apart(a: Piece, b: Piece) -> int:
    pairs = zip((a.x, a.y, *a.numbers), (b.x, b.y, *b.numbers), strict=True)
    return sum(abs(one - other) for one, other in pairs if ABSENT not in (one, other))
