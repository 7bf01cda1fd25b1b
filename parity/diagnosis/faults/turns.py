"""Where a unit that keeps stepping wrong begins to be wrong in another way.

A Prince's steps are 10 too short from his first. On tick 234 the recording's Prince charges and the engine's does
not, so they are 70 too short. That is a new mistake. The ups and downs of a jostle are not.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from parity.diagnosis.replay.slip_groups import SETTLING
from parity.diagnosis.replay.slips import Slip

STEADY = 8  # errors on end that must be alike to make a level
ALIKE, SLACK = 1.5, 3  # two errors are alike within this factor and this length
LEAP = 40  # how much more than a steady error one step must be off to stand out alone


def turns(slips: Sequence[Slip], ticks: Sequence[int]) -> set[int]:
    """Of slips in their order, the places of those on which the error of a unit's step changes."""
    runs: dict[int | None, list[list[tuple[int, float]]]] = defaultdict(list)
    for index, slip in enumerate(slips):
        if slip.kind == "position":
            own, tick = runs[slip.entity], ticks[slip.frame]
            if not own or tick - ticks[slips[own[-1][-1][0]].frame] > SETTLING:
                own.append([])
            own[-1].append((index, abs(slip.offset) / (tick - ticks[slip.frame - 1])))
    return {index for own in runs.values() for errors in own for index in _turns_of(errors)}


def _turns_of(errors: Sequence[tuple[int, float]]) -> Iterator[int]:
    level, was_steady = errors[0][1], False
    for k, (index, error) in enumerate(errors):
        ahead = [later for _, later in errors[k : k + STEADY]]
        steady = len(ahead) == STEADY and _alike(*ahead)
        if (steady and not _alike(error, level)) or (was_steady and error > ALIKE * level + LEAP):
            yield index
            level, was_steady = error, False
        was_steady |= steady


def _alike(*errors: float) -> bool:
    return max(errors) <= ALIKE * min(errors) + SLACK
