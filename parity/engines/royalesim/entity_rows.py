"""Reads royalesim's entity rows, as its states and RoyaleGym's traces both hold them."""

import functools
import struct
from collections.abc import Mapping, Sequence
from itertools import starmap
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from parity.engines.royalesim.worker.naming import KING, TROOP, name_of
from parity.model import game
from parity.model.errors import RecordingError
from parity.model.script import Side
from parity.model.table import OUTSIDER, Entity, Ints, Table, resolve_targets, run_starts, stable_order

UNDERGROUND_BIT = 1
REQUIRED = ("uid", "team", "kind", "card_id", "x", "y", "hp", "max_hp", "deploy_ticks")
# The fields that are copied as they are, each with its column.
COPIED = {
    "shield": "shield",
    "stun_ticks": "stun",
    "knockback_ticks": "knockback",
    "attack_phase": "attack_phase",
}
NUMBERS = (*REQUIRED, *COPIED, "radius", "target_uid", "status_flags", "level", "unit_type")


@functools.cache
def row_type(fields: tuple[str, ...]) -> Any:
    """A typed row, so that decoding builds no list that is not read. A number is quicker to build than to skip."""
    absent = [name for name in REQUIRED if name not in fields]
    if absent or len(set(fields)) < len(fields):
        raise RecordingError(f"the entity fields must hold each of {', '.join(REQUIRED)} once")
    types: dict[str, Any] = {**dict.fromkeys(NUMBERS, int), "team": Side, "flying": bool}
    types |= {"buffs": tuple[msgspec.Raw, ...], "footprint": msgspec.Raw, "facing": msgspec.Raw}
    named = [(name, types[name]) if name in types else (f"other{k}", Any) for k, name in enumerate(fields)]
    return msgspec.defstruct("Row", named, array_like=True, gc=False)


class Rows:
    """The rows of a run of frames, read a column at a time."""

    def __init__(
        self, counts: Ints, distinct: Sequence[Any], places: Ints, cards: Sequence[str], units: Sequence[str]
    ) -> None:
        """`counts` has the number of rows on each frame, and `places` each row's place among the distinct ones."""
        self._cards, self._units = cards, units
        self.frame = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        self._distinct, self._places = distinct, places
        self.uid = self.column("uid")
        if self.uid.min(initial=0) < 0:
            raise RecordingError("an entity has a negative uid")

    def has(self, field: str) -> bool:
        return bool(self._distinct) and hasattr(self._distinct[0], field)

    @functools.cached_property
    def _numbers(self) -> dict[str, Ints]:
        """Of the distinct rows. Packing a row's numbers at once is faster than reading a field at a time."""
        fields = [field for field in NUMBERS if field in REQUIRED or self.has(field)]
        pack = struct.Struct(f"={len(fields)}i").pack
        try:
            packed = b"".join(starmap(pack, map(attrgetter(*fields), self._distinct)))
        except struct.error as error:
            raise RecordingError(f"a number of an entity is out of range: {error}") from error
        return dict(zip(fields, np.frombuffer(packed, np.int32).reshape(-1, len(fields)).T, strict=True))

    def column(self, field: str) -> Ints:
        return np.ascontiguousarray(self._numbers[field])[self._places]

    def table(self, ticks: Ints, extra: Mapping[str, Ints]) -> Table:
        kind, team = self.column("kind"), self.column("team")
        x, y = self.column("x") // game.SUBTILES, self.column("y") // game.SUBTILES
        # What changes side takes a uid that another may have. So a tower is known by its place, a unit
        # by its card as well, and two that are still alike by their order in the frame.
        place = 3 * (y > game.HEIGHT // 2) + np.clip(x * 3 // game.WIDTH, 0, 2)
        life = np.where(kind >= KING, place, self.uid.astype(np.int64) + 6) * 2 + team
        order = stable_order(life)
        new = np.diff(life[order], prepend=-1) != 0
        card = self.column("card_id")
        if (~new[1:] & ((np.diff(card[order]) != 0) | (np.diff(self.frame[order]) == 0))).any():
            order = np.lexsort((card, life))
            starts = run_starts(life[order], card[order], self.frame[order])
            twin = np.empty_like(life)
            twin[order] = np.arange(len(life)) - np.repeat(starts, np.diff(starts, append=len(life)))
            order = np.lexsort((twin, card, life))
            new = np.isin(np.arange(len(life)), run_starts(life[order], card[order], twin[order]))
        entity = np.empty(len(life), np.int32)
        entity[order] = np.cumsum(new) - 1
        columns = {"x": x, "y": y, "hp": self.column("hp"), "max_hp": self.column("max_hp"), **extra}
        columns |= {column: self.column(field) for field, column in COPIED.items() if self.has(field)}
        firsts = [self._distinct[k] for k in self._places[order[new]].tolist()]
        if self.has("radius"):
            columns["radius"] = (self.column("radius")[order[new]] // game.SUBTILES)[entity]
        if self.has("buffs"):
            buffs = map(len, map(attrgetter("buffs"), self._distinct))
            columns["buffs"] = np.fromiter(buffs, np.int32, len(self._distinct))[self._places]
        if self.has("target_uid"):
            target = np.maximum(self.column("target_uid"), -1)
            columns["target"] = resolve_targets(self.uid, self.frame, entity, target, OUTSIDER)
        state = np.where(kind == TROOP, game.WALKING, game.IDLE)
        if "attack_phase" in columns:
            state[columns["attack_phase"] != 0] = game.ATTACKING
        state[self.column("deploy_ticks") > 0] = game.DEPLOYING
        columns["state"] = state
        return Table.build(ticks, [self._entity(row) for row in firsts], entity, self.frame, columns)

    def _entity(self, row: Any) -> Entity:
        flags, unit = getattr(row, "status_flags", 0), getattr(row, "unit_type", -1)
        return Entity(row.team, *name_of(row.kind, row.card_id, flags, unit, self._cards, self._units))
