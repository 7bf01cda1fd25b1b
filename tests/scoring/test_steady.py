"""Deaths or births that are all off by one amount are one finding."""

import numpy as np
import pytest
from msgspec import structs

from parity import api
from parity.diagnosis.faults.ranking import faults_of
from parity.fixtures.builder import Fixture
from tests.reports.test_royaleviser import battle_of
from tests.scoring.test_allowances import invented
from tests.small import scored, table, unit, write_tables

CARDS = ("Knight", "Giant", "Archer", "Pekka", "Golem")


def lives(born=0, dies=0, which=CARDS, **values):
    def alive(k, card):
        return range(10 + 5 * k + born * (card in which), 50 + 8 * k + dies * (card in which))

    return [unit(card, alive=alive(k, card), **values) for k, card in enumerate(CARDS)]


def offsets(recorded, engine, ticks=range(100)):
    return [(s.end, s.longer, s.unit, s.proved) for s in scored(recorded, engine, ticks).steady]


@pytest.mark.parametrize("amount", [-3, 1, 4, 40])
def test_a_steady_amount_is_read(amount):
    assert offsets(lives(), lives(dies=amount)) == [("death", amount, "tick", True)]
    assert offsets(lives(), lives(born=-2, dies=amount))[0] == ("birth", 2, "tick", True)


def test_an_amount_is_read_across_missed_frames():
    ticks = [tick for tick in range(100) if tick % 7]
    assert offsets(lives(), lives(dies=2), ticks) == [("death", 2, "tick", True)]


def test_some_late_deaths_are_not_steady_and_neither_are_those_of_late_hits():
    assert offsets(lives(), lives(dies=2, which=CARDS[:3])) == []
    assert offsets(lives(hp=lambda t: 900 - (t > 40)), lives(dies=1, hp=lambda t: 900 - (t > 41))) == []


@pytest.mark.parametrize(("change", "readings"), [({"dies": 2}, 2), ({"born": -2}, 2), ({"born": 2}, 1)])
def test_a_battle_with_few_units_shares_a_finding_that_another_proves(change, readings):
    many, few = (battle_of(table(lives()[:n]), table(lives(**change)[:n]), name=str(n))[1] for n in (5, 1))
    (fault,) = faults_of([many, few], {})[1]
    assert (fault.battles, fault.evidence.count("the recorder")) == (["1", "5"], readings - 1)
    assert faults_of([few], {})[1] == []


def test_a_recording_that_drops_each_last_row_has_one_fault_and_hides_no_later_one(engine, here):
    script = invented(np.random.default_rng(0))
    truth = engine.play(script, {}, np.arange(420)).table
    last = truth.bounds[1:][truth.seen_ticks[1] < 419] - 1
    truth = truth.select(np.delete(np.arange(len(truth)), last))
    truth.columns["hp"][
        np.flatnonzero([e.card == "Giant" for e in np.array(truth.entities)[truth.entity]])
    ] -= 9
    plays = structs.replace(script, plays=script.plays[:-1])
    folder = write_tables(here / "b", Fixture(plays, truth.until(354)), origin="engine")
    faults = {fault.cause: fault for fault in api.diagnose(folder).run.faults}
    assert "die 1 tick late, or the recorder drops each unit's last rows" in faults.pop("death").evidence
    assert [fault.first[1] for fault in faults.values()] == [script.plays[-2].tick]
