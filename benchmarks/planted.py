"""royalesim with a fault in some cards' numbers, as an adapter: `--engine benchmarks.planted:Planted`.

The setting `planted` lists [card, quantity, factor]. Hit speed, load time and hp go through the engine's own
settings. The others are edited into each of the card's main units as it is born.
"""

import json
from typing import Any

from parity.engines.royalesim.worker import build
from parity.engines.royalesim.worker.adapter import RoyaleSim
from parity.engines.royalesim.worker.game import Game
from parity.engines.royalesim.worker.match import Match
from parity.engines.royalesim.worker.snapshot import Snapshot

Json = dict[str, Any]
VALUES = "cards.CLIENT16402_VALUES"
# Each quantity's field, and the step to which its value is rounded.
IN_TABLE = {
    "hit_interval": ("HitSpeed", "hit_speed_ms", 50),
    "first_hit": ("LoadTime", "load_time_ms", 50),
    "hp": ("Hitpoints", "hitpoints", 1),
}
IN_SNAPSHOT = {
    "step": ("speed", build.SUBTILES),
    "damage": ("damage", 1),
    "radius": ("radius", build.SUBTILES),
    "deploy": ("deploy_ms", 50),
    "mass": ("mass", 1),
}


class PlantedMatch(Match):
    def __init__(self, game: Game, request: Json, faults: list[tuple[str, str, float]]) -> None:
        self._faults = {game.record(card): (IN_SNAPSHOT[what], by) for card, what, by in faults}
        self._births = {p["tick"] for p in request["plays"] if any(p["card"] == f[0] for f in faults)}
        super().__init__(game, request)

    def _step_to(self, tick: int) -> None:
        for birth in sorted(birth for birth in self._births if self.tick < birth <= tick):
            super()._step_to(birth)
            snapshot = Snapshot(self.game.battle)
            units = snapshot._units
            for slot, record in enumerate(units["card"]):
                if record in self._faults and units["alive"][slot] and units["spawn_tick"][slot] >= birth - 1:
                    (field, step), factor = self._faults[record]
                    units[field][slot] = round(units[field][slot] * factor / step) * step
            snapshot.load_into(self.game.battle)
        super()._step_to(tick)


class Planted(RoyaleSim):
    def game(self, request: Json) -> Game:
        settings = dict(request.get("settings", {}))
        faults = [fault for fault in settings.pop("planted", []) if fault[1] in IN_TABLE]
        if faults:
            rows = {row["name"]: row for row in super().game({}).table["cards"]}
            value = json.loads(json.dumps(build.ledger()[VALUES]["value"]))
            for card, quantity, factor in faults:
                name, field, step = IN_TABLE[quantity]
                entry = value["values"].setdefault(card, {})
                entry[name] = round(entry.get(name, rows[card][field]) * factor / step) * step
            settings[VALUES] = value
        return super().game({"settings": settings})

    def card_table(self, request: Json) -> Json:
        return super().card_table({})

    def match(self, request: Json) -> Match:
        faults = [fault for fault in request["settings"].get("planted", []) if fault[1] in IN_SNAPSHOT]
        return PlantedMatch(self.game(request), request, faults)
