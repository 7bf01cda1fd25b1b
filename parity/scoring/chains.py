"""Follows a run of differences back, through what hit, pushed or led its unit, to where it began."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from parity.model import game
from parity.scoring.history import HP, POSITION, PRESENCE, TARGET, History, Moment
from parity.scoring.scene import FLIGHT, SPLASH, STEERING, aimed_at, apart, gap_between

RETARGET = 12  # ticks
SETTLING = 30  # ticks without a fight after which an attack starts afresh
SIGHT = 7500
BROOD = 4500  # how far from its parent a unit is spawned
BODILY = PRESENCE | POSITION


class Step(NamedTuple):
    run: int
    through: str


def _steps(moments: list[Moment], through: str) -> list[Step]:
    return [Step(moment.run, through) for moment in moments]


def is_birth(history: History, moment: Moment) -> bool:
    return history.ticks[moment.frame] == history.born(moment.track)


class Chains:
    def __init__(self, history: History, engine_end: int | None) -> None:
        self.history, self._end = history, engine_end
        self._parents: dict[int, Step | None] = {}
        frames = history.tracks.frame[history.run_first]
        differs = history.differs[history.run_first]
        newborn = np.isin(history.run_first, history.bounds)
        # Among runs that begin together, the lower rank explains the higher.
        rank = np.select(
            [
                newborn,
                differs & PRESENCE > 0,
                differs & HP > 0,
                differs & (TARGET | POSITION) == TARGET | POSITION,
                differs & POSITION > 0,
                differs & TARGET > 0,
            ],
            [2, 1, 0, 3, 4, 5],
            6,
        )
        self.order: list[int] = (frames.astype(np.int64) * 8 + rank).tolist()

    def start(self, run: int) -> Moment:
        return self.history.moment(int(self.history.run_first[run]))

    def chain(self, run: int) -> list[Step]:
        """From the origin to the run. Each step says how the one before leads to it."""
        steps = []
        while parent := self._parent(run):
            steps.append(Step(run, parent.through))
            run = parent.run
        return [Step(run, ""), *reversed(steps)]

    def _parent(self, run: int) -> Step | None:
        if run not in self._parents:
            self._parents[run] = None
            for steps in self._leads(self.start(run)):
                earlier = [step for step in steps if step.run >= 0 and self.order[step.run] < self.order[run]]
                if earlier:
                    self._parents[run] = min(earlier, key=lambda step: (self.order[step.run], step.run))
                    break
        return self._parents[run]

    def _leads(self, moment: Moment) -> Iterator[list[Step]]:
        """Sets of runs that could explain one that starts here, the most direct first."""
        history = self.history
        entity, tick = history.entities[moment.track], history.ticks[moment.frame]
        boards = [history.board(frame) for frame in (moment.frame - 1, moment.frame)]
        around = [
            o for board in boards for o in board.values() if o.differs & BODILY and o.track != moment.track
        ]
        fallen = [o for o in around if o.differs & PRESENCE and history.entities[o.track].is_tower]
        if self._end is not None and tick > self._end:
            yield _steps(fallen, "ends the battle for")
            return
        touching = _steps([o for o in around if gap_between(o, moment) < STEERING], "pushes")
        if is_birth(history, moment):
            yield self._parents_of(moment)
            # What rises from another's death, as under a curse, appears when that one goes.
            slain = [
                o
                for o in around
                if o.differs & PRESENCE and not is_birth(history, o) and gap_between(o, moment) < 0
            ]
            yield _steps(slain, "gives rise to") if moment.differs & PRESENCE else touching
            if not moment.differs & TARGET:
                return
        if moment.differs & (HP | PRESENCE):
            yield self._attackers(moment.track, tick, "hits")
            near = [o for o in boards[0].values() if o.track != moment.track and apart(o, moment) < SPLASH]
            friends = [o.track for o in near if history.entities[o.track].side == entity.side]
            yield [step for friend in friends for step in self._attackers(friend, tick, "splashes")]
            yield _steps([o for o in around if apart(o, moment) < SPLASH], "is within reach of")
        # A unit waits a while after its target is gone, so that may be some frames back.
        targets = {
            body.target for m in history.span(moment.track, tick - RETARGET, tick) for body in m.bodies
        }
        aimed = [
            o
            for k in sorted(targets)
            if k >= 0
            for o in self._last_differing(k, tick - RETARGET, tick, PRESENCE)
        ]
        aimed += [o for o in around if o.track in targets]
        yield _steps(aimed, "is the target of") + (touching if moment.differs & POSITION else [])
        if moment.differs & TARGET:
            foes = [o for o in around if history.entities[o.track].side != entity.side]
            yield _steps([o for o in foes if apart(o, moment) < SIGHT], "is in sight of")
            # A target that shots already under way will kill is dropped.
            yield [
                step
                for k in sorted(targets)
                if k >= 0
                for step in self._attackers(k, tick, "hits the target of")
            ]
        if entity.card == game.KING:
            yield _steps(fallen, "wakes")
        standing = [o for o in around if history.entities[o.track].kind == "building"]
        yield _steps([o for o in standing if apart(o, moment) < 2 * SIGHT], "stands in the way of")
        if moment.differs & (POSITION | TARGET):
            yield self._attackers(moment.track, tick, "hits", lasting=True)

    def _parents_of(self, moment: Moment) -> list[Step]:
        history = self.history
        entity, tick = history.entities[moment.track], history.ticks[moment.frame]
        kin = [k for k, e in enumerate(history.entities) if e.card == entity.card and history.born(k) < tick]
        if self._deploys_afresh(moment, kin):
            return []
        differing = (o for k in kin for o in self._last_differing(k, tick - FLIGHT, tick, BODILY))
        return _steps([o for o in differing if apart(o, moment) < BROOD], "spawns")

    def _deploys_afresh(self, moment: Moment, kin: list[int]) -> bool:
        """Whether it is a play's own unit, as the first of its card was."""
        entities = self.history.entities
        eldest = min(kin, key=self.history.born, default=moment.track)
        deploying = all(body.deploying for body in moment.bodies)
        return deploying and entities[eldest].unit == entities[moment.track].unit

    def _attackers(self, victim: int, tick: int, through: str, lasting: bool = False) -> list[Step]:
        """An attack that began apart stays apart in its timing, even once the attacker's rows agree again.

        With `lasting`, only an attacker that still differs counts.
        """
        found = []
        for attacker, first, _ in aimed_at(self.history, victim, tick):
            since = tick - 2 if lasting else self._fighting_since(attacker, first) - SETTLING
            found += self._last_differing(attacker, since, tick, BODILY | TARGET)
        return _steps(found, through)

    def _fighting_since(self, track: int, tick: int) -> int:
        """When a unit began to go from target to target, with no pause in which its attack could settle."""
        for first, last in reversed(self.history.fights.get(track, [])):
            if first < tick <= last + SETTLING:
                tick = first
        return tick

    def _last_differing(self, track: int, first_tick: int, last_tick: int, columns: int) -> list[Moment]:
        rows = self.history.rows(track, first_tick, last_tick)
        found = np.flatnonzero(self.history.differs[rows] & columns)
        return [self.history.moment(rows.start + int(found[-1]))] if len(found) else []
