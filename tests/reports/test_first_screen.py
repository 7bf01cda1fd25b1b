"""What a newcomer meets: the report's opening, the terminal's last lines, and `explain` on what they name."""

import datetime
import json
import re
import shlex
import shutil

import pytest
from msgspec import structs

from parity import api
from parity.model.findings import Fault, Measurement
from parity.reports.commands import explain_at
from parity.reports.markdown import blocks as markdown
from parity.reports.markdown.report import MOST_BATTLES, render
from parity.reports.notes import said_once
from parity.reports.terminal import diagnosis, summary
from tests.frozen.test_frozen import FIRST
from tests.small import edit_json

SLOW = "time.SPEED_TO_SUBTILES_PER_TICK=17"


@pytest.fixture(scope="module")
def diagnosed(recorded, cache, tmp_path_factory):
    """One battle under a wrong walking speed, which makes a mistake of each unit that walks."""
    project = api.Project(tmp_path_factory.mktemp("diagnosed"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PARITY_CACHE", str(cache))
        settings = {"time.SPEED_TO_SUBTILES_PER_TICK": 17}
        return api.diagnose(recorded / "seed5-001", settings=settings, jobs=1, project=project)


def pages(run):
    found = render(run, "Parity report", "report.md")
    return found["report.md"].decode(), found["report.tables.md"].decode()


def explained(parity, result, *options, status=0):
    return parity("explain", "seed5-001", "--run", result.folder, *options, status=status).output


def test_the_report_opens_with_the_figures_and_the_first_fault_with_a_command_that_shows_it(
    diagnosed, parity
):
    opening = "\n".join(pages(diagnosed.run)[0].splitlines()[:20])
    totals, fault = diagnosed.totals().loc[0], diagnosed.run.faults[0]
    horizon = 1000 * totals["horizon_unit_ticks"] // totals["recorded"] / 10
    assert (
        re.search(rf" {horizon}% \| +\d+.\d% \|$", opening, re.MULTILINE) and "1 setting changed" in opening
    )
    assert f"1. {fault.evidence}" in opening
    command = re.search("`(parity explain .*)`", opening)[1]
    said = parity(*shlex.split(command)[1:], "--run", diagnosed.folder).stdout
    assert re.search(rf"Mistake \d+ of \d+: tick {fault.first[1]} ", said)


def test_a_plain_run_leads_with_measurements_and_first_differences_and_blames_the_culprit(diagnosed):
    (battle,) = diagnosed.run.battles
    first = structs.replace(battle.first_difference, card="Victim", culprit="Dealer", evidence="It is hit")
    measured = {"card": "Giant", "unit": "Giant", "case": "", "recorded_samples": 20, "engine_samples": 20}
    run = structs.replace(
        diagnosed.run,
        diagnosed=False,
        battles=[structs.replace(battle, first_difference=first, mistakes=None)],
        faults=[
            Fault(
                cards=["Giant"],
                cause="walking",
                battles=[battle.name],
                evidence="Giant is slow",
                origin="engine",
            )
        ],
        measurements=[
            Measurement(
                **measured,
                quantity=name,
                recorded=50,
                engine=value,
                ratio=value / 50,
                battles=[battle.name],
                differs=value != 50,
            )
            for name, value in (("step", 42), ("deploy", 50))
        ],
    )
    page = pages(run)[0]
    assert "1. Giant is slow" in page and f"2. Dealer, {first.cause}: It is hit" in page
    assert "Victim" not in page and "parity diagnose" in page
    assert "0.840" in page and "| deploy" not in page


def test_a_large_corpus_gives_a_short_report_with_each_note_once_and_the_rest_a_link_away(diagnosed):
    (battle,) = diagnosed.run.battles
    battles = [structs.replace(battle, name=f"b{k}x", notes=[f"frames mended: {k}"]) for k in range(77)]
    page, tables = pages(structs.replace(diagnosed.run, battles=[battle, *battles]))
    assert len(page.encode()) < 20_000 and "(report.tables.md)" in page
    assert page.count("frames mended") == 1 and "77 battles, such as b0x: frames mended: 0" in page
    assert f"The first {MOST_BATTLES} of 78" in page and "b76x" not in page
    assert "| b76x" in tables and "b76x: frames mended: 76" in tables
    assert page.count("no towers ") <= 3 and "whole battles" not in page


def test_a_card_with_a_perfect_row_is_in_the_full_tables_only():
    run = api.load(FIRST / "run").run
    for battle in run.battles:
        cards = battle.counts["tick"].cards
        cards["Flawless"] = dict.fromkeys(cards["KingTower"], 9)
    page, tables = pages(run)
    assert "| Flawless " in tables and "Flawless" not in page and "### Cards" in page


def test_one_battles_notes_are_all_kept():
    assert said_once([("a", "tick 1"), ("a", "tick 2"), ("b", "odd")]) == ["a: tick 1", "a: tick 2", "b: odd"]


def test_an_old_run_gets_the_full_tables_and_publish_copies_them(here):
    shutil.copytree(FIRST, here, dirs_exist_ok=True)
    for page in (api.report("run"), api.publish("run", date=datetime.date(2030, 1, 1))):
        said = page.read_text(encoding="utf-8")
        assert re.search(r"n/a \| +100.0% \|$", said, re.MULTILINE)
        tables = page.with_name(re.search(r"\[the full tables\]\((.*?)\)", said)[1]).read_text(
            encoding="utf-8"
        )
        assert "`unit_ticks`" in tables
        assert all(page.with_name(name).is_file() for name in re.findall(r"\]\((.*?)\)", said + tables))


def test_a_run_under_fitted_settings_says_so_wherever_its_figures_stand(here, parity):
    shutil.copytree(FIRST, here, dirs_exist_ok=True)
    shutil.copytree("run", "fitted")
    edit_json(here / "fitted" / "run.json", lambda run: run["signature"].update(fitted=[SLOW.split("=")[0]]))
    for day, folder in enumerate(("run", "fitted"), 1):
        page = api.publish(folder, date=datetime.date(2030, 1, day))
        files = (page, page.with_suffix(".tables.md"), page.with_name("README.md"))
        said = [path.read_text(encoding="utf-8") for path in files]
        said += [repr(api.load(folder)), parity("compare", "run", folder).stdout]
        assert ["under fitted settings" in text for text in said] == [folder == "fitted"] * 5


def test_a_command_keeps_an_odd_name_whole():
    assert explain_at("-x", 3) == "parity explain --tick 3 -- -x"
    assert markdown.code("a `b` | c", in_table=True) == r"`` a `b` \| c ``"


def test_each_command_ends_with_the_next_and_keeps_the_options(recorded, parity):
    words = [str(recorded), "--battle", "seed5-001", "--set", SLOW]
    following = shlex.split(parity("run", *words, "--out", "before").stdout.splitlines()[-1])
    assert following[:2] == ["parity", "diagnose"] and sorted(following[2:]) == sorted(words)
    explain, fit = map(shlex.split, parity(*following[1:]).stdout.splitlines()[-3::2])
    assert "Mistake " in parity(*explain[1:]).stdout and fit == ["parity", "fit", *following[2:]]
    assert parity("run", recorded / "seed5-001").stdout.endswith("parity view seed5-001\n")


def test_a_later_mistake_shows_the_engines_step_from_the_recorded_board(diagnosed, parity):
    (battle,) = diagnosed.run.battles
    number, later = [(k, m) for k, m in enumerate(battle.mistakes, 1) if m.quantity == "step"][-1]
    assert later.tick > battle.first_difference.tick
    story = api.explain(battle.name, diagnosed.folder, mistake=number)
    row = next(row for row in story.windows[0].rows if row.tick == later.tick)
    assert story.corrected and (row.recorded["x"], row.recorded["y"]) == (later.x, later.y)
    assert row.engine["step"] / row.recorded["step"] == pytest.approx(later.ratio, abs=0.01) != 1
    said = explained(parity, diagnosed, "--mistake", number)
    assert later.evidence in said and re.search(rf"engine .* {row.engine['step']} .* {row.apart} apart", said)
    assert (
        number in json.loads(explained(parity, diagnosed, "--tick", later.tick, "--json"))["chosen_mistakes"]
    )


def test_explain_gives_the_measurements_that_differ_in_its_battle(diagnosed, parity):
    step = next(m for m in diagnosed.run.measurements if m.differs and m.quantity == "step")
    assert re.search(rf"{step.card} +step .* {step.ratio:.3f} ", explained(parity, diagnosed))


def test_of_two_like_units_explain_says_which(parity):
    said = parity("explain", "tables", "--run", FIRST / "run").stdout
    towers = api.load(FIRST / "run").unit_ticks("tables", "princess tower").groupby("track").first()
    ((track, *place),) = re.findall(r"#(\d+) is side (\d)'s PrincessTower at (\d+), (\d+)", said)
    assert towers.loc[int(track), ["recorded_side", "recorded_x", "recorded_y"]].tolist() == [
        *map(int, place)
    ]
    assert (
        f"PrincessTower #{track} " in said and "#5 is side 1's Goblin_Stab of GoblinGang that appears" in said
    )


def test_the_tick_of_a_plain_runs_first_difference_shows_it(parity):
    said = parity("explain", "tables", "--run", FIRST / "run", "--tick", 146).stdout
    assert "First difference: tick 146" in said


def test_a_tick_on_which_nothing_begins_shows_the_units_furthest_apart(parity):
    apart = api.load(FIRST / "run").unit_ticks("tables").query("tick == 300").nlargest(3, "distance")
    assert [w.track for w in api.explain("tables", FIRST / "run", tick=300).windows] == apart[
        "track"
    ].tolist()
    assert "agrees on tick 0" in parity("explain", "tables", "--run", FIRST / "run", "--tick", 0).stdout


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--tick", 9999), "has no tick 9999"),
        (("--mistake", 999), "there is no mistake 999"),
        (("--tick", 1, "--mistake", 1), "only one of"),
    ],
)
def test_what_a_battle_lacks_is_refused(diagnosed, parity, options, said):
    assert said in explained(parity, diagnosed, *options, status=2)


def test_an_unknown_battles_error_says_how_to_get_it(diagnosed, recorded, parity, here):
    shutil.copytree(recorded / "seed5-002", here / "recordings" / "seed5-002")
    run = ("--run", diagnosed.folder)
    assert "parity run --battle seed5-002" in parity("explain", "seed5-002", *run, status=2).stderr
    assert "parity fetch" in parity("explain", "sample", *run, status=2).stderr
    assert (
        "parity diagnose"
        in parity("explain", "tables", "--run", FIRST / "run", "--mistake", 1, status=2).stderr
    )


def test_the_library_gives_the_diagnosis_as_frames_and_a_short_repr(diagnosed):
    (battle,) = diagnosed.run.battles
    assert diagnosed.faults()["evidence"].tolist() == [fault.evidence for fault in diagnosed.run.faults]
    assert diagnosed.mistakes()["tick"].tolist() == [mistake.tick for mistake in battle.mistakes]
    assert (diagnosed.measurements().query("differs")["ratio"] < 1).any()
    assert len(repr(diagnosed)) < 1000 and "1 of 1 battle scored" in repr(diagnosed)
    assert "<table>" in diagnosed._repr_html_()


def test_unit_ticks_of_all_battles_or_of_a_card_agree_with_the_counts():
    result = api.load(FIRST / "run")
    pairs, cards = result.unit_ticks(), result.cards("life").groupby("card").sum(numeric_only=True)
    assert set(pairs["battle"]) == {"tables", "seed32-001"}
    assert pairs["card"].value_counts().to_dict() == cards["unit_ticks"].to_dict()
    assert pairs["distance"].count() == cards["both_alive"].sum()
    assert (pairs["distance"] <= 250).sum() == cards["within_250"].sum()
    assert len(result.unit_ticks(card="KingTower")) == cards.loc["KingTower", "unit_ticks"]
    with pytest.raises(api.ParityError, match="did you mean KingTower"):
        result.unit_ticks(card="KingTowr")
    with pytest.raises(api.ParityError, match="diagnose"):
        result.mistakes()


@pytest.mark.parametrize("name", ["totals", "battles", "cards", "faults", "mistakes", "measurements"])
def test_an_empty_frame_keeps_its_columns(diagnosed, name):
    empty = api.RunResult(
        diagnosed.folder, structs.replace(diagnosed.run, battles=[], faults=[], measurements=[])
    )
    frame, full = getattr(empty, name)(), getattr(diagnosed, name)()
    assert frame.empty and not full.empty and list(frame.columns) == list(full.columns)
    assert {"battle", "size"} <= set(empty.rows().columns) <= set(diagnosed.rows().columns)
    assert (
        {"battle", "card", "distance"}
        <= set(empty.unit_ticks().columns)
        <= set(diagnosed.unit_ticks().columns)
    )


@pytest.mark.parametrize(
    ("printed", "listed"),
    [(diagnosis.render, diagnosis.LISTED), (summary.measured_faults, summary.LISTED_FAULTS)],
)
def test_the_terminal_says_how_many_faults_it_leaves_out(diagnosed, printed, listed):
    def last_line(count):
        return printed(structs.replace(diagnosed.run, faults=diagnosed.run.faults[:1] * count)).splitlines()[
            -1
        ]

    assert last_line(listed).startswith(f"  {listed}. ")
    assert last_line(listed + 2) == "  and 2 more in the report"
