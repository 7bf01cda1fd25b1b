"""What a corrected replay finds. A slip is one unit's difference on one frame, before it is put right."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from parity.engines.protocol import Row, Shot, UnitId
from parity.model import game
from parity.model.inner import SeenShot
from parity.model.table import ABSENT, NO_TARGET, Mask, Table, stable_order

SlipKind = Literal[
    "missing",  # the recording has a new unit that the engine lacks
    "extra",  # the engine has a new unit that the recording lacks
    "birth",  # both have it, but it starts on another point or with other hp
    "killed",  # it dies in the engine alone
    "spared",  # it dies in the recording alone
    "hp",
    "target",
    "position",
    "path_n",
]


class RecordedRow(Struct, frozen=True, gc=False):
    entity: int
    x: int
    y: int
    hp: int
    target: int
    path_n: int
    state: int
    shield: int
    attack_progress: int
    attack_load: int
    route: int
    goal: int
    aimless: bool  # having no target agrees with its own, which is only its goal or is dead

    @property
    def has_timers(self) -> bool:
        return min(self.attack_progress, self.attack_load) >= 0


Board = dict[int, RecordedRow]


def aimless_rows(truth: Table) -> Mask:
    target = truth["target"]
    at_tower = np.append(truth.is_tower, False)[np.maximum(target, -1)]
    goal = at_tower & (truth["state"] != game.ATTACKING)
    return np.asarray(goal | ((target != NO_TARGET) & (truth.target_row < 0)))


def boards_of(truth: Table) -> list[Board]:
    """Each frame's rows, by entity."""
    order = stable_order(truth.frame)
    columns = (
        truth.entity,
        *(truth[name] for name in RecordedRow.__struct_fields__[1:-1]),
        aimless_rows(truth),
    )
    rows = list(map(RecordedRow, *(column[order].tolist() for column in columns)))
    bounds = np.searchsorted(truth.frame[order], np.arange(len(truth.ticks) + 1)).tolist()
    return [{row.entity: row for row in rows[start:end]} for start, end in pairwise(bounds)]


class Slip(NamedTuple):
    frame: int
    kind: SlipKind
    entity: int | None  # the recorded one, if there is one
    recorded: RecordedRow | None
    engine: Row | None
    engine_target: int = ABSENT  # as a recorded entity; `OUTSIDER` for a unit that has no partner
    shots: Sequence[Shot] = ()  # the engine's, on the frame before

    @property
    def offset(self) -> complex:
        """From the recorded point to the engine's."""
        recorded, engine = self.recorded, self.engine
        return complex(engine.x - recorded.x, engine.y - recorded.y) if recorded and engine else 0

    @property
    def surplus(self) -> int:
        """The hp and shield that the engine's unit has over the recording's. A death counts by its sign alone."""
        if self.kind not in ("hp", "birth") or not self.recorded or not self.engine:
            return 1 if self.kind == "spared" else -1
        pairs = ((self.recorded.hp, self.engine.hp), (self.recorded.shield, self.engine.shield))
        return sum(
            engine - recorded for recorded, engine in pairs if engine is not None and recorded != ABSENT
        )


class Answer(Struct, gc=False):
    """An engine's row as it was played, before it was put right."""

    frame: int
    track: int
    row: Row
    aim: int | None  # the partner of its target, if that has one by then


@dataclass
class Corrected:
    boards: list[Board]
    first_frame: int = 0  # that has answers
    frames: int = 0  # that were played
    answers: list[Answer] = field(default_factory=list)  # beside each recorded row that has a partner
    last_partners: dict[UnitId, int] = field(default_factory=dict)  # of the engine's units
    slips: list[Slip] = field(default_factory=list)
    # What could not be put right, by frame: recorded entities that the engine lacks, and its units with no partner.
    lacking: dict[int, list[int]] = field(default_factory=dict)
    strangers: dict[int, list[Row]] = field(default_factory=dict)
    # The entities that the engine was told to put down, each with the tick from which it can act.
    added: dict[int, int] = field(default_factory=dict)
    seen_shots: Sequence[SeenShot] = ()  # the recording's, where it holds any
    timers_set: bool = False  # whether the engine takes the attack timers that the recording holds
    # By entity, the frames on which its attack timers, or its route, were set to the recording's.
    retimed: dict[int, list[int]] = field(default_factory=dict)
    rerouted: dict[int, list[int]] = field(default_factory=dict)
    engine_end: int | None = None  # where the engine ended the battle all the same
