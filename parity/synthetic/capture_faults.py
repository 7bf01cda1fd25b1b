"""What a real capture lacks or gets wrong, drawn at random for an engine-made one."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from parity.engines.played import Played
from parity.model import game
from parity.model.cards import Card, CardTable
from parity.model.recording import Effect
from parity.model.script import Play, Script
from parity.model.table import Ints, Table

LATE_READ = 1 / 90  # of the frames before a missed tick; 1 frame in 500 when 18% are missed
NEW_KEY = 1 / 50  # of units
LATE_GROUP, MOST_TICKS_LATE = 1 / 100, 8
STALE_TAP, STALE_TICKS = 1 / 30, (81, 400)


@dataclass(frozen=True)
class CaptureFaults:
    """The defaults leave a capture as the engine played it."""

    logged_sides: tuple[int, ...] = (0, 1)
    waits: dict[Play, int] = field(default_factory=dict)  # ticks from the log's tap to the play
    shown_late: dict[Play, int] = field(default_factory=dict)  # by how many ticks
    late_reads: frozenset[int] = frozenset()  # ticks whose frame holds the next tick's board
    new_keys: dict[int, int] = field(default_factory=dict)  # by entity: the tick on which its key changes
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
    )


def _appears_in_place(card: Card) -> bool:
    return not card.tunnel_speed and not card.entry_ticks


def real_objects(script: Script, played: Played, cards: CardTable) -> list[Effect]:
    """The game lists only what flies, and each strike of a spell that picks its victims. An area has no object."""
    flying = [effect for effect in played.effects if cards.cards[effect.card].flight_speed]
    casts = (play for play in script.plays if play.kind != "ability")
    return flying + [
        strike for play in casts for strike in _strikes(play, played.table, cards.cards[play.card])
    ]


def _strikes(play: Play, table: Table, card: Card) -> Iterator[Effect]:
    """The table has a frame for every tick. A strike's damage comes on its tick or the next."""
    if not card.hit:
        return
    foes = np.array([k for k, entity in enumerate(table.entities) if entity.side != play.side])
    for tick in (play.tick + ticks for ticks in card.hit.strikes if play.tick + ticks + 1 < len(table.ticks)):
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
