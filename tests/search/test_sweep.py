"""`sweep`: on an engine without snapshots, and on royalesim."""

import json
from pathlib import Path

import pytest

from parity import api
from parity.execution.jobs import correction
from parity.execution.options import assignment, parse_settings
from tests.known import FAULTS
from tests.search.conftest import interrupting, plays_so_far


def test_a_sweep_plays_only_the_values_that_act(dials):
    dials({"walk.STEP": 60, "hp.DECAY": "fast"})
    dials({}, "other", tick=60)
    result = api.sweep().sweep
    told = {t.set: (t.verdict, t.horizon, t.unplayed) for t in result.results if t.distinguishable}
    assert told == {
        'hp.DECAY="fast"': ("better", 30, 0),
        'hp.DECAY="quick"': ("better", 30, 0),
        "walk.STEP=50": ("worse", -90, 0),
        "walk.STEP=70": ("worse", -90, 0),
        "lean.OUT=5": ("worse", -70, 0),
        "lean.BACK=5": ("worse", -30, 0),
        "lean.BACK=9": ("worse", -30, 0),
    }
    assert (len(result.indistinguishable), [r.set for r in result.refused]) == (70, ['turn.SIDE="broken"'])
    assert plays_so_far() < len(result.results) * 2


def test_a_value_whose_diagnosis_fails_is_listed_with_why_and_not_ranked(dials, monkeypatch):
    dials({"walk.STEP": 50}, tick=23)
    correct = correction._correct

    def exhausted(job, trail):
        if job.settings.get("walk.STEP") == 50:
            raise MemoryError
        return correct(job, trail)

    monkeypatch.setattr(correction, "_correct", exhausted)
    result = api.sweep(values={"walk.STEP": [50, 70]}).sweep
    assert [trial.set for trial in result.results] == ["walk.STEP=70"]
    assert "MemoryError" in str(result.refused)


def test_an_interrupted_sweep_keeps_what_it_found_in_a_file(dials):
    dials({"walk.STEP": 50})
    dials({"walk.STEP": 50}, "two", tick=21)
    dials({"walk.STEP": 50}, "three", tick=22)
    with pytest.raises(KeyboardInterrupt) as interrupt:
        api.sweep(keys=["walk.*"], project=interrupting("Playing those that act", after=1))
    kept = json.loads(Path(interrupt.value.result.file).read_text())
    assert (kept["complete"], kept["results"][0]["set"], kept["indistinguishable"]) == (
        False,
        "walk.STEP=50",
        [],
    )


def test_a_sweep_stops_a_value_that_keeps_being_worse_and_no_other(dials):
    for k in range(5):
        dials({"hp.DECAY": "fast"} if k > 1 else {}, f"b{k}", tick=20 - 8 * (k > 1) + k)
    told = {
        t.set: (t.verdict, t.better, t.worse, t.unplayed)
        for t in api.sweep(keys=["walk.*", "hp.*"]).sweep.results
    }
    assert (told["walk.STEP=50"], told['hp.DECAY="fast"']) == (("worse", 0, 4, 1), ("better", 3, 2, 0))


def test_a_sweep_sees_two_values_that_undo_each_other(dials):
    dials({}, tick=30)
    assert [t.verdict for t in api.sweep(keys=["lean.*"]).sweep.results] == ["worse"] * 3


def test_a_sweep_judges_a_mend_behind_the_first_difference_as_compare_does(real, engine):
    wrong = {"formation.LAYOUT": "engine_grid", "spawner.DEATH_SPAWN_LAYOUT": "engine_grid_within_radius"}
    key, right = "spawner.DEATH_SPAWN_LAYOUT", engine.ledger["spawner.DEATH_SPAWN_LAYOUT"].value
    (trial,) = api.sweep(values={key: [right]}, settings=wrong).sweep.results
    runs = (api.diagnose(settings=given) for given in (wrong, wrong | {key: right}))
    gain = api.compare(*runs).comparison.battles[0].gain
    assert (trial.verdict, trial.horizon, trial.gain) == ("better", 0, gain.consequences)
    assert trial.local_error == gain.local_error > 0


@pytest.mark.parametrize(
    "fault",
    [f for f in FAULTS if f.set.startswith(("charge.MULT", "formation", "match.KING_ACTIVATE_TIME_MS=0"))],
    ids=lambda fault: fault.set,
)
def test_a_sweep_of_a_faults_setting_ranks_the_right_value_first(real, engine, fault):
    settings = parse_settings([fault.set])
    (key,) = settings
    best, *rest = api.sweep(keys=[key], settings=settings).sweep.results
    assert (best.set, best.exact) == (assignment(key, engine.ledger[key].value), True)
    assert best.gain > max([0, *(trial.gain for trial in rest)])


def test_a_sweep_lists_what_is_refused_and_what_nothing_tells_apart(real, parity):
    result = json.loads(
        parity("sweep", "--keys", "knockback.[DS]*", "--keys", "economy.OMIT*", "--json").stdout
    )
    assert any("DISPLACEMENT_LAW" in refusal["set"] for refusal in result["refused"])
    guessed = [trial["status"] in ("guess", "hypothesis") for trial in result["indistinguishable"]]
    assert guessed and guessed == sorted(guessed, reverse=True)
    assert result["unmeasurable"] == ["economy.OMIT_FROM_STARTING_HAND"]


def test_a_sweep_of_explicit_values_is_tested_on_the_other_half(dials, parity):
    for k in range(6):
        dials({"walk.STEP": 50}, f"b{k}", tick=20 + k)
    words = "sweep", "--keys", "walk.STEP", "--values", "50,60"
    result = json.loads(parity(*words, "--json").stdout)
    held = result["holdout"]
    assert result["results"][0]["set"] == held["set"] == "walk.STEP=50"
    assert held["battles"] == [3, 3] and held["chosen_on"] + held["gain"] == result["results"][0]["gain"] > 0
    assert "on the other 3" in parity(*words).stdout


def test_a_sweep_of_the_card_table_plays_fixtures_pinned_to_each(real, here):
    result = api.sweep(keys=["cards.CARD_TABLE"]).sweep
    assert (len(result.results), len(result.refused)) == (2, 1)
    assert (here / "fixtures" / "15bb4e60e69d05f3" / "sample").is_dir()
