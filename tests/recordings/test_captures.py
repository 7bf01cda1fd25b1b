import copy
import gzip
import json

import pytest

from parity import api
from parity.model import limits
from tests.known import PLAY_TICKS, assert_known_answers
from tests.small import capture_frames, write_lines, write_oracle, write_viewer

TILES = [(3500, 8500), (14500, 8500), (8500, 500), (3500, 8500), (3500, 24500), (14500, 23500)]


@pytest.fixture(scope="module")
def clean(real_fixture, cards):
    return json.dumps(capture_frames(real_fixture, cards))


@pytest.fixture
def frames(clean):
    return json.loads(clean)


def test_an_oracle_capture_gives_the_known_answers_from_its_frames_alone(frames, only, here):
    battle = only(write_oracle(here / "real.jsonl.gz", frames))
    assert_known_answers(battle)
    assert [(play.x, play.y, play.uncertain) for play in battle.plays] == [(*tile, None) for tile in TILES]


def test_a_placements_log_does_not_move_what_the_frames_show(frames, only, here, sample):
    taps = []
    for deploy in json.loads(sample.read_bytes())["deploys"]:
        x, y = (value / 1000 for value in deploy["tap"]["native"])
        tile = [x, 32 - y] if deploy["side"] else [18 - x, y]
        taps.append(
            {"side": deploy["side"], "card": deploy["card"], "tick": deploy["tap"]["tick"], "requested": tile}
        )
    write_lines(here / "placements-real.jsonl", taps)
    battle = only(write_oracle(here / "real.jsonl.gz", frames))
    assert_known_answers(battle)
    assert [(play.x, play.y) for play in battle.plays] == TILES


def test_a_viewer_capture_holds_several_battles_and_reuses_ids(real_fixture, cards, here):
    frames = capture_frames(real_fixture, cards, keyed=False)
    later = [{**frame, "tick": frame["tick"] + 20} for frame in frames[:600]]
    first, second = api.run(write_viewer(here / "frames-two.jsonl", frames + later)).run.battles
    assert_known_answers(first)
    assert (first.name, second.name, len(second.plays), second.first_difference) == (
        "frames-two.b1",
        "frames-two.b2",
        3,
        None,
    )


def test_a_capture_with_side_0_at_the_top_is_turned(frames, only, here):
    for entity in (entity for frame in frames for entity in frame["entities"]):
        entity.update(x=18000 - entity["x"], y=32000 - entity["y"])
    assert_known_answers(
        only(write_oracle(here / "turned.jsonl", frames, towers=[{"side": 0, "x": 9000, "y": 29000}]))
    )


def test_repeated_backward_and_glitched_frames_are_dropped_and_counted(frames, only, here):
    frames[500:500] = [{**frames[499], "entities": []}, frames[300], {**frames[500], "tick": 5000}]
    battle = only(write_oracle(here / "real.jsonl", frames))
    assert_known_answers(battle)
    assert battle.notes[0] == "frames left out: 1 repeated, 2 out of order"


@pytest.mark.parametrize(
    ("name", "words"), [("cut.jsonl", "middle of a line"), ("cut.jsonl.gz", "gzip stream")]
)
def test_a_capture_that_is_cut_off_is_a_prefix(frames, only, here, name, words):
    path = write_oracle(here / name, frames)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    battle = only(path)
    assert (battle.status, battle.first_difference) == ("prefix", None)
    assert 600 < battle.until < 1000 and words in battle.reason


def test_a_broken_line_in_the_middle_is_invalid(frames, only, here):
    path = write_oracle(here / "real.jsonl", frames)
    path.write_bytes(path.read_bytes().replace(b'{"tick": 603,', b'{"tick": 603'))
    assert "line 433 is not valid" in only(path).reason


def test_a_late_start_is_unplayed(frames, only, here):
    battle = only(write_oracle(here / "late.jsonl", frames[200:]))
    assert (battle.status, battle.reason.endswith("already holds units")) == ("unplayed", True)


def test_a_group_shown_late_is_dated_by_its_deploy_and_not_held_against_the_engine(frames, only, here):
    for frame in (frame for frame in frames if frame["tick"] < 1335):
        frame["entities"] = [entity for entity in frame["entities"] if entity["card_id"] != 26000003]
    battle = only(write_oracle(here / "real.jsonl", frames))
    assert ([play.tick for play in battle.plays], battle.first_difference) == (PLAY_TICKS, None)


def test_a_play_that_gaps_leave_open_is_uncertain_until_the_run_settles_it(frames, here):
    kept = [frame for frame in frames if not 1326 <= frame["tick"] <= 1329 and frame["tick"] < 1345]
    kept += [frame for frame in frames if frame["tick"] > 1380][::40]
    path = write_oracle(here / "real.jsonl", kept)
    assert "its tick may be any from" in api.build(path)[0].plays[4].uncertain
    (battle,) = api.run(path).run.battles
    assert battle.plays[4].settled["tick"][1] == PLAY_TICKS[4]
    assert battle.counts["tick"].certain["exact"] == battle.counts["tick"].certain["unit_ticks"] > 1800


def with_elixir(frames, cards, real_fixture, more):
    costs = [
        (play.tick, play.side, cards.cards[play.card].elixir) for play in real_fixture.script.plays
    ] + more
    for frame in frames:
        spent = [
            sum(cost for tick, who, cost in costs if who == side and tick <= frame["tick"]) for side in (0, 1)
        ]
        frame["elixir_raw"] = [200_000 + 178 * frame["tick"] - 10_000 * total for total in spent]
    return frames


def test_a_spell_with_no_object_comes_from_its_tap_and_its_elixir(frames, cards, real_fixture, only, here):
    with_elixir(frames, cards, real_fixture, [(1329, 0, 2)])[50]["elixir_raw"] = [None, None]
    path = write_oracle(here / "real.jsonl", frames)
    assert (only(path).status, only(path).first_difference) == ("whole", None)  # it touched nothing
    write_lines(here / "placements-real.jsonl", [{"card": "Zap", "tick": 1300, "requested": [2.5, 12.5]}])
    battle = only(path)
    assert (battle.status, battle.first_difference) == ("whole", None)
    assert [(p.tick, p.side, p.x, p.y, p.uncertain) for p in battle.plays if p.card == "Zap"] == [
        (1329, 0, 15500, 12500, None)
    ]


def test_another_battles_log_is_not_believed(frames, only, here):
    taps = [{"side": 0, "card": card, "tick": 400, "requested": [3.5, 9.5]} for card in ("Golem", "Zap")]
    write_lines(here / "placements-other.jsonl", taps)
    assert_known_answers(only(write_oracle(here / "real.jsonl", frames)))


def test_a_unit_of_an_unknown_card_ends_the_prefix(frames, only, here):
    for entity in (
        entity for frame in frames for entity in frame["entities"] if entity["card_id"] == 26000003
    ):
        entity["card_id"] = 26000999
    battle = only(write_oracle(here / "real.jsonl", frames))
    assert (battle.status, battle.until, "26000999" in battle.reason) == ("prefix", 1328, True)


def test_the_results_screen_after_a_king_falls_is_left_out(frames, only, here):
    last = copy.deepcopy(frames[-1])
    last["entities"] = [e for e in last["entities"] if (e["x"], e["y"]) != (9000, 29000)]
    battle = only(
        write_oracle(here / "real.jsonl", frames + [{**last, "tick": tick} for tick in range(1441, 1500)])
    )
    assert battle.until == 1441


@pytest.mark.parametrize(
    ("tail", "limit"),
    [
        (b" " * (5 * limits.MIB), limits.LINE_BYTES),
        (b"\n" * (limits.LINES.most + 1), limits.LINES),
        (b'{"record":"frame","state":{"tick":999999999999}}\n', limits.TICKS),
        (
            b'{"record":"frame","state":{"tick":1,"entities":[%s]}}\n'
            % b",".join([b'{"id":1,"side":0,"card_id":1,"x":1,"y":1}'] * 1001),
            limits.PER_FRAME,
        ),
    ],
    ids=["line", "lines", "ticks", "entities"],
)
def test_input_past_a_limit_is_refused(only, here, tail, limit):
    (here / "big.gz").write_bytes(gzip.compress(b'{"record":"header"}\n' + tail, 1))
    assert only("big.gz").reason == f"past the limit of {limit.most:,} {limit.what}"


def test_a_file_that_inflates_past_the_limit_is_refused(only, here):
    (here / "big.gz").write_bytes(gzip.compress(b"{") + gzip.compress(b" " * limits.MIB) * 257)
    assert limits.FILE_BYTES.what in only("big.gz").reason


def test_of_two_taps_for_one_drop_the_likelier_is_played_as_uncertain_even_from_a_cut_log(
    frames, cards, real_fixture, here
):
    taps = [{"card": "Zap", "tick": tick, "requested": [x, 12.5]} for tick, x in ((1270, 9.5), (1303, 2.5))]
    log = write_lines(here / "placements-real.jsonl", taps)
    log.write_bytes(log.read_bytes() + b'{"card": "Gol')
    (battle,) = api.build(
        write_oracle(here / "real.jsonl", with_elixir(frames, cards, real_fixture, [(1329, 0, 2)]))
    )
    assert [(p.x, p.uncertain) for p in battle.plays if p.card == "Zap"] == [
        (15500, "2 taps fit its elixir drop")
    ]


def test_joined_captures_are_two_battles_and_a_bad_one_costs_only_itself(frames, here):
    good = write_oracle(here / "both.jsonl", frames).read_bytes()
    frames[5]["entities"][0]["x"] = 900_000
    (here / "both.jsonl").write_bytes(good + write_oracle(here / "both.jsonl", frames).read_bytes())
    assert [(b.name, b.status) for b in api.run("both.jsonl").run.battles] == [
        ("both.b1", "whole"),
        ("both.b2", "invalid"),
    ]


def test_a_baseline_in_a_folder_is_told_from_a_capture_by_its_content(frames, here, parity):
    (here / "mixed").mkdir()
    write_oracle(here / "mixed" / "baseline-match.jsonl", frames)
    parity("check", "mixed", "--update", "--baseline", "mixed/good.jsonl")
    assert [(b.name, b.status) for b in api.run("mixed").run.battles] == [("baseline-match", "whole")]
