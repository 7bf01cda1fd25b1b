"""What an engine played for one job, kept apart from what is made of it.

A job's tables let other scoring code score it again without the engine. Its trails let another build, or the
same under other settings, tell cheaply whether it plays the same battle. A job has one of each for every
script that it plays, which is more than one where a play is settled.
"""

from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct

from parity.engines.client import Engine, play_request
from parity.engines.played import Played
from parity.engines.protocol import Json, Repetition
from parity.model.digests import digest_of
from parity.model.errors import EngineError
from parity.model.script import PlayResult, Script, Settings
from parity.model.table import Entity, Ints, Table


class Playback(NamedTuple):
    """Either is empty where it was not kept."""

    trails: bytes = b""
    tables: bytes = b""


NOTHING_KEPT = Playback()


class _Take(Struct):
    """One script as it was played. Its rows are plain compressed arrays, which Parquet takes six times as long for."""

    entities: list[Entity]
    columns: list[str]
    rows: int
    numbers: bytes  # int32: each row's entity, then its frame, then each column
    plays: list[PlayResult]
    end: int | None
    trail: Json | None

    @classmethod
    def of(cls, played: Played) -> "_Take":
        table = played.table
        numbers = np.stack([table.entity, table.frame, *table.columns.values()], dtype="<i4")
        packed = pa.compress(numbers.data, "zstd", asbytes=True)
        listed = list(table.entities), list(table.columns)
        return cls(*listed, len(table), packed, played.plays, played.end, played.trail)

    def open(self, ticks: Ints) -> Played:
        count = 2 + len(self.columns)
        numbers = pa.decompress(self.numbers, 4 * count * self.rows, "zstd")
        entity, frame, *columns = np.frombuffer(numbers, "<i4").reshape(count, self.rows).astype(np.int32)
        named = dict(zip(self.columns, columns, strict=True))
        table = Table(ticks.astype(np.int32), self.entities, entity, frame, named)
        return Played(table, self.plays, self.end, trail=self.trail)


class Replayer:
    """Plays one job's scripts: from the kept tables where they have the script, and else on the engine.

    With `detailed`, the engine's failure is part of what it played. Counts alone are for ranking, so there it raises.
    """

    def __init__(self, engine: Engine, settings: Settings, detailed: bool, tables: bytes = b"") -> None:
        self._engine, self._settings, self._detailed = engine, settings, detailed
        self._kept = msgspec.msgpack.decode(tables, type=dict[str, _Take]) if tables else {}
        self._trails: list[tuple[Json, Json | None]] = []
        self._fresh: dict[str, _Take] = {}
        self.used_engine = False

    def __call__(self, script: Script, ticks: Ints) -> Played:
        request = play_request(script, ticks)
        name = digest_of(request)
        self._trails.append((request, None))  # as it stays if the engine raises
        if take := self._kept.get(name):
            played = take.open(ticks)
        else:
            self.used_engine = True
            play = self._engine.attempt if self._detailed else self._engine.play
            played = play(script, self._settings, ticks)
        self._trails[-1] = request, played.trail
        if self._detailed and not (take or played.failure or self._engine.opaque):
            self._fresh[name] = _Take.of(played)
        return played

    def playback(self) -> Playback:
        """Nothing is kept of an opaque engine, whose hash and build we cannot vouch for."""
        traced = not self._engine.opaque and all(trail for _, trail in self._trails)
        return Playback(
            msgspec.msgpack.encode(self._trails) if traced else b"",
            msgspec.msgpack.encode(self._kept | self._fresh) if self._fresh else b"",
        )


def repetition(engine: Engine, settings: Settings, trails: bytes) -> Repetition:
    """Whether the engine plays every script of an earlier job as it was played then."""
    try:
        scripts = msgspec.msgpack.decode(trails, type=list[tuple[Json, Json]])
        found = (engine.repeats(request, settings, trail) for request, trail in scripts)
        return next((other for other in found if other != "same"), "same")
    except EngineError:  # playing it in full then shows the failure, with its frames
        return "other state"
