"""What each kind of unit does, read from each table alone, so that no earlier divergence can hide it."""

from parity.scoring.measurements.comparison import PooledSamples
from parity.scoring.measurements.grouping import findings
from parity.scoring.measurements.quantities import QUANTITIES
from parity.scoring.measurements.records import MeasuredFault, Samples
from parity.scoring.measurements.sampling import sample_battle

__all__ = [
    "QUANTITIES",
    "MeasuredFault",
    "PooledSamples",
    "Samples",
    "findings",
    "sample_battle",
]
