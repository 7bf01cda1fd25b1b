"""What the commands print for people, as plain text."""

from collections.abc import Iterator, Sequence

from tabulate import tabulate

from parity.engines.check import EngineCheck
from parity.model.errors import one_line
from parity.model.results import Battle, CensusResult, OutcomeBattle, Run
from parity.model.script import WARNING
from parity.model.wording import count_of
from parity.reports import headline, outcomes
from parity.reports.coverage import open_plays
from parity.reports.notes import said_once
from parity.reports.terminal.diagnosis import ORIGINS, more_faults

LISTED_FILES = 10
LISTED_FAULTS = 3


def _table(rows: list[list[str]], headings: list[str], left: int) -> str:
    align = ["left"] * left + ["right"] * (len(headings) - left)
    return tabulate(rows, headings, disable_numparse=True, colalign=align if rows else None)


def scores(run: Run) -> str:
    rows, headings = headline.rows(run), [title.replace("≤", "<=") for title in headline.HEADINGS]
    lines = [
        f"{headline.subject(run)}; without towers, {run.pairing} pairing"
        if run.battles
        else headline.subject(run),
        _table(rows, headings, left=1) if rows else "",
        *headline.extents(run),
        open_plays(run.battles),
    ]
    lines += _outcomes(run)
    if run.signature.fitted:
        lines.append(headline.FITTED)
    if any(battle.origin == "engine" and battle.scored for battle in run.every_battle()):
        lines.append("Engine-made battles measure drift between releases, not closeness to the game.")
    return "\n".join(filter(None, lines))


def _outcomes(run: Run) -> Iterator[str]:
    if not run.outcomes:
        return
    yield _table(list(outcomes.rows(run.outcomes)), list(outcomes.HEADINGS), left=1)
    if len(run.outcome_battles) == 1 and run.outcome_battles[0].scored:
        yield outcomes.both_outcomes(run.outcome_battles[0])
    for row in run.outcomes:
        yield outcomes.ranking(row)
        if named := [outcomes.card_cells(rank) for rank in row.cards[:LISTED_FAULTS] if rank.stands_out]:
            yield _table(named, list(outcomes.CARD_HEADINGS), left=1)
    if any(row.origin == "client" for row in run.outcomes):
        yield outcomes.BELOW_ALL


def measured_faults(run: Run) -> str:
    """The faults of a plain run, which measurements alone show."""
    lines = []
    for origin, title in ORIGINS.items():
        if faults := [fault for fault in run.faults if fault.origin == origin]:
            lines.append(f"{title}, measurements show {count_of(len(faults), 'fault')}:")
            lines += [f"  {k}. {one_line(f.evidence)}" for k, f in enumerate(faults[:LISTED_FAULTS], 1)]
            lines += more_faults(len(faults) - LISTED_FAULTS)
    return "\n".join(lines)


def from_cache(count: int, run: Run) -> str:
    results = sum(battle.scored for battle in run.every_battle())
    return f"{count:,} of {count_of(results, 'result')} came from the cache."


def shortfalls(battles: list[Battle], by_outcome: Sequence[OutcomeBattle] = ()) -> Iterator[str]:
    """One line for each battle that is not played whole and for each kind of warning, and each failure in full."""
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
        if failure := battle.correction_failure:
            when = f"on tick {failure.tick} of" if failure.tick else "in"
            yield f"{battle.name}: FAILED {when} its corrected replay: {one_line(failure.reason)}"
            yield from (f"    {line}" for line in failure.traceback.splitlines())
    yield from said_once((b.name, one_line(n)) for b in battles for n in b.notes if n.startswith(WARNING))
    lines = outcomes.shortfalls(by_outcome)
    yield from lines[:LISTED_FILES]
    if len(lines) > LISTED_FILES:
        yield f"and {len(lines) - LISTED_FILES:,} more such lines; --json gives each battle's"
    if failure := next((battle.failure for battle in by_outcome if battle.failure), None):
        yield from (f"    {line}" for line in failure.traceback.splitlines())


def passed_over(unread: dict[str, str], duplicates: dict[str, str]) -> Iterator[str]:
    yield from (f"{name}: not read: {why}" for name, why in list(unread.items())[:LISTED_FILES])
    if len(unread) > LISTED_FILES:
        yield f"and {count_of(len(unread) - LISTED_FILES, 'more file')} not read; the manifest lists all"
    if duplicates:
        yield f"{count_of(len(duplicates), 'recording')} of a battle that is there already; each battle counts once"


def manifest(battles: list[Battle], by_outcome: Sequence[OutcomeBattle] = ()) -> str:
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
    headings = ["battle", "status", "origin", "card table", "plays", "uncertain", "to tick"]
    lines = [_table(rows, headings, left=4)] if rows else []
    if by_outcome:
        lines.append(f"Read, with an outcome alone and so no fixture: {count_of(len(by_outcome), 'battle')}")
    return "\n".join(lines)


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
