"""Plans a deck that deals each card of a script when it is needed.

royalesim deals the first four cards of a deck, queues the rest, and sends a played card to the back
of the queue. A card may stand in a deck many times, but a hero only once.
"""

from collections import deque
from collections.abc import Collection, Sequence

HAND = 4


def plan_deck(cards: Sequence[str], once: Collection[str], filler: str) -> list[str] | None:
    """The longest deck that serves, since a refused card holds up a long one least."""
    for size in range(max(len(cards), HAND), HAND - 1, -1):
        deck = _deal(cards, once, size)
        if deck is not None:
            return deck + [filler] * (size - len(deck))
    return None


def _deal(cards: Sequence[str], once: Collection[str], size: int) -> list[str] | None:
    """Plays through a deck of blanks, naming each blank when a play has no copy in hand."""
    deck: list[str] = []
    hand: list[str | None] = [None] * HAND
    queue: deque[str | None] = deque([None] * (size - HAND))
    for card in cards:
        if card in hand:
            hand.remove(card)
        elif None in hand and not (card in once and card in deck):
            hand.remove(None)
            deck.append(card)
        else:
            return None
        queue.append(card)
        hand.append(queue.popleft())
    return deck
