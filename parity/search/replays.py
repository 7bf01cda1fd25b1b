"""Replays one battle under other settings.

A **plain** replay starts on tick 0. A **window** starts from a snapshot of the corrected replay, switches the settings
there, and makes the same corrections on its way. It is far cheaper, and reaches any mistake. But it misses a change
that acts before its start, and a switch in mid-battle can itself spoil things: a charge that is half built
up may then be read in other units.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from parity.diagnosis.replay.corrected_replay import SPARE_HP
from parity.engines.client import Engine
from parity.engines.protocol import Correction
from parity.engines.session import can_be_corrected
from parity.model.errors import EngineError, EngineRefusal
from parity.model.results import PlayRow
from parity.model.script import Script, Settings
from parity.model.table import Table
from parity.search.boards import Pieces, RecordedBoards, pieces_of, pieces_on
from parity.search.candidates import Change, as_settings, changed

Corrections = list[tuple[int, list[Correction]]]  # each with the tick after which they are made
ByTick = dict[int, list[Correction]]
# The boards under a change, on the ticks that were asked for. None where the engine refuses it, or fails.
Probe = Callable[[Change], tuple[Pieces, ...] | None]
SLOT = 1  # of the engine's snapshots
EDIT_COST = 8  # of a correction of more than a place, in corrections of a place alone
MOST_COST = 24  # of the corrections in a window


def has_snapshots(engine: Engine) -> bool:
    return can_be_corrected(engine) and {"save", "restore"} <= set(engine.identity.ops)


@dataclass
class Replays:
    engine: Engine
    script: Script
    truth: Table
    given: Settings  # the battle's own
    chosen: Change = ()
    plays: Sequence[PlayRow] = ()  # as they went under `given`
    corrections: ByTick = field(default_factory=dict)  # of the corrected replay under `chosen`
    _saved_at: int | None = None  # the tick of the snapshot

    def __post_init__(self) -> None:
        self.ticks: list[int] = self.truth.ticks.tolist()
        self.has_snapshots = has_snapshots(self.engine)
        self.recorded = RecordedBoards(self.script, self.truth)

    def settings(self, change: Change = ()) -> Settings:
        return {**self.given, **as_settings(changed(self.chosen, change))}

    def table(self, change: Change, ticks: Sequence[int]) -> Table | None:
        """Of a plain replay."""
        self._saved_at = None
        try:
            return self.engine.play(self.script, self.settings(change), np.array(ticks)).table
        except EngineError:
            return None

    def plain(self, ticks: Sequence[int]) -> Probe:
        @functools.cache
        def probe(change: Change) -> tuple[Pieces, ...] | None:
            table = self.table(change, ticks)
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
            except EngineRefusal:
                return None
            except EngineError:
                self._saved_at = None  # it went with the engine's process
                return None

        return probe

    def cost(self, tick: int) -> int:
        """Of the corrections after a tick."""
        made = self.corrections.get(tick, ())
        return EDIT_COST if any(correction.is_edit for correction in made) else int(bool(made))

    def _save_at(self, tick: int) -> None:
        if self._saved_at == tick:
            return
        now, self._saved_at = self._saved_at, None
        if now is not None and now < tick:
            self.engine.restore(SLOT)
        else:
            self.engine.start(self.script, self.settings())
            now = 0
        self._advance(now, [tick], self.corrections)
        self.engine.save(SLOT)
        self._saved_at = tick

    def _advance(self, start: int, ticks: Sequence[int], corrections: ByTick) -> tuple[Pieces, ...]:
        stops = sorted(tick for tick in corrections if start < tick < ticks[-1])
        boards: dict[int, Pieces] = {}
        for now, stop in zip([start, *stops], [*stops, ticks[-1]], strict=True):
            asked = [*(tick for tick in ticks if now <= tick < stop and tick not in boards), stop]
            frames = self.engine.advance(corrections.get(now, ()), asked)
            boards |= {frame.tick: pieces_of(frame) for frame in frames.frames or () if frame.tick in ticks}
        return tuple(boards[tick] for tick in ticks)
