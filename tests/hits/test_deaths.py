from typing import get_args

import pytest

from parity.hits.blows import Blow
from parity.hits.deaths import OWN_ENDS, WEAPONS, Death, deaths_of
from parity.hits.threats import Manner
from parity.model import game
from parity.model.arms import Arms, Fighter, Kit, Weapon, kit_key
from parity.model.script import Play
from parity.model.table import Entity
from tests.small import table, unit

FIGHTERS = {
    "MegaKnight": Fighter((Weapon("attack", (268,), reach=1200, splash=1300),), radius=750),
    "Archer": Fighter((Weapon("attack", (112,), reach=5000),), radius=500),
    "Wallbreaker": Fighter((Weapon("attack", (391,), reach=500),), radius=400, kamikaze=True),
}
ARMS = Arms({kit_key(card, "base", 11): Kit({card: fighter}) for card, fighter in FIGHTERS.items()})


def told(units, arms=ARMS):
    truth = table(units)
    plays = [Play(tick=0, side=u.side, card=u.card, x=0, y=0) for u in units]
    deaths = deaths_of(truth, plays, arms)
    return [(d.tick, d.victim.card, d.how(lambda k: truth.entities[k].card)) for d in deaths]


def splashed():
    """The Archer aims at the Wizard but is too weak. The MegaKnight hits the Giant beside it."""
    return [
        unit("Wizard", y=9000, hp=200, alive=range(50)),
        unit("Giant", y=9500, hp=lambda tick: 1000 if tick < 50 else 732),
        unit("MegaKnight", side=1, y=10500, target=1, state=game.ATTACKING),
        unit("Archer", side=1, y=13000, target=0, state=game.ATTACKING),
    ]


def test_a_death_is_blamed_on_the_splash_that_dealt_it_and_not_on_who_was_aiming():
    assert told(splashed()) == [(50, "Wizard", "killed by MegaKnight's splash")]


def test_without_the_cards_weapons_no_dealer_is_certain():
    ((_, _, how),) = told(splashed(), arms=None)
    assert how.startswith("probably killed by")


def test_a_wall_breaker_blows_itself_up_though_it_is_under_attack():
    units = [
        unit("Wallbreaker", y=9000, hp=300, target=1, state=game.ATTACKING, alive=range(50)),
        unit("Cannon", side=1, y=9800, kind="building", hp=lambda tick: 1000 if tick < 50 else 609),
        unit("Archer", side=1, y=13000, target=0, state=game.ATTACKING),
    ]
    assert told(units) == [(50, "Wallbreaker", "blowing itself up")]


def test_deaths_come_in_order_and_one_that_nothing_explains_says_so():
    unknown = "and who dealt it is not known"
    units = [unit("Archer", alive=range(60)), unit("Giant"), unit("Wizard", alive=range(30))]
    assert told(units) == [(30, "Wizard", unknown), (60, "Archer", unknown)]


@pytest.mark.parametrize(
    ("victim", "blow", "how"),
    [
        ("Knight", Blow("Zap", None, "spell", 9), "killed by Zap"),
        (game.KING, Blow("Giant", 1, "attack", 9), "destroyed by #1"),
        ("Knight", Blow("Golem", 1, "death blast", 9, exact=False), "probably killed by #1's death blast"),
    ],
)
def test_the_words_give_the_dealer_the_weapon_and_the_doubt(victim, blow, how):
    assert Death(0, Entity(0, victim), 5, 4, blow).how(lambda k: f"#{k}") == how


def test_every_manner_but_a_plain_hit_has_its_words():
    assert set(get_args(Manner)) - OWN_ENDS.keys() - WEAPONS.keys() == {"attack", "spell"}
