"""What grouping remembers of the slips that it has placed. The rules that place the next slip read it."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from parity.diagnosis.faults.spawners import Spawners
from parity.diagnosis.faults.timers import Timers
from parity.diagnosis.replay.slip_groups import (
    SETTLING,
    WAKE,
    SlipGroup,
    is_slight,
    is_wear,
    last_sighting,
    persists,
    subject_of,
)
from parity.diagnosis.replay.slips import Corrected, Slip
from parity.model.table import Table


class Stranger(NamedTuple):
    """One of the engine's units that has no partner in the recording."""

    id: int | str


Unit = int | Stranger | None  # a number is a recorded entity


class Trace(NamedTuple):
    """A slip, and the mistake that it belongs to."""

    slip: Slip
    group: SlipGroup
    is_repeat: bool  # it is there again just as it was corrected, and so explains no other slip of its unit


class Past:
    def __init__(self, slips: Sequence[Slip], corrected: Corrected, truth: Table) -> None:
        """Each of the slips is to be noted in its order, once its mistake is known."""
        self.corrected, self.truth, self.boards = corrected, truth, corrected.boards
        self.ticks: list[int] = truth.ticks.tolist()
        self.timers, self.spawners = Timers(slips, corrected, truth), Spawners(corrected, truth, self.ticks)
        self.latest: dict[Unit, Trace] = {}
        self._by_kind: dict[tuple[Unit, str], Trace] = {}
        self.stuck_hp: dict[Unit, Trace] = {}  # the last hp that the engine would not have set
        # The mistake in which a unit's hp first differed, if that was by a tick or so of decay.
        self.shifted_decay: dict[Unit, SlipGroup | None] = {}

    def note(self, trace: Trace) -> None:
        slip, unit = trace.slip, unit_of(trace.slip)
        if slip.kind == "hp":
            if (before := self.last(unit, "hp")) and self.is_repeated(before, slip):
                self.stuck_hp[unit] = trace
            is_shift = is_slight(slip, self.truth) and abs(slip.surplus) > 1
            self.shifted_decay.setdefault(unit, trace.group if is_shift else None)
        self.latest[unit] = self._by_kind[unit, slip.kind] = trace
        if slip.kind == "spared" and slip.engine:  # it has no partner from here on, but is still aimed at
            self._by_kind[Stranger(slip.engine.id), slip.kind] = trace
        self.timers.note(slip, trace.group)
        self.spawners.note(slip, trace.group)

    def last(self, unit: Unit, kind: str) -> Trace | None:
        return self._by_kind.get((unit, kind))

    def last_of_each(self, unit: Unit, kinds: Iterable[str]) -> list[Trace]:
        return [self._by_kind[unit, kind] for kind in kinds if (unit, kind) in self._by_kind]

    def of_its_card(self, slip: Slip, kinds: Collection[str]) -> Iterator[Trace]:
        """The recent slips of those kinds among the units of the same side and card."""
        own = subject_of(slip, self.truth)
        for (_, kind), trace in self._by_kind.items():
            if kind in kinds and self.ticks_between(trace.slip, slip) <= SETTLING:
                other = subject_of(trace.slip, self.truth)
                if (other.side, other.card) == (own.side, own.card):
                    yield trace

    def wrong_birth(self, slip: Slip) -> SlipGroup | None:
        """The mistake in which a slip's unit came late, early or on another point."""
        traces = self.last_of_each(slip.entity, ("missing", "birth"))
        if slip.engine:
            traces += self.last_of_each(Stranger(slip.engine.id), ("extra",))
        return traces[0].group if traces else None

    def ticks_between(self, earlier: Slip, later: Slip) -> int:
        return self.ticks[later.frame] - self.ticks[earlier.frame]

    def is_just_before(self, trace: Trace, slip: Slip) -> bool:
        """Whether it is no older than the last frame that showed the slip's unit."""
        return trace.slip.frame >= last_sighting(self.boards, slip.entity, slip.frame)

    def is_repeated(self, trace: Trace, slip: Slip) -> bool:
        on_end = trace.slip.frame == last_sighting(self.boards, slip.entity, slip.frame)
        return on_end and persists(trace.slip, slip, self.truth)

    def is_fresh(self, trace: Trace, slip: Slip) -> bool:
        """Whether it is recent, and its mistake is not long past."""
        return self.ticks_between(trace.slip, slip) <= SETTLING and self.in_wake(trace.group, slip)

    def in_wake(self, group: SlipGroup, slip: Slip) -> bool:
        return self.ticks[slip.frame] - self.ticks[max(group.slips[-1].frame, group.renewed)] <= WAKE

    def near(self, slip: Slip, reach: int) -> list[int]:
        """The entities within reach of a slip's unit, on its frame or the one before."""
        point, boards = point_of(slip), self.boards[max(slip.frame - 1, 0) : slip.frame + 1]
        rows = (row for board in boards for row in board.values())
        return sorted({row.entity for row in rows if math.dist(point, (row.x, row.y)) <= reach})


def unit_of(slip: Slip) -> Unit:
    return Stranger(slip.engine.id) if slip.entity is None and slip.engine else slip.entity


def point_of(slip: Slip) -> tuple[int, int]:
    row = slip.recorded or slip.engine
    assert row
    return row.x, row.y


Groups = Iterator[SlipGroup | None]  # the mistakes that a rule offers for a slip; None offers nothing
Sign = Callable[[Past, Slip], Groups]


class SlipRule(NamedTuple):
    kinds: Collection[str]  # of the slips that it is asked about; "wear" is a building's slightly wrong hp
    sign: Sign


def answers(rules: Iterable[SlipRule], past: Past, slip: Slip) -> Iterator[tuple[Sign, SlipGroup]]:
    """Each mistake that the rules offer for a slip, in their order, with the sign that offers it."""
    kind = "wear" if is_wear(slip, past.truth) else slip.kind
    for kinds, sign in rules:
        if kind in kinds:
            yield from ((sign, group) for group in sign(past, slip) if group)
