"""Reads a file's bytes, text or lines, compressed or not, within the limits."""

import bz2
import codecs
import contextlib
import gzip
import io
import itertools
import json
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
WINDOWS = "as-windows-1252"  # how a byte that is no UTF-8 is read, since Excel saves CSV so
codecs.register_error(WINDOWS, lambda e: (e.object[e.start : e.end].decode("cp1252", "replace"), e.end))  # type: ignore[union-attr]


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
COMPRESSED = f"({'|'.join(map(re.escape, COMPRESSED_ENDINGS))})"  # a pattern for any of them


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


def files_named(folder: Path, *names: str) -> list[Path]:
    """In any case, and plain or compressed."""
    wanted = {name.lower() + ending for name in names for ending in ("", *COMPRESSED_ENDINGS)}
    return sorted(path for path in folder.iterdir() if path.name.lower() in wanted)


def utf8(data: bytes) -> bytes:
    return data.decode(json.detect_encoding(data), WINDOWS).encode()


def head(path: Path, size: int = 4096) -> bytes:
    """The first bytes, as many as there are before any cut."""
    data = b""
    with contextlib.suppress(CutOff), opened(path) as file:
        while len(data) < size and (more := file.read1(io.DEFAULT_BUFFER_SIZE)):
            data += more
    return data


def whole(path: Path, limit: limits.Limit = limits.FILE_BYTES) -> bytes:
    with opened(path) as file:
        data = file.read(limit.most + 1)
    limit.check(len(data))
    return data


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    number = size = 0
    with opened(path) as file:
        text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), WINDOWS)
        while line := text.readline(limits.LINE_BYTES.most + 1):
            number, size = number + 1, size + len(line)
            limits.LINE_BYTES.check(len(line))
            limits.LINES.check(number)
            limits.STREAM_BYTES.check(size)
            if not line.isspace():
                yield number, line.removeprefix("\ufeff")  # each of two joined files may have the mark


def json_lines(
    path: Path, expected: type[T], matters: Callable[[bytes], bool] = lambda _: True
) -> Iterator[tuple[int, T]]:
    """Each line's number and value. A broken last line raises `CutOff`.

    A line of another shape is passed over, unless it `matters`.
    """
    decoder, broken = msgspec.json.Decoder(expected, strict=False), None
    for number, line in _lines(path):
        if broken:
            raise broken
        try:
            yield number, decoder.decode(line)
        except (msgspec.DecodeError, RecursionError) as error:
            broken = RecordingError(f"{path.name}, line {number} is not valid: {one_line(error)}")
            if isinstance(error, msgspec.ValidationError) and line.rstrip().endswith("}"):
                if matters(line.encode()):
                    raise broken from error
                broken = None
    if broken:
        raise CutOff(path.name, "in the middle of a line")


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
        return msgspec.json.decode(data if data.isascii() else utf8(data), type=expected, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RecordingError(f"{what} is not valid: {one_line(error)}") from error
