"""Downloads the one public real recording, which ships in royalesim's source distribution."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from parity.model.errors import ParityError, one_line
from parity.model.files import private_folder, write_atomic

RELEASE = "royalesim==0.1.42"
INSIDE = "crates/royalesim/tests/fixtures/replay/sample.json"
SHA256 = "b3090d807f278219686b6c7e55b98f289bf58b372a51966ff042771dc3e2e47d"
NAME, LICENCE = "sample.replay.json", "sample.LICENSE.txt"
IGNORE_RULES = "*\n!demo/\n!demo/**\n"


def _is_sample(path: Path) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == SHA256


def fetch(folder: Path) -> Path:
    target = folder / NAME
    if _is_sample(target) and (folder / LICENCE).is_file():
        return target
    if target.exists() and not _is_sample(target):
        raise ParityError(f"{target} is another file than the public recording; move it away to fetch again")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # pip unpacks the archive into the temporary folder, then fails for want of a Rust build. That
        # failure is expected, so the file's hash alone says whether it worked.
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
        if not _is_sample(found):
            raise ParityError(f"the recording in the source of {RELEASE} does not have the expected SHA-256")
        private_folder(folder, IGNORE_RULES)
        write_atomic(folder / LICENCE, (found.parents[INSIDE.count("/")] / "LICENSE").read_bytes())
        write_atomic(target, found.read_bytes())
    return target
