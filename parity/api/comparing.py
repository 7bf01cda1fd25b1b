"""Compare, check and bisect."""

import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from msgspec import structs

from parity.api.frames import BisectResult, CompareResult
from parity.api.project import Common, PathLike, Project, resolve, selection
from parity.api.running import run_selection
from parity.comparison import baseline as baselines
from parity.comparison import bisection, gate
from parity.comparison import compare as comparing
from parity.comparison.gate import Check
from parity.engines import builtin
from parity.execution.jobs.harness import Harness
from parity.execution.runs.saved import SavedRun
from parity.model.errors import ParityError
from parity.model.results import Battle, Pairing
from parity.storage.cache import Cache


def compare(
    a: PathLike | SavedRun,
    b: PathLike | SavedRun,
    pairing: Pairing | None = None,
    project: Project | None = None,
) -> CompareResult:
    """The change from run a to run b, on the recorded unit-ticks that both scored.

    >>> api.compare("reports/before", "reports/after").battles()  # doctest: +SKIP
    """
    first, second = (
        run if isinstance(run, SavedRun) else (project or Project()).saved_run(run) for run in (a, b)
    )
    return CompareResult(comparing.compare(first, second, pairing))


def check(
    *paths: PathLike, baseline: PathLike | None = None, strict: bool = False, **common: Unpack[Common]
) -> Check:
    """Holds the engine to a baseline, under the baseline's pairing.

    >>> api.check("recordings/demo", strict=True).passed  # doctest: +SKIP
    """
    project, options = resolve(common)
    held = baselines.read(project.path(baseline or options.baseline))
    if common.get("pairing") not in (None, held.pairing):
        raise ParityError(
            f"the baseline is under the {held.pairing} pairing; --update writes it under another"
        )
    caps = {line.digest: line.until for line in held.lines}
    chosen = dataclasses.replace(selection(common, paths), held=list(caps))
    common = {**common, "pairing": held.pairing}
    run = run_selection(chosen, common, caps=caps, vouching=True)
    cache = Cache(project.workspace, options.cache)
    diagnosed: list[Battle] = []
    if changed := gate.to_diagnose(held, run, cache):
        again = dataclasses.replace(chosen, battles=changed, diagnosed=True)
        with tempfile.TemporaryDirectory() as scratch:
            diagnosed = run_selection(again, common, scratch, caps=caps, vouching=True).run.battles
        project.workspace.mark_latest(run.folder)
    return structs.replace(gate.check(held, run, strict, cache, diagnosed), from_cache=run.from_cache)


def update_baseline(*paths: PathLike, baseline: PathLike | None = None, **common: Unpack[Common]) -> Path:
    """Writes the baseline. It is left as it was if a battle is unreadable or the engine fails on one.

    With `paths`, the baseline keeps its battles from elsewhere.

    >>> api.update_baseline("recordings/demo")  # doctest: +SKIP
    """
    project, options = resolve(common)
    path, chosen = project.path(baseline or options.baseline), selection(common, paths)
    baselines.check_destination(path)
    held = baselines.read_to_update(path) if paths and path.exists() else None
    run = run_selection(dataclasses.replace(chosen, diagnosed=True), common, vouching=True)
    others = held and baselines.others_than(held, run.run, project.workspace, chosen.paths)
    baselines.save(path, run, Cache(project.workspace, options.cache), others)
    return path


def bisect(
    *paths: PathLike,
    releases: str | None = None,
    engines: Sequence[str] = (),
    scan: bool = False,
    battles: Sequence[str] = (),
    cards: Sequence[str] = (),
    **common: Unpack[Common],
) -> BisectResult:
    """The first engine that is worse than the first of all: of a range of releases, then of `engines`.

    >>> api.bisect("recordings/demo", releases="0.1.10..0.1.42").probes()  # doctest: +SKIP
    """
    project, options = resolve(common)
    specs = [*(builtin.releases.between(releases) if releases else ()), *engines]
    chosen = dataclasses.replace(selection(common, paths, battles, cards), diagnosed=True)

    def harness_of(spec: str) -> Harness:
        return Harness(
            project.workspace,
            structs.replace(options, engine=spec),
            lambda steps, count, label: project.progress(steps, count, f"{spec}: {label}"),
        )

    return BisectResult(bisection.bisect(harness_of, chosen, specs, scan))
