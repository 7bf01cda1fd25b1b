"""A battle's pairs as Parquet: one row for each for-life unit-tick, with both tables' rows on it."""

from typing import Any

import numpy as np

from parity.model.digests import compact_json
from parity.model.results import FORMAT
from parity.model.table import ABSENT, Ints, picked
from parity.scoring.pairing import Pairs
from parity.scoring.score import Paired
from parity.storage import parquet
from parity.storage.formats import check_format

NAME = "pairs.parquet"
RECORDED, ENGINE = "recorded_", "engine_"
UNOBSERVED = "unobserved"  # marks the last rows: the engine's, where the recording missed their partner


def encode(paired: Paired) -> bytes:
    truth, engine, tracks = paired.life.truth, paired.life.engine, paired.tracks
    unobserved = paired.life.unobserved_rows
    recorded_rows = np.append(tracks.recorded_rows, np.full(len(unobserved), -1))
    tick_mate = picked(engine.entity, picked(paired.tick.mate, recorded_rows, -1), ABSENT)
    arrays = {
        "tick": parquet.int_array(truth.ticks[np.append(tracks.frame, engine.frame[unobserved])]),
        "track": parquet.int_array(np.append(tracks.track, tracks.of_engine[engine.entity[unobserved]])),
        "tick_mate": parquet.int_array(tick_mate),
        **parquet.table_arrays(truth, recorded_rows, RECORDED),
        **parquet.table_arrays(engine, np.append(tracks.engine_rows, unobserved), ENGINE),
    }
    if len(unobserved):
        arrays[UNOBSERVED] = parquet.int_array(np.repeat([ABSENT, 1], [len(tracks.track), len(unobserved)]))
    return parquet.write(arrays, {"format": FORMAT, "ticks": compact_json(truth.ticks.tolist())})


def for_life(arrow: Any, name: str) -> tuple[Pairs, Ints]:
    """The pairs of a file that has a `track` for each row, and the file's row of each recorded one."""
    with parquet.reading(name, "does not hold pairs"):
        stated = parquet.pin_of(arrow)
        check_format(stated.get("format"), FORMAT, name)
        ticks = parquet.ticks_from(stated["ticks"])
        (truth, recorded_rows), (engine, engine_rows) = (
            parquet.table_from(arrow, ticks, prefix) for prefix in (RECORDED, ENGINE)
        )
        track = parquet.int_column(arrow, "track")[engine_rows[engine.bounds[:-1]]]
        if track.min(initial=0) < 0:
            raise ValueError("a track names no entity")
    partner = np.full(len(truth.entities), -1)
    partner[track[track < len(partner)]] = np.flatnonzero(track < len(partner))
    return Pairs(truth, engine, engine.row_at(partner[truth.entity], truth.frame), partner), recorded_rows


def decode(data: bytes) -> Paired:
    arrow = parquet.read(data, NAME)
    life, recorded_rows = for_life(arrow, NAME)
    truth, engine = life.truth, life.engine
    with parquet.reading(NAME, "does not hold pairs"):
        tick_mate = np.maximum(parquet.int_column(arrow, "tick_mate")[recorded_rows], -1)
        if tick_mate.max(initial=-1) >= len(engine.entities):
            raise ValueError("a mate names no entity")
    nobody = np.full(len(truth.entities), -1)
    return Paired(Pairs(truth, engine, engine.row_at(tick_mate, truth.frame), nobody, life), life)
