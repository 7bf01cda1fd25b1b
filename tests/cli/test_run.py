import json
import os
import subprocess
import sys

import pytest

from parity import api
from tests.conftest import ROOT
from tests.small import edit_json

COUNTS = """unit_ticks both_alive exact within_250 within_500 within_1000 moving_ticks moving_within_250 hp_exact target
target_raw path_n alive_mismatch missing extra walk_ticks walk_within_250 walk_within_20 after_engine_end"""


def test_json_is_the_saved_run_alone(real, parity, here):
    done = parity("run", "--json", "--out", "run")
    run = json.loads(done.stdout)
    assert run == json.loads((here / "run" / "run.json").read_bytes()) and run["format"] == "parity-run-1"
    assert set(run["signature"]) == {
        "harness",
        "engine",
        "engine_build",
        "card_table",
        "overrides",
        "corpus",
        "mode",
        "fitted",
    }
    (battle,) = run["battles"]
    assert set(battle["plays"][0]) >= {"tick", "side", "card", "x", "y", "uncertain", "refused"}
    assert set(battle["counts"]["life"]["cards"]["Giant"]) >= set(COUNTS.split())


def test_an_unreadable_recording_is_one_line_and_the_rest_is_scored(real, parity, here):
    (here / "recordings" / "bad.json").write_text("not a recording")
    (here / "recordings" / "notes.txt").write_text("not one either")
    done = parity("run", status=2)
    why = "it is not a replay, a fixture, a capture, a trace or a bundle"
    assert done.stderr == f"bad: invalid: {why}\nrecordings/notes.txt: not read: {why}\n"
    assert "1 of 2 battles scored" in done.stdout and "100.0%" in done.stdout
    assert (here / done.stdout.split("Report: ")[1].splitlines()[0]).is_file()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--set", "charge.ACUMULATOR=x"], "did you mean charge.ACCUMULATOR?"),
        (["--set", "charge.ACCUMULATOR=x"], "has no engine implementation"),
        (["--set", "charge.ACCUMULATOR"], "section.KEY=VALUE"),
        (["--set", "charge.ACCUMULATOR={oops"], "neither JSON nor a bare word"),
        (["--set", "match.MAX_MANA=3"], "without the economy"),
        (["--card", "Gaint"], "did you mean Giant?"),
        (["--card", "Golem"], "no battle has a play of Golem"),
        (["--battle", "smaple"], "did you mean sample?"),
        (["nowhere"], "nowhere does not exist"),
        (["--out", "parity.toml"], "is a file"),
    ],
)
def test_bad_usage_is_one_line(real, parity, words, said):
    (line,) = parity("run", *words, status=2).stderr.splitlines()
    assert said in line


@pytest.mark.parametrize(
    "words", ["run --set", "run --name", "publish --name", "fit --keys", "sweep --values"]
)
def test_bytes_that_are_not_text_are_refused(parity, words):
    assert "is not UTF-8 text" in parity(*words.split(), "a.B=\udcff", status=2).stderr


def test_an_empty_folder_says_where_to_start(parity):
    assert "parity fetch" in parity("run", status=2).stderr
    assert "parity run" in parity("report", status=2).stderr
    assert "Loadable (145)" in parity("census").stdout


def test_the_census_says_what_a_rejected_card_costs(real, parity):
    edit_json(real, lambda data: data["deploys"][3].update(card="SuperHogRider"))
    census = json.loads(
        parity("census", "--set", "cards.CARD_TABLE=client160402017_20261019", "--json").stdout
    )
    assert (len(census["loadable"]), [(c["card"], c["battles"], c["ticks"]) for c in census["costs"]]) == (
        143,
        [("SuperHogRider", 1, 505)],
    )


def test_a_projects_defaults_come_from_its_toml_under_the_command_line(real, parity, here):
    (here / "parity.toml").write_bytes(
        b'\xef\xbb\xbfpairing = "life"\r\n[set]\r\nformation.LAYOUT = "engine_grid"\r\n'
    )
    signature = json.loads(parity("run", "--json", "--set", "match.OVERTIME_S=60").stdout)["signature"]
    assert (signature["mode"], signature["overrides"]) == (
        "life",
        {"formation.LAYOUT": "engine_grid", "match.OVERTIME_S": 60},
    )
    (here / "parity.toml").write_text('paring = "life"')
    assert "did you mean pairing?" in parity("run", status=2).stderr


def test_a_run_replaces_an_earlier_run_and_nothing_else(real, parity, here):
    parity("run", "--out", "run")
    (here / "run" / "mine.txt").write_text("kept")
    parity("run", "--out", "run", "--set", "formation.LAYOUT=engine_grid")
    assert len(list((here / "run" / "battles").iterdir())) == 1 and (here / "run" / "mine.txt").exists()
    (here / "report.md").write_text("mine")
    parity("run", "--out", ".", status=2)
    edit_json(here / "run" / "run.json", lambda data: data.update(format="parity-run-2"))
    assert "parity-run-2" in parity("report", "run", status=2).stderr


def test_the_library_gives_frames(real, recorded):
    result = api.run(real, recorded, battles=["sample"], settings={"formation.LAYOUT": "engine_grid"})
    assert result.totals("life")[["origin", "unit_ticks", "within_250"]].values.tolist() == [
        ["client", 1937, 965]
    ]
    assert result.battles().loc[0, ["name", "first_divergence", "cause"]].tolist() == ["sample", 852, "spawn"]
    assert result.cards().set_index("card").loc["Giant", "recorded"] == 98
    assert result.unit_ticks("sample")["recorded_x"].count() == 8179
    assert api.load().run == result.run


def test_git_ignores_what_is_private_wherever_parity_runs(real, parity, here):
    subprocess.run(["git", "init", "-q"], check=True)
    shown = subprocess.check_output(["git", "status", "--porcelain"])
    parity("run")
    assert subprocess.check_output(["git", "status", "--porcelain"]) == shown


def test_nothing_depends_on_the_locales_encoding(real, here):
    real.rename(real.with_name("battle-é.json"))
    strict = [
        sys.executable,
        "-X",
        "warn_default_encoding",
        "-W",
        "error::EncodingWarning:parity",
        "-m",
        "parity",
    ]
    ascii_only = {
        **os.environ,
        "LC_ALL": "C",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
        "PYTHONPATH": str(ROOT),
    }
    for words in (["run", "--out", "a"], ["compare", "a", "a"]):
        done = subprocess.run([*strict, *words], env=ascii_only, capture_output=True)
        assert done.returncode == 0, done.stderr
    assert b"No change" in done.stdout and "≤250".encode() in (here / "a" / "report.md").read_bytes()
