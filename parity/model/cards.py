"""The card table, as far as splitting a recording needs it."""

import re
from functools import cached_property, lru_cache
from typing import Literal

from msgspec import Struct

from parity.model import game
from parity.model.arms import Fighter, Kit
from parity.model.digests import digest_of
from parity.model.errors import ParityError, nearest
from parity.model.script import Form

# What the game displays, where the card table's own display name is another.
DISPLAYED = {
    "Barbarian Barrel": "BarbLog",
    "Fire Spirit": "FireSpirits",
    "Giant Snowball": "Snowball",
    "Heal Spirit": "Heal",
    "Ice Spirit": "IceSpirits",
    "Magic Archer": "EliteArcher",
    "Mother Witch": "WitchMother",
    "Party Hut": "GoblinPartyHut",
    "Party Rocket": "GoblinPartyRocket",
    "Raging Prince": "PrinceBuff",
    "Royal Ghost": "Ghost",
    "Rune Giant": "GiantBuffer",
    "Santa Hog Rider": "SuperHogRider",
    "Spirit Empress": "MergeMaiden",
    "Super Archers": "SuperArcher",
    "Super Ice Golem": "SuperIceGolemite",
    "Super Magic Archer": "SuperEliteArcher",
    "Terry": "SuperHogRiderTerry",
    "Void": "DarkMagic",
    "Zappies": "MiniSparkys",
}

# The cards whose units the game does not file under their own id. No card table says so.
CLONE = "Clone"  # its id is on every copy, and on a copy's shots
FILED_UNDER = {
    "GlobalClone": CLONE,
    "SuperWitch": "WitchMother",
}  # event cards, and those they are modelled on
ABILITY_FILED_UNDER = {"SkeletonKing": CLONE}  # his skeletons are copies
FILED_UNDER_NONE = ("WitchMother", "SuperWitch", "GoblinCurse", "GoblinPartyRocket")  # what a curse leaves
CURSED_UNITS = ("VoodooHog", "GoblinCurseGoblin")  # the names of those


class Unit(Struct, frozen=True, kw_only=True):
    name: str
    played: bool  # put down by the play itself, not spawned later
    main: bool  # the first that a play puts down, not a rider or a companion
    building: bool
    family: int  # units of one family have the same hp at every level
    hp: list[int]  # by level; 0 where it has no such level
    deploy_ticks: int
    speed: int  # native units a tick
    step: int = 0  # of a tick on which it moves; above its speed if it pauses between steps, as a Giant does
    lifetime_ticks: int
    flying: bool
    radius: int = 0
    shielded: bool = False
    elusive: bool = False  # it hides, dashes or rides, so a spell may pass it by
    spawns: int = 0  # units on one tick, while it lives
    leaves: int = 0  # units, when it dies


class Layout(Struct, frozen=True, kw_only=True):
    """How a play's members stand around its tile, and how they wait their turn."""

    count: int = 1
    second: int = 0  # members of a second kind
    radius: int = 0
    width: int = 0
    turn: int = 0  # degrees
    offsets: list[tuple[int, int]] = []  # where the table lists them
    stagger_ticks: int = 0


class Hit(Struct, frozen=True, kw_only=True):
    """What one hit of a spell takes from each kind of victim, by level. A few spells have several amounts."""

    troop: list[list[int]]
    building: list[list[int]]
    tower: list[list[int]]
    instant: bool  # it hits all in its reach once, on the tick of the cast


class Area(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One way in which a spell that throws nothing acts on those who stand in it. Times are in ticks.

    A Poison scans its circle every 5 ticks. Whom it finds, it holds for the next 20, and whom it holds walks at 85%
    of its pace and takes a hit every 20.
    """

    radius: int
    scans: list[int]  # after the cast
    holds: int = 0
    ends: int = 0  # after the cast, where it lets all go as it ends
    own: bool = False  # it acts on its caster's units, and not on the other side's
    air: bool = True
    buildings: bool = True
    hurts: bool = False  # by its card's `Hit`
    heals: int = 0  # on each hit, before its level scales it
    period: int = 0  # between its hits on one that it holds; with 0 it hits as it scans
    in_step: bool = False  # its hits come by its own clock, and not by how long it has held each
    pace: int = 100  # percent
    pull: int = 0  # towards its centre, in percent of the victim's speed
    picks: bool = False  # each scan takes only the one with most hp that it has not taken yet
    tiers: list[int] = []  # the most victims at once that take its largest amount, its next, and so on
    makes: Literal["copy", "heir"] | None = None  # a unit for each that it finds, or that dies while held


class Card(Struct, frozen=True, kw_only=True):
    name: str
    display: str
    kind: Literal["troop", "building", "spell"]
    elixir: int
    ids: dict[Form, int] = {}  # the game's id of each form
    units: list[Unit] = []
    layout: Layout = Layout()
    evolution_cycle: int = 0  # plain plays before each evolved one
    champion: bool = False
    event: bool = False  # only a special mode deals it
    button_cost: int = 0  # of a champion's ability, or of its hero form's
    button_charges: int = 0  # presses for each play; 0 for no limit
    button_ticks: int = 0  # for which a press holds its unit still
    variants: list[str] = []  # the cards that a play turns into
    entry_ticks: int = 0  # from the play to its first unit
    deploy_delay: int = 0  # ticks it deploys for beyond its deploy time
    tunnel_speed: int = 0
    flight_speed: int = 0
    volley: bool = False  # a spell of several objects
    roll_start: int = 0  # how far behind its point a rolling spell is thrown from
    lasts_ticks: int = 0  # of a pulsing area; other areas may end before their stated life
    schedule: list[tuple[int, int, int]] = []  # of a spell's spawns: ticks after the cast, dx, dy
    hit: Hit | None = None
    areas: dict[Form, list[Area]] = {}  # of a spell that throws nothing and spawns on no schedule
    reach: int = 0  # of a spell
    levels: tuple[int, int] = (1, game.MAX_LEVEL)  # the lowest and the highest that it can have
    percents: list[int] = []  # by level: what scales its hp and damage
    hastens: bool = False  # it, or something that it brings, can speed a unit up
    anywhere: bool = False  # may be played on the enemy's half
    as_troop: bool = False  # a spell that puts a unit down as a troop card does

    @property
    def puts_down_units(self) -> bool:
        return self.kind != "spell" or self.as_troop or bool(self.variants)

    @property
    def members(self) -> int:
        """How many units a play of it puts down."""
        return max(self.layout.count + self.layout.second, len({u.family for u in self.units if u.played}))

    @property
    def filed_as(self) -> set[str]:
        """The cards that its units may be recorded under."""
        return {self.name, FILED_UNDER.get(self.name, self.name)}

    @property
    def strikes(self) -> list[int]:
        """The ticks after the cast on which a Lightning picks a victim near its point, and hits it at once."""
        areas = self.areas.get("base", []) if self.reach else []  # a GlobalLightning has no point
        return [tick for area in areas if area.picks and not area.period for tick in area.scans]


@lru_cache(4096)
def squash(name: str) -> str:
    return re.sub(r"[\s._-]+", "", name).casefold()


class CardTable(Struct, frozen=True, dict=True):
    hash: str  # FNV-1a 64 of the table's text
    cards: dict[str, Card]
    families: dict[str, int]  # of every unit in the table
    tower_hp: dict[str, list[int]]  # by level
    tower_troops: dict[str, list[int]] = {}  # full hp by level
    kits: dict[str, dict[Form, Kit]] = {}  # by card
    towers: dict[str, Fighter] = {}  # and tower troops

    @cached_property
    def hp_digest(self) -> str:
        """Tells apart two tables of one hash whose hp a client's settings changed."""
        return digest_of(self.cards, self.families, self.tower_hp)

    @cached_property
    def by_id(self) -> dict[int, tuple[Card, Form]]:
        return {number: (card, form) for card in self.cards.values() for form, number in card.ids.items()}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        shown = {squash(text): name for text, name in DISPLAYED.items() if name in self.cards}
        shown |= {squash(card.display): card.name for card in self.cards.values()}
        return shown | {squash(name): name for name in (*self.cards, *game.TOWER_CARDS)}

    def find(self, text: str) -> str | None:
        """The name of the card or tower that a user means, in any case or as the game displays it."""
        return self._spellings.get(squash(text))

    def named(self, text: str) -> str:
        """As `find`, for a name that must be known."""
        name = self.find(text)
        if name is None:
            meant = self.resembling(text)
            raise ParityError(f"{text!r} is an unknown card" + (f"; did you mean {meant}?" if meant else ""))
        return name

    def resembling(self, text: str, cutoff: float = 0.6) -> str | None:
        match = nearest(squash(text), self._spellings, cutoff)
        return self._spellings[match] if match else None
