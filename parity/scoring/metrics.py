"""Judges each unit-tick of a pairing, and counts.

`unit_ticks = both_alive + alive_mismatch + missing + extra`. A value that the recording does not give
leaves its column's numerator and denominator. One that the engine does not give is wrong,
unless it gives none of that column.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from parity.model import game
from parity.model.results import TIMELINE_STEP, Counts, Tally
from parity.model.row_columns import OPTIONAL_SCORED, SCORED
from parity.model.table import ABSENT, NO_TARGET, Ints, Mask, Table, picked, run_starts
from parity.scoring.assign import distance
from parity.scoring.columns import COUNT_NAMES
from parity.scoring.pairing import Pairs

NONE: Ints = np.zeros(len(COUNT_NAMES), np.int64)


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Which counts each unit-tick adds to: those with a recorded row, then those of the engine alone."""

    pairs: Pairs
    apart: Ints  # for each recorded row that has a mate
    recorded: dict[str, Mask]
    lone: dict[str, Mask]

    @property
    def all_agree(self) -> bool:
        return bool(self.recorded["agree"].all()) and not len(self.pairs.lone_engine_rows)

    def differs(self, count: str, over: str) -> Mask:
        return self.recorded["both_alive"] & self.recorded[over] & ~self.recorded[count]


def _deploying(state: Ints) -> Mask:
    return np.asarray((state == game.DEPLOYING) | (state == game.WAITING))


def _misplaced(truth: Table, beyond: Mask, tolerance: int) -> Mask:
    """Where positions are noisy, a stray row or two between right ones is a misreading."""
    if not tolerance:
        return beyond
    starts = run_starts(truth.entity, beyond)
    lengths = np.diff(starts, append=len(truth))
    enough = np.minimum(game.PRESENCE_FRAMES, np.diff(truth.bounds)[truth.entity[starts]])
    return np.asarray(beyond & np.repeat(lengths >= enough, lengths))


def judge(pairs: Pairs, engine_end: int | None) -> Verdicts:
    truth, engine, mate, lone_rows = pairs.truth, pairs.engine, pairs.mate, pairs.lone_engine_rows
    both = mate >= 0
    mated = {name: picked(engine[name], mate, 0) for name in SCORED if name != "path_n"}
    apart = distance(truth["x"] - mated["x"], truth["y"] - mated["y"])
    always, never = np.ones(len(truth), bool), np.zeros(len(truth), bool)
    had_partner = (pairs.partner >= 0).take(truth.entity)
    flags = {
        "unit_ticks": always,
        "recorded": always,
        "both_alive": both,
        "exact": both & (apart == 0),
        **{f"within_{reach}": both & (apart <= reach) for reach in (game.NEAR, 500, game.FAR)},
        "alive_mismatch": ~both & had_partner,
        "missing": ~both & ~had_partner,
    }
    always = np.ones(len(lone_rows), bool)
    had_partner = (pairs.partner_of_engine >= 0)[engine.entity[lone_rows]]
    lone = {"unit_ticks": always, "engine_only": always, "alive_mismatch": had_partner, "extra": ~had_partner}
    # What cannot move has no route, so an engine need not say so.
    fixed = np.array([entity.is_tower or entity.kind == "building" for entity in engine.entities], bool)
    unrouted = fixed.take(engine.entity) & (engine["path_n"] == ABSENT)
    mated["path_n"] = picked(np.where(unrouted, 0, engine["path_n"]), mate, 0)
    for name, scoring in OPTIONAL_SCORED.items():
        # An engine with nothing on its board withholds no column: all that is recorded is simply missing.
        offered = name in truth.columns and (name in engine.columns or not len(engine))
        recorded = truth[name] != ABSENT
        flags[scoring.over], flags[scoring.withheld] = (recorded, never) if offered else (never, recorded)
        flags[scoring.count] = both & flags[scoring.over] & (truth[name] == mated[name])
        lone[scoring.over] = always & offered
    flags["recorded_hp"] = flags["hp_ticks"]
    flags["moving_ticks"] = (truth["state"] != ABSENT) & ~(both & _deploying(truth["state"]))
    lone["moving_ticks"] = always & ("state" in truth.columns)
    flags["moving_within_250"] = flags["moving_ticks"] & flags["within_250"]
    at_tower = np.append(truth.is_tower, False).take(np.maximum(truth["target"], -1))
    flags |= _targets(pairs, mated["target"], at_tower, flags["target_ticks"])
    whole = (truth["hp"] == truth["max_hp"]) & (truth["hp"] != ABSENT)
    flags["walk_ticks"] = (
        both & (truth["state"] == game.WALKING) & whole & (at_tower | (truth["target"] == NO_TARGET))
    )
    flags["walk_within_250"] = flags["walk_ticks"] & flags["within_250"]
    flags["walk_within_20"] = flags["walk_ticks"] & (apart <= game.WALK_TIGHT)
    flags["placed"] = both & ~_misplaced(truth, both & (apart > pairs.tolerance), pairs.tolerance)
    flags["agree"] = flags["placed"].copy()
    for scoring in OPTIONAL_SCORED.values():
        flags["agree"] &= flags[scoring.count] | ~flags[scoring.over]
    if engine_end is not None:
        flags["after_engine_end"] = (truth.ticks > engine_end).take(truth.frame)
        lone["after_engine_end"] = (truth.ticks > engine_end)[engine.frame[lone_rows]]
    return Verdicts(pairs, apart, flags, lone)


def _targets(pairs: Pairs, engine: Ints, at_tower: Mask, given: Mask) -> dict[str, Mask]:
    """The two tables number their entities apart, so targets agree through the pairing and not by equal values."""
    truth, both = pairs.truth, pairs.mate >= 0
    recorded = truth["target"]
    stand_in, recorded_dead = pairs.targets
    engine_none = both & (engine == NO_TARGET)
    raw = (both & (engine >= 0) & (engine == stand_in)) | (engine_none & (recorded == NO_TARGET))
    engine_dead = both & (engine >= 0) & (picked(pairs.engine.target_row, pairs.mate, -1) < 0)
    goal = engine_none & at_tower & ~recorded_dead
    # With no recorded state, a tower may be a goal or a true target, and nothing says which.
    given = given & ~(goal & (truth["state"] == ABSENT))
    allowed = (recorded_dead & (engine_none | engine_dead)) | (goal & (truth["state"] != game.ATTACKING))
    return {"target_ticks": given, "target_raw": raw & given, "target": (raw | allowed) & given}


def _by_card(table: Table, entity: Ints, flags: dict[str, Mask], keep: Mask | None) -> dict[str, Ints]:
    """In the order of `COUNT_NAMES`. Rows come sorted by card, so each card is one slice."""
    cards = [e.card for e in table.entities]
    starts = run_starts(np.array(cards, str)).tolist()
    bounds = np.searchsorted(entity, [*starts, len(cards)]).tolist()
    masks = np.zeros((len(COUNT_NAMES), len(entity)), bool)
    for mask, name in zip(masks, COUNT_NAMES, strict=True):
        if name in flags:
            mask[:] = flags[name] if keep is None else flags[name] & keep
    return {
        cards[start]: np.bitwise_count(np.packbits(masks[:, low:high], axis=1)).sum(axis=1, dtype=np.int64)
        for start, low, high in zip(starts, bounds, bounds[1:], strict=False)
    }


def _total(parts: Iterable[Ints]) -> Counts:
    return dict(zip(COUNT_NAMES, sum(parts, NONE).tolist(), strict=True))


def _card_counts(verdicts: Verdicts, before: int | None = None) -> dict[str, Ints]:
    truth, engine, rows = verdicts.pairs.truth, verdicts.pairs.engine, verdicts.pairs.lone_engine_rows
    early = None if before is None else truth.ticks < before
    recorded = _by_card(truth, truth.entity, verdicts.recorded, None if early is None else early[truth.frame])
    lone = _by_card(
        engine, engine.entity[rows], verdicts.lone, None if early is None else early[engine.frame[rows]]
    )
    return {
        card: recorded.get(card, NONE) + lone.get(card, NONE)
        for card in sorted(recorded.keys() | lone.keys())
    }


def card_counts(verdicts: Verdicts, before: int | None = None) -> dict[str, Counts]:
    return _named(_card_counts(verdicts, before))


def _named(cards: dict[str, Ints]) -> dict[str, Counts]:
    return {card: _total([counts]) for card, counts in cards.items()}


def _without_towers(cards: dict[str, Ints]) -> Counts:
    return _total(counts for card, counts in cards.items() if card not in game.TOWER_CARDS)


def tally(verdicts: Verdicts, first_uncertain: int | None = None, first_refusal: int | None = None) -> Tally:
    truth, engine, rows = verdicts.pairs.truth, verdicts.pairs.engine, verdicts.pairs.lone_engine_rows
    cards = _card_counts(verdicts)
    no_towers = _without_towers(cards)
    units = ~truth.is_tower.take(truth.entity)
    frames = len(truth.ticks)
    total = np.bincount(truth.frame[units], minlength=frames)
    total += np.bincount(engine.frame[rows][~engine.is_tower[engine.entity[rows]]], minlength=frames)
    near = np.bincount(truth.frame[units & verdicts.recorded["within_250"]], minlength=frames)
    steps = [
        np.bincount(truth.ticks // TIMELINE_STEP, values).astype(int).tolist() for values in (total, near)
    ]
    return Tally(
        all=_total(cards.values()),
        no_towers=no_towers,
        cards=_named(cards),
        certain=no_towers
        if first_uncertain is None
        else _without_towers(_card_counts(verdicts, first_uncertain)),
        after_refusal=0 if first_refusal is None else int(total[truth.ticks >= first_refusal].sum()),
        unobserved=verdicts.pairs.excused,
        timeline=list(zip(*steps, strict=True)),
    )
