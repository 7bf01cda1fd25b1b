import json
import shutil
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from parity import api
from parity.engines.royalesim import ledger_scenes
from parity.scenes import ledger_file, ledger_search, standard, suite
from parity.scenes.grid import grid_of
from parity.scenes.standard import Cell
from parity.scenes.telling import Teller
from parity.scenes.topics import named_in
from parity.scenes.trial import is_exact
from parity.search.candidates import CandidateValue
from tests.conftest import ROOT

PRINCE_ALONE = {
    "values": ["charge.X=1"],
    "ticks": 120,
    "plays": [{"tick": 1, "side": 1, "card": "Prince", "x": 14500, "y": 18500}],
}


@pytest.fixture
def scenes(here):
    """The Prince's five, the towers alone, and one of the ledger's."""
    (here / ledger_file.NAME).write_text(json.dumps(PRINCE_ALONE))
    return api.scenes(cards=["Prince"])


def test_every_card_form_ability_and_tower_troop_has_its_scenes(engine, cards):
    cells = [entry.cell for entry in standard.standard_scenes(cards, engine.census({}).loadable)]
    subjects = {cell.subject for cell in cells}
    assert {name.replace(" ", "") for name, card in cards.cards.items() if not card.variants} <= subjects
    assert {"Knight.ev1", "Knight.hero", "Knight.hero.ability", "Monk.ability", "Cannoneer"} <= subjects
    assert [Cell.of(cell.name) for cell in cells] == cells
    assert len(set(cells)) == len(cells)


def test_the_grid_passes_the_reference_and_files_a_wrong_engines_scenes_under_the_simplest(
    parity, scenes, monkeypatch
):
    assert (scenes.scenes, scenes.of_the_ledger) == (7, 1)
    assert "7 of 7 scenes pass (100.0%)" in parity("run").stdout

    slow = api.run(settings={"time.SPEED_TO_SUBTILES_PER_TICK": 15})
    grid = grid_of(slow.run)
    assert [cell for cell, standing in grid.cells.items() if standing == "exact"] == [
        ("PrincessTower", "alone")
    ]
    first = grid.leads[0]
    assert (first.battle.name, first.cause) == ("scene.Prince.alone", "walking")
    assert "scene.Prince.swarm" in [battle.name for battle in first.filed]
    assert "1 of 7 scenes pass (14.2%)" in (slow.folder / "report.grid.md").read_text(encoding="utf-8")
    assert "Prince" in ElementTree.parse(slow.folder / "grid.svg").getroot().itertext()

    monkeypatch.setattr(suite, "_files", None)
    assert api.scenes(cards=["Prince"]) == scenes


def test_wrong_towers_come_first_and_a_card_that_the_engine_lacks_is_not_loaded(parity, scenes, adapter):
    result = parity("run", "--engine", adapter("WrongHp"))
    assert "0 of 7 scenes pass (0.0%); 0 close, 3 wrong, 4 not loaded" in result.stdout
    assert "1. scene.PrincessTower.alone" in result.stdout
    assert "cannot load" not in result.stderr


def test_an_engine_passes_nothing_by_leaving_out_hp(parity, scenes):
    statues = ("--engine", "python_adapter:Statues")
    shutil.copy(ROOT / "examples" / "python_adapter.py", ".")
    text = parity("run", "recordings/scenes/scene.PrincessTower.alone", *statues).stdout
    assert "0 of 1 scene pass (0.0%); 0 close, 1 wrong, 0 not loaded. The engine gives no hp or" in text
    assert "scene.PrincessTower.alone: the engine gives no hp" in text


def test_a_ledgers_scene_that_only_opens_another_is_not_recorded(here):
    opening = {**PRINCE_ALONE, "plays": [{"tick": 1, "side": 0, "card": "Prince", "x": 3500, "y": 13500}]}
    longer = {**opening, "values": ["charge.Y=1"], "ticks": 330}
    (here / ledger_file.NAME).write_text(f"{json.dumps(opening)}\n{json.dumps(longer)}")
    found = api.scenes(cards=["Prince"])
    assert found.values == {"charge.X=1": "scene.Prince.alone", "charge.Y=1": "scene.charge.Y.ledger"}


def test_a_scene_does_not_pass_if_the_engine_would_lay_a_play_elsewhere(here, only):
    (here / "tesla.csv").write_text("tick,side,card,x,y\n1,1,Tesla,3500,21500\n")
    (scene,) = api.record(plays="tesla.csv", ticks=100)
    assert is_exact(only(scene))
    assert not is_exact(only(scene, settings={"placement.SNAP_EVEN_CORNER": "placer_frame"}))


def test_a_scene_does_not_pass_if_the_engine_refuses_a_play_that_changes_nothing(here):
    (here / ledger_file.NAME).write_text("")
    run = api.run(api.scenes(cards=["Clone"]).folder + "/scene.Clone.alone").run
    assert grid_of(run).counts() == {"exact": 1}
    (battle,) = run.battles
    battle.plays = [replace(battle.plays[0], refused="no target")]
    grid = grid_of(run)
    assert grid.counts() == {"wrong": 1}
    assert grid.leads[0].evidence == "the engine refuses the Clone of tick 1: no target"


def test_another_references_scenes_are_not_said_to_tell_the_ledgers_values(here, adapter):
    found = api.scenes(reference=adapter("Still"), cards=["DarkPrince"])
    assert found.of_the_ledger > 0
    assert found.values == {}


def test_the_search_shrinks_a_scene_that_tells_a_value_and_says_why_others_have_none(here, monkeypatch):
    listed, keys = ledger_search.listed, ["charge.CHARGED_HIT_TIMING", "economy.STUN_PAUSES_PRODUCTION"]
    monkeypatch.setattr(ledger_search, "listed", lambda ledger, *_: listed(ledger, keys, {}))
    monkeypatch.setattr(standard, "standard_scenes", lambda *_: [])
    monkeypatch.setattr(standard, "TO_THE_END", standard.sketch_of([], 1))
    (here / ledger_file.NAME).write_text("")
    path, _ = api.search_scenes(rounds=2)
    found = {value: scene for scene in ledger_file.read(path) for value in scene.values}
    assert found['charge.CHARGED_HIT_TIMING="contact_same_tick"'].why == "refused"
    assert found["economy.STUN_PAUSES_PRODUCTION=false"].why == "idle"
    assert 1 <= len(found['charge.CHARGED_HIT_TIMING="after_load_time_windup"'].plays) <= 2


def test_values_that_are_set_together_are_each_given_the_scenes_that_tell_them(engine, cards):
    of = {name: standard.of_card(cards.cards[name]) for name in ("Prince", "Fisherman", "Knight")}
    prince, fisherman, knight = (next(scenes).sketches[0] for scenes in of.values())
    charge = CandidateValue.of("charge.CHARGED_HIT_TIMING", "after_load_time_windup")
    hook = CandidateValue.of("combat.SPECIAL_HOOK", "not_read")
    idle = CandidateValue.of("economy.STUN_PAUSES_PRODUCTION", False)
    told = Teller(engine, cards).told([charge, idle, hook], [knight, prince, fisherman])
    assert dict(told) == {charge: [prince], hook: [fisherman]}


def test_a_ledgers_entry_names_cards_as_people_write_them(engine, cards):
    playable = standard.playable(cards, engine.census({}).loadable)
    text = "Two Evo Royal Ghosts pass a Mini P.E.K.K.A. and a log; see tests/hero_ice_golem.rs."
    assert list(named_in(text, cards, playable)) == [
        ("Ghost", "ev1"),
        ("MiniPekka", "base"),
        ("IceGolemite", "hero"),
    ]


def test_the_scenes_that_come_with_parity_are_plays_of_known_cards(cards):
    scenes = ledger_file.read(ledger_scenes.PATH)
    assert sum(scene.ticks > 0 for scene in scenes) > 100
    assert {play.card for scene in scenes for play in scene.plays} <= cards.cards.keys()
