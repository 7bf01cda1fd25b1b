"""A battle that an engine plays a few ticks at a time, so that its units can be corrected in between."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from parity.engines.client import Engine
from parity.engines.protocol import Correction, Frame
from parity.model.errors import EngineRefusal
from parity.model.script import PlayResult, Script, Settings

# Costs, in the ticks that the built-in engine plays in the same time.
SAVE_COST = 75
EDIT_COST = 200  # of a correction of more than a place
MOST_REDONE = 500  # the state is saved before going back would cost more. A battle goes back a few times


class Step(NamedTuple):
    """Corrections, and the tick that was then played to."""

    corrections: Sequence[Correction]
    tick: int


class _Save(NamedTuple):
    slot: int
    steps: int  # how many of the session's it holds


_START = _Save(slot=1, steps=0)  # which takes no `save`. The first real one then has slot 0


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
        # An engine may refuse to restore some moments, so the last save that it did restore is kept too.
        self._latest = self._proven = _START
        self._cost = 0  # of the steps since the latest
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
        if not corrections and len(self.steps) > self._latest.steps:  # the last step merely goes on
            corrections = self.steps.pop().corrections
        self.steps.append(Step(corrections, ticks[-1]))
        self.tick, self.plays, self.end = ticks[-1], reply.plays or [], reply.end
        return reply.frames or []

    def _save_if_dearer(self, cost: int) -> None:
        if self.can_save and self._cost > cost:
            self._latest, self._cost = _Save(1 - self._proven.slot, len(self.steps)), 0
            self._engine.save(self._latest.slot)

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
        save = self._latest = self._proven = self._restore()
        steps, self.steps = self.steps[save.steps :], self.steps[: save.steps]
        self.tick, self._cost = self.steps[-1].tick if self.steps else 0, 0
        for step in steps:
            if self.tick == tick < step.tick:
                return step.corrections
            self.advance(step.corrections, [min(step.tick, tick)], keep=True)
            if step.tick > tick:
                break
        return []

    def _restore(self) -> _Save:
        for save in (self._latest, self._proven):
            if save != _START:
                with contextlib.suppress(EngineRefusal):
                    self._engine.restore(save.slot)
                    return save
        self._engine.start(self._script, self._settings)
        return _START
