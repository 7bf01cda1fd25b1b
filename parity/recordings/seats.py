"""Makes one recording of two that were made of one battle, one from each player's seat.

The seats miss different frames, and each one's log holds its own taps, so together they pin more plays.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from parity.model import game
from parity.model.recording import Evidence, Recording
from parity.model.script import Open, Play, Script, Stop
from parity.model.table import ABSENT, Entity, Ints, Mask, Table
from parity.recordings.changed_keys import targets_as
from parity.recordings.overlap import shared_entities
from parity.recordings.regained import rates

T = TypeVar("T")
SAME_PLAY = 40  # ticks between two seats' dates of one play; a card takes longer to come back to the hand


def merged(one: Recording, other: Recording) -> Recording:
    """Both are captures, or both replay fixtures. Where they differ, the one that holds further stands."""
    a, b = sorted((one, other), key=lambda seat: (-_holds_until(seat), seat.table.ticks[0]))
    table = _merged_table(a.table, b.table)
    last = max((a, b), key=lambda seat: seat.table.ticks[-1])
    script = replace(
        a.script,
        client=max(a.script.client or "", b.script.client or "", key=len) or None,
        end=min((seat.script.end for seat in (a, b) if seat.script.end is not None), default=None),
        notes=list(dict.fromkeys(a.script.notes + b.script.notes)),
    )
    if a.evidence and b.evidence:
        evidence = _merged_evidence(table.ticks, [(a.table.ticks, a.evidence), (b.table.ticks, b.evidence)])
        return Recording(script, table, evidence, routes=a.routes + b.routes)
    # Past the end of one seat, the other cannot be played.
    if not script.stop and last is b and b.script.stop:
        script = replace(script, stop=Stop(_holds_until(a), b.script.stop.reason))
    if _holds_until(b) > b.table.ticks[0]:
        script = _with_random_stream(replace(script, plays=_merged_plays(a, b)), b.script)
    spent = [(seat.table.ticks, seat.spending) for seat in (a, b) if seat.spending]
    spending = _merged_evidence(table.ticks, spent) if spent else None
    return dataclasses.replace(a, script=script, table=table, spending=spending, routes=a.routes + b.routes)


def _holds_until(seat: Recording) -> int:
    return seat.script.stop.tick if seat.script.stop else int(seat.table.ticks[-1]) + 1


def _merged_table(a: Table, b: Table) -> Table:
    from scipy.sparse import coo_array, csgraph  # slow to import, and only two seats need it

    ticks = np.union1d(a.ticks, b.ticks)
    both = [*a.entities, *b.entities]
    ones, others = np.array(shared_entities(a, b), np.int64).reshape(-1, 2).T
    links = coo_array((np.ones(len(ones)), (ones, others + len(a.entities))), shape=(len(both), len(both)))
    count, owner = csgraph.connected_components(links, directed=False)
    seats = ((a, owner[: len(a.entities)]), (b, owner[len(a.entities) :]))
    entity = np.concatenate([owners[table.entity] for table, owners in seats])
    frame = np.concatenate([np.searchsorted(ticks, table.ticks)[table.frame] for table, _ in seats])
    columns = {name: np.concatenate([a[name], b[name]]) for name in {**a.columns, **b.columns}}
    columns["target"] = np.concatenate([targets_as(table, owners) for table, owners in seats])
    _, rows, place = np.unique(
        entity.astype(np.int64) * len(ticks) + frame, return_index=True, return_inverse=True
    )
    for name, values in columns.items():
        columns[name] = values[rows]
        lacking = columns[name][place] == ABSENT
        np.maximum.at(columns[name], place[lacking], values[lacking])
    parts: list[list[tuple[Entity, int]]] = [[] for _ in range(count)]
    for table, owners in seats:
        for part, first_tick, k in zip(table.entities, table.seen_ticks[0].tolist(), owners, strict=True):
            parts[k].append((part, first_tick))
    return Table.build(
        ticks, [_merged_entity(one) for one in parts], entity[rows], frame[rows], columns
    ).check()


def _merged_entity(parts: Sequence[tuple[Entity, int]]) -> Entity:
    """Each seat dates a birth as early as its own frames allow, so the later date is the one that both allow."""
    seen = min(first_tick for _, first_tick in parts)
    born = max(min(part.born or first_tick, seen) for part, first_tick in parts)
    return replace(parts[0][0], born=born if born < seen else None)


def _merged_evidence(ticks: Ints, seats: Sequence[tuple[Ints, Evidence]]) -> Evidence:
    effects, shown = [], set[int]()
    for own_ticks, evidence in seats:
        frames = np.searchsorted(ticks, own_ticks).tolist()
        effects += [
            e._replace(frame=frames[e.frame]) for e in evidence.effects if frames[e.frame] not in shown
        ]
        shown = {effect.frame for effect in effects}
    elixir = np.full((len(ticks), 2), ABSENT, np.int32)
    for side in (0, 1):
        readings = [_readings(own_ticks, evidence.elixir[:, side]) for own_ticks, evidence in seats]
        for (at, amount), other in zip(readings, readings[::-1], strict=True):
            in_time = ~_lagging(at, amount, *other)
            elixir[np.searchsorted(ticks, at[in_time]), side] = amount[in_time]
    logs = [log for _, evidence in seats for log in evidence.logs]
    return Evidence(sorted(effects, key=lambda effect: effect.frame), elixir, logs)


def _readings(ticks: Ints, elixir: Ints) -> tuple[Ints, Ints]:
    """A recorder that cannot read the other player's elixir may write a constant."""
    read = elixir != ABSENT
    read &= len(np.unique(elixir[read])) > 1
    return ticks[read], elixir[read]


def _lagging(ticks: Ints, amount: Ints, other_ticks: Ints, other: Ints) -> Mask:
    """Where a seat still shows elixir that the other has seen spent: it shows that play late."""
    if not len(other):
        return np.zeros(len(ticks), bool)
    before = np.searchsorted(other_ticks, ticks, "right") - 1
    after = np.minimum(np.searchsorted(other_ticks, ticks), len(other) - 1)
    regained = rates(other_ticks, other).max(initial=0) * (ticks - other_ticks[before])
    most = np.maximum(other[before] + regained, other[after]) + game.ELIXIR // 4
    return np.asarray((before >= 0) & (amount > most))


def _merged_plays(a: Recording, b: Recording) -> list[Play]:
    """A spell that leaves no object is in one seat's list only: that of the seat that tapped it."""
    unmatched, plays = list(b.script.plays), []
    for play in a.script.plays:
        alike = [p for p in unmatched if (p.side, p.card, p.kind) == (play.side, play.card, play.kind)]
        twin = min(alike, key=lambda p: abs(p.tick - play.tick), default=None)
        if twin is None or abs(twin.tick - play.tick) > SAME_PLAY:
            plays.append(play)
            continue
        unmatched.remove(twin)
        surer, other = sorted(((play, a), (twin, b)), key=lambda seen: _doubt(*seen))
        plays.append(_narrowed(surer[0], other[0]))
    return sorted(plays + unmatched, key=lambda play: play.tick)


def _doubt(play: Play, seat: Recording) -> tuple[float, bool]:
    """How many other ticks it may have, and whether the seat missed its frame."""
    others = len(play.open.ticks) if play.open and play.open.ticks else math.inf if play.uncertain else 0
    return others, play.tick not in seat.table.ticks


def _narrowed(play: Play, other: Play) -> Play:
    """The play, with only those of its open values that the other seat also allows."""
    own, allowed = play.open or Open(), other.open or Open()

    def common(values: tuple[T, ...], others: tuple[T, ...]) -> tuple[T, ...]:
        return tuple(value for value in values if value in others) or values

    estimated = other.uncertain and not allowed.ticks
    ticks = common((play.tick, *own.ticks), () if estimated else (other.tick, *allowed.ticks))
    levels = common((play.level, *own.levels), (other.level, *allowed.levels))
    points = common(((play.x, play.y), *own.points), ((other.x, other.y), *allowed.points))
    forms = common((play.form, *own.forms), (other.form, *allowed.forms))
    left = Open(ticks[1:], levels[1:], points[1:], forms[1:])
    if left == own:
        return play
    return replace(
        play,
        tick=ticks[0],
        level=levels[0],
        x=points[0][0],
        y=points[0][1],
        form=forms[0],
        open=None if left == Open() else left,
        uncertain=None if own.ticks and not left.ticks else play.uncertain,
        evidence=f"{play.evidence}; narrowed by the other seat",
    )


def _with_random_stream(script: Script, other: Script) -> Script:
    """Each state of the client's generator, from the first tick on which either seat saw it."""
    changes = sorted(dict(other.random_states + script.random_states).items())
    states = [next(run) for _, run in itertools.groupby(changes, key=lambda change: change[1])]
    drawn = [tick for tick in (script.random_from, other.random_from) if tick is not None]
    return replace(script, random_states=states, random_from=min(drawn, default=None))
