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


@pytest.mark.parametrize("name", ["Toy", "WrongEngine", "Stepped", "KeepsItsHp"])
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
        ("StepsLate", "advance gives the boards of play", "on tick 100"),
        ("StepsOnEachRequest", "the same boards in any strides", "other rows or ids"),
        ("FailsWhenCorrected", "answers every request", "on tick 126 of `advance`: no route"),
        ("Deaf", "corrections are carried out", "takes no correction"),
        ("CorrectsInTiles", "corrections are carried out", "'s place"),
        ("Boasts", "it takes what it lists under sets", "lists units"),
        ("RestoresNothing", "restore returns to the saved battle", "restored to tick"),
        ("ForgetsItsCounter", "restore returns to the saved battle", "restored to tick"),
        ("RestoresOnce", "restore returns to the saved battle", "restored to tick"),
        ("HasOneSlot", "restore returns to the saved battle", "restored to tick"),
    ],
)
def test_an_adapter_fails_for_its_own_fault(problems, name, test, words):
    first, problem = next(iter(problems(name).items()))
    assert first == test
    assert words in problem
