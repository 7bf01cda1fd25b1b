"""Judges a change by what it mends. This is the one order of `compare`, `check`, `sweep`, `bisect` and `fit`.

A right fix makes the engine less wrong from one recorded board to the next, and the chaos of its free replay may still
fall badly. So the local error decides first, then the horizon, and only then the unit-ticks, which are consequences.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct, structs

from parity.model.findings import LocalError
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
    local_error: LocalError | None = None


class Gain(Struct, frozen=True, order=True):
    """Of one battle, or added up. Gains compare field by field, and the greater is better: `gain > NO_GAIN`."""

    withheld: int = 0  # below 0 where the engine now fails earlier, plays less or gives fewer columns
    local_error: float = 0  # by how much the rows' sizes fall, added up; 0 where that is not known
    horizon: int = 0  # ticks
    horizon_past_doubts: int = 0
    consequences: int = 0  # agreeing unit-ticks less engine-only ones, with towers


NO_GAIN = Gain()
NEVER_ADDED = "engine-made, and never added to real battles"


def agreement(counts: Counts) -> int:
    return counts.get("agree", 0) - counts.get("engine_only", 0)


def columns_given(score: Score) -> frozenset[str]:
    counts = score.counts["life"].all
    return frozenset(name for name, scoring in OPTIONAL_SCORED.items() if counts.get(scoring.over))


def standing(score: Score, pairing: Pairing, local_error: LocalError | None = None) -> Standing:
    """Of a score that this release counted, with or without causes."""
    counts = score.counts[pairing].all
    horizon = Horizon.of(counts)
    if horizon is None:
        raise ValueError("the score was stored without a horizon; score its pairs again")
    reached = score.failure.tick if score.failure else NEVER
    return Standing(
        horizon, agreement(counts), columns_given(score), reached, score.forfeits or 0, local_error
    )


def gain(before: Standing, after: Standing) -> Gain:
    """The change in one battle, both times scored up to the same tick."""
    change = _change(before, after)
    plays_less = after.reached < before.reached or gives_up(before.forfeits, after.forfeits)
    if plays_less or before.columns - after.columns:
        # What is not given cannot be wrong, so whatever seems gained counts for nothing.
        return Gain(-1, *(min(part, 0) for part in structs.astuple(change)[1:]))
    return change


def fall(before: LocalError | None, after: LocalError | None) -> float:
    """0 unless both are known, and are of the same rows."""
    return before.size - after.size if before and after and before.rows == after.rows else 0


def _change(before: Standing, after: Standing) -> Gain:
    old, new = before.horizon, after.horizon
    longer, past_doubts = new.ticks - old.ticks, new.ticks_past_doubts - old.ticks_past_doubts
    if same_birth((old.ticks, old.due), (new.ticks, new.due)):
        longer, past_doubts = 0, 0 if past_doubts == longer else past_doubts
    return Gain(
        local_error=fall(before.local_error, after.local_error) if before.columns == after.columns else 0,
        horizon=longer,
        horizon_past_doubts=past_doubts,
        consequences=after.agreement - before.agreement,
    )


def total(gains: Iterable[Gain]) -> Gain:
    return Gain(*map(sum, zip(*map(structs.astuple, gains), strict=True)))


def measured_error(battle: Battle) -> LocalError | None:
    """None where the corrected replay broke off. Its rows then count as lacking, and any other would look better."""
    ended_early = any(mistake.cause == "battle-end" for mistake in battle.mistakes or ())
    return battle.local_error if ended_early or not battle.not_corrected else None


def common_errors(a: Battle, b: Battle) -> tuple[LocalError, LocalError] | None:
    """The local errors of one battle in two runs. None unless they are of the same rows and columns."""
    before, after = measured_error(a), b.local_error
    alike = a.until == b.until and columns_given(a) == columns_given(b)
    return (before, after) if before and after and before.rows == after.rows and alike else None


def left_out(battles: Sequence[Battle]) -> dict[str, str]:
    """Those that cannot be ranked with the first that is scored, each with why. Real battles come first."""
    origin = next(battle.origin for battle in battles if battle.scored)
    return {
        b.name: NEVER_ADDED if b.scored else f"{b.status}: {b.reason}"
        for b in battles
        if not b.scored or b.origin != origin
    }
