"""Plans the deck that deals each of one side's plays when it is needed, as far as a deck can.

royalesim deals the first four cards of a deck, queues the rest, and sends a played card to the back
of the queue. A card may stand in a deck many times, but a hero only once.
"""

from collections import deque
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .build import Json
from .game import LEVEL, Game
from .naming import HAND

BASE, EVOLVED, HERO = range(3)
FORMS = {"base": BASE, "ev1": EVOLVED, "hero": HERO}


class Entry(NamedTuple):
    card: str
    form: int
    level: int


def entry_for(play: Json) -> Entry:
    """The hand card behind a play."""
    if play["kind"] == "mirror":
        return Entry("Mirror", BASE, play["level"] - 1)
    return Entry(play["card"], FORMS[play["form"]], play["level"])


def _entries(game: Game, plays: list[Json]) -> tuple[list[str], dict[str, Entry], Entry]:
    """The cards in the order of their plays, each card's entry, and an entry for a card that is not played."""
    dealt = [entry_for(play) for play in plays if play["kind"] != "ability"]
    entries = {entry.card: entry for entry in sorted(dealt)}  # a card's highest form marks it
    plain = (name for name, card in game.cards.items() if not card["champion"])
    filler = next((name for name in plain if name not in entries), next(iter(game.cards)))
    return [entry.card for entry in dealt], entries, entries.get(filler, Entry(filler, BASE, LEVEL))


def dealing_deck(game: Game, plays: list[Json]) -> list[Entry] | None:
    """A deck that has each card in hand when it is played, if there is one."""
    cards, entries, filler = _entries(game, plays)
    names = plan_deck(cards, {entry.card for entry in entries.values() if entry.form == HERO}, filler.card)
    return None if names is None else [entries.get(name, filler) for name in names]


def any_deck(game: Game, plays: list[Json]) -> list[Entry]:
    """Failing that, one with each card once; its hand then has to be edited."""
    _, entries, filler = _entries(game, plays)
    return dealing_deck(game, plays) or [*entries.values(), *[filler] * HAND]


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
