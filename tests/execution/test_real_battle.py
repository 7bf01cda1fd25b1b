"""The real engine against the real battle, as it is and with faults planted."""

import pytest

from parity.execution.jobs.job import replay
from parity.execution.options import parse_settings
from tests.known import FAULTS, LIFE_COUNTS, assert_known_answers


def test_the_real_battle_gives_the_known_answers(real, only):
    battle = only(real)
    assert_known_answers(battle)
    assert (battle.origin, battle.client, battle.card_table) == ("client", "16.402", "803ec02c7eac9fd3")


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.set)
def test_a_planted_fault_gives_its_counts_ticks_and_cause(engine, real_fixture, fault):
    result, _ = replay(engine, real_fixture, parse_settings([fault.set]), 1440)
    life, tick = (result.counts[pairing].no_towers for pairing in ("life", "tick"))
    assert tuple(life[name] for name in LIFE_COUNTS) == fault.life
    assert (tick["unit_ticks"], tick["within_250"]) == fault.tick
    first, far = result.first_difference, result.first_divergence
    assert (first.tick, far and far.tick) == (fault.difference, fault.divergence)
    assert not fault.causes or {first.cause, (far or first).cause} <= set(fault.causes.split())


def test_an_engine_that_ends_the_battle_early_is_scored_to_the_recordings_end(real, only):
    battle = only(real, settings={"match.REGULAR_TIME_S": 40})
    counts = battle.counts["tick"].no_towers
    assert (battle.status, battle.until, counts["recorded"]) == ("whole", 1440, 1934)
    assert (
        counts["within_250"] / counts["unit_ticks"] < 0.4 < counts["after_engine_end"] / counts["unit_ticks"]
    )
    assert [play.refused for play in battle.plays] == [None] * 3 + ["GAME_OVER"] * 3


@pytest.mark.parametrize(
    ("version", "table"),
    [("0.1.10", "21935265e615e337"), ("0.1.25", "bd7064bb087794ce"), ("0.1.33", "141b46fba8bae4fb")],
)
def test_an_older_release_replays_it_on_fixtures_of_its_own_table(real, only, releases, here, version, table):
    battle = only(real, engine=releases(version))
    assert_known_answers(battle)
    assert (here / "fixtures" / table / "sample" / "truth.parquet").is_file()
