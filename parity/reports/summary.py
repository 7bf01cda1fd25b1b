"""What the commands print for people, as plain text."""

from collections.abc import Iterator

from tabulate import tabulate

from parity.engines.check import EngineCheck
from parity.model.errors import one_line
from parity.model.results import Battle, CensusResult, Run
from parity.model.script import WARNING
from parity.model.wording import count_of
from parity.reports.coverage import battles_scored, open_plays
from parity.reports.population import both_pairings, populations
from parity.scoring.columns import COLUMNS

LISTED_FILES = 10
HEADLINE = [
    column
    for column in COLUMNS
    if column.title in ("exact", "≤250", "≤1000", "hp exact", "target", "one-sided")
]


def _table(rows: list[list[str]], headings: list[str], left: int) -> str:
    align = ["left"] * left + ["right"] * (len(headings) - left)
    return tabulate(rows, headings, disable_numparse=True, colalign=align if rows else None)


def headline(run: Run) -> str:
    groups = populations(run, unscored=True)
    rows = [
        [
            name,
            pairing,
            f"{len(group.battles):,}",
            f"{total.get('unit_ticks', 0):,}",
            *(c.show(total) for c in HEADLINE),
            group.coverage(pairing).share,
        ]
        for group in groups
        for pairing in both_pairings(run)
        for name, total in [group.headline(pairing)]
    ]
    titles = [column.title.replace("≤", "<=") for column in HEADLINE]
    lines = [
        f"{one_line(run.signature.engine)}, without towers: {battles_scored(run)}",
        _table(rows, ["recordings", "pairing", "battles", "unit-ticks", *titles, "covers"], left=2)
        if rows
        else "",
        *(f"{group.name}: {group.coverage(run.pairing)}." for group in groups),
        open_plays(run.battles),
        "Engine-made battles measure drift between releases, not closeness to the game."
        * any(g.origin == "engine" for g in groups),
    ]
    return "\n".join(filter(None, lines))


def from_cache(count: int, run: Run) -> str:
    return f"{count:,} of {count_of(len(run.scored()), 'result')} came from the cache."


def shortfalls(battles: list[Battle]) -> Iterator[str]:
    """One line for each battle that is not played whole and for each warning, and each failure in full."""
    for battle in battles:
        if battle.status != "whole":
            extent = f" up to tick {battle.until}" if battle.status == "prefix" else ""
            yield f"{battle.name}: {battle.status}{extent}: {one_line(battle.reason)}"
        if failure := battle.failure:
            if battle.scored:
                yield (
                    f"{battle.name}: FAILED, with no frame from tick {failure.tick} on: {one_line(failure.reason)}"
                )
            yield from (f"    {line}" for line in failure.traceback.splitlines())
        yield from (f"{battle.name}: {one_line(note)}" for note in battle.notes if note.startswith(WARNING))


def passed_over(unread: dict[str, str], duplicates: dict[str, str]) -> Iterator[str]:
    yield from (f"{name}: not read: {why}" for name, why in list(unread.items())[:LISTED_FILES])
    if len(unread) > LISTED_FILES:
        yield f"and {count_of(len(unread) - LISTED_FILES, 'more file')} not read; the report and the manifest list all"
    if duplicates:
        yield f"{count_of(len(duplicates), 'recording')} of a battle that is there already; each battle counts once"


def manifest(battles: list[Battle]) -> str:
    rows = [
        [
            b.name,
            b.status,
            b.origin,
            b.card_table or "",
            str(len(b.plays)),
            str(sum(bool(p.uncertain) for p in b.plays)),
            str(b.until or ""),
        ]
        for b in battles
    ]
    return _table(rows, ["battle", "status", "origin", "card table", "plays", "uncertain", "to tick"], left=4)


def census(result: CensusResult) -> str:
    lines = [f"{one_line(result.engine)}, card table {result.card_table}", ""]
    lines += [f"Loadable ({len(result.loadable)}): {', '.join(map(one_line, result.loadable))}", ""]
    lines += [f"Summon-only ({len(result.summon_only)}): {', '.join(map(one_line, result.summon_only))}", ""]
    lines += [
        f"Rejected ({len(result.rejected)})",
        *(f"  {one_line(c)}: {one_line(why)}" for c, why in result.rejected.items()),
        "",
    ]
    if not result.costs:
        return "\n".join([*lines, "No battle of the corpus is cut short by a rejected card."])
    rows = [[one_line(cost.card, 60), f"{cost.battles:,}", f"{cost.ticks:,}"] for cost in result.costs]
    return "\n".join([*lines, _table(rows, ["costliest rejected card", "battles cut", "ticks lost"], left=1)])


def engine_check(result: EngineCheck) -> str:
    lines = [
        f"FAIL  {test.name}: {one_line(test.problem)}" if test.problem else f"ok    {test.name}"
        for test in result.tests
    ]
    lines += [f"note  {one_line(note)}" for note in result.notes]
    return "\n".join([*lines, f"{'PASSED' if result.passed else 'FAILED'}: {one_line(result.engine)}"])
