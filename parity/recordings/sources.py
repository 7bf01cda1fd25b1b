"""Finds recordings under paths, tells their formats apart by content, and reads them."""

import contextlib
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from parity.model.errors import ParityError, RecordingError, one_line
from parity.model.files import digest, digest_of
from parity.model.script import Script
from parity.recordings import bundle, royalesim_fixture, stream, tables, trace
from parity.recordings.capture import read_capture
from parity.recordings.recording import Recording

# In a folder, a file with one of these endings is a recording even when it cannot be read as one.
ENDINGS = (".json", ".jsonl", ".gz", ".msgpack", ".zip")
NOT_RECORDINGS = re.compile(
    r"\..*|placements-.*|manifest\.json|.*\.(parity|index)\.json|.*\.(md|txt|html)", re.IGNORECASE
)
BASELINE = re.compile(rb'"format"\s*:\s*"parity-baseline-')
SUFFIXES = re.compile(r"(\.(native|oracle|replay|parity|jsonl?|msgpack|zip|gz))+$", re.IGNORECASE)
SAME_BATTLE_SECONDS = 10


@dataclass(frozen=True)
class Source:
    """A file or folder that holds one battle, or several."""

    name: str
    path: Path
    kind: Literal["file", "tables", "fixture"]
    logs: tuple[Path, ...] = ()

    def digest(self) -> str:
        """Names the bytes that reading it would see."""
        files = [self.path, *self.logs]
        if self.kind != "file":
            files = sorted(p for p in self.path.iterdir() if p.is_file() and not p.name.startswith("."))
        try:
            return digest_of([(path.name if self.kind != "file" else "", _sha256(path)) for path in files])
        except OSError as error:
            raise RecordingError(f"cannot read it: {error.strerror}") from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _Format(msgspec.Struct):
    format: object = None


class _Document(_Format):
    header: _Format | None = None


def find(paths: Iterable[Path]) -> list[Source]:
    """Every recording under the paths, each once and under a name of its own."""
    found: dict[Path, Source] = {}
    for path in paths:
        if not path.exists():
            raise ParityError(f"{path} does not exist")
        for source in _walk(path, set()) if path.is_dir() else [_named_file(path)]:
            found.setdefault(source.path.resolve(), source)
    sources = list(found.values())
    # Where two share a name, the file's full name tells them apart, then its folder's.
    for longer in (lambda s: s.path.name, lambda s: f"{s.path.resolve().parent.name}/{s.path.name}"):
        uses = Counter(source.name for source in sources)
        sources = [replace(s, name=one_line(longer(s), 200)) if uses[s.name] > 1 else s for s in sources]
    uses = Counter(source.name for source in sources)
    return [
        replace(s, name=f"{s.name}-{digest(os.fsencode(s.path))[:6]}") if uses[s.name] > 1 else s
        for s in sources
    ]


def _folder_source(folder: Path) -> Source | None:
    name = one_line(folder.resolve().name, 200)
    if (folder / bundle.SCRIPT).exists() or (folder / bundle.TRUTH).exists():
        return Source(name, folder, "fixture")
    if tables.table_files(folder, "frames") or tables.table_files(folder, "plays"):
        return Source(name, folder, "tables")
    return None


def _named_file(path: Path) -> Source:
    """One of a folder's tables stands for the folder."""
    if re.fullmatch(r"(frames|plays|script|truth)\.(csv|parquet)(\.gz)?|battle\.json", path.name.lower()):
        return _folder_source(path.parent) or _file_source(path)
    return _file_source(path)


def _walk(folder: Path, seen: set[Path]) -> Iterator[Source]:
    is_saved_run = (folder / "run.json").is_file() and (folder / "report.md").is_file()
    if folder.resolve() in seen or is_saved_run:
        return
    seen.add(folder.resolve())
    if source := _folder_source(folder):
        yield source
        return
    for path in sorted(folder.iterdir()):
        if path.is_dir():
            yield from () if path.name.startswith((".", "__MACOSX")) else _walk(path, seen)
        elif path.is_file() and _is_candidate(path):
            yield _file_source(path)


def _is_candidate(path: Path) -> bool:
    if NOT_RECORDINGS.fullmatch(path.name):
        return False
    start = b""
    with contextlib.suppress(RecordingError):
        start = stream.head(path)
    if path.name.lower().endswith(ENDINGS):
        return not BASELINE.search(start)
    return _is_capture(start) or b"replay-fixture-" in start or trace.FORMAT.encode() in start


def stem(path: Path) -> str:
    return one_line(SUFFIXES.sub("", path.name) or path.name, 200)


def battle_name(source: Source, part: int, parts: int) -> str:
    return source.name if parts == 1 else f"{source.name}.b{part + 1}"


def _file_source(path: Path) -> Source:
    logs = sorted(path.parent.glob("placements-*.jsonl*"))
    return Source(stem(path), path, "file", tuple(log for log in logs if _may_belong(log, path)))


def _stamp(name: str) -> datetime | None:
    with contextlib.suppress(ValueError):
        return (
            datetime.strptime(match[0], "%Y%m%d-%H%M%S")
            if (match := re.search(r"\d{8}-\d{6}", name))
            else None
        )
    return None


def _may_belong(log: Path, capture: Path) -> bool:
    """By time stamp where both have one. Otherwise the builder tries the log against the frames."""
    ours, theirs = _stamp(capture.name), _stamp(log.name)
    if ours and theirs:
        return abs((ours - theirs).total_seconds()) <= SAME_BATTLE_SECONDS

    def core(path: Path) -> str:
        return re.sub("^(placements|frames)-(auto-)?", "", stem(path))

    owners = [
        p for p in log.parent.iterdir() if core(p) == core(log) and not p.name.startswith("placements-")
    ]
    return core(capture) == core(log) or not owners


def _is_capture(start: bytes) -> bool:
    return start.lstrip()[:1] == b"{" and bool(re.search(rb'"(record|event)"\s*:\s*"', start))


def read(source: Source) -> list[Recording]:
    """The battles in a file or a folder of plain tables."""
    recordings = _read(source)
    for recording in recordings:  # a script that could not be read back is refused before it is stored
        stream.decode(msgspec.json.encode(recording.script), Script, "its script")
    return recordings


def _read(source: Source) -> list[Recording]:
    path = source.path
    if source.kind == "tables":
        return [tables.read_tables(path)]
    start = stream.head(path, 2**16)
    if start.startswith(bundle.MAGIC):
        return [bundle.unpack(path).recording()]
    if _is_capture(start) and b'"replay-fixture-' not in start:
        return read_capture(path, source.logs)
    msgpack = bool(start) and (0x80 <= start[0] <= 0x8F or start[0] == 0xDE)
    if not msgpack and start.lstrip()[:1] not in (b"{", b""):
        raise RecordingError("it is not a fixture, a capture, a trace or a bundle")
    data = stream.whole(path)
    if not data.strip():
        raise RecordingError("the file is empty")
    document = stream.decode(data, _Document, "its msgpack" if msgpack else "its JSON", msgpack)
    stated = document.format or (document.header and document.header.format)
    if stated == royalesim_fixture.FORMAT and not msgpack:
        return [royalesim_fixture.read_fixture(data)]
    if stated == trace.FORMAT:
        return [trace.read_trace(data, msgpack)]
    if stated:
        known = f"{royalesim_fixture.FORMAT} and {trace.FORMAT}"
        raise RecordingError(f"it has the format {one_line(stated, 60)!r}; this release reads {known}")
    raise RecordingError("it names no format, so it is not a fixture, a capture, a trace or a bundle")
