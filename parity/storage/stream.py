"""Reads a file's bytes, text or lines, compressed or not, within the limits."""

import bz2
import codecs
import contextlib
import gzip
import io
import itertools
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import pyarrow as pa

from parity.model import limits
from parity.model.errors import RecordingError, one_line

T = TypeVar("T")
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class _Compression(NamedTuple):
    name: str
    ending: str
    magic: bytes  # a pattern for the file's first bytes
    open: Callable[[io.BufferedReader], Any]


_COMPRESSIONS = (
    _Compression("gzip", ".gz", rb"\x1f\x8b", gzip.open),
    _Compression("bzip2", ".bz2", rb"BZh[1-9]", bz2.open),
    _Compression("xz", ".xz", rb"\xfd7zXZ\x00", lzma.open),
    _Compression(
        "zstd",
        ".zst",
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # a frame, or the skippable one that pzstd writes first
        lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
    ),
)
COMPRESSED_ENDINGS = tuple(compression.ending for compression in _COMPRESSIONS)


class CutOff(RecordingError):
    """The file ends too soon."""

    def __init__(self, name: str, where: str) -> None:
        super().__init__(f"{name} is cut off {where}")
        self.where = where


@contextlib.contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    """The file's bytes, decompressed."""
    kind = "file"
    try:
        with path.open("rb") as file:
            compression = next((c for c in _COMPRESSIONS if re.match(c.magic, file.peek(8))), None)
            kind = compression.name if compression else kind
            yield compression.open(file) if compression else file
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if isinstance(error, OSError) and error.errno:
            raise RecordingError(f"cannot read {path.name}: {error.strerror}") from error
        if isinstance(error, EOFError) or "Truncated" in str(error):  # pyarrow has no class for it
            raise CutOff(path.name, f"inside its {kind} stream") from error
        raise RecordingError(f"{path.name} is damaged {kind}: {error}") from error


def text(data: bytes, what: str) -> str:
    """Text as Windows and spreadsheets save it: UTF-8, UTF-16 with its mark, or else Windows-1252."""
    for encoding in ["utf-16"] if data.startswith(UTF16_MARKS) else ["utf-8-sig", "cp1252"]:
        with contextlib.suppress(UnicodeDecodeError):
            return data.decode(encoding)
    raise RecordingError(f"{what} is not valid UTF-8, UTF-16 or Windows-1252 text")


def utf8(data: bytes, what: str) -> bytes:
    return data if data.isascii() else text(data, what).encode()


def head(path: Path, size: int = 4096) -> bytes:
    """The first bytes, as many as there are before any cut. UTF-16 text comes as UTF-8."""
    data = b""
    with contextlib.suppress(CutOff), opened(path) as file:
        while len(data) < size and (more := file.read1(io.DEFAULT_BUFFER_SIZE)):
            data += more
    if data.startswith(UTF16_MARKS):
        return data.decode("utf-16", "ignore").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def whole(path: Path, limit: limits.Limit = limits.FILE_BYTES) -> bytes:
    with opened(path) as file:
        data = file.read(limit.most + 1)
    limit.check(len(data))
    return data.removeprefix(codecs.BOM_UTF8)


def _raw_lines(file: io.BufferedReader, longest: int) -> Iterator[bytes]:
    if not file.peek(2).startswith(UTF16_MARKS):
        return iter(lambda: file.readline(longest), b"")
    reader = io.TextIOWrapper(file, "utf-16", errors="replace")
    return iter(lambda: reader.readline(longest).encode(), b"")


def lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, with its number. UTF-16 text comes as UTF-8."""
    number = size = 0
    with opened(path) as file:
        for line in _raw_lines(file, limits.LINE_BYTES.most + 1):
            number, size = number + 1, size + len(line)
            limits.LINE_BYTES.check(len(line))
            limits.LINES.check(number)
            limits.STREAM_BYTES.check(size)
            if not line.isspace():
                yield number, line.removeprefix(codecs.BOM_UTF8)


def decode(data: bytes, expected: type[T], what: str, msgpack: bool = False) -> T:
    """A value takes many times its bytes in memory, so they are counted first. In msgpack each byte may be one."""
    if len(data) > limits.VALUES.most:
        limits.VALUES.check(len(data) if msgpack else sum(map(data.count, (b",", b"[", b"{"))))
    return skim(data, expected, what, msgpack)


def arrays(data: bytes, limit: limits.Limit, what: str, msgpack: bool) -> list[bytes]:
    """The items of a list of arrays, undecoded. Counting them stops at the limit."""
    numbers = itertools.count(1)

    class Counted(msgspec.Struct, array_like=True):
        def __post_init__(self) -> None:
            limit.check(next(numbers))

    skim(data, list[Counted], what, msgpack)
    return list(map(bytes, skim(data, list[msgspec.Raw], what, msgpack)))


def skim(data: bytes, expected: type[T], what: str, msgpack: bool = False) -> T:
    """As `decode`, for a type that leaves all that may be large as `Raw`."""
    try:
        if msgpack:
            return msgspec.msgpack.decode(data, type=expected)
        return msgspec.json.decode(utf8(data, what), type=expected, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RecordingError(f"{what} is not valid: {one_line(error)}") from error
