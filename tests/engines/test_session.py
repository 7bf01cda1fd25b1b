"""A session goes back to the very board that it left, by the shortest way that its engine allows."""

from types import SimpleNamespace

import pytest

from parity.engines.protocol import Correction, Frame, Reply, Started
from parity.engines.session import Session
from parity.model.errors import EngineRefusal


class Tally:
    """An engine whose state is its tick and the corrections so far. It cannot restore some ticks."""

    identity = SimpleNamespace(ops=["start", "advance", "save", "restore"])

    def __init__(self, unloadable):
        self.unloadable, self.starts, self.slots = unloadable, 0, {}

    def start(self, script, settings):
        self.tick, self.made, self.starts = 0, (), self.starts + 1
        return Started()

    def advance(self, corrections, ticks):
        self.tick, self.made = ticks[-1], (*self.made, *((self.tick, c.hp) for c in corrections))
        return Reply(frames=[Frame(tick, []) for tick in ticks])

    def save(self, slot):
        self.slots[slot] = self.tick, self.made

    def restore(self, slot):
        if self.slots[slot][0] in self.unloadable:
            raise EngineRefusal("not this moment")
        self.tick, self.made = self.slots[slot]


@pytest.mark.parametrize(("unloadable", "starts"), [((), 1), (range(25, 99), 1), (range(99), 5)])
def test_a_refused_restore_falls_back_on_the_last_that_was_taken(unloadable, starts):
    engine = Tally(unloadable)
    session = Session(engine, None, {})
    for tick in range(0, 40, 2):
        edits = [Correction(1, hp=tick)]
        session.advance(edits, [tick + 2])
        if tick % 10 == 8:
            assert session.back_to(tick) == edits
            assert (engine.tick, engine.made) == (tick, tuple((t, t) for t in range(0, tick, 2)))
            session.advance(edits, [tick + 2], keep=True)
    assert engine.starts == starts
