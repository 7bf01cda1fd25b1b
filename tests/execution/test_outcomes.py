"""Battles with an outcome and no frames, through the commands."""

import json
import shutil
from pathlib import Path

import pytest

from parity import api
from parity.model.errors import ParityError
from tests.recordings.replays import press, replay

VALUES = "cards.CLIENT16402_VALUES"
STOPS_AT_ITS_END = '''
class Engine:
    """Side 1's left tower falls on tick 500, and its king on 900. It gives no frame past that."""

    def identity(self):
        return {"name": "toy", "version": "1", "build": "1"}

    def census(self, request):
        return {"loadable": ["HogRider"]}

    def play(self, request):
        if request["seed"] == 13:
            raise ValueError("no route")
        towers = [(0, 9000, 3000, 9999), (0, 3500, 6500, 9999), (0, 14500, 6500, 9999)]
        towers += [(1, 9000, 29000, 900), (1, 3500, 25500, 500), (1, 14500, 25500, 9999)]
        towers = [] if request["seed"] == 14 else towers
        def board(tick):
            return [
                dict(id=k, side=side, card="PrincessTower" if k % 3 else "KingTower", x=x, y=y, hp=hp - tick)
                for k, (side, x, y, hp) in enumerate(towers) if hp > tick
            ]
        return {"frames": [{"tick": t, "entities": board(t)} for t in request["ticks"] if t <= 900], "end": 900}
'''


def write(name, outcome, *plays, **facts):
    folder = Path("recordings", name)
    folder.mkdir(parents=True)
    (folder / "plays.csv").write_text("\n".join(["tick,side,card,x,y", *plays, ""]))
    (folder / "battle.json").write_text(json.dumps({"outcome": outcome, **facts}))
    return folder


def hog(name="hog", *more, **facts):
    """The game leaves this tower 833 hp."""
    outcome = {"tick": 1421, "tower_hp": [[3500, 25500, 833]]}
    return write(name, outcome, "222,0,hog-rider,3500,14500", *more, **facts)


@pytest.fixture
def weak_hog(engine):
    values = engine.ledger[VALUES].value
    return {VALUES: values | {"values": values["values"] | {"HogRider": {"Hitpoints": 300}}}}


def test_engine_made_outcomes_are_exact_on_their_own_engine_and_never_count_as_unit_ticks(here, parity):
    parity("record", "--format", "outcomes", "--battles", 3, "--ticks", 900)
    found = json.loads(parity("run", "--json").stdout)
    assert [b["outcome"]["engine"] for b in found["battles"]] == [
        b["outcome"]["recorded"] for b in found["battles"]
    ]
    assert [(row["origin"], row["engine"]["exact"]) for row in found["outcomes"]] == [("engine", [3, 3])]
    again = api.run()
    assert (again.from_cache, again.run, len(again.totals()), len(again.outcomes())) == (
        3,
        api.load().run,
        0,
        3,
    )
    by_frames = api.run(engine="parity.engines.royalesim.worker.adapter:RoyaleSim")
    assert by_frames.run.outcome_battles == again.run.outcome_battles
    assert "not by the game" in again.report.read_text()
    assert [b.name for b in api.run(battles=["outcome-seed0-002"]).run.outcome_battles] == [
        "outcome-seed0-002"
    ]


def test_outcomes_have_a_table_of_their_own_beside_battles_with_frames(here, parity, recorded):
    hog(), hog("copy")
    shutil.copytree(recorded / "seed5-001", "recordings/framed")
    printed = parity("run").output
    assert "2 of 2 battles scored" in printed
    assert "Recorded: not ended by tick 1421; hp 833 at (3500, 25500). The engine: crowns 0-0" in printed
    assert "well under 100%" in printed
    run = api.load().run
    assert ([b.name for b in run.battles], run.duplicates) == (["framed"], {"hog": "copy"})
    assert run.outcomes[0].engine.hp_error == (0, 1)
    assert "outcomes alone" in (api.publish().parent / "README.md").read_text()


def test_a_play_in_the_enemys_half_is_made_and_counted_as_refused(here):
    write("early", {"tick": 400, "tower_hp": [[3500, 25500, 3052]]}, "100,0,hog-rider,3500,20500")
    (battle,) = api.run().run.outcome_battles
    assert [(play.tick, play.card, play.reason) for play in battle.refused] == [
        (100, "HogRider", "OUT_OF_TERRITORY")
    ]
    assert battle.outcome.engine.tower_hp[4] < 3052


def test_a_press_shows_a_hero_where_forms_are_not_recorded(here):
    plays = "tick,side,card,x,y,kind\n100,0,knight,3500,9500,\n150,0,knight,,,ability\n"
    (write("hero", {"tick": 200, "crowns": [0, 0]}) / "plays.csv").write_text(plays)
    assert [(b.status, b.refused) for b in api.run().run.outcome_battles] == [("whole", ())]


def test_a_battle_with_random_draws_and_no_seed_accuses_no_card(here):
    for name, seed in (("seeded", 7), ("unseeded", 0)):
        write(name, {"tick": 200, "crowns": [1, 0]}, "100,0,hunter,3500,9500", seed=seed)
    write("plain", {"tick": 200, "crowns": [0, 0]}, "100,0,knight,3500,9500")
    (row,) = api.run().run.outcomes
    assert (row.battles, row.by_chance, row.cards[0].card, row.cards[0].battles) == (3, 1, "Hunter", 1)


def test_an_engine_needs_only_play_and_may_stop_at_its_end(here, parity):
    Path("toy.py").write_text(STOPS_AT_ITS_END)
    ended = {"crowns": [3, 0], "end": 850, "tower_hp": [[9000, 29000, 0]]}
    write("a", ended, "100,0,hog-rider,3500,9500")
    write("late", {"end": 1000}, "100,0,hog-rider,3500,9500", "950,0,hog-rider,3500,9500")
    write("lacking", ended, "100,0,knight,3500,9500")
    write("fails", ended, "100,0,hog-rider,3500,9500", seed=13)
    assert "fails: FAILED: no route" in parity("run", "--engine", "toy:Engine", status=1).output
    result = api.load()
    a, _, lacking, late = result.run.outcome_battles
    assert (a.outcome.engine.crowns, a.outcome.engine.end, a.outcome.engine.tower_hp[3]) == ((3, 0), 900, 50)
    assert ([play.tick for play in late.refused], lacking.status) == ([950], "unplayed")
    assert (result.run.outcomes[0].engine.crowns, result.run.census.costs[0].card) == ((1, 2), "Knight")
    with pytest.raises(ParityError, match="its engine must play it again"):
        api.view("a", run=result.folder)


def test_an_engine_gains_nothing_by_giving_no_towers_and_no_word_on_plays(here):
    Path("toy.py").write_text(STOPS_AT_ITS_END)
    write("draw", {"crowns": [1, 1], "tower_hp": [[3500, 25500, 0]]}, "100,0,hog-rider,3500,20500", seed=14)
    found = api.run(engine="toy:Engine").run.outcomes[0].engine
    assert (found.winner, found.hp_error, found.refused) == ((0, 1), (10_000, 1), (0, 0))


def test_a_battle_that_is_upside_down_or_presses_no_unit_is_not_laid_to_the_engine(here):
    for name, card in (("flipped", "knight"), ("tunnelled", "miner")):
        plays = [f"{100 + k},{k % 2},{card},3500,{9500 if k % 2 else 22500}" for k in range(4)]
        write(name, {"tick": 150, "crowns": [0, 0]}, *plays)
    Path("recordings/pressed.json").write_text(json.dumps(replay([press(200, 0, 5000006)])))
    flipped, pressed, tunnelled = api.run().run.outcome_battles
    assert (flipped.status, pressed.status, tunnelled.status) == ("invalid", "invalid", "whole")
    assert "flipped in y" in flipped.reason and "no hero or champion" in pressed.reason


def test_compare_and_check_hold_an_engine_to_its_outcomes(here, parity, weak_hog):
    folder = hog()
    api.run(out="a"), api.run(out="b", settings=weak_hog)
    assert "B is worse on 1, such as hog" in parity("compare", "a", "b").output
    assert [row.verdict for row in api.compare("b", "a").comparison.outcomes] == ["better"]
    api.update_baseline()
    api.update_baseline(hog("other", "900,0,zap,9000,9000"))
    assert "PASSED: 2 battles in the baseline" in parity("check", "--strict").output
    assert "hp off; it had the right hp" in api.check(settings=weak_hog).losses[0].what
    shutil.rmtree(folder)
    assert "hog: is no longer played" in parity("check", status=1).output


def test_view_plays_the_battle_again_unless_that_would_be_another(here, parity):
    folder = write("b", {"tick": 150, "crowns": [0, 0]}, "100,0,knight,3500,9500")
    page, trace = api.view(folder)
    assert ("The engine alone" in page.read_text(), trace) == (True, None)
    (folder / "plays.csv").write_text("tick,side,card,x,y\n100,0,giant,3500,9500\n")
    assert "has changed since the run" in parity("view", "b", status=2).output


def test_commands_that_need_frames_say_so(here, parity):
    folder = write("b", {"tick": 150, "crowns": [0, 0]}, "100,0,knight,3500,9500")
    assert "are only scored" in parity("diagnose").output
    assert "no fixture: 1 battle" in parity("build").output
    for words in (
        ["fit"],
        ["sweep"],
        ["explain", "b"],
        ["export", "b"],
        ["shrink", "b"],
        ["conform", folder],
    ):
        assert "an outcome and no frames" in parity(*words, status=2).output
