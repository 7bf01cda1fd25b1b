"""The SPECs that name a royalesim build, and how the worker is started on each."""

import os
import sys
from pathlib import Path

from parity.engines.royalesim import releases

ADAPTER = [str(Path(__file__).with_name("worker")), "adapter:RoyaleSim"]


def interpreter_and_arguments(spec: str, cache: Path) -> tuple[str, list[str]] | None:
    """None for another engine's SPEC. A release that is not yet in the cache is installed there first."""
    kind, _, rest = spec.partition(":")
    if spec == "royalesim":
        return sys.executable, ADAPTER
    if releases.is_release(spec):
        return sys.executable, [*ADAPTER, str(releases.install(spec.removeprefix(releases.PREFIX), cache))]
    if kind == "python" and rest:
        return os.path.expanduser(rest), ADAPTER  # noqa: PTH111 - `Path` raises on an unknown user
    return None
