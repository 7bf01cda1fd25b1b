"""Measures how long `parity run` takes, start-up included, as a ratio to the engine's own calls.

    python -m benchmarks.speed [--battles 73] [--rounds 2] [--folder DIR]

benchmarks.commands times everything else.
"""

import argparse
import contextlib
import json
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
from tabulate import tabulate

from benchmarks.timing import Timing, cores_given, corpus, machine, timed
from parity.engines.royalesim.worker.adapter import RoyaleSim
from parity.engines.royalesim.worker.build import sim
from parity.engines.royalesim.worker.match import Match
from parity.execution.options import parse_settings
from parity.storage import parquet

SEED = 1
FAULT = "formation.LAYOUT=engine_grid"  # spoils every battle from its first play
SMALL_CHANGE = (
    "spawner.SOUL_POINT_BASE=pre_move"  # alters the few battles in which a Skeleton King calls his souls
)
REBUILD = """
class Battle:
    provenance, tower_positions = _native.Battle.provenance, _native.Battle.tower_positions

    def __new__(cls, *given, calibration_overrides=None, **named):
        return _native.Battle(*given, calibration_overrides={changed} | (calibration_overrides or {{}}), **named)
"""
# Each measure with its aim, and whether its battles diverge.
AIMS = {
    "cold, one job, every battle diverging": (1.7, True),
    "cold, two jobs, every battle diverging": (0.95, True),
    "cold, two jobs, every battle exact": (0.85, False),
    "two jobs, after a rebuild that alters a few battles": (0.5, False),
    "the same change by --set, with no rebuild": (0.5, False),
    "a repeat": (None, False),
}


def bare(folder: Path, settings: dict[str, object]) -> Timing:
    """Seconds for the engine's own calls on the same battles and frames, with nothing read from the answers."""
    requests = []
    for path in sorted(folder.glob("fixtures/*/*/script.parquet")):
        script = parquet.decode_script(path.read_bytes())[0]
        ticks = parquet.decode_truth(path.with_name("truth.parquet").read_bytes())[0].ticks.tolist()
        requests.append((msgspec.to_builtins(script.setup()), ticks))
    adapter = RoyaleSim()
    start, cpu = time.perf_counter(), time.process_time()
    loaded = adapter.game({"settings": settings})
    battle = loaded.battle
    for request, ticks in requests:
        match = Match(loaded, request)
        for tick in ticks:
            match.run_to(tick)
            battle.state_json()
            battle.debug_units()
            battle.debug_contact()
    return Timing(time.perf_counter() - start, time.process_time() - cpu)


def rebuilt(site: Path) -> Path:
    """A copy of the engine that is another build, and has the small change built in."""
    changed = {key: json.dumps(value) for key, value in parse_settings([SMALL_CHANGE]).items()}
    package = Path(sim.__file__).parent
    with (shutil.copytree(package, site / package.name) / "__init__.py").open("a") as file:
        file.write(REBUILD.format(changed=changed))
    return site


def one_round(folder: Path, site: Path) -> list[Timing]:
    """The bare calls, diverging and exact, and then the runs in the order of `AIMS`. It leaves no result behind."""
    state = folder / ".parity"

    def run(jobs: int, *words: str, site: Path | None = None) -> Timing:
        return timed(folder, "run", "--jobs", str(jobs), *words, site=site)

    def undone(jobs: int, *words: str, site: Path | None = None) -> Timing:
        with restored(state):
            return run(jobs, *words, site=site)

    with restored(state):
        found = [bare(folder, parse_settings([FAULT])), bare(folder, {})]
        found += [undone(1, "--set", FAULT), undone(2, "--set", FAULT), run(2, "--no-cache")]
        found += [undone(2, site=site), undone(2, "--set", SMALL_CHANGE), run(2)]
    shutil.rmtree(folder / "reports")
    return found


@contextlib.contextmanager
def restored(folder: Path) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(folder, scratch, dirs_exist_ok=True)
        try:
            yield
        finally:
            shutil.rmtree(folder)
            shutil.copytree(scratch, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--battles", type=int, default=73)
    parser.add_argument("--rounds", type=int, default=2, help="the fastest counts")
    parser.add_argument("--folder", type=Path, help="keeps the corpus, for the next time")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = corpus((args.folder or Path(scratch)).absolute(), args.battles, SEED)
        site = rebuilt(Path(scratch, "site"))
        cores = [cores_given()]
        rounds = [one_round(folder, site) for _ in range(args.rounds)]
        cores.append(cores_given())
    diverging, exact, *runs = (min(tries) for tries in zip(*rounds, strict=True))
    rows = []
    for (measure, (aim, diverges)), run in zip(AIMS.items(), runs, strict=True):
        engine = diverging if diverges else exact
        cached = re.search(r"(\d+ of \d+) results? came from the cache", run.printed)
        times = f"{run.seconds:.1f} s / {engine.seconds:.1f} s"
        ratios = f"{run.seconds / engine.seconds:.2f}", times, f"{run.cpu / engine.cpu:.2f}"
        rows.append((measure, aim or "", *ratios, cached[1] if cached else ""))
    print(
        f"{machine()}; two processes did {cores[0]:.1f} times the work of one before, and {cores[1]:.1f} after"
    )
    headings = ["run / bare engine calls", "aim", "ratio", "from", "CPU ratio", "from the cache"]
    print(tabulate(rows, headings, "pipe", disable_numparse=True))


if __name__ == "__main__":
    main()
