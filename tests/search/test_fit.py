"""`fit` and `explain --mend`: on an engine without snapshots, and on royalesim."""

import json
import tomllib
from pathlib import Path

import pytest

from parity import api
from parity.execution.jobs.pool import Lost
from parity.model.script import Group, Script
from parity.search.boards import RecordedBoards, pieces_on
from tests.conftest import ROOT
from tests.search.conftest import interrupting, plays_so_far
from tests.search.dials import GAME
from tests.small import table, unit

KEYS = ["--keys", "walk.*", "--keys", "turn.*", "--keys", "hp.*"]


def test_fit_finds_each_setting_a_pair_and_a_tie_by_plain_replays(dials):
    dials(GAME)
    result = api.fit()
    assert result.set | {"hp.DECAY": "fast"} == GAME
    assert (result.before.exact_battles, result.after.exact_battles, result.unexplained) == (0, 1, [])
    mends = {step.set.partition("=")[0]: [one.tick for one in step.mends] for step in result.steps}
    assert mends == {"walk.STEP": [41], "turn.READ": [71], "turn.SIDE": [71], "hp.DECAY": [91]}
    (tie,) = ({step.set, *step.tied_with} for step in result.steps if step.tied_with)
    assert tie == {'hp.DECAY="fast"', 'hp.DECAY="quick"'}
    assert "+ walk.STEP=50" in Path(result.log).read_text()


def test_the_block_makes_a_run_exact_and_the_run_says_that_it_was_fitted(dials, here, parity):
    dials(GAME)
    printed = parity("fit", *KEYS, "--set", "idle.I1=1").stdout
    block = printed[printed.index("[fitted]") :]
    assert tomllib.loads(block)["set"].keys() == {*GAME, "idle.I1"}
    assert "under fitted settings" in parity("run", "--set", "walk.STEP=50").stdout
    for tied in ("fast", "quick"):
        assert "under fitted settings" in parity("run", "--set", f"hp.DECAY={tied}").stdout
    assert "fitted" not in parity("run", "--set", "walk.STEP=70").stdout
    (here / ".parity" / "fitted").unlink()  # as on another machine
    with (here / "parity.toml").open("a") as config:
        config.write(block)
    run = api.run()
    assert (run.run.battles[0].first_difference, run.run.signature.fitted) == (None, sorted(GAME))
    page = api.publish()
    for path in (page, page.with_name("README.md"), api.view("one")[0]):
        assert "under fitted settings" in path.read_text(encoding="utf-8")


def test_a_number_is_searched_over_a_range_and_what_no_setting_mends_is_listed(dials, parity):
    dials({"walk.DELAY": 27}, nudge=range(100, 121))
    result = json.loads(parity("fit", *KEYS, "--values", "walk.DELAY=15..30", "--json").stdout)
    assert result["set"] == {"walk.DELAY": 27}
    assert [(m["battle"], m["tick"]) for m in result["unexplained"]] == [("one", 100)]


def test_a_right_engine_gets_no_setting(dials, parity):
    dials({})
    assert "[set]" not in parity("fit").stdout


def test_half_of_the_battles_are_held_out(dials):
    for k in range(6):
        dials({"walk.STEP": 50}, f"b{k}", tick=20 + k)
    held = api.fit(keys=["walk.STEP"]).holdout
    assert (len(held.fitted_on), held.set) == (3, {"walk.STEP": 50})
    assert (held.before.battles, held.before.exact_battles, held.after.exact_battles) == (3, 0, 3)


def test_an_interrupted_fit_gives_its_best_so_far_and_resumes(dials):
    dials(GAME)
    with pytest.raises(KeyboardInterrupt) as interrupt:
        api.fit(project=interrupting("Searching mistakes", after=1))
    assert (interrupt.value.result.set, interrupt.value.result.complete) == ({"walk.STEP": 50}, False)
    at_first = plays_so_far()
    resumed = api.fit()
    to_resume = plays_so_far() - at_first
    assert api.fit(cache=False).set == resumed.set
    assert to_resume < plays_so_far() - at_first - to_resume - 10


def test_mend_names_the_setting_or_says_that_code_is_needed(dials, parity):
    dials({"walk.STEP": 50}, nudge=range(100, 121))
    api.run()
    printed = parity("explain", "one", "--mend").stdout
    assert "--set walk.STEP=50\n      the first difference is on tick 100" in printed
    assert (
        "on tick 100: that one needs code"
        in parity("explain", "one", "--mend", "--set", "walk.STEP=50").stdout
    )


def test_with_snapshots_a_later_mistake_is_mended_and_a_fit_undoes_both_faults(real, engine):
    wrong = {"formation.LAYOUT": "engine_grid", "charge.ACCUMULATOR": "net_move_length"}
    right = {key: engine.ledger[key].value for key in wrong}
    result = api.fit(keys=list(wrong), settings=wrong)
    assert (result.set, result.corrected, result.after.exact_battles) == (right, True, 1)
    mends = {step.set.partition("=")[0]: [one.tick for one in step.mends] for step in result.steps}
    assert 234 in mends["charge.ACCUMULATOR"] and mends["formation.LAYOUT"]


def test_a_given_value_that_the_engine_refuses_is_an_error(dials, parity):
    dials({})
    refusal = parity("fit", "--values", "turn.SIDE=right,broken", status=2).stderr
    assert 'turn.SIDE="broken" cannot be tried' in refusal and "is not written" in refusal


def test_a_held_out_battle_on_which_the_engine_then_fails_has_nothing_exact(dials, monkeypatch):
    dials({"walk.STEP": 70}, "early")
    dials({}, "late", tick=70)
    monkeypatch.setattr("parity.search.battles.Battles.halves", lambda _: (["early"], ["late"]))
    result = api.fit(keys=["walk.STEP"])
    held = result.holdout
    assert (held.set, held.before.exact_battles) == ({"walk.STEP": 70}, 1)
    assert (held.after.battles, held.after.exact, held.after.exact_battles, result.set) == (1, 0, 0, {})


def test_a_search_stops_when_a_helper_dies_and_does_not_take_that_for_an_answer(dials, monkeypatch):
    dials(GAME)
    monkeypatch.setattr("parity.search.battles._answer", lambda job: Lost("its worker process died"))
    with pytest.raises(api.ParityError, match="one could not be searched: its worker process died"):
        api.fit(cache=False)


def test_one_setting_that_mends_every_mistake_is_given_them_all(here):
    result = api.fit(ROOT / "recordings" / "demo" / "seed0-004", keys=["spells.PULSING_AREA_EFFECT"])
    (step,) = result.steps
    assert (len(step.mends), step.mends[0].tick) == (result.before.mistakes, 156)


def test_a_setting_that_spoils_another_battle_is_taken_with_what_puts_that_right(dials):
    both = {"lean.OUT": 5, "lean.BACK": 5}
    dials(both)
    dials(both, "two", tick=30)
    dials(both, "three", tick=31, nudge=range(110, 121))  # in which each of them is seen to spoil things
    assert api.fit(keys="lean.*").set == both


def test_fit_and_mend_find_what_a_sweep_ranks_better_though_it_does_not_mend_the_first_frame(dials):
    dials({"hp.DECAY": "fast"}, since=85, nudge=[85])
    assert api.sweep(keys=["hp.*"]).sweep.results[0].verdict == "better"
    assert api.fit(keys=["hp.*"]).set["hp.DECAY"] in ("fast", "quick")
    api.run()
    found = {(*remedy.set, remedy.whole) for remedy in api.mend("one").remedies}
    assert found == {('hp.DECAY="fast"', False), ('hp.DECAY="quick"', False)}


@pytest.mark.parametrize("followed", ["Knight", None])
def test_a_unit_that_a_recording_does_not_follow_is_not_one_too_many(followed):
    script = Script(source_format="test", tracked=followed and [Group(0, followed)])
    recorded = RecordedBoards(script, table([unit()]))
    assert bool(recorded.wrong(0, pieces_on(table([unit(), unit("Bats", x=9000)]), 0))) == (not followed)
