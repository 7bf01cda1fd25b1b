"""The horizon, on hand-made battles of 100 frames."""

import pytest

from parity.model.results import PlayRow
from parity.model.script import Script
from parity.scoring.horizon import Horizon
from parity.scoring.score import Paired, score_counts
from tests.small import king, life, scored, table, tick, unit


def from_tick(start, right=3500, by=5):
    return lambda at: right + by * (at >= start)


def horizon(recorded, engine, **facts):
    return Horizon.of(life(scored(recorded, engine, **facts)))


def doubted(card, at, x=3500, y=9000):
    return [PlayRow(tick=at, side=0, card=card, x=x, y=y, uncertain="its tile is not known")]


def test_it_ends_on_the_first_difference_though_that_heals():
    recorded, engine = [unit(), king()], [unit(x=lambda at: 3500 + (at == 40)), king()]
    result = scored(recorded, engine)
    assert Horizon.of(life(result)) == Horizon.of(tick(result)) == Horizon(40, 40, 40, 0, due=40)
    assert (result.first_difference.tick, Horizon.of(result.counts["life"].all).unit_ticks) == (40, 80)
    paired = Paired.of(Script(source_format="test"), table(recorded), table(engine))
    assert score_counts(paired, [], None).counts == result.counts


def test_an_exact_battle_has_all_its_ticks_even_where_the_engine_ends_it():
    assert horizon([unit(y=9000)], [unit(y=9000)], end=70) == Horizon(100, 100, 100, 1, due=100)


@pytest.mark.parametrize(
    "engine",
    [
        [unit(alive=range(30))],
        [unit(), unit("Bats", alive=range(30, 32))],
        [unit(hp=from_tick(30, 1000))],
        [unit(path_n=from_tick(30, 0))],
    ],
    ids=["missing", "extra", "hp", "route"],
)
def test_any_difference_ends_it(engine):
    assert horizon([unit()], engine) == Horizon(30, 30, 30, 0, due=30)


def test_a_board_that_is_frozen_early_is_not_exact_while_nothing_happens():
    assert horizon([king(hp=from_tick(80, 1000, -50))], [king()], end=19).ticks == 20


def test_a_first_frame_that_differs_leaves_no_exact_tick():
    assert horizon([king()], [king(hp=900)], ticks=range(50, 100)).ticks == 0


def test_a_towers_wrong_set_up_is_set_aside_and_a_wrong_hit_on_it_is_not():
    recorded = [unit(), king(hp=from_tick(20, 1000, -50))]
    right_hit, wrong_hit = (king(hp=from_tick(20, 900, by)) for by in (-50, -51))
    assert horizon(recorded, [unit(x=from_tick(60)), right_hit]) == Horizon(0, 0, 60, 0, due=0)
    assert horizon(recorded, [unit(x=from_tick(60)), wrong_hit]) == Horizon(0, 0, 20, 0, due=0)
    assert horizon(recorded, [unit()]) == Horizon(0, 0, 0, 0, due=0)


def test_a_tower_that_differs_when_frames_begin_in_mid_battle_is_not_set_aside():
    plays = [PlayRow(tick=10, side=0, card="Zap", x=9000, y=29000)]
    assert horizon([king()], [king(hp=900)], ticks=range(50, 100), plays=plays).ticks_past_doubts == 0


def test_an_uncertain_plays_unit_is_set_aside_unless_the_engine_drops_it():
    recorded, plays = [unit(), unit("Giant", alive=range(11, 100))], doubted("Giant", 10)
    early = unit("Giant", x=4500, alive=range(9, 100))
    assert horizon(recorded, [unit(x=from_tick(60)), early], plays=plays) == Horizon(9, 9, 60, 0, due=11)
    assert horizon(recorded, [unit(x=from_tick(60)), early]).ticks_past_doubts == 9
    assert horizon(recorded, [unit()], plays=plays).ticks_past_doubts == 11


def test_only_what_stands_under_an_uncertain_spell_is_set_aside():
    recorded = [unit(hp=from_tick(12, 1000, -100)), unit("Giant", x=14500)]
    engine = [unit(), unit("Giant", x=from_tick(60, 14500))]
    assert horizon(recorded, engine, plays=doubted("Zap", 10)) == Horizon(12, 24, 60, 0, due=12)
