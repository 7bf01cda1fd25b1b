"""The command lines that reports and summaries offer."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from parity.execution.options import assignment, parse_value
from parity.model.results import Battle, Run
from parity.recordings import sources


def command_line(words: Sequence[str]) -> str:
    return powershell_line(words) if os.name == "nt" else shlex.join(words)


def powershell_line(words: Sequence[str]) -> str:
    """Within single quotes PowerShell reads nothing but a quote, straight or curly, which is doubled."""
    plain = re.compile(r"[\w./\\][\w./\\:=+-]*|--?[\w-]*", re.ASCII)
    quoted = ["'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'" for word in words]
    return " ".join(word if plain.fullmatch(word) else safe for word, safe in zip(words, quoted, strict=True))


def set_options(assignments: Iterable[str]) -> list[str]:
    """A string goes as a bare word where that means the same, since each shell treats quotes in its own way."""
    words = []
    for text in assignments:
        bare = re.fullmatch(r'([^=]+=)"([\w.-]+)"', text)
        words += ["--set", bare[1] + bare[2] if bare and parse_value(bare[2]) == bare[2] else text]
    return words


def path_word(path: str) -> str:
    """One that no command takes for an option."""
    return f"./{path}" if path.startswith("-") else path


def about(command: str, battle: str, *options: str) -> str:
    """A command on one battle of a saved run."""
    words = [*options, "--", battle] if battle.startswith("-") else [battle, *options]
    return command_line(["parity", command, *words])


def query_command(sql: str, run: str) -> str:
    """SQL is full of single quotes, so it goes in double ones where every shell leaves it alone there."""
    plain = re.fullmatch(r"[\w .,'()<>=*-]*", sql, re.ASCII)
    quoted = f'"{sql}"' if plain else command_line([sql])
    return f"{command_line(['parity', 'query', '--run', path_word(run)])} {quoted}"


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
    words += set_options(assignment(*item) for item in run.signature.overrides.items())
    return command_line(words if run.pairing == "tick" else [*words, "--pairing", run.pairing])
