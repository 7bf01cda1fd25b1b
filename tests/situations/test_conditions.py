"""A condition is found where units bear it out, and nowhere else."""

import math

import numpy as np
import pytest

from parity.model.findings import Clause, Fault
from parity.model.table import ABSENT
from parity.situations.conditions import Feature, Sample, find
from parity.situations.evidence import Outcomes, chance_of
from parity.situations.words import evidence

LIFE = 120
KINDS = {0: "none", 1: "troop", 2: "tower"}


def lives(units, seed=0, battles=4):
    """Units that walk, stand now and then, and change their targets."""
    rng, age = np.random.default_rng(seed), np.tile(np.arange(LIFE), units)
    unit = np.repeat(np.arange(units), LIFE)
    walks = rng.integers(50, 70, units)[unit]
    return {
        "unit": unit,
        "battle": unit * battles // units,
        "side": rng.integers(0, 2, units)[unit],
        "walked": 60 * (age % walks),
        "age": age,
        "x": rng.integers(2000, 16000, units)[unit] + rng.integers(-40, 40, units)[unit] * age,
        "target_kind": rng.integers(0, 3, (units, 4))[unit, (age + unit) % LIFE // 30],
        "tick": 200 * unit + age,
    }


def search(rows, wrong):
    named = {"side": {0: 0, 1: 1}, "target_kind": KINDS}
    features = {
        n: Feature(v, named.get(n), n == "side") for n, v in rows.items() if n not in ("unit", "battle")
    }
    return find(Sample(features, Outcomes(wrong, rows["unit"], rows["battle"], rows["tick"])))


@pytest.mark.parametrize(
    ("planted", "when"),
    [
        (lambda r: r["walked"] >= 2500, [("walked", ">=", 2500)]),
        (lambda r: r["age"] < 33, [("age", "<", 33)]),
        (lambda r: r["side"] == 1, [("side", "==", 1)]),
        (lambda r: r["target_kind"] == 2, [("target_kind", "==", "tower")]),
        (lambda r: r["target_kind"] != 0, [("target_kind", "!=", "none")]),
        (lambda r: (r["side"] == 0) & (r["age"] >= 70), [("side", "==", 0), ("age", ">=", 70)]),
        (lambda r: (r["age"] >= 30) & (r["age"] < 80), [("age", ">=", 30), ("age", "<", 80)]),
    ],
)
@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_planted_condition_is_found(planted, when, noise):
    rows = lives(20)
    wrong = planted(rows) ^ (np.random.default_rng(1).random(20 * LIFE) < noise)
    found = search(rows, wrong)
    assert set(found.when) == {Clause(*clause) for clause in when} and not found.ties


def at_random(together, rows, seed):
    rng = np.random.default_rng([seed, 1])
    stretch = np.cumsum((rng.random(len(rows["age"])) < 1 / 30) | (rows["age"] == 0))
    group = {"row": np.arange(len(stretch)), "stretch": stretch, **rows}[together]
    return (rng.random(group.max() + 1) < 0.4)[group]


@pytest.mark.parametrize("together", ["row", "stretch", "unit", "battle"])
def test_a_fault_that_shows_at_random_gets_one_at_most_once_in_twenty(together):
    cases = [(lives(units, seed), seed) for units in (3, 6, 12) for seed in range(20)]
    assert sum(bool(search(rows, at_random(together, rows, seed))) for rows, seed in cases) <= 3


def test_one_turn_of_one_unit_is_no_evidence_however_many_rows_follow_but_two_are():
    rows = lives(1)
    assert search(rows, rows["age"] >= 40) is None
    assert search(rows, rows["walked"] >= 1800).when == [Clause("walked", ">=", 1800)]


def test_columns_that_go_together_tie_and_the_first_is_named():
    rows = lives(8)
    rows["walked"] = 60 * rows["age"]
    found = search(rows, rows["age"] >= 42)
    assert (found.when, found.ties) == ([Clause("walked", ">=", 2500)], [[Clause("age", ">=", 42)]])


def test_a_missing_value_passes_no_test():
    rows = lives(20)
    rows["walked"] = np.where(rows["target_kind"] == 0, ABSENT, rows["walked"])
    found = search(rows, (rows["walked"] != ABSENT) & (rows["walked"] < 1500))
    assert found.when == [Clause("walked", "<", 1500)]


def test_the_chance_among_whole_units_is_fishers_and_counts_a_battles_like_units_once():
    def chance(battle, tick):
        holds = np.arange(10) < 4
        return chance_of(holds, Outcomes(holds, np.arange(10), np.array(battle), np.array(tick)), False)

    apart = 100 * np.arange(10)
    assert chance([0] * 10, apart) == pytest.approx(1 / math.comb(10, 4))
    assert chance([0, 0, 1, 1, 2, 2, 3, 3, 4, 4], apart) == pytest.approx(1 / math.comb(5, 2))
    assert chance([0] * 10, [0] * 10) == pytest.approx(1 / 2)


@pytest.mark.parametrize(
    ("found", "said"),
    [
        (
            {
                "when": [Clause("walked", ">=", 2500)],
                "otherwise": (3, 106),
                "ties": [[Clause("age", ">=", 62)]],
            },
            " once it has walked 2,500 (wrong on 120 of 125 rows, and on 3 of 106 before; 1 unit; ties with age >= 62",
        ),
        ({"always": True}, " (nearly always: wrong on 120 of 125 rows; 1 unit"),
        ({}, " (wrong on 120 of 125 rows, no condition found; 1 unit"),
    ],
)
def test_a_fault_says_how_often_and_when(found, said):
    own = {"cards": ["Prince"], "cause": "walking", "battles": ["b"], "summary": "charges late", "units": 1}
    fault = Fault(**own, evidence="Prince charges late (first: b (2), tick 9)", wrong=120, of=125, **found)
    words = evidence(fault, "steps 0.50 times as far", of_others=False, searched=True)
    assert words == f"Prince steps 0.50 times as far{said}; first: b (2), tick 9)"
