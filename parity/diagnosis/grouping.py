"""Groups a corrected replay's slips into mistakes, so that what follows from a mistake is not counted again.

A Knight that reaches its target a tick late is put on the right point, but its attack timer cannot be seen
and stays a tick behind. Each of its hits then slips, and all of them belong to that one late arrival.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from parity.diagnosis.slips import Board, Corrected, Slip
from parity.model import game
from parity.model.table import OUTSIDER, Table

SETTLING = 15  # ticks in which a unit's next slip continues its last
AFTERMATH = 45  # ticks for which a mistake may still show in a shot in the air, a stun or a throw
LONGEST = 60  # ticks after which a unit that still steps or shoots wrong makes a new mistake
UNDONE_WITHIN = 60  # ticks between a hit on one side and the same hit on the other
FIGHT_PAUSE = 50  # ticks without attacking, after which an attack timer starts afresh
CONTACT = 2 * game.TILE  # the farthest apart that two bodies push each other
WEAR = 4  # hp a tick; a building whose hp is off by no more has merely decayed otherwise
HITS = ("hp", "killed", "spared")
BIRTHS = ("missing", "extra", "birth")
# Of the slips on one frame, the earlier kind explains the later.
ORDER = ("killed", "spared", "hp", "missing", "extra", "birth", "position", "target", "path_n")

Lag = tuple[int, int]  # the fewest and the most ticks by which the engine's hit may be late


@dataclass(eq=False)
class SlipGroup:
    slips: list[Slip]  # the mistake itself
    consequences: list[Slip] = field(default_factory=list)
    lag: Lag | None = None  # of a hit that both sides land, at different times


@dataclass
class _Trace:
    """A unit's latest slip, and the mistake that it belongs to."""

    tick: int
    slip: Slip
    group: SlipGroup


def is_wear(slip: Slip, truth: Table) -> bool:
    entity = truth.entities[slip.entity or 0]
    if slip.kind != "hp" or entity.kind != "building" or entity.is_tower:
        return False
    return bool(abs(slip.surplus) <= WEAR * (truth.ticks[slip.frame] - truth.ticks[slip.frame - 1]))


def is_repeat(earlier: Slip, later: Slip) -> bool:
    """Whether a unit's hp is as far off as on the frame before, since the engine did not take its correction."""
    alike = (earlier.kind, earlier.entity, earlier.surplus) == ("hp", later.entity, later.surplus)
    return alike and later.kind == "hp" and later.frame == earlier.frame + 1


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


def group_slips(corrected: Corrected, truth: Table) -> list[SlipGroup]:
    return _Grouping(corrected, truth).run()


class _Grouping:
    def __init__(self, corrected: Corrected, truth: Table) -> None:
        self._corrected, self._truth, self._boards = corrected, truth, corrected.boards
        self._ticks: list[int] = truth.ticks.tolist()
        self._slips = sorted(corrected.slips, key=lambda slip: (slip.frame, ORDER.index(slip.kind)))
        self._undoes, self._lags = self._paired_hits()
        self._group_of: list[SlipGroup] = []
        self._latest: dict[object, _Trace] = {}
        self._by_kind: dict[tuple[object, str], _Trace] = {}
        self._out_of_step: dict[
            int, tuple[SlipGroup, int, Lag | None]
        ] = {}  # attackers: why, since when, by how much

    def run(self) -> list[SlipGroup]:
        groups = []
        for index, slip in enumerate(self._slips):
            tick = self._ticks[slip.frame]
            ongoing = self._going_on(slip, tick) or self._shot_again(index, slip)
            origin = None if ongoing else next(filter(None, self._origins(index, slip, tick)), None)
            if ongoing and tick - self._ticks[ongoing.slips[0].frame] <= LONGEST:
                group = ongoing
                group.slips.append(slip)
            elif origin:
                group = origin
                group.consequences.append(slip)
            else:
                group = SlipGroup([slip], lag=self._lags.get(index))
                groups.append(group)
            self._remember(index, slip, _Trace(tick, slip, group))
        return groups

    def _remember(self, index: int, slip: Slip, trace: _Trace) -> None:
        self._group_of.append(trace.group)
        self._latest[_unit(slip)] = self._by_kind[_unit(slip), slip.kind] = trace
        if slip.entity is not None and slip.kind not in HITS:
            self._out_of_step[slip.entity] = trace.group, slip.frame, None
        if index in self._lags:
            for attacker in attackers(slip, self._boards, self._ticks):
                self._out_of_step[attacker] = trace.group, slip.frame, self._lags[index]

    # A hit that both sides land.

    def _paired_hits(self) -> tuple[dict[int, int], dict[int, Lag]]:
        """For a slip that undoes an earlier one, that one; and for the earlier one, how late the engine's hit is."""
        pending: dict[int | None, list[int]] = defaultdict(list)
        undoes, lags = {}, {}
        for index, slip in enumerate(self._slips):
            if slip.kind not in HITS or is_wear(slip, self._truth):
                continue
            waiting, tick = pending[slip.entity], self._ticks[slip.frame]
            waiting[:] = [k for k in waiting if tick - self._ticks[self._slips[k].frame] <= UNDONE_WITHIN]
            earlier = next((k for k in reversed(waiting) if _cancel(self._slips[k], slip)), None)
            if earlier is None:
                waiting.append(index)
                continue
            waiting.remove(earlier)
            first = self._slips[earlier]
            least = self._ticks[slip.frame - 1] + 1 - self._ticks[first.frame]
            most = tick - self._ticks[first.frame - 1] - 1
            undoes[index], lags[earlier] = earlier, (least, most) if first.surplus > 0 else (-most, -least)
        return undoes, lags

    def _still_fights(self, attacker: int, since: int, frame: int) -> bool:
        last = self._ticks[since]
        for k in range(since, frame + 1, 4):
            row = self._boards[k].get(attacker)
            if self._ticks[k] - last > FIGHT_PAUSE:
                return False
            last = self._ticks[k] if row and row.state != game.WALKING and row.target >= 0 else last
        return True

    # What a slip belongs to.

    def _going_on(self, slip: Slip, tick: int) -> SlipGroup | None:
        """The mistake of a unit's wrong step, or of a building's wrong decay, where this is its next."""
        trace = self._by_kind.get((slip.entity, slip.kind))
        if trace is None or tick - trace.tick > SETTLING:
            return None
        first = trace.group.slips[0]
        gradual = slip.kind == "position" or (is_wear(slip, self._truth) and is_wear(first, self._truth))
        return trace.group if gradual and (first.kind, first.entity) == (slip.kind, slip.entity) else None

    def _shot_again(self, index: int, slip: Slip) -> SlipGroup | None:
        """The mistake of a shot that landed late for no seen reason, where this is the shooter's next such shot.

        Each may have flown wrong, so they are not put down to its timer.
        """
        shot_at = any(slip.engine is None or shot.target == slip.engine.id for shot in slip.shots)
        if not shot_at or index in self._undoes or slip.kind not in HITS or is_wear(slip, self._truth):
            return None
        return next(
            (group for group in self._late_attackers(index, slip) if group.slips[0].kind in HITS), None
        )

    def _origins(self, index: int, slip: Slip, tick: int) -> Iterator[SlipGroup | None]:
        if index in self._undoes:
            yield self._group_of[self._undoes[index]]
        own = self._latest.get(_unit(slip))
        if own and own.slip.frame == slip.frame:
            yield own.group
        earlier = self._by_kind.get((slip.entity, "hp"))
        if earlier and is_repeat(earlier.slip, slip) and not is_wear(slip, self._truth):
            yield earlier.group
        yield from self._uncorrected(slip)
        if is_wear(slip, self._truth):  # one that was born at another time decays out of step all its life
            yield self._born_amiss(slip)
        elif slip.kind in HITS:
            yield from self._hit_origins(index, slip)
        elif slip.kind in BIRTHS:
            yield from self._birth_origins(slip, tick)
        else:
            yield from self._motion_origins(slip, tick)

    def _recent(self, unit: object, tick: int, within: int) -> SlipGroup | None:
        """The mistake of a unit's latest slip, if that is lately and the mistake itself is not long past."""
        trace = self._latest.get(unit)
        fresh = (
            trace
            and tick - trace.tick <= within
            and tick - self._ticks[trace.group.slips[-1].frame] <= LONGEST
        )
        return trace.group if trace and fresh else None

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

    def _late_attackers(self, index: int, slip: Slip) -> Iterator[SlipGroup]:
        """The mistakes that put a hit's attackers out of step, where that would explain it."""
        lag = self._lags.get(index)
        for attacker in attackers(slip, self._boards, self._ticks):
            if attacker in self._out_of_step:
                group, since, known = self._out_of_step[attacker]
                if self._still_fights(attacker, since, slip.frame) and self._in_step(known, lag, slip):
                    yield group

    def _hit_origins(self, index: int, slip: Slip) -> Iterator[SlipGroup | None]:
        yield from self._late_attackers(index, slip)
        for other in self._near(slip, 2 * CONTACT):  # one blast
            trace = self._latest.get(other)
            if trace and trace.slip.frame == slip.frame and trace.slip.kind in HITS:
                yield trace.group

    def _in_step(self, known: Lag | None, lag: Lag | None, slip: Slip) -> bool:
        """Whether a late timer explains a hit. It does not explain one of another size, or one that lags more."""
        if lag is not None:
            return known is None or (known[0] <= lag[1] and lag[0] <= known[1])
        before = self._boards[slip.frame - 1].get(slip.recorded.entity) if slip.recorded else None
        if slip.kind != "hp" or not (before and slip.recorded and slip.engine):
            return True
        return before.hp in (slip.recorded.hp, slip.engine.hp)

    def _born_amiss(self, slip: Slip) -> SlipGroup | None:
        """The mistake in which a slip's unit came late, early or otherwise wrong."""
        keys = [
            (slip.entity, "missing"),
            (slip.entity, "birth"),
            (("engine", slip.engine and slip.engine.id), "extra"),
        ]
        return next((self._by_kind[key].group for key in keys if key in self._by_kind), None)

    def _birth_origins(self, slip: Slip, tick: int) -> Iterator[SlipGroup | None]:
        """A formation is one mistake, and so is a unit that comes early or late and then pairs."""
        yield self._born_amiss(slip)
        family = _family(slip, self._truth)
        for (_, kind), trace in self._by_kind.items():
            related = kind in (*BIRTHS, "killed", "spared") and tick - trace.tick <= SETTLING
            yield trace.group if related and _family(trace.slip, self._truth) == family else None

    def _motion_origins(self, slip: Slip, tick: int) -> Iterator[SlipGroup | None]:
        route = self._by_kind.get((slip.entity, "path_n"))
        if (
            route and route.slip.frame >= slip.frame - 1 and slip.kind == "path_n"
        ):  # a route cannot be corrected
            yield None if _replanned(route.slip, slip) else route.group
        if slip.entity in self._out_of_step and slip.entity is not None and _fights(slip):
            group, since, _ = self._out_of_step[slip.entity]
            yield group if self._still_fights(slip.entity, since, slip.frame) else None
        yield self._recent(slip.entity, tick, SETTLING)
        aims = {slip.recorded.target if slip.recorded else -1, slip.engine_target}
        for other in aims | set(self._near(slip, CONTACT) if slip.kind == "position" else ()):
            yield self._recent(other, tick, SETTLING // 3 if other not in aims else SETTLING)


def _unit(slip: Slip) -> object:
    return ("engine", slip.engine.id) if slip.entity is None and slip.engine else slip.entity


def _family(slip: Slip, truth: Table) -> tuple[int, str]:
    unit = slip.engine if slip.entity is None else truth.entities[slip.entity]
    assert unit
    return unit.side, unit.card


def _cancel(first: Slip, second: Slip) -> bool:
    if first.kind == second.kind == "hp":
        return first.surplus == -second.surplus
    return first.surplus * second.surplus < 0


def _replanned(earlier: Slip, later: Slip) -> bool:
    """A route that is only being walked grows no longer."""
    sides = ((earlier.recorded, later.recorded), (earlier.engine, later.engine))
    return any(before and after and (after.path_n or 0) > (before.path_n or 0) for before, after in sides)


def _fights(slip: Slip) -> bool:
    return slip.kind != "path_n" and any(
        row and row.state == game.ATTACKING for row in (slip.recorded, slip.engine)
    )
