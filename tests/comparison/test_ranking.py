"""What `compare`, `sweep` and `bisect` call better, on hand-made battles of 100 frames."""

import pytest

from parity.comparison import bisection, ranking
from parity.comparison.compare import compare
from parity.comparison.ranking import NO_GAIN, Gain
from parity.model.findings import Fault
from parity.model.results import Breakdown, PlayRow
from parity.reports.markdown import comparisons
from parity.scoring.horizon import HORIZON_COUNTS
from tests.comparison.test_gate import diagnosed, off, saved_battle
from tests.small import king, scored, unit

SLIP, CHAOS = [unit(x=off([20]))], [unit(x=off(range(50, 100), 2000))]
SLIP_AND_CHAOS = [unit(x=off([20, *range(50, 100)], 2000))]


@pytest.fixture
def runs(tmp_path):
    def both(before, after, recorded=None, a=None, b=None):
        return tuple(
            saved_battle(tmp_path / name, recorded or [unit()], engine, **facts or {})
            for name, engine, facts in (("before", before, a), ("after", after, b))
        )

    return both


def verdict(pair):
    result = compare(*pair)
    assert result.populations[0].verdict == result.battles[0].verdict
    return result.battles[0].verdict


def test_a_later_first_difference_is_better_however_the_chaos_falls(runs):
    pair = runs(SLIP, CHAOS)
    assert (verdict(pair), verdict(pair[::-1])) == ("better", "worse")
    assert compare(*pair).battles[0].gain == Gain(horizon=30, horizon_past_doubts=30, consequences=-49)
    page = comparisons.comparison(compare(*pair))
    assert all(words in page for words in ("**B is better**", "later: 20 to 50", "B agrees on fewer"))


def test_a_fix_does_not_make_up_for_a_groundless_end_or_for_dropped_units(tmp_path):
    plays = [PlayRow(tick=tick, side=0, card=card, x=0, y=0) for card, tick in (("Giant", 60), ("Witch", 70))]
    kings, late = [king(0), king(1)], [unit(p.card, x=9000, alive=range(p.tick, 100)) for p in plays]

    def standing(knight, others, end=None):
        return ranking.standing(
            scored([unit(), *kings, *late], [knight, *others], plays=plays, end=end), "tick"
        )

    before, mended = standing(*SLIP, [*kings, *late]), unit()
    assert ranking.gain(before, standing(mended, [*kings, late[0]])) > Gain()
    assert ranking.gain(before, standing(mended, kings)).withheld == -1
    assert ranking.gain(before, standing(mended, kings, end=50)).withheld == -1
    fallen = [kings[0], king(1, hp=lambda tick: 4824 if tick < 45 else 10)]
    assert ranking.gain(before, standing(mended, fallen, end=50)).withheld == 0


def test_a_run_stored_without_horizons_gets_them_from_its_pairs(runs):
    pair = runs(SLIP, CHAOS)
    for tally in pair[0].run.battles[0].counts.values():
        tally.all = {name: count for name, count in tally.all.items() if name not in HORIZON_COUNTS}
    assert compare(*pair).battles[0].gain.horizon == 30


def test_a_wrong_set_up_does_not_hide_a_fix(runs):
    pair = runs([*SLIP, king(hp=900)], [*CHAOS, king(hp=900)], [unit(), king()])
    assert verdict(pair) == "better"
    assert "past doubts, later: 20 to 50" in comparisons.comparison(compare(*pair))


def test_the_local_error_decides_before_the_horizon_and_the_consequences(runs):
    assert verdict(runs(SLIP, SLIP_AND_CHAOS, a=diagnosed(5, 4), b=diagnosed(5))) == "better"
    pair = runs(SLIP, CHAOS, a=diagnosed(5), b=diagnosed(500))
    assert verdict(pair) == "worse" and "0.0500 to 5.0000" in comparisons.comparison(compare(*pair))


@pytest.mark.parametrize(
    ("a", "b", "why"),
    [
        (diagnosed(9), {}, "B has none"),
        ({"mistakes": diagnosed(9)["mistakes"]}, diagnosed(1), "A has none"),
        (diagnosed(900) | {"not_corrected": "it crashed"}, diagnosed(1), "it crashed"),
        (diagnosed(9), diagnosed(1, rows=50), "the runs do not cover the same"),
    ],
    ids=["plain", "older", "broken off", "other rows"],
)
def test_a_local_error_that_is_not_like_for_like_decides_nothing(runs, a, b, why):
    pair = runs(SLIP, SLIP_AND_CHAOS, a=a, b=b)
    assert verdict(pair) == "worse" and f"is not compared: {why}" in comparisons.comparison(compare(*pair))


def test_faults_are_gone_smaller_larger_or_new_however_each_run_groups_their_mistakes(runs):
    def facts(sizes):
        mistakes = [diagnosed(size, card=card)["mistakes"][0] for card, size in sizes.items()]
        return diagnosed(*sizes.values()) | {"mistakes": mistakes}

    def faults(*groups):
        said = {"cause": "walking", "summary": "strays", "battles": ["b"], "evidence": ""}
        return [Fault(cards=cards.split(), **said) for cards in groups]

    a = facts({"Bats": 1, "Giant": 8, "Hog": 2, "Miner": 1, "Ram": 1, "Witch": 1})
    b = facts({"Giant": 3, "Hog": 4, "Knight": 5, "Miner": 1, "Ram": 1, "Witch": 1})
    before, after = runs(SLIP, SLIP, a=a, b=b)
    before.run.faults = faults("Bats", "Giant", "Hog", "Miner Ram Witch")
    after.run.faults = faults("Giant", "Hog", "Knight", "Miner", "Ram", "Witch")
    result = compare(before, after)
    assert [(one.change, *one.fault.cards, one.size) for one in result.populations[0].faults] == [
        ("gone", "Bats", (1, 0)),
        ("smaller", "Giant", (8, 3)),
        ("larger", "Hog", (2, 4)),
        ("new", "Knight", (0, 5)),
    ]
    assert "| gone " in comparisons.comparison(result)


def test_a_longer_horizon_does_not_make_up_for_a_failure_or_a_shorter_battle(runs):
    failing = runs(SLIP, [unit(alive=range(60))], b={"failure": Breakdown(60, "panic")})
    assert (verdict(failing), verdict(failing[::-1])) == ("worse", "better")
    assert compare(*runs(SLIP, CHAOS, b={"until": 60})).populations[0].verdict == "mixed"


def test_a_withheld_column_lengthens_no_horizon(runs):
    before, after = [unit(hp=off([20], x=1000))], [unit(hp=None)]
    assert verdict(runs(before, after)) == "same"
    standings = [ranking.standing(scored([unit()], engine), "tick") for engine in (before, after)]
    assert ranking.gain(*standings) == Gain(withheld=-1) < NO_GAIN


def test_a_unit_that_is_dropped_is_worse_than_one_that_is_born_a_tick_early(runs):
    recorded, early = ([king(), unit(alive=range(born, 100))] for born in (30, 29))
    assert verdict(runs(early, [king()], recorded)) == "worse"


def test_runs_are_named_by_what_differs(runs):
    shared = {"a.A": 1}
    assert compare(*runs(SLIP, SLIP)).names == ("run before", "run after")
    pair = runs(SLIP, SLIP, a={"settings": shared}, b={"settings": shared | {"a.B": 2}})
    assert compare(*pair).names == ("no further setting", "a.B=2")
    pair[1].run.signature.overrides, pair[1].run.signature.engine_build = shared, "c"
    assert compare(*pair).names == ("build b", "build c")


def test_the_largest_steps_are_found_without_playing_every_engine():
    steps = {2: Gain(horizon=-1), 19: Gain(horizon=-500), 27: Gain(consequences=-9000)}
    played = bisection.narrowed(
        [0, 1, 2, 4, 8, 16, 32],
        lambda a, b: ranking.total(g for k, g in steps.items() if a < k <= b),
        lambda a, b: (a + b) // 2 if b - a > 1 else None,
    )
    assert {18, 19, 26, 27} <= set(played) and len(played) <= 16


def test_each_set_has_its_battles_up_down_and_at_the_bar(tmp_path):
    def run(name, engines):
        runs = [saved_battle(tmp_path / name, [unit()], engine) for engine in engines.values()]
        for (source, _), one in zip(engines.items(), runs, strict=True):
            one.run.battles[0].source = one.run.battles[0].recording_digest = f"recordings/{source}"
        runs[0].run.battles = [one.run.battles[0] for one in runs]
        return runs[0]

    before = run("before", {"a/1": CHAOS, "a/2": CHAOS, "b/1": [unit()]})
    after = run("after", {"a/1": [unit()], "a/2": CHAOS, "b/1": CHAOS})
    lines = [
        (s.name, s.battles, s.up, s.down, s.at_the_bar) for s in compare(before, after).populations[0].sets
    ]
    assert lines == [("a", 2, 1, 0, (0, 1)), ("b", 1, 0, 1, (1, 0))]
