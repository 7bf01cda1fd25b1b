"""Sets apart the sources whose battles have an outcome alone, and makes each battle ready, with no fixture."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from parity.execution.corpus.setup import Setup, why_unloadable
from parity.fixtures.stated.orientation import check_opening
from parity.fixtures.stated.script import named_plays, stated_digest
from parity.model.cards import CardTable
from parity.model.digests import digest_of
from parity.model.errors import RecordingError, one_line
from parity.model.outcome import OutcomePair
from parity.model.recording import Provenance, Recording
from parity.model.results import OutcomeBattle
from parity.model.script import WARNING, Script, Settings
from parity.recordings import sources
from parity.recordings.outcome_tables import Frameless
from parity.recordings.replay_file import UNIT
from parity.recordings.sources import Source


@dataclass(frozen=True)
class Chosen:
    """A source's battles that a command is about."""

    source: Source
    battles: Frameless
    places: Sequence[int]
    cards: Collection[str] = ()  # of which a battle must play one, if there are any

    def has(self, name: str) -> bool:
        return name == self.source.name or name.removeprefix(f"{self.source.name}/") in self.battles.names


def set_apart(
    found: Sequence[Source], names: Collection[str], cards: Collection[str]
) -> tuple[list[Source], list[Chosen], dict[Source, str]]:
    """Those with frames; those without, with the battles of any `names`; and why each of the rest cannot be read."""
    framed, chosen, unreadable = [], [], {}
    for source in found:
        if not sources.is_frameless(source):
            framed.append(source)
            continue
        try:
            battles = sources.read_frameless(source)
        except RecordingError as error:
            unreadable[source] = str(error)
            continue
        whole = not names or source.name in names
        places = [
            k
            for k, name in enumerate(battles.names)
            if whole or name in names or f"{source.name}/{name}" in names
        ]
        chosen.append(Chosen(source, battles, places, cards))
    return framed, chosen, unreadable


@dataclass(frozen=True)
class Prepared:
    battle: OutcomeBattle  # as far as it is known before it is played
    script: Script | None  # None unless the engine is to play it
    settings: Settings


def prepared(setup: Setup, chosen: Chosen) -> Iterator[Prepared]:
    """A source's battles share their card table and their settings, which are worked out once."""
    shared = setup.with_inferred_client(Recording(chosen.battles.shared)).script
    provenance = Provenance.of(shared)
    settings, cards = setup.settings(provenance), setup.cards(provenance)
    census, lacking = setup.census(settings), setup.lacking_table(provenance)
    blank = OutcomeBattle(
        name="",
        status="invalid",
        source=setup.workspace.shown(chosen.source.path),
        origin=shared.origin,
        client=shared.client,
        played_as=shared.inferred_client if shared.inferred_client != shared.client else None,
        card_table=cards.hash,
        outcome=OutcomePair(),
    )
    notes = (*shared.notes, *setup.notes(provenance))
    for place in chosen.places:
        battle = replace(blank, name=chosen.battles.names[place])
        try:
            recording = chosen.battles.read(place)
            script = replace(recording.script, plays=named_plays(recording.script, cards))
            check_opening(script, cards)
            _check_presses(script, cards)
        except RecordingError as error:
            yield Prepared(replace(battle, reason=str(error)), None, settings)
            continue
        if chosen.cards and not any(play.card in chosen.cards for play in script.plays):
            continue
        if not recording.states_forms:
            script = _with_heroes(script, cards)
        battle, notes = _described(replace(battle, notes=notes), recording, script, cards), ()
        battle.unloadable = next((p.card for p in script.plays if p.card not in census.loadable), None)
        battle.reason = script.stop.reason if script.stop else lacking
        if battle.unloadable:
            battle.reason = one_line(why_unloadable(battle.unloadable, census, cards))
        battle.status = "unplayed" if battle.reason else "whole"
        yield Prepared(battle, None if battle.reason else script, settings)


def _check_presses(script: Script, cards: CardTable) -> None:
    """A press that no card fits is the recording's fault, unless it follows a card that the table lacks."""
    unknown = next((play for play in script.plays if play.card not in cards.cards), None)
    if unknown and unknown.card.startswith(UNIT):
        raise RecordingError(
            f"side {unknown.side} presses the button of {unknown.card} on tick {unknown.tick}, "
            "but has played no hero or champion"
        )


def _with_heroes(script: Script, cards: CardTable) -> Script:
    """Where forms are not recorded, a press of a card that is no champion shows it to be its side's hero."""
    pressed = {(play.side, play.card) for play in script.plays if play.kind == "ability"}
    heroes = {
        (side, name) for side, name in pressed if name in cards.cards and "hero" in cards.cards[name].ids
    }
    plays = [
        replace(play, form="hero") if play.kind == "card" and (play.side, play.card) in heroes else play
        for play in script.plays
    ]
    return replace(script, plays=plays)


def _described(
    battle: OutcomeBattle, recording: Recording, script: Script, cards: CardTable
) -> OutcomeBattle:
    """`script` is the recording's, with the card table's names."""
    assert recording.outcome
    kits = (cards.kits.get(play.card, {}).get(play.form) for play in script.plays)
    if guessed := sum(play.assumed == "card" for play in script.plays):
        battle.notes += (f"{WARNING}the card of {guessed} of its presses is a guess",)
    return replace(
        battle,
        recording_digest=digest_of(script.origin, script.client, stated_digest(script), recording.outcome),
        outcome=OutcomePair(recording.outcome),
        play_count=len(script.plays),
        cards=tuple(sorted({play.card for play in script.plays})),
        by_chance=not script.holds_draws and any(kit and "chance" in kit.side_effects for kit in kits),
        states_forms=recording.states_forms,
    )
