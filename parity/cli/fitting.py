"""fit and sweep."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from parity.cli import shared
from parity.cli.shared import common, example, say, show

keys = click.option(
    "--keys",
    type=shared.text,
    multiple=True,
    metavar="PATTERN",
    help="Only settings that match. Repeatable.  [default: all]",
)
values = click.option(
    "--values",
    type=shared.text,
    multiple=True,
    metavar="[KEY=]VALUES",
    help="Values to try for a setting: A,B,C or LOW..HIGH[:STEP]. With no KEY, for the one that --keys names.",
)


def _search_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        shared.paths,
        keys,
        values,
        shared.engine,
        shared.playing,
        shared.filters,
        shared.scheduler,
        shared.as_json,
    )
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def _search(
    search: Callable[..., Any], render: Callable[[Any], str], paths: Sequence[Path], options: dict[str, Any]
) -> None:
    """Shows what was found, even if it is interrupted."""
    from parity.search.candidates import parse_given
    from parity.search.interruption import Interrupted

    as_json, own = options.pop("as_json"), {name: options.pop(name) for name in ("keys", "battles", "cards")}
    texts = options.pop("values")
    given = {key: values for text in texts for key, values in parse_given(own["keys"], text).items()}
    try:
        result = search(*paths, values=given, **own, **common(options))
    except Interrupted as interrupt:
        show(as_json, interrupt.result, render(interrupt.result))
        raise
    show(as_json, result, render(result))


@click.command(
    epilog=example(
        "parity fit recordings/demo", "parity fit --values match.KING_ACTIVATE_TIME_MS=3000..4000:50"
    )
)
@_search_options
def fit(paths: tuple[Path, ...], **options: Any) -> None:
    """Find the settings that together remove the most mistakes.

    It ends with a [set] block for parity.toml. It can be interrupted; the same command resumes.
    """
    from parity import api
    from parity.reports.terminal import fitting

    _search(functools.partial(api.fit, on_progress=say), fitting.fit, paths, options)


@click.command(
    epilog=example(
        "parity sweep --keys 'charge.*'",
        "parity sweep --keys match.KING_ACTIVATE_TIME_MS --values 3300,3550,4000",
    )
)
@_search_options
def sweep(paths: tuple[Path, ...], **options: Any) -> None:
    """Try each of the engine's other candidate settings alone, and rank them.

    It can be interrupted, and then prints what it found; the same command resumes.
    """
    from parity import api
    from parity.reports.terminal import fitting

    _search(lambda *paths, **given: api.sweep(*paths, **given).sweep, fitting.sweep, paths, options)
