"""Markdown for a comparison, a sweep and a bisection."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from parity.analysis.bisection import Bisection
from parity.analysis.compare import MIN_DRAWS, Comparison, PopulationChange, agreement
from parity.analysis.sweep import GUESSES, Sweep, Trial
from parity.model.results import Counts
from parity.model.wording import count_of, population_name
from parity.reports import markdown as md
from parity.reports.markdown import number, signed, text
from parity.scoring.columns import percent

SHARES = {
    "exact": ("exact", "recorded"),
    "≤250": ("within_250", "recorded"),
    "≤1000": ("within_1000", "recorded"),
    "hp exact": ("hp_exact", "recorded_hp"),
    "agree": ("agree", "recorded"),
}
LISTED = 20


def _share(counts: Counts, name: str, over: str = "recorded") -> str:
    return percent(counts.get(name, 0), counts.get(over, 0))


def _change(a: Counts, b: Counts, name: str) -> str:
    return signed(b.get(name, 0) - a.get(name, 0))


def _value(value: Any) -> str:
    return "absent" if value is None else text(value if isinstance(value, str) else json.dumps(value)[:120])


def comparison(result: Comparison) -> str:
    lost = sum(part.run == "a" for part in result.outside)
    verdicts = Counter(change.verdict for change in result.battles)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    moved = [change for change in result.battles if change.verdict != "same" or change.script_changed]
    rows = [
        [
            text(change.name) + " (engine-made)" * (change.origin == "engine"),
            change.verdict + ", script changed" * change.script_changed,
            number(change.until),
            signed(agreement(change.b) - agreement(change.a)),
            _change(*change.no_towers, "within_250"),
            _divergence(*change.divergence),
        ]
        for change in sorted(moved, key=lambda change: agreement(change.b) - agreement(change.a))
    ]
    outside = [
        [
            text(o.name),
            "new in B" if o.run == "b" else "gone from B",
            f"{0 if o.after is None else o.after + 1} to {o.until}",
            number(o.recorded),
            text(o.reason or ""),
        ]
        for o in result.outside
    ]
    return md.document(
        f"# A: {text(result.a.engine)}, B: {text(result.b.engine)}",
        f"**{'Changed' if result.changed else 'No change'}** on the recorded unit-ticks that both runs scored "
        f"(`{result.pairing}` pairing). Battles: {tally}.",
        f"**B plays less of {count_of(lost, 'battle')} than A, or none of it**; see below." * bool(lost),
        md.bullets(
            f"**{run} fails on {text(change.name)}**: its frames from tick {tick} on count as missing."
            for change in result.battles
            for run, tick in zip("AB", change.failure, strict=True)
            if tick is not None
        ),
        f"Only one engine gives {', '.join(result.columns_left_out)}, so that is not compared."
        * bool(result.columns_left_out),
        *(block for population in result.populations for block in _population(population)),
        "## Battles that changed" * bool(rows),
        md.table(["battle", "verdict", "to tick", "agreement, with towers", "≤250", "first divergence"], rows)
        * bool(rows),
        "## Outside the common part",
        md.table(["battle", "population", "ticks", "recorded unit-ticks", "in the other run"], outside)
        if outside
        else "Nothing: both runs scored the same battles, as far.",
        "## Signature",
        md.table(
            ["differs in", "A", "B"],
            ([k, _value(a), _value(b)] for k, (a, b) in result.signature_changes.items()),
        )
        if result.signature_changes
        else "The same.",
    )


def _divergence(a: int | None, b: int | None) -> str:
    if a == b:
        return "never" if a is None else f"{a}, as before"
    later = b is None or (a is not None and b > a)
    return (
        f"{'later' if later else 'earlier'}: {'never' if a is None else a} to {'never' if b is None else b}"
    )


def _population(group: PopulationChange) -> Iterator[str]:
    yield f"## {text(population_name(group.origin, group.client))}"
    yield md.ENGINE_MADE if group.origin == "engine" else ""
    a, b = group.a, group.b
    yield f"{count_of(group.battles, 'battle')}, with {count_of(a['recorded'], 'recorded unit-tick')} without towers."
    rows = [
        [title, _share(a, *names), _share(b, *names), _change(a, b, names[0])]
        for title, names in SHARES.items()
    ]
    rows.append(
        ["extra units", number(a["engine_only"]), number(b["engine_only"]), _change(a, b, "engine_only")]
    )
    yield md.table(["column", "A", "B", "change, unit-ticks"], rows)
    points = 100 * (b["within_250"] - a["within_250"]) / max(a["recorded"], 1)
    if group.interval:
        low, high = group.interval
        spread = f"95% interval {low:+.2f} to {high:+.2f}, by a paired bootstrap over {group.draws} battles"
    else:
        spread = f"too few battles for an interval, which needs {MIN_DRAWS} distinct ones"
    yield f"Within 250 moves by {points:+.2f} points; {spread}."
    changed = sorted((agreement(y) - agreement(x), card) for card, (x, y) in group.cards.items() if x != y)
    if changed:
        headings = ["card", "recorded", "≤250 in A", "≤250 in B", "≤250", "exact", "hp exact", "extra"]
        yield md.table(
            headings,
            (
                [text(card), number(x.get("recorded", 0)), _share(x, "within_250"), _share(y, "within_250")]
                + [_change(x, y, name) for name in ("within_250", "exact", "hp_exact", "engine_only")]
                for _, card in changed
                for x, y in [group.cards[card]]
            ),
        )


def _trials(trials: list[Trial]) -> str:
    rows = (
        [
            text(t.set),
            signed(t.gain),
            number(t.won),
            number(t.lost),
            signed(t.within_250),
            f"{t.better} / {t.worse}",
            "yes" * t.exact,
        ]
        for t in trials
    )
    return md.table(
        ["setting", "net gain", "gained", "lost", "≤250", "battles better / worse", "exact"], rows
    )


def sweep(result: Sweep) -> str:
    told = [trial for trial in result.results if trial.distinguishable]
    gains = sum(trial.gain > 0 for trial in told)
    held = result.holdout
    if held and held.chosen_on > 0:
        luck = (
            f"Chosen on {held.battles[0]} battles, {text(held.set)} gains {signed(held.chosen_on)} there, "
            f"and **{signed(held.gain)}** on the other {held.battles[1]}."
        )
    elif held:
        luck = f"On the {held.battles[0]} battles set aside for choosing, no setting gains."
    else:
        luck = "There are too few battles to test a choice on others, so a small gain may be luck." * bool(
            gains
        )
    guesses = sum(trial.status in GUESSES for trial in result.indistinguishable)
    by_key: dict[tuple[str, str], list[str]] = {}
    for trial in result.indistinguishable:
        key, _, value = trial.set.partition("=")
        by_key.setdefault((key, trial.status), []).append(value)
    return md.document(
        f"# Sweep of {text(result.signature.engine)} over {count_of(result.battles, 'battle')}",
        md.ENGINE_MADE if result.origin == "engine" else "",
        f"Tried: {len(result.results) + len(result.refused)}. Better: {gains}. Worse: {sum(t.gain < 0 for t in told)}. "
        f"Different, with no net change: {sum(t.gain == 0 for t in told)}. "
        f"Indistinguishable: {len(result.indistinguishable)}, "
        f"of which {guesses} would replace a guess or hypothesis. Refused: {len(result.refused)}.",
        f"A gain is in agreeing unit-ticks less engine-only ones, with towers. The settings in force have "
        f"{agreement(result.base):,} of {result.base['unit_ticks'] - result.base['engine_only']:,}.",
        luck,
        "## Ranking",
        _trials(told[: max(LISTED, gains)]),
        f"{len(told) - max(LISTED, gains)} more are in the JSON." * (len(told) > max(LISTED, gains)),
        "## No recording tells these from the value in force",
        md.table(
            ["setting", "ledger status", "candidates"],
            ([text(k), text(s), text(", ".join(v))] for (k, s), v in by_key.items()),
        ),
        "## Refused",
        md.table(
            ["setting", "why"],
            ([text(refusal.set), text(refusal.reason[:200])] for refusal in result.refused),
        ),
        *_left_out(result.left_out),
        f"Set by the adapter, so not measurable: {text(', '.join(result.unmeasurable))}."
        * bool(result.unmeasurable),
    )


def _left_out(battles: dict[str, str]) -> Iterator[str]:
    if battles:
        yield "## Battles left out"
        yield md.bullets(f"{text(name)}: {text(why)}" for name, why in battles.items())


def bisection(result: Bisection) -> str:
    if result.first_worse:
        verdict = (
            f"**{text(result.first_worse)}** is the first that is worse; {text(result.last_good)} is not."
        )
    elif result.scanned:
        verdict = "No engine is worse than the first."
    else:
        verdict = (
            f"The last, {text(result.last_good)}, is no worse than the first. `--scan` tries those between."
        )
    rows = (
        [
            text(p.spec),
            signed(p.change),
            signed(p.within_250),
            text(", ".join([*p.worse_battles, *(f"{n} (plays less)" for n in p.unplayed)])),
        ]
        for p in result.probes
    )
    changes = ([text(key), _value(a), _value(b)] for key, (a, b) in result.settings_changed.items())
    return md.document(
        "# Bisection",
        verdict,
        md.ENGINE_MADE if result.origin == "engine" else "",
        md.table(["engine", "agreement, against the first", "≤250", "battles that are worse"], rows),
        "## Ledger settings that changed in it" if result.first_worse else "",
        md.table(["setting", "before", "after"], changes) if result.first_worse else "",
        *_left_out(result.left_out),
    )
