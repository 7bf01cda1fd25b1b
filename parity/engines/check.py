"""Tests an adapter: what it must get right before any score of its engine can be believed."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from parity.engines.client import Engine
from parity.model import game
from parity.model.cards import CardTable
from parity.model.errors import EngineError
from parity.model.script import Play, Script
from parity.model.table import ABSENT, Table

TICKS = np.arange(260)
NEAR_ITS_POINT = 1500


class Test(Struct):
    name: str
    problem: str | None


class EngineCheck(Struct):
    engine: str
    passed: bool
    tests: list[Test]


def _scripts(loadable: list[str], cards: CardTable) -> tuple[Script, Script]:
    """Two battles of the plainest troops that the engine loads."""
    troops = [card for card in cards.cards.values() if card.name in loadable and card.kind == "troop"]
    plain = [
        card for card in troops if card.layout.count == 1 and len(card.units) == 1 and not card.tunnel_speed
    ]
    names = [card.name for card in plain or [c for c in troops if not c.tunnel_speed and not c.entry_ticks]]
    if not names:
        raise EngineError("its census lists no troop under its name in the card table, such as Knight")

    def battle(seed: int, points: list[tuple[int, int]]) -> Script:
        plays = [
            Play(
                tick=100 + 17 * k,
                side=1 if y > game.HEIGHT // 2 else 0,
                card=names[(k + seed) % len(names)],
                x=x,
                y=y,
            )
            for k, (x, y) in enumerate(points)
        ]
        return Script(source_format="check", seed=seed, plays=plays)

    return battle(0, [(3500, 12500), (4500, 19500)]), battle(
        1, [(14500, 20500), (13500, 10500), (6500, 9500)]
    )


def _on_time(script: Script, table: Table) -> str | None:
    for play in script.plays:
        rows = [
            table.bounds[k]
            for k, e in enumerate(table.entities)
            if (e.side, e.card) == (play.side, play.card)
        ]
        if not rows:
            return f"side {play.side}'s {play.card} of tick {play.tick} never appears"
        born = min(int(table.ticks[table.frame[row]]) for row in rows)
        if born != play.tick:
            return f"the {play.card} of tick {play.tick} first appears on tick {born}; a play's tick is its first frame"
    return None


def _in_range(script: Script, table: Table) -> str | None:
    x, y = table["x"], table["y"]
    if not len(table):
        return "its frames are empty"
    if x.max() <= 2 * game.WIDTH // game.TILE and y.max() <= 2 * game.HEIGHT // game.TILE:
        return "its positions look like tiles; they must be native units, 1,000 to a tile"
    if (
        min(x.min(), y.min()) < -game.TILE
        or x.max() > game.WIDTH + game.TILE
        or y.max() > game.HEIGHT + game.TILE
    ):
        return f"its positions reach ({x.max()}, {y.max()}); the arena is 18,000 by 32,000"
    towers = {
        (e.side, e.card, x[row], y[row])
        for e, row in zip(table.entities, table.bounds, strict=False)
        if e.is_tower
    }
    for side, points in enumerate(game.TOWER_POINTS):
        for k, point in enumerate(points):
            if (side, game.TOWER_CARDS[k > 0], *point) not in towers:
                return f"side {side} has no {game.TOWER_CARDS[k > 0]} at {point}"
    for entity, row in zip(table.entities, table.bounds, strict=False):
        plays = [play for play in script.plays if (play.side, play.card) == (entity.side, entity.card)]
        if not entity.is_tower and not plays:
            return f"it shows a {entity.card} for side {entity.side}, which was not played"
        if plays and np.hypot(x[row] - plays[0].x, y[row] - plays[0].y) > NEAR_ITS_POINT:
            return f"the {entity.card} played at ({plays[0].x}, {plays[0].y}) appears at ({x[row]}, {y[row]})"
    hp, full = table["hp"], table["max_hp"]
    if ((hp != ABSENT) & ((hp < 0) | ((full != ABSENT) & (hp > full)))).any():
        return "an hp lies below 0, or above its max_hp"
    return None


def check_engine(start: Callable[[], Engine], cards: CardTable) -> EngineCheck:
    tests: list[Test] = []
    with start() as engine, start() as second:
        name = str(engine.identity)
        stable = engine.identity == second.identity
        tests.append(Test("stable identity", None if stable else "two starts of it give two identities"))
        try:
            script, other = _scripts(engine.census({}).loadable, cards)
            played = engine.play(script, {}, TICKS)
            table = played.table

            def differs(again: Engine) -> str | None:
                return (
                    None
                    if again.play(script, {}, TICKS).table.digest() == table.digest()
                    else "the tables differ"
                )

            refused = next((result.refused for result in played.plays if result.refused), None)
            tests.append(Test("takes legal plays", refused and f"it refused one: {refused}"))
            tests.append(Test("the same table twice", differs(engine)))
            engine.play(other, {}, TICKS)
            tests.append(Test("the same table after another battle", differs(engine)))
            tests.append(Test("the same table in another process", differs(second)))
            sparse = table.select(table.frame % 7 == 0)
            thinned = engine.play(script, {}, TICKS[::7]).table
            same = sorted(zip(sparse.frame, sparse["x"], sparse["y"], strict=True)) == sorted(
                zip(thinned.frame * 7, thinned["x"], thinned["y"], strict=True)
            )
            tests.append(
                Test("the same board whichever ticks are asked for", None if same else "the boards differ")
            )
            tests.append(Test("plays land on their tick", _on_time(script, table)))
            tests.append(Test("units and coordinates in range", _in_range(script, table)))
        except EngineError as error:
            tests.append(Test("answers every request", str(error)))
    return EngineCheck(name, not any(test.problem for test in tests), tests)
