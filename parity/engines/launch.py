"""Turns an engine's SPEC into the command that starts it."""

import os
import re
import shlex
import sys
from importlib.metadata import entry_points
from pathlib import Path

from parity.engines import builtin
from parity.model.errors import ParityError, suggestion

ENTRY_POINTS = "parity.engines"
LAUNCHER = str(Path(__file__).parent / "worker" / "launch.py")


def installed_adapters() -> dict[str, str]:
    """Each adapter that an installed package registers, as `module:attr`."""
    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINTS)}


def command_for(spec: str, cache: Path) -> list[str]:
    kind, colon, rest = spec.partition(":")
    if found := builtin.interpreter_and_arguments(spec, cache):
        return [found[0], LAUNCHER, "builtin", *found[1]]
    if colon and kind == "cmd":
        return _words(rest)
    if re.fullmatch(r"[\w.]+:[\w.]+", spec):
        return [sys.executable, LAUNCHER, "adapter", spec]
    adapters = installed_adapters()
    if spec in adapters:
        return [sys.executable, LAUNCHER, "adapter", adapters[spec]]
    raise ParityError(
        f"{spec!r} is not an engine: give {builtin.NAME}, {builtin.NAME}==VERSION, python:PATH, module:attr, "
        f"cmd:COMMAND or an installed adapter{suggestion(spec, [builtin.NAME, *adapters])}"
    )


def is_builtin(command: list[str]) -> bool:
    return command[1:3] == [LAUNCHER, "builtin"]


def _words(command: str) -> list[str]:
    """A command line's words. No shell runs it, and on Windows a backslash is a path's."""
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise ParityError(f"cmd:{command} cannot be split into words: {error}") from error
    if not words:
        raise ParityError("cmd: needs a command after it")
    # In parity.toml, or inside other quotes, the quotes of cmd:"..." reach us.
    quoted_whole = len(words) == 1 and command[0] in "'\"" and " " in words[0] and not Path(words[0]).exists()
    return _words(words[0]) if quoted_whole else words
