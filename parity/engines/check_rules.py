"""The faults of an adapter that show in a played table. Each rule gives its problem, or None.

A wrong speed, hp or tower point is the engine's, and is what a run measures. No rule objects to one.
"""

import numpy as np

from parity.model import game
from parity.model.cards import CardTable
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.script import Script
from parity.model.table import ABSENT, Table

NEAR_ITS_POINT = 1500
OFF_THE_CLOCK = 1.25  # a factor that no rounding explains
USUAL_TICKS_MS = (1000 / 60, 20, 25, 1000 / 30, 100)
LANDED = 25  # ticks after a play by which all of its own units stand
FLYING_SHOT = 250  # native units a tick; twice the pace of the fastest troop
BRIEF = 60  # ticks; longer than a shot is in the air


def on_time(script: Script, table: Table) -> str | None:
    for play in script.plays:
        mine = np.array([(e.side, e.card) == (play.side, play.card) for e in table.entities], bool)
        if not mine.any():
            return f"side {play.side}'s {play.card} of tick {play.tick} never appears"
        born = table.seen_ticks[0][mine]
        if play.tick not in born:
            return (
                f"the {play.card} of tick {play.tick} first appears on tick {born.min()}; "
                "a play's tick is its first frame"
            )
    return None


def in_range(script: Script, table: Table) -> str | None:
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
    wanted = [(play.side, play.card, play.x, play.y) for play in script.plays] + [
        (side, game.TOWER_CARDS[k > 0], *point)
        for side, points in enumerate(game.TOWER_POINTS)
        for k, point in enumerate(points)
    ]
    for side, card, at_x, at_y in wanted:
        rows = table.bounds[:-1][[(e.side, e.card) == (side, card) for e in table.entities]]
        apart = np.hypot(x[rows] - at_x, y[rows] - at_y)
        if apart.min(initial=np.inf) > NEAR_ITS_POINT:
            found = (
                f"; the nearest is at ({x[rows[apart.argmin()]]}, {y[rows[apart.argmin()]]})"
                if len(rows)
                else ""
            )
            return f"side {side} has no {card} near ({at_x}, {at_y}){found}"
    hp, full = table["hp"], table["max_hp"]
    if ((hp != ABSENT) & ((hp < 0) | ((full != ABSENT) & (hp > full)))).any():
        return "an hp lies below 0, or above its max_hp"
    return None


def tick_length(tables: list[Table], cards: CardTable) -> str | None:
    """Reads two clocks from lone troops: how far they step, and how long they wait before the first step.

    An engine may have either wrong. Both wrong by one factor is a tick of another length.
    """
    by_step, by_wait = [], []
    for table in tables:
        for k, entity in enumerate(table.entities):
            card, rows = cards.cards.get(entity.card), table.rows_of(k)
            steps = np.hypot(np.diff(table["x"][rows]), np.diff(table["y"][rows]))
            moves = np.flatnonzero(steps)
            if card and card.units and card.units[0].speed and len(moves):
                by_step.append(np.median(steps[moves[:20]]) / card.units[0].speed)
                by_wait += [card.units[0].deploy_ticks / moves[0]] if moves[0] > 2 else []
    clocks = np.array([np.median(ratios) for ratios in (by_step, by_wait) if ratios])
    if not len(clocks) or not ((clocks > OFF_THE_CLOCK).all() or (clocks < 1 / OFF_THE_CLOCK).all()):
        return None
    length = clocks[-1] * game.TICK_MS
    if len(clocks) == 1 and not np.isclose(length, USUAL_TICKS_MS, rtol=0.06).any():
        return None  # one clock alone may be the engine's fault
    return f"its troops act as if a tick were {length:.0f} ms; give the board of each {game.TICK_MS} ms"


def filed_under_plays(script: Script, table: Table, cards: CardTable) -> str | None:
    played = {play.card for play in script.plays}
    played |= {variant for name in played for variant in cards.cards[name].variants}
    known = played | set(game.TOWER_CARDS) | ({"Clone"} if "GlobalClone" in played else set())
    for entity in table.entities:
        if entity.card not in known:
            return (
                f"it shows the card {entity.card}, which was not played; "
                "`card` is the card that put a unit there, and its own name goes in `unit`"
            )
    return None


def only_units(script: Script, table: Table, cards: CardTable) -> str | None:
    """A shot is a brief entity that flies, has no hp to lose, or appears late under a card that spawns nothing."""
    first, last = table.seen_ticks
    born, gone = table.bounds[:-1], table.bounds[1:] - 1
    flown = np.hypot(table["x"][gone] - table["x"][born], table["y"][gone] - table["y"][born])
    strays = []
    for k, entity in enumerate(table.entities):
        card = cards.cards.get(entity.card)
        if card and "Clone" in card.name:
            continue
        if card and card.kind == "spell" and not card.units:
            return f"it shows an entity of the spell {card.name}; give troops, buildings and towers only"
        life = last[k] - first[k]
        if life >= BRIEF or last[k] == table.ticks[-1]:
            continue
        starts = [p.tick for p in script.plays if (p.side, p.card) == (entity.side, entity.card)]
        late = not any(0 <= first[k] - start <= LANDED for start in starts)
        spawns = card and (card.kind == "spell" or card.entry_ticks or not all(u.played for u in card.units))
        lifeless = "hp" in table.columns and table["hp"][born[k]] <= 1
        if flown[k] > FLYING_SHOT * life or (late and (lifeless or not spawns)):
            strays.append(entity.card)
    if len(strays) < 2:
        return None
    return (
        f"{len(strays)} brief entities come and go under {', '.join(sorted(set(strays))[:3])}; "
        "projectiles are not entities, and a unit keeps one id for life"
    )


def whole_columns(table: Table) -> str | None:
    fixed = [entity.is_tower or entity.kind == "building" for entity in table.entities]
    for name in OPTIONAL_SCORED:
        for k in np.unique(table.entity[table[name] == ABSENT]).tolist() if name in table.columns else ():
            if name != "path_n" or not fixed[k]:
                card = table.entities[k].card
                return f"it gives {name} for some units and not for a {card}, which would be scored as wrong"
    return None


def every_board(table: Table) -> str | None:
    empty = np.setdiff1d(np.arange(len(table.ticks)), table.frame)
    if not len(empty):
        return None
    return f"it gives no board for tick {table.ticks[empty[0]]}; if the battle was over, say so in `end`"
