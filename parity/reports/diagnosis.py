"""What `parity diagnose` prints: the ranked faults as text, and everything as JSON."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from parity.model.errors import one_line
from parity.model.results import Run
from parity.model.wording import count_of
from parity.scoring.columns import percent

LISTED = 8  # for each origin
ORIGINS = {"client": "Against the game", "engine": "Against engine-made recordings"}


def as_json(run: Run) -> dict[str, Any]:
    return {
        "faults": run.faults,
        "mistakes": [
            {"battle": battle.name, **msgspec.to_builtins(mistake)}
            for battle in run.battles
            for mistake in battle.mistakes or ()
        ],
        "measurements": run.measurements,
        "not_corrected": {
            battle.name: battle.not_corrected for battle in run.battles if battle.not_corrected
        },
        "signature": run.signature,
    }


def caveats(run: Run) -> Iterator[str]:
    """What the diagnosis could not do."""
    reasons = defaultdict(list)
    for battle in run.battles:
        if battle.not_corrected:
            reasons[battle.not_corrected].append(battle.name)
    for reason, names in reasons.items():
        yield one_line(f"{names[0] if len(names) == 1 else count_of(len(names), 'battle')}: {reason}.")
    lasting = sum(bool(mistake.uncorrected) for battle in run.battles for mistake in battle.mistakes or ())
    if lasting:
        yield f"Could not be fully corrected, so what follows is filed under them: {count_of(lasting, 'mistake')}."


def more_faults(unlisted: int) -> list[str]:
    return [f"  and {unlisted:,} more in the report"] * (unlisted > 0)


def _no_fault(run: Run) -> str:
    compared = sum(battle.counts["life"].no_towers["recorded"] for battle in run.scored())
    left = sum(battle.unit_ticks_unplayed for battle in run.battles)
    if not run.scored() or (left and not compared):
        return "Nothing was compared, so nothing is known of the engine's faults."
    where = (
        f"the {percent(compared, compared + left)} of these battles that it plays"
        if left
        else "these battles"
    )
    if doubtful := sum(len(battle.mistakes or ()) for battle in run.battles):
        return f"No fault in {where}, but for {count_of(doubtful, 'mistake')} on plays that the recordings do not pin."
    return f"No fault: the engine makes no mistake in {where}."


def render(run: Run) -> str:
    lines = list(caveats(run))
    if not run.faults:
        return "\n".join([*lines, _no_fault(run)])
    for origin, title in ORIGINS.items():
        faults = [fault for fault in run.faults if fault.origin == origin]
        if faults:
            mistakes = sum(len(battle.mistakes or ()) for battle in run.battles if battle.origin == origin)
            made, found = count_of(mistakes, "mistake"), count_of(len(faults), "fault")
            seen = all(fault.mistakes for fault in faults)
            summary = f"{made}, in {found}" if seen else f"{found}, from measurements and {made}"
            lines.append(f"{title}: {summary}. Fix first:")
            lines += [
                f"  {rank}. {one_line(fault.evidence)}" for rank, fault in enumerate(faults[:LISTED], 1)
            ]
            lines += more_faults(len(faults) - LISTED)
    return "\n".join(lines)
