"""explain, view, conform, export and verify: the commands about one battle."""

import sys
from pathlib import Path
from typing import Any

import click

from parity.cli import shared
from parity.cli.shared import DIFFERENT, PATH, UNREADABLE, common, example, show

DIVERGENCE = "divergence"


@click.command(
    epilog=example(
        "parity explain seed0-007",
        "parity explain seed0-007 --tick 2781",
        "parity explain seed0-009 --mend",
        "parity explain sample --set formation.LAYOUT=engine_grid",
    )
)
@shared.one_battle
@click.option("--tick", type=click.IntRange(0), metavar="TICK", help="What goes wrong on this tick.")
@click.option("--mistake", type=click.IntRange(1), metavar="N", help="The Nth mistake of a diagnosed run.")
@click.option("--mend", is_flag=True, help="Find the settings that mend it.")
@shared.as_json
def explain(battle: str, run: Path | None, mend: bool, as_json: bool, **options: Any) -> None:
    """Say where a battle goes wrong, and why: at first, or where an option says.

    BATTLE is a name in the saved run, or the path of a recording, which is then run.
    """
    from parity import api
    from parity.reports.terminal import explanation_text

    focus = {name: options.pop(name) for name in ("tick", "mistake")}
    if mend:
        from parity.reports.terminal import fitting

        tick = (
            api.explain(battle, run, **focus, **common(options)).tick if focus["mistake"] else focus["tick"]
        )
        remedies = api.mend(battle, tick, run, **common(options))
        show(as_json, remedies, fitting.remedies(remedies))
        return
    story = api.explain(battle, run, **focus, **common(options))
    show(as_json, story, explanation_text.render(story))


@click.command(epilog=example("parity view sample -o sample.html"))
@shared.one_battle
@click.option(
    "-o", "--out", type=PATH, metavar="FILE", help="The page.  [default: in the saved run's folder]"
)
@shared.as_json
def view(battle: str, run: Path | None, out: Path | None, as_json: bool, **options: Any) -> None:
    """Write a battle as one HTML page, with the engine ghosted over the recording.

    BATTLE is a name in the saved run, or the path of a recording, which is then run. The
    .parity.json written beside the page opens in royaleviser.
    """
    from parity import api

    written = api.view(battle, run, out, **common(options))
    page, trace = (path and api.Project().workspace.shown(path) for path in written)
    said = f"Page: {page}\nFor royaleviser --parity: {trace}" if trace else f"Page: {page}"
    show(as_json, {"page": page, "royaleviser": trace}, said)


@click.command(epilog=example("parity conform recordings/sample.replay.json"))
@click.argument("path", type=PATH)
@shared.engine
@shared.settings
@shared.timeout
@shared.as_json
def conform(path: Path, as_json: bool, **options: Any) -> None:
    """Replay one recording, and stop at the first difference.

    Exits 1 at a difference, and 2 if part of the recording cannot be replayed or the engine does not
    give a recorded column. A recording that an engine made is replayed only on the build that played it.
    """
    from parity import api
    from parity.reports.terminal import verdicts

    results = api.conform(path, **common(options))
    several = {"identical": all(result.identical for result in results), "battles": results}
    show(as_json, results[0] if len(results) == 1 else several, "\n".join(map(verdicts.conformance, results)))
    differs = any(result.tick is not None for result in results)
    sys.exit(DIFFERENT if differs else 0 if several["identical"] else UNREADABLE)


@click.command(epilog=example("parity export sample -o bug.zip --until"))
@shared.one_battle
@click.option("-o", "--out", type=PATH, metavar="FILE", help="The bundle.  [default: BATTLE.parity.zip]")
@click.option(
    "--until",
    is_flag=False,
    flag_value=DIVERGENCE,
    metavar="[TICK]",
    help="Cut at a tick; with none, just past the first divergence.",
)
@shared.as_json
def export(
    battle: str, run: Path | None, out: Path | None, until: str | None, as_json: bool, **options: Any
) -> None:
    """Write a bundle that anyone can verify, and its transcript.

    BATTLE is a name in the saved run, or the path of a recording, which is then run.
    """
    from parity import api

    cut: Any = until if until in (None, DIVERGENCE) else click.INT(until)
    bundle, transcript = api.export(battle, run, out, cut, **common(options))
    show(
        as_json,
        {"bundle": str(bundle), "transcript": str(transcript)},
        f"Bundle: {bundle}\nTranscript: {transcript}",
    )


@click.command(epilog=example("parity verify bug.zip --import"))
@click.argument("file", type=PATH)
@click.option("--import", "add", is_flag=True, help="Add a verified bundle to recordings/.")
@click.option("--force", is_flag=True, help="With --import, replace a recording of the same name.")
@shared.engine
@shared.timeout
@shared.as_json
def verify(file: Path, add: bool, force: bool, as_json: bool, **options: Any) -> None:
    """Check a bundle by replaying it, or a transcript by its checksums.

    Exits 1 and names the first altered part.
    """
    from parity import api
    from parity.model.errors import one_line

    result = api.verify(file, add, force, **common(options))
    imported = f"\nImported as {result.imported}" if result.imported else ""
    show(
        as_json,
        result,
        f"{'VERIFIED' if result.verified else 'ALTERED'}: {one_line(result.detail)}{imported}",
    )
    sys.exit(0 if result.verified else DIFFERENT)
