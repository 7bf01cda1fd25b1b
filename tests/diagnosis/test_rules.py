"""Each rule and each antecedent, in a battle that shows little else."""

import pytest

from parity.diagnosis.antecedents import ANTECEDENTS
from parity.diagnosis.causes import RULES
from parity.model.results import PlayRow
from tests.diagnosis.scenes import at, duel, every, stepping, traced, walk
from tests.small import king, unit


def play(card="Knight", tick=30, **more):
    return PlayRow(tick=tick, side=0, card=card, x=3500, y=8500, **more)


def both(battle, recorded, engine, **options):
    """A battle made twice, from the one value in which the two tables differ."""
    return battle(recorded), battle(engine), options


def alone(recorded, engine, **options):
    return [unit(**recorded)], [unit(**engine)], options


def born(tick):
    return {"y": 9000, "alive": range(tick, 100)}


ROUTE = {"route": 700, "goal": 1700, "path_n": 9}
SLIDE = stepping(lambda t: max(150 - 25 * (t - 40), 0) if t >= 40 else 0)
LANES = [unit("Cannon", side=1, x=x, y=24000) for x in (3500, 14500)]

# By rule: the cause that it should name, and a battle whose first difference it decides.
RULE_CASES = {
    "battle_over": ("battle-end", alone({}, {"y": walk(0, since=50)}, end=50)),
    "value_withheld": ("unknown", both(lambda hp: [unit(hp=hp), unit("Giant", x=9000)], 1000, None)),
    "starts_otherwise": ("set-up", both(lambda hp: [king(hp=hp)], 1000, 900)),
    "play_refused": ("refused-play", ([unit(**born(30)), king()], [king()], {"plays": [play(refused="no")]})),
    "play_uncertain": ("uncertain-play", alone(born(30), born(33), plays=[play(uncertain="in a gap")])),
    "start_unseen": ("unknown", alone({}, {"x": 9000}, ticks=range(500, 510))),
    "column_unread": ("unknown", alone({"shield": 200}, {"shield": at(40, 200, 0)})),
    "never_played": ("unknown", ([unit(**born(30)), king()], [king()], {"plays": [play("Giant")]})),
    "spell_lands_apart": ("attack-timing", alone(born(50), born(58), plays=[play(tick=10)])),
    "appears_alone": ("spawn", alone(born(50), born(58), plays=[play(tick=50)])),
    "appears_elsewhere": ("spawn", alone(born(50), born(50) | {"x": 4000})),
    "healed": ("status", both(duel, at(50, 800, 900), 800)),
    "drains_otherwise": ("death", both(lambda rate: [unit("Cannon", hp=lambda t: 1000 - rate * t)], 2, 3)),
    "comes_with_a_buff": ("status", alone({}, {"hp": at(50, 1000, 900), "buffs": at(50, 0, 1)})),
    "hit_at_another_time": ("attack-timing", both(duel, at(50, 1000, 800), at(53, 1000, 800))),
    "other_loss": ("damage", both(duel, at(50, 1000, 800), at(50, 1000, 790))),
    "drops_out": ("unknown", alone({}, {"alive": {*range(40), *range(45, 100)}})),
    "survives_a_weaker_hit": ("damage", (duel(100, range(50)), duel(at(50, 100, 10), range(70)), {})),
    "killed_at_another_time": ("attack-timing", both(lambda last: duel(100, range(last)), 50, 53)),
    "killed_on_one_side": ("damage", both(lambda last: duel(100, range(last)), 30, 100)),
    "goes_alone": ("death", alone({}, {"alive": range(60)})),
    "own_pace": ("walking", alone({}, {"y": walk(50)})),
    "thrown_in_engine": ("knockback", alone({}, {"y": walk(0, since=40), "knockback": at(41, 0, 10)})),
    "slides_in_recording": ("knockback", alone({"y": SLIDE}, {"y": 8000})),
    "stunned_in_engine": ("status", alone({}, {"y": walk(0, since=40), "stun": at(41, 0, 10)})),
    "deploy_ends_apart": (
        "spawn",
        both(lambda k: [unit(y=stepping(lambda t: 60 * (t > k)), state=at(k, 4, 1))], 20, 22),
    ),
    "taking_its_place": ("spawn", alone(born(50), born(50) | {"x": at(51, 3500, 3700)})),
    "other_target": ("targeting", both(lambda k: duel(1000, target=at(k, -1, 0)), 20, 30)),
    "attacks_alone": ("attack-timing", alone({}, {"y": walk(0, since=40), "state": at(41, 1, 2)})),
    "doubles_its_pace": ("walking", alone({"y": walk(120, since=40)}, {})),
    "buffed_pace": ("status", alone({"y": walk(42, since=40)}, {})),
    "other_goal": (
        "targeting",
        both(lambda x: [unit(goal=at(40, 1663, 1656 + x), path_n=at(40, 20, 13 + x)), *LANES], 7, 29),
    ),
    "other_route": ("walking", alone(ROUTE, ROUTE | {"route": at(40, 700, 701), "x": at(40, 3500, 3540)})),
    "steers_in_engine": ("contact", alone({}, {"x": at(40, 3500, 3470), "contact": at(40, 0, 200)})),
    "pushed": ("contact", both(lambda x: [unit(x=at(40, 3500, x)), unit("Giant", x=4400)], 3500, 3470)),
    "swerves": (
        "contact",
        alone({"x": lambda t: 3500 + 36 * max(t - 40, 0), "y": walk(48, since=40), **ROUTE}, ROUTE),
    ),
    "steps_otherwise": ("walking", alone({}, {"x": at(40, 3500, 3510)})),
    "outlasts_by_its_set_up": (
        "set-up",
        (
            [king(hp=at(30, 1000, 80), alive=range(50))],
            [king(hp=lambda t: 130 - 100 * (t >= 50) + 920 * (t < 30))],
            {},
        ),
    ),
}


def test_every_rule_has_a_case():
    assert set(RULE_CASES) == {rule.sign.__name__ for rules in RULES.values() for rule in rules}


@pytest.mark.parametrize("rule", RULE_CASES)
def test_a_rule_names_its_cause(rule):
    named, (recorded, engine, options) = RULE_CASES[rule]
    stretches, chains = traced(recorded, engine, **options)
    cause = chains.cause(stretches[-1] if rule == "outlasts_by_its_set_up" else chains.earliest(stretches))
    assert (cause.rule, cause.name) == (rule, named)


@pytest.mark.parametrize(("pace", "named"), [(30, "status"), (78, "status"), (120, "walking")])
def test_a_recorded_pace_is_read_against_the_units_own(pace, named):
    stretches, chains = traced([unit(y=walk(pace, since=40))], [unit()])
    assert chains.cause(stretches[0]).name == named


def test_a_charge_under_a_slow_is_still_a_charge():
    slowed = stepping(lambda t: 60 if t < 20 else 42)
    charging = stepping(lambda t: 60 if t < 20 else 42 if t < 50 else 84)
    stretches, chains = traced([unit(y=charging)], [unit(y=slowed, buffs=at(20, 0, 1))])
    assert chains.cause(stretches[0]).name == "walking"


def aside(tick, off, x=3500):
    return at(tick, x, x + off)


def late_fight(k):
    """A Musketeer that picks its target k ticks late, and so lets go of it as much later."""
    target = lambda t: 0 if 20 + k <= t < 70 + k else -1  # noqa: E731
    return duel(1000, target=target, state=lambda t: 2 + 2 * target(t))


def two_shooters(k):
    """The Archer's shots come k ticks later, so the Musketeer lets go of their victim later."""
    archer = unit("Archer", side=1, x=9000, y=9000, target=at(40 + k, -1, 0), state=at(40 + k, 0, 2))
    return [*duel(1000, target=at(60 + k, 0, -1), state=at(60 + k, 2, 0)), archer]


# By antecedent: a battle whose last stretch it traces to an earlier one.
ANTECEDENT_CASES = {
    "last_tower": ([king(), unit()], [king(alive=range(50)), unit(y=walk(0, since=50))], {"end": 50}),
    "own_state": (duel(at(30, 1000, 900)), duel(at(30, 1000, 800), range(70)), {}),
    "parent": both(
        lambda k: [unit("Hut", x=aside(20, k), y=9000), unit("Hut", unit="Goblin", x=6000 + k, **born(50))],
        0,
        300,
    ),
    "dealer": both(lambda k: duel(at(50 + k, 1000, 800), target=at(20 + k, -1, 0)), 0, 5),
    "same_dealer": both(lambda k: duel(every(40, 200, 30 + k)), 0, 5),
    "target": both(
        lambda k: [unit(x=aside(20, k), y=9000), unit("Giant", side=1, x=aside(40, k), y=14000, target=0)],
        0,
        300,
    ),
    "neighbour": both(lambda k: [unit(x=aside(20, k)), unit("Giant", x=aside(40, k, 4600))], 0, 100),
    "doomed_target": both(two_shooters, 0, 3),
    "own_timer": both(late_fight, 0, 3),
    "own_hit": ([unit(hp=at(30, 1000, 900), y=walk(42, since=40))], [unit()], {}),
    "building": both(lambda k: [king(alive=range(100 - k)), unit(y=9000, path_n=at(70, 20, 20 + k))], 0, 60),
}


def test_every_antecedent_has_a_case():
    assert set(ANTECEDENT_CASES) == {antecedent.find.__name__ for antecedent in ANTECEDENTS}


@pytest.mark.parametrize("antecedent", ANTECEDENTS, ids=lambda antecedent: antecedent.find.__name__)
def test_an_antecedent_leads_back_to_an_earlier_stretch(antecedent):
    recorded, engine, options = ANTECEDENT_CASES[antecedent.find.__name__]
    stretches, chains = traced(recorded, engine, **options)
    assert chains.chain(stretches[-1])[1:] == [(stretches[-1], antecedent.through)]
