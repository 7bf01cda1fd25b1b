"""RoyaleSim's own fixtures, `replay-fixture-1`, which arrive already split."""

import math
import re
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, structs

from parity.engines.royalesim.origin import origin_of
from parity.model import game, limits
from parity.model.errors import RecordingError, one_line
from parity.model.inner import Route, RouteLog
from parity.model.recording import ROUTE_ENDS, Deck, Evidence, Log, Recording
from parity.model.script import Form, Int32, Level, Open, Play, Script, Side, Stop, Tick, Tower
from parity.model.table import ABSENT, Entity, Ints, Mask, Table, resolve_targets
from parity.storage import stream
from parity.storage.reader import Gives, Reader

FORMAT = "replay-fixture-1"
CONVENTION = "first_effect_frame"
CORPUS_CLIENT = "16.402"  # the client of every fixture that names none
RUNS = {
    **{name: name for name in ("x", "y", "hp", "target", "path_n", "state")},
    "attack_progress_ms": "attack_progress",
    "attack_load_timer_ms": "attack_load",
}
ROLES = {"spawned": 0, "summon": 1, "unknown_object": 2}
GENERATOR = "xorshift32"  # the client's, and the only one that an engine is told of
# A deploy's `source` or `pos_source` where its point is one that the game laid it on, not a tap.
LAID = ("creation_point", "laid_point", "recovered_tile", "effect", "observed_spawn")
AT_ITS_TAP = ("observed_spawn_centroid", "tap_request_no_unit_observed")
# And where it is the maker's estimate of a spell's: the middle of its strikes, or a tile that fits its victims.
ESTIMATED = ("strike_mean", "cost_only")
# Why the maker lists under `unresolved` something that is no play: a unit's own object, or a refused tap.
NO_PLAY = re.compile("no elixir drop|not cast|refused|not in the caster's recorded deck|outside this capture")
ESTIMATE = (1, -1, 2, -2, 3, -3)  # how far from the truth a tick estimated from a tap usually is
Point = tuple[Int32, Int32]
Cell = Annotated[int, Meta(ge=0, le=100)]
State = Annotated[int, Meta(ge=0, lt=2**32)]
Runs = list[Int32 | None]


class _Named(Struct):
    card: str | None = None


class _Deploy(Struct):
    tick: Tick
    side: Side
    kind: str
    pos: Point | None = None
    card: str | None = None
    card_id: int = -1
    level: Level | None = None
    keys: list[int] = []
    first_seen: int | None = None
    issued_tick: int | None = None
    tick_evidence: str | None = None
    timing: str | None = None
    destination: Point | None = None
    members_tile: Point | None = None
    mirrored: _Named | None = None
    form: Form | None = None
    form_row: str | None = None
    count: int = 1
    source: str | None = None
    pos_source: str | None = None
    level_source: str | None = None
    first_seen_gap: int = 1
    tap: Point | dict[str, Any] | None = None


class _Entity(Struct):
    key: Int32
    side: Side
    t0: Int32
    n: Int32
    x: Runs
    y: Runs
    card_id: int = -1
    card: str | None = None
    role: str = ""
    unit: str | None = None
    level: Int32 | None = None
    max_hp: Int32 | None = None
    hp: Runs | None = None
    target: Runs | None = None
    path_n: Runs | None = None
    state: Runs | None = None
    path_cells: list[int | list[tuple[Cell, Cell]] | None] | None = None
    attack_progress_ms: Runs | None = None
    attack_load_timer_ms: Runs | None = None


class _Truth(Struct):
    ticks: list[int]
    entities: list[_Entity]
    elixir_raw: dict[str, Runs] | None = None


class _Tower(Struct):
    slot: int
    side: Side
    x: Int32
    y: Int32
    hp: Int32
    max_hp: Int32
    level: int = 0


class _Levels(Struct):
    mode: Level | None = None
    per_card: dict[str, Level] = {}


class _Deck(Struct):
    recorded: list[str] = []


class _Table(Struct):
    game_version: str | None = None


class _Random(Struct):
    algorithm: str = GENERATOR
    first: tuple[Tick, State] | None = None
    changes: list[tuple[Tick, State]] = []

    def states(self) -> list[tuple[int, int]]:
        listed = [self.first, *self.changes] if self.first else self.changes
        return sorted(listed, key=lambda change: change[0]) if GENERATOR in self.algorithm else []


class _Unresolved(Struct):
    tick: int | None = None
    tap_tick: int | None = None
    card: Any = None
    why: str = ""


class _Fixture(Struct):
    truth: _Truth | None = None
    deploy_tick_convention: str | None = None
    cards_json_fnv1a64: str | None = None
    unplayable_reasons: list[str] = []
    towers: list[_Tower] = []
    tower_level: dict[str, Level | None] = {}
    tower_troops: dict[str, str | None] = {}
    card_levels: dict[str, _Levels] = {}
    decks: dict[str, _Deck] = {}
    deploys: list[_Deploy] = []
    unresolved: list[_Unresolved] = []
    card_table: _Table | None = None
    rng: _Random | None = None


def read_fixture(data: bytes) -> Recording:
    fixture = stream.decode(data, _Fixture, "the fixture")
    if fixture.deploy_tick_convention != CONVENTION:
        found = one_line(fixture.deploy_tick_convention, 60)
        raise RecordingError(f"its deploy_tick_convention is {found}; only {CONVENTION} can be played")
    if fixture.truth is None or not fixture.truth.ticks:
        raise RecordingError("the fixture holds no frame")
    limits.PLAYS.check(len(fixture.deploys))
    table, dropped = _table(fixture.truth, fixture.deploys)
    script = _script(fixture, int(table.ticks[0]), int(table.ticks[-1]))
    if dropped:
        script = script.noting(f"frames left out: {dropped} repeated or out of order")
    return Recording(script, table, routes=_routes(fixture.truth), spending=_spending(fixture, fixture.truth))


def _spending(fixture: _Fixture, truth: _Truth) -> Evidence | None:
    if not truth.elixir_raw:
        return None
    count = len(truth.ticks)
    sides = [_expand(truth.elixir_raw.get(side), count, f"side {side}'s elixir_raw") for side in "01"]
    elixir = np.column_stack(sides)[_fresh(truth.ticks)]
    decks = [Deck(side, fixture.decks.get(str(side), _Deck()).recorded) for side in (0, 1)]
    return Evidence([], np.where(elixir < 0, ABSENT, elixir), [Log([], True, decks)])


def _fresh(ticks: list[int]) -> Mask:
    """The frames that are neither repeated nor out of order."""
    return np.asarray(np.diff(np.maximum.accumulate(ticks), prepend=-1) > 0)


def _script(fixture: _Fixture, first_tick: int, last_tick: int) -> Script:
    def level(side: int, king: bool) -> int | None:
        levels = (t.level for t in fixture.towers if t.side == side and (t.slot == 0) == king)
        return next((n for n in levels if 0 < n <= game.MAX_LEVEL), None)

    modes = [fixture.card_levels.get(str(side), _Levels()) for side in (0, 1)]
    a, b = (
        fixture.tower_level.get(str(s))
        or level(s, False)
        or level(s, True)
        or modes[s].mode
        or game.DEFAULT_LEVEL
        for s in (0, 1)
    )
    kings = (level(0, True) or a, level(1, True) or b)
    client = (fixture.card_table and fixture.card_table.game_version) or CORPUS_CLIENT
    origin, build = origin_of(client)
    script = Script(
        source_format=FORMAT,
        origin=origin,
        client=client,
        made_by=build,
        tower_levels=(a, b),
        king_levels=None if kings == (a, b) else kings,
        tower_troops=(
            fixture.tower_troops.get("0") or game.PRINCESS,
            fixture.tower_troops.get("1") or game.PRINCESS,
        ),
        towers=_towers(fixture.towers),
        random_from=min((tick for tick, _ in fixture.rng.changes), default=None) if fixture.rng else None,
        random_states=fixture.rng.states() if fixture.rng else [],
        plays=sorted(
            (_play(deploy, modes[deploy.side], (a, b)[deploy.side]) for deploy in fixture.deploys),
            key=lambda play: play.tick,
        ),
        classified_by=fixture.cards_json_fnv1a64,
    )
    cards = {deploy.card for deploy in fixture.deploys}
    gaps = []
    for reason in fixture.unplayable_reasons:
        if reason.partition(": ")[0] not in cards:  # which cards load is for our own census to say
            dated = re.match(
                r"\S+ at tick (\d{1,9})(?:: the spell measured nothing|.*no unit of it ever)", reason
            )
            gaps.append(Stop(int(dated[1]) if dated else 0, one_line(reason)))
    for tap in fixture.unresolved:
        tick = tap.tick or tap.tap_tick
        if NO_PLAY.search(tap.why) or not first_tick <= (tick or first_tick) <= last_tick:
            continue
        what = f"the fixture could not resolve a play of {one_line(tap.card, 40)}"
        if tick:
            gaps.append(Stop(tick, f"{what} at tick {tick}"))
        else:
            script = script.noting(what)
    for gap in gaps:
        script = script.stopped(gap.tick, gap.reason)
    return structs.replace(script, gaps=sorted(gaps, key=lambda gap: gap.tick))


def _towers(listed: list[_Tower]) -> list[Tower]:
    towers = []
    for side, points in enumerate(game.TOWER_POINTS if listed else ()):
        for x, y in points:
            found = next((t for t in listed if (t.side, t.x, t.y) == (side, x, y)), None)
            if found is None or 0 <= found.hp < found.max_hp:
                towers.append(Tower(1 if side else 0, x, y, found.hp if found else 0))
    return towers


def _play(deploy: _Deploy, levels: _Levels, tower_level: int) -> Play:
    if deploy.issued_tick not in (None, deploy.tick - 1):
        raise RecordingError(f"the deploy at tick {deploy.tick} says it was issued on {deploy.issued_tick}")
    point = deploy.destination or deploy.members_tile or deploy.pos
    if point is None and deploy.kind != "ability":
        raise RecordingError(f"the deploy at tick {deploy.tick} has no pos")
    given, laid = point, _is_laid(deploy)
    if not laid and deploy.pos_source in AT_ITS_TAP and isinstance(deploy.tap, tuple):
        point = (game.tile_centre(deploy.tap[0]), game.tile_centre(deploy.tap[1]))
    copied = deploy.mirrored.card if deploy.kind == "mirror" and deploy.mirrored else None
    card = copied or deploy.card or f"card id {deploy.card_id}"
    if deploy.form == "base" and (deploy.form_row or "").startswith(
        f"{card}_"
    ):  # a variant plays by its form
        card = deploy.form_row or card
    open_tick = (deploy.tick_evidence or "").startswith(
        ("range", "first-seen")
    ) or deploy.timing == "estimated"
    level = deploy.level or levels.per_card.get(card) or levels.mode or tower_level
    # The frames give no level for a spell, so the maker takes its side's usual one.
    assumed = deploy.level_source == "side mode"
    others = sorted(
        {*levels.per_card.values(), level - 1, level + 1} - {level}, key=lambda n: (abs(n - level), n)
    )
    estimated = any(name in ESTIMATED for name in (deploy.source, deploy.pos_source, deploy.timing))
    doubts = [what for what, doubted in (("its tick", open_tick), ("its point", estimated)) if doubted]
    left_open = Open(
        points=_tiles_about(point) if estimated and point else (),
        ticks=tuple(tick for tick in _possible_ticks(deploy) if tick != deploy.tick and tick > 0),
        levels=tuple(n for n in others if assumed and 0 < n <= game.MAX_LEVEL),
    )
    return Play(
        tick=deploy.tick,
        side=deploy.side,
        card=card,
        x=point[0] if point else 0,
        y=point[1] if point else 0,
        level=level,
        form=deploy.form or "base",
        kind="mirror" if copied else "ability" if deploy.kind == "ability" else "card",
        uncertain=f"the fixture's maker could not pin {' or '.join(doubts)}" if doubts else None,
        assumed="level" if assumed else None,
        evidence=one_line(deploy.tick_evidence or "given by the fixture"),
        laid=laid,
        tap=given if given != point else None,
        open=left_open if left_open != Open() else None,
    )


def _tiles_about(point: Point) -> tuple[Point, ...]:
    """Its own tile and those up to two away, the nearest first."""
    steps = range(-2 * game.TILE, 3 * game.TILE, game.TILE)
    xs, ys = ([game.tile_centre(value) + step for step in steps] for value in point)
    tiles = ((x, y) for x in xs for y in ys if 0 < x < game.WIDTH and 0 < y < game.HEIGHT and (x, y) != point)
    return tuple(sorted(tiles, key=lambda tile: math.dist(tile, point)))


def _is_laid(deploy: _Deploy) -> bool:
    """A group's centroid is not the point that it was laid around."""
    if deploy.kind == "ability":
        return False
    seen = (
        deploy.source in LAID
        or deploy.pos_source in LAID
        or (deploy.source == "centroid" and deploy.count == 1)
    )
    return bool(deploy.destination or deploy.members_tile) or (seen and deploy.pos_source not in AT_ITS_TAP)


def _possible_ticks(deploy: _Deploy) -> list[int]:
    evidence = deploy.tick_evidence or ""
    if deploy.timing == "estimated":
        return [deploy.tick + error for error in ESTIMATE]
    if stated := re.match(r"range \[(\d{1,5}), (\d{1,5})\]", evidence):
        return list(range(int(stated[1]), min(int(stated[2]), int(stated[1]) + game.MAX_FRAME_GAP) + 1))
    undated = evidence.startswith("first-seen") or re.fullmatch(
        r"first frame of .*\(frame gap \d+\)", evidence
    )
    gap = min(deploy.first_seen_gap, game.MAX_FRAME_GAP) if undated else 0
    return list(range(deploy.tick - gap + 1, deploy.tick + 1))


def _expand(runs: Runs | None, count: int, name: str) -> Ints:
    if runs is None:
        return np.full(count, ABSENT, np.int32)
    lengths = [length or 0 for length in runs[1::2]]
    if len(runs) % 2 or min(lengths, default=0) < 0 or sum(lengths) != count:
        raise RecordingError(f"the runs of {name} do not add up to its {count} frames")
    return np.repeat(np.array([ABSENT if value is None else value for value in runs[::2]], np.int32), lengths)


def _nodes(entity: _Entity, end: int) -> Runs | None:
    if entity.path_cells is None:
        return None
    return [
        (cells[end][1] * game.ROUTE_COLUMNS + cells[end][0] if cells else -1)
        if isinstance(cells, list)
        else cells
        for cells in entity.path_cells
    ]


def _routes(truth: _Truth) -> list[Route]:
    """`_table` has checked that each entity's runs add up to its frames."""
    log = RouteLog()
    for entity in (entity for entity in truth.entities if entity.role != "display"):
        frame, runs = entity.t0, entity.path_cells or []
        for cells, length in zip(runs[::2], runs[1::2], strict=True):
            if not isinstance(length, int) or not length:
                continue
            if isinstance(cells, list):
                nodes = [row * game.ROUTE_COLUMNS + column for column, row in cells]
                for seen in (frame, frame + length - 1):
                    log.note(entity.key, truth.ticks[seen], nodes)
            frame += length
    return log.routes


def _table(truth: _Truth, deploys: list[_Deploy]) -> tuple[Table, int]:
    """The truth, and how many of its frames were dropped."""
    limits.TICKS.check(max(truth.ticks))
    limits.FRAMES.check(len(truth.ticks))
    limits.ENTITIES.check(len(truth.entities))
    shown = [entity for entity in truth.entities if entity.role != "display"]
    for entity in shown:
        if entity.t0 < 0 or entity.n < 0 or entity.t0 + entity.n > len(truth.ticks):
            raise RecordingError(f"entity {entity.key} runs past the fixture's {len(truth.ticks)} frames")
    limits.ROWS.check(sum(entity.n for entity in shown))
    if min(truth.ticks) < 0 or not shown:
        raise RecordingError("the fixture holds a tick below 0, or no entity")
    ticks, lengths = np.array(truth.ticks, np.int32), [entity.n for entity in shown]
    columns = {
        column: np.concatenate([_expand(getattr(e, name), e.n, f"entity {e.key}'s {name}") for e in shown])
        for name, column in RUNS.items()
    }
    for name, end in ROUTE_ENDS.items():
        columns[name] = np.concatenate(
            [_expand(_nodes(e, end), e.n, f"entity {e.key}'s path_cells") for e in shown]
        )
    for name in ("max_hp", "level"):
        values = [getattr(entity, name) for entity in shown]
        columns[name] = np.repeat(np.array([ABSENT if v is None else v for v in values], np.int32), lengths)
    columns["summoned"] = np.repeat(np.array([ROLES.get(e.role, ABSENT) for e in shown], np.int32), lengths)
    index = np.repeat(np.arange(len(shown)), lengths)
    frame = np.concatenate([np.arange(entity.t0, entity.t0 + entity.n) for entity in shown])
    fresh = _fresh(truth.ticks)
    rows = fresh[frame] & (columns["x"] != ABSENT) & (columns["y"] != ABSENT)
    index, frame = index[rows], (np.cumsum(fresh) - 1)[frame[rows]]
    columns = {name: values[rows] for name, values in columns.items()}
    keys = np.array([entity.key for entity in shown], np.int32)
    columns["target"] = resolve_targets(
        keys[index], frame, index, np.where(columns["target"] < -1, ABSENT, columns["target"]), ABSENT
    )
    born = {key: d.tick for d in deploys if (d.first_seen or 0) > d.tick for key in d.keys}
    entities = [Entity(e.side, e.card or str(e.card_id), e.unit, born=born.get(e.key)) for e in shown]
    return Table.build(ticks[fresh], entities, index, frame, columns).check(), int((~fresh).sum())


READER = Reader(
    formats=(FORMAT,),
    gives=Gives(plays="derived", one_seat=True),
    claims=lambda file: not file.is_msgpack and file.stated_format == FORMAT,
    read=lambda file: [read_fixture(file.data)],
    recognises=lambda file: file.mentions("replay-fixture-"),
)
