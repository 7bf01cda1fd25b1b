"""Small tables, typed out, that need no real battle."""

import bz2
import gzip
import json
import lzma

import pandas
import pytest

from parity.fixtures.builder import build
from parity.model.errors import RecordingError
from parity.model.script import Open
from parity.model.table import ABSENT
from parity.recordings.tables import read_tables

PLAYS = "tick,side,card,x,y\n10,0,Knight,3500,9500\n"


def walk(name="k", card="Knight", ticks=range(10, 20), x=3500, more=""):
    return "".join(f"{tick},{name},0,{card},{x},{9500 + 60 * tick}{more}\n" for tick in ticks)


def head(more=""):
    return f"tick,id,side,card,x,y{more}\n"


@pytest.fixture
def typed(tmp_path, cards):
    def built(frames, plays=PLAYS, name="frames.csv", **battle):
        for old in tmp_path.glob("frames.*"):
            old.unlink()
        (tmp_path / name).write_bytes(frames if isinstance(frames, bytes) else frames.encode())
        (tmp_path / "plays.csv").write_text(plays, encoding="utf-8")
        (tmp_path / "battle.json").write_text(json.dumps(battle))
        return build(read_tables(tmp_path), cards)

    return built


SAVED = {
    "frames.tsv": lambda t: t.replace(",", "\t").encode("utf-16"),
    "frames.csv": lambda t: t.encode("cp1252"),
    "frames.csv.gz": lambda t: gzip.compress(t.encode()),
    "frames.csv.bz2": lambda t: bz2.compress(t.replace("\n", "\r").encode()),
    "frames.tsv.xz": lambda t: lzma.compress(t.replace(",", "\t").encode()),
    "FRAMES.CSV": lambda t: (t + "\ufeff" + t.replace("\n", ",\n").replace("Knight", ' "Knight"')).encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_other_endings_compressions_and_encodings_give_the_clean_result(typed, name):
    frames = head() + walk("épée")
    assert typed(frames).recording_digest() == typed(SAVED[name](frames), name=name).recording_digest()


def test_a_workbook_is_named_with_what_to_do(typed):
    with pytest.raises(RecordingError, match=r"frames\.xlsx is a workbook.*save its sheet as CSV"):
        typed(b"PK\x03\x04", name="frames.xlsx")


def test_ids_are_text(typed):
    rows = [("NA", "050"), ("050", "50.0"), ("50", "NA"), ("none", "null"), ("k", "(1)")]
    frames = "".join(walk(name, x=1000 * k, more=f",{aim}") for k, (name, aim) in enumerate(rows, 1))
    truth = typed(head(",target") + frames).truth
    assert truth["target"][truth.bounds[:-1]].tolist() == [1, 2, 0, ABSENT, -1]


def test_parquet_ids_keep_all_their_digits(typed):
    ids = [2**60, 2**60 + 1]
    rows = {
        "tick": 10,
        "id": ids,
        "side": 0,
        "card": 26000000,
        "x": [3125.0, 4000.0],
        "y": 9500,
        "target": ids[::-1],
    }
    truth = typed(pandas.DataFrame(rows).to_parquet(), name="frames.parquet").truth
    assert (truth["target"].tolist(), truth.entities[0].card) == ([1, 0], "Knight")


@pytest.mark.parametrize(
    ("columns", "before", "after", "units"),
    [
        (",unit,max_hp", ",BattleRam,967", ",Barbarian,716", 2),
        (",unit", ",BattleRam", ",Barbarian", 2),
        (",max_hp", ",967", ",716", 2),
        (",hp,state", ",640,1", ",716,4", 2),
        (",max_hp", ",967", ",1063", 1),  # a Royal Chef's level
        (",unit,max_hp", ",BattleRam,967", ",BrokenRam,967", 1),
    ],
)
def test_an_id_that_passes_to_another_unit_is_two_units(typed, columns, before, after, units):
    frames = walk(card="BattleRam", more=before) + walk(card="BattleRam", ticks=range(20, 30), more=after)
    assert len(typed(head(columns) + frames, PLAYS.replace("Knight", "BattleRam")).truth.entities) == units


def test_the_games_numbers_are_cards(typed):
    named = typed(head() + walk(card="HogRider"), PLAYS.replace("Knight", "HogRider"))
    tracked = [{"side": 0, "card": 26000021}]
    numbered = typed(head() + walk(card="26000021.0"), PLAYS.replace("Knight", "26000021"), tracked=tracked)
    assert (numbered.recording_digest(), numbered.script.tracked) == (
        named.recording_digest(),
        named.script.tracked,
    )


@pytest.mark.parametrize(
    ("frames", "battle", "words"),
    [
        (head() + walk("-1"), {}, "line 2: id is -1"),
        (head() + walk()[:-12], {}, "line 11: the file is cut off.*4 of 6 cells"),
        (
            head() + walk(ticks=[10]) + walk("j", ticks=[10]) + walk(ticks=[11])[:-1],
            {},
            "tick 11 lacks the ids",
        ),
        (head() + walk() + "2", {}, "line 12: the file is cut off.*1 of 6 cells"),
        (head(",hp") + walk(more=",1766")[:-3], {}, "line 11: the file is cut off.*hp stops at '17'"),
        (head() + "\n\n" + walk().replace("3500,10160", "east,10160"), {}, "line 5: x is 'east'"),
        (head() + "".join(walk(t, ticks=[t]) for t in range(10, 20)), {}, "lasts one frame"),
        (head() + walk(ticks=range(10, 100)), {"end": 18}, "tick 18, but play goes on until tick 99"),
        (head() + walk(), {"partial_tracks": ["j"]}, "the track 'j', which no row has"),
    ],
    ids=range(9),
)
def test_what_would_give_a_wrong_number_is_refused(typed, frames, battle, words):
    with pytest.raises(RecordingError, match=words):
        typed(frames, **battle)


def test_a_last_line_needs_no_line_break_and_rows_may_leave_out_empty_cells(typed):
    assert len(typed(head(",hp") + walk(more=",1766")[:-1]).truth) == 10
    assert len(typed(head(",hp") + walk()[:-1]).truth) == 10


def test_a_results_screen_may_follow_the_end(typed):
    frozen = "".join(f"{tick},k,0,Knight,3500,10640\n" for tick in range(20, 200))
    assert typed(head() + walk() + frozen, end=19).truth.ticks[-1] == 19


def full_hp(cards, card, level):
    return cards.cards[card].units[0].hp[level]


def test_levels_are_read_from_the_frames(typed, cards):
    towers = f"10,t,0,PrincessTower,3500,6500,{cards.tower_troops['Cannoneer'][12]}\n"
    towers += f"10,g,0,KingTower,9000,3000,{cards.tower_hp['KingTower'][13]}\n"
    frames = walk(more=f",{full_hp(cards, 'Knight', 9)}")
    frames += walk("m", ticks=range(15, 20), more=f",{full_hp(cards, 'Knight', 14)}")
    plays = PLAYS + "15,0,Mirror,3500,9500\n17,0,Zap,3500,9500\n19,0,Knight,9500,9500\n"
    script = typed(head(",max_hp") + towers + frames, plays).script
    assert [play.level for play in script.plays] == [9, 14, 12, 9]
    assert [play.open for play in script.plays] == [None, None, Open(levels=(9,)), None]
    assert (script.tower_levels, script.king_levels) == ((12, 11), (13, 11))
    assert script.tower_troops == ("Cannoneer", "PrincessTower")


def test_a_stated_level_stands_and_a_balance_change_is_no_other_level(typed, cards):
    frames = head(",max_hp") + walk(more=f",{full_hp(cards, 'Knight', 9)}")
    assert typed(frames, "tick,side,card,x,y,level\n10,0,Knight,3500,9500,12\n").script.plays[0].level == 12
    frames = head(",max_hp") + walk(more=f",{full_hp(cards, 'Knight', 11) * 94 // 100}")
    assert typed(frames).script.plays[0].level == 11


@pytest.mark.parametrize(("card", "stop"), [("Giant", 300), ("Knight", 300), ("Tombstone", None)])
def test_a_unit_that_no_play_puts_down_ends_the_script(typed, card, stop):
    frames = walk(more=",Knight") + walk("t", "Tombstone", more=",Tombstone")
    frames += walk("late", card, range(300, 305), more="," + card.replace("Tombstone", "Skeleton"))
    script = typed(head(",unit") + frames, PLAYS + "10,0,Tombstone,9500,9500\n").script
    assert (script.stop and script.stop.tick) == stop


def test_a_skeleton_king_accounts_for_copies_and_a_partial_track_may_begin_late(typed):
    assert (
        typed(
            head() + walk(card="SkeletonKing") + walk("c", "Clone"), PLAYS.replace("Knight", "SkeletonKing")
        ).script.stop
        is None
    )
    frames, plays = (
        head() + walk(card="Giant") + walk("j", "Giant", range(300, 305)),
        PLAYS.replace("Knight", "Giant"),
    )
    assert [bool(typed(frames, plays, partial_tracks=p).script.stop) for p in (False, True)] == [True, False]


def test_a_recording_may_follow_one_tower(typed):
    tower = "".join(f"{tick},t,0,PrincessTower,3500,6500\n" for tick in range(10, 20))
    others = [(3500, 25500), (9000, 3000), (9000, 29000), (14500, 6500), (14500, 25500)]
    assert typed(head() + tower).script.untracked_towers == others
    # Once a card is played, a tower that no frame shows may have fallen.
    earlier = PLAYS.replace("\n10,", "\n1,")
    assert typed(head() + tower, earlier).script.untracked_towers == []
    assert typed(head() + tower, earlier, towers_tracked=[[3500, 6500]]).script.untracked_towers == others


def test_a_track_may_merely_end_and_a_row_at_0_hp_is_a_death(typed):
    frames = walk("a", ticks=range(10, 13), more=",5") + walk("b", x=5000, ticks=range(10, 13), more=",5")
    frames += walk("b", ticks=[16], more=",0") + walk("c", x=7000, more=",5")
    lives = [
        [e.may_live for e in typed(head(",hp") + frames, partial_tracks=ids).truth.entities]
        for ids in (False, ["a"])
    ]
    assert lives == [[None, (10, 15), None], [(0, 19), (10, 15), None]]
