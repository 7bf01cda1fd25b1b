import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from parity import api
from parity.model.script import Play
from parity.scenes import card_battles, ledger_file, standard, untested
from parity.scenes.playable import NotPlayable, for_people
from parity.scenes.telling import Teller
from parity.search import sweep
from tests.scenes import in_the_game

STOP, RESET = "charge.PROGRESS_ON_STOP", "charge.RESET_ON_STUN=false"


def play(tick, side, card, y=13500, **more):
    return Play(tick=tick, side=side, card=card, x=3500, y=y, **more)


@pytest.fixture
def few(here, monkeypatch):
    """A ledger of the charge's rules, a scene in which a Prince meets Goblins, and four cards."""
    listed, playable = sweep.listed, standard.playable
    for module in ("parity.search.sweep", "parity.scenes.ledger_search"):
        monkeypatch.setattr(
            f"{module}.listed", lambda ledger, *_: listed(ledger, [STOP, "charge.RESET_ON_STUN"], {})
        )
    names = {"Prince", "Archer", "Monk", "Rage"}
    monkeypatch.setattr(standard, "playable", lambda cards, loadable: playable(cards, names & set(loadable)))
    sketch = standard.sketch_of([play(1, 0, "Prince"), play(1, 1, "Goblins", 18500)], 200)
    ledger_file.write(here / ledger_file.NAME, [ledger_file.LedgerScene.of(f'{STOP}="hold"', sketch)])


def test_each_battle_to_record_is_legal_and_its_unit_is_where_it_says_under_each_value(parity, here, few):
    found = json.loads(parity("scenes", "--untested", "--json").stdout)
    values, cards = ({one["name"]: one for one in found[kind]} for kind in ("values", "cards"))
    for troop in ("Cannoneer", "DaggerDuchess", "ChefTower"):
        question = cards.pop(troop)
        assert found["battles"][question["battle"] - 1]["tower_troops"][0] == troop
        assert question["look"]["own"] != question["look"]["other"]
    assert cards.keys() == {"Prince", "Archer", "Archer.ev1", "Monk", "Monk.ability", "Rage"}
    assert (values[RESET]["battle"], values[RESET]["reason"]) == (None, "it has no scene")
    game, held = in_the_game.game_under(), values[f'{STOP}="hold"']
    for question in (held, *cards.values()):
        battle, look = found["battles"][question["battle"] - 1], question["look"]
        in_the_game.board(game, battle, battle["ticks"])
        assert in_the_game.row_of(look, "own") in in_the_game.board(game, battle, look["tick"])
    battle, look = found["battles"][held["battle"] - 1], held["look"]
    under_it = in_the_game.board(in_the_game.game_under(held["name"]), battle, look["tick"])
    assert in_the_game.row_of(look, "other") in under_it
    assert in_the_game.row_of(look, "own") not in under_it
    assert 'under "hold"' in (here / found["file"]).read_text(encoding="utf-8")


def test_only_a_real_recording_tests_a_card_or_a_value(here, few):
    (here / "meet.csv").write_text("tick,side,card,x,y\n1,0,Prince,3500,13500\n1,1,Goblins,3500,18500\n")
    (meeting,) = api.record(plays="meet.csv", ticks=200)

    def names():
        found = api.untested()
        return {question.name for question in (*found.cards, *found.values)}

    before = names()
    (meeting / "battle.json").write_text('{"origin": "client", "seed": 1}')
    assert before - names() == {"Prince", f'{STOP}="hold"'}


def test_a_value_that_changes_only_hp_is_not_tested_by_a_recording_that_has_none(here, monkeypatch):
    rounding, listed = "combat.CROWN_TOWER_DAMAGE_ROUNDING", sweep.listed
    for module in ("parity.search.sweep", "parity.scenes.ledger_search"):
        monkeypatch.setattr(f"{module}.listed", lambda ledger, *_: listed(ledger, [rounding], {}))
    monkeypatch.setattr(card_battles, "scenes_by_subject", lambda *_: {})
    (here / ledger_file.NAME).write_text("")
    (here / "burn.csv").write_text("tick,side,card,x,y\n1,1,Fireball,3500,9500\n1,0,Giant,14500,3500\n")
    (burn,) = api.record(plays="burn.csv", ticks=120)
    (burn / "battle.json").write_text('{"origin": "client", "seed": 1}')
    assert api.untested().values == []
    frames = pq.read_table(burn / "frames.parquet")
    pq.write_table(frames.drop_columns(["hp", "max_hp"]), burn / "frames.parquet")
    assert f'{rounding}="floor"' in [question.name for question in api.untested().values]


def test_outcomes_and_an_empty_folder_test_nothing_and_are_no_error(parity, here, few, monkeypatch):
    monkeypatch.setattr(card_battles, "scenes_by_subject", lambda *_: {})
    (here / "recordings").mkdir()
    with_none = api.untested().values
    (here / "recordings/plays.csv").write_text("tick,side,card,x,y\n100,0,Prince,3500,13500\n")
    (here / "recordings/battle.json").write_text('{"outcome": {"crowns": [1, 0]}}')
    found = api.untested()
    assert (found.values, found.passed_over) == (with_none, {"with an outcome and no frames": 1})
    assert "1 with an outcome and no frames" in " ".join(parity("scenes", "--untested").stdout.split())


def test_a_cards_look_is_at_its_own_sides_unit(engine, cards):
    plays = [play(1, 0, "Valkyrie"), play(20, 1, "Valkyrie", 18500, form="hero")]
    teller = Teller(engine, cards)
    battle = for_people(standard.sketch_of(plays, 200), teller)
    assert card_battles.looks(teller, battle, ["Valkyrie.hero"])["Valkyrie.hero"].side == 1


def test_guesses_are_settled_first_and_then_the_most():
    settling = [{"a"}, {"a", "b", "c"}, {"guess", "c"}, {"b"}]
    assert untested.in_order(settling, {"guess"}) == [(2, {"guess", "c"}), (1, {"a", "b"})]


def test_a_person_waits_for_elixir_and_the_other_sides_later_plays_wait_too(engine, cards):
    plays = [play(1, 0, "Pekka"), play(1, 0, "Prince"), play(5, 1, "Zap")]
    first, second, third = for_people(
        standard.sketch_of(plays, 50), Teller(engine, cards)
    ).sketch.script.plays
    assert (second.tick - first.tick, third.tick - second.tick) == (113, 4)  # 2 elixir, at 2.8 s each


@pytest.mark.parametrize(
    ("plays", "reason"),
    [
        ([play(1, 0, "Knight"), play(90, 0, "Knight")], "not back in the hand"),
        ([play(1, 0, "Knight", 24500)], "refuses a tap"),
        ([play(1, 0, "SuperKnight")], "no ordinary deck"),
        ([play(1, 0, "Knight", level=12)], "levels"),
        ([play(1, 0, "Monk"), play(90, 0, "Knight", form="hero")], "do not fit"),
        ([play(1, 0, "Knight"), play(90, 0, "Knight", form="hero")], "two forms"),
        ([play(1, 0, "Knight", form="ev1"), play(90, 0, "Knight", form="ev1")], "evolution twice"),
    ],
)
def test_what_nobody_can_play_is_not_offered(engine, cards, plays, reason):
    with pytest.raises(NotPlayable, match=reason):
        for_people(standard.sketch_of(plays, 100), Teller(engine, cards))


def test_a_play_that_the_frames_do_not_show_tests_no_card(engine, cards):
    plays = [play(1, 0, "Giant"), play(1, 1, "Zap", 3500), play(120, 1, "Arrows"), play(195, 1, "Fireball")]
    sketch = standard.sketch_of(plays, 200)
    late = Teller(engine, cards).table(sketch, [], np.arange(100, 201))
    assert card_battles.tested(sketch.script, late) == {"PrincessTower", "Giant", "Arrows"}
    assert "Giant" not in card_battles.tested(sketch.script, late.until(100))
    towers = late.select(late.is_tower[late.entity])
    assert card_battles.tested(replace(sketch.script, tracked=[]), towers) == {"PrincessTower"}
