"""Reads from royalesim's card data how a spell that throws nothing acts on those who stand in it."""

import math
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from parity.engines.royalesim.card_damage import Json, pulse, ticks
from parity.model import game
from parity.model.cards import Area


def read_areas(spell: Json, data: Json) -> list[Area]:
    if area := spell.get("area_effect_object"):
        return list(_with_children(area, 0, data))
    bottle = data["units"].get(spell["summon"]["character"], {})  # a Rage stands for a moment, then bursts
    area = data["area_effect_objects"].get(bottle.get("death_area_effect"))
    return list(_with_children(area, ticks(bottle.get("deploy_time_ms")), data)) if area else []


def _with_children(row: Json, start: int, data: Json) -> Iterator[Area]:
    """An area that another makes acts from the tick after. One that is due as its maker ends never comes."""
    if row.get("strike_area"):
        yield _selector(row, row["strike_area"])
    elif row.get("radius_milli") and (row.get("hits_ground") or row.get("hits_air")):
        yield _area(row, start)
    entries = (row.get("schedule") or {}).get("entries", [])
    children = [(entry.get("spawn"), ticks(entry.get("delay_ms"))) for entry in entries]
    for name, delay in [(row.get("spawn_area_effect_object"), 0), *children]:
        if name in data["area_effect_objects"] and delay < ticks(row["life_duration_ms"]):
            yield from _with_children(data["area_effect_objects"][name], start + delay + 1, data)


def _held_by(area: Area, buff: Json, milliseconds: int | None) -> Area:
    """The area with what a buff does to those who carry it."""
    speed, hits = buff.get("speed_multiplier_raw") or 0, buff.get("hit_frequency_ms") or 0
    makes: Literal["copy", "heir"] | None = "heir" if buff.get("death_spawn") else area.makes
    return replace(
        area,
        # A buff that its area controls goes as soon as its unit is outside.
        holds=1 if buff.get("controlled_by_parent") else ticks(milliseconds),
        hurts=area.hurts or bool(buff.get("damage_per_second")),
        heals=pulse(buff, "heal_per_second"),
        period=max(ticks(hits), area.period),
        in_step=bool(buff.get("hit_tick_from_source")),
        pace=100 + speed if speed < 0 else speed or area.pace,
        pull=buff.get("attract_percentage") or 0,
        makes=makes,
    )


def _area(row: Json, start: int) -> Area:
    life, interval = row["life_duration_ms"], max(row.get("hit_speed_ms") or 0, 0)
    shot, capped = row.get("projectile") or {}, row.get("cap_buff_time_to_area_effect_time")
    if shot:
        scans = [math.ceil(time / game.TICK_MS) for time in range(interval, life + 1, interval)]
    elif interval:
        # A table that gives no offset is from before the game had them; these are client 16.402's.
        waits = not (capped or start or row.get("only_own_troops"))
        first = start + ticks(row.get("hit_speed_offset_ms") or interval * waits)
        scans = list(range(first, start + ticks(life) + waits, ticks(interval)))
    else:
        scans = [start]
    area = Area(
        radius=row["radius_milli"],
        scans=scans,
        ends=scans[-1] + ticks(interval) + 1 if capped else 0,
        own=bool(row.get("only_own_troops")),
        air=bool(row.get("hits_air")),
        buildings=not row.get("ignore_buildings"),
        hurts=bool(row.get("damage") or shot.get("damage")),
        picks=bool(row.get("hit_biggest_targets")),
        makes="copy" if row.get("clone") else None,
    )
    buffs = [(row.get("buff"), row.get("buff_time_ms")), (shot.get("target_buff"), shot.get("buff_time_ms"))]
    buffs += [(e.get("buff"), e.get("spawn_time_ms")) for e in (row.get("on_hit") or {}).get("entries", [])]
    for buff, milliseconds in buffs:
        if buff and not buff.get("clone"):
            area = _held_by(area, buff, milliseconds)
    return area


def _selector(row: Json, rule: Json) -> Area:
    """Vines catch the three with most hp. A Void strikes all, and harder the fewer they are."""
    start = rule.get("start_delay_ms") or 0
    if tiers := rule.get("tiers"):
        times = range(start + rule["first_hit_delay_ms"], row["life_duration_ms"], rule["hit_frequency_ms"])
        area = Area(
            radius=rule["detection_radius_milli"],
            scans=list(map(ticks, times)),
            tiers=rule["max_units_per_list"],
        )
        return _held_by(area, tiers[0]["buff"], tiers[0]["time_ms"])
    scans = [ticks(start + offset) for offset in rule["catch_offsets_ms"]]
    area = Area(radius=rule["radius_milli"], scans=scans, picks=True)
    return _held_by(area, rule["options"][0], rule["option_time_ms"][0])
