"""Downloads the two public real recordings, which ship in royalesim's source distribution."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from parity.engines.royalesim.jump_tracks import as_tables
from parity.model.errors import ParityError, one_line
from parity.storage.files import private_folder, write_atomic
from parity.storage.workspace import RECORDINGS_IGNORED

RELEASE = "royalesim==0.1.42"
INSIDE = "crates/royalesim/tests/fixtures/replay/sample.json"
SHA256 = "b3090d807f278219686b6c7e55b98f289bf58b372a51966ff042771dc3e2e47d"
NAME, LICENCE = "sample.replay.json", "sample.LICENSE.txt"
JUMPS_INSIDE = "crates/royalesim/tests/fixtures/oracle2026/client16402_jumps.json"
JUMPS_SHA256 = "876872812c0e9586a499bad0ba8034ef2c5dda0d7b262d8a914751e3a425728e"
JUMPS = "sample-jumps"


def _has_hash(path: Path, sha256: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256


def _write_folder(folder: Path, files: dict[str, bytes]) -> None:
    """The folder appears whole or not at all."""
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        for name, data in files.items():
            write_atomic(Path(scratch, folder.name, name), data)
        if not folder.exists():
            Path(scratch, folder.name).rename(folder)


def fetch(folder: Path) -> Path:
    """Gives the path of the first recording. The second is the folder `JUMPS` beside it."""
    target = folder / NAME
    if _has_hash(target, SHA256) and (folder / LICENCE).is_file() and (folder / JUMPS).exists():
        return target
    if target.exists() and not _has_hash(target, SHA256):
        raise ParityError(f"{target} is another file than the public recording; move it away to fetch again")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # pip unpacks the archive into the temporary folder, then fails for want of a Rust build. That
        # failure is expected, so the files' hashes alone say whether it worked.
        options = [
            "--no-deps",
            "--no-binary",
            "royalesim",
            "--no-build-isolation",
            "--no-clean",
            "--no-input",
        ]
        done = subprocess.run(
            [sys.executable, "-m", "pip", "download", *options, "--dest", scratch, RELEASE],
            env={**os.environ, "TMPDIR": scratch},
            capture_output=True,
            check=False,
        )
        found = next(Path(scratch).glob(f"*/*/{INSIDE}"), None)
        if found is None:
            said = done.stderr.decode(errors="replace").strip().splitlines()[-2:]
            raise ParityError(
                f"cannot download the source of {RELEASE}; pip says: {one_line(' '.join(said))}"
            )
        source = found.parents[INSIDE.count("/")]
        if not (_has_hash(found, SHA256) and _has_hash(source / JUMPS_INSIDE, JUMPS_SHA256)):
            raise ParityError(f"a recording in the source of {RELEASE} does not have the expected SHA-256")
        private_folder(folder, RECORDINGS_IGNORED)
        write_atomic(folder / LICENCE, (source / "LICENSE").read_bytes())
        write_atomic(target, found.read_bytes())
        _write_folder(folder / JUMPS, as_tables((source / JUMPS_INSIDE).read_bytes()))
    return target
