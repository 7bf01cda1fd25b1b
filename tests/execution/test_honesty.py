"""An engine gains nothing by withholding, and is never served a stale result."""

import json
import shlex
import shutil
import sys

import pytest

from parity import api
from parity.engines.connection import Connection
from parity.execution.jobs import job
from parity.model.errors import ParityError
from parity.reports.markdown import bisections
from tests.conftest import ROOT
from tests.engines.toy import Toy


def record(folder, card="Knight", ticks=range(301)):
    """A battle as the toy engine plays it: one troop, on 201 of 301 frames."""
    plays = [{"tick": 100, "side": 0, "card": card, "x": 3500, "y": 8500}] * bool(card)
    rows = [{"tick": tick, **row} for tick in ticks for row in Toy().board(plays, tick)]
    folder.mkdir(parents=True)
    for name, heading, lines in (
        ("frames", "tick id side card x y", rows),
        ("plays", "tick side card x y", plays),
    ):
        table = [heading.split(), *([line[key] for key in heading.split()] for line in lines)]
        (folder / f"{name}.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in table))
    (folder / "battle.json").write_text('{"client": "16.402"}')


@pytest.fixture
def toy(here):
    shutil.copy(ROOT / "tests" / "engines" / "toy.py", here)
    record(here / "recordings" / "knight")
    return here


def test_a_limit_that_stops_early_shows_in_every_headline(toy, parity):
    printed = parity("run", "--engine", "toy:StopsEarly").stdout
    result = api.load()
    index = api.publish().with_name("README.md")
    for page in (printed, result.report.read_text(encoding="utf-8"), index.read_text(encoding="utf-8")):
        rows = [line for line in page.splitlines() if "The game" in line and "100.0%" in line]
        assert rows and all("24.8%" in row for row in rows)
    assert "covers 50 of 201 recorded unit-ticks" in printed
    assert result.totals().loc[0, ["exact", "covered", "recorded_in_all"]].tolist() == [50, 50, 201]
    assert result.battles().loc[0, "coverage"] == 50 / 201


def test_the_frames_before_a_failure_count_and_the_rest_are_missing(toy, parity):
    sound = api.run(engine="toy:Toy")
    for _ in range(2):
        done = parity("run", "--engine", "toy:FailsMidway", status=1)
        assert "1 FAILED" in done.stdout and "0 of 1 result came from the cache" in done.stdout
    assert "no frame from tick 150 on: no route\n    at pathfinder.rs:7" in done.stderr
    failed = api.load()
    assert failed.totals().loc[0, ["exact", "unit_ticks", "covered", "failed"]].tolist() == [50, 201, 50, 1]
    assert failed.run.battles[0].first_divergence.cause == "engine-failure"
    (change,) = api.compare(sound, failed).comparison.battles
    assert (change.verdict, change.failure) == ("newly broken", (None, 150))
    with pytest.raises(api.ParityError, match="on tick 150: no route"):
        api.sweep(engine="toy:FailsMidway", keys=["a.B"], values=[1])


def test_a_short_battle_says_how_short_and_towers_alone_have_a_row(toy, parity):
    record(toy / "glimpse", ticks=range(0, 301, 10))
    assert (
        "scored on 31 frames of 1 card over 300 ticks"
        in parity("run", "glimpse", "--engine", "toy:Toy").stdout
    )
    assert "never diverge: 1 of 1, on 31 frames of 1 card" in api.load().report.read_text(encoding="utf-8")
    record(toy / "towers", card=None)
    row = parity("run", "towers", "--engine", "toy:WrongEngine").stdout.splitlines()[3]
    assert "towers alone" in row and "1,806" in row and "66.6%" in row


def test_running_out_of_memory_on_one_battle_loses_no_other(toy, parity, monkeypatch):
    record(toy / "recordings" / "giant", "Giant")
    replay = job.replay

    def exhausted(engine, fixture, *rest):
        if fixture.script.plays[0].card == "Giant":
            raise MemoryError
        return replay(engine, fixture, *rest)

    monkeypatch.setattr(job, "replay", exhausted)
    done = parity("run", "--engine", "toy:Toy", "--no-cache", status=1)
    assert "giant: unplayed: parity could not score it (MemoryError" in done.stderr
    assert "covers 201 of 402" in done.stdout


def test_a_run_ends_the_engine_that_gave_it_card_tables(toy, monkeypatch):
    started, start = set(), Connection.start
    monkeypatch.setattr(Connection, "start", lambda self, *rest: started.add(self) or start(self, *rest))
    api.run(engine="toy:Toy")
    assert [connection._channel for connection in started] == [None, None]


ADAPTER = """
import json, pathlib, sys
from toy import Toy
{top}
class Adapter(Toy):
    def play(self, request):
        {inside}
        if request["plays"][0]["card"] == {card!r}:
            self.pace = pace
        reply, self.pace = super().play(request), 1
        return reply
if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        op = request["op"]
        reply = dict(Adapter().identity(), protocol=1) if op == "identity" else getattr(Adapter(), op)(request)
        print(json.dumps(reply), flush=True)
"""
IMPORT = "from physics import pace"
READ = "pace = int(pathlib.Path('physics.txt').read_text().split()[-1])"
HIDDEN = ".hidden/physics"
COMMAND = "cmd:" + shlex.join([sys.executable, "-B", "engine.py"])


@pytest.mark.parametrize(
    ("spec", "top", "inside", "file", "card"),
    [
        # The spot check replays the Giant, so only the key can catch a change to the Knight.
        ("engine:Adapter", IMPORT, "", "physics.py", "Knight"),
        ("engine:Adapter", "", IMPORT, "physics.py", "Knight"),
        (COMMAND, IMPORT, "", "physics.py", "Knight"),
        ("engine:Adapter", "", READ, "physics.txt", "Knight"),
        (COMMAND, "", READ, "physics.txt", "Knight"),
        (COMMAND, "", READ.replace("physics", HIDDEN), f"{HIDDEN}.txt", "Giant"),
    ],
    ids=["imported", "imported in play", "beside a script", "read", "data beside a script", "unseen"],
)
def test_an_edited_engine_is_played_again(toy, spec, top, inside, file, card):
    record(toy / "recordings" / "giant", "Giant")
    (toy / "engine.py").write_text(ADAPTER.format(top=top, inside=inside, card=card) + f"# {toy}")
    (toy / file).parent.mkdir(exist_ok=True)
    (toy / file).write_text("pace = 1")
    before = api.run(engine=spec)
    (toy / file).write_text("pace = 2")
    after = api.run(engine=spec)
    assert [result.totals().loc[0, "exact"] for result in (before, after)] == [402, 222]
    assert (after.from_cache, api.load(before.folder).run) == (0, before.run)


def test_check_sees_an_edit_that_a_cached_run_does_not(toy):
    record(toy / "recordings" / "giant", "Giant")
    (toy / "engine.py").write_text(
        ADAPTER.format(top="", inside=READ.replace("physics", HIDDEN), card="Knight")
    )
    (toy / ".hidden").mkdir()
    (toy / f"{HIDDEN}.txt").write_text("pace = 1")
    api.update_baseline(engine=COMMAND)
    (toy / f"{HIDDEN}.txt").write_text("pace = 2")
    assert api.run(engine=COMMAND, out="saved").from_cache == 1  # parity's own files are not the engine's
    assert {loss.battle for loss in api.check(engine=COMMAND).losses} == {"knight"}


def test_an_update_of_some_paths_keeps_the_other_battles_and_drops_those_gone_from_there(toy):
    def held_after_update(*paths, engine="toy:Toy", **options):
        lines = api.update_baseline(*paths, engine=engine, **options).read_text().splitlines()[1:]
        return {line["name"]: line["horizon"] for line in map(json.loads, lines)}

    record(toy / "recordings" / "more" / "giant", "Giant", range(111))
    record(toy / "recordings" / "more" / "musketeer", "Musketeer", range(111))
    assert held_after_update(engine="toy:Late") == {"giant": 100, "knight": 100, "musketeer": 100}
    shutil.rmtree(toy / "recordings" / "more" / "musketeer")
    assert held_after_update("recordings/more") == {"giant": 111, "knight": 100}
    with pytest.raises(ParityError, match="such as knight, under the tick pairing"):
        held_after_update("recordings/more", pairing="life")


@pytest.mark.parametrize("scan", [False, True])
def test_bisect_skips_an_engine_that_does_not_start_and_names_the_range_that_is_left(toy, scan):
    specs = ["toy:Absent", "toy:Toy", "cmd:no-such-program", "toy:Late", "toy:Gone"]
    result = api.bisect(engines=specs, scan=scan).bisection
    assert (result.last_good, result.first_worse, result.suspects) == ("toy:Toy", "toy:Late", specs[2:4])
    assert list(result.skipped) == specs[::2]
    assert "one of **cmd:no-such-program, toy:Late**" in bisections.bisection(result)


def test_a_cached_run_says_so_and_is_the_same_run(toy, parity):
    record(toy / "recordings" / "giant", "Giant")
    cold = api.run(engine="toy:Toy", cache=False)
    saved = (cold.folder / "run.json").read_bytes()
    done = parity("run", "--engine", "toy:Toy", "--json")
    assert done.stderr.endswith("1 of 2 results came from the cache.\n")
    assert (api.load().folder, json.loads(done.stdout)) == (cold.folder, json.loads(saved))
