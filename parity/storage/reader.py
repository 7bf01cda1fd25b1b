"""What a reader of recordings is given, and what it says of its format."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from parity.model.errors import RecordingError, one_line
from parity.model.recording import Recording
from parity.storage import stream

HEAD_BYTES = 2**16  # that a file's format is told from
SUFFIXES = re.compile(
    rf"(\.(native|oracle|replay|parity|jsonl?|txt|msgpack|zip)|{stream.COMPRESSED})+$", re.I
)


def stem(path: Path) -> str:
    """A file's name without the endings that recordings have."""
    return one_line(SUFFIXES.sub("", path.name) or path.name, 200)


class _Format(msgspec.Struct):
    format: str | int | float | bool | None = None


class _Document(_Format):
    header: _Format | None = None


@dataclass(frozen=True)
class Candidate:
    """A file or folder that may hold recordings. Each part of it is read once, when a reader first asks."""

    path: Path
    logs: tuple[Path, ...] = ()  # the placements logs that may belong to it

    @cached_property
    def start(self) -> bytes:
        return b"" if self.path.is_dir() else stream.head(self.path, HEAD_BYTES)

    @cached_property
    def opening(self) -> bytes:
        """Its start as UTF-8 text."""
        return stream.utf8(self.start)

    @cached_property
    def data(self) -> bytes:
        return stream.whole(self.path)

    @property
    def is_msgpack(self) -> bool:
        return bool(self.start) and (0x80 <= self.start[0] <= 0x8F or self.start[0] == 0xDE)

    @property
    def is_json(self) -> bool:
        return self.opening.lstrip()[:1] == b"{"

    @cached_property
    def stated_format(self) -> object:
        """The `format` of a JSON or msgpack document, or of its `header`; None for any other file."""
        if not (self.is_msgpack or self.is_json) and self.opening.strip():
            return None
        if not self.opening.strip() and not stream.utf8(self.data).strip():
            raise RecordingError("the file is empty")
        what = "its msgpack" if self.is_msgpack else "its JSON"
        document = stream.skim(self.data, _Document, what, self.is_msgpack)
        return document.format or (document.header and document.header.format)

    def mentions(self, text: str) -> bool:
        """Whether it is a document with the text near its start."""
        return (self.is_json or self.is_msgpack) and text.encode() in self.opening


@dataclass(frozen=True, kw_only=True)
class Gives:
    """What the recordings of a format hold. Code past the readers asks this, and never for the format's name."""

    # "stated" as the players made them, "derived" by the file's maker from its frames, or "absent" for the splitter.
    plays: Literal["stated", "derived", "absent"] = "stated"
    frames: bool = True  # without them, each recording has an outcome, and is scored by that alone
    typed: bool = False  # people write them, so slips are looked for, and levels and towers may be left out
    one_seat: bool = False  # each is one player's view, so two of one battle are read as one
    rank: int = 0  # of two equal recordings of one battle, the one of the lower rank is scored


@dataclass(frozen=True, kw_only=True)
class Reader:
    formats: tuple[str, ...]  # that its scripts have as `source_format`
    gives: Gives
    claims: Callable[[Candidate], bool]
    read: Callable[[Candidate], list[Recording]]
    # Whether a file's first bytes alone mark it as a recording, whatever its name.
    recognises: Callable[[Candidate], bool] = lambda _: False
