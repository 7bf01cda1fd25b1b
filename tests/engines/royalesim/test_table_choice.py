"""Which card table, and which client's card values, a recording is played under."""

import numpy as np
import pytest

from parity.fixtures.builder import Fixture
from parity.model.script import Play, Script
from tests.small import edit_json, write_tables

DEFAULT, OCTOBER_6, OCTOBER_19 = "803ec02c7eac9fd3", "87cca9def6207621", "15bb4e60e69d05f3"


@pytest.mark.parametrize(
    ("stated", "table"),
    [
        ({}, DEFAULT),
        ({"card_table": {"game_version": "16.402.22"}}, OCTOBER_19),
        ({"card_table": {"game_version": "16.402.19"}}, OCTOBER_6),
        ({"cards_json_fnv1a64": OCTOBER_19}, OCTOBER_19),
        ({"cards_json_fnv1a64": "757ea207efa08f45"}, OCTOBER_6),  # as an earlier release has that table
    ],
)
def test_the_content_version_or_the_hash_decides(real, only, stated, table):
    edit_json(real, lambda data: data.update(stated))
    battle = only(real)
    assert (battle.card_table, battle.status) == (table, "whole")


def test_a_table_that_the_engine_lacks_is_named_unless_parity_toml_gives_another(real, only, here):
    edit_json(real, lambda data: data.update(card_table={"game_version": "16.402.2"}))
    battle = only(real)
    assert battle.status == "unplayed" and "client160402017;" in battle.reason
    (here / "parity.toml").write_text('jobs = 1\n[clients."16.402.2"]\ncard_table = "client15535"\n')
    assert (only(real).status, only(real).first_difference) == ("whole", None)


def test_an_unknown_table_is_played_only_on_one_whose_hp_the_frames_have(real, only):
    edit_json(real, lambda data: data.update(cards_json_fnv1a64="0123456789abcdef"))
    battle = only(real)
    assert battle.status == "whole" and any("played on client15535" in note for note in battle.notes)
    edit_json(real, lambda data: data["truth"]["entities"][6].update(max_hp=1900))
    battle = only(real)
    assert battle.status == "unplayed" and "0123456789abcdef" in battle.reason


@pytest.mark.parametrize(("card", "client"), [("FireSpirits", "15.535.29"), ("Knight", None)])
def test_with_no_client_stated_the_hp_decide_where_they_can(engine, only, here, card, client):
    script = Script(source_format="test", plays=[Play(tick=20, side=0, card=card, x=3500, y=9500)])
    truth = engine.play(script, engine.client_settings("15.535.29"), np.arange(120)).table
    battle = only(write_tables(here / "older", Fixture(script, truth)))
    assert (battle.client, battle.first_difference) == (client, None)


@pytest.fixture(scope="module")
def newer(engine):
    """A battle on the newest table. The one before has its units' hp too, and the default does not."""
    plays = [Play(tick=20, side=0, card="Ghost", x=3500, y=9500)]
    script = Script(source_format="test", plays=plays)
    settings = {"cards.CARD_TABLE": "client160402017_20261019"}
    return Fixture(script, engine.play(script, settings, np.arange(120)).table)


@pytest.mark.parametrize("client", ["16.500.1", "17.10.3"])
def test_an_unlisted_client_gets_the_table_that_fits(newer, only, here, client):
    battle = only(write_tables(here / "newer", newer, client=client))
    assert (battle.card_table, battle.first_difference) == (OCTOBER_19, None)
    assert any(note.startswith("warning: its card table is not a known one") for note in battle.notes)


def test_hp_that_fit_several_clients_name_none(newer, only, here):
    battle = only(write_tables(here / "newer", newer))
    assert (battle.client, battle.first_difference) == (None, None) and battle.card_table != DEFAULT
