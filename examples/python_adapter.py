"""An engine in Python, as an adapter: `parity run --engine examples.python_adapter:Statues`.

It stands where your engine goes, and simulates nothing: each troop stays where it was played, and no
hp, target or route is given. So it scores badly, and the columns it lacks read n/a.
"""

import hashlib
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CARDS = ["Knight", "Giant", "Prince", "DarkPrince", "Musketeer"]
TOWERS = [
    (0, "KingTower", 9000, 3000),
    (0, "PrincessTower", 3500, 6500),
    (0, "PrincessTower", 14500, 6500),
    (1, "KingTower", 9000, 29000),
    (1, "PrincessTower", 3500, 25500),
    (1, "PrincessTower", 14500, 25500),
]


class Statues:
    def identity(self) -> Json:
        # Results are cached under `build`, so it must change whenever the engine's behaviour may.
        # Here this file is the whole engine; a real one digests its binary and its data.
        build = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:16]
        return {"name": "statues", "version": "1.0", "build": build}

    def census(self, request: Json) -> Json:
        if request["settings"]:
            raise ValueError("this engine has no settings")
        return {"loadable": CARDS}

    def play(self, request: Json) -> Json:
        self.start(request)
        return self.advance({"corrections": [], "ticks": request["ticks"]})

    # `start` and `advance` are optional. With them `parity diagnose` finds every mistake, not only the first.

    def start(self, request: Json) -> Json:
        towers = [{"tick": 0, "side": side, "card": card, "x": x, "y": y} for side, card, x, y in TOWERS]
        self._units = dict(enumerate(map(dict, towers + request["plays"])))
        return {}

    def advance(self, request: Json) -> Json:
        for correction in request["corrections"]:
            self._units[correction["id"]].update(correction)
            if correction.get("hp") == 0:
                del self._units[correction["id"]]
        return {"frames": [{"tick": tick, "entities": self._board(tick)} for tick in request["ticks"]]}

    def _board(self, tick: int) -> list[Json]:
        return [
            {"id": number, **{key: unit[key] for key in ("side", "card", "x", "y")}}
            for number, unit in self._units.items()
            if unit["tick"] <= tick
        ]
