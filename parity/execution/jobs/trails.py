"""A job's trails, by which another build, or the same under other settings, tells cheaply that it plays alike.

A job has one for each script that it plays, which is more than one where a play is settled.
"""

import msgspec

from parity.engines.client import Engine, play_request
from parity.engines.played import Played
from parity.engines.protocol import Json, Repetition
from parity.model.errors import EngineError
from parity.model.script import Script, Settings
from parity.model.table import Ints


class Replayer:
    """Plays one job's scripts, and notes the trail of each.

    With `detailed`, the engine's failure is part of what it played. Counts alone are for ranking, so there it raises.
    """

    def __init__(self, engine: Engine, settings: Settings, detailed: bool) -> None:
        self._engine, self._settings = engine, settings
        self._play = engine.attempt if detailed else engine.play
        self._requests: list[Json] = []
        self._trails: list[Json] = []

    def __call__(self, script: Script, ticks: Ints) -> Played:
        self._requests.append(play_request(script, ticks))
        played = self._play(script, self._settings, ticks)
        if played.trail:
            self._trails.append(played.trail)
        return played

    def trails(self) -> bytes:
        """Empty if a script left none, or if the engine is opaque, as we cannot vouch for its hash."""
        if self._engine.opaque or len(self._trails) < len(self._requests):
            return b""
        return msgspec.msgpack.encode(list(zip(self._requests, self._trails, strict=True)))


def follow(engine: Engine, settings: Settings, trails: bytes) -> Repetition:
    """Whether the engine plays every script of an earlier job as it was played then."""
    try:
        for request, trail in msgspec.msgpack.decode(trails, type=list[tuple[Json, Json]]):
            if (found := engine.repeats(request, settings, trail)) != "same":
                return found
    except EngineError:  # playing it in full then shows the failure, with its frames
        return "other state"
    return "same"
