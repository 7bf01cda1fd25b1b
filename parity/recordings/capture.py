"""Raw captures, oracle and viewer: JSON Lines with one frame a line, read as a stream."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from parity.engines import builtin
from parity.model import game, limits
from parity.model.errors import RecordingError
from parity.model.inner import CELLS, Route, RouteLog
from parity.model.recording import ROUTE_ENDS, Effect, Evidence, Recording
from parity.model.row_columns import STEERING, Kind
from parity.model.script import WARNING, Build, Origin, Script, Seed, Side, Stop
from parity.model.table import ABSENT, NO_TARGET, Entity, Ints, Mask, Table
from parity.recordings.changed_keys import rejoined
from parity.recordings.identity import first_rows, lives, recorded_targets
from parity.recordings.late_reads import late_frames
from parity.recordings.placements import read_logs
from parity.storage import stream
from parity.storage.reader import Candidate, Gives, Reader

NEW_BATTLE = 100  # ticks that a viewer capture falls back by between two battles
RESULTS_SCREEN = 1000 // game.TICK_MS  # frames that repeat the last tick
CHUNK = 4096  # rows decoded before they are packed into arrays
KINDS: dict[int, Kind] = {13: "building", 15: "troop"}
# Our column, by the capture's field.
STEERING_FIELDS = {
    "avoidance_offset": "contact",
    **{f"movement_direction_{axis}": f"heading_{axis}" for axis in "xy"},
    **{f"path_segment_direction_{axis}": f"segment_{axis}" for axis in "xy"},
}
FIELDS = {
    **{name: name for name in ("side", "card_id", "kind", "level")},
    **{name: name for name in ("x", "y", "x2", "y2", "hp", "max_hp")},
    "generation_key": "key",
    "behavior_state": "state",
    "ability_state_code": "button",
    "attack_progress_ms": "attack_progress",
    "attack_load_timer_ms": "attack_load",
    **STEERING_FIELDS,
}


class _Entity(Struct, gc=False):
    id: str | int
    side: Side
    card_id: int
    x: float
    y: float
    generation_key: float | None = None
    kind: float | None = None
    level: float | None = None
    x2: float | None = None
    y2: float | None = None
    hp: float | None = None
    max_hp: float | None = None
    behavior_state: float | None = None
    ability_state_code: float | None = None
    attack_progress_ms: float | None = None
    attack_load_timer_ms: float | None = None
    avoidance_offset: float | None = None
    movement_direction_x: float | None = None
    movement_direction_y: float | None = None
    path_segment_direction_x: float | None = None
    path_segment_direction_y: float | None = None
    target: str | int | msgspec.UnsetType | None = msgspec.UNSET
    path_nodes: Annotated[list[int], Meta(max_length=game.ROUTE_COLUMNS * game.ROUTE_ROWS)] | None = None


class _Effect(Struct, gc=False):
    side: int = -1
    card_id: int = -1
    x: int = 0
    y: int = 0
    projectile_x: int | None = None
    projectile_y: int | None = None


class _Player(Struct, gc=False):
    side: Side
    elixir_raw: float | None = None


class _State(Struct, gc=False):
    tick: int | None = None
    entities: list[_Entity] | None = None
    effects: list[_Effect] | None = None
    elixir_raw: list[float | None] | None = None
    players: list[_Player] | None = None

    def elixir(self) -> Sequence[float | None]:
        """By side. Anything but a pair was not read."""
        if self.elixir_raw and len(self.elixir_raw) == 2:
            return self.elixir_raw
        by_side = {player.side: player.elixir_raw for player in self.players or ()}
        return by_side.get(0), by_side.get(1)


class _Place(Struct):
    side: int
    y: float


class _Client(Struct):
    content_version: str | None = None


class _Kind(Struct):
    record: Any = None
    event: Any = None
    active: Any = None


class _Line(_State, gc=False):
    """Any line. A viewer frame holds its state itself; an oracle frame holds it in `state`."""

    record: Any = None
    event: Any = None
    active: Any = None
    state: _State | None = None
    towers: list[_Place] = []
    local_side_native: Side | None = None
    client: _Client | None = None
    # Written by `parity record`.
    origin: Origin | None = None
    made_by: Build | None = None
    seed: Seed = 0


class _Battle:
    """Gathers one battle's frames into arrays."""

    def __init__(self) -> None:
        self.ticks: list[int] = []
        self.repeated = self.backwards = self.empty = self.last_repeats = self._rows = 0
        self._ahead: tuple[int, _State] | None = None
        self._counts: list[int] = []
        self._pending: list[_Entity] = []
        self._chunks: list[dict[str, Ints]] = []
        self._handles: dict[str | int, int] = {}
        self._effects: list[tuple[int, _Effect]] = []
        self._routes = RouteLog()
        self._elixir: list[Sequence[float | None]] = []

    def offer(self, tick: int, state: _State) -> None:
        """A frame far ahead waits for the next: if that one comes before it, its tick was a glitch."""
        ahead, self._ahead = self._ahead, None
        if ahead and tick >= ahead[0]:
            self._add(*ahead)
        elif ahead:
            self.backwards += 1
        if self.ticks and tick > self.ticks[-1] + game.MAX_FRAME_GAP:
            self._ahead = tick, state
        else:
            self._add(tick, state)

    def _add(self, tick: int, state: _State) -> None:
        if self.ticks and tick <= self.ticks[-1]:
            self.repeated += tick == self.ticks[-1]
            self.last_repeats += tick == self.ticks[-1]
            self.backwards += tick < self.ticks[-1]
            return
        limits.TICKS.check(tick)
        if not state.entities:  # a battle always has towers, so the recorder missed this frame
            self.empty += 1
            return
        self._rows += len(state.entities)
        limits.PER_FRAME.check(max(len(state.entities), len(state.effects or ())))
        limits.ROWS.check(self._rows + len(self._effects))
        self._effects += [(len(self.ticks), e) for e in state.effects or () if e.side in (0, 1)]
        for entity in state.entities:
            if entity.path_nodes:
                self._routes.note(entity.id, tick, entity.path_nodes)
        self._elixir.append(state.elixir())
        self.ticks.append(tick)
        self.last_repeats = 0
        self._counts.append(len(state.entities))
        self._pending += state.entities
        if len(self._pending) >= CHUNK:
            self._pack()

    def _pack(self) -> None:
        rows, self._pending, handles = self._pending, [], self._handles
        chunk = {column: _ints(list(map(attrgetter(field), rows)), field) for field, column in FIELDS.items()}
        chunk["address"] = np.array([handles.setdefault(row.id, len(handles)) for row in rows], np.int32)
        chunk["target"] = np.array([self._target(row.target) for row in rows], np.int32)
        routes = [row.path_nodes for row in rows]
        chunk["path_n"] = _ints([None if nodes is None else len(nodes) for nodes in routes], "path_nodes")
        for name, end in ROUTE_ENDS.items():
            ends = _ints([nodes[end] if nodes else -1 for nodes in routes], "path_nodes")
            chunk[name] = np.where(chunk["path_n"] == ABSENT, ABSENT, ends)
        self._chunks.append(chunk)

    def _target(self, target: str | int | msgspec.UnsetType | None) -> int:
        if isinstance(target, msgspec.UnsetType):
            return ABSENT
        if target is None or target in ("", NO_TARGET):
            return NO_TARGET
        return self._handles.setdefault(target, len(self._handles))

    def finish(self, header: _Line, source_format: str, logs: Sequence[Path], cut: str | None) -> Recording:
        if self._ahead:
            self._add(*self._ahead)
        self._pack()
        columns = {name: np.concatenate([chunk[name] for chunk in self._chunks]) for name in self._chunks[0]}
        if turned := _is_turned(header, columns):
            _turn(columns, self._routes.routes)
        table = _table(np.array(self.ticks, np.int32), np.array(self._counts), columns)
        effects = [_effect(frame, effect, turned) for frame, effect in self._effects if _matters(effect)]
        elixir = _ints(self._elixir, "elixir_raw")
        logged = read_logs(logs, header.local_side_native)
        evidence = Evidence(effects, np.where(elixir < 0, ABSENT, elixir), logged)
        late, doubtful = late_frames(table, evidence.elixir)
        if (late | doubtful).any():
            table, evidence = _relabelled(table, evidence, table.ticks + late, doubtful)
        joined = table if (columns["key"] == ABSENT).any() else rejoined(table)
        mended = {
            "frames with no entities, taken as missed": self.empty,
            "frames read a tick late, moved to the tick that they show": int(late.sum()),
            "frames that may have been read late, taken as missed": int(doubtful.sum()),
            "keys that changed in mid-life": len(table.entities) - len(joined.entities),
        }
        notes = [f"{what}: {count}" for what, count in mended.items() if count]
        if self.repeated or self.backwards:
            dropped = f"frames left out: {self.repeated} repeated, {self.backwards} out of order"
            notes.insert(0, WARNING + dropped if self.backwards > NEW_BATTLE else dropped)
        client, last_tick = header.client.content_version if header.client else None, int(table.ticks[-1])
        origin, build = builtin.origin_of(client, header.origin)
        script = Script(
            source_format=source_format,
            origin=origin,
            client=client,
            made_by=header.made_by or build,
            seed=header.seed,
            stop=Stop(last_tick + 1, f"the capture is cut off {cut}") if cut else None,
            end=last_tick if self.last_repeats >= RESULTS_SCREEN else None,
            notes=notes,
        )
        return Recording(script, joined, evidence, routes=self._routes.routes)


def _is_turned(header: _Line, columns: dict[str, Ints]) -> bool:
    """Whether side 0 defends high y, by the header's towers or else by the first ones seen."""
    seen = columns["y"][(columns["card_id"] == -1) & (columns["side"] == 0)][:3]
    heights = [tower.y for tower in header.towers if tower.side == 0] or seen
    return bool(len(heights) and np.mean(heights) > game.HEIGHT / 2)


def _turn(columns: dict[str, Ints], routes: list[Route]) -> None:
    """Turns all half way round the arena's middle. A turn to the left is one either way up."""
    sizes = {"x": game.WIDTH, "x2": game.WIDTH, "y": game.HEIGHT, "y2": game.HEIGHT}
    for name, size in (sizes | dict.fromkeys(STEERING[1:], 0)).items():
        columns[name] = np.where(columns[name] == ABSENT, ABSENT, size - columns[name])
    for name in ROUTE_ENDS:
        columns[name] = np.where(columns["path_n"] > 0, CELLS - 1 - columns[name], columns[name])
    for route in routes:
        route.nodes = [CELLS - 1 - node for node in route.nodes]


def _table(ticks: Ints, counts: Ints, columns: dict[str, Ints]) -> Table:
    """An entity is known by its key. Where that is not recorded it is known by its address, which may pass on."""
    frame = np.repeat(np.arange(len(ticks)), counts)
    side, card, kind = map(columns.pop, ("side", "card_id", "kind"))
    reused = bool((columns["key"] == ABSENT).any())
    entity = lives([columns["address" if reused else "key"], side, card], frame, ticks, columns, reused)
    columns["target"] = recorded_targets(columns["address"], frame, entity, columns)
    first, last = first_rows(entity, frame), first_rows(entity, -frame)
    limits.ENTITIES.check(len(first))
    entities = [
        Entity(int(side[a]), str(card[a]), kind=KINDS.get(int(kind[b])))
        for a, b in zip(first, last, strict=True)
    ]
    return Table.build(ticks, entities, entity, frame, columns).check()


def _relabelled(table: Table, evidence: Evidence, ticks: Ints, left_out: Mask) -> tuple[Table, Evidence]:
    """With each frame on a new tick. Of two on one tick, the second is the one that was read in time."""
    kept = (np.diff(ticks, append=ticks[-1] + 1) > 0) & ~left_out
    place = np.cumsum(kept) - 1
    rows = kept[table.frame]
    columns = {name: values[rows] for name, values in table.columns.items()}
    effects = [e._replace(frame=int(place[e.frame])) for e in evidence.effects if kept[e.frame]]
    return (
        Table.build(ticks[kept], table.entities, table.entity[rows], place[table.frame[rows]], columns),
        replace(evidence, effects=effects, elixir=evidence.elixir[kept]),
    )


def _ints(values: Sequence[Any], field: str) -> Ints:
    numbers = np.array(values, np.float64)  # None becomes NaN
    if (np.abs(numbers) >= 2**31).any():
        raise RecordingError(f"a value of {field} is out of range")
    return np.where(np.isnan(numbers), ABSENT, np.rint(numbers)).astype(np.int32)


def _matters(effect: _Effect) -> bool:
    """A shot that is misread can be done without. A spell's object, plain or evolved or a hero's, may be a cast."""
    return effect.card_id // 10**6 in (28, 13, 203) or max(abs(effect.x), abs(effect.y)) <= 2 * game.HEIGHT


def _effect(frame: int, effect: _Effect, turned: bool) -> Effect:
    aim = (effect.projectile_x, effect.projectile_y)
    if aim[0] is None or aim[1] is None or not (0 <= aim[0] <= game.WIDTH and 0 <= aim[1] <= game.HEIGHT):
        points = [effect.x, effect.y] * 2
    else:
        points = [effect.x, effect.y, aim[0], aim[1]]
    if max(map(abs, points)) > 2 * game.HEIGHT:
        raise RecordingError("a spell's object lies far outside the arena")
    if turned:
        points = [size - value for size, value in zip((game.WIDTH, game.HEIGHT) * 2, points, strict=True)]
    x, y, aim_x, aim_y = points
    return Effect(frame, effect.side, str(effect.card_id), x, y, aim_x, aim_y)


def _holds_state(line: _Line | _Kind) -> bool:
    return line.record in ("header", "frame") or (line.event == "frame" and bool(line.active))


def _lines(path: Path) -> Iterator[_Line]:
    """The lines that hold state. Any other may have any shape."""
    lines = stream.json_lines(path, _Line, lambda text: _holds_state(stream.decode(text, _Kind, "a line")))
    return (line for _, line in lines if _holds_state(line))


def read_capture(path: Path, logs: Sequence[Path]) -> list[Recording]:
    header, battle, source_format, cut = _Line(), _Battle(), "oracle", None
    done: list[Recording] = []
    try:
        for line in _lines(path):
            if line.record == "header":
                if battle.ticks:  # two captures joined
                    done.append(battle.finish(header, source_format, logs, None))
                header, battle = line, _Battle()
                continue
            state = line.state or line
            if state.tick is None and not state.entities:
                battle.empty += 1
                continue
            if state.tick is None or state.tick < 0:
                raise RecordingError("a frame has no tick, or one below 0")
            if line.event:
                source_format = "viewer"
                if battle.ticks and state.entities and state.tick < battle.ticks[-1] - NEW_BATTLE:
                    done.append(battle.finish(header, source_format, logs, None))
                    battle = _Battle()
            battle.offer(state.tick, state)
    except stream.CutOff as error:
        cut = error.where
    if not battle.ticks and done:
        return done
    if not battle.ticks:
        raise RecordingError("the capture holds no frame" + (f": it is cut off {cut}" if cut else ""))
    return [*done, battle.finish(header, source_format, logs, cut)]


def _is_capture(file: Candidate) -> bool:
    return file.is_json and bool(re.search(rb'"(record|event)"\s*:\s*"', file.opening))


READER = Reader(
    formats=("oracle", "viewer"),
    gives=Gives(plays="absent", one_seat=True, rank=2),
    claims=lambda file: _is_capture(file) and not file.mentions('"replay-fixture-'),
    read=lambda file: read_capture(file.path, file.logs),
    recognises=_is_capture,
)
