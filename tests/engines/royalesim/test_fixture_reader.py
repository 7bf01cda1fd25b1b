import gzip
import json
import subprocess

import pytest

from parity import api
from parity.engines.royalesim import samples
from parity.model.errors import ParityError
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
        (lambda d: d["tower_troops"].update({"0": "Cannoneer"}), "whole", 1440, ""),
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
    assert "MIT" in (sample.parent / samples.LICENCE).read_text(encoding="utf-8")


def test_a_fetch_that_fails_gives_pips_reason(tmp_path, monkeypatch):
    failed = subprocess.CompletedProcess([], 1, b"", b"ERROR: No matching distribution found")
    monkeypatch.setattr(subprocess, "run", lambda *args, **kwargs: failed)
    with pytest.raises(ParityError, match="No matching distribution"):
        samples.fetch(tmp_path / "recordings")
    assert not list(tmp_path.iterdir())


def test_fetch_replaces_no_file_of_the_users(tmp_path):
    (tmp_path / samples.NAME).write_text("mine")
    with pytest.raises(ParityError, match="another file"):
        samples.fetch(tmp_path)


def skeletons(data):
    return data["deploys"][2]


def test_a_tap_on_the_king_is_played_on_the_tile_that_its_members_show(real, only):
    edit_json(real, lambda data: skeletons(data).pop("members_tile"))
    battle = only(real)
    assert (battle.first_difference, battle.plays[2].x, battle.plays[2].y) == (None, 8500, 500)


def test_a_groups_centroid_is_played_at_its_taps_tile(real, only):
    def change(data):
        del skeletons(data)["members_tile"]
        skeletons(data).update(
            pos=[8485, 1554], pos_source="observed_spawn_centroid", tap=[8100, 900], keys=[]
        )
        for entity in data["truth"]["entities"][8:11]:
            del entity["role"]

    edit_json(real, change)
    assert only(real).first_difference is None


@pytest.mark.parametrize(
    ("entry", "until"),
    [
        ({"why": "a Heal object with no elixir drop of its cost (1) on its side"}, 1440),
        ({"why": "the card is not in the caster's recorded deck"}, 1440),
        ({"why": "anything", "tick": 2000}, 1440),
        ({"why": "no projectile in the effects stream and no id / position"}, 499),
    ],
)
def test_what_is_unresolved_ends_the_prefix_only_if_it_may_be_a_play(real, only, entry, until):
    edit_json(real, lambda data: data.update(unresolved=[{"tick": 500, "card": "Heal", **entry}]))
    assert only(real).until == until


def test_the_diagnosis_goes_on_past_what_is_unresolved(real):
    edit_json(real, lambda data: data.update(unresolved=[{"tick": 200, "card": "Heal", "why": "no point"}]))
    (battle,) = api.diagnose(settings={"combat.KING_DAMAGE_PERCENT_PER_LEVEL": 7}).run.battles
    assert (battle.until, battle.mistakes[0].tick, battle.mistakes[0].card) == (199, 581, "KingTower")


def test_towers_start_at_a_full_hp_that_is_no_troops(real, only):
    def change(data):
        data["tower_troops"]["0"] = None
        for tower, entity in zip(data["towers"][1:3], data["truth"]["entities"][1:3], strict=True):
            assert (entity["side"], entity["hp"]) == (0, [3052, entity["n"]])
            tower.update(hp=2500, max_hp=2500)
            entity.update(max_hp=2500, hp=[2500, entity["n"]])

    edit_json(real, change)
    battle = only(real)
    assert battle.first_difference is None and any("2500 hp, not 3052" in note for note in battle.notes)


def test_a_tick_that_the_maker_left_open_is_settled(real, only):
    edit_json(real, lambda data: data["deploys"][0].update(tick=173, tick_evidence="range [172, 173]"))
    battle = only(real)
    assert (battle.first_difference, battle.plays[0].settled) == (None, {"tick": (173, 172)})
