"""Groups the measurements that differ by one ratio into findings."""

import math
from collections.abc import Sequence
from statistics import median

from parity.model.findings import Measurement
from parity.model.wording import count_of
from parity.scoring.measurements.quantities import QUANTITIES
from parity.scoring.measurements.records import MeasuredFault

RATIO_SLACK = 0.002  # a level's hp or damage is rounded more than once
MOST_RATIO_SLACK = 0.05  # a small count is exact, not rounded
SLIGHT = 0.05
MOST_NAMED = 3


def findings(measurements: Sequence[Measurement]) -> list[MeasuredFault]:
    """Worst first: by the number of cards, of which a slight error counts half, then by battles and size."""
    faults = []
    for quantity in QUANTITIES:
        measured = [m for m in measurements if m.quantity == quantity]
        cards_measured = len({m.card for m in measured})
        left = [m for m in measured if m.differs]
        while left:
            groups = ([m for m in left if _admits(m, centre.ratio)] for centre in left)
            group = max(groups, key=lambda group: (len({m.card for m in group}), len(group)))
            faults.append(_fault(group, cards_measured))
            left = [m for m in left if m not in group]
    return sorted(faults, key=_severity, reverse=True)


def _severity(fault: MeasuredFault) -> tuple[float, int, float]:
    error = abs(math.log(fault.ratio))
    return len(fault.cards) / (2 if error < SLIGHT else 1), len(fault.battles), error


def _admits(measurement: Measurement, ratio: float) -> bool:
    """Whether the ratio gives the engine's value, to within what can be measured of it."""
    rounding = max(QUANTITIES[measurement.quantity].tolerance(measurement.engine), 1)
    same_way = (ratio > 1) == (measurement.ratio > 1)
    return same_way and abs(measurement.ratio - ratio) <= RATIO_SLACK + min(
        rounding / measurement.recorded, MOST_RATIO_SLACK
    )


def _fault(group: list[Measurement], cards_measured: int) -> MeasuredFault:
    cards = sorted({m.card for m in group})
    battles = sorted({battle for m in group for battle in m.battles})
    ratio = median(m.ratio for m in group)
    example = max(group, key=lambda m: min(m.recorded_samples, m.engine_samples))
    if len(cards) > MOST_NAMED:
        who = "Most cards" if 2 * len(cards) > cards_measured else f"{len(cards)} cards"
    else:
        who = " and ".join(filter(None, [", ".join(cards[:-1]), cards[-1]])) + " units"
    extent = f"{len(cards)} of {cards_measured} cards"
    if len(cards) == 1:
        which = ", ".join(filter(None, [example.unit if example.unit != example.card else "", example.case]))
        extent = f"{which}{': ' if which else ''}{example.engine:g} for the recording's {example.recorded:g}"
    # Enough decimals for two figures of the error: 0.84, but 1.013.
    decimals = min(max(2, 1 - math.floor(math.log10(abs(ratio - 1) or 1))), 4)
    claim = QUANTITIES[example.quantity].wording.format(f"{ratio:.{decimals}f}")
    return MeasuredFault(
        cards=cards,
        quantity=example.quantity,
        ratio=round(ratio, 4),
        battles=battles,
        cards_measured=cards_measured,
        evidence=f"{who} {claim} ({extent}, {count_of(len(battles), 'battle')})",
    )
