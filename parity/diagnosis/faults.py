"""Groups mistakes and measurements into faults, and ranks them by what they cost."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from parity.model import game
from parity.model.findings import LAST_CAUSES, NO_FAULT_OF_THE_ENGINE, UNKNOWN, Fault, Measurement, Mistake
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
# A body's size shows in how it pushes and is pushed, and in where it and its attackers stop.
OF_A_BODY = ("contact", "targeting", "walking")
# One kind of mistake is no card's own once this many cards make it, and this share of those played.
WIDESPREAD, WIDESPREAD_SHARE = 8, 0.25


class _Placed(NamedTuple):
    battle: Battle
    mistake: Mistake

    @property
    def candidates(self) -> list[str]:
        return [self.mistake.card, *self.mistake.suspects]


def faults_of(
    battles: Sequence[Battle], pooled: Mapping[Origin, PooledSamples]
) -> tuple[list[Measurement], list[Fault]]:
    """The game's battles come first, and are never added to engine-made ones."""
    measurements, faults = [], []
    for origin in sorted({battle.origin for battle in battles}):
        chosen = [battle for battle in battles if battle.origin == origin]
        measured = pooled.get(origin, PooledSamples()).measurements()
        measurements += measured
        faults += _ranked(chosen, findings(measured))
    return measurements, faults


def _ranked(battles: Sequence[Battle], measured: Sequence[MeasuredFault]) -> list[Fault]:
    """A fault of most cards comes first, and the rest by what they cost."""
    left = [_Placed(battle, mistake) for battle in battles for mistake in battle.mistakes or ()]
    left = [placed for placed in left if placed.mistake.cause != NO_FAULT_OF_THE_ENGINE]
    general: list[Fault] = []
    faults: list[tuple[Fault, list[_Placed]]] = []
    for fault in measured:
        explained = [
            p for p in left if p.mistake.cause in EFFECTS[fault.quantity] and {*p.candidates} & {*fault.cards}
        ]
        left = _without(left, explained)
        # A corrected replay would have met a real one.
        corrected = all(
            b.mistakes is not None and not b.not_corrected for b in battles if b.name in fault.battles
        )
        if not explained and corrected:
            continue
        found = _measured_fault(fault, explained, battles)
        if len(fault.cards) > 2 and 2 * len(fault.cards) > fault.cards_measured:
            general.append(found)
        else:
            faults.append((found, explained))
    played = {play.card for battle in battles for play in battle.plays}
    for cards, taken in _by_culprit(left, max(WIDESPREAD, WIDESPREAD_SHARE * len(played))):
        faults.append((_fault(cards, taken), taken))
    return general + [fault for fault, _ in sorted(faults, key=lambda pair: _rank(*pair))]


def _rank(fault: Fault, placed: Sequence[_Placed]) -> tuple[bool, int, int]:
    """A battle counts twice for the fault of its first mistake, which alone cannot be the wake of another."""
    opened = sum(p.mistake is (p.battle.mistakes or [])[0] for p in placed)
    return _is_vague(fault), -len(fault.battles) - opened, -fault.horizon_ticks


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
        first=first and (first.battle.name, first.mistake.tick),
        horizon_ticks=sum(max(ends[name] - tick, 0) for name, tick in starts.items()),
    )


def _first_ticks(placed: Iterable[_Placed]) -> dict[str, int]:
    return {p.battle.name: p.mistake.tick for p in sorted(placed, key=lambda p: -p.mistake.tick)}


def _earliness(placed: _Placed) -> tuple[int, int]:
    """The best example is a battle's first mistake, since nothing before it has been corrected."""
    return (placed.battle.mistakes or []).index(placed.mistake), placed.mistake.tick


def _by_culprit(left: list[_Placed], widespread: float) -> Iterator[tuple[list[str], list[_Placed]]]:
    """Where either of two cards may be the culprit, the one that is in the most mistakes takes them."""
    kinds: dict[str, dict[str, list[_Placed]]] = defaultdict(lambda: defaultdict(list))  # by summary and card
    while left:
        votes: dict[tuple[str, str], list[_Placed]] = defaultdict(list)
        for placed in left:
            cause = placed.mistake.cause
            for card in dict.fromkeys(placed.candidates):
                votes[card, "body" if cause in OF_A_BODY else cause].append(placed)
        (card, _), taken = max(votes.items(), key=lambda vote: _weight(vote[0][0], vote[1]))
        left = _without(left, taken)
        kinds[_commonest(taken)[1]][card] += taken
    for culprits in (by_card.items() for by_card in kinds.values()):
        # What one card does far more often than the rest is still its own.
        total = sum(len(taken) for _, taken in culprits)
        shared = [(card, taken) for card, taken in culprits if 4 * len(taken) < total and card != UNKNOWN]
        shared = shared if len(shared) >= widespread else []
        yield from (([card], taken) for card, taken in culprits if (card, taken) not in shared)
        if shared:
            yield sorted({card for card, _ in shared}), [p for _, taken in shared for p in taken]


def _weight(card: str, placed: Sequence[_Placed]) -> tuple[bool, float, int]:
    """Being a mere suspect counts for less, since a tower is near many mistakes, and names no dealer of a hit."""
    named = sum(p.mistake.card == card for p in placed)
    if card == game.PRINCESS and not named and len({p.mistake.card for p in placed}) < WIDESPREAD:
        return False, 0, 0
    credible = card != UNKNOWN and (named > 0 or any(p.mistake.card != UNKNOWN for p in placed))
    weight = named + 0.7 * (len(placed) - named) if credible or card == UNKNOWN else 0
    return credible, weight, len({p.battle.name for p in placed})


def _commonest(placed: Sequence[_Placed]) -> tuple[str, str]:
    known = [p for p in placed if p.mistake.card != UNKNOWN] or placed
    return Counter((p.mistake.cause, p.mistake.summary) for p in known).most_common(1)[0][0]


def _quantity(placed: Sequence[_Placed]) -> tuple[str | None, float | None]:
    """The one that a third or more of the mistakes point to, and their middle ratio."""
    votes = Counter(p.mistake.quantity for p in placed if p.mistake.quantity)
    for quantity, count in votes.most_common(1):
        if 3 * count >= len(placed):
            ratios = [p.mistake.ratio for p in placed if p.mistake.quantity == quantity and p.mistake.ratio]
            return quantity, statistics.median_low(ratios) if ratios else None
    return None, None


def _fault(cards: list[str], placed: Sequence[_Placed]) -> Fault:
    cause, summary = _commonest(placed)
    first = min(
        (p for p in placed if p.mistake.summary == summary),
        key=lambda p: (p.mistake.card not in cards, _earliness(p)),
    )
    starts = _first_ticks(placed)
    who = f"Each of {len(cards)} cards" if len(cards) > 1 else cards[0]
    if who == UNKNOWN:
        who = "The engine" if cause in LAST_CAUSES else "Something unknown"
    extent = f"{count_of(len(placed), 'mistake')} in {count_of(len(starts), 'battle')}"
    quantity, ratio = _quantity(placed)
    return Fault(
        cards=cards,
        cause=cause,
        quantity=quantity,
        ratio=ratio,
        battles=sorted(starts),
        evidence=f"{who} {summary} ({extent}; first: {first.battle.name}, tick {first.mistake.tick})",
        mistakes=len(placed),
        first=(first.battle.name, first.mistake.tick),
        horizon_ticks=sum(
            {p.battle.name: (p.battle.until or 0) - starts[p.battle.name] for p in placed}.values()
        ),
        origin=first.battle.origin,
    )
