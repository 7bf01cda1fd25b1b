"""How well `parity diagnose` finds planted faults, on busy engine-made battles with 18% of frames missed.

python -m benchmarks.diagnosis {windows,culprits} [--half report] [--battles N] [--trials N]

Settings, cards and battles are each dealt into two halves, one to tune rules on and one to report.
Three more quantities are planted in the reported half alone. docs/diagnosis.md says how clean the hold-out is.
"""

import argparse
import random
import tempfile
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.windows import WINDOW, acting_windows, reported_values, tuning_values, wrong_settings
from parity import api
from parity.engines.client import Engine
from parity.fixtures.builder import build
from parity.recordings import sources
from parity.scoring.columns import percent

TICKS, MISS = 1799, 0.18
SEEDS = {"tune": 31, "report": 7003}
BATTLES = {"windows": 48, "culprits": 24}
DRAWS = {5: 3, 30: 1}  # for each battle, by the number of wrong settings; few act in few windows
QUANTITIES = ("hit_interval", "damage", "hp", "step", "radius")
HELD_OUT_QUANTITIES = ("first_hit", "deploy", "mass")
FIRST = 4  # faults among which a culprit is to be


def windows(project: api.Project, paths: list[Path], half: str) -> None:
    """Each replay is under its own draw of wrong settings."""
    rng = random.Random(SEEDS[half])
    with Engine("royalesim", project.workspace.cache) as engine:
        cards = engine.card_table({})
        options = reported_values() if half == "report" else tuning_values(engine)
        fixtures = {path: build(sources.read(sources.find([path])[0])[0], cards) for path in paths}
        for count, draws in DRAWS.items():
            tally: Counter[str] = Counter()
            for path in paths * draws:
                wrong = wrong_settings(engine, options, count, rng)
                truth = acting_windows(engine, fixtures[path], wrong)
                if truth is None:
                    tally.update(unsound=1)
                    continue
                (battle,) = api.diagnose(path, settings=wrong, project=project, jobs=1).run.battles
                flagged = {
                    w for m in battle.mistakes or () for w in range(m.tick // WINDOW, m.end // WINDOW + 1)
                } - truth.unknown
                if battle.not_corrected:
                    print(f"{battle.name}: {battle.not_corrected}")
                tally.update(replays=1, mistakes=len(battle.mistakes or ()), unknown=len(truth.unknown))
                tally.update(acting=len(truth.acting), flagged=len(flagged), both=len(truth.acting & flagged))
            both = tally["both"]
            print(
                f"{count} wrong settings, {tally['replays']} replays, {tally['mistakes']} mistakes "
                f"(no ground truth for {tally['unknown']} of their windows, and for {tally['unsound']} more replays): "
                f"{both} of {tally['acting']} acting windows hold a mistake, {percent(both, tally['acting'])}; "
                f"{both} of {tally['flagged']} windows with a mistake are acting, {percent(both, tally['flagged'])}",
                flush=True,
            )


def in_half(card: str, half: str) -> bool:
    return zlib.crc32(card.encode()) % 2 == (half == "report")


def culprits(
    project: api.Project, paths: list[Path], half: str, quantities: Sequence[str], trials: int
) -> None:
    """Each trial plants a fault in three cards, and is diagnosed on the battles that hold one of them."""
    rng = random.Random(SEEDS[half])
    with Engine("royalesim", project.workspace.cache) as engine:
        cards = engine.card_table({}).cards
    plays = [play for battle in api.build(*paths, project=project) for play in battle.plays]
    troops = sorted({p.card for p in plays if cards[p.card].kind == "troop" and in_half(p.card, half)})
    tally: Counter[tuple[str, str]] = Counter()
    for trial in range(trials):
        planted = [
            [card, quantities[(3 * trial + k) % len(quantities)], rng.choice((0.7, 0.8, 0.9, 1.1, 1.2, 1.3))]
            for k, card in enumerate(rng.sample(troops, 3))
        ]
        common = {"engine": "benchmarks.planted:Planted", "project": project, "jobs": 1}
        try:
            faults = api.diagnose(
                *paths, cards=[f[0] for f in planted], settings={"planted": planted}, **common
            ).run.faults
        except api.ParityError:  # the engine has no such value for that card
            print(f"left out: {planted}")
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
    for summed in (*([quantity] for quantity in quantities), quantities):
        acts, named, right = (sum(tally[q, key] for q in summed) for key in ("acts", "named", "quantity"))
        print(
            f"{summed[0] if len(summed) == 1 else 'all'}: of {acts} culprits that act, {named} are among the "
            f"first {FIRST} faults, {percent(named, acts)}, and {right} have their quantity, {percent(right, acts)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=list(BATTLES))
    parser.add_argument("--half", choices=list(SEEDS), default="report")
    parser.add_argument("--battles", type=int)
    parser.add_argument("--trials", type=int, default=30)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = api.Project(scratch)
        paths = api.record(
            "r", args.battles or BATTLES[args.part], SEEDS[args.half], TICKS, MISS, project=project
        )
        if args.part == "windows":
            windows(project, paths, args.half)
        else:
            culprits(project, paths, args.half, QUANTITIES, args.trials)
            if args.half == "report":
                culprits(project, paths, args.half, HELD_OUT_QUANTITIES, args.trials // 3)


if __name__ == "__main__":
    main()
