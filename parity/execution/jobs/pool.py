"""Does jobs in helper processes.

A helper is a fresh interpreter on a pipe. So nothing depends on fork or on the caller's `__main__`,
and a helper that dies, as when the system kills it for its memory, costs only the job it held.
"""

import contextlib
import itertools
import os
import pickle
import queue
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from parity.engines.guard import Guard
from parity.storage.own_code import PACKAGE

K = TypeVar("K")
J = TypeVar("J")
R = TypeVar("R")
BOOT = "import sys; sys.path[:] = sys.argv[1:]; from parity.execution.jobs.pool import serve; serve()"
AHEAD = 2  # jobs drawn and unfinished, for each helper
ENDING = (signal.SIGINT, signal.SIGTERM)
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Lost:
    """In place of the result of a job whose process died."""

    reason: str


class Executor(Protocol):
    def map(self, function: Callable[[J], R], jobs: Iterable[tuple[K, J]]) -> Iterator[tuple[K, R | Lost]]:
        """Each job's result under its label, as they finish. Jobs are drawn only as they are needed."""


class Pool:
    def __init__(self, size: int) -> None:
        self._size = size
        self.shielding = False  # whether this process has results that a lone job's death would take with it
        self._helpers: dict[subprocess.Popen[bytes], Guard] = {}
        self._idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()
        self._threads = ThreadPoolExecutor(size)

    def map(self, function: Callable[[J], R], jobs: Iterable[tuple[K, J]]) -> Iterator[tuple[K, R | Lost]]:
        jobs = iter(jobs)
        first = list(itertools.islice(jobs, 2))
        if len(first) < 2 and not self.shielding:  # a helper and its engine take 0.4 s to start
            yield from ((label, function(job)) for label, job in first)
            return
        waiting = itertools.chain(first, jobs)
        running: dict[Future[R | Lost], K] = {}
        while True:
            for label, job in itertools.islice(waiting, AHEAD * self._size - len(running)):
                running[self._threads.submit(self._call, function, job)] = label
            if not running:
                return
            # The timeout lets Ctrl-C through on Windows, where an endless wait cannot be interrupted.
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()

    def prepare(self, function: Callable[[J], object], job: J, helpers: int) -> None:
        """Starts helpers on some set-up while this process goes on. If that fails, their first jobs will say why."""
        for _ in range(min(helpers, self._size)):
            self._threads.submit(self._call, function, job)

    def _call(self, function: Callable[[J], R], job: J) -> R | Lost:
        try:
            helper = self._idle.get_nowait()
        except queue.Empty:
            command = [sys.executable, "-c", BOOT, str(PACKAGE.parent), *sys.path]
            helper = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | ONE_THREAD,
                start_new_session=True,
            )
            self._helpers[helper] = Guard(helper)
        assert helper.stdin and helper.stdout
        try:
            pickle.dump((function, job), helper.stdin)
            helper.stdin.flush()
            result, error = pickle.load(helper.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._helpers.pop(helper).end()
            return Lost(f"its worker process died with status {helper.wait()}")
        self._idle.put(helper)
        if error:
            raise error
        return result  # type: ignore[no-any-return]

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for helper in list(self._helpers):
            helper.terminate()
        self._threads.shutdown()
        while self._helpers:
            helper, guard = self._helpers.popitem()
            with contextlib.suppress(OSError), helper:
                helper.terminate()
            guard.end()


def _leave(*_: object) -> None:
    """Ends a helper by way of its exit handlers, which end its engine, and lets nothing cut those short."""
    for sign in ENDING:
        signal.signal(sign, lambda *_: None)  # SIG_IGN would complain of one that is already pending
    sys.exit(1)


def serve() -> None:
    """A helper's life: it ends when its parent closes the pipe, or dies."""
    for sign in ENDING:
        signal.signal(sign, _leave)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError), replies:
        while True:
            function, job = pickle.load(sys.stdin.buffer)
            reply: tuple[Any, Exception | None]
            try:
                reply = function(job), None
            except Exception as error:
                reply = None, error
            pickle.dump(reply, replies)
            replies.flush()
    _leave()
