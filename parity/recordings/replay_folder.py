"""A replay as crforge keeps it: a folder with scenario.json, and often the game's trace of every tick beside it.

With a trace it is a full recording, whose rows name units and no cards. Without one, it has only its end.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct, structs

from parity.model import limits
from parity.model.digests import digest_of
from parity.model.errors import RecordingError
from parity.model.recording import Recording
from parity.model.script import Int32, Play, Script, Side
from parity.model.table import ABSENT, Entity, Table
from parity.recordings import replay_file
from parity.recordings.replay_file import GameReplay, Word, as_outcome, is_replay, read_replay
from parity.storage import stream
from parity.storage.reader import Candidate, Gives, Reader

FORMAT = "crforge-trace"
SCENARIO, REFERENCE, TRACE = "scenario.json", "reference.json", "observations.jsonl"
DELTAS = "observations.delta.jsonl"  # each line as its change from the one before
OWN_RUN = "COMPLETE"  # marks a trace that crforge's own engine played
COLUMNS = ("x", "y", "hp", "max_hp", "shield", "state")


class _Termination(Struct):
    reason: str
    tick: int


class _Reference(Struct):
    termination: _Termination | None = None
    observations: int = 0


class _Entity(Struct, gc=False):
    """A shot or an area has no `row`, and a bomb no hp."""

    id: Int32
    side: int
    x: Int32
    y: Int32
    row: str | None = None
    state: Int32 = ABSENT
    hp: Int32 | None = None
    max_hp: Int32 | None = None
    shield: Int32 | None = None


class _Player(Struct, gc=False):
    elixir: int


class _Line(Struct, gc=False):
    tick: int
    rng: Word
    entities: list[_Entity]
    ended: bool = False
    sides: list[_Player] = []


def _file(folder: Path, name: str) -> Path | None:
    found = stream.files_named(folder, name)
    if len(found) > 1:
        raise RecordingError(f"the folder has both {found[0].name} and {found[1].name}; it needs one")
    return found[0] if found else None


def own_files(folder: Path) -> list[Path]:
    """Those that its battle is read from; none in a folder that holds no replay."""
    found = stream.files_named(folder, SCENARIO, TRACE, DELTAS)
    return found and found + stream.files_named(folder, REFERENCE, OWN_RUN)


def holds_replay(file: Candidate) -> bool:
    return bool(own_files(file.path)) if file.path.is_dir() else is_replay(file)


def _traces(path: Path) -> list[Path]:
    return stream.files_named(path, TRACE, DELTAS) if path.is_dir() else []


def _reference(folder: Path) -> _Reference:
    path = _file(folder, REFERENCE)
    return stream.decode(stream.whole(path), _Reference, REFERENCE) if path else _Reference()


def _replay(path: Path) -> GameReplay:
    if not path.is_dir():
        return read_replay(stream.whole(path))
    scenario, ended = _file(path, SCENARIO), _reference(path).termination
    if scenario is None:
        raise RecordingError(f"the folder has no {SCENARIO}, which holds the plays of its trace")
    replay = read_replay(stream.whole(scenario), ended.tick if ended else None)
    # A run may also end because it has had all the ticks that it was given.
    return replay._replace(end=None) if ended and ended.reason != "battle_stopped" else replay


def anonymous_digest(path: Path) -> str:
    """Names what is read of a replay. From a digest of its bytes an account id could be found, by trying them all."""
    traces = [hashlib.sha256(trace.read_bytes()).hexdigest() for trace in _traces(path)]
    return digest_of(_replay(path), traces, traces and (_reference(path), (path / OWN_RUN).exists()))


def _lines(path: Path) -> tuple[list[_Line], str | None]:
    """Those up to the battle's end, and where the file is cut off, if it is."""
    lines: list[_Line] = []
    rows = 0
    try:
        for number, line in stream.json_lines(path, _Line):
            if line.tick != len(lines):
                raise RecordingError(f"{path.name}, line {number}: tick {len(lines)} is due, not {line.tick}")
            rows += len(line.entities)
            limits.TICKS.check(line.tick)
            limits.PER_FRAME.check(len(line.entities))
            limits.ROWS.check(rows)
            lines.append(line)
            if line.ended:
                break
    except stream.CutOff as error:
        return lines, error.where
    return lines, None


def _table(lines: Sequence[_Line]) -> Table:
    """The characters that have hp. A fallen king stays listed, with none left."""
    numbers: dict[tuple[int, int], int] = {}  # by id and side, since a charmed unit goes on as another
    entities: list[Entity] = []
    rows = []
    for line in lines:
        for e in line.entities:
            if e.hp is None or e.hp <= 0 or e.side not in (0, 1):
                continue
            if not e.row:
                raise RecordingError(f"on tick {line.tick} of the trace, entity {e.id} has hp and no row")
            if (e.id, e.side) not in numbers:
                numbers[e.id, e.side] = len(entities)
                entities.append(Entity(e.side, "", e.row))
            values = (e.x, e.y, e.hp, e.max_hp or ABSENT, ABSENT if e.shield is None else e.shield, e.state)
            rows.append((numbers[e.id, e.side], line.tick, e.id, *values))
    if not rows:
        raise RecordingError("the trace holds no tower or unit")
    entity, frame, *columns = np.array(rows, np.int32).T
    named = dict(zip(("key", *COLUMNS), columns, strict=True))
    return Table.build(np.arange(len(lines)), entities, entity, frame, named).check()


def _was_refused(play: Play, lines: Sequence[_Line]) -> bool:
    """A scripted scenario may hold a command that the game refused. It costs nothing, and puts nothing down."""
    around = lines[max(play.tick - 2, 0) : play.tick + 2]
    if play.tick >= len(lines) or any(len(line.sides) != 2 for line in around):
        return False
    elixir = [line.sides[play.side].elixir for line in around]
    first, last = (_ids(line, play.side) for line in (around[0], around[-1]))
    return elixir == sorted(elixir) and (play.kind == "ability" or last <= first)


def _ids(line: _Line, side: Side) -> set[int]:
    return {entity.id for entity in line.entities if entity.side == side}


def _without_refused(script: Script, lines: Sequence[_Line]) -> Script:
    if len({player.elixir for line in lines for player in line.sides}) < 2:  # it was not recorded
        return script
    plays = [play for play in script.plays if not _was_refused(play, lines)]
    if left_out := len(script.plays) - len(plays):
        script = script.noting(f"commands that the game refused, left out: {left_out}")
    return structs.replace(script, plays=plays)


def _with_random_stream(script: Script, lines: Sequence[_Line]) -> Script:
    """No draw leaves a state of 0, so that stands for a generator that has not been started."""
    before = [None, *(line.rng for line in lines)]
    changed = (line for line, state in zip(lines, before, strict=False) if line.rng not in (state, 0))
    states = [(line.tick, line.rng % 2**32) for line in changed]
    first_draw = next((tick for tick, _ in states if tick), None)
    return structs.replace(script, random_start=None, random_states=states, random_from=first_draw)


def read_trace(folder: Path) -> Recording:
    replay, path = _replay(folder), _file(folder, TRACE)
    if path is None:
        raise RecordingError(f"its trace is in crforge's delta form, which is not read; it needs {TRACE}.zst")
    lines, cut = _lines(path)
    if not lines:
        raise RecordingError("the trace holds no frame" + (f": it is cut off {cut}" if cut else ""))
    script = _with_random_stream(_without_refused(replay.script, lines), lines)
    script = structs.replace(script, source_format=FORMAT, end=lines[-1].tick if lines[-1].ended else None)
    if script.end is None and (cut or len(lines) < _reference(folder).observations):
        script = script.stopped(len(lines), f"the trace is cut off {cut or 'between two lines'}")
    if (folder / OWN_RUN).exists():
        script = structs.replace(script, origin="engine")
    if not replay.states_kings:
        script = structs.replace(script, king_levels=None)
    return Recording(script, _table(lines), towers_levelled=replay.states_kings, names_cards=False)


TRACE_READER = Reader(
    formats=(FORMAT,),
    gives=Gives(),
    claims=lambda folder: bool(_traces(folder.path)),
    read=lambda folder: [read_trace(folder.path)],
)
REPLAY_READER = Reader(
    formats=(replay_file.FORMAT,),
    gives=Gives(frames=False),
    claims=lambda file: holds_replay(file) and not _traces(file.path),
    read=lambda file: [as_outcome(_replay(file.path))],
    recognises=is_replay,
)
