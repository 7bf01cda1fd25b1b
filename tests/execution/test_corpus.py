"""Each battle counts once, and no two count as one."""

import json
from pathlib import Path

import pytest

from parity import api
from parity.fixtures.builder import Fixture
from parity.fixtures.sameness import same_battle
from parity.model.script import Build, Group, Play, Script
from tests.known import PLAY_TICKS, assert_known_answers
from tests.small import capture_frames, king, table, unit, write_oracle, write_tables


def test_three_formats_of_one_battle_count_once(real, real_fixture, cards, here):
    write_oracle(here / "recordings" / "a.jsonl", capture_frames(real_fixture, cards)[:900])
    write_tables(here / "recordings" / "b", real_fixture)
    run = api.run().run
    assert_known_answers(*run.battles)
    assert run.duplicates == {"a": "sample", "b": "sample"}


def test_seven_scenes_that_open_with_one_card_on_one_tick_are_seven_battles(here):
    for k in range(7):
        script = Script(source_format="tables", plays=[Play(tick=100, side=0, card="Knight", x=3500, y=8500)])
        truth = table([unit(x=lambda tick, k=k: 3500 + k * max(tick - 190, 0), y=8500)], range(100, 220))
        write_tables(here / "recordings" / f"scene{k}", Fixture(script, truth))
    assert [battle.name for battle in api.build()] == [f"scene{k}" for k in range(7)]


def test_a_second_seat_pins_a_play_for_as_long_as_it_is_there(real_fixture, cards, here):
    frames = capture_frames(real_fixture, cards)
    (here / "recordings").mkdir()
    write_oracle(
        here / "recordings" / "a.jsonl",
        [f for f in frames if not 1326 <= f["tick"] <= 1329 and f["tick"] < 1345],
    )
    (alone,) = api.build()
    assert "its tick may be any from" in alone.plays[4].uncertain

    other = write_oracle(here / "recordings" / "b.jsonl", [f for f in frames if not 160 < f["tick"] < 170])
    run = api.run().run
    assert_known_answers(*run.battles)
    assert [(play.tick, play.uncertain) for play in run.battles[0].plays] == [
        (tick, None) for tick in PLAY_TICKS
    ]
    assert (run.duplicates, [Path(seat).name for seat in run.battles[0].seats]) == ({"b": "a"}, ["b.jsonl"])
    assert api.run(battles=["b"]).run.battles[0].until == 1440

    (joined,) = here.glob("fixtures/*/a-b-*/truth.parquet")
    built = joined.stat().st_mtime_ns
    assert (api.build()[0].until, joined.stat().st_mtime_ns) == (1440, built)
    write_oracle(other, [f for f in frames if f["tick"] <= 1400])
    assert api.build()[0].until == 1400
    other.unlink()
    assert api.build() == [alone]


def test_two_seats_fixtures_are_one_battle(real, here):
    data = json.loads(real.read_bytes())
    data["deploys"][4].update(tick=1328, tick_evidence="range [1328, 1329]")
    real.with_name("a.json").write_text(json.dumps(data))
    run = api.run().run
    assert_known_answers(*run.battles)
    assert run.duplicates == {"sample": "a"}


def test_a_file_that_was_not_read_is_named_in_the_terminal_and_the_report(real, parity, here):
    real.with_name("scenes.xlsx").write_bytes(b"PK")
    assert "recordings/scenes.xlsx: not read: it is a workbook" in parity("run", "--out", "out").output
    assert "scenes.xlsx was not read" in (here / "out" / "report.md").read_text(encoding="utf-8")


def scene(*units, ticks=range(100), kind="oracle", **script):
    return Fixture(Script(source_format=kind, **script), table([king(), *units], ticks))


CANNON = Play(tick=50, side=1, card="Cannon", x=9500, y=20500)


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (scene(unit(), ticks=range(0, 60, 2), client="16.402.22"), True),
        (scene(unit(hp=None, alive=[tick for tick in range(8, 100) if tick % 5]), kind="tables"), True),
        (scene(unit(y=lambda tick: 8000 + 60 * (tick + (tick == 40)))), True),
        (scene(unit(hp=lambda tick: 1000 - (tick > 90))), False),
        (scene(unit(), unit("Giant", x=9000, alive=range(60, 100))), False),
        (scene(unit("Valkyrie")), False),
        (scene(), False),
        (scene(unit(), client="15.535"), False),
        (scene(unit(), origin="engine", made_by=Build("royalesim")), False),
    ],
)
def test_a_recorders_gaps_and_slips_make_no_other_battle_but_a_lasting_difference_does(other, same):
    one = scene(unit(), client="16.402")
    assert (same_battle(one, other), same_battle(other, one)) == (same, same)


def test_one_units_track_is_part_of_its_battle_but_not_of_a_scene_with_other_plays():
    track = {"kind": "tables", "tracked": [Group(0, "Knight")]}
    assert same_battle(scene(unit(), **track), scene(unit(), unit("Giant", x=9000)))
    assert not same_battle(scene(unit(), **track), scene(unit(), plays=[CANNON], **track))
