"""RoyaleSim's own fixtures, which arrive already split: their frames, routes and elixir."""

import numpy as np

from parity.engines.royalesim.fixture_schema import (
    FORMAT,
    Deploy,
    FixtureEntity,
    FixtureFile,
    FixtureTruth,
    Runs,
)
from parity.engines.royalesim.fixture_script import read_script
from parity.model import game, limits
from parity.model.errors import RecordingError, one_line
from parity.model.inner import Route, RouteLog
from parity.model.recording import ROUTE_ENDS, Deck, Evidence, Log, Recording
from parity.model.table import ABSENT, Entity, Ints, Mask, Table, resolve_targets
from parity.storage import stream
from parity.storage.reader import Gives, Reader

CONVENTION = "first_effect_frame"
RUNS = {
    **{name: name for name in ("x", "y", "hp", "target", "path_n", "state")},
    "attack_progress_ms": "attack_progress",
    "attack_load_timer_ms": "attack_load",
}
ROLES = {"spawned": 0, "summon": 1, "unknown_object": 2}


def read_fixture(data: bytes) -> Recording:
    fixture = stream.decode(data, FixtureFile, "the fixture")
    if fixture.deploy_tick_convention != CONVENTION:
        found = one_line(fixture.deploy_tick_convention, 60)
        raise RecordingError(f"its deploy_tick_convention is {found}; only {CONVENTION} can be played")
    if fixture.truth is None or not fixture.truth.ticks:
        raise RecordingError("the fixture holds no frame")
    limits.PLAYS.check(len(fixture.deploys))
    table, dropped = _table(fixture.truth, fixture.deploys)
    script = read_script(fixture, int(table.ticks[0]), int(table.ticks[-1]))
    if dropped:
        script = script.noting(f"frames left out: {dropped} repeated or out of order")
    return Recording(script, table, routes=_routes(fixture.truth), spending=_spending(fixture, fixture.truth))


def _spending(fixture: FixtureFile, truth: FixtureTruth) -> Evidence | None:
    if not truth.elixir_raw:
        return None
    count = len(truth.ticks)
    sides = [_expand(truth.elixir_raw.get(side), count, f"side {side}'s elixir_raw") for side in "01"]
    elixir = np.column_stack(sides)[_fresh(truth.ticks)]
    decks = [Deck(int(side), fixture.decks[side].recorded if side in fixture.decks else []) for side in "01"]
    return Evidence([], np.where(elixir < 0, ABSENT, elixir), [Log([], True, decks)])


def _fresh(ticks: list[int]) -> Mask:
    """The frames that are neither repeated nor out of order."""
    return np.asarray(np.diff(np.maximum.accumulate(ticks), prepend=-1) > 0)


def _expand(runs: Runs | None, count: int, name: str) -> Ints:
    if runs is None:
        return np.full(count, ABSENT, np.int32)
    lengths = [length or 0 for length in runs[1::2]]
    if len(runs) % 2 or min(lengths, default=0) < 0 or sum(lengths) != count:
        raise RecordingError(f"the runs of {name} do not add up to its {count} frames")
    return np.repeat(np.array([ABSENT if value is None else value for value in runs[::2]], np.int32), lengths)


def _nodes(entity: FixtureEntity, end: int) -> Runs | None:
    if entity.path_cells is None:
        return None
    return [
        (cells[end][1] * game.ROUTE_COLUMNS + cells[end][0] if cells else -1)
        if isinstance(cells, list)
        else cells
        for cells in entity.path_cells
    ]


def _routes(truth: FixtureTruth) -> list[Route]:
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


def _table(truth: FixtureTruth, deploys: list[Deploy]) -> tuple[Table, int]:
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
