"""A battle that is played a few ticks at a time, corrected in between, and taken back to saved moments."""

import contextlib
import json
from collections.abc import Callable

from .build import SUBTILES, Json, Point
from .frames import board_of, end_of
from .match import Match
from .naming import KING, TROOP, id_of
from .snapshot import Snapshot, entity_rows
from .steering import offsets_behind, steering_of

MIDDLE, NEAR_MIDDLE = 9000, 500  # of the arena's width


def _id(row: Json) -> int:
    return id_of(row["uid"], row["kind"], row["card_id"], row["x"], row["y"])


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
        self._saved: dict[int, tuple[bytes, Match]] = {}

    def advance(self, request: Json) -> bytes:
        """Gives each frame in the engine's own words, which the host reads in a third of the time."""
        if request["corrections"]:
            self._correct(request["corrections"])
        battle = self._match.game.battle
        boards = b",".join(board_of(battle) for _ in self._match.through(request["ticks"]))
        head = json.dumps({"plays": self._match.results, "end": end_of(battle)}).encode()
        return b'%s,"native":[%s]}' % (head[:-1], boards)

    def _correct(self, corrections: list[Json]) -> None:
        battle = self._match.game.battle
        rows = {_id(row): row for row in entity_rows(battle)}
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
