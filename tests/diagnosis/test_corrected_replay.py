"""A corrected replay finds each separate mistake once, and names its culprit."""

import json
import shutil

import numpy as np
import pytest
from msgspec.structs import replace

from parity import api
from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.engines.client import Engine
from parity.engines.session import Session
from parity.hits.arming import arms_of
from parity.model.script import Play, Script
from parity.scoring.score import play_row
from tests.conftest import ROOT


def battle(*plays):
    made = [Play(tick=tick, side=side, card=card, x=x, y=y, laid=True) for tick, side, card, x, y in plays]
    return Script(source_format="test", plays=made)


DUEL = battle((10, 0, "Knight", 3500, 13500), (10, 1, "Giant", 3500, 19500))
TWO_LANES = battle((10, 0, "Skeletons", 3500, 9500), (200, 1, "Goblins", 14500, 22500))


@pytest.fixture(scope="module")
def planted(cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT))
        with Engine("benchmarks.planted:Planted", cache) as started:
            _ = started.identity
            yield started


@pytest.fixture
def mistakes(engine, planted, cards):
    """The mistakes that an engine under some settings makes on a battle with every fifth frame missed."""

    def find(script, settings, ticks=400, can_save=True, played=None, since=0):
        truth = engine.play(script, {}, since + np.flatnonzero(np.arange(ticks - since) % 5 != 3)).table
        script = replace(played or script, arms=arms_of(cards, script))
        session = Session(planted, script, settings)
        session.can_save = can_save
        corrected = corrected_replay(session, script, truth)
        return Diagnosis(
            corrected, script, truth, list(map(play_row, script.plays, session.plays))
        ).mistakes()

    return find


def test_a_right_engine_makes_no_mistake_even_with_units_born_on_one_point(mistakes):
    assert mistakes(battle((10, 0, "Tombstone", 3500, 13500), (10, 1, "Pekka", 3500, 18500)), {}) == []


def test_each_wrong_formation_is_one_mistake(mistakes):
    found = [
        m
        for m in mistakes(TWO_LANES, {"formation.LAYOUT": "engine_grid"})
        if m.summary == "puts units down on other points"
    ]
    assert [(m.tick, m.card) for m in found] == [(10, "Skeletons"), (200, "Goblins")]


@pytest.mark.parametrize(
    ("quantity", "factor", "cause", "on"),
    [
        ("damage", 1.2, "damage", "Giant"),
        ("hit_interval", 1.25, "attack-timing", "Giant"),
        ("hp", 0.8, "set-up", "Knight"),
        ("step", 0.8, "walking", "Knight"),
        ("deploy", 1.3, "spawn", "Knight"),
    ],
)
def test_a_fault_in_a_card_belongs_to_it_and_not_to_its_victim(mistakes, quantity, factor, cause, on):
    found = mistakes(DUEL, {"planted": [["Knight", quantity, factor]]}, ticks=220)
    pointed = [m for m in found if m.quantity == quantity]
    assert {m.card for m in found} - {"unknown"} == {"Knight"} and (pointed[0].cause, pointed[0].on) == (
        cause,
        on,
    )
    assert pointed[0].ratio in (None, pytest.approx(factor, abs=0.02))


def test_a_wrong_body_is_the_culprit_of_where_its_attacker_stops(mistakes):
    first = mistakes(DUEL, {"planted": [["Giant", "radius", 1.4]]}, ticks=150)[0]
    assert (first.card, first.on, first.quantity, first.ratio) == ("Giant", "Knight", "radius", 1.4)


def test_the_late_hits_and_decay_of_a_late_building_follow_from_one_mistake(mistakes):
    standing = battle((10, 0, "Cannon", 5500, 13500), (10, 1, "Giant", 3500, 17500))
    late = replace(standing, plays=[standing.plays[1], replace(standing.plays[0], tick=12)])
    (only,) = mistakes(standing, {}, ticks=110, played=late)
    assert (only.tick, only.card, only.cause) == (10, "Cannon", "spawn") and only.consequences >= 4


def test_shots_that_keep_landing_late_stay_a_mistake_for_as_long(mistakes):
    under_fire = battle((10, 1, "Giant", 3500, 17500))
    found = mistakes(under_fire, {"time.PROJECTILE_SPEED_TO_SUBTILES_PER_TICK": 15}, ticks=400)
    assert {(m.card, m.cause) for m in found} == {("PrincessTower", "attack-timing")}
    assert 2 <= len(found) <= 5 and found[-1].end > 370


def test_drift_from_before_the_first_frame_is_one_mistake_of_no_card(mistakes):
    found = mistakes(TWO_LANES, {"time.SPEED_TO_SUBTILES_PER_TICK": 15}, ticks=270, since=260)
    assert [(m.card, m.summary) for m in found if m.tick == 260] == [
        ("unknown", "goes wrong before the frames begin")
    ]
    assert {m.cause for m in found[1:]} <= {"walking", "contact", "targeting", "attack-timing"}


def test_an_early_end_is_one_mistake_and_no_card_is_blamed_for_it(mistakes):
    early = {"match.REGULAR_TIME_S": 2, "match.OVERTIME_S": 1, "match.OVERTIME_TIEBREAK": "none_draw"}
    (only,) = mistakes(DUEL, early, ticks=150)
    assert (only.cause, only.card, only.end) == ("battle-end", "unknown", 149) and 60 <= only.tick <= 62


@pytest.mark.parametrize("can_save", [True, False])
def test_a_unit_that_dies_too_early_is_kept_alive(mistakes, can_save):
    script = battle((10, 0, "MiniPekka", 3500, 14500), (10, 1, "Knight", 3500, 17500))
    found = mistakes(script, {"planted": [["MiniPekka", "damage", 2.5]]}, ticks=140, can_save=can_save)
    assert "goes on tick 50 in the engine" in found[0].evidence and found[0].consequences
    assert {(m.card, m.uncorrected) for m in found} == {("MiniPekka", None)}


def test_a_unit_that_cannot_be_added_stays_uncorrected_with_what_follows(mistakes):
    (only,) = mistakes(DUEL, {}, ticks=160, played=replace(DUEL, plays=DUEL.plays[1:]))
    assert (
        (only.card, only.cause) == ("Knight", "unknown")
        and only.consequences
        and "from tick 10" in only.uncorrected
    )


def test_the_real_battle_has_no_fault_and_a_slow_engine_has_one(real, parity):
    assert "No fault" in parity("diagnose").stdout
    found = json.loads(parity("diagnose", "--set", "combat.KING_DAMAGE_PERCENT_PER_LEVEL=7", "--json").stdout)
    (fault,) = found["faults"]
    assert (fault["cards"], fault["quantity"], fault["battles"]) == (["KingTower"], "damage", ["sample"])
    assert {"battle": "sample", "tick": 581, "card": "KingTower", "cause": "damage"}.items() <= found[
        "mistakes"
    ][0].items()
    assert len(api.load().run.battles[0].mistakes) == len(found["mistakes"]) > 1


def test_an_engine_that_cannot_be_corrected_gets_its_first_mistake_and_is_told_why(real, parity, adapter):
    assert "start and advance" in parity("diagnose", "--engine", adapter("Still")).stdout
    assert len(api.load().run.battles[0].mistakes) == 1


def test_no_fault_is_not_claimed_where_nothing_was_compared(parity, here):
    shutil.copy(ROOT / "examples" / "python_adapter.py", here)
    said = parity(
        "diagnose", str(ROOT / "recordings" / "demo" / "seed0-004"), "--engine", "python_adapter:Statues"
    )
    assert "Nothing was compared" in said.stdout and "No fault" not in said.stdout


def test_pellets_that_land_on_other_frames_are_no_other_damage(here):
    run = api.run(ROOT / "recordings" / "demo" / "seed0-011").run
    assert run.measurements and not [m for m in run.measurements if m.differs and m.card == "Hunter"]


def test_the_example_adapter_can_be_corrected(real, here):
    shutil.copy(ROOT / "examples" / "python_adapter.py", here)
    (only,) = api.diagnose(engine="python_adapter:Statues").run.battles
    assert only.not_corrected is None and {m.on for m in only.mistakes} == {"Prince", "DarkPrince"}


def test_fit_is_not_suggested_for_an_engine_that_lists_no_settings(real, parity, here):
    shutil.copy(ROOT / "examples" / "python_adapter.py", here)
    said = parity("diagnose", "--engine", "python_adapter:Statues")
    assert "parity explain" in said.stdout + said.stderr and "parity fit" not in said.stdout + said.stderr


def test_the_demonstration_corpus_names_dealers_and_resumes_from_the_cache(here, monkeypatch):
    path = ROOT / "recordings" / "demo" / "seed0-001"
    first = api.diagnose(path).run.battles[0].mistakes
    assert (first[0].tick, first[0].card, first[0].on) == (354, "Phoenix", "LittlePrince")
    monkeypatch.setattr(Engine, "start", None)
    assert api.diagnose(path).run.battles[0].mistakes == first
