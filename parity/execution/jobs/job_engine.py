"""The engine that this thread's jobs play on. A harness lends its own; a helper starts one and keeps it."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from parity.engines.client import Engine
from parity.model.errors import ParityError
from parity.storage.own_code import code_digest

_local = threading.local()  # a cluster's worker may have several threads


@dataclass(frozen=True)
class RequiredEngine:
    """The engine that a job is meant for, and the code that is to score it."""

    spec: str
    cache: Path
    timeout: float
    build: str | None
    harness: str


@contextlib.contextmanager
def lent(engine: Engine) -> Iterator[None]:
    """Lets this thread's jobs use an engine that is running already."""
    before, _local.engine = getattr(_local, "engine", None), engine
    try:
        yield
    finally:
        _local.engine = before


def start_engine(spec: str, cache: Path) -> None:
    """Has this thread's engine ready before its first job."""
    engine = Engine(spec, cache)
    _ = engine.identity
    _local.engine = engine


def engine_for(required: RequiredEngine) -> Engine:
    """This thread's engine, started again if it is not the one required."""
    if code_digest() != required.harness:
        raise ParityError(f"a worker has the parity build {code_digest()}, not {required.harness}")
    engine: Engine | None = getattr(_local, "engine", None)
    if engine is None or (engine.spec, engine.identity.build) != (required.spec, required.build):
        _local.engine = None
        engine = Engine(required.spec, required.cache)
        if engine.identity.build != required.build:
            raise ParityError(f"a worker has the engine build {engine.identity.build}, not {required.build}")
        _local.engine = engine
    engine.timeout = required.timeout
    return engine


def mismatch(required: RequiredEngine) -> str | None:
    """Why this machine cannot do a run's jobs, if it cannot."""
    if code_digest() != required.harness:
        return f"it has the parity build {code_digest()}, not {required.harness}"
    with Engine(required.spec, required.cache) as engine:
        build = engine.identity.build
    return None if build == required.build else f"it has the engine build {build}, not {required.build}"
