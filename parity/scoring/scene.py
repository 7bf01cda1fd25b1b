"""What can be seen around the moment at which a unit first differs. The causes are read from it."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from parity.model.table import ABSENT
from parity.scoring.history import Body, History, Moment

OURS, THEIRS = 0, 1
SIDE_NAMES = ("the recording", "the engine")
HORIZON = 60  # ticks either way in which a late or early event is looked for
FLIGHT = 40  # ticks that a shot may be under way
STEERING = 700  # units steer round a body this far from touching it
SPLASH = 3500
USUAL_RADIUS = 600
DECAY = 8  # hp a tick; no lifetime drains faster


class Cause(NamedTuple):
    name: str
    evidence: str


class Change(NamedTuple):
    """One side of a unit, from one frame to the next."""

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
    """The least distance between two tracks, on either side."""
    return min(math.hypot(p.x - q.x, p.y - q.y) for p in a.bodies for q in b.bodies)


def gap_between(a: Moment, b: Moment) -> float:
    """The same, between their edges."""
    radii = (max(body.radius for body in moment.bodies) for moment in (a, b))
    return apart(a, b) - sum(radius if radius > 0 else USUAL_RADIUS for radius in radii)


def aimed_at(history: History, victim: int, tick: int) -> list[tuple[int, int, int]]:
    """The engagements whose hits could land on a track at this tick."""
    spells = history.engagements.get(victim, [])
    return [(who, first, last) for who, first, last in spells if first <= tick <= last + FLIGHT]


class Scene:
    def __init__(self, history: History, moment: Moment) -> None:
        self.history, self.moment = history, moment
        self.tick = history.ticks[moment.frame]
        self.entity = history.entities[moment.track]
        self.name = self.entity.label
        self.age = self.tick - history.born(moment.track)

    @cached_property
    def before(self) -> Moment | None:
        return self.history.board(self.moment.frame - 1).get(self.moment.track)

    @cached_property
    def story(self) -> list[Moment]:
        return self.history.span(self.moment.track, self.tick - HORIZON, self.tick + HORIZON)

    def tick_of(self, moment: Moment) -> int:
        return self.history.ticks[moment.frame]

    def _changes(self, side: int) -> list[Change]:
        seen = [(self.tick_of(m), body) for m in self.story if (body := m.theirs if side else m.ours)]
        return [Change(now, now - then, a, b) for (then, a), (now, b) in pairwise(seen)]

    @cached_property
    def changes(self) -> tuple[list[Change], list[Change]]:
        return self._changes(OURS), self._changes(THEIRS)

    def now(self, side: int) -> Change | None:
        return next((change for change in self.changes[side] if change.tick == self.tick), None)

    def engine_shows(
        self, sign: Callable[[Body], int], back: int, ahead: int = 0, track: int | None = None
    ) -> bool:
        """Whether the engine's row has a sign of something between some ticks ago and some to come."""
        story = self.story if track is None else self.history.span(track, self.tick - back, self.tick + ahead)
        return any(
            m.theirs and sign(m.theirs) > 0 for m in story if -back <= self.tick_of(m) - self.tick <= ahead
        )

    def others(self, frames_back: int = 1) -> Iterator[Moment]:
        """Every other track, as last seen on this frame or those just before."""
        seen: dict[int, Moment] = {}
        for frame in range(self.moment.frame - frames_back, self.moment.frame + 1):
            seen |= self.history.board(frame)
        return (other for track, other in seen.items() if track != self.moment.track)

    @cached_property
    def attackers(self) -> list[int]:
        """Who has had it for a target lately, the latest first."""
        spells = aimed_at(self.history, self.moment.track, self.tick)
        lately = sorted((-min(last, self.tick), who) for who, _, last in spells)
        return list(dict.fromkeys(who for _, who in lately))

    def buffs_change(self, back: int, ahead: int) -> bool:
        story = self.history.span(self.moment.track, self.tick - back - 1, self.tick + ahead)
        return len({m.theirs.buffs for m in story if m.theirs}) > 1
