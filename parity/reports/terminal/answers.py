"""A query's answer as a table, as CSV or as JSON, and the list of what can be asked."""

import csv
import io
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import msgspec
from tabulate import tabulate

from parity.execution.runs import rows_file
from parity.execution.runs.pairs_file import ENGINE, RECORDED
from parity.model.errors import one_line
from parity.query.tables import BATTLE, BOTH_ROWS, EVENT, TABLES, UNIT_TICK

MOST_ROWS = 100  # of a table for the terminal
BATCH = 1000  # rows of CSV that are written at once
FORMULA = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet runs a cell that begins with one of these
Values = Sequence[Any]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.1 else f"{value:.3g}"
    return "" if value is None else one_line(str(value).lower() if isinstance(value, bool) else value)


def table(names: Sequence[str], rows: Iterable[Values]) -> Iterator[str]:
    first = list(islice(rows, MOST_ROWS + 1))
    aligned = [
        "left" if any(isinstance(v, str) for v in column) else "right" for column in zip(*first, strict=True)
    ]
    cells = [list(map(_cell, row)) for row in first[:MOST_ROWS]]
    yield tabulate(cells, list(map(one_line, names)), disable_numparse=True, colalign=aligned) + "\n"
    if len(first) > MOST_ROWS:
        yield f"These are the first {MOST_ROWS} rows; --csv and --json print them all.\n"
    elif not first:
        yield "No rows.\n"


def as_csv(names: Sequence[str], rows: Iterable[Values]) -> Iterator[str]:
    """Text is quoted, and so stays text; what a spreadsheet would take for a formula follows an apostrophe."""
    waiting = chain([names], rows)
    while batch := list(islice(waiting, BATCH)):
        buffer = io.StringIO()
        csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
            [f"'{v}" if type(v) is str and v.startswith(FORMULA) else v for v in row] for row in batch
        )
        yield buffer.getvalue()


def as_json(names: Sequence[str], rows: Iterable[Values]) -> Iterator[str]:
    """A list of objects, one to a line. A name that comes again is numbered, so that no column is lost."""
    keys = [f"{name}_{names[:k].count(name)}" if name in names[:k] else name for k, name in enumerate(names)]
    encoder = msgspec.json.Encoder(decimal_format="number")
    yield "["
    for k, row in enumerate(rows):
        yield (",\n" if k else "\n") + encoder.encode(dict(zip(keys, row, strict=True))).decode()
    yield "\n]\n"


def _column_groups() -> dict[str, list[tuple[str, str]]]:
    """Each column once, with its meaning. One that each side has is named as `*_step`."""
    groups: dict[str, Sequence[Any]] = {
        "rows and events": [BATTLE, *rows_file.ROW],
        "rows and events: the situation, on the recorded frame before": rows_file.BEFORE,
        "rows and events: what each did, as recorded_* and engine_*": rows_file.MOVES,
        "events": EVENT,
        "pairs": [BATTLE, *UNIT_TICK],
        "rows, events and pairs: each table's own row, as recorded_* and engine_*": BOTH_ROWS,
        **{name: table.fields for name, table in TABLES.items() if table.records},
    }
    return {
        title: [(f.name.replace(RECORDED, "*_"), f.meaning) for f in fields if not f.name.startswith(ENGINE)]
        for title, fields in groups.items()
    }


def listing() -> str:
    groups = {"Tables, and what one row is": [(name, table.meaning) for name, table in TABLES.items()]}
    groups |= {f"Columns of {title}": columns for title, columns in _column_groups().items()}
    lines = []
    for title, entries in groups.items():
        lines += ["", title]
        lines += [
            textwrap.fill(meaning, 100, initial_indent=f"  {name:<18}", subsequent_indent=" " * 20)
            for name, meaning in entries
        ]
    return "\n".join(lines[1:])
