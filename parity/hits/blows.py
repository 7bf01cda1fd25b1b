"""Who dealt a hit or a death: the fewest and least doubtful threats whose amounts explain the loss."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from parity.hits.threats import (
    CHASE,
    DUE,
    JITTER,
    POSSIBLE,
    UNLIKELY,
    Manner,
    Projectile,
    Threat,
    Threats,
    Victim,
)
from parity.model.arms import Arms
from parity.model.script import Play
from parity.model.table import Table

Fault = Literal["extra", "missing", "size"]

# An explanation costs the doubt of each threat in it, and these.
BLOW_COST = 2  # for each threat
MISFIT_COST = 5  # for an amount that is not the card's
DEAREST = 12  # beyond this, amounts add up by chance
WIDEST_MISFIT = 3  # how many times too large or too small a wrong amount may be
MOST_THREATS = 12  # that are summed


class Blow(NamedTuple):
    card: str
    dealer: int | None  # its entity; a spell has none
    manner: Manner
    amount: int  # the hp that it took
    exact: bool = True  # false where only its place and time tell, since the amount is not its card's
    fault: Fault | None = None  # of a culprit: what is wrong with the engine's blow


class Blows:
    """Reads one table. A `frame` is the first that shows a loss, as an index into the table's ticks."""

    def __init__(self, table: Table, plays: Sequence[Play], arms: Arms | None = None) -> None:
        self._board = Threats(table, plays, arms)
        self.fighters = self._board.fighters  # by entity

    def dealers(self, entity: int, frame: int, lost: int, shots: Sequence[Projectile] = ()) -> list[Blow]:
        """Who took `lost` hp since the frame before, the largest blow first. Empty when nothing tells."""
        victim = self._board.victim(entity, frame)
        decay = self._board.decay(victim)
        if lost <= decay:
            return [self._own(victim, "decay", lost)] if lost > 0 else []
        blows = _explain(self._board.to(victim, shots), lost, decay)
        rest = lost - sum(blow.amount for blow in blows)
        return [*blows, self._own(victim, "decay", rest)] if blows and rest else blows

    def threats(self, entity: int, frame: int, shots: Sequence[Projectile] = ()) -> list[Threat]:
        """All that could have hit an entity since the frame before, the least doubtful first."""
        return self._board.to(self._board.victim(entity, frame), shots)

    def killer(self, entity: int) -> Blow | None:
        """What ended an entity. None if it lives to the end, or nothing tells."""
        frame = self._board.gone_by(entity)
        if frame is None:
            return None
        victim = self._board.victim(entity, frame)
        return self._ending(victim, self._board.to(victim))

    def culprit(
        self,
        entity: int,
        frame: int,
        recorded_lost: int | None,
        engine_lost: int | None,
        shots: Sequence[Projectile] = (),
    ) -> Blow | None:
        """The blow by which two losses differ. A loss of None is a death, which takes at least all its hp."""
        if recorded_lost == engine_lost:
            return None
        victim = self._board.victim(entity, frame)
        threats, decay = self._board.to(victim, shots), self._board.decay(victim)
        fault: Fault = "extra"
        less, more = recorded_lost, engine_lost
        if less is None or (more is not None and more < less):
            fault, less, more = "missing", more, less
        assert less is not None
        shared = _explain(threats, less, decay) if less > decay else []
        if more is None:
            spent = {(blow.dealer, blow.card, blow.manner) for blow in shared}
            others = [t for t in threats if (t.dealer, t.card, t.manner) not in spent]
            blow = self._ending(victim, [t for t in others if not shared or t.doubt < POSSIBLE], max(less, 0))
            return blow._replace(fault=fault) if blow else _resized(shared)
        if more <= decay:
            return self._own(victim, "decay", more)._replace(fault="size") if less >= 0 else None
        if less <= decay:
            blows = _explain(threats, more - min(less, 0), decay)
            return blows[0]._replace(fault=fault) if blows else None
        gap = more - less
        beyond = _explain(threats, more, decay)
        sure = [blows for blows in (shared, beyond) if blows and all(blow.exact for blow in blows)]
        blow = _difference(shared, beyond, fault) if len(sure) == 2 else _whole(threats, gap, fault)
        # Where one loss alone is just what the cards deal, the other is taken for the same blows at another size.
        if not blow and sure and more <= WIDEST_MISFIT * less:
            blow = _resized(sure[0])
        blow = blow or _difference(shared, beyond, fault)
        volleys = (t for t in threats if blow and t.pellets > 1 and t.dealer == blow.dealer)
        if blow and any(amount and gap % amount == 0 for threat in volleys for amount in threat.amounts):
            return blow._replace(fault=fault)  # a pellet more or less is no hit of another size
        # What no whole blows add up to is no blow more or less.
        return blow._replace(fault="size") if blow and max(_sums(threats, gap)) < gap - decay else blow

    def _own(self, victim: Victim, manner: Manner, amount: int) -> Blow:
        return Blow(self._board.entities[victim.entity].card, victim.entity, manner, amount)

    def _ending(self, victim: Victim, threats: Sequence[Threat], lost: int = 0) -> Blow | None:
        """`lost` is what other blows are known to have taken in the same time."""
        board = self._board
        fighter, hp = board.fighters[victim.entity], max(board.hp[victim.row] - lost, 0)
        age = victim.by - board.tick[board.bounds[victim.entity]]
        if fighter.rides:
            return self._own(victim, "fell with its mount", hp)
        if 0 < hp <= board.decay(victim):
            spent = fighter.kamikaze and self._at_its_target(victim)
            return self._own(victim, "blew itself up" if spent else "ran out of time", hp)
        blow = _fatal(threats, hp - board.decay(victim))
        certain = blow and blow.exact and any(t.doubt <= DUE and t.dealer == blow.dealer for t in threats)
        if fighter.kamikaze and self._at_its_target(victim) and (not certain or self._struck(victim)):
            return self._own(victim, "blew itself up", hp)
        if fighter.hatches is not None and age >= fighter.hatches - JITTER and not certain:
            return self._own(victim, "turned into something else", hp)
        return blow and blow._replace(amount=hp)

    def _at_its_target(self, victim: Victim) -> bool:
        board = self._board
        target, fighter = board.target[victim.row], board.fighters[victim.entity]
        reach = min((w.reach for w in fighter.weapons if w.trigger == "attack"), default=CHASE)
        return target >= 0 and (
            math.dist(board.point(target, victim.after), victim.point)
            <= reach + board.fighters[target].radius + victim.slack
        )

    def _struck(self, victim: Victim) -> bool:
        """Whether its target soon loses what one of its weapons takes."""
        board = self._board
        target = board.target[victim.row]
        amounts = [a for w in board.fighters[victim.entity].weapons for a in w.on_towers or w.amounts]
        losses = board.losses(target, victim.after, victim.by + 5 * JITTER)
        return any(lost and lost % amount == 0 for lost in losses for amount in amounts if amount)


def _blow(threat: Threat, amount: int, exact: bool = True) -> Blow:
    return Blow(threat.card, threat.dealer, threat.manner, amount, exact)


def _sums(threats: Sequence[Threat], most: int) -> dict[int, tuple[float, tuple[Blow, ...]]]:
    """For each total that the threats can take, its cheapest blows and their cost."""
    sums: dict[int, tuple[float, tuple[Blow, ...]]] = {0: (0, ())}
    for threat in [threat for threat in threats if threat.amounts and min(threat.amounts) <= most][
        :MOST_THREATS
    ]:
        hits = [a * count for a in threat.amounts for count in range(1, threat.pellets + 1)]
        for total, (cost, blows) in list(sums.items()):
            # Members of a swarm often strike together.
            cost += threat.doubt + BLOW_COST if all(b.card != threat.card for b in blows) else 1
            for hit in hits if cost <= DEAREST else ():
                if total + hit <= most and cost < sums.get(total + hit, (math.inf,))[0]:
                    sums[total + hit] = cost, (*blows, _blow(threat, hit))
    return sums


def _explain(threats: Sequence[Threat], lost: int, decay: int) -> list[Blow]:
    sums = _sums(threats, lost)
    fits = [sums[total] for total in range(max(lost - decay, 1), lost + 1) if total in sums]
    cost, blows = min(fits, key=lambda fit: fit[0], default=(math.inf, ()))
    if cost > MISFIT_COST + BLOW_COST:
        misfits = _misfits(threats, lost, sums)
        if misfits and misfits[0][0] < cost:
            cost, blows = misfits[0]
            if any(other < cost + 1 and rival[-1].card != blows[-1].card for other, rival in misfits):
                return []
    return sorted(blows, key=lambda blow: -blow.amount)


def _misfits(
    threats: Sequence[Threat], lost: int, sums: dict[int, tuple[float, tuple[Blow, ...]]]
) -> list[tuple[float, tuple[Blow, ...]]]:
    """Explanations whose last blow is of a wrong size, the cheapest first."""
    found = []
    beside = [(total, *fit) for total, fit in sums.items() if total < lost and fit[0] <= BLOW_COST + 1]
    for threat in (threat for threat in threats if threat.doubt < UNLIKELY):
        for total, cost, blows in beside:
            off = _misfit(threat, lost - total)
            if off <= math.log(WIDEST_MISFIT) and all(blow.dealer != threat.dealer for blow in blows):
                whole = cost + threat.doubt + BLOW_COST + MISFIT_COST + 3 * off
                found.append((whole, (*blows, _blow(threat, lost - total, exact=False))))
    return sorted(found, key=lambda fit: fit[0])


def _misfit(threat: Threat, amount: int) -> float:
    """The logarithm of how many times an amount is off the nearest that a threat takes."""
    hits = (a * count for a in threat.amounts if a for count in range(1, threat.pellets + 1))
    return min((abs(math.log(amount / hit)) for hit in hits), default=0)


def _fatal(threats: Sequence[Threat], hp: int) -> Blow | None:
    """The threat that took at least that much, alone or as the largest of several that came together."""

    def most(threat: Threat) -> int:
        return max(threat.amounts, default=hp) * threat.pellets

    options = [(t.doubt, -most(t), k) for k, t in enumerate(threats) if most(t) >= hp]
    total = 0
    for k, threat in enumerate(threats):
        total += most(threat)
        if total >= hp and threat.doubt < UNLIKELY:
            largest = max(range(k + 1), key=lambda j: most(threats[j]))
            options.append((threat.doubt + 1, -most(threats[largest]), largest))
            break
    if not options:
        likely = [t for t in threats if t.doubt < POSSIBLE and most(t) * WIDEST_MISFIT >= hp]
        return _blow(likely[0], hp, exact=False) if len({t.card for t in likely}) == 1 else None
    doubt, _, best = min(options)
    rivals = {threats[k].card for other, _, k in options if other <= doubt}
    if doubt > UNLIKELY or (doubt >= POSSIBLE and len(rivals) > 1):
        return None
    return _blow(threats[best], hp, exact=bool(threats[best].amounts))


def _resized(blows: Sequence[Blow]) -> Blow | None:
    """The one of those blows that is of another size on the other side, if only one can be."""
    suspects = [blow for blow in blows if not blow.exact] or blows
    return suspects[0]._replace(fault="size") if len({blow.card for blow in suspects}) == 1 else None


def _difference(less: Sequence[Blow], more: Sequence[Blow], fault: Fault) -> Blow | None:
    """The blow by which the explanations of a smaller and a larger loss differ."""
    if not less or not more:
        return None
    beyond = Counter[str]()
    for sign, blows in ((1, more), (-1, less)):
        for blow in blows:
            beyond[blow.card] += sign * blow.amount
    blow = max(more, key=lambda blow: (beyond[blow.card] > 0, not blow.exact, beyond[blow.card]))
    theirs = [other for other in less if other.card == blow.card]
    resized = len(theirs) == sum(other.card == blow.card for other in more)
    return blow._replace(fault="size" if resized else fault)


def _whole(threats: Sequence[Threat], amount: int, fault: Fault) -> Blow | None:
    """The blow that takes just that amount."""
    _, blows = _sums(threats, amount).get(amount, (0, ()))
    return blows[0]._replace(fault=fault) if len(blows) == 1 else None
