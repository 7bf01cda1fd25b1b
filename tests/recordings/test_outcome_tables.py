import json

import pyarrow.csv
import pyarrow.parquet
import pytest

from parity.model.errors import RecordingError
from parity.model.outcome import Outcome
from parity.recordings import sources

PLAYS = "battle,tick,side,card,x,y\na,200,0,the-log,3500,9500\nb,300,1,knight,3500,20500\na,100,1,x-bow,3500,20500\n"
HP = "king_hp_0,left_hp_0,right_hp_0,king_hp_1,left_hp_1,right_hp_1"


def read(folder, **files):
    """Each battle's recording, or why it has none."""
    for name, content in files.items():
        (folder / name.replace("_", ".")).write_text(
            content if isinstance(content, str) else json.dumps(content)
        )
    (source,), unread = sources.survey([folder])
    assert sources.is_frameless(source)
    assert not unread
    battles, found = sources.read_frameless(source), {}
    for place, name in enumerate(battles.names):
        try:
            found[name] = battles.read(place)
        except RecordingError as error:
            found[name] = str(error)
    return found


@pytest.mark.parametrize("as_parquet", [False, True])
def test_many_battles_share_two_tables_in_any_order(tmp_path, as_parquet):
    outcomes = f"battle,end,seed,tower_level_0,tower_level_1,{HP}\nb,3600,4000000000,12,13,1,2,3,4,0,6\na,,,,,,,,,7,\n"
    files = {"plays_csv": PLAYS, "outcomes_csv": outcomes}
    for stem in ("plays", "outcomes") if as_parquet else ():
        table = pyarrow.csv.read_csv(pyarrow.py_buffer(files.pop(f"{stem}_csv").encode()))
        pyarrow.parquet.write_table(table, tmp_path / f"{stem}.parquet", row_group_size=1)
    found = read(tmp_path, **files, battle_json={"client": "16.402", "tower_level": [9, 10]})
    a, b = found["a"], found["b"]
    assert a.outcome == Outcome(tower_hp=(None, None, None, None, 7, None))
    assert b.outcome == Outcome((1, 0), 3600, (1, 2, 3, 4, 0, 6))
    assert [(p.tick, p.card, p.level, p.accepted) for p in a.script.plays] == [
        (100, "x-bow", 10, True),
        (200, "the-log", 9, True),
    ]
    assert (a.script.seed, b.script.seed, b.script.plays[0].level, b.script.client) == (
        0,
        4_000_000_000,
        13,
        "16.402",
    )


@pytest.mark.parametrize(
    ("columns", "cells", "said"),
    [
        ("end", "", "gives no crowns, no end"),
        ("end", "180", "too soon for a king to fall"),
        ("end", "150", "play goes on until 200"),
        ("end,tick", "3600,900", "both an `end` and a `tick`"),
        ("crowns_0,crowns_1", "1,", "line 2: it has one of crowns_0 and crowns_1"),
        ("crowns_0,crowns_1", "4,0", "line 2: Expected `int` <= 3"),
        ("crowns_0,crowns_1,left_hp_0", "1,0,0", "a side's crowns are those that it took"),
        ("king_hp_0", "-5", "line 2: Expected `int` >= 0"),
    ],
)
def test_a_battle_that_makes_no_sense_costs_only_itself(tmp_path, columns, cells, said):
    found = read(tmp_path, plays_csv=PLAYS, outcomes_csv=f"battle,{columns}\na,{cells}\nc,{cells}\n")
    assert said in found["a"]
    assert found["b"] == "it has plays, and no row in outcomes.csv"
    assert found["c"] == "it has an outcome, and no row in plays.csv"


def test_a_bad_play_is_named_by_its_line_in_the_whole_table(tmp_path):
    found = read(tmp_path, plays_csv=PLAYS + "b,400,2,zap,1,1\n", outcomes_csv="battle,end\na,3600\nb,3600\n")
    assert found["b"].startswith("plays.csv, line 5: side is '2'")
    assert found["a"].outcome.end == 3600


ONE = "tick,side,card,x,y\n100,0,knight,3500,9500\n"


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (
            {"plays_csv": PLAYS, "outcomes_csv": "battle,end\na,3600\na,3700\n"},
            "line 3: the battle 'a' stands twice",
        ),
        ({"plays_csv": PLAYS, "outcomes_csv": "battle,end\n,3600\n"}, "line 2: battle is empty"),
        ({"plays_csv": ONE, "outcomes_csv": "battle,end\na,3600\n"}, "plays.csv has no column battle"),
        ({"plays_csv": PLAYS, "battle_json": {"outcome": {"end": 3600}}}, "holds several battles"),
        (
            {"plays_csv": ONE, "battle_json": {"end": 3600, "tower_hp": [[3500, 6500, 9]]}},
            "json an `outcome`",
        ),
        ({"plays_csv": ONE, "battle_json": {"crowns": [1, 0]}}, "belongs in an `outcome`"),
        ({"plays_csv": PLAYS, "outcomes_csv": "battle,crowns0,crowns1\na,1,0\n"}, "columns crowns_0"),
        ({"plays_csv": ONE, "battle_json": {"outcome": {"crown": [1, 0]}}}, "unknown field `crown`"),
        ({"plays_csv": ONE, "battle_json": {"outcome": {"tower_hp": [[3, 6, 9]]}}}, "each tower once"),
        ({"plays_csv": ONE, "battle_json": {"end": 3600, "outcome": {"end": 3700}}}, "3600, and on 3700"),
        ({"plays_csv": "tick,side,card,x,y\n", "battle_json": {"outcome": {"end": 3700}}}, "has no rows"),
    ],
)
def test_tables_that_cannot_be_matched_are_refused_whole(tmp_path, files, said):
    with pytest.raises(RecordingError, match=said):
        read(tmp_path, **files)


def test_one_battle_has_its_outcome_in_battle_json(tmp_path):
    stated = {"end": 3600, "outcome": {"crowns": [0, 1], "tower_hp": [[14500, 6500, 0], [9000, 29000, 12]]}}
    (found,) = read(tmp_path, plays_csv=ONE, battle_json=stated).values()
    assert found.outcome == Outcome((0, 1), 3600, (None, None, 0, 12, None, None))


def test_a_card_may_be_named_as_royaleapi_does(cards):
    keys = ["the-log", "mini-pekka", "x-bow", "heal-spirit", "barbarian-barrel", "party-rocket"]
    assert list(map(cards.find, keys)) == ["Log", "MiniPekka", "Xbow", "Heal", "BarbLog", "GoblinPartyRocket"]
