"""A royalesim battle object under one set of settings, and what it can tell of its cards and towers."""

import json
from functools import cached_property
from typing import Any

from . import build
from .build import TOWER_ORDER, Json, Point, sim, start_idle
from .naming import HAND
from .snapshot import Snapshot, TowerStats
from .unit_records import UnitRecords

LEVEL = 11
PRINCESS = "PrincessTower"
TOWER_TROOPS = ("Cannoneer", "DaggerDuchess", "ChefTower")
# Under this setting the damage of these troops rises with their level as a card's does, not as a tower's.
CARD_LADDER = ("combat.TOWER_TROOP_DAMAGE_LADDER", "client16402_card_ladder", ("Cannoneer", "DaggerDuchess"))


class Game:
    """Questions about towers and decks reset `battle`, so they come before a battle and not during it."""

    def __init__(self, overrides: dict[str, str]) -> None:
        self._overrides = overrides
        self.battle = self._new_battle()
        rows = json.loads(self.battle.catalogue_json())
        self.cards = {
            row[0]: {"id": k, **dict(zip(sim.CATALOGUE_FIELDS, row, strict=False))}
            for k, row in enumerate(rows)
        }
        self._records: dict[str, int] = {}
        self._tower_hp: dict[int, list[int]] = {}
        self._objections: dict[tuple[str, int, int], str | None] = {}

    def _new_battle(self, cards: list[str] | None = None) -> Any:
        return sim.Battle(cards, TOWER_ORDER, calibration_overrides=self._overrides, level=LEVEL)

    @cached_property
    def spare(self) -> Any:
        """A second battle object, for questions that are asked in the middle of a battle."""
        return self._new_battle()

    def rejection(self, card: str) -> str:
        try:
            self._new_battle([card])
        except ValueError as error:
            return str(error)
        return "not in the engine's catalogue"

    def units(self, card: str, level: int) -> list[tuple[str, str, int]]:
        """Role, name and hp of all that a card puts down; nothing at a level that it lacks."""
        try:
            return list(self.battle.unit_hitpoints(self.cards[card]["id"], level))
        except ValueError:
            return []

    @property
    def table_version(self) -> str | None:
        return self.battle.card_table() if hasattr(self.battle, "card_table") else None

    @property
    def table(self) -> Json:
        return build.card_table(self.table_version)[1]

    @cached_property
    def unit_types(self) -> list[str]:
        return json.loads(self.battle.unit_types_json()) if hasattr(self.battle, "unit_types_json") else []

    @cached_property
    def settable(self) -> list[str]:
        """To be asked once a battle has begun."""
        settable = Snapshot(self.battle).settable
        return [*settable, "units"] if self.unit_types else settable

    def form_name(self, card: str, form: str) -> str:
        """The name under which the engine knows a card's evolution or hero."""
        rows = self.table.get({"ev1": "evolutions", "hero": "hero_forms"}[form]) if form != "base" else []
        return next((row["name"] for row in rows or [] if row["form_of"] == card), card)

    def record(self, card: str) -> int:
        """A snapshot's number for a card."""
        if card not in self._records:
            start_idle(self.spare, self.cards[card]["id"])
            self._records[card] = Snapshot(self.spare).first_in_hand()
        return self._records[card]

    def unit_record(self, card: str, unit: str, level: int) -> int | None:
        """A snapshot's number for a unit that a card puts down. None if the build has no such unit at that level."""
        listed = [name for _, name, _ in self.units(card, level)] if card in self.cards else []
        # Below `LEVEL`, a unit of another rarity may lack a level that the card has.
        if not listed or (unit not in listed and level < LEVEL):
            return None
        own = self.record(card)
        start_idle(self.spare)
        return UnitRecords(self.spare).find(unit, own)

    def formation(self, side: int, name: str, centre: Point, lane_open: bool = False) -> list[Point]:
        """Where a play's members stand around a point. With `lane_open`, as if that lane's enemy tower were down."""
        battle = self.spare if lane_open else self.battle
        if lane_open:
            places = sim.Battle.tower_positions()[1 - side]
            nearest = min((1, 2), key=lambda number: abs(places[number][0] - centre[0]))
            hp = [[int(owner == side or number != nearest) for number in range(3)] for owner in (0, 1)]
            start_idle(battle, tower_hp=hp)
        return [(x, y) for _, x, y, _ in battle.formation_preview(side, name, *centre)]

    def _reset_at(self, level: int) -> None:
        start_idle(self.battle, tower_levels=[level, level])

    @cached_property
    def tower_records(self) -> dict[str, int]:
        """A snapshot's number for each tower troop that the build has."""
        self._reset_at(LEVEL)
        found = UnitRecords(self.battle).of_tower_troops()
        return {troop: found[troop] for troop in TOWER_TROOPS if troop in found}

    def troop_hp(self, troop: str, princess_hp: int) -> int:
        """A tower troop's hp is the same percentage of its row's as a princess tower's is."""
        if troop == PRINCESS:
            return princess_hp
        return int(self.table["units"][troop]["hitpoints"] * self._tower_percent(princess_hp) // 100)

    def _tower_percent(self, princess_hp: int) -> int:
        """What a level scales a tower's hp and damage by. Its damage is too small a number to give that back."""
        return int(-(-100 * princess_hp // self._princess["hitpoints"]))

    @property
    def _princess(self) -> Json:
        return dict(next(row for row in self.table["towers"] if row["name"] == PRINCESS))

    def tower_stats(self, level: int, troop: str | None) -> TowerStats:
        """Of a king, for no troop, or of a princess tower with a troop on it."""
        self._reset_at(level)
        stats = Snapshot(self.battle).tower_stats(0, int(troop is not None))
        if troop is None or troop == PRINCESS:
            return stats
        key, arm, troops = CARD_LADDER
        chosen = json.loads(self._overrides.get(key) or json.dumps(build.ledger().get(key, {}).get("value")))
        if chosen == arm and troop in troops:
            percent = self._princess["level_scaling"]["multiplier_percent_by_level"][level - 1]
        else:
            percent = self._tower_percent(stats.hp)
        damage = self.table["units"][troop]["damage"] * percent // 100
        return TowerStats(level, self.troop_hp(troop, stats.hp), damage)

    def shuffled(self, seed: int, sizes: list[int]) -> Snapshot:
        """The start of a battle whose decks of these sizes were shuffled."""
        self.battle.reset(seed, [[0] * size for size in sizes], 1, 0, None, None, [])
        return Snapshot(self.battle)

    def tower_hp(self, level: int) -> list[int]:
        """Full hp of the king and of a princess tower; 0 at a level that they lack."""
        if level not in self._tower_hp:
            try:
                self._reset_at(level)
            except ValueError:
                return [0, 0]
            self._tower_hp[level] = json.loads(self.battle.state_json())["players"][0]["tower_max_hp"][:2]
        return self._tower_hp[level]

    def objection(self, card: str, form: int, level: int) -> str | None:
        """Why the engine will not have a card in a deck in that form and at that level."""
        if (card, form, level) not in self._objections:
            own = self.cards[card]["id"]
            others = [0 if own else 1] * HAND
            forms, levels = [form, *[0] * HAND], [level, *[LEVEL] * HAND]
            try:
                self.battle.reset(
                    0, [[own, *others], others], 0, 0, None, None, [], forms=[forms, []], levels=[levels, []]
                )
                self._objections[card, form, level] = None
            except ValueError as error:
                self._objections[card, form, level] = str(error)
        return self._objections[card, form, level]
