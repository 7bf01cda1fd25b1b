import random

import pytest

from parity.comparison.outcomes import OutcomeLine, check_outcomes, compare_outcomes
from parity.model.outcome import Outcome, OutcomePair, RefusedPlay
from parity.model.results import Breakdown, OutcomeBattle
from parity.scoring import outcomes
from parity.scoring.card_ranking import rank_cards
from parity.scoring.outcomes import Misses, misses_of

CARDS = [f"card{k}" for k in range(60)]


def battle(recorded, engine, name="b", origin="client", **facts):
    facts = {"status": "whole", "play_count": 10, **facts}
    both = OutcomePair(recorded, engine)
    return OutcomeBattle(
        name=name, source="", origin=origin, client=None, recording_digest=name, outcome=both, **facts
    )


class RunOf:
    def __init__(self, errors, origin="client", **facts):
        self.outcome_battles = [
            battle(Outcome(end=3000), Outcome(end=3000 + error), str(k), origin, **facts)
            for k, error in enumerate(errors)
        ]


def test_only_what_is_recorded_is_scored():
    engine = Outcome((2, 0), 3600, (4824, 3052, 3052, 4000, 0, 0))
    assert misses_of(battle(Outcome((1, 0)), engine)) == Misses(winner=0, crowns=1)
    assert misses_of(battle(Outcome((0, 0), 3700), engine)) == Misses(winner=1, crowns=1, end=100)
    assert misses_of(battle(Outcome(tower_hp=(None, 3000, None, None, 48, None)), engine)) == Misses(
        tower_hp=100
    )


def test_a_king_takes_its_towers_with_it():
    recorded, engine = (Outcome(tower_hp=(9, 9, 9, 0, left, 0)) for left in (0, 700))
    assert misses_of(battle(recorded, engine)).tower_hp == misses_of(battle(engine, recorded)).tower_hp == 0


def test_what_an_engine_does_not_give_counts_against_it():
    recorded = Outcome((0, 0), 6000, (9, 0, None, None, None, None))
    failed = battle(recorded, Outcome(), failure=Breakdown(5, "no route"))
    assert misses_of(failed) == Misses(winner=1, crowns=1, refused=10, tower_hp=20_000, end=1000)


def test_a_refused_play_keeps_a_battle_from_being_exact():
    same, refused = Outcome((1, 0)), (RefusedPlay(9, 0, "Knight", "OUT_OF_TERRITORY"),)
    found = outcomes.totals("", [battle(same, same, refused=refused), battle(same, same)], ()).engine
    assert (found.crowns, found.exact, found.refused) == ((2, 2), (1, 2), (1, 20))


def test_the_constant_guess_is_the_best_single_answer_for_each_figure():
    ends = [
        ((1, 0), 3600, 100),
        ((2, 0), 3600, 400),
        ((3, 0), 2000, 0),
        ((0, 1), 4000, None),
        ((0, 1), None, None),
    ]
    recorded = [Outcome(crowns, end, (None, hp, *[None] * 4)) for crowns, end, hp in ends]
    guess = outcomes.constant_guess([battle(outcome, Outcome()) for outcome in recorded])
    assert (guess.winner, guess.crowns, guess.end_error, guess.hp_error) == (
        (3, 5),
        (2, 5),
        (2000, 4),
        (400, 3),
    )


def test_the_constant_guess_is_exact_wherever_it_has_the_parts_that_are_recorded():
    recorded = [Outcome((1, 0)), Outcome(end=3600), Outcome((1, 0), 3600), Outcome((0, 1), 3600), Outcome()]
    assert outcomes.constant_guess([battle(outcome, Outcome()) for outcome in recorded]).exact == (3, 4)


def test_a_battle_with_nothing_recorded_is_not_exact():
    found = outcomes.totals("", [battle(Outcome(), Outcome((3, 0), 2000))], ()).engine
    assert (found.exact, found.refused) == ((0, 0), (0, 10))


def test_an_interval_joins_the_two_exact_ones():
    """With one card they are at 95%, where 10 of 10 reaches down by 1 - 0.025 ** 0.1, and 0 of 10 as far up."""
    (rank,) = rank_cards([["a"]] * 10 + [[]] * 10, [True] * 10 + [False] * 10)
    assert rank.interval == (round(1 - 2**0.5 * (1 - 0.025**0.1), 4), 1)


@pytest.mark.parametrize("share", [0.04, 0.3])
def test_innocent_cards_stand_out_no_more_often_than_the_confidence_allows(share):
    """Some cards are in most decks and some in hardly any, as in the game."""
    rng, popularity = random.Random(1), [k**-1.5 for k in range(1, len(CARDS) + 1)]
    played = [set(rng.choices(CARDS, popularity, k=16)) for _ in range(200)]
    trials = [rank_cards(played, [rng.random() < share for _ in played]) for _ in range(100)]
    assert sum(any(rank.stands_out for rank in ranks) for ranks in trials) <= 5


def test_a_fault_shows_among_battles_of_which_none_is_exact():
    rng, battles = random.Random(1), []
    for _ in range(600):
        cards = tuple(rng.sample(CARDS, 16))
        crowns = (0, 1) if rng.random() < (0.5 if "card7" in cards else 0.2) else (1, 0)
        battles.append(battle(Outcome((1, 0), 3600), Outcome(crowns, 3601), cards=cards, states_forms=False))
    row = outcomes.totals("", battles, ["card7"])
    assert row.wrong_means == outcomes.LARGE_DIFFERENCE
    assert [(rank.card, rank.form_unknown) for rank in row.cards if rank.stands_out] == [("card7", True)]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([5, 5], [5, 5], "same"),
        ([5, 5], [-5, 5], "mixed"),
        ([5, 5], [4, 5], "better"),
        ([5, 5], [5, 6], "worse"),
        ([5] * 20, [0] * 12 + [9] * 8, "mixed"),
        ([5] * 20, [0] * 17 + [9] * 3, "better"),
        ([5] * 20, [0] * 3 + [9] * 17, "worse"),
    ],
)
def test_a_change_is_better_or_worse_only_beyond_chance(before, after, verdict):
    assert [row.verdict for row in compare_outcomes(RunOf(before), RunOf(after))] == [verdict]


def test_an_engine_that_plays_fewer_battles_is_not_better():
    fewer = RunOf([0, 9])
    fewer.outcome_battles[1].status = "unplayed"
    assert [(row.verdict, row.dropped) for row in compare_outcomes(RunOf([5, 5]), fewer)] == [("mixed", 1)]


@pytest.mark.parametrize(
    ("origin", "gains", "kind"),
    [("client", 17, "consequence"), ("client", 12, "loss"), ("engine", 17, "loss")],
)
def test_only_real_battles_may_lose_and_only_where_more_gain_beyond_chance(origin, gains, kind):
    lines = [OutcomeLine(name=str(k), source="", digest=str(k), misses=Misses(end=5)) for k in range(20)]
    found = list(check_outcomes(lines, RunOf([0] * gains + [9] * (20 - gains), origin)))
    assert [change[0] for change in found] == ["gain"] * gains + [kind] * (20 - gains)
    assert found[-1][2] == "has its end 9 ticks off; it had its end 5 ticks off"
