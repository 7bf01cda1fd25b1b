"""Seeded random engines, each with something dropped: no figure rises unless the stated coverage falls."""

from fractions import Fraction

import numpy as np
import pytest
from msgspec import structs

from parity.model import game
from parity.model.results import PAIRINGS, Battle, Breakdown
from parity.model.script import Script
from parity.model.table import ABSENT, Table
from parity.reports.population import Population
from parity.scoring.columns import COLUMNS
from parity.scoring.score import Paired, score_counts
from tests.small import king, table, unit

TICKS = range(40)


def random_battle(random):
    """The recording, and an engine that is wrong here and there in every column, and has a unit too many."""
    recorded, engine = [king()], [king()]
    for card in ("Knight", "Giant", "Skeletons", "Skeletons"):
        x, born, wrong = random.integers(3000, 4000), random.integers(10), random.integers(5, 50, 5)
        recorded.append(unit(card, x=x, alive=range(born, 35), state=lambda t, b=born: 4 if t < b + 5 else 1))
        values = {"x": (x, x + 600), "hp": (1000, 1), "target": (-1, 0), "path_n": (0, 3)}
        given = {
            k: lambda t, v=v, at=at: v[int(t >= at)]
            for (k, v), at in zip(values.items(), wrong, strict=False)
        }
        engine.append(unit(card, alive=range(born, 10 + wrong[-1]), **given))
    return table(recorded, TICKS), table([*engine, unit("Prince", alive=range(20, 30))], TICKS)


def battle_of(truth, engine, until=TICKS[-1], failure=None):
    recorded = int((~truth.is_tower[truth.entity]).sum())
    if until is None:
        return Battle(name="", status="unplayed", unit_ticks_unplayed=recorded, ticks_unplayed=TICKS[-1])
    paired = Paired.of(Script(source_format="test"), truth.until(until), engine.until(until))
    result = score_counts(paired, [], None, failure=failure)
    left = recorded - result.counts["life"].no_towers["recorded"]
    return Battle(**structs.asdict(result), name="", status="prefix", until=until, unit_ticks_unplayed=left)


def with_column(engine, name, rows, value):
    columns = {**engine.columns, name: np.where(rows, value, engine[name])}
    return Table.build(engine.ticks, engine.entities, engine.entity, engine.frame, columns)


def some_units(random, engine):
    return (random.random(len(engine.entities)) < random.choice([0.3, 0.7, 1]))[engine.entity]


def drop_column(random, truth, engine):
    name = random.choice(["hp", "target", "path_n", "state"])
    return battle_of(truth, with_column(engine, name, some_units(random, engine), ABSENT))


def feign_deploying(random, truth, engine):
    return battle_of(truth, with_column(engine, "state", some_units(random, engine), game.DEPLOYING))


def drop_rows(random, truth, engine):
    """Only rows that stand for a recorded one: dropping a unit that the game never had is a real mend."""
    paired = Paired.of(Script(source_format="test"), truth, engine)
    real = np.isin(np.arange(len(engine)), paired.life.mate) & np.isin(
        np.arange(len(engine)), paired.tick.mate
    )
    chosen = [some_units(random, engine), random.random(len(engine)) < 0.3, engine["hp"] == 1][
        random.integers(3)
    ]
    return battle_of(truth, engine.select(~(real & chosen)))


def fail(random, truth, engine):
    tick = int(random.integers(35))
    return battle_of(truth, engine.select(engine.frame < tick), failure=Breakdown(tick, "crash"))


def stop_early(random, truth, engine):
    return battle_of(truth, engine, until=int(random.integers(34)))


def drop_battle(random, truth, engine):
    return battle_of(truth, engine, until=None)


def stated(battles, pairing):
    parts = ([battle for battle in battles if battle.scored == wanted] for wanted in (True, False))
    group = Population("client", None, "", *parts)
    fractions = {column.title: column.fraction(group.total(pairing)) for column in COLUMNS}
    figures = {title: Fraction(part, whole) for title, (part, whole) in fractions.items() if whole}
    figures["one-sided"] = -figures.get("one-sided", 0)  # the one column in which less is better
    return figures, group.coverage(pairing)


@pytest.mark.parametrize(
    ("drop", "falls"),
    [
        (drop_column, None),
        (feign_deploying, None),
        (drop_rows, "paired"),
        (fail, "covered"),
        (stop_early, "covered"),
        (drop_battle, "covered"),
    ],
)
def test_no_figure_rises_unless_its_coverage_falls(drop, falls):
    rose = 0
    for seed in range(25):
        random = np.random.default_rng(seed)
        tables = [random_battle(random) for _ in range(2)]
        whole = [battle_of(*pair) for pair in tables]
        thinned = [drop(random, *tables[0]), drop(random, *tables[1]) if seed % 2 else whole[1]]
        for pairing in PAIRINGS:
            (before, full), (after, less) = stated(whole, pairing), stated(thinned, pairing)
            assert less.recorded == full.recorded
            if less.covered and (risen := [title for title in after if after[title] > before[title]]):
                rose += 1
                assert falls and getattr(less, falls) < getattr(full, falls), (seed, pairing, risen)
    assert bool(rose) == bool(falls)  # so each of these ways does raise a figure, and the test can fail
