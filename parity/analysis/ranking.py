"""Judges a change by what it mends. This is the one order that `compare`, `sweep` and `bisect` rank by.

A right fix moves a battle's first difference later, and the chaos behind it may still fall badly. So the horizon
decides first, then the mistakes, and only then the unit-ticks, which are consequences.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct, structs

from parity.model.findings import LAST_CAUSES, Mistake
from parity.model.results import Battle, Counts, Pairing, Score
from parity.model.row_columns import OPTIONAL_SCORED
from parity.scoring.forfeits import gives_up
from parity.scoring.horizon import NEVER, Horizon, same_birth


class Standing(Struct, frozen=True):
    """What ranking needs of one battle's score."""

    horizon: Horizon
    agreement: int
    columns: frozenset[str]  # the optional ones that were scored
    reached: int  # the tick on which the engine failed, or `NEVER`
    forfeits: int


class Gain(Struct, frozen=True, order=True):
    """Of one battle, or added up. Gains compare field by field, and the greater is better: `gain > NO_GAIN`."""

    withheld: int = 0  # below 0 where the engine now fails earlier, plays less or gives fewer columns
    horizon: int = 0  # ticks
    horizon_past_doubts: int = 0
    mistakes: int = 0  # how many fewer; 0 where they are not known
    consequences: int = 0  # agreeing unit-ticks less engine-only ones, with towers


NO_GAIN = Gain()


def agreement(counts: Counts) -> int:
    return counts.get("agree", 0) - counts.get("engine_only", 0)


def columns_given(score: Score) -> frozenset[str]:
    counts = score.counts["life"].all
    return frozenset(name for name, scoring in OPTIONAL_SCORED.items() if counts.get(scoring.over))


def standing(score: Score, pairing: Pairing) -> Standing:
    """Of a score that this release counted, with or without causes."""
    counts = score.counts[pairing].all
    horizon = Horizon.of(counts)
    if horizon is None:
        raise ValueError("the score was stored without a horizon; score its pairs again")
    reached = score.failure.tick if score.failure else NEVER
    return Standing(horizon, agreement(counts), columns_given(score), reached, score.forfeits or 0)


def gain(before: Standing, after: Standing, mistakes: tuple[int, int] | None = None) -> Gain:
    """The change in one battle, both times scored up to the same tick. `mistakes` is from `common_mistakes`."""
    plays_less = after.reached < before.reached or gives_up(before.forfeits, after.forfeits)
    if plays_less or before.columns - after.columns:
        # What is not given cannot be wrong, so whatever seems gained counts for nothing.
        lost = _change(before, after, None)
        return Gain(-1, *(min(part, 0) for part in structs.astuple(lost)[1:]))
    return _change(before, after, mistakes)


def _change(before: Standing, after: Standing, mistakes: tuple[int, int] | None) -> Gain:
    old, new = before.horizon, after.horizon
    longer, past_doubts = new.ticks - old.ticks, new.ticks_past_doubts - old.ticks_past_doubts
    if same_birth((old.ticks, old.due), (new.ticks, new.due)):
        longer, past_doubts = 0, 0 if past_doubts == longer else past_doubts
    return Gain(
        horizon=longer,
        horizon_past_doubts=past_doubts,
        mistakes=mistakes[0] - mistakes[1] if mistakes else 0,
        consequences=after.agreement - before.agreement,
    )


def total(gains: Iterable[Gain]) -> Gain:
    return Gain(*map(sum, zip(*map(structs.astuple, gains), strict=True)))


def common_mistakes(a: Battle, b: Battle, until: int) -> tuple[int, int] | None:
    """How many mistakes each run makes in the part where both could show them. None where that is not known."""
    if a.mistakes is None or b.mistakes is None or a.not_corrected or b.not_corrected:
        return None
    if columns_given(a) != columns_given(b):
        return None
    ends = [until, *(battle.reached or 0 for battle in (a, b))]
    last = min(*ends, *_blind_from(a.mistakes, b.mistakes), *_blind_from(b.mistakes, a.mistakes))
    first, second = (sum(mistake.tick <= last for mistake in made) for made in (a.mistakes, b.mistakes))
    return first, second


def _blind_from(own: Sequence[Mistake], other: Sequence[Mistake]) -> list[int]:
    """The ticks after which one run hides mistakes that the other can show, as on a unit that it never made."""
    shared = {(mistake.tick, mistake.on) for mistake in other if mistake.uncorrected}
    return [
        mistake.tick
        for mistake in own
        if mistake.cause in LAST_CAUSES or (mistake.uncorrected and (mistake.tick, mistake.on) not in shared)
    ]
