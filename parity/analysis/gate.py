"""The check of a run against a baseline. No gain makes up for a loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct

from parity.analysis.baseline import FIGURES, NOTHING, Baseline, Line, line_of, verdicts_of
from parity.analysis.shortfalls import EXTRA, HELD, UnitTicks, shortfalls
from parity.execution.options import assignment
from parity.execution.saved import SavedRun
from parity.model.privacy import shareable
from parity.model.results import Battle
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.script import Settings
from parity.scoring.metrics import Verdicts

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


@dataclass(frozen=True)
class _Change:
    gain: bool
    card: str
    count: str
    unit_ticks: int
    tick: int | None  # the first of them, where that is known


def _unit_tick_changes(old: Line, verdicts: Verdicts) -> Iterator[_Change]:
    ticks, now = verdicts.pairs.truth.ticks, shortfalls(verdicts)
    for count in (count for count in now if count in old.wrong):
        for card in sorted(old.wrong[count].keys() | now[count].keys()):
            before = UnitTicks.of(ticks, old.wrong[count].get(card, []))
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


def _changes(
    old: Line, battle: Battle, run: SavedRun, scored: Sequence[str]
) -> Iterator[tuple[bool, Finding]]:
    """Each change in one battle, and whether it is a gain, in the columns that the baseline knows."""
    verdicts = verdicts_of(run, battle, scored)
    new = line_of(battle, run.run.pairing, verdicts)
    if old.wrong:
        changes = list(_unit_tick_changes(old, verdicts))
        for count in (count for count in HELD if (count in old.wrong) != (count in new.wrong)):
            verb = "now gives" if count in new.wrong else "no longer gives"
            yield count in new.wrong, Finding(battle.name, None, None, f"the engine {verb} {HELD[count][0]}")
    else:
        changes = list(_total_changes(old, new, verdicts))
        # With position and hp as they were, only a target or a route can have come to agree.
        if {(c.gain, c.count) for c in changes} == {(True, "agree")} and not {"target", "path_n"} & {
            *new.wrong
        }:
            yield False, Finding(battle.name, None, None, "the engine no longer gives target and path_n")
            changes = []
    for gain in (False, True):
        yield from ((gain, finding) for finding in _by_card(battle.name, changes, gain))
    if old.diverges != new.diverges:
        yield _divergence(old, new, battle)
    if battle.limit == "option":
        yield True, Finding(battle.name, None, None, f"plays further: {battle.reason}")


def _not_played(old: Line, battle: Battle | None, namesake: Battle | None) -> Finding:
    twin = battle or namesake
    why = (twin.reason or "its recording has changed") if twin else "its recording is gone"
    tick = battle.until + 1 if battle and battle.until is not None else None
    card = next((play.card for play in battle.plays if play.tick == tick), None) if battle else None
    return Finding(old.name, card, tick, f"is no longer played to tick {old.until}: {why}")


def _listed(settings: Settings) -> str:
    return ", ".join(assignment(*item) for item in settings.items()) or "the defaults"


def _notes(baseline: Baseline, run: SavedRun) -> Iterator[str]:
    settings = shareable(run.run.signature.overrides)
    if baseline.settings is None:
        yield (
            "the baseline holds each card's totals alone, not its settings, columns or unit-ticks; "
            "`parity check --update` writes them all"
        )
    elif baseline.settings != settings:
        yield f"the baseline was written under {_listed(baseline.settings)}, and this run is under {_listed(settings)}"
    for name, scoring in OPTIONAL_SCORED.items():
        if name not in baseline.scored and any(
            b.counts["life"].all.get(scoring.over) for b in run.run.scored()
        ):
            yield f"{name} is n/a, as the baseline is older than that column; `parity check --update` adds it"


def check(baseline: Baseline, run: SavedRun, strict: bool) -> Check:
    """The run must have been scored under the baseline's pairing, and no further than its ticks."""
    battles = run.run.battles
    now = {battle.recording_digest: battle for battle in battles if battle.recording_digest}
    named = {battle.name: battle for battle in battles}
    held = {line.digest for line in baseline.lines}
    losses = [
        Finding(b.name, None, b.failure.tick, f"fails: {b.failure.reason}") for b in battles if b.failure
    ]
    gains: list[Finding] = []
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
            for gain, finding in _changes(old, battle, run, baseline.scored):
                finding.what += "; its script has changed" * (old.script != battle.script_digest)
                (gains if gain else losses).append(finding)
    for battle in (b for digest, b in now.items() if digest not in held and not b.failure):
        if battle.scored:
            gains.append(Finding(battle.name, None, None, "is not in the baseline"))
        else:
            notes.append(f"{battle.name} is not in the baseline, and is {battle.status}: {battle.reason}")
    unreadable = [Finding(b.name, None, None, b.reason or "") for b in battles if b.status == "invalid"]
    passed = not losses and not unreadable and not (strict and gains)
    return Check(passed, len(baseline.lines), losses, gains, unreadable, notes)
