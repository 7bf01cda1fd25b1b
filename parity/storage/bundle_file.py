"""Bundles: one battle and its result in a zip. They come from strangers, so nothing is extracted."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct

from parity.model import limits
from parity.model.digests import digest, pretty_json
from parity.model.errors import RecordingError, one_line
from parity.model.recording import Recording
from parity.storage import parquet, stream
from parity.storage.formats import check_format

FORMAT = "parity-bundle-1"
MAGIC = b"PK\x03\x04"
MANIFEST = "manifest.json"
SCRIPT, TRUTH, RESULT, TRANSCRIPT = MEMBERS = (
    "script.parquet",
    "truth.parquet",
    "result.json",
    "transcript.txt",
)
_PLAY_COLUMNS = (
    "tick",
    "side",
    "card",
    "x",
    "y",
    "level",
    "form",
    "kind",
)  # first in a digest, in this order
MEMBER_BYTES = limits.Limit(64 * limits.MIB, "bytes in a bundle's member")


class Altered(RecordingError):
    """A part of a bundle is not what the rest of it says."""

    def __init__(self, part: str, how: str) -> None:
        super().__init__(f"{part} was altered: {how}")
        self.part = part


class _Manifest(Struct):
    format: str
    sha256: dict[str, str] = {}


@dataclass(frozen=True)
class Bundle:
    """Members whose checksums hold."""

    members: Mapping[str, bytes]

    def recording(self) -> Recording:
        script, _ = parquet.decode_script(self.members[SCRIPT])
        return Recording(script, parquet.decode_truth(self.members[TRUTH])[0], finished=True)


def script_digest(data: bytes) -> str:
    """Names a script by what its file holds, so a field that a later release adds does not change it."""
    table = parquet.read(data, SCRIPT)
    plays = [dict.fromkeys(_PLAY_COLUMNS) | row for row in table.to_pylist()]
    setup = stream.decode(parquet.pin_of(table)["setup"].encode(), dict[str, object], SCRIPT)
    return digest(msgspec.json.encode([setup | {"plays": plays}]))


def pack(members: Mapping[str, bytes]) -> bytes:
    """The same members give the same bytes on every platform: fixed dates, and no compressor's choices."""
    manifest = _Manifest(FORMAT, {name: hashlib.sha256(members[name]).hexdigest() for name in MEMBERS})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in {
            MANIFEST: pretty_json(manifest),
            **{name: members[name] for name in MEMBERS},
        }.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, data)
    return buffer.getvalue()


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.namelist().count(name) != 1:
        raise Altered(name, "it is missing, or there twice")
    MEMBER_BYTES.check(archive.getinfo(name).file_size)
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise RecordingError(
            f"{name} is compressed by a method other than deflate"
        )  # those ignore size limits
    try:
        with archive.open(name) as file:
            return file.read(MEMBER_BYTES.most)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise Altered(name, one_line(error)) from error


def unpack(path: Path) -> Bundle:
    try:
        with zipfile.ZipFile(io.BytesIO(stream.whole(path))) as archive:
            if MANIFEST not in archive.namelist():
                raise RecordingError(f"{path.name} is a zip with no {MANIFEST}, not a bundle")
            manifest = stream.decode(_member(archive, MANIFEST), _Manifest, MANIFEST)
            check_format(manifest.format, FORMAT, path.name)
            members = {name: _member(archive, name) for name in MEMBERS}
            strangers = sorted(set(archive.namelist()) - {MANIFEST, *MEMBERS})
    except (zipfile.BadZipFile, RuntimeError, ValueError, OverflowError) as error:
        raise RecordingError(f"{path.name} is not a readable zip: {one_line(error)}") from error
    for name, data in members.items():
        if hashlib.sha256(data).hexdigest() != manifest.sha256.get(name):
            raise Altered(name, f"its checksum is not the one in {MANIFEST}")
    if strangers:
        raise Altered("the list of members", f"{one_line(strangers[0], 80)!r} does not belong in a bundle")
    return Bundle(members)
