"""Plants one wrong setting at a time in busy recorded battles, and counts how often the cause is named rightly.

python -m benchmarks.causes [--half report|tune] [--misses] [--ablate]

Each half plants the same settings in battles of its own. The rules are tuned on one, and the other is reported.
With one fault in a battle, blaming the earliest difference for everything would look right. So faults are also
planted behind another that heals, which no chain should lead back to.
"""

import argparse
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from tabulate import tabulate

from parity import api
from parity.diagnosis import causes, chains
from parity.diagnosis.antecedents import ANTECEDENTS
from parity.diagnosis.divergence import Divergences
from parity.diagnosis.history import History
from parity.diagnosis.scene import FreeReplay
from parity.engines.client import Engine
from parity.fixtures.builder import Fixture, build
from parity.model.errors import EngineRefusal
from parity.model.results import CAUSES
from parity.model.script import Settings
from parity.recordings import sources
from parity.scoring.columns import percent
from parity.scoring.score import Paired, play_row

BATTLES, TICKS, MISS = 32, 1800, 0.18
PER_SETTING = 2  # planted faults, so that no one setting weighs much
SEEDS = {"tune": 11, "report": 13}
FOLLOWED = 120  # ticks past its divergence, or else its first difference, at which a battle is cut
FIGURES = ("first difference", "first divergence", "episode", "divergence behind a healed fault")


@dataclass(frozen=True)
class Planted:
    settings: Settings
    battle: int
    labels: list[str]
    replay: FreeReplay
    first: int  # the tick of its first difference
    last: int  # and of its last, in the whole battle
    far: int | None  # and of its divergence
    behind_decoy: bool = False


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

    def replay_until(tick: int) -> FreeReplay:
        paired = Paired.of(script, fixture.truth.until(tick), played.table.until(tick))
        return FreeReplay(History(paired.life_verdicts(played.end), paired.tracks), script, plays, played.end)

    whole = replay_until(TICKS)
    differing = whole.history.truth.ticks[
        np.unique(whole.history.tracks.frame[whole.history.differs > 0])
    ].tolist()
    if not differing:
        return None
    divergence = Divergences(whole).first_divergence()
    far = divergence.tick if divergence else None
    cut = replay_until((far or differing[0]) + FOLLOWED)
    return Planted(settings, battle, labels, cut, differing[0], differing[-1], far)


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


def decoyed(engine: Engine, fixtures: list[Fixture], faults: list[Planted]) -> Iterator[Planted]:
    """Each fault that diverges on the same tick behind another, which has healed before it begins."""
    for fault in (fault for fault in faults if fault.far):
        others = (
            d for d in faults if d.battle == fault.battle and d.settings.keys() != fault.settings.keys()
        )
        if decoy := next((d for d in others if not d.far and d.last < fault.first - 1), None):
            settings = {**fault.settings, **decoy.settings}
            both = planted(engine, fixtures[fault.battle], fault.battle, settings, fault.labels)
            if both and both.far == fault.far:
                yield replace(both, first=fault.first, behind_decoy=True)


def verdicts(faults: Sequence[Planted]) -> Iterator[tuple[str, Planted, str, str, bool]]:
    """For each finding: the figure that it counts in, its fault, its cause and evidence, and whether it is right."""
    for fault in faults:
        found = Divergences(fault.replay)
        first, far = found.first_difference(), found.first_divergence()
        if fault.behind_decoy:
            if far:
                yield FIGURES[3], fault, far.cause, far.evidence, far.chain[0].tick >= fault.first
            continue
        for figure, findings in zip(FIGURES, ([first], [far] if far else [], found.episodes()), strict=False):
            for finding in findings:
                yield figure, fault, finding.cause, finding.evidence, finding.cause in fault.labels


def mistaken(faults: Sequence[Planted]) -> Counter[str]:
    return Counter(figure for figure, *_, right in verdicts(faults) if not right)


def ablation(faults: Sequence[Planted]) -> str:
    """How many more findings are wrong without each rule and each antecedent."""
    base, rows = mistaken(faults), []
    signs = dict.fromkeys(rule.sign for rules in causes.RULES.values() for rule in rules)
    for gone in (*signs, *(antecedent.find for antecedent in ANTECEDENTS)):
        kept = {
            aspect: tuple(r for r in rules if r.sign is not gone) for aspect, rules in causes.RULES.items()
        }
        ways = [antecedent for antecedent in ANTECEDENTS if antecedent.find is not gone]
        with patch.dict(causes.RULES, kept), patch.object(chains, "ANTECEDENTS", ways):
            wrong = mistaken(faults)
        rows.append([gone.__name__, *(wrong[figure] - base[figure] for figure in FIGURES)])
    return tabulate(rows, ["more are wrong without", *FIGURES], "pipe")


def confusion(cases: list[tuple[list[str], str]]) -> str:
    """A fault with two labels counts under the one it was given, or else under its first."""
    counts = Counter((named if named in labels else labels[0], named) for labels, named in cases)
    rows = [cause for cause in CAUSES if any(label == cause for label, _ in counts)]
    columns = [cause for cause in CAUSES if any(named == cause for _, named in counts)]
    table = [[row, *(counts[row, column] or "" for column in columns)] for row in rows]
    return tabulate(table, ["label \\ named", *columns], "pipe")


def show(faults: Sequence[Planted], misses: bool) -> None:
    found = list(verdicts(faults))
    alone = [fault for fault in faults if not fault.behind_decoy]
    print(
        f"{len(alone)} faults of {len({key for fault in alone for key in fault.settings})} settings change a battle\n"
    )
    for name in FIGURES:
        judged = [right for figure, *_, right in found if figure == name]
        print(f"{name}: {sum(judged)} of {len(judged)} right, {percent(sum(judged), len(judged))}")
    print(
        "\n"
        + confusion([(fault.labels, cause) for figure, fault, cause, *_ in found if figure == FIGURES[0]])
    )
    for figure, fault, cause, evidence, right in found if misses else ():
        if not right:
            print(f"{fault.settings}, battle {fault.battle}, {figure}: {cause}: {evidence}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=list(SEEDS), default="report")
    parser.add_argument("--misses", action="store_true", help="list each finding that is named wrongly")
    parser.add_argument("--ablate", action="store_true", help="remove each rule in turn")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache, Engine("royalesim", Path(cache)) as engine:
        fixtures = corpus(engine, SEEDS[args.half])
        faults = list(plant(engine, fixtures))
        faults += list(decoyed(engine, fixtures, faults))
    show(faults, args.misses)
    if args.ablate:
        print("\n" + ablation(faults))


if __name__ == "__main__":
    main()
