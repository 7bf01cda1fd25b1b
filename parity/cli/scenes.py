"""shrink."""

from pathlib import Path
from typing import Any

import click

from parity.cli import shared
from parity.cli.shared import PATH, common, example, show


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
    from parity.reports import shrunk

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


COMMANDS = [shrink]
