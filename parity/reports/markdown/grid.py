"""A run of the suite: its grid as a page, and its first leads for the terminal."""

from collections.abc import Iterator

from parity.model.errors import one_line
from parity.model.results import Battle, Run
from parity.model.wording import count_of
from parity.reports.commands import about
from parity.reports.markdown import blocks as md
from parity.reports.markdown.blocks import text
from parity.scenes.grid import STANDINGS, Grid, Simplest, grid_of, standing
from parity.scenes.standard import LEDGER, MET, SITUATIONS, Cell
from parity.scoring.columns import percent
from parity.scoring.sets import BAR

MOST_LEADS, NAMED = 8, 3
MARKS = {"exact": "exact", "close": "close", "wrong": "**wrong**", "not loaded": "not loaded"}
TERMS = (
    "A scene passes if it is *exact*: the engine gives hp, no column that it gives differs on any tick, and it "
    "takes each play and would lay it where it is. It is *close* if "
    f"{BAR}% of its unit-ticks are on both sides, within 250, and with the exact hp. It is *not loaded* if the engine "
    "lacks a card, a form or a tower troop of it. The scenes are engine-made, so this is agreement with the "
    "reference, and not with the game."
)


def picture_name(stem: str) -> str:
    return f"{stem}grid.svg"


def page_name(report: str) -> str:
    return report.removesuffix(".md") + ".grid.md"


def headline(grid: Grid) -> str:
    counts, total = grid.counts(), len(grid.cells)
    others = ", ".join(f"{counts[name]:,} {name}" for name in STANDINGS[1:])
    line = f"{counts['exact']:,} of {count_of(total, 'scene')} pass ({percent(counts['exact'], total)}); {others}."
    return f"{line} The engine gives no {' or '.join(grid.not_given)}." if grid.not_given else line


def _filed(lead: Simplest) -> str:
    return f"{count_of(len(lead.filed), 'scene')} filed under it" if lead.filed else "none filed under it"


def page(grid: Grid, title: str, stem: str) -> Iterator[str]:
    yield from (f"# {title}: the scenes", headline(grid), TERMS)
    if grid.leads:
        yield "## Simplest first"
        yield (
            "Each entry is the simplest scene that goes wrong in one way, and the others that do are filed under it. "
            "`parity explain SCENE` shows one. One fault may hide another, which `parity diagnose` finds."
        )
        rows = [
            [
                md.code(lead.battle.name, in_table=True),
                text(lead.cause),
                text(lead.evidence),
                md.number(len(lead.filed)),
                ", ".join(md.code(battle.name, in_table=True) for battle in lead.filed[:NAMED]),
            ]
            for lead in grid.leads
        ]
        yield md.table(["scene", "cause", "what differs", "filed under it", "such as"], rows)
    yield from ("## Cards by situations", f"![Cards by situations]({picture_name(stem)})")
    headings = [f"{name} ({MET[name]})" if name in MET else name for name in SITUATIONS]
    cells = (
        (subject, [grid.cells.get(Cell(subject, one)) for one in SITUATIONS]) for subject in grid.subjects()
    )
    yield md.table(
        ["card", *headings], ([text(name), *(MARKS[s] if s else "" for s in row)] for name, row in cells)
    )
    if of_ledger := {cell.subject: s for cell, s in sorted(grid.cells.items()) if cell.situation == LEDGER}:
        yield "## The ledger's scenes"
        yield "Each shows one of the reference's rules, and is named after its setting."
        yield md.table(["setting", ""], ([text(name), MARKS[s]] for name, s in of_ledger.items()))


def without_unloaded(run: Run) -> list[Battle]:
    """Its battles, less the scenes that the grid gives as not loaded, which may be hundreds."""
    return [b for b in run.battles if not (Cell.of(b.name) and standing(b, run) == "not loaded")]


def summary(run: Run, page_path: str) -> str:
    grid = grid_of(run)
    if grid is None:
        return ""
    lines = [f"{headline(grid)} Grid: {page_path}"]
    if grid.leads:
        lines.append("The simplest that fail:")
    for number, lead in enumerate(grid.leads[:MOST_LEADS], 1):
        lines.append("  " + one_line(f"{number}. {lead.battle.name}: {lead.evidence} ({_filed(lead)})"))
    if grid.leads and grid.leads[0].battle.scored:
        lines.append(f"To see the first:\n  {about('explain', grid.leads[0].battle.name)}")
    return "\n".join(lines)
