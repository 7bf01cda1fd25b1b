"""Finds, for a job that has no result, an earlier one of its battle whose trails it can follow."""

from msgspec import Struct

from parity.model.script import Settings
from parity.storage.cache import Cache

MOST_LISTED = 6  # results of one battle


class Earlier(Struct):
    """A battle's result under another build or other settings."""

    result: str  # its key
    trails: str
    settings: Settings

    def changes(self, after: Settings) -> Settings:
        before = self.settings
        return {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}


class EarlierJobs:
    def __init__(self, cache: Cache, *job: object) -> None:
        """`job` is what a job is, whatever the engine and its settings."""
        self._cache, self._job = cache, job

    def _listed(self) -> list[Earlier]:
        """The latest first."""
        return self._cache.get(Cache.key("earlier", *self._job), list[Earlier]) or []

    def nearest(self, settings: Settings) -> Earlier | None:
        """The one with the fewest other settings."""
        return min(
            self._listed(), key=lambda one: (len(one.changes(settings)), len(one.settings)), default=None
        )

    def add(self, new: Earlier, after: Earlier | None) -> None:
        """The result that it was held against stays listed, so that a sweep's many do not push out their base."""
        others = [one for one in self._listed() if one.settings != new.settings]
        others.sort(key=lambda one: one != after)
        self._cache.put(Cache.key("earlier", *self._job), [new, *others][:MOST_LISTED])
