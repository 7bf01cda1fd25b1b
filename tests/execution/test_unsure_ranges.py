"""A run takes a battle with a Silo for whole, and ends up with the range that `build` finds by playing it."""

import numpy as np
import pytest
from msgspec.structs import replace

from parity import api
from parity.engines.client import Engine
from parity.fixtures.builder import Fixture
from parity.model.script import Play, Script
from tests.small import write_tables

SILO = Play(tick=420, side=0, card="GoblinRocketSilo", x=8500, y=9500, laid=True)
KNIGHT = Play(tick=460, side=0, card="Knight", x=3500, y=12500)


def write_battle(engine, folder, y):
    """A Knight is laid while the Silo builds up. Beyond the river, that takes an edit."""
    script = Script(source_format="test", plays=[SILO, KNIGHT])
    truth = engine.play(script, {}, np.arange(520)).table
    truth["y"][truth.rows_of([entity.card for entity in truth.entities].index("Knight"))] += y - KNIGHT.y
    write_tables(folder, Fixture(replace(script, plays=[SILO, replace(KNIGHT, y=y)]), truth))


@pytest.fixture
def requests(monkeypatch):
    seen, ask = [], Engine._ask

    def noting(self, op, request, *rest):
        seen.append(op + " at a glance" * request.get("hopeful", False))
        return ask(self, op, request, *rest)

    monkeypatch.setattr(Engine, "_ask", noting)
    return seen


def test_a_battle_whose_plays_are_all_taken_is_played_once(here, engine, requests):
    write_battle(engine, here / "recordings" / "near", 12500)
    requests.clear()
    assert api.run().run.battles[0].status == "whole"
    assert [op for op in requests if op.startswith(("limit", "play"))] == ["limit at a glance", "play"]


@pytest.mark.parametrize(
    ("y", "options"), [(20500, {}), (21500, {"cache": False}), (22500, {"whole_only": True})]
)
def test_a_play_that_cannot_be_laid_ends_the_prefix_as_in_build(here, engine, y, options):
    write_battle(engine, here / "recordings" / "far", y)
    first, again = (api.run(**options).run.battles[0] for _ in range(2))
    built = api.build(**options)[0]
    assert first == again and (first.status, first.until, first.reason) == (
        built.status,
        built.until,
        built.reason,
    )
    assert "Silo" in first.reason and first.until == (None if "whole_only" in options else 459)
    assert not any(play.refused for play in first.plays)


def test_the_attempt_that_is_dropped_does_not_count_as_from_the_cache(here, engine):
    write_battle(engine, here / "recordings" / "far", 23500)
    assert api.run().from_cache == 0
    assert api.run(settings={"match.OVERTIME_S": 77}).from_cache == 1
