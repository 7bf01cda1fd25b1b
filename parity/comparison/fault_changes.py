"""Which faults a change removes, shrinks, enlarges and brings."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from parity.model.findings import Fault, Mistake
from parity.model.results import Battle

Change = Literal["gone", "smaller", "larger", "new"]
CHANGES: tuple[Change, ...] = ("gone", "smaller", "larger", "new")
STEADY = 0.02  # the share of its size by which a fault may move, and be the same


class FaultChange(Struct):
    change: Change
    size: tuple[float, float]  # the local error that it holds in each run, before the mean is taken
    fault: Fault  # as the later run has it, if that does


class RunFaults(Struct):
    """One run's faults, and those of its battles whose local errors can be compared with the other run's."""

    faults: Sequence[Fault]
    battles: Sequence[Battle]

    def shown(self) -> list[Fault]:
        """A measurement is of all its battles together, so it needs them all."""
        names = {battle.name for battle in self.battles}
        return [
            fault
            for fault in self.faults
            if (names.intersection(fault.battles) if fault.summary else names.issuperset(fault.battles))
        ]

    def size_of(self, fault: Fault) -> float | None:
        """None if this run has no such fault.

        Mistakes are grouped anew in each run, so those of the fault's kind count under whichever fault they lie.
        """
        if fault.summary:
            mistakes = (mistake for battle in self.battles for mistake in battle.mistakes or ())
            sizes = [mistake.size for mistake in mistakes if _is_of(fault, mistake)]
            return sum(sizes) if sizes else None
        twin = self.twin_of(fault)
        return twin.size if twin else None

    def twin_of(self, fault: Fault) -> Fault | None:
        """The fault of the same kind that has most of its cards, if the two share half of theirs."""
        kind = fault.origin, fault.cause, fault.summary, fault.summary or fault.quantity
        alike = [f for f in self.faults if (f.origin, f.cause, f.summary, f.summary or f.quantity) == kind]
        twin = max(alike, key=lambda other: (_overlap(fault, other), other == fault), default=None)
        return twin if twin and 2 * _overlap(fault, twin) >= 1 else None


def _overlap(one: Fault, other: Fault) -> float:
    return len({*one.cards} & {*other.cards}) / len({*one.cards, *other.cards})


def _is_of(fault: Fault, mistake: Mistake) -> bool:
    same_kind = (mistake.cause, mistake.summary) == (fault.cause, fault.summary)
    return same_kind and any(card in fault.cards for card in (mistake.card, *mistake.suspects))


def _changes(a: RunFaults, b: RunFaults) -> Iterator[FaultChange]:
    only_in_a = [fault for fault in a.shown() if not b.twin_of(fault)]
    for fault in (*b.shown(), *only_in_a):
        before, after = a.size_of(fault), b.size_of(fault)
        if after is None and before is not None:
            yield FaultChange("gone", (before, 0), fault)
        elif before is None and after is not None:
            yield FaultChange("new", (0, after), fault)
        elif before is not None and after is not None and abs(after - before) > STEADY * before:
            yield FaultChange("smaller" if after < before else "larger", (before, after), fault)


def fault_changes(a: RunFaults, b: RunFaults) -> list[FaultChange]:
    """By kind of change, and of each kind the largest first."""
    return sorted(
        _changes(a, b), key=lambda one: (CHANGES.index(one.change), -abs(one.size[1] - one.size[0]))
    )
