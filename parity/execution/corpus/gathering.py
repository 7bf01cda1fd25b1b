"""Gathers recordings into a corpus that has each battle once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from parity.execution.corpus import copies
from parity.execution.corpus.items import Corpus, Item, items_of, made_sure, packed
from parity.execution.corpus.setup import Setup
from parity.execution.jobs.harness import Harness
from parity.model.recording import Provenance
from parity.recordings import readers
from parity.recordings.sources import Source
from parity.storage.cache import Cache
from parity.storage.reader import Candidate, Reader


def gather(
    harness: Harness, found: Sequence[Source], held: Collection[str] = (), hopeful: bool = False
) -> Corpus:
    """Each battle comes from the best of its recordings, or from both of its seats. `hopeful` is as in `items_of`.

    A recording whose digest is `held`, as by a baseline, is taken before any better one.
    """
    setup = harness.setup
    setup.check_settings()
    setup.cards(Provenance())  # once here, not in every helper
    items = items_of(harness, found, "Building fixtures", hopeful)
    battles = _by_battle(setup, [item for item in items if item.pin])
    joined = _joined_seats(harness, battles)
    kept = [(_best(battle, joined, held), battle) for battle in battles]
    return _corpus(kept + [(item, [item]) for item in items if not item.pin])


def _by_battle(setup: Setup, built: Sequence[Item]) -> list[list[Item]]:
    pins = [item.pin for item in built if item.pin]
    found = []
    for places in copies.battles(pins, lambda k: packed(setup, built[k]).open(), Cache(setup.workspace)):
        items = [built[k] for k in places]
        if len(items) > 1:  # their ranges decide between them
            items = [made_sure(setup, item) for item in items]
        found.append(sorted(items, key=_by_name))
    return found


def _joined_seats(harness: Harness, battles: Sequence[Sequence[Item]]) -> dict[object, Item]:
    """By the `_content` of each seat, the item that is read from it and the other one together."""
    seats = {_joined(group): group for battle in battles for group in _seats(battle)}
    return {
        _content(seat): replace(item, name=seats[item.source][0].name)
        for item in items_of(harness, list(seats), "Joining seats")
        if item.pin
        for seat in seats[item.source]
    }


def _best(recordings: Sequence[Item], joined: Mapping[object, Item], held: Collection[str]) -> Item:
    def are_held(items: Sequence[Item]) -> list[Item]:
        return [item for item in items if item.pin and item.pin.recording_digest in held]

    together = [joined.get(_content(item), item) for item in recordings]
    return max(sorted(are_held(together) or are_held(recordings) or together, key=_by_name), key=_merit)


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
