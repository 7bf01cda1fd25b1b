"""Brings the fixtures of some sources up to date."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from parity.execution.corpus import copies
from parity.execution.corpus.setup import Setup
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.jobs.pool import Lost
from parity.execution.options import Options
from parity.fixtures import store
from parity.fixtures.builder import build
from parity.fixtures.store import Packed, Pin
from parity.model.digests import digest_of
from parity.model.errors import EngineError, ParityError, RecordingError, one_line
from parity.model.recording import Provenance
from parity.recordings import sources
from parity.recordings.sources import Source
from parity.storage.cache import Cache
from parity.storage.workspace import Workspace


@dataclass(frozen=True)
class Unbuilt:
    """A source, or one of its battles, that gives no fixture."""

    name: str
    reason: str


Built = list[tuple[Path, Pin] | Unbuilt]


def fixtures_of(harness: Harness, found: Sequence[Source], label: str) -> dict[Source, Built]:
    """Each source's fixtures, which are built unless they are current. A fixture's folder leads to its recording."""
    setup = harness.setup
    results: dict[Source, Built | None] = {}
    for source in found:
        stored = _stored(setup, source) if source.kind == "fixture" else source
        if isinstance(stored, Source):
            results[stored] = _current(setup, stored)
        else:
            results[source] = stored
    due = [
        (source, _Request(harness.workspace, harness.options, harness.required_engine, source))
        for source, result in results.items()
        if result is None
    ]
    for source, result in harness.progress(harness.pool.map(_build_job, due), len(due), label):
        results[source] = [Unbuilt(source.name, result.reason)] if isinstance(result, Lost) else result
    return {source: result or [] for source, result in results.items()}


def read_or_rebuild(setup: Setup, source: Source, folder: Path, pin: Pin) -> Packed:
    """A pin's fixture. Another run in this folder may have replaced it, and then it is built again."""
    with contextlib.suppress(RecordingError):
        return store.read_packed(folder, pin)
    for part in _build(setup, source) if source.kind != "fixture" else ():
        if not isinstance(part, Unbuilt) and part[1].checksum == pin.checksum:
            return part[2]
    raise ParityError(f"{pin.name} changed during the run; run again")


def provenance_of(source: Source, pin: Pin) -> Provenance:
    """A fixture whose recording is gone cannot be built again, so it keeps its card table."""
    return Provenance.of(pin.script, table=pin.card_table if source.kind == "fixture" else None)


def _current(setup: Setup, source: Source) -> Built | None:
    """A source's fixtures, if every one is there, whole, and pinned to what it would be built from now."""
    with contextlib.suppress(ParityError):
        source_digest = source.digest()
        listed = (
            Cache(setup.workspace).get(_index_key(source_digest, by), list[Provenance])
            for by in (None, setup)
        )
        provenances = next(filter(None, listed), [])
        found: Built = []
        for part, provenance in enumerate(provenances):
            cards = setup.cards(provenance)
            folder = store.folder_for(
                setup.workspace.fixtures, cards.hash, sources.battle_name(source, part, len(provenances))
            )
            pin = store.read_pin(folder)
            made_from = (pin.source_digest, pin.part, pin.builder_code, Provenance.of(pin.script))
            if not pin.fits(cards) or made_from != (source_digest, part, store.builder_digest(), provenance):
                return None
            store.read_packed(folder, pin)
            found.append((folder, pin))
        return found or None
    return None


def _stored(setup: Setup, source: Source) -> Built | Source:
    """A fixture given by its folder: its recording if that is still there, else itself if its pin holds."""
    try:
        pin = store.read_pin(source.path)
        recording = (source.path / pin.source).resolve()
        if recording.exists():
            found = sources.find([recording])
            return found[0] if found else [Unbuilt(source.name, "its recording is gone")]
        cards = setup.cards(provenance_of(source, pin))
        if not pin.playable_on(cards):
            raise RecordingError(
                f"the fixture is stale and its recording is gone: it is pinned to card table {pin.card_table}, "
                f"not {cards.hash}"
            )
        store.read_packed(source.path, pin)
    except ParityError as error:
        return [Unbuilt(source.name, str(error))]
    return [(source.path, pin)]


def _index_key(source_digest: str, inferred_by: Setup | None) -> str:
    """A client that is read from the hp holds only for the card tables that it was tried on."""
    tried = Cache.key(inferred_by.reference.identity.build) if inferred_by else None
    return digest_of("battles", source_digest, store.builder_digest(), tried)


def _build(setup: Setup, source: Source) -> Iterator[tuple[Path, Pin, Packed] | Unbuilt]:
    before = source.digest()
    recordings = [setup.with_inferred_client(recording) for recording in sources.read(source)]
    if source.digest() != before:
        raise RecordingError("it changed while it was being read")
    provenances = [Provenance.of(recording.script) for recording in recordings]
    for part, (recording, provenance) in enumerate(zip(recordings, provenances, strict=True)):
        cards, name = setup.cards(provenance), sources.battle_name(source, part, len(recordings))
        folder = store.folder_for(setup.workspace.fixtures, cards.hash, name)
        try:
            fixture = build(recording, cards)
        except RecordingError as error:
            yield Unbuilt(name, str(error))
            continue
        pin, packed = store.save(folder, fixture, cards, name, source.path, before, part)
        copies.keep_sample(pin, fixture, Cache(setup.workspace))
        yield folder, pin, packed
    inferred = any(provenance.client is None or provenance.inferred_client for provenance in provenances)
    Cache(setup.workspace).put(_index_key(before, setup if inferred else None), provenances)


@dataclass(frozen=True)
class _Request:
    workspace: Workspace
    options: Options
    engine: RequiredEngine
    source: Source


def _build_job(request: _Request) -> Built:
    """Only a fault of the machine stops the whole run."""
    setup = _setup_for(request)
    try:
        return [part if isinstance(part, Unbuilt) else part[:2] for part in _build(setup, request.source)]
    except (RecordingError, EngineError) as error:
        reason = str(error)
    except ParityError:
        raise
    except Exception as error:
        reason = f"it could not be read ({type(error).__name__}: {one_line(error)})"
    return [Unbuilt(request.source.name, reason)]


_setups: dict[tuple[int, str], Setup] = {}


def _setup_for(request: _Request) -> Setup:
    """A helper keeps its card tables from one recording to the next."""
    engine = engine_for(request.engine)
    key = (id(engine), digest_of(str(request.workspace.root), request.options))
    if key not in _setups:
        _setups.clear()
        _setups[key] = Setup(request.workspace, request.options, engine)
    return _setups[key]
