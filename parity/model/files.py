"""Digests, safe names and atomic writes."""

import functools
import hashlib
import re
import uuid
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from parity.model.errors import ParityError, RecordingError

T = TypeVar("T")
PACKAGE = Path(__file__).resolve().parent.parent


def digest(*parts: bytes) -> str:
    """The first 16 hex digits of the SHA-256 of the parts, each preceded by its length."""
    state = hashlib.sha256()
    for part in parts:
        state.update(len(part).to_bytes(8, "big"))
        state.update(part)
    return state.hexdigest()[:16]


def compact_json(value: Any) -> bytes:
    return msgspec.json.encode(value, order="deterministic")


def pretty_json(value: Any) -> bytes:
    return msgspec.json.format(compact_json(value), indent=1) + b"\n"


def digest_of(*values: Any) -> str:
    return digest(compact_json(values))


@functools.cache
def code_digest(*layers: str) -> str:
    """Names our own code: the given subpackages, or all of them. Line endings do not count."""
    files = sorted(
        (path.relative_to(PACKAGE).as_posix(), path)
        for folder in [PACKAGE / layer for layer in layers] or [PACKAGE]
        for path in folder.rglob("*.*")
        if "__pycache__" not in path.parts
    )
    return digest(*(name.encode() + path.read_bytes().replace(b"\r\n", b"\n") for name, path in files))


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


def check_format(found: object, expected: str, where: object) -> None:
    if found != expected:
        raise RecordingError(f"{where} has the format {str(found)[:60]!r}; this release reads {expected!r}")
