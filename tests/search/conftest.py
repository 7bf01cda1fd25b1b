import csv
import shutil
from pathlib import Path

import pytest

from parity import api
from tests.search.dials import board


def record(folder, settings, tick=20, nudge=(), since=0):
    """`nudge` holds the ticks on which the Knight stands where no setting puts it."""
    plays = [{"tick": tick, "side": 0, "card": "Knight", "x": 3500, "y": 8500}]
    frames = [{"tick": t, **row} for t in range(since, 121) for row in board(plays, t, settings)]
    for row in frames:
        row["x"] += 7 * (row["card"] == "Knight" and row["tick"] in nudge)
    folder.mkdir(parents=True)
    for name, rows in (("plays", plays), ("frames", frames)):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    (folder / "battle.json").write_text('{"client": "16.402"}')


@pytest.fixture
def dials(here):
    """Records a battle under some settings, in a project whose engine is `dials.Dials`."""
    shutil.copy(Path(__file__).with_name("dials.py"), here)
    (here / "parity.toml").write_text('jobs = 1\nengine = "dials:Dials"\n')
    return lambda settings, name="one", **how: record(here / "recordings" / name, settings, **how)


def plays_so_far():
    return len(Path("plays.txt").read_text())


def interrupting(label, after=0):
    """A project whose user presses Ctrl-C as the work of that name begins, once it has been done `after` times."""
    done = []

    def progress(steps, count, name):
        done.append(name)
        if done.count(label) > after:
            raise KeyboardInterrupt
        return steps

    return api.Project(progress=progress)
