"""Runs a query in DuckDB, which may read the run's own files and nothing else."""

import glob
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import msgspec

from parity.execution.runs import pairs_file, rows_file, saved
from parity.execution.runs.pairs_file import ENGINE, RECORDED
from parity.execution.runs.rows_file import EVENT_BITS, INTEGER, TEXT
from parity.execution.runs.saved import SavedRun
from parity.model.errors import ParityError, one_line
from parity.model.results import Battle, Run
from parity.model.wording import count_of, sql_text
from parity.query.tables import BOTH_ROWS, CORRECTED, TABLES, Field, Relation
from parity.situations.moves import EVENTS, event_bit

NO_EXTENSIONS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
SHOWN_BY = {"hit": "hp", "target": "target", "state": "state"}  # the column that an event is read from


class Answered(NamedTuple):
    cursor: duckdb.DuckDBPyConnection
    note: str | None  # what the tables that were named leave out

    @property
    def names(self) -> list[str]:
        return [column[0] for column in self.cursor.description or ()]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        while batch := self.cursor.fetchmany(2**12):
            yield from batch


def _listed(words: Iterable[object]) -> str:
    return f"[{', '.join(sql_text(str(word)) for word in words)}]"


def _empty(fields: Sequence[Field]) -> str:
    return f"(SELECT {', '.join(f'NULL::{field.type} AS {field.name}' for field in fields)} WHERE false)"


def _scan(files: Mapping[str, Path], fields: Sequence[Field]) -> str:
    """A file reads null for a column that it lacks. A query that names its battle opens no other's file."""
    if not files:
        return _empty([Field("battle", TEXT, ""), *fields])
    schema = ", ".join(
        f"'{f.name}': {{name: '{f.name}', type: '{f.type}', default_value: NULL}}" for f in fields
    )
    paths = _listed(glob.escape(str(path)) for path in files.values())
    return (
        f"(SELECT {_listed(files)}[file_index::INTEGER + 1] AS battle, * "
        f"FROM read_parquet({paths}, schema = MAP {{{schema}}}, hive_partitioning = false))"
    )


def _shows(source: int, prefix: str) -> str:
    """Whether a table has the event on a row. Null where it gives nothing to tell that by."""
    cases = " ".join(f"WHEN '{event}' THEN {prefix}{column} IS NULL" for event, column in SHOWN_BY.items())
    blind = f"{prefix}id IS NOT NULL AND CASE event {cases} END"
    return f"CASE WHEN {blind} THEN NULL ELSE {EVENT_BITS} & bit_{source} > 0 END"


def _corrected(files: Mapping[str, Path]) -> dict[str, str]:
    scan = _scan(files, [*CORRECTED, Field(EVENT_BITS, INTEGER, "")])
    kinds = ", ".join(f"('{event}', {event_bit(event, 0)}, {event_bit(event, 1)})" for event in EVENTS)
    return {
        "rows": f"SELECT * EXCLUDE ({EVENT_BITS}) FROM {scan}",
        "events": f"""
            SELECT battle, event, {_shows(0, RECORDED)} AS recorded, {_shows(1, ENGINE)} AS engine,
                   scanned.* EXCLUDE (battle, {EVENT_BITS})
            FROM {scan} scanned, (VALUES {kinds}) kinds(event, bit_0, bit_1)
            WHERE {EVENT_BITS} > 0 AND {EVENT_BITS} & (bit_0 | bit_1) > 0""",
    }


def _free(files: Mapping[str, Path]) -> str:
    numbers = [
        Field(name, INTEGER, "") for name in ("tick", "track", "recorded_side", "engine_side", "unobserved")
    ]
    texts = [Field(name, TEXT, "") for name in ("recorded_card", "engine_card")]
    return f"""
        SELECT battle, tick, track, coalesce(recorded_side, engine_side) AS side,
               coalesce(recorded_card, engine_card) AS card,
               floor(sqrt((recorded_x::DOUBLE - engine_x) ** 2 + (recorded_y::DOUBLE - engine_y) ** 2))
                   ::BIGINT AS distance,
               {", ".join(field.name for field in BOTH_ROWS)}
        FROM {_scan(files, [*numbers, *texts, *BOTH_ROWS])} WHERE unobserved IS NULL"""


def _from_records(table: Relation, run: Run, battles: Sequence[Battle]) -> str:
    """By way of JSON, which is many times faster than inserting rows."""
    assert table.records
    records = [
        {field.name: record.get(field.name) for field in table.fields} | {"battle": battle.name}
        for battle in battles
        for record in table.records(run, battle)
    ]
    shape = [{field.name: field.type for field in table.fields}]
    data, structure = (sql_text(msgspec.json.encode(value).decode()) for value in (records, shape))
    return f"SELECT unnest(from_json({data}, {structure}), recursive := true)"


class _Catalogue:
    """What a run has of the tables that a query's words name."""

    def __init__(self, folder: Path, sql: str, battle: str | None) -> None:
        named = {
            name: table for name, table in TABLES.items() if re.search(rf"\b{name}\b", sql, re.IGNORECASE)
        }
        named = named or TABLES  # as for SHOW TABLES
        result = saved.load(folder.absolute())
        run, battles = result.run, [result.battle(battle)] if battle else result.run.battles
        free = _files(result, battles, pairs_file.NAME)
        corrected = {
            name: path for name, path in _files(result, battles, rows_file.NAME).items() if path.exists()
        }
        self.files = [*free.values(), *corrected.values()]
        self.tables, self.lacking = {"pairs": _free(free)}, dict[str, str]()
        self.tables |= _corrected(corrected)
        self.tables |= {name: _from_records(t, run, battles) for name, t in named.items() if t.records}
        self.note = None
        if not run.diagnosed:
            why = "it is not diagnosed; run `parity diagnose`, or ask `pairs`, `plays` or `battles`"
            self.lacking = {name: why for name, table in TABLES.items() if table.diagnosed}
        elif not corrected:
            why = "its engine could not be corrected, or an earlier release diagnosed it; `pairs` has the free replay"
            self.lacking = dict.fromkeys(("rows", "events"), why)
        elif named.keys() & {"rows", "events"} and (left_out := sorted(free.keys() - corrected.keys())):
            self.note = (
                f"No corrected rows are saved for {count_of(len(left_out), 'battle')}, such as {left_out[0]}."
            )
        self.tables = {name: self.tables[name] for name in named if name not in self.lacking}


def _files(result: SavedRun, battles: Sequence[Battle], name: str) -> dict[str, Path]:
    return {battle.name: result.path(battle, name) for battle in battles if battle.folder}


def _in_words(error: duckdb.Error, lacking: Mapping[str, str]) -> str:
    if missing := re.search(r'Table with name "?(\w+)"? does not exist', str(error)):
        name = missing[1].lower()
        if name in lacking:
            return f"the run has no `{name}`: {lacking[name]}"
        return f"there is no table `{missing[1]}`; the tables are {', '.join(TABLES)}"
    return one_line(str(error).partition("\n\nLINE")[0])


@contextmanager
def answer(folder: Path, sql: str, battle: str | None = None) -> Iterator[Answered]:
    """The rows are computed as they are fetched, so fetch them within the block."""
    catalogue = _Catalogue(folder, sql, battle)
    with (
        tempfile.TemporaryDirectory() as spill,
        duckdb.connect(config={**NO_EXTENSIONS, "temp_directory": spill}) as database,
    ):
        try:
            statements = database.extract_statements(sql)
            if len(statements) != 1 or statements[0].type not in READING:
                raise ParityError(
                    "give one SELECT statement; to save its rows, print them with --csv or --json"
                )
            readable = _listed(
                {form for path in catalogue.files for form in (str(path), glob.escape(str(path)))}
            )
            database.execute(f"SET allowed_paths = {readable}; SET enable_external_access = false")
            database.execute("SET enable_progress_bar = false; SET lock_configuration = true")
            for name, select in catalogue.tables.items():
                database.execute(f"CREATE {'TABLE' if TABLES[name].records else 'VIEW'} {name} AS {select}")
            yield Answered(database.execute(sql), catalogue.note)
        except duckdb.Error as error:
            raise ParityError(_in_words(error, catalogue.lacking)) from error
