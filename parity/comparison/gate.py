"""The check of a run against a baseline.

No gain makes up for a loss, but for a fall of the local error with no new fault: what that battle loses in its free
replay is then chance, and is listed as a consequence.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from parity.comparison.baseline import (
    FIGURES,
    NOTHING,
    Baseline,
    JudgedBattle,
    Line,
    engines_mistakes,
    fault_name,
    verdicts_of,
)
from parity.comparison.ranking import fall
from parity.comparison.shortfalls import EXTRA, HELD, UnitTicks, shortfalls
from parity.execution.options import assignment
from parity.execution.runs.saved import SavedRun
from parity.model.findings import Mistake
from parity.model.privacy import shareable
from parity.model.results import Battle
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.script import Settings
from parity.scoring.forfeits import gives_up
from parity.scoring.horizon import Horizon, horizon_counts, same_birth
from parity.scoring.metrics import Verdicts
from parity.scoring.pairing import Pairs
from parity.storage.cache import Cache

Kind = Literal["loss", "gain", "consequence"]

NO_LOCAL_ERROR = (
    "only a fall of the local error excuses a loss, and the baseline holds none; "
    "`parity check --update` writes it, for an engine that can be corrected"
)
WORDS = {
    "exact": "exact",
    "within_250": "within-250",
    **{scoring.count: scoring.adjective for scoring in OPTIONAL_SCORED.values()},
    EXTRA: "extra",
    "agree": "agreeing",
}


class Finding(Struct):
    battle: str
    card: str | None
    tick: int | None
    what: str


class Check(Struct):
    passed: bool
    battles: int
    losses: list[Finding]
    gains: list[Finding]
    unreadable: list[Finding]
    notes: list[str]
    from_cache: int = 0  # how many battles were not played again
    consequences: list[Finding] = []  # lost where the local error fell; they pass


@dataclass(frozen=True)
class _Change:
    gain: bool
    card: str
    count: str
    unit_ticks: int
    tick: int | None  # the first of them, where that is known


def _unit_tick_changes(old: Line, verdicts: Verdicts) -> Iterator[_Change]:
    ticks, now = verdicts.pairs.truth.ticks, shortfalls(verdicts)
    wrong = old.wrong()
    for count in (count for count in now if count in wrong):
        for card in sorted(wrong[count].keys() | now[count].keys()):
            before = UnitTicks.of(ticks, wrong[count].get(card, []))
            after = now[count].get(card, UnitTicks.of(ticks, []))
            for gain, changed in ((False, after - before), (True, before - after)):
                if changed:
                    yield _Change(gain, card, count, len(changed), changed.first_tick())


def _total_changes(old: Line, new: Line, verdicts: Verdicts) -> Iterator[_Change]:
    """For a line with totals alone. They tell the tick only of a card that was never wrong before."""
    now = shortfalls(verdicts)
    for card in sorted(old.cards | new.cards):
        for count, before, after in zip(
            FIGURES, old.cards.get(card, NOTHING), new.cards.get(card, NOTHING), strict=True
        ):
            lost = after - before if count == EXTRA else before - after
            wrong = now.get(count, {}).get(card)
            if lost:
                tick = wrong.first_tick() if wrong and len(wrong) == lost else None
                yield _Change(lost < 0, card, count, abs(lost), tick)


def _by_card(battle: str, changes: list[_Change], gain: bool) -> list[Finding]:
    """One finding for each card, the earliest first."""
    cards: dict[str, list[_Change]] = {}
    for change in changes:
        if change.gain == gain:
            cards.setdefault(change.card, []).append(change)
    findings = []
    for card, own in cards.items():
        amounts: dict[str, list[str]] = {}
        for c in own:
            verb = "gains" if gain != (c.count == EXTRA) else "loses"
            amounts.setdefault(verb, []).append(f"{c.unit_ticks:,} {WORDS[c.count]}")
        what = " and ".join(f"{verb} {', '.join(parts)} unit-ticks" for verb, parts in amounts.items())
        tick = min((c.tick for c in own if c.tick is not None), default=None)
        findings.append(Finding(battle, card, tick, what))
    return sorted(findings, key=lambda finding: (finding.tick is None, finding.tick))


def _divergence(old: Line, new: Line, battle: Battle) -> tuple[bool, Finding]:
    later = new.diverges is None or (old.diverges is not None and new.diverges > old.diverges)
    was = "never diverged" if old.diverges is None else f"diverged on tick {old.diverges}"
    what = "no longer diverges" if new.diverges is None else f"diverges {'later' if later else 'earlier'}"
    card = battle.first_divergence.card if battle.first_divergence else None
    return later, Finding(battle.name, card, new.diverges, f"{what}; it {was}")


def _horizon(old: Line, battle: Battle, pairs: Pairs) -> tuple[Kind, Finding] | None:
    """How the horizon moved, in the columns that the line holds. None if it did not, or that is not known."""
    if old.horizon is None:
        return None
    held = [HELD[count][0] for count in HELD if count in old.shortfalls]
    life = verdicts_of(pairs, battle, ["y", *held])
    new = Horizon.of(horizon_counts(life, battle.plays, battle.engine_end)[0])
    assert new
    tick = None if new.exact_battles else new.ticks
    was = f"it ended on tick {old.horizon}" if old.horizon <= pairs.truth.ticks[-1] else "it was exact"
    if new.ticks < old.horizon:
        return "loss", Finding(battle.name, None, tick, f"has a shorter horizon; {was}")
    if new.ticks == old.horizon or same_birth((old.horizon, old.due or old.horizon), (new.ticks, new.due)):
        return None
    what = "is now exact" if new.exact_battles else "has a longer horizon"
    return "gain", Finding(battle.name, None, tick, f"{what}; {was}")


def _local_changes(old: Line, battle: Battle, known: Collection[str]) -> Iterator[tuple[Kind, Finding]]:
    """How a diagnosed battle's local error moved. A fault that is not `known` to the baseline is a loss."""
    before, after = old.local_error, battle.local_error
    if not (before and after and (fell := fall(before, after))):
        return
    what = f"its local error {'falls' if fell > 0 else 'rises'} from {before.mean:.4f} to {after.mean:.4f}"
    yield "gain" if fell > 0 else "loss", Finding(battle.name, None, None, what)
    new: dict[str, Mistake] = {}
    for mistake in engines_mistakes(battle):
        if not any(fault_name(card, mistake) in known for card in (mistake.card, *mistake.suspects)):
            new.setdefault(fault_name(mistake.card, mistake), mistake)
    for mistake in new.values():
        yield "loss", Finding(battle.name, mistake.card, mistake.tick, f"has a new fault: {mistake.summary}")


def _changes(
    old: Line,
    battle: Battle,
    run: SavedRun,
    scored: Sequence[str],
    cache: Cache | None,
    local: Sequence[tuple[Kind, Finding]],
) -> Iterator[tuple[Kind, Finding]]:
    """Each change in one battle, in the columns that the baseline knows. `local` is from `_local_changes`."""
    if battle.limit == "option":
        yield "gain", Finding(battle.name, None, None, f"plays further: {battle.reason}")
    judged = JudgedBattle(run, battle, scored)
    new = judged.line(cache)
    if new.free_replay() == old.free_replay():
        return
    paired, verdicts = judged.paired, judged.verdicts
    withheld = []
    if old.shortfalls:
        changes = list(_unit_tick_changes(old, verdicts))
        for count, (column, _) in HELD.items():
            if count in old.shortfalls and count not in new.shortfalls:
                withheld.append(column)
            elif count in new.shortfalls and count not in old.shortfalls:
                yield "gain", Finding(battle.name, None, None, f"the engine now gives {column}")
    else:
        changes = list(_total_changes(old, new, verdicts))
        # With position and hp as they were, only a target or a route can have come to agree.
        only_agree = {(change.gain, change.count) for change in changes} == {(True, "agree")}
        if only_agree and not new.shortfalls.keys() & {"target", "path_n"}:
            withheld, changes = ["target and path_n"], []
    for column in withheld:
        yield "loss", Finding(battle.name, None, None, f"the engine no longer gives {column}")
    moved = None if withheld else _horizon(old, battle, paired.life)
    forfeits = gives_up(old.forfeits, new.forfeits)
    if forfeits:
        what = "ends the battle early, or leaves out the units of plays"
        yield "loss", Finding(battle.name, None, battle.engine_end, what)
    # A local error is lower for each column and each tick that the engine has begun to give.
    like_for_like = old.shortfalls.keys() == new.shortfalls.keys() and battle.limit != "option"
    local = local if like_for_like else []
    yield from local
    lost: Kind = "consequence" if {kind for kind, _ in local} == {"gain"} and not forfeits else "loss"
    yield from ((lost, finding) for finding in _by_card(battle.name, changes, gain=False))
    # The recording is the same, so another value means that the engine plays that card otherwise.
    for play, was in old.settled.items():
        if new.settled.get(play, was) != was:
            what = f"{play} is settled on {new.settled[play]}; it was settled on {was}"
            yield lost, Finding(battle.name, None, None, what)
    if old.unobserved is not None and (more := (new.unobserved or 0) - old.unobserved):
        what = f"has {abs(more):,} {'more' if more > 0 else 'fewer'} unit-ticks where the recorder may have lost a unit"
        yield lost if more > 0 else "gain", Finding(battle.name, None, None, what)
    if moved:
        yield moved
    yield from (("gain", finding) for finding in _by_card(battle.name, changes, gain=True))
    if old.diverges != new.diverges:
        later, finding = _divergence(old, new, battle)
        yield "gain" if later else lost, finding


def _not_played(old: Line, battle: Battle | None, namesake: Battle | None) -> Finding:
    twin = battle or namesake
    otherwise = (
        "this release reads its recording otherwise, or the file has changed; "
        "`parity check --update` holds it as it reads now"
    )
    why = (twin.reason or otherwise) if twin else "its recording is gone"
    tick = battle.until + 1 if battle and battle.until is not None else None
    card = next((play.card for play in battle.plays if play.tick == tick), None) if battle else None
    return Finding(old.name, card, tick, f"is no longer played to tick {old.until}: {why}")


def _listed(settings: Settings) -> str:
    return ", ".join(assignment(*item) for item in settings.items()) or "the defaults"


def _notes(baseline: Baseline, run: SavedRun) -> Iterator[str]:
    settings = shareable(run.run.signature.overrides)
    if not any(line.shortfalls for line in baseline.lines):
        yield (
            "the baseline holds each card's totals alone, not its horizons, settings, columns or unit-ticks; "
            "`parity check --update` writes them all"
        )
    if baseline.settings is not None and baseline.settings != settings:
        yield f"the baseline was written under {_listed(baseline.settings)}, and this run is under {_listed(settings)}"
    for name, scoring in OPTIONAL_SCORED.items():
        if name not in baseline.scored and any(
            b.counts["life"].all.get(scoring.over) for b in run.run.scored()
        ):
            yield f"{name} is n/a, as the baseline is older than that column; `parity check --update` adds it"


def to_diagnose(baseline: Baseline, run: SavedRun, cache: Cache) -> list[str]:
    """The battles whose free replay has changed, and whose line has a local error to hold theirs against."""
    lines = {line.digest: line for line in baseline.lines if line.local_error}
    return [
        battle.name
        for battle in run.run.scored()
        if (old := lines.get(battle.recording_digest or ""))
        and not battle.failure
        and JudgedBattle(run, battle, baseline.scored).line(cache) != old.free_replay()
    ]


def check(
    baseline: Baseline,
    run: SavedRun,
    strict: bool,
    cache: Cache | None = None,
    diagnosed: Sequence[Battle] = (),
) -> Check:
    """The run must have been scored under the baseline's pairing, and no further than its ticks.

    `diagnosed` are the battles that `to_diagnose` names, with their mistakes.
    """
    corrected = {battle.recording_digest: battle for battle in diagnosed}
    known = {fault for line in baseline.lines for fault in line.faults}
    battles = run.run.battles
    now = {battle.recording_digest: battle for battle in battles if battle.recording_digest}
    named = {battle.name: battle for battle in battles}
    held = {line.digest for line in baseline.lines}
    losses = [
        Finding(b.name, None, b.failure.tick, f"fails: {b.failure.reason}") for b in battles if b.failure
    ]
    gains: list[Finding] = []
    found: dict[Kind, list[Finding]] = {"loss": losses, "gain": gains, "consequence": []}
    notes = list(_notes(baseline, run))
    for old in baseline.lines:
        battle, kept = now.get(old.digest), named.get(run.run.duplicates.get(old.name, ""))
        if battle is None and kept and kept.recording_digest in held:
            notes.append(f"{old.name} repeats {kept.name}, and is held once")
        elif battle and battle.failure:
            continue
        elif battle is None or battle.until is None or battle.until < old.until:
            losses.append(_not_played(old, battle, named.get(old.name)))
        else:
            local = list(_local_changes(old, corrected.get(old.digest, battle), known))
            for kind, finding in _changes(old, battle, run, baseline.scored, cache, local):
                finding.what += "; its script has changed" * (old.script != battle.script_digest)
                found[kind].append(finding)
    for battle in (b for digest, b in now.items() if digest not in held and not b.failure):
        if battle.scored:
            gains.append(Finding(battle.name, None, None, "is not in the baseline"))
        else:
            notes.append(f"{battle.name} is not in the baseline, and is {battle.status}: {battle.reason}")
    if losses and not any(line.local_error for line in baseline.lines):
        notes.append(NO_LOCAL_ERROR)
    unreadable = [Finding(b.name, None, None, b.reason or "") for b in battles if b.status == "invalid"]
    passed = not losses and not unreadable and not (strict and gains)
    return Check(
        passed, len(baseline.lines), losses, gains, unreadable, notes, consequences=found["consequence"]
    )
