"""A row's situation is the recording's frame before, and each side's move is counted from that."""

import math
import random

import pytest

from parity.model.arms import Fighter
from parity.model.game import TOUCHING
from parity.model.script import Script
from parity.model.table import ABSENT
from parity.situations.moves import EVENTS, Moves, event_bit
from parity.situations.situation import SITUATION, Situations, Texts
from tests.diagnosis.battles import at, first_of, stepping
from tests.small import king, table, unit

COLUMNS = {column.name: column for column in SITUATION}
WRONG = unit("Bats", x=at(1, 100, 101), y=100)  # so that the two tables differ somewhere


def moves_of(recorded, engine=None, ticks=range(40)):
    return Moves(
        first_of([*recorded, unit("Bats", x=100, y=100)], [*(engine or recorded), WRONG], ticks).case
    )


def by_tick(moves, values, card="Knight"):
    history = moves.history
    if isinstance(values, Texts):
        values = [values.names[k] if k >= 0 else None for k in values.at]
    return {
        history.ticks[frame]: None if value == ABSENT else value
        for track, frame, value in zip(history.tracks.track, history.tracks.frame, values, strict=True)
        if history.entities[track].card == card
    }


@pytest.mark.parametrize(
    ("name", "tick", "expected"),
    [
        ("x", 5, None),
        ("kind", 5, "troop"),
        ("y", 9, 8000 + 60 * 8),
        ("advance", 9, 32000 - 8000 - 60 * 8),
        ("age", 9, 3),
        ("walked", 9, 180),
        ("walked", 12, 0),
        ("walked", 15, 180),
        ("pace", 15, 60),
        ("walked", 22, 480),  # tick 21 is missed, so the frame before is tick 19's
        ("hp_share", 30, 100),
        ("hp_share", 31, 75),
        ("since_hit", 30, None),
        ("since_hit", 35, 4),
        ("state", 26, "attacking"),
        ("state_ticks", 29, 3),
        ("target_kind", 25, "none"),
        ("target_kind", 26, "tower"),
        ("target_distance", 26, 6440),
        ("target_gap", 26, 6440 - 1400 - 600),
    ],
)
def test_the_situation_is_of_the_recorded_frame_before(name, tick, expected):
    y = stepping(lambda t: 0 if t == 11 else 60)
    knight = {"side": 1, "x": 9000, "alive": range(5, 40), "state": at(25, 1, 2), "target": at(25, -1, 1)}
    recorded = [unit(**knight, y=y, hp=at(30, 1000, 750)), king(0)]
    engine = [unit(**knight, y=lambda t: y(t) + 7 * (t > 6), hp=900), king(0)]
    moves = moves_of(recorded, engine, [t for t in range(40) if t not in (20, 21)])
    assert by_tick(moves, moves.situation(COLUMNS[name]))[tick] == expected


def test_the_bodies_that_touch_are_those_that_a_plain_count_finds():
    rng = random.Random(1)
    points = [[(rng.randrange(6000), rng.randrange(6000)) for _ in range(5)] for _ in range(25)]
    truth = table([unit(x=lambda t, p=p: p[t][0], y=lambda t, p=p: p[t][1]) for p in points], range(5))
    fighters = [Fighter(radius=rng.choice([400, 900]), flying=rng.random() < 0.3) for _ in points]
    rows = [
        (f, (x, y), fighters[k])
        for k, f, x, y in zip(truth.entity, truth.frame, truth["x"], truth["y"], strict=True)
    ]
    plain = [
        sum(
            f == g and a.flying == b.flying and math.dist(p, q) < a.radius + b.radius + TOUCHING
            for g, q, b in rows
        )
        - 1
        for f, p, a in rows
    ]
    assert Situations(truth, Script(source_format="test"), fighters).touching().tolist() == plain
    assert max(plain) > 2


def test_each_sides_move_begins_from_the_recorded_board():
    recorded, engine = [unit(hp=at(9, 1000, 900))], [unit(y=lambda t: 8000 + 60 * t - 15 * (t > 0))]
    moves = moves_of(recorded, engine)
    assert [by_tick(moves, moves.step(source))[20] for source in (0, 1)] == [60, 45]
    assert [by_tick(moves, moves.heading(source))[20] for source in (0, 1)] == [90, 90]
    assert [by_tick(moves, lost)[9] for lost in moves.lost] == [100, 0]


def test_events_are_each_tables_own():
    def fight(dies):
        knight = unit(y=9000, alive=range(3, 40), target=at(dies + 1, 1, -1), state=at(dies + 1, 2, 1))
        return [knight, unit("Archer", side=1, y=10000, alive=range(dies), hp=at(dies - 5, 300, 100))]

    moves = moves_of(fight(20), fight(22))

    def ticks(card, event):
        bits = by_tick(moves, moves.events(), card)
        return [[tick for tick in bits if bits[tick] & event_bit(event, source)] for source in (0, 1)]

    assert {event: ticks("Knight", event) for event in EVENTS} == {
        "birth": [[3], [3]],
        "death": [[], []],
        "hit": [[], []],
        "target": [[21], []],  # the engine's drop on 23 is only what it was corrected to
        "state": [[21], [23]],
        "target died": [[20], []],
    }
    assert ticks("Archer", "death") == [[19], [21]]
    assert by_tick(moves, moves.hit_by(), "Archer")[15] == "Knight"
    assert [by_tick(moves, moves.did_next(source))[20] for source in (0, 1)] == ["stood", "attacked"]
