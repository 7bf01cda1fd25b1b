"""The cache on disk."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from parity.model.digests import digest, digest_of
from parity.model.errors import ParityError
from parity.storage.files import read_sealed, write_atomic, write_sealed
from parity.storage.own_code import measuring_digest
from parity.storage.workspace import Workspace

T = TypeVar("T")
ENTRIES = "cache"  # their folder
CACHE_BYTES = 2 * 2**30


class Cache:
    """Values under content keys. An entry that is missing or damaged is simply made again.

    So one that cannot be written is left out, as on Windows while another process reads it.
    """

    def __init__(self, workspace: Workspace, reading: bool = True) -> None:
        self._folder = workspace.cache / ENTRIES
        self._reading, self._writing = reading, workspace.writable

    @staticmethod
    def key(*parts: Any) -> str:
        """Our own code is part of every key, but for that which only shows results."""
        return digest_of(measuring_digest(), *parts)

    def get(self, key: str, expected: type[T]) -> T | None:
        return read_sealed(self._folder / key, expected) if self._reading else None

    def put(self, key: str, value: Any) -> None:
        if self._writing:
            with contextlib.suppress(ParityError):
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
            with contextlib.suppress(ParityError):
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
