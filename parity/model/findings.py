"""What diagnosis finds: measurements, mistakes and the faults that they add up to."""

from msgspec import Struct

UNKNOWN = "unknown"  # in place of a culprit, where nothing tells
# After a mistake of these causes the engine plays no more, and so makes no more.
LAST_CAUSES = ("battle-end", "engine-failure")
NO_FAULT_OF_THE_ENGINE = "uncertain-play"  # the one cause that may be the recording's doing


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
    suspects: list[str] = []  # other cards that could as well be the culprit, such as the other of two bodies
    consequences: int = 0  # later differences that follow from it
    uncorrected: str | None = None  # what of it could not be put right


class Fault(Struct, kw_only=True):
    """What the mistakes of one kind have in common."""

    cards: list[str]
    cause: str
    quantity: str | None = None
    ratio: float | None = None  # engine / recorded
    battles: list[str]
    evidence: str
    mistakes: int = 0
    first: tuple[str, int] | None = None  # the battle and the tick of an example
    horizon_ticks: int = 0  # from where it first shows to each battle's end, added up
    origin: str = "client"  # of its battles; the game's are never added to an engine's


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
