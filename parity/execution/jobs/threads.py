"""An executor on threads of this process, for work that mostly waits on the engine.

A battle is scored while the next ones are played. The threads take turns, and one gives up its turn only while the
engine works for it: left to contend for the interpreter, they would spend a tenth more on switching.
"""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from parity.engines.client import Engine
from parity.execution.jobs.job_engine import lent
from parity.execution.jobs.pool import J, K, R, as_finished

# Beyond the engine's processes, so that those play on through a battle that is slow to score.
SPARE_THREADS = 3


class Threads:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._count = engine, engine.connections.size + SPARE_THREADS
        self._threads = ThreadPoolExecutor(self._count)
        self._turn = threading.Lock()

    def map(self, function: Callable[[J], R], jobs: Iterable[tuple[K, J]]) -> Iterator[tuple[K, R]]:
        def call(job: J) -> R:
            self._engine.waiting.around = self._out_of_turn
            with self._turn, lent(self._engine):
                return function(job)

        try:
            yield from as_finished(self._threads, call, jobs, self._count + 1)
        except BaseException:
            self.close()
            raise

    @contextlib.contextmanager
    def _out_of_turn(self) -> Iterator[None]:
        self._turn.release()
        try:
            yield
        finally:
            self._turn.acquire()

    def close(self) -> None:
        """Drops the work in hand, so that none of it uses the engine later."""
        with self._engine.connections.halted():
            self._threads.shutdown(cancel_futures=True)
        self._threads = ThreadPoolExecutor(self._count)
