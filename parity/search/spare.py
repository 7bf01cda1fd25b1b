"""A second engine, which takes a share of the probes when a search has only one battle to work on."""

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from parity.engines.client import Engine
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.search.candidates import Change
from parity.search.groups import Test, acting, groups_of, halves, joined


class Spare:
    """It lives on a thread of its own, where `engine_for` gives it."""

    def __init__(self, required: RequiredEngine) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._started = self._thread.submit(engine_for, required)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        engine: Engine = self._started.result()
        engine.close()  # so that the thread does not wait for an answer
        self._thread.shutdown()

    def acting(self, changes: Iterable[Change], acts: Test) -> list[Change]:
        """`groups.acting`, for a test that keeps its answers. The spare works ahead, from the other end."""
        listed, done = list(changes), threading.Event()

        def work_ahead() -> None:
            waiting: list[Sequence[Change]] = [*groups_of(listed)]
            while waiting and not done.is_set():
                group = waiting.pop()
                waiting += halves(group) if acts(joined(group)) else []

        ahead = self._thread.submit(work_ahead)
        try:
            found = acting(listed, acts)
        finally:
            done.set()
        ahead.result()
        return found
