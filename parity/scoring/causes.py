"""Names the cause where a chain of differences begins. The rules read the two tables and the plays alone."""

from typing import NamedTuple

from parity.scoring.history import History, Moment


class Cause(NamedTuple):
    name: str
    evidence: str


def diagnose(history: History, moment: Moment, plays, engine_end) -> Cause:
    return Cause("unknown", "")
