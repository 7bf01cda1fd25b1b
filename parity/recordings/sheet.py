"""One plain table, as Parquet or as the CSV that a spreadsheet saves."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from parity.model import limits, parquet
from parity.model.errors import RecordingError, one_line, suggestion
from parity.model.script import WARNING
from parity.model.table import ABSENT, Ints
from parity.recordings import stream

T = TypeVar("T")
DELIMITERS = ",;\t|"
TITLE_LINES = 50
NOT_RECORDED = {"", "na", "n/a", "#n/a", "nan", "null", "none"}


@dataclass(frozen=True)
class Sheet:
    name: str
    cells: dict[str, list[str]]  # by column
    lines: Sequence[int]  # where each row stands in the file
    headings: Sequence[str]

    def __len__(self) -> int:
        return len(self.lines)

    def warnings(self) -> list[str]:
        unread = ", ".join(heading for heading in self.headings if heading and heading not in self.cells)
        return [one_line(f"{WARNING}{self.name} has columns that are not read: {unread}")] if unread else []

    def fail(self, row: int, message: str) -> RecordingError:
        place = "row" if self.name.lower().endswith(".parquet") else "line"
        return RecordingError(f"{self.name}, {place} {self.lines[row]}: {message}")

    def parsed(self, column: str, parse: Callable[[str], T]) -> list[T]:
        """A column through a parser that raises ValueError. An absent column is one of empty cells."""
        cells = self.cells.get(column, [""] * len(self))
        values = {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = parse("" if cell.strip().casefold() in NOT_RECORDED else cell.strip())
            except ValueError as error:
                raise self.fail(cells.index(cell), f"{column} is {one_line(cell, 40)!r}: {error}") from error
        return list(map(values.__getitem__, cells))

    def ints(self, column: str) -> Ints:
        return np.array(self.parsed(column, whole_number), np.int32)

    def require(self, column: str, given: Sequence[object]) -> None:
        if not all(given):
            raise self.fail([bool(value) for value in given].index(False), f"{column} is empty")


def whole_number(text: str) -> int:
    if not text:
        return ABSENT
    text = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}\b)", "", text.replace("−", "-"))
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text):
        raise ValueError("its mark may be a decimal or a thousands one; save numbers without separators")
    grouped = re.fullmatch(r"([+-]?\d{1,3}(?:,\d{3})+)\.0+|([+-]?\d{1,3}(?:\.\d{3})+),0+", text)
    if grouped:
        text = re.sub("[.,]", "", grouped[1] or grouped[2])
    if not re.fullmatch(r"[+-]?\d+([.,]\d*)?([eE][+-]?\d{1,2})?", text, re.ASCII):
        raise ValueError("expected a whole number")
    value = float(text.replace(",", "."))
    if not value.is_integer():
        raise ValueError(
            "expected a whole number; positions are in native units, 1,000 to a tile, not in tiles"
        )
    if abs(value) >= 2**31:
        raise ValueError("out of range")
    return int(value)


def _heading(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().casefold())


def read_sheet(path: Path, required: Sequence[str], optional: Sequence[str]) -> Sheet:
    data = stream.whole(path)
    if data[:4] == b"PAR1":
        table = parquet.read(data, path.name)
        limits.ROWS.check(table.num_rows)
        headings = [_heading(name) for name in table.column_names]
        wanted = _columns(path.name, headings, required, optional)
        cells = {name: _texts(table.column(k), path.name) for name, k in wanted.items()}
        return Sheet(path.name, cells, range(1, table.num_rows + 1), headings)
    try:
        return _read_csv(path.name, data.decode(), required, optional)
    except UnicodeDecodeError as error:
        raise RecordingError(f"{path.name} is not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise RecordingError(f"{path.name} is not CSV: {error}") from error


def _texts(column: Any, file: str) -> list[str]:
    """A Parquet column as the cells of a CSV, so that both are judged alike."""
    try:
        coded = column.dictionary_encode().unify_dictionaries().combine_chunks()
    except NotImplementedError as error:
        raise RecordingError(
            f"{file} has a column of {column.type}, where numbers or names belong"
        ) from error
    words = np.array(
        ["", *("" if value is None else str(value) for value in coded.dictionary.to_pylist())], object
    )
    return list(words[np.maximum(parquet.ints(coded.indices.cast("int32")), -1) + 1])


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


def _read_csv(name: str, text: str, required: Sequence[str], optional: Sequence[str]) -> Sheet:
    """The header is the line, near the top, that names most of the required columns."""
    top = list(itertools.islice(io.StringIO(text[: limits.LINE_BYTES.most], newline=""), TITLE_LINES))
    options = [
        (
            delimiter,
            skipped,
            [
                _heading(cell)
                for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ],
        )
        for skipped, line in enumerate(top or [""])
        for delimiter in DELIMITERS
    ]
    delimiter, skipped, headings = max(options, key=lambda option: len(set(required) & set(option[2])))
    wanted = _columns(name, headings, required, optional)
    limits.ROWS.check(text.count("\n") // 2)
    source = itertools.islice(io.StringIO(text, newline=""), skipped + 1, None)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    rows, lines = [], []
    for row in reader:
        line = reader.line_num + skipped + 1
        if not "".join(row).strip() or (
            row[wanted["tick"] % len(row)][:1] in ("t", "T") and list(map(_heading, row)) == headings
        ):
            continue  # an empty row, or the header again where two exports were joined
        if "".join(row[len(headings) :]).strip():
            raise RecordingError(f"{name}, line {line}: {len(row)} cells under {len(headings)} headings")
        rows.append(row + [""] * (len(headings) - len(row)))
        lines.append(line)
        limits.ROWS.check(len(rows))
    return Sheet(name, {column: [row[k] for row in rows] for column, k in wanted.items()}, lines, headings)
