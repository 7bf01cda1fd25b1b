"""Reduces royalesim's card data to the CardTable that splits recordings."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fnv_c
import msgspec

from parity.engines.royalesim.card_areas import read_areas
from parity.engines.royalesim.card_damage import Json, hastens, scaled, spell_hit, ticks
from parity.engines.royalesim.card_weapons import read_kits, read_towers, riders_of
from parity.model import game
from parity.model.cards import Card, CardTable, Layout, Unit
from parity.model.script import Form

LEVELS = range(game.MAX_LEVEL + 1)
EVOLVED_IDS, HERO_IDS, TROOP_IDS = 13_000_000, 203_000_000, 26_000_000
# An early troop's hero has its card's row in the hero class. Later cards take the rows that were left free.
EARLY_TROOPS = 76
HERO_ROWS = {"Berserker": 76, "Tombstone": 88, "BarbLog": 107}
LINKED = ("units", "projectiles", "area_effect_objects", "buffs")
ELUSIVE = ("hides_when_not_attacking", "dash", "triggered_dash", "idle_buff", "parry")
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
NOT_OWN = {"ignore_buffs", "IgnoreBuff", "multipliers"}  # fields that name what other cards bring


class CardData(msgspec.Struct):
    """The royalesim adapter's answer to `card_table`."""

    text: str
    catalogue: dict[str, Json]
    units: dict[str, list[list[tuple[str, str, int]]]]  # by card and level: role, name, hp
    tower_hp: list[tuple[int, int]]
    tower_troops: dict[str, list[int]] = {}  # full hp by level


def read_card_table(source: CardData) -> CardTable:
    data: Json = msgspec.json.decode(source.text)
    for form in data.get("hero_forms") or []:  # a hero carries its own rows
        for name, rows in (form.get("tables") or {}).items():
            data[name] = {**rows, **data.get(name, {})}
    listed = tomllib.loads(Path(__file__).with_name("card_ids.toml").read_text(encoding="utf-8"))
    ids = {name: int(number) for number, name in listed.items()}
    cards = {row["name"]: _card(row, data, source, ids.get(row["name"])) for row in data["cards"]}
    tower_hp = {name: [hp[k] for hp in source.tower_hp] for k, name in enumerate(game.TOWER_CARDS)}
    return CardTable(
        hash=f"{fnv_c.fnv1a_64(source.text.encode()):016x}",
        cards=cards,
        families={name: unit["hitpoints"] for name, unit in data["units"].items() if unit.get("hitpoints")},
        tower_hp=tower_hp,
        tower_troops=source.tower_troops,
        kits=read_kits(data, cards, lambda row: _linked_records(row, data)),
        towers=read_towers(data, list(source.tower_troops)),
    )


def _names(value: Any, skipped: set[str]) -> Iterator[str]:
    if isinstance(value, str):
        yield value.rpartition(":")[2]
    elif isinstance(value, list):
        for item in value:
            yield from _names(item, skipped)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in skipped:
                yield from _names(item, skipped)


def _reachable(rows: list[Json], data: Json, skipped: set[str] = NOT_SPAWNS) -> list[str]:
    """Every name that the rows lead to, through any chain of units, shots, areas and buffs."""
    tables = [data[name] for name in LINKED]
    found = dict.fromkeys(name for row in rows for name in _names(row, skipped))
    pending = list(found)
    while pending:
        name = pending.pop()
        more = [
            n for table in tables if name in table for n in _names(table[name], skipped) if n not in found
        ]
        found |= dict.fromkeys(more)
        pending += dict.fromkeys(more)
    return list(found)


def _linked_records(row: Json, data: Json) -> list[Json]:
    """A card's row, and the records of all that it can bring onto the board."""
    named = _reachable([row], data, NOT_SPAWNS | NOT_OWN)
    return [row, *(data[table][name] for name in named for table in LINKED if name in data[table])]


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
        if base := data["units"].get(name, {}).get("hitpoints"):
            hp.setdefault(name, scaled(base, row))
    records = {name: data["units"].get(name, {}) for name in hp}
    riders = riders_of(records)
    return [
        Unit(
            name=name,
            played=name in played,
            main=name in main,
            building=record.get("source_table") == "buildings",
            family=record.get("hitpoints") or 0,
            hp=hp[name],
            deploy_ticks=ticks(record.get("deploy_time_ms")),
            speed=record.get("speed") or 0,
            step=_step(record),
            lifetime_ticks=ticks(record.get("lifetime_ms")),
            flying=bool(record.get("flying_height")),
            radius=record.get("collision_radius_milli") or 0,
            shielded=bool(record.get("shield_hitpoints")),
            elusive=name in riders or any(map(record.get, ELUSIVE)),
            spawns=_at_once(record.get("spawner") or {}),
            leaves=(record.get("death_spawn") or {}).get("count") or 0,
        )
        for name, record in records.items()
    ]


def _at_once(spawner: Json) -> int:
    return 1 if spawner.get("interval_ms") else spawner.get("number") or 0


def _step(unit: Json) -> int:
    moves = unit.get("stop_movement_after_ms") or 1
    return int((unit.get("speed") or 0) * (moves + (unit.get("wait_ms") or 0)) // moves)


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
        stagger_ticks=ticks(row.get("summon_deploy_delay_ms") or row.get("summon_deploy_delay_second_ms")),
    )


def _schedule(area: Json) -> list[tuple[int, int, int]]:
    if (area.get("projectile") or {}).get("spawn_character"):  # it drops one unit on its point
        return (
            [(ticks(area.get("spawn_initial_delay_ms")), 0, 0)] if area.get("spawn_initial_delay_ms") else []
        )
    return sorted(
        (ticks(entry["delay_ms"]), entry["x"]["offset_milli"], entry["y"]["offset_milli"])
        for entry in (area.get("schedule") or {}).get("entries", [])
        if entry.get("spawn_type") == "CharacterType" and "x" in entry
    )


def _card(row: Json, data: Json, source: CardData, number: int | None) -> Card:
    name = row["name"]
    evolved, heroes = (
        [f for f in data.get(k) or [] if f["form_of"] == name] for k in ("evolutions", "hero_forms")
    )
    ids: dict[Form, int] = {"base": number} if number else {}
    if evolved:
        ids["ev1"] = EVOLVED_IDS + evolved[0]["spells_evolved_row"]
    if heroes and number and (name in HERO_ROWS or number - TROOP_IDS < EARLY_TROOPS):
        ids["hero"] = HERO_IDS + HERO_ROWS.get(name, number - TROOP_IDS)
    entry = source.catalogue.get(name, {})
    spell, shot = row.get("spell") or {}, row.get("projectile") or {}
    area = spell.get("area_effect_object") or {}
    entry_area = data["area_effect_objects"].get(row.get("deploy_spawn_area"), {})
    units = _units(row, evolved + heroes, data, source.units.get(name, []))
    pulses = area.get("buff") and ticks(area.get("hit_speed_ms")) > 1
    is_spell = row["kind"] == "spell"
    ability: Json = next((r["ability"] for r in (*heroes, row) if r.get("ability")), {})
    areas = data["area_effect_objects"]
    as_troop = bool(spell.get("summon") and units)
    rarity = data["rarities"].get(row.get("rarity"), {"relative_level": 0, "level_count": game.MAX_LEVEL})
    throws_nothing = is_spell and not (as_troop or shot.get("speed") or _schedule(area))
    form_rows: dict[Form, list[Json]] = {"base": [row], "ev1": evolved}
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
        event=bool(row.get("not_visible")),
        button_cost=entry.get("hero") or (row.get("ability") or {}).get("mana_cost") or 0,
        button_charges=ability.get("max_charges") or 0,
        button_ticks=ticks(ability.get("cast_ms")),
        variants=[list(source.catalogue)[variant[1]] for variant in entry.get("variants") or []],
        entry_ticks=max(ticks(entry_area.get("spawn_interval_ms")) - 1, 0),
        deploy_delay=int(bool(row.get("deploy_area_effect"))),
        tunnel_speed=(row.get("spawn_pathfind") or {}).get("speed", 0),
        flight_speed=(shot.get("speed") or 0) if is_spell else 0,
        volley=bool(spell.get("multiple_projectiles")),
        roll_start=(shot.get("min_distance_milli") or 0) if is_spell else 0,
        lasts_ticks=ticks(area["life_duration_ms"]) if pulses else 0,
        schedule=_schedule(area),
        hit=spell_hit(
            row, [areas[n] for n in _reachable([spell], data) if n in areas and n != area.get("name")]
        )
        if is_spell and not as_troop
        else None,
        areas={
            form: read_areas(found[0]["spell"], data)
            for form, found in form_rows.items()
            if found and throws_nothing and (area or spell.get("summon"))
        },
        levels=(rarity["relative_level"] + 1, rarity["relative_level"] + rarity["level_count"]),
        percents=scaled(100, row),
        hastens=any(hastens(_linked_records(form, data)) for form in (row, *evolved, *heroes)),
        reach=spell.get("radius_milli")
        or row.get("area_damage_radius_milli")
        or area.get("radius_milli")
        or 0,
        anywhere=bool(row.get("can_deploy_on_enemy_side") or spell.get("can_deploy_on_enemy_side")),
        as_troop=as_troop,
    )
