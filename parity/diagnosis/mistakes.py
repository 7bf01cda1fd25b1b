"""Names each mistake of a corrected replay: its cause, its culprit and the evidence.

Both boards agreed on the frame before a mistake, so a few rules on that one step suffice.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from parity.diagnosis.birth_verdicts import UNSEEN, BirthJudge
from parity.diagnosis.grouping import group_slips
from parity.diagnosis.hit_verdicts import HitJudge
from parity.diagnosis.motion_verdicts import MotionJudge
from parity.diagnosis.slip_groups import BIRTHS, HITS, SlipGroup, is_repeat, subject_of
from parity.diagnosis.slips import Corrected
from parity.diagnosis.verdicts import Case, Verdict
from parity.model import game
from parity.model.findings import UNKNOWN, Mistake
from parity.model.results import PlayRow
from parity.model.script import Script
from parity.model.table import Table


def find_mistakes(
    corrected: Corrected, script: Script, truth: Table, plays: Sequence[PlayRow]
) -> list[Mistake]:
    judge = _Judge(Case(corrected, script, truth), plays)
    mistakes = sorted(map(judge.mistake, group_slips(corrected, truth)), key=lambda mistake: mistake.tick)
    if any(play.tick < truth.ticks[0] for play in plays):
        mistakes = _begun_late(mistakes, int(truth.ticks[0]))
    return mistakes if corrected.engine_end is None else _ended_early(mistakes, corrected, truth)


def _begun_late(mistakes: list[Mistake], first_tick: int) -> list[Mistake]:
    """Where frames begin in mid-battle, all that differs on the first comes of mistakes that no frame shows."""
    drift = [mistake for mistake in mistakes if mistake.tick == first_tick]
    if not drift:
        return mistakes
    unseen = replace(
        drift[0],
        card=UNKNOWN,
        cause=UNKNOWN,
        summary=UNSEEN,
        quantity=None,
        ratio=None,
        suspects=[],
        consequences=sum(1 + mistake.consequences for mistake in drift) - 1,
        uncorrected=next(filter(None, (mistake.uncorrected for mistake in drift)), None),
    )
    return [unseen, *mistakes[len(drift) :]]


def _ended_early(mistakes: list[Mistake], corrected: Corrected, truth: Table) -> list[Mistake]:
    """An early end is one mistake, which lasts as long as the recording plays on."""
    frame = int(truth.ticks.searchsorted(corrected.engine_end or 0, "right"))
    tick, last = int(truth.ticks[frame]), int(truth.ticks[-1])
    before = [mistake for mistake in mistakes if mistake.tick < tick]
    if before == mistakes and corrected.boards[frame] == corrected.boards[-1]:
        return mistakes
    end = Mistake(
        tick=tick,
        end=last,
        card=UNKNOWN,
        on=game.KING,
        cause="battle-end",
        evidence=f"The engine ends the battle on tick {corrected.engine_end}; the recording plays on to {last}",
        side=0,
        track=None,
        summary="ends the battle early",
        uncorrected="the engine plays no further",
    )
    return [*before, end]


class _Judge:
    def __init__(self, case: Case, plays: Sequence[PlayRow]) -> None:
        self._case = case
        self._births, self._hits, self._motions = BirthJudge(case, plays), HitJudge(case), MotionJudge(case)

    def mistake(self, group: SlipGroup) -> Mistake:
        slip = group.slips[0]
        unit, place = subject_of(slip, self._case.truth), slip.recorded or slip.engine
        assert place
        label = self._case.name(slip.entity) if slip.entity is not None else unit.unit or unit.card
        verdict = self._verdict(group, unit.card, unit.side)
        return Mistake(
            tick=self._case.ticks[slip.frame],
            end=self._case.ticks[group.slips[-1].frame],
            card=verdict.culprit,
            on=unit.card,
            cause=verdict.cause,
            evidence=f"Side {unit.side}'s {label} {verdict.evidence}",
            side=unit.side,
            track=slip.entity,
            x=place.x,
            y=place.y,
            summary=verdict.summary,
            quantity=verdict.quantity,
            ratio=verdict.ratio and round(verdict.ratio, 4),
            suspects=sorted(set(verdict.suspects) - {verdict.culprit}),
            consequences=len(group.consequences),
            uncorrected=self._uncorrected(group),
        )

    def _uncorrected(self, group: SlipGroup) -> str | None:
        for slip in (*group.slips, *group.consequences):
            if slip.kind in ("missing", "killed") and slip.entity is not None:
                last = int(self._case.truth.frame[self._case.truth.bounds[slip.entity + 1] - 1])
                if slip.entity in self._case.corrected.lacking.get(last, ()):
                    ticks = f"from tick {self._case.ticks[slip.frame]} to {self._case.ticks[last]}"
                    return f"the engine lacks the recorded {self._case.name(slip.entity)} {ticks}"
        for slip in (*group.slips, *group.consequences):
            if (
                slip.kind == "missing"
                and slip.entity is not None
                and slip.entity in self._case.corrected.added
            ):
                return f"the engine goes on with a stand-in for the recorded {self._case.name(slip.entity)}"
        if any(is_repeat(group.slips[0], slip) for slip in group.consequences):
            return "the engine did not take the correction of its hp"
        return None

    def _verdict(self, group: SlipGroup, card: str, side: int) -> Verdict:
        slip = group.slips[0]
        if slip.kind in BIRTHS:
            return self._births.verdict(group, card, side)
        if slip.kind in HITS:
            return self._hits.verdict(group, card)
        return self._motions.verdict(slip, card)
