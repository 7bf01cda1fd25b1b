"""Does long work in parts, here or on the cluster. Each part is cached as it comes, so interrupted work resumes."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from parity.engines.client import Engine
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.jobs.pool import Lost
from parity.model.cards import CardTable
from parity.model.errors import ParityError
from parity.model.recording import Provenance
from parity.storage.cache import Cache

P = TypeVar("P")
R = TypeVar("R")
Work = Callable[[Engine, CardTable, P], list[R]]


def cut(things: Sequence[P], most: int) -> list[list[P]]:
    """Into as few even parts as hold no more than `most` each."""
    count = math.ceil(len(things) / most)
    return [list(things[k * len(things) // count : (k + 1) * len(things) // count]) for k in range(count)]


def _do(job: tuple[Work[P, R], RequiredEngine, CardTable, P]) -> list[R]:
    work, engine, cards, part = job
    return work(engine_for(engine), cards, part)


def resumed(
    harness: Harness, do: Callable[[P], list[R]], jobs: Sequence[tuple[str | None, P]], kind: Any, label: str
) -> Iterator[tuple[int, list[R] | Lost]]:
    """Each job's place and results, in any order. A job comes with its key in the cache, if it may be kept.

    `kind` is the type of one result.
    """
    due = []
    for k, (key, job) in enumerate(jobs):
        kept = harness.cache.get(key, list[kind]) if key else None
        if kept is None:
            due.append((k, job))
        else:
            yield k, kept
    for k, result in harness.progress(harness.executor().map(do, due), len(due), label):
        if (key := jobs[k][0]) and not isinstance(result, Lost):
            harness.cache.put(key, result)
        yield k, result


def in_parts(harness: Harness, work: Work[P, R], parts: Sequence[P], kind: Any, label: str) -> list[R]:
    """The results of all the parts, in their order."""
    engine, cards = harness.engine.cache_name, harness.setup.cards(Provenance())
    keys = [engine and Cache.key(work.__qualname__, engine, cards.hash, part) for part in parts]
    jobs = [(work, harness.required_engine, cards, part) for part in parts]
    results: dict[int, list[R]] = {}
    for k, result in resumed(harness, _do, list(zip(keys, jobs, strict=True)), kind, label):
        if isinstance(result, Lost):
            raise ParityError(f"{label.lower()} failed: {result.reason}")
        results[k] = result
    return [one for k in sorted(results) for one in results[k]]
