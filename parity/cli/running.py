"""fetch, census, build, run, diagnose, report and publish."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from parity.cli import shared
from parity.cli.shared import DIFFERENT, PATH, UNREADABLE, common, example, say, show

if TYPE_CHECKING:
    from parity.api import RunResult


@click.command(epilog=example("parity fetch"))
@shared.as_json
def fetch(as_json: bool) -> None:
    """Download the two public real battles into recordings/."""
    from parity import api

    path = api.fetch()
    show(as_json, {"recording": str(path)}, f"The two public real battles are in {path.parent}")


@click.command(epilog=example("parity census --set cards.CARD_TABLE=client160402017_20261019"))
@shared.paths
@shared.engine
@shared.settings
@shared.jobs
@shared.as_json
def census(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """List the cards that the engine loads and rejects.

    Also lists the summon-only units, and which rejected cards cost the corpus most.
    """
    from parity import api
    from parity.reports.terminal import summary

    result = api.census(*paths, **common(options))
    show(as_json, result, summary.census(result))


@click.command(epilog=example("parity build captures/"))
@shared.paths
@shared.engine
@shared.settings
@shared.jobs
@shared.as_json
def build(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Split recordings into fixtures, and write the manifest."""
    from parity.api.running import build_corpus
    from parity.reports.terminal import summary

    battles, by_outcome, found = build_corpus(paths, common(options))
    for line in (
        *summary.shortfalls(battles, by_outcome),
        *summary.passed_over(found.unread, found.duplicates),
    ):
        say(line)
    show(as_json, {"battles": [*battles, *by_outcome]}, summary.manifest(battles, by_outcome))
    statuses = {battle.status for battle in battles} | {battle.status for battle in by_outcome}
    sys.exit(UNREADABLE if "invalid" in statuses else 0)


@click.command(
    epilog=example("parity run", "parity run captures/ --engine python:../my-build/.venv/bin/python")
)
@shared.run_options
def run(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Build, play, score and report.

    PATH is a recording or a folder of them; the default is recordings/. Exits 2 if a recording is
    unreadable, after scoring the rest, or if nothing could be scored. Exits 1 if the engine fails on a battle.
    """
    from parity import api
    from parity.reports.terminal import next_steps, summary

    result = api.run(*paths, **_run_arguments(options))
    steps = next_steps.after_run(result.run, _words(paths, options))
    _conclude(result, as_json, result.run.as_json(), summary.measured_faults(result.run), steps)


@click.command(epilog=example("parity diagnose", "parity diagnose recordings/demo --battle seed0-009"))
@shared.run_options
def diagnose(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Run, find every separate mistake, and rank the faults to fix.

    It takes the options of `run`, and exits as that does. It can be interrupted; the same command resumes.
    """
    from parity import api
    from parity.reports.terminal import diagnosis, next_steps

    result = api.diagnose(*paths, **_run_arguments(options))
    steps = next_steps.after_diagnose(result.run, _words(paths, options))
    if result.run.outcome_battles:
        say("Mistakes are found in frames, so the battles with an outcome alone are only scored.")
    found = diagnosis.render(result.run) if result.run.battles else ""
    _conclude(result, as_json, diagnosis.as_json(result.run), found, steps)


def _run_arguments(options: dict[str, Any]) -> dict[str, Any]:
    own = {name: options[name] for name in ("out", "name", "battles", "cards")}
    return {**own, **common({name: value for name, value in options.items() if name not in own})}


def _words(paths: tuple[Path, ...], options: dict[str, Any]) -> list[str]:
    """What another command needs to play the same battles in the same way."""
    from parity.reports.commands import path_word

    words = [path_word(str(path)) for path in paths]
    for option in click.get_current_context().command.params:
        value = options.get(option.name or "")
        if value and option.name not in ("out", "name", "no_cache"):
            for given in value if isinstance(value, tuple) else [value]:
                words += [option.opts[0]] if given is True else [option.opts[0], str(given)]
    return words


def _conclude(result: "RunResult", as_json: bool, data: Any, *closing: str) -> None:
    from parity import api
    from parity.reports.markdown import grid
    from parity.reports.terminal import summary

    for line in (
        *summary.shortfalls(grid.without_unloaded(result.run), result.run.outcome_battles),
        *summary.passed_over(result.run.unread, result.run.duplicates),
    ):
        say(line)
    cached = summary.from_cache(result.from_cache, result.run)
    if as_json and result.from_cache:
        say(cached)
    report = api.Project().workspace.shown(result.report)
    opening = "\n".join([summary.scores(result.run), cached, f"Report: {report}"])
    scenes = grid.summary(result.run, grid.page_name(report))
    show(as_json, data, "\n\n".join(filter(None, [opening, scenes, *closing])))
    battles = result.run.every_battle()
    if result.run.scores_nothing():
        say("Error: no battle could be scored")
    if result.run.scores_nothing() or any(battle.status == "invalid" for battle in battles):
        sys.exit(UNREADABLE)
    failed = any(b.failure for b in battles) or any(b.correction_failure for b in result.run.battles)
    sys.exit(DIFFERENT if failed else 0)


@click.command(epilog=example("parity report reports/before"))
@click.argument("folder", required=False, type=PATH, metavar="[RUN]")
@shared.as_json
def report(folder: Path | None, as_json: bool) -> None:
    """Render a saved run's report again.

    RUN is a saved run's folder; the default is the latest.
    """
    from parity import api

    path = api.Project().workspace.shown(api.report(folder))
    show(as_json, {"report": path}, f"Report: {path}")


@click.command(epilog=example("parity publish", "parity publish reports/swarms --name swarms"))
@click.argument("folder", required=False, type=PATH, metavar="[RUN]")
@click.option("--name", type=shared.text, metavar="NAME", help="The report's name. A filtered run needs one.")
@click.option("--force", is_flag=True, help="Replace a different report of the same day and name.")
@shared.as_json
def publish(folder: Path | None, name: str | None, force: bool, as_json: bool) -> None:
    """Write a run's dated report to docs/reports/, and update the index there."""
    from parity import api

    path = api.publish(folder, name, force)
    show(as_json, {"report": str(path)}, f"Published: {path}")
