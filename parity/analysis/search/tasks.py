"""The questions that a search asks of one battle. Each is a job, and its answer is cached."""

import bisect
from collections import Counter
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct

from parity.analysis.ranking import agreement
from parity.analysis.search import effects
from parity.analysis.search.bench import Bench, Corrections, corrections_of
from parity.analysis.search.candidates import CandidateValue, Change
from parity.analysis.search.effects import Consequence
from parity.analysis.search.menders import Nominees, find_menders
from parity.diagnosis.corrected_replay import corrected_replay
from parity.diagnosis.grouping import group_slips
from parity.engines.session import Session
from parity.model.digests import digest_of
from parity.scoring.score import Paired, score_counts

A = TypeVar("A")


class Task(Struct, Generic[A], frozen=True, tag=True):
    answer: ClassVar[Any]  # the type of what `do` gives

    def do(self, bench: Bench) -> A:
        raise NotImplementedError


class Onset(Struct, frozen=True):
    tick: int
    look: str  # a digest of its first slip
    count: int = 1  # of the mistakes that begin on this tick, which are searched as one


class Surveyed(Struct, frozen=True):
    """How a battle fares under some settings."""

    horizon: int  # the tick of its first difference in a plain replay; one past its end if it is exact
    mistakes: list[Onset]
    slips: int
    corrections: Corrections
    exact: int  # unit-ticks, without towers
    unit_ticks: int
    agreement: int = 0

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
        tally = score_counts(paired, [], played.end, None).counts["tick"]
        counts = tally.no_towers
        horizon, figures = (
            counts["horizon_ticks"],
            (counts["exact"], counts["unit_ticks"], agreement(tally.all)),
        )
        if counts["horizon_exact_battles"]:
            return Surveyed(horizon, [], 0, [], *figures)
        first = min(bisect.bisect_left(bench.ticks, horizon), len(bench.ticks) - 1)
        horizon = bench.ticks[first]
        if self.first_only or not bench.has_snapshots:
            return Surveyed(horizon, [Onset(horizon, "")], 0, [], *figures)
        session = Session(bench.engine, bench.script, bench.settings())
        truth = bench.truth if self.until is None else bench.truth.until(max(self.until, horizon))
        corrected = corrected_replay(session, bench.script, truth, first)
        looks, counts_on = {horizon: ""}, Counter[int]()
        for slip in (group.slips[0] for group in group_slips(corrected, truth)):
            row = slip.engine and (slip.engine.x, slip.engine.y, slip.engine.hp)
            tick = bench.ticks[max(slip.frame, first)]
            looks[tick] = digest_of(slip.kind, slip.entity, row)[:8]
            counts_on[tick] += 1
        # A battle that the engine ends early, or units that it lacks, would else spare it their mistakes.
        unplayed = sum(tick > (corrected.engine_end or tick) for tick in truth.ticks.tolist())
        unmade = sum(len(corrected.added.keys() & board) for board in corrected.boards)
        slips = len(corrected.slips) + sum(map(len, corrected.lacking.values())) + unmade + unplayed
        onsets = [Onset(tick, looks[tick], counts_on[tick] or 1) for tick in sorted(looks)]
        return Surveyed(horizon, onsets, slips, corrections_of(session.steps), *figures)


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
