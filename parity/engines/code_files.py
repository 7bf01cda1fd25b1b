"""The files that an engine's behaviour depends on, as far as they can be seen from outside."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".lua", ".sh")


def files_of_command(command: Sequence[str]) -> list[str]:
    """The program, each file that its arguments name, and what a script among them may import from beside it."""
    words = [shutil.which(command[0]) or command[0], *(word.rpartition("=")[2] for word in command[1:])]
    named = [Path(word) for word in words if os.path.isfile(word)]  # noqa: PTH113 - no word is too long for it
    beside = [path for script in named for path in _sources_in(script.resolve().parent, script.suffix)]
    modules = _sources_in(Path.cwd(), ".py") if "-m" in command else ()
    return [str(path.resolve()) for path in (*named, *beside, *modules)]


def _sources_in(folder: Path, suffix: str) -> Iterator[Path]:
    if suffix in SCRIPT_SUFFIXES:
        yield from folder.glob(f"*{suffix}")
        for marker in folder.glob(f"*/__init__{suffix}"):
            yield from marker.parent.rglob(f"*{suffix}")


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
