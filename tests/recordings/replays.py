"""Writes a script as the game's replay file, and an engine's table as crforge's trace of it."""

import json

import numpy as np
import pyarrow as pa

from parity.model import game

NAMES, ACCOUNTS = ("Zaphod Béeblebrox", "Trillian"), ((17, 73519246), (0, 86420753))
FORMS = {"base": 0, "ev1": 1, "hero": 2}
FIRST_ID = 5_000_000


def command(tick, side, kind, **body):
    high, low = ACCOUNTS[side]
    return {"ct": kind, "c": {"t": tick - 21, "t2": tick - 1, "idHi": high, "idLo": low, **body}}


def tap(tick, side, card, x=3500, y=9500, level=11, form=0, option=0, cost=3, **more):
    packed = form | option << 4 | (level - 1) << 10 | cost << 28
    signed = packed - 2**32 * (packed >= 2**31)
    return command(tick, side, 153, px=x, py=y, sid=-1, sel={"os": card, "pd": signed, **more})


def press(tick, side, unit):
    return command(tick, side, 189, cgid=unit)


def replay(commands, client="16.402.22", **battle):
    """Each deck holds the cards that its side plays."""
    sides = {}
    for side, (high, low) in enumerate(ACCOUNTS):
        played = {c["c"]["sel"]["os"] for c in commands if c["c"]["idLo"] == low and "sel" in c["c"]}
        cards = [{"d": card, "l": 2} for card in sorted(played)]
        sides[f"deck{side}"] = {"sp": cards, "sc": [{"d": 159000000, "l": 10}]}
        account = {"accountID.lo": low, **({"accountID.hi": high} if high else {})}
        sides[f"avatar{side}"] = {**account, "name": NAMES[side], "clan_name": NAMES[1 - side]}
    return {
        "battle": {"gamemode": 72000006, "hbd": [{"kt": 11}, {"kt": 11}], **sides, **battle},
        "cmd": commands,
        "evt": [{"type": 1, "id_hi": high, "id_lo": low} for high, low in ACCOUNTS],
        "rndSeed": -5,
        **({"capture": {"content_version": client}} if client else {}),
    }


def unit_ids(script, table):
    """In order of birth, and on one tick the plays' units first."""
    born = table.seen_ticks[0].tolist()
    places = {(play.tick, play.side, play.card): k for k, play in enumerate(script.plays)}
    turns = [
        places.get((tick, e.side, e.card), len(places)) for e, tick in zip(table.entities, born, strict=True)
    ]
    return (FIRST_ID + np.lexsort((turns, born)).argsort()).tolist()


def replay_of(script, table, cards, client="royalesim 0.1.42"):
    ids, born, commands, last = unit_ids(script, table), table.seen_ticks[0], [], {}
    for play in script.plays:
        number = cards.cards[play.card].ids["base"]
        if play.kind == "ability":
            own = [k for k, e in enumerate(table.entities) if (e.side, e.card) == (play.side, play.card)]
            unit = min(ids[k] for k in own if born[k] >= last[play.side, play.card])
            commands.append(press(play.tick, play.side, unit))
            continue
        last[play.side, play.card] = play.tick
        what = {"card": 28000006, "fs": number} if play.kind == "mirror" else {"card": number}
        how = {"x": play.x, "y": play.y, "level": play.level, "form": FORMS[play.form]}
        commands.append(tap(play.tick, play.side, **what, **how))
    made = replay(commands, client, hbd=[{"kt": level} for level in script.tower_levels])
    for side, level in enumerate(script.tower_levels):
        made["battle"][f"deck{side}"]["sc"][0]["l"] = level - 1
    return {**made, "rndSeed": script.seed}


def trace_of(script, table, states=()):
    """With what an engine's table lacks: a shot, a bomb with no hp, and the ticks after the end."""
    ids, changes, state, elixir = unit_ids(script, table), dict(states), 0, [90_000, 90_000]
    columns = {name: table[name].tolist() for name in ("x", "y", "hp", "max_hp", "shield", "state")}
    boards = [[] for _ in table.ticks]
    for row, (k, frame) in enumerate(zip(table.entity.tolist(), table.frame.tolist(), strict=True)):
        named = {"id": ids[k], "side": table.entities[k].side, "row": table.entities[k].unit}
        boards[frame].append({**named, **{name: values[row] for name, values in columns.items()}})
    shot = {"id": 4_000_000, "side": 0, "x": 9000, "y": 9000}
    bomb = {**shot, "id": 5_900_000, "row": "BalloonBomb", "state": 4, "hp": None, "max_hp": None}
    paid, lines = {(play.tick, play.side) for play in script.plays}, []
    for tick, board in enumerate(boards + boards[-1:] * 5 * bool(script.end)):
        state = changes.get(tick, state)
        elixir = [left + 178 - game.ELIXIR * ((tick, side) in paid) for side, left in enumerate(elixir)]
        sides = [{"side": side, "elixir": left} for side, left in enumerate(elixir)]
        entities = sorted([*board, shot, bomb], key=lambda entity: entity["id"])
        ended = bool(script.end) and tick >= script.end
        lines.append({"tick": tick, "rng": state, "ended": ended, "entities": entities, "sides": sides})
    return lines


def write_folder(folder, scenario, lines=None, **reference):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "scenario.json").write_text(json.dumps(scenario, ensure_ascii=False), encoding="utf-8")
    if reference:
        (folder / "reference.json").write_text(json.dumps(reference), encoding="utf-8")
    if lines is not None:
        text = "".join(json.dumps(line) + "\n" for line in lines)
        (folder / "observations.jsonl.zst").write_bytes(pa.compress(text.encode(), "zstd", asbytes=True))
    return folder
