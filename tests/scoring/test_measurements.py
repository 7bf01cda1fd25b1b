import random

import msgspec
import pytest

from parity.model import game
from parity.model.findings import Measurement
from parity.model.script import Play, Script
from parity.scoring.measurements import QUANTITIES, PooledSamples, Samples, findings, sample_battle
from tests.small import king, table, unit

TICKS = range(400)
MISSED = [tick for tick in TICKS if random.Random(tick).random() > 0.18]
STARTS = (10, 140, 270)


def compare(per_battle):
    pooled = PooledSamples()
    for name, samples in per_battle.items():
        pooled.add(name, *samples)
    return pooled.measurements()


def play(card="Knight", tick=10, **more):
    return Play(tick=tick, side=0, card=card, x=9000, y=9000, **more)


def script(*plays, **more):
    return Script(source_format="test", plays=list(plays), **more)


def measure(plays, recorded, engine, ticks=TICKS):
    return compare({"a": sample_battle(plays, table(recorded, ticks), table(engine, ticks))})


def differing(measurements):
    return {(m.card, m.quantity): (m.recorded, m.engine) for m in measurements if m.differs}


def walker(step=60, card="Knight", born=10, **more):
    """Its step may be a function of the tick."""
    pace = step if callable(step) else lambda tick: step
    return unit(card, y=lambda tick: sum(map(pace, range(born, tick))), alive=range(born, born + 120), **more)


def siege(hp=1000, step=60, deploy=20, first_hit=10, hit_interval=20, damage=200, reach=2000, **more):
    """Three Knights in turn deploy, walk for 30 ticks to the king, and hit it until they are 120 ticks old."""

    def knight(born):
        walks, stops = born + deploy, born + deploy + 30
        columns = {
            "state": lambda t: game.DEPLOYING if t < walks else game.WALKING if t < stops else game.ATTACKING,
            "target": lambda t: -1 if t < walks else 0,
            "hp": hp,
            "max_hp": hp,
        }
        return unit(
            x=9000,
            y=lambda t: 29000 - reach - step * min(max(stops - t, 0), 30),
            alive=range(born, born + 120),
            **columns | more,
        )

    hits = [t for born in STARTS for t in range(born + deploy + 30 + first_hit, born + 120, hit_interval)]
    tower = king(max_hp=9000, hp=lambda tick: 9000 - damage * sum(t <= tick for t in hits))
    return [tower, *map(knight, STARTS)]


SIEGE = script(*(play(tick=tick) for tick in STARTS))


@pytest.mark.parametrize(
    ("change", "quantity", "values"),
    [
        ({"hp": 1013}, "hp", (1000, 1013)),
        ({"step": 50}, "step", (60, 50)),
        ({"deploy": 24}, "deploy", (20, 24)),
        ({"first_hit": 14}, "first_hit", (10, 14)),
        ({"hit_interval": 22}, "hit_interval", (20, 22)),
        ({"damage": 180}, "damage", (200, 180)),
        ({"reach": 2400}, "range", (2000, 2400)),
    ],
)
def test_one_wrong_number_shows_in_its_quantity_alone(change, quantity, values):
    assert differing(measure(SIEGE, siege(), siege(**change))) == {("Knight", quantity): values}


def test_missed_frames_change_no_value():
    found = differing(measure(SIEGE, siege(), siege(step=50, hit_interval=16, damage=180), MISSED))
    assert found == {
        ("Knight", "step"): (60, 50),
        ("Knight", "hit_interval"): (20, 16),
        ("Knight", "damage"): (200, 180),
    }


def test_a_right_engine_is_measured_and_agrees():
    measured = measure(SIEGE, siege(), siege())
    assert {m.quantity for m in measured} == set(QUANTITIES) - {"lifetime", "spawn_interval", "count"}
    assert {m.ratio for m in measured} == {1}
    assert findings(measured) == []


def test_without_states_a_unit_that_stands_at_its_target_attacks_it():
    engine = siege(damage=180, state=None)
    engine[0].more["state"] = None
    assert differing(measure(SIEGE, siege(), engine)) == {("Knight", "damage"): (200, 180)}


def test_positions_alone_give_the_step():
    bare = dict.fromkeys(["hp", "max_hp", "target", "state"])
    measured = measure(script(play()), [walker()], [walker(50, **bare)])
    assert [(m.quantity, m.engine) for m in measured] == [("step", 50)]


def test_an_empty_table_gives_nothing():
    assert measure(script(play()), [walker()], []) == []


def test_a_rage_in_one_table_is_no_fault():
    raged = walker(lambda tick: 60 if tick < 40 else 78)
    assert [m.differs for m in measure(script(play()), [walker()], [raged]) if m.quantity == "step"] == [
        False
    ]


def test_a_charge_is_not_taken_for_the_step():
    charging = walker(lambda tick: 60 if tick < 45 else 120)
    assert differing(measure(script(play()), [charging], [walker(50)])) == {("Knight", "step"): (60, 50)}


def test_a_short_walk_is_not_enough():
    assert differing(measure(script(play()), [walker()], [walker(50)], range(20))) == {}


def test_each_level_and_form_is_compared_with_itself():
    plays = script(play(), play(tick=140, level=12), play(tick=270, form="ev1"))

    def knights(*hps):
        return [walker(born=born, max_hp=hp) for born, hp in zip(STARTS, hps, strict=True)]

    measured = measure(plays, knights(1000, 1100, 1200), knights(1000, 1200, 1200))
    assert {m.case: m.differs for m in measured if m.quantity == "hp"} == {
        "level 11": False,
        "level 12": True,
        "ev1, level 11": False,
    }


@pytest.mark.parametrize("name", [None, "KnightHero"])
def test_a_unit_is_found_without_its_name_or_under_an_alias(name):
    plays = script(play(), aliases={"KnightHero": "Knight"})
    measured = measure(plays, [walker(unit="Knight")], [walker(50, unit=name)])
    assert [(m.unit, m.quantity) for m in measured if m.differs] == [("Knight", "step")]


def test_a_hit_that_two_kinds_may_have_dealt_is_neither_s():
    def battle(damage):
        tower = king(max_hp=9000, hp=lambda tick: 9000 - damage * (tick // 20))
        return [
            tower,
            *(unit(card, y=27000, target=0, state=2, alive=range(10, 400)) for card in ("Knight", "Giant")),
        ]

    assert differing(measure(script(play(), play("Giant")), battle(200), battle(100))) == {}


def test_one_victim_that_softens_its_hits_is_no_fault_of_the_attacker():
    def battle(damage):
        monk = unit("Monk", side=1, y=9500, hp=lambda tick: 9000 - damage * (tick // 20))
        return [monk, unit(y=9000, target=0, state=2, alive=range(10, 400))]

    assert differing(measure(script(play()), battle(200), battle(70))) == {}


def test_hits_on_a_decaying_building_give_their_interval_but_no_damage():
    def battle(interval):
        cannon = unit("Cannon", side=1, y=9500, hp=lambda tick: 9000 - 2 * tick - 200 * (tick // interval))
        return [cannon, unit(y=9000, target=0, state=2, alive=range(10, 400))]

    measured = measure(script(play()), battle(20), battle(24))
    assert differing(measured) == {("Knight", "hit_interval"): (20, 24)}
    assert "damage" not in {m.quantity for m in measured}


def test_a_lifetime_is_read_from_decay_despite_hits():
    def cannon(decay):
        return [
            unit(
                "Cannon", y=9000, alive=range(10, 150), hp=lambda t: 1000 - decay * (t - 10) - 200 * (t > 70)
            )
        ]

    assert differing(measure(script(play("Cannon")), cannon(2), cannon(4), MISSED)) == {
        ("Cannon", "lifetime"): (500, 250)
    }


def test_a_spawner_s_pause_is_measured_between_waves():
    def tombstone(pause):
        births = [tick + k for tick in range(40, 390, pause + 10) for k in (0, 10)]
        skeletons = [unit("Tombstone", unit="Skeleton", alive=range(tick, tick + 5)) for tick in births]
        return [unit("Tombstone", unit="Tombstone", y=9000, alive=range(10, 400)), *skeletons]

    found = differing(measure(script(play("Tombstone")), tombstone(60), tombstone(70)))
    assert found == {("Tombstone", "spawn_interval"): (60, 70)}


def test_a_formation_is_counted():
    def knights(count):
        return [walker(born=born + 10 * k, x=1000 * n) for k, born in enumerate(STARTS) for n in range(count)]

    plays = script(*(play(tick=born + 10 * k) for k, born in enumerate(STARTS)))
    assert differing(measure(plays, knights(3), knights(4))) == {("Knight", "count"): (3, 4)}


def test_stored_samples_add_up_across_battles():
    samples = sample_battle(script(play()), table([walker()], range(25)), table([walker(50)], range(25)))
    stored = msgspec.json.decode(msgspec.json.encode(samples), type=tuple[Samples, Samples])
    assert differing(compare({"a": stored})) == {}
    (fault,) = findings(compare({"a": stored, "b": stored}))
    assert fault.evidence == "Knight units step 0.83 times as far (50 for the recording's 60, 2 battles)"


def measurement(card, quantity, recorded, engine):
    return Measurement(
        card=card,
        unit=card,
        quantity=quantity,
        case="",
        recorded=recorded,
        engine=engine,
        ratio=engine / recorded,
        recorded_samples=50,
        engine_samples=50,
        battles=[f"with {card}"],
        differs=recorded != engine,
    )


def test_cards_that_share_a_ratio_are_one_finding_and_the_worst_is_first():
    steps = [(60, 50), (90, 76), (120, 101), (45, 38), (60, 30), (60, 60)]
    hps = [(81, 82), (1200, 1216), (1920, 1945), (721, 731), (967, 980), (3968, 3968)]
    measured = [
        measurement(card, quantity, *values)
        for quantity, pairs in (("hp", hps), ("step", steps))
        for card, values in zip("ABCDEF", pairs, strict=True)
    ]
    assert [fault.evidence for fault in findings(measured)] == [
        "Most cards step 0.84 times as far (4 of 6 cards, 4 battles)",
        "Most cards have 1.013 times the hp (5 of 6 cards, 5 battles)",
        "E units step 0.50 times as far (30 for the recording's 60, 1 battle)",
    ]
