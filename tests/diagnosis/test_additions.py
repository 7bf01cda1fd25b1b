"""A recorded unit that the engine never makes is put down for it."""

import numpy as np
import pytest
from msgspec.structs import replace

from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.diagnosis.replay.corrected_rows import LACKING
from parity.engines.protocol import Correction, NewUnit
from parity.engines.session import Session
from parity.search.replays import Replays
from parity.search.survey import survey
from tests.diagnosis.test_corrected_replay import DUEL, battle

TICKS = np.arange(300)


def replayed(engine, script, played, settings=None, ticks=TICKS, sets=None):
    truth = engine.play(script, {}, ticks).table
    session = Session(engine, played, settings or {})
    session.sets = session.sets if sets is None else sets
    corrected = corrected_replay(session, script, truth)
    return corrected, Diagnosis(corrected, script, truth, []).mistakes()


@pytest.mark.parametrize(("card", "level"), [("Giant", 11), ("Giant", 14), ("Goblins", 11), ("Tombstone", 9)])
def test_an_added_unit_plays_on_as_recorded(engine, card, level):
    script = battle((10, 0, card, 3500, 13500))
    corrected, (only,) = replayed(
        engine, replace(script, plays=[replace(script.plays[0], level=level)]), battle()
    )
    assert {(slip.frame, slip.kind) for slip in corrected.slips} == {(10, "missing")}
    assert "has no match" in only.evidence and "a stand-in" in only.uncorrected


@pytest.mark.parametrize("card", ["SkeletonArmy", "GoblinGiant", "IceWizard", "Miner"])
def test_a_unit_that_a_stand_in_does_not_quite_replace_is_one_mistake(engine, card):
    _, (only,) = replayed(engine, battle((10, 0, card, 3500, 8500)), battle(), ticks=np.arange(130))
    assert (only.tick, only.card) == (10, card)


def test_a_later_mistake_on_an_added_unit_is_found(engine):
    script, wrong = battle((10, 0, "Giant", 3500, 14500)), {"time.SPEED_TO_SUBTILES_PER_TICK": 22}
    found = {sets: replayed(engine, script, battle(), wrong, sets=sets)[1] for sets in (("units",), ())}
    first, later, *_ = found["units",]
    assert (first.cause, later.card) == ("spawn", "Giant") and " steps " in later.evidence
    assert [bool(m.uncorrected) for m in found[()]] == [True]


def test_a_later_unit_that_comes_on_time_is_not_taken_for_the_missing_one(engine):
    script = battle((10, 0, "Knight", 3500, 9500), (70, 0, "Knight", 14500, 9500))
    corrected, found = replayed(engine, script, replace(script, plays=script.plays[1:]))
    assert len(corrected.added) == len(corrected.slips) == len(found) == 1


def test_a_search_is_charged_for_each_row_of_a_stand_in(engine, monkeypatch):
    script = battle((10, 0, "Giant", 3500, 9500))
    truth = engine.play(script, {}, TICKS).table
    for call in (engine.start, engine.play):
        monkeypatch.setattr(engine, call.__name__, lambda _, *rest, call=call: call(battle(), *rest))
    found = survey(Replays(engine, script, truth, {}))
    assert [onset.count for onset in found.mistakes] == [1]
    assert found.standing.local_error.size >= LACKING * (len(TICKS) - 10)


def test_a_unit_that_comes_late_is_waited_for(engine):
    late = replace(DUEL, plays=[DUEL.plays[1], replace(DUEL.plays[0], tick=50)])
    corrected, found = replayed(engine, DUEL, late)
    assert not corrected.added and found[0].lag == 40


@pytest.mark.parametrize(
    "new",
    [
        NewUnit(0, "Giant", "Giant", 1, 0),
        NewUnit(0, "Knight", "IceWizard", 3, 0),
        NewUnit(0, "Giant", "Ogre", 11, 0),
        NewUnit(0, "Ogre", "Giant", 11, 0),
    ],
)
def test_royalesim_passes_over_a_unit_that_it_does_not_have(engine, new):
    engine.start(battle(), {})
    (frame,) = engine.advance([Correction(-1, 3500, 9500, new=new)], [5]).frames
    assert len(frame.entities) == 6
