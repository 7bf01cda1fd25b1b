"""A scene tells a value if the engine plays it otherwise under that value than under its own.

Taking up new settings costs the built-in engine as much as six short scenes, and most values act in few.
So many values are set at once, on many scenes in a row, and only those that differ go on to each half of the values.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from parity.engines.client import Engine
from parity.model import game
from parity.model.cards import CardTable
from parity.model.digests import digest_of
from parity.model.errors import EngineError
from parity.model.script import PlayResult, Script
from parity.model.table import Ints, Table, picked, row_hashes
from parity.scenes.shrinking import Showing
from parity.scenes.trial import Sketch
from parity.search.candidates import CandidateValue, as_settings
from parity.search.groups import halves
from parity.synthetic import scripted

# Ticks between the frames that are compared while values are set together. Few differences pass sooner.
GLANCE = 3
COMPARED = ("x", "y", "hp", "path_n", "target_x", "target_y")


def compared(table: Table) -> dict[str, Ints]:
    """What a recording holds and a run scores. A tower that a unit only walks towards counts as no target."""
    at_tower = (table.target_row >= 0) & table.is_tower[table.entity[table.target_row]]
    target = np.where(at_tower & (table["state"] != game.ATTACKING), -1, table.target_row)
    aims = {f"target_{axis}": picked(table[axis], target, 0) for axis in "xy"}
    return {name: aims[name] if name in aims else table[name] for name in COMPARED}


def boards(table: Table, columns: Sequence[str] = COMPARED) -> Ints:
    """A number for each frame, which differs where one of those columns does, however the units are numbered."""
    values, sums = compared(table), np.zeros(len(table.ticks), np.int64)
    np.add.at(
        sums, table.frame, row_hashes(np.zeros(len(table), np.int32), (values[name] for name in columns))
    )
    return sums


class Teller:
    def __init__(self, engine: Engine, cards: CardTable) -> None:
        self.engine, self.cards = engine, cards
        # The boards under the engine's own values; None where it fails.
        self._own: dict[str, Ints | None] = {}

    def _script(self, sketch: Sketch) -> Script:
        return scripted.to_record(sketch.script, self.engine, self.cards)

    def table(self, sketch: Sketch, values: Sequence[CandidateValue], ticks: Ints) -> Table:
        return self.engine.play(self._script(sketch), as_settings(tuple(values)), ticks).table

    def last_board(self, sketch: Sketch) -> Table:
        return self.engine.attempt(self._script(sketch), {}, np.array([sketch.ticks])).table

    def results(self, sketch: Sketch) -> list[PlayResult]:
        return self.engine.attempt(self._script(sketch), {}, np.array([sketch.ticks])).plays

    def without_refused(self, sketch: Sketch) -> Sketch:
        """A play that the engine refuses changes nothing, but a scene with one is not recorded."""
        made = zip(sketch.script.plays, self.results(sketch), strict=False)
        return sketch.with_plays(play for play, result in made if not result.refused)

    def differing(self, sketch: Sketch, values: Sequence[CandidateValue], step: int = 1) -> Ints:
        """The ticks on which it is played otherwise. Raises `EngineError` if the engine fails only under the values."""
        first = min((play.tick for play in sketch.script.plays), default=0)
        ticks = np.arange(sketch.ticks, min(first, sketch.ticks) - 1, -step)[::-1]
        key = digest_of(sketch, step)
        if key not in self._own:
            try:
                self._own[key] = boards(self.table(sketch, (), ticks))
            except EngineError:
                self._own[key] = None
        own = self._own[key]
        return ticks[:0] if own is None else ticks[own != boards(self.table(sketch, values, ticks))]

    def showing(self, sketch: Sketch, value: CandidateValue) -> Showing | None:
        try:
            ticks = self.differing(sketch, [value])
        except EngineError:
            return None
        return Showing(sketch, int(ticks[0]), int(ticks[0]), 0) if len(ticks) else None

    def told(
        self, values: Sequence[CandidateValue], sketches: Sequence[Sketch]
    ) -> Iterator[tuple[CandidateValue, list[Sketch]]]:
        """Each value that some of the sketches tell, with those. No two of the values may be of one setting."""
        return self._split(values, self._telling(values, sketches))

    def _split(
        self, values: Sequence[CandidateValue], sketches: list[Sketch]
    ) -> Iterator[tuple[CandidateValue, list[Sketch]]]:
        """A sketch that does not tell the first half is taken to tell the second, until that is one value."""
        if sketches and len(values) == 1:
            yield values[0], sketches
        elif sketches:
            first, second = halves(values)
            of_first = self._telling(first, sketches)
            yield from self._split(first, of_first)
            sure = [sketch for sketch in sketches if sketch not in of_first and len(second) > 1]
            unsure = [sketch for sketch in sketches if sketch not in sure]
            yield from self._split(second, sure + self._telling(second, unsure))

    def _telling(self, values: Sequence[CandidateValue], sketches: Sequence[Sketch]) -> list[Sketch]:
        return [sketch for sketch in sketches if self._may_tell(sketch, values)]

    def _may_tell(self, sketch: Sketch, values: Sequence[CandidateValue]) -> bool:
        try:
            return len(self.differing(sketch, values, GLANCE)) > 0
        except EngineError:  # values that are refused together are tried apart
            return len(values) > 1
