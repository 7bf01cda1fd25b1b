"""A diagnosed battle's corrected rows as Parquet. Its own columns are declared here, once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from parity.diagnosis.history import PRESENCE
from parity.diagnosis.mistakes import NO_MISTAKE, Diagnosis
from parity.execution import pairs_file
from parity.execution.pairs_file import ENGINE, RECORDED
from parity.model.digests import compact_json
from parity.model.findings import LocalError
from parity.model.results import FORMAT
from parity.model.table import ABSENT, Ints
from parity.scoring.pairing import Pairs
from parity.storage import parquet

NAME = "rows.parquet"


@dataclass(frozen=True)
class CorrectedColumn:
    name: str
    meaning: str
    values: Callable[[Diagnosis], Any]  # as an Arrow array, by the rows of its history


def _track(diagnosis: Diagnosis) -> Ints:
    return diagnosis.rows.history.tracks.track


def _tick(diagnosis: Diagnosis) -> Any:
    history = diagnosis.rows.history
    return parquet.int_array(history.truth.ticks[history.tracks.frame])


def _side(diagnosis: Diagnosis) -> Any:
    sides = np.array([entity.side for entity in diagnosis.rows.history.entities], np.int32)
    return parquet.int_array(sides[_track(diagnosis)])


def _card(diagnosis: Diagnosis) -> Any:
    return parquet.text_array([entity.card for entity in diagnosis.rows.history.entities], _track(diagnosis))


def _distance(diagnosis: Diagnosis) -> Any:
    history = diagnosis.rows.history
    return parquet.int_array(np.where(history.differs & PRESENCE, ABSENT, history.apart))


def _mistake(diagnosis: Diagnosis) -> Any:
    return parquet.int_array(np.where(diagnosis.holder == NO_MISTAKE, ABSENT, diagnosis.holder + 1))


# After these come the two tables' own columns, as `recorded_*` and `engine_*`.
DECLARED = (
    CorrectedColumn("tick", "of the recorded frame", _tick),
    CorrectedColumn(
        "track", "the unit: its `recorded_id`, or a later number", lambda d: parquet.int_array(_track(d))
    ),
    CorrectedColumn("side", "0 or 1", _side),
    CorrectedColumn("card", "the card that was played to put it there", _card),
    CorrectedColumn("distance", "between the two rows; null where one side lacks the unit", _distance),
    CorrectedColumn(
        "size", "how wrong the row is; 0 where it is right or excused", lambda d: parquet.float_array(d.sizes)
    ),
    CorrectedColumn("mistake", "the number of the mistake that holds it, from 1", _mistake),
    CorrectedColumn(
        "excused",
        "that mistake's cause, where it is no fault",
        lambda d: parquet.text_array(d.excuses, d.holder),
    ),
)


def encode(diagnosis: Diagnosis) -> bytes:
    history = diagnosis.rows.history
    arrays = {
        **{column.name: column.values(diagnosis) for column in DECLARED},
        **parquet.table_arrays(history.truth, history.tracks.recorded_rows, RECORDED),
        **parquet.table_arrays(history.engine, history.tracks.engine_rows, ENGINE),
    }
    return parquet.write(arrays, {"format": FORMAT, "ticks": compact_json(history.ticks)})


def decode(data: bytes) -> Pairs:
    """The two tables, paired as the corrected replay paired them."""
    return pairs_file.for_life(parquet.read(data, NAME), NAME)[0]


def local_error(data: bytes, until: int) -> LocalError:
    """Of the rows up to a tick."""
    arrow = parquet.read(data, NAME)
    kept = parquet.int_column(arrow, "tick") <= until
    recorded = parquet.int_column(arrow, RECORDED + "id") != ABSENT
    return LocalError(float(parquet.float_column(arrow, "size")[kept].sum()), int((kept & recorded).sum()))
