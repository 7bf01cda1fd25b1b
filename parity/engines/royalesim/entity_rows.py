"""Reads royalesim's entity rows, as its states and RoyaleGym's traces both hold them."""

from collections.abc import Mapping, Sequence

import numpy as np

from parity.engines.royalesim.worker.naming import KING, TROOP, name_of
from parity.model import game
from parity.model.errors import RecordingError
from parity.model.script import Side, Tower
from parity.model.table import OUTSIDER, Entity, Ints, Table, resolve_targets, run_starts, stable_order

UNDERGROUND_BIT = 1
REQUIRED = ("uid", "team", "kind", "card_id", "x", "y", "hp", "max_hp", "deploy_ticks")
# The fields that are copied as they are, each with its column.
COPIED = {
    "shield": "shield",
    "stun_ticks": "stun",
    "knockback_ticks": "knockback",
    "attack_phase": "attack_phase",
    "buffs": "buffs",
}
NUMBERS = (*REQUIRED, *COPIED, "radius", "target_uid", "status_flags", "level", "unit_type")


def check_fields(fields: Sequence[str]) -> None:
    if not set(fields) >= set(REQUIRED) or len(set(fields)) < len(fields):
        raise RecordingError(f"the entity fields must hold each of {', '.join(REQUIRED)} once")


def starting_towers(standing: Mapping[tuple[Side, int, int], tuple[int, int]]) -> list[Tower]:
    """Those that start fallen or hurt, from the hp and the full hp of each that stands, by its side and point."""
    towers = []
    for side in (0, 1):
        for x, y in game.TOWER_POINTS[side]:
            hp, full = standing.get((side, x, y), (0, 1))
            if 0 <= hp < full:
                towers.append(Tower(side, x, y, hp))
    return towers


class Rows:
    """The rows of a run of frames, read a column at a time."""

    def __init__(
        self,
        counts: Ints,
        numbers: Mapping[str, Ints],
        places: Ints,
        cards: Sequence[str],
        units: Sequence[str],
    ) -> None:
        """`numbers` has a column for each of `NUMBERS` that is given, with buffs as their count.

        `counts` has the number of rows on each frame, and `places` each row's place in those columns.
        """
        self._cards, self._units = cards, units
        self.frame = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        self._numbers, self._places = numbers, places
        if numbers["uid"].min(initial=0) < 0:
            raise RecordingError("an entity has a negative uid")
        if (numbers["team"] >> 1).any():
            raise RecordingError("an entity's team is neither 0 nor 1")

    def column(self, field: str) -> Ints:
        return self._numbers[field].take(self._places)

    def table(self, ticks: Ints, extra: Mapping[str, Ints]) -> Table:
        given = self._numbers
        x, y = given["x"] // game.SUBTILES, given["y"] // game.SUBTILES
        state = np.where(given["kind"] == TROOP, np.int32(game.WALKING), np.int32(game.IDLE))
        if "attack_phase" in given:
            state[given["attack_phase"] != 0] = game.ATTACKING
        state[given["deploy_ticks"] > 0] = game.DEPLOYING
        read = {"x": x, "y": y, "hp": given["hp"], "max_hp": given["max_hp"], "state": state}
        read |= {column: given[field] for field, column in COPIED.items() if field in given}
        columns = {**{name: values.take(self._places) for name, values in read.items()}, **extra}
        entity, firsts = self._entities(x, y)
        if "radius" in given:
            columns["radius"] = (given["radius"][firsts] // game.SUBTILES).take(entity)
        if "target_uid" in given:
            target = np.maximum(self.column("target_uid"), -1)
            columns["target"] = resolve_targets(self.column("uid"), self.frame, entity, target, OUTSIDER)
        return Table.build(ticks, list(map(self._entity, firsts.tolist())), entity, self.frame, columns)

    def _entities(self, x: Ints, y: Ints) -> tuple[Ints, Ints]:
        """Each row's entity, and the place of each entity's first row.

        What changes side takes a uid that another may have. So a tower is known by its place, a unit
        by its card as well, and two that are still alike by their order in the frame.
        """
        given = self._numbers
        place = 3 * (y > game.HEIGHT // 2) + np.clip(x * 3 // game.WIDTH, 0, 2)
        life = np.where(given["kind"] >= KING, place, given["uid"].astype(np.int64) + 6) * 2 + given["team"]
        life, card = life.take(self._places), self.column("card_id")
        order = stable_order(life)
        new = np.diff(life.take(order), prepend=-1) != 0
        if (~new[1:] & ((np.diff(card.take(order)) != 0) | (np.diff(self.frame.take(order)) == 0))).any():
            order = np.lexsort((card, life))
            starts = run_starts(life[order], card[order], self.frame[order])
            twin = np.empty_like(life)
            twin[order] = np.arange(len(life)) - np.repeat(starts, np.diff(starts, append=len(life)))
            order = np.lexsort((twin, card, life))
            new = np.isin(np.arange(len(life)), run_starts(life[order], card[order], twin[order]))
        entity = np.empty(len(life), np.int32)
        entity[order] = np.cumsum(new) - 1
        return entity, self._places[order[new]]

    def _entity(self, row: int) -> Entity:
        fields = ("team", "kind", "card_id", "status_flags", "unit_type")
        given = {"status_flags": 0, "unit_type": -1}
        given |= {field: self._numbers[field].item(row) for field in fields if field in self._numbers}
        team, kind, card, flags, unit = (given[field] for field in fields)
        return Entity(team, *name_of(kind, card, flags, unit, self._cards, self._units))
