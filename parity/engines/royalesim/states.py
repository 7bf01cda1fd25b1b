"""Reads the rows that royalesim's adapter sends in place of frames."""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct

from parity.engines.royalesim import entity_rows
from parity.engines.royalesim.worker.naming import TROOP
from parity.model import game
from parity.model.errors import RecordingError
from parity.model.recording import Effect
from parity.model.table import Ints, Mask, Table


class StateLayout(Struct):
    """What the adapter sends beside the rows."""

    entity_fields: list[str]
    spell_fields: list[str]
    cards: list[str]
    unit_types: list[str]
    sizes: bytes  # int32: the length of each frame's text
    routes: bytes  # for each troop's row: the route's length, its next node and its last
    spells: list[list[list[int]]]  # of each frame, if they were asked for


def _row_starts(text: msgspec.Raw) -> Ints:
    """In a JSON list of rows. Within a row, only its buffs follow a list, and each of those opens with a name."""
    codes = np.frombuffer(text, np.uint8)
    opens = np.flatnonzero(codes == ord("["))[1:]
    return np.asarray(opens[(opens == 1) | ((codes[opens - 2] == ord("]")) & (codes[opens + 1] != ord('"')))])


def _decode(text: msgspec.Raw, starts: Ints, row: Any) -> tuple[list[Any], Ints]:
    """The distinct rows, and each row's place among them. Two rows in three repeat an earlier one."""
    # Each piece ends in its comma, and the last in the list's bracket. So that one is distinct, and comes last.
    offsets = pa.py_buffer(np.append(starts, len(text)).astype(np.int64))
    pieces = pa.Array.from_buffers(pa.large_binary(), len(starts), [None, offsets, pa.py_buffer(text)])
    coded = pieces.dictionary_encode()
    joined = coded.dictionary.buffers()[2][: coded.dictionary.total_values_length]
    distinct = msgspec.json.decode(b"[" + joined, type=list[row])
    if len(distinct) != len(coded.dictionary):
        raise RecordingError("its rows cannot be told apart")
    return distinct, np.frombuffer(coded.indices.buffers()[1], np.int32, len(starts)).astype(np.intp)


def read_states(
    layout: msgspec.Raw, text: msgspec.Raw, ticks: Ints, recorder: bool, whole: bool
) -> tuple[Table, list[Effect]]:
    """`recorder` also reads what a capture holds. `whole` is false where the engine failed on the way."""
    native = msgspec.json.decode(layout, type=StateLayout)
    row = entity_rows.row_type(tuple(native.entity_fields))
    sizes = np.frombuffer(native.sizes, np.int32)
    if len(sizes) > len(ticks) or (whole and len(sizes) < len(ticks)):
        raise RecordingError(f"it gives {len(sizes)} states for {len(ticks)} ticks")
    if not sizes.any():
        none = np.empty(0, np.int32)
        return Table.build(ticks, [], none, none, {"x": none, "y": none}), []
    starts = _row_starts(text)
    rows_until = np.searchsorted(starts, np.cumsum(sizes + (sizes > 0)))
    distinct, places = _decode(text, starts, row)
    rows = entity_rows.Rows(np.diff(rows_until, prepend=0), distinct, places, native.cards, native.unit_types)
    extra = _routes(np.frombuffer(native.routes, np.int32).reshape(-1, 3), rows.column("kind") == TROOP)
    if recorder:
        extra |= {name: rows.column(name) for name in ("deploy_ticks", "status_flags", "level")}
    return rows.table(ticks, extra), _effects(native)


def _routes(of_troops: Ints, is_troop: Mask) -> dict[str, Ints]:
    if len(of_troops) != np.count_nonzero(is_troop):
        raise RecordingError("it does not give one route for each troop")
    columns = np.repeat(np.array([[0], [-1], [-1]], np.int32), len(is_troop), axis=1)
    columns[:, is_troop] = of_troops.T
    return dict(zip(("path_n", "route", "goal"), columns, strict=True))


def _effects(native: StateLayout) -> list[Effect]:
    effects = []
    for frame, spells in enumerate(native.spells):
        for values in spells:
            spell = dict(zip(native.spell_fields, values, strict=True))
            x, y, aim_x, aim_y = (spell[name] // game.SUBTILES for name in ("x", "y", "aim_x", "aim_y"))
            if spell["card_id"] >= 0:
                effects.append(
                    Effect(frame, spell["team"], native.cards[spell["card_id"]], x, y, aim_x, aim_y)
                )
    return effects
