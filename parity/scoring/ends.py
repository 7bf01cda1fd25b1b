"""Holds what a lapse excuses at the ends of lives to what the recorder's gaps make likely.

A recorder that loses one row in fifty loses about one last row in fifty. If the engine's units outlive the recorded
ones by three frames every time, that is no lapse, though each death alone could be. Such rows are scored after all.
"""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from parity.model import game
from parity.model.script import Script
from parity.model.table import Ints, Mask, Table, picked
from parity.scoring.assign import distance

UNLIKELY = 1e-6  # a use of the lapse that is rarer than this is no chance
CROWDING = 2  # units come and go in crowds, where a recorder may lose them this many times as readily


class Losing(NamedTuple):
    """How a recorder loses units in mid-life."""

    share: float  # of their rows
    lasting: float  # the chance that a unit that is lost on one frame is lost on the next

    @classmethod
    def of(cls, truth: Table) -> "Losing":
        missed = (np.diff(truth.frame) - 1)[(np.diff(truth.entity) == 0) & ~truth.is_tower[truth.entity[1:]]]
        lost, gaps = int(missed.sum()) + 1, int(np.count_nonzero(missed)) + 1
        share = lost / (lost + len(missed) + 1)
        return cls(share, max(share, 1 - gaps / lost))

    def beyond_chance(self, hidden: Ints, ticks: Ints) -> Mask:
        """Of runs of frames that it would have had to miss, those that are too many. A run of 0 was not missed.

        Runs on one tick count once, since one mishap may hide a whole group.
        """
        runs = hidden[np.unique(ticks, return_index=True)[1]]
        first_lost = CROWDING * self.share / (1 + (CROWDING - 1) * self.share)
        for length in np.unique(runs[runs > 0]).tolist():
            chance = first_lost * self.lasting ** (length - 1)
            if _too_often(int(np.count_nonzero(runs >= length)), len(runs), chance):
                return np.asarray(hidden >= length)
        return np.zeros(len(hidden), bool)


def _too_often(times: int, trials: int, chance: float) -> bool:
    """By Chernoff's bound on the tail of the binomial distribution."""
    share = times / trials
    if share <= chance:
        return False
    surprise = times * math.log(share / max(chance, UNLIKELY**2))
    if times < trials:
        surprise += (trials - times) * math.log((1 - share) / (1 - chance))
    return surprise > -math.log(UNLIKELY)


def end_rows(table: Table) -> tuple[Ints, Ints]:
    """Each entity's first row, and its last."""
    return table.bounds[:-1], table.bounds[1:] - 1


def put_down_by_play(truth: Table, script: Script, earliest: Ints) -> Mask:
    """By entity: whether its card is played between its `earliest` tick and its first row. If not, it is spawned."""
    played = np.zeros(len(truth.entities), bool)
    for play in script.plays:
        for k in np.flatnonzero((earliest <= play.tick) & (play.tick <= truth.seen_ticks[0])).tolist():
            played[k] |= (truth.entities[k].side, truth.entities[k].card) == (play.side, play.card)
    return played


def with_likely_ends(script: Script, truth: Table, engine: Table, partner: Ints, tolerance: int) -> Table:
    """The truth, in which a life that the engine lengthens beyond chance begins or ends with its rows.

    Only ends that agree are weighed: the two units are on one point, and the lapse excuses the whole difference.
    """
    losing, spans = Losing.of(truth), [ticks.copy() for ticks in truth.possible_ticks]
    units = (partner >= 0) & ~truth.is_tower
    # A track that reaches an end of the recording may be partial, and a play gives its units' births.
    spawned = np.array([entity.born is None for entity in truth.entities], bool)
    spawned &= ~put_down_by_play(truth, script, truth.possible_ticks[0] - len(game.TAP_WAITS))
    by_lapse = (units & spawned & (spans[0] > truth.ticks[0]), units & (spans[1] < truth.ticks[-1]))
    changed = np.zeros(len(truth.entities), bool)
    for end, outward in enumerate((-1, 1)):
        rows, seen = end_rows(truth)[end], truth.seen_ticks[end]
        mate = engine.row_at(partner, truth.frame[rows])
        apart = distance(*(truth[axis][rows] - picked(engine[axis], mate, 0) for axis in "xy"))
        frame = picked(engine.frame[end_rows(engine)[end]], partner, 0)
        excused = outward * (spans[end] - truth.ticks[frame]) >= 0
        weighed = np.flatnonzero(by_lapse[end] & (mate >= 0) & (apart <= max(game.NEAR, tolerance)) & excused)
        hidden = outward * (frame - truth.frame[rows])[weighed]
        unlikely = weighed[losing.beyond_chance(hidden, seen[weighed])]
        spans[end][unlikely], changed[unlikely] = seen[unlikely], True
    if not changed.any():
        return truth
    entities = [
        replace(entity, may_live=(int(first), int(last))) if is_changed else entity
        for entity, is_changed, first, last in zip(truth.entities, changed, *spans, strict=True)
    ]
    return Table(truth.ticks, entities, truth.entity, truth.frame, truth.columns)
