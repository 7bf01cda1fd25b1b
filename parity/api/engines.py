"""Lists engines, tests an adapter, and records battles on one."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Unpack

from parity.api.project import Common, PathLike, Project, open_harness, resolve
from parity.engines import builtin, check
from parity.engines.check import EngineCheck
from parity.engines.client import Engine
from parity.engines.launch import installed_adapters
from parity.model import game
from parity.model.errors import ParityError
from parity.model.outcome import LAST_TICK
from parity.storage.files import private_folder
from parity.storage.workspace import RECORDINGS_IGNORED, Workspace
from parity.synthetic import batch, scripted
from parity.synthetic.recorder import Format, save_recording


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
    battles: int | None = None,
    seed: int = 0,
    ticks: int | None = None,
    miss: float = 0.0,
    format: Format = "tables",
    live: bool = False,
    *,
    plays: PathLike | None = None,
    cards: Sequence[str] = (),
    **common: Unpack[Common],
) -> list[Path]:
    """Plays battles on an engine's own settings, and saves them as recordings of origin `engine`.

    They are seeded legal ones, 12 of 3,600 ticks by default, kept to some `cards` if any are given. With `plays`, the
    path of a plays table, it is that one battle. In the format "outcomes" they are played to their ends, and share one
    folder.

    >>> api.record("recordings/swarms", battles=4, seed=7)  # doctest: +SKIP
    >>> api.record(plays="prince.csv")  # doctest: +SKIP
    """
    project, _ = resolve(common)
    if plays is not None:
        if battles is not None or cards or live or format != "tables":
            raise ParityError(
                "--plays records one battle as tables, so it takes no --battles, --card, --format or --live"
            )
        with open_harness(**common) as harness:
            files = scripted.record_plays(harness, project.path(plays), seed, ticks, miss)
        return [save_recording(files, recordings_folder(project, out), "choose another folder with --out")]
    usual = LAST_TICK if format == "outcomes" else game.REGULAR_TICKS
    count, length = 12 if battles is None else battles, usual if ticks is None else ticks
    recipes = batch.recipes(count, seed, length, miss, format, live)
    only = [cards] if isinstance(cards, str) else cards
    with open_harness(**common) as harness:
        return batch.record_all(harness, recipes, only, recordings_folder(project, out))


def recordings_folder(project: Project, out: PathLike) -> Path:
    """A folder to record into. A new recordings/ is kept out of git, as users' own captures will lie there too."""
    folder = project.path(out).absolute()
    if folder.is_relative_to(project.path("recordings").absolute()):
        private_folder(project.path("recordings"), RECORDINGS_IGNORED)
    return folder
