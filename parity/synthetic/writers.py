"""Writes what an engine played as a recording: as plain tables, or as a raw capture with its taps."""

import csv
import gzip
import io
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from parity.engines.played import Played
from parity.model import game
from parity.model.cards import CardTable
from parity.model.digests import pretty_json
from parity.model.recording import USUAL_WAIT
from parity.model.script import Script
from parity.model.table import ABSENT, Ints, Mask, Table, stable_order
from parity.recordings import tables as plain
from parity.recordings.capture import RESULTS_SCREEN, STEERING_FIELDS
from parity.recordings.tables import BattleFile
from parity.storage import parquet
from parity.synthetic import script_generator
from parity.synthetic.capture_faults import CaptureFaults

RECORDED = (
    "x",
    "y",
    "hp",
    "target",
    "path_n",
    "max_hp",
    "state",
    "route",
    "goal",
)  # what a real capture gives
PLAY_COLUMNS = (*plain.PLAY_COLUMNS, *plain.OPTIONAL_PLAY_COLUMNS)


def tables(name: str, script: Script, table: Table, frames: Ints) -> dict[str, bytes]:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [PLAY_COLUMNS, *([getattr(p, c) for c in PLAY_COLUMNS] for p in script.plays)]
    )
    rows = np.flatnonzero(np.isin(table.frame, frames))
    arrays = {"tick": parquet.int_array(table.ticks[table.frame[rows]]), **parquet.table_arrays(table, rows)}
    wanted = ("tick", "id", "side", "card", "unit", *RECORDED)
    battle = BattleFile(
        origin="engine",
        client=script.client,
        seed=script.seed,
        tower_level=script.tower_levels,
        king_level=script.king_levels,
        tower_troops=None if set(script.tower_troops) == {game.PRINCESS} else script.tower_troops,
        end=script.end,
        made_by=script.made_by,
    )
    battle.towers_down = [(tower.x, tower.y) for tower in script.towers if tower.hp <= 0]
    battle.tower_hp = [(tower.x, tower.y, tower.hp) for tower in script.towers if tower.hp > 0]
    battle.settings = script.settings
    return {
        f"{name}/plays.csv": text.getvalue().encode(),
        f"{name}/frames.parquet": parquet.write(
            {column: arrays[column] for column in wanted if column in arrays}, {}
        ),
        f"{name}/battle.json": pretty_json(battle),
    }


def _card_id(side: int, card: str, tick: int, script: Script, cards: CardTable) -> int:
    """Units and objects carry the id of the form that was last played."""
    forms = [
        p.form
        for p in script.plays
        if (p.side, p.card) == (side, card) and p.kind != "ability" and p.tick <= tick
    ]
    return cards.cards[card].ids.get(forms[-1] if forms else "base", -1) if card in cards.cards else -1


def _elixir(script: Script, last_tick: int, cards: CardTable, faults: CaptureFaults) -> list[list[int]]:
    levels = script_generator.elixir_levels(script.plays, last_tick, cards, faults.elixir_rate)
    for play, late in faults.shown_late.items():  # the elixir falls when the group is shown
        for pair in levels[play.tick : play.tick + late]:
            pair[play.side] = min(pair[play.side] + script_generator.cost(play, cards), game.FULL_ELIXIR)
    return levels


def _withheld(table: Table, faults: CaptureFaults) -> Mask:
    """The first rows of the groups that are shown late."""
    born = table.frame[table.bounds[:-1]]
    shown_from = born.copy()
    for play, late in faults.shown_late.items():
        members = [(entity.side, entity.card) == (play.side, play.card) for entity in table.entities]
        shown_from[np.array(members) & (born == play.tick)] += late
    return np.asarray(table.frame < shown_from[table.entity])


def _keys(script: Script, table: Table) -> list[int]:
    """The game numbers its entities as it makes them, and so those of one tick in the order of their plays."""
    born = table.frame[table.bounds[:-1]].tolist()
    places = {(play.tick, int(play.side), play.card): k for k, play in enumerate(script.plays)}
    turns = [
        places.get((tick, e.side, e.card), len(places)) for e, tick in zip(table.entities, born, strict=True)
    ]
    return list(np.lexsort((turns, born)).argsort().tolist())


def _boards(
    script: Script, played: Played, frames: Ints, cards: CardTable, faults: CaptureFaults
) -> dict[int, list[dict[str, Any]]]:
    """The table must have a frame for every tick, so that each row knows where it stood the tick before."""
    table = played.table
    born = table.frame[table.bounds[:-1]].tolist()
    ids = [
        _card_id(e.side, e.card, tick, script, cards) for e, tick in zip(table.entities, born, strict=True)
    ]
    before = np.arange(len(table)) - 1
    before[table.bounds[:-1]] += 1
    columns = {name: table[name] for name in ("x", "y", "hp", "max_hp", "level", "target", "path_n", "plan")}
    columns |= {field: table[name] for field, name in STEERING_FIELDS.items()}
    columns |= {"behavior_state": table["state"], "x2": table["x"][before], "y2": table["y"][before]}
    columns |= {"generation_key": table.entity, "frame": table.frame}
    rows = np.flatnonzero(np.isin(table.frame, frames) & ~_withheld(table, faults))
    rows = rows[stable_order(table.frame[rows])]
    boards, keys = defaultdict(list), _keys(script, table)
    for values in zip(*(column[rows].tolist() for column in columns.values()), strict=True):
        row: dict[str, Any] = {
            name: value for name, value in zip(columns, values, strict=True) if value != ABSENT
        }
        key = row["generation_key"]
        row |= {
            "generation_key": keys[key],
            "id": f"e{key}",
            "side": table.entities[key].side,
            "card_id": ids[key],
        }
        if row["frame"] >= faults.new_keys.get(key, len(table.ticks)):
            row["generation_key"] += len(table.entities)
        if "target" in row:
            row["target"] = f"e{row['target']}" if row["target"] >= 0 else None
        if "plan" in row or row.get("path_n") == 0:
            row["path_nodes"] = played.plans[row.pop("plan")] if "plan" in row else []
        row.pop("path_n", None)
        boards[row.pop("frame")].append(row)
    return boards


def _taps(script: Script, faults: CaptureFaults) -> Iterator[dict[str, Any]]:
    for play in script.plays:
        if play.side in faults.logged_sides and play.kind != "ability":
            x, y = (game.WIDTH - play.x, play.y) if play.side == 0 else (play.x, game.HEIGHT - play.y)
            yield {
                "side": play.side,
                "card": "Mirror" if play.kind == "mirror" else play.card,
                "tick": play.tick - faults.waits.get(play, USUAL_WAIT),
                "requested": [x / game.TILE, y / game.TILE],
            }


def capture(
    name: str,
    script: Script,
    played: Played,
    frames: Ints,
    cards: CardTable,
    faults: CaptureFaults | None = None,
) -> dict[str, bytes]:
    faults = faults or CaptureFaults()
    shown = [
        (tick, tick + (tick in faults.late_reads)) for tick in frames.tolist()
    ]  # as labelled, and as read
    if script.end:
        shown += [(script.end + k * faults.results_run_on, script.end) for k in range(1, RESULTS_SCREEN + 1)]
    boards = _boards(script, played, np.array([read for _, read in shown]), cards, faults)
    elixir = _elixir(script, int(frames[-1]), cards, faults)
    effects = defaultdict(list)
    for effect in played.effects:
        number = _card_id(effect.side, effect.card, effect.frame, script, cards)
        place = {"x": effect.x, "y": effect.y, "projectile_x": effect.aim_x, "projectile_y": effect.aim_y}
        effects[effect.frame].append({"side": effect.side, "card_id": number, **place})
    header = {
        "record": "header",
        "towers": [{"side": side, "x": x, "y": y} for side in (0, 1) for x, y in game.TOWER_POINTS[side]],
        "client": {"content_version": script.client},
        "origin": script.origin,
        "made_by": script.made_by,
        **({"seed": script.seed} if faults.seeded else {}),
    }
    states = (
        {"tick": tick, "entities": boards[read], "effects": effects[read], "elixir_raw": elixir[read]}
        for tick, read in shown
    )
    lines = itertools.chain([header], ({"record": "frame", "state": state} for state in states))
    encoder = msgspec.json.Encoder()
    return {
        f"{name}.native.oracle.jsonl.gz": gzip.compress(
            encoder.encode_lines(lines), compresslevel=6, mtime=0
        ),
        f"placements-{name}.jsonl": encoder.encode_lines(_taps(script, faults)),
    }
