"""Scores one battle: pairs once, and derives every figure from the pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from parity.model import game
from parity.model.results import Breakdown, Difference, Divergence, Episode, PlayRow, Score
from parity.model.script import Play, PlayResult, Script
from parity.model.table import Table
from parity.scoring.divergence import Analysis
from parity.scoring.history import History, Tracks
from parity.scoring.metrics import judge, tally
from parity.scoring.pairing import Pairs, pair_battle


@dataclass(frozen=True, eq=False)
class Paired:
    tick: Pairs
    life: Pairs

    @classmethod
    def of(cls, script: Script, truth: Table, engine: Table) -> "Paired":
        return cls(*pair_battle(script, truth, engine))

    @cached_property
    def tracks(self) -> Tracks:
        return Tracks.of(self.life)


def play_row(play: Play, result: PlayResult | None = None) -> PlayRow:
    moved = None
    if (
        result
        and result.x is not None
        and result.y is not None
        and play.kind != "ability"
        and not result.refused
    ):
        asked, laid = (
            [game.tile_centre(v) for v in point] for point in ((play.x, play.y), (result.x, result.y))
        )
        moved = None if asked == laid else (result.x, result.y)
    return PlayRow(
        tick=play.tick,
        side=play.side,
        card=play.card,
        x=play.x,
        y=play.y,
        kind=play.kind,
        uncertain=play.uncertain,
        assumed=play.assumed,
        refused=result.refused if result else None,
        moved=moved,
        would_refuse=result.would_refuse if result else None,
        would_move=result.would_move if result else None,
    )


def score(
    paired: Paired,
    plays: Sequence[PlayRow],
    engine_end: int | None,
    causes: bool = True,
    failure: Breakdown | None = None,
) -> Score:
    uncertain = next((play.tick for play in plays if play.uncertain), None)
    refusal = next((play.tick for play in plays if play.refused), None)
    life = judge(paired.life, engine_end)
    perfect = life.recorded["agree"].all() and not len(paired.life.lone_engine_rows)
    life_tally = tally(life, uncertain, refusal)
    result = Score(
        plays=list(plays),
        # Where every for-life pair agrees, it is the per-tick pair too.
        counts={
            "tick": life_tally if perfect else tally(judge(paired.tick, engine_end), uncertain, refusal),
            "life": life_tally,
        },
        frames=len(paired.life.truth.ticks),
        engine_end=engine_end,
    )
    if causes and not perfect:
        analysis = Analysis(History(life, paired.tracks), plays, engine_end)
        result.first_difference = analysis.first_difference()
        result.first_divergence = analysis.first_divergence()
        result.episodes = analysis.episodes()
    if failure:
        _charge(result, failure, paired.life.truth)
    return result


def _charge(result: Score, failure: Breakdown, truth: Table) -> None:
    """Every unit vanishes on a failure's tick, which the cause rules would read as so many deaths."""
    result.failure = failure
    lost = (truth.ticks >= failure.tick)[truth.frame] & ~truth.is_tower[truth.entity]
    result.unit_ticks_failed = int(lost.sum())
    began: list[tuple[Difference | Divergence | Episode, int]] = [(e, e.start) for e in result.episodes]
    if result.first_difference:
        began.append((result.first_difference, result.first_difference.tick))
    if result.first_divergence:
        began.append((result.first_divergence, result.first_divergence.onset))
    for finding, tick in began:
        if tick >= failure.tick:
            finding.cause, finding.evidence = (
                "engine-failure",
                f"it gave no frame from tick {failure.tick} on",
            )
