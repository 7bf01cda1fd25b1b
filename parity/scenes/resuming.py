"""Does long work in parts, here or on the cluster. Each part is cached as it comes, so interrupted work resumes."""

import math
from collections.abc import Callable, Sequence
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


def in_parts(harness: Harness, work: Work[P, R], parts: Sequence[P], kind: Any, label: str) -> list[R]:
    """The results of all the parts, in their order. `kind` is the type of one result."""
    engine, cards = harness.engine.cache_name, harness.setup.cards(Provenance())
    keys = [engine and Cache.key(work.__qualname__, engine, part) for part in parts]
    results = [harness.cache.get(key, list[kind]) if key else None for key in keys]
    due = [
        (k, (work, harness.required_engine, cards, part))
        for k, part in enumerate(parts)
        if results[k] is None
    ]
    for k, result in harness.progress(harness.executor().map(_do, due), len(due), label):
        if isinstance(result, Lost):
            raise ParityError(f"{label.lower()} failed: {result.reason}")
        results[k] = result
        if key := keys[k]:
            harness.cache.put(key, result)
    return [one for result in results for one in result or ()]
