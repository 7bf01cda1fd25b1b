"""Names this package's own code, so that nothing made by other code is taken from a cache."""

import functools
from pathlib import Path

import parity
from parity.model.digests import digest

PACKAGE = Path(__file__).resolve().parent.parent


@functools.cache
def code_digest(*layers: str) -> str:
    """Names our own code: the given subpackages, or all of them. Line endings do not count."""
    files = sorted(
        (path.relative_to(PACKAGE).as_posix(), path)
        for folder in [PACKAGE / layer for layer in layers] or [PACKAGE]
        for path in folder.rglob("*.*")
        if "__pycache__" not in path.parts
    )
    return digest(*(name.encode() + path.read_bytes().replace(b"\r\n", b"\n") for name, path in files))


def harness_version() -> str:
    return f"{parity.__version__}+{code_digest()[:8]}"
