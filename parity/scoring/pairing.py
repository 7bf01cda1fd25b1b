"""Pairs recorded entities with the engine's: once for each life, and once on each frame.

Both tables have the same frames. Entities pair only within one side and card, like with like.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from parity.model import game
from parity.model.noise import noise_reach
from parity.model.script import Script
from parity.model.table import NO_TARGET, UNKNOWN_UNIT, Ints, Mask, Table, picked, run_starts
from parity.scoring.assign import assign_blocks, distance
from parity.scoring.ends import Losing, with_likely_ends
from parity.scoring.following import follows, tower_place
from parity.scoring.handovers import cut_at_handovers
from parity.scoring.life_pairing import Ties, partners


@dataclass(frozen=True, eq=False)
class Pairs:
    truth: Table
    engine: Table
    mate: Ints  # for each recorded row, the engine's row on that frame, or -1
    partner: Ints  # for each recorded entity, the engine's for life, or -1; all -1 in a per-tick pairing
    life: "Pairs | None" = field(default=None, repr=False)  # the for-life pairs behind per-tick ones
    left_out: int = (
        0  # the rows that were taken from the engine's table, as the recording could not show them
    )

    @cached_property
    def tolerance(self) -> int:
        """The distance that noise in the recording's positions explains; 0 where it has none."""
        return self.life.tolerance if self.life else noise_reach(self.truth)

    @cached_property
    def _unmated_rows(self) -> Ints:
        taken = np.zeros(len(self.engine) + 1, bool)
        taken[self.mate] = True
        return np.flatnonzero(~taken[:-1])

    @cached_property
    def unobserved_rows(self) -> Ints:
        """The engine's rows on frames where their for-life partner may be alive but was not seen.

        They are not scored. A recorded entity excuses its one partner, so no other unit hides in its gap.
        """
        if self.life:
            return self.life.unobserved_rows
        rows = self._unmated_rows
        owner = self.partner_of_engine[self.engine.entity[rows]]
        kept = np.append(self.truth.partly_seen, False)[owner]
        rows, owner = rows[kept], owner[kept]
        tick, (first, last) = self.engine.ticks[self.engine.frame[rows]], self.truth.possible_ticks
        return np.asarray(rows[(first[owner] <= tick) & (tick <= last[owner])])

    @property
    def excused(self) -> int:
        """The engine's unit-ticks that are not scored, since the recorder may have missed them. Without towers."""
        of_units = ~self.engine.is_tower[self.engine.entity[self.unobserved_rows]]
        return (self.life or self).left_out + int(np.count_nonzero(of_units))

    def observed_engine(self) -> Table:
        """The engine's table as the recorder would have seen it."""
        rows = self.unobserved_rows
        return self.engine.select(np.delete(np.arange(len(self.engine)), rows)) if len(rows) else self.engine

    @cached_property
    def lone_engine_rows(self) -> Ints:
        rows, unobserved = self._unmated_rows, self.unobserved_rows
        return np.setdiff1d(rows, unobserved, assume_unique=True) if len(unobserved) else rows

    @cached_property
    def partner_of_engine(self) -> Ints:
        inverse = np.full(len(self.engine.entities) + 1, -1)
        inverse[self.partner] = np.arange(len(self.partner))
        return inverse[:-1]

    @cached_property
    def targets(self) -> tuple[Ints, Mask]:
        """For each recorded row, the engine's entity that stands for its target, and whether that is dead.

        The stand-in is the target's mate on the frame, else its partner. A target without a row is alive
        if it comes back. Where the recording leaves that open, it is alive if its partner is.
        """
        truth, target = self.truth, np.maximum(self.truth["target"], -1)
        stand_in = picked(self.engine.entity, picked(self.mate, truth.target_row, -1), -1)
        stand_in = np.where(stand_in >= 0, stand_in, picked(self.partner, target, -1))
        dead = (truth["target"] != NO_TARGET) & (truth.target_row < 0)
        rows = np.flatnonzero(dead & np.append(truth.partly_seen, False).take(target))
        unseen, frame = target[rows], truth.frame[rows]
        partner, tick = (self.life or self).partner[unseen], truth.ticks[frame]
        alive = tick <= truth.seen_ticks[1][unseen]
        alive |= (tick <= truth.possible_ticks[1][unseen]) & (self.engine.row_at(partner, frame) >= 0)
        stand_in[rows[alive]], dead[rows[alive]] = partner[alive], False
        return stand_in, dead


def classes(
    truth: Table, engine: Table, aliases: Mapping[str, str], card_aliases: Mapping[str, str] | None = None
) -> tuple[Ints, Ints]:
    """For each entity of both tables, a number that it shares with those it may pair with."""
    filed = card_aliases or {}
    both = [
        (table, k, entity, (entity.side, filed.get(entity.card, entity.card)))
        for table in (truth, engine)
        for k, entity in enumerate(table.entities)
    ]
    named: dict[tuple[int, str], bool] = defaultdict(lambda: True)
    kinded: dict[tuple[int, str], bool] = defaultdict(lambda: True)
    for _, _, entity, group in both:
        named[group] &= entity.unit is not None
        kinded[group] &= entity.kind is not None
    numbers: dict[object, int] = {}
    result = []
    for table, k, entity, group in both:
        like: object = entity.kind if kinded[group] else None
        if entity.is_tower:
            row = table.bounds[k]
            like = tower_place(int(table["x"][row]), int(table["y"][row]))
        elif entity.unit == UNKNOWN_UNIT:
            like = (UNKNOWN_UNIT, table is truth)
        elif named[group]:
            like = aliases.get(entity.unit or "", entity.unit)
        result.append(numbers.setdefault((group, like), len(numbers)))
    numbered = np.array(result, np.int32)
    return numbered[: len(truth.entities)], numbered[len(truth.entities) :]


def _join_kinds(tables: tuple[Table, Table], kinds: tuple[Ints, Ints]) -> None:
    """Gives a building the class of a troop of its card that the other table puts down in its place.

    The Furnace was a building and is a troop, and an engine may still have the old one. This holds only
    where the other table has no entity of the building's class, so a Tombstone never takes a Skeleton.
    """
    for own, other in ((0, 1), (1, 0)):
        table, others = tables[own], tables[other]
        x, y = (others[axis][others.bounds[:-1]] for axis in "xy")
        for k in np.flatnonzero(~np.isin(kinds[own], kinds[other])).tolist():
            entity, row = table.entities[k], table.bounds[k]
            if entity.kind != "building" or entity.unit == UNKNOWN_UNIT:
                continue
            apart = distance(x - table["x"][row], y - table["y"][row])
            together = np.abs(others.seen_ticks[0] - table.seen_ticks[0][k]) <= game.MAX_FRAME_GAP
            near = np.flatnonzero(together & (apart <= game.FAR))
            for candidate in near[np.argsort(apart[near], kind="stable")].tolist():
                troop = others.entities[candidate]
                if (troop.side, troop.card, troop.kind) == (entity.side, entity.card, "troop"):
                    kinds[own][k] = kinds[other][candidate]
                    break


def pair_lives(truth: Table, engine: Table, kinds: tuple[Ints, Ints], ties_by_hp: bool = True) -> Pairs:
    partner = partners(truth, engine, kinds, Ties(ties_by_hp, noise_reach(truth)))
    return Pairs(truth, engine, engine.row_at(partner.take(truth.entity), truth.frame), partner)


def pair_ticks(life: Pairs, kinds: tuple[Ints, Ints]) -> Pairs:
    truth, engine = life.truth, life.engine
    # Classes that only one table has share one number for each table, so that blocks stay few.
    shared = np.intersect1d(*kinds)
    blocks = []
    for spare, (table, kind) in enumerate(zip((truth, engine), kinds, strict=True)):
        number = np.where(np.isin(kind, shared), np.searchsorted(shared, kind), len(shared) + spare)
        blocks.append((number * len(table.ticks)).take(table.entity) + table.frame)
    unobserved = life.unobserved_rows
    blocks[1][unobserved] = (len(shared) + 1) * len(engine.ticks) + engine.frame[unobserved]
    x, y = truth["x"], truth["y"]
    if life.tolerance:  # noise alone swaps no neighbours
        mated = picked(engine["x"], life.mate, 0), picked(engine["y"], life.mate, 0)
        x, y = np.where(
            (life.mate >= 0) & (distance(x - mated[0], y - mated[1]) <= life.tolerance), mated, (x, y)
        )
    mate = assign_blocks(blocks[0], (x, y), blocks[1], (engine["x"], engine["y"]), life.mate)
    return Pairs(truth, engine, mate, np.full(len(truth.entities), -1), life)


def _not_yet_shown(life: Pairs) -> Ints:
    """The engine's rows from before the recording first shows their partner, where it could not have.

    A capture shows some groups late, and shows nothing that stands outside the arena.
    """
    truth, engine, rows = life.truth, life.engine, life.lone_engine_rows
    owner = life.partner_of_engine[engine.entity[rows]]
    shown = picked(truth.frame[truth.bounds[:-1]], owner, -1)
    born = np.array([2**30 if entity.born is None else entity.born for entity in truth.entities] + [0])[owner]
    x, y = engine["x"][rows], engine["y"][rows]
    outside = (x < 0) | (y < 0) | (x > game.WIDTH) | (y > game.HEIGHT)
    return rows[(engine.frame[rows] < shown) & (outside | (engine.ticks[engine.frame[rows]] >= born))]


def _gone_before_shown(life: Pairs) -> Ints:
    """The rows of the engine's units that live and die while the recording does not yet show their group."""
    truth, engine = life.truth, life.engine
    first, last = engine.seen_ticks
    hidden = np.zeros(len(engine.entities), bool)
    for entity, shown in zip(truth.entities, truth.seen_ticks[0].tolist(), strict=True):
        if entity.born is not None and entity.may_live:
            within = (life.partner_of_engine < 0) & (first >= entity.born) & (last < shown)
            for k in np.flatnonzero(within).tolist():
                hidden[k] |= (engine.entities[k].side, engine.entities[k].card) == (entity.side, entity.card)
    return np.flatnonzero(hidden[engine.entity])


def _shown_after_the_cut(life: Pairs, script: Script) -> Ints:
    """The rows of the engine's units whose partners the recording first shows past the last frame that is scored."""
    engine = life.engine
    hidden = np.zeros(len(engine.entities), bool)
    for units in (units for units in script.unshown if units.shown > engine.ticks[-1]):
        alike = np.array([(e.side, e.card) == (units.side, units.card) for e in engine.entities], bool)
        hidden |= alike & (life.partner_of_engine < 0) & (engine.seen_ticks[0] >= units.since)
    return np.flatnonzero(hidden[engine.entity])


def _too_brief(life: Pairs, script: Script) -> Ints:
    """The rows of the engine's units that have no partner, and that the recorder could have missed whole.

    Such units of one card that follow each other count as one, so a new id on each frame hides nothing.
    """
    engine, rows = life.engine, life.lone_engine_rows
    if not script.lapse:
        return rows[:0]
    played: dict[tuple[int, str], int] = {(play.side, play.card): k for k, play in enumerate(script.plays)}
    group = np.array([played.get((entity.side, entity.card), -1) for entity in engine.entities], np.int64)
    rows = rows[((life.partner_of_engine < 0) & (group >= 0))[engine.entity[rows]]]
    stride = len(engine.ticks) + 1
    frames, place = np.unique(group[engine.entity[rows]] * stride + engine.frame[rows], return_inverse=True)
    lengths = np.diff(run_starts(frames - np.arange(len(frames))), append=len(frames))
    brief = np.repeat(lengths <= script.lapse, lengths)[place]
    missed = np.setdiff1d(engine.entity[rows], engine.entity[rows[~brief]])
    # The short lives that the recording does show were chances to miss one too.
    lives = np.diff(engine.bounds)
    shown = np.flatnonzero((life.partner_of_engine >= 0) & (lives <= script.lapse))
    hidden = np.concatenate([lives[missed], np.zeros(len(shown), int)])
    too_many = Losing.of(life.truth).beyond_chance(hidden, engine.seen_ticks[0][np.append(missed, shown)])
    return rows[np.isin(engine.entity[rows], missed[~too_many[: len(missed)]])]


def _followed(engine: Table, script: Script) -> Table:
    """Without the entities that the recording does not follow."""
    if script.tracked is None and not script.untracked_towers:
        return engine
    points = zip(*(engine[axis][engine.bounds[:-1]].tolist() for axis in "xy"), strict=True)
    test = follows(script)
    followed = [test(e.side, e.card, *point) for e, point in zip(engine.entities, points, strict=True)]
    return engine.select(np.array(followed, bool)[engine.entity])


def pair_battle(script: Script, truth: Table, engine: Table) -> tuple[Pairs, Pairs]:
    """The per-tick pairs and the for-life pairs, over the part of the engine's table that is scored."""
    engine = _followed(engine, script)
    if script.lapse:
        engine = cut_at_handovers(truth, engine, classes(truth, engine, script.aliases, script.card_aliases))
    taken = 0
    while True:
        kinds = classes(truth, engine, script.aliases, script.card_aliases)
        if script.across_kinds:
            _join_kinds((truth, engine), kinds)
        life = pair_lives(truth, engine, kinds, script.ties_by_hp)
        likely = (
            with_likely_ends(script, truth, engine, life.partner, life.tolerance) if script.lapse else truth
        )
        if likely is not truth:
            truth = likely
            continue
        unseen = _not_yet_shown(life), _gone_before_shown(life), _shown_after_the_cut(life, script)
        left_out = np.unique(np.concatenate([*unseen, _too_brief(life, script)]))
        taken += int(np.count_nonzero(~engine.is_tower[engine.entity[left_out]]))
        if not len(left_out):
            life = replace(life, left_out=taken) if taken else life
            return pair_ticks(life, kinds), life
        engine = engine.select(np.delete(np.arange(len(engine)), left_out))
