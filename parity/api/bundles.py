"""Conform, export and verify."""

import functools
from pathlib import Path
from typing import Literal, Unpack

from msgspec import structs

from parity.api.inspecting import locate
from parity.api.project import Common, PathLike, resolve
from parity.bundles.conform import Conformance, conform_file
from parity.bundles.export import write_bundle
from parity.bundles.verify import Verification, import_bundle, is_bundle, verify_bundle, verify_transcript
from parity.engines import builtin
from parity.engines.client import Engine
from parity.execution.corpus.setup import Setup
from parity.model.errors import ParityError
from parity.model.script import Settings
from parity.storage.files import safe_name
from parity.storage.workspace import Workspace


def _setup(common: Common, settings: Settings | None) -> Setup:
    """One that writes nothing. A bundle's settings stand in for the project's, under those given."""
    project, options = resolve(common)
    if settings is not None:
        options = structs.replace(
            options, settings={**settings, **(common.get("settings") or {})}, clients={}
        )
    workspace = Workspace(project.workspace.root, writable=False)
    cache = project.workspace.cache if builtin.releases.is_release(options.engine) else workspace.cache
    return Setup(workspace, options, Engine(options.engine, cache, options.timeout))


def conform(path: PathLike, **common: Unpack[Common]) -> list[Conformance]:
    """Replays each battle of one recording, from that file alone, up to its first difference.

    >>> api.conform("recordings/sample.replay.json")[0].identical  # doctest: +SKIP
    """
    return conform_file(resolve(common)[0].path(path), functools.partial(_setup, common))


def export(
    battle: PathLike,
    run: PathLike | None = None,
    out: PathLike | None = None,
    until: int | Literal["divergence"] | None = None,
    **common: Unpack[Common],
) -> tuple[Path, Path]:
    """Writes a bundle, and beside it a copy of the transcript that is in it.

    >>> bundle, transcript = api.export("seed0-007", until="divergence")  # doctest: +SKIP
    """
    project, options = resolve(common)
    saved, found = locate(battle, run, common)
    target = project.path(out or f"{safe_name(found.name)}.parity.zip")
    recordings = [project.path(path) for path in (found.source, *found.seats, *options.recordings)]
    return target, write_bundle(saved, found, until, target, recordings)


def verify(file: PathLike, add: bool = False, force: bool = False, **common: Unpack[Common]) -> Verification:
    """Checks a bundle or a transcript. Nothing is written, unless `add` puts a verified bundle in recordings/.

    >>> api.verify("seed0-007.parity.zip").verified  # doctest: +SKIP
    """
    project, _ = resolve(common)
    path = project.path(file)
    if not is_bundle(path):
        if add:
            raise ParityError(f"{file} is not a bundle, so it cannot be imported")
        return verify_transcript(path)
    result = verify_bundle(path, functools.partial(_setup, common))
    if add and result.verified:
        result.imported = project.workspace.shown(import_bundle(path, project.path("recordings"), force))
    return result
