"""The mistakes that a slip can follow from. In the rules, "it" is the unit that slips.

A slip is a consequence only where something that stayed uncorrected can produce it. Each rule names one such thing,
and the first in `ORIGINS` that offers a mistake decides.
"""

import math
from itertools import pairwise

from parity.diagnosis.faults.past import Groups, Past, SlipRule, Stranger, point_of, unit_of
from parity.diagnosis.replay.slip_groups import (
    BIRTHS,
    DEATHS,
    HITS,
    SETTLING,
    persists,
    shared_state,
    subject_of,
)
from parity.diagnosis.replay.slips import Slip
from parity.model import game
from parity.model.table import OUTSIDER

CONTACT = 2 * game.TILE  # the farthest apart that two bodies push each other
BLAST = 4 * game.TILE  # and that one blast hits two


def hit_made_up(past: Past, slip: Slip) -> Groups:
    """One side now deals the hit that the other dealt before."""
    yield past.timers.undone_by(slip)


def passed_over(past: Past, slip: Slip) -> Groups:
    """It is off just as it was when it was corrected, so the engine did not take the correction."""
    for trace in past.last_of_each(slip.entity, (slip.kind, "birth")):
        first = trace.group.slips[0]
        # A wrong rule may pick the same target on each frame too, so that must be what the mistake began with.
        as_it_began = slip.kind != "target" or (
            first.entity == slip.entity and persists(first, slip, past.truth)
        )
        if as_it_began and past.is_repeated(trace, slip):
            yield trace.group


def same_frame(past: Past, slip: Slip) -> Groups:
    """All that differs in one unit on one frame is one mistake."""
    own = past.latest.get(unit_of(slip))
    if own and own.slip.frame == slip.frame and not own.is_repeat:
        yield own.group


def left_with_wrong_hp(past: Past, slip: Slip) -> Groups:
    """An hp that the engine would not have set decides when it dies, and whether a king is awake."""
    stuck = past.stuck_hp.get(slip.entity)
    if stuck and past.is_just_before(stuck, slip):
        dies_by_it = slip.kind in DEATHS and slip.surplus * stuck.slip.surplus > 0
        wakes_by_it = slip.kind == "target" and subject_of(slip, past.truth).card == game.KING
        if dies_by_it or wakes_by_it:
            yield stuck.group


def decay_out_of_step(past: Past, slip: Slip) -> Groups:
    """A decay that began at another time leaves a fraction of an hp, which no column shows."""
    if abs(slip.surplus) == 1:
        yield past.shifted_decay.get(slip.entity)


def unit_lacking(past: Past, slip: Slip) -> Groups:
    """A recorded unit that the engine lacks hits it, draws it or pushes it."""
    for entity in past.corrected.lacking.get(slip.frame - 1, ()):
        other = past.boards[slip.frame - 1][entity]
        draws = slip.recorded is not None and slip.recorded.target == entity
        moves = draws or math.dist(point_of(slip), (other.x, other.y)) <= CONTACT
        if (other.target == slip.entity if slip.kind in HITS else moves) and entity in past.latest:
            yield past.latest[entity].group


def unit_too_many(past: Past, slip: Slip) -> Groups:
    """One of the engine's that could not be removed hits it, draws it or pushes it."""
    for frame in (slip.frame - 1, slip.frame):
        for other in past.corrected.strangers.get(frame, ()):
            hits = slip.engine is not None and other.target == slip.engine.id
            moves = slip.engine_target == OUTSIDER or math.dist(point_of(slip), (other.x, other.y)) <= CONTACT
            if (hits if slip.kind in HITS else moves) and Stranger(other.id) in past.latest:
                yield past.latest[Stranger(other.id)].group


def born_wrong(past: Past, slip: Slip) -> Groups:
    """One that came at another time decays out of step all its life, and runs out of time late or early."""
    if slip.kind not in DEATHS or not past.timers.attackers(slip):
        yield past.wrong_birth(slip)


def attacker_out_of_step(past: Past, slip: Slip) -> Groups:
    yield from past.timers.mistiming(slip)


def same_blast(past: Past, slip: Slip) -> Groups:
    for other in past.near(slip, BLAST):
        trace = past.latest.get(other)
        if trace and trace.slip.frame == slip.frame and trace.slip.kind in HITS:
            yield trace.group


def spawner_out_of_step(past: Past, slip: Slip) -> Groups:
    yield past.spawners.mistiming(slip)


def came_with_its_kin(past: Past, slip: Slip) -> Groups:
    """It comes with another of its card, or from a mistimed death. The death of a sibling brings nothing."""
    unit = subject_of(slip, past.truth).unit
    for trace in past.of_its_card(slip, (*BIRTHS, *DEATHS)):
        is_sibling = bool(unit) and unit == subject_of(trace.slip, past.truth).unit
        if trace.slip.frame == slip.frame if trace.slip.kind in BIRTHS else not is_sibling:
            yield trace.group


def is_a_stand_in(past: Past, slip: Slip) -> Groups:
    """A stand-in may set off otherwise. Bodies also push in the order of their making, which nothing shows."""
    added = past.corrected.added
    if slip.entity in added:
        sets_off = past.ticks[slip.frame] <= added[slip.entity] + SETTLING
        crowded = any(other in added and other != slip.entity for other in past.near(slip, CONTACT))
        if sets_off or (crowded and slip.kind != "target"):
            yield past.wrong_birth(slip)


def still_on_a_wrong_route(past: Past, slip: Slip) -> Groups:
    """Its route was not set right, and has not been planned anew: one that is only being walked grows no longer."""
    last = past.last(slip.entity, "path_n")
    if last and slip.entity is not None and past.is_just_before(last, slip):
        sides = (last.slip.recorded, slip.recorded), (last.slip.engine, slip.engine)
        grew = any(before and after and (after.path_n or 0) > (before.path_n or 0) for before, after in sides)
        if not grew and last.slip.frame not in past.corrected.rerouted.get(slip.entity, ()):
            yield last.group


def leaves_a_fight(past: Past, slip: Slip) -> Groups:
    """Its attack timer decides when it leaves a fight. That does not move one which keeps its target."""
    recorded, engine = slip.recorded, slip.engine
    assert recorded and engine
    before = past.boards[slip.frame - 1].get(recorded.entity)
    steps = slip.kind == "position"
    waits = steps and before is not None and (before.x, before.y) == (recorded.x, recorded.y)
    keeps_its_target = steps and recorded.target == slip.engine_target >= 0
    if (waits or game.ATTACKING in (recorded.state, engine.state)) and not keeps_its_target:
        shift = past.timers.out_of_step(recorded.entity, slip)
        # A timer that no hit has shown to be out of step does not explain another wrong target.
        if shift and (shift.shown or steps):
            yield shift.group


def its_last_slip(past: Past, slip: Slip) -> Groups:
    """What went wrong with it just now. A hit moves it only by a stun, a slow or a throw."""
    own = past.latest.get(slip.entity)
    if own and not own.is_repeat and not _is_pushed(slip) and past.is_fresh(own, slip):
        is_hindered = shared_state(slip) is None or (slip.engine and slip.engine.buffs)
        if is_hindered or (own.slip.kind, slip.kind) != ("hp", "position"):
            yield own.group


def its_target_slipped(past: Past, slip: Slip) -> Groups:
    """A target's place steers a unit that walks, and its hp may decide whether it is kept."""
    assert slip.recorded and slip.engine
    kinds = [*DEATHS, *BIRTHS]
    if shared_state(slip) is None or slip.recorded.target != slip.engine_target:
        kinds.append("hp")
    if not _is_pushed(slip):
        kinds.append("position")
    stranger = None if slip.engine.target is None else Stranger(slip.engine.target)
    for target in (slip.recorded.target, slip.engine_target, stranger):
        for trace in past.last_of_each(target, kinds):
            just_died = trace.slip.kind in DEATHS and trace.slip.frame == slip.frame
            if just_died or past.is_fresh(trace, slip):
                yield trace.group


def jostled(past: Past, slip: Slip) -> Groups:
    """A neighbour pushes it otherwise only while its body is misplaced, since that is then put right."""
    for other in past.near(slip, CONTACT):
        for trace in past.last_of_each(other, ("position", *DEATHS, *BIRTHS)):
            if past.is_just_before(trace, slip) and past.is_fresh(trace, slip):
                yield trace.group


def out_of_stride(past: Past, slip: Slip) -> Groups:
    """A Giant halts between strides, by a clock that no column shows. Once slowed wrongly, it halts out of step."""
    last = past.last(slip.entity, "position")
    if last and shared_state(slip) == game.WALKING and abs(slip.offset) >= 2 * game.WALK_TIGHT:
        around = past.boards[max(slip.frame - SETTLING, 0) : slip.frame + SETTLING]
        rows = [board[slip.entity] for board in around if slip.entity in board]
        halts = [(a.x, a.y) == (b.x, b.y) for a, b in pairwise(rows) if a.state == b.state == game.WALKING]
        if any(halts) and not all(halts):
            yield last.group


def _is_pushed(slip: Slip) -> bool:
    """One that stands and attacks on both sides is moved by others alone."""
    return slip.kind == "position" and shared_state(slip) == game.ATTACKING


CONDUCT = ("position", "target", "path_n")
IN_LIFE = ("wear", *HITS, *CONDUCT)
ORIGINS = (
    SlipRule(HITS, hit_made_up),
    SlipRule(("wear", "hp", "position", "target"), passed_over),
    SlipRule((*BIRTHS, *IN_LIFE), same_frame),
    SlipRule((*DEATHS, "target"), left_with_wrong_hp),
    SlipRule(("wear", "hp"), decay_out_of_step),
    SlipRule(IN_LIFE, unit_lacking),
    SlipRule(IN_LIFE, unit_too_many),
    SlipRule(HITS, attacker_out_of_step),
    SlipRule(("wear", *DEATHS, *BIRTHS), born_wrong),
    SlipRule(HITS, same_blast),
    SlipRule(BIRTHS, spawner_out_of_step),
    SlipRule(BIRTHS, came_with_its_kin),
    SlipRule(CONDUCT, is_a_stand_in),
    SlipRule(("path_n",), still_on_a_wrong_route),
    SlipRule(("position", "target"), leaves_a_fight),
    SlipRule(CONDUCT, its_last_slip),
    SlipRule(CONDUCT, its_target_slipped),
    SlipRule(("position",), jostled),
    SlipRule(("position",), out_of_stride),
)
