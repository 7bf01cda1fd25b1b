"""Causes of a difference on the first frame of a unit's life."""

import math

import numpy as np
from numpy.typing import NDArray

from parity.diagnosis.history import ENGINE, RECORDED, Body
from parity.diagnosis.rules.site import JUST_NOW, SOURCE_NAMES, Site, Verdict
from parity.model.findings import UNKNOWN

SAME_SHAPE = 60  # how far a member may be from its place in a formation of the same shape


def never_played(site: Site) -> Verdict | None:
    plays = site.case.plays
    played = site.entity.is_tower or any(play.card == site.card for play in plays)
    if played or not plays or not site.moment.recorded or site.met is not None:
        return None
    evidence = f"{site.name} is in the recording from tick {site.tick}, but the script has no play of it"
    return Verdict(site.card, "has units in the recording, and no play in the script", evidence)


def appears_alone(site: Site) -> Verdict | None:
    if len(site.moment.bodies) == 2:
        return None
    here = RECORDED if site.moment.recorded else ENGINE
    first, other = (
        f"{site.name} appears on tick {site.tick} in {SOURCE_NAMES[here]}",
        SOURCE_NAMES[1 - here],
    )
    if site.met is None:
        summary = "puts down too few units" if here == RECORDED else "puts down too many units"
        return Verdict(site.card, summary, f"{first}, and {other} has no match for it within five seconds")
    lag = site.met - site.tick if here == RECORDED else site.tick - site.met
    summary = f"puts units down {'late' if lag > 0 else 'early'}"
    return Verdict(site.card, summary, f"{first}, and on tick {site.met} in {other}", lag=lag)


def spell_lands_apart(site: Site) -> Verdict | None:
    """A spell has no rows, so its flight shows only in when the first unit that it carries appears."""
    play, history, alone = site.own_play, site.history, appears_alone(site)
    if not alone or not play or site.just_played or abs(alone.lag or 0) < JUST_NOW:
        return None
    kin = (k for k, e in enumerate(history.entities) if (e.side, e.card) == (play.side, play.card))
    if any(play.tick <= history.born(track) < site.tick for track in kin):
        return None
    evidence = f"{alone.evidence}; the {play.card} of tick {play.tick} takes another time to land"
    return Verdict(play.card, "takes another time to land", evidence)


def appears_elsewhere(site: Site) -> Verdict | None:
    if not site.moved:
        return None
    (recorded, engine), play = site.moment.bodies, site.own_play
    evidence = f"{site.name} appears at {engine.point}; the recording has it at {recorded.point}"
    if play and play.moved and site.just_played:
        evidence = f"The engine moves the play of {play.card} from ({play.x}, {play.y}) to {play.moved}"
        return Verdict(site.card, "is laid on another point", evidence)
    return Verdict(site.card, "puts units down on other points", _formation(site) or evidence)


def appears_hurt(site: Site) -> Verdict:
    """Its full hp is right, so one table has it hit or worn on its first frame."""
    recorded, engine = _health(site.moment.bodies[0]), _health(site.moment.bodies[-1])
    evidence = f"{site.name} is first seen with {engine}; the recording has {recorded}"
    if site.entity.kind == "building":
        return Verdict(site.card, "begins to decay at another time", evidence)
    return Verdict(UNKNOWN, "hits a unit otherwise as it appears", evidence, [site.card])


def _health(body: Body) -> str:
    return f"{body.hp} hp and {body.shield} shield" if body.shield > 0 else f"{body.hp} hp"


def _fits(a: NDArray[np.complex128], b: NDArray[np.complex128]) -> bool:
    apart = np.abs(a[:, None] - b)
    return bool(max(apart.min(axis=0).max(), apart.min(axis=1).max()) <= SAME_SHAPE)


def _formation(site: Site) -> str | None:
    """How a group of the right shape is misplaced, if it is of the right shape."""
    history, entity = site.history, site.entity
    newborn = (row for k, row in history.rows_on(site.moment.frame).items() if history.born(k) == site.tick)
    pairs = tuple(
        (complex(*m.recorded.point), complex(*m.engine.point))
        for m in map(history.moment, newborn)
        if m.recorded and m.engine and not site.is_foe(m) and site.who(m).card == entity.card
    )
    how = _misplacement(pairs) if len(pairs) > 1 else None
    return how and f"The formation of {len(pairs)} from {entity.card} has the right shape, but is {how}"


def _misplacement(pairs: tuple[tuple[complex, complex], ...]) -> str | None:
    recorded, engine = np.array(pairs).T
    shift = engine.mean() - recorded.mean()
    recorded, engine = recorded - recorded.mean(), engine - engine.mean()
    if _fits(recorded, engine):
        return f"shifted by ({shift.real:.0f}, {shift.imag:.0f})" if abs(shift) >= 1 else None
    if _fits(-recorded.conj(), engine):
        return "mirrored left to right"
    if _fits(recorded.conj(), engine):
        return "mirrored front to back"
    outermost = recorded[np.abs(recorded).argmax()]
    for angle in sorted(np.angle(engine * outermost.conj()).tolist(), key=abs):
        if _fits(recorded * np.exp(1j * angle), engine):
            return f"turned by {abs(math.degrees(angle)):.0f} degrees"
    return None
