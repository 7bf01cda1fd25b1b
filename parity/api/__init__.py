"""The library: one function for each command.

Each works in a project's folder, the current one by default, and takes its defaults from the
parity.toml there. Bad input raises `ParityError`.
"""

from parity.api.bundles import conform, export, verify
from parity.api.comparing import bisect, check, compare, update_baseline
from parity.api.engines import check_engine, engines, record
from parity.api.fitting import fit, mend, sweep
from parity.api.frames import BisectResult, CompareResult, RunResult, SweepResult
from parity.api.inspecting import explain, view
from parity.api.project import Project
from parity.api.publishing import publish, report
from parity.api.querying import query
from parity.api.running import build, census, diagnose, fetch, load, run
from parity.api.scenes import scenes, search_scenes, untested
from parity.api.shrinking import shrink, shrink_all
from parity.model.errors import ParityError

__all__ = [
    "BisectResult",
    "CompareResult",
    "ParityError",
    "Project",
    "RunResult",
    "SweepResult",
    "bisect",
    "build",
    "census",
    "check",
    "check_engine",
    "compare",
    "conform",
    "diagnose",
    "engines",
    "explain",
    "export",
    "fetch",
    "fit",
    "load",
    "mend",
    "publish",
    "query",
    "record",
    "report",
    "run",
    "scenes",
    "search_scenes",
    "shrink",
    "shrink_all",
    "sweep",
    "untested",
    "update_baseline",
    "verify",
    "view",
]
