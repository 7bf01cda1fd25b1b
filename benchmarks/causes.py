"""Plants one wrong setting at a time in busy recorded battles, and counts how often the cause is named rightly.

python -m benchmarks.causes [--half report|tune] [--misses] [--ablate]

The right cause of a setting is model-labelled in fault_labels.toml, from the ledger's account of what it governs, and
some have two. Each half plants the same settings in battles of its own. The rules are tuned on one, and the other is
reported, so a kind of fault that no setting reaches may fare worse. The culprit is not measured.
A first mistake is judged on the free replay's rows, by `run` and `diagnose` alike. Every later one is judged on the
corrected rows, where the right cause is not known, so each first one is also judged on those.

The commonest confusion is between a hit that one side never lands and a late one. Some faults do not show as
themselves: the order in which a wave is made shows first as `contact`. It takes about five minutes of one core.
"""

import argparse
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from tabulate import tabulate

from parity import api
from parity.diagnosis.divergence import first_mistake, score_with_causes
from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.diagnosis.replay.slips import Corrected
from parity.diagnosis.rules import judge
from parity.engines.client import Engine
from parity.engines.session import Session
from parity.fixtures.builder import Fixture, build
from parity.model.errors import EngineRefusal
from parity.model.findings import Mistake
from parity.model.results import CAUSES, Score
from parity.model.script import Script, Settings
from parity.recordings import sources
from parity.scoring.columns import percent
from parity.scoring.score import Paired, play_row

BATTLES, TICKS, MISS = 32, 1800, 0.18
PER_SETTING = 2  # planted faults, so that no one setting weighs much
SEEDS = {"tune": 11, "report": 13}
FOLLOWED = 120  # ticks past its first difference, at which a battle is cut
FIGURES = ("run", "diagnose", "on the corrected rows")


@dataclass(frozen=True)
class Planted:
    settings: Settings
    battle: int
    labels: list[str]
    script: Script
    free: Paired
    score: Score
    corrected: Corrected

    def first_mistakes(self) -> list[Mistake]:
        """For each of `FIGURES`."""
        first, life = first_mistake(self.free, self.script, self.score), self.free.life
        assert first
        found = (
            Diagnosis(self.corrected, self.script, life.truth, self.score.plays, life, known)
            for known in (first, None)
        )
        return [first, *(next(iter(diagnosis.mistakes()), first) for diagnosis in found)]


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


def planted(
    engine: Engine, fixture: Fixture, battle: int, settings: Settings, labels: list[str]
) -> Planted | None:
    """None if the settings change nothing that is scored."""
    script, played = fixture.script, engine.play(fixture.script, settings, fixture.truth.ticks)
    plays = list(map(play_row, script.plays, played.plays))
    score = score_with_causes(Paired.of(script, fixture.truth, played.table), plays, played.end)
    if score.first_difference is None:
        return None
    first = score.first_difference.tick
    script, truth = script.until(first + FOLLOWED), fixture.truth.until(first + FOLLOWED)
    corrected = corrected_replay(
        Session(engine, script, settings), script, truth, int(truth.ticks.searchsorted(first))
    )
    free = Paired.of(script, truth, played.table.until(first + FOLLOWED))
    return Planted(settings, battle, labels, script, free, score, corrected)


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
            if fault := planted(engine, fixture, battle, {key: value}, labels[key]):
                found += 1
                yield fault


def ablation(faults: Sequence[Planted]) -> str:
    """How many more first mistakes are named wrongly without each rule. The last for each aspect has to stay."""

    def wrong() -> int:
        named = (first_mistake(fault.free, fault.script, fault.score) for fault in faults)
        return sum(not m or m.cause not in fault.labels for fault, m in zip(faults, named, strict=True))

    base, rows = wrong(), []
    last = {aspect: rule for rule in judge.RULES for aspect in rule.aspects}.values()
    for gone in (rule for rule in judge.RULES if rule not in last):
        with patch.object(judge, "RULES", [rule for rule in judge.RULES if rule is not gone]):
            rows.append([gone.sign.__name__, wrong() - base])
    return tabulate(rows, ["without", "more are wrong"], "pipe")


def confusion(cases: list[tuple[list[str], str]]) -> str:
    """A fault with two labels counts under the one it was given, or else under its first."""
    counts = Counter((named if named in labels else labels[0], named) for labels, named in cases)
    rows = [cause for cause in CAUSES if any(label == cause for label, _ in counts)]
    columns = [cause for cause in CAUSES if any(named == cause for _, named in counts)]
    table = [[row, *(counts[row, column] or "" for column in columns)] for row in rows]
    return tabulate(table, ["label \\ named", *columns], "pipe")


def show(faults: Sequence[Planted], misses: bool) -> None:
    found = [(fault, fault.first_mistakes()) for fault in faults]
    settings = {key for fault in faults for key in fault.settings}
    print(f"{len(faults)} faults of {len(settings)} settings change a battle\n")
    for k, name in enumerate(FIGURES):
        right = sum(mistakes[k].cause in fault.labels for fault, mistakes in found)
        print(f"{name}: {right} of {len(found)} right, {percent(right, len(found))}")
    print("\n" + confusion([(fault.labels, mistakes[0].cause) for fault, mistakes in found]))
    for fault, mistakes in found if misses else ():
        for name, mistake in zip(FIGURES, mistakes, strict=True):
            if mistake.cause not in fault.labels:
                print(f"{fault.settings}, battle {fault.battle}, {name}: {mistake.cause}: {mistake.evidence}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=list(SEEDS), default="report")
    parser.add_argument("--misses", action="store_true", help="list each finding that is named wrongly")
    parser.add_argument("--ablate", action="store_true", help="remove each rule in turn")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache, Engine("royalesim", Path(cache)) as engine:
        fixtures = corpus(engine, SEEDS[args.half])
        faults = list(plant(engine, fixtures))
    show(faults, args.misses)
    if args.ablate:
        print("\n" + ablation(faults))


if __name__ == "__main__":
    main()
