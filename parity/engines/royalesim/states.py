"""Reads the rows that royalesim's adapter sends in place of frames."""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct
from pyarrow import csv

from parity.engines.royalesim import entity_rows
from parity.engines.royalesim.worker.naming import TROOP
from parity.model import game
from parity.model.errors import RecordingError, one_line
from parity.model.recording import Effect
from parity.model.table import ABSENT, Ints, Mask, Table
from parity.storage.parquet import int_column

# A row becomes a line, and each list in it one quoted field.
AS_CSV = bytes.maketrans(b"\0[]", b"\n''")
BLOCK_BYTES = 2**20
A_TOWER = -1  # as the card that fired a shot
INNER = ("plan", "contact", "segment_x", "segment_y", "heading_x", "heading_y")


class StateLayout(Struct):
    """What the adapter sends beside the rows."""

    entity_fields: list[str]
    cards: list[str]
    unit_types: list[str]
    counts: bytes  # int32: the rows on each frame
    is_sent: bytes  # for each row; one that is not is as on the frame before
    routes: bytes  # int16, for each troop's row: the route's length, its next node and its last
    spells: list[list[dict[str, int]]]  # of each frame, with its shots, if they were asked for
    inner: bytes  # likewise, int32, for each troop's row: `INNER`, or only its first
    plans: list[list[int]]  # whole routes, each from its goal back


def _numbers(text: msgspec.Raw, fields: list[str]) -> dict[str, Ints]:
    """Of each row: the fields that are read, and how many buffs it has."""
    read = [field for field in entity_rows.NUMBERS if field in fields]
    types = {field: pa.binary() if field == "buffs" else pa.int32() for field in read}
    try:
        rows = csv.read_csv(
            pa.py_buffer(bytes(text).translate(AS_CSV)),
            csv.ReadOptions(use_threads=False, block_size=BLOCK_BYTES, column_names=fields),
            csv.ParseOptions(quote_char="'", double_quote=False),
            csv.ConvertOptions(column_types=types, include_columns=read, null_values=[]),
        )
    except pa.ArrowInvalid as error:
        raise RecordingError(f"its rows cannot be read: {one_line(error)}") from error
    return {
        field: _buff_counts(rows[field]) if field == "buffs" else int_column(rows, field) for field in read
    }


def _buff_counts(column: Any) -> Ints:
    """Each buff has one name in quotes."""
    texts = column.combine_chunks()
    _, offsets, data = texts.buffers()
    quotes = np.flatnonzero(np.frombuffer(data or b"", np.uint8) == ord('"'))
    return np.diff(np.searchsorted(quotes, np.frombuffer(offsets, np.int32, len(texts) + 1))) // 2


def _places(counts: Ints, is_sent: Mask) -> Ints:
    """Each row's place among those that are sent."""
    on_board = np.arange(counts.max()) < counts[:, None]
    boards = np.zeros(on_board.shape, np.int32)
    boards[on_board] = np.cumsum(is_sent, dtype=np.int32) * is_sent
    return np.maximum.accumulate(boards)[on_board].astype(np.intp) - 1


def read_states(
    layout: msgspec.Raw, text: msgspec.Raw, ticks: Ints, recorder: bool, whole: bool
) -> tuple[Table, list[Effect], list[list[int]]]:
    """`recorder` also reads what a capture holds: the effects, and the whole routes that the column `plan` numbers.

    `whole` is false where the engine failed on the way.
    """
    native = msgspec.json.decode(layout, type=StateLayout)
    entity_rows.check_fields(native.entity_fields)
    counts, is_sent = np.frombuffer(native.counts, np.int32), np.frombuffer(native.is_sent, bool)
    if len(counts) > len(ticks) or (whole and len(counts) < len(ticks)):
        raise RecordingError(f"it gives {len(counts)} states for {len(ticks)} ticks")
    if not len(is_sent):
        none = np.empty(0, np.int32)
        return Table.build(ticks, [], none, none, {"x": none, "y": none}), [], []
    numbers, places = _numbers(text, native.entity_fields), _places(counts, is_sent)
    rows = entity_rows.Rows(counts, numbers, places, native.cards, native.unit_types)
    is_troop = rows.column("kind") == TROOP
    extra = _routes(np.frombuffer(native.routes, np.int16).reshape(-1, 3), is_troop)
    if recorder:
        extra |= {name: rows.column(name) for name in ("deploy_ticks", "status_flags", "level")}
    if native.inner:
        of_troops = np.frombuffer(native.inner, np.int32).reshape(np.count_nonzero(is_troop), -1)
        for name, values in zip(INNER, of_troops.T, strict=False):
            extra[name] = np.full(len(is_troop), ABSENT, np.int32)
            extra[name][is_troop] = values
    return rows.table(ticks, extra), _effects(native), native.plans


def _routes(of_troops: Ints, is_troop: Mask) -> dict[str, Ints]:
    if len(of_troops) != np.count_nonzero(is_troop):
        raise RecordingError("it does not give one route for each troop")
    columns = np.repeat(np.array([[0], [-1], [-1]], np.int32), len(is_troop), axis=1)
    columns[:, is_troop] = of_troops.T
    return dict(zip(("path_n", "route", "goal"), columns, strict=True))


def _effects(native: StateLayout) -> list[Effect]:
    effects = []
    for frame, spells in enumerate(native.spells):
        for spell in spells:
            x, y, aim_x, aim_y = (spell[name] // game.SUBTILES for name in ("x", "y", "aim_x", "aim_y"))
            number, is_shot = spell["card_id"], "firer_card_id" in spell
            if number >= 0 or (is_shot and number == A_TOWER):
                card = native.cards[number] if number >= 0 else game.PRINCESS
                effects.append(Effect(frame, spell["team"], card, x, y, aim_x, aim_y, is_shot))
    return effects
