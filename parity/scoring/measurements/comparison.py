"""Compares the recording's histograms with the engine's.

A histogram has several peaks: a Knight steps 60, but 78 in a Rage and 42 when slowed. Two battles that have
diverged fill those peaks differently, so a mean or a mode would differ under the same rules. A quantity
differs only when the peaks themselves lie elsewhere.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from parity.model.findings import Measurement
from parity.scoring.measurements.quantities import QUANTITIES, Quantity
from parity.scoring.measurements.records import Samples, Subject

MOST_PEAKS = 6
MOST_SHARED = 0.15  # samples that agree as they are, for each one that agrees once scaled
LEAST_EXPLAINED = 0.5  # the share of each table's samples in the peaks that a ratio lines up


class Peak(NamedTuple):
    value: float
    samples: int


class PeakPair(NamedTuple):
    recorded: Peak
    engine: Peak

    @property
    def samples(self) -> int:
        return min(self.recorded.samples, self.engine.samples)


class PooledSamples:
    """Adds up the recorded and the engine's samples of any number of battles, in any order."""

    def __init__(self) -> None:
        self._pooled: dict[Subject, tuple[Counter[int], Counter[int], list[str]]] = defaultdict(
            lambda: (Counter(), Counter(), [])
        )

    def add(self, battle: str, recorded: Samples, engine: Samples) -> None:
        """It counts for a subject only where both tables show it, since two versions of the game may rightly differ."""
        engine_counts = {histogram.subject: histogram.counts for histogram in engine.histograms}
        for histogram in recorded.histograms:
            if histogram.subject in engine_counts:
                recorded_sum, engine_sum, battles = self._pooled[histogram.subject]
                recorded_sum.update(dict(histogram.counts))
                engine_sum.update(dict(engine_counts[histogram.subject]))
                battles.append(battle)

    def measurements(self) -> list[Measurement]:
        """Of each subject with enough samples."""
        measured = (_measure(subject, *self._pooled[subject]) for subject in sorted(self._pooled))
        return [measurement for measurement in measured if measurement]


def _peaks(counts: Counter[int], quantity: Quantity) -> list[Peak]:
    """The commonest first, each with the values around it."""
    left, peaks = dict(counts), []
    for centre in sorted(counts, key=lambda value: (-counts[value], value)):
        if centre in left:
            near = {
                value: left.pop(value)
                for value in list(left)
                if abs(value - centre) <= quantity.tolerance(centre)
            }
            samples = sum(near.values())
            peaks.append(Peak(sum(value * count for value, count in near.items()) / samples, samples))
    return sorted(peaks, key=lambda peak: -peak.samples)


def _matches(recorded: list[Peak], engine: list[Peak], ratio: float, quantity: Quantity) -> list[PeakPair]:
    """The peaks that line up when the recording's are scaled, the best supported first."""
    left, matches = list(engine), []
    for peak in recorded:
        scaled = peak.value * ratio
        tolerance = max(quantity.tolerance(scaled), 0 if ratio == 1 else 1)  # a scaled value is rounded
        twin = next((other for other in left if abs(other.value - scaled) <= tolerance), None)
        if twin:
            left.remove(twin)
            matches.append(PeakPair(peak, twin))
    return sorted(matches, key=lambda match: -match.samples)


def _support(matches: list[PeakPair]) -> int:
    return sum(match.samples for match in matches)


def _measure(
    subject: Subject, recorded: Counter[int], engine: Counter[int], battles: list[str]
) -> Measurement | None:
    """None where the samples show neither that the tables agree nor that they differ."""
    quantity = QUANTITIES[subject.quantity]
    recorded_peaks, engine_peaks = _peaks(recorded, quantity), _peaks(engine, quantity)
    agreeing = _matches(recorded_peaks, engine_peaks, 1, quantity)
    ratios = [to.value / of.value for of in recorded_peaks[:MOST_PEAKS] for to in engine_peaks[:MOST_PEAKS]]
    if _support(agreeing) > MOST_SHARED * min(recorded.total(), engine.total()):
        ratios = []  # none could line up enough
    scaled = max(
        (_matches(recorded_peaks, engine_peaks, ratio, quantity) for ratio in ratios),
        key=_support,
        default=[],
    )
    differs = (
        _support(agreeing) <= MOST_SHARED * _support(scaled)
        and sum(match.recorded.samples for match in scaled) > LEAST_EXPLAINED * recorded.total()
        and sum(match.engine.samples for match in scaled) > LEAST_EXPLAINED * engine.total()
    )
    matches = scaled if differs else agreeing
    if not matches or matches[0].samples < quantity.least_samples:
        return None
    best = matches[0]
    return Measurement(
        card=subject.card,
        unit=subject.unit,
        quantity=subject.quantity,
        case=subject.case,
        recorded=round(best.recorded.value, 1),
        engine=round(best.engine.value, 1),
        ratio=round(best.engine.value / best.recorded.value, 4),
        recorded_samples=recorded.total(),
        engine_samples=engine.total(),
        battles=sorted(battles),
        differs=differs,
    )
