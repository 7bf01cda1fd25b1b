"""Holds an engine and its executors for the length of one command, and plays jobs through the cache."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

from parity.engines.client import Engine
from parity.execution import job
from parity.execution.cluster import Cluster
from parity.execution.job import Failure, Job, Outcome
from parity.execution.job_engine import RequiredEngine, lent
from parity.execution.options import Options
from parity.execution.pool import Executor, Lost, Pool
from parity.execution.result_cache import ResultCache
from parity.execution.setup import Setup
from parity.fixtures.store import Packed
from parity.model.script import Settings
from parity.storage.cache import Cache
from parity.storage.own_code import code_digest
from parity.storage.workspace import Workspace

K = TypeVar("K")
# Wraps the steps of some long work, given their number and what they are.
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


def quietly(steps: Iterable[Any], count: int, label: str) -> Iterable[Any]:
    return steps


@dataclass(frozen=True)
class PendingJob:
    """A job whose fixture is read only if its result is not in the cache."""

    checksum: str
    fixture: Callable[[], Packed]
    settings: Settings
    until: int


class Harness:
    def __init__(self, workspace: Workspace, options: Options, progress: Progress = quietly) -> None:
        self.workspace, self.options, self.progress = workspace, options, progress
        self.engine = Engine(options.engine, workspace.cache, options.timeout)
        self.setup = Setup(workspace, options, self.engine)
        self.cache = Cache(workspace, reading=options.cache)
        self.results = ResultCache(self.cache, self.engine)
        self.from_cache = 0  # how many results were not played
        self.pool = Pool(options.processes)
        self._cluster: Cluster | None = None
        self._open = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._open.enter_context(self.engine)
        self._open.callback(self.pool.close)
        self._open.enter_context(lent(self.engine))
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @cached_property
    def required_engine(self) -> RequiredEngine:
        options = self.options
        return RequiredEngine(
            options.engine, self.workspace.cache, options.timeout, self.engine.identity.build, code_digest()
        )

    def executor(self) -> Executor:
        if self.options.scheduler and not self._cluster:
            self._cluster = Cluster(self.options.scheduler, self.required_engine)
            self._open.callback(self._cluster.close)
        return self._cluster or self.pool

    def play(
        self, orders: list[tuple[K, PendingJob]], detailed: bool, label: str
    ) -> Iterable[tuple[K, Outcome | Failure]]:
        """Each order's outcome, in any order. Each is cached as it comes, so interrupted work resumes."""
        return self.progress(self._play(orders, detailed), len(orders), label)

    def _play(
        self, orders: list[tuple[K, PendingJob]], detailed: bool
    ) -> Iterator[tuple[K, Outcome | Failure]]:
        executor = self.executor()
        keys = [self.results.key(o.checksum, o.settings, o.until, detailed) for _, o in orders]

        def afresh(places: Iterable[int]) -> Iterator[tuple[int, Outcome | Failure]]:
            chosen = ((k, orders[k][1]) for k in places)
            jobs = (
                (k, Job(self.required_engine, o.fixture(), o.settings, o.until, detailed)) for k, o in chosen
            )
            for k, result in executor.map(job.play, jobs):
                yield k, Failure(result.reason, refusal=False) if isinstance(result, Lost) else result

        checked = dict(afresh(self.results.spot_checks(keys)))
        self.results.confirm({keys[k]: result for k, result in checked.items()})
        due = []
        for k, (label, _) in enumerate(orders):
            if k in checked:
                self.results.put(keys[k], checked[k])
                yield label, checked[k]
            elif found := self.results.get(keys[k]):
                self.from_cache += 1
                yield label, found
            else:
                due.append(k)
        for k, result in afresh(due):
            self.results.put(keys[k], result)
            yield orders[k][0], result
        if due:
            self.cache.trim()
