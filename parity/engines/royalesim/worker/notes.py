"""What one process has learnt of a build, kept in parity's cache for the others."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class Notes:
    """A note's name ends in its digest, so one that is damaged or half written is passed over."""

    def __init__(self, prefix: str) -> None:
        self._folder, self._prefix = os.path.split(prefix)
        self._seen: set[str] = set()

    def unread(self) -> Iterator[Any]:
        for path in Path(self._folder).glob(f"{self._prefix}-*"):
            with contextlib.suppress(OSError):
                if path.name not in self._seen and path.name.endswith(_digest(data := path.read_bytes())):
                    self._seen.add(path.name)
                    yield json.loads(data)

    def add(self, note: Any) -> None:
        data = json.dumps(note).encode()
        self._seen.add(name := f"{self._prefix}-{_digest(data)}")
        with contextlib.suppress(OSError):  # it is then learnt again
            Path(self._folder, name).write_bytes(data)
