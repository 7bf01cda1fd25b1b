"""Gives a battle's cards their weapons at their levels, and each entity of a table its own."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from parity.model import game
from parity.model.arms import Arms, Fighter, Kit, Weapon, kit_key, tower_key
from parity.model.cards import Card, CardTable
from parity.model.script import Play, Script
from parity.model.table import ABSENT, Entity, Table

ROLL_LENGTH, ROLL_SPEED = 10 * game.TILE, 200
VOLLEY_TICKS = 12  # from a volley's first wave to its last
AREA_TICKS = 130  # the longest that an area acts for, where its card does not say
PULSE_TICKS = 20  # for which a pulse still comes after its area has gone
# For a card that the arms lack: it may reach as far as any card, and may splash.
ANY_ATTACK = Weapon("attack", (), reach=12 * game.TILE, splash=2 * game.TILE, lasts=15)
ANY_SPELL = Weapon("cast", (), splash=3 * game.TILE, lasts=60)
USUAL_RADIUS = 600


def arms_of(cards: CardTable, script: Script) -> Arms:
    kits = {}
    for play in script.plays:
        card, forms = cards.cards.get(play.card), cards.kits.get(play.card)
        if card and forms and play.kind != "ability":
            kit, percent = forms.get(play.form, forms["base"]), card.percents[play.level]
            fighters = {name: _scaled(fighter, percent) for name, fighter in kit.fighters.items()}
            kits[kit_key(play.card, play.form, play.level)] = Kit(fighters, _spells(card, play.level))
    for side in (0, 1):
        towers = (
            (game.KING, game.KING, (script.king_levels or script.tower_levels)[side]),
            (game.PRINCESS, script.tower_troops[side], script.tower_levels[side]),
        )
        for tower, troop, level in towers:
            if troop in cards.towers:
                kits[tower_key(tower, side)] = Kit({tower: _tower(cards, troop, level)})
    return Arms(kits)


def _scaled(fighter: Fighter, percent: int) -> Fighter:
    weapons = []
    for weapon in fighter.weapons:
        amounts, on_towers = (
            tuple(a * percent // 100 for a in v) for v in (weapon.amounts, weapon.on_towers)
        )
        if weapon.tower_percent != 100:
            on_towers = tuple(math.ceil(amount * weapon.tower_percent / 100) for amount in amounts)
        weapons.append(replace(weapon, amounts=amounts, on_towers=on_towers, tower_percent=100))
    return replace(fighter, weapons=tuple(weapons), hp=fighter.hp * percent // 100)


def _tower(cards: CardTable, troop: str, level: int) -> Fighter:
    """A tower troop's damage rises as a tower's does or as a card's does, by the client, so it gets both."""
    fighter, princess = cards.towers[troop], cards.towers[game.PRINCESS].weapons[0].amounts[0]
    percents = {100 * cards.tower_blows[level] // princess}
    if troop not in game.TOWER_CARDS:
        percents.add(max(card.percents[level] for card in cards.cards.values() if card.levels[0] == 1))
    attack = fighter.weapons[0]
    amounts = tuple(sorted(attack.amounts[0] * percent // 100 for percent in percents))
    return replace(fighter, weapons=(replace(attack, amounts=amounts),))


def _spells(card: Card, level: int) -> tuple[Weapon, ...]:
    hit = card.hit
    if hit is None:
        return ()
    troop, tower, building = (tuple(ladder[level]) for ladder in (hit.troop, hit.tower, hit.building))
    spell = Weapon("cast", troop, tower, building if building != troop else (), splash=card.reach)
    if card.roll_start:
        thrown = card.roll_start // max(card.flight_speed, 1)
        width = card.reach or 2 * game.TILE
        return (replace(spell, splash=width, carry=ROLL_LENGTH, speed=ROLL_SPEED, delay=thrown, air=False),)
    if hit.strikes:
        return tuple(replace(spell, delay=strike) for strike in hit.strikes)
    if card.flight_speed:
        return (replace(spell, speed=card.flight_speed, lasts=VOLLEY_TICKS * card.volley),)
    if hit.instant and not card.lasts_ticks:
        return (spell,)
    return (replace(spell, lasts=(card.lasts_ticks or AREA_TICKS) + PULSE_TICKS),)


def fighters_of(table: Table, plays: Sequence[Play], arms: Arms | None) -> list[Fighter]:
    """For each entity. One that the arms lack gets an attack of the amount that the table shows, if it does."""
    kits = arms.kits if arms else {}
    played: dict[tuple[int, str], list[tuple[int, Kit]]] = defaultdict(list)
    for play in plays:
        if play.kind != "ability" and (kit := kits.get(kit_key(play.card, play.form, play.level))):
            played[play.side, play.card].append((play.tick, kit))
    births, full = table.seen_ticks[0].tolist(), table["max_hp"][table.bounds[:-1]].tolist()
    known = []
    for entity, born, hp in zip(table.entities, births, full, strict=True):
        theirs = [kit for tick, kit in reversed(played[entity.side, entity.card]) if tick <= born]
        tower = kits.get(tower_key(entity.card, entity.side))
        known.append(_fighter(entity, hp, [tower] if tower else theirs))
    shown = _shown_amounts(table) if None in known else {}
    return [
        fighter
        or Fighter(
            (replace(ANY_ATTACK, amounts=shown.get(_sort(entity), ())),),
            radius=game.TOWER_RADII.get(entity.card, USUAL_RADIUS),
        )
        for entity, fighter in zip(table.entities, known, strict=True)
    ]


def _fighter(entity: Entity, hp: int, kits: Sequence[Kit]) -> Fighter | None:
    """Its full hp tells its level and its name tells its kind; failing those, it is the latest play's."""
    options = [(name, fighter) for kit in kits for name, fighter in kit.fighters.items()]

    def unlike(option: tuple[str, Fighter]) -> tuple[bool, bool]:
        return option[0] != entity.unit, option[1].hp != hp

    return min(options, key=unlike)[1] if options else None


def _sort(entity: Entity) -> tuple[int, str, str | None]:
    return entity.side, entity.card, entity.unit


def _shown_amounts(table: Table) -> dict[tuple[int, str, str | None], tuple[int, ...]]:
    """For each sort of attacker, what its targets most often lose while nothing else attacks them."""
    rows = np.flatnonzero((table.target_row >= 0) & np.isin(table["state"], (game.ATTACKING, ABSENT)))
    aimed, hp = table.target_row[rows], table["hp"].astype(np.int64)
    lost = np.where((np.diff(table.entity, append=-1) == 0) & (hp > 0), hp - np.roll(hp, -1), 0)
    lone = (np.bincount(aimed, minlength=len(table))[aimed] == 1) & (lost[aimed] <= hp[aimed])
    lone &= lost[aimed] > hp[aimed] // 100 + 2  # more than decay
    losses: dict[tuple[int, str, str | None], Counter[int]] = defaultdict(Counter)
    for entity, amount in zip(table.entity[rows[lone]].tolist(), lost[aimed[lone]].tolist(), strict=True):
        losses[_sort(table.entities[entity])][amount] += 1
    return {sort: (counts.most_common(1)[0][0],) for sort, counts in losses.items()}
