"""What royalesim's entity rows are called in a table. Both the worker and its host read this."""

from collections.abc import Sequence
from typing import Literal

TROOP, BUILDING, KING = 0, 1, 2  # the kinds; a princess tower is 3
CLONE_BIT = 32


def name_of(
    kind: int, card: int, flags: int, unit: int, cards: Sequence[str], units: Sequence[str]
) -> tuple[str, str | None, Literal["troop", "building"]]:
    """An entity's card, unit and kind."""
    if kind >= KING:
        tower = "KingTower" if kind == KING else "PrincessTower"
        return tower, tower, "building"
    played = cards[card] if 0 <= card < len(cards) else "no card"
    return (
        "Clone" if flags & CLONE_BIT else played,  # as the game files a copy; the engine says the copied card
        units[unit] if 0 <= unit < len(units) else None,
        "building" if kind == BUILDING else "troop",
    )
