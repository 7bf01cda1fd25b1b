"""Pairs recorded entities with the engine's units as a corrected replay goes, one frame at a time."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from parity.diagnosis.replay.slips import RecordedRow
from parity.engines.protocol import Row
from parity.model.script import Script
from parity.model.table import Entity, Table
from parity.scoring.assign import solve

UnitId = int | str
Turns = tuple[list[int], list[int]]  # for how many frames each recorded entity deploys, and each unit
OUT_OF_TURN = 2**20  # more than any distance costs
NO_PAIR = 2**40


class Partners:
    def __init__(self, script: Script, truth: Table) -> None:
        self._script, self._truth = script, truth
        self.of_entity: dict[int, UnitId] = {}
        self.of_unit: dict[UnitId, int] = {}
        self.latest: dict[UnitId, int] = {}  # as `of_unit`, with those that have parted
        first = truth.bounds[:-1]
        births = list(
            zip(*(values[first].tolist() for values in (truth.frame, truth["x"], truth["y"])), strict=True)
        )
        shared = Counter(births)
        # Units born on one point cannot be told apart until they have parted.
        self.stacked = {entity for entity, birth in enumerate(births) if shared[birth] > 1}

    def alike(self, entity: Entity, row: Row) -> bool:
        cards, units = self._script.card_aliases, self._script.aliases
        if (entity.side, cards.get(entity.card, entity.card)) != (row.side, cards.get(row.card, row.card)):
            return False
        if entity.unit and row.unit and not entity.is_tower:
            return units.get(entity.unit, entity.unit) == units.get(row.unit, row.unit)
        return self._script.across_kinds or not entity.kind or not row.kind or entity.kind == row.kind

    def _cost(self, recorded: RecordedRow, row: Row) -> int:
        entity = self._truth.entities[recorded.entity]
        if not self.alike(entity, row):
            return NO_PAIR
        apart = int(math.hypot(recorded.x - row.x, recorded.y - row.y))
        return 4 * apart + 2 * (entity.kind != row.kind) + (recorded.hp != row.hp)

    def assign(
        self, recorded: Sequence[RecordedRow], rows: Sequence[Row], turns: Turns | None = None
    ) -> None:
        """Pairs like with like: in the order of their turns if those are given, and then by least total distance."""
        if not recorded or not rows:
            return
        cost = np.array([[self._cost(one, row) for row in rows] for one in recorded])
        if turns:
            cost += OUT_OF_TURN * np.subtract.outer(*turns) ** 2
        if len(recorded) <= len(rows):
            chosen = list(enumerate(solve(cost[None])[0].tolist()))
        else:
            chosen = [(a, b) for b, a in enumerate(solve(cost.T[None])[0].tolist())]
        for a, b in chosen:
            if cost[a, b] < NO_PAIR:
                self.join(recorded[a].entity, rows[b].id)

    def join(self, entity: int, unit: UnitId) -> None:
        self.of_entity[entity], self.of_unit[unit] = unit, entity
        self.latest[unit] = entity

    def part(self, entity: int) -> None:
        del self.of_unit[self.of_entity.pop(entity)]
