"""The questions that a search asks of one battle. Each is a job, and its answer is cached."""

import bisect
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct, structs

from parity.comparison.ranking import Standing, standing
from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.diagnosis.replay.slips import Corrected
from parity.engines.session import Session
from parity.model.digests import digest_of
from parity.model.findings import Mistake
from parity.model.results import PlayRow
from parity.model.script import PlayResult
from parity.scoring.score import Paired, play_row, score_counts
from parity.search import effects
from parity.search.bench import Bench, Corrections, corrections_of
from parity.search.candidates import CandidateValue, Change
from parity.search.effects import Consequence
from parity.search.menders import Nominees, find_menders

A = TypeVar("A")


class Task(Struct, Generic[A], frozen=True, tag=True):
    answer: ClassVar[Any]  # the type of what `do` gives

    def do(self, bench: Bench) -> A:
        raise NotImplementedError


class Onset(Struct, frozen=True):
    tick: int
    look: str  # a digest of its evidence
    count: int = 1  # of the mistakes that begin on this tick, which are searched as one


class Surveyed(Struct, frozen=True):
    """How a battle fares under some settings."""

    horizon: int  # the tick of its first difference in a plain replay; one past its end if it is exact
    mistakes: list[Onset]
    standing: Standing
    corrections: Corrections
    exact: int  # unit-ticks, without towers
    unit_ticks: int

    @property
    def count(self) -> int:
        return sum(onset.count for onset in self.mistakes)


class TakeSurvey(Task[Surveyed], frozen=True):
    """A plain replay, and from its first difference on a corrected one."""

    answer = Surveyed
    first_only: bool = False  # spares the corrected replay
    until: int | None = None  # or ends it on this tick

    def do(self, bench: Bench) -> Surveyed:
        played = bench.engine.play(bench.script, bench.settings(), bench.truth.ticks)
        paired = Paired.of(bench.script, bench.truth, played.table)
        score = score_counts(paired, _play_rows(bench, played.plays), played.end, None)
        counts = score.counts["tick"].no_towers
        horizon, figures = counts["horizon_ticks"], (counts["exact"], counts["unit_ticks"])
        is_exact, first = counts["horizon_exact_battles"], bisect.bisect_left(bench.ticks, horizon)
        if not is_exact:
            first = min(first, len(bench.ticks) - 1)
            horizon = bench.ticks[first]
        if self.first_only or not bench.has_snapshots:
            return Surveyed(
                horizon, [] if is_exact else [Onset(horizon, "")], standing(score, "tick"), [], *figures
            )
        end = len(bench.ticks) if self.until is None else bisect.bisect(bench.ticks, max(self.until, horizon))
        corrected, plays, corrections = (
            Corrected([], first_frame=first, frames=first),
            score.plays,
            Corrections(),
        )
        if not is_exact:
            session = Session(bench.engine, bench.script, bench.settings())
            corrected = corrected_replay(session, bench.script, bench.truth, first, end)
            plays, corrections = _play_rows(bench, session.plays), corrections_of(session.steps)
        diagnosis = Diagnosis(corrected, bench.script, bench.truth, plays, paired.life)
        onsets = [] if is_exact else _onsets(diagnosis.mistakes(), horizon)
        return Surveyed(
            horizon, onsets, standing(score, "tick", diagnosis.local_error()), corrections, *figures
        )


def _play_rows(bench: Bench, results: Sequence[PlayResult]) -> list[PlayRow]:
    """Each is as much in doubt as it was under the settings in force."""
    return [
        structs.replace(play_row(play, result), uncertain=row.uncertain, doubted=row.doubted)
        for play, row, result in zip(bench.script.plays, bench.plays, results, strict=False)
    ]


def _onsets(mistakes: Sequence[Mistake], horizon: int) -> list[Onset]:
    evidence: dict[int, list[str]] = {horizon: []}
    for mistake in mistakes:
        evidence.setdefault(max(mistake.tick, horizon), []).append(mistake.evidence)
    return [Onset(tick, digest_of(said)[:8], len(said) or 1) for tick, said in sorted(evidence.items())]


class Nominate(Task[list[Nominees]], frozen=True):
    """The menders of some mistakes."""

    answer = list[Nominees]
    ticks: list[int]
    horizon: int
    corrections: Corrections
    candidates: list[CandidateValue]
    breakers: list[CandidateValue]
    deep: bool

    def do(self, bench: Bench) -> list[Nominees]:
        bench.corrections, breakers, answers = dict(self.corrections), set(self.breakers), []
        for tick in self.ticks:
            answers.append(find_menders(bench, tick, self.horizon, self.candidates, breakers, self.deep))
            breakers.update(answers[-1].breakers)
        return answers


class Screen(Task[list[Change]], frozen=True):
    """Which changes spoil what was exact: in a plain replay, or with `quickly` by snapshots where there are any."""

    answer = list[Change]
    changes: list[Change]
    horizon: int
    quickly: bool = False

    def do(self, bench: Bench) -> list[Change]:
        if self.quickly and bench.has_snapshots:
            return effects.acting_in_windows(bench, self.changes, 0, self.horizon - 1)
        return effects.acting_in_replay(bench, self.changes, self.horizon - 1)


class Sift(Task[list[Change]], frozen=True):
    """Which changes alter any row of the battle."""

    answer = list[Change]
    changes: list[Change]
    likely_from: int = 0

    def do(self, bench: Bench) -> list[Change]:
        return effects.acting_anywhere(bench, self.changes, self.likely_from)


class Trace(Task[list[Consequence]], frozen=True):
    """Where changes act, all along the corrected replay."""

    answer = list[Consequence]
    changes: list[Change]
    corrections: Corrections

    def do(self, bench: Bench) -> list[Consequence]:
        bench.corrections = dict(self.corrections)
        return effects.consequences(bench, self.changes)
