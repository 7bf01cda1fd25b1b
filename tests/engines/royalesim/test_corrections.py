"""A correction puts right all that goes with it, and brings nothing of its own."""

import pytest

from parity.engines.protocol import Correction
from parity.model.script import Script
from tests.fixtures.captured import at

GIANT = at("Giant", 7500, 7500, 30, side=1, laid=True)
LATER = list(range(11, 130))


def boards(frames):
    return [sorted((row.side, row.card, row.x, row.y, row.hp) for row in frame.entities) for frame in frames]


def start(engine, *plays):
    engine.start(Script(source_format="test", plays=sorted(plays, key=lambda play: play.tick)), {})


def kings_hp(engine, tick):
    (king,) = (
        r for r in engine.advance([], [tick]).frames[0].entities if (r.side, r.card) == (0, "KingTower")
    )
    return king.id, king.hp


@pytest.mark.parametrize("step", [1, -1], ids=["a hit too many", "a hit too few"])
def test_a_king_wakes_by_its_corrected_hp(engine, step):
    recorded, played = ([GIANT], [GIANT, at("Zap", 9500, 3500, 10, side=1)])[::step]
    start(engine, *recorded)
    name, hp = kings_hp(engine, 10)
    expected = boards(engine.advance([], LATER).frames)
    start(engine, *played)
    assert kings_hp(engine, 10)[1] != hp
    assert boards(engine.advance([Correction(name, hp=hp)], LATER).frames) == expected


@pytest.mark.parametrize("card", ["Golem", "GiantSkeleton", "Tombstone"])
def test_a_removed_unit_leaves_no_blast_and_no_spawn(engine, card):
    start(engine, GIANT)
    expected = boards(engine.advance([], LATER).frames)
    start(engine, GIANT, at(card, 7500, 9500, 10))
    removals = [
        Correction(r.id, remove=True) for r in engine.advance([], [10]).frames[0].entities if r.card == card
    ]
    assert boards(engine.advance(removals, LATER).frames) == expected
