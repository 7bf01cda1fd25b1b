"""No allowance for a recording hides a wrong engine, and none of them leaves a right one with a fault.

`ALLOWANCE_SEEDS=50` tries that many battles on each.
"""

import os
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from msgspec import structs

from parity.execution.jobs.job import replay
from parity.fixtures.builder import build
from parity.model.findings import EXCUSES
from parity.model.recording import Recording
from parity.model.script import Open, Play, Script
from parity.model.table import Table
from parity.recordings import sources
from parity.synthetic import writers
from parity.synthetic.capture_faults import CaptureFaults, real_objects
from parity.synthetic.recorder import as_the_game_says
from tests.scoring.wrong_engines import GROUPS, SPELLS, WRONG

TICKS = 480
SEEDS = int(os.environ.get("ALLOWANCE_SEEDS", "1"))


def invented(rng):
    """A spawner, two groups and a Giant meet in one lane, and a spell falls on the Giant as it deploys."""

    def play(tick, side, card, y, level=11):
        x = 3500 + 1000 * int(rng.integers(2))
        return Play(tick=tick + int(rng.integers(8)), side=side, card=str(card), x=x, y=y, level=level)

    ours, theirs = rng.choice(GROUPS, 2, replace=False)
    plays = [
        play(10, 1, "Tombstone", 21500),
        play(30, 0, "Knight", 13500, level=12),
        play(60, 0, ours, 11500),
        play(110, 1, theirs, 18500),
        play(340, 1, "Giant", 19500),
        play(355, 0, rng.choice(SPELLS), 18500, level=11 + int(rng.integers(2))),
    ]
    return Script(source_format="tables", origin="engine", plays=plays)


def on_frames(table, frames):
    kept = np.isin(table.frame, frames)
    columns = {name: values[kept] for name, values in table.columns.items()}
    frame = np.searchsorted(frames, table.frame[kept])
    return Table.build(table.ticks[frames], table.entities, table.entity[kept], frame, columns)


def some_frames(rng):
    return np.flatnonzero((rng.random(TICKS) > 0.18) | (np.arange(TICKS) == 0))


def losing(share, burst=1):
    def way(script, table, rng):
        return Recording(script, table.select(np.repeat(rng.random(len(table)) > share, burst)[: len(table)]))

    return way


def one_out_of_sight(script, table, rng):
    knight = np.array([entity.card == "Knight" for entity in table.entities])[table.entity]
    return Recording(script, table.select(~knight | (table.frame % 45 < 20) | (table.frame > 180)))


def partial_tracks(script, table, rng):
    first, last = table.seen_ticks
    start, stop = (
        (end + rng.integers(10, size=len(end)) * way)[table.entity] for end, way in ((first, 1), (last, -1))
    )
    start = np.minimum(start, last[table.entity])
    table = table.with_entities(
        [structs.replace(entity, may_live=(0, TICKS - 1)) for entity in table.entities]
    )
    return Recording(script, table.select((start <= table.frame) & (table.frame <= np.maximum(start, stop))))


def no_levels(script, table, rng):
    plays = [structs.replace(play, level=11) for play in script.plays]
    return Recording(structs.replace(script, plays=plays), table, unlevelled=frozenset(range(len(plays))))


def leaving_open(cards, values):
    """The plays of those cards list the true value and the one before it, either first."""

    def way(script, table, rng):
        plays = [values(play, int(rng.integers(2))) if play.card in cards else play for play in script.plays]
        return Recording(structs.replace(script, plays=plays), table)

    return way


def open_tick(play, guess):
    return structs.replace(play, tick=play.tick - guess, open=Open(ticks=(play.tick - 1 + guess,)))


def open_tile(play, guess, complete=False):
    other = (play.x - 1000 * (1 - guess), play.y)
    return structs.replace(play, x=play.x - 1000 * guess, open=Open(points=(other,), complete=complete))


def noisy(deviation):
    def way(script, table, rng):
        moved = {
            axis: table[axis] + rng.normal(0, deviation, len(table)).round().astype(np.int32) for axis in "xy"
        }
        return Recording(script, replace(table, columns={**table.columns, **moved}))

    return way


def bare(script, table, rng):
    return Recording(script, table.without(["target", "path_n", "state", "max_hp"]))


def following(towers):
    def way(script, table, rng):
        return Recording(script, table.select(table.is_tower[table.entity] == towers).without(["target"]))

    return way


def together(first, second):
    def way(script, table, rng):
        recording = first(script, table, rng)
        return replace(recording, table=second(recording.script, recording.table, rng).table)

    return way


def missed_frames(script, table, rng):
    return Recording(script, on_frames(table, some_frames(rng)))


WAYS = {
    "missed frames": missed_frames,
    "2% of rows lost": losing(0.02),
    "20% of rows lost": losing(0.2),
    "rows lost in bursts": losing(0.1, burst=6),
    "one unit out of sight": one_out_of_sight,
    "partial tracks": partial_tracks,
    "no levels": no_levels,
    "open ticks": leaving_open(SPELLS, open_tick),
    "open tiles": leaving_open(SPELLS, open_tile),
    "all the tiles that it may be": leaving_open(SPELLS, partial(open_tile, complete=True)),
    "noise": noisy(100),
    "much noise and few columns": together(bare, noisy(120)),
    "noise and lost rows": together(losing(0.05), noisy(40)),
    "no levels and missed frames": together(no_levels, missed_frames),
    "few columns": bare,
    "no towers": following(towers=False),
    "towers alone": following(towers=True),
    "a capture": None,
}
# Here a late or an early end may lie where the recording cannot show it. Everywhere else it must be a fault.
UNSEEN_ENDS = ("20% of rows lost", "rows lost in bursts", "partial tracks", "noise and lost rows")


def captured(script, played, cards, rng, folder):
    played = replace(
        played, table=as_the_game_says(played.table, cards), effects=real_objects(script, played, cards)
    )
    files = writers.capture("c", script, played, some_frames(rng), cards, CaptureFaults(logged_sides=(0,)))
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return sources.read(sources.find([folder])[0])[0]


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("way", WAYS)
def test_a_wrong_engine_has_a_fault_or_the_coverage_says_what_was_not_seen(
    engine, cards, tmp_path, way, seed
):
    rng = np.random.default_rng([seed, list(WAYS).index(way)])
    script = invented(rng)
    played = engine.play(script, {}, np.arange(TICKS), recorder=WAYS[way] is None)
    recording = (
        WAYS[way](script, played.table, rng) if WAYS[way] else captured(script, played, cards, rng, tmp_path)
    )
    fixture = build(recording, cards)
    assert fixture.script.stop is None

    def play(script, ticks):
        return engine.play(script, {}, ticks)

    score = partial(replay, engine, fixture, {}, TICKS)
    right = score(player=play)[0]
    assert right.first_difference is None
    hidden = []
    for name, (wrong, amounts, value) in WRONG.items():
        amount = int(rng.choice(amounts))
        found = score(player=wrong(play, amount))[0]
        if found.first_difference and found.first_difference.cause not in EXCUSES:
            continue
        plays = list(zip(right.plays, found.plays, strict=True))
        said = (
            way == "towers alone" and not found.counts["life"].no_towers["recorded"],
            found.engine_rows == right.engine_rows and len(fixture.truth.ticks) < TICKS,
            found.counts["life"].unobserved != right.counts["life"].unobserved and way in UNSEEN_ENDS,
            any(
                value in {*(a.settled or ()), *(b.settled or ())} and a.settled != b.settled for a, b in plays
            ),
            way == "open tiles"
            and value in ("tick", "level")
            and any(play.uncertain for play in found.plays),
        )
        hidden += (
            [] if any(said) else [(name, amount, found.first_difference and found.first_difference.evidence)]
        )
    assert not hidden, f"{script.plays[-1].card}: {hidden}"
