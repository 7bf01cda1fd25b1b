"""An outcome: how a battle ended, which is all that some recordings hold besides their plays."""

from typing import Annotated

from msgspec import Meta, Struct

from parity.model import game
from parity.model.script import Origin, Tick

ALL_CROWNS = 3
LAST_TICK = 7000  # by which overtime and the tiebreak after it are over
TOWERS = (*game.TOWER_POINTS[0], *game.TOWER_POINTS[1])
NEEDS_FRAMES = (
    "it has an outcome and no frames, which this command needs; `run`, `compare`, `check` and `view` take it"
)

Crowns = Annotated[int, Meta(ge=0, le=ALL_CROWNS)]
Hp = Annotated[int, Meta(ge=0, lt=2**31)]
TowerHp = tuple[Hp | None, ...]


class Outcome(Struct, frozen=True, gc=False):
    """Each part is None where it is not known."""

    crowns: tuple[Crowns, Crowns] | None = None  # that side 0 took, and side 1
    end: Tick | None = None  # the tick on which the battle was decided
    tower_hp: TowerHp = (None,) * len(TOWERS)  # in the order of `TOWERS`; 0 for one that fell
    tick: Tick | None = None  # on which the crowns and the hp were read, where the battle had not ended

    @property
    def is_known(self) -> bool:
        """Whether any part is. A replay file may lack even its end."""
        return self.crowns is not None or self.end is not None or self.tower_hp.count(None) < len(TOWERS)


def by_side(tower_hp: TowerHp) -> tuple[TowerHp, TowerHp]:
    """Each side's king, and then its princess towers."""
    half = len(TOWERS) // 2
    return tower_hp[:half], tower_hp[half:]


def crowns_shown(tower_hp: TowerHp) -> tuple[int, int]:
    """A side's crowns are the other side's fallen towers."""
    lost = [ALL_CROWNS if towers[0] == 0 else towers.count(0) for towers in by_side(tower_hp)]
    return lost[1], lost[0]


class OutcomePair(Struct, frozen=True, gc=False):
    recorded: Outcome = Outcome()
    engine: Outcome = Outcome()


class RefusedPlay(Struct, frozen=True, gc=False):
    """A recorded play that the engine would not have taken."""

    tick: int
    side: int
    card: str
    reason: str


class OutcomeFigures(Struct):
    """How well some outcomes were foretold. Each is a sum over battles, and how many it is over."""

    winner: tuple[int, int]  # those with the recorded winner, or a draw in both
    crowns: tuple[int, int]  # those with the recorded crowns on both sides
    end_error: tuple[int, int]  # in ticks, early or late
    hp_error: tuple[int, int]  # too much or too little, over towers
    exact: tuple[int, int]  # those that are right in all that is recorded, with no play refused
    refused: tuple[int, int]  # over plays


class CardRank(Struct):
    """How often the battles in which a card is played go wrong, beside the rest."""

    card: str
    wrong: int
    battles: int
    others_wrong: int
    others: int
    interval: tuple[float, float]  # of its share less theirs
    form_unknown: bool  # it has an evolution or a hero, and its battles do not say which form was played

    @property
    def stands_out(self) -> bool:
        return self.interval[0] > 0


class OutcomeTotals(Struct, kw_only=True):
    """The battles with an outcome alone, of one origin and client."""

    name: str
    origin: Origin
    battles: int  # those scored
    unplayed: int
    engine: OutcomeFigures
    guess: OutcomeFigures  # of the best constant guess
    wrong_means: str  # in `cards`
    by_chance: int  # battles that `cards` leaves out, since they draw random numbers and hold no seed
    cards: list[CardRank]  # the likeliest culprit first
