"""The third step: who dealt a loss or a death. That is the fewest and least doubtful threats whose amounts add up."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from parity.hits.battlefield import CHASE, JITTER, Victim
from parity.hits.threats import DUE, POSSIBLE, UNLIKELY, Manner, Projectile, Threat, Threats

# An explanation costs the doubt of each threat in it, and these.
BLOW_COST = 2  # for each threat
SWARM_COST = (
    1  # in place of both for a card's further blows, since the members of a swarm often strike together
)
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
    resized: bool = False  # of a culprit: both sides deal it, at different sizes


class BlowSum(NamedTuple):
    """Some blows that explain a loss."""

    cost: float
    blows: tuple[Blow, ...]


class Blows(Threats):
    """Reads one table. A `frame` is the first that shows a loss, as an index into the table's ticks."""

    def dealers(self, entity: int, frame: int, lost: int, shots: Sequence[Projectile] = ()) -> list[Blow]:
        """Who took `lost` hp since the frame before, the largest blow first. Empty when nothing tells."""
        victim = self.field.victim(entity, frame)
        if lost <= victim.decay:
            return [self._own(victim, "decay", lost)] if lost > 0 else []
        blows = _explain(self.to(victim, shots), lost, victim.decay)
        rest = lost - sum(blow.amount for blow in blows)
        return [*blows, self._own(victim, "decay", rest)] if blows and rest else blows

    def killer(self, entity: int) -> Blow | None:
        """What ended an entity. None if it lives to the end, or nothing tells."""
        if self.field.gone[entity] == len(self.field.ticks):
            return None
        victim = self.field.victim(entity, self.field.gone[entity])
        return self._ending(victim, self.to(victim), max(victim.hp, 0))

    def culprit(
        self, entity: int, frame: int, one: int | None, other: int | None, shots: Sequence[Projectile] = ()
    ) -> Blow | None:
        """The blow by which one loss differs from the other. A loss of None is a death."""
        less, more = sorted((one, other), key=lambda lost: math.inf if lost is None else lost)
        if less is None or less == more:
            return None
        victim = self.field.victim(entity, frame)
        if more is not None and more <= victim.decay:
            return self._own(victim, "decay", more)._replace(resized=True) if less >= 0 else None
        threats = self.to(victim, shots)
        if more is None:
            return self._fatal_on_one_side(victim, threats, less)
        if less <= victim.decay:  # it may have been healed
            return next(iter(_explain(threats, more - min(less, 0), victim.decay)), None)
        return _difference(threats, less, more, victim.decay)

    def _own(self, victim: Victim, manner: Manner, amount: int) -> Blow:
        return Blow(self.field.entities[victim.entity].card, victim.entity, manner, amount)

    def _fatal_on_one_side(self, victim: Victim, threats: list[Threat], survived: int) -> Blow | None:
        """A further blow that is due, or else the one that it survives on the other side, at another size."""
        shared = _explain(threats, survived, victim.decay) if survived > victim.decay else []
        if shared:
            spent = {(blow.dealer, blow.card, blow.manner) for blow in shared}
            threats = [t for t in threats if t.doubt < POSSIBLE and (t.dealer, t.card, t.manner) not in spent]
        return self._ending(victim, threats, max(victim.hp - max(survived, 0), 0)) or _resized(shared)

    def _ending(self, victim: Victim, threats: Sequence[Threat], hp: int) -> Blow | None:
        """What took its last hp. Some units end by themselves, unless a foe's blow is certain."""
        fighter, age = self.field.fighters[victim.entity], victim.by - self.field.born[victim.entity]
        explodes = fighter.kamikaze and self._is_at_its_target(victim)
        if fighter.rides:
            return self._own(victim, "fell with its mount", hp)
        if 0 < hp <= victim.decay:
            return self._own(victim, "blew itself up" if explodes else "ran out of time", hp)
        blow = _fatal(threats, hp - victim.decay)
        certain = blow and blow.exact and any(t.doubt <= DUE and t.dealer == blow.dealer for t in threats)
        if explodes and (not certain or self._strikes_its_target(victim)):
            return self._own(victim, "blew itself up", hp)
        if fighter.hatches is not None and age >= fighter.hatches - JITTER and not certain:
            return self._own(victim, "turned into something else", hp)
        return blow and blow._replace(amount=hp)

    def _is_at_its_target(self, victim: Victim) -> bool:
        if victim.target < 0:
            return False
        own, target = self.field.fighters[victim.entity], self.field.fighters[victim.target]
        reach = min((weapon.reach for weapon in own.weapons if weapon.trigger == "attack"), default=CHASE)
        return self.field.apart(victim.target, victim) <= reach + target.radius + victim.slack

    def _strikes_its_target(self, victim: Victim) -> bool:
        """Whether its target soon loses what one of its weapons takes, or several of them."""
        weapons = self.field.fighters[victim.entity].weapons
        amounts = [amount for weapon in weapons for amount in weapon.on_towers or weapon.amounts if amount]
        losses = self.field.losses(victim.target, victim.after, victim.by + 5 * JITTER)
        return any(lost and lost % amount == 0 for lost in losses for amount in amounts)


def _blow(threat: Threat, amount: int, exact: bool = True) -> Blow:
    return Blow(threat.card, threat.dealer, threat.manner, amount, exact)


def _takes(threat: Threat) -> list[int]:
    """All that it can take from one victim at once."""
    return [amount * count for amount in threat.amounts if amount for count in range(1, threat.pellets + 1)]


def _sums(threats: Sequence[Threat], most: int) -> dict[int, BlowSum]:
    """The cheapest explanation of each total that the threats can take, up to the most."""
    sums = {0: BlowSum(0, ())}
    for threat in [t for t in threats if t.amounts and min(t.amounts) <= most][:MOST_THREATS]:
        takes = _takes(threat)
        for total, (cost, blows) in list(sums.items()):
            cost += SWARM_COST if any(b.card == threat.card for b in blows) else threat.doubt + BLOW_COST
            for taken in takes if cost <= DEAREST else ():
                if total + taken <= most and (total + taken not in sums or cost < sums[total + taken].cost):
                    sums[total + taken] = BlowSum(cost, (*blows, _blow(threat, taken)))
    return sums


def _explain(threats: Sequence[Threat], lost: int, decay: int) -> list[Blow]:
    """The cheapest blows that add up to a loss, the largest first. None where two cards' misfits do as well."""
    sums = _sums(threats, lost)
    fits = [sums[total] for total in range(max(lost - decay, 1), lost + 1) if total in sums]
    best = min(fits, key=lambda fit: fit.cost, default=BlowSum(math.inf, ()))
    if best.cost > MISFIT_COST + BLOW_COST:
        misfits = _misfits(threats, lost, sums)
        if misfits and misfits[0].cost < best.cost:
            best = misfits[0]
            if any(fit.cost < best.cost + 1 and fit.blows[-1].card != best.blows[-1].card for fit in misfits):
                return []
    return sorted(best.blows, key=lambda blow: -blow.amount)


def _misfits(threats: Sequence[Threat], lost: int, sums: dict[int, BlowSum]) -> list[BlowSum]:
    """Those whose last blow is of a wrong size, beside at most one other that is due. The cheapest is first."""
    found = []
    beside = {total: fit for total, fit in sums.items() if total < lost and fit.cost <= BLOW_COST + 1}
    for threat in (threat for threat in threats if threat.doubt < UNLIKELY):
        for total, (cost, blows) in beside.items():
            off = min((abs(math.log((lost - total) / taken)) for taken in _takes(threat)), default=0)
            if off <= math.log(WIDEST_MISFIT) and all(blow.dealer != threat.dealer for blow in blows):
                cost += threat.doubt + BLOW_COST + MISFIT_COST + 3 * off
                found.append(BlowSum(cost, (*blows, _blow(threat, lost - total, exact=False))))
    return sorted(found, key=lambda fit: fit.cost)


def _fatal(threats: Sequence[Threat], hp: int) -> Blow | None:
    """The threat that took at least that much, alone or as the largest of several that came together."""

    def most(threat: Threat) -> int:
        return max(threat.amounts, default=hp) * threat.pellets

    options = [(threat.doubt, threat) for threat in threats if most(threat) >= hp]
    for count in range(1, len(threats) + 1):
        together = threats[:count]
        if sum(map(most, together)) >= hp and together[-1].doubt < UNLIKELY:
            options.append((together[-1].doubt + 1, max(together, key=most)))
            break
    if not options:
        likely = [t for t in threats if t.doubt < POSSIBLE and most(t) * WIDEST_MISFIT >= hp]
        return _blow(likely[0], hp, exact=False) if len({t.card for t in likely}) == 1 else None
    doubt, best = min(options, key=lambda option: (option[0], -most(option[1])))
    as_likely = {threat.card for other, threat in options if other == doubt}
    if doubt > UNLIKELY or (doubt >= POSSIBLE and len(as_likely) > 1):
        return None
    return _blow(best, hp, exact=bool(best.amounts))


def _resized(blows: Sequence[Blow]) -> Blow | None:
    """The one of those blows that is of another size on the other side, if only one can be."""
    suspects = [blow for blow in blows if not blow.exact] or blows
    return suspects[0]._replace(resized=True) if len({blow.card for blow in suspects}) == 1 else None


def _difference(threats: Sequence[Threat], less: int, more: int, decay: int) -> Blow | None:
    """The blow by which two hits differ."""
    gap, fewer, further = more - less, _explain(threats, less, decay), _explain(threats, more, decay)
    sure = [blows for blows in (fewer, further) if blows and all(blow.exact for blow in blows)]
    whole = _sums(threats, gap)
    blow = None
    if len(sure) < 2 and gap in whole and len(whole[gap].blows) == 1:
        blow = whole[gap].blows[0]
    elif len(sure) == 1 and more <= WIDEST_MISFIT * less:
        blow = _resized(sure[0])  # the other loss is taken for the same blows at another size
    blow = blow or _surplus(fewer, further)
    if blow is None:
        return None
    if any(t.pellets > 1 and t.dealer == blow.dealer and gap in _takes(t) for t in threats):
        return blow._replace(resized=False)  # a pellet more or less is no hit of another size
    # What no whole blows add up to is no blow more or less.
    return blow._replace(resized=True) if max(whole) < gap - decay else blow


def _surplus(fewer: Sequence[Blow], further: Sequence[Blow]) -> Blow | None:
    """Of the blows of the larger loss, that of the card which takes most beyond what it takes in the smaller."""
    if not fewer or not further:
        return None
    beyond = Counter[str]()
    for sign, blows in ((1, further), (-1, fewer)):
        for blow in blows:
            beyond[blow.card] += sign * blow.amount
    blow = max(further, key=lambda blow: (beyond[blow.card] > 0, not blow.exact, beyond[blow.card]))
    counts = [sum(other.card == blow.card for other in blows) for blows in (fewer, further)]
    return blow._replace(resized=counts[0] == counts[1])
