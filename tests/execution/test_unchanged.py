"""A battle is not played again where that is sure to give the same result, and always is otherwise."""

import json
import zlib

import msgspec
import pytest

from parity import api
from parity.engines import protocol
from parity.engines.client import Engine, play_request
from parity.engines.royalesim.worker import frames
from parity.engines.royalesim.worker.adapter import RoyaleSim
from parity.execution.options import parse_settings
from parity.model.errors import EngineError
from parity.storage import own_code
from parity.storage.files import write_atomic
from parity.synthetic.recorder import Recipe, record
from tests.known import FAULTS

LATE = {"match.OVERTIME_S": 77}  # no short battle gets that far
SLOW = {"time.SPEED_TO_SUBTILES_PER_TICK": 15}


@pytest.fixture
def before(here, engine, cards, request):
    """A run of two battles that no other test has played."""
    for number in range(2):
        recipe = Recipe(seed=zlib.crc32(request.node.name.encode()), number=number, ticks=300)
        for name, data in record(engine, cards, recipe)[1].items():
            write_atomic(here / "recordings" / name, data)
    return api.run()


@pytest.fixture
def asked(before, monkeypatch):
    """The requests that the engine gets after that run."""
    ops, ask = [], Engine._ask
    monkeypatch.setattr(Engine, "_ask", lambda self, op, *rest: ops.append(op) or ask(self, op, *rest))
    return ops


def contents(result):
    return {p.relative_to(result.folder): p.read_bytes() for p in result.folder.rglob("*.*")}


@pytest.mark.parametrize(("settings", "unchanged"), [(LATE, 2), (SLOW, 0)])
def test_other_settings_give_the_bytes_of_a_cold_run(asked, settings, unchanged):
    warm = api.run(settings=settings, out="warm")
    assert (warm.from_cache, asked.count("repeat"), asked.count("play")) == (unchanged, 2, 2 - unchanged)
    asked.clear()
    assert contents(warm) == contents(api.run(settings=settings, out="cold", cache=False))
    assert (asked.count("repeat"), asked.count("play")) == (0, 2)


def test_a_rebuild_that_changes_nothing_plays_nothing(before, asked, monkeypatch):
    monkeypatch.setattr(Engine, "fingerprint", "rebuilt")
    after = api.run()
    assert (after.from_cache, after.run.battles) == (2, before.run.battles)
    assert after.run.signature.engine_build == "rebuilt"
    assert (api.run().from_cache, asked.count("repeat"), asked.count("play")) == (2, 2, 0)


def test_check_takes_no_result_that_only_followed_a_trail(asked, monkeypatch):
    """Here the trail misses a change, as it would one that shows only between its frames."""
    api.update_baseline()
    monkeypatch.setattr(Engine, "repeats", lambda *_: "same")
    assert (api.run(settings=SLOW).from_cache, asked.count("play")) == (2, 0)
    assert not api.check(settings=SLOW).passed
    assert api.check(settings=SLOW).from_cache == 2


def test_other_rows_under_an_equal_hash_have_every_battle_played(asked, monkeypatch):
    answers = iter(["same", "other rows"])
    monkeypatch.setattr(Engine, "repeats", lambda *_: next(answers))
    assert (api.run(settings=LATE).from_cache, asked.count("play")) == (0, 2)


def test_a_failure_on_the_trail_has_the_battle_played(asked, monkeypatch):
    def crash(*_):
        raise EngineError("the engine died")

    monkeypatch.setattr(Engine, "repeats", crash)
    assert (api.run(settings=LATE).from_cache, asked.count("play")) == (0, 2)


@pytest.mark.parametrize(
    ("file", "played"), [("reports/viewer/templates/viewer.css", 0), ("scoring/metrics.py", 2)]
)
def test_an_edit_of_our_code_repeats_only_the_work_that_it_can_change(
    before, asked, monkeypatch, request, file, played
):
    files = own_code._files()
    monkeypatch.setattr(own_code, "_files", lambda: files | {file: "edited"})
    own_code.code_digest.cache_clear()
    request.addfinalizer(own_code.code_digest.cache_clear)
    assert file in files and api.run().run.battles == before.run.battles
    assert (asked.count("play"), asked.count("repeat")) == (played, 0)


def test_no_planted_fault_follows_the_real_battles_trail(engine, real_fixture):
    script, ticks = real_fixture.script, real_fixture.truth.ticks
    request, trail = play_request(script, ticks), engine.play(script, {}, ticks).trail
    assert engine.repeats(request, LATE, trail) == "same"
    found = {fault.set: engine.repeats(request, parse_settings([fault.set]), trail) for fault in FAULTS}
    assert [fault for fault, answer in found.items() if answer == "same"] == []


class Misreports:
    """A battle whose rows show the newest unit with other hp for one frame, which its hash does not see."""

    def __init__(self, battle, tick):
        self._battle, self._tick = battle, tick

    def __getattr__(self, name):
        return getattr(self._battle, name)

    def state_json(self):
        state = self._battle.state_json()
        if json.loads(state)["tick"] != self._tick:
            return state
        newest = json.loads(state)["entities"][-1]
        return state.replace(b",%d,%d," % tuple(newest[7:9]), b",1,1,")


def test_a_units_first_rows_are_compared_whatever_the_hash_says(real_fixture):
    adapter, ticks = RoyaleSim(), real_fixture.truth.ticks[:400]
    request = msgspec.to_builtins(play_request(real_fixture.script, ticks))
    trail = protocol.decode(adapter.play(request) + b"\n", protocol.Reply).trail
    game, birth = adapter.game(request), next(tick for tick in request["ticks"] if tick >= 272)
    assert request["ticks"].index(birth) % frames.ROWS_EVERY
    game.battle = Misreports(game.battle, birth)
    assert adapter.repeat({**request, "trail": trail}) == {"found": "other rows"}
