"""A cause is named only for an effect that it can produce, and a wrong hit belongs to whoever dealt it."""

import pytest

from parity.diagnosis.divergence import score_with_causes
from parity.model import game
from parity.model.arms import Arms, Fighter, Kit, Weapon, kit_key
from parity.model.results import PlayRow
from parity.model.script import Group, Play, Script
from parity.model.table import OUTSIDER
from parity.scoring.score import Paired
from tests.diagnosis.battles import at, causes, duel, stepping, walk
from tests.small import king, scored, table, unit


def played(card, tick, side=0, **more):
    return PlayRow(tick=tick, side=side, card=card, x=9000, y=9000, **more)


def scripted(recorded, engine, ticks=range(100), rows=(), **facts):
    script = Script(source_format="test", **facts)
    paired = Paired.of(script, table(recorded, ticks), table(engine, ticks))
    return score_with_causes(paired, rows, None)


def knight(pace=60, x=3500, hp=1000, born=10):
    """It deploys for 20 ticks, and then walks."""
    y = stepping(lambda t: pace * (t > born + 20))
    return unit(x=x, y=y, hp=hp, max_hp=hp, state=at(born + 20, 4, 1), alive=range(born, 200))


def test_other_hp_from_the_start_does_not_explain_a_drift():
    assert causes(scored([knight()], [knight(50, hp=1013)], range(200))) == ("set-up", "walking")


def test_other_hp_from_the_start_explains_a_unit_that_outlasts_its_killing_blow():
    spare = king(hp=lambda t: 130 - 100 * (t >= 50) + 920 * (t < 30))
    assert causes(scored([king(hp=at(30, 1000, 80), alive=range(50))], [spare])) == ("set-up", "set-up")


def test_the_set_up_is_listed_once_for_each_kind():
    def battle(extra, late):
        knights = [knight(x=x, hp=1000 + extra) for x in (3500, 6000)]
        giant = unit("Giant", x=9000, y=28000, target=0, state=2, alive=range(80 + late))
        return [king(hp=at(40, 4000 + extra, 3700 + extra), target=3, state=2), *knights, giant]

    result = scored(battle(0, 0), battle(13, 10))
    assert [(d.tick, d.card, d.cause, d.column) for d in result.set_up] == [
        (0, game.KING, "set-up", "hp"),
        (10, "Knight", "set-up", "hp"),
    ]


def test_a_full_hp_that_drains_with_a_lifetime_is_one_difference_of_the_set_up():
    def cannon(full):
        hp = lambda t: full - full * t // 300  # noqa: E731
        return unit("Cannon", y=9000, kind="building", hp=hp, max_hp=full, alive=range(10, 100))

    result = scored([cannon(800)], [cannon(900)])
    assert (result.first_difference.cause, len(result.set_up)) == ("set-up", 1)


@pytest.mark.parametrize("engine", [{"hp": 997}, {"hp": 997, "max_hp": 997}, {"y": 29500}])
def test_how_a_tower_starts_is_set_up(engine):
    result = scored([king()], [king(**engine)])
    assert (result.first_difference.cause, result.set_up) == ("set-up", [result.first_difference])


@pytest.mark.parametrize(("play", "set_up"), [(10, False), (60, True)])
@pytest.mark.parametrize("shown", [range(50, 100), range(100)], ids=["frames begin late", "shown late"])
def test_a_towers_hp_is_set_up_only_if_it_is_seen_before_any_play(play, set_up, shown):
    recorded, engine = [king(alive=range(50, 100))], [king(hp=700, alive=range(50, 100))]
    result = scored(recorded, engine, ticks=shown, plays=[played("Zap", play)])
    assert (result.first_difference.cause == "set-up") == bool(result.set_up) == set_up


def test_a_tower_that_stands_elsewhere_is_missed_for_that_and_not_for_its_target():
    moved = king(y=30500, target=at(20, -1, 1), state=2)
    result = scored([king(), unit(y=9000)], [moved, unit(y=9000)])
    assert causes(result) == ("set-up", "set-up")


@pytest.mark.parametrize("shift", [1, 40, 1000])
def test_a_formation_shifted_on_its_own_tick_is_a_spawn(shift):
    def battle(off):
        group = [unit("Skeletons", x=x + off, y=9000, alive=range(30, 100)) for x in (8500, 9500)]
        struck = unit(side=1, x=9000, y=10200, hp=at(30, 1000, 1000 - 100 * bool(off)))
        return [*group, struck]

    first = scored(battle(0), battle(shift), plays=[played("Skeletons", 30)]).first_difference
    assert (first.cause, first.culprit) == ("spawn", "Skeletons")
    assert f"shifted by ({shift}, 0)" in first.evidence


@pytest.mark.parametrize("tick", [20, 400])
@pytest.mark.parametrize("sign", ["route", "target"])
def test_a_refused_building_that_the_recording_does_not_follow_takes_the_blame(tick, sign):
    drawn = {"target": at(tick, -1, OUTSIDER)} if sign == "target" else {}
    script = {"tracked": [Group(0, "Knight")]} if sign == "route" else {}
    recorded = unit(x=lambda t: 3500 + 30 * max(t - tick, 0), y=16000, **drawn)
    plays = [played("Cannon", 10, side=1, refused="it overlaps")]
    result = scripted([recorded], [unit(y=16000)], range(500), plays, **script)
    assert (*causes(result), result.first_divergence.culprit) == ("refused-play", "refused-play", "Cannon")


def test_a_refused_spell_is_not_blamed_far_from_where_it_fell():
    plays = [played("Zap", 10, side=1, refused="no elixir")]
    assert causes(scored([unit(x=at(20, 3500, 5000), y=16000)], [unit(y=16000)], plays=plays))[0] == "walking"


def test_a_wrong_hit_belongs_to_whoever_dealt_it_and_keeps_the_card_that_it_showed_on():
    weapons = {
        "Musketeer": Weapon("attack", (200,), reach=6000),
        "Golem": Weapon("death", (225,), splash=2000),
    }
    arms = Arms({kit_key(card, "base", 11): Kit({card: Fighter((w,))}) for card, w in weapons.items()})
    plays = [Play(tick=0, side=1, card=card, x=0, y=0) for card in weapons]
    golem = unit("Golem", side=1, y=10500, alive=range(50))
    engine = [*duel(at(50, 1000, 775), range(90)), golem]
    result = scripted([*duel(1000), golem], engine, plays=plays, arms=arms)
    findings = result.first_difference, result.first_divergence
    assert [(found.card, found.culprit) for found in findings] == [("Knight", "Golem")] * 2


def test_a_slow_belongs_to_the_hit_that_brought_it():
    recorded, engine = (duel(at(40, 1000, 900)) for _ in range(2))
    recorded[0].y, engine[0].y = walk(42, since=40), walk()
    first = scored(recorded, engine).first_difference
    assert (first.cause, first.card, first.culprit) == ("status", "Knight", "Musketeer")


def test_the_culprit_is_unknown_when_nothing_tells():
    first = scored([unit()], [unit(hp=at(50, 1000, 800))]).first_difference
    assert (first.cause, first.card, first.culprit) == ("damage", "Knight", "unknown")
