"""The check of a run against a baseline.

No gain makes up for a loss, with one exception. Where a battle's local error falls and it has no new fault, what its
free replay loses is chance. That is listed as a consequence, and passes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from parity.comparison.baseline import (
    FIGURES,
    Baseline,
    Line,
    engines_mistakes,
    fault_name,
    saved_line,
    verdicts_of,
)
from parity.comparison.outcomes import check_outcomes
from parity.comparison.ranking import fall
from parity.comparison.shortfalls import EXTRA, HELD, only_in
from parity.execution.options import assignment
from parity.execution.runs.saved import SavedRun
from parity.model.findings import Mistake
from parity.model.privacy import shareable
from parity.model.results import Battle, Run
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.script import Settings
from parity.model.table import Ints
from parity.scoring.forfeits import gives_up
from parity.scoring.horizon import Horizon, horizon_counts, same_birth
from parity.scoring.pairing import Pairs
from parity.storage.cache import Cache

Kind = Literal["loss", "gain", "consequence"]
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
    consequences: list[Finding] = []  # lost where the local error fell, or more outcomes gain; they pass


class _Change(NamedTuple):
    kind: Kind
    what: str
    card: str | None = None
    tick: int | None = None


class _Moved(NamedTuple):
    """Unit-ticks of one card that have become right, or wrong, in one count."""

    better: bool
    card: str
    figure: str  # the count's name
    unit_ticks: int
    tick: int | None  # the first of them, where that is known


def to_diagnose(baseline: Baseline, run: SavedRun, cache: Cache) -> list[str]:
    """The battles whose free replay has changed, and whose line has a local error to hold theirs against."""
    lines = {line.digest: line for line in baseline.lines if line.local_error}
    return [
        battle.name
        for battle in run.run.scored()
        if (old := lines.get(battle.recording_digest or ""))
        and not battle.failure
        and saved_line(run, battle, baseline.scored, cache) != old.free_replay()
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
    battles = run.run.battles
    by_digest = {battle.recording_digest: battle for battle in battles if battle.recording_digest}
    by_name = {battle.name: battle for battle in battles}
    corrected = {battle.recording_digest: battle for battle in diagnosed}
    held = {line.digest for line in baseline.lines}
    known_faults = {fault for line in baseline.lines for fault in line.faults}
    losses = [
        Finding(b.name, None, b.failure.tick, f"fails: {b.failure.reason}") for b in battles if b.failure
    ]
    for b in diagnosed:  # its local error may have risen unseen
        if failure := b.failure or b.correction_failure:
            losses.append(Finding(b.name, None, failure.tick, f"fails when diagnosed: {failure.reason}"))
    gains: list[Finding] = []
    found: dict[Kind, list[Finding]] = {"loss": losses, "gain": gains, "consequence": []}
    notes = list(_notes(baseline, run.run))
    for old in baseline.lines:
        battle, kept = by_digest.get(old.digest), by_name.get(run.run.duplicates.get(old.name, ""))
        if battle is None and kept and kept.recording_digest in held:
            notes.append(f"{old.name} repeats {kept.name}, and is held once")
        elif battle is None or (not battle.failure and (battle.until is None or battle.until < old.until)):
            losses.append(_not_played(old, battle, by_name.get(old.name)))
        elif not battle.failure:
            new = saved_line(run, battle, baseline.scored, cache)
            local = list(_local_error(old, corrected.get(old.digest, battle), known_faults))
            remark = "" if old.script == new.script else "; its script has changed"
            for kind, what, card, tick in _changes(old, new, run, battle, local):
                found[kind].append(Finding(battle.name, card, tick, what + remark))
    for battle in (b for digest, b in by_digest.items() if digest not in held and not b.failure):
        if battle.scored:
            gains.append(Finding(battle.name, None, None, "is not in the baseline"))
        else:
            notes.append(f"{battle.name} is not in the baseline, and is {battle.status}: {battle.reason}")
    if losses and not any(line.local_error for line in baseline.lines):
        notes.append(
            "only a fall of the local error excuses a loss, and the baseline holds none; "
            "`parity check --update` writes it, for an engine that can be corrected"
        )
    for kind, name, what in check_outcomes(baseline.outcomes, run.run):
        found[kind].append(Finding(name, None, None, what))
    invalid = [battle for battle in run.run.every_battle() if battle.status == "invalid"]
    unreadable = [Finding(battle.name, None, None, battle.reason or "") for battle in invalid]
    passed = not losses and not unreadable and not (strict and gains)
    count = len(baseline.lines) + len(baseline.outcomes)
    return Check(passed, count, losses, gains, unreadable, notes, consequences=found["consequence"])


def _changes(old: Line, new: Line, run: SavedRun, battle: Battle, local: list[_Change]) -> Iterator[_Change]:
    """Each change in one battle, in the columns that the baseline knows. `local` is from `_local_error`."""
    if battle.limit == "option":
        yield _Change("gain", f"plays further: {battle.reason}")
    if new.free_replay() == old.free_replay():
        return
    pairs = run.pairs(battle).life
    moved = list((_moved if old.shortfalls else _moved_totals)(old, new, pairs.truth.ticks))
    withheld = _columns(old, but_for=new)
    if old.shortfalls:
        for column in _columns(new, but_for=old):
            yield _Change("gain", f"the engine now gives {column}")
    # With position and hp as they were, only a target or a route can have come to agree.
    elif {(one.better, one.figure) for one in moved} == {(True, "agree")} and not (
        new.shortfalls.keys() & {"target", "path_n"}
    ):
        withheld, moved = ["target and path_n"], []
    for column in withheld:
        yield _Change("loss", f"the engine no longer gives {column}")
    if forfeits := gives_up(old.forfeits, new.forfeits):
        yield _Change(
            "loss", "ends the battle early, or leaves out the units of plays", tick=battle.engine_end
        )
    # A local error is lower for each column and each tick that the engine has begun to give.
    if old.shortfalls.keys() != new.shortfalls.keys() or battle.limit == "option":
        local = []
    yield from local
    is_excused = {change.kind for change in local} == {"gain"} and not forfeits
    lost: Kind = "consequence" if is_excused else "loss"
    yield from _by_card([one for one in moved if not one.better], lost)
    yield from _allowances(old, new, lost)
    if not withheld:
        yield from _horizon(old, battle, pairs)
    yield from _by_card([one for one in moved if one.better], "gain")
    if old.diverges != new.diverges:
        yield _divergence(old, new, battle, lost)


def _columns(line: Line, but_for: Line) -> list[str]:
    """The columns that one line holds and another does not."""
    counts = line.shortfalls.keys() - but_for.shortfalls.keys()
    return [column for count, (column, _) in HELD.items() if count in counts]


def _moved(old: Line, new: Line, ticks: Ints) -> Iterator[_Moved]:
    was, now = old.wrong(), new.wrong()
    for count in (count for count in WORDS if count in was and count in now):
        for card in sorted(was[count] | now[count]):
            before, after = was[count].get(card, []), now[count].get(card, [])
            for better, own in (
                (False, only_in(after, before, ticks)),
                (True, only_in(before, after, ticks)),
            ):
                if len(own):
                    yield _Moved(better, card, count, len(own), int(own.min()))


def _moved_totals(old: Line, new: Line, ticks: Ints) -> Iterator[_Moved]:
    """For an old line with totals alone. They tell the tick only of a card that was never wrong before."""
    now, nothing = new.wrong(), (0,) * len(FIGURES)
    for card in sorted(old.cards | new.cards):
        figures = zip(FIGURES, old.cards.get(card, nothing), new.cards.get(card, nothing), strict=True)
        for count, before, after in figures:
            if lost := after - before if count == EXTRA else before - after:
                wrong = only_in(now.get(count, {}).get(card, []), [], ticks)
                yield _Moved(
                    lost < 0, card, count, abs(lost), int(wrong.min()) if len(wrong) == lost else None
                )


def _by_card(moved: list[_Moved], kind: Kind) -> list[_Change]:
    """One change for each card, the earliest first."""
    changes = []
    for card in dict.fromkeys(one.card for one in moved):
        own, amounts = [one for one in moved if one.card == card], defaultdict(list)
        for one in own:
            has_more = not one.better if one.figure == EXTRA else one.better
            amounts["gains" if has_more else "loses"].append(f"{one.unit_ticks:,} {WORDS[one.figure]}")
        what = " and ".join(f"{verb} {', '.join(parts)} unit-ticks" for verb, parts in amounts.items())
        tick = min((one.tick for one in own if one.tick is not None), default=None)
        changes.append(_Change(kind, what, card, tick))
    return sorted(changes, key=lambda change: (change.tick is None, change.tick))


def _allowances(old: Line, new: Line, lost: Kind) -> Iterator[_Change]:
    """The recording is the same, so an engine that takes other allowances from it plays otherwise."""
    for play, was in old.settled.items():
        if new.settled.get(play, was) != was:
            yield _Change(lost, f"{play} is settled on {new.settled[play]}; it was settled on {was}")
    if old.unobserved is not None and (more := (new.unobserved or 0) - old.unobserved):
        what = f"has {abs(more):,} {'more' if more > 0 else 'fewer'} unit-ticks where the recorder may have lost a unit"
        yield _Change(lost if more > 0 else "gain", what)


def _divergence(old: Line, new: Line, battle: Battle, lost: Kind) -> _Change:
    later = new.diverges is None or (old.diverges is not None and new.diverges > old.diverges)
    was = "never diverged" if old.diverges is None else f"diverged on tick {old.diverges}"
    what = "no longer diverges" if new.diverges is None else f"diverges {'later' if later else 'earlier'}"
    card = battle.first_divergence.card if battle.first_divergence else None
    return _Change("gain" if later else lost, f"{what}; it {was}", card, new.diverges)


def _horizon(old: Line, battle: Battle, pairs: Pairs) -> Iterator[_Change]:
    """How the horizon moved, in the columns that the line holds."""
    if old.horizon is None:
        return
    held = [HELD[count][0] for count in HELD if count in old.shortfalls]
    life = verdicts_of(pairs, battle, ["y", *held])
    new = Horizon.of(horizon_counts(life, battle.plays, battle.engine_end)[0])
    assert new
    tick = None if new.exact_battles else new.ticks
    was = f"it ended on tick {old.horizon}" if old.horizon <= pairs.truth.ticks[-1] else "it was exact"
    if new.ticks < old.horizon:
        yield _Change("loss", f"has a shorter horizon; {was}", tick=tick)
    elif new.ticks > old.horizon and not same_birth(
        (old.horizon, old.due or old.horizon), (new.ticks, new.due)
    ):
        what = "is now exact" if new.exact_battles else "has a longer horizon"
        yield _Change("gain", f"{what}; {was}", tick=tick)


def _local_error(old: Line, battle: Battle, known: Collection[str]) -> Iterator[_Change]:
    """How a diagnosed battle's local error moved. A fault that is not `known` to the baseline is a loss."""
    before, after = old.local_error, battle.local_error
    if not (before and after and (fell := fall(before, after))):
        return
    what = f"its local error {'falls' if fell > 0 else 'rises'} from {before.mean:.4f} to {after.mean:.4f}"
    yield _Change("gain" if fell > 0 else "loss", what)
    new: dict[str, Mistake] = {}
    for mistake in engines_mistakes(battle):
        if not any(fault_name(card, mistake) in known for card in (mistake.card, *mistake.suspects)):
            new.setdefault(fault_name(mistake.card, mistake), mistake)
    for mistake in new.values():
        yield _Change("loss", f"has a new fault: {mistake.summary}", mistake.card, mistake.tick)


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


def _notes(baseline: Baseline, run: Run) -> Iterator[str]:
    settings = shareable(run.signature.overrides)
    if baseline.lines and not any(line.shortfalls for line in baseline.lines):
        yield (
            "the baseline holds each card's totals alone, not its horizons, settings, columns or unit-ticks; "
            "`parity check --update` writes them all"
        )
    if baseline.settings is not None and baseline.settings != settings:
        yield f"the baseline was written under {_listed(baseline.settings)}, and this run is under {_listed(settings)}"
    for name, scoring in OPTIONAL_SCORED.items():
        if name not in baseline.scored and any(b.counts["life"].all.get(scoring.over) for b in run.scored()):
            yield f"{name} is n/a, as the baseline is older than that column; `parity check --update` adds it"
