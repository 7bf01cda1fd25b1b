"""Asks a build for the hp of all that each card puts down, at every level."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

from . import build
from .game import LEVEL, Game

Units = list[tuple[str, str, int]]  # role, name and hp
LEVELS = range(21)
CLIENT_VALUES = "cards.CLIENT16402_VALUES"


def by_level(game: Game, card: str) -> list[Units]:
    """A card's levels lie in one stretch, so each way ends at the first that it lacks."""
    ways = LEVELS[LEVEL - 1 :: -1], LEVELS[LEVEL:]
    below, above = (list(takewhile(bool, (game.units(card, level) for level in way))) for way in ways)
    found = dict(enumerate([*reversed(below), *above], LEVEL - len(below)))
    return [found.get(level, []) for level in LEVELS]


def of_every_card(game: Game, with_settings: Callable[[dict[str, Any]], Game]) -> dict[str, list[Units]]:
    """To apply a client's values, the engine copies its whole table for each question.

    They replace the base hp of a few units, which shows at any one level. So the other cards are asked about
    with those values off, which is many times faster.
    """
    can_be_off = "none" in (build.ledger().get(CLIENT_VALUES, {}).get("candidates") or ())
    plain = with_settings({CLIENT_VALUES: "none"}) if can_be_off else game
    return {
        card: by_level(plain if plain.units(card, LEVEL) == game.units(card, LEVEL) else game, card)
        for card in game.cards
    }
