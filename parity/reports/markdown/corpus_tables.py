"""The report's sections on what was run: the signature, and what of the corpus was read and played."""

from collections import Counter
from collections.abc import Iterator

from parity.execution.options import assignment
from parity.model.results import Battle, CensusResult, Run
from parity.model.wording import count_of, population_name
from parity.reports.markdown import blocks as md
from parity.reports.markdown.blocks import number, text
from parity.reports.markdown.page import Page
from parity.reports.notes import said_once

STATUSES = ("whole", "prefix", "unplayed", "invalid")


def signature(run: Run) -> Iterator[str]:
    signed = run.signature
    parts = {
        "engine": signed.engine,
        "engine build": signed.engine_build,
        "portable identity": str(run.build),
        "card table": signed.card_table,
        "corpus": signed.corpus,
        "mode": signed.mode,
        "filters": ", ".join(f"{key} {value}" for key, value in run.filters.items()) or "none",
        "harness": signed.harness,
    }
    yield "## Signature"
    yield md.table(["part", "value"], ([key, text(value)] for key, value in parts.items()))
    overrides = ", ".join(text(assignment(*item)) for item in signed.overrides.items())
    yield f"Overrides: {overrides or 'none'}."
    if signed.fitted:
        yield f"Of those, chosen by `parity fit`: {len(signed.fitted):,}."


def corpus(run: Run, page: Page) -> Iterator[str]:
    groups: dict[str, Counter[str]] = {}
    for battle in run.every_battle():
        name = "Unreadable" if battle.status == "invalid" else population_name(battle.origin, battle.client)
        groups.setdefault(name, Counter())[battle.status] += 1
    yield "## Corpus"
    yield md.table(
        ["recordings", *STATUSES], ([text(k), *(number(v[s]) for s in STATUSES)] for k, v in groups.items())
    )
    short = sorted((b for b in run.battles if b.status != "whole"), key=lambda b: -b.ticks_unplayed)
    if short:
        yield "### Not played whole"
        yield page.table(
            ["battle", "status", "scored to tick", "ticks lost", "why"],
            (
                [text(b.name), b.status, number(b.until), number(b.ticks_unplayed), text(b.reason or "")]
                for b in short
            ),
        )
    failures = [
        [text(b.name), number(b.failure.tick), number(b.unit_ticks_failed), text(b.failure.reason)]
        for b in run.scored()
        if b.failure
    ]
    if failures:
        yield "### Failures of the engine"
        yield page.table(["battle", "no frame from tick", "unit-ticks counted as missing", "why"], failures)
    if notes := _notes(run, page):
        yield "### Notes"
        yield page.bullets([f"{note}." for note in notes])
    yield "### Census"
    yield from _census(run.census, page)


def _notes(run: Run, page: Page) -> list[str]:
    """The page that lists everything names each battle."""
    notes = [(text(battle.name), text(note)) for battle in run.battles for note in _notes_on(battle)]
    return [
        *(said_once(notes) if page.most else (f"{name}: {note}" for name, note in notes)),
        *(f"{text(name)} was not read: {text(why)}" for name, why in run.unread.items()),
        *(f"{text(name)} repeats {text(first)}, and counts once" for name, first in run.duplicates.items()),
    ]


def _notes_on(battle: Battle) -> Iterator[str]:
    yield from battle.notes
    if battle.classified_by not in (None, battle.card_table):
        yield f"classified under card table {battle.classified_by}, and checked against {battle.card_table}"


def _census(result: CensusResult, page: Page) -> Iterator[str]:
    yield (
        f"Of card table {result.card_table}, the engine loads {count_of(len(result.loadable), 'card')} and rejects "
        f"{len(result.rejected)}. {len(result.summon_only)} units are summon-only."
    )
    costs = {cost.card: cost for cost in result.costs}
    rows = [
        [text(c.card), number(c.battles), number(c.ticks), text(result.rejected.get(c.card, c.reason))]
        for c in result.costs
    ]
    rows += [
        [text(card), "0", "0", text(reason)] for card, reason in result.rejected.items() if card not in costs
    ]
    if rows:
        yield page.table(["rejected card", "battles cut", "ticks lost", "why"], rows)
