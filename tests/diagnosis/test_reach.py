"""A cause is named only for an effect that it can produce, and a wrong hit belongs to whoever dealt it."""

import pytest

from parity.diagnosis.divergence import score_with_causes
from parity.model import game
from parity.model.arms import Arms, Fighter, Kit, Weapon, kit_key
from parity.model.results import PlayRow
from parity.model.script import Group, Play, Script
from parity.model.table import OUTSIDER
from parity.scoring.score import Paired
from tests.diagnosis.scenes import at, causes, duel, stepping, walk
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


@pytest.mark.parametrize("birth", [{"x": 3501}, {"hp": 1013}, {"x": 3540, "hp": 1013}])
def test_a_slow_step_is_walking_though_the_unit_is_born_a_little_otherwise(birth):
    result = scored([knight()], [knight(50, **birth)], range(200))
    far = result.first_divergence
    assert (far.cause, far.culprit, far.guess, len(far.chain)) == ("walking", "Knight", True, 1)
    assert result.first_difference.tick == 10
    assert [episode.cause for episode in result.episodes] == ["walking"]


def test_a_unit_born_far_off_stays_a_spawn_whatever_its_pace():
    assert causes(scored([knight()], [knight(50, x=4300)], range(200))) == ("spawn", "spawn")


def test_a_birth_one_unit_off_does_not_explain_a_unit_that_stands():
    assert causes(scored([knight()], [knight(0, x=3501)])) == ("spawn", "walking")


def test_a_birth_one_unit_off_may_explain_a_step_in_another_direction():
    def sets_off(x, heading):
        return unit(x=lambda t: x + heading * max(t - 30, 0), y=9000, alive=range(10, 100))

    assert causes(scored([sets_off(8999, -60)], [sets_off(9000, 60)])) == ("spawn", "spawn")


def test_another_hp_explains_no_later_drift():
    result = scored([unit(hp=at(5, 1000, 900))], [unit(x=lambda t: 3500 + 30 * max(t - 50, 0))])
    assert causes(result) == ("damage", "walking")


def test_the_set_up_is_listed_once_for_each_kind_and_starts_no_chain():
    def battle(extra, late):
        knights = [knight(x=x, hp=1000 + extra) for x in (3500, 6000)]
        giant = unit("Giant", x=9000, y=28000, target=0, state=2, alive=range(80 + late))
        return [king(hp=at(40, 4000 + extra, 3700 + extra), target=3, state=2), *knights, giant]

    result = scored(battle(0, 0), battle(13, 10))
    assert [(d.tick, d.card, d.cause, d.column) for d in result.set_up] == [
        (0, game.KING, "set-up", "hp"),
        (10, "Knight", "set-up", "hp"),
    ]
    assert [link.tick for link in result.first_divergence.chain] == [80]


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
    assert [episode.cause for episode in result.episodes] == ["set-up"]


def test_a_hit_is_not_traced_to_a_tower_that_shoots_a_neighbour_from_afar():
    def battle(wrong):
        tower = king(target=at(20 + wrong, -1, 2), state=2)
        return [*duel(at(40, 1000, 900 - 50 * wrong), range(100 - 50 * wrong)), unit("Giant", y=10500), tower]

    assert {link.card for link in scored(battle(0), battle(1)).first_divergence.chain} == {"Knight"}


@pytest.mark.parametrize("shift", [1, 40, 1000])
def test_a_formation_shifted_on_its_own_tick_is_a_spawn(shift):
    def battle(off):
        group = [unit("Skeletons", x=x + off, y=9000, alive=range(30, 100)) for x in (8500, 9500)]
        struck = unit(side=1, x=9000, y=10200, hp=at(30, 1000, 1000 - 100 * bool(off)))
        return [*group, struck]

    first = scored(battle(0), battle(shift), plays=[played("Skeletons", 30)]).first_difference
    assert (first.cause, first.culprit) == ("spawn", "Skeletons")
    assert f"shifted by ({shift}, 0)" in first.evidence


def test_a_play_that_lands_a_tile_off_was_not_pushed_there():
    def battle(off):
        beside = unit(x=at(10, 8000, 8000 + off // 10), y=9000)
        return [beside, unit("Giant", x=9000 + off, y=9000, alive=range(30, 100))]

    far = scored(battle(0), battle(1100), plays=[played("Giant", 30)]).first_divergence
    assert (far.cause, far.culprit, len(far.chain)) == ("spawn", "Giant", 1)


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


def test_a_route_to_another_tower_belongs_to_the_fall_of_the_first():
    def battle(falls):
        tower = unit(game.PRINCESS, side=1, y=25500, kind="building", alive=range(50 if falls else 400))
        x = lambda t: 3500 + 20 * falls * max(t - 320, 0)  # noqa: E731
        return [tower, unit("Archer", x=x, y=2000, path_n=at(320, 0, 40 + 7 * falls), alive=range(300, 400))]

    (episode,) = scored(battle(0), battle(1), range(400)).episodes
    assert (episode.start, episode.card, episode.guess, episode.lost) == (50, game.PRINCESS, True, 67)


def test_only_the_first_differences_own_drift_is_no_guess():
    drifting = [unit(y=walk(30, since=20)), unit("Giant", x=15000, y=walk(30, since=60))]
    result = scored([unit(), unit("Giant", x=15000)], drifting)
    assert not result.first_divergence.guess
    assert [episode.guess for episode in result.episodes] == [False, True]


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
    findings = result.first_difference, result.first_divergence, *result.episodes
    assert [(found.card, found.culprit) for found in findings] == [("Knight", "Golem")] * 3


def test_a_slow_belongs_to_the_hit_that_brought_it():
    recorded, engine = (duel(at(40, 1000, 900)) for _ in range(2))
    recorded[0].y, engine[0].y = walk(42, since=40), walk()
    first = scored(recorded, engine).first_difference
    assert (first.cause, first.card, first.culprit) == ("status", "Knight", "Musketeer")


def test_the_culprit_is_unknown_when_nothing_tells():
    first = scored([unit()], [unit(hp=at(50, 1000, 800))]).first_difference
    assert (first.cause, first.card, first.culprit) == ("damage", "Knight", "unknown")
