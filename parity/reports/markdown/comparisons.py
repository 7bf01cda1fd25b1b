"""Markdown for a comparison."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from parity.comparison.compare import (
    FEWEST_FOR_INTERVAL,
    BattleChange,
    Comparison,
    Outside,
    PopulationChange,
    SetChange,
)
from parity.comparison.fault_changes import CHANGES
from parity.comparison.ranking import agreement
from parity.comparison.shortfalls import EXTRA
from parity.model.findings import LocalError
from parity.model.results import Counts
from parity.model.wording import count_of, population_name
from parity.reports.headline import FITTED
from parity.reports.markdown import blocks as md
from parity.reports.markdown import outcome_tables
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
MOST_FAULTS = 5  # of each kind of change


def _share(counts: Counts, name: str, over: str = "recorded") -> str:
    return percent(counts.get(name, 0), counts.get(over, 0))


def _change(a: Counts, b: Counts, name: str) -> str:
    return signed(b.get(name, 0) - a.get(name, 0))


def shown_value(value: Any) -> str:
    return "absent" if value is None else text(value if isinstance(value, str) else json.dumps(value)[:120])


def comparison(result: Comparison) -> str:
    verdicts = Counter(change.verdict for change in result.battles)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    signature = [[key, shown_value(a), shown_value(b)] for key, (a, b) in result.signature_changes.items()]
    common = "the outcomes that both runs scored"
    if result.battles:
        what = "the outcomes and the recorded unit-ticks" if result.outcomes else "the recorded unit-ticks"
        common = f"{what} that both runs scored (`{result.pairing}` pairing). Battles: {tally}"
    return md.document(
        f"# A: {text(result.names[0])}; B: {text(result.names[1])}",
        f"**{'Changed' if result.changed else 'No change'}** on {common}.",
        *_warnings(result),
        *(block for population in result.populations for block in _population(population)),
        *_battles(result.battles),
        *(
            ["## Outside the common part", _outside(result.outside)]
            if result.battles or result.outside
            else []
        ),
        *(block for change in result.outcomes for block in outcome_tables.change(change)),
        "## Signature",
        md.table(["differs in", "A", "B"], signature) if signature else "The same.",
    )


def _warnings(result: Comparison) -> Iterator[str]:
    for run, signature in zip("AB", (result.a, result.b), strict=True):
        if signature.fitted:
            yield f"**{run} is under fitted settings.** {FITTED}"
    if lost := sum(part.run == "a" for part in result.outside):
        yield f"**B plays less of {count_of(lost, 'battle')} than A, or none of it**; see below."
    yield md.bullets(
        f"**{run} fails on {text(change.name)}**: its frames from tick {tick} on count as missing."
        for change in result.battles
        for run, tick in zip("AB", change.failure, strict=True)
        if tick is not None
    )
    if result.columns_left_out:
        yield f"Only one engine gives {', '.join(result.columns_left_out)}, so that is not compared."
    yield md.bullets(
        f"The local error of {count_of(count, 'battle')} is not compared: {text(why)}."
        for why, count in Counter(change.not_corrected for change in result.battles).items()
        if why
    )


def _battles(changes: list[BattleChange]) -> Iterator[str]:
    rows = [
        {
            "battle": text(change.name) + (" (engine-made)" if change.origin == "engine" else ""),
            "verdict": change.verdict + (", script changed" if change.script_changed else ""),
            "local error": _errors(change.local_error),
            "first difference": _horizons(change),
            "consequences": signed(change.gain.consequences),
            "change within 250": _change(*change.no_towers, "within_250"),
            "first divergence": _divergence(*change.divergence),
            "to tick": number(change.until),
        }
        for change in sorted(changes, key=lambda change: change.gain)
        if change.verdict != "same" or change.script_changed
    ]
    if rows:
        headings = list(rows[0])
        if not any(change.local_error for change in changes):
            headings.remove("local error")
        yield "## Battles that changed"
        yield md.table(headings, ([row[name] for name in headings] for row in rows))
        yield RANKING


def _outside(parts: list[Outside]) -> str:
    if not parts:
        return "Nothing: both runs scored the same battles, as far."
    rows = (
        [
            text(part.name),
            "new in B" if part.run == "b" else "gone from B",
            f"{0 if part.after is None else part.after + 1} to {part.until}",
            number(part.recorded),
            text(part.reason or ""),
        ]
        for part in parts
    )
    return md.table(["battle", "population", "ticks", "recorded unit-ticks", "in the other run"], rows)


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
    verdict = {"same": "B is the same as A", "mixed": "B is neither better nor worse"}.get(
        group.verdict, f"B is {group.verdict}"
    )
    yield (
        f"**{verdict}** on {count_of(group.battles, 'battle')}, "
        f"with {count_of(group.a['recorded'], 'recorded unit-tick')} without towers."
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
    yield from _consequences(group)


def _consequences(group: PopulationChange) -> Iterator[str]:
    a, b = group.a, group.b
    yield "Unit-ticks behind a first difference are its consequences, and a right fix can lose some by chance."
    rows = [
        [title, _share(a, *names), _share(b, *names), _change(a, b, names[0])]
        for title, names in SHARES.items()
    ]
    rows.append(["in the engine alone", number(a[EXTRA]), number(b[EXTRA]), _change(a, b, EXTRA)])
    yield md.table(["consequences, in unit-ticks", "A", "B", "change"], rows)
    points = 100 * (b["within_250"] - a["within_250"]) / max(a["recorded"], 1)
    if group.interval:
        low, high = group.interval
        spread = f"95% interval {low:+.2f} to {high:+.2f}, by a paired bootstrap over {group.battles} battles"
    else:
        spread = f"too few battles for an interval, which needs {FEWEST_FOR_INTERVAL} distinct ones"
    yield f"The recorded share within 250 moves by {points:+.2f} points; {spread}."
    changed = sorted((agreement(y) - agreement(x), card) for card, (x, y) in group.cards.items() if x != y)
    if changed:
        headings = ["card", "recorded", "of them within 250, A", "B"]
        headings += [f"change {name}" for name in ("within 250", "exact", "in equal hp", "extra")]
        yield md.table(headings, (_card(card, *group.cards[card]) for _, card in changed))


def _card(card: str, a: Counts, b: Counts) -> list[str]:
    changes = [_change(a, b, name) for name in ("within_250", "exact", "hp_exact", EXTRA)]
    return [
        text(card),
        number(a.get("recorded", 0)),
        _share(a, "within_250"),
        _share(b, "within_250"),
        *changes,
    ]
