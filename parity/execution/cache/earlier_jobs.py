"""Finds, for a job that has no result, an earlier one of its battle whose trails it can follow."""

from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct

from parity.engines.client import Engine
from parity.model.digests import digest_of
from parity.model.script import Settings
from parity.storage.cache import Cache

MOST_LISTED = 6  # results of one battle


class BattleKey(NamedTuple):
    """What a job is, whatever the engine and its settings."""

    checksum: str  # of its fixture
    until: int
    detailed: bool


class _Listed(Struct):
    result: str
    trails: str
    settings: Settings


@dataclass(frozen=True)
class Earlier:
    """A battle's result under another build or other settings."""

    result: str
    trails: str
    change: str  # the same for all battles whose settings differ from the earlier ones in the same way


class EarlierJobs:
    def __init__(self, cache: Cache, engine: Engine) -> None:
        self._cache, self._engine = cache, engine

    def _listed(self, battle: BattleKey) -> list[_Listed]:
        """The latest first."""
        return self._cache.get(Cache.key("earlier", battle), list[_Listed]) or []

    def nearest(self, battle: BattleKey, settings: Settings) -> Earlier | None:
        """The one with the fewest other settings. An opaque engine's hash is not relied on."""
        listed = [] if self._engine.opaque else self._listed(battle)
        if not listed:
            return None
        best = min(listed, key=lambda one: (len(_changes(one.settings, settings)), len(one.settings)))
        return Earlier(best.result, best.trails, digest_of(_changes(best.settings, settings)))

    def note(
        self, battle: BattleKey, settings: Settings, result: str, trails: str, after: Earlier | None
    ) -> None:
        """The result that it was held against stays listed, so that a sweep's many do not push out their base."""
        others = [one for one in self._listed(battle) if one.settings != settings]
        others.sort(key=lambda one: after is None or one.result != after.result)
        listed = [_Listed(result, trails, settings), *others]
        self._cache.put(Cache.key("earlier", battle), listed[:MOST_LISTED])

    def trails(self, earlier: Earlier) -> bytes:
        """Empty if they have left the cache."""
        return self._cache.get_bytes(earlier.trails) or b""

    def keep(
        self, battle: BattleKey, settings: Settings, result: str, trails: bytes, after: Earlier | None
    ) -> None:
        self.note(battle, settings, result, self._cache.put_bytes(trails), after)


def _changes(before: Settings, after: Settings) -> Settings:
    return {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}
