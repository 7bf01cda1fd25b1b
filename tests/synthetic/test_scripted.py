import json

import pytest

from parity import api

HEADING = "tick,side,card,x,y\n"


def test_a_users_own_plays_are_recorded_and_replay_exactly(parity, here, only):
    (here / "duel.csv").write_text(HEADING + "40,1,mini pekka,3500,18500\n5,0,Prince,3500,9500\n")
    assert "recordings/recorded/duel" in parity("record", "--plays", "duel.csv").output
    battle = only("recordings/recorded/duel")
    assert [(play.tick, play.card) for play in battle.plays] == [(5, "Prince"), (40, "MiniPekka")]
    assert (battle.origin, battle.status, battle.until, battle.first_difference) == (
        "engine",
        "whole",
        640,
        None,
    )
    assert only("recordings/recorded/duel", settings={"time.SPEED_TO_SUBTILES_PER_TICK": 17}).first_difference


def test_a_plays_csv_is_set_up_by_the_battle_json_beside_it(here, only):
    set_up = {
        "tower_level": [12, 12],
        "tower_troops": ["PrincessTower", "Cannoneer"],
        "towers_down": [[3500, 25500]],
    }
    (here / "siege").mkdir()
    (here / "siege" / "plays.csv").write_text(HEADING + "1,0,Knight,3500,20500\n")
    (here / "siege" / "battle.json").write_text(json.dumps(set_up))
    (folder,) = api.record(plays="siege/plays.csv", ticks=150)
    assert folder.name == "siege"
    assert json.loads((folder / "battle.json").read_text()).items() >= set_up.items()
    assert "1,0,Knight,3500,20500,12," in (folder / "plays.csv").read_text()
    assert only(folder).first_difference is None


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("5,0,Prinse,3500,9500", [], "did you mean Prince?"),
        ("5,0,Prince,3,9", [], "look like tiles"),
        ("0,0,Prince,3500,9500", [], "before the first tick"),
        ("500,0,Prince,3500,9500", ["--ticks", 100], "takes 500 to"),
        ("5,0,Prince,3500,9500", ["--battles", 2], "takes no --battles"),
    ],
)
def test_plays_that_cannot_be_recorded_are_refused_and_nothing_is_saved(parity, here, rows, options, message):
    (here / "mine.csv").write_text(f"{HEADING}{rows}\n")
    assert message in parity("record", "--plays", "mine.csv", *options, status=2).output
    assert not (here / "recordings").exists()


def test_a_press_that_the_engine_refuses_is_named(parity, here):
    rows = "1,0,GoldenKnight,3500,14500,\n1,1,Pekka,3500,17500,\n400,0,GoldenKnight,,,ability\n"
    (here / "late.csv").write_text("tick,side,card,x,y,kind\n" + rows)
    assert (
        "refuses side 0's GoldenKnight's ability on tick 400"
        in parity("record", "--plays", "late.csv", status=2).output
    )


def test_random_battles_keep_to_the_given_cards(parity, only):
    (folder,) = api.record(battles=1, ticks=700, cards=["skeletons", "Prince"])
    battle = only(folder)
    assert {(play.side, play.card) for play in battle.plays} == {
        (s, c) for s in (0, 1) for c in ("Prince", "Skeletons")
    }
    assert (battle.name, battle.first_difference) == ("prince-skeletons-seed0-001", None)
    assert "needs another --card" in parity("record", "--card", "Mirror", status=2).output
    assert "did you mean Prince?" in parity("record", "--card", "Prinse", status=2).output
