import pytest

from parity.engines.check import check_engine
from parity.engines.client import Engine
from tests.conftest import ROOT


@pytest.fixture
def problems(cards, cache, monkeypatch):
    def check(name):
        monkeypatch.chdir(ROOT / "tests" / "engines")
        result = check_engine(lambda: Engine(f"toy:{name}", cache), cards)
        found = {test.name: test.problem for test in result.tests if test.problem}
        assert result.passed == (not found)
        return found

    return check


@pytest.mark.parametrize("name", ["Toy", "WrongEngine"])
def test_a_sound_adapter_passes_whatever_its_engine_gets_wrong(problems, name):
    assert problems(name) == {}


@pytest.mark.parametrize(
    ("name", "test", "words"),
    [
        ("Late", "plays land on their tick", "first appears on tick 101"),
        ("Jittery", "the same table twice", "differ"),
        ("Tiles", "units and coordinates in range", "look like tiles"),
        ("Forgetful", "answers every request", "on some frames only"),
        ("Nameless", "stable identity", "two identities"),
        ("ShortTicks", "a tick is 50 ms", "33 ms"),
        ("UnseededSwarms", "the same fights in another process", "seed"),
        ("UnitNames", "units go by the card played", "the card Skeleton,"),
        ("Projectiles", "only units are entities", "under Musketeer"),
        ("Selective", "a column for all units or none", "not for a Skeletons"),
        ("SilentEnd", "a board for every tick, to the end", "tick 3700"),
    ],
)
def test_an_adapter_fails_for_its_own_fault(problems, name, test, words):
    first, problem = next(iter(problems(name).items()))
    assert first == test
    assert words in problem
