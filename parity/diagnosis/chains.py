"""Follows a stretch of differences back, from antecedent to antecedent, to where it began."""

import functools
from collections.abc import Callable, Iterable, Sequence

from parity.diagnosis.antecedents import Antecedents, ChainStep
from parity.diagnosis.causes import name_cause
from parity.diagnosis.history import HP, PATH, POSITION, PRESENCE, TARGET, History, Moment
from parity.model.results import PlayRow

# Among stretches that begin together, the lower rank explains the higher.
BIRTH, LAST = 2, 7
COLUMN_RANKS = {0: HP, 1: PRESENCE, 3: TARGET | POSITION, 4: POSITION, 5: TARGET, 6: PATH}


class Chains:
    def __init__(self, history: History, plays: Sequence[PlayRow], engine_end: int | None) -> None:
        self._history, self._end = history, engine_end
        self._frames: list[int] = history.tracks.frame[history.stretch_first].tolist()
        self.cause = functools.cache(
            lambda stretch: name_cause(history, self.start(stretch), plays, engine_end)
        )
        self._rank, self._parent = functools.cache(self._rank_of), functools.cache(self._parent_of)

    def start(self, stretch: int) -> Moment:
        return self._history.moment(int(self._history.stretch_first[stretch]))

    def chain(self, stretch: int) -> list[ChainStep]:
        """From the origin to the stretch. Each step says how the one before leads to it."""
        steps = []
        while parent := self._parent(stretch):
            steps.append(ChainStep(stretch, parent.through))
            stretch = parent.stretch
        return [ChainStep(stretch, ""), *reversed(steps)]

    def earliest(self, stretches: Iterable[int]) -> int:
        """Of those that begin together, the one that explains the others."""
        frames = {stretch: self._frames[stretch] for stretch in stretches}
        first = min(frames.values())
        tied = [stretch for stretch, frame in frames.items() if frame == first]
        return tied[0] if len(tied) == 1 else min(tied, key=self._rank)

    def _rank_of(self, stretch: int) -> tuple[int, int, int]:
        """Orders the stretches that begin on one frame, the likeliest origin first.

        One with an antecedent on an earlier frame comes first, then a hit or a death, then a knockback, and a push
        last.
        """
        moment = self.start(stretch)
        column = next((rank for rank, bits in COLUMN_RANKS.items() if moment.differs & bits == bits), LAST)
        column = BIRTH if self._history.is_birth(moment) else column
        if any(self._antecedents(stretch, lambda other: self._frames[other] < self._frames[stretch])):
            return 0, column, stretch
        cause = self.cause(stretch).name
        if column < BIRTH:
            return 1 if cause == "status" else 2, column, stretch
        return {"knockback": 3, "contact": 5}.get(cause, 4), column, stretch

    def _precedes(self, stretch: int, other: int) -> bool:
        first, second = self._frames[stretch], self._frames[other]
        return first < second or (
            first == second and stretch != other and self._rank(stretch) < self._rank(other)
        )

    def _parent_of(self, stretch: int) -> ChainStep | None:
        steps = next(
            filter(None, self._antecedents(stretch, lambda other: self._precedes(other, stretch))), []
        )
        by_stretch = {step.stretch: step for step in reversed(steps)}
        return by_stretch[self.earliest(by_stretch)] if steps else None

    def _antecedents(self, stretch: int, precedes: Callable[[int], bool]) -> Antecedents:
        return Antecedents(self._history, self.start(stretch), self._end, precedes, self.cause)
