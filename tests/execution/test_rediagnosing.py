"""A battle is not diagnosed again where the engine gives every answer as before, and always is otherwise."""

import shutil
from unittest.mock import Mock

import pytest

from parity import api
from parity.engines.client import Engine
from parity.execution.jobs import correction
from parity.execution.jobs.pool import Lost
from parity.model.errors import EngineError, EngineRefusal
from tests import lasting_workers
from tests.conftest import ROOT
from tests.execution.test_honesty import record
from tests.execution.test_unchanged import contents

# The Giant then never comes into a tower's range, unless he is put right.
CRAWLING = {"time.SPEED_TO_SUBTILES_PER_TICK": 1}
SLOW_SHOTS = {"time.PROJECTILE_SPEED_TO_SUBTILES_PER_TICK": 15}
LATE = {"match.OVERTIME_S": 77}


@pytest.fixture
def before(here, monkeypatch):
    monkeypatch.delenv("PARITY_CACHE")
    (here / "walk.csv").write_text("tick,side,card,x,y\n1,1,Giant,3500,17500\n")
    api.record(plays="walk.csv", ticks=130)
    return api.diagnose(settings=CRAWLING)


@pytest.fixture
def replays(before, monkeypatch):
    """The corrected replays that are made after that diagnosis."""
    made, replay = [], correction.corrected_replay
    monkeypatch.setattr(correction, "corrected_replay", lambda *given: made.append(1) or replay(*given))
    return made


def test_a_change_is_diagnosed_anew_only_if_the_corrected_replay_meets_it(before, replays):
    for change, anew in ((LATE, False), (SLOW_SHOTS, True)):
        replays.clear()
        warm = api.diagnose(settings=CRAWLING | change, out=f"warm-{anew}")
        assert (warm.from_cache, len(replays)) == (1, anew)  # the free replay is as it was
        assert (warm.run.battles[0].local_error != before.run.battles[0].local_error) == anew
        assert contents(warm) == contents(api.diagnose(settings=CRAWLING | change, out="cold", cache=False))


def test_a_rebuild_is_asked_again_and_a_repeat_is_not(before, replays, monkeypatch):
    followed, follows = [], Engine.follows
    monkeypatch.setattr(Engine, "follows", lambda *given: followed.append(1) or follows(*given))
    monkeypatch.setattr(Engine, "fingerprint", "rebuilt")
    for _ in range(2):
        assert api.diagnose(settings=CRAWLING).run.battles == before.run.battles
    assert (len(followed), len(replays)) == (1, 0)


def test_a_baseline_rests_on_no_diagnosis_that_only_followed_a_trail(before, replays, monkeypatch):
    monkeypatch.setattr(Engine, "follows", lambda *_: True)
    api.diagnose(settings=CRAWLING | SLOW_SHOTS)
    assert not replays
    api.update_baseline(settings=CRAWLING | SLOW_SHOTS)
    assert replays


@pytest.mark.parametrize("deaths", [1, 2])
def test_a_diagnosis_whose_process_dies_fails_the_command_and_is_not_kept(
    before, monkeypatch, parity, deaths
):
    fates = [Lost("killed")] * deaths

    def dying(_, function, jobs):
        for label, job in jobs:
            yield label, fates.pop() if fates and function is correction.correct else function(job)

    monkeypatch.setattr(lasting_workers._InThisProcess, "map", dying)
    command = ["diagnose", *(f"--set={key}={value}" for key, value in (CRAWLING | LATE).items())]
    assert "FAILED in its corrected replay: killed" in parity(*command, status=1).output
    (battle,) = api.load().run.battles
    assert (battle.not_corrected, bool(battle.mistakes)) == ("killed", deaths == 1)
    parity(*command)


def test_whatever_breaks_a_diagnosis_off_is_a_failure_unless_the_engine_declines_to_begin(
    before, monkeypatch
):
    for owner, name, error, fails in (
        (Engine, "start", EngineRefusal("no snapshots"), False),
        (Engine, "start", EngineError("it died"), True),
        (correction, "corrected_replay", EngineRefusal("cannot save"), True),
        (correction, "corrected_replay", MemoryError("too large"), True),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, Mock(side_effect=error))
            (battle,) = api.diagnose(settings=CRAWLING | SLOW_SHOTS).run.battles
        assert str(error) in battle.not_corrected and bool(battle.correction_failure) == fails
        assert battle.local_error.mean > before.run.battles[0].local_error.mean


LOADS_LATE = """
import pathlib, toy
toy.SPEEDS["Knight"] = 7
class Engine(toy.Stepped):
    def correct(self, unit, correction):
        if pathlib.Path("corrections.txt").read_text() == "on":
            super().correct(unit, correction)
"""


def test_an_edit_of_a_file_that_only_the_corrected_replay_reads_is_diagnosed_anew(here):
    shutil.copy(ROOT / "tests" / "engines" / "toy.py", here)
    record(here / "recordings" / "knight", ticks=range(140))
    (here / "late.py").write_text(LOADS_LATE)
    errors = []
    for text in ("off", "on"):
        (here / "corrections.txt").write_text(text)
        errors.append(api.diagnose(engine="late:Engine").run.battles[0].local_error.mean)
    assert errors[0] > errors[1]
