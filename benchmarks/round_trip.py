"""Records battles as raw captures, splits and scores them on the engine that made them, and counts what comes back.

python -m benchmarks.round_trip [--battles 40] [--seed 8] [--miss 0.18] [--frames-alone] [--live]
"""

import argparse
import gzip
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from tabulate import tabulate

from parity import api
from parity.engines.client import Engine
from parity.fixtures.builder import build
from parity.model.cards import CardTable
from parity.model.results import Battle
from parity.model.script import Open, Play, Script
from parity.model.table import Entity
from parity.recordings import sources
from parity.scoring.columns import percent
from parity.synthetic.recorder import Recipe, record

SAME_PLAY = 20  # ticks apart
CUT_LEAD = 60  # ticks by which a cut may come before the play that it is for


@dataclass
class Result:
    """The plays before each battle's cut, by how the builder gave them back."""

    right: int = 0
    left_open: int = 0  # not as played, but with what was played among its open values
    elsewhere: int = 0  # as another cast or none, which does the same
    wrong: list[tuple[str, str, bool]] = field(default_factory=list)  # card, how, whether it was marked
    cut_by: list[str] = field(default_factory=list)  # for each battle; empty if it is whole

    @property
    def plays(self) -> int:
        return self.right + self.left_open + self.elsewhere + len(self.wrong)


def save(files: dict[str, bytes], folder: Path, frames_alone: bool) -> Path:
    """Writes a capture and its log, or its frames with no elixir and no log."""
    (name, data), (log, taps) = files.items()
    if frames_alone:
        data = gzip.compress(re.sub(rb',"elixir_raw":\[[^]]*\]', b"", gzip.decompress(data)), 1)
    else:
        (folder / log).write_bytes(taps)
    (folder / name).write_bytes(data)
    return folder / name


def _faults(played: Play, found: Play, left_open: Open) -> list[str]:
    possible = {
        "card": played.card == found.card,
        "tick": played.tick in (found.tick, *left_open.ticks, *(cast.tick for cast in left_open.casts)),
        "point": (played.x, played.y) in ((found.x, found.y), *left_open.points),
        "level": played.level in (found.level, *left_open.levels)
        or "nothing was in its reach" in found.evidence,
        "form": played.form in (found.form, *left_open.forms),
        "kind": played.kind == found.kind,
    }
    return [name for name, fits in possible.items() if not fits]


def _does_the_same(engine: Engine, script: Script, played: Play, found: Play | None) -> bool:
    """Whether the play that was found, one of its other tiles or casts, or else no play, leaves the same board."""
    ticks = played.tick + np.array([0, 60, 200])

    def outcome(instead: Sequence[Play]) -> str:
        plays = [new for play in script.plays for new in (instead if play is played else [play])]
        table = engine.play(replace(script, plays=plays), {}, ticks).table
        return table.with_entities([Entity(e.side, "") for e in table.entities]).digest()

    expected = outcome([played])
    if not found:
        return outcome([]) == expected
    points = found.open.points if found.open else ()
    casts = [*found.possible_casts(), *(replace(found, x=x, y=y) for x, y in points)]
    return any(outcome([replace(cast, tick=played.tick, level=played.level)]) == expected for cast in casts)


def _may_be(found: Play, played: Play, cards: CardTable) -> bool:
    """Any spell that throws nothing may stand for another, or for an ability."""
    unseen = all(play.kind == "ability" or cards.cards[play.card].areas for play in (found, played))
    alike = found.side == played.side and (found.card == played.card or unseen)
    return alike and abs(found.tick - played.tick) < SAME_PLAY


def compare(engine: Engine, cards: CardTable, played: Script, split: Script, result: Result) -> None:
    cut = split.stop.tick if split.stop else None
    found = list(split.plays)
    for play in played.plays:
        near = [other for other in found if _may_be(other, play, cards)]
        match = min(near, key=lambda p: abs(p.tick - play.tick), default=None)
        if match:
            found.remove(match)
        if cut is not None and play.tick >= cut:
            continue
        faults = _faults(play, match, match.open or Open()) if match else ["not found"]
        if faults and _does_the_same(engine, played, play, match):
            result.elsewhere += 1
        elif faults or not match:
            result.wrong.append((play.card, " and ".join(faults), bool(match and match.uncertain)))
        elif _faults(play, match, Open()):
            result.left_open += 1
        else:
            result.right += 1
    result.wrong += [
        (p.card, "never played", bool(p.uncertain)) for p in found if cut is None or p.tick < cut
    ]
    result.cut_by.append("" if cut is None else _cut_by(played, split, cut))


def _cut_by(played: Script, split: Script, cut: int) -> str:
    """The play that the builder could not give back."""
    for play in (play for play in played.plays if 0 <= play.tick - cut <= CUT_LEAD):
        if not any(
            (p.side, p.card) == (play.side, play.card) and abs(p.tick - play.tick) < SAME_PLAY
            for p in split.plays
        ):
            return f"the ability of {play.card}" if play.kind == "ability" else play.card
    return "no lost play"


def measure(
    engine: Engine, cards: CardTable, recipes: Sequence[Recipe], folder: Path, frames_alone: bool = False
) -> Result:
    """Leaves the captures in the folder."""
    result = Result()
    for recipe in recipes:
        script, files = record(engine, cards, recipe)
        (source,) = sources.find([save(files, folder, frames_alone)])
        compare(engine, cards, script, build(sources.read(source)[0], cards).script, result)
    return result


def report(result: Result, battles: Sequence[Battle]) -> None:
    counts = [battle.counts["tick"].no_towers if battle.scored else {} for battle in battles]
    exact, scored = (sum(count.get(name, 0) for count in counts) for name in ("exact", "unit_ticks"))
    recorded = scored + sum(battle.unit_ticks_unplayed for battle in battles)
    print(f"exact: {exact:,} of {scored:,} unit-ticks, {100 * exact / scored:.2f}%")
    print(f"scored: {scored:,} of {recorded:,} recorded unit-ticks, {percent(scored, recorded)}")
    print(f"whole: {sum(battle.status == 'whole' for battle in battles)} of {len(battles)} battles")
    print(f"with a difference: {[b.name for b in battles if b.first_difference] or 'none'}")
    print(
        f"plays before the cut: {result.plays}; right: {result.right}; among the open values: {result.left_open}; "
        f"another that does the same: {result.elsewhere}; wrong: {len(result.wrong)}"
    )
    rows = [(*key, count) for key, count in sorted(Counter(result.wrong).items())]
    print(tabulate(rows, ["card", "wrong", "marked", "plays"]))
    lost: Counter[str] = Counter()
    for cause, battle in zip(result.cut_by, battles, strict=True):
        lost[cause or "the run"] += battle.unit_ticks_unplayed
    cuts = [(cause, result.cut_by.count(cause), percent(n, recorded)) for cause, n in lost.most_common() if n]
    print(tabulate(cuts, ["cut by", "battles", "of recorded unit-ticks"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--battles", type=int, default=40)
    parser.add_argument("--seed", type=int, default=8)
    parser.add_argument("--miss", type=float, default=0.18)
    parser.add_argument("--frames-alone", action="store_true", help="with no elixir and no taps")
    parser.add_argument("--live", action="store_true", help="with no seed")
    args = parser.parse_args()
    recipes = [
        Recipe(args.seed, k, miss=args.miss, format="capture", live=args.live) for k in range(args.battles)
    ]
    with tempfile.TemporaryDirectory() as scratch, Engine("royalesim", Path(".parity")) as engine:
        folder = Path(scratch) / "captures"
        folder.mkdir()
        result = measure(engine, engine.card_table({}), recipes, folder, args.frames_alone)
        run = api.run(folder, project=api.Project(Path(scratch))).run
    report(result, sorted(run.battles, key=lambda battle: battle.name))


if __name__ == "__main__":
    main()
