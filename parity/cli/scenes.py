"""shrink and scenes."""

from pathlib import Path
from typing import Any

import click

from parity.cli import shared
from parity.cli.shared import PATH, common, example, show
from parity.engines import BUILTIN


@click.command(
    epilog=example(
        "parity shrink seed0-004",
        "parity shrink sample --mistake 3 --reference 'cmd:./other-engine'",
        "parity shrink --all",
    )
)
@click.argument("battle", required=False)
@shared.saved_run
@shared.engine
@shared.settings
@click.option("--mistake", type=click.IntRange(1), metavar="N", help="The Nth mistake.  [default: the first]")
@click.option("--all", "every", is_flag=True, help="The first mistake of every fault.")
@click.option(
    "--reference",
    metavar="SPEC",
    help="An engine that is right there.  [default: the recording's maker, or a setting that mends the mistake]",
)
@click.option("-o", "--out", type=PATH, default="recordings/shrunk", show_default=True, metavar="DIR")
@shared.jobs
@shared.timeout
@shared.scheduler
@shared.as_json
def shrink(
    battle: str | None,
    run: Path | None,
    mistake: int | None,
    every: bool,
    reference: str | None,
    out: Path,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the smallest scene that shows a mistake, and save it as a recording.

    BATTLE is a name in the saved run, or the path of a recording, which is then run. The scene is
    played by a reference, so it is labelled engine-made.
    """
    from parity import api
    from parity.reports.terminal import shrunk

    if every and mistake:
        raise click.UsageError("give --mistake or --all, not both")
    if every:
        scenes = api.shrink_all(battle, run, reference=reference, out=out, **common(options))
        show(as_json, {"scenes": scenes}, shrunk.listing(scenes))
    elif battle is None:
        raise click.UsageError("name a BATTLE, or give --all")
    else:
        scene = api.shrink(battle, run, mistake=mistake, reference=reference, out=out, **common(options))
        show(as_json, scene, shrunk.render(scene))


@click.command(
    epilog=example("parity scenes", "parity scenes --card Prince --out prince", "parity scenes --untested")
)
@shared.paths
@click.option("-o", "--out", type=PATH, metavar="DIR", help="[default: recordings/scenes]")
@click.option(
    "--reference", default=BUILTIN, show_default=True, metavar="SPEC", help="The engine that plays them."
)
@click.option("--card", "cards", multiple=True, metavar="NAME", help="Only this card's scenes. Repeatable.")
@click.option("--untested", is_flag=True, help="Record nothing, but say what to record in the game next.")
@click.option(
    "--search", is_flag=True, help="Record nothing, but find the ledger's scenes again, for a new release."
)
@click.option(
    "--seed", type=click.IntRange(0), metavar="N", help="Of the search. Another may find more.  [default: 0]"
)
@shared.jobs
@shared.timeout
@shared.scheduler
@shared.as_json
def scenes(
    paths: tuple[Path, ...],
    out: Path | None,
    reference: str,
    cards: tuple[str, ...],
    untested: bool,
    search: bool,
    seed: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Record a suite of small scenes, to test an engine card by card.

    It has every card in a few standard situations, and a scene for each rule in the reference's
    ledger. `parity run` on its folder then reports a grid. The scenes are labelled engine-made.

    With --untested, it lists the cards and values that the real recordings in PATH do not test,
    and battles that two people can play to test them.
    """
    from parity import api
    from parity.reports.terminal import suite
    from parity.reports.terminal.untested import render

    if search and untested:
        raise click.UsageError("give --search or --untested, not both")
    if (search or untested) and (out or cards):
        raise click.UsageError("--search and --untested record nothing, so they take no --out or --card")
    if paths and not untested:
        raise click.UsageError("a PATH goes with --untested; to record the suite elsewhere, give --out")
    if seed is not None and not search:
        raise click.UsageError("--seed goes with --search")
    if untested:
        to_record = api.untested(*paths, reference=reference, **common(options))
        show(as_json, to_record, render(to_record, whole=False))
    elif search:
        path, found = api.search_scenes(reference, seed=seed or 0, **common(options))
        show(as_json, {"file": str(path), "scenes": found}, suite.searched(str(path), found))
    else:
        recorded = api.scenes(out or "recordings/scenes", reference, cards, **common(options))
        show(as_json, recorded, suite.recorded(recorded))
