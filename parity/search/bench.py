"""One battle, on which other settings are tried over a stretch of ticks."""

import functools
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from parity.diagnosis.replay.corrected_replay import SPARE_HP
from parity.engines.client import Engine
from parity.engines.protocol import Correction
from parity.engines.session import Step, can_be_corrected
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.model.errors import EngineError, EngineRefusal
from parity.model.results import PlayRow
from parity.model.script import Script, Settings
from parity.model.table import Table
from parity.search.boards import Pieces, RecordedBoards, follows_all, pieces_of, pieces_on
from parity.search.candidates import Change, as_settings, changed
from parity.search.groups import GroupTest, acting

Corrections = list[tuple[int, list[Correction]]]  # each with the tick after which they are made
# The boards under a change, on the ticks that were asked for. None where the engine refuses it, or fails.
Probe = Callable[[Change], tuple[Pieces, ...] | None]
SLOT = 1
NEAR, USUAL, FAR = 10, 40, 400  # ticks that a window reaches back
EDIT_COST = 8  # of a correction of more than a place, in corrections of a place alone
MOST_COST = 24  # of the corrections in a window


def has_snapshots(engine: Engine) -> bool:
    return can_be_corrected(engine) and {"save", "restore"} <= set(engine.identity.ops)


def corrections_of(steps: Iterable[Step]) -> Corrections:
    made, tick = [], 0
    for step in steps:
        if step.corrections:
            made.append((tick, list(step.corrections)))
        tick = step.tick
    return made


class _Place(threading.local):
    """What each thread knows of its own engine."""

    saved_at: int | None = None


class Bench:
    """`given` are the battle's own settings, and `chosen` what the search has changed of them so far."""

    def __init__(
        self,
        required: RequiredEngine,
        script: Script,
        truth: Table,
        given: Settings,
        chosen: Change,
        group_test: GroupTest = acting,
        plays: Sequence[PlayRow] = (),
    ) -> None:
        self._required, self.script, self.truth, self.acting = required, script, truth, group_test
        self.given, self.chosen, self.plays = given, chosen, plays
        self.ticks: list[int] = truth.ticks.tolist()
        self.has_snapshots = has_snapshots(self.engine)
        self.corrections: dict[int, list[Correction]] = {}
        self._place = _Place()

    @property
    def engine(self) -> Engine:
        return engine_for(self._required)

    @cached_property
    def recorded(self) -> RecordedBoards:
        return RecordedBoards(self.script, self.truth)

    def shows_all_before(self, frame: int) -> bool:
        """Whether a rule that goes wrong would be seen at once. If not, its first sign may come at any later time."""
        earliest, first_seen = self.truth.possible_ticks[0], self.truth.seen_ticks[0]
        hidden = (first_seen - earliest > USUAL) & (earliest < self.ticks[frame])
        longest_gap = np.diff(self.ticks[: frame + 1], prepend=0).max()
        return follows_all(self.script) and not hidden.any() and longest_gap <= USUAL

    def settings(self, change: Change = ()) -> Settings:
        return {**self.given, **as_settings(changed(self.chosen, change))}

    def replay(self, change: Change, ticks: Sequence[int]) -> Table | None:
        """A plain replay from tick 0."""
        self._place.saved_at = None
        try:
            return self.engine.play(self.script, self.settings(change), np.array(ticks)).table
        except EngineError:
            return None

    def plain(self, ticks: Sequence[int]) -> Probe:
        @functools.cache
        def probe(change: Change) -> tuple[Pieces, ...] | None:
            table = self.replay(change, ticks)
            return None if table is None else tuple(pieces_on(table, k) for k in range(len(ticks)))

        return probe

    def window(self, start: int, ticks: Sequence[int], free_from: int | None = None) -> Probe:
        """From the corrected board of `start`. From the tick `free_from` on, nothing is put right."""
        corrections = self.corrections
        if free_from is not None:
            corrections = {tick: made for tick, made in corrections.items() if tick < free_from}
            # What decides who dies in the next frame is made beforehand, and would hide that mistake.
            corrections[free_from] = [
                c for c in self.corrections.get(free_from, ()) if c.hp not in (0, SPARE_HP)
            ]

        @functools.cache
        def probe(change: Change) -> tuple[Pieces, ...] | None:
            try:
                self._save_at(start)
                self.engine.restore(SLOT, self.settings(change))
                return self._advance(start, ticks, corrections)
            except EngineError as error:
                self._place.saved_at = self._place.saved_at if isinstance(error, EngineRefusal) else None
                return None

        return probe

    def cost(self, tick: int) -> int:
        """Of the corrections after a tick."""
        made = self.corrections.get(tick, ())
        return EDIT_COST if any(correction.is_edit for correction in made) else int(bool(made))

    def _save_at(self, tick: int) -> None:
        if self._place.saved_at == tick:
            return
        now, self._place.saved_at = self._place.saved_at, None
        if now is not None and now < tick:
            self.engine.restore(SLOT)
        else:
            self.engine.start(self.script, self.settings())
            now = 0
        self._advance(now, [tick], self.corrections)
        self.engine.save(SLOT)
        self._place.saved_at = tick

    def _advance(
        self, start: int, ticks: Sequence[int], corrections: dict[int, list[Correction]]
    ) -> tuple[Pieces, ...]:
        stops = sorted(tick for tick in corrections if start < tick < ticks[-1])
        boards: dict[int, Pieces] = {}
        for now, stop in zip([start, *stops], [*stops, ticks[-1]], strict=True):
            asked = [*(tick for tick in ticks if now <= tick < stop and tick not in boards), stop]
            frames = self.engine.advance(corrections.get(now, ()), asked)
            boards |= {frame.tick: pieces_of(frame) for frame in frames.frames or () if frame.tick in ticks}
        return tuple(boards[tick] for tick in ticks)
