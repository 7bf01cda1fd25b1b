"""A fault that is planted under a condition gets it, with its words, its query and its chart."""

from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import conditions as planting
from parity import api
from parity.model.findings import Clause
from parity.model.script import Play, Script
from parity.storage.files import write_atomic
from parity.synthetic import writers
from tests.conftest import ROOT

TICKS = 450
PLANTED = {
    "Knight": (("step", 0.5), Clause("walked", ">=", 2500)),
    "Musketeer": (("damage", 0.6), Clause("side", "==", 1)),
}


@pytest.fixture
def diagnosed(engine, here, monkeypatch):
    plays = []
    for k in range(14):
        card, y = ("Knight", 11500) if k < 4 else ("Musketeer", 12500)
        x, side = 14500 if k % 4 > 1 else 3500, k % 2
        plays.append(Play(tick=10 + 25 * k, side=side, card=card, x=x, y=32000 - y if side else y))
    script, ticks = Script(source_format="tables", origin="engine", seed=1, plays=plays), np.arange(TICKS)
    table = engine.play(script, {}, ticks).table
    boards = planting.boards_of(table)
    planted = []
    for card, (effect, clause) in PLANTED.items():
        acts = [
            a for what, a in planting.acts_of(1, boards) if (what, a.situation["card"]) == (effect[0], card)
        ]
        acts = planting.own_hits(acts) if effect[0] == "damage" else acts
        wrong = [act for act in acts if planting.holds([clause], act)]
        planted.append(planting.Planted(card, effect, "", [clause], acts, wrong))
    for name, data in writers.tables("b", script, table, ticks).items():
        write_atomic(here / "recordings" / name, data)
    write_atomic(here / "answers" / "1.json", planting.answers(1, boards, ticks.tolist(), planted))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    settings = {"answers": str(here / "answers"), "cards": list(PLANTED)}
    return api.diagnose(engine="benchmarks.playback:Playback", settings=settings)


def test_a_step_and_a_hit_each_get_their_condition(diagnosed):
    step, hit = (next(f for f in diagnosed.run.faults if f.cards == [card]) for card in PLANTED)
    assert step.evidence.startswith("Knight steps 0.50 times as far once it has walked 2,500 (wrong on ")
    assert [PLANTED["Musketeer"][1]] in [hit.when, *hit.ties]
    for fault in (step, hit):
        rows = api.query(fault.query, diagnosed)
        (clause,) = fault.when
        inside = rows[planting.OPS[clause.op](rows[clause.column], clause.value).fillna(False)]
        assert (inside["wrong"].sum(), len(inside)) == (fault.wrong, fault.of)
        assert (rows["wrong"].sum() - fault.wrong, len(rows) - fault.of) == fault.otherwise
    name = f"fault-{diagnosed.run.faults.index(step) + 1}.svg"
    assert f"]({name})" in diagnosed.report.read_text(encoding="utf-8")
    assert "step a tick, by walked" in "".join(
        ElementTree.parse(diagnosed.folder / name).getroot().itertext()
    )
    assert {(round(engine / recorded, 1), at >= 2500) for at, recorded, engine in step.chart.points} == {
        (1, False),
        (0.5, True),
    }
