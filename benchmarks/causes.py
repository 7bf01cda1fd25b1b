"""Plants engine faults in busy recorded battles, and counts how often the cause is named rightly.

python -m benchmarks.causes [--half report|tune]

Each half plants the same settings in battles of its own. The rules are tuned on one, and the other is reported.
With one fault in a battle, blaming the earliest difference for everything would look right. So faults are also
planted behind another that heals, which no chain should lead back to.
"""

import argparse
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

from tabulate import tabulate

from parity import api
from parity.diagnosis.history import History
from parity.engines.client import Engine
from parity.execution.job import replay
from parity.execution.options import assignment
from parity.fixtures.builder import Fixture, build
from parity.model.errors import EngineRefusal
from parity.model.results import CAUSES, Score
from parity.recordings import sources
from parity.scoring.columns import percent
from parity.scoring.metrics import judge

BATTLES, TICKS, MISS = 32, 1800, 0.18
PER_SETTING = 2  # planted faults, so that no one setting weighs much
SEEDS = {"tune": (11, 12, 14, 20), "report": (13, 15, 16, 17)}  # each makes one corpus of battles


@dataclass(frozen=True)
class Planted:
    key: str
    value: Any
    battle: int
    labels: list[str]
    score: Score


def labelled_settings() -> tuple[dict[str, list[str]], dict[str, list[Any]]]:
    """Each setting with its labels, and the values of those that have no candidates."""
    listed = tomllib.loads(Path(__file__).with_name("fault_labels.toml").read_text(encoding="utf-8"))
    values = listed.pop("values")
    keys = sorted({key for keys in listed.values() for key in keys})
    return {key: [cause for cause in listed if key in listed[cause]] for key in keys}, values


def corpus(engine: Engine, seed: int) -> list[Fixture]:
    with tempfile.TemporaryDirectory() as scratch:
        api.record("r", BATTLES, seed, TICKS, MISS, project=api.Project(scratch))
        cards = engine.card_table({})
        return [build(sources.read(source)[0], cards) for source in sources.find([Path(scratch, "r")])]


def plant(engine: Engine, fixtures: list[Fixture]) -> Iterator[Planted]:
    """For each setting, the first battles whose outcome its wrong values change."""
    labels, values = labelled_settings()
    probes = [fixture.truth.ticks[-1::-40][::-1] for fixture in fixtures]
    clean = [
        engine.play(f.script, {}, ticks).table.digest() for f, ticks in zip(fixtures, probes, strict=True)
    ]
    for number, key in enumerate(labels):
        setting = engine.ledger[key]
        wrong = values.get(key) or [
            v for v in setting.candidates if setting.choice(v) != setting.choice(setting.value)
        ]
        found = 0
        for battle in (k % len(fixtures) for k in range(number, number + len(fixtures))):
            if found == PER_SETTING or not wrong:
                break
            fixture, value = fixtures[battle], wrong[(found + battle) % len(wrong)]
            try:
                if engine.play(fixture.script, {key: value}, probes[battle]).table.digest() == clean[battle]:
                    continue
            except EngineRefusal:
                wrong.remove(value)
                continue
            score = replay(engine, fixture, {key: value}, TICKS)[0]
            if score.first_difference:
                found += 1
                yield Planted(key, value, battle, labels[key], score)


def decoyed(engine: Engine, fixtures: list[Fixture], faults: list[Planted]) -> Iterator[bool]:
    """For each divergence that comes the same behind a healed fault, whether its chain now begins elsewhere."""
    for fault, decoy in permutations(faults, 2):
        first, far, blip = (
            fault.score.first_difference,
            fault.score.first_divergence,
            decoy.score.first_difference,
        )
        if fault.battle != decoy.battle or fault.key == decoy.key or decoy.score.first_divergence:
            continue
        if not (first and far and blip and blip.tick < first.tick):
            continue
        settings = {fault.key: fault.value, decoy.key: decoy.value}
        score, paired = replay(engine, fixtures[fault.battle], settings, TICKS)
        history, found = History(judge(paired.life, score.engine_end), paired.tracks), score.first_divergence
        healed = not any(m.differs for m in history.board(history.ticks.index(first.tick) - 1).values())
        if healed and found and (found.tick, found.unit) == (far.tick, far.unit):
            yield (found.chain[0].tick, found.chain[0].unit) != (far.chain[0].tick, far.chain[0].unit)


def trial(seed: int) -> tuple[list[Planted], list[bool]]:
    with tempfile.TemporaryDirectory() as cache, Engine("royalesim", Path(cache)) as engine:
        fixtures = corpus(engine, seed)
        faults = list(plant(engine, fixtures))
        return faults, list(decoyed(engine, fixtures, faults))


def confusion(title: str, cases: list[tuple[list[str], str]]) -> str:
    """A fault with two labels counts under the one it was given, or else under its first."""
    counts = Counter((named if named in labels else labels[0], named) for labels, named in cases)
    rows = [cause for cause in CAUSES if any(label == cause for label, _ in counts)]
    columns = [cause for cause in CAUSES if any(named == cause for _, named in counts)]
    right = sum(named in labels for labels, named in cases)
    table = [[row, *(counts[row, column] or "" for column in columns)] for row in rows]
    return f"{title}: {right} of {len(cases)} right, {percent(right, len(cases))}\n\n" + tabulate(
        table, ["label \\ named", *columns], "pipe"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=list(SEEDS), default="report")
    parser.add_argument("--misses", action="store_true", help="list each fault that is named wrongly")
    args = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        trials = list(pool.map(trial, SEEDS[args.half]))
    faults = [fault for planted, _ in trials for fault in planted]
    blamed = [wrongly for _, pairs in trials for wrongly in pairs]
    print(f"{len(faults)} faults of {len({fault.key for fault in faults})} settings change a battle\n")
    for title, field in (("First difference", "first_difference"), ("First divergence", "first_divergence")):
        named = [(fault, getattr(fault.score, field)) for fault in faults if getattr(fault.score, field)]
        print(confusion(title, [(fault.labels, found.cause) for fault, found in named]), end="\n\n")
        for fault, found in named if args.misses else ():
            if found.cause not in fault.labels:
                print(
                    f"{assignment(fault.key, fault.value)}, battle {fault.battle}: {found.cause}: {found.evidence}"
                )
    print(f"Behind a healed fault, {sum(blamed)} of {len(blamed)} divergences are traced to another origin")


if __name__ == "__main__":
    main()
