"""`shield` is declared once, in `row_columns`, and every part that deals in columns follows."""

import json
import shutil

import msgspec
import numpy as np
import pytest

from parity import api
from parity.engines.played import read_reply
from parity.engines.protocol import Reply
from parity.fixtures.builder import Fixture
from parity.model.script import Play, Script
from parity.scoring.columns import COLUMNS
from tests.small import edit_json, life, scored, table, unit, write_tables

SHIELD = next(column for column in COLUMNS if column.title == "shield")
GUARDS = Script(
    source_format="tables", plays=[Play(tick=10, side=0, card="SkeletonWarriors", x=3500, y=8500)]
)


def broken_on(tick):
    return [unit(shield=lambda now: 200 * (now < tick))]


def test_a_shield_that_breaks_late_is_counted_and_is_the_first_difference():
    result = scored(broken_on(40), broken_on(45))
    assert (SHIELD.show(life(result)), life(result)["agree"], life(result)["hp_exact"]) == ("95.0%", 95, 100)
    first = result.first_difference
    assert (first.tick, first.column, first.detail) == (40, "shield", "recorded 0, engine 200")
    assert first.cause == "attack-timing"


@pytest.mark.parametrize(
    ("recorded", "engine", "withheld"), [([unit()], broken_on(45), 0), (broken_on(40), [unit()], 100)]
)
def test_it_reads_not_applicable_unless_both_tables_give_it(recorded, engine, withheld):
    counts = life(scored(recorded, engine))
    assert (SHIELD.show(counts), counts["shield_withheld"], counts["agree"]) == ("n/a", withheld, 100)


def test_a_recording_keeps_its_digest_whether_or_not_its_shields_are_read():
    digests = {Fixture(GUARDS, table(units)).recording_digest() for units in ([unit()], broken_on(40))}
    assert len(digests) == 1


def test_any_engine_may_give_it():
    row = {"id": 1, "side": 0, "card": "Guards", "x": 3500, "y": 8500, "shield": 7}
    reply = msgspec.convert({"frames": [{"tick": 0, "entities": [row]}]}, Reply)
    assert read_reply(reply, [], np.arange(1), False).table["shield"].tolist() == [7]


@pytest.fixture
def guards(here, engine):
    """Writes the engine's own Guards as plain tables, with each shield multiplied; with None, without the column."""
    played = engine.play(GUARDS, {}, np.arange(60)).table
    assert played["shield"].max() > 0

    def write(factor):
        folder = here / "recordings" / "guards"
        shutil.rmtree(folder, ignore_errors=True)
        write_tables(folder, Fixture(GUARDS, played))
        if factor is not None:
            shields = ["shield", *(played["shield"][np.argsort(played.frame, kind="stable")] * factor)]
            lines = (folder / "frames.csv").read_text().splitlines()
            (folder / "frames.csv").write_text(
                "".join(f"{a},{b}\n" for a, b in zip(lines, shields, strict=True))
            )

    return write


def test_plain_tables_hold_it_from_the_report_to_a_bundle(guards, parity):
    guards(1)
    assert SHIELD.show(life(api.run().run.battles[0])) == "100.0%"
    guards(2)
    assert SHIELD.show(life(api.run().run.battles[0])) == "0.0%"
    window = api.explain("guards").windows[0].rows[0]
    assert (window.differs, window.recorded["shield"]) == (["shield"], 2 * window.engine["shield"])
    assert api.verify(api.export("guards")[0]).verified


def test_an_older_baseline_and_an_older_run_read_not_applicable(guards, here):
    guards(None)
    baseline, older = api.update_baseline(), api.run(out="older")
    header, line = baseline.read_text().splitlines()
    header = {key: value for key, value in json.loads(header).items() if key != "scored"}
    baseline.write_text(f"{json.dumps(header)}\n{line}\n")

    def forget(run):
        for tally in run["battles"][0]["counts"].values():
            for counts in (tally["all"], tally["no_towers"], tally["certain"], *tally["cards"].values()):
                for name in ("shield_exact", "shield_ticks", "shield_withheld"):
                    del counts[name]

    edit_json(older.folder / "run.json", forget)
    assert SHIELD.show(life(api.load("older").run.battles[0])) == "n/a"
    guards(2)
    check = api.check(strict=True)
    assert check.passed and check.notes[0].startswith("shield is n/a")
    comparison = api.compare("older", api.run()).comparison
    assert (comparison.changed, comparison.columns_left_out) == (False, ["shield"])
