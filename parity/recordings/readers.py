"""The registry of readers."""

from parity.engines import builtin
from parity.model.errors import RecordingError, one_line
from parity.model.recording import Recording
from parity.model.script import Script
from parity.recordings import capture, replay_folder, tables
from parity.storage import bundle_file
from parity.storage.reader import Candidate, Gives, Reader

NO_RECORDING = "it is not a replay, a fixture, a capture, a trace or a bundle"
BUNDLE = Reader(
    formats=(),  # its script keeps the format that it was first read from
    gives=Gives(),
    claims=lambda file: file.start.startswith(bundle_file.MAGIC),
    read=lambda file: [bundle_file.unpack(file.path).recording()],
)
# These ask for a file's stated format, which reads all of it, so they come last.
DOCUMENTS = (builtin.FIXTURE_READER, builtin.TRACE_READER)
REPLAYS = (replay_folder.TRACE_READER, replay_folder.REPLAY_READER)
READERS = (tables.READER, *REPLAYS, BUNDLE, capture.READER, *DOCUMENTS)


def read(file: Candidate) -> list[Recording]:
    """By the first reader that claims it."""
    for reader in READERS:
        if reader.claims(file):
            return reader.read(file)
    if file.stated_format:
        known = " and ".join(name for reader in DOCUMENTS for name in reader.formats)
        raise RecordingError(
            f"it has the format {one_line(file.stated_format, 60)!r}; this release reads {known}"
        )
    is_document = file.is_json or file.is_msgpack
    raise RecordingError(f"it names no format, so {NO_RECORDING}" if is_document else NO_RECORDING)


def recognises(file: Candidate) -> bool:
    return any(reader.recognises(file) for reader in READERS)


def reader_of(script: Script) -> Reader | None:
    """None for a format that this release does not read, as a later one's bundle may have."""
    return next((reader for reader in READERS if script.source_format in reader.formats), None)


def gives(script: Script) -> Gives:
    reader = reader_of(script)
    return reader.gives if reader else Gives()
