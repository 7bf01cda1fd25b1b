"""Compare, check, sweep and bisect."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from msgspec import structs

from parity.api.frames import BisectResult, CompareResult, SweepResult
from parity.api.project import Common, PathLike, Project, open_harness, resolve, selection
from parity.api.running import run_selection
from parity.engines import releases as release_list
from parity.model.errors import ParityError
from parity.model.files import write_atomic
from parity.model.results import Pairing
from parity.runs import baseline as baselines
from parity.runs import bisection, gate
from parity.runs import compare as comparing
from parity.runs import sweep as sweeping
from parity.runs.gate import Check
from parity.runs.saved import SavedRun, refuse_failures


def compare(
    a: PathLike | SavedRun,
    b: PathLike | SavedRun,
    pairing: Pairing | None = None,
    project: Project | None = None,
) -> CompareResult:
    """The change from run a to run b, on the recorded unit-ticks that both scored."""
    first, second = (
        run if isinstance(run, SavedRun) else (project or Project()).saved_run(run) for run in (a, b)
    )
    return CompareResult(comparing.compare(first, second, pairing))


def check(
    *paths: PathLike, baseline: PathLike | None = None, strict: bool = False, **common: Unpack[Common]
) -> Check:
    """Holds the engine to a baseline, under the baseline's pairing."""
    project, options = resolve(common)
    held = baselines.read(project.path(baseline or options.baseline))
    if common.get("pairing") not in (None, held.pairing):
        raise ParityError(
            f"the baseline is under the {held.pairing} pairing; --update writes it under another"
        )
    caps = {line.digest: line.until for line in held.lines}
    run = run_selection(selection(common, paths), {**common, "pairing": held.pairing}, caps=caps)
    return structs.replace(gate.check(held, run, strict), from_cache=run.from_cache)


def update_baseline(*paths: PathLike, baseline: PathLike | None = None, **common: Unpack[Common]) -> Path:
    """Writes the baseline. It is left as it was if a battle is unreadable or the engine fails on one."""
    project, options = resolve(common)
    path = project.path(baseline or options.baseline)
    if path.exists() and b"parity-baseline-" not in path.read_bytes()[:4096] and path.read_bytes().strip():
        raise ParityError(f"{path} is not a baseline, and is not replaced")
    saved = run_selection(selection(common, paths), common)
    run = saved.run
    refuse_failures(run, "the baseline is not written")
    broken = [battle for battle in run.battles if battle.status == "invalid"]
    for battle in broken if run.scored() else run.battles:
        raise ParityError(
            f"the baseline is not written, since {battle.name} is {battle.status}: {battle.reason}"
        )
    write_atomic(path, baselines.encode(saved))
    return path


def sweep(
    *paths: PathLike,
    keys: Sequence[str] = (),
    values: Sequence[Any] = (),
    battles: Sequence[str] = (),
    cards: Sequence[str] = (),
    **common: Unpack[Common],
) -> SweepResult:
    """Tries each other candidate of the settings that match `keys`, or the `values` of one setting."""
    with open_harness(**common) as harness:
        patterns = [keys] if isinstance(keys, str) else keys
        return SweepResult(
            sweeping.sweep(harness, selection(common, paths, battles, cards), patterns, values)
        )


def bisect(
    *paths: PathLike,
    releases: str | None = None,
    engines: Sequence[str] = (),
    scan: bool = False,
    battles: Sequence[str] = (),
    cards: Sequence[str] = (),
    **common: Unpack[Common],
) -> BisectResult:
    """The first engine that is worse than the first of all: of a range of releases, then of `engines`."""
    project, options = resolve(common)
    specs = [*(release_list.between(releases) if releases else ()), *engines]
    chosen = selection(common, paths, battles, cards)
    return BisectResult(bisection.bisect(project.workspace, options, chosen, specs, scan, project.progress))
