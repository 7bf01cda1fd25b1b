"""The plain records of measurements, which are cached and saved with a run."""

from msgspec import Struct


class Subject(Struct, frozen=True, order=True, array_like=True):
    """What a histogram is of. Only samples of one subject are compared."""

    card: str
    unit: str
    quantity: str
    case: str  # what else the value depends on, such as "ev1, level 11, on towers"


class Histogram(Struct, frozen=True, array_like=True):
    subject: Subject
    counts: list[tuple[int, int]]  # each value, and how often it was seen


class Samples(Struct, frozen=True):
    """All that one table shows. The histograms of several battles add up."""

    histograms: list[Histogram] = []


class MeasuredFault(Struct, frozen=True, kw_only=True):
    """The cards whose quantity is off by one ratio."""

    cards: list[str]
    quantity: str
    ratio: float  # engine / recorded
    battles: list[str]
    cards_measured: int  # in this quantity, right or wrong
    evidence: str
