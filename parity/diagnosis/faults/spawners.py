"""Which spawn timers a corrected replay has left out of step.

A Tombstone is stunned in the engine alone, and its next Skeletons come 20 ticks late. No column shows its timer, so
every later wave is 20 ticks late too. A wave that is late by another amount is a new mistake.
"""

from collections.abc import Sequence

from parity.diagnosis.replay.slip_groups import SlipGroup, subject_of
from parity.diagnosis.replay.slips import Corrected, Slip
from parity.model.table import Table

SLIGHT_LAG = 2  # ticks; a wrong rule may delay each wave by this much, so no timer is blamed for it


class Spawners:
    def __init__(self, corrected: Corrected, truth: Table, ticks: Sequence[int]) -> None:
        self._corrected, self._truth, self._ticks = corrected, truth, ticks
        self._shifts: dict[tuple[int, str], tuple[SlipGroup, range]] = {}

    def note(self, slip: Slip, group: SlipGroup) -> None:
        for parent in self._parents(slip):
            if (parent, slip.kind) not in self._shifts or self._shifts[parent, slip.kind][0] is not group:
                self._shifts[parent, slip.kind] = group, self._lag(slip)

    def mistiming(self, slip: Slip) -> SlipGroup | None:
        """The mistake since which a unit's spawner has been as late, or as early, as it is with this unit."""
        for group, known in filter(
            None, (self._shifts.get((parent, slip.kind)) for parent in self._parents(slip))
        ):
            lag = self._lag(slip)
            if lag.start > SLIGHT_LAG and lag.start < known.stop and known.start < lag.stop:
                return group
        return None

    def _parents(self, slip: Slip) -> list[int]:
        """Of a unit that one side has first: the other kinds of unit of its card on the board."""
        if slip.kind not in ("missing", "extra"):
            return []
        child, entities = subject_of(slip, self._truth), self._truth.entities
        kin = (
            k
            for k in self._corrected.boards[slip.frame]
            if (entities[k].side, entities[k].card) == (child.side, child.card)
        )
        return [k for k in kin if entities[k].unit != child.unit]

    def _lag(self, slip: Slip) -> range:
        """For how many ticks one side alone may have had the unit, given the frames that were missed."""

        def alone(frame: int) -> bool:
            if slip.engine is None:
                return slip.entity in self._corrected.lacking.get(frame, ())
            return any(row.id == slip.engine.id for row in self._corrected.strangers.get(frame, ()))

        ticks, last = self._ticks, slip.frame
        while alone(last + 1):
            last += 1
        before, after = ticks[max(slip.frame - 1, 0)], ticks[min(last + 1, len(ticks) - 1)]
        return range(ticks[last] + 1 - ticks[slip.frame], after - before)
