"""Turns an engine's reply into a table on the ticks that were asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import msgspec
import numpy as np

from parity.engines import builtin
from parity.engines.protocol import Frame, Json, Reply, Row, UnitId
from parity.model import game
from parity.model.errors import EngineError, RecordingError, one_line
from parity.model.recording import Effect
from parity.model.results import Breakdown
from parity.model.row_columns import COLUMNS, SCORED
from parity.model.script import Play, PlayResult
from parity.model.table import ABSENT, NO_TARGET, OUTSIDER, Entity, Ints, Table, resolve_targets

MAX_COORDINATE = 100 * game.HEIGHT  # far enough out to be garbage, near enough that squares fit
TRACEBACK_LINES = 60


@dataclass(frozen=True)
class Played:
    table: Table
    plays: list[PlayResult]
    end: int | None  # the tick on which the engine ended the battle
    effects: list[Effect] = field(default_factory=list)
    failure: Breakdown | None = None
    trail: Json | None = None  # see `Engine.repeats`
    plans: list[list[int]] = field(default_factory=list)  # whole routes, goal first, by the column `plan`
    # The latest tick that it gave, or -1; None if it gives all that are asked for.
    last_frame: int | None = None
    judges_plays: bool = True  # otherwise it says nothing of them, and `plays` are blank


def breakdown(tick: int, reason: str, traceback: str) -> Breakdown:
    """With the engine's words made fit to print. A traceback keeps its last lines and their indentation."""
    lines = [line for line in traceback.splitlines() if line.strip()][-TRACEBACK_LINES:]
    shown = (" " * min(len(line) - len(line.lstrip()), 80) + one_line(line) for line in lines)
    return Breakdown(tick, one_line(reason), "\n".join(shown))


def breakdown_of(error: EngineError, tick: int = 0) -> Breakdown:
    """`tick` is for an error that has none of its own."""
    return breakdown(error.tick or tick, str(error), "\n".join(getattr(error, "__notes__", ())))


def _results(reply: Reply, plays: Sequence[Play]) -> list[PlayResult]:
    """Plays from the engine's end or failure on need no entry."""
    given = reply.plays or []
    stop = reply.failure.tick if reply.failure else reply.end
    due = sum(stop is None or play.tick < stop for play in plays)
    if len(given) > len(plays) or (reply.plays is not None and len(given) < due and not reply.failure):
        raise EngineError(f"the engine answered for {len(given)} plays of {len(plays)}")
    given = [
        msgspec.structs.replace(
            r,
            refused=r.refused and one_line(r.refused),
            would_refuse=r.would_refuse and one_line(r.would_refuse),
        )
        for r in given
    ]
    return given + [PlayResult()] * (len(plays) - len(given))


def _cut(table: Table, stated: Breakdown) -> tuple[Table, Breakdown]:
    """A failure begins on its stated tick, or on the first after the last board if that is earlier."""
    lacking = table.ticks[table.frame.max(initial=-1) + 1 :]
    tick = max(min([stated.tick, *lacking[:1].tolist()]), 0)
    return table.select(table.ticks[table.frame] < tick), breakdown(tick, stated.reason, stated.traceback)


def read_reply(reply: Reply, plays: Sequence[Play], ticks: Ints, recorder: bool) -> Played:
    results, failure = _results(reply, plays), reply.failure
    end = reply.end if reply.end is not None and reply.end <= ticks[-1] and not failure else None
    effects: list[Effect] = []
    plans: list[list[int]] = []
    try:
        if reply.native:
            table, effects, plans = builtin.read_states(
                reply.native, reply.rows, ticks, recorder, whole=not failure
            )
        elif reply.frames is not None or failure:
            table = _from_frames(reply.frames or [], ticks, end)
        else:
            raise EngineError("the engine's answer to play has no frames")
        table.check()
    except (RecordingError, msgspec.DecodeError) as error:
        raise EngineError(f"the engine's frames are not valid: {error}") from error
    if len(table) and max(np.abs(table["x"]).max(), np.abs(table["y"]).max()) > MAX_COORDINATE:
        raise EngineError("the engine's frames are not valid: a position lies far outside the arena")
    if failure:
        table, failure = _cut(table, failure)
    last_frame = None if reply.frames is None else max((frame.tick for frame in reply.frames), default=-1)
    judges_plays = reply.plays is not None
    return Played(table, results, end, effects, failure, reply.trail, plans, last_frame, judges_plays)


def target_of(row: Row, numbers: Mapping[UnitId, int]) -> int | None:
    """Its target's number, or `OUTSIDER` for one that has none. None if the engine gives no targets."""
    if row.target is None:
        return None
    return NO_TARGET if row.target == NO_TARGET else numbers.get(row.target, OUTSIDER)


def columns_of(rows: Sequence[Row], targets: Sequence[int | None]) -> dict[str, Ints]:
    """With their targets as numbers. What a row does not give is `ABSENT`."""
    columns = {}
    for name in COLUMNS:
        values = targets if name == "target" else list(map(attrgetter(name), rows))
        columns[name] = np.full(len(rows), ABSENT, np.int32)
        if values.count(None) < len(rows):  # an engine gives about half of the columns
            columns[name][:] = [ABSENT if value is None else value for value in values]
    return columns


def _from_frames(frames: list[Frame], ticks: Ints, end: int | None) -> Table:
    """A tick that the engine left out has an empty board, or its last one if the battle had ended."""
    boards = {frame.tick: frame.entities for frame in reversed(frames)}
    final = boards[max(boards)] if boards and end is not None else []
    asked = [boards.get(tick, final if end is not None and tick > end else []) for tick in ticks.tolist()]
    rows = [row for board in asked for row in board]
    frame = np.repeat(np.arange(len(ticks)), [len(board) for board in asked])
    handles: dict[UnitId, int] = {}
    handle = np.array([handles.setdefault(row.id, len(handles)) for row in rows], np.int32)
    lives: dict[tuple[UnitId, int, str], int] = {}
    entity = np.array([lives.setdefault((r.id, r.side, r.card), len(lives)) for r in rows], np.int32)
    firsts = [rows[k] for k in np.unique(entity, return_index=True)[1]]
    columns = columns_of(rows, [target_of(row, handles) for row in rows])
    columns["target"] = resolve_targets(handle, frame, entity, columns["target"], OUTSIDER)
    entities = [Entity(row.side, row.card, row.unit, row.kind) for row in firsts]
    table = Table.build(ticks, entities, entity, frame, columns)
    for name in SCORED:  # leaving a value out now and then would hide where it is wrong
        changes = np.flatnonzero(np.diff(table[name] == ABSENT) & (np.diff(table.entity) == 0))
        if len(changes):
            card = table.entities[table.entity[changes[0]]].card
            hint = "; no target is -1" if name == "target" else ""
            raise RecordingError(f"it gives the {name} of a {card} on some frames only{hint}")
    return table
