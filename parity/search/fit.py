"""Fits the engine's settings to a corpus, and says what each mends and what none does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from msgspec import Struct, structs

from parity.execution.corpus.selection import Selection, select
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job import Failure
from parity.execution.runs.runner import signature
from parity.model.errors import ParityError
from parity.model.results import Run, Signature, add_counts
from parity.model.script import Origin, Settings
from parity.model.wording import count_of
from parity.scoring.columns import percent
from parity.search import audit
from parity.search.candidates import CandidateValue, as_settings, listed
from parity.search.climb import Climb, Surveys
from parity.search.interruption import Interrupted
from parity.search.lab import Lab
from parity.search.sweep import better_values
from parity.search.tasks import Onset, Surveyed

CHECKED = 5


class Figures(Struct):
    battles: int
    exact_battles: int
    mistakes: int
    exact: int  # unit-ticks in a plain replay, without towers
    unit_ticks: int

    @classmethod
    def of(cls, surveys: Surveys) -> "Figures":
        each = surveys.values()
        exact, unit_ticks = sum(one.exact for one in each), sum(one.unit_ticks for one in each)
        return cls(
            len(each),
            sum(not one.mistakes for one in each),
            sum(one.count for one in each),
            exact,
            unit_ticks,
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


def _failed(before: Surveyed) -> Surveyed:
    return structs.replace(before, horizon=0, mistakes=[Onset(0, ""), *before.mistakes], exact=0)


def _check_given(lab: Lab, values: Mapping[str, Sequence[Any]]) -> None:
    """Plays one frame under each value that the user names; of a long list, under those at its ends."""
    battle = next(iter(lab.subjects.values()))
    assert battle.item.pin
    frame = replace(battle.job, until=battle.item.pin.first_tick)
    jobs = [
        (CandidateValue.of(key, value), replace(frame, settings={**frame.settings, key: value}))
        for key, given in values.items()
        for value in (given if len(given) <= 2 * CHECKED else [*given[:CHECKED], *given[-CHECKED:]])
    ]
    outcomes = dict(lab.harness.play(jobs, detailed=False, label="Checking the values"))
    for candidate, _ in jobs:
        if isinstance(outcome := outcomes[candidate], Failure):
            raise ParityError(f"{candidate} cannot be tried: {outcome.reason}")


class _Fitting:
    def __init__(
        self, lab: Lab, selection: Selection, candidates: Sequence[CandidateValue], say: Callable[[str], None]
    ) -> None:
        self._lab, self._selection, self._candidates, self._say = lab, selection, candidates, say
        self._climb = Climb(lab, candidates, self._report)
        self._told: set[CandidateValue] = set()
        self._holdout: HeldOut | None = None
        self._before = self._climb.survey((), lab.subjects)
        for name in lab.subjects.keys() - self._before.keys():
            lab.leave_out(name, "its corrected replay failed")
        say(f"In force: {Figures.of(self._before)}.")

    def _report(self) -> None:
        chosen = set(self._climb.chosen)
        if chosen != self._told:
            self._say(
                f"Best so far, with {count_of(len(chosen), 'setting')}: {Figures.of(self._climb.standings)}."
            )
        for sign, candidates in (("-", self._told - chosen), ("+", chosen - self._told)):
            for candidate in sorted(candidates):
                self._say(f"  {sign} {candidate}")
        self._told = chosen

    def _search(self) -> None:
        """The climb looks near each mistake. Where it gets no further, a sweep looks at the whole of each battle."""
        climb = self._climb
        climb.run()
        while not climb.all_exact:
            self._say("Sweeping the values that are left.")
            lab = self._lab.under(climb.chosen, list(climb.standings))
            if not climb.take_each(better_values(lab, self._selection, self._candidates)):
                return
            climb.run()

    def run(self) -> Fit:
        """The search of one half is the start of the search of all, so the hold-out costs next to nothing."""
        lab, climb = self._lab, self._climb
        first, second = lab.halves()
        if second:
            self._say(f"Fitting on {len(first)} battles, with {len(second)} held out.")
        climb.include(first)
        self._search()
        if second:
            climb.include(second)
            # A battle on which the engine fails under them has nothing exact.
            before = Figures.of({name: self._before[name] for name in second})
            after = Figures.of(
                {name: climb.standings.get(name) or _failed(self._before[name]) for name in second}
            )
            self._holdout = HeldOut(first, as_settings(climb.chosen), before, after)
            self._say(f"Held out: from {before}, to {after}. Fitting on all.")
            if climb.standings.keys() != lab.subjects.keys():  # the engine fails on a battle under them
                climb.start_again(self._before)
            self._search()
        self._say("Checking each setting.")
        mends = audit.drop_the_idle(lab, climb)
        tied = audit.ties(lab, climb)
        steps = [
            FittedSetting(
                str(candidate),
                [Mended(*spot) for spot in mends[candidate]],
                [" ".join(map(str, rival)) for rival in tied[candidate]],
            )
            for candidate in sorted(climb.chosen, key=lambda candidate: -len(mends[candidate]))
        ]
        return structs.replace(self.so_far(), steps=steps)

    def so_far(self) -> Fit:
        lab, standings = self._lab, self._climb.standings or self._before
        return Fit(
            signature=signature(lab.harness, lab.corpus),
            origin=lab.origin,
            set=as_settings(self._climb.chosen),
            before=Figures.of({name: self._before[name] for name in standings}),
            after=Figures.of(standings),
            holdout=self._holdout,
            candidates=len(self._candidates),
            corrected=lab.has_snapshots,
            left_out=lab.left_out,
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
    lab = Lab(harness, select(harness, selection))
    candidates = lab.untried(candidates)
    _check_given(lab, values)
    fitting = _Fitting(lab, selection, candidates, say)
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
    mistakes = len(left)
    after = Figures(
        len(battles), counts["horizon_exact_battles"], mistakes, counts["exact"], counts["unit_ticks"]
    )
    return structs.replace(found, after=after, unexplained=left, complete=True)
