"""Reads from royalesim's card data what damage a card can deal, and when a spell deals it."""

import math
from collections.abc import Iterator
from typing import Any

from parity.model import game
from parity.model.cards import Hit

Json = dict[str, Any]
NOT_AMOUNTS = ("percent", "_pct", "_raw", "_ms", "_milli", "reduction", "multiplier")
NOT_FACTS = ("raw", "overlays", "level_scaling")


def ticks(milliseconds: int | None) -> int:
    return (milliseconds or 0) // game.TICK_MS


def scaled(base: int | None, row: Json) -> list[int]:
    """A figure by level, on a card's ladder; 0 where it has no such level."""
    ladder = row.get("level_scaling") or {}
    percents, first = ladder.get("multiplier_percent_by_level", []), ladder.get("base_level", 1)
    return [
        (base or 0) * percents[level - first] // 100 if 0 <= level - first < len(percents) else 0
        for level in range(game.MAX_LEVEL + 1)
    ]


def records_in(value: Any) -> Iterator[Json]:
    """A record, and all those that it holds."""
    if isinstance(value, dict):
        yield value
        value = [item for key, item in value.items() if key not in NOT_FACTS]
    for item in value if isinstance(value, list) else ():
        if isinstance(item, dict | list):
            yield from records_in(item)


def pulse(buff: Json, rate: str = "damage_per_second") -> int:
    """A frequency of -1 stands for a single hit, of the whole amount."""
    return int((buff.get(rate) or 0) * (max(buff.get("hit_frequency_ms") or 0, 0) or 1000) // 1000)


def blows(rows: list[Json]) -> list[int]:
    """Every amount of damage that the rows name, before its level scales it."""
    amounts = set()
    for record in records_in(rows):
        for key, value in record.items():
            if value and "damage" in key and not any(part in key for part in NOT_AMOUNTS):
                values = [pulse(record)] if key == "damage_per_second" else value
                amounts |= {v for v in (values if isinstance(values, list) else [values]) if type(v) is int}
    return sorted(amount for amount in amounts if amount > 0)


def longest_reach(rows: list[Json]) -> int:
    """The longest range that the rows name, and the shrapnel and the widest blast beyond it."""
    lengths = [(key, v) for record in records_in(rows) for key, v in record.items() if type(v) is int]
    ranges = [v for key, v in lengths if key.endswith("range_milli") and "sight" not in key]
    shrapnel = [v for key, v in lengths if key == "projectile_range_milli"]
    blasts = [v for key, v in lengths if key.endswith("radius_milli")]
    return sum(max(part, default=0) for part in (ranges, shrapnel, blasts))


def hastens(rows: list[Json]) -> bool:
    return any((record.get("speed_multiplier_raw") or 0) > 100 for record in records_in(rows))


def spell_hit(row: Json, linked: list[Json]) -> Hit | None:
    """`linked` holds the shots, areas and buffs that the spell's row names."""
    area = row["spell"].get("area_effect_object") or {}
    records = list(records_in([row["spell"], row.get("projectile"), linked]))
    pulses = [record for record in records if (record.get("damage_per_second") or 0) > 0]
    dealers = pulses or [record for record in records if record.get("damage")]
    if not dealers or area.get("only_own_troops"):
        return None
    troop = [scaled(pulse(dealer) if pulses else dealer["damage"], row) for dealer in dealers]
    tower = [_on_towers(dealer, amounts, row) for dealer, amounts in zip(dealers, troop, strict=True)]
    percent = dealers[0].get("building_damage_percent") or 100
    return Hit(
        troop=_by_level(troop),
        building=_by_level([[amount * percent // 100 for amount in amounts] for amounts in troop]),
        tower=_by_level(tower),
        instant=dealers == [area],
    )


def _on_towers(dealer: Json, amounts: list[int], row: Json) -> list[int]:
    fixed = dealer.get("tower_damage") or dealer.get("crown_tower_damage_per_hit")
    percent = dealer.get("crown_tower_damage_percent") or 100
    return scaled(fixed, row) if fixed else [math.ceil(amount * percent / 100) for amount in amounts]


def _by_level(ladders: list[list[int]]) -> list[list[int]]:
    return [sorted(set(amounts) - {0}) for amounts in zip(*ladders, strict=True)]
