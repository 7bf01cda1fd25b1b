"""A slip is a consequence only where something left uncorrected can produce it."""

import pytest

from parity.diagnosis.faults.grouping import group_slips
from parity.diagnosis.replay.slips import Corrected, Slip, boards_of
from parity.engines.protocol import Row, Shot
from parity.model import game
from parity.model.table import OUTSIDER
from tests.small import table, unit

ATTACKS = {"state": game.ATTACKING, "y": 9000}


class Replay:
    """A recording, and slips that are each given by what the engine's unit has otherwise."""

    def __init__(self, *units):
        self.truth = table(units, range(200))
        self.corrected = Corrected(boards_of(self.truth))

    def __getitem__(self, name):
        return next(k for k, entity in enumerate(self.truth.entities) if (entity.unit or entity.card) == name)

    def slip(self, tick, kind, name, shot=None, aim=None, **engine):
        entity = self[name] if isinstance(name, str) else name
        boards, made = self.corrected.boards, self.truth.entities[entity]
        seen = boards[tick].get(entity) or boards[tick - 1][entity]
        values = {field: getattr(seen, field) for field in ("x", "y", "hp", "target", "path_n", "state")}
        values["x"] += 20 * (kind in ("position", "birth"))
        row = Row(id=entity, side=made.side, card=made.card, unit=made.unit, **values | engine)
        shots = [Shot(1 - made.side, row.x, row.y, shot, entity)] if shot else []
        played = None if kind in ("missing", "killed") else row
        target = row.target if aim is None else aim
        self.corrected.slips.append(Slip(tick, kind, entity, boards[tick].get(entity), played, target, shots))

    def late_hit(self, tick, lag, name, **more):
        self.slip(tick, "hp", name, hp=1100, **more)
        self.slip(tick + lag, "hp", name, hp=900, **more)

    def spans(self):
        return [(g.slips[0].frame, g.slips[-1].frame) for g in group_slips(self.corrected, self.truth)]


@pytest.fixture
def fight():
    """A Musketeer attacks a Giant, which stands beside a Knight."""
    return Replay(
        unit("Giant", **ATTACKS),
        unit("Knight", x=4500, **ATTACKS),
        unit("Musketeer", side=1, x=9000, target=0, **ATTACKS),
    )


@pytest.mark.parametrize(
    ("kind", "tick", "mistakes"), [("position", 11, 1), ("position", 14, 2), ("hp", 11, 2)]
)
def test_only_a_misplaced_body_explains_a_push(fight, kind, tick, mistakes):
    fight.slip(10, kind, "Giant", hp=900 if kind == "hp" else 1000)
    fight.slip(tick, "position", "Knight")
    assert len(fight.spans()) == mistakes


@pytest.mark.parametrize(("stun", "mistakes"), [(0, 2), (10, 1)])
def test_a_wrong_hit_explains_a_step_only_if_it_hinders(stun, mistakes):
    walk = Replay(unit("Knight"))
    walk.slip(10, "hp", "Knight", hp=900)
    walk.slip(15, "position", "Knight", stun=stun)
    assert len(walk.spans()) == mistakes


@pytest.mark.parametrize(("aim", "mistakes"), [(None, 2), (-1, 1)])
def test_a_timer_does_not_move_a_unit_that_keeps_its_target(fight, aim, mistakes):
    fight.slip(10, "target", "Musketeer", target=-1)
    fight.slip(100, "position", "Musketeer", aim=aim, state=game.WALKING)
    assert len(fight.spans()) == mistakes


@pytest.mark.parametrize(
    ("kind", "state", "mistakes"),
    [("position", game.WALKING, 1), ("position", game.ATTACKING, 2), ("path_n", game.ATTACKING, 2)],
)
def test_a_late_arrival_explains_late_hits_and_a_push_or_a_route_does_not(fight, kind, state, mistakes):
    fight.slip(10, kind, "Musketeer", state=state)
    fight.late_hit(40, 2, "Giant")
    assert len(fight.spans()) == mistakes


def test_a_hit_by_one_that_aims_at_the_victim_in_the_engine_alone_follows_from_that_aim(fight):
    fight.slip(10, "target", "Musketeer", target=fight["Knight"])
    fight.slip(30, "hp", "Knight", hp=800)
    assert fight.spans() == [(10, 10)]


@pytest.mark.parametrize(("lags", "mistakes"), [((3, 4, 2, 3), 1), ((3, 4, 5), 2)])
def test_a_shot_may_fly_a_tick_more_or_less_but_a_growing_lag_is_a_new_mistake(fight, lags, mistakes):
    fight.slip(10, "target", "Musketeer", target=-1)
    for k, lag in enumerate(lags):
        fight.late_hit(30 + 20 * k, lag, "Giant", shot="Musketeer")
    assert len(fight.spans()) == mistakes


@pytest.mark.parametrize(("shifted", "spans"), [(True, [(10, 10)]), (False, [(30, 150)])])
def test_late_shots_stay_a_mistake_unless_a_timer_is_to_blame(fight, shifted, spans):
    if shifted:
        fight.slip(10, "hp", "Musketeer", hp=900)
        fight.slip(10, "target", "Musketeer", target=-1)
    for tick in range(30, 180, 30):
        fight.late_hit(tick, 2, "Giant", shot="Musketeer")
    assert fight.spans() == spans


def test_a_late_hit_on_a_building_is_paired_through_its_decay():
    siege = Replay(unit("Cannon", kind="building", y=9000))
    siege.slip(10, "hp", "Cannon", hp=1109)
    siege.slip(12, "hp", "Cannon", hp=892)
    assert siege.spans() == [(10, 10)]


def test_those_that_still_aim_at_a_spared_unit_make_no_mistake_of_their_own():
    kill = Replay(
        unit("Giant", alive=range(50), y=9000),
        unit("Musketeer", side=1, x=9000, target=lambda tick: 0 if tick < 50 else -1, **ATTACKS),
    )
    kill.slip(50, "spared", "Giant")
    kill.slip(50, "target", "Musketeer", target=kill["Giant"], aim=OUTSIDER)
    assert kill.spans() == [(50, 50)]


@pytest.mark.parametrize(("newborn", "mistakes"), [("Golemite", 1), ("Golem", 2)])
def test_a_death_explains_the_birth_of_its_spawn_and_not_of_a_sibling(newborn, mistakes):
    family = Replay(
        unit("Golem", unit="Golem", alive=range(50)), unit("Golem", unit=newborn, alive=range(55, 200))
    )
    family.slip(50, "spared", 0)
    family.slip(55, "birth", 1)
    assert len(family.spans()) == mistakes


def test_units_that_keep_being_misplaced_are_one_mistake():
    births = range(10, 130, 10)
    yard = Replay(*(unit("Graveyard", alive=range(tick, 200)) for tick in births))
    for entity, tick in enumerate(births):
        yard.slip(tick, "birth", entity)
    assert yard.spans() == [(10, 120)]


def test_a_late_unit_is_a_mistake_until_it_comes_and_its_late_end_follows_from_that():
    brief = Replay(unit("Present", alive=range(10, 150)))
    brief.slip(10, "missing", "Present")
    brief.slip(14, "birth", "Present")
    brief.slip(150, "spared", "Present")
    assert brief.spans() == [(10, 14)]


@pytest.mark.parametrize(("late_hit", "mistakes"), [(False, 2), (True, 1)])
def test_a_timer_explains_another_wrong_target_only_once_a_hit_has_shown_it(fight, late_hit, mistakes):
    fight.slip(10, "target", "Musketeer", target=-1)
    if late_hit:
        fight.late_hit(30, 2, "Giant")
    fight.slip(60, "target", "Musketeer", target=-1)
    assert len(fight.spans()) == mistakes


def test_one_late_attacker_does_not_put_another_out_of_step():
    siege = Replay(
        unit("Giant", **ATTACKS),
        unit("Knight", side=1, x=9000, target=0, alive=range(40), **ATTACKS),
        unit("Musketeer", side=1, x=13000, target=0, **ATTACKS),
    )
    siege.slip(10, "target", "Knight", target=-1)
    siege.late_hit(30, 2, "Giant")
    siege.late_hit(120, 2, "Giant")
    assert siege.spans() == [(10, 10), (120, 120)]


def test_setting_off_while_the_recorded_unit_still_waits_follows_from_its_timer():
    done = Replay(
        unit("Giant", y=9000),
        unit(
            "Musketeer",
            side=1,
            x=9000,
            y=9000,
            target=lambda tick: 0 if tick < 100 else -1,
            state=lambda tick: game.ATTACKING if tick < 102 else game.WALKING,
        ),
    )
    done.slip(10, "position", "Musketeer", state=game.WALKING)
    for tick in range(100, 105):
        done.slip(tick, "position", "Musketeer", state=game.WALKING)
    assert done.spans() == [(10, 10)]


@pytest.mark.parametrize(("lags", "mistakes"), [((10, 10), 1), ((10, 20), 2), ((1, 1), 2)])
def test_a_spawner_stays_as_late_as_it_was_and_a_wave_with_another_or_a_slight_lag_is_new(lags, mistakes):
    waves = {"Skeleton": 20, "Bat": 140}
    lair = Replay(
        unit("Witch"), *(unit("Witch", unit=name, alive=range(t, 200)) for name, t in waves.items())
    )
    for (name, tick), lag in zip(waves.items(), lags, strict=True):
        lair.corrected.lacking |= {frame: [lair[name]] for frame in range(tick, tick + lag)}
        lair.slip(tick, "missing", name)
        lair.slip(tick + lag, "birth", name)
        lair.slip(tick + lag + 5, "position", name)
    assert len(lair.spans()) == mistakes


def timed_fight(timers_set=True, held=True):
    timers = {"attack_progress": 500, "attack_load": 0} if held else {}
    fight = Replay(unit("Giant", **ATTACKS), unit("Musketeer", side=1, x=9000, target=0, **ATTACKS, **timers))
    fight.corrected.timers_set = timers_set
    return fight


@pytest.mark.parametrize(
    ("tick", "timers_set", "held", "mistakes"),
    [(35, True, True, 1), (55, True, True, 2), (55, False, True, 1), (55, True, False, 1)],
)
def test_a_timer_that_was_set_right_explains_only_a_shot_already_in_the_air(tick, timers_set, held, mistakes):
    fight = timed_fight(timers_set, held)
    fight.slip(10, "target", "Musketeer", target=-1)
    fight.late_hit(tick, 2, "Giant", shot="Musketeer")
    assert len(fight.spans()) == mistakes


def test_a_wrong_target_that_is_taken_again_on_each_frame_stays_a_mistake(fight):
    for tick in range(10, 90):
        fight.slip(tick, "target", "Musketeer", target=-1)
    assert fight.spans() == [(10, 89)]


@pytest.mark.parametrize(("set_on", "spans"), [([], [(10, 10)]), ([10, 30, 50, 70], [(10, 89)])])
def test_a_route_that_goes_wrong_again_once_it_is_set_stays_a_mistake(set_on, spans):
    walk = Replay(unit("Knight"))
    for tick in range(10, 90):
        walk.slip(tick, "path_n", "Knight", path_n=1)
    walk.corrected.rerouted = {0: set_on} if set_on else {}
    assert walk.spans() == spans


def test_a_late_consequence_has_a_wake_of_its_own(fight):
    fight.slip(10, "target", "Musketeer", target=-1)
    fight.slip(100, "position", "Musketeer", aim=-1, state=game.WALKING)
    fight.slip(101, "position", "Musketeer", state=game.WALKING)
    assert fight.spans() == [(10, 10)]


def test_a_troop_that_decays_at_another_rate_makes_one_mistake():
    walk = Replay(unit("Knight"))
    for tick in range(10, 50, 4):
        walk.slip(tick, "hp", "Knight", hp=999)
    assert walk.spans() == [(10, 46)]


@pytest.mark.parametrize(("halts", "mistakes"), [(True, 1), (False, 2)])
def test_a_unit_that_halts_between_strides_halts_out_of_step_once_it_was_slowed_wrongly(halts, mistakes):
    walk = Replay(unit("Giant", y=lambda t: 8000 + 50 * sum(k % 12 > 1 or not halts for k in range(t))))
    walk.slip(10, "position", "Giant")
    walk.slip(150, "position", "Giant", x=3550)
    assert len(walk.spans()) == mistakes
