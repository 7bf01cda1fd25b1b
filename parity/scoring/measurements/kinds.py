"""Sorts a table's entities into kinds that can be compared: card, unit, form and level."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parity.model import game
from parity.model.script import Play, Script
from parity.model.table import UNKNOWN_UNIT, Entity, Ints, Table

ENTRY_TICKS = 18  # a unit first seen this soon after a play was put down by it; nothing has deployed yet
SPAWNED = "spawned unit"  # stands for the name of a unit that no play put down, where a table gives no names
NO_KIND = -1


@dataclass(frozen=True)
class GivenByBoth:
    """What both tables of a battle give, so that one method samples both."""

    columns: frozenset[str]
    units: Mapping[
        tuple[str, str | None], str
    ]  # by card and own name; a card with a nameless unit is left out

    @classmethod
    def of(cls, script: Script, *tables: Table) -> "GivenByBoth":
        """Of the names that the recording cannot tell apart, the first table's is used."""
        labels = [(entity.card, entity.unit) for table in tables for entity in table.entities]
        nameless = {card for card, unit in labels if unit is None}
        shown: dict[tuple[str, str], str] = {}
        units: dict[tuple[str, str | None], str] = {
            (card, unit): shown.setdefault((card, script.aliases.get(unit, unit)), unit)
            for card, unit in labels
            if unit is not None and card not in nameless
        }
        return cls(frozenset.intersection(*(frozenset(table.columns) for table in tables)), units)


class UnitKind(NamedTuple):
    card: str
    unit: str
    form: str
    level: int


@dataclass(frozen=True)
class Kinds:
    distinct: list[UnitKind]
    kind: Ints  # for each entity, an index into `distinct`, or NO_KIND
    played_on: Ints  # for each entity, the tick of the play that put it down, or -1
    family: Ints  # for each entity, a number that it shares with all of its side and card

    @classmethod
    def of(cls, table: Table, script: Script, given: GivenByBoth) -> "Kinds":
        plays: dict[tuple[int, str], list[Play]] = defaultdict(list)
        for play in sorted(script.plays, key=lambda play: play.tick):
            if play.kind != "ability":
                plays[play.side, play.card].append(play)
        # A copy has 1 hp, and tables disagree on which card it belongs to.
        health = next((name for name in ("max_hp", "hp") if name in given.columns), None)
        copies = table[health][table.bounds[:-1]] == 1 if health else np.zeros(len(table.entities), bool)
        numbers: dict[UnitKind, int] = {}
        families: dict[tuple[int, str], int] = {}
        rows = []
        for entity, seen, copy in zip(
            table.entities, table.seen_ticks[0].tolist(), copies.tolist(), strict=True
        ):
            earlier = [play for play in plays[entity.side, entity.card] if play.tick <= seen]
            played = bool(earlier) and seen - earlier[-1].tick <= ENTRY_TICKS
            unit = given.units.get((entity.card, entity.unit), entity.card if played else SPAWNED)
            kind = (
                _tower(entity, script)
                if entity.is_tower
                else _unit(entity, unit, earlier[-1:] if played else earlier)
            )
            rows.append(
                (
                    NO_KIND if kind is None or copy else numbers.setdefault(kind, len(numbers)),
                    earlier[-1].tick if played else -1,
                    families.setdefault((entity.side, entity.card), len(families)),
                )
            )
        return cls(list(numbers), *np.array(rows, np.int64).reshape(-1, 3).T)


def _tower(entity: Entity, script: Script) -> UnitKind:
    if entity.card == game.KING:
        return UnitKind(
            game.KING, game.KING, "base", (script.king_levels or script.tower_levels)[entity.side]
        )
    return UnitKind(entity.card, script.tower_troops[entity.side], "base", script.tower_levels[entity.side])


def _unit(entity: Entity, unit: str, sources: list[Play]) -> UnitKind | None:
    """None where the plays that it may have come from differ in form or level."""
    versions = {(play.form, play.level) for play in sources}
    if len(versions) != 1 or entity.unit == UNKNOWN_UNIT:
        return None
    return UnitKind(entity.card, unit, *versions.pop())
