"""The corrected rows: for every unit-tick, what the engine did from the recorded board, beside the recorded row.

A row's size says how wrong it is. Each column adds log2(1 + its difference), up to a limit: a Knight that is 7 off
has size 3, and one that has lost 255 hp too many has size 8. A value that the engine does not give adds its limit,
and a row that one side lacks costs more than all the limits together, so that leaving something out never pays.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from parity.diagnosis.history import BITS, POSITION, PRESENCE, History
from parity.diagnosis.replay.slips import Answer, Corrected, Slip
from parity.engines.played import columns_of, target_of
from parity.engines.protocol import UnitId
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.table import ABSENT, OUTSIDER, Entity, Ints, Table, picked
from parity.scoring.metrics import Verdicts, judge
from parity.scoring.pairing import Pairs
from parity.scoring.tracks import Tracks, targets_as_tracks

Sizes = NDArray[np.float64]

FARTHEST = 15  # the limit for a distance, which is the arena's length
LIMITS = dict.fromkeys(OPTIONAL_SCORED, 1) | {"hp": 8, "shield": 4}
LACKING = FARTHEST + sum(LIMITS.values()) + 1
PARTS = (POSITION | PRESENCE, *BITS.values())  # of a row's size; each may be another mistake's
GRAIN = 256  # a size is a multiple of one over this, so that sums are exact in any order


@dataclass(frozen=True, eq=False)
class CorrectedRows:
    """Each array is by the rows of `history`."""

    history: History
    pairs: Pairs
    differences: Sizes  # for each of `PARTS`, what the values that the engine gives add to a row's size
    withheld: Sizes  # and what those add that it does not give
    # By frame and id, the track of each engine row that has no partner.
    strangers: dict[tuple[int, UnitId], int]

    @classmethod
    def of(cls, corrected: Corrected, truth: Table, free: Pairs | None) -> "CorrectedRows":
        """`free` has the rows before the corrected replay's first frame, on which the free replay was exact."""
        strangers = _stranger_answers(corrected, truth)
        pairs = _pairs(corrected, [*corrected.answers, *strangers], truth, free)
        verdicts = judge(pairs, None)
        history = History(verdicts, Tracks.of(pairs))
        tracks = {(answer.frame, answer.row.id): answer.track for answer in strangers}
        return cls(history, pairs, *_sizes(history, verdicts), tracks)

    def row_of(self, slip: Slip) -> int:
        track = slip.entity
        if track is None:
            assert slip.engine
            track = self.strangers[slip.frame, slip.engine.id]
        tick = self.history.ticks[slip.frame]
        return int(self.history.rows(track, tick, tick).start)


def _stranger_answers(corrected: Corrected, truth: Table) -> list[Answer]:
    """The engine's rows that have no partner, from when each is known to be one too many.

    One that comes early, or stays on, has the track of its partner. Any other has a track of its own.
    """
    slips = [slip for slip in corrected.slips if slip.kind in ("extra", "spared") and slip.engine]
    rows = {(slip.frame, slip.engine.id): slip.engine for slip in slips if slip.engine}
    since = {unit: frame for frame, unit in reversed(rows)}
    for frame, strangers in corrected.strangers.items():
        rows |= {(frame, row.id): row for row in strangers if frame > since.get(row.id, frame)}
    spared = {(slip.frame, slip.engine.id): slip.entity for slip in slips if slip.engine}
    (earliest, latest), own, taken, answers = truth.possible_ticks, dict[UnitId, int](), set(), []
    for (frame, unit), row in rows.items():
        track = spared.get((frame, unit))
        track = corrected.last_partners.get(unit) if track is None else track
        if track is None or earliest[track] <= truth.ticks[frame] <= latest[track] or (frame, track) in taken:
            track = own.setdefault(unit, len(truth.entities) + len(own))
        taken.add((frame, track))
        answers.append(Answer(frame, track, row, None))
    return answers


def _pairs(corrected: Corrected, answers: list[Answer], truth: Table, free: Pairs | None) -> Pairs:
    tracks_of = {answer.row.id: answer.track for answer in answers} | corrected.last_partners
    rows = [answer.row for answer in answers]
    # A target that had no partner then may have found one since.
    columns = columns_of(rows, [target_of(a.row, tracks_of) if a.aim is None else a.aim for a in answers])
    track = np.array([answer.track for answer in answers], np.int32)
    frame = np.array([answer.frame for answer in answers], np.int32)
    firsts = np.unique(track, return_index=True)[1].tolist()
    entities = {
        answers[k].track: Entity(rows[k].side, rows[k].card, rows[k].unit, rows[k].kind) for k in firsts
    }
    if free:
        engine, track_of = (
            free.engine,
            np.where(free.partner_of_engine >= 0, free.partner_of_engine, OUTSIDER),
        )
        early = free.mate[(free.truth.frame < corrected.first_frame) & (free.mate >= 0)]
        given = {**engine.columns, "target": targets_as_tracks(engine, track_of)}
        columns = {n: np.append(v, given.get(n, engine[n])[early]) for n, v in columns.items()}
        track, frame = np.append(track, track_of[engine.entity[early]]), np.append(frame, engine.frame[early])
        entities |= {int(track_of[k]): engine.entities[k] for k in np.unique(engine.entity[early])}
    return _by_track(truth, entities, track, frame, columns)


def _by_track(
    truth: Table, entities: dict[int, Entity], track: Ints, frame: Ints, columns: dict[str, Ints]
) -> Pairs:
    """The engine's table has an entity for each track that it has rows of."""
    present, order = sorted(entities), np.lexsort((frame, track))
    number = np.full(max(len(truth.entities), *(k + 1 for k in present), 0), -1, np.int32)
    number[present] = np.arange(len(present))
    aim = picked(number, np.maximum(columns["target"], -1), -1)
    columns["target"] = np.where(columns["target"] < 0, columns["target"], np.where(aim < 0, OUTSIDER, aim))
    kept = {
        n: v[order].astype(np.int32) for n, v in columns.items() if n in ("x", "y") or (v != ABSENT).any()
    }
    engine = Table(truth.ticks, [entities[k] for k in present], number[track[order]], frame[order], kept)
    partner = number[: len(truth.entities)]
    return Pairs(truth, engine, engine.row_at(partner[truth.entity], truth.frame), partner)


def _sizes(history: History, verdicts: Verdicts) -> tuple[Sizes, Sizes]:
    both = history.differs & PRESENCE == 0
    differences = [np.where(both, np.minimum(np.log2(1 + history.apart), FARTHEST), LACKING)]
    withheld = np.zeros(len(both))
    for name, scoring in OPTIONAL_SCORED.items():
        recorded, engine = (history.column(source, name).astype(np.int64) for source in (0, 1))
        lacks = (
            picked(verdicts.recorded[scoring.withheld].astype(np.int8), history.tracks.recorded_rows, 0) > 0
        )
        wrong = history.differs & BITS[name] > 0
        lacks = both & (lacks | (wrong & (engine == ABSENT)))
        withheld += lacks * LIMITS[name]
        differences.append(
            (wrong & ~lacks) * np.clip(np.log2(1 + np.abs(recorded - engine)), 1, LIMITS[name])
        )
    return np.round(np.array(differences) * GRAIN) / GRAIN, withheld
