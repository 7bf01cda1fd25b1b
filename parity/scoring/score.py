"""Scores one battle: pairs once, and derives every figure from the pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from parity.model import game
from parity.model.noise import position_noise
from parity.model.results import Breakdown, PlayRow, Score
from parity.model.row_columns import later_scored
from parity.model.script import Play, PlayResult, Script
from parity.model.table import DIGESTED, Table
from parity.scoring.forfeits import forfeits
from parity.scoring.horizon import horizon_counts
from parity.scoring.metrics import Verdicts, judge, tally
from parity.scoring.pairing import Pairs, pair_battle
from parity.scoring.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Paired:
    tick: Pairs
    life: Pairs
    script: Script | None = None  # none for pairs read from a file
    _verdicts: dict[int | None, Verdicts] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, script: Script, truth: Table, engine: Table) -> "Paired":
        return cls(*pair_battle(script, truth, engine), script)

    @cached_property
    def tracks(self) -> Tracks:
        return Tracks.of(self.life)

    def engine_digest(self) -> str:
        """Names what the engine played. A later column counts only where the recording has it to compare."""
        return self.life.engine.digest((*DIGESTED, *later_scored(self.life.truth.columns)))

    def life_verdicts(self, engine_end: int | None) -> Verdicts:
        """Kept, since the counts and the causes are both read from them."""
        if engine_end not in self._verdicts:
            self._verdicts[engine_end] = judge(self.life, engine_end)
        return self._verdicts[engine_end]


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
        matters_to=play.open.matters_to if play.open else (),
        refused=result.refused if result else None,
        moved=moved,
        would_refuse=result.would_refuse if result else None,
        would_move=result.would_move if result else None,
    )


def score_counts(
    paired: Paired, plays: Sequence[PlayRow], engine_end: int | None, failure: Breakdown | None = None
) -> Score:
    """A score with no differences or causes in it."""
    uncertain = next((play.tick for play in plays if play.uncertain), None)
    refusal = next((play.tick for play in plays if play.refused), None)
    life = paired.life_verdicts(engine_end)
    life_tally = tally(life, uncertain, refusal)
    result = Score(
        plays=list(plays),
        # Where every for-life pair agrees, it is the per-tick pair too.
        counts={
            "tick": life_tally
            if life.all_agree
            else tally(judge(paired.tick, engine_end), uncertain, refusal),
            "life": life_tally,
        },
        noise=position_noise(paired.life.truth),
        frames=len(paired.life.truth.ticks),
        engine_end=engine_end,
        forfeits=forfeits(paired.life.truth, paired.life.engine, plays, engine_end),
    )
    with_towers, without = horizon_counts(life, plays, engine_end)
    for counted in result.counts.values():
        counted.all, counted.no_towers = counted.all | with_towers, counted.no_towers | without
    if failure:
        truth = paired.life.truth
        lost = (truth.ticks >= failure.tick)[truth.frame] & ~truth.is_tower[truth.entity]
        result.failure, result.unit_ticks_failed = failure, int(lost.sum())
    return result
