"""What is not scored is put right too, so that a mistake leaves no wake."""

import json

import msgspec
import numpy as np
import pytest

from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.diagnosis.replay.inner_state import InnerState
from parity.diagnosis.replay.slips import boards_of
from parity.engines.protocol import Correction, Reply, Row
from parity.engines.royalesim.boards import BoardReader
from parity.engines.royalesim.worker.adapter import RoyaleSim
from parity.engines.royalesim.worker.snapshot import editing
from parity.engines.royalesim.worker.steering import offset_behind
from parity.engines.session import Session
from parity.hits.arming import arms_of
from parity.model.inner import Inner, Route, SeenShot
from parity.model.row_columns import STEERING
from parity.model.table import Table
from parity.scoring.score import Paired, play_row
from tests.diagnosis.test_corrected_replay import battle
from tests.small import table, unit

TICKS = np.arange(420)
SIEGE = battle((10, 0, "Giant", 3500, 14500))
CHARGE = battle((10, 0, "Prince", 3500, 13500))


def recorded(engine, script, timers):
    truth = engine.play(script, {}, TICKS).table
    if not timers:
        return truth
    match = RoyaleSim().match({"settings": {}, **msgspec.to_builtins(script.setup())})
    found = {}
    for tick in TICKS.tolist():
        match.run_to(tick)
        units = json.loads(match.game.battle.save())["ents"]
        for at, *values in zip(units["pos"], units["attack_ms"], units["attack_load_ms"], strict=True):
            found[tick, at["x"] // 18, at["y"] // 18] = values
    progress, load = np.array([found[row] for row in zip(truth.frame, truth["x"], truth["y"], strict=True)]).T
    columns = {**truth.columns, "attack_progress": progress, "attack_load": load}
    return Table(truth.ticks, truth.entities, truth.entity, truth.frame, columns)


class Meddled(Session):
    """A right engine, one of whose units is changed once behind the replay's back."""

    def __init__(self, engine, script, tick, card, change):
        super().__init__(engine, script, {})
        self.can_save, self._meddling, self._board = False, (tick, card, change), []

    def advance(self, corrections, ticks, keep=False):
        tick, card, change = self._meddling
        if self.tick == tick:
            row = next(row for row in self._board if row.card == card)
            corrections = [*corrections, Correction(row.id, **change)]
        frames = super().advance(corrections, ticks, keep)
        self._board = frames[-1].entities
        return frames


@pytest.mark.parametrize(("timers", "least", "most"), [(True, 2, 2), (False, 6, 20)])
def test_a_shifted_timer_mistimes_one_hit_where_the_recording_holds_timers(engine, timers, least, most):
    truth = recorded(engine, SIEGE, timers)
    session = Meddled(engine, SIEGE, 260, "Giant", {"attack_progress": 100, "attack_load": 0})
    corrected = corrected_replay(session, SIEGE, truth)
    assert {slip.kind for slip in corrected.slips} == {"hp"} and least <= len(corrected.slips) <= most
    assert [*corrected.retimed.values()] == [[corrected.slips[1].frame]] * timers


@pytest.mark.parametrize("timers", [True, False])
def test_a_unit_that_is_put_back_into_its_fight_hits_on_time_where_the_recording_holds_timers(engine, timers):
    truth = recorded(engine, SIEGE, timers)
    away = {"x": 3500, "y": 19000, "attack_progress": 0, "attack_load": 0}
    slips = corrected_replay(Meddled(engine, SIEGE, 260, "Giant", away), SIEGE, truth).slips
    assert slips[0].frame == 261 and any(slip.kind == "hp" for slip in slips) != timers


def test_an_engine_that_does_not_say_that_it_sets_them_is_sent_no_timers_and_no_routes(engine):
    truth = recorded(engine, SIEGE, True)
    session = Session(engine, SIEGE, {"time.SPEED_TO_SUBTILES_PER_TICK": 22})
    session.sets = []
    corrected = corrected_replay(session, SIEGE, truth)
    sent = [correction for step in session.steps for correction in step.corrections]
    assert sent and not corrected.timers_set and all(c.nodes is c.attack_load is None for c in sent)


@pytest.mark.parametrize(
    ("settings", "sets"),
    [
        ({}, ["timers", "nodes", "units"]),
        ({"pathfinding.PATH_SEARCH": "trace_fitted_astar"}, ["timers", "units"]),
        ({"pathfinding.ALGORITHM": "weighted_grid_astar_community"}, ["timers", "units"]),
    ],
)
def test_royalesim_takes_routes_only_under_the_path_model_of_the_game(engine, settings, sets):
    assert set(engine.start(SIEGE, settings).sets) & {"timers", "nodes", "units"} == set(sets)


@pytest.mark.parametrize(("nodes", "route"), [([], (0, -1, -1)), ([1100, 1135, 1698], (3, 1100, 1698))])
def test_royalesim_shows_the_route_that_it_was_given(engine, nodes, route):
    engine.start(SIEGE, {})
    giant = engine.advance([], [60]).frames[0].entities[-1]
    after = engine.advance([Correction(giant.id, nodes=nodes)], [60]).frames[0].entities[-1]
    assert giant.path_n > 3 and (after.path_n, after.route, after.goal) == route


@pytest.mark.parametrize("held", [True, False])
def test_a_unit_that_slips_gets_the_steering_that_the_recording_holds(engine, held):
    truth = engine.play(SIEGE, {}, TICKS[:100], recorder=True).table
    session = Meddled(engine, SIEGE, 60, "Giant", {"contact": 190, "x": 3700, "y": 15900})
    slips = corrected_replay(session, SIEGE, truth if held else truth.without(STEERING)).slips
    assert ({slip.frame for slip in slips} == {61}) == held


def test_a_whole_route_is_taken_from_the_recording_and_guessed_only_without_it():
    truth = table([unit(path_n=4, route=100, goal=208)], range(10))
    boards, other = boards_of(truth), Row(1, 0, "Knight", 0, 0)
    held = [Route(0, 9, [64, 100, 137, 173, 208]), Route(20, 29, [100, 135, 171, 208])]
    assert InnerState(boards, truth, held).route(5, boards[5][0], other) == [100, 137, 173, 208]
    assert InnerState(boards, truth).route(5, boards[5][0], other) == [100, 136, 172, 208]


def test_a_hit_that_the_engine_lacks_is_laid_on_the_card_whose_shot_the_recording_shows(engine, cards):
    script = battle(
        (10, 1, "Giant", 3500, 14500), (10, 0, "SpearGoblins", 6500, 11500), (17, 0, "GoblinGang", 500, 9500)
    )
    script = msgspec.structs.replace(script, arms=arms_of(cards, script))
    played = engine.play(script, {}, TICKS[:100], recorder=True)
    truth = played.table
    giant = truth.entity == [entity.card for entity in truth.entities].index("Giant")
    hp = truth["hp"][giant]
    quiet = next(k for k in range(70, 85) if hp[k - 2] == hp[k + 1])
    tick = int(truth.frame[giant][quiet])
    columns = {**truth.columns, "hp": truth["hp"] - 81 * (giant & (truth.frame >= tick))}
    truth = Table(truth.ticks, truth.entities, truth.entity, truth.frame, columns)

    def culprit(card):
        shot = SeenShot(tick - 1, 0, card, int(truth["x"][giant][quiet]), int(truth["y"][giant][quiet]))
        corrected = corrected_replay(
            Session(engine, script, {}), script, truth, tick, inner=Inner(shots=[shot])
        )
        return Diagnosis(corrected, script, truth, list(map(play_row, script.plays)), free).mistakes()[0].card

    free = Paired.of(script, truth, played.table).life
    assert [culprit(card) for card in ("SpearGoblins", "GoblinGang")] == ["SpearGoblins", "GoblinGang"]


def test_a_late_hit_is_still_read_as_late_where_timers_are_set(engine, cards):
    truth, script = (
        recorded(engine, CHARGE, True),
        msgspec.structs.replace(CHARGE, arms=arms_of(cards, CHARGE)),
    )
    session = Session(engine, script, {"charge.CHARGED_HIT_TIMING": "after_load_time_windup"})
    corrected = corrected_replay(session, script, truth)
    found = Diagnosis(corrected, script, truth, list(map(play_row, script.plays, session.plays))).mistakes()
    late = [(m.on, m.card, m.summary) for m in found]
    assert late == [(tower, "Prince", "lands hits late") for tower in ("PrincessTower", "KingTower")]


@pytest.mark.parametrize(("routes", "least", "most"), [(True, 1, 2), (False, 20, 1000)])
def test_a_wrong_route_is_walked_for_one_step_where_the_recording_holds_routes(engine, routes, least, most):
    truth = recorded(engine, SIEGE, False)
    goal = int(truth["goal"][(truth.frame == 60) & (truth["path_n"] > 0)][0])
    columns = {name: v for name, v in truth.columns.items() if routes or name not in ("route", "goal")}
    truth = Table(truth.ticks, truth.entities, truth.entity, truth.frame, columns)
    session = Meddled(engine, SIEGE, 60, "Giant", {"nodes": [29 * 36 + 20, goal]})
    corrected = corrected_replay(session, SIEGE, truth)
    assert least <= len({slip.frame for slip in corrected.slips}) <= most
    assert [*corrected.rerouted.values()] == [[61]] * routes


@pytest.mark.parametrize(
    ("path_n", "route", "goal", "nodes"),
    [(0, -1, -1, []), (1, 7, 7, [7]), (2, -1, 7, None), (2, 7, 8_000_000, None), (10**9, 7, 8, None)],
)
def test_only_a_route_inside_the_arena_is_set(path_n, route, goal, nodes):
    truth = table([unit("Knight", path_n=path_n, route=route, goal=goal)], range(3))
    boards, astray = boards_of(truth), Row(0, 0, "Knight", 0, 0, path_n=1, route=0, goal=0)
    assert InnerState(boards, truth).route(0, boards[0][0], astray) == nodes


def test_a_route_is_read_from_the_nodes_that_the_unit_goes_on_to_and_is_set_only_now_and_then():
    def node(row, column):
        return row * 36 + column

    left = [6, 6, 5, 3, 7] + [7] * 25  # a node passes in a missed frame, and then it plans anew
    nodes = [node(10, 4), node(10, 4), node(11, 7), node(13, 9)] + [node(1, 1)] * 26
    truth = table([unit("Knight")], range(30))
    columns = {"path_n": np.array(left), "route": np.array(nodes), "goal": np.full(30, node(15, 9))}
    truth = Table(truth.ticks, truth.entities, truth.entity, truth.frame, truth.columns | columns)
    boards = boards_of(truth)
    inner, astray = InnerState(boards, truth), Row(0, 0, "Knight", 0, 0, path_n=1, route=0, goal=0)
    routes = [inner.route(frame, board[0], astray) for frame, board in enumerate(boards)]
    assert routes[0] == [node(10, 4), node(11, 7), node(12, 8), node(13, 9), node(14, 9), node(15, 9)]
    assert [frame for frame, route in enumerate(routes) if route] == [0, 20]


def test_a_unit_that_swerved_to_the_wrong_side_steps_right_once_its_place_is():
    script = battle((10, 0, "Cannon", 3500, 12500), (10, 0, "Knight", 3500, 9500))
    right, swerving = RoyaleSim(), RoyaleSim()

    def knight(adapter, tick, corrections=()):
        reply = adapter.advance({"corrections": list(corrections), "ticks": [tick]})
        (frame,) = reader.frames(msgspec.json.decode(reply, type=Reply).native, [tick])
        return next({"id": row.id, "x": row.x, "y": row.y} for row in frame.entities if row.card == "Knight")

    for adapter in (right, swerving):
        started = adapter.start({"settings": {}, **msgspec.to_builtins(script.setup())})
    reader = BoardReader(msgspec.json.encode(started["native"]))
    tick = next(t for t in range(11, 200) if knight(right, t) and right.game({}).battle.debug_contact()[0][1])
    knight(swerving, tick)
    with editing(swerving.game({}).battle) as snapshot:
        snapshot._units["avoid_offset"] = [-offset for offset in snapshot._units["avoid_offset"]]
    place = knight(right, tick + 1)
    assert knight(swerving, tick + 1) != place
    assert knight(swerving, tick + 4, [place]) == knight(right, tick + 4)


@pytest.mark.parametrize("miss", [1 + 1j, 60j, 300, -20j])
def test_a_step_that_missed_in_another_way_says_nothing_of_steering(miss):
    assert offset_behind(miss, 60j, 0) is None


def test_a_decay_that_began_a_tick_late_is_one_mistake_and_falls_back_into_step(engine):
    script = battle((10, 0, "Cannon", 3500, 12500))
    truth = engine.play(script, {}, TICKS).table
    corrected = corrected_replay(Session(engine, battle((11, 0, "Cannon", 3500, 12500)), {}), script, truth)
    assert len(Diagnosis(corrected, script, truth, []).mistakes()) == 1 and 1 < len(corrected.slips) < 10
