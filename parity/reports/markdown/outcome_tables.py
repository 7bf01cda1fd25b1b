"""The report's tables of the battles that have an outcome alone."""

from collections.abc import Iterable, Iterator, Sequence

from parity.comparison.outcomes import OutcomeChange, beyond_chance
from parity.model.results import Run
from parity.model.wording import count_of
from parity.reports import outcomes
from parity.reports.markdown import blocks as md
from parity.reports.markdown.page import Page
from parity.scoring.outcomes import by_row

A_LEAD = (
    "The difference is in points. A card that stands out is a lead, not a proof: the cards that share its decks rise "
    "with it, and so does one whose forms are not recorded."
)


def _escaped(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    """Only a row's first cell holds foreign words."""
    return [[md.text(name), *cells] for name, *cells in rows]


def headline(run: Run) -> Iterator[str]:
    if run.outcomes:
        yield "Battles with an outcome alone, which are never added to unit-ticks:"
        yield md.table(outcomes.HEADINGS, _escaped(outcomes.rows(run.outcomes)))
        yield f"{outcomes.TERMS} {outcomes.BELOW_ALL}"


def sections(run: Run, page: Page) -> Iterator[str]:
    battles = by_row(run.outcome_battles)
    for row in run.outcomes:
        yield f"## Outcomes: {md.text(row.name)}"
        if row.origin == "engine":
            yield md.ENGINE_MADE
        yield outcomes.extent(row)
        if ranking := outcomes.ranking(row):
            yield "### Cards whose battles go wrong"
            yield md.text(ranking)
            yield page.table(outcomes.CARD_HEADINGS, _escaped(map(outcomes.card_cells, row.cards)))
            yield A_LEAD
        if refusals := outcomes.refusals(battles.get(row.name, ())):
            yield "### Plays that the engine would refuse"
            yield page.table(["why", "plays"], _escaped(refusals))
    if notes := outcomes.shortfalls(run.outcome_battles):
        yield "## Notes on outcomes"
        yield page.bullets(list(map(md.text, notes)))


def change(row: OutcomeChange) -> Iterator[str]:
    """Its part of a comparison."""
    yield f"## Outcomes: {md.text(row.name)}: {row.verdict}"
    said = [f"Both runs scored {count_of(row.battles, 'battle')}."]
    for word, names in (("better", row.better), ("worse", row.worse)):
        said += [f"B is {word} on {len(names):,}, such as {md.text(names[0])}."] if names else []
    if row.better and row.worse and not beyond_chance(len(row.better), len(row.worse)):
        said.append("Chance alone could part them so.")
    if row.dropped:
        said.append(f"**B cannot play {row.dropped:,} more that A scores.**")
    yield " ".join(said)
    yield md.table(["run", *outcomes.FIGURES], [["A", *outcomes.cells(row.a)], ["B", *outcomes.cells(row.b)]])
    if row.cards:
        yield "The battles of these cards get worse more often than the rest:"
        headings = ["card", "worse with it", *outcomes.CARD_HEADINGS[2:]]
        yield md.table(headings, _escaped(map(outcomes.card_cells, row.cards)))
