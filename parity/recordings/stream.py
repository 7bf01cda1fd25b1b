"""Reads a file's bytes or lines, gzipped or not, within the limits."""

import codecs
import contextlib
import gzip
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import TypeVar

import msgspec

from parity.model import limits
from parity.model.errors import RecordingError, one_line

T = TypeVar("T")
GZIP = b"\x1f\x8b"


class CutOff(RecordingError):
    """The file ends before its gzip stream does."""


@contextlib.contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == GZIP else file
    except EOFError as error:
        raise CutOff(f"{path.name} is cut off inside its gzip stream") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise RecordingError(f"{path.name} is damaged gzip: {error}") from error
    except OSError as error:
        raise RecordingError(f"cannot read {path.name}: {error.strerror}") from error


def head(path: Path, size: int = 4096) -> bytes:
    """The first bytes, as many as there are before any cut."""
    data = b""
    with contextlib.suppress(CutOff), opened(path) as file:
        while len(data) < size and (more := file.read1(size)):
            data += more
    return data.removeprefix(codecs.BOM_UTF8)


def whole(path: Path) -> bytes:
    with opened(path) as file:
        data = file.read(limits.FILE_BYTES.most + 1)
    limits.FILE_BYTES.check(len(data))
    return data.removeprefix(codecs.BOM_UTF8)


def lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, with its number."""
    number = size = 0
    with opened(path) as file:
        while line := file.readline(limits.LINE_BYTES.most + 1):
            number, size = number + 1, size + len(line)
            limits.LINE_BYTES.check(len(line))
            limits.LINES.check(number)
            limits.STREAM_BYTES.check(size)
            if not line.isspace():
                yield number, line.removeprefix(codecs.BOM_UTF8)


def decode(data: bytes, expected: type[T], what: str, msgpack: bool = False) -> T:
    try:
        if msgpack:
            return msgspec.msgpack.decode(data, type=expected)
        return msgspec.json.decode(data, type=expected, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RecordingError(f"{what} is not valid: {one_line(error)}") from error
