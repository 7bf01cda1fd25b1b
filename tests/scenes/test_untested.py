import json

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
    ],
)
def test_what_nobody_can_play_is_not_offered(engine, cards, plays, reason):
    with pytest.raises(NotPlayable, match=reason):
        for_people(standard.sketch_of(plays, 100), Teller(engine, cards))


def test_a_play_that_the_recording_does_not_follow_tests_no_card(cards):
    script = standard.sketch_of([play(1, 0, "Giant")], 100).script
    assert "Giant" not in card_battles.untested(cards, ["Giant"], [script])
    assert "Giant" in card_battles.untested(cards, ["Giant"], [replace(script, tracked=[])])
