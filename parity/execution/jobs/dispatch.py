"""Gets each job's outcome in the cheapest way that is sure: from the cache, by following a trail, or by playing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from parity.execution.cache.earlier_jobs import BattleKey, Earlier, EarlierJobs
from parity.execution.cache.result_cache import ResultCache
from parity.execution.jobs import job
from parity.execution.jobs.job import Failure, Job, JobResult, Unchanged
from parity.execution.jobs.job_engine import RequiredEngine
from parity.execution.jobs.pool import Executor, Lost
from parity.fixtures.store import Packed
from parity.model.script import Settings


@dataclass(frozen=True)
class PendingJob:
    """A job whose fixture is read only if its result is not in the cache."""

    checksum: str
    fixture: Callable[[], Packed]
    settings: Settings
    until: int


@dataclass(frozen=True)
class Served:
    place: int
    result: JobResult | Failure
    from_cache: bool


class Dispatch:
    """One list of jobs. Each outcome is cached as it comes, so interrupted work resumes."""

    def __init__(
        self,
        jobs: Sequence[PendingJob],
        detailed: bool,
        executor: Executor,
        engine: RequiredEngine,
        results: ResultCache,
        history: EarlierJobs,
    ) -> None:
        self._jobs, self._detailed, self._executor, self._engine = jobs, detailed, executor, engine
        self._results, self._history = results, history
        self._keys = [results.key(one.checksum, one.settings, one.until, detailed) for one in jobs]
        self._earlier: dict[int, Earlier] = {}
        self._in_full: list[int] = []  # those that followed their trails, and must be played all the same

    def __iter__(self) -> Iterator[Served]:
        checked = dict(self._play(self._results.spot_checks(self._keys)))
        self._results.confirm({self._keys[k]: result for k, result in checked.items()})
        due = []
        for k, one in enumerate(self._jobs):
            if k in checked:
                yield self._stored(k, checked[k])
            elif found := self._results.get(self._keys[k]):
                yield Served(k, found, from_cache=True)
            else:
                due.append(k)
                earlier = self._history.nearest(self._battle(k), one.settings)
                if earlier and not self._results.vouching:
                    self._earlier[k] = earlier
        yield from self._follow_or_play(due)
        yield from (self._stored(k, result) for k, result in self._play(self._in_full))

    def _battle(self, k: int) -> BattleKey:
        return BattleKey(self._jobs[k].checksum, self._jobs[k].until, self._detailed)

    def _job(self, k: int, earlier: Earlier | None) -> Job:
        one = self._jobs[k]
        trails = self._history.trails(earlier) if earlier else b""
        return Job(self._engine, one.fixture(), one.settings, one.until, self._detailed, trails)

    def _run(self, jobs: Iterable[tuple[int, Job]]) -> Iterator[tuple[int, JobResult | Unchanged | Failure]]:
        for k, result in self._executor.map(job.play, jobs):
            yield k, Failure(result.reason, refusal=False) if isinstance(result, Lost) else result

    def _play(self, places: Iterable[int]) -> Iterator[tuple[int, JobResult | Failure]]:
        for k, result in self._run((k, self._job(k, None)) for k in places):
            assert not isinstance(result, Unchanged)
            yield k, result

    def _follow_or_play(self, due: Sequence[int]) -> Iterator[Served]:
        """Unchanged battles wait for the others under the same change.

        If one of those shows other rows under equal hashes, the hash does not see this change, and vouches for none.
        """
        open_jobs = Counter(earlier.change for earlier in self._earlier.values())
        unchanged: dict[str, list[int]] = defaultdict(list)
        unseen: set[str] = set()
        for k, result in self._run((k, self._job(k, self._earlier.get(k))) for k in due):
            if not isinstance(result, Unchanged):
                yield self._stored(k, result)
            if k not in self._earlier:
                continue
            change = self._earlier[k].change
            if isinstance(result, Unchanged):
                unchanged[change].append(k)
            elif isinstance(result, JobResult) and result.hash_missed:
                unseen.add(change)
            open_jobs[change] -= 1
            for place in () if open_jobs[change] else unchanged.pop(change, ()):
                if found := change not in unseen and self._reused(place):
                    yield found
                else:
                    self._in_full.append(place)

    def _reused(self, k: int) -> Served | None:
        """None if the earlier result has left the cache."""
        earlier, key = self._earlier[k], self._keys[k]
        found = key and self._results.carry_over(earlier.result, key)
        if not key or not found:
            return None
        self._history.note(self._battle(k), self._jobs[k].settings, key, earlier.trails, earlier)
        return Served(k, found, from_cache=True)

    def _stored(self, k: int, result: JobResult | Failure) -> Served:
        one, key = self._jobs[k], self._keys[k]
        self._results.put(key, result)
        if key and isinstance(result, JobResult) and result.trails and not result.score.failure:
            self._history.keep(self._battle(k), one.settings, key, result.trails, self._earlier.get(k))
        return Served(k, result, from_cache=False)
