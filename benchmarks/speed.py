"""Measures the speed figures of docs/performance.md, each as a ratio within this one run.

python -m benchmarks.speed [--battles 73] [--scale 10] [--folder DIR]

Peak memory is read with `resource`, so this runs on Linux and macOS.
"""

import argparse
import gzip
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
from tabulate import tabulate

from benchmarks import pairing
from parity import api
from parity.engines.client import Engine
from parity.engines.royalesim.worker.adapter import RoyaleSim
from parity.engines.royalesim.worker.match import Match
from parity.model import game
from parity.storage import parquet
from parity.synthetic.recorder import Recipe, record

MISS = 0.18
FAULT = "formation.LAYOUT=engine_grid"  # spoils every battle from its first play
REPEATS = 3
# A child's peak starts from its parent's size, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
Row = tuple[str, str, str]


def timed(folder: Path, *words: str) -> tuple[float, int]:
    """Seconds, and the peak bytes of the largest process."""
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "parity", *words]
    seconds, peak = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024)


def bare(folder: Path, settings: dict[str, object]) -> float:
    """Seconds for the engine's own calls on the same battles and frames, with nothing read from the answers."""
    requests = []
    for path in sorted(folder.glob("fixtures/*/*/script.parquet")):
        script = parquet.decode_script(path.read_bytes())[0]
        ticks = parquet.decode_truth(path.with_name("truth.parquet").read_bytes())[0].ticks.tolist()
        requests.append((msgspec.to_builtins(script.setup()), ticks))
    adapter = RoyaleSim()
    start = time.perf_counter()
    loaded = adapter.game({"settings": settings})
    battle = loaded.battle
    for request, ticks in requests:
        match = Match(loaded, request)
        for tick in ticks:
            match.run_to(tick)
            battle.state_json()
            battle.debug_units()
            battle.debug_contact()
    return time.perf_counter() - start


def corpus(folder: Path, battles: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if len(list(folder.glob("recordings/*/battle.json"))) != battles:
        api.record("recordings", battles, seed=1, miss=MISS, project=api.Project(folder))
    timed(folder, "build")


def run_ratios(folder: Path, fault: str | None) -> list[Row]:
    words = ["run", "--no-cache", *(["--set", fault] if fault else [])]
    settings: dict[str, object] = dict([fault.split("=")]) if fault else {}
    tries = [
        (
            bare(folder, settings),
            timed(folder, *words, "--jobs", "1")[0],
            timed(folder, *words, "--jobs", "2")[0],
        )
        for _ in range(REPEATS)
    ]
    engine, one, two = map(min, zip(*tries, strict=True))
    again = min(timed(folder, *(word for word in words if word != "--no-cache"))[0] for _ in range(REPEATS))
    which = "every battle diverges" if fault else "every battle exact"
    return [
        (f"one job / bare engine calls, {which}", f"{one / engine:.2f}", f"{one:.1f} s / {engine:.1f} s"),
        (f"one job / two jobs, {which}", f"{one / two:.2f}", f"{one:.1f} s / {two:.1f} s"),
        (f"repeat / cold run on two jobs, {which}", f"{again / two:.3f}", f"{again:.2f} s / {two:.1f} s"),
    ]


def scale_ratios(small: Path, large: Path) -> list[Row]:
    (t1, m1), (t2, m2) = (timed(folder, "run", "--no-cache") for folder in (small, large))
    return [
        ("large corpus / small, time", f"{t2 / t1:.2f}", f"{t2:.0f} s / {t1:.1f} s"),
        (
            "large corpus / small, peak memory",
            f"{m2 / m1:.2f}",
            f"{m2 / 2**20:.0f} MiB / {m1 / 2**20:.0f} MiB",
        ),
    ]


def one_battle(folder: Path) -> Row:
    words = ("run", str(min(folder.glob("recordings/seed*"))), "--no-cache")
    default, single = (
        min(timed(folder, *words, *more)[0] for _ in range(REPEATS)) for more in ((), ("--jobs", "1"))
    )
    return "one battle, all cores / one job", f"{default / single:.2f}", f"{default:.2f} s / {single:.2f} s"


def large_capture(folder: Path) -> Row:
    """A real capture's rows carry more fields than are read, so each row is padded until the file has 40 MB."""
    with Engine("royalesim", folder) as engine:
        cards = engine.card_table({})
        files = (record(engine, cards, Recipe(1, k, 6000, format="capture"))[1] for k in range(8))
        text = max((gzip.decompress(next(iter(each.values()))) for each in files), key=len)
    fields = (40_000_000 - len(text)) // text.count(b'"generation_key"') // 15 + 1
    padding = b"".join(b'"unread_%02d":%d,' % (k, game.DEFAULT_LEVEL) for k in range(fields))
    text = text.replace(b'"generation_key"', padding + b'"generation_key"')
    folder.mkdir(exist_ok=True)
    (folder / "large.jsonl.gz").write_bytes(gzip.compress(text))
    timed(folder, "census")  # reads the card table, which is done once for each engine build
    shutil.rmtree(folder / "fixtures", ignore_errors=True)
    seconds, peak = timed(folder, "build", "large.jsonl.gz")
    return (
        f"building a capture of {len(text) / 1e6:.0f} MB, start-up included",
        "",
        f"{seconds:.2f} s, {peak / 2**20:.0f} MiB",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--battles", type=int, default=73)
    parser.add_argument(
        "--scale", type=int, default=10, help="the large corpus, in small ones; 0 leaves it out"
    )
    parser.add_argument("--folder", type=Path, help="keeps the corpora, for the next time")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (args.folder or Path(scratch)).absolute()
        small, large = root / "small", root / "large"
        corpus(small, args.battles)
        rows = [
            *run_ratios(small, None),
            *run_ratios(small, FAULT),
            one_battle(small),
            large_capture(root / "capture"),
        ]
        if args.scale:
            corpus(large, args.battles * args.scale)
            rows += scale_ratios(small, large)
        key, value = FAULT.split("=")
        rows += pairing.ratios(api.run(project=api.Project(small), settings={key: value}))
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    )
    print(tabulate(rows, ["measure", "ratio", "from"], "pipe", disable_numparse=True))


if __name__ == "__main__":
    main()
