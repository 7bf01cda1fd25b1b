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
        latest: dict[tuple[int, str], list[Play]] = {}
        for play in reversed(self.script.plays):
            if play.kind != "ability":
                latest.setdefault((play.side, play.card), []).append(play)
        return [
            next((play for play in latest.get((entity.side, entity.card), ()) if play.tick <= born), None)
            for entity, born in zip(self.table.entities, self.table.seen_ticks[0].tolist(), strict=True)
        ]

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
        total = np.cumsum(self._moved * (self.table["state"] != game.JUMPING))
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
        target, names = self.table["target"], [*map(name, self.table.entities), "none"]
        return Texts(names, np.where(target == NO_TARGET, len(names) - 1, np.maximum(target, -1)))

    def on_target(self, values: Ints) -> Ints:
        return picked(values.astype(np.int32), self.table.target_row, ABSENT)

    @cached_property
    def flying(self) -> Ints:
        return np.array([fighter.flying for fighter in self.fighters], np.int32).take(self.table.entity)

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
            values[order] for values in (table.frame, table["x"], table["y"], self._radius, self.flying)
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


@dataclass(frozen=True)
class SituationColumn:
    """`words` follow a fault's own: for `>=` and `<` of a number, or for `==` and `!=` of a name."""

    name: str
    meaning: str
    values: Callable[[Situations], Ints | Texts]
    words: tuple[str, str] | None = None  # no condition is put on a column that has none
    text: bool = False
    lasting: bool = False  # it holds for the unit's whole life, and so on its first row too


def _is(subject: str, value: str = "{}") -> tuple[str, str]:
    return f"when {subject} is {value}", f"when {subject} is not {value}"


def _amount(subject: str, value: str = "{}") -> tuple[str, str]:
    return f"when {subject} is at least {value}", f"when {subject} is under {value}"


# Of two conditions that part the rows equally well, the one on the earlier column is given first.
SITUATION = (
    SituationColumn(
        "unit",
        "what it is, such as a Golem's Golemite",
        lambda s: s.of_entities(lambda e: e.unit),
        _is("its unit"),
        text=True,
        lasting=True,
    ),
    SituationColumn(
        "kind",
        "troop, building or tower",
        lambda s: s.of_entities(kind_of),
        _is("it", "a {}"),
        text=True,
        lasting=True,
    ),
    SituationColumn(
        "form",
        "base, ev1 or hero, by the latest play of its card",
        Situations.form,
        _is("its form"),
        text=True,
        lasting=True,
    ),
    SituationColumn("level", "of that play", Situations.level, _amount("its level"), lasting=True),
    SituationColumn(
        "state",
        ", ".join(game.STATE_NAMES.values()),
        lambda s: states(s.table["state"]),
        _is("it"),
        text=True,
    ),
    SituationColumn(
        "target_kind",
        "troop, building, tower or none",
        lambda s: s.of_target(kind_of),
        _is("its target's kind"),
        text=True,
    ),
    SituationColumn(
        "target_card",
        "its target's card, or none",
        lambda s: s.of_target(lambda e: e.card),
        _is("its target"),
        text=True,
    ),
    SituationColumn(
        "target_layer",
        "air or ground",
        lambda s: Texts(("ground", "air"), np.maximum(s.on_target(s.flying), -1)),
        _is("its target", "a unit of the {}"),
        text=True,
    ),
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
    SituationColumn("hp_share", "percent of its full hp", Situations.hp_share, _amount("its hp", "{}%")),
    SituationColumn("hp", "hit points", lambda s: s.table["hp"], _amount("its hp")),
    SituationColumn(
        "shield", "hit points left in its shield", lambda s: s.table["shield"], _amount("its shield")
    ),
    SituationColumn("x", "position", lambda s: s.table["x"], _amount("its x")),
    SituationColumn("y", "position", lambda s: s.table["y"], _amount("its y")),
    SituationColumn(
        "advance",
        "its y, counted from its own end of the arena",
        Situations.advance,
        _amount("it", "{} from its own end"),
    ),
    SituationColumn(
        "target_gap",
        "to its target, between their edges",
        Situations.target_gap,
        _amount("the gap to its target"),
    ),
    SituationColumn(
        "target_distance",
        "to its target, between their centres",
        Situations.target_distance,
        _amount("its target", "{} away"),
    ),
    SituationColumn(
        "touching",
        f"how many bodies are within {game.TOUCHING} of its own",
        Situations.touching,
        _amount("the number of bodies that it touches"),
    ),
    SituationColumn(
        "state_ticks",
        "ticks in that state",
        lambda s: s.ticks_with("state"),
        _amount("its time in its state", "{} ticks"),
    ),
    SituationColumn(
        "target_ticks",
        "ticks with that target",
        lambda s: s.ticks_with("target"),
        _amount("its time on its target", "{} ticks"),
    ),
    SituationColumn(
        "since_hit",
        "ticks since it was last hit",
        Situations.since_hit,
        _amount("the time since it was hit", "{} ticks"),
    ),
    SituationColumn(
        "target_hp",
        "its target's hit points",
        lambda s: s.on_target(s.table["hp"]),
        _amount("its target's hp"),
    ),
    SituationColumn(
        "path_n",
        "nodes left on its route",
        lambda s: s.table["path_n"],
        _amount("its route", "{} nodes long"),
    ),
    SituationColumn(
        "node_distance",
        "to the middle of its next node",
        Situations.node_distance,
        _amount("its next node", "{} away"),
    ),
    SituationColumn("pace", "how far it last moved in a tick", Situations.pace),
    SituationColumn("node", "its next node, as row × 36 + column in half tiles", lambda s: s.table["route"]),
    SituationColumn("target", "its target's `track`; -1 for none", lambda s: s.table["target"]),
)
