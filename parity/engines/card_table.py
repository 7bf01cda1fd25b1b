"""Reduces royalesim's card data to the CardTable that splits recordings."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fnv_c
import msgspec

from parity.model import game
from parity.model.cards import Card, CardTable, Layout, Unit
from parity.model.script import Form

Json = dict[str, Any]
LEVELS = range(game.MAX_LEVEL + 1)
EVOLVED_IDS, HERO_IDS, TROOP_IDS = 13_000_000, 203_000_000, 26_000_000
# A troop's hero has its card's row in the hero class. Of the other heroes, only this row is known.
HERO_ROWS = {"Tombstone": 88}
# Fields that name a unit without putting it down.
NOT_SPAWNS = {
    "name",
    "display_name",
    "raw",
    "overlays",
    "tables",
    "form_of",
    "cloned_version",
    "level_scaling",
}


class Source(msgspec.Struct):
    """The royalesim adapter's answer to `card_table`."""

    text: str
    catalogue: dict[str, Json]
    units: dict[str, list[list[tuple[str, str, int]]]]  # by card and level: role, name, hp
    tower_hp: list[tuple[int, int]]


def read_card_table(source: Source) -> CardTable:
    data: Json = msgspec.json.decode(source.text)
    for form in data.get("hero_forms") or []:  # a hero carries its own rows
        for name, rows in (form.get("tables") or {}).items():
            data[name] = {**rows, **data.get(name, {})}
    listed = tomllib.loads(Path(__file__).with_name("card_ids.toml").read_text(encoding="utf-8"))
    ids = {name: int(number) for number, name in listed.items()}
    cards = {row["name"]: _card(row, data, source, ids.get(row["name"])) for row in data["cards"]}
    return CardTable(
        hash=f"{fnv_c.fnv1a_64(source.text.encode()):016x}",
        cards=cards,
        families={name: unit["hitpoints"] for name, unit in data["units"].items() if unit.get("hitpoints")},
        tower_hp={name: [hp[k] for hp in source.tower_hp] for k, name in enumerate(game.TOWER_CARDS)},
    )


def _ticks(milliseconds: int | None) -> int:
    return (milliseconds or 0) // game.TICK_MS


def _scaled(base: int | None, row: Json) -> list[int]:
    ladder = row.get("level_scaling") or {}
    percents, first = ladder.get("multiplier_percent_by_level", []), ladder.get("base_level", 1)
    return [(base or 0) * percents[n - first] // 100 if 0 <= n - first < len(percents) else 0 for n in LEVELS]


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.rpartition(":")[2]
    elif isinstance(value, list):
        for item in value:
            yield from _names(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in NOT_SPAWNS:
                yield from _names(item)


def _reachable(rows: list[Json], data: Json) -> list[str]:
    """Every unit with hp that the rows lead to, through any chain of units, shots, areas and buffs."""
    tables = [data[name] for name in ("units", "projectiles", "area_effect_objects", "buffs")]
    found = dict.fromkeys(name for row in rows for name in _names(row))
    pending = list(found)
    while pending:
        name = pending.pop()
        more = [n for table in tables if name in table for n in _names(table[name]) if n not in found]
        found |= dict.fromkeys(more)
        pending += dict.fromkeys(more)
    return [name for name in found if data["units"].get(name, {}).get("hitpoints")]


def _units(
    row: Json, forms: list[Json], data: Json, by_level: list[list[tuple[str, str, int]]]
) -> list[Unit]:
    """The engine's own list gives hp under the client's settings; the table adds the units of the forms."""
    played = {
        n
        for r in (row, *forms)
        for n in (r.get("summon_character"), (r.get("second_summon") or {}).get("character"))
    }
    main = {r.get("summon_character") for r in (row, *forms)}
    hp: dict[str, list[int]] = {}
    for level, units in enumerate(by_level):
        for role, name, points in units:
            hp.setdefault(name, [0] * len(LEVELS))[level] = points
            if role in ("own", "second_summon"):
                played.add(name)
            if role == "own":
                main.add(name)
    for name in _reachable([row, *forms], data):
        hp.setdefault(name, _scaled(data["units"][name]["hitpoints"], row))
    records = {name: data["units"].get(name, {}) for name in hp}
    return [
        Unit(
            name=name,
            played=name in played,
            main=name in main,
            building=record.get("source_table") == "buildings",
            family=record.get("hitpoints") or 0,
            hp=hp[name],
            deploy_ticks=_ticks(record.get("deploy_time_ms")),
            speed=record.get("speed") or 0,
            lifetime_ticks=_ticks(record.get("lifetime_ms")),
            flying=bool(record.get("flying_height")),
        )
        for name, record in records.items()
    ]


def _layout(row: Json) -> Layout:
    members = row.get("summon_members") or []
    # Units that an area puts down stand where its actions say, not in a formation.
    second = 0 if row.get("deploy_spawn_area") else (row.get("second_summon") or {}).get("count", 0)
    return Layout(
        count=len(members) or row.get("count") or 1,
        second=0 if members else second,
        radius=row.get("summon_radius_milli")
        or row.get("spawn_radius_milli")
        or row.get("collision_radius_milli")
        or 0,
        width=row.get("summon_width_milli") or 0,
        turn=row.get("spawn_angle_shift_deg") or 0,
        offsets=[(-member["offset_x_milli"], -member["offset_y_milli"]) for member in members],
        stagger_ticks=_ticks(row.get("summon_deploy_delay_ms") or row.get("summon_deploy_delay_second_ms")),
    )


def _card(row: Json, data: Json, source: Source, number: int | None) -> Card:
    name = row["name"]
    evolved, heroes = (
        [f for f in data.get(k) or [] if f["form_of"] == name] for k in ("evolutions", "hero_forms")
    )
    ids: dict[Form, int] = {"base": number} if number else {}
    if evolved:
        ids["ev1"] = EVOLVED_IDS + evolved[0]["spells_evolved_row"]
    if heroes and number and (name in HERO_ROWS or number - TROOP_IDS < 1_000_000):
        ids["hero"] = HERO_IDS + HERO_ROWS.get(name, number - TROOP_IDS)
    entry = source.catalogue.get(name, {})
    spell, shot = row.get("spell") or {}, row.get("projectile") or {}
    area = spell.get("area_effect_object") or {}
    spawns = [
        e for e in (area.get("schedule") or {}).get("entries", []) if e.get("spawn_type") == "CharacterType"
    ]
    entry_area = data["area_effect_objects"].get(row.get("deploy_spawn_area"), {})
    units = _units(row, evolved + heroes, data, source.units.get(name, []))
    pulses = area.get("buff") and _ticks(area.get("hit_speed_ms")) > 1
    is_spell = row["kind"] == "spell"
    return Card(
        name=name,
        display=row.get("display_name") or name,
        kind=row["kind"],
        elixir=row.get("elixir") or 0,
        ids=ids,
        units=units,
        layout=_layout(row),
        evolution_cycle=entry.get("evo_cycle") or 0,
        champion=bool(entry.get("champion")),
        button_cost=entry.get("hero") or (row.get("ability") or {}).get("mana_cost") or 0,
        variants=[list(source.catalogue)[variant[1]] for variant in entry.get("variants") or []],
        entry_ticks=max(_ticks(entry_area.get("spawn_interval_ms")) - 1, 0),
        deploy_delay=int(bool(row.get("deploy_area_effect"))),
        tunnel_speed=(row.get("spawn_pathfind") or {}).get("speed", 0),
        flight_speed=(shot.get("speed") or 0) if is_spell else 0,
        volley=bool(spell.get("multiple_projectiles")),
        roll_start=(shot.get("min_distance_milli") or 0) if is_spell else 0,
        lasts_ticks=_ticks(area["life_duration_ms"]) if pulses else 0,
        schedule=sorted(
            (_ticks(e["delay_ms"]), e["x"]["offset_milli"], e["y"]["offset_milli"])
            for e in spawns
            if "x" in e
        ),
        damage=_scaled(row["damage"], row) if is_spell and row.get("damage") else [],
        reach=row.get("area_damage_radius_milli")
        or spell.get("radius_milli")
        or area.get("radius_milli")
        or 0,
        anywhere=bool(row.get("can_deploy_on_enemy_side") or spell.get("can_deploy_on_enemy_side")),
        as_troop=bool(spell.get("summon") and units),
    )
