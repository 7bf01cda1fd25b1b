"""What `parity diagnose` prints: the ranked faults as text, and everything as JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from parity.diagnosis.replay.corrected_rows import GRAIN
from parity.model import game
from parity.model.errors import one_line
from parity.model.findings import EXCUSES, Fault, LocalError
from parity.model.results import Battle, Run
from parity.model.wording import count_of
from parity.scoring.columns import percent

LISTED = 8  # for each origin
ORIGINS = {"client": "Against the game", "engine": "Against engine-made recordings"}


def _card_errors(run: Run) -> dict[str, dict[str, LocalError]]:
    """By origin, since the game's battles are never added to an engine's."""
    errors: dict[str, dict[str, LocalError]] = defaultdict(lambda: defaultdict(LocalError))
    for battle in run.battles:
        for card, error in battle.card_errors.items():
            errors[battle.origin][card] += error
    return errors


def local_error(run: Run, origin: str) -> LocalError:
    return sum((b.local_error for b in run.battles if b.local_error and b.origin == origin), LocalError())


def as_json(run: Run) -> dict[str, Any]:
    return {
        "local_error": {b.name: b.local_error.mean for b in run.battles if b.local_error},
        "card_errors": {
            origin: {card: error.mean for card, error in cards.items()}
            for origin, cards in _card_errors(run).items()
        },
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
    lasting = sum(
        bool(mistake.uncorrected)
        for battle in run.battles
        for mistake in battle.mistakes or ()
        if mistake.cause not in EXCUSES
    )
    if lasting:
        yield f"Could not be fully corrected, so what follows is filed under them: {count_of(lasting, 'mistake')}."
    causes = Counter(mistake.cause for battle in run.battles for mistake in battle.mistakes or ())
    for cause in (cause for cause in EXCUSES if causes[cause]):
        yield f"No fault of the engine ({cause}): {count_of(causes[cause], 'difference')} {EXCUSES[cause]}."


def more_faults(unlisted: int) -> list[str]:
    return [f"  and {unlisted:,} more in the report"] if unlisted > 0 else []


def _compared(battle: Battle) -> int:
    """Its recorded unit-ticks that were diagnosed, without towers. Past a gap they are more than were scored."""
    if battle.limit == "recording" and battle.card_errors:
        return sum(error.rows for card, error in battle.card_errors.items() if card not in game.TOWER_CARDS)
    return battle.counts["life"].no_towers["recorded"]


def _no_fault(run: Run) -> str:
    compared = sum(map(_compared, run.scored()))
    scored = sum(battle.counts["life"].no_towers["recorded"] for battle in run.scored())
    left = scored + sum(battle.unit_ticks_unplayed for battle in run.battles) - compared
    if not run.scored() or (left and not compared):
        return "Nothing was compared, so nothing is known of the engine's faults."
    where = (
        f"the {percent(compared, compared + left)} of these battles that it plays"
        if left
        else "these battles"
    )
    if any(battle.mistakes for battle in run.battles):
        return f"No fault: the engine makes no other mistake in {where}."
    return f"No fault: the engine makes no mistake in {where}."


def _share(size: float, error: LocalError) -> str:
    return percent(round(size * GRAIN), round(error.size * GRAIN))


def _headline(run: Run, origin: str) -> Iterator[str]:
    """The local error, and how much of it no fault holds."""
    error = local_error(run, origin)
    if error.mean is None:
        return
    lacking = error.size - sum(m.size for b in run.battles if b.origin == origin for m in b.mistakes or ())
    figure = f"{error.mean:.3f}" if error.mean >= 0.01 or not error.mean else f"{error.mean:.2g}"
    share = (
        f"; {_share(lacking, error)} of it for values and ticks that the engine does not give"
        if lacking
        else ""
    )
    yield f"Local error {ORIGINS[origin].lower()}: {figure}, over {count_of(error.rows, 'corrected row')}{share}."


def _line(rank: int, fault: Fault, error: LocalError) -> str:
    share = f"{_share(fault.size, error):>6} " if error.size else ""
    return f"  {rank}. {share}{one_line(fault.evidence)}"


def render(run: Run) -> str:
    lines = [*caveats(run), *(line for origin in ORIGINS for line in _headline(run, origin))]
    if not run.faults:
        return "\n".join([*lines, _no_fault(run)])
    for origin, title in ORIGINS.items():
        faults, error = [fault for fault in run.faults if fault.origin == origin], local_error(run, origin)
        if faults:
            made, found = count_of(sum(f.mistakes for f in faults), "mistake"), count_of(len(faults), "fault")
            seen = all(fault.mistakes for fault in faults)
            summary = f"{made}, in {found}" if seen else f"{found}, from measurements and {made}"
            order = "Fix first, with its share of the local error" if error.size else "Fix first"
            lines.append(f"{title}: {summary}. {order}:")
            lines += [_line(rank, fault, error) for rank, fault in enumerate(faults[:LISTED], 1)]
            lines += more_faults(len(faults) - LISTED)
    return "\n".join(lines)
