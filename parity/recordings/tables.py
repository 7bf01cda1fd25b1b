"""Plain tables: a folder with plays, frames and battle.json. The way in for any other recorder."""

import contextlib
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np
from msgspec import Struct

from parity.model import game, limits
from parity.model.errors import RecordingError, one_line, suggestion
from parity.model.script import (
    Build,
    Form,
    Group,
    Int32,
    Level,
    Origin,
    Play,
    Script,
    Seed,
    Side,
    Tick,
    Tower,
)
from parity.model.table import ABSENT, COLUMNS, NO_TARGET, Entity, Ints, Mask, Table, resolve_targets
from parity.recordings import stream
from parity.recordings.identity import first_rows, lives
from parity.recordings.recording import Recording, origin_of
from parity.recordings.sheet import Sheet, read_sheet, whole_number

FORMAT = "tables"
SUFFIXES = (".csv", ".csv.gz", ".parquet")
FORMS: dict[str, Form] = {"": "base", "evo": "ev1", "evolved": "ev1", **{f: f for f in get_args(Form)}}


class Battle(Struct, omit_defaults=True):
    """battle.json."""

    origin: Origin | None = None
    client: str | float | None = None
    seed: Seed = 0
    tower_level: tuple[Level, Level] | None = None
    towers_down: list[tuple[Int32, Int32]] = []
    tower_hp: list[tuple[Int32, Int32, Int32]] = []
    tracked: list[Group] | None = None
    end: Tick | None = None
    made_by: Build | None = None


def table_files(folder: Path, stem: str, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name.lower() in [stem + s for s in suffixes])


def _only(folder: Path, stem: str) -> Path:
    found = table_files(folder, stem)
    if len(found) != 1:
        have = f"both {found[0].name} and {found[1].name}" if found else f"no {stem}.csv"
        raise RecordingError(f"the folder has {have}; it needs one {stem} table")
    return found[0]


def read_tables(folder: Path) -> Recording:
    battle = _battle(folder)
    plays = read_sheet(_only(folder, "plays"), ("tick", "side", "card", "x", "y"), ("level", "form", "kind"))
    frames = read_sheet(_only(folder, "frames"), ("tick", "id", "side", "card", "x", "y"), ("unit", *COLUMNS))
    listed = sorted(
        _plays(plays),
        key=lambda pair: (pair[0].tick, pair[0].side, pair[0].card.casefold(), pair[0].x, pair[0].y),
    )
    client = None if battle.client is None else str(battle.client)
    origin, build = origin_of(client, battle.origin)
    script = Script(
        source_format=FORMAT,
        origin="engine" if battle.made_by else origin,
        client=client,
        made_by=battle.made_by or build,
        seed=battle.seed,
        tower_levels=battle.tower_level or (game.DEFAULT_LEVEL, game.DEFAULT_LEVEL),
        towers=[
            _tower(*tower) for tower in sorted([(x, y, 0) for x, y in battle.towers_down] + battle.tower_hp)
        ],
        plays=[play for play, _ in listed],
        end=battle.end,
        tracked=battle.tracked,
        notes=plays.warnings() + frames.warnings(),
    )
    unlevelled = frozenset(k for k, (_, levelled) in enumerate(listed) if not levelled)
    return Recording(script, _frames(frames), unlevelled=unlevelled, towers_levelled=bool(battle.tower_level))


def _battle(folder: Path) -> Battle:
    paths = table_files(folder, "battle", (".json", ".json.gz"))
    if not paths:
        return Battle()
    data = stream.whole(paths[0])
    for key in stream.decode(data, dict[str, Any], "battle.json"):
        if key not in Battle.__struct_fields__:
            hint = suggestion(key.lower(), Battle.__struct_fields__)
            raise RecordingError(f"battle.json has the unknown key {one_line(key, 40)!r}{hint}")
    return stream.decode(data, Battle, "battle.json")


def _tower(x: int, y: int, hp: int) -> Tower:
    side: Side = 1 if y > game.HEIGHT // 2 else 0
    if (x, y) not in game.TOWER_POINTS[side][hp <= 0 :]:
        places = ", ".join(str(list(point)) for points in game.TOWER_POINTS for point in points[hp <= 0 :])
        raise RecordingError(f"battle.json names a tower at [{x}, {y}]; it must be one of {places}")
    return Tower(side, x, y, hp)


def _side(text: str) -> int:
    side = whole_number(text)
    if side not in (0, 1, ABSENT):
        raise ValueError("expected 0, which defends low y, or 1")
    return side


def _form(text: str) -> Form:
    if text.casefold() not in FORMS:
        raise ValueError("expected base, ev1 or hero")
    return FORMS[text.casefold()]


def _ticks(sheet: Sheet) -> Ints:
    ticks = sheet.ints("tick")
    sheet.require("tick", (ticks != ABSENT).tolist())
    if ticks.min(initial=0) < 0:
        raise sheet.fail(int(ticks.argmin()), "tick is below 0")
    limits.TICKS.check(int(ticks.max(initial=0)))
    return ticks


def _plays(sheet: Sheet) -> list[tuple[Play, bool]]:
    """Each play, and whether its level was given."""
    limits.PLAYS.check(len(sheet))
    columns = {
        "tick": _ticks(sheet).tolist(),
        "side": sheet.parsed("side", _side),
        "card": sheet.parsed("card", str),
        **{name: sheet.ints(name).tolist() for name in ("x", "y", "level")},
        "form": sheet.parsed("form", _form),
        "kind": sheet.parsed("kind", str.casefold),
    }
    plays: dict[tuple[Play, bool], None] = {}  # a set that keeps its order
    for row in range(len(sheet)):
        given = {name: values[row] for name, values in columns.items() if values[row] not in ("", ABSENT)}
        if given.get("kind") == "ability":
            given |= {"x": 0, "y": 0}
        try:
            play = msgspec.convert(given | {"laid": given.get("kind") != "ability"}, Play), "level" in given
        except msgspec.ValidationError as error:
            raise sheet.fail(
                row, str(error).replace("Object missing required field", "nothing under")
            ) from error
        if play in plays:
            raise sheet.fail(row, "this play stands twice")
        plays[play] = None
    return list(plays)


def _id(text: str) -> str:
    """An id may be any text, but 7 and 7.0 are one."""
    with contextlib.suppress(ValueError):
        return str(whole_number(text)) if text else text
    return text


def _frames(sheet: Sheet) -> Table:
    if not len(sheet):
        raise RecordingError(f"{sheet.name} has no rows")
    ticks, frame = np.unique(_ticks(sheet), return_inverse=True)
    ids, cards, units = sheet.parsed("id", _id), sheet.parsed("card", str), sheet.parsed("unit", str)
    columns = {name: sheet.ints(name) for name in COLUMNS if name != "target"}
    side = np.array(sheet.parsed("side", _side), np.int32)
    given = {"id": np.array(ids) != "", "card": np.array(cards) != "", "side": side != ABSENT}
    given |= {name: columns[name] != ABSENT for name in ("x", "y")}
    # A row with a tick alone marks a frame with nothing on it.
    empty: Mask = np.count_nonzero(np.stack(list(given.values())), axis=0) == 0
    for name, mask in given.items():
        sheet.require(name, (mask | empty).tolist())
    handles = {text: k for k, text in enumerate(dict.fromkeys(ids))}
    handle = np.array([handles[text] for text in ids], np.int32)
    aims = {**handles, "": ABSENT, "-1": NO_TARGET}
    columns["target"] = np.array([aims.get(text, ABSENT) for text in sheet.parsed("target", _id)], np.int32)
    spellings = {text: "".join(text.casefold().split()) for text in set(cards)}
    card = np.unique([spellings[text] for text in cards], return_inverse=True)[1]
    # A row that stands twice is scored once. Two different rows for one id and tick are refused.
    order = np.lexsort((frame, handle))
    order = order[~empty[order] & (columns["hp"][order] != 0)]  # some recorders keep the dead, at 0 hp
    again = np.append(False, (np.diff(handle[order]) == 0) & (np.diff(frame[order]) == 0))[: len(order)]
    compared: list[Ints] = [side, card, *columns.values()]
    for values in compared:
        clash = order[again & (values[order] != np.roll(values[order], 1))]
        if len(clash):
            row = int(clash[0])
            raise sheet.fail(
                row, f"id {one_line(ids[row], 40)} has two different rows on tick {ticks[frame[row]]}"
            )
    rows = order[~again]
    columns = {name: values[rows] for name, values in columns.items()}
    entity = lives([handle[rows], side[rows], card[rows]], frame[rows], ticks, columns, reused=False)
    columns["target"] = resolve_targets(handle[rows], frame[rows], entity, columns["target"], ABSENT)
    first = rows[first_rows(entity, frame[rows])]
    limits.ENTITIES.check(len(first))
    entities = [Entity(int(side[k]), cards[k], units[k] or None) for k in first]
    return Table.build(ticks, entities, entity, frame[rows], columns).check()
