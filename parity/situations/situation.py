"""A row's situation: what the recording shows of its unit on the frame before, with nothing of the engine's.

Each column is declared here, once. The rows' file, `parity query`, the conditions and their words follow from it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parity.model import game
from parity.model.arms import Fighter
from parity.model.script import Play, Script
from parity.model.table import ABSENT, NO_TARGET, Entity, Ints, Mask, Table, picked
from parity.scoring.assign import distance


class Texts(NamedTuple):
    """A column of text: each row has the name at its index, and none at -1."""

    names: Sequence[str | None]
    at: Ints


def where_known(known: Mask, values: Ints) -> Ints:
    return np.where(known, values, ABSENT)


def kind_of(entity: Entity) -> str | None:
    return "tower" if entity.is_tower else entity.kind


def of_targets(names: Sequence[str | None], target: Ints) -> Texts:
    return Texts([*names, "none"], np.where(target == NO_TARGET, len(names), np.maximum(target, -1)))


def states(state: Ints) -> Texts:
    """A state that has no name goes by its number."""
    numbers, at = np.unique(state, return_inverse=True)
    return Texts([None if n == ABSENT else game.STATE_NAMES.get(n, str(n)) for n in numbers.tolist()], at)


@dataclass(frozen=True, eq=False)
class Situations:
    """Each array is by the rows of the recording, and tells of the frame after that row's."""

    table: Table
    script: Script
    fighters: Sequence[Fighter]  # by entity

    @cached_property
    def tick(self) -> Ints:
        return self.table.ticks.take(self.table.frame)

    @cached_property
    def _is_first(self) -> Mask:
        return np.asarray(np.diff(self.table.entity, prepend=-1) != 0)

    def _since(self, marked: Mask) -> Ints:
        """The unit's latest row that is marked, or else its first."""
        return np.maximum.accumulate(np.where(marked | self._is_first, np.arange(len(marked)), 0))

    def _change(self, values: Ints) -> Ints:
        return np.where(self._is_first, 0, np.diff(values.astype(np.int64), prepend=0))

    def of_entities(self, name: Callable[[Entity], str | None]) -> Texts:
        return Texts(list(map(name, self.table.entities)), self.table.entity)

    @cached_property
    def _plays(self) -> list[Play | None]:
        """For each entity, the latest play of its card before it appeared."""
        plays = [play for play in reversed(self.script.plays) if play.kind != "ability"]
        return [
            next(
                (p for p in plays if p.card == entity.card and p.side == entity.side and p.tick <= born), None
            )
            for entity, born in zip(self.table.entities, self.table.seen_ticks[0].tolist(), strict=True)
        ]

    def unit(self) -> Texts:
        return self.of_entities(lambda entity: entity.unit)

    def form(self) -> Texts:
        return Texts([play.form if play else None for play in self._plays], self.table.entity)

    def level(self) -> Ints:
        levels = np.array([play.level if play else ABSENT for play in self._plays], np.int32)
        return levels.take(self.table.entity)

    def age(self) -> Ints:
        seen = self.table.seen_ticks[0].tolist()
        born = [
            first if e.born is None else e.born for e, first in zip(self.table.entities, seen, strict=True)
        ]
        return np.asarray(self.tick - np.array(born, np.int32).take(self.table.entity))

    def ticks_with(self, name: str) -> Ints:
        """For how long a column has had its value."""
        values = self.table[name]
        return where_known(values != ABSENT, self.tick - self.tick[self._since(self._change(values) != 0)])

    def hp_share(self) -> Ints:
        hp, full = self.table["hp"].astype(np.int64), self.table["max_hp"]
        full = np.where(full > 0, full, hp[self.table.bounds[self.table.entity]])
        return where_known((hp != ABSENT) & (full > 0), 100 * hp // np.maximum(full, 1))

    @cached_property
    def _moved(self) -> Ints:
        """In thousandths, so that rounding does not add up over a walk."""
        dx, dy = (self._change(self.table[axis]) for axis in "xy")
        return np.asarray(np.round(1000 * np.hypot(dx, dy)), np.int64)

    def pace(self) -> Ints:
        return where_known(
            ~self._is_first, (self._moved // np.maximum(self._change(self.tick), 1) + 500) // 1000
        )

    def walked(self) -> Ints:
        held = np.isin(self.table["state"], (game.ATTACKING, game.DEPLOYING, game.WAITING))
        total = np.cumsum(np.where(self.table["state"] == game.JUMPING, 0, self._moved))
        return np.asarray((total - total[self._since(held | (self._moved == 0))]) // 1000)

    def advance(self) -> Ints:
        sides = np.array([entity.side for entity in self.table.entities], np.int32).take(self.table.entity)
        return np.where(sides == 0, self.table["y"], game.HEIGHT - self.table["y"])

    def is_hit(self, entity: Ints, lost: Ints, elapsed: Ints) -> Mask:
        """Whether each loss is more than age alone takes."""
        pairs = zip(self.table.entities, self.fighters, strict=True)
        decays = np.array([bool(f.lifetime) or kind_of(e) == "building" for e, f in pairs], np.int32)
        return np.asarray(lost > game.FASTEST_DECAY * picked(decays, entity, 0) * elapsed)

    def since_hit(self) -> Ints:
        hp = self.table["hp"]
        lost = where_known(hp != ABSENT, -self._change(hp))
        hit = self.is_hit(self.table.entity, lost, self._change(self.tick))
        last = self._since(hit)
        return where_known(hit[last], self.tick - self.tick[last])

    def of_target(self, name: Callable[[Entity], str | None]) -> Texts:
        return of_targets(list(map(name, self.table.entities)), self.table["target"])

    def on_target(self, values: Ints) -> Ints:
        return picked(values.astype(np.int32), self.table.target_row, ABSENT)

    @cached_property
    def _flying(self) -> Ints:
        return np.array([fighter.flying for fighter in self.fighters], np.int32).take(self.table.entity)

    def target_layer(self) -> Texts:
        return Texts(("ground", "air"), np.maximum(self.on_target(self._flying), -1))

    @cached_property
    def _radius(self) -> Ints:
        listed = np.array([fighter.radius or game.USUAL_RADIUS for fighter in self.fighters], np.int32)
        return np.where(self.table["radius"] > 0, self.table["radius"], listed.take(self.table.entity))

    def target_distance(self) -> Ints:
        aim, x, y = self.table.target_row, self.table["x"], self.table["y"]
        return where_known(aim >= 0, distance(x - x[aim], y - y[aim]))

    def target_gap(self) -> Ints:
        aim = self.table.target_row
        return where_known(aim >= 0, self.target_distance() - self._radius - self._radius[aim])

    def node_distance(self) -> Ints:
        route, half = self.table["route"], game.TILE // 2
        y, x = (half * k + half // 2 for k in np.divmod(np.maximum(route, 0), game.ROUTE_COLUMNS))
        return where_known(route >= 0, distance(x - self.table["x"], y - self.table["y"]))

    def touching(self) -> Ints:
        """Each row is held against the next in its frame's order of y, then the one after, while any is near."""
        table = self.table
        order = np.lexsort((table["y"], table.frame))
        frame, x, y, radius, flying = (
            values[order] for values in (table.frame, table["x"], table["y"], self._radius, self._flying)
        )
        counts, own, apart = np.zeros(len(table), np.int32), np.arange(len(table) - 1), 1
        farthest = radius + radius.max(initial=0) + game.TOUCHING
        while len(own):
            own = own[(frame[own + apart] == frame[own]) & (y[own + apart] - y[own] < farthest[own])]
            other = own + apart
            gap = distance(x[own] - x[other], y[own] - y[other]) - radius[own] - radius[other]
            touch = (gap < game.TOUCHING) & (flying[own] == flying[other])
            counts[order[own[touch]]] += 1
            counts[order[other[touch]]] += 1
            apart += 1
            own = own[own + apart < len(table)]
        return counts


class SituationColumn(NamedTuple):
    name: str
    meaning: str
    values: Callable[[Situations], Ints | Texts]
    # What follows a fault's own words: for `>=` and `<` of a number, or for `==` and `!=` of a name.
    words: tuple[str, str] | None = None  # no condition is put on a column that has none
    text: bool = False

    @property
    def lasting(self) -> bool:
        """Whether it holds for the unit's whole life, and so on its first row too."""
        return self.name in ("unit", "kind", "form", "level")


def _name(name: str, meaning: str, values: Callable[[Situations], Texts], test: str) -> SituationColumn:
    words = f"when {test}", f"when {test.replace(' is ', ' is not ')}"
    return SituationColumn(name, meaning, values, words, text=True)


def _number(name: str, meaning: str, values: Callable[[Situations], Ints], test: str) -> SituationColumn:
    at_least, under = (f"when {test.replace(' is ', words)}" for words in (" is at least ", " is under "))
    return SituationColumn(name, meaning, values, (at_least, under))


# Of two conditions that part the rows equally well, the one on the earlier column is given first.
SITUATION = (
    _name("unit", "what it is, such as a Golem's Golemite", Situations.unit, "its unit is {}"),
    _name("kind", "troop, building or tower", lambda s: s.of_entities(kind_of), "it is a {}"),
    _name("form", "base, ev1 or hero, by the latest play of its card", Situations.form, "its form is {}"),
    _number("level", "of that play", Situations.level, "its level is {}"),
    _name("state", ", ".join(game.STATE_NAMES.values()), lambda s: states(s.table["state"]), "it is {}"),
    _name(
        "target_kind",
        "troop, building, tower or none",
        lambda s: s.of_target(kind_of),
        "its target's kind is {}",
    ),
    _name(
        "target_card",
        "its target's card, or none",
        lambda s: s.of_target(lambda e: e.card),
        "its target is {}",
    ),
    _name("target_layer", "air or ground", Situations.target_layer, "its target is a unit of the {}"),
    SituationColumn(
        "walked",
        "the distance since it last stood, without jumps",
        Situations.walked,
        ("once it has walked {}", "until it has walked {}"),
    ),
    SituationColumn(
        "age",
        "ticks since it appeared",
        Situations.age,
        ("once it is {} ticks old", "until it is {} ticks old"),
    ),
    _number("hp_share", "percent of its full hp", Situations.hp_share, "its hp is {}%"),
    _number("hp", "hit points", lambda s: s.table["hp"], "its hp is {}"),
    _number("shield", "hit points left in its shield", lambda s: s.table["shield"], "its shield is {}"),
    _number("x", "position", lambda s: s.table["x"], "its x is {}"),
    _number("y", "position", lambda s: s.table["y"], "its y is {}"),
    _number(
        "advance",
        "its y, counted from its own end of the arena",
        Situations.advance,
        "it is {} from its own end",
    ),
    _number(
        "target_gap",
        "to its target, between their edges",
        Situations.target_gap,
        "the gap to its target is {}",
    ),
    _number(
        "target_distance",
        "to its target, between their centres",
        Situations.target_distance,
        "its target is {} away",
    ),
    _number(
        "touching",
        f"how many bodies are within {game.TOUCHING} of its own",
        Situations.touching,
        "the number of bodies that it touches is {}",
    ),
    _number(
        "state_ticks",
        "ticks in that state",
        lambda s: s.ticks_with("state"),
        "its time in its state is {} ticks",
    ),
    _number(
        "target_ticks",
        "ticks with that target",
        lambda s: s.ticks_with("target"),
        "its time on its target is {} ticks",
    ),
    _number(
        "since_hit",
        "ticks since it was last hit",
        Situations.since_hit,
        "the time since it was hit is {} ticks",
    ),
    _number(
        "target_hp", "its target's hit points", lambda s: s.on_target(s.table["hp"]), "its target's hp is {}"
    ),
    _number("path_n", "nodes left on its route", lambda s: s.table["path_n"], "its route is {} nodes long"),
    _number(
        "node_distance",
        "to the middle of its next node",
        Situations.node_distance,
        "its next node is {} away",
    ),
    SituationColumn("pace", "how far it last moved in a tick", Situations.pace),
    SituationColumn("node", "its next node, as row × 36 + column in half tiles", lambda s: s.table["route"]),
    SituationColumn("target", "its target's `track`; -1 for none", lambda s: s.table["target"]),
)
