"""Groups mistakes and measurements into faults, and ranks them by the local error that they hold."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from parity.diagnosis.faults.steady import steady_faults
from parity.model import game
from parity.model.findings import EXCUSES, LAST_CAUSES, UNKNOWN, Fault, Measurement, Mistake
from parity.model.results import Battle
from parity.model.script import Origin
from parity.model.wording import count_of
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
# One kind of mistake is no card's own once this many cards make it, and this share of those played.
WIDESPREAD, WIDESPREAD_SHARE = 8, 0.25
ALIKE = 3  # cards, from which one ratio or one lag is no coincidence
OFF_BEAT = "lands hits at other times"
UNCONFIRMED = 1 / 3  # of its weight, for a fault that may be the wake of another
NAMED = 3  # cards that a fault's words list


class _Placed(NamedTuple):
    battle: Battle
    mistake: Mistake

    @property
    def candidates(self) -> list[str]:
        return [self.mistake.card, *self.mistake.suspects]


def faults_of(
    battles: Sequence[Battle], pooled: Mapping[Origin, PooledSamples]
) -> tuple[list[Measurement], list[Fault]]:
    """The game's battles come first, and are never added to engine-made ones. Each mistake is told its fault."""
    measurements, faults = [], []
    for origin in sorted({battle.origin for battle in battles}):
        chosen = [battle for battle in battles if battle.origin == origin]
        measured = pooled.get(origin, PooledSamples()).measurements()
        measurements += measured
        for fault, placed in _ranked(chosen, findings(measured)):
            faults.append(fault)
            for one in placed:
                one.mistake.fault = len(faults)
    return measurements, faults


def _ranked(
    battles: Sequence[Battle], measured: Sequence[MeasuredFault]
) -> list[tuple[Fault, list[_Placed]]]:
    left = [_Placed(battle, mistake) for battle in battles for mistake in battle.mistakes or ()]
    left = [placed for placed in left if placed.mistake.cause not in EXCUSES]
    faults: list[tuple[tuple[float, ...], Fault, list[_Placed]]] = []
    for found, until in steady_faults(battles):
        explained = [p for p in left if p.mistake.tick < until.get(p.battle.name, 0)]
        left = _without(left, explained)
        found.mistakes, found.size = len(explained), sum(p.mistake.size for p in explained)
        faults.append((_rank(found, explained, len(battles), of_most_cards=True), found, explained))
    for fault in measured:
        explained = [p for p in left if _explains(fault, p)]
        left = _without(left, explained)
        # A corrected replay would have met a real one.
        corrected = all(
            b.mistakes is not None and not b.not_corrected for b in battles if b.name in fault.battles
        )
        if explained or not corrected:
            found = _measured_fault(fault, explained, battles)
            of_most_cards = len(fault.cards) > 2 and 2 * len(fault.cards) > fault.cards_measured
            faults.append((_rank(found, explained, len(battles), of_most_cards), found, explained))
    played = {play.card for battle in battles for play in battle.plays}
    for cards, taken in _kinds(left, max(WIDESPREAD, WIDESPREAD_SHARE * len(played))):
        found = _fault(cards, taken)
        faults.append((_rank(found, taken, len(battles), of_most_cards=False), found, taken))
    return [(fault, placed) for _, fault, placed in sorted(faults, key=lambda ranked: ranked[0])]


def _kinds(left: list[_Placed], widespread: float) -> Iterator[tuple[list[str], list[_Placed]]]:
    """The mistakes that say the same, by their culprits.

    A card that hits at another pace lands hits early, late, and on one side only. Those are one thing.
    """
    off_beat = {m.card for _, m in left if m.quantity == "hit_interval"}
    kinds: dict[tuple[str, str], list[_Placed]] = defaultdict(list)
    for placed in left:
        m = placed.mistake
        of_its_hits = m.cause in ("attack-timing", "damage") and m.quantity in (None, "hit_interval")
        paced = m.card in off_beat and of_its_hits and " hits " in m.summary
        kinds[("attack-timing", OFF_BEAT) if paced else (m.cause, m.summary)].append(placed)
    for kind in kinds.values():
        yield from _shared(_by_culprit(kind), widespread)


def _explains(fault: MeasuredFault, placed: _Placed) -> bool:
    """A wrong step does not explain a mistake that points to another quantity, such as a charge."""
    mistake = placed.mistake
    fits = mistake.cause in EFFECTS[fault.quantity] and mistake.quantity in (None, fault.quantity)
    return fits and bool({*placed.candidates} & {*fault.cards})


def _rank(fault: Fault, placed: Sequence[_Placed], battles: int, of_most_cards: bool) -> tuple[float, ...]:
    """By the root of its size in each battle, added up: the same error in four battles weighs twice that in one.

    A fault of one battle among several may be the wake of another, and weighs less, unless it is that battle's first
    mistake or shows a ratio. What follows the weight decides where no sizes are known.
    """
    sizes: dict[str, float] = defaultdict(float)
    for one in placed:
        sizes[one.battle.name] += one.mistake.size
    weight = sum(map(math.sqrt, sizes.values()))
    opens = any(p.mistake is (p.battle.mistakes or [])[0] for p in placed)
    if battles > len(fault.battles) == 1 and not opens and fault.ratio is None:
        weight *= UNCONFIRMED
    # What went wrong before the frames begin has no culprit, and yet all the rest may follow from it.
    is_last = _is_vague(fault) and not (opens and fault.cause == UNKNOWN)
    return is_last, -weight, not of_most_cards, -len(fault.battles), -fault.horizon_ticks


def _is_vague(fault: Fault) -> bool:
    return fault.cards == [UNKNOWN] and fault.cause not in LAST_CAUSES


def _without(placed: list[_Placed], taken: Iterable[_Placed]) -> list[_Placed]:
    ids = {id(one) for one in taken}
    return [one for one in placed if id(one) not in ids]


def _measured_fault(fault: MeasuredFault, explained: Sequence[_Placed], battles: Sequence[Battle]) -> Fault:
    """Where no mistake shows it, it costs a battle the time from the first play of one of its cards."""
    starts = {
        battle.name: min((play.tick for play in battle.plays if play.card in fault.cards), default=0)
        for battle in battles
        if battle.name in fault.battles
    } | _first_ticks(explained)
    ends = {battle.name: battle.until or 0 for battle in battles}
    first = min(explained, key=_earliness, default=None)
    return Fault(
        cards=fault.cards,
        cause=EFFECTS[fault.quantity][0],
        quantity=fault.quantity,
        ratio=fault.ratio,
        evidence=fault.evidence,
        origin=battles[0].origin,
        battles=sorted(starts),
        mistakes=len(explained),
        size=sum(p.mistake.size for p in explained),
        first=first and (first.battle.name, first.mistake.tick),
        horizon_ticks=sum(max(ends[name] - tick, 0) for name, tick in starts.items()),
    )


def _first_ticks(placed: Iterable[_Placed]) -> dict[str, int]:
    return {p.battle.name: p.mistake.tick for p in sorted(placed, key=lambda p: -p.mistake.tick)}


def _earliness(placed: _Placed) -> tuple[int, int]:
    """The best example is a battle's first mistake, since nothing before it has been corrected."""
    return placed.mistake is not (placed.battle.mistakes or [])[0], placed.mistake.tick


def _by_culprit(left: list[_Placed]) -> dict[str, list[_Placed]]:
    """Of mistakes of one kind. Where either of two cards may be the culprit, the one in the most takes them."""
    culprits = {}
    while left:
        votes: dict[str, list[_Placed]] = defaultdict(list)
        for placed in left:
            for card in dict.fromkeys(placed.candidates):
                votes[card].append(placed)
        card, culprits[card] = max(votes.items(), key=lambda vote: _weight(*vote))
        left = _without(left, culprits[card])
    return culprits


def _shared(
    culprits: dict[str, list[_Placed]], widespread: float
) -> Iterator[tuple[list[str], list[_Placed]]]:
    """The same slip in several cards is one fault. What one card does far more often than the rest is its own."""
    named = [card for card in culprits if card != UNKNOWN]
    total = sum(map(len, culprits.values()))
    alike: dict[object, list[str]] = defaultdict(list)
    for card in named:
        alike[_amount(culprits[card])].append(card)
    groups = [cards for amount, cards in alike.items() if amount is not None and len(cards) >= ALIKE]
    rest = [card for card in named if not any(card in cards for cards in groups)]
    if all(placed.mistake.general for taken in culprits.values() for placed in taken):
        groups = [named]
    elif len(minor := [card for card in rest if 4 * len(culprits[card]) < total]) >= widespread:
        groups.append(minor)
    groups += [[card] for card in culprits if not any(card in cards for cards in groups)]
    return ((sorted(cards), [placed for card in cards for placed in culprits[card]]) for cards in groups)


def _amount(placed: Sequence[_Placed]) -> float | None:
    """The ratio, to the nearest twentieth, or the lag that most of some mistakes show."""
    amounts = (round(20 * m.ratio) / 20 if m.ratio else m.lag for _, m in placed)
    amount, count = Counter(amounts).most_common(1)[0]
    return amount if 2 * count > len(placed) else None


def _weight(card: str, placed: Sequence[_Placed]) -> tuple[bool, float, int]:
    """Being a mere suspect counts for less, since a tower is near many mistakes, and names no dealer of a hit."""
    named = sum(p.mistake.card == card for p in placed)
    if card == game.PRINCESS and not named and len({p.mistake.card for p in placed}) < WIDESPREAD:
        return False, 0, 0
    credible = card != UNKNOWN and (named > 0 or any(p.mistake.card != UNKNOWN for p in placed))
    weight = named + 0.7 * (len(placed) - named) if credible or card == UNKNOWN else 0
    return credible, weight, len({p.battle.name for p in placed})


def _quantity(placed: Sequence[_Placed]) -> tuple[str | None, float | None]:
    """The one that a third or more of the mistakes point to, and their middle ratio."""
    votes = Counter(p.mistake.quantity for p in placed if p.mistake.quantity)
    for quantity, count in votes.most_common(1):
        if 3 * count >= len(placed):
            ratios = [p.mistake.ratio for p in placed if p.mistake.quantity == quantity and p.mistake.ratio]
            return quantity, statistics.median_low(ratios) if ratios else None
    return None, None


def _subject(cards: list[str], placed: Sequence[_Placed]) -> str:
    """A card that is only near its fault's mistakes is not said to make them."""
    if len(cards) > 1:
        return (
            f"Each of {len(cards)} cards"
            if len(cards) > NAMED
            else f"Each of {', '.join(cards[:-1])} and {cards[-1]}"
        )
    if cards == [UNKNOWN]:
        return "The engine" if placed[0].mistake.cause in LAST_CAUSES else "Something unknown"
    own = all(m.card == m.on for _, m in placed) and placed[0].mistake.cause != "contact"
    return (
        f"A unit that meets {cards[0]}"
        if own and 2 * sum(m.card == cards[0] for _, m in placed) < len(placed)
        else cards[0]
    )


def _fault(cards: list[str], placed: Sequence[_Placed]) -> Fault:
    first = min(placed, key=lambda p: (p.mistake.card not in cards, _earliness(p)))
    who, cause, summary = _subject(cards, placed), first.mistake.cause, first.mistake.summary
    quantity, ratio = _quantity(placed)
    if any(p.mistake.summary != summary for p in placed):
        cause, summary, quantity = "attack-timing", OFF_BEAT, "hit_interval"
    starts = _first_ticks(placed)
    extent = f"{count_of(len(placed), 'mistake')} in {count_of(len(starts), 'battle')}"
    return Fault(
        cards=cards,
        cause=cause,
        quantity=quantity,
        ratio=ratio,
        battles=sorted(starts),
        evidence=f"{who} {summary} ({extent}; first: {first.battle.name}, tick {first.mistake.tick})",
        summary=summary,
        mistakes=len(placed),
        size=sum(p.mistake.size for p in placed),
        first=(first.battle.name, first.mistake.tick),
        horizon_ticks=sum(
            {p.battle.name: (p.battle.until or 0) - starts[p.battle.name] for p in placed}.values()
        ),
        origin=first.battle.origin,
    )
