"""Diagnose."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from parity.api.frames import RunResult
from parity.api.project import Common, PathLike, selection
from parity.api.running import run_selection


def diagnose(
    *paths: PathLike,
    out: PathLike | None = None,
    name: str | None = None,
    battles: Sequence[str] = (),
    cards: Sequence[str] = (),
    **common: Unpack[Common],
) -> RunResult:
    """As `run`, and also finds every separate mistake and ranks the faults behind them.

    >>> api.diagnose("recordings/demo").run.faults[0].evidence  # doctest: +SKIP
    """
    chosen = replace(selection(common, paths, battles, cards), diagnosed=True)
    return run_selection(chosen, common, out, name)
