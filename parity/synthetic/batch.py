"""Records several battles at once."""

from collections.abc import Sequence
from pathlib import Path

from parity.execution.harness import Harness
from parity.execution.pool import Lost
from parity.model import limits
from parity.model.errors import ParityError
from parity.synthetic.recorder import Format, Recipe, record_job

SHORTEST = 300  # ticks


def recipes(battles: int, seed: int, ticks: int, miss: float, format: Format, live: bool) -> list[Recipe]:
    if not (SHORTEST <= ticks <= limits.TICKS.most and 0 <= miss < 1 and battles > 0):
        raise ParityError(
            f"record takes 1 battle or more, {SHORTEST} to {limits.TICKS.most:,} ticks, "
            "and a share missed from 0 to below 1"
        )
    if live and format != "capture":
        raise ParityError("--live goes with --format capture")
    return [Recipe(seed, number, ticks, miss, format, live) for number in range(battles)]


def record_all(harness: Harness, wanted: Sequence[Recipe], folder: Path) -> list[Path]:
    cards = harness.setup.reference.card_table({})
    requests = [(recipe, (harness.required_engine, cards, recipe, folder)) for recipe in wanted]
    done = dict(harness.progress(harness.pool.map(record_job, requests), len(wanted), "Recording battles"))
    for recipe, result in done.items():
        if isinstance(result, Lost):
            raise ParityError(f"battle {recipe.number + 1} could not be recorded: {result.reason}")
    return [done[recipe] for recipe in wanted]
