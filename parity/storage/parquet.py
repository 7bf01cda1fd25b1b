"""Scripts and tables as Parquet bytes.

Numbers are int32, names are dictionary-coded strings, and a value that was not given is null. The
schema's metadata holds the pin as plain keys, and what has no column as JSON.
"""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from parity.model import limits
from parity.model.digests import compact_json
from parity.model.errors import RecordingError, one_line
from parity.model.row_columns import COLUMNS, Kind
from parity.model.script import Play, Script
from parity.model.table import ABSENT, OUTSIDER, Entity, Ints, Table, picked, run_starts
from parity.storage import stream
from parity.storage.formats import check_format

FORMAT = "parity-fixture-1"
PLAY_NUMBERS = ("tick", "side", "x", "y", "level")
PLAY_TEXTS = ("card", "form", "kind", "uncertain", "assumed", "evidence")
MAY_LIVE = ("may_live_from", "may_live_until")
KINDS = (None, *get_args(Kind))
Pin = Mapping[str, str]


# These go by an array's buffers, since `pa.array` and `to_numpy` import pandas. That is 0.2 s and 40 MB in each
# process, which adds 11% to the CPU time of a run of twelve battles.


def int_array(values: Ints) -> Any:
    whole = values.min(initial=0) != ABSENT
    validity = None if whole else pa.py_buffer(np.packbits(values != ABSENT, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values, np.int32))
    return pa.Array.from_buffers(pa.int32(), len(values), [validity, data])


def float_array(values: NDArray[np.floating]) -> Any:
    data = pa.py_buffer(np.ascontiguousarray(values, np.float64))
    return pa.Array.from_buffers(pa.float64(), len(values), [None, data])


def text_array(names: Sequence[str | None], index: Ints) -> Any:
    """The name at each index; null where the name is None or the index is -1."""
    words = sorted({name for name in names if name is not None})
    number = {word: k for k, word in enumerate(words)}
    codes = np.array([ABSENT if name is None else number[name] for name in (*names, None)], np.int32)
    encoded = [word.encode() for word in words]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    dictionary = pa.Array.from_buffers(pa.string(), len(words), buffers)
    return pa.DictionaryArray.from_arrays(int_array(codes.take(index)), dictionary, safe=False)


def write(arrays: Mapping[str, Any], metadata: Mapping[str, str | bytes]) -> bytes:
    table = pa.Table.from_arrays(list(arrays.values()), names=list(arrays), metadata=dict(metadata))
    texts = [name for name, array in arrays.items() if pa.types.is_dictionary(array.type)]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        compression="zstd",
        use_dictionary=texts,
        write_statistics=False,
        write_batch_size=2**16,
        write_page_checksum=True,
    )
    return bytes(sink.getvalue())


@contextlib.contextmanager
def reading(name: str, complaint: str = "is not readable Parquet") -> Iterator[None]:
    """Says which file is at fault, whatever its content makes a reader raise."""
    try:
        yield
    except (pa.ArrowException, OSError, KeyError, ValueError, TypeError, OverflowError) as error:
        raise RecordingError(f"{name} {complaint}: {one_line(error)}") from error


def column_names(data: bytes, name: str) -> list[str]:
    with reading(name):
        return list(pq.read_schema(pa.BufferReader(data)).names)


def read(
    data: bytes, name: str, columns: Sequence[str] | None = None, rows: limits.Limit = limits.ROWS
) -> Any:
    """An Arrow table from bytes that may come from anywhere. Of `columns`, it has those that the file does."""
    with reading(name):
        opened = functools.partial(pq.ParquetFile, pa.BufferReader(data), page_checksum_verification=True)
        file = opened()
        if texts := [field.name for field in file.schema_arrow if pa.types.is_string(field.type)]:
            file = opened(read_dictionary=texts)
        groups = [file.metadata.row_group(i) for i in range(file.metadata.num_row_groups)]
        # A file of pairs has the rows of two tables.
        rows.check(max(file.metadata.num_rows, sum(group.num_rows for group in groups)) // 2)
        parts = [group.column(k) for group in groups for k in range(group.num_columns)]
        parts = [part for part in parts if columns is None or part.path_in_schema.split(".")[0] in columns]
        limits.STREAM_BYTES.check(
            sum(max(part.total_uncompressed_size, 4 * part.num_values) for part in parts)
        )
        table = file.read(columns, use_threads=False)
        table.validate(full=True)
    return table


def ints(array: Any) -> Ints:
    validity, data = array.buffers()
    if array.type != pa.int32():
        raise TypeError(f"a column of {array.type} where int32 belongs")
    values = np.frombuffer(data or b"", np.int32, len(array), 4 * array.offset)
    if not array.null_count:
        return values
    given = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")
    return np.where(given[array.offset : array.offset + len(array)], values, np.int32(ABSENT))


def int_column(table: Any, name: str) -> Ints:
    """Not to be written to."""
    parts = list(map(ints, table[name].chunks))
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.int32), *parts])


def float_column(table: Any, name: str) -> NDArray[np.float64]:
    parts = (
        np.frombuffer(a.buffers()[1], np.float64, len(a), 8 * a.offset) for a in table[name].chunks if len(a)
    )
    return np.concatenate([np.empty(0), *parts])


def text_column(table: Any, name: str, rows: Ints) -> list[str | None]:
    column = table[name]
    return [column[row].as_py() for row in rows.tolist()]


def coded_column(table: Any, name: str) -> tuple[list[str], Ints]:
    """What `text_array` was given: the names, and each row's index among them or -1."""
    array = table[name].combine_chunks()
    return array.dictionary.to_pylist(), np.maximum(ints(array.indices), -1)


def pin_of(table: Any) -> dict[str, str]:
    return {key.decode(): value.decode() for key, value in (table.schema.metadata or {}).items()}


def _details(play: Play) -> str | None:
    """As JSON, the fields that have no column of their own and are set."""
    stated = {
        k: v for k, v in msgspec.structs.asdict(play).items() if v and k not in PLAY_NUMBERS + PLAY_TEXTS
    }
    return compact_json(stated).decode() if stated else None


def encode_script(script: Script, pin: Pin) -> bytes:
    rows = np.arange(len(script.plays))
    arrays = {n: int_array(np.array([getattr(p, n) for p in script.plays], np.int32)) for n in PLAY_NUMBERS}
    arrays |= {n: text_array([getattr(p, n) for p in script.plays], rows) for n in PLAY_TEXTS}
    arrays["details"] = text_array([_details(play) for play in script.plays], rows)
    setup = compact_json(msgspec.structs.replace(script, plays=[]))
    return write(arrays, {"format": FORMAT, **pin, "setup": setup})


def decode_script(data: bytes) -> tuple[Script, dict[str, str]]:
    """The script and its pin."""
    table = read(data, "script.parquet")
    with reading("script.parquet", "is not a script"):
        pin = pin_of(table)
        check_format(pin.pop("format", None), FORMAT, "script.parquet")
        limits.PLAYS.check(table.num_rows)
        rows = [
            msgspec.json.decode(row.get("details") or "{}", type=dict[str, Any]) | row
            for row in table.to_pylist()
        ]
        plays = msgspec.convert(rows, list[Play])
        script = stream.decode(pin.pop("setup").encode(), Script, "script.parquet")
    return msgspec.structs.replace(script, plays=plays), pin


def table_arrays(table: Table, rows: Ints, prefix: str = "") -> dict[str, Any]:
    """The given rows of a table as Arrow columns; null where the row is -1."""

    whole = np.array_equal(rows, np.arange(len(table)))

    def column(values: Ints) -> Ints:
        return values if whole else picked(values.astype(np.int32, copy=False), rows, ABSENT)

    entity = column(table.entity)
    index = np.maximum(entity, -1, dtype=np.intp)
    born = np.array([ABSENT if e.born is None else e.born for e in table.entities] + [ABSENT], np.int32)
    spans = np.array([e.may_live or (ABSENT, ABSENT) for e in table.entities] + [(ABSENT, ABSENT)], np.int32)
    sparse = {"born": born, **dict(zip(MAY_LIVE, spans.T, strict=True))}
    arrays = {
        "id": int_array(entity),
        "side": int_array(np.array([e.side for e in table.entities] + [ABSENT], np.int32).take(index)),
        **{n: text_array([getattr(e, n) for e in table.entities], index) for n in ("card", "unit", "kind")},
        **{name: int_array(ticks[index]) for name, ticks in sparse.items() if (ticks != ABSENT).any()},
        **{name: int_array(column(table.columns[name])) for name in COLUMNS if name in table.columns},
    }
    return {prefix + name: array for name, array in arrays.items()}


def table_from(arrow: Any, ticks: Ints, prefix: str = "") -> tuple[Table, Ints]:
    """The table that `table_arrays` wrote, and the row of the file that each of its rows came from."""
    entity, tick = int_column(arrow, prefix + "id"), int_column(arrow, "tick")
    rows = np.flatnonzero(entity != ABSENT)
    keys = (entity.take(rows).astype(np.int64) << 32) + tick.take(rows)
    rows = rows.take(np.argsort(keys, kind="stable"))  # which takes one pass where they are in order
    entity, tick = entity.take(rows), tick.take(rows)
    starts = run_starts(entity)
    first = rows[starts]
    limits.ENTITIES.check(len(first))
    if not np.array_equal(entity[starts], np.arange(len(first))):
        raise ValueError("ids do not count from 0")
    frame_on = np.zeros(ticks[-1] + 1, np.int32)
    frame_on[ticks] = np.arange(len(ticks))
    frame = frame_on.take(tick, mode="clip")
    if not np.array_equal(ticks.take(frame), tick):
        raise ValueError("a row lies on no frame")
    names = arrow.column_names
    sparse = [
        int_column(arrow, prefix + name)[first].tolist() if prefix + name in names else [ABSENT] * len(first)
        for name in ("born", *MAY_LIVE)
    ]
    texts = [text_column(arrow, prefix + name, first) for name in ("card", "unit", "kind")]
    entities = []
    for side, born, earliest, latest, card, unit, kind in zip(
        int_column(arrow, prefix + "side")[first], *sparse, *texts, strict=True
    ):
        if side not in (0, 1) or not isinstance(card, str) or kind not in KINDS:
            raise ValueError("an entity has no valid side, card or kind")
        may_live = None if ABSENT in (earliest, latest) else (earliest, latest)
        entities.append(Entity(int(side), card, unit, kind, None if born == ABSENT else born, may_live))
    columns = {
        name: int_column(arrow, prefix + name).take(rows)
        for name in COLUMNS
        if name in ("x", "y") or prefix + name in names
    }
    table = Table(ticks, entities, entity, frame, columns)
    target = table["target"]
    if ((target >= len(entities)) | ((target < OUTSIDER) & (target != ABSENT))).any():
        raise ValueError("a target names no entity")
    return table, rows


def ticks_from(text: str) -> Ints:
    limits.FRAMES.check(text.count(","))
    ticks = np.array(msgspec.json.decode(text, type=list[int]), np.int32)
    if not len(ticks) or ticks[0] < 0 or (np.diff(ticks) <= 0).any():
        raise ValueError("the frames' ticks do not rise")
    limits.TICKS.check(int(ticks[-1]))
    return ticks


def encode_truth(truth: Table, pin: Pin) -> bytes:
    arrays = {"tick": int_array(truth.ticks[truth.frame]), **table_arrays(truth, np.arange(len(truth)))}
    return write(arrays, {"format": FORMAT, **pin, "ticks": compact_json(truth.ticks.tolist())})


def decode_truth(data: bytes) -> tuple[Table, dict[str, str]]:
    """The truth and its pin."""
    arrow = read(data, "truth.parquet")
    with reading("truth.parquet", "is not a truth"):
        pin = pin_of(arrow)
        check_format(pin.pop("format", None), FORMAT, "truth.parquet")
        return table_from(arrow, ticks_from(pin.pop("ticks")))[0].check(), pin
