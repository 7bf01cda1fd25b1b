"""A Dask cluster as one more executor. Its workers need the same parity and engine, and no shared disk."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from parity.execution.jobs.job_engine import RequiredEngine, mismatch
from parity.execution.jobs.pool import J, K, Lost, R
from parity.model.errors import ParityError, one_line

CONNECT_SECONDS = 10
AHEAD = 4  # jobs in flight for each thread of the cluster


class Cluster:
    def __init__(self, address: str, expected: RequiredEngine) -> None:
        try:
            import distributed
        except ImportError as error:
            raise ParityError(
                "--scheduler needs Dask: run `python -m pip install 'dask[distributed]'`"
            ) from error
        self._dask: Any = distributed
        self._address = address
        # We say what went wrong, in one line.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = self._dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ParityError(f"cannot reach the scheduler at {address}: {one_line(error)}") from error
        try:
            self._check_workers(expected)
        except BaseException:
            self.close()
            raise

    def _check_workers(self, expected: RequiredEngine) -> None:
        self._wait_for_a_worker()
        for worker, problem in self._client.run(mismatch, expected, on_error="return").items():
            if problem:
                raise ParityError(f"the worker {worker} is refused: {one_line(problem)}")

    def map(self, function: Callable[[J], R], jobs: Iterable[tuple[K, J]]) -> Iterator[tuple[K, R | Lost]]:
        jobs = iter(jobs)
        ahead = AHEAD * max(sum(self._client.nthreads().values()), 1)
        labels: dict[Any, K] = {}
        while True:
            for label, job in itertools.islice(jobs, ahead - len(labels)):
                future = self._client.submit(_apply, _Sealed(function, job), pure=False)
                labels[future] = label
            if not labels:
                return
            try:
                future = self._next_done(list(labels))
                result = future.result()
            except self._dask.KilledWorker:
                result = Lost("every cluster worker that tried it died")
            except (self._dask.CancelledError, OSError) as error:
                raise ParityError(f"the cluster dropped the work: {one_line(error)}") from error
            yield labels.pop(future), result

    def _next_done(self, futures: list[Any]) -> Any:
        while not (done := [future for future in futures if future.done()]):
            try:
                with self._client.as_current():
                    self._dask.wait(futures, timeout=1, return_when="FIRST_COMPLETED")
            except TimeoutError:
                self._wait_for_a_worker()
        return done[0]

    def _wait_for_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, RuntimeError) as error:
            raise ParityError(f"the scheduler at {self._address} has no workers, or is gone") from error

    def close(self) -> None:
        self._client.close()


class _Sealed:
    """Keeps Dask from looking inside a job, as it does inside containers and dataclasses."""

    def __init__(self, function: Callable[[Any], Any], job: Any) -> None:
        self.function, self.job = function, job


def _apply(sealed: _Sealed) -> Any:
    return sealed.function(sealed.job)
