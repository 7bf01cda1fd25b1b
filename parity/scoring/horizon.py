"""A battle's horizon: how much of it is exact before its first difference, under the for-life pairing.

A tower with the wrong hp ends the horizon at once, and so may a play that the recording leaves in doubt. The
horizon past doubts sets those two aside, so that it still tells two engines apart in such a battle.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from parity.model import game
from parity.model.results import Counts, PlayRow
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.table import Ints, Mask, picked
from parity.scoring.assign import distance
from parity.scoring.first_sight import joined_late
from parity.scoring.metrics import Verdicts

DOUBT_TICKS = 100  # how long after an uncertain play a unit's first difference may be that play's doing
DOUBT_REACH = 5 * game.TILE  # and how far from a spell's point
NEVER = 2**30


class Horizon(Struct, frozen=True):
    """Of one battle, or added up over several."""

    ticks: int  # the tick of the first difference; 0 if that is the first frame, and all ticks with none
    unit_ticks: int  # recorded before it
    ticks_past_doubts: int
    exact_battles: int  # those with no difference at all
    due: int  # `ticks`, unless the first difference is a unit born too early: then its recorded birth

    @classmethod
    def of(cls, counts: Counts) -> "Horizon | None":
        """From a tally's `all` or `no_towers`, or a sum of them. None for a run stored without horizons."""
        stored = [counts[name] for name in HORIZON_COUNTS if name in counts]
        return cls(*stored) if stored else None


def same_birth(before: tuple[int, int], after: tuple[int, int]) -> bool:
    """Whether two horizons, each its `ticks` and `due`, end on one unit that is born at the wrong time.

    A unit that is born early differs before one that is born late or never, and is no worse for that.
    """
    return before[0] != after[0] and before[1] == after[1]


HORIZON_COUNTS = tuple(f"horizon_{field}" for field in Horizon.__struct_fields__)


def horizon_counts(life: Verdicts, plays: Sequence[PlayRow], engine_end: int | None) -> tuple[Counts, Counts]:
    """With towers, and without."""
    truth = life.pairs.truth
    wrong = ~life.recorded["agree"]
    ticks = _exact_ticks(life, wrong, life.pairs.lone_engine_rows, engine_end)
    past_doubts = ticks
    if not life.all_agree:
        past_doubts = _exact_ticks(life, *_past_doubts(life, plays, wrong), engine_end)
    before = (truth.ticks < ticks).take(truth.frame)
    rest = past_doubts, int(life.all_agree), _due(life, ticks)
    with_towers, without = (
        dict(zip(HORIZON_COUNTS, (ticks, int(np.count_nonzero(rows)), *rest), strict=True))
        for rows in (before, before & ~truth.is_tower.take(truth.entity))
    )
    return with_towers, without


def _exact_ticks(life: Verdicts, wrong: Mask, lone_rows: Ints, engine_end: int | None) -> int:
    truth = life.pairs.truth
    frames = np.concatenate([truth.frame[wrong], life.pairs.engine.frame[lone_rows]])
    if not len(frames):
        return int(truth.ticks[-1]) + 1
    tick = int(truth.ticks[frames.min()]) if frames.min() else 0
    # A board that is frozen too early agrees for as long as nothing happens, which is no merit.
    return tick if engine_end is None else min(tick, engine_end + 1)


def _due(life: Verdicts, ticks: int) -> int:
    pairs, rows = life.pairs, life.pairs.lone_engine_rows
    owners = pairs.partner_of_engine[
        pairs.engine.entity[rows[pairs.engine.ticks[pairs.engine.frame[rows]] == ticks]]
    ]
    return int(pairs.truth.seen_ticks[0][owners[owners >= 0]].max(initial=ticks))


def _past_doubts(life: Verdicts, plays: Sequence[PlayRow], wrong: Mask) -> tuple[Mask, Ints]:
    """The recorded rows, and the engine's lone ones, that differ and are not in doubt."""
    pairs, lone_rows = life.pairs, life.pairs.lone_engine_rows
    if wrong[pairs.truth.bounds[:-1][pairs.truth.is_tower]].any():
        wrong = wrong & ~_as_set_up(life, plays)
    uncertain = [play for play in plays if play.uncertain]
    if not uncertain:
        return wrong, lone_rows
    owner = pairs.partner_of_engine[pairs.engine.entity[lone_rows]]
    first = np.full(len(pairs.truth.entities) + 1, NEVER)  # the last is for the engine's extra units
    np.minimum.at(first, pairs.truth.entity[wrong], pairs.truth.ticks[pairs.truth.frame[wrong]])
    np.minimum.at(first, owner, pairs.engine.ticks[pairs.engine.frame[lone_rows]])
    doubted = np.zeros(len(first), bool)
    for play in uncertain:
        doubted[:-1] |= _touched(life, play, first[:-1])
    return wrong & ~doubted[pairs.truth.entity], lone_rows[~doubted[owner]]


def _as_set_up(life: Verdicts, plays: Sequence[PlayRow]) -> Mask:
    """The rows of towers that differ only as they did before any play: by as much, in the same columns."""
    truth, engine, mate = life.pairs.truth, life.pairs.engine, life.pairs.mate
    birth = truth.bounds[:-1][truth.entity]
    untouched = truth.is_tower & ~joined_late(truth, plays)
    same = untouched[truth.entity] & (truth.frame[birth] == 0) & (mate >= 0) & (mate[birth] >= 0)
    for name in ("x", "y", "hp"):
        if name in truth.columns and name in engine.columns:
            offset = truth[name].astype(np.int64) - picked(engine[name], mate, 0)
            same &= offset == offset[birth]
    for name, scoring in OPTIONAL_SCORED.items():
        if name != "hp":
            differs = life.differs(scoring.count, scoring.over)
            same &= ~differs | differs[birth]
    return np.asarray(same)


def _touched(life: Verdicts, play: PlayRow, first_difference: Ints) -> Mask:
    """The recorded entities that first differ soon after a play: its card's units, or those under its spell.

    One that the engine lacks is never among them, so dropping a unit hides nothing.
    """
    truth = life.pairs.truth
    since = first_difference - play.tick
    soon = (since >= -game.MAX_FRAME_GAP) & (since <= DOUBT_TICKS) & (life.pairs.partner >= 0)
    own = np.array([(e.side, e.card) == (play.side, play.card) for e in truth.entities], bool)
    if own.any():
        return np.asarray(soon & own)
    since = truth.ticks[truth.frame] - play.tick
    rows = np.flatnonzero((since >= 0) & (since <= DOUBT_TICKS))
    under = rows[distance(truth["x"][rows] - play.x, truth["y"][rows] - play.y) <= DOUBT_REACH]
    return np.asarray(soon & np.isin(np.arange(len(own)), truth.entity[under]))
