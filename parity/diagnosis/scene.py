"""What can be seen around the moment at which a unit first differs. The causes are read from it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from parity.diagnosis.history import POSITION, TARGET, Body, History, Moment
from parity.diagnosis.unit_traits import DECAY
from parity.model import game
from parity.model.results import PlayRow
from parity.model.table import ABSENT, Entity

RECORDED, ENGINE = SOURCES = 0, 1  # the two tables; `side` is always a player
SOURCE_NAMES = ("the recording", "the engine")
STORY_TICKS = 60  # ticks either way in which a late or early event is looked for
FLIGHT = 40  # ticks that a shot may be under way
SWING = 30  # ticks in a usual attack
RETARGET = 12  # ticks that a unit may wait after its target is gone
NEWBORN = 12  # ticks in which a unit is still taking its place
AFTERMATH = 4  # ticks after a push or a stun in which it still explains a difference
TOUCHING = 100
STEERING = 700  # units steer round a body this far from touching it
SPLASH = 3500
SIGHT = 7500
USUAL_RADIUS = 600
SPELL_TICKS, SPELL_REACH = 200, 5000
ROLL_WIDTH, ROLL_LENGTH = 2500, 11_000


class Cause(NamedTuple):
    name: str
    evidence: str


class Change(NamedTuple):
    """A unit's rows on two of its frames on end, in one table."""

    tick: int
    elapsed: int
    before: Body
    after: Body

    @property
    def step(self) -> float:
        return math.dist(self.before.point, self.after.point) / self.elapsed

    @property
    def lost(self) -> int:
        return 0 if ABSENT in (self.before.hp, self.after.hp) else self.before.hp - self.after.hp

    @property
    def is_hit(self) -> bool:
        return self.lost > DECAY * self.elapsed


def apart(a: Moment, b: Moment) -> float:
    """The least distance between two tracks, in either table."""
    return min([math.hypot(p.x - q.x, p.y - q.y) for p in a.bodies for q in b.bodies])


def _radius(moment: Moment) -> int:
    radius = max(moment.bodies[0].radius, moment.bodies[-1].radius)
    return radius if radius > 0 else USUAL_RADIUS


def gap_between(a: Moment, b: Moment) -> float:
    """The least distance between the edges of two tracks, in either table."""
    return apart(a, b) - _radius(a) - _radius(b)


def aimed_at(history: History, victim: int, tick: int) -> list[tuple[int, int, int]]:
    """The engagements whose hits could land on a track at this tick."""
    periods = history.engagements.get(victim, [])
    return [(who, first, last) for who, first, last in periods if first <= tick <= last + FLIGHT]


class Scene:
    def __init__(self, history: History, moment: Moment, plays: Sequence[PlayRow] = ()) -> None:
        self.history, self.moment, self.plays = history, moment, plays
        self.tick = history.ticks[moment.frame]
        self.entity = history.entities[moment.track]
        self.name = self.entity.label
        self.age = self.tick - history.born(moment.track)

    def first_of(self, rules: Iterable[Callable[["Scene"], Cause | None]]) -> Cause | None:
        return next(filter(None, (rule(self) for rule in rules)), None)

    # The unit itself.

    @cached_property
    def before(self) -> Moment | None:
        return self.history.board(self.moment.frame - 1).get(self.moment.track)

    @cached_property
    def story(self) -> list[Moment]:
        return self.history.span(self.moment.track, self.tick - STORY_TICKS, self.tick + STORY_TICKS)

    def tick_of(self, moment: Moment) -> int:
        return self.history.ticks[moment.frame]

    def during(self, first: int, last: int) -> list[Moment]:
        """The unit between two offsets from now, in ticks."""
        return [m for m in self.story if first <= self.tick_of(m) - self.tick <= last]

    @cached_property
    def _changes(self) -> list[list[Change]]:
        seen = ([(self.tick_of(m), body) for m in self.story if (body := m.on(source))] for source in SOURCES)
        return [[Change(now, now - then, a, b) for (then, a), (now, b) in pairwise(rows)] for rows in seen]

    def changes(self, source: int, first: int = -STORY_TICKS, last: int = STORY_TICKS) -> list[Change]:
        """One table's changes that end between two offsets from now."""
        return [change for change in self._changes[source] if first <= change.tick - self.tick <= last]

    def now(self, source: int) -> Change | None:
        return next(iter(self.changes(source, 0, 0)), None)

    @cached_property
    def paces(self) -> tuple[float, float]:
        recorded, engine = self.now(RECORDED), self.now(ENGINE)
        return (recorded.step, engine.step) if recorded and engine else (0, 0)

    def engine_shows(
        self, sign: Callable[[Body], int], back: int, ahead: int = 0, track: int | None = None
    ) -> bool:
        """Whether a value of the engine's row, such as `stun`, is above 0 from `back` ticks ago to `ahead` on."""
        if track is None:
            return any(m.engine and sign(m.engine) > 0 for m in self.during(-back, ahead))
        story = self.history.span(track, self.tick - back, self.tick + ahead)
        return any(m.engine and sign(m.engine) > 0 for m in story)

    def buffs_change(self, back: int, ahead: int) -> bool:
        return any(c.before.buffs != c.after.buffs for c in self.changes(ENGINE, -back, ahead))

    @property
    def stunned_deploying(self) -> bool:
        return self.engine_shows(lambda body: body.stun * (body.state == game.DEPLOYING), STORY_TICKS)

    @property
    def underground(self) -> bool:
        return any(body.state == game.UNDERGROUND for body in self.moment.bodies)

    @property
    def steering(self) -> bool:
        """Whether the engine has it steering round a body."""
        return self.moment.bodies[ENGINE].contact not in (0, ABSENT)

    @cached_property
    def parting(self) -> str:
        """In words, how the unit's step, target or route differs. Both tables must have the unit."""
        (recorded, engine), moment = self.paces, self.moment
        assert moment.recorded and moment.engine
        if not moment.differs & POSITION:
            if moment.differs & TARGET:
                return f"{self.name} has another target on tick {self.tick}"
            return (
                f"{self.name} has {moment.engine.path_n} nodes of route left; "
                f"the recording has {moment.recorded.path_n}"
            )
        if abs(recorded - engine) >= 2:
            return f"{self.name} steps {engine:.0f} a tick; the recording steps {recorded:.0f}"
        return f"{self.name} steps to {moment.engine.point}; the recording steps to {moment.recorded.point}"

    def parts(self, cause: str, reason: str) -> Cause:
        return Cause(cause, f"{self.parting}; {reason}")

    # What is around it.

    def who(self, other: Moment) -> Entity:
        return self.history.entities[other.track]

    def is_foe(self, other: Moment) -> bool:
        return self.who(other).side != self.entity.side

    def is_kin(self, other: Moment) -> bool:
        """Whether it is of the same side and card."""
        return not self.is_foe(other) and self.who(other).card == self.entity.card

    def others(self, frames_back: int = 1) -> Iterator[Moment]:
        """Every other track, as last seen on this frame or those just before."""
        seen: dict[int, Moment] = {}
        for frame in range(self.moment.frame - frames_back, self.moment.frame + 1):
            seen |= self.history.board(frame)
        return (other for track, other in seen.items() if track != self.moment.track)

    def foes(self, reach: float = math.inf) -> list[Moment]:
        return [other for other in self.others(0) if self.is_foe(other) and apart(other, self.moment) < reach]

    @cached_property
    def touching(self) -> Moment | None:
        """The nearest body that it touches. A rider and its mount, on one point, do not push each other."""

        def rides(other: Moment) -> bool:
            return (
                self.is_kin(other)
                and self.who(other).unit != self.entity.unit
                and self.history.born(other.track) == self.tick - self.age
                and gap_between(self.moment, other) < -2 * game.PUSH
            )

        gaps = sorted((gap_between(self.moment, other), other.track, other) for other in self.others(2))
        return next((other for gap, _, other in gaps if gap < TOUCHING and not rides(other)), None)

    @cached_property
    def attackers(self) -> list[int]:
        """Who has had it for a target lately, the latest first."""
        periods = aimed_at(self.history, self.moment.track, self.tick)
        lately = sorted((-min(last, self.tick), who) for who, _, last in periods)
        return list(dict.fromkeys(who for _, who in lately))

    def reached_by(self, play: PlayRow) -> bool:
        """Whether a play that puts down no unit could have touched this one."""
        if not 0 <= self.tick - play.tick <= SPELL_TICKS:
            return False
        if play.kind == "ability":
            return (play.side, play.card) == (self.entity.side, self.entity.card)
        births = self.history.births(play.side, play.card)
        if any(abs(born - play.tick) <= game.MAX_FRAME_GAP for born in births):
            return False
        dx, dy = (abs(a - b) for a, b in zip(self.moment.bodies[0].point, (play.x, play.y), strict=True))
        return math.hypot(dx, dy) <= SPELL_REACH or (dx <= ROLL_WIDTH and dy <= ROLL_LENGTH)
