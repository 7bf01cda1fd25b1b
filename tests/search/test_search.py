"""The parts of the search for settings, each alone."""

import itertools
import json
import random

import numpy as np
import pytest

from parity.comparison.ranking import standing
from parity.engines.protocol import Setting
from parity.engines.royalesim.worker import build
from parity.engines.royalesim.worker.notes import Notes
from parity.engines.royalesim.worker.splices import Splices, fields_under
from parity.model.errors import ParityError
from parity.model.results import PlayRow
from parity.model.script import Play, Script
from parity.search import survey
from parity.search.battles import waves
from parity.search.candidates import AS_GIVEN, CandidateValue, changed, listed, parse_given
from parity.search.groups import acting, groups_of, joined, masked
from parity.search.menders import Mender, find_menders
from parity.search.mistake_book import Place
from parity.search.replays import Replays
from parity.search.survey import BattleSurvey, improves, plain_survey
from parity.search.voting import Ballot, elect
from tests.small import scored, unit


def singles(count):
    return [(CandidateValue.of(f"rule.R{k}", 1),) for k in range(count)]


@pytest.mark.parametrize("count", [0, 1, 3, 40])
def test_group_testing_finds_what_trying_each_alone_finds(count):
    changes = singles(500)
    loud = set(joined(random.Random(count).sample(changes, count)))
    tried = set()

    def acts(change):
        tried.add(change)
        return not loud.isdisjoint(change)

    assert set(joined(acting(changes, acts))) == loud
    assert len(tried) <= 1 + 18 * count


def test_two_that_act_only_together_are_found_as_a_pair():
    changes = singles(100)
    pair = (*changes[7], *changes[71])
    assert acting(changes, lambda change: set(pair) <= set(change)) == [pair]


@pytest.mark.parametrize("switch", [8, 14, 15, 99])
def test_a_change_that_another_switches_off_is_found_apart_from_it(switch):
    changes = singles(100)

    def acts(change):
        return changes[7][0] in change and changes[switch][0] not in change

    assert (acting(changes, acts), masked(changes, acts)) == ([], [changes[7]])


def test_no_group_holds_two_values_of_one_setting():
    a1, a2, b1, b2 = (CandidateValue.of(key, value) for key, value in itertools.product("ab", (1, 2)))
    changes = [(a1,), (a2, b1), (b2,), (CandidateValue.of("c", 1),)]
    groups = groups_of(changes)
    assert sorted(itertools.chain(*groups)) == sorted(changes)
    assert all(len({c.key for c in joined(group)}) == len(joined(group)) for group in groups)


def test_a_later_value_replaces_an_earlier_one_and_going_back_removes_it():
    a1, a2, b = CandidateValue.of("a", 1), CandidateValue.of("a", 2), CandidateValue.of("b", "x")
    assert changed((a1, b), [a2]) == (a2, b)
    assert changed((a1, b), [CandidateValue("a", AS_GIVEN)]) == (b,)


def test_waves_double_and_hold_each_battle_once():
    assert [len(wave) for wave in waves("abcdefghijk")] == [2, 2, 4, 3]


@pytest.mark.parametrize(
    ("text", "values"),
    [("a.B=1..3", [1, 2, 3]), ("-10..10:10", [-10, 0, 10]), ("a.B=5,x", [5, "x"]), ('"p=q"', ["p=q"])],
)
def test_values_are_a_list_or_a_range(text, values):
    assert {key: list(given) for key, given in parse_given(["a.B"], text).items()} == {"a.B": values}


@pytest.mark.parametrize(
    ("patterns", "text", "complaint"),
    [
        (["a.B"], "5..1", "holds no number"),
        (["a.B"], "1..5:0", "holds no number"),
        (["a.B"], "0.5..1.5", "whole numbers"),
        (["a.*"], "1,2", "exactly one setting"),
        ([], "a.C=1", "did you mean a.B"),
        ([], "a.B=0..1000000000000", "take a step"),
    ],
)
def test_bad_values_are_refused(patterns, text, complaint):
    with pytest.raises(ParityError, match=complaint):
        listed({"a.B": Setting(1)}, patterns, parse_given(patterns, text))


def test_nothing_makes_up_for_a_battle_on_which_the_engine_fails():
    def survey(engine):
        return BattleSurvey(0, [], standing(scored([unit()], [engine]), "tick"), 0, 0)

    wrong, right = survey(unit(x=1)), survey(unit())
    assert improves({"a": wrong, "b": wrong}, {"a": right, "b": wrong})
    assert not improves({"a": wrong, "b": wrong}, {"a": right})


def test_spliced_settings_are_those_of_a_battle_made_under_them():
    others = {
        key: json.dumps(next(value for value in entry["candidates"] if value != entry["value"]))
        for key, entry in build.ledger().items()
        if key.startswith(("charge.", "hide."))
        and isinstance(entry["value"], str)
        and len(entry.get("candidates", ())) > 1
    }
    splices = Splices({})
    refused = {"pathfinding.WATER_RULE_GROUND": '"cost_7"'}
    with pytest.raises(ValueError, match="no engine implementation"):
        splices.fields(others | refused)
    accepted = {key: text for key, text in others.items() if not isinstance(splices._learnt[key, text], str)}
    assert len(accepted) > 6
    some = dict(list(accepted.items())[::2])
    assert splices.fields(some) == fields_under(frozenset(some.items())) != splices.fields({})


def test_a_value_that_is_refused_alone_is_spliced_beside_the_one_that_it_needs():
    cycle, splices = {"combat.ATTACK_CYCLE": '"windup_load_time"'}, Splices({})
    with pytest.raises(ValueError, match="other than progress_credit"):
        splices.fields(cycle)
    beside = cycle | {"combat.VARIABLE_DAMAGE": '"not_modelled"', "combat.LOAD_FIRST_HIT": '"none"'}
    beside["knockback.ATTACK_PUSHBACK"] = '"none"'
    assert splices.fields(beside) == fields_under(frozenset(beside.items()))


def test_the_change_with_most_votes_wins_and_its_voters_vote_no_more():
    a, b, c, d = singles(4)
    votes = [(1, [a, b]), (1, [a]), (2, [c, d]), (1, [])]
    ballots = [
        Ballot(Place("one", tick), weight, [Mender(change, 0, 9) for change in changes])
        for tick, (weight, changes) in enumerate(votes)
    ]
    won = [(w.change, [place.tick for place in w.voters], w.equals) for w in elect(ballots, {})]
    assert won == [(d, [2], {c}), (a, [0, 1], set())]


def menders_of_first_mistake(replays, candidates, deep):
    survey = plain_survey(replays)
    return find_menders(replays, [survey.horizon], survey, candidates, (), deep)[0].menders


def test_a_mender_that_shortens_the_horizon_does_not_end_the_search(engine):
    """Both values make the evolved Minions' buff a tick shorter, but one does so to the Knight's Rage as well."""
    right = CandidateValue.of("status.FIRST_HIT_BUFF_COUNTDOWN", "landing_tick")
    decoy = CandidateValue.of("status.BUFF_EXPIRY_TICK_ALIGNMENT", "one_tick_short")
    plays = [
        (10, "Knight", 3500, 8500, "base"),
        (30, "Rage", 3500, 8500, "base"),
        (150, "MinionHorde", 14500, 14500, "ev1"),
    ]
    script = Script(
        source_format="test",
        plays=[Play(tick=t, side=0, card=c, x=x, y=y, form=f) for t, c, x, y, f in plays],
    )
    replays = Replays(engine, script, engine.play(script, {right.key: right.value}, np.arange(400)).table, {})
    found = [menders_of_first_mistake(replays, [right, decoy], deep) for deep in (False, True)]
    assert [{mender.change for mender in menders} for menders in found] == [{(decoy,)}, {(decoy,), (right,)}]


def test_what_one_process_has_learnt_serves_another_unless_it_is_damaged(tmp_path):
    wanted, prefix = {"formation.LAYOUT": '"engine_grid"'}, str(tmp_path / "notes")
    learnt = Splices({}).fields(wanted, Notes(prefix))
    (note,) = Notes(prefix).unread()
    Notes(prefix + "2").add([(key, text, {**part, "noted": 1}) for key, text, part in note])
    assert Splices({}).fields(wanted, Notes(prefix + "2")) == {**learnt, "noted": 1}
    (path,) = tmp_path.glob("notes2-*")
    path.write_bytes(path.read_bytes().replace(b'"noted": 1', b'"noted": 2'))
    assert Splices({}).fields(wanted, Notes(prefix + "2")) == learnt


def test_a_value_that_no_snapshot_takes_is_still_tried_from_tick_0(engine):
    right, given = (
        CandidateValue.of("cards.CARD_TABLE", "client15535"),
        {"cards.CARD_TABLE": "client160402017_20261019"},
    )
    tables = engine.card_table({}), engine.card_table(given)
    card = next(
        name
        for name, card in tables[0].cards.items()
        if card.kind == "troop" and card.units[0].hp != tables[1].cards[name].units[0].hp
    )
    script = Script(source_format="test", plays=[Play(tick=60, side=0, card=card, x=3500, y=8500)])
    truth = engine.play(script, {}, np.arange(80)).table
    (mender,) = menders_of_first_mistake(Replays(engine, script, truth, given), [right], deep=True)
    assert mender.change == (right,)


def test_a_survey_keeps_the_cards_that_an_open_cast_matters_to(engine):
    script = Script(source_format="test", plays=[Play(tick=1, side=0, card="Knight", x=3500, y=8500)])
    row = PlayRow(
        tick=1, side=0, card="Knight", x=3500, y=8500, uncertain="its tile is open", matters_to=("Giant",)
    )
    replays = Replays(engine, script, engine.play(script, {}, np.arange(5)).table, {}, plays=[row])
    assert survey._plain(replays, ())[2] == [row]
