"""What a real capture lacks or gets wrong, drawn at random for an engine-made one."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from parity.engines.played import Played
from parity.model import game
from parity.model.cards import CLONE, Card, CardTable
from parity.model.recording import Effect
from parity.model.script import Play, Script
from parity.model.table import Ints, Table

LATE_READ = 1 / 90  # of the frames before a missed tick; 1 frame in 500 when 18% are missed
NEW_KEY = 1 / 50  # of units
LATE_GROUP, MOST_TICKS_LATE = 1 / 100, 8
STALE_TAP, STALE_TICKS = 1 / 30, (81, 400)
OTHER_MODE, OTHER_RATES = 1 / 8, (535, 1250)  # triple and sevenfold elixir, at which any script is paid for
MIRROR_FLASH, LONGEST_FLIGHT = 6, 100  # ticks


@dataclass(frozen=True)
class CaptureFaults:
    """The defaults leave a capture as the engine played it."""

    logged_sides: tuple[int, ...] = (0, 1)
    waits: dict[Play, int] = field(default_factory=dict)  # ticks from the log's tap to the play
    shown_late: dict[Play, int] = field(default_factory=dict)  # by how many ticks
    late_reads: frozenset[int] = frozenset()  # ticks whose frame holds the next tick's board
    new_keys: dict[int, int] = field(default_factory=dict)  # by entity: the tick on which its key changes
    elixir_rate: int | None = None  # a tick, in a mode that has its own
    seeded: bool = True  # a live capture does not hold the client's random stream
    results_run_on: bool = False  # the results screen's ticks go on rising, and do not repeat the last


def draw(script: Script, table: Table, frames: Ints, cards: CardTable, rng: random.Random) -> CaptureFaults:
    groups = [
        play
        for play in script.plays
        if play.kind != "ability"
        and cards.cards[play.card].kind != "spell"
        and _appears_in_place(cards.cards[play.card])
    ]
    before_gaps = frames[:-1][np.diff(frames) > 1].tolist()
    spans = [table.frame[table.rows_of(k)][[0, -1]].tolist() for k in range(len(table.entities))]
    return CaptureFaults(
        logged_sides=(rng.randrange(2),),
        waits={
            play: min(
                rng.randint(*STALE_TICKS) if rng.random() < STALE_TAP else rng.choice(game.TAP_WAITS),
                play.tick,
            )
            for play in script.plays
        },
        shown_late={play: rng.randint(1, MOST_TICKS_LATE) for play in groups if rng.random() < LATE_GROUP},
        late_reads=frozenset(tick for tick in before_gaps if rng.random() < LATE_READ),
        new_keys={
            k: rng.randint(first + 1, last)
            for k, (first, last) in enumerate(spans)
            if first < last and not table.is_tower[k] and rng.random() < NEW_KEY
        },
        results_run_on=rng.random() < 0.5,
        elixir_rate=rng.choice(OTHER_RATES) if rng.random() < OTHER_MODE else None,
    )


def _appears_in_place(card: Card) -> bool:
    return not card.tunnel_speed and not card.entry_ticks


def real_objects(script: Script, played: Played, cards: CardTable) -> list[Effect]:
    """The game lists only what flies, and each strike of a spell that picks its victims. An area has no object.

    A Mirror's objects carry Mirror's own id, and one shows for a moment where it copies a troop. A clone's shots
    carry Clone's.
    """
    casts = [play for play in script.plays if play.kind != "ability"]
    spells = [e for e in played.effects if e.card in cards.cards and cards.cards[e.card].kind == "spell"]
    of_spells = {effect.card for effect in spells}
    shots = [effect for effect in played.effects if effect.is_shot and effect.card not in of_spells]
    objects = [(_cast_of(e, casts), e) for e in spells if cards.cards[e.card].flight_speed]
    for play in casts:
        card = cards.cards[play.card]
        objects += [(play, strike) for strike in _strikes(play, played.table, card)]
        if play.kind == "mirror" and card.kind != "spell":
            flash = Effect(play.tick, play.side, play.card, play.x, play.y, play.x, play.y)
            objects += [(play, flash._replace(frame=play.tick + k)) for k in range(MIRROR_FLASH)]
    listed = [e._replace(card=game.MIRROR) if play and play.kind == "mirror" else e for play, e in objects]
    return listed + list(_by_shooter(shots, played.table))


def _by_shooter(shots: Sequence[Effect], table: Table) -> Iterator[Effect]:
    """The engine names only a shooter's card. A shot is a clone's if it lies most nearly between that and its aim."""
    clones = np.array([entity.card == CLONE for entity in table.entities])
    frames = set(table.frame[clones[table.entity]].tolist())
    for shot in shots:
        if shot.frame not in frames:
            yield shot
            continue
        own = [
            k for k, e in enumerate(table.entities) if e.side == shot.side and e.card in (shot.card, CLONE)
        ]
        rows = table.row_at(np.array(own, np.int64), np.full(len(own), shot.frame))
        rows = rows[rows >= 0]
        x, y = table["x"][rows], table["y"][rows]
        detour = np.hypot(x - shot.x, y - shot.y) - np.hypot(x - shot.aim_x, y - shot.aim_y)
        is_clones = len(rows) and clones[table.entity[rows[detour.argmin()]]]
        yield shot._replace(card=CLONE) if is_clones else shot


def _cast_of(effect: Effect, casts: Sequence[Play]) -> Play | None:
    """A copy and its original may be in the air together, so it is the one of the last two that it flies to."""
    own = [p for p in casts if (p.side, p.card) == (effect.side, effect.card) and p.tick <= effect.frame]
    aloft = [play for play in own[-2:] if effect.frame - play.tick <= LONGEST_FLIGHT]
    return min(aloft[::-1], key=lambda p: math.dist((p.x, p.y), (effect.aim_x, effect.aim_y)), default=None)


def _strikes(play: Play, table: Table, card: Card) -> Iterator[Effect]:
    """The table has a frame for every tick. A strike's damage comes on its tick or the next."""
    if not card.hit:
        return
    foes = np.array([k for k, entity in enumerate(table.entities) if entity.side != play.side])
    for tick in (play.tick + ticks for ticks in card.strikes if play.tick + ticks + 1 < len(table.ticks)):
        before, after = (table.row_at(foes, np.full(len(foes), frame)) for frame in (tick - 1, tick + 1))
        hp = table["hp"][before]
        lost = hp - np.where(after >= 0, table["hp"][after], 0)
        blow = np.where(table.is_tower[foes], card.hit.tower[play.level][0], card.hit.troop[play.level][0])
        apart = np.hypot(table["x"][before] - play.x, table["y"][before] - play.y)
        struck = (
            (before >= 0)
            & (apart <= card.reach + game.TOWER_RADII[game.KING])
            & (lost >= np.minimum(blow, hp))
        )
        if struck.any():
            row = before[np.argmax(np.where(struck, hp, -1))]
            x, y = int(table["x"][row]), int(table["y"][row])
            yield Effect(tick, play.side, play.card, x, y, x, y)
