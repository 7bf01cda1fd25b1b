"""What can be seen around the moment at which a stretch of differences begins. The rules read it."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from parity.diagnosis.blows import Blow, Blows
from parity.diagnosis.history import POSITION, Body, History, Moment
from parity.diagnosis.stretches import DECAY, Stretch, Stretches
from parity.model import game
from parity.model.results import PlayRow
from parity.model.script import Script
from parity.model.table import ABSENT, Entity

RECORDED, ENGINE = SOURCES = 0, 1  # the two tables; `side` is always a player
SOURCE_NAMES = ("the recording", "the engine")
STORY = 60  # ticks either way in which a late or early event is looked for
FLIGHT = 40  # ticks that a shot may be under way
PAUSE = 12  # ticks in which a unit takes its place, or picks a new target
AFTERMATH = 4  # ticks after a push or a stun in which it still explains a difference
SIGHT = 7500
USUAL_RADIUS = 600


class Rule(NamedTuple):
    """A cause, and the sign of it: a function that gives a sentence of evidence where the scene shows it."""

    cause: str
    sign: Callable[["Scene"], str | None]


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


class FreeReplay:
    """All that the scenes of one battle share."""

    def __init__(
        self, history: History, script: Script, plays: Sequence[PlayRow], engine_end: int | None
    ) -> None:
        self.history, self.script, self.plays, self.engine_end = history, script, plays, engine_end
        self.stretches = Stretches(history, plays)
        tables = history.truth, history.engine
        self.blows = cache(lambda source: Blows(tables[source], script.plays, script.arms))
        self.scene = cache(lambda stretch: Scene(self, stretch))


class Scene:
    def __init__(self, replay: FreeReplay, stretch: Stretch) -> None:
        self.replay, self.history, self.stretch = replay, replay.history, stretch
        self.tick, self.track = stretch.start, stretch.track
        self.entity = self.history.entities[self.track]
        self.name = self.entity.label
        self.age = self.tick - self.history.born(self.track)

    # The unit itself.

    @cached_property
    def moment(self) -> Moment:
        return self.history.moment(self.stretch.first_row)

    def tick_of(self, moment: Moment) -> int:
        return self.history.ticks[moment.frame]

    def during(self, first: int, last: int) -> list[Moment]:
        """The unit between two offsets from now, in ticks."""
        return self.history.span(self.track, self.tick + first, self.tick + last)

    def changes(self, source: int, first: int, last: int = STORY) -> list[Change]:
        """One table's changes that end between two offsets from now."""
        rows = self.history.rows(self.track, self.tick + first, self.tick + last)
        since = max(rows.start - 1, self.history.bounds[self.track])
        moments = self.history.moments(slice(since, rows.stop))
        seen = [(self.tick_of(moment), body) for moment in moments if (body := moment.on(source))]
        return [Change(now, now - then, a, b) for (then, a), (now, b) in pairwise(seen)]

    def now(self, source: int) -> Change | None:
        return next(iter(self.changes(source, 0, 0)), None)

    @cached_property
    def steps(self) -> tuple[float, float]:
        """How far it has just moved in a tick, in the recording and in the engine."""
        recorded, engine = self.now(RECORDED), self.now(ENGINE)
        return (recorded.step, engine.step) if recorded and engine else (0, 0)

    @property
    def elapsed(self) -> int:
        """The ticks since the frame before."""
        return self.tick - self.history.ticks[self.moment.frame - 1] if self.moment.frame else 1

    @property
    def moved(self) -> bool:
        return bool(self.stretch.columns & POSITION)

    @cached_property
    def own_play(self) -> PlayRow | None:
        """The latest play of its card before its birth."""
        latest, kind = self.tick - self.age + game.MAX_FRAME_GAP, (self.entity.side, self.entity.card)
        plays = (p for p in self.replay.plays if (p.side, p.card) == kind and p.kind != "ability")
        return max((p for p in plays if p.tick <= latest), key=lambda p: p.tick, default=None)

    @property
    def just_played(self) -> bool:
        """Whether a play is putting it down, and no spawner or spell."""
        return self.own_play is not None and self.tick - self.own_play.tick <= game.MAX_FRAME_GAP

    @cached_property
    def blow(self) -> Blow | None:
        """The blow by which its hp or its death differs. Its dealer is a track."""
        now = [self.now(source) for source in SOURCES]
        if self.stretch.aspect not in ("hp", "death") or any(
            self.moment.on(source) and not now[source] for source in SOURCES
        ):
            return None
        recorded, engine = (change and change.lost for change in now)
        harder = RECORDED if recorded is None or (engine is not None and recorded > engine) else ENGINE
        entity = self.history.entity_in(harder, self.track)
        if entity is None:
            return None
        blow: Blow | None = self.replay.blows(harder).culprit(entity, self.moment.frame, recorded, engine)
        if blow and blow.dealer is not None and harder == ENGINE:
            return blow._replace(dealer=int(self.history.tracks.of_engine[blow.dealer]))
        return blow

    # What is around it.

    def who(self, other: Moment) -> Entity:
        return self.history.entities[other.track]

    def is_foe(self, other: Moment) -> bool:
        return self.who(other).side != self.entity.side

    def is_kin(self, other: Moment) -> bool:
        """Whether it is of the same side and card."""
        return not self.is_foe(other) and self.who(other).card == self.entity.card

    @cached_property
    def other_rows(self) -> list[int]:
        """Of every other track, as last seen on this frame or the one before."""
        frame = self.moment.frame
        seen = self.history.rows_on(frame - 1) | self.history.rows_on(frame)
        return [row for track, row in seen.items() if track != self.track]

    @property
    def others(self) -> Iterator[Moment]:
        return map(self.history.moment, self.other_rows)

    def attackers(self, victim: int) -> Iterator[int]:
        """The tracks whose hits could land on a track about now."""
        periods = self.history.engagements.get(victim, [])
        return (who for who, first, last in periods if first <= self.tick <= last + FLIGHT)

    def fighting_since(self, track: int) -> int:
        """The tick on which a track's fight began. Attacks with only a short pause between them are one fight."""
        since = self.tick + 1
        for first, last in reversed(self.replay.stretches.fights.get(track, [])):
            if first < since <= last + FLIGHT:
                since = first
        return min(since, self.tick)
