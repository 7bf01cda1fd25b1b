"""Lists engines, tests an adapter, and records battles on one."""

from importlib.metadata import version
from pathlib import Path
from typing import Unpack

from parity.api.project import Common, PathLike, Project, open_harness, resolve
from parity.engines import builtin, check
from parity.engines.check import EngineCheck
from parity.engines.client import Engine
from parity.engines.launch import installed_adapters
from parity.storage.files import private_folder
from parity.storage.workspace import RECORDINGS_IGNORED, Workspace
from parity.synthetic import batch
from parity.synthetic.recorder import Format


def engines(project: Project | None = None) -> dict[str, str]:
    """What each SPEC at hand is.

    >>> list(api.engines())  # doctest: +SKIP
    """
    cache = Workspace((project or Project()).workspace.root, writable=False).cache
    return {
        builtin.NAME: f"the installed package, {version(builtin.NAME)}",
        **dict.fromkeys(builtin.releases.cached(cache), "a release in the cache"),
        **{name: f"an installed adapter, {target}" for name, target in sorted(installed_adapters().items())},
    }


def check_engine(spec: str, **common: Unpack[Common]) -> EngineCheck:
    """Tests an adapter.

    >>> api.check_engine("cmd:./engine.py").passed  # doctest: +SKIP
    """
    project, options = resolve(common)
    with open_harness(project=project, engine=builtin.NAME) as harness:
        cards = harness.engine.card_table({})
    return check.check_engine(lambda: Engine(spec, project.workspace.cache, options.timeout), cards)


def record(
    out: PathLike = "recordings/recorded",
    battles: int = 12,
    seed: int = 0,
    ticks: int = 3600,
    miss: float = 0.0,
    format: Format = "tables",
    live: bool = False,
    **common: Unpack[Common],
) -> list[Path]:
    """Plays seeded legal battles on an engine's own settings, and saves them as recordings of origin `engine`.

    >>> api.record("recordings/swarms", battles=4, seed=7)  # doctest: +SKIP
    """
    recipes = batch.recipes(battles, seed, ticks, miss, format, live)
    project, _ = resolve(common)
    folder = project.path(out).absolute()
    if folder.is_relative_to(project.path("recordings").absolute()):
        private_folder(project.path("recordings"), RECORDINGS_IGNORED)
    with open_harness(**common) as harness:
        return batch.record_all(harness, recipes, folder)
