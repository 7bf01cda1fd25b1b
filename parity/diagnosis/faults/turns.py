"""Where a unit that keeps stepping wrong begins to be wrong in another way.

A Prince's steps are 10 too short from his first. On tick 234 the recording's Prince charges and the engine's does
not, so they are 70 too short. That is a new mistake. The ups and downs of a jostle are not.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from parity.diagnosis.replay.slip_groups import SETTLING
from parity.diagnosis.replay.slips import Slip

STEADY = 8  # errors on end that must be alike to make a level
ALIKE, SLACK = 1.5, 3  # two errors are alike within this factor and this length
LEAP = 40  # how much more than a steady error one step must be off to stand out alone


def turns(slips: Sequence[Slip], ticks: Sequence[int]) -> set[tuple[int, int | None]]:
    """Of slips in their order, the frame and the entity of those on which the error of a step changes."""
    runs: dict[int | None, list[list[Slip]]] = defaultdict(list)  # by unit, its wrong steps on end
    for slip in slips:
        if slip.kind == "position":
            own = runs[slip.entity]
            if not own or ticks[slip.frame] - ticks[own[-1][-1].frame] > SETTLING:
                own.append([])
            own[-1].append(slip)
    found = set()
    for run in chain.from_iterable(runs.values()):
        errors = [abs(slip.offset) / (ticks[slip.frame] - ticks[slip.frame - 1]) for slip in run]
        found |= {(run[k].frame, run[k].entity) for k in _changes(errors)}
    return found


def _changes(errors: Sequence[float]) -> Iterator[int]:
    level, was_steady = errors[0], False
    for k, error in enumerate(errors):
        steady = k + STEADY <= len(errors) and _alike(*errors[k : k + STEADY])
        if (steady and not _alike(error, level)) or (was_steady and error > ALIKE * level + LEAP):
            yield k
            level, was_steady = error, False
        was_steady |= steady


def _alike(*errors: float) -> bool:
    return max(errors) <= ALIKE * min(errors) + SLACK
