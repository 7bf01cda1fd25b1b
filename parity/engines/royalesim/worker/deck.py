"""The deck that deals one side's plays, as far as a deck can."""

from typing import Any, NamedTuple

from .game import LEVEL, Game
from .hand import HAND, plan_deck

Json = dict[str, Any]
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
