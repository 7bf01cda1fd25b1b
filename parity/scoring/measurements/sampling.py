"""Turns one table into histograms."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np

from parity.model.script import Script
from parity.model.table import Table
from parity.scoring.measurements import attacks, bodies
from parity.scoring.measurements.kinds import NO_KIND, Basis, Kinds, UnitKind
from parity.scoring.measurements.quantities import QUANTITIES
from parity.scoring.measurements.records import Histogram, Samples, Subject
from parity.scoring.measurements.timeline import Readings, Timeline


def sample_battle(script: Script, recorded: Table, engine: Table) -> tuple[Samples, Samples]:
    basis = Basis.of(script, recorded, engine)
    return sample(recorded, script, basis), sample(engine, script, basis)


def sample(table: Table, script: Script, basis: Basis) -> Samples:
    if not len(table):
        return Samples()
    kinds = Kinds.of(table, script, basis)
    found = list(_readings(Timeline(table, kinds), basis.columns))
    batch = np.repeat(np.arange(len(found)), [len(readings.entity) for readings in found])
    kind = kinds.kind.take(np.concatenate([readings.entity for readings in found]))
    value = np.rint(np.concatenate([readings.value for readings in found])).astype(np.int64)
    kept = (kind != NO_KIND) & (value > 0) & (value < 2**31)
    # One key holds a reading's batch, kind and value, so that one sort counts them all.
    keys, counts = np.unique((((batch * len(kinds.kinds) + kind) << 32) + value)[kept], return_counts=True)
    batch, kind = np.divmod(keys >> 32, max(len(kinds.kinds), 1))
    repeated = counts >= np.array([readings.least_repeats for readings in found])[batch]
    rows = zip(*(column[repeated].tolist() for column in (batch, kind, keys % 2**32, counts)), strict=True)
    histograms: dict[Subject, dict[int, int]] = {}
    for (its_batch, its_kind), alike in groupby(rows, itemgetter(0, 1)):
        histogram = histograms.setdefault(_subject(found[its_batch], kinds.kinds[its_kind]), {})
        for _, _, reading, count in alike:
            histogram[reading] = histogram.get(reading, 0) + count
    return Samples([Histogram(subject, sorted(counts.items())) for subject, counts in histograms.items()])


def _subject(readings: Readings, kind: UnitKind) -> Subject:
    form = [kind.form] if kind.form != "base" else []
    level = [f"level {kind.level}"] if QUANTITIES[readings.quantity].by_level else []
    return Subject(
        kind.card, kind.unit, readings.quantity, ", ".join(filter(None, [*form, *level, readings.case]))
    )


def _readings(timeline: Timeline, columns: frozenset[str]) -> Iterator[Readings]:
    yield from bodies.step(timeline)
    yield from bodies.count(timeline)
    yield from bodies.spawn_interval(timeline)
    if "max_hp" in columns:
        yield from bodies.full_hp(timeline)
    elif "hp" in columns:
        yield from bodies.first_hp(timeline)
    if {"hp", "max_hp"} <= columns:
        yield from bodies.lifetime(timeline)
    if "state" in columns:
        yield from bodies.deploy(timeline)
    if {"hp", "target"} <= columns:
        yield from attacks.by_state(timeline) if "state" in columns else attacks.by_standing(timeline)
