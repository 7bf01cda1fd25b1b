"""A capture's steering, whole routes and shots reach its fixture."""

import gzip
import json
from dataclasses import replace

import numpy as np
import pytest

from parity.fixtures import store
from parity.fixtures.builder import build
from parity.model import game
from parity.model.inner import CELLS, RouteLog
from parity.model.row_columns import STEERING
from parity.model.script import Script
from parity.recordings import sources
from parity.synthetic import writers
from parity.synthetic.capture_faults import real_objects
from tests.fixtures.captured import at
from tests.small import write_lines

TICKS = np.arange(160)
SCRIPT = Script(
    source_format="test", plays=[at("Musketeer", 6500, 13500, 20), at("Giant", 3500, 18500, 20, 1)]
)


@pytest.fixture(scope="module")
def played(engine, cards):
    played = engine.play(SCRIPT, {}, TICKS, recorder=True)
    return replace(played, effects=real_objects(SCRIPT, played, cards))


@pytest.fixture
def captured(played, cards, tmp_path):
    def read(edit=lambda line: None):
        name, data = next(iter(writers.capture("c", SCRIPT, played, TICKS, cards).items()))
        lines = list(map(json.loads, gzip.decompress(data).splitlines()))
        for line in lines:
            edit(line)
        return build(sources.read(sources.find([write_lines(tmp_path / name, lines)])[0])[0], cards)

    return read


def turn(line):
    state = line.get("state", {})
    for thing in (*line.get("towers", ()), *state.get("entities", ()), *state.get("effects", ())):
        for key, value in thing.items():
            if "direction" in key:
                thing[key] = -value
            elif key == "path_nodes":
                thing[key] = [CELLS - 1 - node for node in value]
            elif key.removeprefix("projectile_") in ("x", "x2", "y", "y2"):
                thing[key] = (game.WIDTH if "x" in key else game.HEIGHT) - value


def test_they_are_read_as_the_engine_had_them_whichever_way_up(captured, played):
    fixture = captured()
    assert fixture.truth.digest(STEERING) == played.table.with_entities(fixture.truth.entities).digest(
        STEERING
    )
    assert fixture.truth["heading_y"].max() > 0 and {s.card for s in fixture.inner.shots} == {
        "Musketeer",
        None,
    }
    assert fixture.inner.routes and all(route.nodes[::-1] in played.plans for route in fixture.inner.routes)
    turned = captured(turn)
    assert turned.inner == fixture.inner and turned.truth.digest(STEERING) == fixture.truth.digest(STEERING)


def test_they_are_stored_with_the_fixture(captured, cards, tmp_path):
    fixture, folder = captured(), tmp_path / "fixture"
    pin, _ = store.save(folder, fixture, cards, "c", tmp_path / "c", "", 0)
    assert store.read_packed(folder, pin).open(with_inner=True).inner == fixture.inner


def test_a_route_is_kept_once_as_it_is_walked_and_not_where_it_is_misread():
    log = RouteLog()
    for tick, nodes in enumerate([[4, 3, 2, 1], [4, 3, 2], [4, 7, 2], [4, 2, 2], [4, 10**30, 2], [4, 2]]):
        log.note("unit", tick, nodes)
    assert [(r.first_tick, r.last_tick, r.nodes) for r in log.routes] == [
        (0, 1, [1, 2, 3, 4]),
        (2, 2, [2, 7, 4]),
    ]
