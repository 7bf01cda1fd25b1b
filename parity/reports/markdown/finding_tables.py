"""The report's tables of what goes wrong: measurements, the set-up, first divergences and mistakes."""

from collections import defaultdict
from collections.abc import Iterator

from parity.model.results import Battle, Run, add_counts
from parity.reports import measurement_rows
from parity.reports.coverage import Coverage
from parity.reports.markdown import blocks as md
from parity.reports.markdown.blocks import number, text
from parity.reports.markdown.page import Page
from parity.reports.notes import said_once
from parity.reports.population import Population, misses
from parity.scoring.columns import WITHIN_250, percent


def measurements(run: Run, origin: str, page: Page) -> Iterator[str]:
    names = {battle.name for battle in run.battles if battle.origin == origin}
    if rows := list(map(measurement_rows.cells, measurement_rows.differing(run, names))):
        yield page.table(
            measurement_rows.HEADINGS,
            ([text(unit), text(quantity), text(case), *figures] for unit, quantity, case, *figures in rows),
        )


def set_up(group: Population, page: Page) -> Iterator[str]:
    found = [(text(b.name), text(difference.evidence)) for b in group.battles for difference in b.set_up]
    if found:
        yield "### Differences in the set-up"
        yield page.bullets(said_once(found) if page.most else [f"{name}: {what}" for name, what in found])


def first_divergences(group: Population) -> Iterator[str]:
    by_cause: dict[str, list[Battle]] = defaultdict(list)
    for battle in group.battles:
        if battle.first_divergence:
            by_cause[battle.first_divergence.cause].append(battle)
    all_misses = misses(group.total("life"))
    totals = {
        cause: add_counts(b.counts["life"].no_towers for b in battles) for cause, battles in by_cause.items()
    }
    rows = [
        [
            text(cause),
            number(len(by_cause[cause])),
            number(total["unit_ticks"]),
            number(misses(total)),
            percent(misses(total), all_misses),
            WITHIN_250.show(total),
        ]
        for cause, total in sorted(totals.items(), key=lambda item: (-misses(item[1]), item[0]))
    ]
    steady = [battle for battle in group.battles if not battle.first_divergence and not battle.failure]
    yield "### What goes wrong first (`life` pairing, no towers)"
    yield f"Battles that never diverge: {len(steady):,} of {len(group.battles):,}" + (
        f", on {Coverage.of(steady, 'life').extent}." if steady else "."
    )
    if rows:
        headings = ["battles", "unit-ticks", "not within 250", "share of all misses", "≤250"]
        yield md.table(["cause of first divergence", *headings], rows)


def mistakes(group: Population) -> Iterator[str]:
    rows = [
        [text(battle.name), number(m.tick), text(m.card), text(m.on), text(m.cause), text(m.evidence)]
        for battle in group.battles
        for m in battle.mistakes or ()
    ]
    if rows:
        yield "### Mistakes"
        yield md.table(["battle", "tick", "culprit", "shows on", "cause", "evidence"], rows)
