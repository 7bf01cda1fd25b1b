"""A recorded unit that the engine never makes is put down for it."""

import numpy as np
import pytest
from msgspec.structs import replace

from parity.diagnosis.corrected_replay import corrected_replay
from parity.diagnosis.mistakes import find_mistakes
from parity.engines.protocol import Correction, NewUnit
from parity.engines.session import Session
from tests.diagnosis.test_corrected_replay import DUEL, battle

TICKS = np.arange(300)


def replayed(engine, script, played, settings=None, ticks=TICKS, sets=None):
    truth = engine.play(script, {}, ticks).table
    session = Session(engine, played, settings or {})
    session.sets = session.sets if sets is None else sets
    corrected = corrected_replay(session, script, truth)
    return corrected, find_mistakes(corrected, script, truth, [])


@pytest.mark.parametrize(("card", "level"), [("Giant", 11), ("Giant", 14), ("Goblins", 11), ("Tombstone", 9)])
def test_an_added_unit_plays_on_as_recorded(engine, card, level):
    script = battle((10, 0, card, 3500, 13500))
    corrected, (only,) = replayed(
        engine, replace(script, plays=[replace(script.plays[0], level=level)]), battle()
    )
    assert {(slip.frame, slip.kind) for slip in corrected.slips} == {(10, "missing")}
    assert "never comes" in only.evidence and only.uncorrected is None


@pytest.mark.parametrize("card", ["SkeletonArmy", "GoblinGiant"])
def test_a_crowd_or_a_rider_that_is_added_is_one_mistake(engine, card):
    _, (only,) = replayed(engine, battle((10, 0, card, 3500, 8500)), battle(), ticks=np.arange(130))
    assert (only.tick, only.card) == (10, card)


def test_a_later_mistake_on_an_added_unit_is_found(engine):
    script, wrong = battle((10, 0, "Giant", 3500, 14500)), {"time.SPEED_TO_SUBTILES_PER_TICK": 22}
    found = {sets: replayed(engine, script, battle(), wrong, sets=sets)[1] for sets in (("units",), ())}
    first, later, *_ = found["units",]
    assert (first.cause, later.card) == ("spawn", "Giant") and " moves " in later.evidence
    assert [bool(m.uncorrected) for m in found[()]] == [True]


def test_a_unit_that_comes_late_is_waited_for(engine):
    late = replace(DUEL, plays=[DUEL.plays[1], replace(DUEL.plays[0], tick=50)])
    corrected, found = replayed(engine, DUEL, late)
    assert not corrected.added and "about 40 ticks late" in found[0].evidence


@pytest.mark.parametrize(
    "new",
    [
        NewUnit(0, "Giant", "Giant", 1, 0),
        NewUnit(0, "Giant", "Ogre", 11, 0),
        NewUnit(0, "Ogre", "Giant", 11, 0),
    ],
)
def test_royalesim_passes_over_a_unit_that_it_does_not_have(engine, new):
    engine.start(battle(), {})
    (frame,) = engine.advance([Correction(-1, 3500, 9500, new=new)], [5]).frames
    assert len(frame.entities) == 6
