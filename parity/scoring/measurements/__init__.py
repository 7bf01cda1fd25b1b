"""What each kind of unit does, read from each table alone, so that no earlier divergence can hide it.

Like is compared with like: the same card, unit and form, and for hp and damage the same level. Damage to towers is
kept apart from damage to units. A time is used only if no frame was missed just before it.

Clones, a pace in a charge and pellets that land over several frames are left out. A hit interval needs one unit to
land several hits on one target, which swarms seldom do. A range is known to about one step.
"""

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
