"""How often `parity compare` calls a right fix better, on an engine that has many other faults.

python -m benchmarks.fixes [--seed N] [--trials N] [--faults N] [--battles N] [--ticks N]

Each trial records its own battles on royalesim, with 18% of frames missed, and plants faults in it: half are wrong
values from the ledger, and half are wrong numbers of cards, by 2% to 30%. It then undoes them in a random order.
"""

import argparse
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from benchmarks.fit import plant
from benchmarks.planted import IN_SNAPSHOT, IN_TABLE, VALUES
from parity import api
from parity.comparison.compare import DOWN, UP
from parity.execution.runs.saved import SavedRun, refuse_failures
from parity.scoring.columns import percent

ENGINE = "benchmarks.planted:Planted"
MISS = 0.18
FACTORS = (0.7, 0.8, 0.9, 0.98, 1.02, 1.1, 1.2, 1.3)
Planted = tuple[Any, ...]  # a setting and its value, or a card, a quantity and a factor


def settings_of(faults: list[Planted]) -> dict[str, Any]:
    of_cards = [list(fault) for fault in faults if len(fault) == 3]
    return dict(fault for fault in faults if len(fault) == 2) | {"planted": of_cards}


def card_faults(project: api.Project, rng: random.Random) -> Iterator[Planted]:
    """One for each card that is played, if any of a few tries changes a battle."""
    cards = sorted({play.card for battle in api.build(project=project) for play in battle.plays})
    rng.shuffle(cards)
    for card in cards:
        for quantity in rng.sample(sorted(IN_SNAPSHOT | IN_TABLE), 3):
            fault = card, quantity, rng.choice(FACTORS)
            try:
                run = api.run(
                    cards=[card], engine=ENGINE, settings=settings_of([fault]), project=project, jobs=1
                ).run
            except api.ParityError:  # the card has no such number
                continue
            if not run.failed() and any(battle.first_difference for battle in run.battles):
                yield fault
                break


def all_rows(run: SavedRun) -> list[object]:
    """What the engine played, free and corrected."""
    return [(battle.engine_rows, run.corrected_rows(battle)) for battle in run.run.scored()]


def trial(seed: int, count: int, battles: int, ticks: int) -> Iterator[str]:
    """The verdict on each fix that acts."""
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        project = api.Project(folder)
        api.record("recordings", battles, seed, ticks, MISS, project=project, jobs=1)
        wrong = [value for value in plant(project, count // 2, seed)[0] if value.key != VALUES]
        faults: list[Planted] = [(value.key, value.value) for value in wrong]
        faults += [
            fault for _, fault in zip(range(count - len(faults)), card_faults(project, rng), strict=False)
        ]
        rng.shuffle(faults)
        print(f"Seed {seed}: {len(faults)} faults")
        runs = (
            api.diagnose(engine=ENGINE, settings=settings_of(faults[fixed:]), project=project, jobs=1)
            for fixed in range(len(faults) + 1)
        )
        for fault, (before, after) in zip(faults, pairwise(runs), strict=True):
            refuse_failures(after.run, "nothing is measured")
            (change,) = api.compare(before, after).comparison.populations
            acts = all_rows(before) != all_rows(after)
            print(f"  {change.verdict if acts else 'idle':7} {fault}: {change.gain}", flush=True)
            if acts:
                yield change.verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seed": 101, "trials": 3, "faults": 20, "battles": 3, "ticks": 1000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    verdicts = Counter[str]()
    for seed in range(args.seed, args.seed + args.trials):
        verdicts.update(trial(seed, args.faults, args.battles, args.ticks))
    better, worse = (sum(verdicts[verdict] for verdict in some) for some in (UP, DOWN))
    total = verdicts.total()
    print(f"Of {total} fixes that act, {better} are better, {percent(better, total)}, ", end="")
    print(f"and {worse} worse, {percent(worse, total)}")


if __name__ == "__main__":
    main()
