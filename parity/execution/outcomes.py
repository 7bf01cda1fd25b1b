"""Plays the battles that have an outcome and no frames.

They become no fixtures and leave no files of their own, since one table may hold a quarter of a million. A job is a
batch of them, and the engine is asked for its towers alone.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice, repeat

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from parity.engines.client import Engine
from parity.engines.played import Played, breakdown
from parity.execution.corpus.frameless import Chosen, Prepared, prepared
from parity.execution.corpus.setup import Setup
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.jobs.pool import Lost
from parity.model.errors import EngineError, ParityError, one_line
from parity.model.outcome import LAST_TICK, Outcome, OutcomePair, OutcomeTotals, RefusedPlay, crowns_shown
from parity.model.recording import Provenance
from parity.model.results import Breakdown, OutcomeBattle
from parity.model.script import PlayResult, Script, Settings
from parity.scoring import outcomes as scoring
from parity.storage.cache import Cache

LARGEST_BATCH = 50  # battles; a few seconds, which is all that an interruption costs a process
BATCHES = 32  # at least, so that a few battles are still shared among the processes
ENDED = "the engine had ended the battle"


class Ending(Struct, frozen=True):
    """What an engine made of one script."""

    outcome: Outcome = Outcome()
    plays: Sequence[PlayResult] = ()
    judges_plays: bool = True
    failure: Breakdown | None = None
    stop: str | None = None  # why its adapter cannot play it


def last_tick(recorded: Outcome) -> int:
    """The engine plays to its own end, unless the recording stops before the battle did."""
    return max(LAST_TICK, recorded.end or 0) if recorded.tick is None else recorded.tick


def play_to_end(engine: Engine, script: Script, settings: Settings, recorded: Outcome) -> Ending:
    """The towers' hp are read on the recorded end if the engine plays on, since the script has no more plays."""
    try:
        if stop := engine.limit(script, settings):
            return Ending(stop=one_line(f"on tick {stop.tick}, {stop.reason}"))
    except EngineError as error:
        return Ending(failure=breakdown(0, str(error), ""))
    last = last_tick(recorded)
    ticks = np.unique([last if recorded.end is None else recorded.end, last])
    played = engine.towers(script, settings, ticks)
    if played.failure:
        return Ending(failure=played.failure)
    then, at_last = scoring.tower_hp(played.boards[0]), scoring.tower_hp(played.boards[-1])
    unended = last if played.end is None else None
    crowns = crowns_shown(at_last) if played.boards[-1] else None
    judges_plays = bool(played.plays or not script.plays)
    return Ending(Outcome(crowns, played.end, then, unended), played.plays, judges_plays)


def _refusals(script: Script, recorded: Outcome, ending: Ending) -> Iterator[RefusedPlay]:
    """A play that was made once the battle was decided is no refusal, nor one that the engine only moves."""
    for play, result in zip(script.plays, chain(ending.plays, repeat(PlayResult())), strict=False):
        too_late = ending.outcome.end is not None and play.tick > ending.outcome.end
        reason = ENDED if too_late else result.refused or result.would_refuse
        if reason and (recorded.end is None or play.tick <= recorded.end):
            yield RefusedPlay(play.tick, play.side, play.card, reason)


Batch = list[tuple[Script, Settings, Outcome]]
Results = list[tuple[Ending, tuple[RefusedPlay, ...]]]


def _play_batch(job: tuple[RequiredEngine, Batch]) -> Results:
    results = []
    for script, settings, recorded in job[1]:
        ending = play_to_end(engine_for(job[0]), script, settings, recorded)
        results.append((replace(ending, plays=()), tuple(_refusals(script, recorded, ending))))
    return results


class Listing:
    """A corpus's battles as they are prepared: each once, and under a name of its own."""

    def __init__(self, harness: Harness, chosen: Sequence[Chosen], taken: Collection[str] = ()) -> None:
        self._harness, self._chosen, self._names = harness, chosen, set(taken)
        self.count = sum(len(one.places) for one in chosen)
        self.battles: list[OutcomeBattle] = []
        self.duplicates: dict[str, str] = {}

    def fill(self) -> Iterator[Prepared]:
        """Gives those that are to be played, and lists all."""
        first: dict[str | None, str] = {}
        found = ((c.source, one) for c in self._chosen for one in prepared(self._harness.setup, c))
        for source, one in self._harness.progress(found, self.count, "Outcomes") if self.count else ():
            battle = one.battle
            while battle.name in self._names:
                battle.name = f"{source.name}/{battle.name}"
            self._names.add(battle.name)
            same = first.setdefault(battle.recording_digest, battle.name)
            if battle.recording_digest and same != battle.name:
                self.duplicates[battle.name] = same
                continue
            self.battles.append(battle)
            if one.script:
                yield one

    def unplayed(self) -> list[OutcomeBattle]:
        """All of them, with none played."""
        for _ in self.fill():
            pass
        return self.battles

    def play(self) -> list[OutcomeBattle]:
        """Each batch is cached as it comes, so interrupted work resumes. An engine that is not built in plays all."""
        harness, due = self._harness, self.fill()
        size = min(self.count // BATCHES + 1, LARGEST_BATCH)

        def jobs() -> Iterator[tuple[tuple[str, list[OutcomeBattle]], tuple[RequiredEngine, Batch]]]:
            while group := list(islice(due, size)):
                battles = [one.battle for one in group]
                batch = [
                    (one.script, one.settings, one.battle.outcome.recorded) for one in group if one.script
                ]
                key = "" if harness.engine.opaque else Cache.key("outcomes", harness.engine.cache_name, batch)
                if key and (kept := harness.cache.get(key, Results)):
                    _enter(battles, kept)
                    harness.from_cache += len(battles)
                else:
                    yield (key, battles), (harness.required_engine, batch)

        for (key, battles), results in harness.executor().map(_play_batch, jobs()) if self.count else ():
            if isinstance(results, Lost):
                results = [(Ending(failure=breakdown(0, results.reason, "")), ())] * len(battles)
            _enter(battles, results)
            if key and not any(battle.failure for battle in battles):
                harness.cache.put(key, results)
        return self.battles


def _enter(battles: Sequence[OutcomeBattle], results: Results) -> None:
    for battle, (ending, refused) in zip(battles, results, strict=True):
        battle.outcome = OutcomePair(battle.outcome.recorded, ending.outcome)
        battle.refused, battle.judges_plays, battle.failure = refused, ending.judges_plays, ending.failure
        if ending.stop:
            battle.status, battle.reason = "unplayed", ending.stop


def totals(setup: Setup, battles: Sequence[OutcomeBattle]) -> list[OutcomeTotals]:
    cards = setup.cards(Provenance()).cards.values()
    with_forms = {card.name for card in cards if card.ids.keys() - {"base"}}
    return [scoring.totals(name, row, with_forms) for name, row in scoring.by_row(battles).items()]


def with_frames(harness: Harness, battle: OutcomeBattle, chosen: Sequence[Chosen]) -> tuple[Script, Played]:
    """Plays a saved run's battle again, on every tick. It must come out as it did then."""
    found = (one for source in chosen for one in prepared(harness.setup, source))
    one = next((one for one in found if one.battle.recording_digest == battle.recording_digest), None)
    engine, recorded = harness.engine, battle.outcome.recorded
    changed = ParityError(
        f"the engine or the recording of {battle.name} has changed since the run; run it again"
    )
    if one is None or one.script is None:
        raise changed
    if play_to_end(engine, one.script, one.settings, recorded).outcome != battle.outcome.engine:
        raise changed
    last = battle.outcome.engine.end or last_tick(recorded)
    return one.script.until(last), engine.attempt(one.script, one.settings, np.arange(last + 1))
