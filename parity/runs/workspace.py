"""The folders that parity keeps in a project, and the cache."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from parity.model.errors import ParityError
from parity.model.files import (
    code_digest,
    digest,
    digest_of,
    private_folder,
    read_sealed,
    write_atomic,
    write_sealed,
)

T = TypeVar("T")
CACHE_BYTES = 2 * 2**30


@dataclass(frozen=True)
class Workspace:
    root: Path
    writable: bool = True

    def _folder(self, path: Path) -> Path:
        return private_folder(path) if self.writable else path

    @property
    def fixtures(self) -> Path:
        return self._folder(self.root / "fixtures")

    @property
    def reports(self) -> Path:
        return self._folder(self.root / "reports")

    @property
    def state(self) -> Path:
        return self._folder(self.root / ".parity")

    @property
    def cache(self) -> Path:
        shared = os.environ.get("PARITY_CACHE")
        return self.root / shared if shared else self.state

    def shown(self, path: Path) -> str:
        """A path as short as it can be said from the project's folder."""
        whole, root = path.absolute(), self.root.absolute()
        return os.fsencode(whole.relative_to(root) if whole.is_relative_to(root) else whole).decode(
            errors="replace"
        )

    def mark_latest(self, run: Path) -> None:
        write_sealed(self.state / "latest", self.shown(run))

    def latest(self) -> Path:
        found = read_sealed(self.root / ".parity" / "latest", str)
        if found is None:
            raise ParityError("no run has been saved from this folder yet; start with `parity run`")
        return self.root / found


class Cache:
    """Values under content keys. An entry that is missing or damaged is simply made again."""

    def __init__(self, workspace: Workspace, reading: bool = True) -> None:
        self._folder = workspace.cache / "cache"
        self._reading, self._writing = reading, workspace.writable

    @staticmethod
    def key(*parts: Any) -> str:
        """Our own code is part of every key."""
        return digest_of(code_digest(), *parts)

    def get(self, key: str, expected: type[T]) -> T | None:
        return read_sealed(self._folder / key, expected) if self._reading else None

    def put(self, key: str, value: Any) -> None:
        if self._writing:
            write_sealed(self._folder / key, value)

    def remember(self, key: str | None, expected: type[T], make: Callable[[], T]) -> T:
        """Nothing is kept under the key None."""
        value = self.get(key, expected) if key else None
        if value is None:
            value = make()
            if key:
                self.put(key, value)
        return value

    def put_bytes(self, data: bytes) -> str:
        name = digest(data)
        if self._writing:
            write_atomic(self._folder / name, data)
        return name

    def get_bytes(self, name: str) -> bytes | None:
        with contextlib.suppress(OSError):
            data = (self._folder / name).read_bytes()
            return data if digest(data) == name else None
        return None

    def trim(self, most: int = CACHE_BYTES) -> None:
        """Drops the oldest entries once there are too many bytes."""
        with contextlib.suppress(OSError):  # another run may be trimming too
            entries = sorted((e.stat().st_mtime, e.stat().st_size, e.path) for e in os.scandir(self._folder))
            excess = sum(size for _, size, _ in entries) - most
            for _, size, path in entries:
                if excess <= 0:
                    break
                Path(path).unlink()
                excess -= size
