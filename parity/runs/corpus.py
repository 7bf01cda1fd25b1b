"""Brings each recording's fixture up to date, and says how much of it the engine can play."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from parity.fixtures import store
from parity.fixtures.builder import build
from parity.fixtures.store import Packed, Pin
from parity.model.errors import EngineError, ParityError, RecordingError, one_line
from parity.model.files import digest_of
from parity.model.results import Battle, CardCost, CensusResult
from parity.recordings import sources
from parity.recordings.sources import Source
from parity.runs import job
from parity.runs.harness import Harness, Order
from parity.runs.job import Expected
from parity.runs.options import Options
from parity.runs.pool import Lost
from parity.runs.setup import Provenance, Reach, Setup
from parity.runs.workspace import Cache, Workspace
from parity.scoring.score import play_row


@dataclass(frozen=True)
class _Unbuilt:
    """One battle of a file that cannot be built, where the others can."""

    name: str
    reason: str


Built = list[tuple[Path, Pin] | _Unbuilt]


@dataclass(frozen=True)
class Item:
    """One battle of a corpus. An unreadable recording has no pin."""

    name: str
    source: Source
    reach: Reach
    folder: Path | None = None
    pin: Pin | None = None


@dataclass
class Corpus:
    items: list[Item]
    duplicates: dict[str, str] = field(default_factory=dict)

    def digest(self) -> str:
        return digest_of(sorted(item.pin.recording_digest for item in self.items if item.pin))


@dataclass(frozen=True)
class _Request:
    workspace: Workspace
    options: Options
    engine: Expected
    source: Source


def _index_key(source_digest: str) -> str:
    return digest_of("battles", source_digest, store.builder_digest())


def _build(setup: Setup, source: Source) -> Iterator[tuple[Path, Pin, Packed] | _Unbuilt]:
    before = source.digest()
    recordings = sources.read(source)
    if source.digest() != before:
        raise RecordingError("it changed while it was being read")
    provenances = [Provenance.of(recording.script) for recording in recordings]
    for part, (recording, provenance) in enumerate(zip(recordings, provenances, strict=True)):
        cards, name = setup.cards(provenance), sources.battle_name(source, part, len(recordings))
        folder = store.folder_for(setup.workspace.fixtures, cards.hash, name)
        try:
            fixture = build(recording, cards)
        except RecordingError as error:
            yield _Unbuilt(name, str(error))
            continue
        yield folder, *store.save(folder, fixture, cards, name, source.path, before, part)
    Cache(setup.workspace).put(_index_key(before), provenances)


def _build_job(request: _Request) -> Built | str:
    """The fixtures of one source, or why it has none. Only a fault of the machine stops the whole run."""
    setup = _setup_for(request)
    try:
        return [part if isinstance(part, _Unbuilt) else part[:2] for part in _build(setup, request.source)]
    except (RecordingError, EngineError) as error:
        return str(error)
    except ParityError:
        raise
    except Exception as error:
        return f"it could not be read ({type(error).__name__}: {one_line(error)})"


_setups: dict[tuple[int, str], Setup] = {}


def _setup_for(request: _Request) -> Setup:
    """A helper keeps its card tables from one recording to the next."""
    engine = job.engine_for(request.engine)
    key = (id(engine), digest_of(str(request.workspace.root), request.options))
    if key not in _setups:
        _setups.clear()
        _setups[key] = Setup(request.workspace, request.options, engine)
    return _setups[key]


def _current(setup: Setup, source: Source) -> Built | None:
    """A source's fixtures, if every one is there, whole, and pinned to what it would be built from now."""
    with contextlib.suppress(ParityError):
        source_digest = source.digest()
        provenances = Cache(setup.workspace).get(_index_key(source_digest), list[Provenance]) or []
        found: Built = []
        for part, provenance in enumerate(provenances):
            cards = setup.cards(provenance)
            folder = store.folder_for(
                setup.workspace.fixtures, cards.hash, sources.battle_name(source, part, len(provenances))
            )
            pin = store.read_pin(folder)
            if not pin.fits(cards) or (pin.source_digest, pin.part, pin.builder_code) != (
                source_digest,
                part,
                store.builder_digest(),
            ):
                return None
            store.read_packed(folder, pin)
            found.append((folder, pin))
        return found or None
    return None


def _stored(setup: Setup, source: Source) -> Built | Source | str:
    """A fixture given by its folder: its recording if that is still there, else itself if its pin holds."""
    try:
        pin = store.read_pin(source.path)
        recording = (source.path / pin.source).resolve()
        if recording.exists():
            return next(iter(sources.find([recording])), "its recording is gone")
        cards = setup.cards(Provenance.of(pin.script))
        if not pin.playable_on(cards):
            return (
                f"the fixture is stale and its recording is gone: it is pinned to card table {pin.card_table}, "
                f"not {cards.hash}"
            )
        store.read_packed(source.path, pin)
    except ParityError as error:
        return str(error)
    return [(source.path, pin)]


def prepare(harness: Harness, found: Sequence[Source]) -> Corpus:
    setup = harness.setup
    setup.check_settings()
    setup.cards(Provenance())  # once here, not in every helper
    results: dict[Source, Built | str | None] = {}
    for source in found:
        stored = _stored(setup, source) if source.kind == "fixture" else source
        if isinstance(stored, Source):
            results[stored] = _current(setup, stored)
        else:
            results[source] = stored
    due = [
        (s, _Request(harness.workspace, harness.options, harness.expected, s))
        for s in results
        if results[s] is None
    ]
    job.hold(harness.engine)
    for source, result in harness.progress(harness.pool.map(_build_job, due), len(due), "Building fixtures"):
        results[source] = result.reason if isinstance(result, Lost) else result
    items = []
    for source, result in results.items():
        for part in result if isinstance(result, list) else [_Unbuilt(source.name, str(result))]:
            if isinstance(part, _Unbuilt):
                items.append(Item(part.name, source, Reach("invalid", reason=part.reason, limit="recording")))
            else:
                items.append(Item(part[1].name, source, _reach(setup, part[1]), *part))
    return _without_duplicates(items)


def _reach(setup: Setup, pin: Pin) -> Reach:
    try:
        return setup.reach(pin.script, pin.first_tick, pin.last_tick)
    except EngineError as error:
        return Reach("unplayed", reason=str(error), limit="engine")


def _without_duplicates(items: list[Item]) -> Corpus:
    """Real battles come first. Of two copies, the one that plays further is kept, then the shorter name."""
    corpus = Corpus([])
    first: dict[str, str] = {}
    for item in sorted(items, key=lambda item: (-(item.reach.until or 0), len(item.name), item.name)):
        if item.pin and item.pin.recording_digest in first:
            corpus.duplicates[item.name] = first[item.pin.recording_digest]
            continue
        if any(item.name == other.name for other in corpus.items):
            item = replace(item, name=f"{item.name}-{len(corpus.items)}")
        if item.pin:
            first[item.pin.recording_digest] = item.name
        corpus.items.append(item)
    corpus.items.sort(
        key=lambda item: (not item.pin, item.pin is not None and item.pin.script.origin, item.name)
    )
    return corpus


def packed(setup: Setup, item: Item) -> Packed:
    """An item's fixture. Another run in this folder may have replaced it, and then it is built again."""
    assert item.folder and item.pin
    with contextlib.suppress(RecordingError):
        return store.read_packed(item.folder, item.pin)
    for part in _build(setup, item.source) if item.source.kind != "fixture" else ():
        if not isinstance(part, _Unbuilt) and part[1].checksum == item.pin.checksum:
            return part[2]
    raise ParityError(f"{item.name} changed during the run; run again")


def order_for(setup: Setup, item: Item) -> Order:
    assert item.pin and item.reach.until is not None
    settings = setup.settings(Provenance.of(item.pin.script))
    return Order(item.pin.checksum, functools.partial(packed, setup, item), settings, item.reach.until)


def describe(setup: Setup, item: Item) -> Battle:
    """A battle as far as it is known before it is played."""
    reach, pin = item.reach, item.pin
    battle = Battle(
        name=item.name, status=reach.status, reason=reach.reason, limit=reach.limit, until=reach.until
    )
    battle.source = setup.workspace.shown(item.source.path)
    if pin:
        script, provenance = pin.script, Provenance.of(pin.script)
        battle.origin, battle.client, battle.made_by = script.origin, script.client, script.made_by
        battle.card_table, battle.classified_by = pin.card_table, script.classified_by
        battle.recording_digest, battle.script_digest = pin.recording_digest, script.digest()
        battle.settings, battle.notes = setup.settings(provenance), script.notes + setup.notes(provenance)
        battle.plays = [play_row(play) for play in script.plays]
        battle.ticks_unplayed = pin.last_tick - (pin.first_tick if reach.until is None else reach.until)
        battle.unit_ticks_unplayed = pin.unit_ticks
    return battle


def take_census(setup: Setup, corpus: Corpus) -> CensusResult:
    """A card is charged with each battle that it ends, and with the ticks from there on."""
    census = setup.check_settings()
    costs: dict[str, CardCost] = {}
    for item in corpus.items:
        if item.reach.card:
            cost = costs.setdefault(item.reach.card, CardCost(item.reach.card, item.reach.reason or ""))
            cost.battles += 1
            cost.ticks += describe(setup, item).ticks_unplayed
    cards = setup.cards(Provenance())
    unlisted = {name: "the engine does not list it" for name in cards.cards if name not in census.loadable}
    return CensusResult(
        engine=str(setup.engine.identity),
        card_table=cards.hash,
        loadable=sorted(census.loadable),
        rejected=dict(sorted((unlisted | census.rejected).items())),
        summon_only=census.summon_only,
        costs=sorted(costs.values(), key=lambda cost: (-cost.ticks, cost.card)),
    )
