"""How often `parity diagnose` gives a planted fault its condition, and how often it makes one up.

python -m benchmarks.conditions [--half report] [--trials 16] [--battles 12]

royalesim plays some battles, which are recorded with 18% of frames missed. Each trial plants a fault in each of eight
cards, under a condition or with none. The faulty engine answers with the true board and what the fault has changed
since the last recorded frame. The situation is worked out here a row at a time, apart from parity's own.
The tuning half has other cards, other battles and only some of the columns.

Hits are few, and which of a swarm dealt one is often in doubt, so most misses are "no condition found". Four of the
reported faults that have no condition led to changes in what counts as an occurrence, so they are not held out.
"""

import argparse
import json
import math
import operator
import random
import statistics
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, cycle, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.planted import IN_SNAPSHOT, IN_TABLE
from parity import api
from parity.engines.client import Engine
from parity.model import game
from parity.model.findings import Clause, Fault
from parity.model.script import Play, Script
from parity.model.table import Table
from parity.storage.files import write_atomic
from parity.synthetic import recorder, writers

TICKS, MISS, PLAY_EVERY = 1100, 0.18, 45
SEEDS = {"tune": 3, "report": 4004}
TROOPS = {
    "tune": ["Knight", "MiniPekka", "Musketeer", "Valkyrie", "Archer", "MegaMinion", "Pekka", "HogRider"],
    "report": [
        "Wizard",
        "Goblins",
        "BabyDragon",
        "RageBarbarian",
        "Berserker",
        "BlowdartGoblin",
        "Minions",
        "Bomber",
    ],
}
BUILDING = "Cannon"
TUNED = ("walked", "age", "hp", "x", "side", "target_kind")
HELD_OUT = ("y", "target_distance", "hp_share", "target_hp")
ONE_STEP = {"walked": 120, "x": 120, "y": 120, "target_distance": 120, "age": 1}  # a fast troop's, in a tick
# No three steps have one ratio, since three cards that do are one fault.
EFFECTS = [
    ("step", 0.5),
    ("step", 0.7),
    ("step", 0.85),
    ("step", 1.2),
    ("step", 1.6),
    ("aside", 25),
    ("damage", 0.8),
    ("damage", 0.6),
]
NO_CONDITION = ("always", "some rows", "some units", "some battles", "some stretches")
OPS: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
}
Row = dict[str, Any]


class Act(NamedTuple):
    """A step or a hit, with its maker's situation on the tick before."""

    battle: int
    tick: int
    situation: Row
    on: int  # the id of the unit that moves, or is hit
    change: tuple[int, int, int]  # of its x, y and hp


class Planted(NamedTuple):
    card: str
    effect: tuple[str, float]
    kind: str
    when: list[Clause]
    acts: list[Act]  # right or wrong
    wrong: list[Act]


Trial = tuple[Planted, Fault | None]  # with its card's first fault


def script_of(seed: int, troops: list[str]) -> Script:
    rng, plays = random.Random(seed), []
    cards = [card for _ in range(TICKS) for card in rng.sample([*troops, BUILDING], len(troops) + 1)]
    for k, tick in enumerate(range(10, TICKS - 150, PLAY_EVERY)):
        x, y = 1500 + 1000 * rng.randrange(16), 9500 + 1000 * rng.randrange(4)
        plays.append(Play(tick=tick, side=k % 2, card=cards[k], x=x, y=game.HEIGHT - y if k % 2 else y))
    return Script(source_format="tables", origin="engine", seed=seed, plays=plays)


def boards_of(table: Table) -> list[dict[int, Row]]:
    boards: list[dict[int, Row]] = [{} for _ in table.ticks]
    names = ("x", "y", "hp", "max_hp", "target", "state", "path_n")
    for k, frame, *values in zip(
        table.entity.tolist(), table.frame.tolist(), *(table[n].tolist() for n in names), strict=True
    ):
        e = table.entities[k]
        boards[frame][k] = {"id": k, "side": e.side, "card": e.card, "unit": e.unit, "kind": e.kind} | dict(
            zip(names, values, strict=True)
        )
    return boards


def acts_of(battle: int, boards: list[dict[int, Row]]) -> Iterator[tuple[str, Act]]:
    """A hit is what a unit's target loses while it attacks."""
    born, walked = dict[int, int](), defaultdict[int, float](float)
    for tick, (board, after) in enumerate(pairwise(boards)):
        for k, row in board.items():
            aim = board.get(row["target"])
            situation = row | {
                "age": tick - born.setdefault(k, tick),
                "walked": int(walked[k]),
                "hp_share": 100 * row["hp"] // row["max_hp"],
                "target_kind": "none"
                if row["target"] < 0
                else aim and ("tower" if aim["card"] in game.TOWER_CARDS else aim["kind"]),
                "target_hp": aim and aim["hp"],
                "target_distance": aim and int(math.hypot(row["x"] - aim["x"], row["y"] - aim["y"])),
            }
            if k not in after:
                continue
            dx, dy = after[k]["x"] - row["x"], after[k]["y"] - row["y"]
            walks = (dx or dy) and after[k]["state"] == game.WALKING
            walked[k] = walked[k] + math.hypot(dx, dy) if walks else 0
            if walks:
                yield "step", Act(battle, tick + 1, situation, k, (dx, dy, 0))
            lost = aim["hp"] - after[aim["id"]]["hp"] if aim and aim["id"] in after else 0
            if aim and lost > game.FASTEST_DECAY and row["state"] == game.ATTACKING:
                yield "damage", Act(battle, tick + 1, situation, aim["id"], (0, 0, -lost))


def own_hits(acts: list[Act]) -> list[Act]:
    """Those of the card's usual amount, give or take a building's decay, once each."""
    usual = statistics.mode(act.change[2] for act in acts) if acts else 0
    return list(
        {(a.battle, a.tick, a.on): a for a in acts if abs(a.change[2] - usual) <= game.FASTEST_DECAY}.values()
    )


def holds(when: list[Clause], act: Act) -> bool:
    values = act.situation
    return all(values[c.column] is not None and OPS[c.op](values[c.column], c.value) for c in when)


def draw_clause(column: str, acts: list[Act], rng: random.Random) -> Clause:
    values = [act.situation[column] for act in acts if act.situation[column] is not None] or [0]
    if column in ("side", "target_kind"):
        return Clause(column, "==", rng.choice(values))
    return Clause(column, rng.choice([">=", "<"]), sorted(values)[int(len(values) * rng.uniform(0.2, 0.8))])


def at_random(kind: str, acts: list[Act], rng: random.Random) -> list[Act]:
    drawn: dict[object, bool] = defaultdict(lambda: kind == "always" or rng.random() < 0.4)
    keys: dict[str, Callable[[Act], object]] = {
        "some units": lambda act: (act.battle, act.situation["id"]),
        "some battles": lambda act: act.battle,
        "some stretches": lambda act: (
            act.battle,
            act.situation["id"],
            (act.tick + 7 * act.situation["id"]) // 40,
        ),
    }
    return [act for act in acts if drawn[keys.get(kind, id)(act)]]


def plant(
    card: str, effect: tuple[str, float], kind: str, acts: list[Act], columns: list[str], rng: random.Random
) -> Planted | None:
    """A condition is drawn again until each of its tests rules out a tenth of the acts, and a tenth are left."""
    if kind in NO_CONDITION:
        wrong = at_random(kind, acts, rng)
        return Planted(card, effect, kind, [], acts, wrong) if wrong else None
    for _ in range(20):
        when = [
            draw_clause(column, acts, rng) for column in (rng.sample(columns, 2) if kind == "two" else [kind])
        ]
        wrong = [act for act in acts if holds(when, act)]
        without = [sum(holds([c for c in when if c is not one], act) for act in acts) for one in when]
        if acts and min(len(wrong), min(without) - len(wrong)) >= len(acts) / 10:
            return Planted(card, effect, kind, when, acts, wrong)
    return None


def answers(battle: int, boards: list[dict[int, Row]], frames: list[int], planted: list[Planted]) -> bytes:
    off: dict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    for fault in planted:
        what, by = fault.effect
        for act in (act for act in fault.wrong if act.battle == battle):
            dx, dy, hp = (round((by - 1) * change) for change in act.change)
            shown_on = frames[np.searchsorted(frames, act.tick)]
            off[shown_on, act.on].update({"x": int(by)} if what == "aside" else {"x": dx, "y": dy, "hp": hp})
    return json.dumps(
        {
            tick: [
                row | {n: row[n] + d for n, d in off.get((tick, k), {}).items()}
                for k, row in boards[tick].items()
            ]
            for tick in frames
        }
    ).encode()


def is_found(planted: Planted, fault: Fault) -> bool:
    """Each test has its column, and a threshold within one step or that parts the acts alike."""

    def matches(own: Clause, given: Clause) -> bool:
        others = [clause for clause in planted.when if clause is not own]
        alike = all(holds([given, *others], act) == holds(planted.when, act) for act in planted.acts)
        step = ONE_STEP.get(own.column)
        return alike or bool(step and own.op == given.op and abs(int(own.value) - int(given.value)) <= step)

    return any(
        len(when) == len(planted.when)
        and all(
            any(own.column == given.column and matches(own, given) for given in when) for own in planted.when
        )
        for when in (fault.when, *fault.ties)
    )


class Corpus:
    """The battles of one half, recorded in a project."""

    def __init__(self, root: Path, half: str, battles: int, rng: random.Random) -> None:
        self.root, self.troops, self.project = root, TROOPS[half], api.Project(root)
        self.battles: dict[
            int, tuple[list[dict[int, Row]], list[int]]
        ] = {}  # by seed: boards, and recorded ticks
        self.acts: dict[tuple[str, str], list[Act]] = defaultdict(list)
        root.mkdir(exist_ok=True)
        with Engine("royalesim", self.project.workspace.cache) as engine:
            for seed in range(SEEDS[half], SEEDS[half] + battles):
                script = script_of(seed, self.troops)
                played = engine.play(script, {}, np.arange(TICKS))
                table = played.table.until(played.end or TICKS)
                frames = recorder.kept_frames(len(table.ticks), MISS, rng)
                for name, data in writers.tables(
                    f"b{seed}", script.until(int(frames[-1])), table, frames
                ).items():
                    write_atomic(root / "recordings" / name, data)
                self.battles[seed] = boards_of(table), frames.tolist()
                for what, act in acts_of(seed, self.battles[seed][0]):
                    self.acts[act.situation["card"], what].append(act)

    def faults(self, name: str, engine: str, settings: Row) -> dict[str, Fault]:
        """Each card's first."""
        run = api.diagnose(out=name, project=self.project, engine=engine, settings=settings, jobs=1).run
        return {card: fault for fault in reversed(run.faults) for card in fault.cards}


def played_back(corpus: Corpus, trials: int, columns: list[str], rng: random.Random) -> Iterator[Trial]:
    kinds = cycle([*columns, *["two"] * (len(columns) // 4 + 1), *NO_CONDITION])
    for trial in range(trials):
        planted = []
        for card, effect in zip(
            rng.sample(corpus.troops, len(EFFECTS)), rng.sample(EFFECTS, len(EFFECTS)), strict=True
        ):
            own = (
                own_hits(corpus.acts[card, "damage"]) if effect[0] == "damage" else corpus.acts[card, "step"]
            )
            planted += filter(None, [plant(card, effect, next(kinds), own, columns, rng)])
        for seed, battle in corpus.battles.items():
            write_atomic(corpus.root / "answers" / f"{seed}.json", answers(seed, *battle, planted))
        settings = {"answers": str(corpus.root / "answers"), "cards": [*corpus.troops, BUILDING]}
        faults = corpus.faults(f"trial-{trial}", "benchmarks.playback:Playback", settings)
        yield from ((one, faults.get(one.card)) for one in planted)


def in_royalesim(corpus: Corpus, trials: int, rng: random.Random) -> Iterator[Trial]:
    """Wrong numbers in three cards at a time, with all that follows from them in a real engine."""
    quantities = cycle([*IN_SNAPSHOT, *IN_TABLE])
    for trial in range(trials):
        planted = [
            (card, next(quantities), rng.choice((0.7, 0.8, 1.2))) for card in rng.sample(corpus.troops, 3)
        ]
        faults = corpus.faults(f"numbers-{trial}", "benchmarks.planted:Planted", {"planted": planted})
        for card, quantity, factor in (one for one in planted if one[0] in faults):
            yield Planted(card, (quantity, factor), "a number in royalesim", [], [], []), faults[card]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=list(SEEDS), default="report")
    parser.add_argument("--trials", type=int, default=16)
    parser.add_argument("--battles", type=int, default=12)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the runs")
    args = parser.parse_args()
    rng, planted, right = random.Random(SEEDS[args.half]), Counter[str](), Counter[str]()
    columns = [*TUNED, *(HELD_OUT if args.half == "report" else ())]
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Corpus((args.keep or Path(scratch)).absolute(), args.half, args.battles, rng)
        trials = chain(
            played_back(corpus, args.trials, columns, rng), in_royalesim(corpus, args.trials // 4, rng)
        )
        for one, fault in trials:
            group = "with a condition" if one.when else "with none"
            groups = [group, f"{group}: {one.kind}", f"{group}, in {one.effect[0]}"]
            planted.update(groups)
            if fault and (is_found(one, fault) if one.when else not fault.when):
                right.update(groups)
            else:
                print(
                    f"{one[:4]}, {len(one.wrong)} of {len(one.acts)}:\n    {fault and fault.evidence}",
                    flush=True,
                )
    for group in sorted(planted):
        print(f"{group}: {right[group]} of {planted[group]} right")


if __name__ == "__main__":
    main()
