"""Counts what an engine leaves unplayed of a battle, in ways that no earlier difference could bring about.

A battle that has gone its own way may lose any unit sooner, and may end with a king's fall. But each play
still puts its units down, and with both kings standing the battle goes on.
"""

from collections import defaultdict
from collections.abc import Sequence

from parity.model import game
from parity.model.results import PlayRow
from parity.model.table import Table

BY_CHANCE = 1  # a play's units may die before any frame shows them
PUT_DOWN_WITHIN = 20  # ticks


def forfeits(truth: Table, engine: Table, plays: Sequence[PlayRow], engine_end: int | None) -> int:
    """The plays whose recorded units the engine never shows. A groundless end counts as more than chance."""
    ended = engine_end is not None and engine_end + game.MAX_FRAME_GAP < int(truth.ticks[-1])
    groundless = ended and (engine_end or 0) < game.REGULAR_TICKS and _kings_stand(engine)
    last = engine_end if engine_end is not None and not groundless else int(truth.ticks[-1])
    recorded, made = _births(truth), _births(engine)
    return (BY_CHANCE + 1) * groundless + sum(
        any(0 <= tick - play.tick <= PUT_DOWN_WITHIN for tick in recorded[play.side, play.card])
        and not any(abs(tick - play.tick) <= game.LIFE_WINDOW for tick in made[play.side, play.card])
        for play in plays
        if play.kind != "ability" and play.tick + PUT_DOWN_WITHIN <= last
    )


def gives_up(before: int, after: int) -> bool:
    return after > before + BY_CHANCE


def _births(table: Table) -> dict[tuple[int, str], list[int]]:
    found = defaultdict(list)
    for entity, tick in zip(table.entities, table.seen_ticks[0].tolist(), strict=True):
        found[entity.side, entity.card].append(tick)
    return found


def _kings_stand(engine: Table) -> bool:
    """An engine may give no frame of a king's fall, so one that was last seen under half its hp may be down."""
    if "hp" not in engine.columns:
        return False
    kings = [engine.rows_of(k) for k, entity in enumerate(engine.entities) if entity.card == game.KING]
    return len(kings) == 2 and all(2 * engine["hp"][rows][-1] > engine["hp"][rows][0] for rows in kings)
