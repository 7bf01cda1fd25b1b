"""Holds an engine and its executors for the length of one command, and plays jobs through the cache."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

from msgspec import Struct

from parity.engines.client import Engine
from parity.fixtures.store import Packed
from parity.model.files import code_digest
from parity.model.results import Score
from parity.model.script import Settings
from parity.runs import job
from parity.runs.cluster import Cluster
from parity.runs.job import Expected, Failure, Job, Outcome
from parity.runs.options import Options
from parity.runs.pool import Executor, Lost, Pool
from parity.runs.setup import Setup
from parity.runs.workspace import Cache, Workspace

K = TypeVar("K")
# Wraps the steps of some long work, given their number and what they are.
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


def quietly(steps: Iterable[Any], count: int, label: str) -> Iterable[Any]:
    return steps


@dataclass(frozen=True)
class Order:
    """A job, before its fixture has been read."""

    checksum: str
    fixture: Callable[[], Packed]
    settings: Settings
    until: int


class _Entry(Struct):
    score: Score | None = None
    pairs: str | None = None
    refusal: str | None = None


class Harness:
    def __init__(self, workspace: Workspace, options: Options, progress: Progress = quietly) -> None:
        self.workspace, self.options, self.progress = workspace, options, progress
        self.engine = Engine(options.engine, workspace.cache, options.timeout)
        self.setup = Setup(workspace, options, self.engine)
        self.cache = Cache(workspace, reading=options.cache)
        self.pool = Pool(options.processes)
        self._cluster: Cluster | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        job.hold(None)
        for part in (self._cluster, self.pool, self.engine):
            if part:
                part.close()

    @cached_property
    def expected(self) -> Expected:
        options = self.options
        return Expected(
            options.engine, self.workspace.cache, options.timeout, self.engine.identity.build, code_digest()
        )

    def _executor(self) -> Executor:
        if self.options.scheduler and not self._cluster:
            self._cluster = Cluster(self.options.scheduler, self.expected)
        job.hold(self.engine)
        return self._cluster or self.pool

    def _key(self, order: Order, detailed: bool) -> str | None:
        build = self.engine.identity.build
        return (
            Cache.key("play", self.engine.spec, build, order.checksum, order.settings, order.until, detailed)
            if build
            else None
        )

    def _cached(self, key: str | None) -> Outcome | Failure | None:
        entry = self.cache.get(key, _Entry) if key else None
        if entry and entry.refusal:
            return Failure(entry.refusal, refusal=True)
        pairs = self.cache.get_bytes(entry.pairs) if entry and entry.pairs else b""
        return Outcome(entry.score, pairs) if entry and entry.score and pairs is not None else None

    def play(
        self, orders: list[tuple[K, Order]], detailed: bool, label: str
    ) -> Iterable[tuple[K, Outcome | Failure]]:
        """Each order's outcome, in any order. Each is cached as it comes, so interrupted work resumes."""
        return self.progress(self._play(orders, detailed), len(orders), label)

    def _play(self, orders: list[tuple[K, Order]], detailed: bool) -> Iterator[tuple[K, Outcome | Failure]]:
        executor = self._executor()
        due = []
        for label, order in orders:
            key = self._key(order, detailed)
            if found := self._cached(key):
                yield label, found
            else:
                due.append((label, key, order))
        jobs = (
            ((label, key), Job(self.expected, o.fixture(), o.settings, o.until, detailed))
            for label, key, o in due
        )
        for (label, key), result in executor.map(job.play, jobs):
            if isinstance(result, Lost):
                result = Failure(result.reason, refusal=False)
            if key and isinstance(result, Outcome) and not result.score.failure:
                self.cache.put(
                    key, _Entry(result.score, self.cache.put_bytes(result.pairs) if detailed else None)
                )
            elif key and isinstance(result, Failure) and result.refusal and not detailed:
                self.cache.put(key, _Entry(refusal=result.reason))  # a sweep's many refused settings
            yield label, result
        if due:
            self.cache.trim()
