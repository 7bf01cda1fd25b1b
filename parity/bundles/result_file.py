"""A bundle's result.json, and the digests that tie it to the other members."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from parity.engines import builtin
from parity.model.digests import digest_of
from parity.model.errors import ParityError, one_line
from parity.model.privacy import shareable
from parity.model.results import Score
from parity.model.row_columns import SCORED
from parity.model.script import Build, Settings
from parity.model.table import Table
from parity.scoring.score import Paired

Ending = Literal["finished", "unfinished", "cut"]
# Stored digests cover these columns whether a table has them or not, so the list cannot change.
TRUTH_COLUMNS = (
    "x", "y", "hp", "max_hp", "target", "path_n", "state", "radius", "stun", "knockback", "buffs",
    "attack_phase", "attack_progress", "attack_load", "contact", "route", "goal",
)  # fmt: skip


class BundleResult(Struct, kw_only=True):
    """A bundle's result.json."""

    harness: str
    engine: Build
    settings: Settings  # the user's, on top of those of the recording's client
    script_digest: str
    truth_digest: str
    ending: Ending
    score: Score
    fitted: list[str] = []  # the settings whose values `parity fit` chose
    transcript: str = ""  # its last running checksum; a bundle without one has no digest of the engine's rows


def truth_digest(truth: Table) -> str:
    return truth.digest((*TRUTH_COLUMNS, *sorted(truth.columns.keys() - set(TRUTH_COLUMNS))))


def rows_digest(paired: Paired) -> str:
    """Names what the engine played, in the columns that the recording has."""
    truth, engine = paired.life.truth, paired.life.engine
    return engine.digest([name for name in SCORED if name in truth.columns])


def result_digest(result: bytes) -> str:
    """Names a result.json for its transcript, and so leaves out the transcript's own checksum."""
    return digest_of(msgspec.json.decode(result, type=dict[str, Any]) | {"transcript": ""})


def require_build(wanted: Build, installed: Build, what: str) -> None:
    """Another build would draw a plausible battle that never happened."""
    if not shareable(wanted).admits(shareable(installed)):
        spec = builtin.releases.spec_for(wanted)
        remedy = f"add --engine {spec}" if spec else "give that build with --engine"
        raise ParityError(one_line(f"{what} {wanted}, but the engine is {installed}; {remedy}"))
