"""Frames of a capture, made by hand."""

from parity.model import game

KNIGHT = 26000000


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


def walker(tick, key=1, card_id=KNIGHT, x=3500, start=0, **more):
    y = 8000 + 60 * (tick - start)
    place = {"x": x, "y": y, "x2": x, "y2": y - 60}
    values = {"side": 0, "card_id": card_id, "level": 11, "hp": 81, "max_hp": 81, "behavior_state": 1}
    return {"id": f"at{key}", "generation_key": key, **place, **values, "target": None, **more}


def walk(ticks=range(60), units=lambda tick: [walker(tick)], elixir=True):
    return [board(tick, units(tick), [20_000 + 178 * tick] * 2 if elixir else None) for tick in ticks]
