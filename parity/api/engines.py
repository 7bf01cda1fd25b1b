"""Lists engines, tests an adapter, and records battles on one."""

from importlib.metadata import version
from pathlib import Path
from typing import Unpack

from parity.api.project import Common, PathLike, Project, open_harness, resolve
from parity.engines import check, releases
from parity.engines.check import EngineCheck
from parity.engines.client import Engine
from parity.engines.launch import DEFAULT, installed_adapters
from parity.model import limits
from parity.model.errors import ParityError
from parity.model.files import private_folder
from parity.recordings.fetch import IGNORE_RULES
from parity.runs import job
from parity.runs.pool import Lost
from parity.runs.recorder import Format, Recipe, record_job
from parity.runs.workspace import Workspace

SHORTEST = 300  # ticks


def engines(project: Project | None = None) -> dict[str, str]:
    """What each SPEC at hand is."""
    cache = Workspace((project or Project()).workspace.root, writable=False).cache
    return {
        DEFAULT: f"the installed package, {version('royalesim')}",
        **dict.fromkeys(releases.cached(cache), "a release in the cache"),
        **{name: f"an installed adapter, {target}" for name, target in sorted(installed_adapters().items())},
    }


def check_engine(spec: str, **common: Unpack[Common]) -> EngineCheck:
    """Tests an adapter."""
    project, options = resolve(common)
    with open_harness(project=project, engine=DEFAULT) as harness:
        cards = harness.engine.card_table({})
    return check.check_engine(lambda: Engine(spec, project.workspace.cache, options.timeout), cards)


def record(
    out: PathLike = "recordings/recorded",
    battles: int = 12,
    seed: int = 0,
    ticks: int = 3600,
    miss: float = 0.0,
    format: Format = "tables",
    **common: Unpack[Common],
) -> list[Path]:
    """Plays seeded legal battles on an engine's own settings, and saves them as recordings of origin `engine`."""
    if not (SHORTEST <= ticks <= limits.TICKS.most and 0 <= miss < 1 and battles > 0):
        raise ParityError(
            f"record takes 1 battle or more, {SHORTEST} to {limits.TICKS.most:,} ticks, "
            "and a share missed from 0 to below 1"
        )
    project, _ = resolve(common)
    folder = project.path(out).absolute()
    if folder.is_relative_to(project.path("recordings").absolute()):
        private_folder(project.path("recordings"), IGNORE_RULES)
    with open_harness(**common) as harness:
        cards = harness.setup.reference.card_table({})
        requests = [
            (k, (harness.expected, cards, Recipe(seed, k, ticks, miss, format), folder))
            for k in range(battles)
        ]
        job.hold(harness.engine)
        done = dict(harness.progress(harness.pool.map(record_job, requests), battles, "Recording battles"))
    for number, result in done.items():
        if isinstance(result, Lost):
            raise ParityError(f"battle {number + 1} could not be recorded: {result.reason}")
    return [done[number] for number in range(battles)]
