"""Keeps which of the engine's units is which recorded entity during a corrected replay, and how a pair differs."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from parity.diagnosis.replay.slips import Board, RecordedRow, SlipKind
from parity.engines.protocol import Row, UnitId
from parity.model.script import Script
from parity.model.table import ABSENT, NO_TARGET, Entity, Table
from parity.scoring.assign import solve

Rows = dict[UnitId, Row]  # the engine's board
Turns = tuple[list[int], list[int]]  # for how many frames each recorded entity deploys, and each unit
OUT_OF_TURN = 2**20  # more than any distance costs
NO_PAIR = 2**40


def differ(recorded: int, engine: int | None) -> bool:
    """A value that either side does not give differs from none."""
    return recorded != engine and engine is not None and recorded != ABSENT


class Partners:
    def __init__(self, script: Script, truth: Table) -> None:
        self._script, self._entities = script, truth.entities
        self.of_entity: dict[int, UnitId] = {}
        self.of_unit: dict[UnitId, int] = {}
        self.latest: dict[UnitId, int] = {}  # as `of_unit`, with those that have parted
        self.awaited: set[UnitId] = set()  # units that came early, and were left to wait for a partner
        self.last_seen: list[int] = truth.seen_ticks[1].tolist()
        first = truth.bounds[:-1]
        births = list(
            zip(*(values[first].tolist() for values in (truth.frame, truth["x"], truth["y"])), strict=True)
        )
        shared = Counter(births)
        # Units born on one point cannot be told apart until they have parted.
        self.stacked = {entity for entity, birth in enumerate(births) if shared[birth] > 1}

    def join(self, entity: int, unit: UnitId) -> None:
        self.of_entity[entity], self.of_unit[unit] = unit, entity
        self.latest[unit] = entity

    def part(self, entity: int) -> None:
        del self.of_unit[self.of_entity.pop(entity)]

    def are_just(self, recorded: Board, rows: Rows) -> bool:
        """Whether two boards hold every pair, and nothing else."""
        return recorded.keys() == self.of_entity.keys() and rows.keys() == self.of_unit.keys()

    # Comparing.

    def alike(self, entity: Entity, row: Row) -> bool:
        cards, units = self._script.card_aliases, self._script.aliases
        if (entity.side, cards.get(entity.card, entity.card)) != (row.side, cards.get(row.card, row.card)):
            return False
        if entity.unit and row.unit and not entity.is_tower:
            return units.get(entity.unit, entity.unit) == units.get(row.unit, row.unit)
        return self._script.across_kinds or not entity.kind or not row.kind or entity.kind == row.kind

    def stands_as(self, recorded: RecordedRow, row: Row) -> bool:
        return (recorded.x, recorded.y) == (row.x, row.y) and self.alike(self._entities[recorded.entity], row)

    def differences(self, recorded: RecordedRow, row: Row, rows: Rows) -> list[SlipKind]:
        kinds: list[SlipKind] = []
        if differ(recorded.hp, row.hp) or differ(recorded.shield, row.shield):
            kinds.append("hp")
        if self._aims_amiss(recorded, row, rows):
            kinds.append("target")
        if recorded.x != row.x or recorded.y != row.y:
            kinds.append("position")
        if differ(recorded.path_n, row.path_n):
            kinds.append("path_n")
        return kinds

    def _aims_amiss(self, recorded: RecordedRow, row: Row, rows: Rows) -> bool:
        if recorded.target == ABSENT or row.target in (None, self.of_entity.get(recorded.target)):
            return False
        if row.target not in rows and (recorded.aimless or recorded.target == NO_TARGET):
            return False
        is_unseen = row.target in self.awaited and row.target not in self.of_unit
        return not (recorded.aimless and is_unseen)

    # Pairing.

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

    def _cost(self, recorded: RecordedRow, row: Row) -> int:
        entity = self._entities[recorded.entity]
        if not self.alike(entity, row):
            return NO_PAIR
        apart = int(math.hypot(recorded.x - row.x, recorded.y - row.y))
        return 4 * apart + 2 * (entity.kind != row.kind) + (recorded.hp != row.hp)

    def untangle(self, recorded: Board, rows: Rows) -> None:
        """Pairs anew those that were born on one point, and now stand elsewhere than their partners."""
        stacked = (e for e in self.of_entity if e in self.stacked and e in recorded)
        pairs = [(recorded[entity], rows[self.of_entity[entity]]) for entity in stacked]
        astray = [(one, row) for one, row in pairs if (one.x, one.y) != (row.x, row.y)]
        if len(astray) > 1:
            self.assign([one for one, _ in astray], [row for _, row in astray])

    def hand_over(self, tick: int, recorded: Board, rows: Rows) -> None:
        """A new entity on the very point of a unit whose own is never seen again may be that one under a new id."""
        for entity in sorted(recorded.keys() - self.of_entity.keys()):
            there = [unit for unit, row in rows.items() if self.stands_as(recorded[entity], row)]
            before = self.of_unit.get(there[0]) if len(there) == 1 else None
            if before is not None and self.last_seen[before] < tick:
                self.part(before)
                self.join(entity, there[0])

    def trade_unseen(self, recorded: Board, rows: Rows) -> None:
        """Gives an entity the unit on its very point, if that unit's own entity is out of sight or yet to be seen.

        Of units that stand on one point, a recorder that loses units may show only one until they have parted.
        """
        for entity in sorted(self.stacked & recorded.keys() & self.of_entity.keys()):
            one, own = recorded[entity], self.of_entity[entity]
            if own in rows and not self.differences(one, rows[own], rows):
                continue
            free = (row for unit, row in rows.items() if self.of_unit.get(unit) not in recorded)
            same = (row for row in free if self.stands_as(one, row) and not self.differences(one, row, rows))
            if there := next(same, None):
                self.part(entity)
                if (other := self.of_unit.get(there.id)) is not None:
                    self.join(other, own)
                    self.stacked.add(other)
                self.join(entity, there.id)
