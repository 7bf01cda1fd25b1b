"""compare, check and bisect."""

import sys
from pathlib import Path
from typing import Any

import click

from parity.cli import shared
from parity.cli.shared import DIFFERENT, PATH, UNREADABLE, common, example, say, show
from parity.engines import BUILTIN


@click.command(epilog=example("parity compare reports/before reports/after"))
@click.argument("run_a", type=PATH)
@click.argument("run_b", type=PATH)
@shared.pairing
@shared.as_json
def compare(run_a: Path, run_b: Path, pairing: Any, as_json: bool) -> None:
    """Show the change between two saved runs, like for like, as Markdown."""
    from parity import api
    from parity.reports.markdown import comparisons

    result = api.compare(run_a, run_b, pairing).comparison
    show(as_json, result, comparisons.comparison(result))


@click.command(epilog=example("parity check recordings/demo --update", "parity check recordings/demo"))
@shared.paths
@click.option("--baseline", type=PATH, metavar="FILE", help="[default: parity-baseline.jsonl]")
@click.option("--update", is_flag=True, help="Write the baseline.")
@click.option("--strict", is_flag=True, help="Fail on gains too.")
@shared.engine
@shared.playing
@shared.as_json
def check(
    paths: tuple[Path, ...], baseline: Path | None, update: bool, strict: bool, as_json: bool, **options: Any
) -> None:
    """Hold the engine to a committed baseline.

    Exits 1 when a unit-tick that was right is now wrong, or when the engine has new extra units, fails,
    stops giving a column, or plays a battle less far. What a battle loses where its local error falls,
    with no new fault, is listed and passes.
    """
    from parity import api
    from parity.reports.terminal import verdicts

    if update:
        path = api.update_baseline(*paths, baseline=baseline, **common(options))
        show(as_json, {"baseline": str(path)}, f"Baseline: {path}")
        return
    result = api.check(*paths, baseline=baseline, strict=strict, **common(options))
    for finding in result.unreadable:
        say(f"{finding.battle}: invalid: {finding.what}")
    show(as_json, result, verdicts.check(result))
    sys.exit(0 if result.passed else UNREADABLE if result.unreadable and not result.losses else DIFFERENT)


@click.command(epilog=example("parity bisect recordings/demo --releases 0.1.10..0.1.42 --battle seed0-003"))
@shared.paths
@click.option("--releases", metavar="A..B", help=f"A range of {BUILTIN} releases.")
@click.option(
    "--engine",
    "engines",
    multiple=True,
    metavar="SPEC",
    help="The next engine in order, after any releases. Repeatable.",
)
@click.option("--scan", is_flag=True, help="Try every engine in turn, in case a fault came and went.")
@shared.playing
@shared.filters
@shared.as_json
def bisect(
    paths: tuple[Path, ...],
    releases: str | None,
    engines: tuple[str, ...],
    scan: bool,
    battles: tuple[str, ...],
    cards: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Find the first engine on which the battles get worse, and the largest steps."""
    from parity import api
    from parity.reports.markdown import bisections

    result = api.bisect(
        *paths, releases=releases, engines=engines, scan=scan, battles=battles, cards=cards, **common(options)
    ).bisection
    show(as_json, result, bisections.bisection(result))
