"""Finds a snapshot's number for a kind of unit, by giving one number after another to a tower."""

import contextlib
import json
from typing import Any

from .snapshot import Snapshot, entity_rows

MOST_RECORDS = 4096
LAST_RECORDS = 16  # tower troops are loaded after every card and form
_units: dict[tuple[Any, int], str | None] = {}  # by the cards' fingerprint and the record


class UnitRecords:
    """It takes over a battle that has just begun. A build that names no units has none."""

    def __init__(self, battle: Any) -> None:
        self._battle, self._snapshot = battle, Snapshot(battle)
        self._cards = self._snapshot.settings["/cards_fingerprint"]
        self._names = json.loads(battle.unit_types_json()) if hasattr(battle, "unit_types_json") else []

    def _unit(self, record: int) -> str | None:
        """None where the engine has no such record, and empty for one that is no unit."""
        key = self._cards, record
        if key not in _units:
            _units[key] = None
            self._snapshot.set_tower_record(0, 1, record)
            with contextlib.suppress(ValueError):
                self._snapshot.load_into(self._battle)
                unit = entity_rows(self._battle)[1]["unit_type"]
                _units[key] = self._names[unit] if unit >= 0 else ""
        return _units[key]

    def _from_the_last(self) -> range:
        last, beyond = len(json.loads(self._battle.catalogue_json())), MOST_RECORDS
        while beyond - last > 1:
            middle = (last + beyond) // 2
            last, beyond = (last, middle) if self._unit(middle) is None else (middle, beyond)
        return range(last, -1, -1)

    def of_tower_troops(self) -> dict[str, int]:
        records = self._from_the_last()[:LAST_RECORDS] if self._names else ()
        return {name: record for record in records if (name := self._unit(record))}

    def find(self, unit: str, likely: int) -> int | None:
        records = (likely, *self._from_the_last()) if unit in self._names else ()
        return next((record for record in records if self._unit(record) == unit), None)
