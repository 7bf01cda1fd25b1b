"""One plain table, as Parquet or as the CSV that a spreadsheet saves, read in columns."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from parity.model import limits
from parity.model.errors import RecordingError, one_line, suggestion
from parity.model.script import WARNING
from parity.model.table import ABSENT, Ints, Mask
from parity.storage import parquet, stream

T = TypeVar("T")
DELIMITERS = ",;\t|"
TITLE_LINES = 50
NOT_RECORDED = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
NOT_WHOLE = "expected a whole number; positions are in native units, 1,000 to a tile, not in tiles"


@dataclass(frozen=True)
class Coded(Generic[T]):
    """A column as its distinct values, and for each row the place of its own among them."""

    values: Sequence[T]
    codes: Ints

    def __getitem__(self, row: int) -> T:
        return self.values[int(self.codes[row])]

    def numbered(self, number: Callable[[T], int]) -> Ints:
        return np.array([number(value) for value in self.values], np.int32)[self.codes]

    def where(self, holds: Callable[[T], bool]) -> Mask:
        return np.array([holds(value) for value in self.values], bool)[self.codes]


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: dict[str, Coded[Any]]  # cells are text, or in Parquet numbers too
    headings: Sequence[str]
    place: Callable[[int], str]  # where a row stands in the file
    open_column: str | None = None  # the last one, in a file whose last line has no line break

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).codes)

    def part(self, rows: Ints) -> "Sheet":
        """A few of its rows, such as one battle's."""
        columns = {}
        for name, cells in self.columns.items():
            used, codes = np.unique(cells.codes[rows], return_inverse=True)
            columns[name] = Coded([cells.values[code] for code in used.tolist()], codes)
        return Sheet(self.name, columns, (), lambda row: self.place(int(rows[row])))

    def warnings(self) -> list[str]:
        unread = ", ".join(heading for heading in self.headings if heading and heading not in self.columns)
        return [one_line(f"{WARNING}{self.name} has columns that are not read: {unread}")] if unread else []

    def fail(self, row: int, message: str) -> RecordingError:
        return RecordingError(f"{self.name}, {self.place(row)}: {message}")

    def _converted(self, column: str, convert: Callable[[Any], T]) -> Coded[T]:
        """Each distinct cell is converted once. An absent column is one of empty cells."""
        cells = self.columns.get(column) or Coded([""], np.zeros(len(self), np.int8))
        values = []
        for code, cell in enumerate(cells.values):
            try:
                values.append(convert(cell))
            except ValueError as error:
                row = int((cells.codes == code).argmax())
                raise self.fail(row, f"{column} is {one_line(cell, 40)!r}: {error}") from error
        return Coded(values, cells.codes)

    def labels(self, column: str) -> Coded[str]:
        """A column whose cells are any text, `NA` too."""
        return self._converted(column, _label)

    def words(self, column: str, parse: Callable[[str], T]) -> Coded[T]:
        """A column of names, through a parser that raises ValueError."""
        return self._converted(column, lambda cell: parse(_recorded(_label(cell))))

    def sides(self) -> Coded[int]:
        return self._converted("side", _side)

    def ints(self, column: str) -> Ints:
        return self._converted(column, whole_number).numbered(int)

    def require(self, column: str, given: Mask) -> None:
        if not given.all():
            raise self.fail(int(given.argmin()), f"{column} is empty")

    def check_last_cell(self, peers: Mask) -> None:
        """Refuses a file that stops inside its last cell, which then is only the start of a peer row's."""
        if self.open_column not in self.columns or not len(self):
            return
        cells = self.columns[self.open_column]
        last, others = cells[-1], [cells.values[code] for code in np.unique(cells.codes[:-1][peers[:-1]])]
        if last and last not in others and any(cell.startswith(last) for cell in others):
            raise self.cut_off(f"{self.open_column} stops at {one_line(last, 40)!r}")

    def cut_off(self, sign: str) -> RecordingError:
        return self.fail(len(self) - 1, _cut_off(sign))


def _cut_off(sign: str) -> str:
    return f"the file is cut off in this row: {sign}. If the row is whole, end it with a line break"


def _recorded(text: str) -> str:
    return "" if text.casefold() in NOT_RECORDED else text


def _label(cell: object) -> str:
    """A cell as text. A column of whole numbers with blanks in it is often saved as 7.0, which is 7."""
    if isinstance(cell, float):
        return "" if np.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", str(cell))


def whole_number(cell: object) -> int:
    value = cell if isinstance(cell, int | float) else _number_in(_recorded(str(cell)))
    if value != value:  # NaN
        return ABSENT
    if abs(value) >= 2**31:
        raise ValueError("out of range")
    if value != int(value):
        raise ValueError(NOT_WHOLE)
    return int(value)


def _side(cell: object) -> int:
    side = whole_number(
        _label(cell) if isinstance(cell, str | bool) else cell
    )  # as a label, 1.000 can only be 1
    if side not in (0, 1, ABSENT):
        raise ValueError("expected 0, which defends low y, or 1")
    return side


def _number_in(text: str) -> float:
    if not text:
        return np.nan
    text = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}\b)", "", text.replace("−", "-"))
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text):
        raise ValueError("its mark may be a decimal or a thousands one; save numbers without separators")
    grouped = re.fullmatch(r"([+-]?\d{1,3}(?:,\d{3})+)\.0+|([+-]?\d{1,3}(?:\.\d{3})+),0+", text)
    if grouped:
        text = re.sub("[.,]", "", grouped[1] or grouped[2])
    if not re.fullmatch(r"[+-]?\d+([.,]\d*)?([eE][+-]?\d{1,2})?", text, re.ASCII):
        raise ValueError("expected a whole number")
    return float(text.replace(",", "."))


def _heading(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().casefold())


def _trimmed(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = cell.strip()  # after a space, Arrow takes quotes for part of the cell
    return text[1:-1].strip() if cell[:1].isspace() and text[:1] == '"' == text[-1:] else text


def _coded(column: Any, file: str) -> Coded[Any]:
    try:
        coded = column.dictionary_encode().unify_dictionaries().combine_chunks()
    except NotImplementedError as error:
        raise RecordingError(
            f"{file} has a column of {column.type}, where numbers or names belong"
        ) from error
    values = ["", *("" if cell is None else _trimmed(cell) for cell in coded.dictionary.to_pylist())]
    return Coded(values, np.maximum(parquet.ints(coded.indices.cast("int32")), -1) + 1)


def _used(cells: Coded[Any], rows: Ints | slice) -> Coded[Any]:
    """Some rows of a column, without the values that only other rows have."""
    codes = cells.codes[rows]
    used = np.bincount(codes, minlength=len(cells.values)) > 0
    narrow = np.min_scalar_type(-len(used))  # the codes are most of a large table's memory
    return Coded(list(itertools.compress(cells.values, used)), (np.cumsum(used) - 1).astype(narrow)[codes])


def read_sheet(
    path: Path, required: Sequence[str], optional: Sequence[str], most_rows: limits.Limit = limits.ROWS
) -> Sheet:
    data = stream.whole(path)
    if data[:4] == b"PAR1":
        names = parquet.column_names(data, path.name)
        headings, columns = [_heading(name) for name in names], {}
        for name, k in _columns(path.name, headings, required, optional).items():
            column = parquet.read(data, path.name, [names[k]], most_rows).column(0)
            most_rows.check(len(column))
            columns[name] = _used(_coded(column, path.name), slice(None))
        return Sheet(path.name, columns, headings, lambda row: f"row {row + 1}")
    if data[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise RecordingError(f"{path.name} is a workbook, which is not read; save its sheet as CSV")
    try:
        return _read_csv(path.name, stream.utf8(data), required, optional, most_rows)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise RecordingError(f"{path.name} is not CSV: {one_line(error)}") from error


def _columns(
    name: str, headings: list[str], required: Sequence[str], optional: Sequence[str]
) -> dict[str, int]:
    for column in required:
        if column not in headings:
            hint = suggestion(column, headings).replace("did you mean", "is it")
            raise RecordingError(
                f"{name} has no column {column}; it needs {', '.join(required)}{one_line(hint)}"
            )
    for column in (*required, *optional):
        if headings.count(column) > 1:
            raise RecordingError(f"{name} has two columns named {column}")
    return {column: headings.index(column) for column in (*required, *optional) if column in headings}


class _Header(NamedTuple):
    delimiter: str
    line: int  # counting from 1
    end: int  # the offset of the first byte after it
    headings: list[str]


def _header(data: bytes, known: Sequence[str]) -> _Header:
    """The line, near the top, that names most of the known columns."""
    top = data[: limits.LINE_BYTES.most].splitlines(keepends=True)[:TITLE_LINES] or [b""]
    options = []
    for line, (text, end) in enumerate(zip(top, itertools.accumulate(map(len, top)), strict=True), 1):
        for delimiter in DELIMITERS:
            cells = csv.reader([text.decode(errors="replace")], delimiter=delimiter, skipinitialspace=True)
            options.append(_Header(delimiter, line, end, [_heading(cell) for cell in next(cells, [])]))
    return max(options, key=lambda option: len(set(known) & set(option.headings)))


def _records(data: bytes, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Each record under the header with its line, one by one. It is slow, so it serves odd files and errors."""
    lines = itertools.islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    return ((reader.line_num + header.line, cells) for cells in reader if cells)


def _squared(name: str, data: bytes, header: _Header) -> bytes:
    """The records under the header, each with as many cells as there are headings."""
    width, squared = len(header.headings), io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(squared, delimiter=header.delimiter)
    short_lines = line = 0
    cells: list[str] = []
    for line, cells in _records(data, header):
        if "".join(cells[width:]).strip():
            raise RecordingError(f"{name}, line {line}: {len(cells)} cells under {width} headings")
        short_lines += 1 < len(cells) < width and any(cells[1:])
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
    # Some programs leave out a row's last cells when they are empty, but then on other rows too.
    if len(cells) < width and "".join(cells).strip() and short_lines <= any(cells[1:]) and _is_open(data):
        raise RecordingError(f"{name}, line {line}: {_cut_off(f'it has {len(cells)} of {width} cells')}")
    squared.flush()
    return squared.buffer.getvalue()


def _is_open(data: bytes) -> bool:
    return not data.endswith((b"\n", b"\r"))


def _parse(body: bytes | memoryview, header: _Header, wanted: dict[str, int]) -> Any:
    from pyarrow import csv as arrow_csv

    names = [str(k) for k in range(len(header.headings))]
    kept = [names[k] for k in wanted.values()]
    return arrow_csv.read_csv(
        pa.BufferReader(pa.py_buffer(body or b"\n")),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=limits.LINE_BYTES.most),
        arrow_csv.ParseOptions(delimiter=header.delimiter, newlines_in_values=True),
        arrow_csv.ConvertOptions(
            include_columns=kept, column_types=dict.fromkeys(kept, pa.dictionary(pa.int32(), pa.string()))
        ),
    )


def _read_csv(
    name: str, data: bytes, required: Sequence[str], optional: Sequence[str], most_rows: limits.Limit
) -> Sheet:
    header = _header(data, [*required, *optional])
    wanted = _columns(name, header.headings, required, optional)
    most_rows.check(data.count(b"\n") // 2)
    try:
        table = _parse(memoryview(data)[header.end :], header, wanted)
    except pa.ArrowInvalid:  # Arrow takes only rows of one length
        table = _parse(_squared(name, data, header), header, wanted)
    columns = {column: _coded(table[str(k)], name) for column, k in wanted.items()}
    filled = np.zeros(table.num_rows, bool)
    for cells in columns.values():
        filled |= cells.where(bool)
    # The header stands again where two exports were joined.
    first = required[0]
    rows = np.flatnonzero(
        filled & columns[first].where(lambda cell: _heading(cell.lstrip("\ufeff")) != first)
    )
    most_rows.check(len(rows))

    @functools.cache  # in a table of many battles, each may have an error of its own
    def lines() -> Ints:
        return np.fromiter((line for line, _ in _records(data, header)), np.int32)

    def place(row: int) -> str:
        return f"line {lines()[rows[row]] if rows[row] < len(lines()) else '?'}"

    columns = {column: _used(cells, rows) for column, cells in columns.items()}
    return Sheet(name, columns, header.headings, place, header.headings[-1] if _is_open(data) else None)
