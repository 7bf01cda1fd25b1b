"""Which of an engine's entities a recording follows. The others are left out, and are not `extra`."""

from collections.abc import Callable

from parity.model import game
from parity.model.script import Script


def tower_place(x: int, y: int) -> tuple[int, int]:
    return x * 3 // game.WIDTH, y * 2 // game.HEIGHT


def follows(script: Script) -> Callable[[int, str, int, int], bool]:
    """A test of an entity, by its side, its card and where it first stands."""
    filed = script.card_aliases
    groups = {(group.side, filed.get(group.card, group.card)) for group in script.tracked or ()}
    places = {tower_place(*point) for point in script.untracked_towers}

    def followed(side: int, card: str, x: int, y: int) -> bool:
        listed = script.tracked is None or (side, filed.get(card, card)) in groups
        return listed and not (card in game.TOWER_CARDS and tower_place(x, y) in places)

    return followed
