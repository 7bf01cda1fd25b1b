"""Finds and names the recordings under paths, and hands each to its reader."""

import contextlib
import functools
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from parity.model.digests import digest, digest_of
from parity.model.errors import ParityError, RecordingError, one_line
from parity.model.recording import Recording
from parity.model.script import Script
from parity.recordings import outcome_tables, readers, replay_folder, tables
from parity.recordings.outcome_tables import Frameless
from parity.recordings.placements import LOG, logs_of
from parity.recordings.seats import merged
from parity.storage import bundle_file, stream
from parity.storage.reader import Candidate, stem

# In a folder, a file with one of these endings is a recording even when it cannot be read as one.
ENDINGS = (".json", ".jsonl", ".msgpack", ".zip", *stream.COMPRESSED_ENDINGS)
# Hidden files, the notes that a folder keeps about itself, and a corpus's list of its battles.
UNREMARKABLE = re.compile(
    r"\..*|__MACOSX|(readme|licen[sc]e)\b.*|.*\.licen[sc]e(\.txt)?|manifest\.json|parity\.toml", re.IGNORECASE
)
REPORTS = re.compile(r".*\.((parity|index)\.json|md|html)", re.IGNORECASE)
WORKBOOK = re.compile(r".*\.(xls[xmb]?|ods|numbers)", re.IGNORECASE)
TABLE = re.compile(rf".*\.(csv|tsv|parquet){stream.COMPRESSED}?", re.IGNORECASE)
BASELINE = re.compile(rb'"format"\s*:\s*"parity-baseline-')
SAVE_AS_CSV = "it is a workbook; save its sheets as plays.csv and frames.csv"


@dataclass(frozen=True)
class Source:
    """A file or folder that holds one battle, or several."""

    name: str
    path: Path
    kind: Literal["file", "tables", "replay", "fixture", "seats"]
    logs: tuple[Path, ...] = ()
    seats: tuple[tuple["Source", int], ...] = ()  # one battle's files, each with the battle's place in it

    def files(self) -> list[Path]:
        """Those that it is read from."""
        if self.kind == "fixture":
            return stream.files_named(self.path, bundle_file.SCRIPT, bundle_file.TRUTH, "pin.json")
        if self.kind == "tables":
            return tables.own_files(self.path)
        return replay_folder.own_files(self.path) if self.kind == "replay" else [self.path, *self.logs]

    def digest(self) -> str:
        """Names the bytes that reading it would see."""
        if self.seats:
            return digest_of([(source.digest(), part) for source, part in self.seats])
        try:
            if self.kind in ("file", "replay") and replay_folder.holds_replay(Candidate(self.path)):
                return replay_folder.anonymous_digest(self.path)
            return digest_of([(p.name if self.kind != "file" else "", _sha256(p)) for p in self.files()])
        except OSError as error:
            raise RecordingError(f"cannot read it: {error.strerror}") from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Survey(NamedTuple):
    sources: list[Source]
    unread: dict[str, str]  # each other file, from the folder that was given, with why it is not read


def find(paths: Iterable[Path]) -> list[Source]:
    return survey(paths).sources


def survey(paths: Iterable[Path]) -> Survey:
    """Every recording under the paths, each once and under a name of its own."""
    found: dict[Path, Source] = {}
    others: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise ParityError(f"{path} does not exist")
        for source in _walk(path, set()) if path.is_dir() else [_named_file(path)]:
            if isinstance(source, Source):
                found.setdefault(source.path.resolve(), source)
            else:
                others[source] = path.resolve().name / source.relative_to(path)
    used = found.keys() | {log.resolve() for source in found.values() for log in source.logs}
    unread = {
        one_line(shown.as_posix(), 200): _why_unread(path)
        for path, shown in others.items()
        if Path(os.path.realpath(path)) not in used
    }
    return Survey(_named_apart(list(found.values())), unread)


def _named_apart(sources: list[Source]) -> list[Source]:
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
    if (folder / bundle_file.SCRIPT).exists() or (folder / bundle_file.TRUTH).exists():
        return Source(name, folder, "fixture")
    if tables.READER.claims(Candidate(folder)):
        return Source(name, folder, "tables")
    return Source(name, folder, "replay") if replay_folder.own_files(folder) else None


def _named_file(path: Path) -> Source:
    """One of a folder's tables stands for the folder."""
    folder = _folder_source(path.parent)
    return folder if folder and path in folder.files() else _file_source(path)


def _walk(folder: Path, seen: set[Path]) -> Iterator[Source | Path]:
    """The recordings, and the files that are none."""
    is_saved_run = (folder / "run.json").is_file() and (folder / "report.md").is_file()
    if folder.resolve() in seen or is_saved_run:
        return
    seen.add(folder.resolve())
    if source := _folder_source(folder):
        yield source
    own = source.files() if source else []
    for path in sorted(folder.iterdir()):
        if path in own or UNREMARKABLE.fullmatch(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, seen)
            continue
        yield from _recording_or_other(path, by_ending=not source)


def _recording_or_other(path: Path, by_ending: bool) -> Iterator[Source | Path]:
    """A baseline is neither. Beside a battle's tables, only its content makes a file a recording."""
    file, is_recording = Candidate(path), by_ending and path.name.lower().endswith(ENDINGS)
    with contextlib.suppress(RecordingError):
        if path.is_file() and BASELINE.search(file.opening):
            return
        is_recording = path.is_file() and (is_recording or readers.recognises(file))
    is_other = any(kind.fullmatch(path.name) for kind in (LOG, REPORTS, TABLE))
    yield _file_source(path) if is_recording and not is_other else path


def _why_unread(path: Path) -> str:
    if not path.is_file():
        return "it is a broken link, or no plain file"
    if not os.access(path, os.R_OK):
        return "there is no permission to read it"
    if LOG.fullmatch(path.name):
        return "it is the placements log of no capture beside it"
    if WORKBOOK.fullmatch(path.name):
        return SAVE_AS_CSV
    if TABLE.fullmatch(path.name):
        return "only tables named plays and frames, or plays and outcomes, are read"
    return readers.NO_RECORDING


def battle_name(source: Source, part: int, parts: int) -> str:
    return source.name if parts == 1 else f"{source.name}.b{part + 1}"


def _file_source(path: Path) -> Source:
    return Source(stem(path), path, "file", logs_of(path))


def read(source: Source) -> list[Recording]:
    """The battles in a file or a folder of plain tables."""
    recordings = _read(source)
    for recording in recordings:  # a script that could not be read back is refused before it is stored
        stream.decode(msgspec.json.encode(recording.script), Script, "its script")
    return recordings


def is_frameless(source: Source) -> bool:
    """Whether its battles have an outcome alone. A file that cannot be read says why as one with frames."""
    if source.kind == "tables":
        return not tables.table_files(source.path, "frames")
    file = Candidate(source.path)
    with contextlib.suppress(RecordingError):
        return source.kind in ("file", "replay") and any(
            not r.gives.frames and r.claims(file) for r in readers.READERS
        )
    return False


def read_frameless(source: Source) -> Frameless:
    if source.kind == "tables":
        return outcome_tables.read_folder(source.path, source.name)
    found = read(source)
    names = [battle_name(source, part, len(found)) for part in range(len(found))]
    return Frameless(found[0].script, names, found.__getitem__)


def _read(source: Source) -> list[Recording]:
    if source.kind == "seats":
        seats = [_read(seat)[part] for seat, part in source.seats]
        both = functools.reduce(merged, seats)
        return [replace(both, script=both.script.noting(f"read from {len(seats)} recordings of it, as one"))]
    if source.kind == "file" and WORKBOOK.fullmatch(source.path.name):
        raise RecordingError(SAVE_AS_CSV)
    return readers.read(Candidate(source.path, source.logs))
