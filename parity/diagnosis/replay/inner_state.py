"""Corrects what is not scored and yet decides what a unit does next: its attack timers, route and steering.

They are set only for a unit that has just slipped. Setting every unit's would hide a wrong rule before it shows.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from parity.diagnosis.replay.slip_groups import HITS, UNDONE_WITHIN, attackers, last_sighting, shared_state
from parity.diagnosis.replay.slips import Board, RecordedRow, Slip
from parity.engines.protocol import Row
from parity.model import game
from parity.model.inner import CELLS, Route
from parity.model.row_columns import STEERING
from parity.model.table import ABSENT, Table

ROUTE_PAUSE = 20  # ticks between two corrections of one route, since an engine may undo each at once
LONGEST_STEERING = 300  # a direction has a length of about 256, and an offset is smaller


class Steering(NamedTuple):
    contact: int
    heading: tuple[int, int]
    segment: tuple[int, int]


class InnerState:
    def __init__(self, boards: Sequence[Board], truth: Table, routes: Sequence[Route] = ()) -> None:
        self._routes_to: dict[int, list[Route]] = defaultdict(list)
        for route in routes:
            self._routes_to[route.nodes[-1]].append(route)
        self._boards, self._truth = boards, truth
        self._ticks: list[int] = truth.ticks.tolist()
        self._open_hits: dict[int | None, Slip] = {}
        self._rerouted: dict[int, int] = {}

    def mistimed(self, slips: Sequence[Slip]) -> Iterator[RecordedRow]:
        """The units whose timers one frame's slips may have shifted, where the recording holds those."""
        for slip in slips if "attack_progress" in self._truth.columns else ():
            board = self._boards[slip.frame]
            rows = (board[entity] for entity in sorted(self._shifted(slip) & board.keys()))
            yield from (row for row in rows if row.has_timers)

    def _shifted(self, slip: Slip) -> set[int]:
        boards = self._boards
        if slip.kind in HITS:
            return attackers(slip, boards, self._ticks) if self._has_landed(slip) else set()
        if slip.entity is None or slip.recorded is None or slip.engine is None:
            return set()
        before = boards[last_sighting(boards, slip.entity, slip.frame)].get(slip.entity)
        goes_on = before is not None and before.state == shared_state(slip)
        return set() if goes_on and slip.kind != "target" else {slip.entity}

    def _has_landed(self, slip: Slip) -> bool:
        """Whether both sides have now landed a hit. A timer that is set before that would drop it, or repeat it."""
        earlier = self._open_hits.pop(slip.entity, None)
        recent = earlier and self._ticks[slip.frame] - self._ticks[earlier.frame] <= UNDONE_WITHIN
        if slip.kind == "spared" or (earlier and recent and earlier.surplus * slip.surplus < 0):
            return True
        self._open_hits[slip.entity] = slip
        return False

    def route(self, frame: int, recorded: RecordedRow, row: Row) -> list[int] | None:
        """The recorded route, from its next node on, if the engine's is another."""
        tick, same = self._ticks[frame], (row.path_n, row.route, row.goal)
        if not _has_route(recorded) or same == (recorded.path_n, recorded.route, recorded.goal):
            return None
        if tick - self._rerouted.get(recorded.entity, -ROUTE_PAUSE) < ROUTE_PAUSE:
            return None
        self._rerouted[recorded.entity] = tick
        return (self._held(tick, recorded) or self._walked(frame, recorded)) if recorded.path_n else []

    def steering(self, frame: int, recorded: RecordedRow) -> Steering | None:
        """Where the recording holds it. A value that was misread could abort an engine."""
        if not self._truth.columns.keys() >= set(STEERING):
            return None
        (row,) = self._truth.row_at(np.array([recorded.entity]), np.array([frame]))
        values = [int(self._truth[name][row]) for name in STEERING]
        if max(map(abs, values)) > LONGEST_STEERING:
            return None
        return Steering(values[0], (values[1], values[2]), (values[3], values[4]))

    def _held(self, tick: int, recorded: RecordedRow) -> list[int] | None:
        """The whole route, if the recording holds just one that a row can be on. A frame may be read a tick late."""
        fitting = {
            tuple(route.nodes[-recorded.path_n :])
            for route in self._routes_to[recorded.goal]
            if route.first_tick <= tick <= route.last_tick + 1 and len(route.nodes) >= recorded.path_n
        }
        fitting = {nodes for nodes in fitting if nodes[0] == recorded.route}
        return list(fitting.pop()) if len(fitting) == 1 else None

    def _walked(self, frame: int, recorded: RecordedRow) -> list[int]:
        """A guess from the next node and the last, which each row gives. Later rows show those that it walked to."""
        nodes, left = {1: recorded.goal, recorded.path_n: recorded.route}, recorded.path_n
        for board in self._boards[frame + 1 :]:
            row = board.get(recorded.entity)
            if not row or not _has_route(row) or row.goal != recorded.goal or not 0 < row.path_n <= left:
                break
            if nodes.setdefault(left := row.path_n, row.route) != row.route:
                break
        known = sorted(nodes)
        rows, columns = (
            np.interp(range(recorded.path_n, 0, -1), known, axis).round().astype(int)
            for axis in np.divmod([nodes[k] for k in known], game.ROUTE_COLUMNS)
        )
        return list(map(int, rows * game.ROUTE_COLUMNS + columns))


def _has_route(row: RecordedRow) -> bool:
    """Whether a row gives its route, or says that it has none. A node outside the arena could abort an engine."""
    if row.path_n == 0:
        return row.route != ABSENT
    return 0 < row.path_n <= CELLS and 0 <= row.route < CELLS and 0 <= row.goal < CELLS
