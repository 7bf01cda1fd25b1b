import pytest

from parity.model.results import add_counts
from parity.scoring.columns import COLUMNS, percent
from tests.small import king, life, scored, tick, unit


def shown(counts):
    return {column.title: column.show(counts) for column in COLUMNS}


def test_royalesims_published_row_comes_out_of_its_counts():
    counts = {
        **dict.fromkeys(("unit_ticks", "hp_ticks", "target_ticks", "path_ticks"), 271_384),
        **{"within_250": 134_331, "within_500": 169_366, "within_1000": 203_158, "hp_exact": 215_520},
        **{"target_raw": 100_634, "path_n": 134_301, "alive_mismatch": 28_601, "missing": 1_287, "extra": 83},
        **{"walk_ticks": 141_002, "walk_within_250": 73_318, "walk_within_20": 43_334},
    }
    titles = [
        "≤250",
        "≤500",
        "≤1000",
        "hp exact",
        "raw target",
        "path n",
        "one-sided",
        "walk ≤250",
        "walk ≤20",
    ]
    assert (
        " ".join(shown(counts)[t] for t in titles) == "49.4% 62.4% 74.8% 79.4% 37.0% 49.4% 11.0% 51.9% 30.7%"
    )


def test_percentages_round_down_and_nothing_is_not_zero():
    assert [percent(*pair) for pair in ((99_999, 100_000), (7, 7), (0, 7), (0, 0))] == [
        "99.9%",
        "100.0%",
        "0.0%",
        "n/a",
    ]


@pytest.mark.parametrize(("dx", "dy", "near"), [(250, 0, 100), (251, 0, 0), (250, 22, 100), (250, 23, 0)])
def test_distance_is_the_integer_square_root(dx, dy, near):
    assert life(scored([unit(x=0, y=0)], [unit(x=dx, y=dy)]))["within_250"] == near


@pytest.mark.parametrize("silent", ["recording", "engine"])
def test_a_column_that_one_side_lacks_is_not_applicable(silent):
    bare = [
        unit(hp=None, target=None, path_n=None, state=None),
        unit("Giant", hp=None, target=None, path_n=None, state=None),
    ]
    row = shown(life(scored(*([bare, [unit()]] if silent == "recording" else [[unit()], bare]))))
    assert [row[t] for t in ("exact", "hp exact", "target", "path n", "≤250 moving")] == [
        "50.0%",
        *["n/a"] * 3,
        "n/a" if silent == "recording" else "50.0%",
    ]


def test_an_unread_value_leaves_numerator_and_denominator():
    counts = life(scored([unit(hp=lambda t: None if t < 30 else 1000)], [unit()]))
    assert (counts["hp_exact"], counts["hp_ticks"], counts["agree"]) == (70, 70, 100)


def test_a_tower_as_a_goal_agrees_with_none_but_one_under_attack_does_not():
    counts = life(scored([unit(target=1, state=lambda t: 1 if t < 60 else 2), king()], [unit(), king()]))
    assert (counts["target"], counts["target_raw"], counts["walk_ticks"]) == (60, 0, 60)


def test_a_target_that_has_just_died_agrees_with_none():
    victim = unit("Giant", side=1, alive=range(50))
    result = scored(
        [unit(target=lambda t: 1 if t <= 50 else -1), victim],
        [unit(target=lambda t: 1 if t < 50 else -1), victim],
    )
    assert (life(result)["target"], life(result)["target_raw"], result.first_difference) == (150, 149, None)


@pytest.mark.parametrize("state", [lambda t: 4 if t < 20 else 1, 4, None], ids=["late", "always", "none"])
def test_moving_goes_by_the_recorded_state_whatever_the_engine_reports(state):
    astray = unit(x=lambda t: 3500 + 1000 * (t >= 70), state=state)
    counts = life(scored([unit(state=lambda t: 11 if t < 10 else 1)], [astray]))
    assert (counts["moving_ticks"], counts["moving_within_250"]) == (90, 60)


@pytest.mark.parametrize(("name", "title"), [("hp", "hp exact"), ("target", "target"), ("path_n", "path n")])
def test_a_value_left_out_for_some_units_or_some_battles_is_wrong(name, title):
    knight, giant, silent = unit(), unit("Giant"), unit("Giant", **{name: None})
    result = scored([knight, giant], [knight, silent])
    assert (shown(life(result))[title], life(result)["agree"]) == ("50.0%", 100)
    assert (result.first_difference.card, result.first_difference.column) == ("Giant", name)
    apart = add_counts([life(scored([knight], [knight])), life(scored([giant], [silent]))])
    assert shown(apart)[title] == "50.0%"
    assert shown(life(scored([knight], [knight, silent])))[title] == "50.0%"


def test_a_building_need_not_say_that_it_has_no_route():
    assert scored([unit(), king()], [unit(), king(path_n=None)]).first_difference is None


def test_frames_with_nothing_on_one_side_or_on_both():
    assert tick(scored([unit(alive=range(40))], []))["missing"] == 40
    assert shown(tick(scored([unit(alive=range(40))], [])))["hp exact"] == "0.0%"
    assert tick(scored([], [unit(alive=range(40))]))["extra"] == 40
    assert shown(tick(scored([], [])))["≤250"] == "n/a"
