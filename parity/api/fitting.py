"""Fit, sweep, and the search behind `explain --mend`."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from msgspec import structs

from parity.api.frames import SweepResult
from parity.api.inspecting import locate
from parity.api.project import Common, PathLike, open_harness, resolve, selection
from parity.execution.corpus.selection import Selection, select
from parity.execution.jobs.harness import Harness
from parity.execution.runs import fitted, runner
from parity.execution.runs.saved import SavedRun
from parity.model.digests import digest_of, pretty_json
from parity.reports.markdown.publishing import write_report
from parity.search import fit as fitting
from parity.search import mending
from parity.search import sweep as sweeping
from parity.search.candidates import by_key
from parity.search.fit import Fit
from parity.search.interruption import Interrupted
from parity.search.mending import Remedies
from parity.search.sweep import Sweep
from parity.storage.files import write_atomic
from parity.storage.workspace import Workspace

Values = Sequence[Any] | Mapping[str, Sequence[Any]]


def _patterns(keys: Sequence[str]) -> list[str]:
    return [keys] if isinstance(keys, str) else list(keys)


def _logger(path: Path, on_progress: Callable[[str], None] | None) -> Callable[[str], None]:
    """The log is written whole each time, so it is never seen half done."""
    lines, began = list[str](), time.monotonic()

    def say(message: str) -> None:
        lines.append(f"{time.monotonic() - began:5.0f} s  {message}")
        write_atomic(path, "".join(f"{line}\n" for line in lines).encode(errors="replace"))
        if on_progress:
            on_progress(lines[-1])

    return say


def _run_under(common: Common, chosen: Selection) -> SavedRun:
    """It does not become the latest, so that nothing is published or explained under fitted settings unasked."""
    with open_harness(**common) as harness:
        diagnosed = replace(chosen, diagnosed=True)
        run = runner.run(harness, diagnosed, select(harness, diagnosed), name="fit")
    write_report(run)
    return run


def fit(
    *paths: PathLike,
    keys: Sequence[str] = (),
    values: Values = (),
    battles: Sequence[str] = (),
    cards: Sequence[str] = (),
    on_progress: Callable[[str], None] | None = None,
    **common: Unpack[Common],
) -> Fit:
    """Searches for the settings that remove the most mistakes, and confirms them by a plain run.

    `keys` are patterns that narrow the search. `values` maps a setting to the values to try for it.
    `on_progress` is given each line of the log. Ctrl-C raises a `KeyboardInterrupt` whose `result` is the best so far.

    >>> api.fit("recordings/demo", values={"match.KING_ACTIVATE_TIME_MS": range(3000, 4001, 50)}).set  # doctest: +SKIP
    """
    project, options = resolve(common)
    workspace, patterns = project.workspace, _patterns(keys)
    chosen, given = selection(common, paths, battles, cards), by_key(patterns, values)
    asked = list(map(workspace.shown, chosen.paths)), chosen.battles, chosen.cards, patterns, list(given)
    log = workspace.reports / f"fit-{digest_of(asked, options.engine, options.settings)[:8]}.log"
    say, found = _logger(log, on_progress), None
    try:
        with open_harness(**common) as harness:
            found = fitting.search(harness, chosen, patterns, given, say)
        fitted.remember(workspace, found.set, [tie for step in found.steps for tie in step.tied_with])
        say("Confirming by a plain run.")
        run = _run_under({**common, "settings": options.settings | found.set}, chosen)
    except KeyboardInterrupt as interrupt:
        so_far = interrupt.result if isinstance(interrupt, Interrupted) else found
        if not isinstance(so_far, Fit):
            raise
        fitted.remember(workspace, so_far.set)
        raise Interrupted(structs.replace(so_far, log=workspace.shown(log))) from None
    found = fitting.confirmed(found, run.run)
    say(f"Confirmed: {found.after}.")
    return structs.replace(found, run=workspace.shown(run.folder), log=workspace.shown(log))


def _kept(result: Sweep, workspace: Workspace, asked: object) -> Sweep:
    path = workspace.reports / f"sweep-{digest_of(result.signature, asked)[:8]}.json"
    result = structs.replace(result, file=workspace.shown(path))
    write_atomic(path, pretty_json(result))
    return result


def sweep(
    *paths: PathLike,
    keys: Sequence[str] = (),
    values: Values = (),
    battles: Sequence[str] = (),
    cards: Sequence[str] = (),
    **common: Unpack[Common],
) -> SweepResult:
    """Tries each other candidate of the settings that match `keys`, or the `values` of one setting.

    Ctrl-C raises a `KeyboardInterrupt` whose `result` is what was found so far.

    >>> api.sweep(keys=["charge.*"]).ranking()  # doctest: +SKIP
    """
    patterns = _patterns(keys)
    given = by_key(patterns, values)
    with open_harness(**common) as harness:
        try:
            result = sweeping.sweep(harness, selection(common, paths, battles, cards), patterns, given)
        except Interrupted as interrupt:
            assert isinstance(interrupt.result, Sweep)
            raise Interrupted(_kept(interrupt.result, harness.workspace, (patterns, repr(given)))) from None
    return SweepResult(_kept(result, harness.workspace, (patterns, repr(given))))


def mend(
    battle: PathLike, tick: int | None = None, run: PathLike | None = None, **common: Unpack[Common]
) -> Remedies:
    """The settings that mend a battle's first mistake, or the one at `tick`. The battle is named as for `explain`.

    >>> api.mend("seed0-009").remedies[0].set  # doctest: +SKIP
    """
    saved, found = locate(battle, run, common)
    as_run: Common = {**common, "engine": saved.run.engine_spec}
    project, options = resolve(as_run)
    options = structs.replace(options, settings=saved.run.signature.overrides, whole_only=False)
    names = [found.name] if len(saved.run.battles) > 1 else []
    with Harness(project.workspace, options, project.progress) as harness:
        return mending.mend(harness, selection(common, [found.source, *found.seats], names), tick)
