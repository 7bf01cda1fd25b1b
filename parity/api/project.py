"""A project's folder, and the options that every operation shares."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict, Unpack

from parity.execution.corpus.selection import Selection
from parity.execution.jobs.harness import Harness, Progress, quietly
from parity.execution.options import Options, load_options
from parity.execution.runs import saved
from parity.execution.runs.saved import SavedRun
from parity.model.errors import ParityError
from parity.model.results import Pairing
from parity.model.script import Settings
from parity.storage.workspace import Workspace

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Project:
    """Relative paths are taken from `root`. `progress` wraps the steps of long work."""

    root: PathLike = "."
    progress: Progress = field(default=quietly, compare=False)

    def path(self, path: PathLike) -> Path:
        return Path(self.root) / path

    @property
    def workspace(self) -> Workspace:
        return Workspace(Path(self.root).absolute())

    def saved_run(self, folder: PathLike | None) -> SavedRun:
        return saved.load(self.workspace.latest() if folder is None else self.path(folder))


class Common(TypedDict, total=False):
    """Whatever is left out, or None, comes from parity.toml."""

    project: Project
    engine: str | None
    settings: Settings | None
    pairing: Pairing | None
    whole_only: bool | None
    jobs: int | None
    cache: bool | None
    timeout: float | None
    scheduler: str | None


def resolve(common: Common) -> tuple[Project, Options]:
    for key in common.keys() - Common.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {key!r}")
    project = common.get("project") or Project()
    return project, load_options(Path(project.root), **{k: v for k, v in common.items() if k != "project"})


def open_harness(**common: Unpack[Common]) -> Harness:
    project, options = resolve(common)
    return Harness(project.workspace, options, project.progress)


def selection(
    common: Common, paths: Sequence[PathLike], battles: Sequence[str] = (), cards: Sequence[str] = ()
) -> Selection:
    project, options = resolve(common)
    chosen = [project.path(path) for path in paths or options.recordings]
    if not paths and not any(path.exists() for path in chosen):
        raise ParityError(
            f"there is no {', '.join(options.recordings)} here; `parity fetch` downloads the public recording"
        )
    named, held = ([names] if isinstance(names, str) else list(names) for names in (battles, cards))
    return Selection(chosen, named, held)
