"""Report and publish."""

import datetime
from pathlib import Path

from parity.api.project import PathLike, Project, resolve
from parity.reports.markdown import publishing
from parity.reports.markdown.publishing import write_report


def report(folder: PathLike | None = None, project: Project | None = None) -> Path:
    """Renders a saved run's report again, from the run alone.

    >>> api.report("reports/before")  # doctest: +SKIP
    """
    project = project or Project()
    return write_report(project.saved_run(folder))


def publish(
    folder: PathLike | None = None,
    name: str | None = None,
    force: bool = False,
    date: datetime.date | None = None,
    project: Project | None = None,
) -> Path:
    """Writes a run's dated report under docs/reports/, and the index of the reports there.

    >>> api.publish("reports/swarms", name="swarms")  # doctest: +SKIP
    """
    project, options = resolve({"project": project or Project()})
    run, day = project.saved_run(folder).run, date or datetime.date.today()
    return publishing.publish(run, Path(project.root), options.recordings, name or run.name, day, force)
