"""Tries each candidate alone, and ranks it as `compare` ranks two diagnosed runs.

It goes through the battles in turn. Group testing tells which candidates act in one, and each of those is played and
diagnosed there. A wrong rule for range acts in every battle and is dear to correct, so a candidate stops once it is
worse in total, and worse in `MARGIN` more battles than it is better in.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from msgspec import Struct, structs

from parity.comparison import ranking
from parity.comparison.ranking import NO_GAIN, Gain
from parity.engines import builtin
from parity.execution.corpus.items import pending_job
from parity.execution.corpus.selection import Selection, select
from parity.execution.jobs.dispatch import PendingJob
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job import Failure
from parity.execution.runs.diagnosing import Order, diagnosed
from parity.execution.runs.runner import signature
from parity.model.errors import ParityError
from parity.model.results import Battle, Counts, Pairing, Score, Signature, add_counts
from parity.model.script import Origin
from parity.search.battles import Battles, waves
from parity.search.candidates import CandidateValue, in_force, listed, matching_keys
from parity.search.effects import acting_anywhere
from parity.search.interruption import Interrupted

_Play = tuple[CandidateValue | None, str]  # a battle under a candidate, or under the settings in force
GUESSES = ("guess", "hypothesis")
# A value that is better in seven battles of every eight that it changes is stopped by chance once in 7**3 sweeps.
MARGIN = 3
AT_ONCE = 64  # plays that keep the workers busy; only between such batches does a candidate stop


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
    verdict: str  # better, worse or same
    horizon: int  # ticks by which the battles' first differences move later, added up
    local_error: float | None  # by how much the rows' sizes fall; None where the battles have none
    unplayed: int  # battles that its figures leave out, since it stopped early or was interrupted


class Refusal(Struct):
    set: str
    reason: str


class Holdout(Struct):
    set: str
    chosen_on: int  # its gain on the half that chose it
    gain: int  # and on the other
    battles: tuple[int, int]
    horizon: tuple[int, int]  # its ticks of horizon on the one and on the other
    better: tuple[bool, bool]  # whether it ranks above the settings in force on each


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
    complete: bool
    file: str | None = None  # where all of it is kept as JSON


class _Tried(NamedTuple):
    """One candidate in one battle."""

    exact: bool
    acts: bool = False
    gain: Gain = NO_GAIN
    within_250: int = 0
    has_local_error: bool = False


def _counts(score: Score, pairing: Pairing) -> Counts:
    tally = score.counts[pairing]
    with_towers = {name: tally.all[name] for name in ("agree", "engine_only", "unit_ticks")}
    return with_towers | {name: tally.no_towers[name] for name in ("recorded", "within_250")}


def _breaks_diagnosis(before: Battle, after: Battle) -> str | None:
    """The reason. Its rows would count as lacking, so a process that died would pass for a worse value."""
    failure = None if before.correction_failure else after.correction_failure
    return failure.reason if failure else None


def _tried(before: Battle, after: Battle, pairing: Pairing) -> _Tried:
    errors = ranking.common_errors(before, after)
    old, new = errors or (None, None)
    gain = ranking.gain(ranking.standing(before, pairing, old), ranking.standing(after, pairing, new))
    a, b = _counts(before, pairing), _counts(after, pairing)
    acts = after.engine_rows != before.engine_rows
    return _Tried(b["agree"] == b["unit_ticks"], acts, gain, b["within_250"] - a["within_250"], bool(errors))


class _Sweeping:
    def __init__(self, battles: Battles, candidates: Sequence[CandidateValue]) -> None:
        self._battles, self._harness = battles, battles.harness
        self._pairing = battles.harness.options.pairing
        self._tried: dict[CandidateValue, dict[str, _Tried]] = {candidate: {} for candidate in candidates}
        self._refused: dict[CandidateValue, str] = {}
        self._going = list(candidates)  # neither refused nor stopped
        self._table_jobs: dict[CandidateValue, dict[str, PendingJob]] = {}
        self._halves = battles.halves()

    def run(self) -> None:
        """The half that chooses comes first, so the other has no say. Short battles stop a wrong value cheaply."""
        for candidate in (c for c in self._tried if builtin.is_table_setting(c.key)):
            self._pin_fixtures(candidate)
        jobs = self._battles.jobs
        order = [name for half in self._halves for name in sorted(half, key=lambda name: jobs[name].until)]
        for wave in waves(order):
            self._note_the_idle(wave)
            due = []
            for name in wave:
                due += [(c, name) for c in self._going if name not in self._tried[c]]
                if len(due) >= AT_ONCE or name == wave[-1]:
                    self._try(due)
                    due = []
        if best := self._best_on_first_half():
            self._try([(best, name) for name in self._halves[1] if name not in self._tried[best]])

    def _note_the_idle(self, names: Sequence[str]) -> None:
        changes = [(candidate,) for candidate in self._going if candidate not in self._table_jobs]
        questions = dict.fromkeys(names if changes else (), partial(acting_anywhere, changes=changes))
        for name, acting in self._battles.ask((), questions, "Testing settings in groups").items():
            counts = _counts(self._battles.scores[name], self._pairing)
            for (candidate,) in set(changes).difference(acting):
                self._tried[candidate][name] = _Tried(exact=counts["agree"] == counts["unit_ticks"])

    def _try(self, due: Sequence[tuple[CandidateValue, str]]) -> None:
        jobs: dict[_Play, PendingJob] = {(None, name): self._battles.jobs[name] for _, name in due}
        for c, name in due:
            jobs[c, name] = (
                self._table_jobs[c][name] if c in self._table_jobs else self._battles.job_under(name, (c,))
            )
        battles, failures = self._diagnosed(jobs)
        for candidate, name in due:
            why = failures.get((candidate, name)) or failures.get((None, name))
            if why := why or _breaks_diagnosis(battles[None, name], battles[candidate, name]):
                self._refused.setdefault(candidate, why)
            else:
                self._tried[candidate][name] = _tried(
                    battles[None, name], battles[candidate, name], self._pairing
                )
        ended = {c for c in dict(due) if c in self._refused or self._keeps_being_worse(c)}
        self._going = [candidate for candidate in self._going if candidate not in ended]

    def _keeps_being_worse(self, candidate: CandidateValue) -> bool:
        better, worse = self._better_and_worse(candidate)
        return worse - better >= MARGIN and self._gain(candidate) < NO_GAIN

    def _diagnosed(self, jobs: Mapping[_Play, PendingJob]) -> tuple[dict[_Play, Battle], dict[_Play, str]]:
        """The battles, and why the other jobs gave none."""
        orders, failures = {}, {}
        for play, result in self._harness.play(
            list(jobs.items()), detailed=True, label="Playing those that act"
        ):
            if isinstance(result, Failure):
                failures[play] = result.reason
            elif result.score.failure:
                failures[play] = result.score.failure.reason
            else:
                battle = Battle(
                    name=play[1], status="whole", until=jobs[play].until, **structs.asdict(result.score)
                )
                orders[play] = Order(battle, jobs[play], partial(bytes, result.pairs))
        for _ in diagnosed(self._harness, list(orders.values())):
            pass  # it fills in each order's battle
        return {play: order.battle for play, order in orders.items()}, failures

    def _pin_fixtures(self, table: CandidateValue) -> None:
        """Another card table needs fixtures of its own."""
        harness, jobs = self._harness, {}
        options = structs.replace(
            harness.options, settings={**harness.options.settings, table.key: table.value}
        )
        try:
            with Harness(harness.workspace, options) as other:
                rebuilt = {item.name: item for item in select(other, self._battles.selection).items}
                for name, own in self._battles.jobs.items():
                    if name not in rebuilt or (rebuilt[name].reach.until or 0) < own.until:
                        raise ParityError(f"{name} plays less far with it, so it cannot be compared")
                    job = pending_job(other.setup, rebuilt[name])
                    files = job.fixture()  # while its harness is open
                    jobs[name] = replace(job, until=own.until, fixture=partial(lambda files: files, files))
            self._table_jobs[table] = jobs
        except ParityError as error:
            self._refused[table] = str(error)
            self._going.remove(table)

    # The result.

    def _gain(self, candidate: CandidateValue, names: Iterable[str] | None = None) -> Gain:
        tried = self._tried[candidate]
        return ranking.total(
            tried[name].gain for name in (tried if names is None else names) if name in tried
        )

    def _better_and_worse(self, candidate: CandidateValue) -> tuple[int, int]:
        gains = [one.gain for one in self._tried[candidate].values()]
        return sum(gain > NO_GAIN for gain in gains), sum(gain < NO_GAIN for gain in gains)

    def _best_on_first_half(self) -> CandidateValue | None:
        """None with too few battles to hold any out."""
        first, second = self._halves
        kept = sorted(c for c in self._tried if second and c not in self._refused)
        return max(kept, key=lambda candidate: self._gain(candidate, first), default=None)

    def _holdout(self) -> Holdout | None:
        if not (best := self._best_on_first_half()):
            return None
        a, b = (self._gain(best, half) for half in self._halves)
        sizes, better = (len(self._halves[0]), len(self._halves[1])), (a > NO_GAIN, b > NO_GAIN)
        return Holdout(str(best), a.consequences, b.consequences, sizes, (a.horizon, b.horizon), better)

    def _trial(self, candidate: CandidateValue) -> Trial:
        tried, gain = self._tried[candidate].values(), self._gain(candidate)
        setting, unplayed = self._battles.ledger.get(candidate.key), len(self._battles.jobs) - len(tried)
        better, worse = self._better_and_worse(candidate)
        first, second = (self._gain(candidate, half).consequences for half in self._halves)
        return Trial(
            set=str(candidate),
            status=setting.status if setting else "",
            gain=gain.consequences,
            won=sum(max(one.gain.consequences, 0) for one in tried),
            lost=sum(max(-one.gain.consequences, 0) for one in tried),
            within_250=sum(one.within_250 for one in tried),
            better=better,
            worse=worse,
            exact=not unplayed and all(one.exact for one in tried),
            distinguishable=any(one.acts for one in tried),
            halves=(first, second),
            verdict="better" if gain > NO_GAIN else "worse" if gain < NO_GAIN else "same",
            horizon=gain.horizon,
            local_error=gain.local_error if any(one.has_local_error for one in tried) else None,
            unplayed=unplayed,
        )

    def result(self, unmeasurable: list[str], complete: bool) -> Sweep:
        battles = self._battles
        trials = {c: self._trial(c) for c in sorted(self._tried) if c not in self._refused}

        def merit(candidate: CandidateValue) -> tuple[Gain, int, bool, bool]:
            trial, is_ledgers_own = (
                trials[candidate],
                in_force(battles.ledger, {}, candidate.key) == candidate,
            )
            return self._gain(candidate), trial.within_250, trial.distinguishable, is_ledgers_own

        ranked = [trials[candidate] for candidate in sorted(trials, key=merit, reverse=True)]
        results = [trial for trial in ranked if trial.distinguishable or not trial.unplayed]
        blind = [trial for trial in results if not trial.distinguishable]
        return Sweep(
            signature=signature(self._harness, battles.corpus),
            origin=battles.origin,
            battles=len(battles.jobs),
            base=dict(add_counts(_counts(battles.scores[name], self._pairing) for name in battles.jobs)),
            results=results,
            holdout=self._holdout() if complete else None,
            refused=[Refusal(str(c), self._refused[c]) for c in self._tried if c in self._refused],
            indistinguishable=sorted(blind, key=lambda t: ((*GUESSES, t.status).index(t.status), t.set)),
            unmeasurable=unmeasurable,
            left_out=battles.left_out,
            complete=complete,
        )


def sweep(
    harness: Harness, selection: Selection, patterns: Sequence[str], values: Mapping[str, Sequence[Any]]
) -> Sweep:
    """Raises `Interrupted` with what is known so far."""
    battles, ledger = Battles(harness, selection), harness.engine.ledger
    if values:  # a value that the user names is tried even where it is in force
        candidates, unmeasurable = listed(ledger, list(values), values), []
    else:
        candidates = battles.untried(listed(ledger, patterns, {}))
        unmeasurable = [key for key in matching_keys(ledger, patterns) if ledger[key].fixed]
    sweeping = _Sweeping(battles, candidates)
    try:
        sweeping.run()
    except KeyboardInterrupt:
        raise Interrupted(sweeping.result(unmeasurable, complete=False)) from None
    return sweeping.result(unmeasurable, complete=True)
