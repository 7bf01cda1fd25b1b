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


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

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
    commands=[
        *running.COMMANDS,
        *inspecting.COMMANDS,
        querying.query,
        *comparing.COMMANDS,
        *fitting.COMMANDS,
        *scenes.COMMANDS,
        *engines.COMMANDS,
    ],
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
