"""What a recorder gets wrong is undone, and what it gets right is left alone."""

import copy
import random

import numpy as np
import pytest

from parity.fixtures.builder import build
from parity.recordings.capture import read_capture
from tests.recordings.boards import KNIGHT, board, walk, walker
from tests.small import write_oracle

TOMBSTONE = 27000009


@pytest.fixture
def read(tmp_path):
    return lambda frames: read_capture(write_oracle(tmp_path / "capture.jsonl", frames), [])[0]


def assert_same(found, clean):
    assert found.table.digest() == clean.table.digest()
    assert found.evidence.effects == clean.evidence.effects
    assert np.array_equal(found.evidence.elixir, clean.evidence.elixir)


def without(frames, *fields):
    for entity in (entity for frame in frames for entity in frame["entities"]):
        for field in fields:
            entity.pop(field, None)
    return frames


def attacker(tick):
    return [walker(0, y2=8000, behavior_state=2, attack_progress_ms=50 + 50 * tick)]


CLOCKS = {
    "steps": lambda: walk(elixir=False),
    "places": lambda: without(walk(elixir=False), "x2", "y2"),
    "timers": lambda: walk(units=attacker, elixir=False),
    "elixir": lambda: walk(units=lambda tick: []),
}


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("missed", [(), (31,), (29,), (28, 29, 31, 32)])
def test_any_clock_shows_a_late_read_beside_any_gap(read, clock, missed):
    frames = CLOCKS[clock]()
    frames[31]["effects"] = [{"side": 0, "card_id": 28000000, "x": 9000, "y": 3000}]
    late = [{**frames[31], "tick": 30} if f["tick"] == 30 else f for f in frames if f["tick"] not in missed]
    found = read(late)
    assert_same(found, read([f for f in frames if f["tick"] == 31 or f["tick"] not in (30, *missed)]))
    assert found.script.notes == ["frames read a tick late, moved to the tick that they show: 1"]


def test_two_late_reads_in_a_row_are_both_moved(read):
    frames = walk()
    late = [*frames[:30], {**frames[31], "tick": 30}, {**frames[32], "tick": 31}, *frames[33:]]
    assert_same(read(late), read(frames[:30] + frames[31:]))


def test_elixir_shows_two_late_reads_close_together(read):
    frames = CLOCKS["elixir"]()
    late = [*frames[:30], {**frames[31], "tick": 30}, frames[32], {**frames[34], "tick": 33}, *frames[35:]]
    assert_same(read(late), read([frame for frame in frames if frame["tick"] not in (30, 33)]))


def test_steps_show_a_late_read_whose_elixir_was_read_in_time(read):
    frames = walk()
    frames[30]["entities"] = frames.pop(31)["entities"]
    assert read(frames).table.ticks[29:32].tolist() == [29, 31, 32]


def test_a_pause_a_push_double_elixir_and_a_frozen_board_are_no_late_read(read):
    steps = [0 if tick % 14 > 11 else 120 if tick % 37 == 5 else 60 for tick in range(300)]
    y = (8000 + np.cumsum(steps)).tolist()
    elixir = np.cumsum([178 if tick < 150 else 356 for tick in range(300)]).tolist()
    frames = [board(t, [walker(t, y=y[t], y2=y[t] - steps[t])], [elixir[t]] * 2) for t in range(300)]
    frames += [{**frames[-1], "tick": tick} for tick in range(300, 330)]
    rng = random.Random(0)
    for _ in range(5):
        assert read([frame for frame in frames if rng.random() > 0.18]).script.notes == []


@pytest.mark.parametrize("address", ["at1", "elsewhere"])
@pytest.mark.parametrize("missed", [(), (29, 30)])
@pytest.mark.parametrize("until", [35, 60])
def test_a_unit_whose_key_changes_is_one_unit_and_stays_its_foes_target(read, address, missed, until):
    def units(tick, changed=()):
        unit = walker(tick, key=99, id=address) if tick in changed else walker(tick)
        return [unit, walker(tick, key=2, x=3600), walker(tick, key=3, x=9000, side=1, target=unit["id"])]

    ticks = [tick for tick in range(60) if tick not in missed]
    assert_same(read(walk(ticks, lambda tick: units(tick, range(30, until)))), read(walk(ticks, units)))


@pytest.mark.parametrize("missed", [(), (4,)])
def test_a_spawn_that_takes_the_address_of_one_that_just_died_beside_it_is_another_unit(read, missed):
    def units(tick):
        return [walker(tick, key=1 + (tick > 4), card_id=TOMBSTONE, start=5 * (tick > 4), id="at1")]

    table = read(walk([tick for tick in range(20) if tick not in missed], units)).table
    assert [entity.card for entity in table.entities].count(str(TOMBSTONE)) == 2


@pytest.mark.parametrize("fields", [(), ("generation_key",)])
def test_a_unit_that_a_few_frames_lack_keeps_its_identity(read, fields):
    frames = walk(units=lambda tick: [] if 20 <= tick < 26 or tick == 40 else [walker(tick)])
    assert len(read(without(frames, *fields)).table.entities) == 6 + 1


@pytest.mark.parametrize(
    "frame", [{"tick": 30}, {"tick": 30, "entities": None}, {"tick": 30, "entities": []}, {}]
)
def test_a_frame_with_no_entities_is_a_missed_frame(read, frame):
    frames = walk()
    assert_same(read([*frames[:30], frame, *frames[31:]]), read(frames[:30] + frames[31:]))


@pytest.mark.parametrize("elixir", [[], [5], None, [None, None], [-1, -1]])
def test_elixir_that_is_no_pair_of_amounts_was_not_read(read, elixir):
    frames = walk()
    clean = copy.deepcopy(frames)
    frames[30]["elixir_raw"] = elixir
    del clean[30]["elixir_raw"]
    assert_same(read(frames), read(clean))


@pytest.mark.parametrize(
    ("twin", "units"), [({}, 1), ({"max_hp": 5, "hp": 5}, 1), ({"x": 4500}, 2), ({"target": "at1"}, 2)]
)
def test_what_stands_on_a_hero_and_never_fights_is_left_out(read, cards, twin, units):
    hero = cards.cards["Knight"].ids["hero"]

    def both(tick):
        own = walker(tick, card_id=hero, hp=81 - tick)
        return [{**walker(tick, key=0, card_id=hero), **twin}, own] if tick > 4 else []

    truth = build(read(walk(units=both, elixir=False)), cards).truth
    assert (~truth.is_tower).sum() == units
    assert truth["hp"][~truth.is_tower[truth.entity]].max() == (76 if units == 1 else 81)


def blinking(units):
    """Beside a walker that two frames in six lack, which shows that the recorder loses units."""
    return lambda tick: (
        units(tick) + ([walker(tick, key=9, card_id=KNIGHT + 1, x=14500)] if tick % 6 not in (2, 3) else [])
    )


def test_a_key_that_changes_while_its_unit_is_lost_is_one_unit(read):
    def units(tick):
        return [] if 20 <= tick < 33 else [walker(tick, generation_key=1 + (tick > 20))]

    assert len(read(walk(units=blinking(units))).table.entities) == 8


def test_a_unit_that_leaps_while_it_is_lost_is_one_unit(read):
    def units(tick):
        return [] if tick == 20 else [walker(tick, start=0 if tick < 20 else 100)]

    assert len(read(walk(units=blinking(units))).table.entities) == 8


def test_an_address_whose_holder_is_gone_may_be_an_unseen_newcomers(read):
    def units(tick):
        held = (
            [walker(tick)] if tick < 10 else [walker(tick, generation_key=2, card_id=TOMBSTONE)] * (tick > 41)
        )
        return [*held, walker(tick, key=3, x=9000, side=1, target="at1" if tick >= 40 else None)]

    table = read(walk(units=blinking(units))).table
    assert {table.entities[target].card for target in table["target"] if target >= 0} == {str(TOMBSTONE)}


def test_a_late_read_is_seen_between_rows_that_are_frames_apart(read):
    def frames(read_on):
        def units(tick):
            return (
                [] if tick in (28, 29, 32, 33) or tick % 5 == 2 else [walker(read_on if tick == 30 else tick)]
            )

        return walk([tick for tick in range(60) if tick != 31], units, elixir=False)

    assert 30 in read(frames(30)).table.ticks
    assert read(frames(31)).table.ticks[29:32].tolist() == [29, 31, 32]


def test_a_frame_that_no_remaining_row_can_date_is_taken_as_missed(read):
    def units(tick):
        return [walker(0, y2=8000, hp=81 - tick)] * (tick % 5 != 2)

    ticks = [tick for tick in range(60) if tick != 31]
    assert set(ticks) - set(read(walk(ticks, units, elixir=False)).table.ticks.tolist()) == {30}
