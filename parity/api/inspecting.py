"""Explain and view."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from parity.api import running
from parity.api.project import Common, PathLike, resolve, selection
from parity.execution.saved import SavedRun
from parity.model.errors import ParityError
from parity.model.results import Battle
from parity.reports import explanation
from parity.reports.explanation import Explanation
from parity.storage.files import check_output, safe_name, write_atomic


def _run_alone(paths: Sequence[PathLike], common: Common) -> SavedRun:
    return running.run_selection(replace(selection(common, paths), alone=True), common)


def locate(battle: PathLike, run: PathLike | None, common: Common) -> tuple[SavedRun, Battle]:
    """A battle of a saved run by its name, or else a recording by its path, which is then run."""
    project, _ = resolve(common)
    rerun = bool(common.get("engine") or common.get("settings"))
    if run is not None and rerun:
        raise ParityError("a saved run has its own engine and settings; give --run, or --engine and --set")
    named = run is not None or not project.path(battle).exists()
    with contextlib.suppress(ParityError):  # a folder of tables has the name of its battle
        named = named or any(other.name == battle for other in project.saved_run(None).run.battles)
    if named:
        saved = project.saved_run(run)
        found = saved.battle(str(battle))
        if not rerun:
            return saved, found
        again: Common = {
            **common,
            "engine": common.get("engine") or saved.run.engine_spec,
            "settings": saved.run.signature.overrides | (common.get("settings") or {}),
            "pairing": common.get("pairing") or saved.run.pairing,
        }
        saved = _run_alone([found.source, *found.seats], again)
        return saved, saved.battle(found.name if len(saved.run.battles) > 1 else "")
    saved = _run_alone([battle], common)
    if len(saved.run.battles) > 1:
        names = ", ".join(battle.name for battle in saved.run.battles[:3])
        raise ParityError(
            f"{battle} holds {len(saved.run.battles)} battles, now the latest run; name one, such as {names}"
        )
    return saved, saved.battle("")


def explain(battle: PathLike, run: PathLike | None = None, **common: Unpack[Common]) -> Explanation:
    """Where a battle first goes wrong, and the chain that leads there."""
    return explanation.explain(*locate(battle, run, common), Path(resolve(common)[0].root))


def view(
    battle: PathLike, run: PathLike | None = None, out: PathLike | None = None, **common: Unpack[Common]
) -> tuple[Path, Path]:
    """Writes the battle as one HTML page, and beside it the file that royaleviser opens with `--parity`."""
    from parity.reports import royaleviser, viewer  # Jinja2 is needed nowhere else

    project, _ = resolve(common)
    saved, found = locate(battle, run, common)
    page = project.path(out) if out else saved.folder / f"{safe_name(found.name)}.html"
    trace = page.with_name(f"{page.stem}.parity.json")
    check_output(page, viewer.MARKER)
    check_output(trace, royaleviser.MARKER)
    paired = saved.pairs(found)
    write_atomic(page, viewer.render(saved.run, found, paired, saved.script(found)).encode())
    write_atomic(trace, royaleviser.render(found, paired))
    return page, trace
