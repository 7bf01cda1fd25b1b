"""A battle that an engine plays a few ticks at a time, so that its units can be corrected in between."""

from collections.abc import Sequence
from typing import NamedTuple

from parity.engines.client import Engine
from parity.engines.protocol import Correction, Frame
from parity.model.errors import EngineRefusal
from parity.model.script import PlayResult, Script, Settings

# Costs, in the ticks that royalesim plays in the same time.
SAVE_COST = 75
EDIT_COST = 200  # of a correction of more than a place
MOST_REDONE = 500  # the state is saved before going back would cost more. A battle goes back a few times


class Step(NamedTuple):
    """Corrections, and the tick that was then played to."""

    corrections: Sequence[Correction]
    tick: int


def can_be_corrected(engine: Engine) -> bool:
    return {"start", "advance"} <= set(engine.identity.ops)


class Session:
    """It can go back to any tick since its last `advance` began. An engine that cannot save starts again for that."""

    def __init__(self, engine: Engine, script: Script, settings: Settings) -> None:
        self._engine, self._script, self._settings = engine, script, settings
        self.can_save = {"save", "restore"} <= set(engine.identity.ops)
        self.plays: list[PlayResult] = []
        self.end: int | None = None
        self.tick = 0
        self.steps: list[Step] = []  # all that led to the present board
        self._saved = 0  # how many of them the saved state holds
        self._cost = 0  # of the others
        self.sets = engine.start(script, settings).sets

    def advance(
        self, corrections: Sequence[Correction], ticks: Sequence[int], keep: bool = False
    ) -> list[Frame]:
        """Corrects the board, and plays on. `keep` lets a later `back_to` still reach the ticks before."""
        if not keep:
            self._save_if_dearer(MOST_REDONE)
        reply = self._engine.advance(corrections, ticks)
        self._cost += ticks[-1] - self.tick
        if any(correction.is_edit for correction in corrections):
            self._cost += EDIT_COST
        if not corrections and len(self.steps) > self._saved:  # the last step merely goes on
            corrections = self.steps.pop().corrections
        self.steps.append(Step(corrections, ticks[-1]))
        self.tick, self.plays, self.end = ticks[-1], reply.plays or [], reply.end
        return reply.frames or []

    def _save_if_dearer(self, cost: int) -> None:
        if self.can_save and self._cost > cost:
            self._engine.save(0)
            self._saved, self._cost = len(self.steps), 0

    def peek(self, tick: int, corrections: Sequence[Correction], ticks: Sequence[int]) -> list[Frame]:
        """The boards that would follow from a tick's, to which it then returns. It cannot then go back any further."""
        if not ticks:
            return []
        if self.tick != tick:
            self.back_to(tick)
        self._save_if_dearer(SAVE_COST)
        so_far = self.plays, self.end
        boards = self.advance(corrections, ticks, keep=True)
        self.back_to(tick)
        self.plays, self.end = so_far
        return boards

    def back_to(self, tick: int) -> Sequence[Correction]:
        """Returns to a tick's board as the engine played it, and gives the corrections that were then made."""
        try:
            if self._saved:
                self._engine.restore(0)
        except EngineRefusal:
            self._saved = 0
        if not self._saved:
            self._engine.start(self._script, self._settings)
        steps, self.steps = self.steps[self._saved :], self.steps[: self._saved]
        self.tick, self._cost = self.steps[-1].tick if self.steps else 0, 0
        for step in steps:
            if self.tick == tick < step.tick:
                return step.corrections
            self.advance(step.corrections, [min(step.tick, tick)], keep=True)
            if step.tick > tick:
                break
        return []
