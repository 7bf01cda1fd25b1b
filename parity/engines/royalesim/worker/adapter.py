"""The adapter for royalesim."""

import contextlib
import difflib
import json
from typing import Any

from . import build, frames, towers
from . import snapshot as snapshots
from .build import Json, sim
from .game import LEVEL, PRINCESS, TOWER_TROOPS, Game
from .hit_points import LEVELS, of_every_card
from .limits import first_limit
from .match import Match
from .notes import Notes
from .session import SteppedBattle
from .splices import Splices

# A script says what appeared, not what it cost, so the economy is taken out of the way.
ECONOMY = {
    "match.DEPLOY_LOCKOUT_TICKS": 0,
    "match.MAX_MANA": 1000,
    "match.START_MANA": 1000,
    "match.HAND_REFILL_MS_1X": 0,
    "match.HAND_REFILL_MS_2X": 0,
    "match.HAND_REFILL_MS_3X": 0,
    "economy.OMIT_FROM_STARTING_HAND": "not_modelled",
}
# The fields of a ledger's entry that name its cards.
NOTES = ("meaning", "provenance", "confidence", "promotion_rules", "engine")
CHOICE_FIELDS = ("arm", "regime")  # where a setting's value is an object, the field that its candidates fill


def _choice_field(value: Any) -> str | None:
    return next((field for field in CHOICE_FIELDS if isinstance(value, dict) and field in value), None)


def _overrides(settings: Json) -> dict[str, str]:
    ledger = build.ledger()
    chosen = {key: value for key, value in ECONOMY.items() if key in ledger}
    for key, value in settings.items():
        if key in ECONOMY:
            raise ValueError(f"{key} cannot be set: a script is played without the economy")
        if key not in ledger:
            near = difflib.get_close_matches(key, ledger, n=1)
            raise ValueError(f"{key} is not a setting" + (f"; did you mean {near[0]}?" if near else ""))
        field = _choice_field(ledger[key]["value"])
        chosen[key] = {**ledger[key]["value"], field: value} if field and isinstance(value, str) else value
    return {key: json.dumps(value) for key, value in chosen.items()}


class RoyaleSim:
    def __init__(self) -> None:
        build.refuse_if_stale()
        self._games: dict[str, Game] = {}
        self._splices = Splices(_overrides({}))

    def game(self, request: Json) -> Game:
        """Making a battle object takes as long as playing a short battle, so the last few are kept."""
        key = json.dumps(request.get("settings", {}), sort_keys=True)
        game = self._games.pop(key, None) or Game(_overrides(json.loads(key)))
        self._games = {**dict(list(self._games.items())[-3:]), key: game}
        return game

    def identity(self) -> Json:
        commit, tree = sim.Battle.provenance()
        binary = build.binary_digest()
        return {
            "name": "royalesim",
            "version": sim.__version__,
            "build": binary,
            # A build from a changed tree has no name that another machine shares.
            "commit": commit if tree == "clean" else f"binary-{binary}",
            "digest": build.portable_digest(),
        }

    def census(self, request: Json) -> Json:
        game = self.game(request)
        rejected = {}
        for card in game.table["cards"]:
            if card["name"] not in game.cards:
                rejected[card["name"]] = game.rejection(card["name"])
        units = {unit for name in game.cards for _, unit, _ in game.units(name, LEVEL)}
        return {
            "loadable": list(game.cards),
            "rejected": rejected,
            "summon_only": sorted(units - game.cards.keys() - rejected.keys()),
        }

    def card_table(self, request: Json) -> Json:
        game = self.game(request)
        tower_hp = [game.tower_hp(level) for level in LEVELS]
        troops = [PRINCESS, *(troop for troop in TOWER_TROOPS if troop in game.table["units"])]
        return {
            "text": build.card_table(game.table_version)[0],
            "catalogue": game.cards,
            "units": of_every_card(game, lambda more: Game(_overrides(request.get("settings", {}) | more))),
            "tower_hp": tower_hp,
            "tower_troops": {troop: [game.troop_hp(troop, hp) for _, hp in tower_hp] for troop in troops},
        }

    def ledger(self, request: Json) -> Json:
        settings = {}
        for key, entry in build.ledger().items():
            field = _choice_field(entry["value"])
            candidates = entry.get("candidates")
            settings[key] = {
                "value": entry["value"],
                "choice_field": field,
                "status": str(entry.get("status", "")),
                "candidates": candidates if isinstance(candidates, list) else [],
                "fixed": key in ECONOMY,
            }
            if request.get("notes"):
                settings[key]["notes"] = " ".join(str(entry.get(field, "")) for field in NOTES)
        return {"settings": settings}

    def client_settings(self, request: Json) -> Json:
        """The overrides that run a client's mechanics; null for a client that this build does not know."""
        client = request["client"]
        if not hasattr(sim, "client_arms"):  # such a release runs the one client that its ledger targets
            return {"settings": {} if client.split(".")[:2] == ["16", "402"] else None}
        with contextlib.suppress(ValueError):
            return {"settings": {key: json.loads(text) for key, text in sim.client_arms(client).items()}}
        return {"settings": None}

    def limit(self, request: Json) -> Json:
        return first_limit(self.game(request), request)

    def match(self, request: Json) -> Match:
        return Match(self.game(request), request)

    def start(self, request: Json) -> Json:
        if problem := snapshots.support().problem:
            raise ValueError(problem)
        notes = Notes(request["notes"]) if "notes" in request else None
        self._session = SteppedBattle(
            self.match(request), lambda given: self._splices.fields(_overrides(given), notes)
        )
        game = self.game(request)
        return {"sets": game.settable, "native": frames.layout(game)}

    def swap_hashes(self, request: Json) -> Json:
        """Gives the hashes that edits have had, and goes on with the request's in their place."""
        known, snapshots.edit_hashes = snapshots.edit_hashes, request["hashes"]
        return known

    def advance(self, request: Json) -> bytes:
        return self._session.advance(request)

    def save(self, request: Json) -> Json:
        return self._session.save(request)

    def restore(self, request: Json) -> Json:
        return self._session.restore(request)

    def play(self, request: Json) -> bytes:
        return frames.play(self.match(request), request["ticks"], request.get("spells", False))

    def towers(self, request: Json) -> Json:
        return towers.play(self.match(request), request["ticks"])

    def repeat(self, request: Json) -> Json:
        return {"found": frames.repeat(self.match(request), request["ticks"], request["trail"])}
