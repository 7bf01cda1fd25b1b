"""Finds deaths, or births, that are all off by one amount.

If every unit outlives its recorded self by a tick, and nothing else differs, twenty hits are not late. Either the
engine clears its dead late or the recorder drops each last row, and no frame tells which. So that is one finding.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from parity.model import game
from parity.model.findings import Clock, End, Steady
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.script import Script
from parity.model.table import Ints, Mask, Table, picked
from parity.scoring.ends import end_rows, put_down_by_play
from parity.scoring.metrics import Verdicts
from parity.scoring.pairing import Pairs

ENDS: tuple[End, ...] = ("birth", "death")
MOST = 0.8  # the share of the ends that must fit the amount
NEVER = 2**30


class _Ends(NamedTuple):
    """One end of each paired life. Frames are counted outward, so backward in time for births."""

    entity: Ints
    recorded: Ints
    engine: Ints
    possible: Ints  # the outermost frame on which the recorded unit may have been there
    tick: Ints  # the first on which a difference in it would show

    def only(self, kept: Mask) -> "_Ends":
        return _Ends(*(values[kept] for values in self))

    @property
    def differs(self) -> Mask:
        return np.asarray((self.engine < self.recorded) | (self.engine > self.possible))


def steady_offsets(life: Verdicts, script: Script) -> list[Steady]:
    """Read up to the first difference of another kind, since whatever follows may be its doing."""
    truth, until, fits = life.pairs.truth, _first_other_difference(life), []
    for end in ENDS:
        ends = _ends(life.pairs, end)
        ends = ends.only(ends.tick < until)
        clock = truth.ticks if end == "death" else -truth.ticks[::-1]
        fit = _fit(ends, clock, script.lapse)
        if fit is None and end == "birth":  # a play gives its units' tick, whatever becomes of spawned ones
            played = put_down_by_play(
                truth, script, truth.seen_ticks[0] - game.MAX_FRAME_GAP - script.lapse + 1
            )
            fit = _fit(ends.only(~played[ends.entity]), clock, script.lapse)
        fits += [(end, *fit)] if fit else []
        others = ends.differs & ~np.isin(ends.entity, fit[0].entity if fit else ())
        until = int(ends.tick[others].min(initial=until))
    found = []
    for end, ends, amount in fits:
        if len(ticks := ends.tick[ends.tick < until]):
            cards = sorted({truth.entities[k].card for k in ends.entity[ends.tick < until].tolist()})
            found.append(Steady(end, *amount, cards, len(np.unique(ticks)), int(ticks.min()), until))
    return found


def _first_other_difference(life: Verdicts) -> int:
    """The tick of the first that is not in when a unit comes or goes, or in who targets it meanwhile."""
    pairs = life.pairs
    truth, engine = pairs.truth, pairs.engine
    one_sided = np.zeros(len(truth.ticks), bool)
    one_sided[truth.frame[pairs.mate < 0]] = one_sided[engine.frame[pairs.lone_engine_rows]] = True
    wrong = life.differs("placed", "unit_ticks")
    for name, scoring in OPTIONAL_SCORED.items():
        differs = life.differs(scoring.count, scoring.over)
        wrong |= differs & ~one_sided[truth.frame] if name == "target" else differs
    first, last = (picked(engine.frame[rows], pairs.partner, -1)[truth.entity] for rows in end_rows(engine))
    wrong |= (pairs.mate < 0) & ((first < 0) | ((first < truth.frame) & (truth.frame < last)))
    ticks = truth.ticks[truth.frame[wrong]], engine.seen_ticks[0][pairs.partner_of_engine < 0]
    return int(np.concatenate(ticks).min(initial=truth.ticks[-1] + 1))


def _ends(pairs: Pairs, end: End) -> _Ends:
    """Without those that both tables have on the recording's first frame, or on its last."""
    truth, which, last = pairs.truth, ENDS.index(end), len(pairs.truth.ticks) - 1
    entity = np.flatnonzero(pairs.partner >= 0)
    recorded = truth.frame[end_rows(truth)[which]][entity]
    engine = pairs.engine.frame[end_rows(pairs.engine)[which]][pairs.partner[entity]]
    possible, sooner = truth.possible_ticks[which][entity], np.minimum(recorded, engine)
    if end == "birth":
        recorded, engine, possible = (
            last - recorded,
            last - engine,
            last - np.searchsorted(truth.ticks, possible),
        )
    else:
        possible, sooner = np.searchsorted(truth.ticks, possible, "right") - 1, np.minimum(sooner + 1, last)
    ends = _Ends(entity, recorded, engine, possible, truth.ticks[sooner])
    return ends.only(np.minimum(recorded, engine) < last)


def _fit(ends: _Ends, ticks: Ints, lapse: int) -> tuple[_Ends, tuple[int, Clock]] | None:
    """The ends that show one amount, and by how much the engine's lives are longer.

    An engine errs in ticks and a recorder in frames, which is the same only where no frame is missed.
    """
    clocks: dict[Clock, Ints] = {"tick": ticks, "frame": np.arange(len(ticks))}
    for unit, clock in clocks.items() if ends.differs.any() else ():
        seen = clock[ends.engine] - clock[ends.recorded]
        amounts, times = np.unique(seen[ends.differs], return_counts=True)
        longer = int(amounts[times.argmax()])
        before_next = np.append(clock[1:] - 1, NEVER).astype(np.int64)
        unseen = np.minimum(np.maximum(ends.possible, ends.recorded + lapse), len(clock) - 1)
        fits = (clock[ends.engine] - before_next[unseen] <= longer) & (
            longer <= before_next[ends.engine] - clock[ends.recorded]
        )
        if fits.mean() >= MOST:
            return ends.only(fits & ends.differs), (longer, unit)
    return None


def as_if_unrecorded(truth: Table, offsets: Sequence[Steady]) -> Table:
    """The truth, with room for the rows that its recorder may drop. A corrected replay then leaves those units be."""
    first, last = truth.possible_ticks
    room = {steady.end: steady.longer for steady in offsets if steady.proved and steady.longer > 0}
    if not room:
        return truth
    sooner = np.searchsorted(truth.ticks, first) - room.get("birth", 0)
    later = np.searchsorted(truth.ticks, last, "right") - 1 + room.get("death", 0)
    spans = (truth.ticks.take(frames, mode="clip").tolist() for frames in (sooner, later))
    entities = [replace(entity, may_live=(a, b)) for entity, a, b in zip(truth.entities, *spans, strict=True)]
    return Table(truth.ticks, entities, truth.entity, truth.frame, truth.columns)
