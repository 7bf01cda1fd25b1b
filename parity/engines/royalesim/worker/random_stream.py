"""Has every tick begin with the client's generator as the recording holds it, so that a stray draw shifts no other.

Only a snapshot shows the generator, and one costs as much as a hundred ticks. So a second battle plays ahead, and
the generator is left alone for as long as that one draws nothing.
"""

import contextlib
from bisect import bisect_right
from collections.abc import Sequence

from .game import Game
from .snapshot import Snapshot


class RandomStream:
    def __init__(self, states: Sequence[Sequence[int]]) -> None:
        """Each state comes with the tick after which it is in force."""
        self._ticks = [tick for tick, _ in states]
        self._states = [state for _, state in states]

    def follow(self, game: Game, tick: int, last: int) -> int:
        """Sets the generator after `tick`. Gives the tick, `last` at most, after which it must be set again."""
        known = bisect_right(self._ticks, tick)
        until = min([last, *self._ticks[known : known + 1]])
        if not known:
            return until
        state, saved = self._states[known - 1], game.battle.save()
        with contextlib.suppress(ValueError):  # royalesim cannot load a few moments
            if (snapshot := Snapshot(saved)).client_generator != state:
                snapshot.client_generator = state
                snapshot.load_into(game.battle)
                saved = game.battle.save()
            while until - 1 > tick and _generator_after(game, saved, until - 1 - tick) != state:
                until = (tick + until) // 2
            return until
        return tick + 1


def _generator_after(game: Game, saved: bytes, ticks: int) -> int | None:
    game.spare.load(saved)
    game.spare.step([], ticks)
    return Snapshot(game.spare).client_generator
