"""Ground truth for corrected replay: the 5-second windows of a battle in which a wrong setting really acts."""

import random
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.causes import labelled_settings
from parity.engines.client import Engine
from parity.engines.protocol import Frame, Setting
from parity.fixtures.builder import Fixture
from parity.model import game
from parity.model.errors import EngineRefusal

WINDOW = 100  # ticks
NOWHERE = (0, 0)
# Putting these into a true state does not show where they act.
UNSPLICEABLE = (
    # They are written into a unit as it is made.
    "combat.KING_DAMAGE_PERCENT_PER_LEVEL",
    "combat.TOWER_HITPOINT_LADDER",
    "time.SPEED_TO_SUBTILES_PER_TICK",
    # A unit sets off on the same tick under either order, but a tick early if the order changes while it deploys.
    "match.TICK_ORDER",
    # The engine refuses to load a snapshot, or to deal a Miner.
    "arena.TERRITORY_MODEL",
    "movement.SPAWN_PATHFIND_STATES",
)

Options = dict[str, list[Any]]


class Windows(NamedTuple):
    acting: set[int]
    unknown: set[int]  # royalesim cannot load the true state that they start from


def _other_candidates(setting: Setting) -> list[Any]:
    return [value for value in setting.candidates if setting.choice(value) != setting.choice(setting.value)]


def tuning_values(engine: Engine) -> Options:
    """The wrong values of the settings that the rules are tuned on."""
    labels, values = labelled_settings()
    return {k: values.get(k) or _other_candidates(engine.ledger[k]) for k in labels if k not in UNSPLICEABLE}


def rare_values(engine: Engine) -> Options:
    """Those of all the settings in neither list, but for the card tables. Each acts in few battles, or in none."""
    taken = {*tuning_values(engine), *reported_values(), *UNSPLICEABLE}
    return {
        key: _other_candidates(setting)
        for key, setting in engine.ledger.items()
        if key not in taken and not setting.fixed and not key.startswith("cards.")
    }


def reported_values() -> Options:
    return tomllib.loads(Path(__file__).with_name("reported_settings.toml").read_text(encoding="utf-8"))


def wrong_settings(engine: Engine, options: Options, count: int | None, rng: random.Random) -> dict[str, Any]:
    """A draw of wrong values that the engine accepts together; with no count, one for every setting.

    A value that it refuses even alone is taken out of `options`.
    """
    left = dict(options)
    while True:
        keys = sorted(key for key, wrong in left.items() if wrong)
        chosen = {key: rng.choice(left[key]) for key in rng.sample(keys, count or len(keys))}
        if (refusal := _refusal(engine, chosen)) is None:
            return chosen
        for key in (key for key in chosen if key in refusal):
            left[key] = [value for value in left[key] if value != chosen[key]]
            if _refusal(engine, {key: chosen[key]}):
                options[key] = [value for value in options[key] if value != chosen[key]]


def _refusal(engine: Engine, settings: dict[str, Any]) -> str | None:
    try:
        engine.census(settings)
    except EngineRefusal as error:
        return str(error)
    return None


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


def acting_windows(engine: Engine, fixture: Fixture, wrong: dict[str, Any]) -> Windows | None:
    """Plays on under the wrong settings from the true state, and returns to that after each window that differs.

    None if a plain replay first differs in another window. A setting then acts at the set-up, and the true
    state hides it.
    """
    windows: dict[int, list[int]] = {}
    for tick in fixture.truth.ticks.tolist():
        windows.setdefault(tick // WINDOW, []).append(tick)
    engine.start(fixture.script, {})
    true = {}
    for window, ticks in windows.items():
        engine.save(window)
        true[window] = engine.advance([], ticks).frames or []
    found = Windows(set(), set())
    for window, ticks in windows.items():
        try:
            if window - 1 in found.acting | found.unknown or window == min(windows):
                engine.restore(window, wrong)
        except EngineRefusal:
            found.unknown.add(window)
            continue
        if not _same(true[window], engine.advance([], ticks).frames or []):
            found.acting.add(window)
    engine.start(fixture.script, wrong)
    differing = (
        w for w, ticks in windows.items() if not _same(true[w], engine.advance([], ticks).frames or [])
    )
    return found if next(differing, None) == min(found.acting, default=None) else None
