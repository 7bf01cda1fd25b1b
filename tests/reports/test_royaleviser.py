"""The file for royaleviser, held to what that package's reader takes from it."""

import json

import numpy as np
from msgspec.structs import asdict

from parity.diagnosis.divergence import score_with_causes
from parity.model import game
from parity.model.results import Battle, CensusResult, PlayRow, Run, Signature
from parity.model.script import Build, Script
from parity.model.table import ABSENT, Entity, Table
from parity.reports.viewer import royaleviser
from parity.scoring.score import Paired, score_counts

ARCHER, GIANT, KNIGHT = 0, 1, 4  # tracks of `duel`


def table(ticks, lives):
    """From each entity's rows by tick. A target is an index into `lives`."""
    rows = [(k, ticks.index(t), row) for k, life in enumerate(lives.values()) for t, row in life.items()]
    names = sorted({"x", "y"}.union(*(row for _, _, row in rows)))
    entity, frame = (np.array([row[k] for row in rows], np.int32) for k in (0, 1))
    columns = {name: np.array([row.get(name, ABSENT) for _, _, row in rows], np.int32) for name in names}
    return Table.build(np.array(ticks), list(lives), entity, frame, columns)


def battle_of(truth, engine, plays=(), causes=True, **facts):
    """A run of one battle, the battle, and its pairs."""
    paired = Paired.of(Script(source_format="tables"), truth, engine)
    facts = {"name": "duel", "status": "whole", "until": int(truth.ticks[-1])} | facts
    battle = Battle(**asdict((score_with_causes if causes else score_counts)(paired, plays, None)) | facts)
    signature = Signature(
        harness="0", engine="toy 1", engine_build="b", card_table="c", overrides={}, corpus="d", mode="tick"
    )
    census = CensusResult(engine="toy 1", card_table="c", loadable=[], rejected={}, summon_only=[], costs=[])
    run = Run(
        signature=signature,
        pairing="tick",
        engine_spec="toy",
        build=Build("toy"),
        census=census,
        battles=[battle],
    )
    return run, battle, paired


def duel(card="Knight", **facts):
    """Ticks 100 to 199, less 105 to 109. The engine's Knight drifts from 120, and the Giant that it attacks
    dies at 150, but at 160 in the engine. From 170 the engine lacks an Archer, and has two units of its own.
    """
    ticks = [t for t in range(100, 200) if not 105 <= t <= 109]

    def life(first, end, x, y, **more):
        idle = {"hp": 900, "target": -1, "state": game.IDLE}
        return {t: {"x": x, "y": y} | idle | more for t in ticks if first <= t < end}

    def side(drift, death):
        knight = life(100, 200, 3500, 0) | life(100, death, 3500, 0, target=0, state=game.ATTACKING)
        for t, row in knight.items():
            row |= {"x": 3500 + drift * max(t - 119, 0), "y": 10000 + 50 * (t - 100)}
        return {
            Entity(1, "Giant"): life(100, death, 3500, 14000),
            Entity(0, card): knight,
            Entity(0, game.KING): life(100, 200, 9000, 3000, hp=4000),
            Entity(1, game.KING): life(100, 200, 9000, 29000, hp=3300),
        }

    missing = {Entity(1, "Archer"): life(170, 200, 14500, 20000)}
    extra = {
        Entity(0, "Tombstone", "Skeleton", "troop"): life(170, 200, 12000, 9000),
        Entity(1, "Xbow", "Xbow", "building"): life(170, 200, 9000, 22000),
    }
    plays = [
        PlayRow(tick=100, side=0, card=card, x=3500, y=10000),
        PlayRow(tick=170, side=1, card="Archer", x=14500, y=20000, refused="no elixir"),
    ]
    return battle_of(
        table(ticks, side(0, 150) | missing), table(ticks, side(100, 160) | extra), plays, **facts
    )


def written(made):
    _, battle, paired = made
    return json.loads(royaleviser.render(battle, paired))


def row_at(report, tick, key):
    (row,) = [row for row in report["trace"] if (row["tick"], row["key"]) == (tick, key)]
    return row


def test_a_row_has_both_sides_under_one_key_and_minus_one_for_what_is_not_given():
    row = row_at(written(duel()), 140, KNIGHT)
    assert row["truth"] == [3500, 12000, 900, game.ATTACKING, -1, GIANT]
    assert row["sim"] == [5600, 12000, 900, 1, -1, GIANT]
    assert (row["card"], row["dist"], row["radius"]) == ("Knight", 2100, None)


def test_there_is_one_row_for_each_for_life_unit_tick_in_order_of_tick():
    made = duel()
    ticks = [row["tick"] for row in written(made)["trace"]]
    assert len(ticks) == made[1].counts["life"].all["unit_ticks"]
    assert ticks == sorted(ticks)


def test_a_unit_on_one_side_only_is_listed_with_its_team_and_null_on_the_other():
    report = written(duel())
    pairs = {pair["root"]: pair for pair in report["pairs"]}
    assert (pairs["Archer"]["side"], pairs["Archer"]["root_how"]) == (1, "missing")
    assert row_at(report, 170, ARCHER)["sim"] is None
    assert (pairs["Tombstone"]["sim_card"], pairs["Tombstone"]["root_how"]) == ("Skeleton", "extra")
    assert row_at(report, 170, pairs["Tombstone"]["truth_key"])["truth"] is None
    assert row_at(report, 155, GIANT)["truth"] is None


def test_the_first_divergence_the_prefix_and_the_engine_s_end_are_dated():
    report = written(duel(status="prefix", engine_end=180))
    far = report["first_divergence"]
    assert (far["tick"], far["onset_tick"], far["what"]) == (130, 122, "position error 1100")
    assert (report["prefix_until"], report["engine_end_tick"]) == (199, 180)


def test_an_engine_with_no_rows_is_no_position_error():
    lone = {Entity(0, "Knight"): {t: {"x": 1, "y": 2} for t in (5, 6, 7)}}
    report = written(battle_of(table([5, 6, 7], lone), table([5, 6, 7], {})))
    assert report["first_divergence"]["what"] == "in the recording only"
    assert [(row["truth"], row["sim"]) for row in report["trace"]] == [([1, 2, -1, -1, -1, -1], None)] * 3


def test_view_writes_it_beside_the_page_and_says_that_an_engine_made_the_recording(parity, recorded, here):
    parity("view", recorded / "seed5-001", "-o", "battle.html")
    data = (here / "battle.parity.json").read_bytes()
    assert data.startswith(royaleviser.MARKER)
    report = json.loads(data)
    assert report["fixture"].startswith("seed5-001 (Engine-made")
    assert all(row["dist"] == 0 and row["radius"] > 0 for row in report["trace"])
