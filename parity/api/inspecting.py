"""Explain and view."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from parity.api import running
from parity.api.project import Common, PathLike, resolve, selection
from parity.execution.runs.saved import SavedRun, with_rows
from parity.model.errors import ParityError, suggestion
from parity.model.results import Battle, OutcomeBattle
from parity.recordings import sources
from parity.reports import explanation
from parity.reports.commands import about, command_line
from parity.reports.explanation import Explanation, Focus
from parity.reports.replays import Replay, corrected_replay_of
from parity.storage.files import check_output, safe_name, write_atomic

NAMED_BATTLES = 3


def _run_alone(
    paths: Sequence[PathLike], common: Common, diagnosed: bool, battles: Sequence[str] = ()
) -> SavedRun:
    chosen = replace(selection(common, paths, battles), alone=True, diagnosed=diagnosed)
    return running.run_selection(chosen, common)


def _battle_of(saved: SavedRun, name: str, common: Common) -> Battle | OutcomeBattle:
    """Where the run lacks it, the error says how to get it."""
    names = [battle.name for battle in saved.run.every_battle()]
    if name in saved.run.duplicates or any(other.startswith(name) for other in names):
        return saved.any_battle(name)
    project, options = resolve(common)
    lacking = f"the run {project.workspace.shown(saved.folder)} has no battle {name!r}"
    for source in sources.find(path for path in map(project.path, options.recordings) if path.exists()):
        if source.name == name:
            again = command_line(["parity", "run", "--battle", name])
            raise ParityError(f"{lacking}, but the recordings do; play it with: {again}")
    some = ", ".join(names[:NAMED_BATTLES]) + (" and others" if len(names) > NAMED_BATTLES else "")
    raise ParityError(
        f"{lacking}. Give a recording's path, another run with --run, or one of its {len(names):,}: {some}"
        + (suggestion(name, names) or ". `parity fetch` downloads the public real battles")
    )


def locate(
    battle: PathLike, run: PathLike | None, common: Common, diagnosed: bool = False
) -> tuple[SavedRun, Battle]:
    """As `_locate_any`, for a command that needs frames."""
    saved, found = _locate_any(battle, run, common, diagnosed)
    return saved, with_rows(found)


def _locate_any(
    battle: PathLike, run: PathLike | None, common: Common, diagnosed: bool
) -> tuple[SavedRun, Battle | OutcomeBattle]:
    """A saved run's battle by its name, or else a recording by its path, which is then run, and maybe `diagnosed`."""
    project, _ = resolve(common)
    rerun = bool(common.get("engine") or common.get("settings"))
    if run is not None and rerun:
        raise ParityError("a saved run has its own engine and settings; give --run, or --engine and --set")
    named = run is not None or not project.path(battle).exists()
    with contextlib.suppress(ParityError):  # a folder of tables has the name of its battle
        named = named or any(other.name == battle for other in project.saved_run(None).run.every_battle())
    if named:
        saved = project.saved_run(run)
        found = _battle_of(saved, str(battle), common)
        if not rerun:
            return saved, found
        again: Common = {
            **common,
            "engine": common.get("engine") or saved.run.engine_spec,
            "settings": saved.run.signature.overrides | (common.get("settings") or {}),
            "pairing": common.get("pairing") or saved.run.pairing,
        }
        if isinstance(found, OutcomeBattle):
            saved = _run_alone([found.source], again, diagnosed, [found.name])
            return saved, saved.any_battle("")
        saved = _run_alone([found.source, *found.seats], again, diagnosed)
        return saved, saved.battle(found.name if len(saved.run.battles) > 1 else "")
    saved = _run_alone([battle], common, diagnosed)
    if len(held := saved.run.every_battle()) > 1:
        one = about("explain", held[0].name, "--run", project.workspace.shown(saved.folder))
        raise ParityError(f"{battle} holds {len(held)} battles; name one, as in: {one}")
    return saved, saved.any_battle("")


def explain(
    battle: PathLike,
    run: PathLike | None = None,
    *,
    tick: int | None = None,
    mistake: int | None = None,
    **common: Unpack[Common],
) -> Explanation:
    """Where a battle first goes wrong; or what does on a `tick`, or in a `mistake`, numbered from 1.

    >>> api.explain("seed0-007").first_difference.evidence  # doctest: +SKIP
    >>> api.explain("seed0-007", tick=2781).windows[0].rows  # doctest: +SKIP
    """
    focus = Focus(tick, mistake)
    return explanation.explain(
        *locate(battle, run, common, diagnosed=True), Path(resolve(common)[0].root), focus
    )


def view(
    battle: PathLike, run: PathLike | None = None, out: PathLike | None = None, **common: Unpack[Common]
) -> tuple[Path, Path | None]:
    """Writes the battle as one HTML page, and beside it the file that royaleviser opens with `--parity`.

    Of a battle with an outcome alone there is only the page.

    >>> page, trace = api.view("sample", out="sample.html")  # doctest: +SKIP
    """
    from parity.api import outcome_page
    from parity.reports.viewer import page as viewer  # Jinja2 is needed nowhere else
    from parity.reports.viewer import royaleviser

    project, _ = resolve(common)
    saved, found = _locate_any(battle, run, common, diagnosed=True)
    page = project.path(out) if out else saved.folder / f"{safe_name(found.name)}.html"
    trace = page.with_name(f"{page.stem}.parity.json")
    check_output(page, viewer.MARKER)
    if isinstance(found, OutcomeBattle):
        write_atomic(page, outcome_page.render(saved.run, found, common, made_here=run is None).encode())
        return page, None
    check_output(trace, royaleviser.MARKER)
    paired = saved.pairs(found)
    free, corrected = Replay.free(found, paired.life), corrected_replay_of(saved, found)
    write_atomic(page, viewer.render(saved.run, free, corrected, saved.script(found)).encode())
    write_atomic(trace, royaleviser.render(found, paired))
    return page, trace
