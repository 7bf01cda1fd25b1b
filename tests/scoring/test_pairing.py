import math
import random
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from parity.diagnosis.divergence import score_with_causes
from parity.model.script import Group, Script
from parity.model.table import UNKNOWN_UNIT, Entity, Table
from parity.scoring import life_pairing
from parity.scoring.assign import _solver
from parity.scoring.score import Paired
from tests.small import life, scored, table, tick, unit

SCRIPT = Script(source_format="test")


def crowd(rng, ticks=12):
    """Swarms on a coarse grid, so that ties abound."""
    units = []
    for card in ("Skeletons", "Goblins", "Knight"):
        for _ in range(rng.choice([0, 1, 2, 3, 4, 5, 9, 16])):
            spots = [(rng.randrange(4) * 300, rng.randrange(4) * 300, rng.randrange(3)) for _ in range(ticks)]
            x, y, hp = (lambda t, k=k, spots=spots: spots[t][k] for k in range(3))
            alive = {t for t in range(rng.randrange(3), ticks) if rng.random() < 0.8}
            units.append(unit(card, x=x, y=y, hp=hp, side=rng.randrange(2), alive=alive))
    for member in units:
        member.more["target"] = rng.randrange(-1, len(units))
    return table(units, range(ticks))


def blocks(source):
    found = {}
    for row in range(len(source)):
        entity = source.entities[source.entity[row]]
        found.setdefault((source.frame[row], entity.side, entity.card), []).append(row)
    return found


@pytest.mark.parametrize("seed", range(40))
def test_per_tick_pairing_is_as_good_as_a_plain_scipy_loop(seed, monkeypatch):
    monkeypatch.setattr("parity.scoring.pairing.noise_reach", lambda truth: 0)  # these units jump about
    rng = random.Random(seed)
    truth, engine = crowd(rng), crowd(rng)
    paired = Paired.of(SCRIPT, truth, engine)
    played = blocks(engine)

    def cost(a, b):
        apart = math.isqrt(
            int(truth["x"][a] - engine["x"][b]) ** 2 + int(truth["y"][a] - engine["y"][b]) ** 2
        )
        return 100 * apart + (paired.life.mate[a] != b)  # ties go to the for-life pair

    for key, rows in blocks(truth).items():
        others = played.get(key, [])
        costs = np.array([[cost(a, b) for b in others] for a in rows]).reshape(len(rows), len(others))
        chosen = [(a, paired.tick.mate[a]) for a in rows if paired.tick.mate[a] >= 0]
        assert len({b for _, b in chosen} & set(others)) == len(chosen) == min(costs.shape)
        assert sum(cost(a, b) for a, b in chosen) == costs[linear_sum_assignment(costs)].sum()


def shuffled(source, rng):
    rows, ids = rng.permutation(len(source)), rng.permutation(len(source.entities))
    columns = {name: values[rows] for name, values in source.columns.items()}
    if "target" in columns:
        columns["target"] = np.where(
            columns["target"] >= 0, ids[np.maximum(columns["target"], 0)], columns["target"]
        )
    entities = [source.entities[k] for k in np.argsort(ids)]
    return Table.build(source.ticks, entities, ids[source.entity[rows]], source.frame[rows], columns)


@pytest.mark.parametrize("seed", range(25))
def test_ids_and_row_order_change_nothing(seed):
    rng, shuffler = random.Random(seed), np.random.default_rng(seed)
    truth, engine = crowd(rng), crowd(rng)
    result = score_with_causes(Paired.of(SCRIPT, truth, engine), [], None)
    assert (
        score_with_causes(Paired.of(SCRIPT, shuffled(truth, shuffler), shuffled(engine, shuffler)), [], None)
        == result
    )
    for counts in (tick(result), life(result)):
        assert counts["unit_ticks"] == sum(
            counts[k] for k in ("both_alive", "alive_mismatch", "missing", "extra")
        )


@pytest.mark.parametrize("seed", range(25))
def test_a_table_agrees_with_itself_even_where_units_share_a_point(seed):
    truth = crowd(random.Random(seed))
    result = score_with_causes(
        Paired.of(SCRIPT, truth, shuffled(truth, np.random.default_rng(seed))), [], None
    )
    assert life(result)["agree"] == tick(result)["agree"] == len(truth)


def test_an_earlier_giant_in_the_other_lane_does_not_take_the_engines():
    true = unit("Giant", alive=range(50, 100))
    counts = life(scored([unit("Giant", x=14500, alive=range(10, 100)), true], [true]))
    assert (counts["exact"], counts["missing"]) == (50, 90)


def test_a_group_of_more_than_seven_is_not_paired_greedily():
    # Taking the nearest first leaves the last one to cross the whole line.
    recorded, played = ([unit("Skeletons", x=start + 300 * k) for k in range(12)] for start in (1000, 1200))
    result = scored(recorded, played)
    assert life(result)["within_1000"] == tick(result)["within_1000"] == 1200


def test_births_too_far_apart_pair_by_tick_but_not_for_life():
    result = scored(
        [unit(), unit(x=5000)], [unit(alive=range(150, 200)), unit(x=5000, alive=range(150, 200))], range(200)
    )
    assert (life(result)["both_alive"], life(result)["missing"], life(result)["extra"]) == (0, 400, 100)
    assert tick(result)["exact"] == 100


def test_a_missing_wave_does_not_shift_the_later_ones():
    waves = [unit("Tombstone", alive=range(start, start + 50)) for start in (0, 70, 140, 210)]
    assert life(scored(waves[:3], waves[1:], range(300)))["exact"] == 100


def test_tick_pairing_forgives_members_that_swap_and_life_pairing_does_not():
    crossing = [unit(x=lambda t: 1000 if t < 50 else 5000), unit(x=lambda t: 5000 if t < 50 else 1000)]
    result = scored([unit(x=1000), unit(x=5000)], crossing)
    assert (tick(result)["exact"], life(result)["exact"]) == (200, 100)


def test_a_wrong_hp_never_unpairs_and_a_wrong_unit_or_kind_does():
    assert life(scored([unit(hp=5, max_hp=5)], [unit()]))["exact"] == 100
    assert tick(scored([unit("Witch", unit="Witch")], [unit("Witch", unit="Skeleton")]))["both_alive"] == 0
    assert (
        tick(scored([unit("Tombstone", kind="building")], [unit("Tombstone", unit="Skeleton")]))["both_alive"]
        == 0
    )
    assert tick(scored([unit(side=1)], [unit()]))["both_alive"] == 0


def test_towers_pair_by_place():
    left, right = (unit("PrincessTower", x=x, y=6500) for x in (3500, 14500))
    assert scored([left], [right]).counts["tick"].all["both_alive"] == 0


def test_frames_before_a_late_shown_group_are_not_scored_but_an_early_engine_is():
    shown = unit(alive=range(20, 100), born=15)
    assert life(scored([shown], [unit(alive=range(15, 100))]))["unit_ticks"] == 80
    assert life(scored([shown], [unit(alive=range(12, 100))]))["alive_mismatch"] == 3


def test_what_a_partial_recording_does_not_track_is_left_out():
    counts = tick(scored([unit()], [unit(), unit(x=9000), unit("Giant")], tracked=[Group(0, "Knight")]))
    assert (counts["exact"], counts["extra"]) == (100, 100)


def test_a_troop_pairs_with_a_building_that_is_put_down_in_its_place():
    spirit = unit("Furnace", x=5000, alive=range(40, 100))
    recorded, engine = [unit("Furnace", y=8000), spirit], [unit("Furnace", y=8000, kind="building"), spirit]
    for result in (scored(recorded, engine, across_kinds=True), scored(engine, recorded, across_kinds=True)):
        assert life(result)["exact"] == tick(result)["exact"] == life(result)["unit_ticks"] == 160
    assert life(scored(engine[:1], [spirit], across_kinds=True))["both_alive"] == 0


@pytest.mark.parametrize("cards", [("GlobalClone", "Clone"), ("Clone", "GlobalClone"), ("GlobalClone",) * 2])
def test_a_global_clones_copies_pair_under_either_card(cards):
    script = {"card_aliases": {"GlobalClone": "Clone"}, "tracked": [Group(0, cards[0])]}
    counts = life(scored([unit(cards[0])], [unit(cards[1])], **script))
    assert counts["exact"] == counts["unit_ticks"] == 100


def test_an_unknown_object_never_pairs():
    assert tick(scored([unit(unit=UNKNOWN_UNIT)], [unit()]))["missing"] == 100


def test_a_class_too_large_for_the_exact_assignment_pairs_as_that_would(monkeypatch):
    rng, count = np.random.default_rng(0), 300
    born, x, y = rng.integers(0, 400, count), rng.integers(0, 18000, count), rng.integers(0, 32000, count)

    def swarm(members, shift):
        entities, columns = (
            [Entity(0, "Skeletons")] * len(members),
            {"x": x[members] + shift, "y": y[members]},
        )
        return Table.build(np.arange(400), entities, np.arange(len(members)), born[members], columns)

    truth, engine = swarm(np.arange(count), 0), swarm(np.arange(count - 20), 7)
    exact = Paired.of(SCRIPT, truth, engine).life.partner
    monkeypatch.setattr(life_pairing, "EXACT_PAIRS", 100)
    monkeypatch.setattr(life_pairing, "BATCH", 2 * count)
    assert Paired.of(SCRIPT, truth, engine).life.partner.tolist() == exact.tolist()
    assert np.count_nonzero(exact >= 0) == count - 20


@pytest.mark.parametrize("seed", range(5))
def test_a_row_is_found_whether_or_not_its_entity_misses_frames(seed):
    rng = np.random.default_rng(seed)
    whole = crowd(random.Random(seed))
    source = whole.select((rng.random(len(whole)) < 0.7) | (whole.entity % 2 == 0))
    rows = {
        key: row for row, key in enumerate(zip(source.entity.tolist(), source.frame.tolist(), strict=True))
    }
    asked = [(k, frame) for k in range(-2, len(source.entities)) for frame in range(len(source.ticks))]
    assert source.row_at(*np.array(asked).T).tolist() == [rows.get(key, -1) for key in asked]


def test_the_solver_is_scipys_and_comes_without_the_rest_of_its_package():
    code = "import sys; from parity.scoring.assign import _solver; _solver(); print('scipy.optimize' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
    assert _solver() is linear_sum_assignment
