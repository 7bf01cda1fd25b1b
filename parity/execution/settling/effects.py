"""Where a replay first differs from the recording: anywhere on the board, or in one play's effect."""

from functools import cached_property

import numpy as np

from parity.engines.played import Played
from parity.execution.settling.values import earliest_tick, left_open
from parity.model import game
from parity.model.script import Play, Script
from parity.model.table import Mask, Table
from parity.scoring.metrics import judge
from parity.scoring.score import Paired

EFFECT_TICKS = 240  # the longest that a spell acts
EFFECT_REACH = 7 * game.TILE  # the widest area, and the radius of a unit at its edge
ROLL_LENGTH, ROLL_REACH = (
    12 * game.TILE,
    3 * game.TILE,
)  # of a spell that rolls: along the lane, and to each side
NEVER = 2**30  # the tick of the first difference, where there is none


class Attempt:
    """A script as the engine played it, paired with the recording."""

    def __init__(self, script: Script, truth: Table, played: Played) -> None:
        self.script, self.played = script, played
        self.paired = Paired.of(script, truth, played.table)

    @cached_property
    def _wrong_rows(self) -> list[tuple[Table, Mask]]:
        """Those of the recording that do not agree, and those that only the engine has."""
        pairs = self.paired.tick
        engine_only = np.zeros(len(pairs.engine), bool)
        engine_only[pairs.lone_engine_rows] = True
        return [(pairs.truth, ~judge(pairs, None).recorded["agree"]), (pairs.engine, engine_only)]

    def first_difference(self, play: Play | None = None) -> int:
        """Its tick: on the whole board, or in the effect of a play as its fixture lists it."""
        first = NEVER
        for table, wrong in self._wrong_rows:
            rows = wrong & _effect(table, play) if play else wrong
            first = int(table.ticks[table.frame[rows]].min(initial=first))
        return first

    def refuses_cast(self, play: Play) -> bool:
        """Whether a play is one of several casts, and the engine shows that it cannot be the one."""
        results = zip(self.script.plays, self.played.plays, strict=False)
        return bool(left_open(play).casts) and any(result.refused for one, result in results if one == play)


def _effect(table: Table, play: Play) -> Mask:
    """The rows that a play acts on: its card's units and their targets, and for a while what stands near a spell."""
    since_play = table.ticks[table.frame] - earliest_tick(play)
    born = since_play[table.bounds[:-1]][table.entity]  # counted from the play too
    after, soon = since_play >= 0, since_play <= EFFECT_TICKS
    other = left_open(play)
    if other.casts:  # they may lie anywhere, and a dent in a shield may show long after
        named = np.array([e.card in other.matters_to and not e.is_tower for e in table.entities], bool)
        return np.asarray(after & (soon | (named[table.entity] & (born <= 0))))

    own = np.array([(e.side, e.card) == (play.side, play.card) for e in table.entities], bool)[table.entity]
    acted_on, targets = own.copy(), table.target_row[own]
    acted_on[targets[targets >= 0]] = True
    if play.kind == "ability":  # it acts where its champion stands
        champion = np.flatnonzero(own & after & (since_play <= game.MAX_FRAME_GAP))
        if len(champion):
            acted_on |= soon & _near(table, table["x"][champion[-1]], table["y"][champion[-1]])
    elif not (own & (born >= 0) & (born <= 2 * game.MAX_FRAME_GAP)).any():  # it puts down no unit
        acted_on |= soon & _near(table, play.x, play.y)
    return np.asarray(after & acted_on)


def _near(table: Table, x: int, y: int) -> Mask:
    dx, dy = np.abs(table["x"] - x), np.abs(table["y"] - y)
    return np.asarray((np.hypot(dx, dy) <= EFFECT_REACH) | ((dx <= ROLL_REACH) & (dy <= ROLL_LENGTH)))
