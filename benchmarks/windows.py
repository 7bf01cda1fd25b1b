"""Ground truth for corrected replay: the 5-second windows of a battle in which a wrong setting really acts."""

import random
import zlib
from typing import Any

from benchmarks.causes import labelled_settings
from parity.engines.client import Engine
from parity.engines.protocol import Frame
from parity.fixtures.builder import Fixture
from parity.model import game
from parity.model.errors import EngineRefusal

WINDOW = 100  # ticks
NOWHERE = (0, 0)


def in_half(name: str, half: str) -> bool:
    """Deals settings and cards into the half that rules are tuned on, and the half that is reported."""
    return zlib.crc32(name.encode()) % 2 == (half == "report")


def wrong_settings(engine: Engine, half: str, count: int, rng: random.Random) -> dict[str, Any]:
    """Wrong values, which the engine accepts together, of settings that are known to change battles."""
    labels, values = labelled_settings()
    options = {}
    for key in (key for key in labels if in_half(key, half)):
        setting = engine.ledger[key]
        others = [v for v in setting.candidates if setting.choice(v) != setting.choice(setting.value)]
        if wrong := values.get(key) or others:
            options[key] = wrong
    while True:
        chosen = {key: rng.choice(options[key]) for key in rng.sample(sorted(options), count)}
        try:
            engine.census(chosen)
            return chosen
        except EngineRefusal as error:
            for key in (key for key in chosen if key in str(error)):
                options[key] = [value for value in options[key] if value != chosen[key]]
            options = {key: wrong for key, wrong in options.items() if wrong}


def _board(frame: Frame) -> list[tuple[tuple[Any, ...], tuple[int, int], bool]]:
    """Each unit's scored values, its target's place, and whether that is a tower that it only walks towards."""
    rows = {row.id: row for row in frame.entities}
    found = []
    for row in frame.entities:
        target = rows.get(row.target if row.target is not None else -1)
        goal = bool(target and target.card in game.TOWER_CARDS and row.state != game.ATTACKING)
        values = (row.side, row.card, row.x, row.y, row.hp, row.path_n)
        found.append((values, (target.x, target.y) if target else NOWHERE, goal))
    return sorted(found)


def _same(true: list[Frame], played: list[Frame]) -> bool:
    """As rows are scored: having no target agrees with a mere goal."""
    boards = [(_board(a), _board(b)) for a, b in zip(true, played, strict=True)]
    return all(len(a) == len(b) for a, b in boards) and all(
        values == other and (aim == other_aim or (goal and other_aim == NOWHERE))
        for a, b in boards
        for (values, aim, goal), (other, other_aim, _) in zip(a, b, strict=True)
    )


def acting_windows(engine: Engine, fixture: Fixture, wrong: dict[str, Any]) -> set[int] | None:
    """Plays on under the wrong settings from the true state, and returns to that after each window that differs.

    None if a plain replay first differs in another window. A setting then acts at the set-up, such as a
    king's damage, and the true state hides it.
    """
    windows: dict[int, list[int]] = {}
    for tick in fixture.truth.ticks.tolist():
        windows.setdefault(tick // WINDOW, []).append(tick)
    engine.start(fixture.script, {})
    true = {}
    for window, ticks in windows.items():
        engine.save(window)
        true[window] = engine.advance([], ticks).frames or []
    acting: set[int] = set()
    for window, ticks in windows.items():
        if window - 1 in acting or window == min(windows):
            engine.restore(window, wrong)
        if not _same(true[window], engine.advance([], ticks).frames or []):
            acting.add(window)
    engine.start(fixture.script, wrong)
    differing = (
        w for w, ticks in windows.items() if not _same(true[w], engine.advance([], ticks).frames or [])
    )
    return acting if next(differing, None) == min(acting, default=None) else None
