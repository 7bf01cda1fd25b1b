"""Records the suite of scenes, and searches for the ledger's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from msgspec import structs

from parity.api.engines import recordings_folder
from parity.api.project import Common, PathLike, resolve
from parity.engines import builtin
from parity.execution.jobs.harness import Harness
from parity.scenes import ledger_file, ledger_search
from parity.scenes.ledger_file import LedgerScene
from parity.scenes.suite import Suite, record_suite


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
    reference: str = builtin.NAME, tries: int = 16, seed: int = 0, **common: Unpack[Common]
) -> tuple[Path, list[LedgerScene]]:
    """Finds a scene for each other value in a reference's ledger, and writes their plays to parity-scenes.jsonl.

    `tries` is the number of random scenes for each group of values.

    >>> path, found = api.search_scenes("python:../my-build/.venv/bin/python")  # doctest: +SKIP
    """
    project, _ = resolve(common)
    with _on_reference(reference, common) as harness:
        known = ledger_file.read(ledger_file.in_use(harness.workspace.root))
        found = ledger_search.search(harness, known, tries, seed)
    ledger_file.write(project.path(ledger_file.NAME), found)
    return project.path(ledger_file.NAME), found
