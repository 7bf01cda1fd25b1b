"""Plays a match and reads only its towers, which is all that an outcome needs."""

import json
from collections.abc import Sequence
from typing import Any

from .build import SUBTILES, sim
from .match import Match


def play(match: Match, ticks: Sequence[int]) -> dict[str, Any]:
    boards = []
    for _ in match.through(ticks):
        state = json.loads(match.game.battle.state_json())
        boards.append(
            [
                (x // SUBTILES, y // SUBTILES, hp)
                for places, player in zip(sim.Battle.tower_positions(), state["players"], strict=True)
                for (x, y), hp in zip(places, player["tower_hp"], strict=True)
            ]
        )
    return {"boards": boards, "plays": match.results, "end": state["tick"] if state["game_over"] else None}
