"""A corpus and its items: each battle with its fixture, and how far the engine can play it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from parity.execution.corpus.building import Unbuilt, fixtures_of, provenance_of, read_or_rebuild
from parity.execution.corpus.frameless import Chosen
from parity.execution.corpus.setup import PlayableRange, Setup
from parity.execution.jobs.dispatch import PendingJob
from parity.execution.jobs.harness import Harness
from parity.fixtures.store import Packed, Pin
from parity.model.digests import digest_of
from parity.model.errors import EngineError
from parity.model.results import Battle
from parity.recordings.sources import Source
from parity.scoring.score import play_row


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


def invalid(name: str, source: Source, reason: str) -> Item:
    return Item(name, source, PlayableRange("invalid", reason=reason, limit="recording"))


def items_of(harness: Harness, found: Sequence[Source], label: str, hopeful: bool = False) -> list[Item]:
    """With `hopeful`, a battle that must be played to learn how far it can be played is taken for whole.

    Its range is then unsure. Playing those twice would add a twentieth to a run after a rebuild.
    """
    items = []
    for source, parts in fixtures_of(harness, found, label).items():
        for part in parts:
            if isinstance(part, Unbuilt):
                items.append(invalid(part.name, source, part.reason))
            else:
                folder, pin = part
                items.append(Item(pin.name, source, _reach(harness.setup, source, pin, hopeful), folder, pin))
    return items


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


def _reach(setup: Setup, source: Source, pin: Pin, hopeful: bool) -> PlayableRange:
    try:
        return setup.reach(pin.script, pin.first_tick, pin.last_tick, provenance_of(source, pin), hopeful)
    except EngineError as error:
        return PlayableRange("unplayed", reason=str(error), limit="engine")


def packed(setup: Setup, item: Item) -> Packed:
    assert item.folder and item.pin
    return read_or_rebuild(setup, item.source, item.folder, item.pin)


def pending_job(setup: Setup, item: Item) -> PendingJob:
    assert item.pin and item.reach.until is not None
    settings = setup.settings(provenance_of(item.source, item.pin))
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
        script, provenance = pin.script, provenance_of(item.source, pin)
        battle.origin, battle.made_by = script.origin, script.made_by
        battle.client = script.known_client
        battle.card_table, battle.classified_by = pin.card_table, script.classified_by
        battle.recording_digest, battle.script_digest = pin.recording_digest, script.digest()
        battle.settings, battle.notes = setup.settings(provenance), script.notes + setup.notes(provenance)
        battle.plays = [play_row(play) for play in script.plays]
        battle.ticks_unplayed = pin.last_tick - (pin.first_tick if reach.until is None else reach.until)
        battle.unit_ticks_unplayed = pin.unit_ticks
    return battle
