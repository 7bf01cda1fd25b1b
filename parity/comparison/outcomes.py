"""Compares the battles that have an outcome alone: between two runs, or with a baseline.

Such a battle is better or worse by the gravest of its `Misses` that has changed. A real battle's outcome is chaotic,
so a right fix makes some worse by chance. A sign test tells whether more go one way than chance would send.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Literal

from msgspec import Struct, structs

from parity.model.outcome import CardRank, OutcomeFigures
from parity.model.results import OutcomeBattle, Run
from parity.scoring.card_ranking import CONFIDENCE, rank_cards
from parity.scoring.outcomes import Misses, by_row, figures, misses_of

# For each of the `Misses`: what is said where it is right, and where it is off by an amount.
WORDS = {
    "winner": ("the right winner", "another winner"),
    "crowns": ("the right crowns", "other crowns"),
    "refused": ("no play refused", "{:,} of its plays refused"),
    "tower_hp": ("the right hp", "its towers {:,} hp off"),
    "end": ("the right end", "its end {:,} ticks off"),
}


class OutcomeChange(Struct):
    """The battles of one row that both runs scored."""

    name: str
    battles: int
    a: OutcomeFigures
    b: OutcomeFigures
    better: list[str]
    worse: list[str]
    dropped: int  # those that A scores and B cannot play
    verdict: Literal["same", "better", "worse", "mixed"]
    cards: list[CardRank]  # those whose battles get worse more often than the rest


class OutcomeLine(Struct, kw_only=True):
    """A baseline's line."""

    name: str
    source: str
    digest: str
    misses: Misses


def beyond_chance(better: int, worse: int) -> bool:
    return abs(better - worse) - 1 > NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * math.sqrt(better + worse)


def _change(name: str, pairs: Sequence[tuple[OutcomeBattle, OutcomeBattle]], dropped: int) -> OutcomeChange:
    first, second = ([pair[k] for pair in pairs] for k in (0, 1))
    old, new = list(map(misses_of, first)), list(map(misses_of, second))
    lost = [a.amounts < b.amounts for a, b in zip(old, new, strict=True)]
    worse = [battle.name for battle, is_lost in zip(second, lost, strict=True) if is_lost]
    better = [battle.name for battle, a, b in zip(second, old, new, strict=True) if a.amounts > b.amounts]
    cards = [rank for rank in rank_cards([battle.cards for battle in second], lost) if rank.stands_out]
    change = OutcomeChange(
        name, len(pairs), figures(first, old), figures(second, new), better, worse, dropped, "mixed", cards
    )
    if all((a.outcome, a.refused) == (b.outcome, b.refused) for a, b in pairs):
        change.verdict = "same"
    elif not (better and worse) or beyond_chance(len(better), len(worse)):
        if len(worse) > len(better):
            change.verdict = "worse"
        elif better and not dropped:  # a run that plays fewer battles is never called better
            change.verdict = "better"
    return change


def compare_outcomes(a: Run, b: Run) -> list[OutcomeChange]:
    in_b = {battle.recording_digest: battle for battle in b.outcome_battles}
    changes = []
    for name, row in by_row(a.outcome_battles).items():
        shared = [
            (one, in_b[one.recording_digest]) for one in row if one.scored and one.recording_digest in in_b
        ]
        if pairs := [pair for pair in shared if pair[1].scored]:
            changes.append(_change(name, pairs, len(shared) - len(pairs)))
    return changes


def _in_words(old: Misses, new: Misses) -> str:
    amounts = zip(structs.asdict(old), old.amounts, new.amounts, strict=True)
    name, before, now = next(part for part in amounts if part[1] != part[2])
    before_said, now_said = (WORDS[name][amount > 0].format(amount) for amount in (before, now))
    return f"has {now_said}; it had {before_said}"


def check_outcomes(
    lines: Sequence[OutcomeLine], run: Run
) -> Iterator[tuple[Literal["loss", "gain", "consequence"], str, str]]:
    """Each change, with its battle. Real battles may get worse where more of their row get better, beyond chance."""
    held = {line.digest: line for line in lines}
    now = {battle.recording_digest: battle for battle in run.outcome_battles}
    for line in lines:
        battle = now.get(line.digest)
        if not (battle and battle.scored):
            yield (
                "loss",
                line.name,
                f"is no longer played: {battle.reason if battle else 'its recording is gone or changed'}",
            )
    for row in by_row(battle for battle in run.outcome_battles if battle.scored).values():
        better, worse = [], []
        for battle in row:
            old, new = held.get(battle.recording_digest or ""), misses_of(battle)
            if battle.failure:
                yield "loss", battle.name, f"fails: {battle.failure.reason}"
            elif old is None:
                yield "gain", battle.name, "is not in the baseline"
            elif old.misses.amounts > new.amounts:
                better.append((battle.name, _in_words(old.misses, new)))
            elif old.misses.amounts < new.amounts:
                worse.append((battle.name, _in_words(old.misses, new)))
        excused = (
            row[0].origin == "client" and len(better) > len(worse) and beyond_chance(len(better), len(worse))
        )
        yield from (("gain", *found) for found in better)
        yield from (("consequence" if excused else "loss", *found) for found in worse)
