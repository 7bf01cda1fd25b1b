"""What the numbers in royalesim's rows stand for. Both the worker and its host read this."""

from collections.abc import Sequence
from typing import Literal

TROOP, BUILDING, KING = 0, 1, 2  # the kinds; a princess tower is 3
CLONE_BIT = 32
HAND = 4  # cards; the slots after those are the buttons of abilities
NO_ROUTE = (0, -1, -1)  # as its length, its next node and its last
IDS_PER_UID = 1000  # more than there are cards, and places of towers
TOWER_SPACING = 1800  # subtiles; two towers' sums of x and y differ by more


def id_of(uid: int, kind: int, card: int, x: int, y: int) -> int:
    """An entity's id for a whole battle. What changes side takes a uid that another may have."""
    if kind >= KING:
        return (uid + 1) * IDS_PER_UID - (x + y) // TOWER_SPACING
    return uid * IDS_PER_UID + max(card, 0)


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
