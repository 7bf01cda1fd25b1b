"""The options and the printing that commands share. Nothing heavy is imported until a command runs."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from parity.engines import BUILTIN
from parity.model.errors import printable

if TYPE_CHECKING:
    from parity.api import Project
    from parity.api.project import Common

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)
DIFFERENT, UNREADABLE = 1, 2


def _stack(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def text(word: str) -> str:
    """The type of an option that is stored or sent. A shell can pass any bytes."""
    try:
        word.encode()
    except UnicodeEncodeError:
        raise click.BadParameter(f"{word!r} is not UTF-8 text") from None
    return word


def example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


paths = click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result alone, as JSON.")
engine = click.option(
    "--engine",
    metavar="SPEC",
    help=f"{BUILTIN} (the default), {BUILTIN}==0.1.33, python:PATH, module:attr or cmd:COMMAND.",
)
settings = click.option(
    "--set",
    "settings",
    type=text,
    multiple=True,
    metavar="section.KEY=VALUE",
    help="An engine setting: JSON, or a bare word. Repeatable.",
)
timeout = click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="How long the engine may take over one battle.  [default: 60]",
)
jobs = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Battles at a time.  [default: all cores]"
)
pairing = click.option(
    "--pairing", type=click.Choice(["tick", "life"]), help="The pairing that tables use.  [default: tick]"
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Play on a Dask cluster.")
saved_run = click.option(
    "--run",
    "run",
    type=PATH,
    metavar="RUN",
    help="The saved run that holds the battle.  [default: the latest]",
)
playing = _stack(
    settings,
    pairing,
    jobs,
    timeout,
    click.option("--no-cache", is_flag=True, help="Play every battle again."),
)
filters = _stack(
    click.option("--battle", "battles", multiple=True, metavar="NAME", help="Only this battle. Repeatable."),
    click.option(
        "--card",
        "cards",
        multiple=True,
        metavar="NAME",
        help="Only battles with a play of this card. Repeatable.",
    ),
    click.option("--whole-only", is_flag=True, help="Leave out battles that can be played only in part."),
)
run_options = _stack(
    paths,
    click.option(
        "--out", type=PATH, metavar="DIR", help="The saved run's folder.  [default: one under reports/]"
    ),
    click.option("--name", type=text, metavar="NAME", help="A name for the run and its published report."),
    engine,
    playing,
    filters,
    scheduler,
    as_json,
)
one_battle = _stack(click.argument("battle"), saved_run, engine, settings)


def _progress(steps: Iterable[Any], count: int, label: str) -> Iterator[Any]:
    """A bar on a terminal, and nothing in a pipe."""
    hidden = count < 2 or not sys.stderr.isatty()
    with click.progressbar(steps, count, label=label, file=sys.stderr, hidden=hidden, show_pos=True) as bar:
        yield from bar


def project() -> "Project":
    from parity.api import Project

    return Project(progress=_progress)


def common(options: dict[str, Any]) -> "Common":
    """A command's shared options, as the library takes them. A flag not given leaves parity.toml to decide."""
    from parity.execution.options import parse_settings

    given: Any = {name: value for name, value in options.items() if value not in (None, False, ())}
    if "settings" in given:
        given["settings"] = parse_settings(given["settings"])
    if given.pop("no_cache", False):
        given["cache"] = False
    given["project"] = project()
    return given  # type: ignore[no-any-return]


def show(as_json: bool, result: Any, prose: str) -> None:
    from parity.model.digests import pretty_json

    click.echo(pretty_json(result) if as_json else printable(prose).rstrip("\n") + "\n", nl=False)


def say(message: str) -> None:
    click.echo(printable(message), err=True)
