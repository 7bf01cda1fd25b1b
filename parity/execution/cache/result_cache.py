"""Keeps the results of jobs, and serves one only while the engine would give it again.

An opaque engine may read files that we cannot see. The results that one command stores are a batch,
all from one state of those files, and a batch is served only after one of its battles has been played again.
"""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, structs

from parity.engines.client import Engine
from parity.execution.jobs.job import Failure, JobResult
from parity.model.digests import digest, digest_of
from parity.model.results import Score
from parity.scoring.measurements import Samples
from parity.storage.cache import Cache


class _Entry(Struct):
    batch: str
    score: Score | None = None
    pairs: str | None = None
    refusal: str | None = None
    later_files: dict[str, str] = {}
    samples: tuple[Samples, Samples] | None = None
    followed: bool = False  # this build did not play it, but followed the trail of one that did


class _Batch(Struct):
    checks: int = 0  # so far; each takes another battle, so that no change stays hidden for good
    dropped: bool = False


class ResultCache:
    def __init__(self, cache: Cache, engine: Engine, vouching: bool) -> None:
        """With `vouching`, only what this very build has played in full is served."""
        self._cache, self._engine, self.vouching = cache, engine, vouching
        self._batch = uuid.uuid4().hex
        self._trusted = {self._batch}
        self._doubted: dict[str, _Batch] = {}

    def key(self, *job: Any) -> str | None:
        """None for an engine that states no build."""
        engine = self._engine.cache_name
        return Cache.key("play", engine, *job) if engine else None

    def _entry(self, key: str | None) -> _Entry | None:
        entry = self._cache.get(key, _Entry) if key else None
        if entry and entry.followed and self.vouching:
            return None
        return entry if entry and self._engine.still_has(entry.later_files) else None

    def spot_checks(self, keys: Sequence[str | None]) -> list[int]:
        """Which of these jobs to play again for `confirm`: one of each batch, first the one with most cards."""
        batches: dict[str, list[tuple[int, int]]] = {}
        for place, key in enumerate(keys if self._engine.opaque else ()):
            if (entry := self._entry(key)) and entry.batch not in self._trusted:
                cards = len(entry.score.counts["life"].cards) if entry.score else 0
                batches.setdefault(entry.batch, []).append((-cards, place))
        states = {name: self._cache.get(Cache.key("batch", name), _Batch) or _Batch() for name in batches}
        self._doubted = {name: state for name, state in states.items() if not state.dropped}
        return [
            sorted(batches[name])[state.checks % len(batches[name])][1]
            for name, state in self._doubted.items()
        ]

    def confirm(self, replayed: Mapping[str | None, JobResult | Failure]) -> None:
        """Trusts the batches of the spot checks if every one came out as stored, and drops them all if not."""
        same = all(_matches(self._entry(key), result) for key, result in replayed.items())
        for name, state in self._doubted.items():
            self._cache.put(Cache.key("batch", name), _Batch(state.checks + 1, dropped=not same))
        self._trusted.update(self._doubted if same else ())

    def get(self, key: str | None) -> JobResult | Failure | None:
        return self._served(self._entry(key))

    def carry_over(self, earlier: str, key: str) -> JobResult | Failure | None:
        """Serves an earlier key's result, and keeps it under this one."""
        entry = self._entry(earlier)
        found = self._served(entry)
        if entry and found:
            self._cache.put(key, structs.replace(entry, followed=True))
        return found

    def _served(self, entry: _Entry | None) -> JobResult | Failure | None:
        if entry is None or (self._engine.opaque and entry.batch not in self._trusted):
            return None
        if entry.refusal:
            return Failure(entry.refusal, refusal=True)
        pairs = self._cache.get_bytes(entry.pairs) if entry.pairs else b""
        return (
            JobResult(entry.score, pairs, samples=entry.samples)
            if entry.score and pairs is not None
            else None
        )

    def put(self, key: str | None, result: JobResult | Failure) -> None:
        """Of failures, only a sweep's refused settings are kept: they are many, and would be refused again."""
        if key and isinstance(result, JobResult) and not result.score.failure:
            pairs = self._cache.put_bytes(result.pairs) if result.pairs else None
            self._cache.put(
                key, _Entry(self._batch, result.score, pairs, None, result.later_files, result.samples)
            )
        elif key and isinstance(result, Failure) and result.refusal and not self._engine.opaque:
            self._cache.put(key, _Entry(self._batch, refusal=result.reason))


def _matches(entry: _Entry | None, result: JobResult | Failure) -> bool:
    if entry is None or isinstance(result, Failure):
        return False
    return digest_of(entry.score) == digest_of(result.score) and entry.pairs in (None, digest(result.pairs))
