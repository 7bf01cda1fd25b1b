"""What is said of a mistake, and what there is to judge it by."""

from collections.abc import Sequence
from typing import NamedTuple

from parity.diagnosis.blows import Blows
from parity.diagnosis.slips import Corrected, RecordedRow
from parity.engines.protocol import Row
from parity.model.script import Script
from parity.model.table import NO_TARGET, Table


class Verdict(NamedTuple):
    cause: str
    culprit: str
    summary: str  # follows the culprit's name
    evidence: str
    suspects: Sequence[str] = ()
    quantity: str | None = None
    ratio: float | None = None


class Case:
    """One battle's corrected replay, beside its recording."""

    def __init__(self, corrected: Corrected, script: Script, truth: Table) -> None:
        self.corrected, self.truth = corrected, truth
        self.ticks: list[int] = truth.ticks.tolist()
        self.blows = Blows(truth, script.plays, script.arms)

    def card(self, entity: int) -> str:
        return self.truth.entities[entity].card

    def name(self, entity: int) -> str:
        if entity >= 0:
            return self.truth.entities[entity].label
        return "nothing" if entity == NO_TARGET else "another unit"


def hp_lost(before: RecordedRow | None, now: RecordedRow | Row | None) -> int | None:
    """The hp and shield lost since the frame before; None for a death."""
    if now is None:
        return None
    pairs = ((before.hp, now.hp), (before.shield, now.shield)) if before else ()
    return sum(
        earlier - later for earlier, later in pairs if earlier >= 0 and later is not None and later >= 0
    )
