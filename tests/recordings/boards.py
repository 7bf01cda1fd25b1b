"""Frames of a capture, made by hand."""

from parity.model import game


def board(tick, units, elixir=None):
    """The six towers at level 11, and some units."""
    towers = [
        {
            "id": f"tower{side}{k}",
            "generation_key": -1 - k - 3 * side,
            "side": side,
            "card_id": -1,
            "x": x,
            "y": y,
        }
        | {"level": 11, "hp": hp, "max_hp": hp}
        for side in (0, 1)
        for k, ((x, y), hp) in enumerate(zip(game.TOWER_POINTS[side], (4824, 3052, 3052), strict=True))
    ]
    return {"tick": tick, "entities": towers + units, "effects": [], "elixir_raw": elixir}
