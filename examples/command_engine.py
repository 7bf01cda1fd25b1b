"""An engine as a program that speaks JSON Lines: `parity run --engine "cmd:python examples/command_engine.py"`.

It wraps royalesim in the shortest way that plays plain cards. The built-in adapter also plays
evolutions, heroes, Mirrors and abilities, and recovers from a hand full of refused cards.
"""

import hashlib
import importlib
import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
sim: Any = importlib.import_module("royalesim")

SUBTILES = 18
KING, PRINCESS = 2, 3
NO_ECONOMY = {
    "match.DEPLOY_LOCKOUT_TICKS": 0,
    "match.MAX_MANA": 1000,
    "match.START_MANA": 1000,
    "match.HAND_REFILL_MS_1X": 0,
    "match.HAND_REFILL_MS_2X": 0,
    "match.HAND_REFILL_MS_3X": 0,
    "economy.OMIT_FROM_STARTING_HAND": "not_modelled",
}


def start(request: Json) -> tuple[Any, list[str]]:
    overrides = {key: json.dumps(value) for key, value in (NO_ECONOMY | request["settings"]).items()}
    battle = sim.Battle(None, [[0, 1, 2], [0, 1, 2]], calibration_overrides=overrides, level=11)
    return battle, [row[0] for row in json.loads(battle.catalogue_json())]


def identity(request: Json) -> Json:
    build = hashlib.sha256(Path(sim.royalesim.__file__).read_bytes()).hexdigest()[:16]
    return {
        "protocol": 1,
        "name": "wrapped-royalesim",
        "version": sim.__version__,
        "build": build,
        "ops": ["limit"],
    }


def census(request: Json) -> Json:
    return {"loadable": start(request)[1]}


def limit(request: Json) -> Json:
    """Says where the battle must stop, so that what this wrapper lacks is not scored against the engine."""
    usual = request["king_levels"] == request["tower_levels"] and set(request["tower_troops"]) == {
        "PrincessTower"
    }
    ticks = [play["tick"] for play in request["plays"] if (play["kind"], play["form"]) != ("card", "base")]
    ticks += [] if usual and not request["towers"] and request["random_from"] is None else [0]
    return {"stop": {"tick": min(ticks), "reason": "this wrapper plays plain cards only"} if ticks else None}


def board(battle: Any, cards: list[str]) -> list[Json]:
    routes = {unit[0]: len(unit[6]) for unit in battle.debug_units()}
    entities = []
    for values in json.loads(battle.state_json())["entities"]:
        row = dict(zip(sim.ENTITY_FIELDS, values, strict=True))
        idle = 0 if row["kind"] else 1
        entities.append(
            {
                "id": row["uid"],
                "side": row["team"],
                "card": {KING: "KingTower", PRINCESS: "PrincessTower"}.get(row["kind"])
                or cards[row["card_id"]],
                "kind": "building" if row["kind"] else "troop",
                "x": row["x"] // SUBTILES,
                "y": row["y"] // SUBTILES,
                "hp": row["hp"],
                "max_hp": row["max_hp"],
                "target": row["target_uid"],
                "path_n": routes.get(row["uid"], 0),
                "state": 4 if row["deploy_ticks"] else 2 if row["attack_phase"] else idle,
            }
        )
    return entities


def play(request: Json) -> Json:
    battle, cards = start(request)
    # A side's deck is its plays in order, so each card is in hand when its turn comes.
    sides = [
        [p for p in request["plays"] if p["side"] == side] + [{"card": cards[0], "level": 11}] * 4
        for side in (0, 1)
    ]
    decks = [[cards.index(p["card"]) for p in side] for side in sides]
    levels = [[p["level"] for p in side] for side in sides]
    battle.reset(
        request["seed"], decks, 0, 0, None, None, [], levels=levels, tower_levels=request["tower_levels"]
    )
    frames, results, wanted = [], [], set(request["ticks"])
    for tick in range(request["ticks"][-1] + 1):
        for due in (p for p in request["plays"] if p["tick"] == tick):  # the engine stands on the tick before
            hand, card = (
                json.loads(battle.state_json())["players"][due["side"]]["hand"],
                cards.index(due["card"]),
            )
            command = (
                due["side"],
                hand.index(card) if card in hand else 99,
                due["x"] * SUBTILES,
                due["y"] * SUBTILES,
            )
            reason = battle.step([command], 0)[0][1]
            results.append({"refused": sim.DEPLOY_REASONS[reason] if reason else None})
        battle.step([], min(tick, 1))
        if tick in wanted:
            frames.append({"tick": tick, "entities": board(battle, cards)})
    state = json.loads(battle.state_json())
    return {"frames": frames, "plays": results, "end": state["tick"] if state["game_over"] else None}


if __name__ == "__main__":
    for line in sys.stdin:
        message = json.loads(line)
        try:
            reply = {"identity": identity, "census": census, "limit": limit, "play": play}[message["op"]](
                message
            )
        except ValueError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)
