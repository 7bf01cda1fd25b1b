"""Turns one table into histograms."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from parity.model.noise import position_noise
from parity.model.script import Script
from parity.model.table import Table
from parity.scoring.measurements import attacks, bodies
from parity.scoring.measurements.kinds import NO_KIND, GivenByBoth, Kinds
from parity.scoring.measurements.quantities import QUANTITIES
from parity.scoring.measurements.records import Histogram, Samples, Subject
from parity.scoring.measurements.timeline import Readings, Timeline

LENGTHS = ("step", "range")
OF_ATTACKS = ("first_hit", "hit_interval", "damage")


def sample_battle(script: Script, recorded: Table, engine: Table) -> tuple[Samples, Samples]:
    """Noisy positions give no lengths, and without a state they do not show who stands and attacks."""
    given = GivenByBoth.of(script, recorded, engine)
    histograms = sample(recorded, script, given).histograms
    if position_noise(recorded):
        unsure = LENGTHS if "state" in given.columns else (*LENGTHS, *OF_ATTACKS)
        histograms = [histogram for histogram in histograms if histogram.subject.quantity not in unsure]
    return Samples(histograms), sample(engine, script, given)


def sample(table: Table, script: Script, given: GivenByBoth) -> Samples:
    if not len(table):
        return Samples()
    kinds = Kinds.of(table, script, given)
    histograms: dict[Subject, Counter[int]] = defaultdict(Counter)
    for readings in _readings(Timeline(table, kinds), given.columns):
        kind, value = kinds.kind[readings.entity], np.rint(readings.value).astype(np.int64)
        kept = (kind != NO_KIND) & (value > 0) & (value < 2**31)
        keys, counts = np.unique((kind[kept] << 32) + value[kept], return_counts=True)
        repeated = counts >= readings.least_repeats
        by_level = QUANTITIES[readings.quantity].by_level
        for key, count in zip(keys[repeated].tolist(), counts[repeated].tolist(), strict=True):
            card, unit, form, level = kinds.distinct[key >> 32]
            case = ", ".join(
                filter(
                    None,
                    [form if form != "base" else "", f"level {level}" if by_level else "", readings.case],
                )
            )
            histograms[Subject(card, unit, readings.quantity, case)][key % 2**32] += count
    return Samples([Histogram(subject, sorted(counts.items())) for subject, counts in histograms.items()])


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
