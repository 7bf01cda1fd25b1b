"""The battles of a search, and the running of its tasks on them: in parallel, and through the cache."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from parity.engines.session import can_be_corrected
from parity.execution.corpus.items import Corpus, Item, pending_job
from parity.execution.jobs.harness import Harness, PendingJob
from parity.execution.jobs.job import Failure
from parity.execution.jobs.job_engine import RequiredEngine
from parity.execution.jobs.pool import Lost
from parity.execution.jobs.settling import as_settled
from parity.fixtures.store import Packed
from parity.model.errors import EngineError, ParityError
from parity.model.results import PlayRow, Score
from parity.model.script import Origin, Settings
from parity.search.bench import Bench, has_snapshots
from parity.search.candidates import CandidateValue, Change, as_settings, in_force
from parity.search.groups import acting
from parity.search.spare import Spare
from parity.search.tasks import A, Task
from parity.storage.cache import Cache

MIN_DRAWS = 6  # battles, for a choice on one half to be tested on the other


@dataclass(frozen=True)
class LabBattle:
    """A battle, and its score under the settings in force. Its open plays stay as that run settled them."""

    item: Item
    job: PendingJob
    score: Score

    def under(self, change: Change) -> PendingJob:
        return replace(self.job, settings=dict(sorted((self.job.settings | as_settings(change)).items())))


@dataclass(frozen=True)
class _Job:
    engine: RequiredEngine
    fixture: Packed
    until: int
    plays: list[PlayRow]
    given: Settings
    chosen: Change
    task: Task[Any]
    with_spare: bool


def _do(job: _Job) -> Any:
    fixture = job.fixture.open()
    truth = fixture.truth.until(job.until)
    script = as_settled(fixture.script.until(int(truth.ticks[-1])), job.plays)
    try:
        with Spare(job.engine) if job.with_spare else contextlib.nullcontext() as spare:
            group_test = spare.acting if spare else acting
            return job.task.do(Bench(job.engine, script, truth, job.given, job.chosen, group_test, job.plays))
    except EngineError as error:
        return Lost(str(error))


def waves(battles: Sequence[str]) -> Iterator[Sequence[str]]:
    """Two, two more, four, eight and so on. They do not depend on the number of workers, so no result does."""
    start = 0
    while start < len(battles):
        yield battles[start : (start := max(2 * start, 2))]


class Lab:
    """Real battles are never added to engine-made ones, so where there are both it holds the real ones."""

    def __init__(self, harness: Harness, corpus: Corpus) -> None:
        self.harness, self.corpus = harness, corpus
        self.left_out = {
            item.name: f"{item.reach.status}: {item.reach.reason}"
            for item in corpus.items
            if item.reach.until is None
        }
        playable = {item.name: item for item in corpus.items if item.reach.until is not None}
        origins = {name: item.pin.script.origin for name, item in playable.items() if item.pin}
        self.origin: Origin = "client" if "client" in origins.values() else "engine"
        for name in (name for name in origins if origins[name] != self.origin):
            self.left_out[name] = "engine-made, and never added to real battles"
        jobs = {
            name: pending_job(harness.setup, playable[name]) for name in origins if name not in self.left_out
        }
        self.settings = harness.options.settings
        self._play({name: (playable[name], job) for name, job in jobs.items()})

    def under(self, chosen: Change, battles: Sequence[str]) -> "Lab":
        """Some of the battles, with these settings in force too."""
        other, settings = copy.copy(self), as_settings(chosen)
        other.settings, other.left_out = self.settings | settings, {}
        other._play({name: (self.subjects[name].item, self.subjects[name].under(chosen)) for name in battles})
        return other

    def _play(self, battles: Mapping[str, tuple[Item, PendingJob]]) -> None:
        harness, jobs = self.harness, [(name, job) for name, (_, job) in battles.items()]
        outcomes = dict(harness.play(jobs, detailed=False, label="Playing the settings in force"))
        self.subjects: dict[str, LabBattle] = {}
        for name, (item, job) in battles.items():
            if isinstance(outcome := outcomes[name], Failure):
                self.left_out[name] = outcome.reason
            else:
                self.subjects[name] = LabBattle(item, job, outcome.score)
        if not self.subjects:
            raise ParityError(f"no battle could be scored: {next(iter(self.left_out.values()))}")
        # An engine may read files that its build does not cover; these rows were checked against it just now.
        self._rows = Cache.key(
            [subject.score.engine_rows for subject in self.subjects.values()] * harness.engine.opaque
        )

    @property
    def has_snapshots(self) -> bool:
        return has_snapshots(self.harness.engine)

    @property
    def can_be_corrected(self) -> bool:
        return can_be_corrected(self.harness.engine)

    def leave_out(self, battle: str, why: str) -> None:
        self.left_out[battle] = why
        del self.subjects[battle]
        if not self.subjects:
            raise ParityError(f"no battle could be scored: {why}")

    def in_force(self, battle: str, candidate: CandidateValue) -> bool:
        """Whether a battle is played under it before any search."""
        return (
            in_force(self.harness.engine.ledger, self.subjects[battle].job.settings, candidate.key)
            == candidate
        )

    def in_force_everywhere(self, candidate: CandidateValue) -> bool:
        return all(self.in_force(battle, candidate) for battle in self.subjects)

    def untried(self, candidates: Sequence[CandidateValue]) -> list[CandidateValue]:
        """Those that would be a change for some battle."""
        others = [c for c in candidates if not self.in_force_everywhere(c)]
        if not others:
            raise ParityError("those settings have no other candidate in the ledger; give some with --values")
        return others

    def halves(self) -> tuple[list[str], list[str]]:
        """Dealt in the order of the recordings' digests. With too few battles, the second is empty."""
        pins = {name: subject.item.pin for name, subject in self.subjects.items()}
        names = [
            name for _, name in sorted((pin.recording_digest, name) for name, pin in pins.items() if pin)
        ]
        return (sorted(names[::2]), sorted(names[1::2])) if len(names) >= MIN_DRAWS else (sorted(names), [])

    def ask(
        self, chosen: Change, tasks: Mapping[str, Task[A]], label: str, with_spare: bool = False
    ) -> dict[str, A]:
        """By battle, in the order asked. One on which the engine fails has no answer."""
        answers = dict(self.harness.progress(self._answers(chosen, tasks, with_spare), len(tasks), label))
        return {name: answers[name] for name in tasks if not isinstance(answers[name], Lost)}

    def seen_acting(
        self,
        chosen: Change,
        changes: Sequence[Change],
        task: Callable[[str, list[Change]], Task[list[Change]]],
        label: str,
    ) -> dict[Change, str]:
        """Each change that a task names, with the first battle in which it does. Later waves leave it out."""
        seen: dict[Change, str] = {}
        for wave in waves(list(self.subjects)):
            left = [change for change in changes if change not in seen]
            answers = self.ask(chosen, {name: task(name, left) for name in wave if left}, label)
            for name in wave:
                seen |= {change: name for change in answers.get(name, left) if change not in seen}
        return seen

    def _answers(
        self, chosen: Change, tasks: Mapping[str, Task[A]], with_spare: bool
    ) -> Iterator[tuple[str, Any]]:
        harness, due = self.harness, {}
        for name, task in tasks.items():
            job = self.subjects[name].job
            key = harness.results.key(self._rows, job.checksum, job.settings, job.until, chosen, task)
            found = harness.cache.get(key, task.answer) if key else None
            if found is None:
                due[name] = key
            else:
                yield name, found
        jobs = ((name, self._job(self.subjects[name], chosen, tasks[name], with_spare)) for name in due)
        for name, answer in harness.executor().map(_do, jobs):
            if (key := due[name]) and not isinstance(answer, Lost):
                harness.cache.put(key, answer)
            yield name, answer

    def _job(self, subject: LabBattle, chosen: Change, task: Task[A], with_spare: bool) -> _Job:
        job, required = subject.job, self.harness.required_engine
        return _Job(
            required, job.fixture(), job.until, subject.score.plays, job.settings, chosen, task, with_spare
        )
