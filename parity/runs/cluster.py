"""A Dask cluster as one more executor. Its workers need the same parity and engine, and no shared disk."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from parity.model.errors import ParityError, one_line
from parity.runs.job import Expected, mismatch
from parity.runs.pool import J, K, Lost, R

CONNECT_SECONDS = 10
AHEAD = 4  # jobs in flight for each thread of the cluster


class Cluster:
    def __init__(self, address: str, expected: Expected) -> None:
        try:
            import distributed
        except ImportError as error:
            raise ParityError(
                "--scheduler needs Dask: run `python -m pip install 'dask[distributed]'`"
            ) from error
        self._dask: Any = distributed
        try:
            self._client = self._dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ParityError(f"cannot reach the scheduler at {address}: {one_line(error)}") from error
        try:
            self._check_workers(address, expected)
        except BaseException:
            self.close()
            raise

    def _check_workers(self, address: str, expected: Expected) -> None:
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise ParityError(f"the scheduler at {address} has no workers") from error
        for worker, problem in self._client.run(mismatch, expected, on_error="return").items():
            if problem:
                raise ParityError(f"the worker {worker} is refused: {one_line(problem)}")

    def map(self, function: Callable[[J], R], jobs: Iterable[tuple[K, J]]) -> Iterator[tuple[K, R | Lost]]:
        jobs = iter(jobs)
        ahead = AHEAD * max(sum(self._client.nthreads().values()), 1)
        labels: dict[Any, K] = {}
        finished = self._dask.as_completed(loop=self._client.loop)
        while True:
            for label, job in itertools.islice(jobs, ahead - len(labels)):
                future = self._client.submit(_apply, _Sealed(function, job), pure=False)
                labels[future] = label
                finished.add(future)
            if not labels:
                return
            future = next(finished)
            try:
                result = future.result()
            except self._dask.KilledWorker:
                result = Lost("every cluster worker that tried it died")
            except (self._dask.CancelledError, OSError) as error:
                raise ParityError(f"the cluster dropped the work: {one_line(error)}") from error
            yield labels.pop(future), result

    def close(self) -> None:
        self._client.close()


class _Sealed:
    """Keeps Dask from looking inside a job, as it does inside containers and dataclasses."""

    def __init__(self, function: Callable[[Any], Any], job: Any) -> None:
        self.function, self.job = function, job


def _apply(sealed: _Sealed) -> Any:
    return sealed.function(sealed.job)
