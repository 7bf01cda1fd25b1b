"""Each rule, in a battle that shows little else."""

import pytest

from parity.diagnosis.rules.judge import RULES, first_rule, judge
from parity.model import game
from parity.model.arms import Fighter, Kit, Sway, Weapon
from parity.model.results import Breakdown, PlayRow
from parity.model.script import Stop
from tests.diagnosis.battles import armed, at, duel, every, first_of, stepping, walk
from tests.small import king, unit


def play(card="Knight", tick=30, side=0, **more):
    return PlayRow(tick=tick, side=side, card=card, x=3500, y=8500, **more)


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
PELLETS = Weapon("attack", (80,), reach=6000, pellets=10, period=44, lasts=4)
HUNTER = {
    "plays": [play("Musketeer", 0, 1)],
    "arms": armed(Musketeer=Kit({"Musketeer": Fighter((PELLETS,))}, side_effects=("chance",))),
}
SOULS = {"plays": [play(tick=0), play(kind="ability")], "arms": armed(Knight=Kit(side_effects=("chance",)))}
POISON = {
    "plays": [play("Poison", 20, 1)],
    "arms": armed(Poison=Kit(spells=(Weapon("cast", (90,), splash=3500, lasts=160),))),
}
GAP = {"gaps": [Stop(20, "elixir fell")]}


def spell(card, own=False, pulls=False):
    return {
        "plays": [play(card, 30, int(not own))],
        "arms": armed(**{card: Kit(sways=(Sway(3000, 100, own, pulls),))}),
    }


# By rule: the cause that it should name, and a battle whose first difference it decides.
JITTER = {"x": lambda t: 3500 + 40 * (-1) ** t + t * t % 37}
RULE_CASES = {
    "strays_on_foot": ("walking", alone(JITTER, {"y": walk(30, since=40)})),
    "strays": ("unknown", alone(JITTER | {"state": 2}, {"x": at(40, 3500, 4500), "state": 2})),
    "engine_fails": ("engine-failure", alone({}, {"alive": range(50)}, failure=Breakdown(50, "it crashed"))),
    "unresolved_play": ("gap", alone({"hp": at(50, 1000, 900)}, {}, **GAP)),
    "pellets_by_chance": ("chance", both(duel, at(50, 1000, 760), at(52, 1000, 760), **HUNTER)),
    "scattered_by_chance": ("chance", alone(born(50), born(50) | {"x": 6000}, **SOULS)),
    "value_assumed": (
        "uncertain-play",
        both(
            lambda lost: [unit(y=9000, hp=at(40, 1000, 1000 - lost))],
            90,
            99,
            **POISON | {"plays": [play("Poison", 20, 1, assumed="level")]},
        ),
    ),
    "tower_set_otherwise": ("set-up", both(lambda y: [king(y=y)], 29000, 29500)),
    "appears_hurt": ("spawn", alone(born(50), born(50) | {"hp": 900})),
    "pulse_out_of_turn": (
        "attack-timing",
        both(lambda first: [unit(y=9000, hp=every(20, 90, first))], 50, 30, **POISON),
    ),
    "hit_on_one_side": ("damage", both(duel, at(50, 1000, 800), 1000)),
    "body_of_another_size": (
        "contact",
        alone(
            {},
            {"x": at(40, 3500, 3470), "radius": 700},
            plays=[play(tick=0)],
            arms=armed(Knight=Fighter(hp=1000, radius=500)),
        ),
    ),
    "no_route_yet": (
        "walking",
        both(lambda k: [unit(state=at(40, game.JUMPING, game.WALKING), path_n=at(k, 0, 15))], 40, 41),
    ),
    "battle_over": ("battle-end", alone({}, {"y": walk(0, since=50)}, end=50)),
    "value_withheld": ("unknown", both(lambda hp: [unit(hp=hp), unit("Giant", x=9000)], 1000, None)),
    "starts_with_other_hp": ("set-up", both(lambda hp: [king(hp=hp)], 1000, 900)),
    "play_refused": ("refused-play", ([unit(**born(30)), king()], [king()], {"plays": [play(refused="no")]})),
    "play_uncertain": ("uncertain-play", alone(born(30), born(33), plays=[play(uncertain="in a gap")])),
    "start_unseen": ("unknown", alone({}, {"x": 9000}, ticks=range(500, 510), plays=[play()])),
    "never_played": ("unknown", ([unit(**born(30)), king()], [king()], {"plays": [play("Giant")]})),
    "spell_lands_apart": ("attack-timing", alone(born(50), born(58), plays=[play(tick=10)])),
    "appears_alone": ("spawn", alone(born(50), born(58), plays=[play(tick=50)])),
    "appears_elsewhere": ("spawn", alone(born(50), born(50) | {"x": 4000})),
    "healed": ("status", both(duel, at(50, 800, 900), 800)),
    "drains_otherwise": ("death", both(lambda rate: [unit("Cannon", hp=lambda t: 1000 - rate * t)], 2, 3)),
    "comes_with_a_buff": ("status", alone({}, {"hp": at(50, 1000, 900), "buffs": at(50, 0, 1)})),
    "hit_at_another_time": ("attack-timing", both(duel, at(50, 1000, 800), at(53, 1000, 800))),
    "hit_of_another_size": ("damage", both(duel, at(50, 1000, 800), at(50, 1000, 790))),
    "drops_out": ("unknown", alone({}, {"alive": {*range(40), *range(45, 100)}})),
    "survives_a_weaker_hit": ("damage", (duel(100, range(50)), duel(at(50, 100, 10), range(70)), {})),
    "killed_at_another_time": ("attack-timing", both(lambda last: duel(100, range(last)), 50, 53)),
    "killed_on_one_side": ("damage", both(lambda last: duel(100, range(last)), 30, 100)),
    "goes_alone": ("death", alone({}, {"alive": range(60)})),
    "other_pace": ("walking", alone({}, {"y": walk(50, since=20)})),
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
    "swayed_by_a_spell": (
        "status",
        alone({"y": walk(78, since=30)}, {"y": walk(81, since=30)}, **spell("Rage", own=True)),
    ),
    "pulled_against_bodies": (
        "contact",
        both(
            lambda x: [unit(x=at(40, 3500, x)), unit("Giant", x=4400)],
            3500,
            3470,
            **spell("Tornado", pulls=True),
        ),
    ),
    "buffed_pace": ("status", alone({"y": walk(42, since=40)}, {})),
    "other_goal": (
        "targeting",
        both(lambda x: [unit(goal=at(40, 1663, 1656 + x), path_n=at(40, 20, 13 + x)), *LANES], 7, 29),
    ),
    "other_route": ("walking", alone(ROUTE, ROUTE | {"route": at(40, 700, 701), "x": at(40, 3500, 3540)})),
    "pushed": ("contact", both(lambda x: [unit(x=at(40, 3500, x)), unit("Giant", x=4400)], 3500, 3470)),
    "swerves": (
        "contact",
        alone({"x": lambda t: 3500 + 36 * max(t - 40, 0), "y": walk(48, since=40), **ROUTE}, ROUTE),
    ),
    "steps_otherwise": ("walking", alone({}, {"x": at(40, 3500, 3510)})),
}


def test_every_rule_has_a_case():
    assert set(RULE_CASES) == {rule.sign.__name__ for rule in RULES}


@pytest.mark.parametrize("name", RULE_CASES)
def test_a_rule_names_its_cause(name):
    cause, (recorded, engine, options) = RULE_CASES[name]
    site = first_of(recorded, engine, **options)
    rule, _ = first_rule(site, RULES)
    assert (rule.sign.__name__, rule.cause) == (name, cause)
    # A later rule answers in its place, so the benchmark can take it out.
    later = [other for other in RULES[RULES.index(rule) + 1 :] if site.aspect in other.aspects]
    assert not later or first_rule(site, later)


@pytest.mark.parametrize(("pace", "named"), [(30, "status"), (78, "status"), (120, "walking")])
def test_a_recorded_pace_is_read_against_the_units_own(pace, named):
    assert judge(first_of([unit(y=walk(pace, since=40))], [unit()])).cause == named


def test_a_charge_under_a_slow_is_still_a_charge():
    slowed = stepping(lambda t: 60 if t < 20 else 42)
    charging = stepping(lambda t: 60 if t < 20 else 42 if t < 50 else 84)
    assert judge(first_of([unit(y=charging)], [unit(y=slowed, buffs=at(20, 0, 1))])).cause == "walking"


def test_a_shield_is_lost_to_a_hit_as_hp_is():
    mistake = judge(first_of([unit(shield=at(50, 200, 0))], [unit(shield=at(53, 200, 0))]))
    assert (mistake.cause, mistake.lag) == ("attack-timing", 3)


@pytest.mark.parametrize(("column", "effect"), [("stun", "status"), ("knockback", "knockback")])
@pytest.mark.parametrize("able", [True, False])
def test_a_stun_or_a_throw_belongs_to_a_card_that_has_one_and_not_to_whoever_hit_last(column, effect, able):
    def battle(**knight):
        return [unit(hp=at(41, 1000, 800), **knight), duel(0)[1], unit("Sparks", side=1, x=8000, y=11000)]

    arms = armed(
        Musketeer=Fighter((Weapon("attack", (200,), reach=6000),)), Sparks=Kit(side_effects=(effect,) * able)
    )
    plays = [play(card, 0, 1) for card in ("Musketeer", "Sparks")]
    held = battle(y=walk(0, since=40), **{column: at(41, 0, 10)})
    mistake = judge(first_of(battle(), held, plays=plays, arms=arms))
    assert (mistake.cause, mistake.card) == (effect, "Sparks" if able else "unknown")


def test_evidence_tells_two_like_targets_apart():
    def battle(target):
        return [
            *(unit(x=x, y=9000) for x in (3000, 4000)),
            unit("Archer", side=1, y=12000, target=at(20, -1, target)),
        ]

    assert (
        "targets Knight #2 on tick 20; in the recording it targets Knight #1"
        in judge(first_of(battle(0), battle(1))).evidence
    )


@pytest.mark.parametrize(
    ("engine", "seed", "cause"),
    [
        (at(52, 1000, 760), 7, "attack-timing"),  # the recording holds the draws
        (at(62, 1000, 760), 0, "attack-timing"),  # no draw delays a pellet so long
        (at(50, 1000, 730), 0, "damage"),
        (at(50, 1000, 840), 0, "chance"),
    ],
)
def test_chance_covers_whole_pellets_within_their_delay_and_no_more(engine, seed, cause):
    assert judge(first_of(duel(at(50, 1000, 760)), duel(engine), seed=seed, **HUNTER)).cause == cause


@pytest.mark.parametrize(("cards", "cause"), [(("Knight",), "uncertain-play"), (("Giant",), "attack-timing")])
def test_an_open_cast_excuses_only_the_cards_that_it_matters_to(cards, cause):
    plays = [play("Poison", 20, 1, uncertain="its tile is open", matters_to=cards)]
    recorded, engine = ([unit(y=9000, hp=every(20, 90, first))] for first in (40, 42))
    assert judge(first_of(recorded, engine, **POISON | {"plays": plays})).cause == cause


@pytest.mark.parametrize(
    ("engine", "summary"),
    [
        (at(50, 1000, 780), "deals another amount with hits"),
        (at(53, 1000, 800), "lands hits late"),
        (1000, "does not land its splash where the recording does"),
    ],
)
def test_a_splash_is_told_from_its_attack_only_in_whom_it_reaches(engine, summary):
    def battle(hp):
        return [*duel(at(50, 1000, 800)), unit("Giant", y=9500, hp=hp)]

    arms = armed(Musketeer=Fighter((Weapon("attack", (200,), reach=6000, splash=1500),)))
    site = first_of(battle(at(50, 1000, 800)), battle(engine), plays=[play("Musketeer", 0, 1)], arms=arms)
    assert (judge(site).card, judge(site).summary) == ("Musketeer", summary)
