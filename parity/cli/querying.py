"""query."""

import sys
from pathlib import Path

import click

from parity.cli import shared
from parity.cli.shared import PATH, example, say, show


class _WithColumns(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from parity.reports.terminal import answers

        super().format_epilog(ctx, formatter)
        formatter.write(f"\n{answers.listing()}\n")


@click.command(
    cls=_WithColumns,
    epilog=example(
        'parity query "SELECT card, avg(size) FROM rows GROUP BY card ORDER BY 2 DESC"',
        "parity query \"FROM events WHERE card = 'InfernoDragon' AND event = 'target died'\" --csv",
    ),
)
@click.argument("sql", required=False, type=shared.text)
@click.option("--run", type=PATH, metavar="RUN", help="The saved run.  [default: the latest]")
@click.option("--battle", metavar="NAME", help="Only this battle.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the result alone, as CSV.")
@shared.as_json
def query(sql: str | None, run: Path | None, battle: str | None, as_csv: bool, as_json: bool) -> None:
    """Answer a question about a saved run, asked in SQL.

    SQL is one SELECT statement, in DuckDB's dialect. With none, it lists the tables and their columns.
    """
    from parity.api.querying import answering
    from parity.query.tables import every_column
    from parity.reports.terminal import answers

    if as_csv and as_json:
        raise click.UsageError("give --csv or --json, not both")
    write = answers.as_csv if as_csv else answers.as_json if as_json else answers.table
    if sql is None and as_csv:
        columns = every_column()
        sys.stdout.writelines(write(list(columns[0]), (list(column.values()) for column in columns)))
    elif sql is None:
        show(as_json, every_column(), answers.listing())
    else:
        with answering(sql, run, battle, shared.project()) as answer:
            if answer.note:
                say(answer.note)
            sys.stdout.writelines(write(answer.names, answer.rows()))
