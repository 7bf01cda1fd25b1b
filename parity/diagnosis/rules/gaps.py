"""Which rows an unresolved play can have touched.

Side 1 spends 4 elixir on tick 300, and no card fits. From tick 320 a Knight loses hp that nothing on the board
deals. So the play fell there, and for as long as a spell lasts it may be behind whatever differs near that Knight.
The other lane is judged as ever. A play that leaves no such mark may have fallen anywhere.
"""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from parity.diagnosis.history import HP, PRESENCE, RECORDED, SOURCES, History
from parity.hits.blows import Blows
from parity.hits.reach import CAST_TICKS, LINGER
from parity.model import game
from parity.model.script import Script, Stop
from parity.model.table import ABSENT, Ints, Mask

Points = NDArray[np.complex128]
REACH = 8 * game.TILE  # from one victim of a spell to another, and from a unit to what it hits


def touched_rows(
    history: History, script: Script, blows: Blows, stand_ins: Collection[int]
) -> dict[int, Stop]:
    """Of the rows that differ, each one that a gap can explain, with that gap."""
    rows = np.flatnonzero(history.differs)
    ticks, tracks = history.truth.ticks[history.tracks.frame[rows]], history.tracks.track[rows]
    points = _points(history, rows)
    found: dict[int, Stop] = {}
    for gap in script.gaps:
        during = (gap.tick <= ticks) & (ticks <= gap.tick + CAST_TICKS)
        marks = [row for row in rows[during].tolist() if _is_mark(history, row, gap, blows)]
        touched = during
        if marks:
            near = during & (np.abs(points[:, None] - _points(history, np.array(marks))).min(axis=1) <= REACH)
            touched = during & np.isin(tracks, tracks[near])
        for track in _unmade(history, script, gap, stand_ins):
            touched = touched | _around(history, track, rows, ticks, points)
        found |= dict.fromkeys(rows[touched].tolist(), gap)
    return found


def _points(history: History, rows: Ints) -> Points:
    """As recorded, or else as the engine has them."""
    recorded, engine = (history.column(s, "x", rows) + 1j * history.column(s, "y", rows) for s in SOURCES)
    return np.where(recorded.real != ABSENT, recorded, engine)


def _is_mark(history: History, row: int, gap: Stop, blows: Blows) -> bool:
    """Whether a foe of the play loses more in the recording than in the engine, and to nothing on the board."""
    if not history.bits[row] & HP:
        return False
    moment = history.moment(row)
    if row == history.bounds[moment.track] or history.entities[moment.track].side == gap.side:
        return False
    before, (recorded, engine) = history.moment(row - 1).recorded, moment.bodies
    if before is None or recorded.hp >= min(engine.hp, before.hp):
        return False
    dealers = blows.dealers(moment.track, moment.frame, before.hp - recorded.hp)
    return not dealers or not all(blow.exact for blow in dealers)


def _unmade(history: History, script: Script, gap: Stop, stand_ins: Collection[int]) -> Iterator[int]:
    """The recorded units that the play may have put down: those that no play of the script makes the engine make."""
    for track, entity in enumerate(history.truth.entities):
        born, bits = history.born(track), history.differs[history.bounds[track] : history.bounds[track + 1]]
        if born < gap.tick or not (track in stand_ins or (bits & PRESENCE).all()):
            continue
        ages = [born - play.tick for play in script.plays if play.card == entity.card and play.tick <= born]
        if not ages or (born <= gap.tick + CAST_TICKS and min(ages) > game.MAX_FRAME_GAP):
            yield track


def _around(history: History, track: int, rows: Ints, ticks: Ints, points: Points) -> Mask:
    """Those of some rows that are within a unit's reach while it lives or its shots fly, or that make for it."""
    own = np.arange(history.bounds[track], history.bounds[track + 1])
    seen = history.truth.ticks[history.tracks.frame[own]]
    place = _points(history, own)[np.maximum(np.searchsorted(seen, ticks, "right") - 1, 0)]
    near = (np.abs(points - place) <= REACH) | (history.column(RECORDED, "target", rows) == track)
    return np.asarray(near & (seen[0] <= ticks) & (ticks <= seen[-1] + LINGER))
