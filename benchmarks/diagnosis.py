"""How well `parity diagnose` finds planted faults, on busy engine-made battles with 18% of frames missed.

python -m benchmarks.diagnosis {windows,culprits} [--half report] [--battles N] [--trials N] [--no-timers]

Settings, cards and battles are each dealt into two halves, one to tune rules on and one to report.

windows: a wrong setting acts in a 5-second window if playing that window under it, from the true state, changes a row.
That test misleads for the settings that windows.py lists, which are left out, as are windows whose true state cannot
be loaded. Only the settings that seldom act are held out: several rules were tuned on the others, in other battles.
A window that is flagged needlessly mostly shows what went wrong unseen in an earlier one, such as a charge or a
buff's time. A missed one mostly holds a mistake that was taken for a consequence. The windows of one battle are not
independent, and a few settings give most of them.

culprits: each trial makes one quantity of three cards 10% to 30% too high or too low. Three more quantities are
planted in the reported half alone. Three things were written with the reported trials in view, so their figures are
not held out: the rule that names `deploy`, the lower weight of a fault of one battle, and counting a splash among its
attack's hits. A card counts as missed where royalesim refuses the snapshot that plants its fault.
"""

import argparse
import multiprocessing
import random
import tempfile
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.attack_timers import add_timers
from benchmarks.windows import (
    WINDOW,
    acting_windows,
    rare_values,
    reported_values,
    tuning_values,
    wrong_settings,
)
from parity import api
from parity.engines.client import Engine
from parity.fixtures.builder import Fixture, build
from parity.recordings import sources
from parity.scoring.columns import percent

TICKS, MISS = 1799, 0.18
SEEDS = {"tune": 31, "report": 7007}
BATTLES = {"windows": 72, "culprits": 24}
# For each battle, by the number of wrong settings; few act in few windows. None is every rarely acting one.
DRAWS: dict[str, dict[int | None, int]] = {"tune": {5: 3, 30: 1}, "report": {5: 5, 30: 1, None: 1}}
QUANTITIES = ("hit_interval", "damage", "hp", "step", "radius")
HELD_OUT_QUANTITIES = ("first_hit", "deploy", "mass")
FIRST = 4  # faults among which a culprit is to be


def _fixture(engine: Engine, path: Path) -> Fixture:
    return build(sources.read(sources.find([path])[0])[0], engine.card_table({}))


def with_timers(project: api.Project, paths: list[Path]) -> None:
    with Engine("royalesim", project.workspace.cache) as engine, multiprocessing.Pool() as pool:
        pool.starmap(add_timers, [(path, _fixture(engine, path).script) for path in paths])


def _windows_of(case: tuple[Path, Path, dict[str, Any]]) -> Counter[str]:
    root, path, wrong = case
    project = api.Project(root)
    with Engine("royalesim", project.workspace.cache) as engine:
        truth = acting_windows(engine, _fixture(engine, path), wrong)
    if truth is None:
        return Counter(unsound=1)
    (battle,) = api.diagnose(path, settings=wrong, project=project, jobs=1).run.battles
    if battle.not_corrected:
        print(f"{battle.name}: {battle.not_corrected}")
    mistakes = battle.mistakes or ()
    flagged = {w for m in mistakes for w in range(m.tick // WINDOW, m.end // WINDOW + 1)} - truth.unknown
    windows = {"acting": len(truth.acting), "flagged": len(flagged), "both": len(truth.acting & flagged)}
    return Counter(replays=1, mistakes=len(mistakes), unknown=len(truth.unknown), **windows)


def windows(project: api.Project, paths: list[Path], half: str) -> None:
    """Each replay is under its own draw of wrong settings."""
    rng = random.Random(SEEDS[half])
    with Engine("royalesim", project.workspace.cache) as engine, multiprocessing.Pool() as pool:
        common = reported_values() if half == "report" else tuning_values(engine)
        for count, draws in DRAWS[half].items():
            options = common if count else rare_values(engine)
            cases = [
                (project.workspace.root, path, wrong_settings(engine, options, count, rng))
                for path in paths * draws
            ]
            tally = sum(pool.imap_unordered(_windows_of, cases), Counter[str]())
            both, label = tally["both"], count or f"{len(cases[-1][2])} rarely acting"
            print(
                f"{label} wrong settings, {tally['replays']} replays, {tally['mistakes']} mistakes "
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
    parser.add_argument("--no-timers", action="store_true", help="recordings without attack timers")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = api.Project(scratch)
        paths = api.record(
            "r", args.battles or BATTLES[args.part], SEEDS[args.half], TICKS, MISS, project=project
        )
        if not args.no_timers:
            with_timers(project, paths)
        if args.part == "windows":
            windows(project, paths, args.half)
        else:
            culprits(project, paths, args.half, QUANTITIES, args.trials)
            if args.half == "report":
                culprits(project, paths, args.half, HELD_OUT_QUANTITIES, args.trials // 3)


if __name__ == "__main__":
    main()
