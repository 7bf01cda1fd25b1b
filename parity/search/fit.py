"""Fits the engine's settings to a corpus, and says what each mends and what none does."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from msgspec import Struct, structs

from parity.execution.corpus.selection import Selection
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job import Failure
from parity.execution.runs.runner import signature
from parity.model.errors import ParityError
from parity.model.results import Run, Signature, add_counts
from parity.model.script import Origin, Settings
from parity.model.wording import count_of
from parity.scoring.columns import percent
from parity.search import audit
from parity.search.battles import Battles
from parity.search.candidates import CandidateValue, as_settings, listed
from parity.search.climb import Climb
from parity.search.interruption import Interrupted
from parity.search.replays import has_snapshots
from parity.search.survey import BattleSurvey, Onset

CHECKED = 5  # values at each end of a long list, which the engine must accept before a search begins


class Figures(Struct):
    battles: int
    exact_battles: int
    mistakes: int
    exact: int  # unit-ticks in a plain replay, without towers
    unit_ticks: int

    @classmethod
    def of(cls, surveys: Collection[BattleSurvey]) -> "Figures":
        return cls(
            battles=len(surveys),
            exact_battles=sum(not one.mistakes for one in surveys),
            mistakes=sum(onset.count for one in surveys for onset in one.mistakes),
            exact=sum(one.exact for one in surveys),
            unit_ticks=sum(one.unit_ticks for one in surveys),
        )

    def __str__(self) -> str:
        return (
            f"{percent(self.exact, self.unit_ticks)} exact, {count_of(self.mistakes, 'mistake')}, "
            f"{self.exact_battles} of {count_of(self.battles, 'battle')} without a difference"
        )


class Mended(Struct):
    battle: str
    tick: int


class FittedSetting(Struct):
    set: str
    mends: list[Mended]  # the mistakes that return without it
    tied_with: list[str]  # what leaves every row of every battle the same in its place


class Unexplained(Struct):
    battle: str
    tick: int
    card: str
    cause: str
    evidence: str


class HeldOut(Struct):
    """The battles that were set aside, under the settings that the others chose."""

    fitted_on: list[str]
    set: Settings
    before: Figures
    after: Figures


class Fit(Struct, kw_only=True):
    signature: Signature  # of the settings that it began with
    origin: Origin
    set: Settings  # on top of those
    before: Figures
    after: Figures
    steps: list[FittedSetting] = []
    unexplained: list[Unexplained] = []
    holdout: HeldOut | None = None
    candidates: int
    corrected: bool  # whether later mistakes were searched too, and not only each battle's first
    complete: bool = False
    left_out: dict[str, str]
    run: str | None = None  # the folder of the plain run that confirms it
    log: str | None = None


def _check_given(battles: Battles, values: Mapping[str, Sequence[Any]]) -> None:
    """Plays one frame under each value that the user names; of a long list, under those at its ends."""
    name = battles.names[0]
    frame = replace(battles.jobs[name], until=battles.pins[name].first_tick)
    jobs = [
        (CandidateValue.of(key, value), replace(frame, settings={**frame.settings, key: value}))
        for key, given in values.items()
        for value in (given if len(given) <= 2 * CHECKED else [*given[:CHECKED], *given[-CHECKED:]])
    ]
    outcomes = dict(battles.harness.play(jobs, detailed=False, label="Checking the values"))
    for candidate, _ in jobs:
        if isinstance(outcome := outcomes[candidate], Failure):
            raise ParityError(f"{candidate} cannot be tried: {outcome.reason}")


class _Fitting:
    def __init__(
        self, battles: Battles, candidates: Sequence[CandidateValue], say: Callable[[str], None]
    ) -> None:
        self._battles, self._candidates, self._say = battles, candidates, say
        self._climb = Climb(battles, candidates, self._report)
        self._reported: set[CandidateValue] = set()
        self._holdout: HeldOut | None = None
        self._before = self._climb.survey_under((), battles.names)
        for name in (name for name in battles.names if name not in self._before):
            battles.leave_out(name, "its corrected replay failed")
        say(f"In force: {Figures.of(self._before.values())}.")

    def _report(self) -> None:
        chosen, figures = set(self._climb.chosen), Figures.of(self._climb.surveys.values())
        self._say(f"Best so far, with {count_of(len(chosen), 'setting')}: {figures}.")
        for sign, candidates in (("-", self._reported - chosen), ("+", chosen - self._reported)):
            for candidate in sorted(candidates):
                self._say(f"  {sign} {candidate}")
        self._reported = chosen

    def run(self) -> Fit:
        """The search of one half is the start of the search of all, so the hold-out costs next to nothing."""
        first, second = self._battles.halves()
        if second:
            self._say(f"Fitting on {len(first)} battles, with {len(second)} held out.")
        self._climb.include(first)
        self._climb.run()
        if second:
            self._add_held_out(first, second)
            self._climb.run()
        self._say("Checking each setting.")
        mends, tied = audit.drop_the_idle(self._climb), audit.ties(self._climb)
        steps = [
            FittedSetting(
                str(candidate),
                [Mended(*place) for place in mends[candidate]],
                [" ".join(map(str, other)) for other in tied[candidate]],
            )
            for candidate in sorted(mends, key=lambda candidate: -len(mends[candidate]))
        ]
        return structs.replace(self.so_far(), steps=steps)

    def _add_held_out(self, first: list[str], second: list[str]) -> None:
        """A battle on which the engine fails under the first half's settings has nothing exact, and undoes them all."""
        climb, old = self._climb, [self._before[name] for name in second]
        climb.include(second)
        failed = (structs.replace(one, mistakes=[Onset(0), *one.mistakes], exact=0) for one in old)
        new = [climb.surveys.get(name, otherwise) for name, otherwise in zip(second, failed, strict=True)]
        held = self._holdout = HeldOut(first, as_settings(climb.chosen), Figures.of(old), Figures.of(new))
        self._say(f"Held out: from {held.before}, to {held.after}. Fitting on all.")
        if climb.surveys.keys() != self._before.keys():
            self._climb = Climb(self._battles, self._candidates, self._report)
            self._climb.include(self._before)
            self._report()

    def so_far(self) -> Fit:
        battles, surveys = self._battles, self._climb.surveys or self._before
        return Fit(
            signature=signature(battles.harness, battles.corpus),
            origin=battles.origin,
            set=as_settings(self._climb.chosen),
            before=Figures.of([self._before[name] for name in surveys]),
            after=Figures.of(surveys.values()),
            holdout=self._holdout,
            candidates=len(self._candidates),
            corrected=has_snapshots(battles.harness.engine),
            left_out=battles.left_out,
        )


def search(
    harness: Harness,
    selection: Selection,
    patterns: Sequence[str],
    values: Mapping[str, Sequence[Any]],
    say: Callable[[str], None],
) -> Fit:
    """Raises `Interrupted` with the best so far. The result is complete once it has been `confirmed`."""
    candidates = listed(harness.engine.ledger, patterns, values)
    battles = Battles(harness, selection)
    candidates = battles.untried(candidates)
    _check_given(battles, values)
    fitting = _Fitting(battles, candidates, say)
    try:
        return fitting.run()
    except KeyboardInterrupt:
        raise Interrupted(fitting.so_far()) from None


def confirmed(found: Fit, run: Run) -> Fit:
    """With the figures of a plain, diagnosed run under the fitted settings, and the mistakes that are left in it."""
    battles = [battle for battle in run.scored() if battle.name not in found.left_out]
    if len(battles) < found.after.battles or any(battle.failure for battle in battles):
        raise ParityError(
            "under the fitted settings a plain run cannot play every battle; the log lists them"
        )
    counts = add_counts(battle.counts["tick"].no_towers for battle in battles)
    left = [
        Unexplained(battle.name, mistake.tick, mistake.card, mistake.cause, mistake.evidence)
        for battle in battles
        for mistake in battle.mistakes or ()
    ]
    after = Figures(
        len(battles), counts["horizon_exact_battles"], len(left), counts["exact"], counts["unit_ticks"]
    )
    return structs.replace(found, after=after, unexplained=left, complete=True)
