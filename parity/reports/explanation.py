"""The story of where a battle went wrong, as text."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from tabulate import tabulate

from parity.diagnosis.history import COLUMN_NAMES, History, Moment
from parity.diagnosis.scene import ENGINE, RECORDED
from parity.execution.options import assignment
from parity.execution.saved import SavedRun
from parity.model import game
from parity.model.errors import one_line
from parity.model.results import Battle, Breakdown, Difference, Divergence, Episode, Link, PlayRow, Run
from parity.model.row_columns import later_scored
from parity.model.table import ABSENT
from parity.model.wording import count_of, population_name
from parity.recordings import sources
from parity.scoring.metrics import judge
from parity.scoring.tracks import Tracks

BEFORE, AFTER = 3, 5  # frames shown around a start
EPISODES = 12


class WindowRow(Struct):
    tick: int
    recorded: dict[str, int | str | None] | None
    engine: dict[str, int | str | None] | None
    differs: list[str]


class UnitWindow(Struct):
    unit: str
    side: int
    rows: list[WindowRow]


class Explanation(Struct):
    battle: str
    recorded_by: str
    engine: str
    engine_build: str
    until: int | None
    first_difference: Difference | None
    first_divergence: Divergence | None
    windows: list[UnitWindow]
    plays: list[PlayRow]
    episodes: list[Episode]
    reproduce: str
    failure: Breakdown | None = None


def command_line(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _reproduce(run: Run, battle: Battle, root: Path) -> str:
    paths = [battle.source, *battle.seats]
    words = ["parity", "run", *(f"./{path}" if path.startswith("-") else path for path in paths)]
    # Naming the battle marks the run as filtered, so it cannot become the current report.
    found = sources.find(root / path for path in paths if (root / path).exists())
    words += [word for source in found for word in ("--battle", source.name)]
    words += ["--engine", run.engine_spec]
    words += [word for item in run.signature.overrides.items() for word in ("--set", assignment(*item))]
    return command_line(words + ["--pairing", run.pairing] * (run.pairing != "tick"))


def _cells(history: History, moment: Moment, source: int) -> dict[str, int | str | None] | None:
    if (body := moment.on(source)) is None:
        return None
    values = body._asdict() | {
        name: history.value(moment, source, name) for name in later_scored(history.truth.columns)
    }
    cells: dict[str, int | str | None] = {k: None if v == ABSENT else v for k, v in values.items()}
    return cells | {"target": None if body.target == ABSENT else history.label(body.target)}


def _window(history: History, link: Link) -> UnitWindow:
    at = history.ticks.index(link.tick)
    rows = []
    for frame in range(max(at - BEFORE, 0), min(at + AFTER + 1, len(history.ticks))):
        if (moment := history.board(frame).get(link.track)) and moment.frame == frame:
            differs = [name for bit, name in COLUMN_NAMES.items() if moment.differs & bit]
            rows.append(
                WindowRow(
                    history.ticks[frame],
                    _cells(history, moment, RECORDED),
                    _cells(history, moment, ENGINE),
                    differs,
                )
            )
    return UnitWindow(link.unit, link.side, rows)


def explain(saved: SavedRun, battle: Battle, root: Path = Path()) -> Explanation:
    """`root` is the project's folder, from which the run names its recordings."""
    life = saved.pairs(battle).life
    history = History(judge(life, battle.engine_end), Tracks.of(life))
    first, far = battle.first_difference, battle.first_divergence
    starts = {
        (link.tick, link.track): link for link in ([first] if first else []) + (far.chain[:1] if far else [])
    }
    horizon = far.chain[0].tick if far else first.tick if first else -1
    return Explanation(
        battle=battle.name,
        recorded_by=population_name(battle.origin, battle.client),
        engine=saved.run.signature.engine,
        engine_build=saved.run.signature.engine_build,
        until=battle.until,
        first_difference=first,
        first_divergence=far,
        windows=[_window(history, link) for link in starts.values()],
        plays=[play for play in battle.plays if play.tick <= horizon],
        episodes=battle.episodes,
        reproduce=_reproduce(saved.run, battle, root),
        failure=battle.failure,
    )


def play_remarks(play: PlayRow) -> str:
    remarks = [
        play.refused and f"REFUSED by the engine: {play.refused}",
        play.moved and f"moved by the engine to {play.moved}",
        play.would_refuse and f"laid as recorded, but the engine would refuse it: {play.would_refuse}",
        play.would_move and f"laid as recorded, but the engine would move it to {play.would_move}",
        play.uncertain and f"uncertain: {play.uncertain}",
    ]
    return "; ".join(str(remark) for remark in remarks if remark)


def _side_by_side(window: UnitWindow) -> str:
    later = later_scored({name for row in window.rows for name in row.recorded or row.engine or ()})

    def cells(row: dict[str, int | str | None] | None) -> list[str]:
        if row is None:
            return ["absent", *[""] * (4 + len(later))]
        values = [
            f"{row['x']}, {row['y']}",
            *(row[name] for name in ("hp", "target", "path_n", "state", *later)),
        ]
        return ["n/a" if value is None else one_line(value, 28) for value in values]

    rows = []
    for row in window.rows:
        effects = [
            f"{n} {row.engine[n]}" for n in ("stun", "knockback", "buffs") if row.engine and row.engine[n]
        ]
        rows.append(
            [
                str(row.tick),
                *cells(row.recorded),
                "|",
                *cells(row.engine),
                ", ".join(effects),
                ", ".join(row.differs),
            ]
        )
    columns = ["hp", "target", "path", "state", *later]
    return tabulate(
        rows, ["tick", "recorded", *columns, "|", "engine", *columns, "", "differs"], disable_numparse=True
    )


def _lines(story: Explanation) -> Iterator[str]:
    first, far = story.first_difference, story.first_divergence
    if story.failure:
        yield f"The engine fails on tick {story.failure.tick}, and gives no more frames: {story.failure.reason}"
        yield ""
    if first is None:
        yield f"No difference: every recorded column agrees up to tick {story.until}."
        return
    yield (
        f"First difference: tick {first.tick} ({game.clock(first.tick)}), "
        f"side {first.side}'s {first.unit}, {first.column}: {first.detail}"
    )
    yield f"  Cause: {first.cause}. {first.evidence}."
    yield ""
    if far is None:
        yield "It never diverges: nothing goes beyond 1,000, or is on one side only for three frames."
        return
    yield (
        f"First divergence: tick {far.tick} ({game.clock(far.tick)}), "
        f"side {far.side}'s {far.unit}; beyond 250 or one-sided from tick {far.onset}"
    )
    yield f"  Cause: {far.cause}. {far.evidence}."
    for k, link in enumerate(far.chain):
        how = f"it {link.through} " if k else ""
        yield f"  {k + 1}. tick {link.tick}: {how}side {link.side}'s {link.unit}; {link.column}: {link.detail}"


def render(story: Explanation) -> str:
    parts = [
        one_line(
            f"{story.battle}. {story.recorded_by}. Played on {story.engine}, build {story.engine_build}."
        )
    ]
    parts.append("\n".join(" " * (len(line) - len(line.lstrip())) + one_line(line) for line in _lines(story)))
    parts += [
        f"Side {w.side}'s {one_line(w.unit)}, where it begins to differ:\n{_side_by_side(w)}"
        for w in story.windows
    ]
    if story.plays:
        rows = [
            [
                p.tick,
                p.side,
                one_line(p.card, 40),
                "ability" if p.kind == "ability" else f"{p.x}, {p.y}",
                one_line(play_remarks(p)),
            ]
            for p in story.plays
        ]
        parts.append(
            "Plays up to then:\n"
            + tabulate(rows, ["tick", "side", "card", "point", ""], disable_numparse=True)
        )
    if story.episodes:
        costliest = sorted(story.episodes, key=lambda episode: -episode.lost)[:EPISODES]
        rows = [
            [e.start, e.end, "yes" if e.healed else "no", e.cause, one_line(e.card, 40), e.lost]
            for e in story.episodes
            if e in costliest
        ]
        title = count_of(len(story.episodes), "episode") + f", of which the {EPISODES} costliest" * (
            len(story.episodes) > EPISODES
        )
        parts.append(
            f"{title}:\n"
            + tabulate(
                rows,
                ["start", "end", "healed", "cause", "began on", "unit-ticks lost"],
                disable_numparse=True,
            )
        )
    parts.append(f"Reproduce with:\n  {story.reproduce}")
    return "\n\n".join(parts)
