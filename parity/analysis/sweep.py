"""Tries the ledger's other candidates, and ranks them by what they gain on the same recorded unit-ticks."""

import fnmatch
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msgspec import Struct, structs

from parity.analysis.compare import agreement
from parity.engines import builtin
from parity.engines.protocol import Setting
from parity.execution.corpus import Item, pending_job
from parity.execution.harness import Harness, PendingJob
from parity.execution.job import Failure
from parity.execution.options import assignment
from parity.execution.runner import Selection, select, signature
from parity.model.errors import ParityError, suggestion
from parity.model.results import Counts, Score, Signature, add_counts
from parity.model.script import Origin, Settings

MIN_DRAWS = 6  # for a choice on one half to be tested on the other
GUESSES = ("guess", "hypothesis")
KEPT = ("agree", "engine_only", "unit_ticks", "recorded", "within_250")


class Trial(Struct):
    set: str
    status: str  # of the value in force, in the ledger
    gain: int  # agreeing unit-ticks less engine-only ones, with towers
    won: int
    lost: int
    within_250: int  # its change, without towers
    better: int  # battles
    worse: int
    exact: bool  # whether it makes every battle exact
    distinguishable: bool
    halves: tuple[int, int]


class Refusal(Struct):
    set: str
    reason: str


class Holdout(Struct):
    set: str
    chosen_on: int  # its gain on the half that chose it
    gain: int  # and on the other
    battles: tuple[int, int]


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


def _candidates(
    ledger: dict[str, Setting], patterns: Sequence[str], values: Sequence[Any], in_force: Sequence[Settings]
) -> tuple[list[tuple[str, Any]], list[str]]:
    if values:
        if len(patterns) != 1 or (ledger and patterns[0] not in ledger):
            hint = suggestion(patterns[0], ledger) if patterns else ""
            raise ParityError(f"explicit values need --keys to name exactly one setting{hint}")
        return [(patterns[0], value) for value in values], []
    if not ledger:
        raise ParityError("the engine publishes no ledger; name one setting with --keys and its --values")
    for pattern in patterns:
        if not any(fnmatch.fnmatchcase(key, pattern) for key in ledger):
            raise ParityError(f"no setting matches {pattern!r}{suggestion(pattern, ledger)}")
    keys = [key for key in ledger if not patterns or any(fnmatch.fnmatchcase(key, p) for p in patterns)]
    tried = []
    for key, setting in ((key, ledger[key]) for key in keys if not ledger[key].fixed):
        # The ledger's own value is worth trying too, where a client or the user has set another.
        options = {assignment(key, v): v for v in (*setting.candidates, setting.choice(setting.value))}
        current = [setting.choice(settings.get(key, setting.value)) for settings in in_force]
        tried += [
            (key, value) for value in options.values() if any(setting.choice(value) != now for now in current)
        ]
    if not tried:
        raise ParityError("those settings have no other candidate in the ledger; give some with --values")
    return tried, [key for key in keys if ledger[key].fixed]


def _orders(
    harness: Harness,
    selection: Selection,
    items: Sequence[Item],
    base: Sequence[PendingJob],
    key: str,
    value: Any,
) -> list[PendingJob] | str:
    """One candidate's orders, or why it has none. Another card table needs fixtures pinned to it."""
    if not builtin.card_tables.is_table_setting(key):
        return [
            replace(order, settings=dict(sorted({**order.settings, key: value}.items()))) for order in base
        ]
    options = structs.replace(harness.options, settings={**harness.options.settings, key: value})
    try:
        with Harness(harness.workspace, options) as other:
            rebuilt = {item.name: item for item in select(other, selection).items}
            orders = []
            for item, order in zip(items, base, strict=True):
                twin = rebuilt.get(item.name)
                if twin is None or (twin.reach.until or 0) < order.until:
                    return f"{item.name} plays less far with it, so it cannot be compared"
                fresh = pending_job(other.setup, twin)
                files = fresh.fixture()
                orders.append(replace(fresh, until=order.until, fixture=lambda files=files: files))  # type: ignore[misc]
            return orders
    except ParityError as error:
        return str(error)


def _slim(score: Score, harness: Harness) -> Counts:
    tally = score.counts[harness.options.pairing]
    return {
        **{name: tally.all[name] for name in KEPT},
        "within_250": tally.no_towers["within_250"],
        "recorded": tally.no_towers["recorded"],
    }


def sweep(harness: Harness, selection: Selection, patterns: Sequence[str], values: Sequence[Any]) -> Sweep:
    corpus = select(harness, selection)
    left_out = {
        item.name: f"{item.reach.status}: {item.reach.reason}"
        for item in corpus.items
        if item.reach.until is None
    }
    playable = [item for item in corpus.items if item.pin and item.reach.until is not None]
    origins = {item.name: item.pin.script.origin for item in playable if item.pin}
    origin: Origin = "client" if "client" in origins.values() else "engine"
    left_out |= {
        name: "engine-made, and never added to real battles" for name in origins if origins[name] != origin
    }
    orders = {item.name: pending_job(harness.setup, item) for item in playable if item.name not in left_out}
    base: dict[str, Score] = {}
    for name, outcome in harness.play(
        list(orders.items()), detailed=False, label="Playing the settings in force"
    ):
        if isinstance(outcome, Failure):
            left_out[name] = outcome.reason
        else:
            base[name] = outcome.score
    items = [item for item in playable if item.name in base]
    if not items:
        raise ParityError(f"no battle could be scored: {next(iter(left_out.values()))}")
    in_force = [orders[item.name] for item in items]
    candidates, unmeasurable = _candidates(
        harness.engine.ledger, patterns, values, [o.settings for o in in_force]
    )
    refused: dict[int, str] = {}
    work = []
    for c, (key, value) in enumerate(candidates):
        made = _orders(harness, selection, items, in_force, key, value)
        if isinstance(made, str):
            refused[c] = made
        else:
            work += [((c, k), order) for k, order in enumerate(made)]
    tried: dict[int, dict[int, Counts]] = {c: {} for c in range(len(candidates))}
    distinct: set[int] = set()
    for (c, k), outcome in harness.play(work, detailed=False, label=f"Trying {len(candidates)} settings"):
        if isinstance(outcome, Failure):
            refused[c] = min(refused.get(c, outcome.reason), outcome.reason)
            continue
        tried[c][k] = _slim(outcome.score, harness)
        if outcome.score.engine_rows != base[items[k].name].engine_rows:
            distinct.add(c)
    before = [_slim(base[item.name], harness) for item in items]
    half = _halves(items)
    trials = [
        _trial(harness, candidates[c], before, [tried[c][k] for k in range(len(items))], half, c in distinct)
        for c in tried
        if c not in refused
    ]
    shipped = {
        assignment(key, setting.choice(setting.value)) for key, setting in harness.engine.ledger.items()
    }
    trials.sort(key=lambda t: (-t.gain, -t.within_250, not t.distinguishable, t.set not in shipped, t.set))
    best = max(trials, key=lambda trial: (trial.halves[0], trial.set), default=None)
    blind = [trial for trial in trials if not trial.distinguishable]
    return Sweep(
        signature=signature(harness, corpus),
        origin=origin,
        battles=len(items),
        base=dict(add_counts(before)),
        results=trials,
        holdout=Holdout(best.set, *best.halves, (half.count(0), half.count(1)))
        if best and any(half)
        else None,
        refused=[Refusal(assignment(*candidates[c]), refused[c]) for c in sorted(refused)],
        indistinguishable=sorted(blind, key=lambda t: ((*GUESSES, t.status).index(t.status), t.set)),
        unmeasurable=unmeasurable,
        left_out=left_out,
    )


def _halves(items: Sequence[Item]) -> list[int]:
    """Each battle's half, dealt in the order of the recordings' digests; all 0 with too few."""
    digests = [item.pin.recording_digest if item.pin else "" for item in items]
    return [sorted(digests).index(digest) % 2 if len(items) >= MIN_DRAWS else 0 for digest in digests]


def _trial(
    harness: Harness,
    candidate: tuple[str, Any],
    before: Sequence[Counts],
    after: Sequence[Counts],
    half: Sequence[int],
    distinct: bool,
) -> Trial:
    gains = [agreement(b) - agreement(a) for a, b in zip(before, after, strict=True)]
    setting = harness.engine.ledger.get(candidate[0])
    second = sum(gain for gain, in_second in zip(gains, half, strict=True) if in_second)
    return Trial(
        set=assignment(*candidate),
        status=setting.status if setting else "",
        gain=sum(gains),
        won=sum(gain for gain in gains if gain > 0),
        lost=-sum(gain for gain in gains if gain < 0),
        within_250=sum(b["within_250"] - a["within_250"] for a, b in zip(before, after, strict=True)),
        better=sum(gain > 0 for gain in gains),
        worse=sum(gain < 0 for gain in gains),
        exact=all(counts["agree"] == counts["unit_ticks"] for counts in after),
        distinguishable=distinct,
        halves=(sum(gains) - second, second),
    )
