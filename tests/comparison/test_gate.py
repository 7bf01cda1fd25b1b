"""The gate, on hand-made battles of 100 frames."""

import numpy as np
import pytest

from parity.comparison import baseline, gate, stretch_code
from parity.comparison.shortfalls import HELD
from parity.execution.runs import pairs_file, saved
from parity.model.errors import ParityError
from parity.model.findings import LocalError, Mistake
from parity.model.results import Battle, Breakdown, PlayRow
from parity.model.row_columns import SCORED
from parity.model.script import Script
from parity.model.table import Entity
from parity.reports.terminal import verdicts
from parity.storage import parquet
from tests.reports.test_royaleviser import battle_of
from tests.small import king, table, unit


def off(ticks, by=5, x=3500):
    return lambda tick: x + by * (tick in ticks)


def saved_battle(folder, recorded, engine, settings=None, **facts):
    named = {"name": "b", "recording_digest": "d", "script_digest": "s", "folder": "b"}
    ticks = range(facts.get("until", 99) + 1)
    run, _, paired = battle_of(table(recorded, ticks), table(engine, ticks), **named, **facts)
    run.signature.overrides = settings or {}
    script = parquet.encode_script(Script(source_format="tables"), {})
    saved.save_battle(folder, "b", script, pairs_file.encode(paired))
    return saved.SavedRun(folder, run)


def diagnosed(*sizes, rows=100, **facts):
    """The facts of a battle with a mistake of each size. By default they are of a Knight's walking."""
    said = {"card": "Knight", "on": "Knight", "cause": "walking", "evidence": "", "summary": "strays"} | facts
    mistakes = [Mistake(tick=20, end=20, side=0, track=0, size=size, **said) for size in sizes]
    return {"mistakes": mistakes, "local_error": LocalError(sum(sizes), rows)}


@pytest.fixture
def checked(tmp_path):
    """Writes a baseline under one engine's units, and checks another's."""

    def check(
        recorded, before, after, settings=None, totals_only=False, also=(), strict=False, a=None, b=None
    ):
        old = saved_battle(tmp_path / "old", recorded, before, settings, **a or {})
        new = saved_battle(tmp_path / "new", recorded, after, **b or {})
        (tmp_path / "baseline").write_bytes(baseline.encode(old))
        held = baseline.totals_of(old.run) if totals_only else baseline.read(tmp_path / "baseline")
        for line in held.lines if totals_only else ():
            line.horizon = line.due = line.local_error = None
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
    before, after = ([unit(), unit("Bats", alive=ticks)] for ticks in (range(10, 40), [10, 70, 71]))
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
    before = [unit(x=off([5])), unit("Giant"), unit("Prince", x=off(range(20, 100)))]
    after = [unit(x=off([5, 60])), unit("Giant", x=off([70])), unit("Prince")]
    found = losses(checked(recorded, before, after, totals_only=True))
    assert [(card, tick) for card, tick, _ in found] == [("Giant", 70), ("Knight", None)]


def test_a_baseline_of_totals_takes_no_withheld_column_for_a_gain(checked):
    silent = [unit(target=None, path_n=None)]
    result = checked([unit()], [unit(path_n=7)], silent, totals_only=True)
    assert (len(losses(result)), result.gains) == (1, [])
    assert checked([unit()], silent, silent, totals_only=True, strict=True).passed


MENDED = [unit()], [unit(x=off([20]))], [unit(x=off(range(50, 100), 2000))]
FALLS = {"a": diagnosed(5, 4), "b": diagnosed(4)}


def test_a_right_fix_passes_and_what_its_free_replay_loses_is_listed(checked):
    result = checked(*MENDED, **FALLS)
    assert result.passed and not checked(*MENDED, **FALLS, strict=True).passed
    assert [gain.what for gain in result.gains[:2]] == [
        "its local error falls from 0.0900 to 0.0400",
        "has a longer horizon; it ended on tick 20",
    ]
    assert "after b, Knight, tick 50: loses 50 exact, 50 within-250" in verdicts.check(result)
    assert "diverges earlier" in result.consequences[-1].what


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        pytest.param({}, "the baseline holds none", id="no local error"),
        pytest.param({"b": diagnosed(4)}, "the baseline holds none", id="none in the baseline"),
        pytest.param(FALLS | {"totals_only": True}, "the baseline holds none", id="totals alone"),
        pytest.param(FALLS | {"b": {}}, "loses 50 exact", id="none now"),
        pytest.param(FALLS | {"b": diagnosed(9)}, "loses 50 exact", id="level"),
        pytest.param(FALLS | {"b": diagnosed(10)}, "local error rises", id="risen"),
        pytest.param(FALLS | {"b": diagnosed(4, rows=60)}, "loses 50 exact", id="of other rows"),
        pytest.param(
            FALLS | {"b": diagnosed(4, cause="spawn")}, "Knight, tick 20: has a new fault", id="new fault"
        ),
        pytest.param(
            FALLS | {"a": diagnosed(99) | {"not_corrected": "a crash"}}, "holds none", id="broken off"
        ),
    ],
)
def test_a_longer_horizon_excuses_nothing_unless_the_local_error_falls_with_no_new_fault(
    checked, facts, said
):
    result = checked(*MENDED, **facts)
    assert not result.passed and not result.consequences and said in verdicts.check(result)


def test_a_battle_whose_diagnosis_fails_is_a_loss(tmp_path):
    old = saved_battle(tmp_path / "old", *MENDED[:2], **FALLS["a"])
    new = saved_battle(tmp_path / "new", MENDED[0], MENDED[0])
    (tmp_path / "baseline").write_bytes(baseline.encode(old))
    held = baseline.read(tmp_path / "baseline")
    assert gate.check(held, new, strict=False).passed
    lost = Battle(name="b", status="whole", recording_digest="d", correction_failure=Breakdown(0, "killed"))
    assert [loss.what for loss in gate.check(held, new, False, diagnosed=[lost]).losses] == [
        "fails when diagnosed: killed"
    ]


def test_a_fall_of_the_local_error_does_not_excuse_a_forfeit(tmp_path):
    old = saved_battle(tmp_path / "old", *MENDED[:2], **FALLS["a"])
    new = saved_battle(tmp_path / "new", *MENDED[::2], **FALLS["b"])
    (tmp_path / "baseline").write_bytes(baseline.encode(old))
    new.run.battles[0].forfeits = 2
    result = gate.check(baseline.read(tmp_path / "baseline"), new, strict=False)
    assert not result.passed and not result.consequences


def test_a_shorter_horizon_fails_whatever_is_gained_behind_it(checked):
    result = checked([unit()], [unit(x=off(range(50, 100)))], [unit(x=off([20]))], **FALLS)
    assert losses(result) == [(None, 20, "has a shorter horizon; it ended on tick 50")]


@pytest.mark.parametrize(("before", "after"), [(0, None), (None, 0)], ids=["withheld", "given"])
def test_a_local_error_of_other_columns_excuses_nothing(checked, before, after):
    result = checked([unit()], [unit(path_n=before)], [unit(path_n=after, x=off([50]))], **FALLS)
    assert ("Knight", 50) in [(card, tick) for card, tick, _ in losses(result)]
    assert not result.consequences


def test_stretches_come_back_from_their_text():
    random = np.random.default_rng(0)
    for until in (0, 31, 6000):
        stretches = [
            (number, *sorted(random.integers(until + 1, size=2).tolist())) for number in (0, 1, 2, 40, 19_000)
        ]
        assert stretch_code.decode(stretch_code.encode(stretches, until), until) == stretches


@pytest.mark.parametrize("damage", ["k", "k0,k0", "k 0", "kZZ0"])
def test_a_damaged_baseline_is_refused_by_its_line(tmp_path, damage):
    text = baseline.encode(saved_battle(tmp_path, [unit()], [unit(x=off([20]))])).decode()
    (tmp_path / "baseline").write_text(text.replace('"exact":"k0"', f'"exact":"{damage}"'))
    with pytest.raises(ParityError, match="line 2, is not a baseline's"):
        baseline.read(tmp_path / "baseline")


def test_a_value_that_is_settled_otherwise_is_a_loss(tmp_path):
    runs = [saved_battle(tmp_path / name, [unit()], [unit()]) for name in ("old", "new")]
    for run, settled in zip(runs, ({}, {"level": (11, 10)}), strict=True):
        run.run.battles[0].plays = [PlayRow(tick=5, side=0, card="Zap", x=0, y=0, settled=settled)]
    (tmp_path / "baseline").write_bytes(baseline.encode(runs[0]))
    held = baseline.read(tmp_path / "baseline")
    assert gate.check(held, runs[0], strict=True).passed
    (loss,) = gate.check(held, runs[1], strict=False).losses
    assert loss.what == "side 0's Zap of tick 5 is settled on level 11 to 10; it was settled on the default"


def test_what_missing_rows_excuse_may_not_grow(tmp_path):
    recorded = table([unit(alive=range(50))]).with_entities(
        [Entity(0, "Knight", None, "troop", may_live=(0, 60))]
    )

    def ending(tick):
        run, _, paired = battle_of(
            recorded, table([unit(alive=range(tick))]), recording_digest="d", script_digest="s", folder="b"
        )
        script = parquet.encode_script(Script(source_format="tables"), {})
        saved.save_battle(tmp_path / str(tick), "b", script, pairs_file.encode(paired))
        return saved.SavedRun(tmp_path / str(tick), run)

    (tmp_path / "baseline").write_bytes(baseline.encode(ending(52)))
    held = baseline.read(tmp_path / "baseline")
    assert losses(gate.check(held, ending(55), False)) == [
        (None, None, "has 3 more unit-ticks where the recorder may have lost a unit")
    ]
    assert [gate.check(held, ending(50), strict).passed for strict in (False, True)] == [True, False]
    held.lines[0].unobserved = None
    assert gate.check(held, ending(55), True).passed
