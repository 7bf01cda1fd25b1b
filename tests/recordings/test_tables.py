import json
import random
import re

import numpy as np
import pandas
import pytest
from msgspec.structs import replace

from parity.engines.royalesim import samples
from parity.fixtures.builder import build
from parity.model.errors import RecordingError
from parity.model.script import Play, Script
from parity.recordings import sources
from parity.storage.files import write_atomic
from parity.synthetic import writers
from tests.known import assert_known_answers
from tests.small import write_tables


@pytest.fixture
def tables(real_fixture, here):
    return write_tables(here / "battle", real_fixture, client="16.402")


def rewrite(folder, change, names=("frames.csv", "plays.csv")):
    for name in names:
        (folder / name).write_bytes(change((folder / name).read_text(encoding="utf-8")).encode())


def built(folder, cards):
    return build(sources.read(sources.find([folder])[0])[0], cards)


def shuffle(text):
    head, *rows = text.splitlines()
    random.Random(0).shuffle(rows)
    return "\n".join([head, *rows])


def test_the_real_battle_as_tables_gives_the_known_answers(tables, only):
    assert_known_answers(only(tables))


SAVED = {
    "semicolons": lambda t: t.replace(",", ";"),
    "tabs": lambda t: t.replace(",", "\t"),
    "byte-order mark and CRLF": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "upper case": str.upper,
    "empty rows": lambda t: t.replace("\n", "\n,,,\n\n", 9),
    "a title": lambda t: 'Battle 7, "final"\n\n' + t,
    "decimals": lambda t: re.sub(r"(\d+)", r"\1.0", t),
    "decimal commas": lambda t: re.sub(r"(\d+)", r"\1,0", t.replace(",", ";")),
    "spaces": lambda t: t.replace(",", " , "),
    "displayed names": lambda t: t.replace("DarkPrince", "Dark Prince").replace("KingTower", "king tower"),
    "any order": shuffle,
}


@pytest.mark.parametrize("way", SAVED)
def test_tables_as_a_spreadsheet_saves_them_are_the_clean_ones(tables, cards, way):
    clean = built(tables, cards)
    rewrite(tables, SAVED[way])
    saved = built(tables, cards)
    assert (saved.script, saved.truth.digest(), saved.recording_digest()) == (
        clean.script,
        clean.truth.digest(),
        clean.recording_digest(),
    )


def test_parquet_may_stand_in_for_a_csv(tables, cards):
    clean = built(tables, cards)
    for name in ("frames", "plays"):
        pandas.read_csv(tables / f"{name}.csv").astype({"x": float}).to_parquet(tables / f"{name}.parquet")
        (tables / f"{name}.csv").unlink()
    assert built(tables, cards).recording_digest() == clean.recording_digest()


def scaled(factor):
    return lambda t: re.sub(
        r"(?<=,)(\d{3,5}),(\d{3,5})\b", lambda m: ",".join(str(int(int(v) * factor)) for v in m.groups()), t
    )


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("plays.csv", lambda t: t.replace("Giant", "Gaint"), "unknown card 'Gaint'; did you mean Giant"),
        ("frames.csv", lambda t: t.replace("Giant", "Gaint"), "unknown card 'Gaint'; did you mean Giant"),
        ("plays.csv", lambda t: t.replace("3499,8500", "3.5,8.5"), "line 2: x is '3.5'.*not in tiles"),
        ("plays.csv", scaled(0.001), "look like tiles"),
        ("frames.csv", scaled(0.001), "look like tiles"),
        ("plays.csv", scaled(18), "look like subtiles"),
        ("frames.csv", scaled(18), "look like subtiles"),
        ("plays.csv", lambda t: t.replace("14500", "14.500"), "line 3.*decimal or a thousands"),
        ("plays.csv", lambda t: t.replace("172,0", "172,blue"), "line 2: side is 'blue'"),
        ("plays.csv", lambda t: t.replace("172,0,Prince,3499", "172,0,Prince,"), "line 2.*x"),
        ("plays.csv", lambda t: t + t.splitlines()[1], "line 8: this play stands twice"),
        ("frames.csv", lambda t: t.replace("tick,", "time,"), "no column tick"),
        ("frames.csv", lambda t: t + t.splitlines()[1].replace("4824", "1"), "two different rows on tick 0"),
        ("battle.json", lambda t: '{"tower_levels": [9, 9]}', "did you mean tower_level"),
        ("battle.json", lambda t: '{"towers_down": [[1, 2]]}', r"tower at \[1, 2\]"),
    ],
    ids=range(15),
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_cause(tables, cards, name, change, words):
    rewrite(tables, change, [name])
    with pytest.raises(RecordingError, match=words):
        built(tables, cards)


def test_a_recording_of_one_unit_on_one_frame_scores_what_it_holds(tables, only):
    frames = pandas.read_csv(tables / "frames.csv")
    frames[frames.card == "Giant"].tail(1)[["tick", "id", "side", "card", "x", "y"]].to_csv(
        tables / "frames.csv", index=False
    )
    (tables / "battle.json").write_text(json.dumps({"tracked": [{"side": 1, "card": "giant"}]}))
    counts = only(tables).counts["life"].all
    assert [counts[name] for name in ("unit_ticks", "exact", "hp_ticks", "target_ticks", "moving_ticks")] == [
        1,
        1,
        0,
        0,
        0,
    ]


def test_without_tracked_a_card_that_the_frames_leave_out_ends_the_prefix(tables, only):
    rewrite(
        tables, lambda t: "\n".join(line for line in t.splitlines() if "Giant" not in line), ["frames.csv"]
    )
    battle = only(tables)
    assert (battle.until, battle.counts["tick"].no_towers["extra"]) == (
        1328,
        0,
    ) and "`tracked`" in battle.reason


def test_a_tap_that_the_engine_would_refuse_is_laid_where_the_frames_show_it(tables, only):
    rewrite(tables, lambda t: t.replace("Giant,3499,24499", "Giant,3499,10499"), ["plays.csv"])
    assert_known_answers(only(tables))


@pytest.mark.parametrize("step", [1, -1])
def test_plays_on_one_tick_take_effect_in_the_order_given(engine, cards, here, only, step):
    plays = [Play(tick=20, side=0, card=card, x=3500, y=9500) for card in ("Bats", "Minions")][::step]
    script, ticks = Script(source_format="tables", plays=plays), np.arange(60)
    table = engine.play(script, {}, ticks).table

    def agrees(name, listed):
        for path, data in writers.tables(name, replace(script, plays=listed), table, ticks).items():
            write_atomic(here / path, data)
        battle = only(here / name)
        counts = battle.counts["tick"].all
        return counts["agree"] == counts["unit_ticks"], battle.recording_digest

    (given, digest), (swapped, other) = agrees("given", plays), agrees("swapped", plays[::-1])
    assert (given, swapped) == (True, False) and digest == other


def test_an_engines_name_as_the_client_overrules_the_stated_origin(tables, cards):
    (tables / "battle.json").write_text('{"origin": "client", "client": "royalesim 0.1.42"}')
    assert built(tables, cards).script.origin == "engine"


def test_an_unread_column_is_warned_of_and_units_with_no_play_end_the_prefix(tables, parity, only):
    rewrite(
        tables, lambda t: t.replace("x,y", "x,y,lvl").replace("603,0,Skeletons,8500,500\n", ""), ["plays.csv"]
    )
    said = parity("run", tables).stderr
    assert "not read: lvl" in said and "no play puts down: side 0's Skeletons" in said
    battle = only(tables)
    assert (battle.status, battle.until, battle.first_difference) == ("prefix", 602, None)


def test_rows_of_the_dead_at_0_hp_are_not_scored(tables, only):
    rewrite(tables, lambda t: t + "1440,99,0,Prince,Prince,3500,24000,0,1920,-1,0,0\n", ["frames.csv"])
    assert_known_answers(only(tables))


def test_the_real_battle_with_one_troop_row_in_five_missing_is_exact(tables, only):
    rng = random.Random(0)
    rewrite(
        tables,
        lambda t: "".join(
            row for row in t.splitlines(True) if re.search("Tower|tick", row) or rng.random() > 0.2
        ),
        ["frames.csv"],
    )
    for counts in only(tables).counts.values():
        assert 1500 < counts.no_towers["agree"] == counts.no_towers["unit_ticks"] < 1600


def test_the_second_real_battle_is_exact(sample, only):
    battle = only(sample.parent / samples.JUMPS)
    assert (battle.status, battle.origin) == ("whole", "client")
    assert [(c.all["exact"], c.all["unit_ticks"]) for c in battle.counts.values()] == [(281, 281)] * 2
