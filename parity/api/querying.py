"""Query."""

import warnings
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from parity.api.project import PathLike, Project
from parity.execution.runs.saved import SavedRun
from parity.query.tables import every_column

if TYPE_CHECKING:
    from pandas import DataFrame

    from parity.query.database import Answered


def answering(
    sql: str, run: PathLike | SavedRun | None, battle: str | None, project: Project
) -> AbstractContextManager["Answered"]:
    from parity.query.database import answer  # DuckDB is needed nowhere else

    if isinstance(run, SavedRun):
        return answer(run.folder, sql, battle)
    return answer(project.workspace.latest() if run is None else project.path(run), sql, battle)


def query(
    sql: str | None = None,
    run: PathLike | SavedRun | None = None,
    *,
    battle: str | None = None,
    project: Project | None = None,
) -> "DataFrame":
    """The answer to one SELECT statement over a saved run, by default the latest. With none, the tables' columns.

    >>> api.query("SELECT card, avg(size) FROM rows GROUP BY card")  # doctest: +SKIP
    """
    import pandas

    if sql is None:
        return pandas.DataFrame(every_column())
    with answering(sql, run, battle, project or Project()) as (cursor, note):
        if note:
            warnings.warn(note, stacklevel=2)
        return pandas.DataFrame(cursor.df())
