"""A run takes the open value under which a play's own effect agrees, and no other."""

import numpy as np
import pytest
from msgspec.structs import replace

from parity.execution.jobs.job import replay
from parity.execution.settling.settled import as_settled, settled_values
from parity.fixtures.builder import Fixture
from parity.model.script import Open, Play, Script

GIANT = Play(tick=20, side=1, card="Giant", x=3500, y=20500)
ZAP = Play(tick=62, side=0, card="Zap", x=3500, y=19500, level=13)
KNIGHT = Play(tick=64, side=0, card="Knight", x=4500, y=9500)
TRUE = Script(source_format="test", plays=[GIANT, ZAP, KNIGHT])


@pytest.fixture(scope="module")
def truth(engine):
    return engine.play(TRUE, {}, np.arange(200)).table


def run(engine, truth, *plays, settings=None):
    script = replace(TRUE, plays=sorted(plays, key=lambda play: play.tick))
    return script, replay(engine, Fixture(script, truth), settings or {}, 199)[0]


def test_open_ticks_levels_and_tiles_are_settled_together(engine, truth):
    zap = replace(ZAP, tick=65, level=11, open=Open(ticks=(63, 62), levels=(12, 13)), assumed="level")
    knight = replace(KNIGHT, x=5500, open=Open(points=((6500, 9500), (4500, 9500))), uncertain="its tile")
    script, score = run(engine, truth, replace(GIANT, open=Open(ticks=(21,))), zap, knight)
    assert score.first_difference is None and not any(play.uncertain for play in score.plays)
    assert [play.settled for play in score.plays] == [
        {},
        {"tick": (65, 62), "level": (11, 13)},
        {"x": (5500, 4500)},
    ]
    assert as_settled(script, score.plays) == TRUE


def test_where_no_value_agrees_the_default_stays_and_is_uncertain(engine, truth):
    _, score = run(engine, truth, GIANT, replace(ZAP, level=11, open=Open(levels=(10, 12))), KNIGHT)
    assert (score.first_difference.tick, score.plays[1].settled) == (62, None) and score.plays[1].uncertain
    assert score.counts["life"].certain["unit_ticks"] == 42


def test_a_pinned_play_is_never_moved(engine, truth):
    _, score = run(engine, truth, replace(GIANT, tick=21), replace(ZAP, open=Open(ticks=(61, 63))), KNIGHT)
    assert (score.first_difference.tick, [play.tick for play in score.plays]) == (20, [21, 62, 64])


def test_an_open_value_does_not_excuse_a_wrong_engine(engine, truth):
    loose = [replace(play, open=Open(ticks=(play.tick - 1, play.tick + 1))) for play in TRUE.plays]
    slow = {"time.SPEED_TO_SUBTILES_PER_TICK": 17}
    assert run(engine, truth, *loose, settings=slow)[1].counts["life"].all == (
        run(engine, truth, *TRUE.plays, settings=slow)[1].counts["life"].all
    )


def test_a_card_has_one_level_for_the_battle(engine):
    def with_zaps(*levels, **more):
        zaps = [replace(ZAP, tick=tick, level=n, **more) for tick, n in zip((40, 70), levels, strict=True)]
        return replace(TRUE, plays=[GIANT, *zaps])

    def scored(*true_levels):
        truth = engine.play(with_zaps(*true_levels), {}, np.arange(120)).table
        return replay(engine, Fixture(with_zaps(11, 11, open=Open(levels=(10, 12))), truth), {}, 119)[0]

    alike = scored(12, 12)
    assert alike.first_difference is None
    assert settled_values(alike.plays) == {f"side 0's Zap of tick {t}": "level 11 to 12" for t in (40, 70)}
    assert scored(10, 12).first_difference
    unlike = scored(11, 12)
    assert unlike.first_difference.tick == 70
    assert unlike.plays[2].uncertain == "its level is open, and no value agrees"


def test_a_tick_that_only_a_pushed_unit_shows_is_settled(engine):
    cannon = Play(tick=60, side=1, card="Cannon", x=3500, y=18500, laid=True)
    script = replace(TRUE, plays=[GIANT, cannon])
    truth = engine.play(script, {}, np.arange(79)).table  # it ends while the Cannon deploys
    lost = np.array([entity.card == "Cannon" for entity in truth.entities])[truth.entity] & (truth.frame < 70)
    seen = truth.select(~lost)
    seen = seen.with_entities(
        [replace(e, may_live=(55, 78)) if e.card == "Cannon" else e for e in seen.entities]
    )
    late = replace(cannon, tick=64, open=Open(ticks=(62, 60)))
    score = replay(engine, Fixture(replace(script, plays=[GIANT, late], lapse=15), seen), {}, 78)[0]
    assert (score.first_difference, score.plays[1].settled) == (None, {"tick": (64, 60)})


OPEN_TICK, OPEN_LEVEL, OPEN_TILE = Open(ticks=(60,)), Open(levels=(12,)), Open(points=((4500, 19500),))
OTHER_OPEN = replace(GIANT, open=Open(ticks=(21,)))  # under the Zap too, so that neither is tried in full


@pytest.mark.parametrize(
    ("wrong", "left_open", "giant", "excused"),
    [
        ({"level": 14}, OPEN_TICK, GIANT, False),
        ({"level": 14}, OPEN_TICK, OTHER_OPEN, False),
        ({"level": 14, "tick": 59}, OPEN_TICK, OTHER_OPEN, False),
        ({"level": 14}, OPEN_TILE, GIANT, False),
        ({"level": 14}, OPEN_LEVEL, GIANT, True),
        ({"level": 14}, replace(OPEN_LEVEL, all_levels=True), GIANT, False),
        ({"tick": 59}, OPEN_TICK, GIANT, False),
        ({"tick": 59}, OPEN_TICK, OTHER_OPEN, True),
        ({"tick": 59}, OPEN_LEVEL, GIANT, False),
        ({"x": 7500}, Open(points=((8500, 19500),)), GIANT, True),
    ],
)
def test_an_open_spell_excuses_only_what_its_value_can_change(
    engine, truth, wrong, left_open, giant, excused
):
    zap = replace(ZAP, **wrong, open=left_open)
    first = run(engine, truth, giant, zap, KNIGHT)[1].first_difference
    assert (first.card, first.cause == "uncertain-play") == ("Giant", excused)


@pytest.mark.parametrize(
    ("wrong", "left_open", "excused"),
    [
        ({"x": 5500}, Open(points=((6500, 9500),)), True),
        ({"x": 5500}, Open(ticks=(65,), levels=(12,)), False),
        ({"tick": 67}, Open(ticks=(62,), levels=(12,)), True),
        ({"tick": 67}, Open(points=((6500, 9500),), levels=(12,)), False),
        ({"level": 13}, Open(ticks=(65,), points=((6500, 9500),)), False),
    ],
)
def test_an_open_troop_excuses_only_what_its_value_can_change(engine, truth, wrong, left_open, excused):
    first = run(engine, truth, GIANT, ZAP, replace(KNIGHT, **wrong, open=left_open))[1].first_difference
    assert (first.card, first.cause == "uncertain-play") == ("Knight", excused)
