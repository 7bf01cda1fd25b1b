import msgspec
import pytest

from parity.engines.protocol import Shot
from parity.hits.arming import arms_of
from parity.hits.blows import Blows
from parity.model import game
from parity.model.script import Open, Play, Script
from tests.small import table, unit

HIT = 50  # the tick on which the victim loses its hp, or is first gone
X, Y = 9000, 12000
DIES = range(HIT)


def victim(card="Giant", lost=0, hp=1000, **values):
    return unit(card, **{"x": X, "y": Y, "hp": lambda tick: hp - lost * (tick >= HIT), **values})


def foe(card, away, **values):
    return unit(card, **{"side": 1, "x": X, "y": Y + away, "state": game.ATTACKING, "target": 0, **values})


def idle(card, away, **values):
    return foe(card, away, state=game.WALKING, target=-1, **values)


def tower(**values):
    return foe(game.PRINCESS, 6000, kind="building", **values)


def cast(card, tick, y=Y):
    return Play(tick=tick, side=1, card=card, x=X, y=y)


@pytest.fixture
def battle(cards):
    """Gives the blows of a battle, and the entity of its first unit."""

    def make(*units, casts=(), armed=True, ticks=range(100)):
        plays = [Play(tick=0, side=u.side, card=u.card, x=0, y=0) for u in units if u.card in cards.cards]
        script, rows = Script(source_format="test", plays=[*plays, *casts]), table(units, ticks)
        first = next(k for k, e in enumerate(rows.entities) if (e.card, e.side) == (units[0].card, 0))
        return Blows(rows, script.plays, arms_of(cards, script) if armed else None), first

    return make


def told(blows):
    return [(blow.card, blow.manner, blow.amount) for blow in blows]


@pytest.mark.parametrize(
    ("lost", "dealt"),
    [
        (202, [("Knight", "attack", 202)]),
        (109, [(game.PRINCESS, "attack", 109)]),
        (311, [("Knight", "attack", 202), (game.PRINCESS, "attack", 109)]),
    ],
)
def test_the_amount_tells_attackers_apart(battle, lost, dealt):
    blows, giant = battle(victim(lost=lost), foe("Knight", 1500), tower())
    assert told(blows.dealers(giant, HIT, lost)) == dealt


@pytest.mark.parametrize(("apart", "dealt"), [(1000, [("Wizard", "splash", 281)]), (6000, [])])
def test_splash_reaches_only_those_near_its_target(battle, apart, dealt):
    target = victim("Knight", lost=281, x=X + apart)
    blows, giant = battle(victim(lost=281), target, foe("Wizard", 3000, x=X + apart, target=1))
    assert told(blows.dealers(giant, HIT, 281)) == dealt


def test_a_ground_attack_does_not_splash_a_flyer(battle):
    blows, balloon = battle(victim("Balloon"), victim(lost=266), foe("Valkyrie", 1200, target=1))
    assert blows.dealers(balloon, HIT, 266) == []


@pytest.mark.parametrize(("away", "dealt"), [(-3000, [("Firecracker", "splash", 128)]), (9000, [])])
def test_sparks_fly_on_behind_their_target(battle, away, dealt):
    blows, giant = battle(victim(y=Y + away), victim("Knight"), foe("Firecracker", 5000, target=1))
    assert told(blows.dealers(giant, HIT, 128)) == dealt


@pytest.mark.parametrize(("card", "lost", "delay"), [("Phoenix", 163, 0), ("Balloon", 240, 60)])
def test_a_death_blast_comes_after_its_own_delay(battle, card, lost, delay):
    blows, giant = battle(victim(), idle(card, 2000, alive=range(20)))
    assert told(blows.dealers(giant, 20 + delay, lost)) == [(card, "death blast", lost)]
    assert blows.dealers(giant, 50, lost) == []


def test_a_reflect_hits_the_attacker(battle):
    blows, knight = battle(victim("Knight", state=game.ATTACKING, target=1), idle("ElectroGiant", 1800))
    assert told(blows.dealers(knight, HIT, 192)) == [("ElectroGiant", "reflect", 192)]


@pytest.mark.parametrize(
    ("play", "lost", "dealt"),
    [
        (cast("Zap", HIT), 192, [("Zap", "spell", 192)]),
        (cast("Zap", HIT - 20), 192, []),
        (cast("Zap", HIT, y=Y + 8000), 192, []),
        (cast("Fireball", HIT - 28), 688, [("Fireball", "spell", 688)]),
        (cast("Fireball", HIT - 2), 688, []),
        (cast("Poison", HIT - 40), 92, [("Poison", "damage over time", 92)]),
    ],
)
def test_a_spell_hits_where_and_when_it_lands(battle, play, lost, dealt):
    blows, giant = battle(victim(), casts=[play])
    assert told(blows.dealers(giant, HIT, lost)) == dealt


def test_a_building_decays_beside_its_hits(battle):
    blows, cannon = battle(victim("Cannon", kind="building"), foe("Knight", 1500))
    assert told(blows.dealers(cannon, HIT, 2)) == [("Cannon", "decay", 2)]
    assert told(blows.dealers(cannon, HIT, 204)) == [("Knight", "attack", 202), ("Cannon", "decay", 2)]


def test_a_wrong_amount_goes_to_the_only_possible_dealer(battle):
    blows, giant = battle(victim(), foe("Knight", 1500))
    (blow,) = blows.dealers(giant, HIT, 250)
    assert (blow.card, blow.exact) == ("Knight", False)
    assert blows.dealers(giant, HIT, 900) == []


def test_a_shot_tells_apart_two_that_deal_the_same(battle):
    blows, giant = battle(victim(), tower(), foe(game.KING, -6000, kind="building"), foe("Musketeer", 5000))
    shots = [Shot(1, X, Y + 400, "Musketeer")]
    assert blows.dealers(giant, HIT, 218, shots)[0].card == "Musketeer"
    assert blows.dealers(giant, HIT, 218)[0].card != "Musketeer"


@pytest.mark.parametrize(
    ("recorded_lost", "engine_lost", "card", "resized"),
    [
        (0, 202, "Knight", False),
        (202, 0, "Knight", False),
        (202, 311, game.PRINCESS, False),
        (202, 230, "Knight", True),
        (109, 190, game.PRINCESS, True),
        (0, None, "Knight", False),
        (None, 0, "Knight", False),
    ],
)
def test_the_culprit_is_the_blow_by_which_two_losses_differ(
    battle, recorded_lost, engine_lost, card, resized
):
    hp = 200 if None in (recorded_lost, engine_lost) else 1000
    earlier = {"hp": lambda tick: hp + 202 * (tick < HIT - 24)}
    blows, giant = battle(unit("Giant", x=X, y=Y, **earlier), foe("Knight", 1500), tower())
    blow = blows.culprit(giant, HIT, recorded_lost, engine_lost)
    assert (blow.card, blow.resized) == (card, resized)


def test_a_gap_that_no_whole_blows_fill_is_a_wrong_size_although_other_blows_add_up_to_the_loss(battle):
    blows, giant = battle(victim(), foe("Knight", 1500), tower(), foe(game.KING, -6000, kind="building"))
    assert blows.culprit(giant, HIT, 202, 2 * 109).resized


@pytest.mark.parametrize("ticks", [range(100), range(0, 100, 2)])
def test_a_tower_does_not_get_a_kill_that_it_is_too_weak_for(battle, ticks):
    wizard, target = victim("Wizard", hp=250, alive=DIES), victim(lost=268, x=X + 900)
    blows, entity = battle(wizard, target, foe("MegaKnight", 1500, target=1), tower(), ticks=ticks)
    assert told([blows.killer(entity)]) == [("MegaKnight", "splash", 250)]


@pytest.mark.parametrize(("away", "card"), [(1800, "Wallbreakers"), (5000, game.PRINCESS)])
def test_a_kamikaze_blows_itself_up_only_at_its_target(battle, away, card):
    breaker = victim("Wallbreakers", hp=100, alive=DIES, target=1)
    blows, entity = battle(breaker, foe(game.PRINCESS, away, kind="building"))
    assert blows.killer(entity).card == card


@pytest.mark.parametrize(
    ("dying", "manner"),
    [
        (victim("Cannon", hp=1, kind="building", alive=DIES), "ran out of time"),
        (victim("Phoenix", unit="PhoenixEgg", alive=range(90)), "turned into something else"),
        (victim("RamRider", unit="RamRider", alive=DIES), "fell with its mount"),
    ],
)
def test_some_deaths_have_no_foe(battle, dying, manner):
    blows, entity = battle(dying)
    assert blows.killer(entity).manner == manner


def test_no_killer_is_named_for_a_survivor_or_from_afar(battle):
    blows, giant = battle(victim(hp=100), foe("Knight", 1500))
    assert blows.killer(giant) is None
    blows, giant = battle(victim(hp=100, alive=DIES), foe("Wizard", 16000))
    assert blows.killer(giant) is None


@pytest.mark.parametrize(("last_hp", "card"), [(100, "Knight"), (700, None)])
def test_without_arms_an_attacker_deals_what_the_table_shows(battle, last_hp, card):
    giant = unit("Giant", x=X, y=Y, alive=DIES, hp=lambda tick: last_hp + 150 * (tick < 30))
    blows, entity = battle(giant, foe("Knight", 1500), armed=False)
    killer = blows.killer(entity)
    assert (killer and killer.card) == card


def test_arms_hold_each_open_level_and_nothing_from_past_a_cut(cards):
    knight = Play(tick=0, side=0, card="Knight", x=0, y=0, open=Open(levels=(12,)))
    script = Script(source_format="test", plays=[knight, cast("Zap", 80)])
    armed = msgspec.structs.replace(script, arms=arms_of(cards, script))
    assert armed.digest() == script.digest()
    assert msgspec.json.decode(msgspec.json.encode(armed), type=Script) == armed
    assert {key for key in armed.until(79).arms.kits if "Tower" not in key} == {
        "Knight base 11",
        "Knight base 12",
    }
