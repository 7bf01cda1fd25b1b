import json
import re
import shutil

from parity import api
from parity.reports.markdown import bisections
from parity.reports.markdown import blocks as markdown
from tests.conftest import ROOT

SLOW = {"time.SPEED_TO_SUBTILES_PER_TICK": 15}


def compared(a, b):
    return api.compare(a, b).comparison


def test_a_run_compared_with_itself_shows_no_change(real, parity):
    parity("run", "--out", "a", "--set", "formation.LAYOUT=engine_grid")
    assert "**No change**" in parity("compare", "a", "a").stdout
    result = json.loads(parity("compare", "a", "a", "--json").stdout)
    assert (result["changed"], result["outside"], result["signature_changes"]) == (False, [], {})


def test_an_engine_that_only_loads_more_cards_changes_nothing_but_the_population(real, adapter):
    result = compared(api.run(engine=adapter("FewerCards"), settings=SLOW), api.run(settings=SLOW))
    assert (result.changed, result.battles[0].until) == (False, 935)
    assert [(o.run, o.after, o.until, o.recorded) for o in result.outside] == [
        ("b", 935, 1440, 384 + 98 + 13)
    ]


def test_local_errors_are_compared_on_the_ticks_that_both_engines_play(real, adapter):
    fewer, full = api.diagnose(engine=adapter("FewerCards")), api.diagnose()
    assert fewer.run.battles[0].local_error.size > full.run.battles[0].local_error.size
    (change,) = compared(fewer, full).battles
    assert change.verdict == "same" and change.local_error[0] == change.local_error[1]


def test_an_engine_that_ends_battles_early_does_not_come_out_better(real):
    late_fault = {"spawner.DEATH_SPAWN_LAYOUT": "engine_grid_within_radius"}
    result = compared(
        api.run(settings=late_fault), api.run(settings={**late_fault, "match.REGULAR_TIME_S": 40})
    )
    (group,) = result.populations
    assert (result.battles[0].verdict, result.battles[0].divergence) == ("worse", (None, 812))
    assert group.a["recorded"] == group.b["recorded"] and group.b["within_250"] < group.a["within_250"]


def test_real_and_engine_made_battles_stay_apart_and_only_enough_battles_get_an_interval(real, recorded):
    before, after = api.run(real, recorded, settings=SLOW), api.run(real, recorded)
    result = compared(before, after)
    game, made = result.populations
    assert (game.origin, game.interval, made.battles) == ("client", None, 6)
    low, high = made.interval
    assert 0 < low < 100 * (made.b["within_250"] - made.a["within_250"]) / made.a["recorded"] < high
    assert {change.verdict for change in result.battles} == {"newly exact"}
    assert compared(before, after) == result
    assert list(api.compare(before, after).battles()["b_exact"] > 0) == [True] * 7


def test_a_changed_script_is_flagged(real, parity, here):
    parity("run", "--out", "a")
    shutil.copytree(here / "a", here / "b")
    run = json.loads((here / "b" / "run.json").read_text(encoding="utf-8"))
    run["battles"][0]["script_digest"] = "other"
    (here / "b" / "run.json").write_text(json.dumps(run))
    assert "script changed" in parity("compare", "a", "b").stdout


def test_runs_with_nothing_in_common_are_refused(real, recorded, parity):
    parity("run", "--out", "a")
    parity("run", recorded / "seed5-001", "--out", "b")
    assert "share no recording" in parity("compare", "a", "b", status=2).stderr


def test_check_fails_a_loss_by_battle_card_and_tick(real, parity, here):
    parity("check", "--update")
    assert len((here / "parity-baseline.jsonl").read_text().splitlines()) == 2
    assert "PASSED" in parity("check", "--strict").stdout
    failed = parity("check", "--set", "combat.KING_DAMAGE_PERCENT_PER_LEVEL=7", status=1).stdout
    assert "LOSS  sample, " in failed and ", tick " in failed and "hp-exact" in failed
    failed = parity("check", "--set", "match.REGULAR_TIME_S=40", status=1).stdout
    assert all(words in failed for words in ("BattleRam, tick 937", "extra unit-ticks", "diverges earlier"))


def test_check_passes_and_lists_gains_unless_strict(real, parity):
    parity("check", "--update", "--set", "formation.LAYOUT=engine_grid")
    said = parity("check").stdout
    assert "gain  sample, Skeletons" in said and re.search(r"gains [\d,]+ exact, [\d,]+ within-250", said)
    parity("check", "--strict", status=1)


def test_check_diagnoses_a_battle_that_has_changed_and_leaves_its_own_run_the_latest(real):
    api.update_baseline(settings={"formation.LAYOUT": "engine_grid"})
    assert "its local error falls" in api.check().gains[0].what
    assert not api.load().run.diagnosed


def test_check_scores_a_grown_prefix_to_its_old_tick_and_fails_a_shrunken_one(real, parity, adapter):
    parity("check", "--update", "--engine", adapter("FewerCards"))
    assert (
        "plays further"
        in parity("check", "--set", "spawner.DEATH_SPAWN_LAYOUT=engine_grid_within_radius").stdout
    )
    parity("check", "--update")
    assert (
        "BattleRam, tick 936: is no longer played"
        in parity("check", "--engine", adapter("FewerCards"), status=1).stdout
    )


def test_check_fails_when_a_battle_crashes_or_is_gone_and_update_then_loses_nothing(
    real, recorded, parity, adapter, here
):
    parity("check", "--update")
    before = (here / "parity-baseline.jsonl").read_bytes()
    assert "no such buff" in parity("check", "--engine", adapter("Raises"), status=1).stdout
    assert "its recording is gone" in parity("check", recorded / "seed5-001", status=1).stdout
    parity("check", "--update", "--engine", adapter("Raises"), status=2)
    parity("check", "--update", "--baseline", real, status=2)
    assert (here / "parity-baseline.jsonl").read_bytes() == before


def test_a_baseline_of_an_unknown_format_is_refused_by_name(real, parity, here):
    (here / "parity-baseline.jsonl").write_text('{"format": "parity-baseline-7"}\n')
    assert "parity-baseline-7" in parity("check", status=2).stderr


def test_bisect_finds_the_release_that_a_scan_finds(here, releases, parity):
    specs = [releases(version) for version in ("0.1.10", "0.1.25", "0.1.33")] + ["royalesim"]
    battle = min((ROOT / "recordings" / "demo").iterdir())
    halved, scanned = (api.bisect(battle, engines=specs, scan=scan).bisection for scan in (False, True))
    assert halved.first_worse == scanned.first_worse == specs[2]
    assert (halved.steps[0].after, halved.steps[0].engines) == (specs[2], 1)
    assert sum(step.gain.horizon for step in halved.steps) == halved.probes[-1].gain.horizon < 0
    assert f"The largest step is **{markdown.text(specs[2])}**" in bisections.bisection(halved)
    assert halved.settings_changed and all(a != b for a, b in halved.settings_changed.values())
    assert (
        "no worse than the first"
        in parity("bisect", battle, "--engine", "royalesim", "--engine", specs[0]).stdout
    )


def test_withholding_a_column_is_no_improvement_and_conform_says_what_it_could_not_compare(real, adapter):
    result = compared(api.run(engine=adapter("WrongHp")), api.run(engine=adapter("Still")))
    assert (result.changed, result.columns_left_out) == (False, ["hp"])
    assert api.conform(real, engine=adapter("Still"))[0].not_compared == ["hp", "target", "path_n"]


def test_battles_lost_to_a_crash_head_the_comparison_without_the_machines_paths(
    real, recorded, parity, adapter
):
    parity("run", real, recorded / "seed5-001", "--out", "a")
    parity("run", real, recorded / "seed5-001", "--out", "b", "--engine", adapter("Raises"), status=1)
    page = parity("compare", "a", "b").stdout
    assert "B fails on sample" in page.split("##")[0]
    assert "someone" not in page
