"""An engine that reads its answers from files, whatever it is told: `--engine benchmarks.playback:Playback`.

The setting `answers` names a folder. `<seed>.json` in it has each tick's entities, for the battle with that seed.
"""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class Playback:
    def identity(self) -> Json:
        return {"name": "playback", "version": "1"}

    def census(self, request: Json) -> Json:
        return {"loadable": request["settings"].get("cards", [])}

    def start(self, request: Json) -> Json:
        self._boards = json.loads(
            Path(request["settings"]["answers"], f"{request['seed']}.json").read_bytes()
        )
        self._plays = [{} for _ in request["plays"]]
        return {}

    def advance(self, request: Json) -> Json:
        frames = [{"tick": tick, "entities": self._boards.get(str(tick), [])} for tick in request["ticks"]]
        return {"frames": frames, "plays": self._plays}

    def play(self, request: Json) -> Json:
        self.start(request)
        return self.advance(request)

    def save(self, request: Json) -> Json:
        return {}

    restore = save
