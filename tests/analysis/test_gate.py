"""The gate, on hand-made battles of 100 frames."""

import pytest

from parity.analysis import baseline, gate
from parity.analysis.shortfalls import HELD
from parity.execution import pairs_file, saved
from parity.model.results import Battle, Breakdown
from parity.model.row_columns import SCORED
from parity.reports import verdicts
from tests.reports.test_royaleviser import battle_of
from tests.small import king, table, unit


def off(ticks, by=5, x=3500):
    return lambda tick: x + by * (tick in ticks)


@pytest.fixture
def checked(tmp_path):
    """Writes a baseline under one engine's units, and checks another's."""

    def run_of(name, recorded, engine, settings):
        run, _, paired = battle_of(
            table(recorded), table(engine), name="b", recording_digest="d", script_digest="s", folder="b"
        )
        run.signature.overrides = settings
        saved.save_battle(tmp_path / name, "b", b"", pairs_file.encode(paired))
        return saved.SavedRun(tmp_path / name, run)

    def check(recorded, before, after, settings=None, totals_only=False, also=(), strict=False):
        old, new = run_of("old", recorded, before, settings or {}), run_of("new", recorded, after, {})
        (tmp_path / "baseline").write_bytes(baseline.encode(old))
        held = baseline.totals_of(old.run) if totals_only else baseline.read(tmp_path / "baseline")
        new.run.battles += also
        return gate.check(held, new, strict)

    return check


def losses(result):
    assert result.passed == (not result.losses)
    return [(loss.card, loss.tick, loss.what) for loss in result.losses]


def test_every_scored_column_is_held():
    assert {"y", *(column for column, _ in HELD.values())} == set(SCORED)


def test_an_engine_as_wrong_as_it_was_passes_strictly(checked):
    wrong = [unit(x=off(range(10, 60), 300), hp=off([3], x=1000)), unit("Bats", alive=range(5, 9))]
    assert checked([unit(), king()], wrong, wrong, strict=True).passed


def test_a_loss_behind_the_same_cards_gains_fails_on_its_own_first_tick(checked):
    result = checked([unit()], [unit(x=off(range(5, 55)))], [unit(x=off([5, *range(60, 97)]))])
    assert losses(result) == [("Knight", 60, "loses 37 exact unit-ticks")]
    assert [(gain.tick, gain.what) for gain in result.gains] == [(6, "gains 49 exact unit-ticks")]


def test_a_loss_behind_a_twins_gain_on_the_same_ticks_fails(checked):
    left, right, late = unit(), unit(x=9000), range(40, 50)
    result = checked([left, right], [unit(x=off(late)), right], [left, unit(x=off(late, x=9000))])
    assert losses(result) == [("Knight", 40, "loses 10 exact unit-ticks")]


def test_an_extra_unit_on_other_ticks_is_a_loss(checked):
    before, after = ([unit(), unit("Bats", alive=ticks)] for ticks in (range(10, 40), range(70, 72)))
    assert losses(checked([unit()], before, after)) == [("Bats", 70, "gains 2 extra unit-ticks")]


def test_a_wrong_target_and_route_are_losses_even_where_the_position_is_wrong_already(checked):
    result = checked([unit(), king()], [unit(x=3505), king()], [unit(x=3505, target=1, path_n=2), king()])
    assert losses(result) == [("Knight", 0, "loses 100 right-target, 100 right-path unit-ticks")]


@pytest.mark.parametrize("path_n", [0, 7], ids=["right", "wrong"])
def test_an_engine_that_stops_giving_a_column_fails_and_gains_nothing(checked, path_n):
    result = checked([unit()], [unit(path_n=path_n)], [unit(target=None, path_n=None)])
    assert [what for *_, what in losses(result)] == [
        f"the engine no longer gives {c}" for c in ("target", "path_n")
    ]
    assert not result.gains


def test_an_engine_that_starts_giving_a_column_loses_nothing(checked):
    result = checked([unit()], [unit(path_n=None)], [unit(path_n=7)])
    assert (losses(result), [gain.what for gain in result.gains]) == ([], ["the engine now gives path_n"])


def test_a_failure_on_a_recording_that_the_baseline_lacks_fails(checked):
    crashed = Battle(
        name="new", status="whole", until=99, recording_digest="n", failure=Breakdown(7, "panic")
    )
    result = checked([unit()], [unit()], [unit()], also=[crashed])
    assert (losses(result), result.gains) == ([(None, 7, "fails: panic")], [])


def test_other_settings_than_the_baselines_are_named(checked):
    assert not checked([unit()], [unit()], [unit()]).notes
    said = verdicts.check(checked([unit()], [unit()], [unit()], settings={"a.B": "closed"}))
    assert 'written under a.B="closed", and this run is under the defaults' in said


def test_a_baseline_of_totals_holds_each_card_and_names_only_a_tick_that_it_is_sure_of(checked):
    recorded = [unit(), unit("Giant"), unit("Prince")]
    before = [unit(x=off([5])), unit("Giant"), unit("Prince", x=3505)]
    after = [unit(x=off([5, 60])), unit("Giant", x=off([70])), unit("Prince")]
    found = losses(checked(recorded, before, after, totals_only=True))
    assert [(card, tick) for card, tick, _ in found] == [("Giant", 70), ("Knight", None)]


def test_a_baseline_of_totals_takes_no_withheld_column_for_a_gain(checked):
    silent = [unit(target=None, path_n=None)]
    result = checked([unit()], [unit(path_n=7)], silent, totals_only=True)
    assert (len(losses(result)), result.gains) == (1, [])
    assert checked([unit()], silent, silent, totals_only=True, strict=True).passed
