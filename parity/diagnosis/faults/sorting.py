"""Sorts mistakes into faults: by what they say, and then by whose they are.

A Knight, an Archer and a Witch are each pushed wrongly, and a Golem touches all three. The three mistakes say the
same, and the Golem is a suspect in each, so they are one fault of the Golem's.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parity.model import game
from parity.model.findings import LAST_CAUSES, UNKNOWN, Fault, Mistake
from parity.model.results import Battle
from parity.model.wording import count_of

# One kind of mistake is no card's own once this many cards make it, and this share of those played.
WIDESPREAD, WIDESPREAD_SHARE = 8, 0.25
ALIKE = 3  # cards, from which one ratio or one lag is no coincidence
SUSPECTED = 0.7  # what being a mistake's suspect counts for, where being its culprit counts 1
NAMED = 3  # cards that a fault's words list
OFF_BEAT = "lands hits at other times"


class InBattle(NamedTuple):
    """A mistake in its battle."""

    battle: Battle
    mistake: Mistake

    @property
    def cards(self) -> list[str]:
        """Its culprit and its suspects."""
        return [self.mistake.card, *self.mistake.suspects]

    @property
    def opens(self) -> bool:
        """Whether it is its battle's first, before which nothing has been corrected. Those are the best examples."""
        return self.mistake is (self.battle.mistakes or [])[0]


def sorted_into_faults(
    placed: Sequence[InBattle], cards_played: int
) -> Iterator[tuple[Fault, list[InBattle]]]:
    """A card that hits at another pace lands hits early, late, and on one side only. Those say the same."""
    off_beat = {m.card for _, m in placed if m.quantity == "hit_interval"}
    alike: dict[tuple[str, str], list[InBattle]] = defaultdict(list)
    for one in placed:
        m = one.mistake
        of_its_hits = m.cause in ("attack-timing", "damage") and m.quantity in (None, "hit_interval")
        paced = m.card in off_beat and of_its_hits and " hits " in m.summary
        alike[("attack-timing", OFF_BEAT) if paced else (m.cause, m.summary)].append(one)
    for kind in alike.values():
        culprits = _by_culprit(kind)
        for cards in _sharing(culprits, max(WIDESPREAD, WIDESPREAD_SHARE * cards_played)):
            theirs = [one for card in cards for one in culprits[card]]
            yield _fault(sorted(cards), theirs), theirs


def _by_culprit(left: list[InBattle]) -> dict[str, list[InBattle]]:
    """Where either of two cards may be the culprit, the one in the most mistakes takes them."""
    culprits = {}
    while left:
        votes: dict[str, list[InBattle]] = defaultdict(list)
        for one in left:
            for card in dict.fromkeys(one.cards):
                votes[card].append(one)
        card, culprits[card] = max(votes.items(), key=lambda vote: _case_against(*vote))
        left = [one for one in left if card not in one.cards]
    return culprits


def _case_against(card: str, placed: Sequence[InBattle]) -> tuple[bool, float, int]:
    """Whether a card is a credible culprit of these, how strongly, and in how many battles."""
    culprits = [one.mistake.card for one in placed]
    named, battles = culprits.count(card), len({one.battle.name for one in placed})
    # A tower is near many mistakes, and a card that merely attacked a unit need not have dealt it an unknown's hit.
    if card == game.PRINCESS and not named and len(set(culprits)) < WIDESPREAD:
        return False, 0, 0
    if not named and set(culprits) == {UNKNOWN}:
        return False, 0, battles
    return card != UNKNOWN, named + SUSPECTED * (len(placed) - named), battles


def _sharing(culprits: dict[str, list[InBattle]], widespread: float) -> list[list[str]]:
    """The cards of each fault. What one card does far more often than the rest is its own."""
    named, total = [card for card in culprits if card != UNKNOWN], sum(map(len, culprits.values()))
    by_amount: dict[float | None, list[str]] = defaultdict(list)
    for card in named:
        by_amount[_amount(culprits[card])].append(card)
    shared = [cards for amount, cards in by_amount.items() if amount is not None and len(cards) >= ALIKE]
    minor = [card for card in _not_in(shared, named) if 4 * len(culprits[card]) < total]
    if all(one.mistake.general for placed in culprits.values() for one in placed):
        shared = [named]
    elif len(minor) >= widespread:
        shared.append(minor)
    return shared + [[card] for card in _not_in(shared, list(culprits))]


def _not_in(groups: list[list[str]], cards: list[str]) -> list[str]:
    return [card for card in cards if not any(card in group for group in groups)]


def _amount(placed: Sequence[InBattle]) -> float | None:
    """The ratio, to the nearest twentieth, or the lag that most of some mistakes show."""
    amounts = (round(20 * m.ratio) / 20 if m.ratio else m.lag for _, m in placed)
    amount, count = Counter(amounts).most_common(1)[0]
    return amount if 2 * count > len(placed) else None


def _quantity(placed: Sequence[InBattle]) -> tuple[str | None, float | None]:
    """The one that a third or more of the mistakes point to, and their middle ratio."""
    for quantity, count in Counter(m.quantity for _, m in placed if m.quantity).most_common(1):
        if 3 * count >= len(placed):
            ratios = [m.ratio for _, m in placed if m.quantity == quantity and m.ratio]
            return quantity, statistics.median_low(ratios) if ratios else None
    return None, None


def _subject(cards: list[str], placed: Sequence[InBattle]) -> str:
    """A card that is only near its fault's mistakes is not said to make them."""
    if len(cards) > NAMED:
        return f"Each of {len(cards)} cards"
    if len(cards) > 1:
        return f"Each of {', '.join(cards[:-1])} and {cards[-1]}"
    card, cause = cards[0], placed[0].mistake.cause
    if card == UNKNOWN:
        return "The engine" if cause in LAST_CAUSES else "Something unknown"
    own_conduct = cause != "contact" and all(m.card == m.on for _, m in placed)
    mostly_suspect = 2 * sum(m.card == card for _, m in placed) < len(placed)
    return f"A unit that meets {card}" if own_conduct and mostly_suspect else card


def _fault(cards: list[str], placed: Sequence[InBattle]) -> Fault:
    battle, first = min(
        placed, key=lambda one: (one.mistake.card not in cards, not one.opens, one.mistake.tick)
    )
    cause, summary, (quantity, ratio) = first.cause, first.summary, _quantity(placed)
    if any(m.summary != summary for _, m in placed):
        cause, summary, quantity = "attack-timing", OFF_BEAT, "hit_interval"
    battles = sorted({one.battle.name for one in placed})
    extent = f"{count_of(len(placed), 'mistake')} in {count_of(len(battles), 'battle')}"
    return Fault(
        cards=cards,
        cause=cause,
        quantity=quantity,
        ratio=ratio,
        battles=battles,
        evidence=f"{_subject(cards, placed)} {summary} ({extent}; first: {battle.name}, tick {first.tick})",
        summary=summary,
        first=(battle.name, first.tick),
        horizon_ticks=ticks_after(first_ticks(placed), [one.battle for one in placed]),
        origin=battle.origin,
    )


def first_ticks(placed: Sequence[InBattle]) -> dict[str, int]:
    """By battle."""
    return {battle.name: m.tick for battle, m in sorted(placed, key=lambda one: -one.mistake.tick)}


def ticks_after(starts: dict[str, int], battles: Sequence[Battle]) -> int:
    """From a tick of each of some battles to its end, added up."""
    ends = {battle.name: battle.until or 0 for battle in battles}
    return sum(max(ends[name] - tick, 0) for name, tick in starts.items())
