"""What the adapter can make the real engine do."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import royalesim

from parity import api
from parity.engines.client import Engine
from parity.engines.royalesim.worker.deck import plan_deck
from parity.model.errors import ParityError
from parity.model.script import Play, Script, Tower
from tests.known import assert_known_answers
from tests.small import edit_json

FILLERS = ["Zap", "Arrows", "Fireball", "Rocket"]


def script(*plays, **setup):
    """Each play is a card, or a card with its particulars. They come ten ticks apart."""
    listed = [(play, {}) if isinstance(play, str) else play for play in plays]
    made = [
        Play(**{"tick": 10 + 10 * k, "side": 0, "card": c, "x": 6500, "y": 10500, **more})
        for k, (c, more) in enumerate(listed)
    ]
    return Script(source_format="test", plays=made, **setup)


def play(engine, battle, ticks=300):
    assert engine.limit(battle, {}) is None
    return engine.play(battle, {}, np.arange(ticks))


def births(played):
    table = played.table
    rows = zip(table.entities, table.bounds, strict=False)
    return sorted(
        (int(table.frame[row]), e.unit, int(table["max_hp"][row])) for e, row in rows if not e.is_tower
    )


def test_the_identity_and_the_card_tables_are_the_published_ones(engine, cards):
    assert (engine.identity.digest, cards.hash, len(engine.census({}).loadable)) == (
        "a27d006f0b6dfb0c",
        "803ec02c7eac9fd3",
        145,
    )
    newer = {"cards.CARD_TABLE": "client160402017_20261019"}
    assert engine.card_table(newer).hash == "15bb4e60e69d05f3"
    assert sorted(engine.census(newer).rejected) == ["GlobalLightning", "SuperHogRider"]
    assert "Golemite" in engine.census({}).summon_only


def test_levels_and_a_mirrors_copy(engine):
    played = play(engine, script(("Knight", {"level": 9}), ("Knight", {"kind": "mirror", "level": 12})))
    assert births(played) == [(10, "Knight", 1462), (20, "Knight", 1938)]


def test_an_evolution_comes_on_its_cycle(engine):
    played = play(engine, script("Knight", "Knight", ("Knight", {"form": "ev1"})))
    assert [unit for _, unit, _ in births(played)] == ["Knight", "Knight", "Knight_EV1"]


def test_a_hero_is_played_twice_and_uses_its_ability(engine):
    hero = ("Musketeer", {"form": "hero"})
    played = play(engine, script(hero, *FILLERS, hero, ("Musketeer", {"kind": "ability", "tick": 120})))
    assert [unit for _, unit, _ in births(played)] == ["MusketeerHero", "MusketeerHero", "MusketeerTurret"]


def test_towers_start_at_their_level_hurt_or_fallen(engine):
    towers = [Tower(0, 3500, 6500, 0), Tower(1, 14500, 25500, 77)]
    table = play(engine, script(towers=towers, tower_levels=(11, 6)), 1).table
    assert sorted(zip(table["x"].tolist(), table["y"].tolist(), table["hp"].tolist(), strict=True)) == [
        (3500, 25500, 2030), (9000, 3000, 4824), (9000, 29000, 3312), (14500, 6500, 3052), (14500, 25500, 77)
    ]  # fmt: skip


def test_no_number_of_refusals_costs_a_later_play(engine):
    beyond = [(card, {"y": 20500}) for card in ("Giant", "Prince", "Pekka", "Golem", "Wizard", "Bomber") * 2]
    played = play(engine, script("Archer", *beyond, "Knight"))
    assert [result.refused for result in played.plays] == [None, *["OUT_OF_TERRITORY"] * 12, None]
    assert played.table.digest() == play(engine, script("Archer", ("Knight", {"tick": 140}))).table.digest()


def test_two_plays_of_one_side_on_one_tick(engine):
    played = play(engine, script("Knight", ("Giant", {"tick": 10, "x": 9500})))
    assert [(tick, unit) for tick, unit, _ in births(played)] == [(10, "Giant"), (10, "Knight")]


def test_copies_are_filed_under_clone(engine):
    assert {
        entity.card for entity in play(engine, script("Knight", ("Clone", {"tick": 40}))).table.entities
    } >= {"Clone"}


@pytest.mark.parametrize(
    ("battle", "tick", "words"),
    [
        (script(("Prince", {"form": "hero"})), 10, "cannot load Prince"),
        (script(("Miner", {"level": 2})), 10, "at level 2"),
        (script("Giant", ("Knight", {"kind": "mirror"})), 20, "cannot mirror"),
        (script(("Monk", {"kind": "ability"})), 10, "no button"),
        (script(tower_troops=("Ballista", "PrincessTower")), 0, "no tower troop Ballista"),
        (script(random_from=500), 500, "random stream"),
    ],
)
def test_what_the_adapter_cannot_do_is_named_with_its_tick(engine, battle, tick, words):
    stop = engine.limit(battle, {})
    assert stop.tick == tick
    assert words in stop.reason


def test_a_deck_deals_the_plays_and_holds_a_hero_once():
    assert plan_deck(list("abcdefg"), [], "-") == list("abcdefg")
    assert plan_deck(list("HabcdHe"), ["H"], "-").count("H") == 1
    assert plan_deck(list("HHabcdefgh"), ["H"], "-") is None


def test_a_battle_plays_the_same_after_another(engine, real_fixture):
    first = engine.play(real_fixture.script, {}, real_fixture.truth.ticks).table.digest()
    play(engine, script("SkeletonArmy", "Witch"))
    assert engine.play(real_fixture.script, {}, real_fixture.truth.ticks).table.digest() == first


def test_settings_follow_each_battles_client_then_its_table_then_the_user(real, only, here):
    edit_json(real, lambda data: data.update(card_table={"game_version": "15.535.29"}))
    older = only(real).settings
    (here / "parity.toml").write_text(
        'jobs = 1\n[clients."15.535"]\ncard_table = "client160402017_20261019"\n'
    )
    battle = only(real, settings={"cards.CLIENT16402_VALUES": "none"})
    assert (len(older), battle.card_table, battle.settings["cards.CLIENT16402_VALUES"]) == (
        216,
        "15bb4e60e69d05f3",
        "none",
    )


def test_a_client_that_is_not_known_is_named(real, parity):
    edit_json(real, lambda data: data.update(card_table={"game_version": "99.1"}))
    assert "does not know the client 99.1" in parity("run").stderr


@pytest.fixture
def own_build(here):
    """A contributor's environment: a copy of royalesim, and none of our dependencies."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", here / "theirs"], check=True)
    paths = sysconfig.get_paths("venv", {"base": here / "theirs", "platbase": here / "theirs"})
    package = shutil.copytree(Path(royalesim.__file__).parent, Path(paths["purelib"]) / "royalesim")
    return f"python:{Path(paths['scripts']) / 'python'}", package


SLOWER_BUILD = """
_Built = Battle
def Battle(*given, calibration_overrides={}, **options):
    slower = {**calibration_overrides, "time.SPEED_TO_SUBTILES_PER_TICK": "15"}
    return _Built(*given, calibration_overrides=slower, **options)
Battle.provenance, Battle.tower_positions = _Built.provenance, _Built.tower_positions
"""


def test_a_contributors_build_is_scored_and_each_rebuild_is_tried_again(real, own_build, here, monkeypatch):
    spec, package = own_build
    first = api.run(engine=spec).run
    assert_known_answers(first.battles[0])
    asked, ask = [], Engine._ask
    monkeypatch.setattr(Engine, "_ask", lambda self, op, *rest: asked.append(op) or ask(self, op, *rest))
    api.run(engine=spec)
    assert not {"play", "repeat"} & set(asked)
    with next(package.glob("royalesim.*")).open("ab") as binary:
        binary.write(b"rebuilt")
    second = api.run(engine=spec).run
    assert (asked.count("repeat"), asked.count("play"), second.battles) == (1, 0, first.battles)
    assert second.signature.engine == first.signature.engine
    assert second.signature.engine_build != first.signature.engine_build
    with (package / "__init__.py").open("a") as code:
        code.write(SLOWER_BUILD)
    third = api.run(engine=spec)
    assert (third.from_cache, third.run.battles[0].first_difference.tick) == (0, 193)


def test_a_build_that_is_stale_against_its_ledger_is_refused(real, own_build):
    spec, package = own_build
    edit_json(package / "data" / "calibration.json", lambda data: data["match"]["OVERTIME_S"].update(value=1))
    with pytest.raises(ParityError, match=r"stale.*match\.OVERTIME_S"):
        api.run(engine=spec)


def test_rows_that_are_cut_from_the_text_are_those_that_json_reads(engine):
    battle = script("Skeletons", "Cannon", "Rage", ("Poison", {"side": 1}), ("Freeze", {"side": 1}))
    played, ticks = play(engine, battle, 120).table, list(range(120))
    engine.start(battle, {})
    names = ("x", "y", "hp", "buffs", "stun", "path_n")
    slow = [
        (f.tick, *(getattr(row, n) for n in names))
        for f in engine.advance([], ticks).frames
        for row in f.entities
    ]
    assert sorted(zip(played.frame.tolist(), *(played[n].tolist() for n in names), strict=True)) == sorted(
        slow
    )
    assert played["buffs"].max() > 1


def test_a_charmed_unit_keeps_its_own_route_though_it_shares_a_uid(engine):
    battle = script(("SuperEliteArcher", {"x": 3500}), ("Giant", {"side": 1, "x": 3500, "y": 19500}))
    table = play(engine, battle, 150).table
    (giant,) = (k for k, entity in enumerate(table.entities) if (entity.side, entity.card) == (0, "Giant"))
    rows = table.rows_of(giant)
    engine.start(battle, {})
    frames = engine.advance([], table.frame[rows].tolist()).frames
    stepped = [
        row.path_n for frame in frames for row in frame.entities if (row.side, row.card) == (0, "Giant")
    ]
    assert table["path_n"][rows].tolist() == stepped and max(stepped) > 0
