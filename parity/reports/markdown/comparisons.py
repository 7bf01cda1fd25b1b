"""Markdown for a comparison and a bisection."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from parity.comparison.bisection import Bisection, ReleaseStep
from parity.comparison.compare import MIN_DRAWS, BattleChange, Comparison, PopulationChange, SetChange
from parity.comparison.fault_changes import CHANGES
from parity.comparison.naming import MOST_SETTINGS
from parity.comparison.ranking import NO_GAIN, agreement
from parity.model.findings import LocalError
from parity.model.results import Counts
from parity.model.wording import count_of, population_name
from parity.reports.headline import FITTED
from parity.reports.markdown import blocks as md
from parity.reports.markdown.blocks import number, signed, text
from parity.scoring.columns import percent
from parity.scoring.horizon import Horizon

# The report's columns are shares of all unit-ticks, the engine's extra ones too, so these have other names.
SHARES = {
    "recorded, and exact": ("exact", "recorded"),
    "recorded, and within 250": ("within_250", "recorded"),
    "recorded, and within 1000": ("within_1000", "recorded"),
    "recorded with hp, and equal in it": ("hp_exact", "recorded_hp"),
    "recorded, and equal in every column": ("agree", "recorded"),
}
RANKING = (
    "The local error decides first, where it is known: how wrong the engine is in one frame from the recorded board. "
    "Then the horizon, the ticks that are exact before a battle's first difference. Consequences come last: the "
    "unit-ticks that agree, less the engine's extra ones, with towers."
)
SIZES = "local error, summed"
MOST_FAULTS = 5  # of each kind of change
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
    diagnosed = any(change.local_error for change in result.battles)
    rows = [
        [
            text(change.name) + " (engine-made)" * (change.origin == "engine"),
            change.verdict + ", script changed" * change.script_changed,
            *([_errors(change.local_error)] if diagnosed else []),
            _horizons(change),
            signed(change.gain.consequences),
            _change(*change.no_towers, "within_250"),
            _divergence(*change.divergence),
            number(change.until),
        ]
        for change in sorted(moved, key=lambda change: change.gain)
    ]
    headings = ["battle", "verdict", *["local error"] * diagnosed, "first difference", "consequences"]
    headings += ["change within 250", "first divergence", "to tick"]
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
        f"# A: {text(result.names[0])}; B: {text(result.names[1])}",
        f"**{'Changed' if result.changed else 'No change'}** on the recorded unit-ticks that both runs scored "
        f"(`{result.pairing}` pairing). Battles: {tally}.",
        *(
            f"**{run} is under fitted settings.** {FITTED}"
            for run, signature in zip("AB", (result.a, result.b), strict=True)
            if signature.fitted
        ),
        f"**B plays less of {count_of(lost, 'battle')} than A, or none of it**; see below." * bool(lost),
        md.bullets(
            f"**{run} fails on {text(change.name)}**: its frames from tick {tick} on count as missing."
            for change in result.battles
            for run, tick in zip("AB", change.failure, strict=True)
            if tick is not None
        ),
        f"Only one engine gives {', '.join(result.columns_left_out)}, so that is not compared."
        * bool(result.columns_left_out),
        md.bullets(
            f"The local error of {count_of(count, 'battle')} is not compared: {text(why)}."
            for why, count in Counter(change.not_corrected for change in result.battles).items()
            if why
        ),
        *(block for population in result.populations for block in _population(population)),
        "## Battles that changed" * bool(rows),
        md.table(headings, rows) * bool(rows),
        RANKING * bool(rows),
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


def _horizons(change: BattleChange) -> str:
    a, b = (Horizon.of(counts) for counts in (change.a, change.b))
    assert a and b
    if a.ticks == b.ticks and change.gain.horizon_past_doubts:
        return f"{a.ticks}, as before; past doubts, {_divergence(a.ticks_past_doubts, b.ticks_past_doubts)}"
    return _divergence(*(None if horizon.exact_battles else horizon.ticks for horizon in (a, b)))


def _errors(errors: tuple[LocalError, LocalError] | None) -> str:
    return " to ".join(f"{error.mean or 0:.4f}" for error in errors) if errors else "n/a"


def _set(change: SetChange) -> list[str]:
    counts, (before, after) = map(number, (change.battles, change.up, change.down)), change.at_the_bar
    return [text(change.name), change.verdict, *counts, f"{before} to {after}", _errors(change.local_error)]


def _faults(group: PopulationChange) -> Iterator[str]:
    if not group.faults or not group.local_error:
        return
    rows, count = [], group.local_error[0].rows
    for change in CHANGES:
        own = [one for one in group.faults if one.change == change]
        for one in own[:MOST_FAULTS]:
            rows.append([change, *(f"{size / count:.4f}" for size in one.size), text(one.fault.evidence)])
        if len(own) > MOST_FAULTS:
            rows.append([change, "", "", f"{len(own) - MOST_FAULTS:,} more, in the JSON"])
    yield md.table(["fault is", "its local error in A", "in B", "fault"], rows)


def _mended(group: PopulationChange) -> str:
    a, b = Horizon.of(group.a), Horizon.of(group.b)
    assert a and b
    figures = {
        "horizon, in ticks": (a.ticks, b.ticks),
        "horizon, in recorded unit-ticks": (a.unit_ticks, b.unit_ticks),
    }
    if (a.ticks, b.ticks) != (a.ticks_past_doubts, b.ticks_past_doubts):
        figures["horizon past set-up and uncertain plays, in ticks"] = (
            a.ticks_past_doubts,
            b.ticks_past_doubts,
        )
    figures["battles that never differ"] = a.exact_battles, b.exact_battles
    rows = [[title, number(x), number(y), signed(y - x)] for title, (x, y) in figures.items()]
    if group.local_error:
        before, after = (error.mean or 0 for error in group.local_error)
        title = f"local error, in {count_of(group.diagnosed, 'battle')}"
        rows.insert(0, [title, f"{before:.4f}", f"{after:.4f}", f"{after - before:+.4f}"])
    return md.table(["what is mended", "A", "B", "change"], rows)


def _population(group: PopulationChange) -> Iterator[str]:
    yield f"## {text(population_name(group.origin, group.client))}"
    yield md.ENGINE_MADE if group.origin == "engine" else ""
    a, b = group.a, group.b
    verdict = {"same": "B is the same as A", "mixed": "B is neither better nor worse"}.get(
        group.verdict, f"B is {group.verdict}"
    )
    yield (
        f"**{verdict}** on {count_of(group.battles, 'battle')}, "
        f"with {count_of(a['recorded'], 'recorded unit-tick')} without towers."
    )
    yield _mended(group)
    yield md.table(
        ["set", "verdict", "battles", "up", "down", "at the bar", "local error"], map(_set, group.sets)
    )
    yield from _faults(group)
    if group.verdict == "better" and group.gain.consequences < 0 and not group.local_error:
        yield (
            "**B agrees on fewer unit-ticks.** Only the local error tells whether that is chance or a new fault: "
            "compare runs of `parity diagnose`."
        )
    yield "Unit-ticks behind a first difference are its consequences, and a right fix can lose some by chance."
    rows = [
        [title, _share(a, *names), _share(b, *names), _change(a, b, names[0])]
        for title, names in SHARES.items()
    ]
    rows.append(
        [
            "in the engine alone",
            number(a["engine_only"]),
            number(b["engine_only"]),
            _change(a, b, "engine_only"),
        ]
    )
    yield md.table(["consequences, in unit-ticks", "A", "B", "change"], rows)
    points = 100 * (b["within_250"] - a["within_250"]) / max(a["recorded"], 1)
    if group.interval:
        low, high = group.interval
        spread = f"95% interval {low:+.2f} to {high:+.2f}, by a paired bootstrap over {group.draws} battles"
    else:
        spread = f"too few battles for an interval, which needs {MIN_DRAWS} distinct ones"
    yield f"The recorded share within 250 moves by {points:+.2f} points; {spread}."
    changed = sorted((agreement(y) - agreement(x), card) for card, (x, y) in group.cards.items() if x != y)
    if changed:
        headings = ["card", "recorded", "of them within 250, A", "B"]
        headings += [f"change {name}" for name in ("within 250", "exact", "in equal hp", "extra")]
        yield md.table(
            headings,
            (
                [text(card), number(x.get("recorded", 0)), _share(x, "within_250"), _share(y, "within_250")]
                + [_change(x, y, name) for name in ("within_250", "exact", "hp_exact", "engine_only")]
                for _, card in changed
                for x, y in [group.cards[card]]
            ),
        )


def battles_left_out(battles: dict[str, str]) -> Iterator[str]:
    if battles:
        yield "## Battles left out"
        yield md.bullets(f"{text(name)}: {text(why)}" for name, why in battles.items())


def _span(step: ReleaseStep) -> str:
    if step.engines == 1:
        return text(step.after)
    return f"the {step.engines} after {text(step.before)}, up to {text(step.after)}"


def _steps(steps: list[ReleaseStep]) -> Iterator[str]:
    """A step's share is of what all the steps lose."""
    losing = [step for step in steps if step.gain < NO_GAIN or step.gain.consequences < 0]
    horizon = sum(min(step.gain.horizon, 0) for step in steps)
    consequences = sum(min(step.gain.consequences, 0) for step in steps)

    def row(step: ReleaseStep) -> list[str]:
        keys = list(step.settings_changed)
        return [
            _span(step) + " (plays less)" * bool(step.gain.withheld),
            signed(round(-step.gain.local_error)),
            signed(step.gain.horizon),
            percent(max(-step.gain.horizon, 0), -horizon),
            signed(step.gain.consequences),
            percent(max(-step.gain.consequences, 0), -consequences),
            text(", ".join(keys)) if len(keys) <= MOST_SETTINGS else f"{len(keys)}, in the JSON",
        ]

    if losing:
        yield "## Largest steps"
        headings = [
            "engine",
            SIZES,
            "horizon",
            "of its loss",
            "consequences",
            "of their loss",
            "settings changed",
        ]
        yield md.table(headings, map(row, losing))


def bisection(result: Bisection) -> str:
    that_starts = " that starts" if result.skipped else ""
    if result.first_worse and len(result.suspects) > 1:
        verdict = (
            f"The first that is worse is one of **{text(', '.join(result.suspects))}**. Of those, only "
            f"{text(result.first_worse)} starts, and it is worse; {text(result.last_good)} is not."
        )
    elif result.first_worse:
        verdict = (
            f"**{text(result.first_worse)}** is the first that is worse; {text(result.last_good)} is not."
        )
    elif result.scanned:
        verdict = f"No engine{that_starts} is worse than the first."
    else:
        verdict = f"The last{that_starts}, {text(result.last_good)}, is no worse than the first. "
        verdict += "`--scan` tries those between."
    if result.steps[0].gain < NO_GAIN:
        verdict += f" The largest step is **{_span(result.steps[0])}**."
    rows = (
        [
            text(p.spec),
            signed(round(-p.gain.local_error)),
            signed(p.gain.horizon),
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
        md.bullets(f"{text(spec)} is skipped: {text(why)}" for spec, why in result.skipped.items()),
        *_steps(result.steps),
        "## Each engine played, against the first",
        md.table(
            ["engine", SIZES, "horizon", "consequences", "change within 250", "battles that are worse"], rows
        ),
        RANKING,
        f"## Ledger settings that changed in {text(', '.join(result.suspects))}"
        if result.first_worse
        else "",
        md.table(["setting", "before", "after"], changes) if result.first_worse else "",
        *battles_left_out(result.left_out),
    )
