"""What earlier releases stored opens whole in every command that takes it."""

import datetime
import json
import shutil
from pathlib import Path

import pytest

from parity import api
from parity.bundles import transcript_blocks
from parity.bundles.checks import PLAIN_COUNTS
from parity.storage import bundle_file
from tests.small import edit_json

FROZEN = Path(__file__).parent
FIRST = FROZEN / "b4df26f"
SECOND = FROZEN / "6816a82"
BUNDLES = sorted(FROZEN.glob("*/*.parity.zip"))
SLOW = {"time.SPEED_TO_SUBTILES_PER_TICK": 17}
SET_SLOW = ("--set", "time.SPEED_TO_SUBTILES_PER_TICK=17")


@pytest.fixture
def stored(here):
    """A project as the first release left it."""
    return shutil.copytree(FIRST, here, dirs_exist_ok=True)


@pytest.fixture
def diagnosed(here):
    """A project as the second release left it."""
    return shutil.copytree(SECOND, here, dirs_exist_ok=True)


def stored_run(release):
    return json.loads((release / "run" / "run.json").read_text(encoding="utf-8"))


def result_of(path):
    return json.loads(bundle_file.unpack(path).members[bundle_file.RESULT])


def assert_scores_as_stored(battle, score):
    assert battle.status == "whole"
    for pairing, tally in score["counts"].items():
        assert [battle.counts[pairing].all[n] for n in PLAIN_COUNTS] == [
            tally["all"][n] for n in PLAIN_COUNTS
        ]


def resealed(text):
    """A transcript whose running checksums are worked out again, as a forger would."""
    return transcript_blocks.seal(lines for lines, _ in transcript_blocks.blocks_of(text))


# First, since a run fills the cache of card tables and `verify` only reads it.
@pytest.mark.parametrize(
    "pin", sorted(FROZEN.glob("*/fixtures/**/pin.json")), ids=lambda pin: pin.parent.name
)
def test_a_fixture_whose_recording_is_gone_scores_as_it_did(pin, only):
    name = pin.parent.name
    battle = only(shutil.copytree(pin.parent, name), settings=SLOW)
    scores = {b["name"]: b for release in (FIRST, SECOND) for b in stored_run(release)["battles"]}
    scores["stated-client"] = result_of(FIRST / "stated-client.parity.zip")["score"]
    assert_scores_as_stored(battle, scores[name])


@pytest.mark.parametrize("path", BUNDLES, ids=lambda path: path.stem)
def test_a_bundle_verifies(path, parity):
    tick = result_of(path)["score"]["first_difference"]["tick"]
    said = parity("verify", path).stdout
    assert "the counts and the transcript hold" in said and f"first differs on tick {tick}" in said


def test_a_bundle_conforms_under_its_own_settings_and_card_table(parity):
    said = parity("conform", FIRST / "stated-client.parity.zip", "--json", status=1).stdout
    assert json.loads(said)["tick"] == 146
    assert api.conform(FIRST / "stated-client.parity.zip", settings=dict.fromkeys(SLOW, 18))[0].identical


def test_a_bundle_is_imported_run_viewed_and_exported_again(parity, only):
    path = FIRST / "misplaced.parity.zip"
    parity("verify", path, "--import")
    battle = only("recordings")
    assert_scores_as_stored(battle, result_of(path)["score"])
    assert (battle.plays[0].moved, battle.plays[1].refused) == ((3500, 4500), "OUT_OF_TERRITORY")
    parity("explain", battle.name)
    parity("view", battle.name)
    parity("export", battle.name, "-o", "again.zip")
    parity("verify", "again.zip")


@pytest.mark.parametrize(
    ("member", "before", "after"),
    [
        (bundle_file.RESULT, '"hp_exact": ', '"hp_exact": 1'),
        (bundle_file.RESULT, '"cause": "walking"', '"cause": "contact"'),
        (bundle_file.RESULT, '_TICK": 17', '_TICK": 18'),
        (bundle_file.TRANSCRIPT, "plays LavaHound", "plays Golem"),
        (bundle_file.TRANSCRIPT, "0:10.10 Blue Princess dies", "0:11.10 Blue Princess dies"),
        (bundle_file.TRANSCRIPT, "59.3% within", "99.3% within"),
    ],
)
def test_tampering_with_an_old_bundle_is_named(here, member, before, after):
    members = dict(bundle_file.unpack(FIRST / "slow-step.parity.zip").members)
    text = members[member].decode().replace(before, after)
    members[member] = (resealed(text) if member == bundle_file.TRANSCRIPT else text).encode()
    (here / "forged.zip").write_bytes(bundle_file.pack(members))
    assert api.verify("forged.zip").altered == member


@pytest.mark.parametrize("path", sorted(FROZEN.glob("*/*.parity.txt")), ids=lambda path: path.stem)
def test_a_transcript_verifies(path, parity):
    assert "VERIFIED" in parity("verify", path).stdout


def test_a_death_is_one_fact_whoever_is_said_to_have_dealt_it():
    def facts(*lines):
        return transcript_blocks.facts_of("\n".join(["Play 1", *lines]))

    together = facts("0:10.10 2 x Red Bat dies, attacked by Blue Archer")
    assert together == facts("0:10.10 Red Bat dies to Blue Zap", "0:10.10 Red Bat dies")
    assert together != facts("0:10.10 Red Bat dies, attacked by Blue Archer")


def test_a_run_opens_in_every_command(stored, parity):
    parity("report", "run")
    assert "56.1%" in (stored / "run" / "report.md").read_text(encoding="utf-8")
    assert "tick 146" in parity("explain", "tables", "--run", "run").stdout
    parity("view", "tables", "--run", "run")
    parity("export", "seed32-001", "--run", "run", "-o", "again.zip")
    parity("verify", "again.zip")
    parity("run", *SET_SLOW, "--out", "now")
    assert "**No change**" in parity("compare", "run", "now").stdout


def test_a_diagnosed_run_keeps_its_mistakes_and_faults(diagnosed):
    run, was = api.load("run"), stored_run(SECOND)
    fields = ["tick", "card", "on", "cause", "evidence"]
    mistakes = [[b["name"], *map(m.get, fields)] for b in was["battles"] for m in b["mistakes"]]
    assert len(mistakes) == 29 and run.mistakes()[["battle", *fields]].to_numpy().tolist() == mistakes
    assert list(run.faults()["evidence"]) == [fault["evidence"] for fault in was["faults"]]
    causes = [b["first_divergence"]["cause"] for b in was["battles"] if b["first_divergence"]]
    assert list(run.battles()["cause"].dropna()) == causes != []


def test_a_diagnosed_run_opens_in_every_command(diagnosed, parity):
    parity("report", "run")
    report = (diagnosed / "run" / "report.md").read_text(encoding="utf-8")
    assert "28.4%" in report and "Tombstone puts units down on other points" in report
    said = parity("explain", "seed61-001", "--run", "run", "--mistake", 1).stdout
    assert "BattleHealer moves 56 in the engine and 59 in the recording" in said
    parity("view", "seed61-001", "--run", "run")
    parity("export", "same-tick", "--run", "run", "-o", "again.zip")
    parity("verify", "again.zip")
    parity("run", *SET_SLOW, "--out", "now")
    assert "**No change**" in parity("compare", "run", "now").stdout


def test_a_run_that_lacks_a_count_reads_not_applicable_there(stored):
    def strip(run):
        for tally in (tally for battle in run["battles"] for tally in battle["counts"].values()):
            for counts in (tally["all"], tally["no_towers"], tally["certain"], *tally["cards"].values()):
                del counts["path_n"], counts["path_ticks"]

    edit_json(stored / "run" / "run.json", strip)
    lines = api.report("run").read_text(encoding="utf-8").splitlines()
    at = next(k for k, line in enumerate(lines) if line.startswith("|") and " path n " in line)
    heading, row = ([cell.strip() for cell in lines[k].split("|")] for k in (at, at + 2))
    assert row[heading.index("path n")] == "n/a"


@pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda path: path.name)
def test_a_baseline_holds_its_engine_and_no_other(release, here, parity):
    shutil.copytree(release, here, dirs_exist_ok=True)
    assert "losses: 0, gains: 0" in parity("check", "--strict", *SET_SLOW).stdout
    assert "LOSS" in parity("check", "--set", "time.SPEED_TO_SUBTILES_PER_TICK=12", status=1).stdout


@pytest.mark.parametrize(
    ("release", "date", "figure"), [(FIRST, "2027-01-01", "56.1%"), (SECOND, "2027-01-02", "57.4%")]
)
def test_a_published_report_is_kept_and_superseded(release, date, figure, here):
    shutil.copytree(release, here, dirs_exist_ok=True)
    api.publish("run", date=datetime.date(2027, 2, 1))
    index = (here / "docs" / "reports" / "README.md").read_text(encoding="utf-8").splitlines()
    old, new = (next(line for line in index if stem in line) for stem in (date, "2027-02-01"))
    assert "superseded" in old and figure in old and "**current**" in new and "no change" in new
    for path in release.glob(f"docs/reports/{date}-*"):
        assert (here / path.relative_to(release)).read_bytes() == path.read_bytes()
