"""The files that an engine's behaviour depends on, as far as they can be seen from outside."""

import contextlib
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".lua", ".sh")
INSTALLED = ("node_modules", "site-packages", "__pycache__")
MOST_FOLDERS = 2000  # a script may lie in a home folder, which is too large to search


def files_of_command(command: Sequence[str]) -> list[str]:
    """The program, each file that its arguments name, and every script in the folder of one of those or below."""
    words = [shutil.which(command[0]) or command[0], *(word.rpartition("=")[2] for word in command[1:])]
    named = [Path(word) for word in words if os.path.isfile(word)]  # noqa: PTH113 - no word is too long for it
    folders = {path.resolve().parent for path in named if path.suffix in SCRIPT_SUFFIXES}
    folders |= {Path.cwd()} if "-m" in command else set()
    below = [path for folder in sorted(folders) for path in _scripts_below(folder)]
    return [str(path.resolve()) for path in (*named, *below)]


def _scripts_below(top: Path) -> Iterator[Path]:
    """The nearest folders first, without hidden ones and installed packages."""
    folders = [top]
    for folder in itertools.islice(folders, MOST_FOLDERS):
        with contextlib.suppress(OSError):
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                if entry.name.endswith(SCRIPT_SUFFIXES):
                    yield Path(entry.path)
                elif entry.is_dir() and not entry.name.startswith(".") and entry.name not in INSTALLED:
                    folders.append(Path(entry.path))


class CodeFiles:
    """Digests each file once: a running engine keeps the code that it loaded, whatever is edited later."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}

    def digests(self, paths: Iterable[str]) -> dict[str, str]:
        """A file that cannot be read has the empty digest."""
        paths = list(paths)
        for path in set(paths) - self._known.keys():
            self._known[path] = ""
            with contextlib.suppress(OSError), Path(path).open("rb") as file:
                self._known[path] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        return {path: self._known[path] for path in paths}
