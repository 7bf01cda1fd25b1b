"""Which attack timers a corrected replay has left out of step, and which mistimed hits they explain."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parity.diagnosis.replay.slip_groups import (
    AFTERMATH,
    HITS,
    UNDONE_WITHIN,
    WAKE,
    WEAR,
    Lag,
    SlipGroup,
    attackers,
    decays,
    is_wear,
    last_sighting,
    shared_state,
)
from parity.diagnosis.replay.slips import Corrected, Slip
from parity.model import game
from parity.model.table import Table

FIGHT_PAUSE = 50  # ticks without attacking, after which an attack timer starts afresh
Place = tuple[int, int | None, str]  # of a slip: its frame, entity and kind


class Shift(NamedTuple):
    group: SlipGroup  # the mistake that put a timer out of step
    began: int  # the frame on which it did
    frame: int  # on which that last showed
    lag: Lag | None
    shown: bool = True  # whether a mistimed hit of this fight bears it out


class Timers:
    def __init__(self, slips: Sequence[Slip], corrected: Corrected, truth: Table) -> None:
        self._boards, self._truth = corrected.boards, truth
        self._timers_set, self._retimed = corrected.timers_set, corrected.retimed
        self._ticks: list[int] = truth.ticks.tolist()
        # A hit that one side deals first slips twice. By the first slip, its lag; by the second, the first.
        self._lags: dict[Place, Lag] = {}
        self._undoes: dict[Place, Place] = {}
        self._pair_hits(slips)
        self._group_of: dict[Place, SlipGroup] = {}
        self._shifts: dict[int, Shift] = {}
        self._wrong_aims: dict[int, Slip] = {}
        # The cards whose shot was mistimed while its shooter was in step.
        self._stray_shots: set[str | None] = set()

    def note(self, slip: Slip, group: SlipGroup) -> None:
        if slip.entity is not None and _may_shift_timer(slip):
            before = self.out_of_step(slip.entity, slip)
            self._shifts[slip.entity] = Shift(
                group, slip.frame, slip.frame, None, bool(before and before.shown)
            )
        if slip.entity is not None and slip.kind == "target":
            self._wrong_aims[slip.entity] = slip
        lag = self._lags.get(_place(slip))
        if lag is None:
            return
        self._group_of[_place(slip)] = group
        earlier = {attacker: self.out_of_step(attacker, slip) for attacker in self.attackers(slip)}
        if group.slips[0] is slip and not any(earlier.values()):
            self._stray_shots |= _shooters(slip)
        # Where some attackers' timers account for the hit, it says nothing of the others'.
        blamed = {attacker: shift for attacker, shift in earlier.items() if shift and shift.group is group}
        for attacker, shift in (blamed or earlier).items():
            # The first lag stands, so that one that grows by a tick a hit is noticed.
            began, known = (shift.began, shift.lag) if shift and shift.group is group else (slip.frame, None)
            self._shifts[attacker] = Shift(group, began, slip.frame, known or lag)

    def undone_by(self, slip: Slip) -> SlipGroup | None:
        """The mistake of the hit that the other side now deals too."""
        earlier = self._undoes.get(_place(slip))
        return earlier and self._group_of[earlier]

    def attackers(self, slip: Slip) -> set[int]:
        """Those of the recording, and those that lately aimed at the unit in the engine alone."""
        earliest = self._ticks[slip.frame] - AFTERMATH
        return attackers(slip, self._boards, self._ticks) | {
            entity
            for entity, aim in self._wrong_aims.items()
            if aim.engine_target == slip.entity and self._ticks[aim.frame] >= earliest
        }

    def out_of_step(self, attacker: int, slip: Slip) -> Shift | None:
        """What has shifted an attacker's timer in the fight that it is in at the time of a slip."""
        shift = self._shifts.get(attacker)
        if shift is None or not self._still_fights(attacker, shift.frame, slip.frame):
            return None
        row = self._boards[last_sighting(self._boards, attacker, slip.frame)].get(attacker)
        if not (self._timers_set and row and row.has_timers):
            return shift
        # Where timers are set right, only a shot that was in the air by then can still be mistimed.
        retimed = next((k for k in self._retimed.get(attacker, ()) if k >= shift.began), shift.began)
        return shift if self._ticks[slip.frame] - self._ticks[retimed] <= WAKE else None

    def mistiming(self, slip: Slip) -> Iterator[SlipGroup]:
        """The mistakes that put a hit's attackers out of step, where that would explain it."""
        for attacker in self.attackers(slip):
            shift = self.out_of_step(attacker, slip)
            if shift and self._in_step(shift.lag, self._lags.get(_place(slip)), slip):
                yield shift.group

    def flies_astray(self, slip: Slip) -> bool:
        """Whether a shot at the unit is of a card whose shots have been mistimed with no timer to blame."""
        return bool(self._stray_shots and _shooters(slip) & self._stray_shots)

    def _in_step(self, known: Lag | None, lag: Lag | None, slip: Slip) -> bool:
        """Whether a late timer explains a hit. It does not explain one of another size, or one that lags more."""
        if lag is not None:
            flight = bool(_shooters(slip))  # a shot fired at another moment may fly a tick more or less
            return known is None or (known[0] - flight <= lag[1] and lag[0] <= known[1] + flight)
        before = self._boards[self._seen_before(slip)].get(slip.recorded.entity) if slip.recorded else None
        if slip.kind != "hp" or not (before and slip.recorded and slip.engine):
            return True
        return before.hp in (slip.recorded.hp, slip.engine.hp)

    def _pair_hits(self, slips: Sequence[Slip]) -> None:
        unpaired: dict[int | None, list[Slip]] = defaultdict(list)
        for slip in slips:
            if slip.kind not in HITS or is_wear(slip, self._truth):
                continue
            waiting, tick = unpaired[slip.entity], self._ticks[slip.frame]
            waiting[:] = [other for other in waiting if tick - self._ticks[other.frame] <= UNDONE_WITHIN]
            blur = WEAR if decays(slip, self._truth) else 0
            first = next((other for other in reversed(waiting) if _cancel(other, slip, blur)), None)
            if first is None:
                waiting.append(slip)
                continue
            waiting.remove(first)
            least = self._ticks[self._seen_before(slip)] + 1 - self._ticks[first.frame]
            most = tick - self._ticks[self._seen_before(first)] - 1
            self._undoes[_place(slip)] = _place(first)
            self._lags[_place(first)] = (least, most) if first.surplus > 0 else (-most, -least)

    def _seen_before(self, slip: Slip) -> int:
        return last_sighting(self._boards, slip.entity, slip.frame)

    def _still_fights(self, attacker: int, since: int, frame: int) -> bool:
        last = self._ticks[since]
        for k in range(since, frame + 1, 4):
            row = self._boards[k].get(attacker)
            if self._ticks[k] - last > FIGHT_PAUSE:
                return False
            last = self._ticks[k] if row and row.state != game.WALKING and row.target >= 0 else last
        return True


def _place(slip: Slip) -> Place:
    return slip.frame, slip.entity, slip.kind


def _shooters(slip: Slip) -> set[str | None]:
    """The cards of the engine's shots at a slip's unit. A tower's has none."""
    return {shot.card for shot in slip.shots if slip.engine is None or shot.target == slip.engine.id}


def _may_shift_timer(slip: Slip) -> bool:
    """A push leaves an attack's beat as it is, and so does another route."""
    if slip.kind == "path_n":
        return shared_state(slip) is None
    return shared_state(slip) != game.ATTACKING if slip.kind == "position" else slip.kind not in HITS


def _cancel(first: Slip, second: Slip, blur: int) -> bool:
    if first.kind == second.kind == "hp":
        return abs(first.surplus + second.surplus) <= blur
    return first.surplus * second.surplus < 0
