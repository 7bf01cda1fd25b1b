"""Records several battles at once."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from parity.execution.corpus.setup import why_unloadable
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.pool import Lost
from parity.model import game, limits
from parity.model.cards import CardTable
from parity.model.errors import ParityError
from parity.synthetic.outcomes import record_outcomes
from parity.synthetic.recorder import ANOTHER_SEED, Format, Recipe, record_job, save_recording

SHORTEST = 300  # ticks


def recipes(battles: int, seed: int, ticks: int, miss: float, format: Format, live: bool) -> list[Recipe]:
    if not (SHORTEST <= ticks <= limits.TICKS.most and 0 <= miss < 1 and battles > 0):
        raise ParityError(
            f"record takes 1 battle or more, {SHORTEST} to {limits.TICKS.most:,} ticks, "
            "and a share missed from 0 to below 1"
        )
    if live and format != "capture":
        raise ParityError("--live goes with --format capture")
    if miss and format == "outcomes":
        raise ParityError("--format outcomes records no frames, so it takes no --miss")
    return [Recipe(seed, number, ticks, miss, format, live) for number in range(battles)]


def _dealt(harness: Harness, cards: CardTable, texts: Sequence[str]) -> tuple[str, ...]:
    """The cards that a user names, in an order of their own, so that one choice gives one set of battles."""
    names, census = sorted({cards.named(text) for text in texts}), harness.engine.census({})
    for name in names:
        if name not in cards.cards or not cards.cards[name].ids:
            raise ParityError(f"{name} is not a card that a deck can hold")
        if variants := cards.cards[name].variants:
            raise ParityError(f"{name} is played as {' or '.join(variants)}; name one of those")
        if name not in census.loadable:
            raise ParityError(why_unloadable(name, census, cards))
    if names == [game.MIRROR]:
        raise ParityError("a Mirror needs another --card to copy")
    return tuple(names)


def record_all(harness: Harness, wanted: Sequence[Recipe], only: Sequence[str], folder: Path) -> list[Path]:
    """`only` names the cards to keep to, if any."""
    cards = harness.setup.reference.card_table({})
    dealt = _dealt(harness, cards, only)
    wanted = [replace(recipe, cards=dealt) for recipe in wanted]
    if wanted[0].format == "outcomes":
        return [save_recording(record_outcomes(harness, cards, wanted), folder, ANOTHER_SEED)]
    requests = [(recipe, (harness.required_engine, cards, recipe, folder)) for recipe in wanted]
    done = dict(harness.progress(harness.pool.map(record_job, requests), len(wanted), "Recording battles"))
    for recipe, result in done.items():
        if isinstance(result, Lost):
            raise ParityError(f"battle {recipe.number + 1} could not be recorded: {result.reason}")
    return [done[recipe] for recipe in wanted]
