"""Times every command and library call on corpora of several sizes, with their peak memory.

    python -m benchmarks.commands [--sizes 1 73] [--only export ...] [--folder DIR]
    python -m benchmarks.commands --parts

Making 730 battles takes some minutes, so keep them with `--folder`. `--parts` times the pairing and a large capture.
"""

import argparse
import gzip
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from benchmarks import pairing, speed
from benchmarks.speed import FAULT, SMALL_CHANGE
from benchmarks.timing import Timing, corpus, machine, timed, timed_python
from parity import api
from parity.engines.client import Engine
from parity.execution.options import parse_settings
from parity.model import game
from parity.synthetic.recorder import Recipe, record

SEED = 2  # not that of benchmarks.speed
BATTLE = f"seed{SEED}-001"
RUNS = {
    "run": "run --out exact",
    "run, diverging": f"run --set {FAULT} --out faulty",
}  # the others read these
COMMANDS = {
    "run, cached": f"run --set {FAULT} --out faulty",
    "build, cached": "build",
    "census": "census",
    "check --update": "check --update",
    "check, unchanged": "check",
    "check": f"check --set {FAULT}",
    "report": "report faulty",
    "publish": "publish faulty --force",
    "compare": "compare exact faulty",
    "explain": f"explain {BATTLE} --run faulty",
    "view": f"view {BATTLE} --run faulty",
    "export": f"export {BATTLE} --run faulty -o bug.zip",
    "verify": "verify bug.zip",
    "conform": f"conform recordings/{BATTLE}",
    "query, pairs": "query 'SELECT card, avg(distance) FROM pairs GROUP BY card' --run faulty",
    "engines": "engines",
    "sweep, one value": "sweep --keys spawner.SOUL_POINT_BASE",
}
OF_OUTCOMES = {"build, outcomes": "build", "run, outcomes": "run", "run, outcomes cached": "run"}
CALLS = ("totals()", "battles()", "cards()", "measurements()", f"unit_ticks('{BATTLE}')")
SLOW = {  # only when `--only` names them
    "diagnose": f"diagnose --set {FAULT} --out diagnosed",
    "fit": f"fit --set {SMALL_CHANGE}",
    "record": f"record --battles SIZE --seed {SEED} --out made",
    # These three read the run that `diagnose` saves.
    "query, rows": "query 'SELECT card, state, avg(size) FROM rows GROUP BY ALL' --run diagnosed",
    "shrink": f"shrink {BATTLE} --run diagnosed --out made",
    "shrink --all": "shrink --all --run diagnosed --out made",
    "scenes, one card": "scenes --card Prince --out made",
    "scenes": "scenes --out suite",
    "run, scenes": "run suite",  # of the line above
    "scenes --untested": "scenes --untested",
    "bisect": "bisect --releases 0.1.41..0.1.42",
}


def timings(folder: Path, size: int, only: list[str] | None) -> Iterator[tuple[str, Timing]]:
    chosen = {name: words for name, words in (COMMANDS | SLOW).items() if name in (only or COMMANDS)}
    for name, words in (RUNS | chosen).items():
        shutil.rmtree(folder / "made", ignore_errors=True)
        yield name, timed(folder, *shlex.split(words.replace("SIZE", str(size))))
    if only:
        return
    for call in CALLS:
        program = f"from parity import api; api.load('faulty').{call}"
        yield f"load().{call}", timed_python(folder, "-c", program)
    outcomes = corpus(folder.parent, size, SEED, "outcomes")
    for name, words in OF_OUTCOMES.items():
        yield name, timed(outcomes, *words.split())


def large_capture(folder: Path) -> Timing:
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
    return timed(folder, "build", "large.jsonl.gz")


def parts(root: Path) -> str:
    run = api.run(project=api.Project(corpus(root, 73, speed.SEED)), settings=parse_settings([FAULT]))
    built = large_capture(root / "capture")
    capture = ("building a capture of 40 MB", "", f"{built.seconds:.2f} s, {built.peak:.0f} MiB")
    return tabulate(
        [*pairing.ratios(run), capture], ["measure", "ratio", "from"], "pipe", disable_numparse=True
    )


def commands(root: Path, sizes: list[int], only: list[str] | None) -> str:
    columns = [dict(timings(corpus(root, size, SEED), size, only)) for size in sizes]
    rows = [
        [name, *(f"{column[name].seconds:.2f} s, {column[name].peak:.0f} MiB" for column in columns)]
        for name in columns[0]
    ]
    return tabulate(rows, ["battles", *map(str, sizes)], "pipe")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 73], help="in battles")
    parser.add_argument("--only", nargs="+", choices=[*COMMANDS, *SLOW], metavar="COMMAND")
    parser.add_argument("--parts", action="store_true")
    parser.add_argument("--folder", type=Path, help="keeps the corpora, for the next time")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (args.folder or Path(scratch)).absolute()
        print(machine(), parts(root) if args.parts else commands(root, args.sizes, args.only), sep="\n")


if __name__ == "__main__":
    main()
