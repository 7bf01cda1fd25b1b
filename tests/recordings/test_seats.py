"""Two seats' recordings, read as one."""

import numpy as np
import pytest
from msgspec.structs import replace

from parity.model.recording import Recording
from parity.model.script import Open, Play, Script, Stop
from parity.recordings.capture import read_capture
from parity.recordings.seats import merged
from tests.recordings.boards import walk, walker
from tests.small import table, unit, write_lines, write_oracle

SEATS = ([t for t in range(60) if t % 5 != 1], [t for t in range(60) if t % 5 != 3])


@pytest.fixture
def read(tmp_path):
    def capture(frames, taps=()):
        log = write_lines(tmp_path / "placements-a.jsonl", taps)
        return read_capture(write_oracle(tmp_path / "a.jsonl", frames), [log])[0]

    return capture


def fight(ticks, keys=0):
    """A mount with its rider on one point, and a foe that targets the mount. Each seat has its own keys."""

    def units(tick):
        foe = walker(tick, key=keys + 3, x=9000, side=1, target=f"at{keys + 1}")
        return [walker(tick, key=keys + 1), walker(tick, key=keys + 2, hp=7), foe][:: -1 if keys else 1]

    frames = walk(ticks, units)
    for frame in (frame for frame in frames if 10 < frame["tick"] < 15):
        frame["effects"] = [{"side": 0, "card_id": 28000000, "x": 9000, "y": 600 * frame["tick"]}]
    return frames


def test_two_captures_give_the_frames_effects_elixir_and_taps_of_both(read):
    taps = [[{"side": side, "card": "Zap", "tick": 5}] for side in (0, 1)]
    both, whole = (
        merged(read(fight(SEATS[0]), taps[0]), read(fight(SEATS[1], 50), taps[1])),
        read(fight(range(60))),
    )
    assert both.table.digest() == whole.table.digest()
    assert both.evidence.effects == whole.evidence.effects
    assert np.array_equal(both.evidence.elixir, whole.evidence.elixir)
    assert [tap.side for log in both.evidence.logs for tap in log.taps] == [0, 1]


def test_a_play_that_one_seat_shows_late_is_one_unit_and_one_drop_on_the_other_seats_tick(read):
    def seat(ticks, shown):
        frames = walk(ticks, lambda tick: [walker(tick)] if tick >= shown else [])
        for frame in frames:
            frame["elixir_raw"][0] -= 20_000 * (frame["tick"] >= shown)
        return read(frames)

    both = merged(seat(SEATS[0], 28), seat(SEATS[1], 20))
    assert sorted(both.table.seen_ticks[0].tolist()) == [0] * 6 + [20]
    at, amount = both.table.ticks, both.evidence.elixir[:, 0]
    assert at[amount >= 0][1:][np.diff(amount[amount >= 0]) < 0].tolist() == [20]


def fixture(ticks, *plays, **script):
    return Recording(Script(source_format="test", plays=list(plays), **script), table([unit()], ticks))


def knight(tick, *others):
    doubt = {"open": Open(ticks=others), "uncertain": "its tick is open"} if others else {}
    return Play(tick=tick, side=0, card="Knight", x=3500, y=8500, **doubt)


@pytest.mark.parametrize(
    ("one", "other", "both"),
    [
        (knight(10, 11), knight(11, 12), knight(11)),
        (knight(10, 11), knight(11), knight(11)),
        (knight(10, 11, 12), knight(11, 12, 13), knight(11, 12)),
        (knight(10, 11), replace(knight(11), uncertain="estimated"), knight(10, 11)),
        (knight(10), knight(12, 13), knight(10)),
    ],
)
def test_two_fixtures_leave_open_only_what_both_do(one, other, both):
    for first, second in ((one, other), (other, one)):
        (play,) = merged(fixture(SEATS[0], first), fixture(SEATS[1], second)).script.plays
        assert replace(play, evidence="") == both


def test_a_spell_that_stops_one_fixture_comes_from_the_other():
    zap = Play(tick=30, side=1, card="Zap", x=3500, y=9500)
    script = merged(
        fixture(SEATS[0], knight(10), stop=Stop(30, "unresolved")), fixture(SEATS[1], knight(10), zap)
    ).script
    assert (script.plays, script.stop) == ([knight(10), zap], None)


def test_frames_that_only_an_unplayable_seat_has_are_not_played():
    both = merged(fixture(range(40), knight(10)), fixture(range(20, 60), stop=Stop(0, "it begins late")))
    assert (both.script.stop.tick, len(both.table.ticks)) == (40, 60)
