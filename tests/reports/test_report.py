import datetime
import json
import shlex
import shutil
from xml.etree import ElementTree

import pytest

from parity import api
from parity.reports.markdown import charts
from parity.reports.markdown.blocks import text
from tests.execution.test_faults import files
from tests.small import edit_json

FAULT = ("--set", "formation.LAYOUT=engine_grid")


def cells(page, section, first):
    row = next(line for line in page[page.index(section) :].splitlines() if line.startswith(f"| {first}"))
    return [cell.strip() for cell in row.strip("|").split("|")]


def test_the_report_is_drawn_from_the_saved_run_alone_and_is_the_same_bytes(real, parity, here):
    parity("run", "--out", "run", *FAULT)
    before = files(here / "run")
    for folder in ("recordings", "fixtures", "run/battles"):
        shutil.rmtree(here / folder)
    for name in ("report.md", "report.tables.md", "time-1.svg", "cards-1.svg"):
        (here / "run" / name).unlink()
    parity("report")
    assert files(here / "run") == {name: data for name, data in before.items() if len(name.parts) == 1}
    assert "Skeletons" in "".join(ElementTree.parse(here / "run" / "cards-1.svg").getroot().itertext())


def test_the_tables_hold_the_runs_figures_with_the_game_first_and_apart(real, recorded):
    page = api.run(
        real, recorded, settings={"formation.LAYOUT": "engine_grid"}, pairing="life"
    ).report.read_text(encoding="utf-8")
    assert cells(page, "# Parity report", "The game")[:5] == [
        "The game, client 16.402",
        "1",
        "1,937",
        "13.5%",
        "49.8%",
    ]
    assert cells(page, "### What goes wrong first", "spawn") == [
        "spawn",
        "1",
        "1,937",
        "972",
        "100.0%",
        "49.8%",
    ]
    assert cells(page, "### Cards (`life` pairing)", "Skeletons")[-1] == "sample (633)"
    assert cells(page, "### Battles", "sample")[-1].startswith("852: spawn")
    assert (
        page.index("## The game, client 16.402") < page.index("## Engine-made") < page.rindex("drift between")
    )


def test_prefixes_are_counted_apart_and_whole_only_leaves_them_out(real, adapter, parity):
    page = api.run(engine=adapter("FewerCards")).report.read_text(encoding="utf-8")
    assert cells(page, "### Aggregate", "whole battles, no towers")[1:3] == ["0", "n/a"]
    assert cells(page, "### Census", "BattleRam") == [
        "BattleRam",
        "1",
        "505",
        "its charge is not written yet",
    ]
    assert "part or all of 1 battle, with 495 recorded unit-ticks" in page
    assert (
        "no battle could be scored"
        in parity("run", "--engine", adapter("FewerCards"), "--whole-only", status=2).stderr
    )


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("a|b", r"a\|b"),
        ("<img src=x>", "&lt;img src=x&gt;"),
        ("[x](http://y)", r"\[x\](http\://y)"),
        ("_a_ b_c *d*", r"\_a\_ b_c \*d\*"),
        ("# one\ntwo `3` @you", r"\# one two \`3\` &#64;you"),
    ],
)
def test_a_name_stays_text_in_markdown(name, shown):
    assert text(name) == shown


def test_names_from_a_recording_stay_text_in_the_report_and_choose_no_path(real, here):
    def change(data):
        data["capture"] = "../../escaped"
        data["truth"]["entities"][-1]["card"] = "<b>$x^$|../y"

    edit_json(real, change)
    result = api.run(real.rename(real.with_name("a`b[c].json")), name="../<i>")
    page = result.report.read_text(encoding="utf-8")
    page += result.report.with_name("report.tables.md").read_text(encoding="utf-8")
    assert "<b>" not in page and "<i>" not in page and r"a\`b\[c\]" in page
    assert result.folder.parent == here / "reports"
    cards = result.run.battles[0].counts["tick"].cards
    cards["<b>$x^$|../y"] = cards.pop("Giant")  # as an engine may name a unit
    assert "<b>$x^$|../y" in "".join(
        ElementTree.fromstring(charts.draw(result.run)["cards-1.svg"]).itertext()
    )


def test_explain_tells_the_chain_side_by_side_and_its_command_reproduces_it(real, parity):
    parity(
        "run",
        "--set",
        "match.KING_ACTIVATE_TIME_MS=60000",
        "--set",
        'charge.ACCUMULATOR="client16402_progress_permille"',
    )
    story = parity("explain", "sample").stdout
    assert (
        story.index("First difference: tick 569")
        < story.index("First divergence: tick 653")
        < story.index("Plays up to then")
    )
    assert "DarkPrince" in story
    again = json.loads(parity(*shlex.split(story.splitlines()[-1])[1:], "--json").stdout)
    assert again["battles"][0]["first_divergence"]["tick"] == 653
    assert "No difference" in parity("explain", real).stdout
    assert "did you mean sample" in parity("explain", "smaple", status=2).stderr


def test_publish_refuses_a_filtered_run_unless_it_is_named(real, parity, here):
    parity("run", "--card", "dark prince")
    assert "--name" in parity("publish", status=2).stderr
    parity("publish", "--name", "princes")
    page = here / "docs" / "reports" / f"{datetime.date.today()}-princes.md"
    assert (
        f"({page.stem}-time-1.svg)" in page.read_text(encoding="utf-8")
        and page.with_name(f"{page.stem}-time-1.svg").exists()
    )
    assert "current" not in page.with_name("README.md").read_text(encoding="utf-8")


def test_publish_never_replaces_a_different_report_of_the_day_unasked(real, parity, here):
    parity("run")
    parity("publish")
    first = files(here / "docs")
    parity("publish")
    parity("run", *FAULT)
    assert "--force" in parity("publish", status=2).stderr
    assert files(here / "docs") == first
    parity("publish", "--force")
    assert files(here / "docs") != first


def test_the_index_shows_a_change_only_where_it_is_like_for_like(real, adapter, here):
    for day, options in enumerate(
        [{"engine": adapter("FewerCards")}, {"settings": {"formation.LAYOUT": "engine_grid"}}, {}], 1
    ):
        api.publish(api.run(**options).folder, date=datetime.date(2030, 1, day))
    lines = (here / "docs" / "reports" / "README.md").read_text(encoding="utf-8").splitlines()
    newest, middle, oldest = (line for line in lines if line.startswith("| [2030"))
    assert "2030-01-03" in newest and "current" in newest and "+965 within 250" in newest
    assert "superseded" in middle and "not like for like" in middle and "superseded" in oldest


def test_a_battle_run_alone_to_be_explained_is_not_published_as_the_corpus(real, parity):
    parity("explain", real, *FAULT)
    assert "one battle alone" in parity("publish", status=2).stderr


def test_a_name_in_the_latest_run_comes_before_a_folder_of_that_name(recorded, parity, here):
    shutil.copytree(recorded / "seed5-001", here / "seed5-001")
    for _ in range(2):  # the second time, the first run's own files lie in the folder too
        parity("run", ".", "--set", "time.SPEED_TO_SUBTILES_PER_TICK=15")
    assert "First difference" in parity("explain", "seed5-001").stdout
