"""Plain tables with no frames: one battle with its outcome in battle.json, or many with a table of outcomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from parity.model import game, limits
from parity.model.cards import squash
from parity.model.errors import RecordingError, one_line
from parity.model.outcome import TOWERS, Outcome, crowns_shown
from parity.model.recording import Recording
from parity.model.script import WARNING, Script
from parity.model.table import ABSENT
from parity.recordings import tables
from parity.recordings.sheet import Sheet, read_sheet
from parity.recordings.tables import BattleFile

SIDES = ("_0", "_1")
HP_COLUMNS = [f"{tower}_hp{side}" for side in SIDES for tower in ("king", "left", "right")]  # as `TOWERS`
# Each of these keys of battle.json is two columns of the outcomes, such as `tower_level_0`.
SET_UP = {"tower_level": "tower_level", "king_level": "king_level", "tower_troops": "tower_troop"}
NUMBERS = [
    "end",
    "tick",
    *HP_COLUMNS,
    *(n + s for n in ("crowns", "tower_level", "king_level") for s in SIDES),
]
TROOPS = [f"tower_troop{side}" for side in SIDES]
# As the game displays them, and as the card table has them.
TROOP_NAMES = {"towerprincess": game.PRINCESS, "royalchef": "ChefTower"} | {
    squash(name): name for name in (game.PRINCESS, "Cannoneer", "DaggerDuchess", "ChefTower")
}
LONGEST_SECONDS = 320  # of a battle; no king falls in as few ticks


@dataclass(frozen=True)
class Frameless:
    """The battles of one source. Each is read when it is needed, as a table may hold hundreds of thousands."""

    shared: Script  # with the origin, client, settings and notes of them all
    names: Sequence[str]
    read: Callable[[int], Recording]  # by its place in `names`; it may raise a `RecordingError`


def read_folder(folder: Path, name: str) -> Frameless:
    battle = tables.read_battle(folder)
    if tables.table_files(folder, "outcomes"):
        return _many(folder, battle)
    if battle.outcome is None:
        raise RecordingError(
            "the folder has no frames.csv; it needs one frames table, or an outcomes.csv for many battles, "
            f"or in battle.json {tables.AN_OUTCOME}"
        )
    plays = _plays(folder, tables.PLAY_COLUMNS, ("battle",))
    if len(set(plays.labels("battle").values)) > 1:
        raise RecordingError(f"{plays.name} holds several battles, so it needs an outcomes.csv beside it")
    stated = battle.outcome
    hp = {(x, y): left for x, y, left in stated.tower_hp}
    if len(hp) < len(stated.tower_hp) or not hp.keys() <= set(TOWERS):
        places = ", ".join(str(list(point)) for point in TOWERS)
        raise RecordingError(
            f"battle.json's outcome must name each tower once at most, and as one of {places}"
        )
    if None not in (stated.end, battle.end) and stated.end != battle.end:
        raise RecordingError(f"battle.json ends the battle on tick {battle.end}, and on {stated.end}")
    end = battle.end if stated.end is None else stated.end
    recording = _recording(
        battle, plays, Outcome(stated.crowns, end, tuple(map(hp.get, TOWERS)), stated.tick)
    )
    notes = recording.script.notes + _unlevelled_towers(battle, plays)
    return Frameless(replace(recording.script, notes=notes), [name], lambda _: recording)


def _plays(folder: Path, required: Sequence[str], further: Sequence[str] = ()) -> Sheet:
    path, optional = tables.only_table(folder, "plays"), (*tables.OPTIONAL_PLAY_COLUMNS, *further)
    return _filled(read_sheet(path, required, optional, limits.ALL_PLAYS))


def _filled(sheet: Sheet) -> Sheet:
    if not len(sheet):
        raise RecordingError(f"{sheet.name} has no rows")
    return sheet


def _unlevelled_towers(battle: BattleFile, plays: Sheet) -> list[str]:
    if battle.tower_level or np.isin(plays.ints("level"), (ABSENT, game.DEFAULT_LEVEL)).all():
        return []
    return [
        f"{WARNING}its plays have levels and its towers none, so those are taken for {game.DEFAULT_LEVEL}"
    ]


def _recording(battle: BattleFile, plays: Sheet, outcome: Outcome) -> Recording:
    script, unlevelled = tables.script_of(battle, plays)
    taken = [replace(play, accepted=True) for play in tables.levelled(script, unlevelled)]
    script = replace(script, plays=taken, end=None)
    return Recording(script, outcome=_checked(outcome, script), states_forms="form" in plays.columns)


def _checked(outcome: Outcome, script: Script) -> Outcome:
    """With the crowns, where the hp of all six towers tell them."""
    if not outcome.is_known:
        raise RecordingError("its outcome gives no crowns, no end and no tower's hp")
    if outcome.end is not None and outcome.tick is not None:
        raise RecordingError(
            "its outcome has both an `end` and a `tick`, which is for a battle that had not ended"
        )
    last, last_play = outcome.tick if outcome.end is None else outcome.end, script.plays[-1].tick
    in_ticks = f"times are in ticks, {1000 // game.TICK_MS} to a second"
    if last is not None and last_play > last + tables.AFTER_END:
        raise RecordingError(f"its outcome is of tick {last}, but play goes on until {last_play}; {in_ticks}")
    if outcome.end is not None and outcome.end <= LONGEST_SECONDS and not script.towers:
        raise RecordingError(f"it ends on tick {outcome.end}, too soon for a king to fall; {in_ticks}")
    shown = crowns_shown(outcome.tower_hp)
    if outcome.crowns is None:
        return outcome if None in outcome.tower_hp else replace(outcome, crowns=shown)
    for side in (0, 1):
        if outcome.crowns[side] < shown[side]:
            raise RecordingError(
                f"side {side} has {outcome.crowns[side]} crowns, but the fallen towers of side {1 - side} give it "
                f"{shown[side]}; a side's crowns are those that it took, and its towers those that it defends"
            )
    return outcome


def _troop(text: str) -> str:
    return TROOP_NAMES.get(squash(text), text)


def _seed(text: str) -> int:
    if text and not (text.isascii() and text.isdigit() and int(text) < 2**64):
        raise ValueError("expected a whole number from 0 up")
    return int(text or 0)


def _many(folder: Path, shared: BattleFile) -> Frameless:
    if shared.outcome or shared.end is not None:
        raise RecordingError("battle.json has one battle's `outcome` or `end`, beside a table of outcomes")
    outcomes = read_sheet(tables.only_table(folder, "outcomes"), ("battle",), (*NUMBERS, *TROOPS, "seed"))
    if outcomes.columns.keys().isdisjoint(("crowns_0", "crowns_1", "end", *HP_COLUMNS)):
        raise RecordingError(
            f"{outcomes.name} needs some of the columns crowns_0, crowns_1, end, {', '.join(HP_COLUMNS)}"
        )
    plays = _plays(folder, ("battle", *tables.PLAY_COLUMNS))
    for sheet in (_filled(outcomes), plays):
        sheet.require("battle", sheet.labels("battle").where(bool))
        sheet.check_last_cell(np.ones(len(sheet), bool))
    place: dict[str, int] = {}
    for row, name in enumerate(map(outcomes.labels("battle").__getitem__, range(len(outcomes)))):
        if place.setdefault(name, row) != row:
            raise outcomes.fail(row, f"the battle {one_line(name, 40)!r} stands twice")
    owner = plays.labels("battle").numbered(lambda name: place.setdefault(name, len(place)))
    order, bounds = (
        np.argsort(owner, kind="stable"),
        np.append(0, np.cumsum(np.bincount(owner, None, len(place)))),
    )
    columns: dict[str, Any] = {name: outcomes.ints(name) for name in NUMBERS}
    columns |= {name: outcomes.words(name, _troop) for name in TROOPS} | {
        "seed": outcomes.words("seed", _seed)
    }

    def read(row: int) -> Recording:
        if row >= len(outcomes):
            raise RecordingError(f"it has plays, and no row in {outcomes.name}")
        if bounds[row] == bounds[row + 1]:
            raise RecordingError(f"it has an outcome, and no row in {plays.name}")
        cells = {
            name: int(values[row]) if name in NUMBERS else values[row] for name, values in columns.items()
        }
        try:
            battle, outcome = _row(
                shared, {name: cell for name, cell in cells.items() if cell not in ("", ABSENT)}
            )
        except msgspec.ValidationError as error:
            raise outcomes.fail(row, str(error)) from error
        return _recording(battle, plays.part(order[bounds[row] : bounds[row + 1]]), outcome)

    notes = outcomes.warnings() + plays.warnings()
    if "tower_level_0" not in outcomes.columns:
        notes += _unlevelled_towers(shared, plays)
    script = replace(tables.script_of(shared, plays.part(order[:0]))[0], notes=notes)
    return Frameless(script, [one_line(name, 200) for name in place], read)


def _row(shared: BattleFile, cells: dict[str, Any]) -> tuple[BattleFile, Outcome]:
    """From the filled cells of a row of outcomes. What it leaves out of the set-up comes from battle.json."""

    def pair(stem: str) -> list[Any] | None:
        both = [cells.get(stem + side) for side in SIDES]
        if both.count(None) == 1:
            raise msgspec.ValidationError(f"it has one of {stem}_0 and {stem}_1; give both or neither")
        return None if None in both else both

    stated = {key: both for key, stem in SET_UP.items() if (both := pair(stem))}
    own = msgspec.convert(stated, BattleFile)
    battle = replace(shared, seed=cells["seed"] or shared.seed, **{key: getattr(own, key) for key in stated})
    ended = {"crowns": pair("crowns"), "end": cells.get("end"), "tick": cells.get("tick")}
    return battle, msgspec.convert(ended | {"tower_hp": list(map(cells.get, HP_COLUMNS))}, Outcome)
