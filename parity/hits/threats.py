"""Everything that could have hit an entity between two frames, by where it stood and when it was due."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

from parity.hits.fighters import ANY_SPELL, fighters_of
from parity.hits.reach import CAST_TICKS, DRIFT, LINGER, Reach
from parity.model import game
from parity.model.arms import Arms, Weapon, kit_key
from parity.model.script import Play
from parity.model.table import ABSENT, Entity, Table, one_by_one, run_starts

Manner = Literal[
    "attack", "splash", "spell", "damage over time", "death blast", "landing", "reflect", "special",
    "decay", "blew itself up", "ran out of time", "turned into something else", "fell with its mount",
]  # fmt: skip
Point = tuple[int, int]

# The doubt of a threat: how much speaks against its having hit just then.
SEEN = -1  # its shot was arriving, or another lost the same to it
DUE = 0  # its moment had come
POSSIBLE = 2  # it was in reach, and nothing tells its moment
UNLIKELY = 4  # it was in reach, and something speaks against it

STEP = 150  # the most that a walker and its attacker part in a tick
MARGIN = 300  # on every length, for pushes and for where a shot starts
CHASE = 1500  # how far beyond its reach an attack that has begun still lands
SPREAD = 0.7  # how far pellets and sparks fan out to each side, for each unit that they fly
JITTER = 2  # ticks by which a hit may miss its reckoned moment


class Projectile(Protocol):
    """A projectile in the air. A tower's has no card."""

    @property
    def side(self) -> int: ...
    @property
    def x(self) -> int: ...
    @property
    def y(self) -> int: ...
    @property
    def card(self) -> str | None: ...


class Threat(NamedTuple):
    doubt: int
    card: str
    dealer: int | None
    manner: Manner
    amounts: tuple[int, ...]  # none where they are not known
    pellets: int = 1


class Victim(NamedTuple):
    """An entity as it was last seen before a frame."""

    entity: int
    row: int
    point: Point
    radius: int
    after: int  # the tick of that row
    by: int  # the tick of the frame

    @property
    def slack(self) -> int:
        return self.radius + MARGIN + STEP * min(self.by - self.after, game.MAX_FRAME_GAP)


class Aim(NamedTuple):
    """A stretch in which an entity keeps one target, and either attacks it or does not."""

    entity: int
    target: int
    attacking: bool
    first: int
    last: int


class Threats:
    def __init__(self, table: Table, plays: Sequence[Play], arms: Arms | None) -> None:
        self.entities, self.fighters = table.entities, fighters_of(table, plays, arms)
        ticks = table.ticks.take(table.frame)
        self.tick, self.x, self.y, self.hp, self.max_hp, self.target = map(
            one_by_one, (ticks, *(table[name] for name in ("x", "y", "hp", "max_hp", "target")))
        )
        self._reach = Reach(table, self.fighters)
        self.ticks: list[int] = table.ticks.tolist()
        self.bounds: list[int] = table.bounds.tolist()
        self._born, self._last = table.seen_ticks[0], table.possible_ticks[1]
        self._side = np.array([entity.side for entity in table.entities])
        attacking = (table["state"] == game.ATTACKING) | (table["state"] == ABSENT)
        starts = run_starts(table.entity, table["target"], attacking)
        ends = np.append(starts, len(table))[1:] - 1
        starts, ends = (rows[table["target"][starts] >= 0] for rows in (starts, ends))
        columns = (
            table.entity[starts],
            table["target"][starts],
            attacking[starts],
            ticks[starts],
            ticks[ends],
        )
        self._aims: list[list[Aim]] = [[] for _ in table.entities]
        for aim in map(Aim, *(column.tolist() for column in columns)):
            self._aims[aim.entity].append(aim)
        self._cards = {(entity.side, entity.card) for entity in table.entities}
        self._casts = list(self._spells(plays, arms))

    def _spells(self, plays: Sequence[Play], arms: Arms | None) -> Iterator[tuple[Play, Weapon]]:
        with_units = {entity.card for entity in self.entities}
        for play in (play for play in plays if play.kind != "ability"):
            if kit := arms and arms.kits.get(kit_key(play.card, play.form, play.level)):
                yield from ((play, spell) for spell in kit.spells)
            elif play.card not in with_units:
                yield play, ANY_SPELL

    def row(self, entity: int, tick: float) -> int:
        """Its last row on or before a tick, or else its first."""
        first = self.bounds[entity]
        return max(bisect_right(self.tick, tick, first, self.bounds[entity + 1]) - 1, first)

    def point(self, entity: int, tick: float) -> Point:
        row = self.row(entity, tick)
        return self.x[row], self.y[row]

    def victim(self, entity: int, frame: int) -> Victim:
        by = self.ticks[frame]
        row = self.row(entity, by - 1)
        after = min(self.tick[row], self.ticks[max(frame - 1, 0)])
        return Victim(entity, row, (self.x[row], self.y[row]), self.fighters[entity].radius, after, by)

    def gone_by(self, entity: int) -> int | None:
        """The first frame on which it is known to be dead."""
        frame = bisect_right(self.ticks, int(self._last[entity]))
        return frame if frame < len(self.ticks) else None

    def present(self, side: int, first: int, last: int) -> list[int]:
        """A side's entities that are alive on any of those ticks."""
        return list(
            np.flatnonzero((self._side == side) & (self._born <= last) & (self._last >= first)).tolist()
        )

    def losses(self, entity: int, after: int, by: int) -> list[int]:
        """What it lost on each frame whose time since the one before holds any of those ticks."""
        first, end = self.row(entity, after), self.bounds[entity + 1]
        last = min(bisect_left(self.tick, by, first, end), end - 1)
        return [self.hp[row] - self.hp[row + 1] for row in range(first, last)]

    def decay(self, victim: Victim) -> int:
        """The most that age alone takes from it."""
        fighter = self.fighters[victim.entity]
        lit = fighter.fuse and any(aim.attacking for aim in self._recent(victim.entity, 0, victim.by))
        lifetime = fighter.fuse if lit else fighter.lifetime
        full = max(self.max_hp[victim.row], fighter.hp)
        return full * (victim.by - victim.after) // lifetime + 1 if lifetime else 0

    def to(self, victim: Victim, shots: Sequence[Projectile] = ()) -> list[Threat]:
        """The least doubtful first."""
        side, found = self.entities[victim.entity].side, []
        flying = self.fighters[victim.entity].flying
        shots = [shot for shot in shots if shot.side != side]
        for foe in self._reach.foes(side, victim.point, victim.by, victim.by - victim.after, STEP).tolist():
            for weapon in self.fighters[foe].weapons:
                if (weapon.air if flying else weapon.ground) and (how := self._how(foe, weapon, victim)):
                    doubt, manner = how
                    if self._arriving(shots, foe, weapon, victim):
                        doubt = SEEN if doubt <= POSSIBLE else DUE
                    amounts = self._amounts(weapon, victim.entity)
                    found.append(Threat(doubt, self.entities[foe].card, foe, manner, amounts, weapon.pellets))
        for play, spell in self._casts:
            acting = play.side != side and 0 <= victim.by - play.tick <= CAST_TICKS
            if acting and (spell.air or not flying) and (how := self._cast(play, spell, victim)):
                found.append(Threat(how[0], play.card, None, how[1], self._amounts(spell, victim.entity)))
        return sorted(found, key=lambda threat: threat.doubt)

    def _amounts(self, weapon: Weapon, entity: int) -> tuple[int, ...]:
        if self.entities[entity].is_tower:
            return weapon.on_towers or weapon.amounts
        return (self.entities[entity].kind == "building" and weapon.on_buildings) or weapon.amounts

    def _arriving(self, shots: Sequence[Projectile], foe: int, weapon: Weapon, victim: Victim) -> bool:
        entity = self.entities[foe]
        near = weapon.speed * (victim.by - victim.after) + weapon.splash + victim.slack
        return bool(weapon.speed) and any(
            (entity.is_tower if shot.card is None else self._may_be(shot, entity))
            and math.dist((shot.x, shot.y), victim.point) <= near
            for shot in shots
        )

    def _may_be(self, shot: Projectile, entity: Entity) -> bool:
        """An engine may file a spawned unit's shot under another card that has such a unit."""
        return shot.card == entity.card or not (entity.is_tower or (shot.side, shot.card) in self._cards)

    def _how(self, foe: int, weapon: Weapon, victim: Victim) -> tuple[int, Manner] | None:
        if weapon.trigger in ("attack", "dash"):
            return min(self._attacks(foe, weapon, victim), default=None)
        apart = math.dist(self.point(foe, victim.after), victim.point) - victim.slack
        born, last = int(self._born[foe]), int(self._last[foe])
        if weapon.trigger == "special":
            near = apart <= weapon.reach + self.fighters[foe].radius
            return (UNLIKELY, "special") if near else None
        if weapon.trigger == "reflect":
            if apart > weapon.splash + self.fighters[foe].radius or last < victim.after:
                return None
            if not any(
                aim.target == foe for aim in self._recent(victim.entity, victim.after - LINGER, victim.by)
            ):
                return (UNLIKELY, "reflect") if weapon.amounts else None
            return DUE if weapon.amounts and self._hurt(foe, victim) else POSSIBLE, "reflect"
        if apart > weapon.splash:
            return None
        if weapon.trigger == "landing":
            if not _overlaps(victim, born - JITTER, born + weapon.lasts + JITTER):
                return None
            return SEEN if self._shared(weapon, victim) else POSSIBLE, "landing"
        gone = self.gone_by(foe)
        if gone is None or not _overlaps(
            victim, last + weapon.delay, self.ticks[gone] + weapon.delay + JITTER
        ):
            return None
        return SEEN if self._shared(weapon, victim) else DUE, "death blast"

    def _recent(self, entity: int, first: float, last: float) -> Iterator[Aim]:
        aims = self._aims[entity]
        for k in range(bisect_right(aims, last, key=lambda aim: aim.first) - 1, -1, -1):
            if aims[k].last < first:
                return
            yield aims[k]

    def _attacks(self, foe: int, weapon: Weapon, victim: Victim) -> Iterator[tuple[int, Manner]]:
        fighter, gap = self.fighters[foe], victim.by - victim.after
        apart = math.dist(self.point(foe, victim.after), victim.point)
        reach = weapon.reach + fighter.radius + CHASE
        flight = apart / weapon.speed if weapon.speed else 0
        if (
            apart
            > max(reach + weapon.splash + weapon.chain, weapon.carry + CHASE) + victim.slack + STEP * flight
        ):
            return
        earliest = victim.after - 1.3 * flight - weapon.lasts - JITTER - 1
        for aim in self._recent(foe, earliest, victim.by - 0.5 * flight + JITTER):
            fired = min(max(victim.after - flight, aim.first), aim.last)
            source, mark = self.point(foe, fired), self.point(aim.target, fired)
            slack = self.fighters[aim.target].radius + STEP * gap
            if math.dist(source, mark) > reach + slack:
                continue
            direct = aim.target == victim.entity
            if not direct and not self._splashes(weapon, source, aim.target, fired, victim):
                continue
            doubt = self._doubt(aim, weapon, flight, victim)
            if not direct:
                if weapon.period and doubt <= POSSIBLE and self._shared(weapon, victim):
                    doubt = SEEN
                elif not (weapon.carry or weapon.chain or self._hurt(aim.target, victim)):
                    doubt += POSSIBLE
                elif not weapon.period:
                    doubt = max(doubt, POSSIBLE + 1)
            yield doubt, "attack" if direct else "splash"

    def _splashes(self, weapon: Weapon, source: Point, target: int, fired: float, victim: Victim) -> bool:
        mark = self.point(target, fired)
        if weapon.carry:
            ahead, aside = _along(source, mark, victim.point)
            fan = SPREAD * max(ahead, 0) if weapon.pellets > 1 else 0
            within = -victim.slack <= ahead <= weapon.carry + CHASE + victim.slack
            return within and aside <= weapon.splash + fan + victim.slack
        if not weapon.splash and not weapon.chain:
            return False
        centres = [source] if weapon.around_holder else [mark, self.point(target, victim.after)]
        if not weapon.speed and not weapon.around_holder:
            centres.append(source)  # a melee splash is centred between the two
        apart = min(math.dist(centre, victim.point) for centre in centres)
        return apart <= weapon.splash + weapon.chain + victim.slack

    def _doubt(self, aim: Aim, weapon: Weapon, flight: float, victim: Victim) -> int:
        """Whether an attack's moment has come: by its holder's death, its last hit, or its start."""
        if self.fighters[aim.entity].kamikaze and self._last[aim.entity] <= aim.last + JITTER:
            spent = _overlaps(victim, aim.last, aim.last + flight + weapon.lasts + 2 * JITTER)
            return DUE if spent else UNLIKELY
        if weapon.trigger == "dash":
            arrives = aim.first if aim.attacking else aim.last
            return DUE + 1 if _overlaps(victim, arrives - JITTER, arrives + JITTER) else UNLIKELY
        if not aim.attacking:
            return UNLIKELY + 1
        if not weapon.period:
            return POSSIBLE
        jitter = JITTER + 0.15 * flight
        after, by = victim.after - weapon.period - 1, victim.by - weapon.period + 1
        earlier = self._recent(aim.entity, after - 2 * flight - JITTER, by)
        if any(other.attacking and self._took(other.target, weapon, after, by) for other in earlier):
            return DUE
        for start in {aim.first, self._attacking_since(aim)}:
            first = start + weapon.delay + flight - 1
            beats = max(math.ceil((victim.after + 1 - jitter - weapon.lasts - first) / weapon.period), 0)
            if first + beats * weapon.period - jitter <= victim.by:
                return DUE + 1
        return POSSIBLE + 1

    def _attacking_since(self, aim: Aim) -> int:
        """An attack keeps its beat from one target to the next."""
        since = aim.first
        for other in self._recent(aim.entity, 0, aim.first - 1):
            if not other.attacking or since - other.last > game.MAX_FRAME_GAP:
                break
            since = other.first
        return since

    def _took(self, entity: int, weapon: Weapon, after: int, by: int) -> bool:
        """Whether an entity lost about what a weapon takes in those ticks, or died in them."""
        amounts = self._amounts(weapon, entity)
        return bool(after <= self._last[entity] < by) or any(
            abs(lost - amount) <= DRIFT * amount
            for lost in self.losses(entity, after, by)
            for amount in amounts
        )

    def _hurt(self, entity: int, victim: Victim) -> bool:
        """Whether another entity lost hp, or died, in the victim's time."""
        died = victim.after <= self._last[entity] < victim.by
        return bool(died) or any(lost > 0 for lost in self.losses(entity, victim.after, victim.by))

    def _shared(self, weapon: Weapon, victim: Victim) -> bool:
        """Whether a friend nearby lost just what the weapon takes, at the same time."""
        near = 2 * (weapon.splash + victim.slack) + weapon.chain
        for friend in self.present(self.entities[victim.entity].side, victim.by, victim.after):
            if friend != victim.entity and math.dist(self.point(friend, victim.after), victim.point) <= near:
                amounts = self._amounts(weapon, friend)
                if any(lost in amounts for lost in self.losses(friend, victim.after, victim.by)):
                    return True
        return False

    def _cast(self, play: Play, spell: Weapon, victim: Victim) -> tuple[int, Manner] | None:
        point, jitter = (play.x, play.y), float(JITTER)
        if spell.carry and spell.speed:
            ahead, aside = _along(point, (play.x, play.y + (-1 if play.side else 1)), victim.point)
            if not -CHASE - victim.slack <= ahead <= spell.carry + CHASE + victim.slack:
                return None
            flight, jitter = max(ahead - victim.slack, 0) / spell.speed, jitter + CHASE / spell.speed
        else:
            aside = math.dist(point, victim.point)
            flight = math.dist(game.TOWER_POINTS[play.side][0], point) / spell.speed if spell.speed else 0
            jitter += 0.1 * flight
        lands = play.tick + spell.delay + flight
        pulsing = not spell.speed and spell.lasts > 0
        # A pulse clings for a while to one that walks out of its area.
        if aside > spell.splash + victim.slack + CHASE * pulsing:
            return None
        if not _overlaps(victim, max(lands - jitter, play.tick), lands + spell.lasts + jitter):
            return None
        manner: Manner = "damage over time" if pulsing and spell.amounts else "spell"
        return SEEN if self._shared(spell, victim) else POSSIBLE if pulsing else DUE, manner


def _overlaps(victim: Victim, first: float, last: float) -> bool:
    return first <= victim.by and last > victim.after


def _along(source: Point, mark: Point, point: Point) -> tuple[float, float]:
    """How far a point lies along the line from a source through a mark, and how far beside it."""
    length = math.dist(source, mark) or 1
    dx, dy = (mark[0] - source[0]) / length, (mark[1] - source[1]) / length
    x, y = point[0] - source[0], point[1] - source[1]
    return x * dx + y * dy, abs(x * dy - y * dx)
