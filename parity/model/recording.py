"""What every reader gives: one battle, with as much of the split as its format already holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from parity.model.inner import Route
from parity.model.outcome import Outcome
from parity.model.script import Origin, Script, Settings
from parity.model.table import NO_FRAMES, Ints, Table

ROUTE_ENDS = {"route": -1, "goal": 0}  # the game lists a route from its goal back
USUAL_WAIT = 26  # ticks from a tap to its effect


class Effect(NamedTuple):
    """A spell's object, or a shot, on one frame."""

    frame: int
    side: int
    card: str
    x: int
    y: int
    aim_x: int
    aim_y: int
    is_shot: bool = False  # only an engine says so


class Tap(NamedTuple):
    """A line of a placements log, in the arena's frame. A log may not say where."""

    tick: int
    side: int
    card: str
    point: tuple[int, int] | None


class Deck(NamedTuple):
    side: int
    cards: list[str]


class Log(NamedTuple):
    """Taps that may belong to a battle. Where a log names no side, it is offered once for each."""

    taps: list[Tap]
    side_known: bool
    decks: Sequence[Deck] = ()


@dataclass(frozen=True)
class Evidence:
    """What a raw capture holds besides its table, for the builder to work the plays out from."""

    effects: list[Effect]
    elixir: Ints  # by frame and side
    logs: list[Log]


@dataclass(frozen=True)
class Recording:
    """Card names are as the source spells them; a capture's are its numeric ids, as text.

    A capture's script has no plays yet, and its table has the further columns `level`, `x2`, `y2`, `key`,
    `button` for an ability's state, and `address`, which numbers the rows' ids.
    A replay fixture's has `level`, and `summoned` for whether its maker took an entity for a play.
    """

    script: Script
    table: Table = NO_FRAMES
    evidence: Evidence | None = None
    # The plays, by their place in the script, whose level the source leaves to its side's towers.
    unlevelled: frozenset[int] = field(default_factory=frozenset)
    towers_levelled: bool = True
    states_forms: bool = True  # whether a play that it gives no form is the plain card
    names_cards: bool = True  # otherwise its entities have only their units' names, and their ids under `key`
    routes: list[Route] = field(default_factory=list)
    spending: Evidence | None = None  # the elixir and the decks, of a recording that also lists its plays
    finished: bool = False  # it has been through the builder, as a bundle has
    outcome: Outcome | None = None  # what a recording with no frames is scored by


class Provenance(Struct, frozen=True):
    """All that a recording has to say about its settings."""

    origin: Origin = "client"
    client: str | None = None
    settings: Settings = {}
    table: str | None = None  # the hash of the card table that it was made under
    inferred_client: str | None = None
    pinned: bool = False  # to that table, whatever its client

    @classmethod
    def of(cls, script: Script, table: str | None = None) -> "Provenance":
        """`table` is the hash that a stored fixture or result is pinned to."""
        stated = table or script.classified_by or (script.made_by.card_table if script.made_by else None)
        return cls(script.origin, script.client, script.settings, stated, script.inferred_client, bool(table))
