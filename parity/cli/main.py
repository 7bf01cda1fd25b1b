"""The `parity` command."""

import io
import sys
from typing import Any

import click

import parity
from parity.cli import comparing, engines, fitting, inspecting, querying, running, scenes
from parity.cli.shared import UNREADABLE, example, say
from parity.model.errors import ParityError, one_line

INTERRUPTED = 130
BY_JOB: dict[str, list[click.Command]] = {
    "Get recordings": [running.fetch, engines.record, scenes.scenes],
    "Measure": [running.run, running.diagnose],
    "Look into a fault": [inspecting.explain, inspecting.view, querying.query, scenes.shrink],
    "Try the engine's settings": [fitting.fit, fitting.sweep],
    "Judge a change": [comparing.compare, comparing.check, comparing.bisect, inspecting.conform],
    "Share a result": [running.report, running.publish, inspecting.export, inspecting.verify],
    "Check the set-up": [engines.engines, running.census, running.build],
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, commands in BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl([(f"{c.name:{width}}", c.get_short_help_str(100)) for c in commands])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ParityError as error:
            say(f"Error: {one_line(error, 2000)}")
        except BrokenPipeError:
            raise
        except OSError as error:
            say(f"Error: {one_line(error.filename or 'the system says')}: {error.strerror or error}")
        except KeyboardInterrupt:
            say("Interrupted. What was finished is cached, so the same command resumes.")
            ctx.exit(INTERRUPTED)
        ctx.exit(UNREADABLE)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=example("parity fetch", "parity run"),
    commands=[command for commands in BY_JOB.values() for command in commands],
)
@click.version_option(parity.__version__, prog_name="parity")
def cli() -> None:
    """Measure a Clash Royale engine against recorded battles.

    Exit status: 0 done; 1 a check found a difference, or the engine failed;
    2 bad usage, or input that could not be read.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    cli(prog_name="parity")
