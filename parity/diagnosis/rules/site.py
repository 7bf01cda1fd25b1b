"""What can be seen around the row on which a mistake begins. The rules read it."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from parity.diagnosis.history import CONDUCT, POSITION, PRESENCE, SOURCES, Body, History, Moment
from parity.diagnosis.rules.gaps import touched_rows
from parity.diagnosis.rules.paces import own_pace
from parity.hits.blows import Blow, Blows
from parity.hits.fighters import kit_of
from parity.hits.threats import Projectile
from parity.model import game
from parity.model.arms import Fighter, SideEffect
from parity.model.results import Breakdown, PlayRow
from parity.model.script import Script, Stop
from parity.model.table import ABSENT, Entity, Mask
from parity.scoring.first_sight import joined_late

SOURCE_NAMES = ("the recording", "the engine")
STORY = 60  # ticks either way in which a late or early event is looked for
PAUSE = 12  # ticks in which a unit takes its place, or picks a new target
JUST_NOW = 4  # ticks after a push or a stun in which it still explains a difference
SIGHT = 7500

Aspect = Literal[
    "birth",  # from its first frame it is in one table only, or elsewhere, or has other hp
    "death",  # it is gone from one table
    "hp",  # or any other amount that it carries, such as its shield
    "conduct",  # its position, target or route
]


class Verdict(NamedTuple):
    """What a rule says of a site."""

    culprit: str
    summary: str  # follows the culprit's name, and holds for every mistake of its kind
    evidence: str
    suspects: Sequence[str] = ()
    quantity: str | None = None
    ratio: float | None = None
    lag: int | None = None
    general: bool = False


@dataclass(eq=False)
class Case:
    """One battle's recorded rows beside the engine's: those of a free replay, or the corrected rows."""

    history: History
    script: Script
    plays: Sequence[PlayRow]
    engine_end: int | None = None
    failure: Breakdown | None = None
    corrected: bool = False
    stand_ins: Collection[int] = ()  # by track
    shots: Mapping[int, Sequence[Projectile]] = field(default_factory=dict)  # in the air before each frame
    seen_shots: dict[int, list[Projectile]] = field(default_factory=dict)  # the recording's, if it holds any

    @cached_property
    def blows(self) -> Blows:
        return Blows(self.history.truth, self.script.plays, self.script.arms)

    def fighter(self, track: int) -> Fighter:
        return self.blows.field.fighters[track]

    @cached_property
    def joined_late(self) -> Mask:
        return joined_late(self.history.truth, self.plays)

    @cached_property
    def gaps(self) -> dict[int, Stop]:
        """For each row that an unresolved play can have touched, that play."""
        return touched_rows(self.history, self.script, self.blows, self.stand_ins) if self.script.gaps else {}

    @cached_property
    def side_effects(self) -> dict[tuple[int, str], set[SideEffect]]:
        """By side and card, for the cards that the script's arms hold."""
        found: dict[tuple[int, str], set[SideEffect]] = {}
        for play in self.script.plays:
            if kit := kit_of(play, self.script.arms):
                found.setdefault((play.side, play.card), set()).update(kit.side_effects)
        return found

    @cached_property
    def drawing(self) -> set[tuple[int, str]]:
        """The sides' cards that draw random numbers which the recording does not hold."""
        drawing = {key for key, effects in self.side_effects.items() if "chance" in effects}
        return set() if self.script.holds_draws else drawing

    def name(self, track: int) -> str:
        """With its id in the recording, if it has one."""
        recorded = 0 <= track < len(self.history.truth.entities)
        return f"{self.history.label(track)} #{track}" if recorded else self.history.label(track)


class Change(NamedTuple):
    """A unit's rows on two of its frames on end, in one table."""

    tick: int
    elapsed: int
    before: Body
    after: Body

    @property
    def move(self) -> complex:
        return complex(*self.after.point) - complex(*self.before.point)

    @property
    def step(self) -> float:
        return abs(self.move) / self.elapsed

    @property
    def lost(self) -> int:
        """Of its hp and its shield."""
        pairs = (self.before.hp, self.after.hp), (self.before.shield, self.after.shield)
        return sum(before - after for before, after in pairs if ABSENT not in (before, after))

    @property
    def is_hit(self) -> bool:
        return self.lost > game.FASTEST_DECAY * self.elapsed


def _gap_between(a: Moment, b: Moment) -> float:
    """The least distance between the edges of two tracks, in either table."""
    apart = min(math.dist(p.point, q.point) for p in a.bodies for q in b.bodies)
    radii = (max(body.radius for body in moment.bodies) for moment in (a, b))
    return apart - sum(radius if radius > 0 else game.USUAL_RADIUS for radius in radii)


class Site:
    def __init__(self, case: Case, row: int, columns: int) -> None:
        """`columns` has the bits of what is to be explained, of all that differs on the row."""
        self.case, self.history, self.row, self.columns = case, case.history, row, columns
        self.moment = self.history.moment(row)
        self.tick, self.track = self.tick_of(self.moment), self.moment.track
        self.entity, self.name = self.history.entities[self.track], case.name(self.track)
        self.card, self.age = self.entity.card, self.tick - self.history.born(self.track)

    # The unit itself.

    @cached_property
    def is_new(self) -> bool:
        """Whether the two tables have not both had it before."""
        earlier = self.history.bits[self.history.bounds[self.track] : self.row]
        return all(bits & PRESENCE for bits in earlier)

    @cached_property
    def aspect(self) -> Aspect:
        if self.is_new and self.columns & (POSITION | ~CONDUCT):
            return "birth"
        if self.columns & PRESENCE:
            return "death"
        return "hp" if self.columns & ~CONDUCT else "conduct"

    @cached_property
    def met(self) -> int | None:
        """The first tick from now on which both tables have it, if that is soon and the engine made it."""
        both = (self.tick_of(m) for m in self.during(0, game.LIFE_WINDOW) if len(m.bodies) == 2)
        return None if self.track in self.case.stand_ins else next(both, None)

    def tick_of(self, moment: Moment) -> int:
        return self.history.ticks[moment.frame]

    def during(self, first: int, last: int) -> list[Moment]:
        """The unit between two offsets from now, in ticks."""
        return self.history.span(self.track, self.tick + first, self.tick + last)

    def changes(self, source: int, first: int, last: int = STORY) -> list[Change]:
        """One table's changes that end between two offsets from now."""
        rows = self.history.rows(self.track, self.tick + first, self.tick + last)
        since = max(rows.start - 1, self.history.bounds[self.track])
        found = []
        for earlier, later in pairwise(self.history.moments(slice(since, rows.stop))):
            before, after, recorded = earlier.on(source), later.on(source), earlier.recorded
            if self.case.corrected and recorded and earlier.differs:  # the engine was put right in between
                before = (before or recorded)._replace(
                    x=recorded.x, y=recorded.y, hp=recorded.hp, shield=recorded.shield
                )
            if before and after:
                if "shield" not in self.history.truth.columns:  # then only the engine could show its loss
                    before = before._replace(shield=ABSENT)
                tick = self.tick_of(later)
                found.append(Change(tick, tick - self.tick_of(earlier), before, after))
        return found

    @cached_property
    def now(self) -> list[Change | None]:
        """By table, its change on this frame."""
        return [next(iter(self.changes(source, 0, 0)), None) for source in SOURCES]

    @property
    def losses(self) -> tuple[int, int]:
        """What it has just lost in the recording and in the engine."""
        recorded, engine = (change.lost if change else 0 for change in self.now)
        return recorded, engine

    @cached_property
    def steps(self) -> tuple[float, float]:
        """How far it has just moved in a tick, in the recording and in the engine."""
        recorded, engine = self.now
        return (recorded.step, engine.step) if recorded and engine else (0, 0)

    @cached_property
    def own_pace(self) -> float | None:
        truth = self.history.truth
        return own_pace(truth, self.track) if self.track < len(truth.entities) else None

    @property
    def moved(self) -> bool:
        return bool(self.columns & POSITION)

    @cached_property
    def own_play(self) -> PlayRow | None:
        """The latest play of its card before its birth."""
        latest, kind = self.tick - self.age + game.MAX_FRAME_GAP, (self.entity.side, self.card)
        plays = (p for p in self.case.plays if (p.side, p.card) == kind and p.kind != "ability")
        return max((p for p in plays if p.tick <= latest), key=lambda p: p.tick, default=None)

    @property
    def just_played(self) -> bool:
        """Whether a play is putting it down, and no spawner or spell."""
        return self.own_play is not None and self.tick - self.own_play.tick <= game.MAX_FRAME_GAP

    @property
    def shots(self) -> Sequence[Projectile]:
        """Those of the side that loses more. The engine's stand in for the recording's where that holds none."""
        recorded, engine = self.now
        is_recordings = engine is not None and (recorded is None or recorded.lost > engine.lost)
        held = self.case.seen_shots if is_recordings and self.case.seen_shots else self.case.shots
        return held.get(self.moment.frame, ())

    @cached_property
    def blow(self) -> Blow | None:
        """The blow by which its hp or its death differs."""
        unread = any(self.moment.on(source) and not self.now[source] for source in SOURCES)
        if self.aspect not in ("hp", "death") or unread:
            return None
        recorded, engine = (change and change.lost for change in self.now)
        return self.case.blows.culprit(self.track, self.moment.frame, recorded, engine, self.shots)

    def dealers(self, change: Change) -> list[Blow]:
        """Who else dealt what it loses in a change."""
        frame = self.history.frame_of(change.tick)
        shots = [*self.case.shots.get(frame, ()), *self.case.seen_shots.get(frame, ())]
        blows = self.case.blows.dealers(self.track, frame, change.lost, shots)
        return [blow for blow in blows if blow.dealer != self.track]

    # What is around it.

    def who(self, other: Moment) -> Entity:
        return self.history.entities[other.track]

    def is_foe(self, other: Moment) -> bool:
        return self.who(other).side != self.entity.side

    @cached_property
    def others(self) -> list[Moment]:
        """Every other track, as last seen on this frame or the one before."""
        frame = self.moment.frame
        seen = self.history.rows_on(frame - 1) | self.history.rows_on(frame)
        return [self.history.moment(row) for track, row in seen.items() if track != self.track]

    def within(self, gap: int) -> list[Moment]:
        """The bodies that are that close to its own, the nearest first."""
        return [other for between, _, other in self._gaps if between < gap]

    @cached_property
    def _gaps(self) -> list[tuple[float, int, Moment]]:
        return sorted((_gap_between(self.moment, other), other.track, other) for other in self.others)

    @property
    def attackers(self) -> Iterator[Moment]:
        return (other for other in self.others if any(body.target == self.track for body in other.bodies))
