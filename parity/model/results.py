"""What scoring finds, and the saved run that holds it."""

import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

from msgspec import UNSET, Struct, structs

from parity.model.findings import UNKNOWN, Fault, LocalError, Measurement, Mistake, Steady
from parity.model.outcome import OutcomePair, OutcomeTotals, RefusedPlay
from parity.model.script import Build, Origin, Settings

FORMAT = "parity-run-1"

Pairing = Literal["tick", "life"]
Status = Literal["whole", "prefix", "unplayed", "invalid"]
# Who is answerable for a battle that is not played whole.
LimitedBy = Literal["recording", "card", "adapter", "engine", "option", "harness"]
Counts = dict[str, int]

PAIRINGS: tuple[Pairing, ...] = ("tick", "life")
CAUSES = {
    "spawn": "where or when a unit comes into being, early or late",
    "walking": "path, step or charge, with nothing in the way",
    "contact": "how bodies push and stop each other",
    "targeting": "who is picked, or when",
    "attack-timing": "when a hit starts or lands",
    "damage": "how much a hit takes, at the right time",
    "death": "when a unit goes, with its hp in agreement",
    "knockback": "a push from a hit",
    "status": "a stun, a slow or the like",
    "set-up": "how the battle starts, such as a tower's hp",
    "refused-play": "a play that the engine refused",
    "battle-end": "the engine ending the battle early",
    "engine-failure": "the engine crashing, hanging or raising an error",
    "uncertain-play": "a play that the builder could not pin: perhaps no fault of the engine",
    "gap": "what a play that could not be resolved can have touched: no fault of the engine",
    "chance": "a random draw that the recording does not hold: no fault of the engine",
    "unknown": "the evidence does not say",
}


def add_counts(parts: Iterable[Counts]) -> Counts:
    """Parts with the same names are added column by column, which is several times faster than one at a time."""
    alike: dict[tuple[str, ...], list[Iterable[int]]] = {}
    for part in parts:
        alike.setdefault(tuple(part), []).append(part.values())
    total: Counter[str] = Counter()
    for names, rows in alike.items():
        total.update(dict(zip(names, map(sum, zip(*rows, strict=True)), strict=True)))
    return total


class Tally(Struct):
    """A battle's counts under one pairing."""

    all: Counts
    no_towers: Counts
    cards: dict[str, Counts]
    certain: Counts = {}  # no towers, before the first uncertain play
    after_refusal: int = 0  # no-tower unit-ticks from the first refused play on
    unobserved: int = 0  # the engine's no-tower unit-ticks on which the recorder may have lost the unit
    timeline: list[tuple[int, int]] = []  # no-tower unit-ticks and those within 250, by `TIMELINE_STEP` ticks


TIMELINE_STEP = 100


class Difference(Struct, kw_only=True):
    """Where a unit begins to differ in a free replay."""

    tick: int
    track: int  # the unit's number in the battle's pairs
    side: int
    card: str
    unit: str
    column: str
    detail: str
    cause: str
    evidence: str
    culprit: str = UNKNOWN  # the card whose rule is wrong; of a wrong hit, who dealt it


class Divergence(Struct, kw_only=True):
    tick: int
    onset: int
    track: int
    side: int
    card: str
    unit: str
    cause: str
    evidence: str
    culprit: str = UNKNOWN
    guess: bool = True  # the cause is that of the first mistake, which showed on another unit


OpenValue = Literal["tick", "level", "tile", "form"]
Effect = Literal[
    "birth-tick",  # when the units of a play appear
    "birth-point",  # and where
    "count",  # which units it puts down
    "amount",  # the size of a hit that both tables have, or a new unit's hp
    "hit",  # whether or when a spell lands on a unit
    "conduct",  # a unit's step, target or route
]
# An open value excuses only what that value can change.
CAN_CHANGE: dict[OpenValue, tuple[Effect, ...]] = {
    "tick": ("birth-tick", "hit", "conduct"),
    "level": ("amount",),
    "tile": ("birth-point", "hit", "conduct"),
    "form": ("birth-point", "count", "amount", "hit", "conduct"),
}


class PlayRow(Struct, kw_only=True):
    tick: int
    side: int
    card: str
    x: int
    y: int
    kind: str = "card"
    uncertain: str | None = None
    assumed: str | None = None
    refused: str | None = None
    moved: tuple[int, int] | None = None
    # What the engine would have said of a play that it laid unjudged. Neither costs a unit.
    would_refuse: str | None = None
    would_move: tuple[int, int] | None = None
    # Of an open play whose effect agrees: each field that was changed, from and to. Empty if the default agrees.
    settled: dict[str, tuple[Any, Any]] | None = None
    # The values that may be other than was played, and so explain a difference. None where that is not known.
    doubted: tuple[OpenValue, ...] | None = None
    matters_to: tuple[
        str, ...
    ] = ()  # the only cards that its open values treat differently, where that is known

    def excuses(self, effect: Effect) -> bool:
        """Whether a difference in this effect of the play may come of what the recording leaves open."""
        if self.doubted is None:
            return bool(self.uncertain)
        return any(effect in CAN_CHANGE[value] for value in self.doubted)


class Breakdown(Struct, frozen=True):
    """A crash, a hang, an error or a garbled answer. No frame was given from its tick on."""

    tick: int
    reason: str
    traceback: str = ""


class Score(Struct, kw_only=True):
    """The result of playing and scoring one battle."""

    plays: list[PlayRow] = []
    counts: dict[Pairing, Tally] = {}
    first_difference: Difference | None = None
    first_divergence: Divergence | None = None
    set_up: list[Difference] = []  # what differs from the start, once for each kind of unit
    steady: list[Steady] = []
    noise: int = 0  # the standard deviation of the recorded positions, where they are noisy
    frames: int = 0
    engine_end: int | None = None
    # The plays that the engine does not carry out; None in a run that did not count them.
    forfeits: int | None = None
    engine_rows: str = ""  # a digest of what the engine played
    failure: Breakdown | None = None
    unit_ticks_failed: int = 0  # recorded from the failure's tick on, without towers; scored as missing


_numbers: dict[int, int] = {}


def share_counts(score: Score) -> None:
    """Has equal counts held once, which saves 0.02 MB of the 0.1 that a run may hold for each battle."""
    held: dict[tuple[object, ...], Counts] = {}

    def shared(counts: Counts) -> Counts:
        values = tuple(map(_numbers.setdefault, counts.values(), counts.values()))
        return held.setdefault((*counts, *values), dict(zip(map(sys.intern, counts), values, strict=True)))

    for tally in score.counts.values():
        tally.all, tally.no_towers, tally.certain = map(shared, (tally.all, tally.no_towers, tally.certain))
        tally.cards = {card: shared(counts) for card, counts in tally.cards.items()}


class Battle(Score, kw_only=True):
    name: str
    status: Status
    reason: str | None = None
    limit: LimitedBy | None = None
    until: int | None = None  # the last tick scored
    origin: Origin = "client"
    client: str | None = None
    made_by: Build | None = None
    settings: Settings = {}
    card_table: str | None = None
    classified_by: str | None = None
    recording_digest: str | None = None
    script_digest: str | None = None
    ticks_unplayed: int = 0
    unit_ticks_unplayed: int = 0  # recorded, without towers
    notes: list[str] = []
    source: str = ""
    seats: list[str] = []  # the other recordings that were read as one with its source
    folder: str | None = None  # in the saved run
    mistakes: list[Mistake] | None = None  # None unless the run was diagnosed
    not_corrected: str | None = None  # why its mistakes are only its first difference, or end early
    correction_failure: Breakdown | None = None  # in its corrected replay, which leaves its score as it is
    local_error: LocalError | None = None  # None unless it was diagnosed, on an engine that can be corrected
    card_errors: dict[str, LocalError] = {}  # the same, by the card that the rows are of

    @property
    def scored(self) -> bool:
        return self.status in ("whole", "prefix")

    @property
    def reached(self) -> int | None:
        """The last tick that the engine played: `until`, unless it failed before."""
        return (
            min(self.until, self.failure.tick - 1) if self.failure and self.until is not None else self.until
        )


class OutcomeBattle(Struct, kw_only=True, omit_defaults=True):
    """A battle that is scored by its outcome alone. It is played whole or not at all, and keeps no rows."""

    name: str
    status: Status
    reason: str | None = None
    source: str
    origin: Origin
    client: str | None
    played_as: str | None = None  # the client whose card table stands in for its own
    card_table: str | None = None
    recording_digest: str | None = None
    outcome: OutcomePair
    play_count: int = 0
    refused: tuple[RefusedPlay, ...] = ()
    judges_plays: bool = True  # otherwise the engine does not say which it would refuse
    cards: tuple[str, ...] = ()
    unloadable: str | None = None  # the first of them that the engine cannot load
    by_chance: bool = False  # one of them draws random numbers, and the recording holds no seed
    states_forms: bool = True
    failure: Breakdown | None = None
    notes: tuple[str, ...] = ()  # those on a whole table stand with its first battle alone

    @property
    def scored(self) -> bool:
        return self.status == "whole"


class Signature(Struct, kw_only=True):
    harness: str
    engine: str
    engine_build: str
    card_table: str
    overrides: Settings
    corpus: str
    mode: str
    fitted: list[str] = []  # the overrides whose values `parity fit` chose

    @property
    def played_by(self) -> str:
        """The engine, as it is named wherever its figures are shown."""
        return f"{self.engine} under fitted settings" if self.fitted else self.engine


class CardCost(Struct):
    """What a card that the engine cannot load costs a corpus."""

    card: str
    reason: str
    battles: int = 0
    ticks: int = 0


class CensusResult(Struct, kw_only=True):
    engine: str
    card_table: str
    loadable: list[str]
    rejected: dict[str, str]
    summon_only: list[str]
    costs: list[CardCost]
    has_ledger: bool = False  # whether the engine lists its settings, which `fit` searches


class Run(Struct, kw_only=True):
    format: str = FORMAT
    name: str | None = None
    signature: Signature
    pairing: Pairing
    engine_spec: str
    build: Build
    filters: dict[str, Any] = {}
    census: CensusResult
    duplicates: dict[str, str] = {}  # each to the battle that it repeats
    unread: dict[str, str] = {}  # files that hold no recording, each with why
    battles: list[Battle]
    measurements: list[Measurement] = []  # of the battles that differ
    faults: list[Fault] = []  # the one to fix first comes first; of a run not diagnosed, the measured ones
    diagnosed: bool = False
    outcomes: list[OutcomeTotals] = []
    outcome_battles: list[OutcomeBattle] = []  # in JSON they follow the others in `battles`

    def __repr__(self) -> str:
        return f"Run({self.signature.engine}, {len(self.scored())} of {len(self.battles)} battles scored)"

    def scored(self) -> list[Battle]:
        return [battle for battle in self.battles if battle.scored]

    def every_battle(self) -> list[Battle | OutcomeBattle]:
        return [*self.battles, *self.outcome_battles]

    def scores_nothing(self) -> bool:
        return not any(battle.scored for battle in self.every_battle())

    def as_json(self) -> Struct:
        """With both kinds of battle in one list."""
        return structs.replace(self, battles=self.every_battle(), outcome_battles=UNSET)

    def failed(self) -> list[Battle]:
        return [battle for battle in self.battles if battle.failure]
