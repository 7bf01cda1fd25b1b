"""What diagnosis finds: measurements, mistakes and the faults that they add up to."""

from typing import Literal

from msgspec import Struct

UNKNOWN = "unknown"  # in place of a culprit, where nothing tells
# After a mistake of these causes the engine plays no more, and so makes no more.
LAST_CAUSES = ("battle-end", "engine-failure")
# The causes that are no fault of the engine, since the recording does not hold what decides them.
EXCUSES = {
    "gap": "where a play that could not be resolved can have acted",
    "chance": "from random draws that the recordings do not hold",
    "uncertain-play": "on plays that the recordings do not pin",
}


class LocalError(Struct, frozen=True):
    """The sizes of some corrected rows. Add these, and then take the mean."""

    size: float = 0
    rows: int = 0  # the recorded ones, so no engine changes their number

    def __add__(self, other: "LocalError") -> "LocalError":
        return LocalError(self.size + other.size, self.rows + other.rows)

    @property
    def mean(self) -> float | None:
        return self.size / self.rows if self.rows else None


class Mistake(Struct, kw_only=True):
    """One place where the engine, starting from the recorded board, does something else."""

    tick: int
    end: int  # its own last tick; what follows from it may go on
    card: str  # the culprit
    on: str  # the card that it showed on
    cause: str
    evidence: str
    side: int  # of the unit that it showed on
    track: int | None  # that unit in the battle's pairs; None for one that the recording lacks
    x: int | None = None
    y: int | None = None
    summary: str  # what it has in common with others of its kind, after the culprit's name
    quantity: str | None = None  # the measurement that it points to, if any
    ratio: float | None = None  # of that quantity, engine / recorded, where this one mistake shows it
    lag: int | None = None  # the ticks by which the engine is late, where this one mistake shows it
    general: bool = False  # its summary tells of a situation that any card may meet
    size: float = 0  # of the corrected rows that it holds, with those of its consequences
    fault: int | None = None  # the number of its fault in the run, from 1; None for one that is no fault
    suspects: list[str] = []  # other cards that could as well be the culprit, such as the other of two bodies
    consequences: int = 0  # later differences that follow from it
    uncorrected: str | None = None  # what of it could not be put right


End = Literal["birth", "death"]
Clock = Literal["tick", "frame"]
PROOF = 3  # ends, on as many ticks, that show an amount to be steady


class Steady(Struct, frozen=True):
    """A battle's deaths, or its births, that are all off by one amount."""

    end: End
    longer: int  # how much longer the engine's units live at that end
    unit: Clock
    cards: list[str]
    times: int  # the ticks on which it shows
    first: int
    until: int  # the tick of the first difference of another kind

    @property
    def proved(self) -> bool:
        """One card's units may all fall to one late hit, or come from one late spawner."""
        is_early_birth = self.end == "birth" and self.longer > 0
        return self.times >= PROOF and (len(self.cards) > 1 or is_early_birth)


class Clause(Struct, frozen=True):
    """One test of a condition, on a column of the corrected rows."""

    column: str
    op: str  # >=, <, == or !=
    value: int | str


class Profile(Struct, frozen=True):
    """What a fault's chart draws."""

    column: str
    threshold: int
    measure: str
    points: list[
        tuple[float, float, float]
    ]  # means: of the column, and of the recording's and the engine's measure


class Fault(Struct, kw_only=True):
    """What the mistakes of one kind have in common."""

    cards: list[str]
    cause: str
    quantity: str | None = None
    ratio: float | None = None  # engine / recorded
    battles: list[str]
    evidence: str
    summary: str = ""  # what its mistakes say, without their counts; empty for a measured one
    mistakes: int = 0
    size: float = 0  # of its mistakes
    first: tuple[str, int] | None = None  # the battle and the tick of an example
    horizon_ticks: int = 0  # from where it first shows to each battle's end, added up
    origin: str = "client"  # of its battles; the game's are never added to an engine's
    # The rest is known only from corrected rows.
    when: list[Clause] = []  # its condition, where one is beyond chance
    wrong: int | None = None  # of its occurrences that meet the condition
    of: int | None = None
    otherwise: tuple[int, int] | None = None  # the same two counts, of those that do not
    always: bool = False  # it has no condition, and nearly every occurrence is wrong
    units: int = 0  # on which it is wrong
    ties: list[list[Clause]] = []  # other conditions that do as well
    query: str | None = None  # lists its occurrences
    chart: Profile | None = None


class Measurement(Struct, frozen=True, kw_only=True):
    card: str
    unit: str
    quantity: str
    case: str
    recorded: float
    engine: float
    ratio: float  # engine / recorded
    recorded_samples: int
    engine_samples: int
    battles: list[str]
    differs: bool
