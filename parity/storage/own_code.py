"""Names this package's own code, so that nothing made by other code is taken from a cache."""

import functools
from pathlib import Path

import parity
from parity.model.digests import digest, digest_of

PACKAGE = Path(__file__).resolve().parent.parent
SHOWING = ("reports", "cli")  # the layers that only show results


@functools.cache
def _files() -> dict[str, str]:
    """The digest of each of our files. Line endings do not count."""
    found = (path for path in PACKAGE.rglob("*.*") if "__pycache__" not in path.parts)
    return {
        path.relative_to(PACKAGE).as_posix(): digest(path.read_bytes().replace(b"\r\n", b"\n"))
        for path in found
    }


@functools.cache
def code_digest(*layers: str, without: tuple[str, ...] = ()) -> str:
    """Names our own code: the given subpackages, or all of them."""
    chosen, left_out = (tuple(f"{layer}/" for layer in some) for some in (layers, without))
    return digest_of(
        {k: v for k, v in _files().items() if k.startswith(chosen or "") and not k.startswith(left_out)}
    )


def measuring_digest() -> str:
    return code_digest(without=SHOWING)


def harness_version() -> str:
    return f"{parity.__version__}+{code_digest()[:8]}"
