"""Brings each recording's fixture up to date, and says how much of it the engine can play."""

import contextlib
import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from parity.execution.corpus import copies
from parity.execution.corpus.frameless import Chosen
from parity.execution.corpus.setup import PlayableRange, Setup
from parity.execution.jobs.harness import Harness, PendingJob
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.jobs.pool import Lost
from parity.execution.options import Options
from parity.fixtures import store
from parity.fixtures.builder import build
from parity.fixtures.store import Packed, Pin
from parity.model.digests import digest_of
from parity.model.errors import EngineError, ParityError, RecordingError, one_line
from parity.model.recording import Provenance
from parity.model.results import Battle, CardCost, CensusResult, OutcomeBattle
from parity.recordings import readers, sources
from parity.recordings.sources import Source
from parity.scoring.score import play_row
from parity.storage.cache import Cache
from parity.storage.reader import Candidate, Reader
from parity.storage.workspace import Workspace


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
    reach: PlayableRange
    folder: Path | None = None
    pin: Pin | None = None


@dataclass
class Corpus:
    items: list[Item]
    duplicates: dict[str, str] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)  # files that hold no recording, with why
    frameless: list[Chosen] = field(default_factory=list)

    def digest(self) -> str:
        return digest_of(sorted(item.pin.recording_digest for item in self.items if item.pin))


@dataclass(frozen=True)
class _Request:
    workspace: Workspace
    options: Options
    engine: RequiredEngine
    source: Source


def _index_key(source_digest: str, inferred_by: Setup | None) -> str:
    """A client that is read from the hp holds only for the card tables that it was tried on."""
    tried = Cache.key(inferred_by.reference.identity.build) if inferred_by else None
    return digest_of("battles", source_digest, store.builder_digest(), tried)


def _build(setup: Setup, source: Source) -> Iterator[tuple[Path, Pin, Packed] | _Unbuilt]:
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
            yield _Unbuilt(name, str(error))
            continue
        yield folder, *store.save(folder, fixture, cards, name, source.path, before, part)
    inferred = any(provenance.client is None or provenance.inferred_client for provenance in provenances)
    Cache(setup.workspace).put(_index_key(before, setup if inferred else None), provenances)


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
    engine = engine_for(request.engine)
    key = (id(engine), digest_of(str(request.workspace.root), request.options))
    if key not in _setups:
        _setups.clear()
        _setups[key] = Setup(request.workspace, request.options, engine)
    return _setups[key]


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


def _stored(setup: Setup, source: Source) -> Built | Source | str:
    """A fixture given by its folder: its recording if that is still there, else itself if its pin holds."""
    try:
        pin = store.read_pin(source.path)
        recording = (source.path / pin.source).resolve()
        if recording.exists():
            return next(iter(sources.find([recording])), "its recording is gone")
        cards = setup.cards(_provenance(source, pin))
        if not pin.playable_on(cards):
            return (
                f"the fixture is stale and its recording is gone: it is pinned to card table {pin.card_table}, "
                f"not {cards.hash}"
            )
        store.read_packed(source.path, pin)
    except ParityError as error:
        return str(error)
    return [(source.path, pin)]


def prepare(
    harness: Harness, found: Sequence[Source], held: Collection[str] = (), hopeful: bool = False
) -> Corpus:
    """Each battle once, from the best of its recordings or from both of its seats.

    A recording whose digest is `held`, as by a baseline, is taken before any better one. With `hopeful`, a battle
    that must be played to learn how far it can be played is taken for whole, and its range is unsure.
    """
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
    items = _items(harness, results, "Building fixtures", hopeful)
    built = [item for item in items if item.pin]
    places = copies.battles(
        [item.pin for item in built if item.pin],
        lambda k: packed(setup, built[k]).open(),
        Cache(setup.workspace),
    )
    for k in (k for battle in places if len(battle) > 1 for k in battle):  # their ranges decide between them
        built[k] = made_sure(setup, built[k])
    battles = [sorted((built[k] for k in battle), key=_by_name) for battle in places]
    seats = {_joined(group): group for battle in battles for group in _seats(battle)}
    joined = _items(harness, {source: _current(setup, source) for source in seats}, "Joining seats")
    merged = {
        _content(seat): replace(item, name=seats[item.source][0].name)
        for item in joined
        if item.pin
        for seat in seats[item.source]
    }

    def best(battle: Sequence[Item]) -> Item:
        read = [merged.get(_content(item), item) for item in battle]
        wanted = [item for item in read if item.pin and item.pin.recording_digest in held]
        wanted = wanted or [item for item in battle if item.pin and item.pin.recording_digest in held]
        return max(sorted(wanted or read, key=_by_name), key=_merit)

    kept = [(best(battle), battle) for battle in battles]
    return _corpus(kept + [(item, [item]) for item in items if not item.pin])


def _items(
    harness: Harness, results: dict[Source, Built | str | None], label: str, hopeful: bool = False
) -> list[Item]:
    """The sources' battles. A source with no result yet is built."""
    due = [
        (s, _Request(harness.workspace, harness.options, harness.required_engine, s))
        for s in results
        if results[s] is None
    ]
    for source, result in harness.progress(harness.pool.map(_build_job, due), len(due), label):
        results[source] = result.reason if isinstance(result, Lost) else result
    parts = [
        (source, part)
        for source, result in results.items()
        for part in (result if isinstance(result, list) else [_Unbuilt(source.name, str(result))])
    ]
    return [_item(harness.setup, source, part, hopeful) for source, part in parts]


def _item(setup: Setup, source: Source, part: tuple[Path, Pin] | _Unbuilt, hopeful: bool) -> Item:
    if isinstance(part, _Unbuilt):
        return Item(part.name, source, PlayableRange("invalid", reason=part.reason, limit="recording"))
    return Item(part[1].name, source, _reach(setup, source, part[1], hopeful), *part)


def made_sure(setup: Setup, item: Item) -> Item:
    if not item.pin or not item.reach.unsure:
        return item
    return replace(item, reach=_reach(setup, item.source, item.pin, hopeful=False))


def reach_past_gaps(setup: Setup, item: Item) -> PlayableRange:
    """How far a corrected replay can go, which a play that could not be resolved does not end."""
    pin = item.pin
    if not pin or item.reach.limit != "recording" or pin.script.past_gaps().stop:
        return item.reach
    reach = _reach(setup, item.source, structs.replace(pin, script=pin.script.past_gaps()), hopeful=False)
    return item.reach if reach.until is None else reach


def _provenance(source: Source, pin: Pin) -> Provenance:
    """A fixture whose recording is gone cannot be built again, so it keeps its card table."""
    return Provenance.of(pin.script, table=pin.card_table if source.kind == "fixture" else None)


def _reach(setup: Setup, source: Source, pin: Pin, hopeful: bool) -> PlayableRange:
    try:
        return setup.reach(pin.script, pin.first_tick, pin.last_tick, _provenance(source, pin), hopeful)
    except EngineError as error:
        return PlayableRange("unplayed", reason=str(error), limit="engine")


def _seats(battle: Sequence[Item]) -> list[list[Item]]:
    """Those of a battle's recordings that can be read as one: the seats that share a reader."""
    groups: dict[Reader, dict[object, Item]] = {}
    for item in battle:
        assert item.pin
        reader = readers.reader_of(item.pin.script)
        as_recorded = item.source.kind == "file" and not readers.BUNDLE.claims(Candidate(item.source.path))
        if as_recorded and reader and reader.gives.one_seat:
            groups.setdefault(reader, {}).setdefault(_content(item), item)
    return [list(group.values()) for group in groups.values() if len(group) > 1]


def _content(item: Item) -> object:
    """The same for two copies of one seat's recording."""
    assert item.pin
    return item.pin.recording_digest, item.pin.script.digest(), item.pin.script.stop


def _joined(seats: Sequence[Item]) -> Source:
    parts = tuple((item.source, item.pin.part) for item in seats if item.pin)
    return Source("+".join(item.name for item in seats), seats[0].source.path, "seats", seats=parts)


def _by_name(item: Item) -> tuple[int, str]:
    return len(item.name), item.name


def _merit(item: Item) -> tuple[float, ...]:
    assert item.pin
    return copies.merit(item.pin, item.reach.until)


def _corpus(battles: Sequence[tuple[Item, Sequence[Item]]]) -> Corpus:
    """From each battle's chosen item and all of its recordings. Real battles come first."""
    corpus, names = Corpus([]), set[str]()
    for item, recordings in sorted(battles, key=lambda battle: _by_name(battle[0])):
        name = f"{item.name}-{len(names)}" if item.name in names else item.name
        names.add(name)
        corpus.items.append(replace(item, name=name))
        corpus.duplicates |= {other.name: name for other in recordings if other.name != item.name}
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


def pending_job(setup: Setup, item: Item) -> PendingJob:
    assert item.pin and item.reach.until is not None
    settings = setup.settings(_provenance(item.source, item.pin))
    return PendingJob(item.pin.checksum, functools.partial(packed, setup, item), settings, item.reach.until)


def describe(setup: Setup, item: Item) -> Battle:
    """A battle as far as it is known before it is played."""
    reach, pin = item.reach, item.pin
    battle = Battle(
        name=item.name, status=reach.status, reason=reach.reason, limit=reach.limit, until=reach.until
    )
    battle.source = setup.workspace.shown(item.source.path)
    others = {seat.path for seat, _ in item.source.seats} - {item.source.path}
    battle.seats = sorted(map(setup.workspace.shown, others))
    if pin:
        script, provenance = pin.script, _provenance(item.source, pin)
        battle.origin, battle.made_by = script.origin, script.made_by
        battle.client = script.known_client
        battle.card_table, battle.classified_by = pin.card_table, script.classified_by
        battle.recording_digest, battle.script_digest = pin.recording_digest, script.digest()
        battle.settings, battle.notes = setup.settings(provenance), script.notes + setup.notes(provenance)
        battle.plays = [play_row(play) for play in script.plays]
        battle.ticks_unplayed = pin.last_tick - (pin.first_tick if reach.until is None else reach.until)
        battle.unit_ticks_unplayed = pin.unit_ticks
    return battle


def take_census(setup: Setup, corpus: Corpus, outcomes: Sequence[OutcomeBattle] = ()) -> CensusResult:
    """A card is charged with each battle that it ends, and with the ticks from there on."""
    census = setup.check_settings()
    costs: dict[str, CardCost] = {}
    for item in corpus.items:
        if item.reach.card:
            cost = costs.setdefault(item.reach.card, CardCost(item.reach.card, item.reach.reason or ""))
            cost.battles += 1
            cost.ticks += describe(setup, item).ticks_unplayed
    for battle in outcomes:
        if card := battle.unloadable:
            cost = costs.setdefault(card, CardCost(card, battle.reason or ""))
            cost.battles += 1
            cost.ticks += battle.outcome.recorded.end or 0
    cards = setup.cards(Provenance())
    unlisted = {name: "the engine does not list it" for name in cards.cards if name not in census.loadable}
    return CensusResult(
        engine=str(setup.engine.identity),
        card_table=cards.hash,
        loadable=sorted(census.loadable),
        rejected=dict(sorted((unlisted | census.rejected).items())),
        summon_only=census.summon_only,
        has_ledger="ledger" in setup.engine.identity.ops,
        costs=sorted(costs.values(), key=lambda cost: (-cost.ticks, cost.card)),
    )
