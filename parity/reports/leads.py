"""What to fix first, each with the command that shows it.

A diagnosed run has its faults. Any other has the measured ones, and each battle's first difference, which is the
one mistake that a free replay is sure of.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from parity.diagnosis.faults.steady import steady_faults
from parity.model.findings import EXCUSES, UNKNOWN, Fault
from parity.model.results import Battle, Difference, Run
from parity.model.wording import count_of
from parity.reports.commands import explain_at

NAMED_CARDS = 4


@dataclass(frozen=True)
class Lead:
    text: str
    command: str


def leads(run: Run, origin: str) -> list[Lead]:
    """Of the scored battles of one origin."""
    battles = [battle for battle in run.scored() if battle.origin == origin]
    faults = [
        Lead(_wording(f), explain_at(*example_of(f, battles))) for f in run.faults if f.origin == origin
    ]
    return faults if run.diagnosed else [*faults, *_first_differences(battles)]


def _wording(fault: Fault) -> str:
    """With the first of its cards, where the evidence only counts them."""
    if any(card in fault.evidence for card in fault.cards) or fault.cards == [UNKNOWN]:
        return fault.evidence
    named = f"{fault.evidence}: {', '.join(fault.cards[:NAMED_CARDS])}"
    return f"{named}, ..." if len(fault.cards) > NAMED_CARDS else named


def example_of(fault: Fault, battles: Sequence[Battle]) -> tuple[str, int | None]:
    """A battle that shows a fault, with the tick if one is known."""
    if fault.first:
        return fault.first
    firsts = [
        (first.tick, battle.name)
        for battle in battles
        if battle.name in fault.battles
        and (first := battle.first_difference)
        and first.culprit in fault.cards
    ]
    return min(firsts)[::-1] if firsts else (fault.battles[0], None)


def blamed(culprit: str, shown_on: str) -> str:
    return f"unknown, on {shown_on}" if culprit == UNKNOWN else culprit


def _first_differences(battles: Sequence[Battle]) -> Iterator[Lead]:
    """By culprit and cause: the one that ends most horizons first, then the one that leaves most ticks behind it."""
    groups: dict[tuple[str, str], list[tuple[Battle, Difference]]] = defaultdict(list)
    listed = [until for _, until in steady_faults(battles)]
    for battle in battles:
        first = battle.first_difference
        if first and all(first.tick >= until.get(battle.name, 0) for until in listed):
            groups[blamed(first.culprit, first.card), first.cause].append((battle, first))

    def rank(key: tuple[str, str]) -> tuple[bool, int, int]:
        behind = sum((battle.until or 0) - first.tick for battle, first in groups[key])
        return key[1] in EXCUSES, -len(groups[key]), -behind

    for key in sorted(groups, key=rank):
        battle, first = min(groups[key], key=lambda found: found[1].tick)
        who = "" if first.culprit == UNKNOWN else f"{first.culprit}, "
        extent = f"the first difference of {count_of(len(groups[key]), 'battle')}"
        yield Lead(f"{who}{first.cause}: {first.evidence} ({extent})", explain_at(battle.name, first.tick))
