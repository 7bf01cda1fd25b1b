"""Finds the one or two tests on a situation that part a fault's wrong rows from the right ones.

Every threshold of every column is tried, and the test that leaves the least entropy is the best. It is given only
if `evidence` finds it beyond chance. A tree or rule learner would count rows as evidence, and would name no ties.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parity.model.findings import Clause
from parity.model.table import ABSENT, Floats, Ints, Mask
from parity.situations.evidence import Outcomes, chance_of

CHANCE = 0.05  # of so good a test on any of the columns tried, above which it is not given
FEWEST_WRONG = 3  # rows
NEARLY_ALL = 0.95  # a fault that is wrong on this share of its rows needs no condition
COVERS = 0.8  # a condition holds on this share of the wrong rows
SPARES = 0.5  # and fails on this share of the right ones
OFTENER = 4  # times as often wrong where it holds
SECOND_TAKES = 0.1  # of the rows' entropy, beyond what the best single test takes away
FIRST_TRIED = 3  # columns, as the first of two tests
TIE_SHARE = 0.02  # of the entropy that the best test takes away, which a tie may leave
TIE_NATS = 3  # and beyond that, half of what one misplaced row costs
ROUND = (10_000, 5000, 1000, 500, 100, 50, 10, 5, 1)


@dataclass(frozen=True, eq=False)
class Feature:
    """One column of a sample. A missing value passes no test, as in SQL."""

    values: Ints
    names: Mapping[int, str | int] | None = None  # of the values, where they are no amounts
    lasting: bool = False  # it holds for a unit's whole life

    @cached_property
    def ranked(self) -> tuple[Ints, Ints]:
        """Its distinct values, and each row's place among them."""
        distinct, place = np.unique(self.values, return_inverse=True)
        return distinct, place


@dataclass(frozen=True, eq=False)
class Sample:
    """Of two features that do equally well, the first is named."""

    features: Mapping[str, Feature]
    rows: Outcomes

    @property
    def wrong(self) -> Mask:
        return self.rows.wrong

    @cached_property
    def entropy(self) -> float:
        return float(_entropy(np.array(self.wrong.sum()), np.array(len(self.wrong))))


class Condition(NamedTuple):
    when: list[Clause]
    ties: list[list[Clause]]  # others that part the rows as well
    holds: list[Mask]  # for each of its tests


@dataclass(frozen=True, eq=False)
class _Test:
    clause: Clause
    holds: Mask = field(repr=False)
    entropy: float  # that is left by it, together with any other test


def passes(values: Ints, op: str, value: int) -> Mask:
    tests = {">=": np.greater_equal, "<": np.less, "==": np.equal, "!=": np.not_equal}
    return np.asarray(tests[op](values, value) & (values != ABSENT))


def parts(wrong: int, right: int, wrong_outside: int, right_outside: int) -> bool:
    """Whether these counts, where a condition holds and where it does not, make it worth saying."""
    return (
        wrong >= COVERS * (wrong + wrong_outside)
        and right_outside >= SPARES * (right + right_outside)
        and wrong * (wrong_outside + right_outside) >= OFTENER * wrong_outside * (wrong + right)
    )


def find(sample: Sample) -> Condition | None:
    wrong = int(sample.wrong.sum())
    if not FEWEST_WRONG <= wrong < NEARLY_ALL * len(sample.wrong) or sample.rows.stretches() < 2:
        return None
    singles = _best_tests(sample, None)
    if not singles:
        return None
    most = singles[0].entropy - SECOND_TAKES * sample.entropy
    pairs = _pairs(sample, singles) if most > 0 else ()
    pair = min(pairs, key=lambda tests: round(tests[0].entropy, 6), default=())
    if pair and pair[0].entropy < most and _stands(sample, pair):
        order = list(sample.features)
        pair = tuple(sorted(pair, key=lambda test: order.index(test.clause.column)))
        ties = [
            [tie, kept.clause] if replaced is pair[0] else [kept.clause, tie]
            for replaced, kept in (pair, pair[::-1])
            for tie in _ties(sample, replaced, _best_tests(sample, kept.holds))
        ]
        return Condition([test.clause for test in pair], ties, [test.holds for test in pair])
    if _stands(sample, singles[:1]):
        ties = [[tie] for tie in _ties(sample, singles[0], singles)]
        return Condition([singles[0].clause], ties, [singles[0].holds])
    return None


def _entropy(wrong: Ints, rows: Ints) -> Floats:
    """Of some rows, in nats."""
    wrong_part, right_part, whole = (n * np.log(np.maximum(n, 1)) for n in (wrong, rows - wrong, rows))
    return np.asarray(whole - wrong_part - right_part)


def _best_tests(sample: Sample, within: Mask | None, columns: Iterable[str] = ()) -> list[_Test]:
    """Each column's best of each operator, where another test must hold as well. The best of all is first."""
    rows = slice(None) if within is None else np.flatnonzero(within)
    tests = (test for name in columns or sample.features for test in _tests_on(sample, name, rows))
    return sorted(tests, key=lambda test: round(test.entropy, 6))


def _tests_on(sample: Sample, name: str, rows: Ints | slice) -> Iterator[_Test]:
    feature = sample.features[name]
    distinct, place = feature.ranked
    counts = np.array(
        [np.bincount(at, minlength=len(distinct)) for at in (place[rows][sample.wrong[rows]], place[rows])]
    )
    shown = (counts[1] > 0) & (distinct != ABSENT)
    distinct, counts = distinct[shown], counts[:, shown]
    if len(distinct) < 2:
        return
    # For each operator and each value, the wrong rows that pass, and all that do.
    total = counts.sum(axis=1, keepdims=True)
    if not feature.names:
        below = counts.cumsum(axis=1) - counts
        passing = {">=": total - below, "<": below}
    elif len(distinct) > 2:
        passing = {"==": counts, "!=": total - counts}
    else:
        passing = {"==": counts}
    for op, (wrong_in, count_in) in passing.items():
        wrong_out, count_out = np.count_nonzero(sample.wrong) - wrong_in, len(sample.wrong) - count_in
        tried = np.flatnonzero((wrong_in * count_out > wrong_out * count_in) & (count_in < total[1]))
        if len(tried):
            left = _entropy(wrong_in[tried], count_in[tried]) + _entropy(wrong_out[tried], count_out[tried])
            at = int(tried[left.argmin()])
            value = (
                int(distinct[at]) if feature.names else _roundest(int(distinct[at - 1]), int(distinct[at]))
            )
            clause = Clause(name, op, feature.names[value] if feature.names else value)
            yield _Test(clause, passes(feature.values, op, value), float(left.min()))


def _roundest(above: int, up_to: int) -> int:
    """Any threshold between two values parts the rows alike."""
    middle = (above + 1 + up_to) / 2
    return next(value for step in ROUND if above < (value := round(middle / step) * step) <= up_to)


def _pairs(sample: Sample, singles: Sequence[_Test]) -> Iterator[tuple[_Test, ...]]:
    """From each of the best single tests: the best to go with it, and then the best to go with that."""
    for first in singles[:FIRST_TRIED]:
        for second in _best_tests(sample, first.holds)[:1]:
            for again in _best_tests(sample, second.holds)[:1]:
                for settled in _best_tests(sample, again.holds, [second.clause.column])[:1]:
                    yield _Test(again.clause, again.holds, settled.entropy), settled


def _stands(sample: Sample, tests: Sequence[_Test]) -> bool:
    """Each test is judged on the rows where the other holds: by itself, and with the other among all tried."""
    inside = np.logical_and.reduce([test.holds for test in tests])
    counts = (int((rows & so).sum()) for rows in (inside, ~inside) for so in (sample.wrong, ~sample.wrong))
    if not parts(*counts):
        return False
    varied = [feature for feature in sample.features.values() if len(feature.ranked[0]) > 1]
    chances, tries = [], 1
    for test in tests:
        feature = sample.features[test.clause.column]
        rows = np.logical_and.reduce([np.ones_like(inside), *(o.holds for o in tests if o is not test)])
        fitted = not feature.names and not feature.lasting
        chances.append(chance_of(test.holds[rows], sample.rows.select(rows), fitted))
        tries *= 2 * sum(other.lasting == feature.lasting for other in varied)  # each column, either way
    together = math.prod(chances)
    if len(tests) > 1 and together:
        together *= 1 - math.log(together)  # the chance of so small a product
    return max(*chances, together * tries) <= CHANCE


def _ties(sample: Sample, best: _Test, others: Sequence[_Test]) -> list[Clause]:
    most = best.entropy + TIE_SHARE * (sample.entropy - best.entropy) + TIE_NATS
    return [test.clause for test in others if test.entropy <= most and test.clause != best.clause]
