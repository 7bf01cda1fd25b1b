"""Gets each job's result in the cheapest way that is sure: from the cache, by following a trail, or by playing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from parity.execution.cache.earlier_jobs import Earlier, EarlierJobs
from parity.execution.cache.result_cache import ResultCache
from parity.execution.jobs import job
from parity.execution.jobs.job import Failure, Job, JobResult, Unchanged
from parity.execution.jobs.job_engine import RequiredEngine
from parity.execution.jobs.pool import Executor, Lost
from parity.fixtures.store import Packed
from parity.model.digests import digest_of
from parity.model.script import Settings
from parity.storage.cache import Cache


@dataclass(frozen=True)
class PendingJob:
    """A job whose fixture is read only if its result is not in the cache."""

    checksum: str
    fixture: Callable[[], Packed]
    settings: Settings
    until: int


class Served(NamedTuple):
    place: int  # in the list of jobs
    result: JobResult | Failure
    from_cache: bool


@dataclass
class _Task:
    place: int
    pending: PendingJob
    detailed: bool
    history: EarlierJobs
    key: str | None  # of its result in the cache
    earlier: Earlier | None = None  # the result whose trails it is to follow

    @property
    def change(self) -> str | None:
        """The same for all battles whose settings differ from the earlier ones in the same way."""
        return digest_of(self.earlier.changes(self.pending.settings)) if self.earlier else None


@dataclass
class _Change:
    """The jobs that follow trails across one change of build or settings."""

    unfinished: int = 0
    unchanged: list[_Task] = field(default_factory=list)
    hash_missed: bool = False  # one showed other rows under equal hashes, so the hash vouches for none


class Dispatch:
    """Each result is cached as it comes, so interrupted work resumes."""

    def __init__(
        self, executor: Executor, engine: RequiredEngine, cache: Cache, results: ResultCache, following: bool
    ) -> None:
        self._executor, self._engine, self._following = executor, engine, following
        self._cache, self._results = cache, results

    def serve(self, jobs: Sequence[PendingJob], detailed: bool) -> Iterator[Served]:
        tasks = [
            _Task(
                place,
                one,
                detailed,
                EarlierJobs(self._cache, one.checksum, one.until, detailed),
                self._results.key(one.checksum, one.settings, one.until, detailed),
            )
            for place, one in enumerate(jobs)
        ]
        checked = self._spot_checked(tasks)
        due = []
        for task in tasks:
            if task.place in checked:
                yield self._stored(task, checked[task.place])
            elif found := self._results.get(task.key):
                yield Served(task.place, found, from_cache=True)
            else:
                due.append(task)
                if self._following:
                    task.earlier = task.history.nearest(task.pending.settings)
        yield from self._follow_or_play(due)

    def _spot_checked(self, tasks: Sequence[_Task]) -> dict[int, JobResult | Failure]:
        """By place, the results of those that are played again to learn whether the cache can be trusted."""
        places = self._results.spot_checks([task.key for task in tasks])
        checked = {task.place: result for task, result in self._play(tasks[place] for place in places)}
        self._results.confirm({tasks[place].key: result for place, result in checked.items()})
        return checked

    def _follow_or_play(self, due: Sequence[_Task]) -> Iterator[Served]:
        """Unchanged battles wait for the others under the same change, any of which may show the hash to miss it."""
        changes: dict[str | None, _Change] = defaultdict(_Change)
        for task in due:
            changes[task.change].unfinished += 1
        in_full = []
        for task, result in self._run(due, following=True):
            change = changes[task.change]
            if isinstance(result, Unchanged):
                change.unchanged.append(task)
            else:
                change.hash_missed |= isinstance(result, JobResult) and result.hash_missed
                yield self._stored(task, result)
            change.unfinished -= 1
            while change.unchanged and not change.unfinished:
                waiting = change.unchanged.pop()
                if not change.hash_missed and (reused := self._reused(waiting)):
                    yield reused
                else:
                    in_full.append(waiting)
        for task, played in self._play(in_full):
            yield self._stored(task, played)

    def _run(
        self, tasks: Iterable[_Task], following: bool
    ) -> Iterator[tuple[_Task, JobResult | Unchanged | Failure]]:
        def job_of(task: _Task) -> Job:
            one = task.pending
            trails = self._cache.get_bytes(task.earlier.trails) if following and task.earlier else None
            return Job(self._engine, one.fixture(), one.settings, one.until, task.detailed, trails or b"")

        for task, result in self._executor.map(job.play, ((task, job_of(task)) for task in tasks)):
            yield task, Failure(result.reason, refusal=False) if isinstance(result, Lost) else result

    def _play(self, tasks: Iterable[_Task]) -> Iterator[tuple[_Task, JobResult | Failure]]:
        for task, result in self._run(tasks, following=False):
            assert not isinstance(result, Unchanged)
            yield task, result

    def _reused(self, task: _Task) -> Served | None:
        """None if the earlier result has left the cache."""
        if task.key and task.earlier and (found := self._results.carry_over(task.earlier.result, task.key)):
            task.history.add(Earlier(task.key, task.earlier.trails, task.pending.settings), task.earlier)
            return Served(task.place, found, from_cache=True)
        return None

    def _stored(self, task: _Task, result: JobResult | Failure) -> Served:
        self._results.put(task.key, result)
        if task.key and isinstance(result, JobResult) and result.trails and not result.score.failure:
            trails = self._cache.put_bytes(result.trails)
            task.history.add(Earlier(task.key, trails, task.pending.settings), task.earlier)
        return Served(task.place, result, from_cache=False)
