"""An outcome: how a battle ended, which is all that some recordings hold besides their plays."""

from typing import Annotated

from msgspec import Meta, Struct

from parity.model import game
from parity.model.script import Tick

ALL_CROWNS = 3
TOWERS = (*game.TOWER_POINTS[0], *game.TOWER_POINTS[1])

Crowns = Annotated[int, Meta(ge=0, le=ALL_CROWNS)]
Hp = Annotated[int, Meta(ge=0, lt=2**31)]


class Outcome(Struct, frozen=True, gc=False):
    """Each part is None where it is not known."""

    crowns: tuple[Crowns, Crowns] | None = None  # that side 0 took, and side 1
    end: Tick | None = None  # the tick on which the battle was decided
    tower_hp: tuple[Hp | None, ...] = (None,) * len(TOWERS)  # in the order of `TOWERS`; 0 for one that fell
    tick: Tick | None = None  # on which the crowns and the hp were read, where the battle had not ended
