"""How mistakes group into faults, and how those rank."""

import pytest

from parity.diagnosis.faults.ranking import faults_of
from parity.model.findings import Mistake
from parity.model.results import Battle


def mistake(tick, card, cause="damage", **more):
    return Mistake(
        tick=tick,
        end=tick,
        card=card,
        on="Giant",
        cause=cause,
        evidence="",
        side=0,
        track=0,
        summary="errs",
        **more,
    )


def ranked(*battles, origins=()):
    made = [
        Battle(
            name=f"b{k}",
            status="whole",
            until=1000,
            mistakes=list(found),
            origin=(*origins, *["client"] * 9)[k],
        )
        for k, found in enumerate(battles)
    ]
    return faults_of(made, {})[1]


def test_the_fault_in_most_battles_comes_first_and_then_the_one_that_costs_most_horizon():
    faults = ranked(
        [mistake(100, "Zap"), mistake(300, "Log"), mistake(900, "Witch")], [mistake(950, "Witch")]
    )
    assert [(f.cards, f.battles, f.horizon_ticks) for f in faults] == [
        (["Witch"], ["b0", "b1"], 150),
        (["Zap"], ["b0"], 900),
        (["Log"], ["b0"], 700),
    ]
    assert faults[0].evidence == "Witch errs (2 mistakes in 2 battles; first: b1, tick 950)"


def test_faults_rank_by_the_size_that_they_hold_and_the_battles_that_they_are_in():
    first = [
        mistake(100, "Valkyrie", size=1),
        mistake(110, "Log", size=90, quantity="damage", ratio=2),
        mistake(120, "Witch", size=30),
    ]
    faults = ranked(first, [mistake(900, "Witch", size=30)], [mistake(5, "Valkyrie", size=1)])
    assert [(fault.cards, fault.size) for fault in faults] == [
        (["Witch"], 60),
        (["Log"], 90),
        (["Valkyrie"], 2),
    ]
    assert [found.fault for found in first] == [3, 2, 1]


@pytest.mark.parametrize(("others", "ahead"), [(0, "Witch"), (1, "Zap")])
def test_what_may_be_a_wake_weighs_less_where_other_battles_do_not_show_it(others, ahead):
    faults = ranked([mistake(100, "Zap", size=10), mistake(110, "Witch", size=50)], *[[]] * others)
    assert faults[0].cards == [ahead]


@pytest.mark.parametrize(
    ("more", "faults"),
    [
        ([{"general": True}] * 3, 1),
        ([{"lag": 2}] * 3, 1),
        ([{"ratio": 0.84}, {"ratio": 0.85}, {"ratio": 0.83}], 1),
        ([{"ratio": 0.7}, {"ratio": 0.9}, {"ratio": 1.2}], 3),
        ([{}] * 3, 3),
    ],
)
def test_the_same_slip_in_three_cards_is_one_fault(more, faults):
    assert (
        len(
            ranked(
                [mistake(1, card, **own) for card, own in zip(("Hog", "Prince", "Ram"), more, strict=True)]
            )
        )
        == faults
    )


def test_the_early_and_the_late_hits_of_a_card_that_hits_at_another_pace_are_one_fault():
    made = [mistake(k, "Monk", "attack-timing", quantity="hit_interval") for k in range(2)]
    made[0].summary, made[1].summary = "lands hits early", "lands hits late"
    (fault,) = ranked(made)
    assert (fault.summary, fault.quantity) == ("lands hits at other times", "hit_interval")


def test_two_things_that_one_card_does_are_two_faults():
    assert len(ranked([mistake(1, "Hog", "walking"), mistake(2, "Hog", "targeting")])) == 2


def test_of_two_bodies_the_one_in_most_pushes_is_the_culprit():
    pushed = [
        mistake(10 * k, card, "contact", suspects=["Golem"])
        for k, card in enumerate(("Knight", "Archer", "Witch"))
    ]
    assert [(fault.cards, fault.mistakes) for fault in ranked(pushed)] == [(["Golem"], 3)]


def test_what_many_cards_do_is_one_fault():
    (fault,) = ranked([mistake(k, f"Card{k}", "walking", quantity="step", ratio=0.9) for k in range(9)])
    assert (len(fault.cards), fault.quantity, fault.ratio) == (9, "step", 0.9)


def test_an_uncertain_play_is_no_fault_and_an_unknown_culprit_comes_last():
    faults = ranked([mistake(1, "Zap", "uncertain-play"), mistake(2, "unknown"), mistake(900, "Log")])
    assert [fault.cards for fault in faults] == [["Log"], ["unknown"]]


def test_the_games_faults_come_first_and_apart():
    faults = ranked([mistake(1, "Zap")], [mistake(900, "Zap")], origins=["engine"])
    assert [(fault.origin, fault.battles) for fault in faults] == [("client", ["b1"]), ("engine", ["b0"])]
