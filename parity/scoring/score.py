"""Scores one battle: pairs once, and derives every figure from the pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from parity.model import game
from parity.model.results import PlayRow, Score
from parity.model.script import Play, PlayResult, Script
from parity.model.table import Table
from parity.scoring.divergence import Analysis
from parity.scoring.history import History, Tracks
from parity.scoring.metrics import judge, tally
from parity.scoring.pairing import Pairs, pair


@dataclass(frozen=True, eq=False)
class Paired:
    tick: Pairs
    life: Pairs

    @classmethod
    def of(cls, script: Script, truth: Table, engine: Table) -> "Paired":
        return cls(*pair(truth, engine, script.aliases, script.tracked))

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
    )


def score(paired: Paired, plays: Sequence[PlayRow], engine_end: int | None, causes: bool = True) -> Score:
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
    return result
