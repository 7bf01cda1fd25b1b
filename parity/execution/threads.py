"""An executor on threads of this process, for work that mostly waits on the engine.

It has one thread more than the engine has processes, so a battle is scored while the next ones are played.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from parity.engines.client import Engine
from parity.execution.job_engine import lent
from parity.execution.pool import J, K, R, as_finished


class Threads:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._count = engine, engine.connections.size + 1
        self._threads = ThreadPoolExecutor(self._count)

    def map(self, function: Callable[[J], R], jobs: Iterable[tuple[K, J]]) -> Iterator[tuple[K, R]]:
        def call(job: J) -> R:
            with lent(self._engine):
                return function(job)

        try:
            yield from as_finished(self._threads, call, jobs, self._count + 1)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Drops the work in hand, so that none of it uses the engine later."""
        with self._engine.connections.halted():
            self._threads.shutdown(cancel_futures=True)
        self._threads = ThreadPoolExecutor(self._count)
