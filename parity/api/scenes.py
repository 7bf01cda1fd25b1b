"""Records the suite of scenes, searches for the ledger's, and says what to record in the game."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from msgspec import structs

from parity.api.engines import recordings_folder
from parity.api.project import Common, PathLike, resolve, selection
from parity.engines import builtin
from parity.execution.jobs.harness import Harness
from parity.recordings import sources
from parity.reports.terminal.untested import render
from parity.scenes import ledger_file, ledger_search
from parity.scenes.ledger_file import LedgerScene
from parity.scenes.suite import Suite, record_suite
from parity.scenes.untested import Untested, what_to_record
from parity.storage.files import write_atomic


def _on_reference(reference: str, common: Common) -> Harness:
    """The project's engine and settings are what is under test, so neither has a part in the suite."""
    project, options = resolve(common)
    return Harness(
        project.workspace, structs.replace(options, engine=reference, settings={}), project.progress
    )


def scenes(
    out: PathLike = "recordings/scenes",
    reference: str = builtin.NAME,
    cards: Sequence[str] = (),
    **common: Unpack[Common],
) -> Suite:
    """Records every card in a few standard situations, and the ledger's scenes, on a reference engine.

    >>> api.run(api.scenes().folder, engine="my_engine:Adapter")  # doctest: +SKIP
    """
    project, _ = resolve(common)
    with _on_reference(reference, common) as harness:
        return record_suite(
            harness, [cards] if isinstance(cards, str) else cards, recordings_folder(project, out)
        )


def search_scenes(
    reference: str = builtin.NAME, rounds: int = 16, seed: int = 0, **common: Unpack[Common]
) -> tuple[Path, list[LedgerScene]]:
    """Finds a scene for each other value in a reference's ledger, and writes their plays to parity-scenes.jsonl.

    In each of the `rounds`, a few random fights are about each value that has no scene yet.

    >>> path, found = api.search_scenes("python:../my-build/.venv/bin/python")  # doctest: +SKIP
    """
    project, _ = resolve(common)
    with _on_reference(reference, common) as harness:
        known = ledger_file.read(ledger_file.in_use(harness.workspace.root))
        found = ledger_search.search(harness, known, rounds, seed)
    ledger_file.write(project.path(ledger_file.NAME), found)
    return project.path(ledger_file.NAME), found


def untested(*paths: PathLike, reference: str = builtin.NAME, **common: Unpack[Common]) -> Untested:
    """The cards and the reference's values that the real recordings do not test, and battles to record that would.

    >>> api.untested("recordings").battles[0].plays  # doctest: +SKIP
    """
    project, options = resolve(common)
    usual = (project.path(path) for path in options.recordings)
    has_recordings = paths or sources.survey(filter(Path.exists, usual)).sources
    with _on_reference(reference, common) as harness:
        found = what_to_record(harness, selection(common, paths) if has_recordings else None)
    path = project.workspace.reports / "untested.txt"
    write_atomic(path, render(found, whole=True).encode())
    return structs.replace(found, file=project.workspace.shown(path))
