"""The measurements that differ, as the rows that the report and `explain` share."""

from collections.abc import Collection

from parity.model.errors import one_line
from parity.model.findings import Measurement
from parity.model.results import Run

HEADINGS = ("unit", "quantity", "case", "recorded", "engine", "ratio", "battles")


def differing(run: Run, battles: Collection[str]) -> list[Measurement]:
    """Those seen in any of some battles, in the order of the faults that they belong to."""
    ranks: dict[tuple[str, str | None], int] = {}
    for rank, fault in enumerate(run.faults):
        if any(name in battles for name in fault.battles):
            ranks = {(card, fault.quantity): rank for card in fault.cards} | ranks
    found = [m for m in run.measurements if m.differs and any(name in battles for name in m.battles)]
    return sorted(found, key=lambda m: (ranks.get((m.card, m.quantity), len(run.faults)), -len(m.battles)))


def cells(measured: Measurement) -> list[str]:
    """As plain text."""
    unit = measured.card if measured.unit in ("", measured.card) else f"{measured.unit} of {measured.card}"
    return [
        *map(one_line, (unit, measured.quantity, measured.case)),
        *(f"{value:,.6g}" for value in (measured.recorded, measured.engine)),
        f"{measured.ratio:.3f}",
        f"{len(measured.battles):,}",
    ]
