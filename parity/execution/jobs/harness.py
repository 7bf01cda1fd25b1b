"""Holds an engine and its executors for the length of one command, and plays jobs through the cache."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Self, TypeVar

from msgspec import structs

from parity.engines.client import Engine
from parity.execution.cache.result_cache import ResultCache
from parity.execution.corpus.setup import Setup
from parity.execution.jobs import job
from parity.execution.jobs.cluster import Cluster
from parity.execution.jobs.dispatch import Dispatch, PendingJob
from parity.execution.jobs.job import Failure, JobResult
from parity.execution.jobs.job_engine import RequiredEngine, lent
from parity.execution.jobs.pool import Executor, Pool
from parity.execution.options import Options
from parity.storage.cache import Cache
from parity.storage.own_code import code_digest
from parity.storage.workspace import Workspace

K = TypeVar("K")
# Wraps the steps of some long work, given their number and what they are.
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


def quietly(steps: Iterable[Any], count: int, label: str) -> Iterable[Any]:
    return steps


class Harness:
    def __init__(
        self, workspace: Workspace, options: Options, progress: Progress = quietly, vouching: bool = False
    ) -> None:
        """With `vouching`, no result rests on a sample: no trail is followed, and an opaque engine plays everything."""
        own = [
            *workspace.own_paths,
            *(workspace.root / path for path in (*options.recordings, options.baseline)),
        ]
        self.engine = Engine(
            options.engine,
            workspace.cache,
            options.timeout,
            {path.resolve() for path in own},
        )
        if vouching and self.engine.opaque:
            options = structs.replace(options, cache=False)
        self.workspace, self.options, self.progress = workspace, options, progress
        self.setup = Setup(workspace, options, self.engine)
        self.cache = Cache(workspace, reading=options.cache)
        self.results = ResultCache(self.cache, self.engine, vouching)
        self.from_cache = 0  # how many results were not played in full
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

    def expect(self, battles: int) -> None:
        """Of several battles none is worked on in this process. Where all will be played, the helpers start at once."""
        self.pool.shielding = battles > 1
        if battles > 1 and not self.options.scheduler and (not self.options.cache or self.setup.is_new()):
            self.pool.prepare(job.get_ready, (self.options.engine, self.workspace.cache), battles)

    def executor(self) -> Executor:
        if self.options.scheduler and not self._cluster:
            self._cluster = Cluster(self.options.scheduler, self.required_engine)
            self._open.callback(self._cluster.close)
        return self._cluster or self.pool

    def play(
        self, orders: list[tuple[K, PendingJob]], detailed: bool, label: str
    ) -> Iterable[tuple[K, JobResult | Failure]]:
        """Each order's result, in any order. Each is cached as it comes, so interrupted work resumes."""
        return self.progress(self._play(orders, detailed), len(orders), label)

    def _play(
        self, orders: list[tuple[K, PendingJob]], detailed: bool
    ) -> Iterator[tuple[K, JobResult | Failure]]:
        following = not (self.results.vouching or self.engine.opaque)  # we cannot vouch for its hash
        dispatch = Dispatch(self.executor(), self.required_engine, self.cache, self.results, following)
        played = False
        for served in dispatch.serve([pending for _, pending in orders], detailed):
            self.from_cache += served.from_cache
            played |= not served.from_cache
            yield orders[served.place][0], served.result
        if played:
            self.cache.trim()
