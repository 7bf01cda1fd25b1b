"""The files that an engine's behaviour depends on, as far as they can be seen from outside."""

import contextlib
import hashlib
import itertools
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".lua", ".sh")
INSTALLED = ("node_modules", "site-packages", "__pycache__")
MOST_FOLDERS = 2000  # a script may lie in a home folder, which is too large to search


def files_of_command(command: Sequence[str]) -> list[str]:
    """The program, each file that its arguments name, and every script in the folder of one of those or below."""
    below = (path for folder in _script_folders(command) for path in _files_below(folder))
    scripts = [path for path in below if path.suffix in SCRIPT_SUFFIXES]
    return [str(path.resolve()) for path in (*_named_files(command), *scripts)]


def data_beside(command: Sequence[str], ignored: Collection[Path]) -> list[tuple[bytes, int, int]]:
    """The name, size and time of every other file beside the command's scripts, or else beside its program.

    They are not read, since any may be large and few are the engine's. `ignored` are parity's own files and folders.
    """
    folders = _script_folders(command) or [path.resolve().parent for path in _named_files(command)[:1]]
    stamps = []
    for path in (path for folder in folders for path in _files_below(folder, ignored)):
        with contextlib.suppress(OSError):
            if path.suffix not in SCRIPT_SUFFIXES:
                status = path.stat()
                stamps.append((os.fsencode(path), status.st_size, status.st_mtime_ns))
    return stamps


def _named_files(command: Sequence[str]) -> list[Path]:
    words = [shutil.which(command[0]) or command[0], *(word.rpartition("=")[2] for word in command[1:])]
    return [Path(word) for word in words if os.path.isfile(word)]  # noqa: PTH113 - no word is too long for it


def _script_folders(command: Sequence[str]) -> list[Path]:
    folders = {path.resolve().parent for path in _named_files(command) if path.suffix in SCRIPT_SUFFIXES}
    if "-m" in command:
        folders.add(Path.cwd())
    return sorted(folders)


def _files_below(top: Path, ignored: Collection[Path] = ()) -> Iterator[Path]:
    """The nearest folders first, without hidden ones, installed packages and saved runs."""
    folders = [top]
    for folder in itertools.islice(folders, MOST_FOLDERS):
        with contextlib.suppress(OSError):
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                path = Path(entry.path)
                if path in ignored:
                    continue
                if not entry.is_dir():
                    yield path
                elif not (entry.name.startswith(".") or entry.name in INSTALLED or _is_saved_run(path)):
                    folders.append(path)


def _is_saved_run(folder: Path) -> bool:
    return all(os.path.exists(folder / name) for name in ("run.json", "battles"))  # noqa: PTH110 - it never raises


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
