"""A battle is not diagnosed again where the engine gives every answer as before, and always is otherwise."""

import pytest

from parity import api
from parity.engines.client import Engine
from parity.execution.jobs import correction
from parity.execution.jobs.pool import Lost
from parity.execution.runs import diagnosing
from tests import lasting_workers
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


@pytest.mark.parametrize(("deaths", "problem"), [(1, "killed"), (2, diagnosing.LOST_TWICE)])
def test_a_diagnosis_whose_process_dies_is_never_finished_in_the_commands_own(
    before, monkeypatch, deaths, problem
):
    fates = [Lost("killed")] * deaths

    def dying(_, function, jobs):
        for label, job in jobs:
            yield label, fates.pop() if fates and function is correction.correct else function(job)

    monkeypatch.setattr(lasting_workers._InThisProcess, "map", dying)
    (battle,) = api.diagnose(settings=CRAWLING | LATE).run.battles
    assert (battle.not_corrected, bool(battle.mistakes)) == (problem, deaths == 1)
