"""Which settings came from `parity fit`. A run under them is measured on what they were chosen for, so it says so."""

from collections.abc import Collection

from parity.execution.options import assignment
from parity.model.script import Settings
from parity.storage.files import read_sealed, write_sealed
from parity.storage.workspace import Workspace

NAME = "fitted"


def _known(workspace: Workspace) -> set[str]:
    return read_sealed(workspace.state / NAME, set[str]) or set()


def remember(workspace: Workspace, settings: Settings, tied: Collection[str] = ()) -> None:
    """`tied` are assignments that the fit offered in their place."""
    found = {*(assignment(*item) for item in settings.items()), *tied}
    write_sealed(workspace.state / NAME, sorted(_known(workspace) | found))


def among(settings: Settings, workspace: Workspace, declared: Collection[str]) -> list[str]:
    """The keys whose values a fit in this project found, or that parity.toml declares as fitted."""
    known = _known(workspace) if settings else ()
    return [key for key, value in settings.items() if key in declared or assignment(key, value) in known]
