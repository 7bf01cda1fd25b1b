"""A table of entities over frames: the truth of a recording, or what an engine played.

Entities are numbered from what they are and do, so no id or row order of a source survives.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import msgspec
import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from parity.model import game, limits
from parity.model.digests import digest
from parity.model.errors import RecordingError
from parity.model.row_columns import FIRST_SCORED, Kind

Ints = NDArray[np.signedinteger]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

ABSENT = -(2**31)  # a value that was not given; a null in Parquet
NO_TARGET = -1
OUTSIDER = -2  # a target that is not in the table
UNKNOWN_UNIT = "unknown object"  # the unit of a recorded entity that its maker could not name; it never pairs


DIGESTED = (*FIRST_SCORED, "state", "max_hp")  # what a table's digest covers by default


class Entity(Struct, frozen=True):
    side: int
    card: str  # the card that was played to put it there
    unit: str | None = None  # what it is, when first seen
    kind: Kind | None = None
    born: int | None = None  # its true first tick, where the recording shows it late
    # The first and last tick on which it may be alive, where the recording misses some of its rows.
    # Between them, a frame without its row says nothing of it.
    may_live: tuple[int, int] | None = None

    @property
    def is_tower(self) -> bool:
        return self.card in game.TOWER_CARDS

    @property
    def label(self) -> str:
        if not self.unit or self.is_tower or self.unit == self.card:
            return self.card
        return self.unit if self.card == f"{self.unit}s" else f"{self.unit} of {self.card}"


def run_starts(*keys: NDArray[np.generic]) -> Ints:
    """Where each run of equal keys begins."""
    change = np.zeros(len(keys[0]), bool)
    change[:1] = True
    for key in keys:
        change[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(change)


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The ranges from each start over its length, end to end."""
    ends = np.cumsum(lengths)
    return np.asarray(np.repeat(starts - (ends - lengths), lengths) + np.arange(lengths.sum()))


def stable_order(keys: Ints) -> Ints:
    """A stable sort. numpy sorts 16-bit keys by radix, several times faster."""
    narrow = len(keys) and keys.min() >= 0 and keys.max() < 2**16
    return np.argsort(keys.astype(np.uint16) if narrow else keys, kind="stable")


def _order_by(keys: Ints, frame: Ints) -> Ints:
    """By key, and within a key by frame."""
    order = stable_order(frame)
    return order.take(stable_order(keys.take(order)))


def padded(values: Ints, filler: int) -> Ints:
    """The values with a filler after them, which the index -1 then reads."""
    return np.concatenate([values, np.array([filler], values.dtype)])


def picked(values: Ints, index: Ints, filler: int) -> Ints:
    """The value at each index, and the filler at -1. `take` is twice as fast as indexing."""
    return padded(values, filler).take(index)


def one_by_one(values: Ints) -> Sequence[int]:
    """A view that gives one value several times faster than the array does."""
    return cast(Sequence[int], np.ascontiguousarray(values).data)


@dataclass(frozen=True, eq=False)
class Table:
    """Rows are sorted by entity, then frame. Every entity has a row; a frame may have none."""

    ticks: Ints
    entities: Sequence[Entity]
    entity: Ints  # for each row, an index into `entities`
    frame: Ints  # for each row, an index into `ticks`
    columns: Mapping[str, Ints]

    @classmethod
    def build(
        cls, ticks: Ints, entities: Sequence[Entity], entity: Ints, frame: Ints, columns: Mapping[str, Ints]
    ) -> "Table":
        """Sorts and renumbers rows in any order. Entities without rows are dropped."""
        order = _order_by(entity, frame)
        starts = run_starts(entity.take(order))
        present = entity[order[starts]]
        first = order[starts]
        stories = _stories(len(entities), entity, frame, columns)[present]
        labels = [(entities[i].card, entities[i].side, entities[i].unit or "") for i in present]
        rank = {label: k for k, label in enumerate(sorted(set(labels)))}
        group = np.array([rank[label] for label in labels], np.int64)
        ranked = np.lexsort((stories, columns["y"][first], columns["x"][first], frame[first], group))
        lengths = np.diff(starts, append=len(order))[ranked]
        order = order.take(spans(starts[ranked], lengths))
        kept = {name: values.take(order).astype(np.int32, copy=False) for name, values in columns.items()}
        kept = {k: v for k, v in kept.items() if k in ("x", "y") or (v != ABSENT).any()}
        if "target" in kept:
            number = np.full(len(entities), OUTSIDER, np.int32)
            number[present[ranked]] = np.arange(len(ranked))
            aimed = kept["target"] >= 0
            kept["target"][aimed] = number[kept["target"][aimed]]
        return cls(
            ticks.astype(np.int32),
            [entities[i] for i in present[ranked]],
            np.repeat(np.arange(len(ranked), dtype=np.int32), lengths),
            frame.take(order).astype(np.int32, copy=False),
            kept,
        )

    def __len__(self) -> int:
        return len(self.entity)

    def __getitem__(self, name: str) -> Ints:
        """A column; all `ABSENT` if the table lacks it."""
        return self.columns[name] if name in self.columns else np.full(len(self), ABSENT, np.int32)

    @cached_property
    def bounds(self) -> Ints:
        """Entity i has the rows from bounds[i] up to bounds[i + 1]."""
        return np.searchsorted(self.entity, np.arange(len(self.entities) + 1))

    @cached_property
    def is_tower(self) -> Mask:
        return np.array([entity.is_tower for entity in self.entities], bool)

    @cached_property
    def partly_seen(self) -> Mask:
        return np.array([entity.may_live is not None for entity in self.entities], bool)

    @cached_property
    def seen_ticks(self) -> tuple[Ints, Ints]:
        """The ticks of each entity's first and last row."""
        return self.ticks[self.frame[self.bounds[:-1]]], self.ticks[self.frame[self.bounds[1:] - 1]]

    @cached_property
    def possible_ticks(self) -> tuple[Ints, Ints]:
        """The first and last tick on which each entity may be alive."""
        first, last = (ticks.copy() for ticks in self.seen_ticks)
        for k, entity in enumerate(self.entities):
            if entity.may_live:
                first[k], last[k] = entity.may_live
        return first, last

    @cached_property
    def _keys(self) -> Ints:
        return self.entity.astype(np.int64) * len(self.ticks) + self.frame

    @cached_property
    def _lives(self) -> tuple[Ints, Ints, Ints, Mask]:
        """For each entity, and for -1: its first row less its first frame, that frame, its last, and if it has gaps."""
        starts, first, last = self.bounds[:-1], self.frame[self.bounds[:-1]], self.frame[self.bounds[1:] - 1]
        broken = np.append(last - first + 1 != np.diff(self.bounds), False)
        return padded(starts - first, 0), padded(first, 0), padded(last, -1), broken

    def row_at(self, entity: Ints, frame: Ints) -> Ints:
        """The row of each entity on each frame; -1 where it has none, or the entity is negative."""
        offset, first, last, broken = self._lives
        entity = np.maximum(entity, -1, dtype=np.intp)
        alive = (first.take(entity) <= frame) & (frame <= last.take(entity))
        rows = np.where(alive, offset.take(entity) + frame, -1)
        if broken.any():  # of the others, which miss no frame, the row follows from their first one
            sought = np.flatnonzero(alive & broken.take(entity))
            wanted = entity[sought] * len(self.ticks) + frame[sought]
            found = np.searchsorted(self._keys, wanted)
            rows[sought] = np.where(self._keys[found] == wanted, found, -1)
        return rows

    @cached_property
    def target_row(self) -> Ints:
        """The row of each row's target on the same frame, or -1."""
        return self.row_at(self["target"], self.frame)

    def rows_of(self, entity: int) -> slice:
        return slice(int(self.bounds[entity]), int(self.bounds[entity + 1]))

    def select(self, rows: Mask | Ints, ticks: Ints | None = None) -> "Table":
        columns = {name: values[rows] for name, values in self.columns.items()}
        ticks = self.ticks if ticks is None else ticks
        return Table.build(ticks, self.entities, self.entity[rows], self.frame[rows], columns)

    def with_entities(self, entities: Sequence[Entity]) -> "Table":
        return Table.build(self.ticks, entities, self.entity, self.frame, self.columns)

    def without(self, names: Collection[str]) -> "Table":
        columns = {name: values for name, values in self.columns.items() if name not in names}
        return Table(self.ticks, self.entities, self.entity, self.frame, columns)

    def until(self, tick: int) -> "Table":
        frames = int(np.searchsorted(self.ticks, tick, side="right"))
        if frames == len(self.ticks):
            return self
        last = int(self.ticks[frames - 1])
        entities = [
            structs.replace(e, may_live=(e.may_live[0], min(e.may_live[1], last))) if e.may_live else e
            for e in self.entities
        ]
        whole = Table(self.ticks, entities, self.entity, self.frame, self.columns)
        return whole.select(self.frame < frames, self.ticks[:frames])

    def going_on(self, cut: int, tick: int) -> "Table":
        """As `until(tick)`, but the entities of `until(cut)` keep their numbers there, and the others follow."""
        table = self.until(tick)
        if cut >= table.ticks[-1]:
            return table
        marked = replace(table, columns={**table.columns, "number": table.entity}).until(cut)
        first = marked["number"][marked.bounds[:-1]]
        old = np.append(first, np.setdiff1d(np.arange(len(table.entities)), first))
        new, rows = np.argsort(old).astype(np.int32), spans(table.bounds[old], np.diff(table.bounds)[old])
        columns = {name: values[rows] for name, values in table.columns.items()}
        if (target := columns.get("target")) is not None:
            columns["target"] = np.where(target >= 0, new[np.maximum(target, 0)], target)
        return Table(
            table.ticks,
            [table.entities[k] for k in old.tolist()],
            new[table.entity[rows]],
            table.frame[rows],
            columns,
        )

    def digest(self, columns: Sequence[str] = DIGESTED) -> str:
        arrays = [self.ticks, self.entity, self.frame, *(self[name] for name in columns)]
        # Bundles and baselines hold this digest, so an entity that is seen whole adds no key to it.
        entities = [
            {key: value for key, value in structs.asdict(e).items() if key != "may_live" or value}
            for e in self.entities
        ]
        return digest(
            msgspec.json.encode(entities), *(array.astype("<i4", copy=False).tobytes() for array in arrays)
        )

    def check(self) -> "Table":
        """Refuses a table from outside that is past a limit, or has an entity twice on a frame."""
        limits.ENTITIES.check(len(self.entities))
        limits.PER_FRAME.check(int(np.bincount(self.frame, minlength=1).max()))
        twice = np.flatnonzero((self.frame[1:] == self.frame[:-1]) & (self.entity[1:] == self.entity[:-1]))
        if len(twice):
            row = twice[0]
            card, tick = self.entities[self.entity[row]].card, self.ticks[self.frame[row]]
            raise RecordingError(f"one {card} has two rows on tick {tick}; each entity needs its own id")
        return self


_NO_ROWS = np.zeros(0, np.int32)
NO_FRAMES = Table(_NO_ROWS, (), _NO_ROWS, _NO_ROWS, {})


def row_hashes(seed: Ints, columns: Iterable[Ints]) -> NDArray[np.uint32]:
    mixed = seed.astype(np.uint32)
    for values in columns:
        mixed = (mixed ^ values.astype(np.uint32)) * np.uint32(2654435761)
        mixed ^= mixed >> np.uint32(15)
    return mixed


def _stories(count: int, entity: Ints, frame: Ints, columns: Mapping[str, Ints]) -> Floats:
    """For each entity, a hash of its rows, which orders those born together on one point."""
    mixed = row_hashes(
        frame, (columns[name] for name in ("x", "y", "hp", "path_n", "state") if name in columns)
    )
    # Sums of 32-bit values are exact in a float64, so they do not depend on the rows' order.
    own = np.bincount(entity, mixed, count).astype(np.float64)
    if "target" not in columns:
        return own
    aimed = columns["target"] >= 0
    target = columns["target"][aimed]
    link = (mixed[aimed] * (own[target].astype(np.uint64).astype(np.uint32) | np.uint32(1))) >> np.uint32(2)
    return own + np.bincount(entity[aimed], link, count) + np.bincount(target, link >> np.uint32(1), count)


def resolve_targets(handle: Ints, frame: Ints, entity: Ints, target: Ints, unknown: int) -> Ints:
    """Turns targets given as handles, which a source may reuse, into entities.

    A handle names whoever held it last, on that frame or before. One that nobody has held is `unknown`.
    """
    resolved = target.astype(np.int32)
    aimed = np.flatnonzero(target >= 0)
    if not len(aimed):
        return resolved
    frames = int(frame.max()) + 1
    keys = handle.astype(np.int64) * frames + frame
    order = _order_by(handle, frame)
    at = np.searchsorted(keys[order], target[aimed].astype(np.int64) * frames + frame[aimed], "right") - 1
    holder = order[at]
    resolved[aimed] = np.where((at >= 0) & (handle[holder] == target[aimed]), entity[holder], unknown)
    return resolved
