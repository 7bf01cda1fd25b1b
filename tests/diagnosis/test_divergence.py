import pytest

from parity.model.results import PlayRow
from tests.diagnosis.scenes import at, causes, duel, every, walk
from tests.small import king, life, scored, unit


@pytest.mark.parametrize("shift", [10, -10])
def test_a_unit_spawned_late_or_early_is_a_spawn(shift):
    result = scored([unit(alive=range(30, 100))], [unit(alive=range(30 + shift, 100))])
    assert causes(result) == ("spawn", "spawn")
    assert (result.first_divergence.tick, life(result)["alive_mismatch"]) == (min(30, 30 + shift), 10)


@pytest.mark.parametrize("tick", [0, 99])
def test_a_difference_on_only_the_first_or_the_last_frame_is_found(tick):
    result = scored([unit()], [unit(x=lambda t: 3500 + 2000 * (t == tick))])
    assert (result.first_difference.tick, result.first_divergence.tick, life(result)["exact"]) == (
        tick,
        tick,
        99,
    )


def test_a_split_inside_a_gap_is_dated_on_the_frame_after_it():
    ticks = [*range(40), *range(52, 100)]
    assert scored([unit()], [unit(y=walk(50, since=45))], ticks).first_difference.tick == 52


def test_an_engine_one_tick_behind_is_near_but_never_exact():
    result = scored([unit()], [unit(y=lambda t: 8000 + 60 * (t - 1))])
    assert (life(result)["within_250"], life(result)["exact"], life(result)["walk_within_20"]) == (100, 0, 0)


@pytest.mark.parametrize(("frames", "diverges"), [(2, None), (3, 40)])
def test_a_unit_that_vanishes_and_comes_back_diverges_from_three_frames(frames, diverges):
    result = scored([unit()], [unit(alive=set(range(100)) - set(range(40, 40 + frames)))])
    assert (result.first_divergence and result.first_divergence.tick) == diverges
    assert (life(result)["alive_mismatch"], result.episodes[0].healed) == (frames, True)


def test_a_blip_that_healed_is_not_blamed_for_a_later_drift():
    result = scored([unit()], [unit(x=lambda t: 3500 + 400 * (t == 20), y=walk(50, since=40))], range(200))
    far = result.first_divergence
    assert (result.first_difference.tick, far.chain[0].tick, far.onset, far.tick) == (20, 41, 66, 141)
    assert (far.cause, far.evidence) == (
        "walking",
        "Knight steps 50 a tick; the recording steps 60",
    )
    assert [(e.start, e.end, e.healed, e.lost) for e in result.episodes] == [
        (20, 20, True, 1),
        (41, 199, False, 134),
    ]


def test_a_tower_that_falls_on_one_side_is_a_divergence():
    assert scored([king(alive=range(50))], [king()]).first_divergence.card == "KingTower"


def test_a_divergence_is_traced_back_through_what_hit_it():
    recorded = duel(at(50, 1000, 100), range(70), target=at(20, -1, 0))
    engine = duel(at(60, 1000, 100), range(80), target=at(30, -1, 0))
    far = scored(recorded, engine).first_divergence
    assert (far.tick, far.card, far.cause) == (70, "Knight", "targeting")
    assert [(link.tick, link.card, link.through) for link in far.chain] == [
        (20, "Musketeer", ""),
        (70, "Knight", "hits"),
    ]


def test_on_a_tie_the_death_explains_the_change_of_target():
    result = scored(duel(1000), duel(1000, range(50), target=at(50, 0, -1)))
    assert (result.first_difference.card, result.first_difference.column) == ("Knight", "presence")


@pytest.mark.parametrize(
    ("turn", "words"),
    [(lambda x, y: (x, -y), "mirrored front to back"), (lambda x, y: (-y, x), "turned by 90 degrees")],
)
def test_a_formation_turned_or_mirrored_is_one_episode(turn, words):
    shape = [(0, 900), (-1500, -450), (1500, -450)]
    recorded, engine = (
        [unit("Skeletons", x=9000 + x, y=9000 + y, alive=range(10, 100)) for x, y in points]
        for points in (shape, [turn(*point) for point in shape])
    )
    (episode,) = scored(recorded, engine).episodes
    assert (episode.cause, episode.lost) == ("spawn", 270)
    assert words in episode.evidence


@pytest.mark.parametrize(("flaw", "cause"), [("refused", "refused-play"), ("uncertain", "uncertain-play")])
def test_a_refused_or_uncertain_play_takes_the_blame_for_its_own_units_only(flaw, cause):
    plays = [PlayRow(tick=30, side=0, card="Knight", x=3500, y=8500, **{flaw: "why"})]
    other = unit("Giant", x=15000, y=walk(0, since=60))
    result = scored([unit(alive=range(30, 100)), unit("Giant", x=15000)], [other], plays=plays)
    assert [episode.cause for episode in result.episodes] == [cause, "walking"]
    tally = result.counts["life"]
    assert (tally.certain["unit_ticks"], tally.after_refusal) == (
        (30, 0) if flaw == "uncertain" else (170, 140)
    )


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
    assert (far.cause, [link.tick for link in far.chain]) == ("attack-timing", [30, 70])


@pytest.mark.parametrize("state", [1, 2])
def test_an_enemy_that_was_once_a_little_off_is_not_blamed_for_a_death(state):
    foe = {"state": state, "target": 0 if state == 2 else -1}
    blip = duel(100, range(80), x=lambda t: 3500 + (t == 20), **foe)
    far = scored(duel(100, range(90), **foe), blip).first_divergence
    assert [link.tick for link in far.chain] == [80]


def test_a_long_chain_of_ties_is_followed_to_its_start():
    def crowd(off):
        return [unit(f"C{k}", x=lambda t, k=k: 3000 + 100 * k + off(t, k), y=9000) for k in range(4)]

    flickering = crowd(lambda t, k: 5 * ((t + k) % 2) + 2000 * ((t, k) == (599, 0)))
    assert scored(crowd(lambda t, k: 0), flickering, range(600)).first_divergence.chain[0].tick <= 1


def test_on_a_tie_a_throw_explains_the_push_that_it_gives():
    def battle(thrown):
        struck = unit(
            "Wizard", y=walk(0), x=at(40, 4400, 4400 - 200 * thrown), knockback=at(40, 0, 5 * thrown)
        )
        return [unit(y=walk(0), x=at(40, 3500, 3500 - 1100 * thrown)), struck]

    result = scored(battle(0), battle(1))
    assert (causes(result), result.first_difference.card) == (("knockback", "knockback"), "Wizard")
