"""Tells the entities that a recording first shows in mid-battle from those that it shows from their start.

A tower that is first shown on tick 1,400 with 833 hp has been in a fight. If the engine has 700 there, a hit was wrong
that no frame shows, and nothing is known of how the tower was set up.
"""

from collections.abc import Sequence

import numpy as np

from parity.model.results import PlayRow
from parity.model.table import Mask, Table

DEPLOY_TICKS = 20  # after its play, in which a unit still stands as it was put down


def joined_late(truth: Table, plays: Sequence[PlayRow]) -> Mask:
    """By entity: whether it may have moved or been hit before its first row."""
    late = np.zeros(len(truth.entities), bool)
    first_play = min((play.tick for play in plays), default=truth.ticks[-1])
    first_seen, earliest = truth.seen_ticks[0], truth.possible_ticks[0]
    may_be_older = truth.is_tower | (earliest <= truth.ticks[0])
    for k in np.flatnonzero(may_be_older & (first_seen > first_play)).tolist():
        entity = truth.entities[k]
        own = (play for play in plays if (play.side, play.card) == (entity.side, entity.card))
        late[k] = not any(0 <= first_seen[k] - play.tick <= DEPLOY_TICKS for play in own)
    return late
