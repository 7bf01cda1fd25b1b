"""One unit's rows around a tick, from the recording and from one of the engine's replays."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from parity.diagnosis.history import COLUMN_NAMES, ENGINE, PRESENCE, RECORDED, Body, Moment
from parity.model.row_columns import later_scored
from parity.model.table import ABSENT
from parity.reports.replays import Replay

BEFORE, AFTER = 3, 5  # frames shown around a tick

Cells = dict[str, int | float | str | None]


class WindowRow(Struct):
    tick: int
    recorded: Cells | None
    engine: Cells | None
    differs: list[str]
    apart: int | None = None  # where both have the unit


class UnitWindow(Struct):
    unit: str
    side: int
    rows: list[WindowRow]
    track: int
    tick: int
    shows: str  # why these rows are shown
    recorded_only: bool = False  # the engine's rows are left out, which does not mean that it lacks the unit


class UnitRows:
    def __init__(self, replay: Replay) -> None:
        self._replay, self._history = replay, replay.history

    def window(self, track: int, tick: int, shows: str, recorded_only: bool = False) -> UnitWindow:
        history, at = self._history, bisect_left(self._history.ticks, tick)
        ticks = history.ticks[max(at - BEFORE, 0) : at + AFTER + 1]
        moments = history.span(track, ticks[0], min(ticks[-1], self._replay.until))
        rows = [
            self._row(moment, recorded_only) for moment in moments if moment.recorded or not recorded_only
        ]
        entity = history.entities[track]
        return UnitWindow(entity.label, entity.side, rows, track, tick, shows, recorded_only)

    def _row(self, moment: Moment, recorded_only: bool) -> WindowRow:
        history = self._history
        tick, recorded = history.ticks[moment.frame], self._cells(moment, RECORDED)
        if recorded_only:
            return WindowRow(tick, recorded, None, [])
        differs = [name for bit, name in COLUMN_NAMES.items() if moment.differs & bit]
        apart = int(history.apart[history.rows(moment.track, tick, tick).start])
        return WindowRow(
            tick, recorded, self._cells(moment, ENGINE), differs, apart if len(moment.bodies) == 2 else None
        )

    def _cells(self, moment: Moment, source: int) -> Cells | None:
        history = self._history
        if (body := moment.on(source)) is None:
            return None
        values = body._asdict() | {
            name: history.value(moment, source, name) for name in later_scored(history.truth.columns)
        }
        cells: Cells = {name: None if value == ABSENT else value for name, value in values.items()}
        cells["step"], cells["heading"] = self._move(moment, source, body)
        target = self._body(body.target, moment.frame, source) if body.target >= 0 else None
        return cells | {
            "target_distance": target and int(math.dist(body.point, target.point)),
            "target": None if body.target == ABSENT else history.label(body.target),
            "target_track": body.target if body.target >= 0 else None,
        }

    def _body(self, track: int, frame: int, source: int) -> Body | None:
        tick = self._history.ticks[frame]
        return next((moment.on(source) for moment in self._history.span(track, tick, tick)), None)

    def _move(self, moment: Moment, source: int, body: Body) -> tuple[float | None, int | None]:
        """Since the frame before: the distance in a tick, and its direction in degrees from +x towards +y."""
        if not moment.frame:
            return None, None
        ticks, frame = self._history.ticks, moment.frame
        before = self._body(moment.track, frame - 1, source)
        if self._replay.corrected:  # the engine was put back on the recorded board in between
            before = self._body(moment.track, frame - 1, RECORDED) or before
        if before is None:
            return None, None
        across, along = body.x - before.x, body.y - before.y
        step = math.hypot(across, along) / (ticks[frame] - ticks[frame - 1])
        return round(step, 1), round(math.degrees(math.atan2(along, across))) % 360 if step else None

    def recorded_tick(self, tick: int) -> int:
        """The first frame from a tick on, or the last of all."""
        ticks = self._history.ticks
        return ticks[min(bisect_left(ticks, tick), len(ticks) - 1)]

    def differing(self, tick: int) -> list[int]:
        """The tracks that differ on a recorded tick: those on one side only, then the furthest apart."""
        history = self._history
        rows = np.flatnonzero((history.tracks.frame == history.ticks.index(tick)) & (history.differs > 0))
        order = np.lexsort((-history.apart[rows], history.differs[rows] & PRESENCE == 0))
        return list(history.tracks.track[rows[order]].tolist())

    def legend(self, windows: Sequence[UnitWindow]) -> dict[str, str]:
        """Describes each unit that the windows name, where the battle has others of its side and name."""
        history = self._history
        alike = Counter((entity.side, entity.label) for entity in history.entities)
        cells = (part for w in windows for row in w.rows for part in (row.recorded, row.engine) if part)
        named = {w.track for w in windows} | {
            t for part in cells if isinstance(t := part["target_track"], int)
        }
        legend = {}
        for track in sorted(named):
            entity, born = history.entities[track], history.born(track)
            if alike[entity.side, entity.label] > 1:
                birth = history.span(track, born, born)[0]
                verb = "appears" if birth.recorded else "the engine makes"
                when = "" if entity.is_tower else f"that {verb} on tick {born} "
                x, y = birth.bodies[0].point
                legend[f"#{track}"] = f"side {entity.side}'s {entity.label} {when}at {x}, {y}"
        return legend
