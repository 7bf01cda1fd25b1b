"""One battle as one HTML page, which needs no server and no network.

The page carries its tables as one gzip stream: a line of JSON, then lists of integers in the order that
`templates/battle.js` reads them. Each replay's rows are its unit-ticks, by track and frame.
"""

import base64
import hashlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources
from typing import Any

import jinja2
import numpy as np
from msgspec import structs

from parity.diagnosis.history import COLUMN_NAMES, History
from parity.execution.options import assignment
from parity.hits.deaths import deaths_of
from parity.model import game
from parity.model.digests import compact_json
from parity.model.errors import one_line
from parity.model.findings import EXCUSES, UNKNOWN
from parity.model.privacy import shareable
from parity.model.results import CAUSES, Battle, Run
from parity.model.row_columns import COLUMNS
from parity.model.script import Script
from parity.model.table import ABSENT, Entity, Ints, Mask, Table, picked, run_starts
from parity.model.wording import count_of, population_name
from parity.reports.plays import remarks
from parity.reports.replays import NO_CORRECTED_ROWS, Replay
from parity.scoring.columns import WITHIN_250
from parity.scoring.tracks import targets_as_tracks

MARKER = b'<meta name="generator" content="replay-parity viewer">'

TEMPLATES = resources.files("parity.reports.viewer") / "templates"
SCRIPTS = (
    "battle.js", "elements.js", "entries.js", "shapes.js", "board.js", "graph.js", "lists.js", "inspector.js",
    "address.js", "controls.js",
)  # fmt: skip
BUDGET = 610_000  # bytes of gzip; base64 adds a third, which with the code keeps the page under 900 kB
CONTEXT = 10  # frames each side of a finding that a thinned page keeps
KEPT_MISTAKES = 200  # whose own frames it keeps; an engine far from the game errs on nearly every frame
POSITIONS = ("x", "y")


def render(
    run: Run, free: Replay, corrected: Replay | None, script: Script, outcome: str | None = None
) -> str:
    """`outcome` tells how a recording with no frames ended. Both tables of its replay are then the engine's."""
    run, battle = (
        shareable(structs.replace(run, battles=[], outcome_battles=[], outcomes=[])),
        shareable(free.battle),
    )
    stride, packed = _pack(battle, [free, corrected] if corrected else [free], script, outcome)
    style = _source("viewer.css")
    code = "\n".join(map(_source, SCRIPTS))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["line"] = one_line
    return environment.from_string(_source("viewer.html")).render(
        marker=MARKER.decode(),
        style=style,
        style_hash=_hash(style),
        script=code,
        script_hash=_hash(code),
        packed=base64.b64encode(packed).decode(),
        outcome=outcome,
        stride=stride,
        corrected=corrected,
        unscored=script.tracked is not None or free.pairs.excused > 0,
        count_of=count_of,
        run=run,
        battle=battle,
        recorded_by=population_name(battle.origin, battle.client),
        overrides=[assignment(*item) for item in sorted(run.signature.overrides.items())],
        within=WITHIN_250.show(battle.counts["life"].no_towers),
    )


def _source(name: str) -> str:
    return (TEMPLATES / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    """As a content security policy names an inline script or style."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _pack(
    battle: Battle, replays: Sequence[Replay], script: Script, outcome: str | None
) -> tuple[int, bytes]:
    """The stream, and the stride between frames that fits it in the budget.

    A jostling swarm does not compress much below two bytes a row, so the largest battles lose frames.
    What remains is exact, and the graph and the deaths still come from every frame.
    """
    head = compact_json(_facts(battle, replays, script) | {"outcome": outcome}) + b"\n"
    ticks = replays[-1].pairs.truth.ticks  # the corrected replay may go on where the free one ends
    ticks = ticks[ticks <= replays[-1].until]
    series = [values[: len(ticks)] for replay in replays for values in _series(replay)]
    whole = [np.diff(values, prepend=0) for values in (ticks, *series)]
    stride = 1
    while True:
        shown = _shown(battle, ticks, stride)
        rows = (values for replay in replays for values in _rows(replay.history, shown))
        packed = _gzip(head, [*whole, shown.astype(np.int8), *rows])
        if len(packed) <= BUDGET or stride >= len(shown):
            return stride, packed
        stride = min(max(stride + 1, stride * len(packed) // BUDGET), len(shown))


def _tables(history: History) -> list[tuple[Table, Ints]]:
    """The recording and the engine, each with the track of each of its entities."""
    return [
        (history.truth, np.arange(len(history.truth.entities))),
        (history.engine, history.tracks.of_engine),
    ]


def _name(entity: Entity) -> str:
    """Without the card that put it there, since the page gives each unit's id."""
    return one_line(entity.card if entity.is_tower else entity.unit or entity.card, 60)


def _column_names(table: Table) -> list[str]:
    return [name for name in COLUMNS if name in table.columns]


def _replay_facts(replay: Replay) -> dict[str, Any]:
    history = replay.history
    # A recording seldom gives a unit's size or kind, so its partner's stands in.
    radius = np.zeros(len(history.entities), np.int32)
    building = np.zeros(len(history.entities), bool)
    for table, track_of in _tables(history):
        np.maximum.at(radius, track_of[table.entity], table["radius"])
        building[track_of] |= np.array([e.kind == "building" or e.is_tower for e in table.entities], bool)
    return {
        "until": replay.until,
        "recordedTracks": len(history.truth.entities),
        "columnNames": [_column_names(history.truth), _column_names(history.engine)],
        "tracks": [
            (entity.side, _name(entity), one_line(entity.label, 60), entity.is_tower, square, size)
            for entity, square, size in zip(history.entities, building.tolist(), radius.tolist(), strict=True)
        ],
    }


def _facts(battle: Battle, replays: Sequence[Replay], script: Script) -> dict[str, Any]:
    """All that is not a list of integers."""
    last = replays[-1]
    mistakes = [
        structs.asdict(mistake) | {"parties": last.parties(mistake)} for mistake in battle.mistakes or ()
    ]
    plays = [play for play in battle.plays if play.tick <= last.until]
    return {
        "game": {
            "tickMs": game.TICK_MS,
            "tile": game.TILE,
            "width": game.WIDTH,
            "height": game.HEIGHT,
            "river": game.RIVER,
            "bridges": [x for x, _ in game.TOWER_POINTS[0][1:]],
            "near": game.NEAR,
            "far": game.FAR,
            "absent": ABSENT,
            "states": {str(code): name for code, name in game.STATE_NAMES.items()},
        },
        "meanings": COLUMNS,
        "causes": CAUSES,
        "bits": {name: bit for bit, name in COLUMN_NAMES.items()},
        "excuses": list(EXCUSES),
        "noCorrectedRows": NO_CORRECTED_ROWS.replace("`", ""),
        "replays": list(map(_replay_facts, replays)),
        "deaths": list(_deaths(battle, replays, script)),
        "plays": [
            (p.tick, p.side, one_line(p.card, 60), p.kind, p.x, p.y, "; ".join(remarks(p))) for p in plays
        ],
        "difference": battle.first_difference,
        "divergence": battle.first_divergence,
        "mistakes": None if battle.mistakes is None else mistakes,
        "unknown": UNKNOWN,
        "engineEnd": battle.engine_end,
    }


def _series(replay: Replay) -> Iterator[Ints]:
    """For each frame: the worst and the mean error, the engine's unscored units, then each table's units and tower hp.

    The last two are by side. Towers are in neither the error nor the units. A figure that is not given is `ABSENT`.
    """
    history, unscored = replay.history, replay.pairs.unobserved_rows
    tracks, frames = history.tracks, len(history.ticks)
    tower = np.array([entity.is_tower for entity in history.entities], bool)
    both = (tracks.recorded_rows >= 0) & (tracks.engine_rows >= 0) & ~tower[tracks.track]
    frame, apart = tracks.frame[both], history.apart[both]
    worst = np.zeros(frames, np.int64)
    np.maximum.at(worst, frame, apart)
    yield worst
    total = np.bincount(frame, apart, frames).astype(np.int64)
    yield total // np.maximum(np.bincount(frame, minlength=frames), 1)
    yield np.bincount(history.engine.frame[unscored], minlength=frames)
    for table, rows in ((history.truth, tracks.recorded_rows), (history.engine, tracks.engine_rows)):
        scored = np.zeros(len(table), bool)
        scored[rows[rows >= 0]] = True
        sides = np.array([entity.side for entity in table.entities], np.int8)[table.entity]
        for side in (0, 1):
            towers = (sides == side) & table.is_tower[table.entity]
            yield np.bincount(table.frame[(sides == side) & ~towers & scored], minlength=frames)
            at, hp = table.frame[towers], table["hp"][towers]
            standing = np.bincount(at, np.maximum(hp, 0), frames).astype(np.int64)
            standing[at[hp == ABSENT]] = ABSENT
            yield standing if (hp != ABSENT).any() else np.full(frames, ABSENT, np.int64)


def _deaths(battle: Battle, replays: Sequence[Replay], script: Script) -> Iterator[dict[str, Any]]:
    """Those of the recording, then the free replay's, whose units do not die by its failing or ending the battle."""
    refused = {(row.tick, row.side, row.card) for row in battle.plays if row.refused}
    accepted = [play for play in script.plays if (play.tick, play.side, play.card) not in refused]
    stopped = battle.failure or battle.engine_end is not None
    free = replays[0].history
    last_played = free.engine.seen_ticks[1].max(initial=-1) if stopped else replays[0].until
    sources = ((replays[-1].history, script.plays, replays[-1].until), (free, accepted, last_played))
    for source, (history, plays, last_tick) in enumerate(sources):
        table, track_of = _tables(history)[source]
        names = [f"{_name(history.entities[track])} #{track}" for track in track_of.tolist()]
        hp = table["hp"]
        for death in deaths_of(table, plays, script.arms):
            if death.tick <= last_tick:
                yield {
                    "source": source,
                    "track": int(track_of[death.entity]),
                    "tick": death.tick,
                    "point": [int(table[name][death.row]) for name in POSITIONS],
                    "hp": None if hp[death.row] == ABSENT else int(hp[death.row]),
                    "dealer": None if death.dealer is None else int(track_of[death.dealer]),
                    "verb": death.verb,
                    "how": death.how(names.__getitem__),
                }


def _shown(battle: Battle, ticks: Ints, stride: int) -> Mask:
    """Every stride-th frame, the last, each early mistake's and the one before, and those around the first findings."""
    shown = np.zeros(len(ticks), bool)
    shown[::stride] = shown[-1:] = True
    begins = np.isin(ticks, [mistake.tick for mistake in (battle.mistakes or [])[:KEPT_MISTAKES]])
    shown |= begins | np.append(begins[1:], False)
    findings = [battle.first_difference.tick] if battle.first_difference else []
    if far := battle.first_divergence:
        findings += [far.tick, far.onset]
    for frame in np.searchsorted(ticks, findings).tolist():
        shown[max(frame - CONTEXT, 0) : frame + CONTEXT + 1] = True
    return shown


def _rows(history: History, shown: Mask) -> Iterator[Ints]:
    """The unit-ticks on the shown frames. An engine's value that repeats the recording's is only flagged."""
    tracks = history.tracks
    kept = np.isin(tracks.frame, np.flatnonzero(shown))
    track, frame, recorded_rows, engine_rows = (
        a[kept] for a in (tracks.track, tracks.frame, tracks.recorded_rows, tracks.engine_rows)
    )
    yield np.diff(track, prepend=0)
    yield np.diff((np.cumsum(shown) - 1)[frame], prepend=0)
    yield (recorded_rows >= 0) + 2 * (engine_rows >= 0)
    yield history.differs[kept]
    tick = history.truth.ticks[frame].astype(np.int64)
    recorded: dict[str, Ints] = {}
    for (table, track_of), rows in zip(_tables(history), (recorded_rows, engine_rows), strict=True):
        for name in _column_names(table):
            values = targets_as_tracks(table, track_of) if name == "target" else table[name]
            values, stored = picked(values, rows, ABSENT).astype(np.int64), rows >= 0
            if rows is recorded_rows:
                recorded[name] = values
            elif name in recorded:
                repeats = values == recorded[name]
                yield repeats[stored].astype(np.int8)
                stored &= ~repeats
            steps = np.diff(values[stored], prepend=0)
            yield _surprises(steps, track[stored], tick[stored]) if name in POSITIONS else steps


def _surprises(steps: Ints, track: Ints, tick: Ints) -> Ints:
    """Each step, less what the unit's last speed foretells over the ticks since."""
    gap = np.diff(tick, prepend=0)
    gap[run_starts(track)] = 0
    foretold = np.zeros_like(steps)
    foretold[1:] = np.where(gap[:-1] > 0, steps[:-1] * gap[1:] // np.maximum(gap[:-1], 1), 0)
    return steps - foretold


def _varints(values: Ints) -> bytes:
    """The count, then the values: the sign in the lowest bit, seven bits to a byte, low bits first."""
    signed = np.append(len(values), values).astype(np.int64)
    folded = (signed << 1) ^ (signed >> 63)
    rest = folded[:, None] >> np.arange(0, max(int(folded.max()).bit_length(), 1), 7)
    needed = rest > 0
    needed[:, 0] = True
    return bytes(((rest & 127) | (rest > 127) << 7)[needed].astype(np.uint8))


def _gzip(head: bytes, lists: Iterable[Ints]) -> bytes:
    """Each list is its own block, so that it has its own Huffman code."""
    stream = zlib.compressobj(7, wbits=31, memLevel=9, strategy=zlib.Z_FILTERED)
    blocks = [stream.compress(part) + stream.flush(zlib.Z_BLOCK) for part in (head, *map(_varints, lists))]
    return b"".join(blocks) + stream.flush()
