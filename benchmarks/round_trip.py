"""Records battles, writes them as raw captures, splits those, and counts the plays that come back right.

python -m benchmarks.round_trip [--battles 40] [--seed 1]
"""

import argparse
import gzip
import re
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from tabulate import tabulate

from parity.engines.client import Engine
from parity.fixtures.builder import build
from parity.model.cards import CardTable
from parity.model.script import Play, Script
from parity.recordings import sources
from parity.runs.job import replay
from parity.runs.recorder import Recipe, record
from parity.scoring.columns import percent


@dataclass
class Result:
    plays: int = 0
    right: int = 0
    uncertain: int = 0
    wrong: list[tuple[str, str, bool]] = field(default_factory=list)  # card, how, whether it was marked
    otherwise: list[bool] = field(default_factory=list)  # a wrong level or form, and whether it was marked
    cards: set[str] = field(default_factory=set)
    battles: int = 0
    exact: int = 0

    @property
    def marked(self) -> int:
        return sum(marked for _, _, marked in self.wrong)


def lays_the_same(engine: Engine, script: Script, true: Play, found: Play) -> bool:
    ticks = np.array([true.tick, true.tick + 60])
    moved = replace(
        script, plays=[replace(p, x=found.x, y=found.y) if p is true else p for p in script.plays]
    )
    return (true.x, true.y) == (found.x, found.y) or len(
        {engine.play(s, {}, ticks).table.digest() for s in (script, moved)}
    ) == 1


def trip(engine: Engine, cards: CardTable, recipe: Recipe, aids: bool, result: Result) -> None:
    """Without `aids` the capture has no elixir and no placements log, and spells with no object do not count."""
    script, files = record(engine, cards, recipe)
    (name, data), log = files.items()
    text = gzip.decompress(data)
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / name).write_bytes(text if aids else re.sub(rb',"elixir_raw":\[[^]]*\]', b"", text))
        if aids:
            (Path(scratch) / log[0]).write_bytes(log[1])
        fixture = build(sources.read(sources.find([Path(scratch)])[0])[0], cards)
    found = list(fixture.script.plays)
    stop = fixture.script.stop
    for true in script.plays:
        card = cards.cards[true.card]
        shows = b'"card_id":%d,"x"' % card.ids[true.form] in text
        if not aids and card.kind == "spell" and not card.as_troop and not shows:
            continue
        near = [
            p for p in found if (p.side, p.card) == (true.side, true.card) and abs(p.tick - true.tick) < 20
        ]
        result.plays += 1
        result.cards.add(true.card)
        if not near:
            result.wrong.append((true.card, "not found", stop is not None and stop.tick <= true.tick + 12))
            continue
        play = near[0]
        found.remove(play)
        result.uncertain += bool(play.uncertain)
        faults = ["tick"] if play.tick != true.tick else []
        faults += [] if lays_the_same(engine, script, true, play) else ["tile"]
        if faults:
            result.wrong.append((true.card, " and ".join(faults), bool(play.uncertain)))
        result.right += not faults
        if (play.level, play.form, play.kind) != (true.level, true.form, true.kind):
            result.otherwise.append(bool(play.uncertain))
    result.plays += len(found)
    result.wrong += [(play.card, "never played", bool(play.uncertain)) for play in found]
    result.battles += 1
    if not stop and not engine.limit(fixture.script, {}):
        result.exact += replay(engine, fixture, {}, int(fixture.truth.ticks[-1]))[0].first_difference is None


def measure(engine: Engine, cards: CardTable, recipes: list[Recipe], aids: bool) -> Result:
    result = Result()
    for recipe in recipes:
        trip(engine, cards, recipe, aids, result)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--battles", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--miss", type=float, action="append")
    args = parser.parse_args()
    with Engine("royalesim", Path(".parity")) as engine:
        cards = engine.card_table({})
        for miss in args.miss or (0.0, 0.18):
            for aids in (False, True):
                recipes = [Recipe(args.seed, k, miss=miss, format="capture") for k in range(args.battles)]
                result = measure(engine, cards, recipes, aids)
                unused = [
                    c.name for c in cards.cards.values() if c.name not in result.cards and c.kind != "spell"
                ]
                print(f"\n{miss:.0%} of frames missed, {'with elixir and taps' if aids else 'frames alone'}")
                print(f"right: {result.right} of {result.plays} plays, {percent(result.right, result.plays)}")
                print(
                    f"wrong and marked: {result.marked} of {len(result.wrong)}; marked in all: {result.uncertain}"
                )
                print(
                    f"wrong in level or form: {len(result.otherwise)}, of which marked: {sum(result.otherwise)}"
                )
                print(f"replayed whole and exact: {result.exact} of {result.battles} battles")
                print(f"cards used: {len(result.cards)}; troops and buildings not used: {unused or 'none'}")
                rows = [(*key, count) for key, count in sorted(Counter(result.wrong).items())]
                print(tabulate(rows, ["card", "wrong", "marked", "plays"]), flush=True)


if __name__ == "__main__":
    main()
