"""Follows a run of differences back, through what hit, pushed or led its unit, to where it began."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from parity.model import game
from parity.scoring.history import HP, PATH, POSITION, PRESENCE, TARGET, History, Moment

FLIGHT = 40  # ticks that a shot may be under way
SPLASH = 3500
SIGHT = 7500
BROOD = 4500  # how far from its parent a unit is spawned
USUAL_RADIUS = 600
STEERING = 700  # units steer round a body this far from touching it
BODILY = PRESENCE | POSITION


class Step(NamedTuple):
    run: int
    through: str


def gap_between(a: Moment, b: Moment) -> float:
    """The least distance between two tracks' edges, on either side."""
    radii = sum(
        max(body.radius for body in m.bodies) if m.bodies[-1].radius > 0 else USUAL_RADIUS for m in (a, b)
    )
    return apart(a, b) - radii


def apart(a: Moment, b: Moment) -> float:
    return min(math.hypot(p.x - q.x, p.y - q.y) for p in a.bodies for q in b.bodies)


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
        around = [
            other
            for frame in (moment.frame - 1, moment.frame)
            for other in history.board(frame).values()
            if other.differs and other.track != moment.track
        ]
        if self._end is not None and tick > self._end:
            yield [
                Step(o.run, "ends the battle for")
                for o in around
                if o.differs & PRESENCE and history.entities[o.track].is_tower
            ]
            return
        if is_birth(history, moment):
            kin = [
                k
                for k, e in enumerate(history.entities)
                if (e.side, e.card) == (entity.side, entity.card) and history.born(k) < tick
            ]
            if not self._deploys_afresh(moment, kin):
                yield [
                    Step(o.run, "spawns")
                    for k in kin
                    for o in self._last_differing(k, tick - FLIGHT, tick)
                    if apart(o, moment) < BROOD
                ]
            yield self._touching(moment, around) if moment.differs == POSITION else []
            return
        if moment.differs & (HP | PRESENCE):
            yield list(self._attackers(moment.track, tick, "hits"))
            neighbours = [
                o
                for o in history.board(moment.frame - 1).values()
                if o.track != moment.track and apart(o, moment) < SPLASH
            ]
            friends = [o for o in neighbours if history.entities[o.track].side == entity.side]
            yield [step for o in friends for step in self._attackers(o.track, tick, "splashes")]
            yield [
                Step(o.run, "is within reach of")
                for o in around
                if o.differs & BODILY and apart(o, moment) < SPLASH
            ]
        before = history.board(moment.frame - 1).get(moment.track, moment)
        targets = {body.target for m in (before, moment) for body in m.bodies}
        aimed = [Step(o.run, "is the target of") for o in around if o.track in targets and o.differs & BODILY]
        touching = self._touching(moment, around) if moment.differs & POSITION else []
        yield aimed + touching
        foes = [o for o in around if history.entities[o.track].side != entity.side and o.differs & BODILY]
        if moment.differs & TARGET:
            yield [Step(o.run, "is in sight of") for o in foes if apart(o, moment) < SIGHT]
        if entity.card == game.KING:
            yield [
                Step(o.run, "wakes")
                for o in around
                if o.differs & PRESENCE and history.entities[o.track].is_tower
            ]
        if moment.differs & (PATH | POSITION | TARGET):
            standing = [
                o for o in around if o.differs & BODILY and history.entities[o.track].kind == "building"
            ]
            yield [Step(o.run, "stands in the way of") for o in standing if apart(o, moment) < 2 * SIGHT]
            yield [
                Step(o.run, "hits")
                for k, _, _ in self._aimed_at(moment.track, tick)
                for o in around
                if o.track == k and o.differs & (BODILY | TARGET)
            ]

    def _deploys_afresh(self, moment: Moment, kin: list[int]) -> bool:
        """Whether it is a play's own unit, as the first of its card was."""
        entities = self.history.entities
        eldest = min(kin, key=self.history.born, default=moment.track)
        deploying = all(body.state in (game.DEPLOYING, game.WAITING) for body in moment.bodies)
        return deploying and entities[eldest].unit == entities[moment.track].unit

    def _touching(self, moment: Moment, around: list[Moment]) -> list[Step]:
        return [
            Step(o.run, "pushes") for o in around if o.differs & BODILY and gap_between(o, moment) < STEERING
        ]

    def _aimed_at(self, victim: int, tick: int) -> list[tuple[int, int, int]]:
        return [
            spell
            for spell in self.history.engagements.get(victim, [])
            if spell[1] <= tick <= spell[2] + FLIGHT
        ]

    def _attackers(self, victim: int, tick: int, through: str) -> Iterator[Step]:
        """An attack that began apart stays apart in its timing, even once the attacker's rows agree again."""
        for attacker, since, _ in self._aimed_at(victim, tick):
            for other in self._last_differing(attacker, since - 2, tick, BODILY | TARGET):
                yield Step(other.run, through)

    def _last_differing(
        self, track: int, first_tick: int, last_tick: int, columns: int = BODILY
    ) -> list[Moment]:
        rows = self.history.rows(track, first_tick, last_tick)
        found = np.flatnonzero(self.history.differs[rows] & columns)
        return [self.history.moment(rows.start + int(found[-1]))] if len(found) else []
