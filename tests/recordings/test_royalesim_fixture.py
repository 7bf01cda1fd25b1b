import gzip
import json
import subprocess

import pytest

from parity.model.errors import ParityError
from parity.recordings import fetch
from tests.known import assert_known_answers
from tests.small import edit_json


def test_spacing_order_a_byte_order_mark_gzip_and_the_name_change_nothing(real, only, here):
    text = json.dumps(json.loads(real.read_bytes()), indent=2, sort_keys=True).replace("\n", "\r\n")
    (here / "odd name.dat").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    battle = only("odd name.dat")
    assert_known_answers(battle)
    assert battle.recording_digest == only(real).recording_digest


@pytest.mark.parametrize(
    ("change", "status", "until", "words"),
    [
        (
            lambda d: d.update(deploy_tick_convention="issue_tick"),
            "invalid",
            None,
            "deploy_tick_convention is issue_tick",
        ),
        (lambda d: d.update(format="replay-fixture-2"), "invalid", None, "replay-fixture-2"),
        (lambda d: d["truth"]["entities"][0].update(x=[9000, 10**9]), "invalid", None, "do not add up"),
        (lambda d: d["truth"]["ticks"].append(10**8), "invalid", None, "limit of 20,000 ticks"),
        (lambda d: d.update(unplayable_reasons=["starts mid-battle"]), "unplayed", None, "starts mid-battle"),
        (
            lambda d: d.update(unplayable_reasons=["Zap at tick 700: the spell measured nothing"]),
            "prefix",
            699,
            "Zap",
        ),
        (lambda d: d.update(unplayable_reasons=["Giant: did not load"]), "whole", 1440, ""),
        (lambda d: d["deploys"][3].update(card="BattleRum"), "prefix", 935, "did you mean BattleRam?"),
        (lambda d: d["deploys"][0].update(card="Dragon", tick=60), "unplayed", None, "fewer than 100 ticks"),
        (lambda d: d["tower_troops"].update({"0": "Cannoneer"}), "unplayed", None, "tower troop"),
        (lambda d: d.update(cards_json_fnv1a64="0123456789abcdef"), "whole", 1440, ""),
    ],
    ids=range(11),
)
def test_what_is_played_of_a_fixture(real, only, change, status, until, words):
    edit_json(real, change)
    battle = only(real)
    assert (battle.status, battle.until) == (status, until)
    assert words in (battle.reason or "")


def test_a_group_that_another_table_classified_differently_ends_the_prefix(real, only):
    def change(data):
        data["cards_json_fnv1a64"] = "0123456789abcdef"
        data["truth"]["entities"][11]["max_hp"] = 716  # a Barbarian's, so no Battle Ram was played

    edit_json(real, change)
    battle = only(real)
    assert (battle.status, battle.until) == ("prefix", 935)
    assert "0123456789abcdef" in battle.reason and "803ec02c7eac9fd3" in battle.reason


def test_displays_markers_and_unread_hp_are_not_scored(real, only):
    def change(data):
        entities = data["truth"]["entities"]
        entities += [
            {**entities[-1], "key": 90, "role": "display"},
            {**entities[-1], "key": 91, "max_hp": -1},
        ]
        entities[15]["hp"] = [-1, 13]

    edit_json(real, change)
    counts = only(real).counts["life"].no_towers
    assert (counts["unit_ticks"], counts["agree"], counts["hp_ticks"]) == (1934, 1934, 1921)


def test_fetch_brings_the_licence(sample):
    assert "MIT" in (sample.parent / fetch.LICENCE).read_text(encoding="utf-8")


def test_a_fetch_that_fails_gives_pips_reason(tmp_path, monkeypatch):
    failed = subprocess.CompletedProcess([], 1, b"", b"ERROR: No matching distribution found")
    monkeypatch.setattr(subprocess, "run", lambda *args, **kwargs: failed)
    with pytest.raises(ParityError, match="No matching distribution"):
        fetch.fetch(tmp_path / "recordings")
    assert not list(tmp_path.iterdir())


def test_fetch_replaces_no_file_of_the_users(tmp_path):
    (tmp_path / fetch.NAME).write_text("mine")
    with pytest.raises(ParityError, match="another file"):
        fetch.fetch(tmp_path)
