"""Noise is read from a recording's positions alone."""

from dataclasses import replace

import numpy as np
import pytest

from parity.model.errors import RecordingError
from parity.model.noise import position_noise
from parity.model.script import Script
from tests.fixtures.captured import at, split  # noqa: F401
from tests.small import life, scored, tick, unit

RNG = np.random.default_rng


def moved(source, change):
    return replace(
        source, columns={**source.columns, **{a: change(source[a]).round().astype(np.int32) for a in "xy"}}
    )


@pytest.fixture(scope="module")
def crowd():
    plays = [
        at("SkeletonArmy", 3500, 13500, 5),
        at("Giant", 3500, 18500, 5, 1),
        at("Barbarians", 4500, 19500, 20, 1),
    ]
    return Script(source_format="test", plays=plays)


@pytest.mark.parametrize("every", [1, 3, 10])
def test_a_jostling_crowd_is_not_noisy_however_seldom_it_is_seen(engine, crowd, every):
    assert position_noise(engine.play(crowd, {}, np.arange(30, 300, every)).table) == 0


@pytest.mark.parametrize(
    ("change", "deviation"),
    [
        (lambda v: v + RNG(v[0]).normal(0, 100, len(v)), 100),
        (lambda v: v + RNG(v[0]).uniform(-100, 100, len(v)), 58),
        (lambda v: (v / 31.25).round() * 31.25, 9),
    ],
    ids=["normal", "even", "rounded to pixels"],
)
def test_noise_is_measured(engine, crowd, change, deviation):
    clean = engine.play(crowd, {}, np.arange(300)).table
    assert position_noise(moved(clean, change)) == pytest.approx(deviation, rel=0.25)


def jittering(x, **values):
    errors = RNG(x).normal(0, 50, (2, 100)).round()
    return unit(x=lambda t: x + errors[0, t], y=lambda t: 8000 + 60 * t + errors[1, t], **values)


def test_noise_swaps_no_neighbours_and_hides_no_larger_error():
    recorded = [jittering(3500, hp=900), jittering(3540, hp=800)]
    right = scored(recorded, [unit(x=3500, hp=900), unit(x=3540, hp=800)])
    assert (right.first_difference, life(right)["agree"], life(right)["exact"]) == (None, 200, 0)
    astray = scored(recorded, [unit(x=3500, hp=900), unit(x=lambda t: 3540 + 700 * (t >= 60), hp=800)])
    assert (astray.first_difference.tick, tick(astray)["hp_exact"], tick(astray)["agree"]) == (60, 200, 160)


def test_the_engines_own_jitter_is_no_noise():
    assert scored([unit()], [jittering(3500)]).first_difference.tick == 0


def test_a_noisy_capture_is_refused_by_name(split):  # noqa: F811
    def shaken(state):
        for entity in state["entities"]:
            entity["x"] += int(RNG(state["tick"]).normal(0, 50)) * (entity["card_id"] > 0)
            entity["y"] += int(RNG(state["tick"] + 999).normal(0, 50)) * (entity["card_id"] > 0)

    with pytest.raises(RecordingError, match="positions are noisy"):
        split([at("Knight", tick=20)], edit=shaken, ticks=150)
