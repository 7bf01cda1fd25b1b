"""A second engine, which takes a share of the probes when a search has only one battle to work on."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

from parity.engines.client import Engine
from parity.execution.job_engine import RequiredEngine, engine_for

T = TypeVar("T")
R = TypeVar("R")


class Spare:
    """It lives on a thread of its own, where `engine_for` gives it."""

    def __init__(self, required: RequiredEngine) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._started = self._thread.submit(engine_for, required)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        engine: Engine = self._started.result()
        with engine.connections.halted():
            self._thread.shutdown()

    def map(self, function: Callable[[T], R], groups: Sequence[T]) -> list[R]:
        """This thread takes the first group, which is about as large as all the others."""
        others = self._thread.submit(lambda: list(map(function, groups[1:])))
        return [*map(function, groups[:1]), *others.result()]
