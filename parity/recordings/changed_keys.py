"""Joins the parts of a unit whose key changed in mid-life.

One part ends and another begins where it left off. What must not be joined is a unit that dies beside
its spawner just as the next one appears, often at the same address.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from parity.model import game
from parity.model.table import ABSENT, Ints, Table, run_starts
from parity.recordings.identity import DASH, STRIDE, passes_on
from parity.recordings.lapses import unit_lapse

SWERVE = 100  # a tick; how far a turn, a halt or a push takes a unit from its course
ON_COURSE = 20  # a tick
NEAREST = 4  # ended parts that are tried for each one that begins
READ = ("address", "x", "y", "x2", "y2", "hp", "max_hp", "state")


class _Link(NamedTuple):
    """From one part's last row to another's first. The surest is the least."""

    other_address: bool
    drift: float
    last: int
    first: int


def rejoined(given: Table) -> Table:
    """The column `address`, where a table has it, holds each row's `id`."""
    table = replace(given, columns={name: given[name] for name in READ})  # an absent one is made only once
    kinds: dict[tuple[int, str], int] = {}
    kind = np.array([kinds.setdefault((e.side, e.card), len(kinds)) for e in table.entities])[table.entity]
    lapse, reused = unit_lapse(table), passes_on(table["address"], kind)
    links = [*_lost_and_found(table, kind, lapse, reused), *_going_on(table, kind, bool(lapse) and reused)]
    owner = np.arange(len(table.entities))
    frames = [set(frame.tolist()) for frame in np.split(table.frame, table.bounds[1:-1])] if links else []
    for _, _, last, first in sorted(links):
        kept, joined = int(owner[table.entity[last]]), int(owner[table.entity[first]])
        if frames[kept].isdisjoint(frames[joined]):
            frames[kept] |= frames[joined]
            owner[owner == joined] = kept
    return joined_as(given, owner)


def _going_on(table: Table, kind: Ints, wary: bool) -> Iterator[_Link]:
    """Links to each part from those that ended just before it began, and whose course it keeps."""
    # A key can also change back, so a part may follow any unbroken stretch of another.
    stretches = run_starts(table.entity, table.frame - np.arange(len(table)))
    lasts = np.append(stretches[1:], len(table)) - 1
    lasts = lasts[~table.partly_seen[table.entity[lasts]]]  # seen dead, or a track that merely ends
    lasts = lasts[np.argsort(table.frame[lasts], kind="stable")]
    ticks = table.ticks[table.frame]
    ended = ticks[lasts]
    for first in table.bounds[:-1].tolist():
        since, until = np.searchsorted(ended, [ticks[first] - game.MAX_FRAME_GAP - 1, ticks[first]])
        near = lasts[since:until]
        near = near[(kind[near] == kind[first]) & (table["max_hp"][near] == table["max_hp"][first])]
        for last in sorted(near.tolist(), key=lambda row: abs(_point(table, row) - _point(table, first)))[
            :NEAREST
        ]:
            if (drift := _drift(table, last, first, wary)) is not None:
                yield _Link(table["address"][last] != table["address"][first], drift, last, first)


def _lost_and_found(table: Table, kind: Ints, lapse: int, reused: bool) -> Iterator[_Link]:
    """Links between parts at one address whose key changed while the recorder had lost sight of the unit.

    Where addresses pass to newcomers, only a wound or a deploy that goes on shows that the second part is none.
    """
    address = table["address"]
    if (address == ABSENT).any():
        return
    order = np.lexsort((table.frame, address))
    for k in np.flatnonzero((np.diff(address[order]) == 0) & (np.diff(table.entity[order]) != 0)).tolist():
        last, first = int(order[k]), int(order[k + 1])
        alike = kind[last] == kind[first] and table["max_hp"][last] == table["max_hp"][first]
        wounded = 0 <= table["hp"][first] < table["max_hp"][first] and table["hp"][first] <= table["hp"][last]
        missed = int(table.frame[first] - table.frame[last]) - 1
        elapsed = _elapsed(table, last, first)
        lost = missed <= 2 * lapse and (missed > 0 or elapsed > game.MAX_FRAME_GAP + 1)
        speed = abs(_point(table, first) - _point(table, last)) / max(elapsed, 1)
        no_newcomer = not reused or wounded or (table["state"][first] in game.STARTING and speed <= ON_COURSE)
        if alike and lost and no_newcomer and speed <= DASH and not _restarted(table, last, first):
            yield _Link(False, speed, last, first)


def _restarted(table: Table, last: int, first: int) -> bool:
    return table["state"][first] in game.STARTING and table["state"][last] not in game.STARTING


def joined_as(table: Table, owner: Ints) -> Table:
    """The table with each entity's rows given to its owner."""
    if (owner == np.arange(len(owner))).all():
        return table
    columns = {**table.columns, "target": targets_as(table, owner)}
    return Table.build(table.ticks, table.entities, owner[table.entity], table.frame, columns)


def targets_as(table: Table, number: Ints) -> Ints:
    """The target column, with each entity under a new number."""
    return np.where(table["target"] >= 0, number[np.maximum(table["target"], 0)], table["target"])


def _velocity(table: Table, row: int, neighbour: int) -> complex | None:
    """Native units a tick, between a row and the next or last of its entity."""
    if not 0 <= neighbour < len(table) or table.entity[neighbour] != table.entity[row]:
        return None
    return (_point(table, row) - _point(table, neighbour)) / _elapsed(table, neighbour, row)


def _elapsed(table: Table, earlier: int, later: int) -> int:
    return int(table.ticks[table.frame[later]] - table.ticks[table.frame[earlier]])


def _point(table: Table, row: int, suffix: str = "") -> complex:
    return complex(table["x" + suffix][row], table["y" + suffix][row])


def _drift(table: Table, last: int, first: int, wary: bool) -> float | None:
    """How far off its course, a tick, the unit of one row is on a later row. None if that is another unit.

    `wary` says that a newcomer may take a dead unit's address and be first seen already on its way.
    """

    def same(name: str) -> bool:
        return bool(table[name][last] == table[name][first] != ABSENT)

    wounded = 0 <= table["hp"][first] < table["max_hp"][first]
    if _restarted(table, last, first) or (not wounded and table["hp"][first] > table["hp"][last] >= 0):
        return None
    elapsed = _elapsed(table, last, first)
    if elapsed == 1 and table["x2"][first] != ABSENT:
        if _point(table, first, "2") == _point(table, last):
            return 0
        if not wounded:
            return None
    velocity = (_point(table, first) - _point(table, last)) / elapsed
    courses = [
        v for v in (_velocity(table, last, last - 1), _velocity(table, first, first + 1)) if v is not None
    ]
    drift = min((abs(velocity - course) for course in courses), default=abs(velocity))
    if wary and not wounded and elapsed > 1:
        return (
            drift if same("address") and table["state"][first] in game.STARTING and drift <= SWERVE else None
        )
    if same("address"):
        # One that is flung slows down, and may have any pace between those before and after.
        flung = max(map(abs, courses), default=0) / 2
        return drift if drift <= (DASH if wounded else max(SWERVE, flung)) else None
    next_frame = table.frame[first] == table.frame[last] + 1
    if wounded and same("hp"):
        return drift if next_frame and drift <= STRIDE else None
    steady = len(courses) == 2 and all(abs(velocity - course) <= ON_COURSE for course in courses)
    # One that stands keeps no course: a spawner's next unit may appear on the very point of its last.
    return drift if next_frame and steady and velocity and same("state") else None
