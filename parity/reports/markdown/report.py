"""The Markdown report of a saved run, and the page of its full tables. The same run gives the same bytes."""

from collections.abc import Iterator
from dataclasses import replace

from parity.model.findings import Fault
from parity.model.results import Run
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.wording import count_of
from parity.reports import headline
from parity.reports.leads import leads
from parity.reports.markdown import blocks as md
from parity.reports.markdown import corpus_tables, finding_tables, grid, outcome_tables, score_tables
from parity.reports.markdown.blocks import text
from parity.reports.markdown.page import Page
from parity.reports.population import Population, both_pairings, populations
from parity.reports.terminal import diagnosis
from parity.scenes.grid import grid_of
from parity.scoring.columns import COLUMNS

MOST_ROWS, MOST_BATTLES = 8, 12
MOST_LEADS = 5  # for each origin
BRIEF_TITLES = ("exact", "≤250", "≤1000", *(s.title for s in OPTIONAL_SCORED.values()), "one-sided")
TERMS = (
    "A unit-tick is one unit on one frame. `exact` is the share on the recorded point, and `≤250` within a quarter "
    "of a tile. `horizon` is the share recorded before their battle's first difference, and `covers` the share "
    "that the engine played."
)
WHICH_RUN = "The commands read the latest run; give them `--run FOLDER` for another."
NOT_DIAGNOSED = (
    "A plain run is sure only of each battle's first mistake: `parity diagnose` finds the later ones too, "
    "and ranks the faults behind them."
)
NOT_SAID = (
    "They describe these battles only. Cards, levels and situations that the corpus lacks are not measured.",
    "Two runs' figures may not be subtracted: extra units and longer prefixes change what is counted. "
    "`parity compare` scores both on the same recorded unit-ticks.",
    "One early error can spoil the rest of a battle, so a share within 250 counts consequences, not mistakes.",
    "The `tick` pairing forgives swarm members that swap places, so it reads higher than `life`.",
    "Projectiles, spell objects and elixir are not scored, except through what they do to units.",
    "A cause is a rule's reading of the two tables: a lead to check with `parity explain`, not a proof.",
)


def chart_names(index: int, stem: str = "") -> tuple[str, str]:
    return f"{stem}time-{index + 1}.svg", f"{stem}cards-{index + 1}.svg"


def charted_faults(run: Run, origin: str, stem: str = "") -> dict[int, tuple[str, Fault]]:
    """Those of the first faults that have a chart, by their place among the origin's, each with its file's name."""
    faults = [(number, fault) for number, fault in enumerate(run.faults, 1) if fault.origin == origin]
    first = enumerate(faults[:MOST_LEADS])
    return {place: (f"{stem}fault-{number}.svg", fault) for place, (number, fault) in first if fault.chart}


def tables_name(page: str) -> str:
    """No report can have this name, since a report's own has no dot but the last."""
    return page.removesuffix(".md") + ".tables.md"


def render(run: Run, title: str, name: str, stem: str = "") -> dict[str, bytes]:
    """The pages by their file names, with the report, `name`, last. `stem` goes before the charts' names."""
    scenes = grid_of(run)
    pages = {grid.page_name(name): grid.page(scenes, text(title), stem)} if scenes else {}
    lead = scenes and f"{grid.headline(scenes)} See [the grid]({grid.page_name(name)})."
    pages |= {
        tables_name(name): _full_tables(run, title, name, stem),
        name: _report(run, title, f"[the full tables]({tables_name(name)})", stem, lead or ""),
    }
    return {file: md.document(*blocks).encode() for file, blocks in pages.items()}


def _opening(run: Run, title: str) -> Iterator[str]:
    yield f"# {title}"
    if run.battles:
        yield f"{text(headline.subject(run))}. Without towers, under the `{run.pairing}` pairing:"
        yield md.table(headline.HEADINGS, ([text(name), *cells] for name, *cells in headline.rows(run)))
    else:
        yield f"{text(headline.subject(run))}."
    yield from outcome_tables.headline(run)
    for group in populations(run):
        if withheld := group.coverage(run.pairing).withheld:
            yield f"{text(group.name)}: the engine does not give {', '.join(withheld)}, so the horizon ignores that."
    if run.signature.fitted:
        yield headline.FITTED
    if run.filters:
        yield "The run is filtered, so it stands for a part of the corpus only."
    if not any(battle.origin == "client" and battle.scored for battle in run.every_battle()):
        yield "No real battle was scored, so nothing here measures closeness to the game."


def _aggregate(run: Run, group: Population, page: Page, chart: str) -> Iterator[str]:
    yield f"## {text(group.name)}"
    if group.origin == "engine":
        yield md.ENGINE_MADE
    yield from score_tables.aggregate(group, both_pairings(run), page)
    yield f"![Share within 250 over battle time]({chart})"


def _report(run: Run, title: str, link: str, stem: str, scenes: str) -> Iterator[str]:
    page = Page([column for column in COLUMNS if column.title in BRIEF_TITLES], MOST_ROWS, link)
    yield from _opening(run, text(title))
    if run.battles:
        yield from (TERMS, scenes)
        yield from _fix_first(run, replace(page, most=MOST_LEADS), stem)
        yield "## What the figures stand on"
        yield md.bullets(map(text, headline.extents(run)))
    yield f"Every card, battle, count and column is in {link}."
    yield from _measurements(run, page)
    for index, group in enumerate(populations(run)):
        yield from _aggregate(run, group, page, chart_names(index, stem)[0])
        yield from finding_tables.set_up(group, page)
        yield from finding_tables.first_divergences(group)
        yield from score_tables.cards(group, run.pairing, replace(page, columns=headline.SHOWN))
        yield from score_tables.battles(group, run.pairing, replace(page, most=MOST_BATTLES))
        yield from score_tables.plays(group, page)
    yield from outcome_tables.sections(run, page)
    yield from corpus_tables.corpus(run, page)
    yield from corpus_tables.signature(run)
    yield "## What these figures do not say"
    yield md.bullets(NOT_SAID if run.battles else NOT_SAID[:1])


def _full_tables(run: Run, title: str, report: str, stem: str) -> Iterator[str]:
    page = Page(COLUMNS)
    yield from _opening(run, f"{text(title)}, in full")
    yield md.bullets(map(text, headline.extents(run)))
    yield f"[The report]({report}) has the first rows of these tables."
    yield from _fix_first(run, page, stem)
    yield from _measurements(run, page)
    for index, group in enumerate(populations(run)):
        over_time, by_card = chart_names(index, stem)
        yield from _aggregate(run, group, page, over_time)
        yield from score_tables.counts(group, both_pairings(run))
        yield from finding_tables.set_up(group, page)
        yield from score_tables.cards(group, run.pairing, page)
        yield f"![Share within 250 by card]({by_card})"
        yield from score_tables.battles(group, run.pairing, page)
        yield from score_tables.plays(group, page)
        yield from finding_tables.mistakes(group)
    yield from outcome_tables.sections(run, page)
    yield from corpus_tables.corpus(run, page)
    yield "## Columns"
    yield (
        "A unit-tick is one pair, or one unpaired entity, on one recorded frame. Distances are in native units, "
        "1,000 to a tile. Percentages are rounded down, so 100.0% means all; n/a means that nothing gave the value."
    )
    rows = [[column.title, column.meaning, f"`{column.over}`"] for column in COLUMNS]
    rows.append(["horizon", "recorded before the battle's first difference", "`recorded`"])
    yield md.table(["column", "counts", "over"], rows)


def _origins(run: Run) -> dict[str, str]:
    """Those of the scored battles, each with its title."""
    scored = {battle.origin for battle in run.scored()}
    return {origin: title for origin, title in diagnosis.ORIGINS.items() if origin in scored}


def _fix_first(run: Run, page: Page, stem: str) -> Iterator[str]:
    found = {origin: leads(run, origin) for origin in _origins(run)}
    if found:
        yield "## Fix first"
    for origin, title in _origins(run).items():
        yield f"**{title}:** {_extent_of_faults(run, origin)}."
        items = [f"{text(lead.text)}\\\n   {md.code(lead.command)}" for lead in found[origin]]
        for place, (name, _) in charted_faults(run, origin, stem).items():
            items[place] += f"\\\n   ![The recording and the engine against its condition]({name})"
        yield md.numbered(items[: page.most]) + page.left_out(len(items))
    yield page.bullets([text(caveat) for caveat in diagnosis.caveats(run)])
    if any(found.values()):
        yield WHICH_RUN if run.diagnosed else f"{WHICH_RUN} {NOT_DIAGNOSED}"


def _extent_of_faults(run: Run, origin: str) -> str:
    battles = [battle for battle in run.scored() if battle.origin == origin]
    differing = sum(bool(battle.first_difference) for battle in battles)
    said = f"{differing:,} of {count_of(len(battles), 'scored battle')} {'differs' if differing == 1 else 'differ'}"
    if run.diagnosed and differing:
        mistakes = sum(len(battle.mistakes or ()) for battle in battles)
        faults = sum(fault.origin == origin for fault in run.faults)
        said += f", with {count_of(mistakes, 'mistake')} in {count_of(faults, 'fault')}"
    return f"{said}. This is drift between engines, not closeness to the game" if origin == "engine" else said


def _measurements(run: Run, page: Page) -> Iterator[str]:
    for origin, title in _origins(run).items():
        if tables := list(finding_tables.measurements(run, origin, page)):
            yield f"## Measurements that differ {title[0].lower()}{title[1:]}"
            yield "Each is read from the recording alone and from the engine alone, so no earlier error hides it."
            yield from tables
