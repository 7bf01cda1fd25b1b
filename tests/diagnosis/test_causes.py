"""Each sign in the tables, in a battle that shows little else."""

import pytest

from parity.model.results import PlayRow
from tests.diagnosis.test_divergence import at, causes, duel, walk
from tests.small import king, scored, unit


def cause(recorded, engine, **options):
    return scored(recorded, engine, **options).first_difference.cause


def stepping(steps):
    return lambda t: 8000 + sum(steps(k) for k in range(1, t + 1))


def every(period, amount, first, hp=2000):
    return lambda t: hp - amount * max(0, (t - first) // period + 1)


@pytest.mark.parametrize(
    ("pace", "named"), [(42, "status"), (30, "status"), (78, "status"), (120, "walking")]
)
def test_a_recorded_pace_is_read_against_the_units_own(pace, named):
    assert cause([unit(y=walk(pace, since=40))], [unit()]) == named


def test_a_unit_that_is_slower_from_its_first_step_walks_wrongly():
    assert causes(scored([unit()], [unit(y=walk(45))])) == ("walking", "walking")


def test_a_charge_under_a_slow_is_still_a_charge():
    slowed = stepping(lambda t: 60 if t < 20 else 42)
    charging = stepping(lambda t: 60 if t < 20 else 42 if t < 50 else 84)
    assert cause([unit(y=charging)], [unit(y=slowed, buffs=at(20, 0, 1))]) == "walking"


def test_a_slide_to_rest_is_a_knockback_though_no_hit_shows():
    slide = stepping(lambda t: max(150 - 25 * (t - 40), 0) if t >= 40 else 0)
    assert cause([unit(y=slide)], [unit(y=8000)]) == "knockback"


def test_a_turn_off_an_unchanged_route_is_contact_with_something_unseen():
    route = {"route": 700, "goal": 1700, "path_n": 9}
    turned = unit(x=lambda t: 3500 + 36 * max(t - 40, 0), y=walk(48, since=40), **route)
    assert cause([turned], [unit(**route)]) == "contact"


@pytest.mark.parametrize(
    ("goal", "nodes", "named"), [(30 * 36 + 7, 1, "walking"), (58 * 36 + 18, 30, "targeting")]
)
def test_a_route_that_ends_at_the_river_is_a_jump_and_one_that_ends_elsewhere_another_target(
    goal, nodes, named
):
    usual = {"goal": 48 * 36 + 7, "path_n": 20}
    other = {"goal": at(40, usual["goal"], goal), "path_n": at(40, 20, nodes)}
    assert cause([unit(**other), king()], [unit(**usual), king()]) == named


def test_a_hit_is_put_down_to_the_attacker_that_deals_that_much():
    def battle(late):
        hp = lambda t: 2000 - 200 * (t >= 20) - 200 * (t >= 60 + late)  # noqa: E731
        archer = unit("Archer", side=1, x=6000, y=14000, target=at(50, -1, 0), state=at(50, 1, 2))
        return [*duel(hp), archer]

    assert "takes 200 from Musketeer" in scored(battle(0), battle(3)).first_difference.evidence


@pytest.mark.parametrize(("full", "named"), [(500, "damage"), (3000, "death")])
def test_a_unit_that_goes_under_attack_is_killed_only_if_its_attacker_could_do_it(full, named):
    hp = at(20, full, full - 200)
    assert cause(duel(hp, range(30)), duel(hp)) == named


@pytest.mark.parametrize(("since", "named"), [(10, "damage"), (45, "death")])
def test_an_attacker_that_goes_is_hit_back_only_if_it_has_outlived_its_attacks(since, named):
    def battle(alive):
        return [
            unit("Bats", y=9000, target=1, state=at(since, 1, 2), alive=alive),
            unit("Giant", side=1, y=10000),
        ]

    assert cause(battle(range(50)), battle(range(100))) == named


def test_a_pull_that_begins_a_tick_early_is_the_timing_of_the_hook():
    recorded, engine = ([unit(y=stepping(lambda t, k=k: 450 if k <= t < 50 else 60))] for k in (40, 41))
    assert cause(recorded, engine) == "attack-timing"


def test_a_hit_that_comes_with_a_landing_on_one_side_only_is_damage():
    lander = unit("ElectroWizard", side=1, y=10500, state=at(70, 4, 1), alive=range(50, 100))
    found = scored([*duel(at(50, 1000, 800)), lander], [*duel(1000), lander]).first_difference
    assert (found.cause, found.evidence.endswith("as ElectroWizard lands beside it")) == ("damage", True)


@pytest.mark.parametrize(
    ("played", "late", "named"), [(10, 8, "attack-timing"), (10, 1, "spawn"), (50, 8, "spawn")]
)
def test_a_unit_that_its_spell_brings_late_is_a_late_landing(played, late, named):
    plays = [PlayRow(tick=played, side=0, card="GoblinBarrel", x=3500, y=8500)]
    recorded, engine = ([unit("GoblinBarrel", y=9000, alive=range(50 + k, 100))] for k in (0, late))
    assert cause(recorded, engine, plays=plays) == named


def test_what_rises_on_one_side_from_a_death_on_both_is_a_status():
    victim, hog = unit(y=9000, alive=range(50)), unit("WitchMother", side=1, y=9000, alive=range(50, 100))
    assert cause([victim, hog], [victim]) == "status"


def test_a_played_unit_that_is_late_where_an_enemy_dies_is_a_spawn():
    victim, plays = (
        unit("Bats", side=1, y=9000, alive=range(30)),
        [PlayRow(tick=30, side=0, card="Knight", x=3500, y=9000)],
    )
    assert (
        cause(*([victim, unit(y=9000, alive=range(born, 100))] for born in (30, 45)), plays=plays) == "spawn"
    )


def test_a_living_target_dropped_in_mid_attack_is_a_stun():
    assert cause(duel(1000, target=at(50, 0, -1)), duel(1000)) == "status"
    assert cause(duel(1000, target=at(50, 0, -1), state=at(50, 2, 1)), duel(1000)) == "targeting"


def test_a_doomed_target_dropped_a_tick_early_is_the_timing_of_the_shot():
    recorded, engine = (
        duel(100, range(60 + k), target=at(50 + k, 0, -1), state=at(50 + k, 2, 0)) for k in (0, 1)
    )
    assert cause(recorded, engine) == "attack-timing"


def test_a_target_that_a_buff_hides_a_tick_apart_is_a_status():
    recorded, engine = (duel(1000, target=at(50 + k, 0, -1), state=at(50 + k, 2, 0)) for k in (0, 1))
    assert cause(recorded, engine) == "targeting"
    engine[0].more["buffs"] = at(51, 0, 1)
    assert cause(recorded, engine) == "status"


def test_a_death_is_traced_past_the_target_that_it_makes_its_attacker_drop():
    def battle(late):
        target = lambda t: 0 if 20 + late <= t < 70 + late else -1  # noqa: E731
        return duel(
            every(20, 400, 30 + late, 1000),
            range(70 + late),
            target=target,
            state=lambda t: 2 + 2 * target(t),
        )

    far = scored(battle(0), battle(5)).first_divergence
    assert (far.tick, far.chain[0].tick, far.cause) == (70, 20, "targeting")


def test_hits_out_of_step_in_one_fight_are_one_chain():
    recorded, engine = (duel(every(20, 400, 30 + k, 1000), range(70 + k)) for k in (0, 5))
    far = scored(recorded, engine).first_divergence
    assert (far.cause, [link.tick for link in far.chain]) == ("attack-timing", [30, 50, 70])


@pytest.mark.parametrize("state", [1, 2])
def test_an_enemy_that_was_once_a_little_off_is_not_blamed_for_a_death(state):
    foe = {"state": state, "target": 0 if state == 2 else -1}
    blip = duel(100, range(80), x=lambda t: 3500 + (t == 20), **foe)
    far = scored(duel(100, range(90), **foe), blip).first_divergence
    assert [link.tick for link in far.chain] == [80]


def test_a_long_chain_of_ties_is_followed_to_its_start():
    def crowd(off):
        return [unit(f"C{k}", x=lambda t, k=k: 3000 + 100 * k + off(t, k), y=9000) for k in range(4)]

    flickering = crowd(lambda t, k: (t + k) % 2 + 2000 * ((t, k) == (599, 0)))
    assert scored(crowd(lambda t, k: 0), flickering, range(600)).first_divergence.chain[0].tick == 0


def test_on_a_tie_a_throw_explains_the_push_that_it_gives():
    def battle(thrown):
        struck = unit(
            "Wizard", y=walk(0), x=at(40, 4400, 4400 - 200 * thrown), knockback=at(40, 0, 5 * thrown)
        )
        return [unit(y=walk(0), x=at(40, 3500, 3500 - 1100 * thrown)), struck]

    result = scored(battle(0), battle(1))
    assert (causes(result), result.first_difference.card) == (("knockback", "knockback"), "Wizard")
