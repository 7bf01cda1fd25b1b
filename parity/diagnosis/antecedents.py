"""Finds the earlier differences that could explain a later one.

A stretch is an unbroken series of frames on which one unit differs. When a Knight is hit late, the antecedents of
its stretch are those of whatever hit, pushed, spawned or led it.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from parity.diagnosis.history import HP, PATH, POSITION, PRESENCE, STANCE, TARGET, History, Moment
from parity.diagnosis.scene import (
    FLIGHT,
    RETARGET,
    SIGHT,
    SPLASH,
    STEERING,
    SWING,
    Cause,
    Scene,
    aimed_at,
    apart,
    gap_between,
)
from parity.model import game

FUSE = 65  # ticks from a death to its bomb, which nothing aims
LINGER = 60  # ticks that a slow outlasts its hit
WIND_UP = 20  # ticks that a dash or a jump takes to start
TRIGGER = 9000  # how near an enemy sets a hut spawning
WAVE = 200  # ticks between a spawner's waves
BROOD = 4500  # how far from its parent a unit is spawned
BODILY = PRESENCE | POSITION
TIMED = PRESENCE | TARGET | STANCE  # what starts an attack's timer at another time


class ChainStep(NamedTuple):
    stretch: int
    through: str


class Antecedents:
    """Sets of stretches that could explain one that starts at a moment, the most direct first."""

    def __init__(
        self,
        history: History,
        moment: Moment,
        engine_end: int | None,
        precedes: Callable[[int], bool],
        cause: Callable[[int], Cause],
    ) -> None:
        self._history, self._moment, self._end = history, moment, engine_end
        self._precedes, self._cause = precedes, cause
        self._scene = Scene(history, moment)
        self._tick, self._entity = self._scene.tick, self._scene.entity
        boards = (history.board(frame) for frame in (moment.frame - 1, moment.frame))
        self._differing = [
            o for board in boards for o in board.values() if o.differs and o.track != moment.track
        ]

    def __iter__(self) -> Iterator[list[ChainStep]]:
        moment = self._moment
        if self._end is not None and self._tick > self._end:
            yield self._steps(self._fallen_towers(), "ends the battle for")
            return
        if self._scene.before is None or moment.differs & PRESENCE:
            selves = (o for o in self._beside(0, HP | BODILY) if self._scene.who(o).card == self._entity.card)
            yield self._steps(filter(self._scene.is_foe, selves), "changes side as")
        if self._history.is_birth(moment):
            yield from self._of_birth()
            acting = moment.differs & (TARGET | PATH) or not all(body.deploying for body in moment.bodies)
            if moment.differs & PRESENCE or not acting:
                return
        if moment.differs & (HP | PRESENCE):
            yield from self._of_hit()
        yield from self._of_conduct()
        yield from self._of_timers()

    def _of_birth(self) -> Iterator[list[ChainStep]]:
        history, tick, moment = self._history, self._tick, self._moment
        kin = [
            k
            for k, e in enumerate(history.entities)
            if e.card == self._entity.card and history.born(k) < tick
        ]
        spawned = not self._deploys_afresh(kin)
        if spawned:
            yield self._steps(self._near(self._lately(kin, FLIGHT, BODILY), BROOD), "spawns")
        # A unit that another's death gives rise to, as a cursed troop's hog, appears when that one dies.
        if moment.differs & PRESENCE:
            slain = [o for o in self._beside(STEERING, PRESENCE) if not history.is_birth(o)]
            yield self._steps(slain, "gives rise to")
        else:
            yield self._steps(self._beside(STEERING, BODILY), "pushes")
        yield self._together()
        if spawned and moment.differs & PRESENCE:
            parents = [o.track for o in self._near(self._scene.others(0), BROOD) if o.track in kin]
            yield self._steps(self._lately(parents, WAVE, TIMED), "holds back")
            if parents:
                yield self._steps(self._foes(TRIGGER), "is in sight of")
        if moment.is_copy:  # it is not filed under the card of what it copies
            friends = (o for o in self._differing if not self._scene.is_foe(o))
            yield self._steps(self._near((o for o in friends if o.differs & BODILY), BROOD), "spawns")

    def _of_hit(self) -> Iterator[list[ChainStep]]:
        history, moment, scene = self._history, self._moment, self._scene
        yield self._attackers(moment.track, "hits")
        around = self._near(history.board(moment.frame - 1).values(), SPLASH)
        friends = [o.track for o in around if o.track != moment.track and not scene.is_foe(o)]
        yield [step for friend in friends for step in self._attackers(friend, "splashes")]
        yield self._steps(
            self._near((o for o in self._differing if o.differs & BODILY), SPLASH), "is within reach of"
        )
        hurt = self._lately(friends, RETARGET, HP)
        yield self._steps([o for o in hurt if self._tick - self._began(o) <= RETARGET], "shares a hit with")
        engaged = aimed_at(history, moment.track, self._tick)
        yield [step for attacker, first, _ in engaged for step in self._earlier_hits(attacker, first)]
        if not engaged:
            yield self._steps(self._foes_lately(FUSE, PRESENCE, SPLASH), "dies within reach of")

    def _of_conduct(self) -> Iterator[list[ChainStep]]:
        history, moment, tick = self._history, self._moment, self._tick
        # A unit waits for some ticks after its target dies, so the target that matters may be an earlier frame's.
        story = history.span(moment.track, tick - RETARGET, tick)
        targets = sorted({body.target for m in story for body in m.bodies if body.target >= 0})
        aimed = self._lately(targets, RETARGET, PRESENCE)
        aimed += [o for o in self._differing if o.track in targets and o.differs & BODILY]
        touching = self._beside(STEERING, BODILY | PATH) if moment.differs & POSITION else []
        yield self._steps(aimed, "is the target of") + self._steps(touching, "pushes")
        if moment.differs & TARGET:
            yield self._steps(self._foes(SIGHT), "is in sight of")
            # A target that shots already under way will kill is dropped.
            yield [step for k in targets for step in self._attackers(k, "hits the target of")]
            yield self._steps(self._lately(targets, RETARGET, HP), "is the target of")
        since = self._fighting_since(moment.track, tick + 1)
        if since <= tick:
            yield self._steps(self._lately([moment.track], tick - since + SWING, TIMED), "puts out of step")
            yield self._earlier_hits(moment.track, tick + 1)
        if self._entity.card == game.KING:
            yield self._steps(self._fallen_towers(), "wakes")
        standing = [
            o for o in self._differing if o.differs & BODILY and self._scene.who(o).kind == "building"
        ]
        yield self._steps(self._near(standing, 2 * SIGHT), "stands in the way of")
        if moment.differs & (POSITION | TARGET):
            yield self._attackers(moment.track, "hits", lasting=True)
        yield self._together()

    def _of_timers(self) -> Iterator[list[ChainStep]]:
        """Earlier differences that have healed, but have shifted a timer that no column shows.

        A Bandit picks her target a tick late. Her rows agree again, but her dash then starts a tick late. A deploy
        and a slow have such timers too.
        """
        moment, tick = self._moment, self._tick
        own = self._lately([moment.track], WIND_UP, BODILY | TARGET)
        yield self._steps((o for o in own if self._cause(o.stretch).name == "targeting"), "puts out of step")
        if self._scene.age <= SWING:
            born = [
                o
                for o in self._lately([moment.track], SWING, PRESENCE)
                if self._began(o) == tick - self._scene.age
            ]
            yield self._steps(born, "puts out of step")
        if self._cause(moment.stretch).name == "status":
            yield self._steps(self._lately([moment.track], LINGER, HP), "comes with a stun or a slow on")
            yield self._attackers(moment.track, "hits")
        if moment.differs & TARGET:
            yield self._steps(self._foes_lately(RETARGET, PRESENCE, SIGHT), "was in sight of")

    def _steps(self, moments: Iterable[Moment], through: str) -> list[ChainStep]:
        return [ChainStep(moment.stretch, through) for moment in moments if self._precedes(moment.stretch)]

    def _began(self, moment: Moment) -> int:
        history = self._history
        return history.ticks[int(history.tracks.frame[history.stretch_first[moment.stretch]])]

    def _near(self, moments: Iterable[Moment], reach: int) -> list[Moment]:
        return [other for other in moments if apart(other, self._moment) < reach]

    def _beside(self, gap: int, columns: int) -> list[Moment]:
        return [o for o in self._differing if o.differs & columns and gap_between(o, self._moment) < gap]

    def _foes(self, reach: int) -> list[Moment]:
        hostile = filter(self._scene.is_foe, self._differing)
        return self._near((o for o in hostile if o.differs & BODILY), reach)

    def _foes_lately(self, ticks: int, columns: int, reach: int) -> list[Moment]:
        history = self._history
        foes = (
            k
            for k in history.differing_between(self._tick - ticks, self._tick)
            if history.entities[k].side != self._entity.side
        )
        return self._near(self._lately(foes, ticks, columns), reach)

    def _fallen_towers(self) -> list[Moment]:
        return [o for o in self._differing if o.differs & PRESENCE and self._scene.who(o).is_tower]

    def _together(self) -> list[ChainStep]:
        """The units of its side and card that begin to differ on the same frame."""
        kin = filter(self._scene.is_kin, self._differing)
        return self._steps(
            (o for o in kin if self._began(o) == self._tick and not self._entity.is_tower), "parts along with"
        )

    def _lately(self, tracks: Iterable[int], ticks: int, columns: int) -> list[Moment]:
        """For each track, where it last differed in one of these columns, in a stretch that precedes this one."""
        history, found = self._history, []
        for track in tracks:
            rows = history.rows(track, self._tick - ticks, self._tick)
            latest_first = (np.flatnonzero(history.signs[rows] & columns)[::-1] + rows.start).tolist()
            row = next((row for row in latest_first if self._precedes(int(history.stretch[row]))), None)
            found += [] if row is None else [history.moment(row)]
        return found

    def _deploys_afresh(self, kin: list[int]) -> bool:
        """Whether a play put it down, not a spawner: it is deploying, and is of the kind that its card first gave."""
        history, moment = self._history, self._moment
        eldest = min(kin, key=history.born, default=moment.track)
        deploying = all(body.deploying for body in moment.bodies) and not moment.is_copy
        return deploying and history.entities[eldest].unit == self._entity.unit

    def _attackers(self, victim: int, through: str, lasting: bool = False) -> list[ChainStep]:
        """The differences of those that attack a victim.

        A Knight reaches its target a tick late and stops on the same point. Its position agrees again, but each of
        its hits now lands a tick late, so the late hits are traced to that step.

        With `lasting`, only an attacker that still differs counts.
        """
        found = []
        for attacker, first, _ in aimed_at(self._history, victim, self._tick):
            found += self._lately([attacker], 2 if lasting else FLIGHT, BODILY | TARGET)
            if not lasting:
                found += self._lately(
                    [attacker], self._tick - self._fighting_since(attacker, first) + SWING, TIMED
                )
        return self._steps(found, through)

    def _earlier_hits(self, attacker: int, first: int) -> list[ChainStep]:
        """The earlier hits in this fight that an attacker landed early or late. Its next ones will be so too."""
        since = self._fighting_since(attacker, first)
        story = self._history.span(attacker, since, self._tick)
        victims = sorted({body.target for m in story for body in m.bodies if body.target >= 0})
        hurt = (
            o for o in self._lately(victims, self._tick - since, HP | PRESENCE) if self._began(o) >= since
        )
        return self._steps(
            (o for o in hurt if self._cause(o.stretch).name in ("attack-timing", "status")),
            "comes from the attacker that hits",
        )

    def _fighting_since(self, track: int, tick: int) -> int:
        """The tick on which a unit's fight began. Attacks with only a short pause between them are one fight."""
        for first, last in reversed(self._history.fights.get(track, [])):
            if first < tick <= last + SWING:
                tick = first
        return tick
