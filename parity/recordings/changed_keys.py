"""Joins the parts of a unit whose key changed in mid-life.

One part ends and another begins where it left off. What must not be joined is a unit that dies beside
its spawner just as the next one appears, often at the same address.
"""

from collections.abc import Iterator

import numpy as np

from parity.model import game
from parity.model.table import ABSENT, Ints, Table, run_starts
from parity.recordings.identity import DASH, STARTING, STRIDE, passes_on
from parity.recordings.lapses import lapses

SWERVE = 100  # a tick; how far a turn, a halt or a push takes a unit from its course
ON_COURSE = 20  # a tick
NEAREST = 4  # ended parts that are tried for each one that begins


def rejoined(table: Table) -> Table:
    """The column `address`, where a table has it, holds each row's `id`."""
    # A key can also change back, so a part may follow any unbroken stretch of another.
    stretches = run_starts(table.entity, table.frame - np.arange(len(table)))
    lasts = np.append(stretches[1:], len(table)) - 1
    lasts = lasts[~table.partly_seen[table.entity[lasts]]]  # seen dead, or a track that merely ends
    lasts = lasts[np.argsort(table.frame[lasts], kind="stable")]
    ticks = table.ticks[table.frame]
    ended = ticks[lasts]
    columns = {
        name: table[name] for name in ("address", "x", "y", "x2", "y2", "hp", "max_hp", "state", "target")
    }
    given, table = (
        table,
        Table(table.ticks, table.entities, table.entity, table.frame, {**columns, **table.columns}),
    )
    kinds: dict[tuple[int, str], int] = {}
    kind = np.array([kinds.setdefault((e.side, e.card), len(kinds)) for e in table.entities])[table.entity]
    lapse, reused = lapses(table, table.entities)[0], passes_on(table["address"], kind)
    links = list(_lost_and_found(table, kind, lapse, reused))
    for first in table.bounds[:-1]:
        since, until = np.searchsorted(ended, [ticks[first] - game.MAX_FRAME_GAP - 1, ticks[first]])
        near = lasts[since:until]
        near = near[(kind[near] == kind[first]) & (table["max_hp"][near] == table["max_hp"][first])]
        away = np.hypot(*(table[axis][near].astype(np.int64) - table[axis][first] for axis in "xy"))
        for last in near[np.argsort(away, kind="stable")[:NEAREST]]:
            if (drift := _drift(table, int(last), int(first), bool(lapse) and reused)) is not None:
                links.append((columns["address"][last] != columns["address"][first], drift, last, first))
    owner = np.arange(len(table.entities))
    frames = {
        int(k): set(table.frame[table.rows_of(k)].tolist())
        for link in links
        for k in table.entity[list(link[2:])]
    }
    for *_, last, first in sorted(links):
        kept, joined = int(owner[table.entity[last]]), int(owner[table.entity[first]])
        if frames[kept].isdisjoint(frames[joined]):
            frames[kept] |= frames[joined]
            owner[owner == joined] = kept
    return joined_as(given, owner)


def _lost_and_found(
    table: Table, kind: Ints, lapse: int, reused: bool
) -> Iterator[tuple[bool, float, int, int]]:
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
        elapsed = int(table.ticks[table.frame[first]] - table.ticks[table.frame[last]])
        lost = missed <= 2 * lapse and (missed > 0 or elapsed > game.MAX_FRAME_GAP + 1)
        speed = abs(_point(table, first) - _point(table, last)) / max(elapsed, 1)
        no_newcomer = not reused or wounded or (table["state"][first] in STARTING and speed <= ON_COURSE)
        if alike and lost and no_newcomer and speed <= DASH and not _restarted(table, last, first):
            yield False, speed, last, first


def _restarted(table: Table, last: int, first: int) -> bool:
    return table["state"][first] in STARTING and table["state"][last] not in STARTING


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
    elapsed = int(table.ticks[table.frame[row]] - table.ticks[table.frame[neighbour]])
    return (_point(table, row) - _point(table, neighbour)) / elapsed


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
    elapsed = int(table.ticks[table.frame[first]] - table.ticks[table.frame[last]])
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
        return drift if same("address") and table["state"][first] in STARTING and drift <= SWERVE else None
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
