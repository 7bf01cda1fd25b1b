"""How well `parity fit` finds settings whose right values are known. Every recording here is engine-made.

    python -m benchmarks.fit planted --counts 1,5,20     wrong values are planted, and must be undone
    python -m benchmarks.fit release 0.1.20              battles that an older release played, fitted on this one

It works in a temporary project, and prints a Markdown table.
"""

import os
import random
import tempfile
from collections.abc import Sequence

import click

from parity import api
from parity.api.project import open_harness, selection
from parity.engines import builtin
from parity.execution.jobs.job import JobResult
from parity.model.errors import EngineError
from parity.reports.markdown import blocks as md
from parity.scoring.columns import percent
from parity.search.battles import Battles
from parity.search.candidates import CandidateValue, Change, as_settings, listed
from parity.search.fit import Fit


def cpu_seconds() -> float:
    """Of this process and of those that it has ended."""
    return sum(os.times()[:4])


def _shows(battles: Battles, candidate: CandidateValue) -> bool:
    """Whether it changes anything that is scored."""
    jobs = [(name, battles.job_under(name, (candidate,))) for name in battles.names]
    outcomes = [outcome for _, outcome in battles.harness.play(jobs, detailed=False, label="Planting")]
    exact = [
        o.score.counts["life"].all["horizon_exact_battles"] for o in outcomes if isinstance(o, JobResult)
    ]
    return len(exact) == len(jobs) and not all(exact)


def _accepted(battles: Battles, wrong: Change) -> bool:
    try:
        battles.harness.engine.census(as_settings(wrong))
    except EngineError:
        return False
    return True


def plant(project: api.Project, count: int, seed: int) -> tuple[Change, list[CandidateValue]]:
    """Random wrong values, each of which alone changes some battle; and the right values in their places."""
    with open_harness(project=project, jobs=1) as harness:
        battles, ledger = Battles(harness, selection({"project": project}, ())), harness.engine.ledger
        pool = [c for c in battles.untried(listed(ledger, (), {})) if not builtin.is_table_setting(c.key)]
        random.Random(seed).shuffle(pool)
        wrong: dict[str, CandidateValue] = {}
        for candidate in pool:
            if (
                len(wrong) < count
                and _shows(battles, candidate)
                and _accepted(battles, (*wrong.values(), candidate))
            ):
                wrong.setdefault(candidate.key, candidate)
        right = [CandidateValue.of(key, ledger[key].choice(ledger[key].value)) for key in wrong]
    return tuple(wrong.values()), right


def outcome_of(right: CandidateValue, result: Fit) -> str:
    if any(step.set == str(right) for step in result.steps):
        return "undone"
    return "tied" if any(str(right) in tie.split() for s in result.steps for tie in s.tied_with) else "missed"


def _exact(result: Fit) -> list[str]:
    return [percent(figures.exact, figures.unit_ticks) for figures in (result.before, result.after)]


@click.group()
def main() -> None:
    pass


battles = click.option("--battles", default=6, help="How many to record.")
ticks = click.option("--ticks", default=2000, help="The longest that one lasts.")
seed = click.option("--seed", default=1)
jobs = click.option("--jobs", type=int)


@main.command()
@click.option("--counts", default="1,5,20", help="How many settings each trial plants.")
@battles
@ticks
@seed
@jobs
def planted(counts: str, battles: int, ticks: int, seed: int, jobs: int | None) -> None:
    """Plants wrong settings, and counts those that the fit undoes or lists as tied."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        project = api.Project(folder)
        api.record(out="recordings", battles=battles, seed=seed, ticks=ticks, miss=0.18, project=project)
        for trial, count in enumerate(map(int, counts.split(","))):
            wrong, right = plant(project, count, 1000 * seed + trial)
            began = cpu_seconds()
            result = api.fit(settings=as_settings(wrong), project=project, jobs=jobs)
            outcomes = {candidate.key: outcome_of(candidate, result) for candidate in right}
            tallies = [str(list(outcomes.values()).count(name)) for name in ("undone", "tied")]
            missed = ", ".join(str(candidate) for candidate in wrong if outcomes[candidate.key] == "missed")
            others = ", ".join(sorted(result.set.keys() - outcomes.keys()))
            rows.append(
                [str(len(wrong)), *tallies, *_exact(result), f"{cpu_seconds() - began:.0f}", missed, others]
            )
            click.echo(" | ".join(rows[-1]), err=True)
    headings = ["planted", "undone", "tied", "exact before", "after", "CPU s", "missed", "others set"]
    click.echo(md.table(headings, rows))


@main.command()
@click.argument("versions", nargs=-1, required=True)
@battles
@ticks
@seed
@jobs
def release(versions: Sequence[str], battles: int, ticks: int, seed: int, jobs: int | None) -> None:
    """Records battles on older releases, and fits the installed one to them."""
    rows = []
    for version in versions:
        with tempfile.TemporaryDirectory() as folder:
            project, spec = api.Project(folder), builtin.releases.PREFIX + version
            api.record(
                out="recordings",
                battles=battles,
                seed=seed,
                ticks=ticks,
                miss=0.18,
                engine=spec,
                project=project,
            )
            began = cpu_seconds()
            result = api.fit(project=project, jobs=jobs, on_progress=lambda line: click.echo(line, err=True))
        held = (
            [percent(f.exact, f.unit_ticks) for f in (result.holdout.before, result.holdout.after)]
            if result.holdout
            else []
        )
        counts = [str(len(result.set)), str(result.before.mistakes), str(result.after.mistakes)]
        rows.append([version, *_exact(result), " to ".join(held), *counts, f"{cpu_seconds() - began:.0f}"])
    headings = [
        "recorded on",
        "exact before",
        "after",
        "held out",
        "settings",
        "mistakes before",
        "after",
        "CPU s",
    ]
    click.echo(md.table(headings, rows))


if __name__ == "__main__":
    main()
