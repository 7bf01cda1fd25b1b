import json
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import EntryPoint

import numpy as np
import pytest

from parity import api
from parity.engines import launch
from parity.engines.played import read_reply
from parity.engines.protocol import Frame, Reply, Row
from parity.model.errors import EngineError
from parity.model.results import Breakdown
from parity.model.script import Play, PlayResult
from tests.conftest import ROOT
from tests.known import assert_known_answers

COMMAND = "cmd:" + shlex.join([sys.executable, str(ROOT / "examples" / "command_engine.py")])


def test_the_real_battle_gives_the_known_answers_through_the_command_protocol(real, only):
    assert_known_answers(only(real, engine=COMMAND))


@pytest.mark.parametrize(
    "spec", ["royalesim", COMMAND, "examples.python_adapter:Statues"], ids=["built-in", "command", "python"]
)
def test_the_adapters_that_we_ship_pass_the_check(parity, monkeypatch, spec):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    assert "PASSED" in parity("engines", "check", spec).stdout


def test_an_engine_may_lack_cards_and_columns(real, adapter):
    result = api.run(engine=adapter("Still"))
    (battle,) = result.run.battles
    assert (battle.status, battle.until, battle.counts["tick"].all["hp_ticks"]) == ("prefix", 602, 0)
    assert [(cost.card, cost.ticks) for cost in result.run.census.costs] == [("Skeletons", 838)]
    assert "n/a" in result.report.read_text(encoding="utf-8")


def test_an_adapter_is_found_by_its_entry_point(real, parity, adapter, monkeypatch):
    points = [EntryPoint("still", adapter("Still"), launch.ENTRY_POINTS)]
    monkeypatch.setattr(launch, "entry_points", lambda group: points)
    assert "still" in json.loads(parity("engines", "--json").stdout)["engines"]
    assert "still 1" in parity("run", "--engine", "still").stdout


@pytest.mark.parametrize(
    ("name", "words", "jobs"),
    [
        ("Raises", "KeyError: ('no such buff'", 1),
        ("Aborts", "panicked at state.rs", 2),
        ("Hangs", "no answer in 3 s", 2),
        ("Garbage", "<html>", 1),
    ],
)
def test_a_failing_engine_has_its_battle_counted_as_missing_and_fails_the_run(
    real, recorded, parity, adapter, name, words, jobs
):
    options = ("--engine", adapter(name), "--jobs", jobs, "--timeout", 3, "--json")
    done = parity("run", real, recorded / "seed5-001", *options, status=1)
    failed, sound = json.loads(done.stdout)["battles"]
    counts = failed["counts"]["tick"]["no_towers"]
    assert (counts["missing"], counts["unit_ticks"], failed["unit_ticks_failed"]) == (1934, 1934, 1934)
    assert (failed["first_divergence"]["cause"], sound["failure"]) == ("engine-failure", None)
    line, *traceback = done.stderr.splitlines()
    assert line.startswith("sample: FAILED, with no frame from tick 0 on") and words in line
    assert any("in fail" in line for line in traceback) == (name == "Raises")


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_helper_that_is_killed_costs_one_battle_also_when_no_other_is_left(real, recorded, adapter, jobs):
    """As the system kills a process for its memory. The second run has the other battles from the cache."""
    words = ["run", real, recorded, "--engine", adapter("KillsItsParent"), "--jobs", str(jobs), "--json"]
    for _ in range(2 if jobs == 1 else 1):
        done = subprocess.run([sys.executable, "-m", "parity", *words], capture_output=True)
        battles = json.loads(done.stdout)["battles"]
        assert [battle["status"] for battle in battles] == ["unplayed", *["whole"] * 6]
        assert done.returncode == 1 and "worker process died" in battles[0]["reason"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("royalsim", "did you mean royalesim"),
        ("python:/no/such/python", "cannot start"),
        ("python:~nobody-of-that-name/python", "cannot start"),
        ("no_such_module:Engine", "No module named"),
        ("royalesim==0.1.33 --index-url x", "not a release"),
        (f"cmd:{shlex.quote(sys.executable)} -c pass", "died with status 0"),
    ],
    ids=range(6),
)
def test_an_engine_that_cannot_start_is_one_line(real, parity, spec, words):
    (line,) = parity("run", "--engine", spec, status=2).stderr.splitlines()
    assert words in line


def frames_of(ticks, end=None):
    reply = Reply(frames=[Frame(tick, [Row("a", 0, "Knight", tick, 0)]) for tick in ticks], end=end)
    return read_reply(reply, [], np.arange(5), recorder=False).table["x"].tolist()


def test_plays_after_the_end_need_no_entry_but_earlier_ones_do():
    plays = [Play(tick=tick, side=0, card="Knight", x=0, y=0) for tick in (1, 4)]
    reply = Reply(frames=[Frame(0, [Row("a", 0, "Knight", 0, 0)])], plays=[PlayResult("no")], end=3)
    assert read_reply(reply, plays, np.arange(5), recorder=False).plays == [PlayResult("no"), PlayResult()]
    reply.end = None
    with pytest.raises(EngineError, match="1 plays of 2"):
        read_reply(reply, plays, np.arange(5), recorder=False)


@pytest.mark.parametrize(("stated", "frames", "tick"), [(3, 3, 3), (2, 4, 2), (4, 1, 1), (4, 0, 0)])
def test_a_failure_begins_on_the_first_tick_without_a_board(stated, frames, tick):
    given = [Frame(k, [Row("a", 0, "Knight", k, 0)]) for k in range(frames)]
    reply = Reply(frames=given, end=2, failure=Breakdown(stated, "a\x1b[2Jb", "  in step\x07\nKeyError"))
    played = read_reply(reply, [], np.arange(5), recorder=False)
    assert played.table["x"].tolist() == list(range(tick))
    assert played.failure == Breakdown(tick, "a [2Jb", "  in step\nKeyError")


def test_an_engine_table_that_is_too_long_too_short_or_ended():
    assert frames_of(range(9)) == [0, 1, 2, 3, 4]
    assert frames_of(range(3)) == [0, 1, 2]  # the later frames are empty, so their units count as missing
    assert frames_of(range(3), end=2) == [0, 1, 2, 2, 2]


def test_a_failure_in_a_corrected_replay_is_shown_with_its_tick_and_fails_the_run(real, here, parity):
    shutil.copy(ROOT / "tests" / "engines" / "toy.py", here)
    (here / "wider.py").write_text(
        "import toy\n\ntoy.SPEEDS['Prince'] = 60\nEngine = toy.FailsWhenCorrected\n"
    )
    parity("run", "--engine", "wider:Engine")
    said = parity("diagnose", "--engine", "wider:Engine", status=1).output
    assert re.search(r"sample: FAILED on tick \d+ of its corrected replay: no route\n    at path.rs:7", said)
    assert "failed: no route" in parity("publish", status=2).output
