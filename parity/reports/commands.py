"""The command lines that reports and summaries offer."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from parity.execution.options import assignment
from parity.model.results import Battle, Run
from parity.recordings import sources


def command_line(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def path_word(path: str) -> str:
    """One that no command takes for an option."""
    return f"./{path}" if path.startswith("-") else path


def about(command: str, battle: str, *options: str) -> str:
    """A command on one battle of a saved run."""
    words = [*options, "--", battle] if battle.startswith("-") else [battle, *options]
    return command_line(["parity", command, *words])


def explain_at(battle: str, tick: int | None) -> str:
    return about("explain", battle, *(() if tick is None else ("--tick", str(tick))))


def play_alone(command: str, run: Run, battle: Battle, root: Path) -> str:
    """`run` or `diagnose` on one battle as a saved run played it. The run names its recordings from `root`."""
    paths = [battle.source, *battle.seats]
    words = ["parity", command, *map(path_word, paths)]
    # Naming the battle marks the run as filtered, so it cannot become the current report.
    found = sources.find(root / path for path in paths if (root / path).exists())
    words += [word for source in found for word in ("--battle", source.name)]
    words += ["--engine", run.engine_spec]
    words += [word for item in run.signature.overrides.items() for word in ("--set", assignment(*item))]
    return command_line(words + ["--pairing", run.pairing] * (run.pairing != "tick"))
