"""Gives a run its faults, and ranks them by the local error that they hold.

A steady offset and a measurement that differs each take in the mistakes that they explain. `sorting` sorts the rest.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from parity.diagnosis.faults.sorting import InBattle, first_ticks, sorted_into_faults, ticks_after
from parity.diagnosis.faults.steady import steady_faults
from parity.model.findings import EXCUSES, LAST_CAUSES, UNKNOWN, Fault, Measurement
from parity.model.results import Battle
from parity.model.script import Origin
from parity.scoring.measurements import MeasuredFault, PooledSamples, findings

# The causes of the mistakes that a wrong quantity brings about; the first is its own.
EFFECTS = {
    "hp": ("spawn", "set-up", "damage", "death"),
    "step": ("walking", "contact", "targeting", "status", "knockback"),
    "deploy": ("spawn", "walking", "contact"),
    "first_hit": ("attack-timing", "targeting"),
    "hit_interval": ("attack-timing", "targeting", "damage", "death"),
    "damage": ("damage", "death", "attack-timing"),
    "range": ("targeting", "walking", "attack-timing", "contact"),
    "radius": ("contact", "targeting", "walking", "attack-timing"),
    "lifetime": ("death", "damage"),
    "spawn_interval": ("spawn",),
    "count": ("spawn",),
}
UNCONFIRMED = 1 / 3  # of its weight, for a fault that may follow from another
Found = tuple[Fault, list[InBattle], bool]  # a fault, its mistakes, and whether it is one of most cards


def faults_of(
    battles: Sequence[Battle], pooled: Mapping[Origin, PooledSamples]
) -> tuple[list[Measurement], list[Fault]]:
    """The game's battles come first, and are never added to engine-made ones. Each mistake is told its fault."""
    measurements, faults = [], []
    for origin in sorted({battle.origin for battle in battles}):
        chosen = [battle for battle in battles if battle.origin == origin]
        measured = pooled.get(origin, PooledSamples()).measurements()
        measurements += measured
        found = _gathered(chosen, findings(measured))
        for fault, placed, _ in sorted(found, key=partial(_rank, battles=len(chosen))):
            faults.append(fault)
            fault.mistakes, fault.size = len(placed), sum(mistake.size for _, mistake in placed)
            for _, mistake in placed:
                mistake.fault = len(faults)
    return measurements, faults


def _gathered(battles: Sequence[Battle], measured: Sequence[MeasuredFault]) -> Iterator[Found]:
    left = [InBattle(b, m) for b in battles for m in b.mistakes or () if m.cause not in EXCUSES]
    for fault, until in steady_faults(battles):
        yield fault, [one for one in left if one.mistake.tick < until.get(one.battle.name, 0)], True
        left = [one for one in left if one.mistake.tick >= until.get(one.battle.name, 0)]
    corrected = {b.name for b in battles if b.mistakes is not None and not b.not_corrected}
    for found in measured:
        explained = [one for one in left if _explains(found, one)]
        left = [one for one in left if not _explains(found, one)]
        if explained or not corrected.issuperset(
            found.battles
        ):  # a corrected replay would have met a real one
            of_most_cards = len(found.cards) > 2 and 2 * len(found.cards) > found.cards_measured
            yield _measured_fault(found, explained, battles), explained, of_most_cards
    played = {play.card for battle in battles for play in battle.plays}
    yield from ((fault, placed, False) for fault, placed in sorted_into_faults(left, len(played)))


def _explains(fault: MeasuredFault, placed: InBattle) -> bool:
    """A wrong step does not explain a mistake that points to another quantity, such as a charge."""
    mistake = placed.mistake
    fits = mistake.cause in EFFECTS[fault.quantity] and mistake.quantity in (None, fault.quantity)
    return fits and any(card in fault.cards for card in placed.cards)


def _measured_fault(fault: MeasuredFault, explained: Sequence[InBattle], battles: Sequence[Battle]) -> Fault:
    """Where no mistake shows it, it is taken to show from the first play of one of its cards."""
    starts = {
        battle.name: min((play.tick for play in battle.plays if play.card in fault.cards), default=0)
        for battle in battles
        if battle.name in fault.battles
    } | first_ticks(explained)
    first = min(explained, key=lambda one: (not one.opens, one.mistake.tick), default=None)
    return Fault(
        cards=fault.cards,
        cause=EFFECTS[fault.quantity][0],
        quantity=fault.quantity,
        ratio=fault.ratio,
        evidence=fault.evidence,
        origin=battles[0].origin,
        battles=sorted(starts),
        first=first and (first.battle.name, first.mistake.tick),
        horizon_ticks=ticks_after(starts, battles),
    )


def _rank(found: Found, battles: int) -> tuple[float, ...]:
    """By the root of its size in each battle, added up: the same error in four battles weighs twice that in one.

    A fault of one battle among several may follow from another, and weighs less, unless it is that battle's first
    mistake or shows a ratio. What follows the weight decides where no sizes are known.
    """
    fault, placed, of_most_cards = found
    sizes: dict[str, float] = defaultdict(float)
    for battle, mistake in placed:
        sizes[battle.name] += mistake.size
    weight, opens = sum(map(math.sqrt, sizes.values())), any(one.opens for one in placed)
    if battles > len(fault.battles) == 1 and not opens and fault.ratio is None:
        weight *= UNCONFIRMED
    # An early end has no culprit, nor has what went wrong before the frames begin, and yet much follows from them.
    is_grave = fault.cause in LAST_CAUSES or (opens and fault.cause == UNKNOWN)
    is_last = fault.cards == [UNKNOWN] and not is_grave
    return is_last, -weight, not of_most_cards, -len(fault.battles), -fault.horizon_ticks
