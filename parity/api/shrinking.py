"""Shrink."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from msgspec import structs

from parity.api.engines import recordings_folder
from parity.api.inspecting import locate
from parity.api.project import Common, PathLike, resolve, selection
from parity.execution.corpus.selection import select
from parity.execution.jobs.harness import Harness
from parity.execution.runs import runner
from parity.execution.runs.saved import SavedRun
from parity.model.errors import ParityError
from parity.model.results import Battle
from parity.reports import explanation
from parity.reports.terminal.shrunk import ShrunkScene, with_commands
from parity.scenes.shrink_jobs import Shrinking, first_of_each_fault, numbered

SHRUNK = "recordings/shrunk"


def _harness_of(saved: SavedRun, common: Common) -> Harness:
    """With the engine and the settings of a saved run."""
    as_run: Common = {**common, "engine": saved.run.engine_spec}
    project, options = resolve(as_run)
    options = structs.replace(options, settings=saved.run.signature.overrides, whole_only=False)
    return Harness(project.workspace, options, project.progress)


def _diagnosed(battle: PathLike, run: PathLike | None, common: Common) -> tuple[SavedRun, Battle]:
    """A battle of a run that was not diagnosed is diagnosed now."""
    saved, found = locate(battle, run, common, diagnosed=True)
    if found.mistakes is not None:
        return saved, found
    chosen = replace(selection(common, [found.source, *found.seats]), alone=True, diagnosed=True)
    with _harness_of(saved, common) as harness:
        saved = runner.run(harness, chosen, select(harness, chosen))
    return saved, saved.battle(found.name if len(saved.run.battles) > 1 else "")


def shrink(
    battle: PathLike,
    run: PathLike | None = None,
    *,
    mistake: int | None = None,
    reference: str | None = None,
    out: PathLike = SHRUNK,
    **common: Unpack[Common],
) -> ShrunkScene:
    """Saves the smallest scene that shows a battle's first mistake, or the one numbered `mistake`.

    The battle is named as for `explain`. `reference` is the SPEC of an engine that is right there.

    >>> api.shrink("seed0-004").plays  # doctest: +SKIP
    """
    project, _ = resolve(common)
    saved, found = _diagnosed(battle, run, common)
    number = numbered(found, mistake)
    with _harness_of(saved, common) as harness, tempfile.TemporaryDirectory() as scratch:
        (result,) = Shrinking(harness, saved, reference).shrink(
            [(found, number)], recordings_folder(project, out)
        )
        if result.recording is None:
            raise ParityError(f"mistake {number} of {found.name} cannot be shrunk: {result.reason}")
        chosen = replace(selection(common, [result.recording]), alone=True, diagnosed=True)
        shown = runner.run(harness, chosen, select(harness, chosen), Path(scratch))
        focus = explanation.Focus(mistake=result.earlier + 1)
        story = explanation.explain(shown, shown.battle(""), Path(project.root), focus)
    scene = with_commands(result, saved.run)
    return structs.replace(scene, windows=story.windows[:1], units=story.units)


def shrink_all(
    battle: PathLike | None = None,
    run: PathLike | None = None,
    *,
    reference: str | None = None,
    out: PathLike = SHRUNK,
    **common: Unpack[Common],
) -> list[ShrunkScene]:
    """Shrinks the first mistake of each fault of a diagnosed run, by default the latest; or of each in one battle.

    One that cannot be shrunk is in the result, with its `reason`.

    >>> [len(scene.plays) for scene in api.shrink_all()]  # doctest: +SKIP
    """
    project, _ = resolve(common)
    if battle is not None:
        saved, found = _diagnosed(battle, run, common)
        firsts = {m.fault: k for k, m in reversed(list(enumerate(found.mistakes or (), 1))) if m.fault}
        chosen = [(found, firsts[fault]) for fault in sorted(firsts)]
    elif common.get("engine") or common.get("settings"):
        raise ParityError(
            "a saved run has its own engine and settings; run `parity diagnose` with yours first"
        )
    else:
        saved = project.saved_run(run)
        if not saved.run.diagnosed:
            raise ParityError("only a diagnosed run knows its faults' mistakes; run `parity diagnose`")
        chosen = first_of_each_fault(saved)
    with _harness_of(saved, common) as harness:
        results = Shrinking(harness, saved, reference).shrink(chosen, recordings_folder(project, out))
    return [with_commands(result, saved.run) for result in results]
