"""What is read of RoyaleSim's fixtures, `replay-fixture-1`."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from parity.model.script import Form, Int32, Level, Point, Side, Tick

FORMAT = "replay-fixture-1"
GENERATOR = "xorshift32"  # the client's, and the only one that an engine is told of
Cell = Annotated[int, Meta(ge=0, le=100)]
State = Annotated[int, Meta(ge=0, lt=2**32)]
Runs = list[Int32 | None]  # a value and how many frames it lasts, the next value, and so on


class _Named(Struct):
    card: str | None = None


class Deploy(Struct):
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


class FixtureEntity(Struct):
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


class FixtureTruth(Struct):
    ticks: list[int]
    entities: list[FixtureEntity]
    elixir_raw: dict[str, Runs] | None = None


class _Tower(Struct):
    slot: int
    side: Side
    x: Int32
    y: Int32
    hp: Int32
    max_hp: Int32
    level: int = 0


class CardLevels(Struct):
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


class FixtureFile(Struct):
    truth: FixtureTruth | None = None
    deploy_tick_convention: str | None = None
    cards_json_fnv1a64: str | None = None
    unplayable_reasons: list[str] = []
    towers: list[_Tower] = []
    tower_level: dict[str, Level | None] = {}
    tower_troops: dict[str, str | None] = {}
    card_levels: dict[str, CardLevels] = {}
    decks: dict[str, _Deck] = {}
    deploys: list[Deploy] = []
    unresolved: list[_Unresolved] = []
    card_table: _Table | None = None
    rng: _Random | None = None
