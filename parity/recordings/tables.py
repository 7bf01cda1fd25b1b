"""Plain tables: a folder with plays, frames and battle.json. The way in for any other recorder."""

from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np
from msgspec import Struct

from parity.engines import builtin
from parity.model import game, limits
from parity.model.errors import RecordingError, one_line, suggestion
from parity.model.outcome import NEEDS_FRAMES, Crowns, Hp
from parity.model.recording import Recording
from parity.model.script import (
    WARNING,
    Build,
    Form,
    Group,
    Int32,
    Level,
    Origin,
    Play,
    Point,
    Script,
    Seed,
    Settings,
    Side,
    Tick,
    Tower,
)
from parity.model.table import ABSENT, Table
from parity.recordings import table_frames
from parity.recordings.sheet import Sheet, read_sheet
from parity.recordings.table_frames import read_frames, read_ticks
from parity.storage import stream
from parity.storage.reader import Gives, Reader

FORMAT = "tables"
BATTLE = "battle.json"
WORKBOOKS = (".xlsx", ".xls", ".ods")  # found, so that they can be refused by name
SUFFIXES = (".csv", ".tsv", ".parquet", *WORKBOOKS)
AFTER_END = 40  # ticks after a battle's end in which a recording may still show things moving
PLAY_COLUMNS, OPTIONAL_PLAY_COLUMNS = ("tick", "side", "card", "x", "y"), ("level", "form", "kind")
AN_OUTCOME = (
    'an `outcome`, as in {"outcome": {"crowns": [1, 0], "end": 3600, "tower_hp": [[3500, 25500, 0]]}}'
)
FORMS: dict[str, Form] = {"": "base", "evo": "ev1", "evolved": "ev1", **{f: f for f in get_args(Form)}}


class Tracked(Struct, forbid_unknown_fields=True):
    side: Side
    card: str | int


class StatedOutcome(Struct, forbid_unknown_fields=True):
    crowns: tuple[Crowns, Crowns] | None = None
    end: Tick | None = None
    tower_hp: list[tuple[Int32, Int32, Hp]] = []
    tick: Tick | None = None


class BattleFile(Struct, omit_defaults=True):
    """battle.json."""

    origin: Origin | None = None
    client: str | float | None = None
    seed: Seed = 0
    tower_level: tuple[Level, Level] | None = None
    king_level: tuple[Level, Level] | None = None
    tower_troops: tuple[str, str] | None = None
    towers_down: list[Point] = []
    tower_hp: list[tuple[Int32, Int32, Int32]] = []
    tracked: list[Tracked] | None = None
    towers_tracked: list[Point] | None = None
    partial_tracks: bool | list[str | int] = False
    end: Tick | None = None
    outcome: StatedOutcome | None = None
    made_by: Build | None = None
    settings: Settings = {}


def table_files(folder: Path, *stems: str) -> list[Path]:
    return stream.files_named(folder, *(stem + suffix for stem in stems for suffix in SUFFIXES))


def own_files(folder: Path) -> list[Path]:
    """Those that its battles are read from."""
    found = table_files(folder, "plays", "frames" if table_files(folder, "frames") else "outcomes")
    return stream.files_named(folder, BATTLE) + [
        path for path in found if path.suffix.lower() not in WORKBOOKS
    ]


def only_table(folder: Path, stem: str) -> Path:
    found = table_files(folder, stem)
    found = [path for path in found if path.suffix.lower() not in WORKBOOKS] or found[:1]
    if len(found) != 1:
        have = f"both {found[0].name} and {found[1].name}" if found else f"no {stem}.csv"
        raise RecordingError(f"the folder has {have}; it needs one {stem} table")
    return found[0]


def read_plays(path: Path) -> tuple[Script, frozenset[int]]:
    """A plays table alone, and the plays that it gives no level. A plays.csv is set up by the battle.json beside it."""
    battle = read_battle(path.parent) if path.name.lower().startswith("plays.") else BattleFile()
    return script_of(battle, _plays_sheet(path))


def _plays_sheet(path: Path) -> Sheet:
    return read_sheet(path, PLAY_COLUMNS, OPTIONAL_PLAY_COLUMNS)


def script_of(battle: BattleFile, plays: Sheet) -> tuple[Script, frozenset[int]]:
    listed = sorted(_plays(plays), key=lambda pair: pair[0].tick)
    client = None if battle.client is None else str(battle.client)
    origin, build = builtin.origin_of(client, battle.origin)
    if battle.settings and not battle.made_by:
        raise RecordingError("battle.json has `settings`, which only a recording with a `made_by` can have")
    tracked = None if battle.tracked is None else [Group(g.side, str(g.card)) for g in battle.tracked]
    script = Script(
        source_format=FORMAT,
        origin="engine" if battle.made_by else origin,
        client=client,
        made_by=battle.made_by or build,
        settings=battle.settings,
        seed=battle.seed,
        tower_levels=battle.tower_level or (game.DEFAULT_LEVEL, game.DEFAULT_LEVEL),
        king_levels=battle.king_level,
        tower_troops=battle.tower_troops or (game.PRINCESS, game.PRINCESS),
        towers=[
            _tower(*tower) for tower in sorted([(x, y, 0) for x, y in battle.towers_down] + battle.tower_hp)
        ],
        plays=[play for play, _ in listed],
        end=battle.end,
        tracked=tracked,
        untracked_towers=_untracked_towers(battle),
        notes=plays.warnings(),
    )
    return script, frozenset(k for k, (_, levelled) in enumerate(listed) if not levelled)


def levelled(script: Script, unlevelled: frozenset[int]) -> list[Play]:
    """With no frames to show it, a play with no level has that of its side's towers."""
    return [
        msgspec.structs.replace(
            play, level=min(script.tower_levels[play.side] + (play.kind == "mirror"), game.MAX_LEVEL)
        )
        if k in unlevelled
        else play
        for k, play in enumerate(script.plays)
    ]


def read_tables(folder: Path) -> Recording:
    battle, plays = read_battle(folder), _plays_sheet(only_table(folder, "plays"))
    if not table_files(folder, "frames") and (battle.outcome or table_files(folder, "outcomes")):
        raise RecordingError(NEEDS_FRAMES)
    frames = read_sheet(only_table(folder, "frames"), table_frames.REQUIRED, table_frames.OPTIONAL)
    script, unlevelled = script_of(battle, plays)
    script = msgspec.structs.replace(script, notes=script.notes + frames.warnings())
    if battle.outcome:
        script = script.noting(f"{WARNING}it has frames, so it is scored by those and not by its `outcome`")
    partial = battle.partial_tracks
    table = read_frames(frames, True if partial is True else [str(track) for track in partial or ()])
    _check_end(script, table)
    return Recording(
        script,
        table,
        unlevelled=unlevelled,
        towers_levelled=bool(battle.tower_level),
        states_forms="form" in plays.columns,
    )


def _untracked_towers(battle: BattleFile) -> list[Point]:
    if battle.towers_tracked is None:
        return []
    followed = [(tower.x, tower.y) for tower in (_tower(x, y, 1) for x, y in battle.towers_tracked)]
    return [point for points in game.TOWER_POINTS for point in points if point not in followed]


def _check_end(script: Script, table: Table) -> None:
    """All that follows the end is left out, so it must be no more than the results screen."""
    if script.end is None:
        return
    changes = np.append(True, np.diff(table.entity) != 0)[: len(table)] & (table.frame > 0)
    for name in ("x", "y", "hp"):
        changes[1:] |= (np.diff(table[name]) != 0) & (np.diff(table.entity) == 0)
    last = max([int(table.ticks[table.frame[changes]].max(initial=0)), *(play.tick for play in script.plays)])
    if last > script.end + AFTER_END:
        raise RecordingError(
            f"battle.json ends the battle on tick {script.end}, but play goes on until tick {last}; "
            f"`end` is in ticks, {1000 // game.TICK_MS} to a second"
        )


def read_battle(folder: Path) -> BattleFile:
    paths = stream.files_named(folder, BATTLE)
    if not paths:
        return BattleFile()
    data = stream.whole(paths[0], limits.BATTLE_BYTES)
    for key in stream.decode(data, dict[str, msgspec.Raw], "battle.json"):
        if key not in BattleFile.__struct_fields__:
            hint = suggestion(key.lower(), BattleFile.__struct_fields__)
            if key in StatedOutcome.__struct_fields__:
                hint = f"; it belongs in {AN_OUTCOME}"
            raise RecordingError(f"battle.json has the unknown key {one_line(key, 40)!r}{hint}")
    return stream.decode(data, BattleFile, "battle.json")


def _tower(x: int, y: int, hp: int) -> Tower:
    side: Side = 1 if y > game.HEIGHT // 2 else 0
    if (x, y) not in game.TOWER_POINTS[side][hp <= 0 :]:
        places = ", ".join(str(list(point)) for points in game.TOWER_POINTS for point in points[hp <= 0 :])
        raise RecordingError(f"battle.json names a tower at [{x}, {y}]; it must be one of {places}")
    return Tower(side, x, y, hp)


def _form(text: str) -> Form:
    if text.casefold() not in FORMS:
        raise ValueError("expected base, ev1 or hero")
    return FORMS[text.casefold()]


def _plays(sheet: Sheet) -> list[tuple[Play, bool]]:
    """Each play, and whether its level was given."""
    limits.PLAYS.check(len(sheet))
    sheet.check_last_cell(np.ones(len(sheet), bool))
    columns: dict[str, Any] = {
        "tick": read_ticks(sheet).tolist(),
        "side": sheet.sides(),
        "card": sheet.words("card", str),
        **{name: sheet.ints(name).tolist() for name in ("x", "y", "level")},
        "form": sheet.words("form", _form),
        "kind": sheet.words("kind", str.casefold),
    }
    plays: dict[tuple[Play, bool], None] = {}  # a set that keeps its order
    for row in range(len(sheet)):
        given = {name: values[row] for name, values in columns.items() if values[row] not in ("", ABSENT)}
        if given.get("kind") == "ability":
            given |= {"x": 0, "y": 0}
        try:
            play = msgspec.convert(given, Play), "level" in given
        except msgspec.ValidationError as error:
            raise sheet.fail(
                row, str(error).replace("Object missing required field", "nothing under")
            ) from error
        if play in plays:
            raise sheet.fail(row, "this play stands twice")
        plays[play] = None
    return list(plays)


READER = Reader(
    formats=(FORMAT,),
    gives=Gives(typed=True, rank=1),
    claims=lambda folder: folder.path.is_dir() and bool(table_files(folder.path, "frames", "plays")),
    read=lambda folder: [read_tables(folder.path)],
)
