"""Tries each of the ledger's other candidates alone, and ranks them by what they mend.

Most change nothing in most battles. A large sweep finds that out by group testing, and plays only the rest. It stops
early on a candidate that spoils an exact stretch and mends no battle's first difference, which can only be worse.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import Struct, structs

from parity.comparison import ranking
from parity.comparison.ranking import NO_GAIN, Gain
from parity.engines import builtin
from parity.execution.corpus.items import pending_job
from parity.execution.corpus.selection import Selection, select
from parity.execution.jobs.harness import Harness, PendingJob
from parity.execution.jobs.job import Failure, JobResult
from parity.execution.runs.diagnosing import Order, diagnosed
from parity.execution.runs.runner import signature
from parity.model.errors import ParityError
from parity.model.findings import LocalError
from parity.model.results import Battle, Counts, Score, Signature, add_counts
from parity.model.script import Origin
from parity.search.candidates import CandidateValue, in_force, listed, matching_keys
from parity.search.interruption import Interrupted
from parity.search.lab import Lab, waves
from parity.search.tasks import Nominate, Screen, Sift

GUESSES = ("guess", "hypothesis")
KEPT = ("agree", "engine_only", "unit_ticks", "recorded", "within_250")
FEW_PLAYS = 60  # up to which every candidate is simply played in every battle
MANY_PLAYS = 3000  # beyond which one that acts only behind the first differences is not followed through
MOST_CORRECTED = 24  # corrected replays in a larger sweep; each takes as long as six plays


class Trial(Struct):
    set: str
    status: str  # of the value in force, in the ledger
    gain: int  # agreeing unit-ticks less engine-only ones, with towers: consequences
    won: int
    lost: int
    within_250: int  # its change, without towers
    better: int  # battles
    worse: int
    exact: bool  # whether it makes every battle exact
    distinguishable: bool
    halves: tuple[int, int]
    verdict: str = "same"  # or "better", "worse", or "undecided" where only consequences tell
    horizon: int = 0  # ticks by which the battles' first differences move later, added up
    local_error: float | None = None  # by how much the rows' sizes fall, where that was measured
    unplayed: int = 0  # battles that its figures leave out, since it stopped early or was interrupted


class Refusal(Struct):
    set: str
    reason: str


class Holdout(Struct):
    set: str
    chosen_on: int  # its gain on the half that chose it
    gain: int  # and on the other
    battles: tuple[int, int]
    horizon: tuple[int, int] = (0, 0)  # its ticks of horizon on the one and on the other
    better: tuple[bool, bool] = (False, False)  # whether it ranks above the settings in force on each


class Sweep(Struct):
    signature: Signature
    origin: Origin
    battles: int
    base: Counts
    results: list[Trial]
    holdout: Holdout | None
    refused: list[Refusal]
    indistinguishable: list[Trial]  # the ledger's guesses first
    unmeasurable: list[str]  # the settings that the adapter itself sets
    left_out: dict[str, str]  # battles, with why
    complete: bool = True
    file: str | None = None  # where all of it is kept as JSON


class _Played(Struct):
    """One candidate in one battle."""

    gain: Gain = NO_GAIN
    within_250: int = 0
    exact: bool = False
    distinct: bool = False


class _Sweeping:
    def __init__(self, lab: Lab, selection: Selection, candidates: Sequence[CandidateValue]) -> None:
        self._lab, self._harness, self._selection = lab, lab.harness, selection
        self._played: dict[CandidateValue, dict[str, _Played]] = {candidate: {} for candidate in candidates}
        self._refused: dict[CandidateValue, str] = {}
        self._stopped: set[CandidateValue] = set()
        self._counted: set[CandidateValue] = set()
        self._horizons = {
            name: s.score.counts["life"].all["horizon_ticks"] for name, s in lab.subjects.items()
        }

    def run(self) -> None:
        battles = list(self._lab.subjects)
        grouped = [c for c in self._played if not builtin.is_table_setting(c.key)]
        plays = len(self._played) * len(battles)
        if plays > FEW_PLAYS:
            menders = self._first_menders(grouped)
            self._play([(c, name) for c in menders for name in menders[c]], "Playing those that mend")
            self._stop_spoilers([c for c in grouped if c not in menders])
            left = [c for c in grouped if c not in self._stopped and c not in self._refused]
            self._play_where_they_act(left, followed=menders if plays > MANY_PLAYS else left)
        due = [(c, name) for c in self._played if c not in self._stopped for name in battles]
        self._play(due, "Playing the rest")
        self._measure_local_errors(FEW_PLAYS if plays <= FEW_PLAYS else MOST_CORRECTED)

    # Sparing plays.

    def _is_exact(self, name: str) -> bool:
        return bool(self._lab.subjects[name].score.counts["life"].all["horizon_exact_battles"])

    def _first_menders(self, candidates: list[CandidateValue]) -> dict[CandidateValue, list[str]]:
        """With the battles whose first difference each may mend."""
        tasks = {
            name: Nominate([tick], tick, [], candidates, [], deep=False)
            for name, tick in self._horizons.items()
            if not self._is_exact(name)
        }
        menders: dict[CandidateValue, list[str]] = {}
        for name, (found,) in self._lab.ask((), tasks, "Searching first differences").items():
            for mender in (mender for mender in found.menders if len(mender.change) == 1):
                menders.setdefault(mender.change[0], []).append(name)
        return menders

    def _stop_spoilers(self, candidates: list[CandidateValue]) -> None:
        """Each is played up to the horizon of one battle that it seems to spoil, and stops there if it does."""
        lab, horizons = self._lab, self._horizons
        changes = [(candidate,) for candidate in candidates]
        seen = lab.seen_acting(
            (),
            changes,
            lambda name, left: Screen(left, horizons[name], quickly=True),
            "Testing exact stretches",
        )
        suspects = {change[0]: name for change, name in seen.items() if len(change) == 1}
        bases = {
            n: replace(lab.subjects[n].job, until=horizons[n] - 1) for n in suspects.values() if horizons[n]
        }
        before = dict(
            self._harness.play(list(bases.items()), detailed=False, label="Playing exact stretches")
        )
        jobs = [
            (c, replace(lab.subjects[name].under((c,)), until=bases[name].until))
            for c, name in suspects.items()
            if name in bases
        ]
        for candidate, outcome in self._harness.play(jobs, detailed=False, label="Confirming early stops"):
            base = before[suspects[candidate]]
            if isinstance(outcome, Failure):
                self._refused[candidate] = outcome.reason
            elif (
                isinstance(base, JobResult)
                and (played := self._judged(base.score, outcome.score)).gain < NO_GAIN
            ):
                self._played[candidate][suspects[candidate]] = played
                self._stopped.add(candidate)

    def _play_where_they_act(
        self, candidates: list[CandidateValue], followed: Collection[CandidateValue]
    ) -> None:
        """Any but the `followed` stops once it has been seen to act, unless it has gained some horizon."""
        for wave in waves(list(self._horizons)):
            candidates = [c for c in candidates if c not in self._stopped and c not in self._refused]
            # One that has acted in most battles so far is played without a test, which would cost more.
            rare = [c for c in candidates if not self._mostly_acts(c)]
            tasks = {
                name: Sift([(c,) for c in rare if name not in self._played[c]], self._horizons[name])
                for name in wave
            }
            for name, acting in self._lab.ask((), tasks, "Testing settings in groups").items():
                for (candidate,) in set(tasks[name].changes) - set(acting):
                    self._played[candidate][name] = _Played(exact=self._is_exact(name))
            self._play([(c, name) for c in candidates for name in wave], "Playing those that act")
            self._stopped.update(
                c
                for c in candidates
                if c not in followed
                and self._gain(c).horizon <= 0
                and any(p.distinct for p in self._played[c].values())
            )

    def _mostly_acts(self, candidate: CandidateValue) -> bool:
        acts = [played.distinct for played in self._played[candidate].values()]
        return len(acts) > 1 and 2 * sum(acts) > len(acts)

    # Playing.

    def _jobs(self, candidate: CandidateValue) -> dict[str, PendingJob]:
        """By battle; none if it is refused. Another card table needs fixtures pinned to it."""
        harness, subjects = self._harness, self._lab.subjects
        if not builtin.is_table_setting(candidate.key):
            return {name: subject.under((candidate,)) for name, subject in subjects.items()}
        options = structs.replace(
            harness.options, settings={**self._lab.settings, candidate.key: candidate.value}
        )
        jobs = {}
        try:
            with Harness(harness.workspace, options) as other:
                rebuilt = {item.name: item for item in select(other, self._selection).items}
                for name, subject in subjects.items():
                    if name not in rebuilt or (rebuilt[name].reach.until or 0) < subject.job.until:
                        raise ParityError(f"{name} plays less far with it, so it cannot be compared")
                    fresh = pending_job(other.setup, rebuilt[name])
                    files = fresh.fixture()
                    jobs[name] = replace(fresh, until=subject.job.until, fixture=lambda files=files: files)  # type: ignore[misc]
        except ParityError as error:
            self._refused[candidate] = str(error)
            return {}
        return jobs

    def _play(self, wanted: Iterable[tuple[CandidateValue, str]], label: str) -> None:
        due = [(c, name) for c, name in wanted if name not in self._played[c] and c not in self._refused]
        jobs = {candidate: self._jobs(candidate) for candidate in dict(due)}
        work = [((c, name), jobs[c][name]) for c, name in due if jobs[c]]
        for (candidate, name), outcome in self._harness.play(work, detailed=False, label=label):
            if isinstance(outcome, Failure):
                self._refused[candidate] = min(self._refused.get(candidate, outcome.reason), outcome.reason)
            else:
                self._played[candidate][name] = self._judged(self._lab.subjects[name].score, outcome.score)

    def _judged(
        self,
        before: Score,
        after: Score,
        errors: tuple[LocalError, LocalError] | tuple[None, None] = (None, None),
    ) -> _Played:
        pairing = self._harness.options.pairing
        old, new = (self._slim(score) for score in (before, after))
        return _Played(
            gain=ranking.gain(
                ranking.standing(before, pairing, errors[0]), ranking.standing(after, pairing, errors[1])
            ),
            within_250=new["within_250"] - old["within_250"],
            exact=new["agree"] == new["unit_ticks"],
            distinct=after.engine_rows != before.engine_rows,
        )

    def _slim(self, score: Score) -> Counts:
        tally = score.counts[self._harness.options.pairing]
        without_towers = {name: tally.no_towers[name] for name in ("within_250", "recorded")}
        return {name: tally.all[name] for name in KEPT} | without_towers

    def _measure_local_errors(self, most: int) -> None:
        """Of those that rank first so far, in `most` corrected replays. A winner's is measured in any case."""
        due: list[tuple[CandidateValue, str]] = []
        whole = [c for c in self._ranked() if c not in self._stopped and self._lab.can_be_corrected]
        for candidate in whole:
            more = [(candidate, name) for name, played in self._played[candidate].items() if played.distinct]
            is_winner = not due and self._gain(candidate) > NO_GAIN
            if len(due) + len(more) > most and not is_winner:
                break
            due += more
        jobs = {candidate: self._jobs(candidate) for candidate in dict(due)}
        pending = {(candidate, name): jobs[candidate][name] for candidate, name in due}
        bases = {(None, name): self._lab.subjects[name].job for _, name in due}
        battles = self._diagnosed({**bases, **pending})
        for candidate, name in due:
            before, after = battles.get((None, name)), battles.get((candidate, name))
            if before and after and (errors := ranking.common_errors(before, after)):
                self._played[candidate][name] = self._judged(before, after, errors)
                self._counted.add(candidate)

    def _diagnosed(self, jobs: Mapping[Any, PendingJob]) -> dict[Any, Battle]:
        outcomes = self._harness.play(list(jobs.items()), detailed=True, label="Playing for mistakes")
        orders = {
            key: Order(
                Battle(name=key[1], status="whole", until=jobs[key].until, **structs.asdict(outcome.score)),
                jobs[key],
                partial(bytes, outcome.pairs),
            )
            for key, outcome in outcomes
            if isinstance(outcome, JobResult)
        }
        list(diagnosed(self._harness, list(orders.values())))
        return {key: order.battle for key, order in orders.items()}

    # The result.

    def _gain(self, candidate: CandidateValue, battles: Iterable[str] | None = None) -> Gain:
        played = self._played[candidate]
        return ranking.total(
            played[name].gain for name in (played if battles is None else battles) if name in played
        )

    def _ranked(self) -> list[CandidateValue]:
        """The best first. Of equals, the ledger's own value comes first."""
        ledger = self._harness.engine.ledger

        def merit(candidate: CandidateValue) -> tuple[Gain, int, bool, bool]:
            played = self._played[candidate].values()
            near, distinct = sum(one.within_250 for one in played), any(one.distinct for one in played)
            return self._gain(candidate), near, distinct, in_force(ledger, {}, candidate.key) == candidate

        tried = sorted(c for c in self._played if self._played[c] and c not in self._refused)
        return sorted(tried, key=merit, reverse=True)

    def _verdict(self, candidate: CandidateValue) -> str:
        """Consequences alone decide nothing while the local error, which could be measured, is not."""
        gain, played = self._gain(candidate), self._played[candidate].values()
        level = structs.replace(gain, consequences=0) == NO_GAIN and any(one.distinct for one in played)
        partial = len(played) < len(self._lab.subjects)
        if level and (partial or (self._lab.can_be_corrected and candidate not in self._counted)):
            return "undecided"
        return "better" if gain > NO_GAIN else "worse" if gain < NO_GAIN else "same"

    def better(self) -> list[CandidateValue]:
        return [candidate for candidate in self._ranked() if self._verdict(candidate) == "better"]

    def _trial(self, candidate: CandidateValue, halves: Sequence[list[str]]) -> Trial:
        played, gain = self._played[candidate].values(), self._gain(candidate)
        setting = self._harness.engine.ledger.get(candidate.key)
        unplayed = len(self._lab.subjects) - len(played)
        return Trial(
            set=str(candidate),
            status=setting.status if setting else "",
            gain=gain.consequences,
            won=sum(max(one.gain.consequences, 0) for one in played),
            lost=sum(max(-one.gain.consequences, 0) for one in played),
            within_250=sum(one.within_250 for one in played),
            better=sum(one.gain > NO_GAIN for one in played),
            worse=sum(one.gain < NO_GAIN for one in played),
            exact=not unplayed and all(one.exact for one in played),
            distinguishable=any(one.distinct for one in played),
            halves=(
                self._gain(candidate, halves[0]).consequences,
                self._gain(candidate, halves[1]).consequences,
            ),
            verdict=self._verdict(candidate),
            horizon=gain.horizon,
            local_error=gain.local_error if candidate in self._counted else None,
            unplayed=unplayed,
        )

    def _holdout(
        self, ranked: Sequence[CandidateValue], first: list[str], second: list[str]
    ) -> Holdout | None:
        if not second or not ranked:
            return None
        best = max(sorted(ranked), key=lambda candidate: self._gain(candidate, first))
        chosen_on, other = self._gain(best, first), self._gain(best, second)
        sizes, horizons = (len(first), len(second)), (chosen_on.horizon, other.horizon)
        better = chosen_on > NO_GAIN, other > NO_GAIN
        return Holdout(str(best), chosen_on.consequences, other.consequences, sizes, horizons, better)

    def result(self, unmeasurable: list[str], complete: bool) -> Sweep:
        lab, ranked, halves = self._lab, self._ranked(), self._lab.halves()
        trials = [self._trial(candidate, halves) for candidate in ranked]
        trials = [trial for trial in trials if trial.distinguishable or not trial.unplayed]
        blind = [trial for trial in trials if not trial.distinguishable]
        return Sweep(
            signature=signature(self._harness, lab.corpus),
            origin=lab.origin,
            battles=len(lab.subjects),
            base=dict(add_counts(self._slim(subject.score) for subject in lab.subjects.values())),
            results=trials,
            holdout=self._holdout(ranked, *halves) if complete else None,
            refused=[Refusal(str(c), self._refused[c]) for c in self._played if c in self._refused],
            indistinguishable=sorted(blind, key=lambda t: ((*GUESSES, t.status).index(t.status), t.set)),
            unmeasurable=unmeasurable,
            left_out=lab.left_out,
            complete=complete,
        )


def better_values(
    lab: Lab, selection: Selection, candidates: Sequence[CandidateValue]
) -> list[CandidateValue]:
    """Those that a sweep ranks better than the settings in force, the best first."""
    sweeping = _Sweeping(lab, selection, [c for c in candidates if not lab.in_force_everywhere(c)])
    sweeping.run()
    return sweeping.better()


def sweep(
    harness: Harness, selection: Selection, patterns: Sequence[str], values: Mapping[str, Sequence[Any]]
) -> Sweep:
    """Raises `Interrupted` with what is known so far."""
    lab, ledger = Lab(harness, select(harness, selection)), harness.engine.ledger
    if values:  # a value that the user names is tried even where it is in force
        candidates, unmeasurable = listed(ledger, list(values), values), []
    else:
        candidates = lab.untried(listed(ledger, patterns, {}))
        unmeasurable = [key for key in matching_keys(ledger, patterns) if ledger[key].fixed]
    sweeping = _Sweeping(lab, selection, candidates)
    try:
        sweeping.run()
    except KeyboardInterrupt:
        raise Interrupted(sweeping.result(unmeasurable, complete=False)) from None
    return sweeping.result(unmeasurable, complete=True)
