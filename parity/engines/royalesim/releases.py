"""royalesim's releases: installing one into the cache, and knowing one by its identity."""

import importlib.util
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from parity.model.errors import ParityError, one_line
from parity.model.script import Build

PREFIX = "royalesim=="
VERSION = r"\d{1,4}\.\d{1,4}\.\d{1,4}"


def is_release(spec: str) -> bool:
    return spec.startswith(PREFIX)


def install(version: str, cache: Path) -> Path:
    """The folder that holds a release. Only wheels are installed, so no package's set-up code runs."""
    if not re.fullmatch(VERSION, version):
        raise ParityError(f"{version!r} is not a release of royalesim, such as 0.1.33")
    folder = (cache / "engines" / f"royalesim-{version}").resolve()
    if folder.is_dir():
        return folder
    if importlib.util.find_spec("uv") is None:
        raise ParityError(f"{PREFIX}{version} is installed with uv: run `python -m pip install uv`")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        target = Path(scratch) / "site"
        options = [
            "--quiet",
            "--only-binary",
            ":all:",
            "--no-deps",
            "--link-mode",
            "copy",
            "--target",
            str(target),
        ]
        command = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable, *options]
        done = subprocess.run([*command, PREFIX + version], capture_output=True, check=False)
        if done.returncode:
            raise ParityError(
                f"cannot install {PREFIX}{version}: {one_line(done.stderr.decode(errors='replace'))}"
            )
        try:
            target.rename(folder)
        except OSError:
            if not folder.is_dir():  # else another run has just installed it
                raise
    return folder


def cached(cache: Path) -> list[str]:
    folders = (cache / "engines").glob("royalesim-*")
    return sorted(PREFIX + folder.name.removeprefix("royalesim-") for folder in folders)


def between(text: str) -> list[str]:
    """The SPEC of each release in a range such as `0.1.25..0.1.42`."""
    match = re.fullmatch(r"(\d+\.\d+\.)(\d{1,4})\.\.\1(\d{1,4})", text.strip())
    if not match or int(match[2]) >= int(match[3]):
        raise ParityError(f"{text!r} is not a rising range of releases in one series, such as 0.1.25..0.1.42")
    return [f"{PREFIX}{match[1]}{patch}" for patch in range(int(match[2]), int(match[3]) + 1)]


def spec_for(build: Build) -> str | None:
    """The SPEC of the newest release with a build's identity, if one is known."""
    known = tomllib.loads(Path(__file__).with_name("releases.toml").read_text(encoding="utf-8"))
    for version, (commit, digest) in reversed(known.items()):
        if build.admits(Build("royalesim", version, commit, digest, build.card_table)):
            return PREFIX + version
    newer = build.name == "royalesim" and build.version not in known
    if newer and re.fullmatch(VERSION, build.version or "") and not (build.commit or "").startswith("binary"):
        return f"{PREFIX}{build.version}"
    return None
