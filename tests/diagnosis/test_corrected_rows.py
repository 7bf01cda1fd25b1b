"""The corrected rows and their sizes: leaving something out never pays, and what is excused costs nothing."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from parity import api
from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.diagnosis.replay.corrected_rows import LACKING
from parity.engines.session import Session
from parity.execution.runs import rows_file
from parity.hits.arming import arms_of
from parity.model.findings import EXCUSES
from parity.model.script import Play, Script, Stop
from parity.scoring.score import play_row
from tests.fixtures.captured import at, split  # noqa: F401

SLOW = {"time.SPEED_TO_SUBTILES_PER_TICK": 15}
GRID = {"formation.LAYOUT": "engine_grid"}


def battle(*plays, **facts):
    made = [Play(tick=tick, side=side, card=card, x=x, y=y, laid=True) for tick, side, card, x, y in plays]
    return Script(source_format="test", plays=made, **facts)


DUEL = battle((10, 0, "Knight", 3500, 13500), (10, 1, "Giant", 3500, 19500))


class Edited(Session):
    """An engine whose answers are changed on their way, or that passes over some fields of a correction."""

    edit, ignored = None, ()

    def advance(self, corrections, ticks, keep=False):
        corrections = [replace(c, **dict.fromkeys(self.ignored)) for c in corrections]
        frames = super().advance(corrections, ticks, keep)
        for frame in frames if self.edit else ():
            frame.entities = [row for row in (self.edit(frame.tick, row) for row in frame.entities) if row]
        return frames


@pytest.fixture
def diagnose(engine, cards):
    def run(script, settings, played=None, ticks=140, frames=None, **wrong):
        truth = engine.play(script, {}, np.flatnonzero(np.arange(ticks) % 5 != 3)).table
        played = replace(played or script, arms=arms_of(cards, played or script))
        session = Edited(engine, played, settings)
        vars(session).update(wrong)
        corrected = corrected_replay(session, played, truth, frames=frames)
        return Diagnosis(corrected, played, truth, list(map(play_row, played.plays, session.plays)))

    return run


def test_a_rows_size_is_the_logarithm_of_how_far_off_it_is_and_the_sums_add_up(diagnose):
    found = diagnose(DUEL, SLOW, ticks=45)
    history, error = found.rows.history, found.local_error()
    knight = [entity.card for entity in history.entities].index("Knight")
    walked = history.rows(knight, 35, 35).start
    assert history.apart[walked] == 10
    assert found.sizes[walked] == pytest.approx(math.log2(11), abs=0.004)
    assert error.size == sum(mistake.size for mistake in found.mistakes()) > 0
    assert error == sum(found.card_errors().values(), type(error)()) and error.rows == len(history.truth)


def test_dropping_units_columns_or_ticks_never_lowers_the_local_error(diagnose):
    whole = diagnose(DUEL, SLOW, ticks=60).local_error()
    drops = {
        "a unit": {"edit": lambda tick, row: row.card != "Knight" and row},
        "a unit's later life": {"edit": lambda tick, row: (row.card != "Knight" or tick < 40) and row},
        "a unit that a stand-in replaces": {
            "played": replace(DUEL, plays=[replace(DUEL.plays[0], card="Zap"), DUEL.plays[1]])
        },
        "every other tick": {"edit": lambda tick, row: tick % 2 and row},
        "the last ticks": {"frames": 40},
        "one unit's hp": {"edit": lambda tick, row: replace(row, hp=None) if row.card == "Giant" else row},
        **{
            c: {"edit": lambda tick, row, c=c: replace(row, **{c: None})}
            for c in ("hp", "target", "path_n", "shield")
        },
    }
    for name, wrong in drops.items():
        error = diagnose(DUEL, SLOW, ticks=60, **wrong).local_error()
        assert error.rows == whole.rows and error.size > whole.size, name


def test_all_past_an_early_end_is_lacking(diagnose):
    early = {"match.REGULAR_TIME_S": 2, "match.OVERTIME_S": 1, "match.OVERTIME_TIEBREAK": "none_draw"}
    found = diagnose(DUEL, early)
    (end,) = found.mistakes()
    later = found.rows.history.tracks.frame > found.rows.history.frame_of(end.tick)
    assert (found.sizes[later] == LACKING).all() and end.size == found.local_error().size


def test_a_steady_error_is_one_mistake_until_it_changes(diagnose):
    prince = battle((10, 0, "Prince", 3500, 4500))
    charging = diagnose(prince, {}).rows.history.truth
    rows = charging.rows_of(next(k for k, entity in enumerate(charging.entities) if entity.card == "Prince"))
    ticks = charging.ticks[charging.frame[rows]]
    steps = np.hypot(np.diff(charging["x"][rows]), np.diff(charging["y"][rows])) / np.diff(ticks)
    found = diagnose(prince, SLOW | {"charge.MULTIPLIER_MEANING": "accumulation_rate"}).mistakes()
    charge = next(mistake for mistake in found if mistake.summary == "charges at another time")
    assert found[0].summary == "walks at another pace" and found[0].end < charge.tick
    assert charge.tick == ticks[1:][steps > 80][0] and charge.end - charge.tick > 60


@pytest.mark.parametrize("ignored", [("hp",), ("x", "y"), ("target",)])
def test_a_correction_that_the_engine_passes_over_makes_no_further_mistake(diagnose, ignored):
    def born_otherwise(tick, row):
        if row.card != "Knight":
            return row
        change = {"hp": {"hp": row.hp - 50}, "x": {"x": row.x + 200}, "target": {"target": row.id}}[
            ignored[0]
        ]
        return replace(row, **change)

    (only,) = diagnose(DUEL, {}, edit=born_otherwise, ignored=ignored).mistakes()
    assert only.on == "Knight"


def test_a_death_by_an_hp_that_the_engine_would_not_have_set_is_no_further_mistake(diagnose):
    weak, sound = (battle((10, 0, "Knight", 3500, 19500), (10, 1, "Pekka", 3500, 21500)) for _ in range(2))
    weak.plays[0] = replace(weak.plays[0], level=5)
    (only,) = diagnose(sound, {}, weak, ticks=110, ignored=("hp",), sets=[]).mistakes()
    assert only.on == "Knight"


@pytest.mark.parametrize("sets", [["removal"], []], ids=["removed", "killed"])
def test_an_extra_unit_goes_without_harming_another(diagnose, sets):
    recorded = battle((10, 1, "Barbarians", 3500, 14500))
    played = battle((10, 1, "Barbarians", 3500, 14500), (12, 0, "Golem", 6500, 14500))
    (only,) = diagnose(recorded, {}, played, ticks=70, sets=sets).mistakes()
    assert only.card == "Golem"


def test_the_members_of_a_misplaced_group_keep_their_turns_and_take_their_lanes(diagnose):
    (only,) = diagnose(battle((10, 1, "RoyalRecruits_Chess", 8500, 20500)), GRID, ticks=60).mistakes()
    assert only.tick == 10


def test_the_mistake_that_a_free_replay_begins_with_comes_first_among_those_of_its_tick(engine):
    script = battle((10, 0, "Skeletons", 3500, 9500), (10, 1, "Goblins", 14500, 22500))
    truth = engine.play(script, {}, np.arange(12)).table
    corrected = corrected_replay(Session(engine, script, GRID), script, truth)
    last = Diagnosis(corrected, script, truth, []).mistakes()[-1]
    assert Diagnosis(corrected, script, truth, [], first=last).mistakes()[0] == last and last.tick == 10
    unseen = replace(last, tick=9, end=9, size=0)
    assert Diagnosis(corrected, script, truth, [], first=unseen).mistakes()[0] == unseen


POISONED = battle(
    (10, 0, "Giant", 3500, 9500), (60, 1, "Poison", 3500, 11500), (100, 1, "Skeletons", 14500, 27500)
)
UNRESOLVED = replace(POISONED, plays=POISONED.plays[::2], gaps=[Stop(60, "elixir fell", 1)])


def test_what_a_gap_can_have_touched_is_no_fault_and_costs_nothing(diagnose):
    found = diagnose(POISONED, {}, UNRESOLVED, ticks=340)
    assert {mistake.cause for mistake in found.mistakes()} == {"gap"} and not found.local_error().size


def test_a_mistake_in_the_other_lane_is_found_while_a_gap_acts(diagnose):
    def aside(tick, row):
        return replace(row, x=row.x + 40) if (tick, row.card) == (130, "Skeletons") else row

    faults = [m for m in diagnose(POISONED, {}, UNRESOLVED, edit=aside).mistakes() if m.cause not in EXCUSES]
    assert [(m.tick, m.card) for m in faults] == [(130, "Skeletons")]


def test_a_gap_hides_a_wrong_pace_no_longer_than_a_spell_lasts(diagnose):
    walker = battle((10, 0, "Knight", 500, 500))
    found = diagnose(walker, SLOW, replace(walker, gaps=[Stop(20, "elixir fell")]), ticks=340).mistakes()
    assert [m.cause for m in found[:2]] == ["gap", "walking"] and found[1].tick < 280


@pytest.mark.parametrize(
    "plays",
    [
        [(10, 0, "Hunter", 3500, 12500), (10, 1, "Giant", 3500, 19500), (10, 1, "Goblins", 3500, 21500)],
        [(10, 0, "SkeletonKing", 3500, 13500), (10, 1, "Knight", 3500, 19500)],
    ],
    ids=["pellets", "souls"],
)
def test_draws_that_the_recording_lacks_are_chance(diagnose, plays):
    script = battle(*plays, seed=77)
    if plays[0][2] == "SkeletonKing":
        script.plays.append(Play(tick=50, side=0, card="SkeletonKing", x=0, y=0, kind="ability"))
    found = diagnose(script, {}, replace(script, seed=0), ticks=200)
    assert {mistake.cause for mistake in found.mistakes()} == {"chance"} and not found.local_error().size


def test_a_wrong_amount_on_a_card_that_draws_is_still_a_fault(diagnose):
    script = battle((10, 0, "Hunter", 3500, 12500), (10, 1, "Giant", 3500, 19500), seed=77)
    stronger = replace(script, seed=0, plays=[replace(script.plays[0], level=12), script.plays[1]])
    found = diagnose(script, {}, stronger, ticks=200).mistakes()
    assert ("Hunter", "damage") in {(mistake.card, mistake.cause) for mistake in found}


def test_the_score_ends_at_an_unknown_card_and_the_diagnosis_goes_on(split, cards, here, parity):  # noqa: F811
    def unknown(state):
        for entity in state["entities"]:
            if entity["card_id"] == cards.cards["Knight"].ids["base"]:
                entity["card_id"] = 26_000_999

    split([at("Knight", 3500, 9500), at("Skeletons", 14500, 22500, 220, 1)], edit=unknown, ticks=260)
    path = next(here.glob("c.*"))
    assert "No fault: the engine makes no other mistake" in parity("diagnose", path).stdout
    result = api.diagnose(path, settings=GRID)
    (found,) = result.run.battles
    assert (found.status, found.until) == ("prefix", 119) and found.mistakes[0].cause == "gap"
    assert {card for fault in result.run.faults for card in fault.cards} == {"Skeletons"}
    rows = result.rows()
    assert rows["tick"].max() == 259 and rows["size"].sum() == found.local_error.size > 0
    assert set(rows.query("excused == 'gap'")["size"]) == {0} and rows.query("size > 0")["tick"].min() == 220
    assert rows_file.local_error(result.corrected_rows(found), 219).size == 0
    assert "Skeletons" in parity("explain", found.name, "--tick", 220).stdout
    parity("view", found.name)
