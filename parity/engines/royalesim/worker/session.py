"""A battle that is played a few ticks at a time, corrected in between, and taken back to saved moments."""

import contextlib
import json
from collections.abc import Callable
from itertools import islice
from typing import Any

from .build import SUBTILES, sim
from .frames import NO_ROUTE, end_of, routes_of
from .match import Match
from .naming import KING, TROOP, name_of
from .snapshot import Point, Snapshot
from .steering import offsets_behind, steering_of

Json = dict[str, Any]
CARDS = 1000  # more than there are cards, and places of towers
MIDDLE, NEAR_MIDDLE = 9000, 500  # of the arena's width
IDLE, WALKING, ATTACKING, DEPLOYING = 0, 1, 2, 4


def _walks(row: Json) -> bool:
    return row["kind"] == TROOP and not (row["deploy_ticks"] or row["attack_phase"] or row["stun_ticks"])


def _changes_lane(row: Json, change: Json) -> bool:
    """A troop takes its lane from where it is put down. Near the middle, a group's member may take either."""
    if "x" not in change or row["kind"] != TROOP or not row["deploy_ticks"]:
        return False
    was, now = row["x"] // SUBTILES - MIDDLE, change["x"] - MIDDLE
    return bool((was < 0) != (now < 0) or abs(was) <= NEAR_MIDDLE < abs(now))


class SteppedBattle:
    def __init__(self, match: Match, fields_for: Callable[[Json], Json]) -> None:
        self._match, self._fields_for = match, fields_for
        self._cards = list(match.game.cards)
        self._saved: dict[int, tuple[bytes, Match]] = {}

    def _state(self) -> tuple[list[Json], Json]:
        """The entities by field, and the rest of the state."""
        text = self._match.game.battle.state_json()
        state = json.loads(b"{" + text[text.index(b'"entities"') :])
        rows = [dict(zip(sim.ENTITY_FIELDS, row, strict=True)) for row in state["entities"]]
        for row in rows:  # what changes side takes a uid that another may have
            place = (row["x"] + row["y"]) // (100 * SUBTILES)
            row["id"] = row["uid"] * CARDS + (max(row["card_id"], 0) if row["kind"] < KING else CARDS - place)
        return rows, state

    def advance(self, request: Json) -> Json:
        self._correct(request["corrections"])
        frames = []
        for place in self._match.through(request["ticks"]):
            frames.append({"tick": request["ticks"][place], **self._frame()})
        return {"frames": frames, "plays": self._match.results, "end": end_of(self._match.game.battle)}

    def _frame(self) -> Json:
        game = self._match.game
        rows, state = self._state()
        routes = iter(routes_of(game.battle))
        ids = {row["uid"]: row["id"] for row in rows}
        entities = []
        for row in rows:
            card, unit, kind = name_of(
                row["kind"],
                row["card_id"],
                row["status_flags"],
                row.get("unit_type", -1),
                self._cards,
                game.unit_types,
            )
            path_n, route, goal = islice(routes, 3) if row["kind"] == TROOP else NO_ROUTE
            moving = WALKING if row["kind"] == TROOP else IDLE
            entities.append(
                {
                    "id": row["id"],
                    "side": row["team"],
                    "card": card,
                    "unit": unit,
                    "kind": kind,
                    "x": row["x"] // SUBTILES,
                    "y": row["y"] // SUBTILES,
                    "hp": row["hp"],
                    "max_hp": row["max_hp"],
                    "shield": row["shield"],
                    "target": ids.get(row["target_uid"], -1),
                    "path_n": path_n,
                    "route": route,
                    "goal": goal,
                    "state": DEPLOYING
                    if row["deploy_ticks"] > 0
                    else ATTACKING
                    if row["attack_phase"]
                    else moving,
                    "radius": row["radius"] // SUBTILES,
                    "stun": row["stun_ticks"],
                    "knockback": row["knockback_ticks"],
                    "buffs": len(row["buffs"]),
                }
            )
        shots = [dict(zip(sim.PROJECTILE_FIELDS, row, strict=True)) for row in state["projectiles"]]
        return {"entities": entities, "shots": [self._shot(shot, ids) for shot in shots]}

    def _shot(self, shot: Json, ids: dict[int, int]) -> Json:
        card = shot["firer_card_id"]
        return {
            "side": shot["team"],
            "card": self._cards[card] if 0 <= card < len(self._cards) else None,
            "x": shot["x"] // SUBTILES,
            "y": shot["y"] // SUBTILES,
            "target": ids.get(shot["target_uid"], -1),
        }

    def _correct(self, corrections: list[Json]) -> None:
        battle = self._match.game.battle
        rows = {row["id"]: row for row in self._state()[0]} if corrections else {}
        changes = [change for change in corrections if change["id"] in rows]
        keys = {name: (row["uid"], row["max_hp"]) for name, row in rows.items()}
        misses = {change["id"]: self._move(rows[change["id"]], change) for change in changes if "x" in change}
        guessed = {
            change["id"] for change in changes if "contact" not in change and _walks(rows[change["id"]])
        }
        offsets = offsets_behind(
            battle, {rows[name]["uid"]: misses[name] for name in guessed & misses.keys()}
        )
        steering = steering_of(battle) if changes else {}
        edits = []
        for change in changes:
            uid = rows[change["id"]]["uid"]
            edit = {name: value for name, value in change.items() if name not in ("id", "x", "y")}
            if "target" in edit:
                edit["target"] = keys.get(edit["target"])
            if change["id"] in guessed and uid in offsets:
                edit["contact"] = offsets[uid]
            if _changes_lane(rows[change["id"]], change):
                edit["goes_left"] = change["x"] < MIDDLE
            if edit.items() <= steering.get(uid, {}).items():  # an edit is slow, and most leave it as it is
                continue
            edits.append((keys[change["id"]], edit))
        newcomers = [change for change in corrections if "new" in change]
        if edits or newcomers:
            snapshot = Snapshot(battle)
            for change in newcomers:
                self._add(snapshot, change["new"], (change["x"] * SUBTILES, change["y"] * SUBTILES))
            for key, edit in edits:
                snapshot.correct(key, edit)
            # royalesim cannot load a few moments. A unit that still differs is corrected on the next frame.
            with contextlib.suppress(ValueError):
                snapshot.load_into(battle)

    def _add(self, snapshot: Snapshot, new: Json, place: Point) -> None:
        game = self._match.game
        if (record := game.unit_record(new["card"], new["unit"], new["level"])) is not None:
            snapshot.enqueue(
                new["side"], record, game.record(new["card"]), new["level"], place, new["deploy"]
            )

    def _move(self, row: Json, place: Json) -> complex:
        """Gives how far. It takes a public call, which is a thousand times quicker than an edit."""
        dx, dy = (place[axis] * SUBTILES - row[axis] for axis in "xy")
        if row["kind"] < KING:
            self._match.game.battle.debug_nudge(row["uid"], dx, dy)
        return complex(dx, dy) / SUBTILES

    def save(self, request: Json) -> Json:
        self._saved[request["slot"]] = self._match.game.battle.save(), self._match.copy()
        return {}

    def restore(self, request: Json) -> Json:
        data, match = self._saved[request["slot"]]
        self._match = match.copy()
        if request.get("settings") is None:
            match.game.battle.load(data)
        else:
            snapshot = Snapshot(data)
            snapshot.settings = self._fields_for(request["settings"])
            snapshot.load_into(match.game.battle)
        return {}
