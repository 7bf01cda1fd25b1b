import pytest

from parity.model.results import PlayRow
from tests.diagnosis.battles import at, causes, duel, walk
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
    assert life(result)["alive_mismatch"] == frames


def test_a_divergence_has_its_onset_where_its_own_drift_passes_250():
    result = scored([unit()], [unit(x=lambda t: 3500 + 400 * (t == 20), y=walk(50, since=40))], range(200))
    far = result.first_divergence
    assert (result.first_difference.tick, far.onset, far.tick, far.guess) == (20, 66, 141, False)


def test_a_tower_that_falls_on_one_side_is_a_divergence():
    assert scored([king(alive=range(50))], [king()]).first_divergence.card == "KingTower"


def test_a_divergence_on_another_unit_has_the_first_mistakes_cause_as_a_guess():
    recorded = duel(at(50, 1000, 100), range(70), target=at(20, -1, 0))
    engine = duel(at(60, 1000, 100), range(80), target=at(30, -1, 0))
    far = scored(recorded, engine).first_divergence
    assert (far.tick, far.card, far.cause, far.culprit, far.guess) == (
        70,
        "Knight",
        "targeting",
        "Musketeer",
        True,
    )


def test_on_a_tie_the_death_explains_the_change_of_target():
    result = scored(duel(1000), duel(1000, range(50), target=at(50, 0, -1)))
    assert (result.first_difference.card, result.first_difference.column) == ("Knight", "presence")


@pytest.mark.parametrize(
    ("turn", "words"),
    [(lambda x, y: (x, -y), "mirrored front to back"), (lambda x, y: (-y, x), "turned by 90 degrees")],
)
def test_a_formation_turned_or_mirrored_is_said_to_be(turn, words):
    shape = [(0, 900), (-1500, -450), (1500, -450)]
    recorded, engine = (
        [unit("Skeletons", x=9000 + x, y=9000 + y, alive=range(10, 100)) for x, y in points]
        for points in (shape, [turn(*point) for point in shape])
    )
    first = scored(recorded, engine).first_difference
    assert first.cause == "spawn" and words in first.evidence


@pytest.mark.parametrize(("flaw", "cause"), [("refused", "refused-play"), ("uncertain", "uncertain-play")])
def test_a_refused_or_uncertain_play_takes_the_blame_for_its_own_units_only(flaw, cause):
    plays = [PlayRow(tick=30, side=0, card="Knight", x=3500, y=8500, **{flaw: "why"})]
    other = unit("Giant", x=15000, y=walk(0, since=60))
    result = scored([unit(alive=range(30, 100)), unit("Giant", x=15000)], [other], plays=plays)
    assert result.first_difference.cause == cause
    assert scored([unit("Giant", x=15000)], [other], plays=plays).first_difference.cause == "walking"
    tally = result.counts["life"]
    assert (tally.certain["unit_ticks"], tally.after_refusal) == (
        (30, 0) if flaw == "uncertain" else (170, 140)
    )


def test_on_a_tie_a_throw_explains_the_push_that_it_gives():
    def battle(thrown):
        struck = unit(
            "Wizard", y=walk(0), x=at(40, 4400, 4400 - 200 * thrown), knockback=at(40, 0, 5 * thrown)
        )
        return [unit(y=walk(0), x=at(40, 3500, 3500 - 1100 * thrown)), struck]

    result = scored(battle(0), battle(1))
    assert (causes(result), result.first_difference.card) == (("knockback", "knockback"), "Wizard")
