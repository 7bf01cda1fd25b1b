"""What `check` and `conform` print, as plain text."""

from parity.bundles.conform import Conformance
from parity.comparison.gate import Check, Finding
from parity.model.errors import one_line
from parity.model.wording import count_of

LISTED = 200  # findings of each kind; a table of outcomes may have thousands


def _finding(finding: Finding) -> str:
    where = [finding.battle, finding.card, finding.tick is not None and f"tick {finding.tick}"]
    return one_line(f"{', '.join(str(part) for part in where if part)}: {finding.what}")


def check(result: Check) -> str:
    lines = []
    for label, findings in (
        ("LOSS ", result.losses),
        ("gain ", result.gains),
        ("after", result.consequences),
    ):
        lines += [f"{label} {_finding(finding)}" for finding in findings[:LISTED]]
        if len(findings) > LISTED:
            lines.append(f"{label} and {len(findings) - LISTED:,} more; --json lists all")
    if result.consequences:
        lines.append(
            "note  a loss marked `after` passes, since its local error fell, or more outcomes gain than lose"
        )
    lines += [f"note  {one_line(note)}" for note in result.notes]
    if result.from_cache:
        lines.append(f"{count_of(result.from_cache, 'result')} came from the cache.")
    tally = (
        f"{count_of(result.battles, 'battle')} in the baseline; losses: "
        f"{len(result.losses)}, gains: {len(result.gains)}"
    )
    if result.consequences:
        tally += f", consequences: {len(result.consequences)}"
    return "\n".join([*lines, f"{'PASSED' if result.passed else 'FAILED'}: {tally}"])


def conformance(result: Conformance) -> str:
    settled = (
        one_line(f"{play} was open, and is settled on {value}") for play, value in result.settled.items()
    )
    return "\n  ".join([_outcome(result), *settled])


def _outcome(result: Conformance) -> str:
    battle, frames = one_line(result.battle), count_of(result.frames, "frame")
    if result.tick is not None:
        return f"DIFFERENT: {battle} first differs on tick {result.tick}, after {frames}: {result.what}"
    if result.identical:
        return f"IDENTICAL: {battle}, {frames} compared on {one_line(result.engine)}"
    lacks = [
        result.not_compared and f"the engine does not give the recorded {', '.join(result.not_compared)}",
        result.unplayed and f"the rest cannot be replayed: {result.unplayed}",
    ]
    return (
        f"INCOMPLETE: {battle} matches for {frames}, but {' and '.join(str(lack) for lack in lacks if lack)}"
    )
