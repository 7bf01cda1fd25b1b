"""Writes a run's report: beside the run, or dated and indexed under docs/reports/."""

import datetime
from collections.abc import Sequence
from pathlib import Path

import msgspec

from parity.comparison.baseline import totals_of
from parity.execution.runs import saved
from parity.execution.runs.saved import SavedRun
from parity.model.errors import ParityError, one_line
from parity.model.privacy import shareable
from parity.model.results import Run
from parity.recordings import sources
from parity.reports.markdown import charts, index
from parity.reports.markdown.report import render
from parity.storage.files import refuse_to_overwrite, safe_name, write_atomic
from parity.storage.formats import check_format

PUBLISHED = Path("docs", "reports")


def write_report(result: SavedRun) -> Path:
    run = result.run
    for name, data in charts.draw(run).items():
        write_atomic(result.folder / name, data)
    title = f"Parity report: {run.name}" if run.name else "Parity report"
    for name, page in render(run, title, saved.REPORT).items():
        write_atomic(result.folder / name, page)
    return result.folder / saved.REPORT


def _published(folder: Path) -> list[index.Published]:
    found = []
    for path in sorted(folder.glob("[0-9][0-9][0-9][0-9]-*.index.json")):
        try:
            data = path.read_bytes()
            check_format(msgspec.json.decode(data, type=dict[str, object]).get("format"), index.FORMAT, path)
            found.append(msgspec.json.decode(data, type=index.Published))
        except ValueError as error:
            raise ParityError(f"{path} is damaged: {one_line(error)}") from error
    return [entry for entry in found if (folder / f"{entry.stem}.md").exists()]


def _left_out(run: Run, root: Path, recordings: Sequence[str]) -> list[str]:
    """The project's recordings that a run does not hold."""
    paths = [root / path for path in recordings]
    held = {(root / path).resolve() for battle in run.battles for path in (battle.source, *battle.seats)}
    held |= {(root / path).resolve() for path in {battle.source for battle in run.outcome_battles}}
    names = {name.removesuffix(".b1") for name in (*run.duplicates, *(battle.name for battle in run.battles))}
    return [
        source.name
        for source in sources.find([path for path in paths if path.exists()])
        if source.path.resolve() not in held and source.name not in names
    ]


def _refuse_another(path: Path, page: bytes) -> None:
    refuse_to_overwrite(
        path,
        lambda content: content.replace(b"\r\n", b"\n") == page,
        f"{path} is a different report of today; give this one a --name, or replace it with --force",
    )


def publish(
    run: Run, root: Path, recordings: Sequence[str], name: str | None, date: datetime.date, force: bool
) -> Path:
    """`recordings` are the project's, which a report with no name must cover."""
    if run.scores_nothing():
        raise ParityError("the run scored no battle, so there is nothing to publish")
    saved.refuse_failures(run, "the run is not published")
    if run.filters and not name:
        flags = ", ".join(key.replace("_", " ") for key in run.filters)
        raise ParityError(
            f"the run is filtered ({flags}) and would pass for the whole corpus; give it a --name"
        )
    if not run.filters and (left_out := _left_out(run, root, recordings)):
        if not name:
            raise ParityError(
                f"the run leaves out {len(left_out):,} of the project's recordings, such as {left_out[0]}, and would "
                "pass for them all; give it a --name, or name the corpus as `recordings` in parity.toml"
            )
        run = msgspec.structs.replace(run, filters={"recordings left out": len(left_out)})
    day = date.isoformat()
    stem, destination = f"{day}-{safe_name(name or 'parity')}", root / PUBLISHED
    target, front = destination / f"{stem}.md", destination / "README.md"
    title = f"Parity report, {day}: {name}" if name else f"Parity report, {day}"
    pages = render(run, title, target.name, f"{stem}-")
    if not force:
        for file, page in reversed(pages.items()):
            _refuse_another(destination / file, page)
        refuse_to_overwrite(
            front,
            lambda content: content.startswith(index.TITLE.encode()),
            f"{front} is not an index that publish wrote; move it, or replace it with --force",
        )
    earlier = _published(destination)
    others = [entry for entry in earlier if entry.stem != stem]
    unchanged = [entry.sequence for entry in earlier if entry.stem == stem and not force]
    overridden = len(run.signature.overrides) > len(run.signature.fitted)
    entry = index.Published(
        format=index.FORMAT,
        stem=stem,
        date=day,
        sequence=unchanged[0] if unchanged else 1 + max((entry.sequence for entry in others), default=0),
        engine=f"{run.signature.played_by}, with overrides" if overridden else run.signature.played_by,
        battles=f"{sum(b.scored for b in run.every_battle())} of {len(run.every_battle())}",
        filtered=bool(run.filters),
        headlines=index.headlines(run),
        coverage=index.coverage(run),
        baseline=totals_of(run),
    )
    for chart, data in charts.draw(run, f"{stem}-").items():
        write_atomic(destination / chart, data)
    write_atomic(destination / f"{stem}.index.json", msgspec.json.encode(shareable(entry)) + b"\n")
    for file, page in pages.items():
        write_atomic(destination / file, page)
    write_atomic(front, index.render([*others, entry]).encode())
    return target
