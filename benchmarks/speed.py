"""Measures how long `parity run` and `diagnose` take, start-up included, as a ratio to the engine's own calls.

    python -m benchmarks.speed [--battles 73] [--rounds 2] [--formats tables capture] [--folder DIR]

benchmarks.commands times everything else.
"""

import argparse
import contextlib
import json
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from tabulate import tabulate

from benchmarks.timing import Timing, cores_given, corpus, machine, timed
from parity.engines.royalesim.worker.adapter import RoyaleSim
from parity.engines.royalesim.worker.build import sim
from parity.engines.royalesim.worker.match import Match
from parity.execution.options import parse_settings
from parity.storage import parquet
from parity.synthetic.recorder import Format

SEED = 1
FAULT = "formation.LAYOUT=engine_grid"  # spoils every battle from its first play
SMALL_CHANGE = (
    "spawner.SOUL_POINT_BASE=pre_move"  # alters the few battles in which a Skeleton King calls his souls
)
DIAGNOSE = f"diagnose --jobs 2 --set {FAULT}"
REBUILD = """
class Battle:
    provenance, tower_positions = _native.Battle.provenance, _native.Battle.tower_positions

    def __new__(cls, *given, calibration_overrides=None, **named):
        return _native.Battle(*given, calibration_overrides={changed} | (calibration_overrides or {{}}), **named)
"""


class Measure(NamedTuple):
    name: str
    aim: float | None
    words: str  # of the command
    rebuilt: bool = False  # whether it runs on the rebuilt engine
    stays: bool = False  # whether the later measures find its results in the cache


# By the format of the recordings, in the order in which they are taken.
MEASURES: dict[Format, list[Measure]] = {
    "tables": [
        Measure("cold, one job, every battle diverging", 2.0, f"run --jobs 1 --set {FAULT}"),
        Measure("cold, two jobs, every battle diverging", 1.05, f"run --jobs 2 --set {FAULT}"),
        Measure("cold, two jobs, every battle exact", None, "run --jobs 2 --no-cache", stays=True),
        Measure("two jobs, after a rebuild that alters a few battles", 0.5, "run --jobs 2", rebuilt=True),
        Measure("the same change by --set, with no rebuild", 0.5, f"run --jobs 2 --set {SMALL_CHANGE}"),
        Measure("a repeat", None, "run --jobs 2"),
        Measure("diagnose: cold, two jobs, every battle diverging", 5, DIAGNOSE, stays=True),
        Measure("diagnose: after the rebuild", 2, DIAGNOSE, rebuilt=True),
    ],
    "capture": [
        Measure("captures: working out their plays, two jobs", None, "build --jobs 2", stays=True),
        Measure("captures: cold, two jobs", None, "run --jobs 2 --no-cache", stays=True),
        Measure("captures: after the rebuild", None, "run --jobs 2", rebuilt=True),
    ],
}


def bare(folder: Path, settings: dict[str, object]) -> Timing:
    """Seconds for the engine's own calls on the same battles and frames, with nothing read from the answers."""
    requests = []
    for path in sorted(folder.glob("fixtures/*/*/script.parquet")):
        script = parquet.decode_script(path.read_bytes())[0]
        ticks = parquet.decode_truth(path.with_name("truth.parquet").read_bytes())[0].ticks.tolist()
        if script.stop:
            ticks = [tick for tick in ticks if tick < script.stop.tick]
        if ticks:
            requests.append((msgspec.to_builtins(script.until(ticks[-1]).setup()), ticks))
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


def one_round(folder: Path, site: Path, measures: list[Measure]) -> list[tuple[Timing, Timing]]:
    """Each measure, and the bare calls on the same battles. It leaves no result behind."""
    state, found = folder / ".parity", []
    exact = bare(folder, {})
    diverging = bare(folder, parse_settings([FAULT])) if any(FAULT in m.words for m in measures) else exact
    with restored(state):
        for measure in measures:
            if measure.words.startswith("build"):
                shutil.rmtree(folder / "fixtures")
            with contextlib.nullcontext() if measure.stays else restored(state):
                taken = timed(folder, *measure.words.split(), site=site if measure.rebuilt else None)
            found.append((taken, diverging if FAULT in measure.words else exact))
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


def row(measure: Measure, rounds: Sequence[tuple[Timing, Timing]]) -> list[object]:
    taken, engine = map(min, zip(*rounds, strict=True))
    cached = re.search(r"(\d+ of \d+) results? came from the cache", taken.printed)
    return [
        measure.name,
        measure.aim or "",
        f"{taken.seconds / engine.seconds:.2f}",
        f"{taken.seconds:.1f} s / {engine.seconds:.1f} s",
        f"{taken.cpu / engine.cpu:.2f}",
        cached[1] if cached else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--battles", type=int, default=73)
    parser.add_argument("--rounds", type=int, default=2, help="the fastest counts")
    parser.add_argument("--formats", nargs="+", choices=list(MEASURES), default=list(MEASURES))
    parser.add_argument("--folder", type=Path, help="keeps the corpora, for the next time")
    args = parser.parse_args()
    rows, before = [], cores_given()
    with tempfile.TemporaryDirectory() as scratch:
        site = rebuilt(Path(scratch, "site"))
        for format in args.formats:
            folder = corpus((args.folder or Path(scratch)).absolute(), args.battles, SEED, format)
            rounds = [one_round(folder, site, MEASURES[format]) for _ in range(args.rounds)]
            rows += map(row, MEASURES[format], zip(*rounds, strict=True))
    print(
        f"{machine()}; two processes did {before:.1f} times the work of one before, and {cores_given():.1f} after"
    )
    headings = ["command / bare engine calls", "aim", "ratio", "from", "CPU ratio", "from the cache"]
    print(tabulate(rows, headings, "pipe", disable_numparse=True))


if __name__ == "__main__":
    main()
