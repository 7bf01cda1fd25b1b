"""Groups a corrected replay's slips into mistakes, so that what follows from a mistake is not counted again.

A Knight that reaches its target a tick late is put on the right point. If the recording does not hold its attack
timer, that stays a tick behind. Each of its hits then slips, and all of them belong to that one late arrival.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from parity.diagnosis.faults.spawners import Spawners
from parity.diagnosis.faults.timers import Timers
from parity.diagnosis.faults.turns import turns
from parity.diagnosis.replay.slip_groups import (
    BIRTHS,
    DEATHS,
    HITS,
    SETTLING,
    WAKE,
    SlipGroup,
    is_slight,
    is_wear,
    last_sighting,
    persists,
    shared_state,
    subject_of,
)
from parity.diagnosis.replay.slips import Corrected, Slip
from parity.model import game
from parity.model.table import OUTSIDER, Table

CONTACT = 2 * game.TILE  # the farthest apart that two bodies push each other
# Of the slips on one frame, the earlier kind explains the later.
ORDER = ("killed", "spared", "hp", "missing", "extra", "birth", "position", "target", "path_n")


@dataclass
class _Trace:
    """A unit's latest slip, and the mistake that it belongs to."""

    tick: int
    slip: Slip
    group: SlipGroup


# Gives a slip's cause if that is no fault of the engine, or `INEXCUSABLE` if it cannot even follow from one such.
Excuse = Callable[[Slip], str | None]
INEXCUSABLE = "inexcusable"


def group_slips(corrected: Corrected, truth: Table, excuse: Excuse = lambda slip: None) -> list[SlipGroup]:
    return _Grouping(corrected, truth).run(excuse)


class _Grouping:
    def __init__(self, corrected: Corrected, truth: Table) -> None:
        self._corrected, self._truth, self._boards = corrected, truth, corrected.boards
        self._ticks: list[int] = truth.ticks.tolist()
        self._slips = sorted(corrected.slips, key=lambda slip: (slip.frame, ORDER.index(slip.kind)))
        self._timers = Timers(self._slips, corrected, truth)
        self._spawners = Spawners(corrected, truth, self._ticks)
        self._group_of: list[SlipGroup] = []
        # The ids of the slips that persist, which explain no other slip of their unit.
        self._persisting: set[int] = set()
        self._latest: dict[object, _Trace] = {}
        self._by_kind: dict[tuple[object, str], _Trace] = {}
        # The mistake in which a unit's hp first differed, if that was a tick or so of decay.
        self._decay_shifts: dict[int | None, SlipGroup | None] = {}
        self._stuck: dict[int | None, _Trace] = {}  # by unit, the last hp that the engine would not have set

    def run(self, excuse: Excuse) -> list[SlipGroup]:
        """A slip that is excused joins only a mistake that is, so that it adds to no fault."""
        groups, changes = [], turns(self._slips, self._ticks)
        for index, slip in enumerate(self._slips):
            tick, cause = self._ticks[slip.frame], excuse(slip)
            inexcusable, cause = cause == INEXCUSABLE, None if cause == INEXCUSABLE else cause
            group = self._going_on(slip, tick) or self._same_wave(slip, tick) or self._shot_again(index, slip)
            if group and group.excuse != cause:
                group = None
            if group and (cause or index not in changes):
                group.slips.append(slip)
            elif not group and (group := self._origin(index, slip, tick, bool(cause), inexcusable)):
                group.consequences.append(slip)
                if slip.kind in BIRTHS or not self._in_wake(group, tick):
                    group.renewed = slip.frame
            else:
                group = SlipGroup([slip], excuse=cause)
                groups.append(group)
            self._remember(index, slip, _Trace(tick, slip, group))
        return groups

    def _origin(
        self, index: int, slip: Slip, tick: int, excused: bool, inexcusable: bool
    ) -> SlipGroup | None:
        """The mistake that a slip follows from."""
        origins = filter(None, self._origins(index, slip, tick))
        if inexcusable:
            return next((group for group in origins if not group.excuse), None)
        return next((group for group in origins if group.excuse or not excused), None)

    def _remember(self, index: int, slip: Slip, trace: _Trace) -> None:
        self._group_of.append(trace.group)
        before = self._by_kind.get((slip.entity, "hp"))
        if before and slip.kind == "hp" and self._persists(before.slip, slip):
            self._stuck[slip.entity] = trace
        self._latest[_unit(slip)] = self._by_kind[_unit(slip), slip.kind] = trace
        if slip.kind == "spared" and slip.engine:  # it has no partner from here on, but is still aimed at
            self._by_kind[("engine", slip.engine.id), slip.kind] = trace
        if slip.kind == "hp":
            shifted = is_slight(slip, self._truth) and abs(slip.surplus) > 1
            self._decay_shifts.setdefault(slip.entity, trace.group if shifted else None)
        self._timers.note(index, trace.group)
        self._spawners.note(slip, trace.group)

    # What a slip belongs to.

    def _going_on(self, slip: Slip, tick: int) -> SlipGroup | None:
        """The mistake of a wrong step, route, target or decay, where this is its unit's next."""
        trace = self._by_kind.get((slip.entity, slip.kind))
        if trace is None or tick - trace.tick > SETTLING or trace.slip is not trace.group.slips[-1]:
            return None
        first = trace.group.slips[0]
        gradual = slip.kind == "position" or (is_slight(slip, self._truth) and is_slight(first, self._truth))
        gradual |= slip.kind == "path_n" and slip.entity in self._corrected.rerouted
        gradual |= slip.kind == "target" and trace.slip.frame >= last_sighting(
            self._boards, slip.entity, slip.frame
        )
        return trace.group if gradual and (first.kind, first.entity) == (slip.kind, slip.entity) else None

    def _same_wave(self, slip: Slip, tick: int) -> SlipGroup | None:
        """The mistake of a wrong birth, where this is the same unit's on the other side, or the next unit's."""
        if slip.kind not in BIRTHS or (slip.kind == "birth" and slip.entity in self._corrected.added):
            return None
        if own := self._born_amiss(slip):
            return own if own.slips[0].kind in BIRTHS else None
        acts = (t for t in self._kin(slip, BIRTHS, tick) if any(t.slip is act for act in t.group.slips))
        return next((trace.group for trace in acts), None)

    def _kin(self, slip: Slip, kinds: Sequence[str], tick: int) -> Iterator[_Trace]:
        """The recent slips of those kinds among the units of the same side and card."""
        unit = subject_of(slip, self._truth)
        for (_, kind), trace in self._by_kind.items():
            if kind in kinds and tick - trace.tick <= SETTLING:
                other = subject_of(trace.slip, self._truth)
                if (other.side, other.card) == (unit.side, unit.card):
                    yield trace

    def _shot_again(self, index: int, slip: Slip) -> SlipGroup | None:
        """The mistake of a shot that landed late for no seen reason, where this is the shooter's next such shot.

        Each may have flown wrong, so they are not put down to its timer.
        """
        stray = self._timers.flies_astray(slip)
        if not stray or index in self._timers.undoes or slip.kind not in HITS or is_wear(slip, self._truth):
            return None
        return next((group for group in self._timers.mistiming(index) if group.slips[0].kind in HITS), None)

    def _origins(self, index: int, slip: Slip, tick: int) -> Iterator[SlipGroup | None]:
        if index in self._timers.undoes:
            yield self._group_of[self._timers.undoes[index]]
        if passed_over := self._passed_over(slip):
            self._persisting.add(id(slip))
            yield passed_over
        own = self._latest.get(_unit(slip))
        if own and own.slip.frame == slip.frame and id(own.slip) not in self._persisting:
            yield own.group
        yield self._left_with_wrong_hp(slip)
        if slip.kind == "hp" and abs(slip.surplus) == 1:  # the fraction of an hp that no column shows
            yield self._decay_shifts.get(slip.entity)
        yield from self._uncorrected(slip)
        if is_wear(slip, self._truth):  # one that was born at another time decays out of step all its life
            yield self._born_amiss(slip)
        elif slip.kind in HITS:
            yield from self._hit_origins(index, slip)
        elif slip.kind in BIRTHS:
            yield from self._birth_origins(slip, tick)
        else:
            yield from self._motion_origins(slip, tick)

    def _persists(self, earlier: Slip, slip: Slip) -> bool:
        last = last_sighting(self._boards, slip.entity, slip.frame)
        return earlier.frame == last and persists(earlier, slip, self._truth)

    def _left_with_wrong_hp(self, slip: Slip) -> SlipGroup | None:
        """An hp that the engine would not have set decides when its unit dies, and whether a king is awake."""
        stuck = self._stuck.get(slip.entity)
        if stuck is None or stuck.slip.frame < last_sighting(self._boards, slip.entity, slip.frame):
            return None
        dies_by_it = slip.kind in DEATHS and slip.surplus * stuck.slip.surplus > 0
        wakes_by_it = slip.kind == "target" and subject_of(slip, self._truth).card == game.KING
        return stuck.group if dies_by_it or wakes_by_it else None

    def _passed_over(self, slip: Slip) -> SlipGroup | None:
        """The mistake of a difference that is there again just as it was corrected."""
        traces = (self._by_kind.get((slip.entity, kind)) for kind in (slip.kind, "birth"))
        for earlier in (trace for trace in traces if trace and self._persists(trace.slip, slip)):
            # A wrong rule may pick the same target on each frame too, so it must be what the mistake began with.
            first = earlier.group.slips[0]
            if slip.kind != "target" or (first.entity == slip.entity and persists(first, slip, self._truth)):
                return earlier.group
        return None

    def _recent(self, trace: _Trace | None, tick: int) -> SlipGroup | None:
        """The mistake of a slip, if that is lately and the mistake itself is not long past."""
        fresh = trace and tick - trace.tick <= SETTLING and self._in_wake(trace.group, tick)
        return trace.group if trace and fresh else None

    def _in_wake(self, group: SlipGroup, tick: int) -> bool:
        return tick - self._ticks[max(group.slips[-1].frame, group.renewed)] <= WAKE

    def _near(self, slip: Slip, reach: int) -> list[int]:
        x, y = self._point(slip)
        rows = [*self._boards[slip.frame].values(), *self._boards[max(slip.frame - 1, 0)].values()]
        return [row.entity for row in rows if math.hypot(row.x - x, row.y - y) <= reach]

    def _point(self, slip: Slip) -> tuple[int, int]:
        row = slip.recorded or slip.engine
        assert row
        return row.x, row.y

    def _uncorrected(self, slip: Slip) -> Iterator[SlipGroup | None]:
        """A unit that one side lacks misleads those that aim at it, that it hits, and that it pushes."""
        lacking = self._corrected.lacking.get(slip.frame - 1, ())
        strangers = [
            row for k in (slip.frame - 1, slip.frame) for row in self._corrected.strangers.get(k, ())
        ]
        if slip.kind in BIRTHS or not (lacking or strangers):
            return
        before, point = self._boards[slip.frame - 1], self._point(slip)
        for entity in lacking:
            other = before[entity]
            aimed_at = slip.recorded is not None and slip.recorded.target == entity
            if slip.kind in HITS and other.target != slip.entity:
                continue
            if slip.kind in HITS or aimed_at or math.dist(point, (other.x, other.y)) <= CONTACT:
                yield self._latest[entity].group if entity in self._latest else None
        for row in strangers:
            hits = slip.engine is not None and row.target == slip.engine.id
            near = slip.engine_target == OUTSIDER or math.dist(point, (row.x, row.y)) <= CONTACT
            if hits if slip.kind in HITS else near:
                yield self._latest[("engine", row.id)].group if ("engine", row.id) in self._latest else None

    def _hit_origins(self, index: int, slip: Slip) -> Iterator[SlipGroup | None]:
        yield from self._timers.mistiming(index)
        if slip.kind in DEATHS and not self._timers.attackers(slip):
            yield self._born_amiss(slip)  # one that came late runs out of time late
        for other in self._near(slip, 2 * CONTACT):  # one blast
            trace = self._latest.get(other)
            if trace and trace.slip.frame == slip.frame and trace.slip.kind in HITS:
                yield trace.group

    def _born_amiss(self, slip: Slip) -> SlipGroup | None:
        """The mistake in which a slip's unit came late, early or otherwise wrong."""
        keys = [
            (slip.entity, "missing"),
            (slip.entity, "birth"),
            (("engine", slip.engine and slip.engine.id), "extra"),
        ]
        return next((self._by_kind[key].group for key in keys if key in self._by_kind), None)

    def _birth_origins(self, slip: Slip, tick: int) -> Iterator[SlipGroup | None]:
        """A mistimed death brings its spawn at the wrong time. The death of a sibling brings nothing."""
        yield self._born_amiss(slip)
        yield self._spawners.mistiming(slip)
        unit = subject_of(slip, self._truth).unit
        for trace in self._kin(slip, (*BIRTHS, *DEATHS), tick):
            if trace.slip.kind in BIRTHS:
                yield trace.group if trace.tick == tick else None
            elif not unit or unit != subject_of(trace.slip, self._truth).unit:
                yield trace.group

    def _motion_origins(self, slip: Slip, tick: int) -> Iterator[SlipGroup | None]:
        assert slip.recorded and slip.engine and slip.entity is not None
        if slip.entity in self._corrected.added:
            yield self._added_amiss(slip, slip.entity, tick)
        route, step = self._by_kind.get((slip.entity, "path_n")), slip.kind == "position"
        if (
            route
            and slip.kind == "path_n"
            and route.slip.frame >= last_sighting(self._boards, slip.entity, slip.frame)
        ):
            undone = route.slip.frame in self._corrected.rerouted.get(slip.entity, ())
            yield None if undone or _replanned(route.slip, slip) else route.group
        # A timer decides when a unit leaves a fight. It does not move one that keeps its target.
        keeps_target = step and slip.recorded.target == slip.engine_target >= 0
        before = self._boards[slip.frame - 1].get(slip.entity)
        waits = step and before is not None and (before.x, before.y) == (slip.recorded.x, slip.recorded.y)
        if (
            (waits or _fights(slip))
            and not keeps_target
            and (timer := self._timers.out_of_step(slip.entity, slip))
        ):
            # One that only may be out of step, since no hit has shown it, does not explain another wrong target.
            yield timer.group if timer.shown or slip.kind != "target" else None
        # One that stands and attacks is moved by others alone, and hp moves no one.
        own = self._latest.get(slip.entity)
        pushed = step and shared_state(slip) == game.ATTACKING
        unhindered = step and shared_state(slip) is not None and not slip.engine.buffs
        if (
            own
            and id(own.slip) not in self._persisting
            and not pushed
            and not (unhindered and own.slip.kind == "hp")
        ):
            yield self._recent(own, tick)
        yield from self._misled_by_target(slip, tick, pushed)
        if step:
            yield from self._jostled(slip, tick)
            yield self._out_of_stride(slip)

    def _out_of_stride(self, slip: Slip) -> SlipGroup | None:
        """A Giant halts between strides, by a clock that no column shows. Once slowed wrongly, it halts out of step."""
        earlier = self._by_kind.get((slip.entity, "position"))
        if not earlier or shared_state(slip) != game.WALKING or abs(slip.offset) < 2 * game.WALK_TIGHT:
            return None
        near = self._boards[max(slip.frame - SETTLING, 0) : slip.frame + SETTLING]
        rows = [board[slip.entity] for board in near if slip.entity in board]
        halts = [(a.x, a.y) == (b.x, b.y) for a, b in pairwise(rows) if a.state == b.state == game.WALKING]
        return earlier.group if any(halts) and not all(halts) else None

    def _added_amiss(self, slip: Slip, entity: int, tick: int) -> SlipGroup | None:
        """An added unit may set off otherwise. Bodies also push in the order of their making, which nothing shows."""
        added = self._corrected.added
        crowded = slip.kind != "target" and (added.keys() & self._near(slip, CONTACT)) - {entity}
        return self._born_amiss(slip) if crowded or tick <= added[entity] + SETTLING else None

    def _jostled(self, slip: Slip, tick: int) -> Iterator[SlipGroup | None]:
        """A neighbour pushes otherwise only while its body is misplaced, since it is then put right."""
        since = last_sighting(self._boards, slip.entity, slip.frame)
        for other in set(self._near(slip, CONTACT)):
            for kind in ("position", *DEATHS, *BIRTHS):
                trace = self._by_kind.get((other, kind))
                if trace and trace.slip.frame >= since:
                    yield self._recent(trace, tick)

    def _misled_by_target(self, slip: Slip, tick: int, pushed: bool) -> Iterator[SlipGroup | None]:
        """A target's place steers a unit that walks, and its hp may decide whether it is kept."""
        assert slip.recorded and slip.engine
        same_conduct = shared_state(slip) is not None and slip.recorded.target == slip.engine_target
        kinds = [*DEATHS, *BIRTHS, *["hp"] * (not same_conduct), *["position"] * (not pushed)]
        for target in (slip.recorded.target, slip.engine_target, ("engine", slip.engine.target)):
            for trace in filter(None, (self._by_kind.get((target, kind)) for kind in kinds)):
                just_died = trace.slip.kind in DEATHS and trace.tick == tick
                yield trace.group if just_died else self._recent(trace, tick)


def _unit(slip: Slip) -> object:
    return ("engine", slip.engine.id) if slip.entity is None and slip.engine else slip.entity


def _replanned(earlier: Slip, later: Slip) -> bool:
    """A route that is only being walked grows no longer."""
    sides = ((earlier.recorded, later.recorded), (earlier.engine, later.engine))
    return any(before and after and (after.path_n or 0) > (before.path_n or 0) for before, after in sides)


def _fights(slip: Slip) -> bool:
    return slip.kind != "path_n" and any(
        row and row.state == game.ATTACKING for row in (slip.recorded, slip.engine)
    )
