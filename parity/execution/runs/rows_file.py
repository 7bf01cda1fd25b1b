"""A diagnosed battle's corrected rows as Parquet. Its own columns are declared here, once."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from parity.diagnosis.faults.mistakes import NO_MISTAKE, Diagnosis
from parity.diagnosis.history import PRESENCE
from parity.execution.runs import pairs_file
from parity.execution.runs.pairs_file import ENGINE, RECORDED
from parity.model.digests import compact_json
from parity.model.findings import LocalError
from parity.model.results import FORMAT
from parity.model.table import ABSENT, Ints
from parity.scoring.pairing import Pairs
from parity.situations.moves import DEEDS, Moves
from parity.situations.situation import SITUATION, SituationColumn, Texts
from parity.storage import parquet

NAME = "rows.parquet"
INTEGER, NUMBER, TEXT = "INTEGER", "DOUBLE", "VARCHAR"  # as SQL names them
EVENT_BITS = "event_bits"  # of the events on a row, from which `parity query` makes its table of them


@dataclass(frozen=True)
class CorrectedColumn:
    name: str
    meaning: str
    values: Callable[[Diagnosis, Moves], Any]  # by the rows of their history
    type: str = INTEGER

    def array(self, diagnosis: Diagnosis, moves: Moves) -> Any:
        values = self.values(diagnosis, moves)
        if self.type == TEXT:
            return parquet.text_array(*values)
        return parquet.float_array(values) if self.type == NUMBER else parquet.int_array(values)


def _side(diagnosis: Diagnosis, moves: Moves) -> Ints:
    sides = np.array([entity.side for entity in moves.history.entities], np.int32)
    return sides.take(moves.history.tracks.track)


def _card(diagnosis: Diagnosis, moves: Moves) -> Texts:
    return Texts([entity.card for entity in moves.history.entities], moves.history.tracks.track)


def _distance(diagnosis: Diagnosis, moves: Moves) -> Ints:
    return np.where(moves.history.differs & PRESENCE, ABSENT, moves.history.apart)


def _mistake(diagnosis: Diagnosis, moves: Moves) -> Ints:
    return np.where(diagnosis.holder == NO_MISTAKE, ABSENT, diagnosis.holder + 1)


def _of_situation(column: SituationColumn) -> CorrectedColumn:
    kind = TEXT if column.text else INTEGER
    return CorrectedColumn(column.name, column.meaning, lambda _, moves: moves.situation(column), kind)


def _of_each(
    name: str, meaning: str, values: Callable[[Moves, int], Any], kind: str = INTEGER
) -> tuple[CorrectedColumn, ...]:
    return (
        CorrectedColumn(RECORDED + name, meaning, lambda _, moves: values(moves, 0), kind),
        CorrectedColumn(ENGINE + name, meaning, lambda _, moves: values(moves, 1), kind),
    )


ROW = (
    CorrectedColumn(
        "tick", "of the recorded frame", lambda _, m: m.history.truth.ticks[m.history.tracks.frame]
    ),
    CorrectedColumn(
        "track", "the unit: its `recorded_id`, or a later number", lambda _, m: m.history.tracks.track
    ),
    CorrectedColumn("side", "0 or 1", _side),
    CorrectedColumn("card", "the card that was played to put it there", _card, TEXT),
    CorrectedColumn("distance", "between the two rows; null where one side lacks the unit", _distance),
    CorrectedColumn(
        "differs", "in what, as in 'hp position'; null in nothing", lambda _, m: m.differs(), TEXT
    ),
    CorrectedColumn(
        "size", "how wrong the row is; 0 where it is right or excused", lambda d, _: d.sizes, NUMBER
    ),
    CorrectedColumn("mistake", "the number of the mistake that holds it, from 1", _mistake),
    CorrectedColumn(
        "excused", "that mistake's cause, where it is no fault", lambda d, _: (d.excuses, d.holder), TEXT
    ),
    CorrectedColumn(
        "elapsed", "ticks since its recorded row before; null on its first", lambda _, m: m.elapsed
    ),
    CorrectedColumn("hit_by", "the card that hit it, or whose hit differs", lambda _, m: m.hit_by(), TEXT),
    CorrectedColumn("dealer", "that unit's `track`; null for a spell", lambda _, m: m.dealer()),
)
BEFORE = tuple(map(_of_situation, SITUATION))
MOVES = (
    *_of_each("did", ", ".join(DEEDS), lambda moves, source: moves.did[source], TEXT),
    *_of_each("next", "the same, on its next frame", Moves.did_next, TEXT),
    *_of_each("step", "how far it moved in a tick", Moves.step),
    *_of_each("heading", "of that step, in degrees: 0 along x, 90 along y", Moves.heading),
    *_of_each("lost", "the hp and shield that it lost", lambda moves, source: moves.lost[source]),
    *_of_each("target_card", "its target's card, or none", Moves.target_card, TEXT),
)
# After these come the two tables' own columns, as `recorded_*` and `engine_*`.
DECLARED = (*ROW, *BEFORE, *MOVES)


def encode(diagnosis: Diagnosis) -> bytes:
    moves = Moves(diagnosis.case)
    history = moves.history
    arrays = {
        **{column.name: column.array(diagnosis, moves) for column in DECLARED},
        **parquet.table_arrays(history.truth, history.tracks.recorded_rows, RECORDED),
        **parquet.table_arrays(history.engine, history.tracks.engine_rows, ENGINE),
        EVENT_BITS: parquet.int_array(moves.events()),
    }
    return parquet.write(arrays, {"format": FORMAT, "ticks": compact_json(history.ticks)})


def decode(data: bytes) -> Pairs:
    """The two tables, paired as the corrected replay paired them."""
    return pairs_file.for_life(parquet.read(data, NAME), NAME)[0]


def columns(data: bytes, names: Collection[str]) -> tuple[dict[str, Ints], dict[str, Texts]]:
    """Some that are whole numbers, and some that are text. One that a table does not give is all `ABSENT`."""
    arrow = parquet.read(data, NAME, sorted(names))
    texts = {
        c.name: Texts(*parquet.coded_column(arrow, c.name))
        for c in DECLARED
        if c.type == TEXT and c.name in names
    }
    numbers = dict.fromkeys({*names} - texts.keys(), np.full(arrow.num_rows, ABSENT, np.int32))
    return numbers | {
        name: parquet.int_column(arrow, name) for name in arrow.column_names if name in numbers
    }, texts


def local_error(data: bytes, until: int) -> LocalError:
    """Of the rows up to a tick."""
    arrow = parquet.read(data, NAME)
    kept = parquet.int_column(arrow, "tick") <= until
    recorded = parquet.int_column(arrow, RECORDED + "id") != ABSENT
    return LocalError(float(parquet.float_column(arrow, "size")[kept].sum()), int((kept & recorded).sum()))
