"""The second step: which weapons could have hit a victim between two frames, and how doubtful each is.

A Balloon's bomb is a threat to all within its blast, three seconds after the Balloon dies, and to no one at any
other time. Each kind of weapon has one such rule in `TRIGGERS`. A spell has no holder, and `_cast` is its rule.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from parity.engines.protocol import Shot
from parity.hits.battlefield import CHASE, JITTER, STEP, Aim, Battlefield, Point, Victim
from parity.hits.fighters import spells_of
from parity.hits.reach import CAST_TICKS, LINGER, Reach
from parity.model import game
from parity.model.arms import Arms, Trigger, Weapon
from parity.model.inner import SeenShot
from parity.model.script import Play
from parity.model.table import Table

Manner = Literal[
    "attack", "splash", "spell", "damage over time", "death blast", "landing", "reflect", "special",
    "decay", "blew itself up", "ran out of time", "turned into something else", "fell with its mount",
]  # fmt: skip

# A threat's doubt is how much speaks against its having hit just then. `blows` adds doubts up.
SEEN = -1  # its shot was arriving
DUE = 0  # its moment had come
ON_BEAT = 1  # its moment had come, reckoned from when it began to attack
POSSIBLE = 2  # it was in reach, and nothing tells its moment
OFF_BEAT = 3  # it was attacking, but its moment had not come
UNLIKELY = 4  # it was in reach, and something speaks against it
IDLE = 5  # it had its target, and was not attacking

FAN = 0.7  # how far pellets and sparks spread to each side, for each unit that they fly
# A shot follows a target that moves, so its flight takes between these multiples of the reckoned time.
QUICKEST, SLOWEST = 0.5, 1.3
WOBBLE = 0.15  # the share of its flight by which a shot or a spell usually misses its reckoned moment

Signs = Iterator[tuple[int, Manner]]  # each way in which a weapon could have hit: its doubt and its manner
Projectile = Shot | SeenShot  # the engine's, or the recording's


class Threat(NamedTuple):
    doubt: int
    manner: Manner
    card: str
    dealer: int | None  # a spell has none
    amounts: tuple[int, ...]  # of one hit; none where they are not known
    pellets: int = 1


class Threats:
    def __init__(self, table: Table, plays: Sequence[Play], arms: Arms | None) -> None:
        self.field = Battlefield(table, plays, arms)
        self._reach, self._spells = Reach(table, self.field.fighters), spells_of(table, plays, arms)
        self._cards = {(entity.side, entity.card) for entity in table.entities}

    def to(self, victim: Victim, shots: Sequence[Projectile] = ()) -> list[Threat]:
        """The least doubtful first. `shots` were in the air when the victim was last seen."""
        field, found = self.field, []
        side, flies = field.entities[victim.entity].side, field.fighters[victim.entity].flying
        for foe in self._reach.foes(side, victim.point, victim.by, victim.by - victim.after, STEP).tolist():
            for weapon in field.fighters[foe].weapons:
                if not (weapon.air if flies else weapon.ground):
                    continue
                if signs := list(TRIGGERS[weapon.trigger](field, foe, weapon, victim)):
                    doubt, manner = min(signs)
                    if any(self._is_arriving(shot, foe, weapon, victim) for shot in shots):
                        doubt = SEEN if doubt <= POSSIBLE else DUE
                    card, amounts = field.entities[foe].card, field.amounts(weapon, victim.entity)
                    found.append(Threat(doubt, manner, card, foe, amounts, weapon.pellets))
        for play, spell in self._spells:
            if play.side != side and 0 <= victim.by - play.tick <= CAST_TICKS and (spell.air or not flies):
                for doubt, manner in _cast(play, spell, victim):
                    found.append(Threat(doubt, manner, play.card, None, field.amounts(spell, victim.entity)))
        return sorted(found, key=lambda threat: threat.doubt)

    def _is_arriving(self, shot: Projectile, foe: int, weapon: Weapon, victim: Victim) -> bool:
        holder = self.field.entities[foe]
        if shot.side != holder.side or not weapon.speed:
            return False
        # An engine may file a spawned unit's shot under another card that has such a unit.
        misfiled = shot.card is not None and (shot.side, shot.card) not in self._cards
        is_its_own = (
            shot.card in (None, holder.card) if holder.is_tower else shot.card == holder.card or misfiled
        )
        near = weapon.speed * (victim.by - victim.after) + weapon.splash + victim.slack
        return is_its_own and math.dist((shot.x, shot.y), victim.point) <= near


def _attack(field: Battlefield, foe: int, weapon: Weapon, victim: Victim) -> Signs:
    """An attack hits its target, and may splash others. It was made a shot's flight ago."""
    spreads = weapon.splash or weapon.chain or weapon.carry
    if not spreads and victim.entity not in field.targets[foe]:
        return
    flight = field.apart(foe, victim) / weapon.speed if weapon.speed else 0
    earliest = victim.after - SLOWEST * flight - weapon.lasts - JITTER - 1
    for aim in field.aims(foe, earliest, victim.by - QUICKEST * flight + JITTER):
        fired = min(max(victim.after - flight, aim.first), aim.last)
        source, mark = field.point(foe, fired), field.point(aim.target, fired)
        gap = math.dist(source, mark) - field.fighters[foe].radius - field.fighters[aim.target].radius
        if gap > weapon.reach + CHASE + STEP * (victim.by - victim.after):
            continue
        if aim.target == victim.entity:
            yield _timing(field, aim, weapon, flight, victim), "attack"
        elif spreads and _splashes(weapon, source, mark, victim):
            doubt = _timing(field, aim, weapon, flight, victim)
            spares_its_target = not (
                weapon.carry or weapon.chain or field.was_hurt_beside(aim.target, victim)
            )
            if spares_its_target:
                doubt += POSSIBLE
            elif not weapon.period:  # the weapon is not known, and may have no splash
                doubt = max(doubt, OFF_BEAT)
            yield doubt, "splash"


def _splashes(weapon: Weapon, source: Point, mark: Point, victim: Victim) -> bool:
    """Whether an attack from a source, at a target on the mark, reaches the victim too."""
    if weapon.carry:
        ahead, aside = _along(source, mark, victim.point)
        fan = FAN * max(ahead, 0) if weapon.pellets > 1 else 0
        within = -victim.slack <= ahead <= weapon.carry + CHASE + victim.slack
        return within and aside <= weapon.splash + fan + victim.slack
    centre = source if weapon.around_holder else mark
    return math.dist(centre, victim.point) <= weapon.splash + weapon.chain + victim.slack


def _timing(field: Battlefield, aim: Aim, weapon: Weapon, flight: float, victim: Victim) -> int:
    """The doubt that an attack's moment has come: by its holder's death, its last hit, or its start."""
    spent = field.fighters[aim.entity].kamikaze and field.last[aim.entity] <= aim.last + JITTER
    if spent and victim.is_open_to(aim.last, aim.last + flight + weapon.lasts + 2 * JITTER):
        return DUE
    if weapon.trigger == "dash":
        arrives = aim.first if aim.attacking else aim.last
        return ON_BEAT if victim.is_open_to(arrives - JITTER, arrives + JITTER) else UNLIKELY
    if not aim.attacking:
        return IDLE
    if not weapon.period:
        return POSSIBLE
    after, by = victim.after - weapon.period - 1, victim.by - weapon.period + 1
    for earlier in field.aims(aim.entity, after - 2 * flight - JITTER, by):
        if earlier.attacking and field.was_hit_with(weapon, earlier.target, after, by):
            return DUE
    jitter = JITTER + WOBBLE * flight
    for start in {aim.first, _attacking_since(field, aim)}:
        first_hit = start + weapon.delay + flight - 1
        beats = max(math.ceil((victim.after + 1 - jitter - weapon.lasts - first_hit) / weapon.period), 0)
        if first_hit + beats * weapon.period - jitter <= victim.by:
            return ON_BEAT
    return OFF_BEAT


def _attacking_since(field: Battlefield, aim: Aim) -> int:
    """An attack keeps its beat from one target to the next."""
    since = aim.first
    for earlier in field.aims(aim.entity, 0, aim.first - 1):
        if not earlier.attacking or since - earlier.last > game.MAX_FRAME_GAP:
            break
        since = earlier.first
    return since


def _special(field: Battlefield, foe: int, weapon: Weapon, victim: Victim) -> Signs:
    if field.apart(foe, victim) <= weapon.reach + field.fighters[foe].radius + victim.slack:
        yield UNLIKELY, "special"


def _reflect(field: Battlefield, foe: int, weapon: Weapon, victim: Victim) -> Signs:
    """It answers a hit on its holder."""
    near = field.apart(foe, victim) <= weapon.splash + field.fighters[foe].radius + victim.slack
    attacked = any(aim.target == foe for aim in field.aims(victim.entity, victim.after - LINGER, victim.by))
    if near and attacked and field.last[foe] >= victim.after:
        yield DUE if weapon.amounts and field.was_hurt_beside(foe, victim) else POSSIBLE, "reflect"


def _landing(field: Battlefield, foe: int, weapon: Weapon, victim: Victim) -> Signs:
    lands = victim.is_open_to(field.born[foe] - JITTER, field.born[foe] + weapon.lasts + JITTER)
    if lands and field.apart(foe, victim) <= weapon.splash + victim.slack:
        yield POSSIBLE, "landing"


def _death_blast(field: Battlefield, foe: int, weapon: Weapon, victim: Victim) -> Signs:
    if field.gone[foe] == len(field.ticks):
        return
    earliest, latest = field.last[foe] + weapon.delay, field.ticks[field.gone[foe]] + weapon.delay + JITTER
    if victim.is_open_to(earliest, latest) and field.apart(foe, victim) <= weapon.splash + victim.slack:
        yield DUE, "death blast"


TRIGGERS: dict[Trigger, Callable[[Battlefield, int, Weapon, Victim], Signs]] = {
    "attack": _attack,
    "dash": _attack,
    "special": _special,
    "cast": _special,
    "reflect": _reflect,
    "landing": _landing,
    "death": _death_blast,
}


def _cast(play: Play, spell: Weapon, victim: Victim) -> Signs:
    """A spell rolls on from its point, or is thrown there from the king's tower, or acts there at once."""
    point = play.x, play.y
    if spell.carry and spell.speed:
        forwards = play.x, play.y + (-1 if play.side else 1)
        ahead, aside = _along(point, forwards, victim.point)
        if not -CHASE - victim.slack <= ahead <= spell.carry + CHASE + victim.slack:
            return
        flight, jitter = max(ahead - victim.slack, 0) / spell.speed, JITTER + CHASE / spell.speed
    else:
        aside = math.dist(point, victim.point)
        flight = math.dist(game.TOWER_POINTS[play.side][0], point) / spell.speed if spell.speed else 0
        jitter = JITTER + WOBBLE * flight
    lands, pulses = play.tick + spell.delay + flight, not spell.speed and spell.lasts > 0
    radius = spell.splash + CHASE if pulses else spell.splash  # a pulse clings to one that walks out of it
    if aside > radius + victim.slack:
        return
    if victim.is_open_to(max(lands - jitter, play.tick), lands + spell.lasts + jitter):
        yield POSSIBLE if pulses else DUE, "damage over time" if pulses and spell.amounts else "spell"


def _along(source: Point, mark: Point, point: Point) -> tuple[float, float]:
    """How far a point lies along the line from a source through a mark, and how far beside it."""
    length = math.dist(source, mark) or 1
    dx, dy = (mark[0] - source[0]) / length, (mark[1] - source[1]) / length
    x, y = point[0] - source[0], point[1] - source[1]
    return x * dx + y * dy, abs(x * dy - y * dx)
