"""The rows that a whole play sends, against those of the same battle read a frame at a time."""

import numpy as np
import pytest

from parity.engines.played import read_reply
from parity.engines.royalesim.worker import hit_points
from parity.engines.royalesim.worker.adapter import RoyaleSim
from parity.model.script import Tower
from tests.engines.royalesim.test_adapter import script

PLANTED = {"arm": "client16402", "table": "cards-15535.1", "values": {"Golemite": {"Hitpoints": 407}}}
FOE = {"side": 1, "y": 21500}
BUFFED = script(
    "Skeletons",
    "Giant",
    ("Rage", {"y": 11500}),
    ("Poison", {"side": 1}),
    ("Freeze", {"side": 1}),
    ("Witch", FOE),
)
ENDS_EARLY = script(("Fireball", {"x": 9000, "y": 29000}), "Knight", towers=[Tower(1, 9000, 29000, 1)])


def both_ways(engine, battle, ticks):
    whole = engine.play(battle, {}, ticks)
    engine.start(battle, {})
    slow = read_reply(engine.advance([], ticks.tolist()), battle.plays, ticks, recorder=False)
    assert (whole.table.entities, whole.end) == (slow.table.entities, slow.end)
    shared = whole.table.columns.keys() & slow.table.columns.keys()
    assert shared >= {"x", "y", "hp", "target", "path_n", "route", "goal", "state", "stun", "buffs"}
    assert whole.table.digest(sorted(shared)) == slow.table.digest(sorted(shared))
    return whole


def test_rows_are_read_right_where_units_come_and_go_and_carry_several_buffs(engine):
    played = both_ways(engine, BUFFED, np.delete(np.arange(400), np.s_[3::7]))
    assert set(played.table["buffs"].tolist()) >= {0, 1, 2}


def test_a_battle_that_is_over_keeps_its_last_board(engine):
    played = both_ways(engine, ENDS_EARLY, np.arange(200))
    assert played.end < 150 and played.table.frame.max() == 199


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"cards.CARD_TABLE": "client160402017_20261019"},
        {hit_points.CLIENT_VALUES: PLANTED},
    ],
)
def test_the_hp_of_every_card_is_as_if_each_level_were_asked_for(settings):
    adapter, request = RoyaleSim(), {"settings": settings}
    game = adapter.game(request)
    asked = {card: [game.units(card, level) for level in hit_points.LEVELS] for card in game.cards}
    assert adapter.card_table(request)["units"] == asked
