"""Compares two runs on the same recorded unit-ticks.

Headline figures may not be subtracted: an engine's extra units enlarge the denominator, and one that
loads more cards plays longer prefixes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from msgspec import Struct, structs

from parity.comparison import ranking
from parity.comparison.fault_changes import FaultChange, RunFaults, fault_changes
from parity.comparison.naming import name_of
from parity.comparison.outcomes import OutcomeChange, compare_outcomes
from parity.comparison.ranking import NO_GAIN, Gain, columns_given
from parity.diagnosis.divergence import score_with_causes
from parity.execution.runs import rows_file
from parity.execution.runs.saved import SavedRun
from parity.model.errors import ParityError
from parity.model.findings import LocalError
from parity.model.results import Battle, Counts, Pairing, Run, Score, Signature, Tally, add_counts
from parity.model.script import Origin
from parity.scoring.columns import COUNT_NAMES, WITHHELD
from parity.scoring.horizon import HORIZON_COUNTS
from parity.scoring.score import Paired
from parity.scoring.sets import is_at_the_bar, set_names

Verdict = Literal["same", "better", "worse", "mixed", "newly exact", "newly broken"]
UP: set[Verdict] = {"better", "newly exact"}
DOWN: set[Verdict] = {"worse", "newly broken"}
SAMPLES, SEED = 10_000, 0
BATCH = 100  # samples held at once, each with a weight for every battle
FEWEST_FOR_INTERVAL = 5  # battles


class BattleChange(Struct):
    name: str
    origin: Origin
    until: int
    verdict: Verdict
    a: Counts  # with towers
    b: Counts
    no_towers: tuple[Counts, Counts]
    divergence: tuple[int | None, int | None]
    script_changed: bool
    failure: tuple[int | None, int | None]  # the tick on which each engine failed
    gain: Gain
    local_error: tuple[LocalError, LocalError] | None  # None unless both runs have one, of the same rows
    not_corrected: str | None  # why they have not, though one was diagnosed


class SetChange(Struct):
    """The common battles of one set."""

    name: str
    battles: int
    up: int
    down: int
    at_the_bar: tuple[int, int]
    local_error: tuple[LocalError, LocalError] | None
    verdict: Verdict


class PopulationChange(Struct):
    """The common battles of one origin and client, without towers."""

    origin: Origin
    client: str | None
    battles: int
    a: Counts
    b: Counts
    interval: tuple[float, float] | None  # 95%, of the change in the share within 250, in points
    cards: dict[str, tuple[Counts, Counts]]
    verdict: Verdict
    gain: Gain
    local_error: tuple[LocalError, LocalError] | None
    diagnosed: int  # the battles that `local_error` and `faults` are of
    faults: list[FaultChange]
    sets: list[SetChange]


class Outside(Struct):
    """What only one of the runs scored."""

    name: str
    run: Literal["a", "b"]
    after: int | None  # the common part's end, if it has one
    until: int
    recorded: int  # unit-ticks without towers
    reason: str | None


class Comparison(Struct):
    pairing: Pairing
    a: Signature
    b: Signature
    names: tuple[str, str]  # by what differs between the runs
    changed: bool
    populations: list[PopulationChange]
    battles: list[BattleChange]
    columns_left_out: list[str]  # those that only one engine gives
    outside: list[Outside]
    signature_changes: dict[str, tuple[Any, Any]]
    outcomes: list[OutcomeChange] = []  # of the battles with an outcome alone


@dataclass(frozen=True)
class _Common:
    """The part of one battle that both runs scored."""

    battles: tuple[Battle, Battle]
    set: str
    change: BattleChange
    tallies: tuple[Tally, Tally]
    cut_short: bool  # whether B plays less of it than A, or gives fewer columns


def _up_to(run: SavedRun, battle: Battle, until: int, columns: frozenset[str]) -> Score:
    """An engine that withholds a column cannot be wrong in it, so only those that both runs give count."""
    unshared = columns_given(battle) - columns
    has_every_count = battle.counts["life"].all.keys() >= {*COUNT_NAMES, *HORIZON_COUNTS}
    if battle.until == until and not unshared and has_every_count and battle.forfeits is not None:
        return battle
    life = run.pairs(battle).life
    engine = life.engine.without(unshared)
    paired = Paired.of(run.script(battle), life.truth.until(until), engine.until(until))
    plays = [play for play in battle.plays if play.tick <= until]
    failure = battle.failure if battle.failure and battle.failure.tick <= until else None
    return score_with_causes(paired, plays, battle.engine_end, failure=failure)


def _verdict(a: Counts, b: Counts, gain: Gain, fails_later: bool) -> Verdict:
    if fails_later:  # failing sheds an engine's extra units and mistakes, which is no gain
        return "better"
    if structs.replace(gain, consequences=0) != NO_GAIN:
        return "better" if gain > NO_GAIN else "worse"
    signs = {int(np.sign(change)) for change in (gain.consequences, b["within_250"] - a["within_250"])} - {0}
    if not signs:
        # A run from before a column was read has none of it recorded, and so none withheld.
        return "same" if all(a[name] == b[name] for name in a.keys() - WITHHELD.values()) else "mixed"
    return "mixed" if len(signs) > 1 else "better" if 1 in signs else "worse"


def _cut(run: SavedRun, battle: Battle, until: int) -> Battle:
    """With the local error of its rows up to a tick."""
    error = battle.local_error and rows_file.local_error(run.corrected_rows(battle), until)
    return structs.replace(battle, until=until, local_error=error)


def _why_no_error(a: Battle, b: Battle) -> str | None:
    if a.mistakes is None and b.mistakes is None:
        return None
    if why := a.not_corrected or b.not_corrected:
        return why
    if a.local_error and b.local_error:
        return "the runs do not cover the same ticks and columns"
    return f"{'B' if a.local_error else 'A'} has none; `parity diagnose` gives one, on an engine that can be corrected"


def _local_error(battles: Sequence[_Common]) -> tuple[LocalError, LocalError] | None:
    known = [battle.change.local_error for battle in battles if battle.change.local_error]
    before, after = (sum((errors[k] for errors in known), LocalError()) for k in (0, 1))
    return (before, after) if known else None


def _common(
    runs: tuple[SavedRun, SavedRun], first: Battle, second: Battle, pairing: Pairing, set_name: str
) -> _Common:
    until, columns = min(first.until or 0, second.until or 0), columns_given(first) & columns_given(second)
    a, b = _up_to(runs[0], first, until, columns), _up_to(runs[1], second, until, columns)
    x, y = a.counts[pairing], b.counts[pairing]
    errors = ranking.common_errors(first, second)
    if first.until != second.until:
        errors = ranking.common_errors(_cut(runs[0], first, until), _cut(runs[1], second, until))
    before = ranking.standing(a, pairing, errors[0] if errors else None)
    after = ranking.standing(b, pairing, errors[1] if errors else None)
    gain = ranking.gain(before, after)
    verdict = _verdict(x.all, y.all, gain, after.reached > before.reached)
    exact = [counts["agree"] == counts["unit_ticks"] for counts in (x.all, y.all)]
    if exact[0] != exact[1]:
        verdict = "newly exact" if exact[1] else "newly broken"
    began, then = (part.first_divergence.tick if part.first_divergence else None for part in (a, b))
    failed, fails = (battle.failure.tick if battle.failure else None for battle in (first, second))
    change = BattleChange(
        name=second.name,
        origin=second.origin,
        until=until,
        verdict=verdict,
        a=x.all,
        b=y.all,
        no_towers=(x.no_towers, y.no_towers),
        divergence=(began, then),
        script_changed=first.script_digest != second.script_digest,
        failure=(failed, fails),
        gain=gain,
        local_error=errors,
        not_corrected=None if errors else _why_no_error(first, second),
    )
    cut_short = until != first.until or columns != columns_given(first)
    return _Common((first, second), set_name, change, (x, y), cut_short)


def _overall(battles: Sequence[_Common], dropped: bool) -> Verdict:
    """A run that leaves out part of what the other played is never called better than it."""
    gain = ranking.total(battle.change.gain for battle in battles)
    cut_short = dropped or any(battle.cut_short for battle in battles)
    verdicts = {battle.change.verdict for battle in battles} - {"same"}
    better, worse = verdicts & UP, verdicts & DOWN
    if not verdicts:
        return "same"
    if worse and (gain < NO_GAIN or not better):
        return "worse"
    return "better" if better and (gain > NO_GAIN or not worse) and not cut_short else "mixed"


def _interval(tallies: Sequence[tuple[Tally, Tally]]) -> tuple[float, float] | None:
    """A seeded paired bootstrap over battles: the ticks of one battle are not independent."""
    gain = np.array([b.no_towers["within_250"] - a.no_towers["within_250"] for a, b in tallies])
    recorded = np.array([a.no_towers["recorded"] for a, _ in tallies])
    if len(gain) < FEWEST_FOR_INTERVAL:
        return None
    rng, even = np.random.default_rng(SEED), np.full(len(gain), 1 / len(gain))
    batches = (rng.multinomial(len(gain), even, BATCH) for _ in range(SAMPLES // BATCH))
    changes = [100 * (weights @ gain) / np.maximum(weights @ recorded, 1) for weights in batches]
    low, high = np.percentile(changes, [2.5, 97.5])
    return float(low), float(high)


def _set(name: str, battles: Sequence[_Common], dropped: bool) -> SetChange:
    before, after = (sum(is_at_the_bar(battle.tallies[k]) for battle in battles) for k in (0, 1))
    return SetChange(
        name=name,
        battles=len(battles),
        up=sum(battle.change.verdict in UP for battle in battles),
        down=sum(battle.change.verdict in DOWN for battle in battles),
        at_the_bar=(before, after),
        local_error=_local_error(battles),
        verdict=_overall(battles, dropped),
    )


def _population(
    runs: tuple[SavedRun, SavedRun], battles: Sequence[_Common], dropped: Collection[str]
) -> PopulationChange:
    """`dropped` are the sets in which B does not play a battle that A plays."""
    tallies = [battle.tallies for battle in battles]
    known = [battle.battles for battle in battles if battle.change.local_error]
    whole = [pair for pair in known if ranking.measured_error(pair[1]) and pair[0].until == pair[1].until]
    cards = sorted({card for pair in tallies for tally in pair for card in tally.cards})

    def total(which: int, card: str | None) -> Counts:
        return dict(
            add_counts(pair[which].cards.get(card, {}) if card else pair[which].no_towers for pair in tallies)
        )

    return PopulationChange(
        origin=battles[0].change.origin,
        client=battles[0].battles[0].client,
        battles=len(battles),
        a=total(0, None),
        b=total(1, None),
        interval=_interval(tallies),
        cards={card: (total(0, card), total(1, card)) for card in cards},
        verdict=_overall(battles, bool(dropped)),
        gain=ranking.total(battle.change.gain for battle in battles),
        local_error=_local_error(battles),
        diagnosed=len(known),
        faults=fault_changes(*(RunFaults(runs[k].run.faults, [pair[k] for pair in whole]) for k in (0, 1))),
        sets=[
            _set(name, [battle for battle in battles if battle.set == name], name in dropped)
            for name in sorted({battle.set for battle in battles})
        ],
    )


def _outside(
    label: Literal["a", "b"], run: Run, other: Run, common: dict[str | None, BattleChange]
) -> Iterator[Outside]:
    reasons = {battle.recording_digest: battle.reason for battle in other.battles}
    for battle in run.scored():
        part = common.get(battle.recording_digest)
        after, shared = (part.until, part.no_towers[0]["recorded"]) if part else (None, 0)
        if battle.until is not None and battle.until != after:
            recorded = battle.counts["tick"].no_towers["recorded"] - shared
            reason = reasons.get(battle.recording_digest, "not in the other run")
            yield Outside(battle.name, label, after, battle.until, recorded, reason)


def _nothing_in_common(a: Run, b: Run) -> ParityError:
    first, second = ({battle.recording_digest for battle in run.every_battle()} - {None} for run in (a, b))
    why = "they share no recording"
    if first & second:
        why = f"they share {len(first & second)} recordings, but none was scored in both"
    return ParityError(f"the runs have nothing in common to compare: {why}")


def compare(a: SavedRun, b: SavedRun, pairing: Pairing | None = None) -> Comparison:
    pairing = pairing or (a.run.pairing if a.run.pairing == b.run.pairing else "tick")
    scored_in_b = {battle.recording_digest: battle for battle in b.run.scored()}
    unplayed_in_b = {battle.recording_digest for battle in b.run.battles if not battle.scored}
    changes: dict[str | None, BattleChange] = {}  # by the recording's digest
    unshared: set[str] = set()
    populations: dict[tuple[str, str], list[_Common]] = defaultdict(list)
    dropped: dict[tuple[str, str], set[str]] = defaultdict(set)
    for first, set_name in zip(a.run.scored(), set_names(a.run.scored()), strict=True):
        population = first.origin, first.client or ""
        if second := scored_in_b.get(first.recording_digest):
            part = _common((a, b), first, second, pairing, set_name)
            changes[first.recording_digest] = part.change
            unshared |= columns_given(first) ^ columns_given(second)
            populations[population].append(part)
        elif first.recording_digest in unplayed_in_b:
            dropped[population].add(set_name)
    outcomes = compare_outcomes(a.run, b.run)
    if not changes and not outcomes:
        raise _nothing_in_common(a.run, b.run)
    old, new = structs.asdict(a.run.signature), structs.asdict(b.run.signature)
    return Comparison(
        pairing=pairing,
        a=a.run.signature,
        b=b.run.signature,
        names=(name_of(a, b), name_of(b, a)),
        changed=any(change.verdict != "same" for change in changes.values())
        or any(row.verdict != "same" for row in outcomes),
        populations=[_population((a, b), populations[key], dropped[key]) for key in sorted(populations)],
        battles=list(changes.values()),
        columns_left_out=sorted(unshared),
        outside=[*_outside("b", b.run, a.run, changes), *_outside("a", a.run, b.run, changes)],
        signature_changes={key: (old[key], new[key]) for key in old if old[key] != new[key]},
        outcomes=outcomes,
    )
