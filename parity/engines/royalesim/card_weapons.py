"""Reads from royalesim's card data how each unit deals its damage."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from parity.engines.royalesim.card_damage import Json, blows, longest_reach, records_in, ticks
from parity.model import game
from parity.model.arms import Fighter, Kit, SideEffect, Trigger, Weapon
from parity.model.cards import Card
from parity.model.script import Form

LEAP_TICKS = 10  # the most that one leap of a chain takes
PARRY_REACH = 2 * game.TILE  # the longest melee range, with the attacker's body
# What a card's data holds if it has that effect. The engine draws only for a delayed shot and for summoned souls.
SIDE_EFFECTS: dict[SideEffect, str] = {
    "knockback": r"push|attract|drag",
    "status": r"buff|stun|snare|freeze|heal",
    "chance": r"random_delay_ms|soul_summon",
}


def read_kits(
    data: Json, cards: dict[str, Card], linked: Callable[[Json], list[Json]]
) -> dict[str, dict[Form, Kit]]:
    """The kit of each form of each card. `linked` gives a row with all the records that it leads to."""
    kits: dict[str, dict[Form, Kit]] = {}
    plain = {row["name"]: row for row in data["cards"]}
    tables: dict[Form, str] = {"base": "cards", "ev1": "evolutions", "hero": "hero_forms"}
    for form, table in tables.items():
        for row in data.get(table) or []:
            if card := cards.get(row.get("form_of") or row["name"]):
                kits.setdefault(card.name, {})[form] = _kit(row, plain[card.name], card, data, linked(row))
    return kits


def read_towers(data: Json, troops: list[str]) -> dict[str, Fighter]:
    rows = [*data["towers"], *(data["units"][name] for name in troops if name in data["units"])]
    return {row["name"]: _fighter(row, data) for row in rows}


def _kit(row: Json, plain: Json, card: Card, data: Json, linked: list[Json]) -> Kit:
    records = {unit.name: data["units"].get(unit.name, {}) for unit in card.units}
    if main := row.get("summon_character"):
        # A card's row repeats its main unit's, and adds what the play and the form bring.
        own = records.pop(main, {}) | {key: value for key, value in row.items() if value}
        # A table may name a form's unit as the plain card's.
        name = plain.get("summon_character") or main
        records.pop(name, None)
        records = {name: own, **records}
    riders = riders_of(records)
    fighters = {name: replace(_fighter(r, data), rides=name in riders) for name, r in records.items()}
    if fighters:
        first, fighter = next(iter(fighters.items()))
        special = _special(linked, [weapon for one in fighters.values() for weapon in one.weapons])
        fighters[first] = replace(fighter, weapons=(*fighter.weapons, *special))
    fields = (
        str(value) if key == "kind" else key
        for record in records_in(linked)
        for key, value in record.items()
        if value and not key.lower().startswith(("ignore", "no_"))
    )
    words = " ".join(fields)
    return Kit(fighters, side_effects=tuple(e for e, sign in SIDE_EFFECTS.items() if re.search(sign, words)))


def _special(rows: list[Json], weapons: list[Weapon]) -> list[Weapon]:
    """One more weapon for the damage that the rows name and that none of these deals, if there is any."""
    named = {amount for weapon in weapons for amount in (*weapon.amounts, *weapon.on_towers)}
    others = tuple(amount for amount in blows(rows) if amount not in named)
    return [Weapon("special", others, reach=longest_reach(rows))] if others else []


def riders_of(records: dict[str, Json]) -> set[str]:
    """The units that those carry."""
    spawners = [record.get("spawner") or {} for record in records.values()]
    return {spawner["character"] for spawner in spawners if spawner.get("attach")}


def _fighter(unit: Json, data: Json) -> Fighter:
    later = data["units"].get((unit.get("transform_at_hp") or {}).get("into"), {})
    weapons = [*_weapons(unit, data), *_weapons(later, data)]
    weapons += _special([unit], weapons)
    return Fighter(
        weapons=tuple(dict.fromkeys(weapons)),
        hp=unit.get("hitpoints") or 0,
        radius=unit.get("collision_radius_milli") or 0,
        flying=bool(unit.get("flying_height")),
        lifetime=ticks(unit.get("lifetime_ms") or later.get("lifetime_ms")),
        fuse=ticks(unit.get("kamikaze_time_ms")),
        kamikaze=bool(unit.get("kamikaze") or later.get("kamikaze")),
        hatches=_hatches(unit),
    )


def _hatches(unit: Json) -> int | None:
    spawner = unit.get("spawner") or {}
    if spawner.get("limit") == 1:
        return ticks(spawner.get("start_time_ms"))
    return 0 if (unit.get("spawn_pathfind") or {}).get("morph") else None


def _linked(value: Any, table: Json) -> Json:
    """A record that is given in place, or by its name."""
    return dict(table.get(value, {}) if isinstance(value, str) else value or {})


def _weapons(unit: Json, data: Json) -> Iterator[Weapon]:
    shots, areas = data["projectiles"], data["area_effect_objects"]
    if attack := _attack(unit, shots):
        yield attack
        if charged := (unit.get("charge") or {}).get("damage_special"):
            yield replace(attack, trigger="dash", amounts=(charged,))
    if (dash := unit.get("dash") or {}).get("damage"):
        yield replace(_blast("dash", dash), reach=unit.get("range_milli") or 0, air=False)
    if reflect := unit.get("reflected_attack"):
        yield replace(
            _blast("reflect", reflect), on_towers=(reflect.get("crown_tower_damage") or reflect["damage"],)
        )
    if unit.get("parry"):
        yield Weapon("reflect", (), splash=PARRY_REACH, air=False)
    bomb = data["units"].get((unit.get("death_spawn") or {}).get("character"), {})
    if unit.get("death_damage"):
        yield _death_damage(unit)
    if bomb.get("death_damage") and not bomb.get("hitpoints"):
        yield replace(_death_damage(bomb), delay=ticks(bomb.get("deploy_time_ms")))
    blasts: list[tuple[Trigger, Json]] = [
        ("death", _linked(unit.get("death_spawn_projectile"), shots)),
        ("death", _linked(unit.get("death_area_effect"), areas)),
        ("landing", _linked(unit.get("deploy_projectile"), shots)),
        ("landing", _linked(unit.get("deploy_area_effect"), areas)),
        ("landing", _linked(unit.get("spawn_area_object"), areas)),
    ]
    for trigger, record in blasts:
        if (record.get("damage") or 0) > 0:
            lasts = ticks(unit.get("deploy_time_ms")) if trigger == "landing" else 0
            yield replace(_blast(trigger, record), lasts=lasts)


def _blast(trigger: Trigger, record: Json) -> Weapon:
    return Weapon(
        trigger,
        (record["damage"],),
        tower_percent=record.get("crown_tower_damage_percent") or 100,
        splash=record.get("radius_milli") or 0,
        around_holder=True,
    )


def _death_damage(unit: Json) -> Weapon:
    return _blast(
        "death", {"damage": unit["death_damage"], "radius_milli": unit.get("death_damage_radius_milli")}
    )


def _attack(unit: Json, shots: Json) -> Weapon | None:
    raw = unit.get("raw") or {}
    # Where the first of a volley is a shot of its own, the others are only for show.
    leading = _linked(raw.get("CustomFirstProjectile"), shots)
    shot = unit.get("projectile") or {}
    for_show = bool(leading) and not shot.get("damage")
    shot = leading if for_show else shot
    shrapnel = shot.get("spawn_projectile") or {}
    last = shrapnel or shot
    damage = last.get("damage") or unit.get("damage")
    if not damage or damage < 0:
        return None
    ramp = unit.get("variable_damage") or {}
    amounts = {damage, ramp.get("damage2"), ramp.get("damage3"), *blows([unit.get("combo") or {}])}
    pierces = last.get("projectile_radius_milli") and last.get("projectile_range_milli")
    leaps = max((shot.get("chained_hit_count") or 0) - 1, 0)
    volley = 1 if for_show else raw.get("MultipleProjectiles") or 1
    targets = raw.get("MultipleTargets") or 1
    reach = unit.get("range_milli") or 0
    return Weapon(
        "attack",
        tuple(sorted(amount for amount in amounts if amount)),
        tower_percent=min(r.get("crown_tower_damage_percent") or 100 for r in (unit, last)),
        reach=reach,
        splash=(last["projectile_radius_milli"] if pierces else last.get("radius_milli"))
        or unit.get("area_damage_radius_milli")
        or (reach + game.TILE // 2 if targets > 1 else 0),
        around_holder=bool(unit.get("self_as_aoe_center") or targets > 1),
        carry=last["projectile_range_milli"] + (reach if shrapnel else 0) if pierces else 0,
        chain=min(leaps, 2) * (shot.get("chained_hit_radius_milli") or 0),
        speed=shot.get("speed") or 0,
        period=ticks(unit.get("hit_speed_ms")),
        delay=max(ticks(unit.get("hit_speed_ms")) - ticks(unit.get("load_time_ms")), 0),
        lasts=ticks(shot.get("pingpong_visual_time_ms") or shot.get("random_delay_ms")) + leaps * LEAP_TICKS,
        pellets=max(shrapnel.get("spawn_count") or 1, volley, targets),
        air=bool(unit.get("attacks_air") or last.get("aoe_to_air")),
        ground=bool(unit.get("attacks_ground") or last.get("aoe_to_ground")),
    )
