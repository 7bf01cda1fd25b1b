import json
import shlex

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from parity import api
from parity.model.findings import Mistake
from parity.scenes import shrink_jobs, shrinking
from parity.scenes.shrinking import Sought
from parity.search import mending

PLAYS = """tick,side,card,x,y,level,form
10,1,Zap,14500,12500,12,
20,0,Cannon,14500,10500,12,
90,1,Arrows,14500,10500,12,
150,0,Knight,3500,12500,12,ev1
"""
SLOW = ("--set", "time.SPEED_TO_SUBTILES_PER_TICK=15")


@pytest.fixture
def battle(here):
    """Of its four plays only the last, an evolved Knight at level 12, walks."""
    (here / "battle.csv").write_text(PLAYS)
    return api.record(plays="battle.csv", ticks=200)[0]


@pytest.fixture
def as_the_games(battle):
    (battle / "battle.json").write_text('{"origin": "client", "seed": 1}')
    return battle


def cards_of(scene):
    return [(play["tick"], play["card"], play["level"], play["form"]) for play in scene["plays"]]


def test_a_late_mistake_shrinks_to_one_plain_play_on_the_first_tick(parity, battle, only):
    scene = json.loads(parity("shrink", battle, *SLOW, "--json").stdout)
    assert cards_of(scene) == [(1, "Knight", 11, "base")]
    assert (scene["original"]["tick"], scene["tick"]) == (170, 21)
    assert scene["reference"] == {"engine": "royalesim", "settings": {}}
    on_reference = only(scene["recording"])
    assert (on_reference.origin, on_reference.first_difference) == ("engine", None)
    parity(*shlex.split(scene["test"])[1:], status=1)


def test_every_fault_is_shrunk_and_the_same_command_searches_nothing_again(parity, battle, monkeypatch):
    parity("run")
    assert "run `parity diagnose`" in parity("shrink", "--all", status=2).output
    parity("diagnose", *SLOW)
    first = parity("shrink", "--all").stdout
    assert "1 of 1 fault shrunk, 1 to at most 4 plays" in first
    monkeypatch.setattr(shrink_jobs, "smallest_scene", None)
    assert parity("shrink", "--all").stdout == first
    assert "so there is no mistake 99" in parity("shrink", "battle", "--mistake", 99, status=2).output


def test_a_real_battles_reference_is_the_setting_that_mends_it(parity, as_the_games, only, monkeypatch):
    listed = mending.listed
    monkeypatch.setattr(mending, "listed", lambda ledger, *_: listed(ledger, ["time.SPEED_TO*"], {}))
    scene = json.loads(parity("shrink", as_the_games, *SLOW, "--json").stdout)
    assert scene["reference"]["settings"] == {"time.SPEED_TO_SUBTILES_PER_TICK": 18}
    assert cards_of(scene) == [(1, "Knight", 11, "base")]
    shown = only(scene["recording"])
    assert shown.origin == "engine"
    assert "under time.SPEED_TO_SUBTILES_PER_TICK=18" in shown.client


def test_a_mistake_from_before_the_frames_is_refused_with_no_search(parity, as_the_games, monkeypatch):
    frames = pq.read_table(as_the_games / "frames.parquet")
    pq.write_table(frames.filter(pc.field("tick") > 185), as_the_games / "frames.parquet")
    monkeypatch.setattr(shrink_jobs, "reference_for", None)
    assert "before the frames begin" in parity("shrink", as_the_games, *SLOW, status=2).output


def test_an_engine_that_only_plays_needs_a_reference_to_be_named(parity, here, adapter, monkeypatch):
    monkeypatch.setattr(shrinking, "STAGINGS", 3)
    (here / "walk.csv").write_text("tick,side,card,x,y\n120,0,Giant,3500,9500\n130,1,Knight,14500,22500\n")
    (walk,) = api.record(plays="walk.csv", ticks=200)
    (walk / "battle.json").write_text('{"origin": "client"}')
    still = ("--engine", adapter("Still"))
    refusal = parity("shrink", walk, *still, status=2).output
    assert "the game played it, and this engine lists no settings" in refusal
    text = parity("shrink", walk, *still, "--reference", "royalesim").stdout
    assert "of a scene of 1 play" in text
    assert all(
        part in text for part in ("Giant", "recorded", "engine ", "parity conform recordings/shrunk/giant-")
    )
    assert (
        "the reference is the engine itself"
        in parity("shrink", walk, *still, "--reference", still[1], status=2).output
    )
    other = ("--reference", adapter("WrongHp"))
    assert "it may be wrong there too" in parity("shrink", walk, *still, *other, status=2).output


LATE = Mistake(
    tick=9,
    end=9,
    card="Poison",
    on="Knight",
    cause="damage",
    summary="hits harder",
    ratio=1.2,
    evidence="",
    side=0,
    track=1,
)


@pytest.mark.parametrize(
    ("own", "other", "same"),
    [
        ({}, {"on": "Giant", "tick": 3, "ratio": 1.5}, True),
        ({}, {"summary": "hits late"}, False),
        ({}, {"ratio": 0.8}, False),
        ({}, {"card": "Zap", "suspects": ["Poison"]}, False),
        ({"card": "PrincessTower"}, {"card": "PrincessTower"}, True),
        ({"card": "PrincessTower"}, {"card": "PrincessTower", "on": "Giant"}, False),
    ],
)
def test_a_mistake_stays_the_same_mistake(own, other, same):
    assert Sought.of(replace(LATE, **own), None).is_shown_by(replace(LATE, **other)) is same
