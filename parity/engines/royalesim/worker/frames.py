"""Reads a match's frames, and tells cheaply whether a match repeats an earlier one.

Reading a frame costs about as much as playing it, and its state's hash far less. So each match leaves a
trail: the hash on every frame, and a digest of the rows on some. The rows are there because the hash leaves
out some of what they show, such as the card that put a unit down.
"""

import base64
import hashlib
import json
import struct
import traceback
from array import array
from collections.abc import Iterable, Sequence
from itertools import compress
from operator import ne
from typing import Any

from .build import ROW_CELLS, Json, sim
from .game import Game
from .match import Match
from .naming import NO_ROUTE

# The rows of its entities, less the first and the last bracket, and their routes.
Frame = tuple[bytes, list[int]]
ROWS_EVERY = 32  # frames
NEW_ITEM = 8  # bytes; no buff takes fewer
ENTITIES, SPELLS, OVERRIDES = b'"entities":[', b'],"spells":', b',"calibration_overrides":'
PLAYERS_BYTES = 300  # at least as many come before the entities
SHOT_FIELDS = getattr(sim, "PROJECTILE_FIELDS", ())
QUOTE = ord('"')


def routes_of(battle: Any) -> list[int]:
    """Each troop's route as its length, its next node and its last.

    They come in the order of the troops' rows, and cannot go by uid, which a charmed unit may share.
    """
    routes: list[int] = []
    for unit in battle.debug_units():
        if route := unit[6]:
            (column, row), (goal_column, goal_row) = route[-1], route[0]
            routes += (len(route), row * ROW_CELLS + column, goal_row * ROW_CELLS + goal_column)
        else:
            routes += NO_ROUTE
    return routes


def end_of(battle: Any) -> int | None:
    """The tick on which it ended, if it has."""
    state = battle.state_json()
    return json.loads(state)["tick"] if b'"game_over":true' in state else None


def _read(battle: Any, state: bytes) -> Frame:
    start = state.index(ENTITIES, PLAYERS_BYTES) + len(ENTITIES)
    return state[start + 1 : state.rindex(SPELLS) - 1], routes_of(battle)


def board_of(battle: Any) -> bytes:
    """A JSON object of its entities, spells, projectiles and routes. The settings that the state names are left out."""
    state = battle.state_json()
    lists = state[state.index(ENTITIES, PLAYERS_BYTES) : state.rindex(OVERRIDES)]
    return b'{%s,"routes":%a}' % (lists, routes_of(battle))


def layout(game: Game) -> Json:
    """What the host needs to read the engine's rows."""
    return {
        "entity_fields": sim.ENTITY_FIELDS,
        "shot_fields": SHOT_FIELDS,
        "cards": list(game.cards),
        "unit_types": game.unit_types,
    }


def _objects(state: bytes) -> list[Json]:
    """The spells, and the shots under their shooter's card."""
    lists = json.loads(b'{"spells":' + state.rpartition(SPELLS)[2])
    spells = [dict(zip(sim.SPELL_FIELDS, row, strict=True)) for row in lists["spells"]]
    shots = [dict(zip(SHOT_FIELDS, row, strict=False)) for row in lists.get("projectiles", ())]
    return spells + [{**shot, "card_id": shot.get("firer_card_id", -1)} for shot in shots]


def _inner_state(battle: Any, plans: dict[tuple[Any, ...], int]) -> list[int]:
    """For each troop: its route's number among `plans`, and its steering if the build shows that."""
    units = battle.debug_units()
    values: list[int] = []
    contacts = battle.debug_contact() if hasattr(battle, "debug_contact") else [()] * len(units)
    for unit, contact in zip(units, contacts, strict=True):
        values += (plans.setdefault(tuple(unit[6]), len(plans)), *contact[1:])
    return values


def _rows(text: bytes) -> list[bytes]:
    """Without their brackets. Within a row only a buff follows a list, and each of those opens with its name."""
    if QUOTE in text:
        text = text.replace(b'],["', b',"').replace(b'[["', b'["')
    return text.rsplit(b"],[") if text else []  # in half the time of `split`


def _outcome(match: Match) -> Json:
    return {"plays": match.results, "end": end_of(match.game.battle), "native": layout(match.game)}


def _digest(outcome: Json, frames: Iterable[Frame]) -> str:
    state = hashlib.sha256(json.dumps(outcome).encode())
    for text, routes in frames:
        state.update(text + repr(routes).encode())
    return state.hexdigest()


def _packed(code: str, numbers: list[int]) -> str:
    """As base64 in this machine's byte order, which is many times faster to write and read than JSON."""
    return base64.b64encode(struct.pack(f"{len(numbers)}{code}", *numbers)).decode()


def play(match: Match, ticks: Sequence[int], with_spells: bool) -> bytes:
    """The rows follow the reply unparsed, each after a zero byte.

    Two rows in three are as on the frame before. They are left out, unless the number of rows has changed.
    """
    battle = match.game.battle
    sent: list[bytes] = []
    is_sent: list[bool] = []
    counts: list[int] = []
    routes: list[int] = []
    hashes: list[int] = []
    telling: dict[int, Frame] = {}  # some at even steps, and each that has grown by a unit or a buff
    spells, inner = [], []
    plans: dict[tuple[Any, ...], int] = {}
    rows: list[bytes] = []
    failure, ended, last_hash, size = None, False, None, 0
    try:
        for k in match.through(ticks):
            state_hash, before = battle.state_hash(), rows
            ended = ended or (state_hash == last_hash and end_of(battle) is not None)
            if not ended:
                state = battle.state_json()
                frame = _read(battle, state)
                rows = _rows(frame[0])
            if with_spells:
                spells.append(_objects(state))
                inner += _inner_state(battle, plans)
            if k % ROWS_EVERY == 0 or len(frame[0]) >= size + NEW_ITEM:
                telling[k] = frame
            last_hash, size = state_hash, len(frame[0])
            changed = list(map(ne, rows, before)) if len(rows) == len(before) else [True] * len(rows)
            sent += compress(rows, changed)
            is_sent += changed
            routes += frame[1]
            counts.append(len(rows))
            hashes.append(state_hash)
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
        failure = {"tick": match.tick + 1, "reason": reason, "traceback": traceback.format_exc()}
    head = _outcome(match)
    trail = {"hashes": _packed("Q", hashes), "frames": list(telling), "rows": _digest(head, telling.values())}
    head["native"] |= {
        "counts": _packed("i", counts),
        "is_sent": base64.b64encode(bytes(is_sent)).decode(),
        "routes": _packed("h", routes),
        "spells": spells,
        "inner": _packed("i", inner),
        "plans": [[row * ROW_CELLS + column for column, row in plan] for plan in plans],
    }
    reply = json.dumps({**head, "failure": failure, "trail": None if failure else trail})
    return b"\0".join([reply.encode(), *sent])


def repeat(match: Match, ticks: Sequence[int], trail: Json) -> str:
    """Plays until the state first leaves the trail."""
    battle, telling = match.game.battle, set(trail["frames"])
    hashes = array("Q", base64.b64decode(trail["hashes"]))
    frames = []
    for frame, expected in zip(match.through(ticks), hashes, strict=True):
        if battle.state_hash() != expected:
            return "other state"
        if frame in telling:
            frames.append(_read(battle, battle.state_json()))
    return "same" if _digest(_outcome(match), frames) == trail["rows"] else "other rows"
