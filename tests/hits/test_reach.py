import math
import random

from parity.hits.reach import BODIES, LINGER, Reach
from parity.model.arms import Fighter, Weapon
from tests.small import table, unit


def test_the_foes_are_those_that_came_within_their_reach_lately():
    rng = random.Random(1)
    lives = [range(born := rng.randrange(250), born + rng.randrange(1, 50)) for _ in range(30)]
    units = [unit(side=k % 2, x=rng.randrange(18000), alive=alive) for k, alive in enumerate(lives)]
    rows = table(units, range(300))
    ranges = [rng.randrange(6000) for _ in rows.entities]
    reach = Reach(rows, [Fighter((Weapon("attack", (1,), reach=far),)) for far in ranges])
    seen = list(
        zip(*(values.tolist() for values in (rows.entity, rows.frame, rows["x"], rows["y"])), strict=True)
    )
    found = 0
    for _ in range(50):
        side, point, tick = rng.randrange(2), (rng.randrange(18000), rng.randrange(32000)), rng.randrange(300)
        slowly = {
            k
            for k, at, x, y in seen
            if rows.entities[k].side != side
            and tick - LINGER <= at <= tick
            and math.dist((x, y), point) <= ranges[k] + BODIES
        }
        assert reach.foes(side, point, tick).tolist() == sorted(slowly)
        found += len(slowly)
    assert found > 30
