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
    note: str  # what the tables that were named leave out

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


def _lacking(run: Run, has_rows: bool) -> dict[str, str]:
    """The tables that a run does not have, each with why."""
    if not run.diagnosed:
        why = "it is not diagnosed; run `parity diagnose`, or ask `pairs`, `plays` or `battles`"
        return {name: why for name, table in TABLES.items() if table.diagnosed}
    why = "its engine could not be corrected, or an earlier release diagnosed it; `pairs` has the free replay"
    return {} if has_rows else dict.fromkeys(("rows", "events"), why)


def _left_out(run: Run, without_rows: Sequence[str]) -> str:
    notes = []
    if without_rows:
        count = count_of(len(without_rows), "battle")
        notes.append(f"No corrected rows are saved for {count}, such as {without_rows[0]}.")
    if run.outcome_battles:
        notes.append(
            f"No table holds the {count_of(len(run.outcome_battles), 'battle')} with an outcome alone."
        )
    return " ".join(notes)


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
    result = saved.load(folder.absolute())
    run, battles = result.run, [result.battle(battle)] if battle else result.run.battles
    free = {one.name: result.path(one, pairs_file.NAME) for one in battles if one.folder}
    corrected = {
        name: rows for name, path in free.items() if (rows := path.with_name(rows_file.NAME)).exists()
    }
    views, lacking = {"pairs": _free(free), **_corrected(corrected)}, _lacking(run, bool(corrected))
    # Only the tables that its words name are made; for SHOW TABLES, that is all.
    named = {name for name in TABLES if re.search(rf"\b{name}\b", sql, re.IGNORECASE)} or set(TABLES)
    named -= lacking.keys()
    note = _left_out(run, sorted(free.keys() - corrected.keys()) if named & {"rows", "events"} else [])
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
            files = [str(path) for path in (*free.values(), *corrected.values())]
            readable = _listed({*files, *map(glob.escape, files)})
            database.execute(f"SET allowed_paths = {readable}; SET enable_external_access = false")
            database.execute("SET enable_progress_bar = false; SET lock_configuration = true")
            for name in named & views.keys():
                database.execute(f"CREATE VIEW {name} AS {views[name]}")
            for name in named - views.keys():
                database.execute(f"CREATE TABLE {name} AS {_from_records(TABLES[name], run, battles)}")
            yield Answered(database.execute(sql), note)
        except duckdb.Error as error:
            raise ParityError(_in_words(error, lacking)) from error
