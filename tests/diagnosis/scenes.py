"""Small parts that the tests of causes build their battles from."""

from parity.diagnosis.chains import Chains
from parity.diagnosis.history import History
from parity.diagnosis.scene import FreeReplay
from parity.model.script import Script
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


def traced(recorded, engine, ticks=range(100), plays=(), end=None):
    """A battle's stretches in order of their start, and their chains."""
    script = Script(source_format="test")
    paired = Paired.of(script, table(recorded, ticks), table(engine, ticks))
    replay = FreeReplay(History(paired.life_verdicts(end), paired.tracks), script, plays, end)
    return replay.stretches.all, Chains(replay)
