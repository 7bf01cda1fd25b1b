"""The index of a project's dated reports: the current one on top, and each older one marked superseded."""

from collections.abc import Sequence
from itertools import zip_longest

from msgspec import Struct

from parity.comparison.baseline import Baseline, Line
from parity.model.results import Run
from parity.model.wording import ASSUMED, count_of, population_name
from parity.reports.markdown import blocks as md
from parity.reports.markdown.blocks import text
from parity.reports.population import kind_of, populations
from parity.scoring.columns import WITHIN_250, percent

FORMAT = "parity-published-1"
OUTCOMES_ALONE = ", outcomes alone"
TITLE = "# Parity reports"


class Published(Struct):
    """What the index keeps of a report, in a file beside it."""

    format: str
    stem: str
    date: str
    sequence: int  # orders the reports of one day
    engine: str
    battles: str  # how many were scored, of how many
    filtered: bool
    headlines: dict[str, str]  # the share within 250, by population
    baseline: Baseline
    coverage: dict[str, str] = {}  # by population; the earliest reports lack it


def headlines(run: Run) -> dict[str, str]:
    rows = (group.headline(run.pairing) for group in populations(run, unscored=True))
    shares = {name: WITHIN_250.show(total) for name, total in rows}
    return shares | {row.name + OUTCOMES_ALONE: "n/a" for row in run.outcomes}


def coverage(run: Run) -> dict[str, str]:
    """Under the names that `headlines` gives."""
    found = {g.headline(run.pairing)[0]: g.coverage(run.pairing) for g in populations(run, unscored=True)}
    covered = {name: f"{part.share}, in {part.extent}" for name, part in found.items()}
    return covered | {
        row.name + OUTCOMES_ALONE: f"none, in {count_of(row.battles, 'battle')}" for row in run.outcomes
    }


def _lines(report: Published, population: str) -> list[Line]:
    """By the name's beginning: the earliest reports did not say what an unstated client was taken for."""
    return [
        line
        for line in report.baseline.lines
        if (name := population_name(line.origin, line.client) + kind_of(line.recorded, line.noise))
        == population
        or name.startswith(f"{population}{ASSUMED}")
    ]


def _horizon(lines: Sequence[Line]) -> int | None:
    """In ticks. None for a report that was published without."""
    known = [line.horizon for line in lines if line.horizon is not None]
    return sum(known) if known else None


def _exact_ticks(report: Published, population: str) -> str:
    lines = _lines(report, population)
    ticks = _horizon(lines)
    return "n/a" if ticks is None else f"{ticks:,} of {sum(line.until + 1 for line in lines):,}"


def _change(report: Published, earlier: Published | None, population: str) -> str:
    """Only where both scored the very same recorded unit-ticks, from the same scripts."""
    if earlier is None:
        return ""
    now, before = _lines(report, population), _lines(earlier, population)
    scopes = [sorted((line.digest, line.script, line.until) for line in lines) for lines in (now, before)]
    if not now:
        return ""
    if scopes[0] != scopes[1] or report.baseline.pairing != earlier.baseline.pairing:
        return "not like for like"
    near, extra = (
        [sum(line.total(c, towers=False) for line in lines) for lines in (before, now)]
        for c in ("within_250", "engine_only")
    )
    recorded = sum(line.recorded for line in now)
    old, new = _horizon(before), _horizon(now)
    longer = 0 if old is None or new is None else new - old
    if (near[0], extra[0], 0) == (near[1], extra[1], longer):
        return "no change"
    shares = f"{percent(near[0], recorded)} to {percent(near[1], recorded)} of recorded unit-ticks"
    horizon = f"{md.signed(longer)} ticks of horizon, " if longer else ""
    return f"{horizon}{md.signed(near[1] - near[0])} within 250 ({shares}), {md.signed(extra[1] - extra[0])} extra"


def render(reports: Sequence[Published]) -> str:
    newest_first = sorted(reports, key=lambda report: (report.date, report.sequence), reverse=True)
    series = [report for report in newest_first if not report.filtered]

    def rows(report: Published, status: str, earlier: Published | None) -> list[list[str]]:
        lead = [f"[{text(report.stem)}]({report.stem}.md)", status, text(report.engine), text(report.battles)]
        return [
            [
                *(lead if k == 0 else [""] * 4),
                text(name),
                text(share),
                _exact_ticks(report, name),
                text(report.coverage.get(name, "not stated")),
                _change(report, earlier, name),
            ]
            for k, (name, share) in enumerate(report.headlines.items())
        ]

    headings = [
        "report",
        "status",
        "engine",
        "battles scored",
        "recordings",
        "≤250, no towers",
        "horizon, in ticks",
        "recorded unit-ticks covered",
        "since the report before",
    ]
    main = [
        row
        for r, earlier in zip_longest(series, series[1:])
        for row in rows(r, "**current**" if r is series[0] else "superseded", earlier)
    ]
    parts = [row for report in newest_first if report.filtered for row in rows(report, "filtered", None)]
    return md.document(
        TITLE,
        "`parity publish` writes this page. Headlines of two reports may not be subtracted; a change is shown "
        "only where both scored the same recorded unit-ticks.",
        md.table(headings, main) if main else "",
        "## Reports on part of the corpus" if parts else "",
        md.table(headings, parts) if parts else "",
    )
