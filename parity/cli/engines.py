"""record, engines and engines check."""

import sys
from pathlib import Path
from typing import Any

import click

from parity.cli import shared
from parity.cli.shared import DIFFERENT, PATH, common, example, show


@click.command(
    epilog=example(
        "parity record --battles 20 --seed 7 --miss 0.18",
        "parity record --card Prince --card Skeletons",
        "parity record --plays prince.csv",
    )
)
@click.option("-o", "--out", type=PATH, default="recordings/recorded", show_default=True, metavar="DIR")
@click.option("--plays", type=PATH, metavar="FILE", help="Play this plays table, in place of random battles.")
@click.option("--card", "cards", multiple=True, metavar="NAME", help="Deal only these cards. Repeatable.")
@click.option("--battles", type=click.IntRange(1), metavar="N", help="[default: 12]")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, metavar="N")
@click.option(
    "--ticks",
    type=int,
    metavar="N",
    help="The longest that a battle runs.  [default: 3600; with --plays, 600 past the last; outcomes, to the end]",
)
@click.option(
    "--miss",
    type=float,
    default=0.0,
    show_default=True,
    metavar="SHARE",
    help="Frames to miss; a real capture misses 0.18.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["tables", "capture", "outcomes"]),
    default="tables",
    show_default=True,
    help="Plain tables, a raw capture with its placements log, or plays and outcomes with no frames.",
)
@click.option(
    "--live", is_flag=True, help="Leave the seed out of a capture, as one of a live battle lacks it."
)
@shared.engine
@shared.jobs
@shared.timeout
@shared.as_json
def record(
    out: Path,
    plays: Path | None,
    cards: tuple[str, ...],
    battles: int | None,
    seed: int,
    ticks: int | None,
    miss: float,
    form: Any,
    live: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Play seeded legal battles, or your own plays, on an engine, and save them as recordings.

    They are labelled engine-made: they show drift between builds, never closeness to the game.
    """
    from parity import api
    from parity.model.wording import count_of

    saved = [
        api.Project().workspace.shown(p)
        for p in api.record(
            out, battles, seed, ticks, miss, form, live, plays=plays, cards=cards, **common(options)
        )
    ]
    made = "Engine-made outcomes" if form == "outcomes" else count_of(len(saved), "engine-made recording")
    where = saved[0] if plays or form == "outcomes" else out
    show(as_json, {"recordings": saved}, f"{made} in {where}")


@click.group(invoke_without_command=True, epilog=example("parity engines"))
@shared.as_json
@click.pass_context
def engines(context: click.Context, as_json: bool) -> None:
    """List the engines at hand, or test an adapter."""
    if context.invoked_subcommand is None:
        from parity import api

        found = api.engines()
        width = max(map(len, found))
        show(
            as_json, {"engines": found}, "\n".join(f"{spec:{width}}  {what}" for spec, what in found.items())
        )


@engines.command(
    epilog=example("parity engines check my_engine:Adapter", "parity engines check 'cmd:./my-engine --serve'")
)
@click.argument("spec")
@shared.timeout
@shared.as_json
def check(spec: str, as_json: bool, **options: Any) -> None:
    """Test an adapter. Exits 1 if it fails."""
    from parity import api
    from parity.reports.terminal import summary

    result = api.check_engine(spec, **common(options))
    show(as_json, result, summary.engine_check(result))
    sys.exit(0 if result.passed else DIFFERENT)
