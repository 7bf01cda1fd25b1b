"""Follows a run of differences back, from lead to lead, to where it began."""

import functools
from collections.abc import Callable, Iterable, Sequence

from parity.diagnosis.antecedents import Antecedents, ChainStep
from parity.diagnosis.causes import name_cause
from parity.diagnosis.history import HP, PATH, POSITION, PRESENCE, TARGET, History, Moment
from parity.model.results import PlayRow

# Among runs that begin together, the lower rank explains the higher.
BIRTH = 2
COLUMN_RANKS = {0: HP, 1: PRESENCE, 3: TARGET | POSITION, 4: POSITION, 5: TARGET, 6: PATH}


class Chains:
    def __init__(self, history: History, plays: Sequence[PlayRow], engine_end: int | None) -> None:
        self._history, self._end = history, engine_end
        self._frames: list[int] = history.tracks.frame[history.run_first].tolist()
        self.cause = functools.cache(lambda run: name_cause(history, self.start(run), plays, engine_end))
        self._rank, self._parent = functools.cache(self._rank_of), functools.cache(self._parent_of)

    def start(self, run: int) -> Moment:
        return self._history.moment(int(self._history.run_first[run]))

    def chain(self, run: int) -> list[ChainStep]:
        """From the origin to the run. Each step says how the one before leads to it."""
        steps = []
        while parent := self._parent(run):
            steps.append(ChainStep(run, parent.through))
            run = parent.run
        return [ChainStep(run, ""), *reversed(steps)]

    def earliest(self, runs: Iterable[int]) -> int:
        """Of those that begin together, the one that explains the others."""
        frames = {run: self._frames[run] for run in runs}
        first = min(frames.values())
        tied = [run for run, frame in frames.items() if frame == first]
        return tied[0] if len(tied) == 1 else min(tied, key=self._rank)

    def _rank_of(self, run: int) -> tuple[int, int, int]:
        """What an earlier frame explains comes first. Then a hit or a death, then a throw, and a push last."""
        moment = self.start(run)
        column = next(rank for rank, bits in COLUMN_RANKS.items() if moment.differs & bits == bits)
        column = BIRTH if self._history.is_birth(moment) else column
        if any(self._leads(run, lambda other: self._frames[other] < self._frames[run])):
            return 0, column, run
        cause = self.cause(run).name
        if column < BIRTH:
            return 1 if cause == "status" else 2, column, run
        return {"knockback": 3, "contact": 5}.get(cause, 4), column, run

    def _precedes(self, run: int, other: int) -> bool:
        first, second = self._frames[run], self._frames[other]
        return first < second or (first == second and run != other and self._rank(run) < self._rank(other))

    def _parent_of(self, run: int) -> ChainStep | None:
        steps = next(filter(None, self._leads(run, lambda other: self._precedes(other, run))), [])
        by_run = {step.run: step for step in reversed(steps)}
        return by_run[self.earliest(by_run)] if steps else None

    def _leads(self, run: int, precedes: Callable[[int], bool]) -> Antecedents:
        return Antecedents(self._history, self.start(run), self._end, precedes, self.cause)
