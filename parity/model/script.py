"""A script: what the players did, and the set-up they did it in."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from parity.model import game, limits
from parity.model.arms import Arms, kit_key, tower_key
from parity.model.digests import digest_of

Side = Literal[0, 1]
Origin = Literal["client", "engine"]
Form = Literal["base", "ev1", "hero"]
Settings = dict[str, Any]
Tick = Annotated[int, Meta(ge=0, le=limits.TICKS.most)]
Level = Annotated[int, Meta(ge=1, le=game.MAX_LEVEL)]
Int32 = Annotated[int, Meta(gt=-(2**31), lt=2**31)]
Seed = Annotated[int, Meta(ge=0)]


WARNING = "warning: "  # begins a note that is shown as the run goes, not only in its report


Point = tuple[Int32, Int32]


Kind = Literal["card", "mirror", "ability"]


class OtherCast(Struct, frozen=True, array_like=True):
    """Another spell or ability that a fall in elixir may have paid for."""

    tick: Tick
    card: str
    kind: Kind = "card"
    form: Form = "base"
    point: Point = (0, 0)
    level: Level | None = None  # None for the play's own


class Open(Struct, frozen=True, omit_defaults=True):
    """The other values that a recording leaves possible for a play, the likeliest first."""

    ticks: tuple[Tick, ...] = ()
    levels: tuple[Level, ...] = ()
    points: tuple[Point, ...] = ()
    forms: tuple[Form, ...] = ()
    turns: tuple[int, ...] = ()
    casts: tuple[OtherCast, ...] = ()
    matters_to: tuple[str, ...] = ()  # the cards whose units those casts treat differently
    complete: bool = False  # the frames leave no cast but these
    all_levels: bool = False  # the damage leaves no level but these


class Play(Struct, frozen=True, kw_only=True):
    """One card or ability. Its tick is the first on which its effect exists.

    A `mirror` names the card it copied and the copy's level. An `ability` names the card whose
    button was pressed, and has no point.
    """

    tick: Tick
    side: Side
    card: str
    x: Int32
    y: Int32
    level: Level = game.DEFAULT_LEVEL
    form: Form = "base"
    kind: Kind = "card"
    uncertain: str | None = None
    assumed: str | None = None  # what the recording cannot show of it, where the likeliest is played
    evidence: str = ""
    accepted: bool = False  # the game took it, so an engine may move it as the game would, but not refuse it
    laid: bool = False  # the game laid it on this point's tile, so an engine is not to move it either
    stands: Point | None = None  # the very point on which the frames show its building
    tap: Point | None = None  # the point that the recording gave, where its frames show it laid on another
    tapped: bool = False  # that point is the player's own, not a maker's estimate such as a group's middle
    given_level: Level | None = None  # the recording's guess, where the recorded damage shows another
    turn: int = 0  # of plays that may share a tick, the lower takes effect first
    open: Open | None = None

    def possible_kits(self) -> list[tuple[Form, int]]:
        """Each form and level that it may have been played at."""
        other = self.open or Open()
        forms = () if self.kind == "ability" else (self.form, *other.forms)
        return [(form, level) for form in forms for level in (self.level, *other.levels)]

    def as_cast(self, other: OtherCast) -> "Play":
        (x, y), laid = other.point, other.kind != "ability"
        what = {"tick": other.tick, "card": other.card, "kind": other.kind, "form": other.form}
        return structs.replace(self, **what, x=x, y=y, level=other.level or self.level, laid=laid)

    def possible_casts(self) -> list["Play"]:
        """Itself, and each other play that it may have been."""
        return [self, *map(self.as_cast, self.open.casts if self.open else ())]

    def as_command(self) -> dict[str, Any]:
        """What was played."""
        return {k: getattr(self, k) for k in ("tick", "side", "card", "x", "y", "level", "form", "kind")}

    def as_request(self) -> dict[str, Any]:
        """What an engine is told of it."""
        placement = {"accepted": self.accepted or self.laid, "laid": self.laid, "stands": self.stands}
        return {**self.as_command(), **placement, "tap": self.tap if self.tapped else None}


class Tower(Struct, frozen=True, omit_defaults=True):
    """A tower that does not start with its troop's full hp. With 0 hp it starts fallen."""

    side: Side
    x: Int32
    y: Int32
    hp: Int32
    max_hp: Int32 | None = None  # where that is not its troop's either


class Stop(Struct, frozen=True, omit_defaults=True):
    """The first tick that cannot be played."""

    tick: int
    reason: str
    side: int | None = None  # of the play that could not be resolved, where that is known


class Build(Struct, frozen=True):
    """An engine's portable identity: the same for one build on every platform. None is not stated."""

    name: str
    version: str | None = None
    commit: str | None = None
    digest: str | None = None
    card_table: str | None = None

    def __str__(self) -> str:
        parts = {"commit": self.commit and self.commit[:12], "build": self.digest, "cards": self.card_table}
        stated = ", ".join(f"{label} {value}" for label, value in parts.items() if value)
        return " ".join(filter(None, [self.name, self.version, stated and f"({stated})"]))

    def admits(self, other: "Build") -> bool:
        """Whether `other` has every part of the identity that this one states."""
        wanted, found = structs.astuple(self), structs.astuple(other)
        return all(a is None or a == b for a, b in zip(wanted, found, strict=True))


class Group(Struct, frozen=True, order=True):
    side: Side
    card: str


class Unshown(Struct, frozen=True, order=True, array_like=True):
    """Units that may be on the board from one tick, and whose first row is on a later one."""

    side: Side
    card: str
    since: Tick
    shown: Tick


class Script(Struct, frozen=True, kw_only=True):
    source_format: str
    origin: Origin = "client"
    client: str | None = None
    inferred_client: str | None = None  # where none is stated, the one whose hp the frames show
    client_assumed: bool = False  # those hp are another client's too
    made_by: Build | None = None
    settings: Settings = {}  # those an engine-made recording was played under
    seed: Seed = 0
    shuffled: tuple[int, int] | None = (
        None  # the sizes of shuffled decks, which use up the seed's first draws
    )
    tower_levels: tuple[Level, Level] = (game.DEFAULT_LEVEL, game.DEFAULT_LEVEL)
    king_levels: tuple[Level, Level] | None = None  # where they are not the tower levels
    tower_troops: tuple[str, str] = (game.PRINCESS, game.PRINCESS)
    towers: list[Tower] = []
    random_from: int | None = None  # the first tick on which the client drew a random number
    random_states: list[tuple[Tick, Seed]] = []  # the client's generator, from each tick on which it changed
    random_start: Seed | None = None  # its state on tick 0, where the later ones are not recorded
    plays: list[Play] = []
    listed: list[Play] | None = None  # the recording's own, where the builder has added to them
    stop: Stop | None = None
    gaps: list[Stop] = []  # every play that could not be resolved, where none can have gone unnoticed
    end: int | None = None  # the tick the battle ended on, if the recording shows it
    tracked: list[Group] | None = None  # the only groups that the truth follows
    untracked_towers: list[Point] = []  # those that the truth does not follow
    lapse: int = 0  # frames on end for which the recorder may lose sight of any unit
    unshown: list[Unshown] = []  # a truth that is cut before their first row no longer holds them
    across_kinds: bool = False  # a troop may pair with a building that is put down in its place
    ties_by_hp: bool = False  # units that never part are told apart by their later hp
    card_aliases: dict[str, str] = {}  # cards whose units may be filed under another, each to that one
    aliases: dict[str, str] = {}  # unit names that the truth cannot tell apart, each to one of them
    classified_by: str | None = None  # the card table's hash, if the recording came classified
    notes: list[str] = []
    arms: Arms | None = None  # what its cards and towers can hurt with

    @property
    def known_client(self) -> str | None:
        """The client that the recording states, or that its hp leave no doubt of."""
        return self.client or (None if self.client_assumed else self.inferred_client)

    @property
    def holds_draws(self) -> bool:
        """Whether the recording says what its random draws gave. A seed of 0 is one that is not stated."""
        return bool(self.seed or self.random_states)

    def past_gaps(self) -> "Script":
        """Without its stop, if that is one of its gaps: a corrected replay can go on past those."""
        at_gap = self.stop and any(gap.tick == self.stop.tick for gap in self.gaps)
        return structs.replace(self, stop=None) if at_gap else self

    def _facts(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "tower_levels": self.tower_levels,
            "king_levels": self.king_levels or self.tower_levels,
            "tower_troops": self.tower_troops,
            "towers": self.towers,
            "random_from": self.random_from,
            "plays": [play.as_command() for play in self.plays],
        }

    def setup(self) -> dict[str, Any]:
        """All that an engine is told of this battle."""
        start = {} if self.random_start is None else {"random_start": self.random_start}
        return {
            **self._facts(),
            **start,
            "shuffled": self.shuffled,
            "random_states": self.random_states,
            "plays": [play.as_request() for play in self.plays],
        }

    def digest(self) -> str:
        """Baselines and saved runs hold it, so what it covers cannot change."""
        return digest_of(self._facts())

    def as_given(self) -> "Script":
        """Without the plays, the points, the spells' levels and the tower hp that were read from the frames."""
        listed = self.plays if self.listed is None else self.listed
        plays = [structs.replace(p, x=p.tap[0], y=p.tap[1]) if p.tap else p for p in listed]
        plays = [structs.replace(p, level=p.given_level or p.level) for p in plays]
        towers = [Tower(t.side, t.x, t.y, t.hp) for t in self.towers if t.hp != t.max_hp]
        return structs.replace(self, plays=plays, towers=towers)

    def until(self, tick: int) -> "Script":
        """The script with nothing from past a tick."""

        def kept(value: int | None) -> int | None:
            return value if value is not None and value <= tick else None

        plays = [play for play in self.plays if play.tick <= tick]
        casts = (cast for play in plays for cast in play.possible_casts()) if self.arms else ()
        used = {kit_key(cast.card, *kit) for cast in casts for kit in cast.possible_kits()}
        used |= {tower_key(tower, side) for tower in game.TOWER_CARDS for side in (0, 1)}
        return structs.replace(
            self,
            plays=plays,
            listed=self.listed and [play for play in self.listed if play.tick <= tick],
            arms=self.arms and Arms({key: kit for key, kit in self.arms.kits.items() if key in used}),
            end=kept(self.end),
            gaps=[gap for gap in self.gaps if gap.tick <= tick],
            unshown=[units for units in self.unshown if units.since <= tick],
            random_from=kept(self.random_from),
            random_states=[change for change in self.random_states if change[0] <= tick],
        )

    def stopped(self, tick: int, reason: str) -> "Script":
        """The script with the earlier of its own stop and this one."""
        if self.stop and self.stop.tick <= tick:
            return self
        return structs.replace(self, stop=Stop(tick, reason))

    def noting(self, note: str) -> "Script":
        return structs.replace(self, notes=[*self.notes, note])


class PlayResult(Struct, frozen=True):
    """What an engine did with a play: why it refused it, or where it put it."""

    refused: str | None = None
    x: int | None = None
    y: int | None = None
    would_refuse: str | None = None  # of a laid play, what the engine would have said had it judged
    would_move: tuple[int, int] | None = None
