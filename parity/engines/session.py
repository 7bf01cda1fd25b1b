"""A battle that an engine plays a few ticks at a time, so that its units can be corrected in between."""

from collections.abc import Sequence
from typing import NamedTuple

from parity.engines.client import Engine
from parity.engines.protocol import Correction, Frame
from parity.model.errors import EngineRefusal
from parity.model.script import PlayResult, Script, Settings

MOST_REDONE = 40  # steps, after which saving the state costs less than doing them again would
EDIT_STEPS = 20  # what a correction of more than a place costs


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
        self._saved: int | None = None  # how many of them the saved state holds
        self.sets = engine.start(script, settings).sets

    def advance(
        self, corrections: Sequence[Correction], ticks: Sequence[int], keep: bool = False
    ) -> list[Frame]:
        """Corrects the board, and plays on. `keep` lets a later `back_to` still reach the ticks before."""
        if self.can_save and not keep and self._cost_of_going_back() > MOST_REDONE:
            self._engine.save(0)
            self._saved = len(self.steps)
        reply = self._engine.advance(corrections, ticks)
        self.steps.append(Step(corrections, ticks[-1]))
        self.tick, self.plays, self.end = ticks[-1], reply.plays or [], reply.end
        return reply.frames or []

    def peek(self, tick: int, corrections: Sequence[Correction], ticks: Sequence[int]) -> list[Frame]:
        """The boards that would follow from a tick's, to which it then returns."""
        if not ticks:
            return []
        if self.tick != tick:
            self.back_to(tick)
        boards = self.advance(corrections, ticks, keep=True)
        self.back_to(tick)
        return boards

    def _cost_of_going_back(self) -> int:
        redone = self.steps[self._saved :]
        return sum(1 + EDIT_STEPS * any(c.is_edit for c in step.corrections) for step in redone)

    def back_to(self, tick: int) -> Sequence[Correction]:
        """Returns to a tick's board as the engine played it, and gives the corrections that were then made."""
        try:
            if self._saved is not None:
                self._engine.restore(0)
        except EngineRefusal:
            self._saved = None
        if self._saved is None:
            self._engine.start(self._script, self._settings)
        steps, self.steps = self.steps[self._saved :], self.steps[: self._saved or 0]
        self.tick = self.steps[-1].tick if self.steps else 0
        for step in steps:
            if self.tick >= tick:
                return step.corrections
            self.advance(step.corrections, [min(step.tick, tick)], keep=True)
            if step.tick > tick:
                break
        return []
