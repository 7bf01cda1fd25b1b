"""The battles of a search, and the asking of questions about them: in parallel, and through the cache."""

import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from parity.comparison.ranking import NEVER_ADDED
from parity.execution.corpus.items import pending_job
from parity.execution.corpus.selection import Selection, select
from parity.execution.jobs.dispatch import PendingJob
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job import Failure
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.jobs.pool import Lost
from parity.execution.settling.settled import as_settled
from parity.fixtures.store import Packed
from parity.model.errors import EngineError, ParityError
from parity.model.results import PlayRow, Score
from parity.model.script import Origin, Settings
from parity.search.candidates import CandidateValue, Change, as_settings, in_force
from parity.search.replays import Replays
from parity.storage.cache import Cache

A = TypeVar("A")
FEWEST_TO_HALVE = 6  # battles, for a choice on one half to be tested on the other


def waves(names: Sequence[str]) -> Iterator[Sequence[str]]:
    """Two, two more, four, eight and so on, so that what the first battles show spares work in the later ones.

    They do not depend on the number of workers, so no result does.
    """
    start = 0
    while start < len(names):
        end = max(2 * start, 2)
        yield names[start:end]
        start = end


@dataclass(frozen=True)
class _Job:
    engine: RequiredEngine
    fixture: Packed
    until: int
    plays: list[PlayRow]
    given: Settings
    chosen: Change
    question: Callable[[Replays], Any]


class _EngineFailed:
    """In place of an answer."""


def _answer(job: _Job) -> Any:
    fixture = job.fixture.open()
    truth = fixture.truth.until(job.until)
    script = as_settled(fixture.script.until(int(truth.ticks[-1])), job.plays)
    try:
        return job.question(Replays(engine_for(job.engine), script, truth, job.given, job.chosen, job.plays))
    except EngineError:
        return _EngineFailed()


class Battles:
    """Each is played once under the settings in force, and its open plays stay as that settled them.

    Real battles are never added to engine-made ones, so where there are both it holds the real ones.
    """

    def __init__(self, harness: Harness, selection: Selection) -> None:
        self.harness, self.selection, self.corpus = harness, selection, select(harness, selection)
        self.ledger, items = harness.engine.ledger, self.corpus.items
        self.pins = {item.name: item.pin for item in items if item.pin and item.reach.until is not None}
        is_real = any(pin.script.origin == "client" for pin in self.pins.values())
        self.origin: Origin = "client" if is_real else "engine"
        self.left_out: dict[str, str] = {}  # each with why
        self.jobs: dict[str, PendingJob] = {}
        for item in items:
            if item.name not in self.pins:
                self.left_out[item.name] = f"{item.reach.status}: {item.reach.reason}"
            elif self.pins[item.name].script.origin != self.origin:
                self.left_out[item.name] = NEVER_ADDED
            else:
                self.jobs[item.name] = pending_job(harness.setup, item)
        if not self.jobs:
            raise ParityError(f"no battle could be scored: {next(iter(self.left_out.values()))}")
        self.scores: dict[str, Score] = {}
        jobs = list(self.jobs.items())
        for name, result in harness.play(jobs, detailed=False, label="Playing the settings in force"):
            if isinstance(result, Failure):
                self.leave_out(name, result.reason)
            else:
                self.scores[name] = result.score
        # An engine may read files that its build does not cover. The rows that it gave just now stand for those.
        self._rows = Cache.key([self.scores[name].engine_rows for name in self.jobs if harness.engine.opaque])

    @property
    def names(self) -> list[str]:
        return list(self.jobs)

    def leave_out(self, name: str, why: str) -> None:
        self.left_out[name] = why
        del self.jobs[name]
        if not self.jobs:
            raise ParityError(f"no battle could be scored: {why}")

    def halves(self) -> tuple[list[str], list[str]]:
        """Dealt in the order of the recordings' digests. With too few battles, the second is empty."""
        names = sorted(self.jobs, key=lambda name: self.pins[name].recording_digest)
        if len(names) < FEWEST_TO_HALVE:
            return sorted(names), []
        return sorted(names[::2]), sorted(names[1::2])

    def job_under(self, name: str, change: Change) -> PendingJob:
        job = self.jobs[name]
        return replace(job, settings=dict(sorted((job.settings | as_settings(change)).items())))

    def in_force(self, name: str, candidate: CandidateValue) -> bool:
        """Whether a battle is played under it before any search."""
        return in_force(self.ledger, self.jobs[name].settings, candidate.key) == candidate

    def untried(self, candidates: Sequence[CandidateValue]) -> list[CandidateValue]:
        """Those that would be a change for some battle."""
        others = [c for c in candidates if not all(self.in_force(name, c) for name in self.jobs)]
        if not others:
            raise ParityError("those settings have no other candidate in the ledger; give some with --values")
        return others

    def ask(self, chosen: Change, questions: Mapping[str, partial[A]], label: str) -> dict[str, A]:
        """Each battle's answer under `chosen`, in the order asked. One on which the engine fails has none.

        A question is a function of the battle's `Replays`, with its other arguments given by name:
        `battles.ask((), {"sample": partial(survey, until=400)}, "Counting mistakes")`. Its answer is cached by those
        arguments, and is read back as the type that the function is declared to return.
        """
        answers = dict(self.harness.progress(self._answers(chosen, questions), len(questions), label))
        return {name: answers[name] for name in questions if not isinstance(answers[name], _EngineFailed)}

    def _answers(self, chosen: Change, questions: Mapping[str, partial[A]]) -> Iterator[tuple[str, Any]]:
        harness, due = self.harness, {}
        for name, question in questions.items():
            job, asked = self.jobs[name], (question.func.__name__, question.keywords)
            key = harness.results.key(self._rows, job.checksum, job.settings, job.until, chosen, asked)
            found = harness.cache.get(key, typing.get_type_hints(question.func)["return"]) if key else None
            if found is None:
                due[name] = key
            else:
                yield name, found
        jobs = ((name, self._job(name, chosen, questions[name])) for name in due)
        for name, answer in harness.executor().map(_answer, jobs):
            if isinstance(answer, Lost):  # which says nothing about the settings
                raise ParityError(f"{name} could not be searched: {answer.reason}. The same command resumes")
            if (key := due[name]) and not isinstance(answer, _EngineFailed):
                harness.cache.put(key, answer)
            yield name, answer

    def _job(self, name: str, chosen: Change, question: partial[A]) -> _Job:
        job, plays = self.jobs[name], self.scores[name].plays
        return _Job(
            self.harness.required_engine, job.fixture(), job.until, plays, job.settings, chosen, question
        )
