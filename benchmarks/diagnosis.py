"""How well `parity diagnose` finds planted faults, on busy engine-made battles with 18% of frames missed.

python -m benchmarks.diagnosis {windows,culprits} [--half report]

Settings, cards and battles are dealt into two halves. Rules are tuned on one, and the other is reported.
"""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.windows import WINDOW, acting_windows, in_half, wrong_settings
from parity import api
from parity.engines.client import Engine
from parity.fixtures.builder import build
from parity.model.errors import EngineRefusal
from parity.recordings import sources
from parity.scoring.columns import percent

TICKS, MISS = 1799, 0.18
SEEDS = {"tune": 31, "report": 53}
QUANTITIES = ("hit_interval", "damage", "hp", "step", "radius")
FIRST = 4  # faults among which a culprit is to be


def windows(project: api.Project, paths: list[Path], half: str) -> None:
    """Each battle is played under its own draw of wrong settings."""
    rng = random.Random(SEEDS[half])
    with Engine("royalesim", project.workspace.cache) as engine:
        cards = engine.card_table({})
        for count in (5, 30):
            tally: Counter[str] = Counter()
            for path in paths:
                wrong = wrong_settings(engine, half, count, rng)
                try:
                    acting = acting_windows(
                        engine, build(sources.read(sources.find([path])[0])[0], cards), wrong
                    )
                except EngineRefusal:  # a moment that royalesim cannot load
                    acting = None
                if acting is None:
                    tally.update(unknown=1)
                    continue
                (battle,) = api.diagnose(path, settings=wrong, project=project, jobs=1).run.battles
                flagged = {
                    w for m in battle.mistakes or () for w in range(m.tick // WINDOW, m.end // WINDOW + 1)
                }
                if battle.not_corrected:
                    print(f"{battle.name}: {battle.not_corrected}")
                tally.update(battles=1, acting=len(acting), flagged=len(flagged), both=len(acting & flagged))
            both = tally["both"]
            print(
                f"{count} wrong settings, {tally['battles']} battles ({tally['unknown']} more have no ground truth): "
                f"{both} of {tally['acting']} acting windows hold a mistake, {percent(both, tally['acting'])}; "
                f"{both} of {tally['flagged']} windows with a mistake are acting, {percent(both, tally['flagged'])}",
                flush=True,
            )


def culprits(project: api.Project, paths: list[Path], half: str, trials: int) -> None:
    """Each trial plants a fault in three cards, and is diagnosed on the battles that hold one of them."""
    rng = random.Random(SEEDS[half])
    with Engine("royalesim", project.workspace.cache) as engine:
        cards = engine.card_table({}).cards
    plays = [play for battle in api.build(*paths, project=project) for play in battle.plays]
    troops = sorted({p.card for p in plays if cards[p.card].kind == "troop" and in_half(p.card, half)})
    tally: Counter[tuple[str, str]] = Counter()
    for trial in range(trials):
        planted = [
            [card, QUANTITIES[(3 * trial + k) % len(QUANTITIES)], rng.choice((0.7, 0.8, 0.9, 1.1, 1.2, 1.3))]
            for k, card in enumerate(rng.sample(troops, 3))
        ]
        common = {"engine": "benchmarks.planted:Planted", "project": project}
        try:
            faults = api.diagnose(
                *paths, cards=[f[0] for f in planted], settings={"planted": planted}, **common
            ).run.faults
        except api.ParityError:  # the engine has no such value for that card
            continue
        for fault in planted:
            card, quantity, _ = fault
            named = [found for found in faults[:FIRST] if card in found.cards and len(found.cards) <= 3]
            if not named:
                alone = api.run(*paths, cards=[card], settings={"planted": [fault]}, **common).run
                if not any(battle.first_difference for battle in alone.battles):
                    continue
            right = any(found.quantity == quantity for found in named)
            tally.update(
                {(quantity, "acts"): 1, (quantity, "named"): bool(named), (quantity, "quantity"): right}
            )
            if half == "tune" and not right:
                print(fault, *(f"\n    {found.quantity}: {found.evidence}" for found in faults[: FIRST + 2]))
    for quantities in (*([quantity] for quantity in QUANTITIES), QUANTITIES):
        acts, named, right = (sum(tally[q, key] for q in quantities) for key in ("acts", "named", "quantity"))
        print(
            f"{quantities[0] if len(quantities) == 1 else 'all'}: of {acts} culprits that act, {named} are among the "
            f"first {FIRST} faults, {percent(named, acts)}, and {right} have their quantity, {percent(right, acts)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["windows", "culprits"])
    parser.add_argument("--half", choices=list(SEEDS), default="report")
    parser.add_argument("--battles", type=int, default=24)
    parser.add_argument("--trials", type=int, default=20)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = api.Project(scratch)
        paths = api.record("r", args.battles, SEEDS[args.half], TICKS, MISS, project=project)
        if args.part == "windows":
            windows(project, paths, args.half)
        else:
            culprits(project, paths, args.half, args.trials)


if __name__ == "__main__":
    main()
