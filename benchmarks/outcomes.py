"""Measures the scoring of outcomes, on a folder that `parity record --format outcomes` wrote.

    python -m benchmarks.outcomes speed FOLDER [--every 1]
    python -m benchmarks.outcomes cards FOLDER [--without seed] [--without form]

`speed` gives the CPU time of `parity run`, with all its processes, as a ratio to the engine's `reset` and `step`.
`cards` plants one fault at a time, and gives its card's rank. `--without` takes a column out of the tables first.
"""

import argparse
import functools
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import msgspec
import pyarrow.parquet as pq

from benchmarks.timing import timed
from parity import api
from parity.engines.royalesim.worker.adapter import RoyaleSim
from parity.model.outcome import LAST_TICK, OutcomeTotals
from parity.recordings import sources
from parity.scoring.outcomes import totals

FAULTS = [
    ("Knight", "hp", 1.1),
    ("HogRider", "step", 0.9),
    ("Musketeer", "hit_interval", 1.1),
    ("Giant", "damage", 1.05),
    ("Cannon", "hp", 0.9),
    ("Skeletons", "radius", 1.2),
    ("BabyDragon", "deploy", 1.2),
    ("Valkyrie", "first_hit", 0.8),
]


class Stopwatch:
    """A battle object that adds up the CPU time of its resets and steps."""

    def __init__(self, battle: Any) -> None:
        self._battle, self.seconds = battle, 0.0

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._battle, name)
        return functools.partial(self._timed, found) if name in ("reset", "step") else found

    def _timed(self, call: Any, *arguments: Any, **named: Any) -> Any:
        start = time.process_time()
        result = call(*arguments, **named)
        self.seconds += time.process_time() - start
        return result


def bare_seconds(folder: Path, every: int) -> float:
    """From every so many battles, for them all."""
    battles, adapter = sources.read_frameless(sources.find([folder])[0]), RoyaleSim()
    game = adapter.game({})
    game.battle = watch = Stopwatch(game.battle)
    places = range(0, len(battles.names), every)
    for recording in map(battles.read, places):
        assert recording.outcome
        adapter.match(msgspec.to_builtins(recording.script.setup())).run_to(
            recording.outcome.tick or LAST_TICK
        )
    return watch.seconds * len(battles.names) / len(places)


def speed(folder: Path, scratch: Path, every: int) -> None:
    bare, run = bare_seconds(folder, every), timed(scratch, "run", str(folder), "--jobs", "1")
    print(api.load(project=api.Project(scratch)))
    print(f"bare stepping {bare:.1f} s; parity run {run.cpu:.1f} s; ratio {run.cpu / bare:.3f}")
    print(f"{run.peak:.0f} MiB in the largest process")


def _named(row: OutcomeTotals) -> str:
    return ", ".join(r.card + ("*" if r.form_unknown else "") for r in row.cards if r.stands_out) or "none"


def cards(folder: Path, scratch: Path, without: list[str]) -> None:
    """A fault can change only the battles of its card, so only those are played again."""
    copy = Path(shutil.copytree(folder, scratch / "recordings"))
    for path in copy.glob("*.parquet"):
        table = pq.read_table(path)
        pq.write_table(table.drop_columns([name for name in without if name in table.column_names]), path)
    right = api.run(copy, out=scratch / "right", jobs=1).run
    (row,) = right.outcomes
    with_forms = {rank.card for rank in row.cards if rank.form_unknown}
    print(f"no fault: exact {row.engine.exact}, crowns {row.engine.crowns}, by chance {row.by_chance}")
    print(f"  stand out (* forms unknown): {_named(row)}", flush=True)
    for fault in FAULTS:
        planted: Any = {"engine": "benchmarks.planted:Planted", "settings": {"planted": [fault]}}
        run = api.run(copy, cards=[fault[0]], out=scratch / "wrong", jobs=1, **planted).run
        changed = {battle.name: battle for battle in run.outcome_battles}
        row = totals("", [changed.get(battle.name, battle) for battle in right.outcome_battles], with_forms)
        rank = next((k for k, found in enumerate(row.cards, 1) if found.card == fault[0]), None)
        print(f"{fault}, in {len(changed)} battles: rank {rank}; stand out: {_named(row)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["speed", "cards"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--without", action="append", default=[])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.measure == "speed":
            speed(given.folder.resolve(), Path(scratch), given.every)
        else:
            cards(given.folder, Path(scratch), given.without)


if __name__ == "__main__":
    main()
