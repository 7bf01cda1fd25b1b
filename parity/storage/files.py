"""Safe names, and writes that lose nothing."""

import contextlib
import re
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from parity.model.digests import compact_json, digest
from parity.model.errors import ParityError

T = TypeVar("T")


def safe_name(name: str) -> str:
    """One path component for a name, valid on every platform, and distinct for distinct names."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    reserved = re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", plain)
    if plain == name and plain and not reserved:
        return plain
    return f"{plain or 'battle'}-{digest(name.encode(errors='replace'))[:6]}"


def write_atomic(path: Path, data: bytes) -> None:
    """Readers see the old file or the whole new one, whatever interrupts the write."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_bytes(data)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise ParityError(f"cannot write {path}: {error.strerror}") from error


def refuse_to_overwrite(path: Path, may_go: Callable[[bytes], bool], complaint: str) -> None:
    """An output replaces only a blank file, or one whose content shows it to be an earlier output of its kind."""
    if path.is_dir() or (path.exists() and (content := path.read_bytes()).strip() and not may_go(content)):
        raise ParityError(complaint)


def check_output(path: Path, marker: bytes, complaint: str | None = None) -> None:
    """An output may replace a file that has its kind's marker near the start. The rest of that is not read."""
    complaint = complaint or f"{path} exists and was not written by this command; choose another name"
    with contextlib.suppress(OSError), path.open("rb") as file:
        if marker in file.read(4096):
            return
    refuse_to_overwrite(path, lambda _: False, complaint)


class _Sealed(msgspec.Struct):
    checksum: str
    value: msgspec.Raw


def write_sealed(path: Path, value: Any) -> None:
    """JSON with a checksum, for a file that a later run will trust."""
    data = compact_json(value)
    write_atomic(path, msgspec.json.encode(_Sealed(digest(data), msgspec.Raw(data))))


def read_sealed(path: Path, expected: type[T]) -> T | None:
    """None if the file is missing or damaged."""
    try:
        sealed = msgspec.json.decode(path.read_bytes(), type=_Sealed)
        intact = digest(bytes(sealed.value)) == sealed.checksum
        return msgspec.json.decode(sealed.value, type=expected) if intact else None
    except (OSError, ValueError):
        return None


def private_folder(path: Path, rules: str = "*\n") -> Path:
    """A folder that git ignores from the moment it is made, in whichever repository it lies."""
    if not path.exists():
        write_atomic(path / ".gitignore", rules.encode())
    return path
