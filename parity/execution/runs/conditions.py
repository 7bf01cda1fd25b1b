"""Gives each fault of a diagnosed run how often it shows and when, from the battles' saved rows.

The rows are read a battle at a time, and thrice: for where mistakes begin, for a sample to search, and to count.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parity.execution.runs import rows_file, saved
from parity.model.digests import digest
from parity.model.findings import Fault
from parity.model.results import Battle
from parity.model.table import ABSENT, Ints, picked
from parity.situations import conditions, occurrences, profiles, words
from parity.situations.conditions import Feature, Sample
from parity.situations.evidence import Outcomes
from parity.situations.occurrences import NO_FAULT, BattleRows, FirstRow, Occurrences
from parity.storage.cache import Cache

SEARCHED = 100  # faults of each origin
SAMPLED = (
    15_000  # rows of the battles that show a fault, and of the others, after which its sample takes no more
)
# The quantities that any row of their sort can show. Any other, such as a range, shows only at certain moments, which
# would pass for its condition; so only what holds for a unit's whole life is tried.
ON_EVERY_ROW = (None, "step", "charge", "damage")
AT_CERTAIN_MOMENTS = ("knockback", "status", "contact")  # causes, where they act on others


def _tried(found: Occurrences) -> list[str]:
    """The columns on which to look for a condition. Of several cards, `unit` would only name one."""
    fault = found.fault
    whole = fault.quantity in ON_EVERY_ROW and not (found.of_others and fault.cause in AT_CERTAIN_MOMENTS)
    columns = words.WORDS if whole else words.LASTING
    return [name for name in columns if name != "unit" or len(found.cards) == 1]


class _Sampler:
    """Gathers a fault's telling rows. A name is held as its number among all that were met."""

    def __init__(self, found: Occurrences) -> None:
        self.found, self._sizes = found, Counter[bool]()
        self._parts: dict[str, list[Ints]] = defaultdict(list)
        self._numbers: dict[str, dict[str, int]] = {}

    def wants(self, battle: Battle) -> bool:
        return (
            _may_hold(battle, self.found) and self._sizes[battle.name in self.found.fault.battles] < SAMPLED
        )

    def add(self, rows: BattleRows, name: str) -> None:
        found, own = self.found, self.found.rows_in(rows)
        own = own[found.telling(rows, own)]
        own = own[np.lexsort((rows.numbers["tick"][own], found.situated(rows, own)[1]))]
        at, unit = found.situated(rows, own)
        battle = len(self._parts["battle"])
        part = {name: self._column(rows, name, at) for name in _tried(found)}
        part |= {name: rows.numbers[name][own] for name in ("tick", *profiles.MEASURED)}
        part |= {"wrong": found.wrong(rows, own).astype(np.int8), "battle": np.full(len(own), battle)}
        for column, values in {**part, "track": (np.int64(battle) << 32) + unit}.items():
            self._parts[column].append(values)
        self._sizes[name in found.fault.battles] += len(own)

    def _column(self, rows: BattleRows, name: str, at: Ints) -> Ints:
        if name in rows.numbers:
            return np.where(at >= 0, rows.numbers[name][at], ABSENT)
        (names, index), numbers = rows.texts[name], self._numbers.setdefault(name, {})
        codes = np.array([numbers.setdefault(str(word), len(numbers)) for word in names], np.int32)
        return picked(codes, np.where(at >= 0, index[at], -1), ABSENT)

    def _feature(self, name: str, values: Ints) -> Feature:
        names: dict[int, str | int] = {0: 0, 1: 1} if name == "side" else {}
        names |= {number: word for word, number in self._numbers.get(name, {}).items()}
        return Feature(values, names or None, name in words.LASTING)

    def search(self) -> float | None:
        """Sets the fault's condition and its chart, and gives the ratio of its steps."""
        fault, values = self.found.fault, {name: np.concatenate(parts) for name, parts in self._parts.items()}
        features = {name: self._feature(name, values[name]) for name in _tried(self.found)}
        sample = Sample(
            features, Outcomes(values["wrong"] > 0, values["track"], values["battle"], values["tick"])
        )
        if condition := conditions.find(sample):
            fault.when, fault.ties = condition.when, condition.ties
            fault.chart = profiles.profile(values, sample.wrong, condition.when, condition.holds)
        return profiles.step_ratio(values, sample.wrong) if self.found.is_pace else None


def _read(folder: Path, battle: Battle, columns: Iterable[str]) -> BattleRows:
    data = saved.battle_file(folder, battle, rows_file.NAME).read_bytes()
    faults = [mistake.fault or NO_FAULT for mistake in battle.mistakes or ()]
    return BattleRows(*rows_file.columns(data, {*occurrences.COLUMNS, *columns}), faults)


def _may_hold(battle: Battle, found: Occurrences) -> bool:
    cards = {*battle.card_errors, *(play.card for play in battle.plays)}
    return battle.origin == found.fault.origin and not cards.isdisjoint(found.cards)


def _occurrences(
    folder: Path, battles: Sequence[Battle], faults: Sequence[Fault]
) -> tuple[list[Occurrences], Counter[int]]:
    """Of each fault that holds a row; and by its number, how many it holds."""
    onsets, held = defaultdict[int, list[FirstRow]](list), Counter[int]()
    for rows in (_read(folder, battle, ()) for battle in battles if battle.mistakes):
        held.update(rows.fault[rows.fault != NO_FAULT].tolist())
        for number, row in rows.onsets():
            onsets[number].append(occurrences.onset_of(rows, row, faults[number - 1]))
    return [Occurrences.of(number, faults[number - 1], onsets[number]) for number in sorted(onsets)], held


def _search(
    folder: Path, battles: Sequence[Battle], searched: Sequence[Occurrences]
) -> dict[int, float | None]:
    """Gives each one's ratio of steps."""
    samplers = list(map(_Sampler, searched))
    for battle in battles:
        if due := [sampler for sampler in samplers if sampler.wants(battle)]:
            rows = _read(folder, battle, (*words.WORDS, *profiles.MEASURED))
            for sampler in due:
                sampler.add(rows, battle.name)
    return {sampler.found.number: sampler.search() for sampler in samplers}


def _count(folder: Path, battles: Sequence[Battle], every: Sequence[Occurrences]) -> None:
    cells = {found.number: np.zeros(6, np.int64) for found in every}
    for battle in battles:
        if due := [found for found in every if _may_hold(battle, found)]:
            rows = _read(folder, battle, (clause.column for found in due for clause in found.fault.when))
            for found in due:
                own = found.rows_in(rows)
                wrong = found.wrong(rows, own)
                cell = 3 * found.meets(rows, own, found.fault.when) + found.telling(rows, own) + wrong
                cells[found.number] += np.bincount(cell, minlength=6)
                found.fault.units += len(set(found.situated(rows, own[wrong])[1].tolist()))
    for found in every:
        outside, inside = map(_Counts._make, cells[found.number].reshape(2, 3).tolist())
        _set_counts(found.fault, inside, outside)


class _Counts(NamedTuple):
    untelling: int
    right: int
    wrong: int


def _set_counts(fault: Fault, inside: _Counts, outside: _Counts) -> None:
    """A condition that held only in the sample is dropped."""
    if fault.when and conditions.parts(inside.wrong, inside.right, outside.wrong, outside.right):
        fault.wrong, fault.of, fault.otherwise = inside.wrong, sum(inside), (outside.wrong, sum(outside))
    else:
        fault.wrong, fault.of = inside.wrong + outside.wrong, sum(inside + outside)
        fault.when, fault.ties, fault.chart = [], [], None
        fault.always = fault.wrong > 1 and fault.wrong >= words.ALWAYS * fault.of


def with_conditions(
    cache: Cache, folder: Path, battles: Sequence[Battle], faults: list[Fault]
) -> list[Fault]:
    """For the run that is being saved in `folder`. A fault that holds no row stays as it is."""
    battles = [battle for battle in battles if battle.card_errors]
    if not battles or not faults:
        return faults
    rows = [digest(saved.battle_file(folder, battle, rows_file.NAME).read_bytes()) for battle in battles]
    key = Cache.key("conditions", faults, rows, [(b.name, b.origin, b.plays, b.mistakes) for b in battles])
    return cache.remember(key, list[Fault], lambda: _add_conditions(folder, battles, faults))


def _add_conditions(folder: Path, battles: Sequence[Battle], faults: list[Fault]) -> list[Fault]:
    every, held = _occurrences(folder, battles, faults)
    enough = [found for found in every if held[found.number] >= conditions.FEWEST_WRONG]
    # Those that one mistake spoils are not several witnesses.
    enough = [found for found in enough if not found.of_others or found.fault.mistakes > 1]
    origins = sorted({battle.origin for battle in battles})
    searched = [f for origin in origins for f in [f for f in enough if f.fault.origin == origin][:SEARCHED]]
    ratios = _search(folder, battles, searched)
    _count(folder, battles, every)
    for found in every:
        fault, ratio = found.fault, ratios.get(found.number)
        claim = f"steps {ratio:.2f} times as far" if ratio else None
        tried = found.number in ratios or held[found.number] < conditions.FEWEST_WRONG
        fault.evidence = words.evidence(fault, claim, found.of_others, tried)
        fault.query = found.query(fault.when, fault.origin if len(origins) > 1 else None)
    return faults
