"""Times commands on a corpus of engine-made battles. Memory is read with `resource`, so not on Windows."""

import compileall
import os
import platform
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from parity import api
from parity.storage.own_code import PACKAGE
from parity.synthetic.recorder import Format

MISS = 0.18
# A child's peak starts from its parent's size, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss, flush=True)
sys.stdout.buffer.write(done.stdout)
sys.exit(done.returncode > 1)
"""


class Timing(NamedTuple):
    seconds: float
    cpu: float  # seconds, of all its processes
    peak: float = 0  # MiB, of the largest process
    printed: str = ""


def timed_python(folder: Path, *words: str, site: Path | None = None) -> Timing:
    """Packages in `site` come before the installed ones."""
    paths = os.pathsep.join(map(str, filter(None, [site, PACKAGE.parent])))
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, sys.executable, *words],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode or "Traceback" in done.stderr:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    figures, _, printed = done.stdout.partition("\n")
    seconds, cpu, peak = map(float, figures.split())
    return Timing(seconds, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10), printed)


def timed(folder: Path, *words: str, site: Path | None = None) -> Timing:
    return timed_python(folder, "-m", "parity", *words, site=site)


def corpus(root: Path, battles: int, seed: int, format: Format = "tables") -> Path:
    """A project with its fixtures built and no result cached, and parity compiled as an installed package is."""
    compileall.compile_dir(PACKAGE, quiet=1)
    folder = root / f"{battles}-{format}-of-seed-{seed}"
    if not (folder / "recordings").exists():
        folder.mkdir(parents=True, exist_ok=True)
        miss = 0 if format == "outcomes" else MISS
        api.record("unfinished", battles, seed=seed, miss=miss, format=format, project=api.Project(folder))
        (folder / "unfinished").rename(folder / "recordings")
    shutil.rmtree(folder / ".parity", ignore_errors=True)
    timed(folder, "build")
    return folder


def cores_given() -> float:
    """How many times the work of one busy process two get done. A shared host may give far less than 2."""

    def seconds(processes: int) -> float:
        start = time.perf_counter()
        for busy in [subprocess.Popen([sys.executable, "-c", "sum(range(10**8))"]) for _ in range(processes)]:
            busy.wait()
        return time.perf_counter() - start

    return 2 * seconds(1) / seconds(2)


def machine() -> str:
    return f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
