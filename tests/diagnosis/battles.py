"""Small parts that the tests of causes build their battles from."""

from parity.diagnosis.divergence import first_site
from parity.diagnosis.history import History
from parity.diagnosis.rules.site import Case
from parity.model.arms import Arms, Fighter, Kit, kit_key
from parity.model.script import Play, Script
from parity.scoring.score import Paired
from tests.small import table, unit


def walk(pace=60, since=0):
    return lambda t: 8000 + 60 * min(t, since) + pace * max(t - since, 0)


def stepping(steps):
    return lambda t: 8000 + sum(steps(k) for k in range(1, t + 1))


def at(tick, before, after):
    return lambda t: before if t < tick else after


def every(period, amount, first, hp=2000):
    return lambda t: hp - amount * max(0, (t - first) // period + 1)


def duel(hp, alive=range(100), **attacker):
    """A Knight that stands, and a Musketeer that shoots at it."""
    return [
        unit(y=9000, hp=hp, alive=alive),
        unit("Musketeer", **{"side": 1, "y": 14000, "target": 0, "state": 2, **attacker}),
    ]


def causes(result):
    return result.first_difference.cause, result.first_divergence and result.first_divergence.cause


def first_of(recorded, engine, ticks=range(100), plays=(), end=None, failure=None, **facts):
    """The site of a battle's first difference."""
    facts = {"plays": [Play(tick=p.tick, side=p.side, card=p.card, x=p.x, y=p.y) for p in plays]} | facts
    script = Script(source_format="test", **facts)
    paired = Paired.of(script, table(recorded, ticks), table(engine, ticks))
    history = History(paired.life_verdicts(end), paired.tracks)
    return first_site(Case(history, script, plays, end, failure), history.differs)


def armed(**kits):
    """Arms for some cards at the default level. A fighter stands for a kit with no more than that."""
    made = {card: Kit({card: kit}) if isinstance(kit, Fighter) else kit for card, kit in kits.items()}
    return Arms({kit_key(card, "base", 11): kit for card, kit in made.items()})
