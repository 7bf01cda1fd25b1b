"""Battles that royalesim's ordinary calls cannot set up, and plays that it would lay elsewhere."""

import numpy as np
import pytest

from parity.engines.client import Engine
from parity.engines.royalesim.worker.adapter import RoyaleSim
from parity.model.script import Play, Script, Tower
from tests.engines.royalesim.test_adapter import FILLERS, births, play, script
from tests.known import assert_known_answers

# A build whose snapshots load as they were saved, whatever was edited.
DEAF_BUILD = """
import royalesim


class Battle:
    def __init__(self, *given, **named):
        self._battle = real(*given, **named)

    def __getattr__(self, name):
        return getattr(self._battle, name)

    def load(self, blob):
        pass

    provenance, tower_positions = royalesim.Battle.provenance, royalesim.Battle.tower_positions


real, royalesim.Battle = royalesim.Battle, Battle

from parity.engines.royalesim.worker.adapter import RoyaleSim
"""


@pytest.fixture
def deaf(here):
    (here / "deaf.py").write_text(DEAF_BUILD)
    return "deaf:RoyaleSim"


def rows(played, card, column):
    table = played.table
    return table[column][np.array([entity.card == card for entity in table.entities])[table.entity]]


def first_points(played, card):
    table = played.table
    firsts = [row for entity, row in zip(table.entities, table.bounds, strict=False) if entity.card == card]
    return sorted(zip(table["x"][firsts].tolist(), table["y"][firsts].tolist(), strict=True))


@pytest.mark.parametrize(
    ("troop", "level", "hp", "damage"),
    [
        ("PrincessTower", 11, 3052, 109),
        ("DaggerDuchess", 11, 2768, 107),
        ("Cannoneer", 11, 2616, 320),
        ("ChefTower", 11, 2703, 109),
        ("DaggerDuchess", 16, 4406, 171),
    ],
)
def test_a_tower_troop_has_its_own_hp_and_damage(engine, troop, level, hp, damage):
    giant = ("Giant", {"x": 3500, "y": 14500})
    played = play(engine, script(giant, tower_troops=("PrincessTower", troop), tower_levels=(11, level)))
    assert set(rows(played, "PrincessTower", "max_hp").tolist()) == {3052, hp}
    assert set((-np.diff(rows(played, "Giant", "hp"))).tolist()) == {0, damage}


def test_a_king_has_its_own_level_and_a_tower_its_recorded_full_hp(engine):
    played = play(engine, script(king_levels=(12, 15), towers=[Tower(0, 3500, 6500, 2000, 2616)]), 1)
    assert sorted(rows(played, "KingTower", "hp").tolist()) == [5304, 7032]
    assert sorted(
        zip(*(rows(played, "PrincessTower", c).tolist() for c in ("hp", "max_hp")), strict=True)
    ) == [
        (2000, 2616),
        *[(3052, 3052)] * 3,
    ]


def test_evolutions_come_in_any_order_and_a_card_at_any_level(engine):
    evolved = ("Knight", {"form": "ev1"})
    played = play(engine, script(evolved, evolved, "Knight", "Knight", ("Knight", {"level": 9}), evolved))
    assert [(unit, hp) for _, unit, hp in births(played)] == [
        *[("Knight_EV1", 1766)] * 2,
        *[("Knight", 1766)] * 2,
        ("Knight", 1462),
        ("Knight_EV1", 1766),
    ]


def test_a_hero_comes_again_at_once_and_a_mirror_copies_what_the_recording_shows(engine):
    hero, copy = ("Musketeer", {"form": "hero"}), ("Knight", {"kind": "mirror", "level": 12, "laid": True})
    played = play(engine, script(hero, hero, *FILLERS, "Giant", "Archer", copy))
    assert [unit for _, unit, _ in births(played)][:2] == ["MusketeerHero"] * 2
    assert births(played)[-1] == (90, "Knight", 1938)


def test_every_tick_begins_with_the_clients_recorded_generator(engine):
    plays = ("SkeletonKing", ("SkeletonKing", {"kind": "ability", "tick": 60}))

    def souls(seed, *states):
        table = play(engine, script(*plays, seed=seed, random_from=70, random_states=list(states)), 90).table
        assert len(table.entities) > 8
        return table.digest()

    every_tick = souls(2, (0, 5), *((tick, 777) for tick in range(60, 90)))
    assert souls(1, (0, 777)) == every_tick != souls(1, (0, 778))


@pytest.mark.parametrize("card", ["Knight", "Skeletons", "RoyalRecruits", "Minions", "Heal"])
def test_a_play_beyond_the_river_is_laid_as_if_the_tower_were_down(engine, card):
    there = {"x": 4500, "y": 19500}
    laid = play(engine, script((card, {**there, "laid": True})), 11)
    allowed = play(engine, script((card, there), towers=[Tower(1, x, 25500, 0) for x in (3500, 14500)]), 11)
    assert (laid.plays[0].refused, laid.plays[0].would_refuse) == (None, "OUT_OF_TERRITORY")
    assert first_points(laid, card) == first_points(allowed, card) != []


@pytest.mark.parametrize(("card", "point"), [("Cannon", (4500, 19500)), ("Tesla", (4000, 19000))])
def test_a_refused_building_stands_on_its_tile_or_that_tiles_corner(engine, card, point):
    assert first_points(play(engine, script((card, {"x": 4500, "y": 19500, "laid": True})), 11), card) == [
        point
    ]


def test_a_rolling_spell_is_laid_beyond_the_river(engine):
    giant = ("Giant", {"side": 1, "x": 3500, "y": 22500})
    played = play(engine, script(giant, ("Log", {"x": 3500, "y": 19500, "laid": True})), 60)
    assert played.plays[1].would_refuse and len(set(rows(played, "Giant", "hp").tolist())) == 2


def test_a_play_that_the_engine_would_move_stays_and_says_so(engine):
    played = play(engine, script("Cannon", ("Tombstone", {"laid": True}), ("Mortar", {})), 31)
    assert (
        first_points(played, "Tombstone") == first_points(played, "Cannon") != first_points(played, "Mortar")
    )
    assert [bool(result.would_move) for result in played.plays] == [False, True, False]


def test_a_build_that_fails_the_probe_still_scores_the_real_battle(real, only, deaf):
    assert_known_answers(only(real, engine=deaf))


def test_a_build_that_fails_the_probe_says_what_it_cannot_set_up(deaf, cache):
    cases = [
        (script("Knight", ("Knight", {"level": 12})), 20, "two levels"),
        (script("Giant", ("Knight", {"form": "ev1"})), 20, "out of its cycle"),
        (script(tower_troops=("Cannoneer", "PrincessTower")), 0, "tower troop Cannoneer"),
        (script(king_levels=(12, 11)), 0, "king's level"),
        (script(random_from=500, random_states=[(500, 1)]), 500, "random stream"),
        (script(shuffled=(8, 8)), 0, "shuffle"),
    ]
    with Engine(deaf, cache) as engine:
        for battle, tick, words in cases:
            stop = engine.limit(battle, {})
            assert stop.tick == tick and words in stop.reason and "fail the probe" in stop.reason
        beyond = [
            (card, {"y": 20500, "laid": True}) for card in ("Giant", "Prince", "Pekka", "Golem", "Wizard") * 2
        ]
        played = play(engine, script(*beyond, "Knight"))
        assert [result.refused for result in played.plays] == [*["OUT_OF_TERRITORY"] * 10, None]


def test_a_laid_play_that_needs_an_edit_while_a_silo_builds_up_ends_the_prefix(engine):
    silo = Play(tick=20, side=0, card="GoblinRocketSilo", x=8500, y=9500, laid=True)

    def limit(y):
        knight = Play(tick=60, side=0, card="Knight", x=3500, y=y, laid=True)
        return engine.limit(Script(source_format="test", plays=[silo, knight]), {})

    assert limit(12500) is None
    assert limit(20500).tick == 60 and "Silo" in limit(20500).reason


def test_a_tower_troops_damage_on_the_towers_ladder_is_not_rounded_twice():
    game = RoyaleSim().game({"settings": {"combat.TOWER_TROOP_DAMAGE_LADDER": "tower_ladder"}})
    base = game.table["units"]["Cannoneer"]["damage"]
    percents = {4: 125, 5: 135, 9: 181, 11: 218, 12: 239}
    assert {n: game.tower_stats(n, "Cannoneer").damage for n in percents} == {
        n: base * percent // 100 for n, percent in percents.items()
    }
