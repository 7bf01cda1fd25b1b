"""A mistake as a group of slips, and the kinds of slip that grouping and judging tell apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from parity.diagnosis.replay.slips import Board, Slip
from parity.engines.protocol import Row
from parity.model import game
from parity.model.table import Entity, Table

WEAR = 4  # hp a tick; a building whose hp is off by no more has merely decayed otherwise
AFTERMATH = 45  # ticks for which a mistake may still show in a shot in the air, a stun or a throw
SETTLING = 15  # ticks in which a unit's next slip continues its last
WAKE = 30  # ticks for which a unit that was put right may still step otherwise, or its shot be in the air
UNDONE_WITHIN = 60  # ticks between a hit on one side and the same hit on the other
DEATHS = ("killed", "spared")
HITS = ("hp", *DEATHS)
BIRTHS = ("missing", "extra", "birth")

Lag = tuple[int, int]  # the fewest and the most ticks by which the engine's hit may be late


@dataclass(eq=False)
class SlipGroup:
    slips: list[Slip]  # the mistake itself
    consequences: list[Slip] = field(default_factory=list)
    excuse: str | None = None  # its cause, if that is no fault of the engine
    renewed: int = 0  # the last frame on which something that it left uncorrected began a wake of its own


def last_sighting(boards: Sequence[Board], entity: int | None, frame: int) -> int:
    """The entity's last frame before this one, since a recorder may lose sight of it. With none, the frame before."""
    return next((k for k in range(frame - 1, -1, -1) if entity in boards[k]), frame - 1)


def attackers(slip: Slip, boards: Sequence[Board], ticks: Sequence[int]) -> set[int]:
    """Those that attack a slip's unit, or did so lately enough for a shot to be in the air."""
    found = set()
    for frame in range(slip.frame, -1, -4):
        if ticks[slip.frame] - ticks[frame] > AFTERMATH:
            break
        found |= {
            r.entity for r in boards[frame].values() if r.target == slip.entity and r.state != game.WALKING
        }
    return found


def subject_of(slip: Slip, truth: Table) -> Entity | Row:
    unit = slip.engine if slip.entity is None else truth.entities[slip.entity]
    assert unit
    return unit


def decays(slip: Slip, truth: Table) -> bool:
    entity = truth.entities[slip.entity or 0]
    return entity.kind == "building" and not entity.is_tower


def is_slight(slip: Slip, truth: Table) -> bool:
    """Whether its hp is off by no more than a lifetime drains. A few troops have one too."""
    if slip.kind != "hp":
        return False
    return bool(abs(slip.surplus) <= WEAR * (truth.ticks[slip.frame] - truth.ticks[slip.frame - 1]))


def is_wear(slip: Slip, truth: Table) -> bool:
    return is_slight(slip, truth) and decays(slip, truth)


def persists(earlier: Slip, later: Slip, truth: Table) -> bool:
    """Whether a unit is off just as it was on its frame before, as when the engine passes over a correction."""
    if later.kind == "hp":
        return earlier.surplus == later.surplus and not is_wear(later, truth)
    if later.kind == "target":
        wrong = earlier.recorded is not None and earlier.recorded.target != earlier.engine_target
        return wrong and earlier.engine_target == later.engine_target
    if later.kind != "position" or abs(later.offset - earlier.offset) > abs(later.offset) / 4:
        return False
    # A wrong pace leaves the same offset on each frame too, but only on a walker, and none longer than a step.
    return abs(later.offset) > game.PUSH or shared_state(later) not in (None, game.WALKING)


def shared_state(slip: Slip) -> int | None:
    """What the unit does on both sides. None if they differ or do not say, or if it is stunned or thrown."""
    recorded, engine = slip.recorded, slip.engine
    if not recorded or not engine or engine.stun or engine.knockback:
        return None
    return recorded.state if recorded.state == engine.state else None
