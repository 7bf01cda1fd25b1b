"""Tells which of a battle's fighters each entity of a table is, and which spells its plays cast."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from parity.model import game
from parity.model.arms import Arms, Fighter, Kit, Weapon, kit_key, tower_key
from parity.model.script import Play
from parity.model.table import ABSENT, Entity, Table

# For a card that the arms lack: it may reach as far as any card, and may splash.
ANY_ATTACK = Weapon("attack", (), reach=12 * game.TILE, splash=2 * game.TILE, lasts=15)
ANY_SPELL = Weapon("cast", (), splash=3 * game.TILE, lasts=60)


def kit_of(play: Play, arms: Arms | None) -> Kit | None:
    """What a play puts on the board."""
    if arms is None or play.kind == "ability":
        return None
    return arms.kits.get(kit_key(play.card, play.form, play.level))


def fighters_of(table: Table, plays: Sequence[Play], arms: Arms | None) -> list[Fighter]:
    """For each entity. One that the arms lack gets an attack of the amount that the table shows, if it does."""
    kits = arms.kits if arms else {}
    played: dict[tuple[int, str], list[tuple[int, Kit]]] = defaultdict(list)
    for play in plays:
        if kit := kit_of(play, arms):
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
            radius=game.TOWER_RADII.get(entity.card, game.USUAL_RADIUS),
        )
        for entity, fighter in zip(table.entities, known, strict=True)
    ]


def spells_of(table: Table, plays: Sequence[Play], arms: Arms | None) -> list[tuple[Play, Weapon]]:
    """A card that the arms lack is taken for a spell if it has no units."""
    with_units, found = {entity.card for entity in table.entities}, list[tuple[Play, Weapon]]()
    for play in plays:
        if kit := kit_of(play, arms):
            found += [(play, spell) for spell in kit.spells]
        elif play.kind != "ability" and play.card not in with_units:
            found.append((play, ANY_SPELL))
    return found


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
