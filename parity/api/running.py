"""Fetch, census, build, run and diagnose."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from parity.api.frames import RunResult
from parity.api.project import Common, PathLike, Project, open_harness, resolve, selection
from parity.engines import builtin
from parity.execution.corpus.census import take_census
from parity.execution.corpus.frameless import set_apart
from parity.execution.corpus.gathering import gather
from parity.execution.corpus.items import Corpus, describe
from parity.execution.corpus.manifest import write_manifest
from parity.execution.corpus.selection import Selection, select
from parity.execution.jobs.harness import Harness
from parity.execution.outcomes import Listing
from parity.execution.runs import runner
from parity.model.errors import ParityError
from parity.model.results import Battle, CensusResult, OutcomeBattle
from parity.recordings import sources
from parity.reports.markdown.publishing import write_report


def fetch(project: Project | None = None) -> Path:
    """Downloads the public real recording into recordings/, unless it is there.

    >>> api.run(api.fetch())  # doctest: +SKIP
    """
    return builtin.fetch_samples((project or Project()).path("recordings"))


def census(*paths: PathLike, **common: Unpack[Common]) -> CensusResult:
    """Which cards the engine loads, and what the others cost the corpus. No recording is needed.

    >>> api.census().rejected  # doctest: +SKIP
    """
    project, options = resolve(common)
    chosen = [project.path(path) for path in paths] or [
        p for p in map(project.path, options.recordings) if p.exists()
    ]
    with open_harness(**common) as harness:
        framed, frameless, _ = set_apart(sources.find(chosen), (), ())
        by_outcome = Listing(harness, frameless).unplayed()
        return take_census(harness.setup, gather(harness, framed), by_outcome)


def build(*paths: PathLike, **common: Unpack[Common]) -> list[Battle]:
    """Builds the fixtures and the manifest, and says how far the engine could play each battle.

    >>> [battle.status for battle in api.build("recordings/demo")]  # doctest: +SKIP
    """
    return build_corpus(paths, common)[0]


def build_corpus(
    paths: Sequence[PathLike], common: Common
) -> tuple[list[Battle], list[OutcomeBattle], Corpus]:
    """Battles with an outcome alone need no fixture, and are only read."""
    with open_harness(**common) as harness:
        found = select(harness, selection(common, paths), frames_needed=False)
        battles = [describe(harness.setup, item) for item in found.items]
        write_manifest(harness, battles, found)
        return battles, Listing(harness, found.frameless).unplayed(), found


def run(
    *paths: PathLike,
    out: PathLike | None = None,
    name: str | None = None,
    battles: Sequence[str] = (),
    cards: Sequence[str] = (),
    **common: Unpack[Common],
) -> RunResult:
    """Builds, plays, scores and reports. A battle that cannot be read or played is in the result, with why.

    >>> api.run("recordings/demo", settings={"formation.LAYOUT": "engine_grid"}).totals()  # doctest: +SKIP
    """
    return run_selection(selection(common, paths, battles, cards), common, out, name)


def diagnose(
    *paths: PathLike,
    out: PathLike | None = None,
    name: str | None = None,
    battles: Sequence[str] = (),
    cards: Sequence[str] = (),
    **common: Unpack[Common],
) -> RunResult:
    """As `run`, and also finds every separate mistake and ranks the faults behind them.

    >>> api.diagnose("recordings/demo").run.faults[0].evidence  # doctest: +SKIP
    """
    chosen = replace(selection(common, paths, battles, cards), diagnosed=True)
    return run_selection(chosen, common, out, name)


def run_selection(
    chosen: Selection,
    common: Common,
    out: PathLike | None = None,
    name: str | None = None,
    caps: Mapping[str, int] | None = None,
    vouching: bool = False,
) -> RunResult:
    """The run becomes the latest, unless it only looks at one battle and would take the place of a corpus's."""
    project, options = resolve(common)
    with Harness(project.workspace, options, project.progress, vouching) as harness:
        found = select(harness, chosen, hopeful=not caps, frames_needed=False)
        result = runner.run(harness, chosen, found, None if out is None else project.path(out), name, caps)
        if not result.run.filters:
            write_manifest(harness, result.run.battles, found)
    if not result.run.every_battle():
        raise ParityError(f"no battle has a play of {' or '.join(chosen.cards)}")
    write_report(result)
    if not chosen.alone or not _latest_is_measured(project):
        project.workspace.mark_latest(result.folder)
    return RunResult(result.folder, result.run, harness.from_cache)


def _latest_is_measured(project: Project) -> bool:
    with contextlib.suppress(ParityError):
        return runner.ALONE not in project.saved_run(None).run.filters
    return False


def load(folder: PathLike | None = None, project: Project | None = None) -> RunResult:
    """A saved run; by default the latest.

    >>> api.load("reports/before").cards()  # doctest: +SKIP
    """
    found = (project or Project()).saved_run(folder)
    return RunResult(found.folder, found.run)
