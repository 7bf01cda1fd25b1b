"""RoyaleGym's traces, in msgpack or JSON: an engine's commands and the frames that followed."""

import bisect
import statistics
from collections import Counter
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from parity.engines.royalesim import entity_rows
from parity.engines.royalesim.worker.naming import CLONE_BIT, HAND, KING
from parity.model import game, limits
from parity.model.errors import RecordingError, one_line
from parity.model.recording import Recording
from parity.model.script import Build, Form, Int32, Level, Play, Script, Side, Tick
from parity.model.table import Table
from parity.storage import stream
from parity.storage.reader import Gives, Reader

FORMAT = "royalegym-trace"
VERSION = 1
EACH_SHUFFLED = 1  # the one shuffle mode that draws from the battle's own generator
MOST_DELAY = 100  # ticks
USUAL_DEPLOY = 19  # ticks of deploy that most units have left on their first frame
Few = Annotated[list[int], Meta(max_length=100)]


class _Card(Struct):
    name: str
    evo_cycle: int | None = None


class _Setup(Struct):
    decks: tuple[list[int], list[int]]
    shuffle: int = 0
    forms: tuple[list[int], list[int]] | None = None
    levels: tuple[list[Level], list[Level]] | None = None


class _Header(Struct):
    version: int
    seed: int
    cards: list[_Card]
    entity_fields: list[str]
    setup: _Setup | None = None
    unit_types: list[str] = []
    build_digest: str = ""
    cards_json_fnv1a64: str = ""
    calibration_overrides: dict[str, str] = {}


class _Command(Struct):
    team: Side
    hand_slot: int
    x: Int32
    y: Int32


class _Step(Struct, array_like=True):
    tick: Tick
    ticks: int
    commands: list[_Command]
    statuses: list[int]
    card_ids: list[int] = []
    landed: list[tuple[Int32, Int32]] = []


class _Frame(Struct, array_like=True):
    tick: int
    entities: msgspec.Raw
    elixir: tuple[int, int]
    crowns: msgspec.Raw
    hands: tuple[Few, Few]
    state_hash: msgspec.Raw = msgspec.Raw()
    spells: msgspec.Raw = msgspec.Raw()
    next_cards: msgspec.Raw = msgspec.Raw()
    projectiles: msgspec.Raw = msgspec.Raw()
    evo: msgspec.Raw = msgspec.Raw()
    abilities: Annotated[list[Annotated[list[Few], Meta(max_length=8)]], Meta(max_length=2)] = []


class _Result(Struct):
    winner: int
    final_tick: int


class _Trace(Struct):
    """Each large part is decoded by itself, within its limits."""

    header: msgspec.Raw
    steps: msgspec.Raw
    frames: msgspec.Raw
    result: _Result | None = None


def _row_type(fields: list[str]) -> Any:
    entity_rows.check_fields(fields)
    types: dict[str, Any] = {**dict.fromkeys(entity_rows.NUMBERS, Int32), "team": Side, "flying": bool}
    types["buffs"] = Annotated[tuple[msgspec.Raw, ...], Meta(max_length=100)]
    named = [(name, types[name]) if name in types else (f"other{k}", Any) for k, name in enumerate(fields)]
    return msgspec.defstruct("Row", named, array_like=True, gc=False)


def _frames(data: bytes, msgpack: bool) -> list[_Frame]:
    """Without those that repeat a tick. Their entities stay undecoded."""
    frames: list[_Frame] = []
    for number, text in enumerate(stream.arrays(data, limits.FRAMES, "the trace's frames", msgpack)):
        frame = stream.decode(text, _Frame, f"frame {number} of the trace", msgpack)
        if frame.tick > (frames[-1].tick if frames else -1):
            frames.append(frame)
    if not frames:
        raise RecordingError("the trace holds no frame")
    limits.TICKS.check(frames[-1].tick)
    return frames


def _boards(frames: list[_Frame], fields: list[str], msgpack: bool) -> list[list[Any]]:
    board_type: Any = list[_row_type(fields)]  # type: ignore[misc]
    boards, row_count = [], 0
    for frame in frames:
        boards.append(stream.decode(bytes(frame.entities), board_type, f"tick {frame.tick}", msgpack))
        limits.PER_FRAME.check(len(boards[-1]))
        row_count += len(boards[-1])
        limits.ROWS.check(row_count)
    return boards


def _table(header: _Header, frames: list[_Frame], boards: list[list[Any]]) -> Table:
    every, counts = [row for board in boards for row in board], np.array(list(map(len, boards)))
    values = {f: map(attrgetter(f), every) for f in entity_rows.NUMBERS if f in header.entity_fields}
    if "buffs" in values:
        values["buffs"] = map(len, values["buffs"])
    numbers = {field: np.fromiter(column, np.int32, len(every)) for field, column in values.items()}
    cards = [card.name for card in header.cards]
    rows = entity_rows.Rows(counts, numbers, np.arange(len(every)), cards, header.unit_types)
    return rows.table(np.array([frame.tick for frame in frames]), {}).check()


def read_trace(data: bytes, msgpack: bool) -> Recording:
    trace = stream.skim(data, _Trace, "the trace", msgpack)
    header = stream.decode(bytes(trace.header), _Header, "the trace's header", msgpack)
    if header.version != VERSION:
        raise RecordingError(f"the trace has version {header.version}; this release reads {VERSION}")
    steps = stream.decode(bytes(trace.steps), list[_Step], "the trace's steps", msgpack)
    frames = _frames(bytes(trace.frames), msgpack)
    boards = _boards(frames, header.entity_fields, msgpack)
    table = _table(header, frames, boards)
    towers = {(r.team, r.x // game.SUBTILES, r.y // game.SUBTILES): r for r in boards[0] if r.kind >= KING}
    a, b = (getattr(towers.get((s, *game.TOWER_POINTS[s][0])), "level", game.DEFAULT_LEVEL) for s in (0, 1))
    build = Build("royalesim", digest=header.build_digest, card_table=header.cards_json_fnv1a64 or None)
    script = Script(
        source_format=FORMAT,
        origin="engine",
        client="royalesim" if header.build_digest else "royalegym",
        made_by=build if header.build_digest else None,
        settings={k: stream.decode(v.encode(), object, k) for k, v in header.calibration_overrides.items()},
        seed=header.seed % 2**64,
        tower_levels=(a, b),
        towers=entity_rows.starting_towers({place: (row.hp, row.max_hp) for place, row in towers.items()}),
        end=trace.result.final_tick if trace.result and trace.result.winner >= 0 else None,
    )
    if header.setup is None or frames[0].tick or len(towers) < len(boards[0]):
        return Recording(script.stopped(0, "the trace begins after its battle began"), table)
    try:
        plays = _plays(steps, header.cards, header.setup, frames, boards, (a, b))
    except IndexError as error:
        raise RecordingError(
            f"a step of the trace names a card or slot that is not there: {one_line(error)}"
        ) from error
    decks = header.setup.decks
    shuffled = (len(decks[0]), len(decks[1])) if header.setup.shuffle == EACH_SHUFFLED else None
    return Recording(msgspec.structs.replace(script, plays=plays, shuffled=shuffled), table)


def _delay(
    side: int, steps: list[_Step], frames: list[_Frame], boards: list[list[Any]]
) -> tuple[int, set[int]]:
    """The ticks that a side's commands wait, which no header states, and the frames on which its elixir falls.

    A command is paid for as it runs. Where frames are sparse, the new units' deploy timers settle a tie.
    """
    ticks = [frame.tick for frame in frames]
    paid = {k for k in range(1, len(frames)) if frames[k].elixir[side] < frames[k - 1].elixir[side]}
    born = {
        frames[k].tick + row.deploy_ticks - USUAL_DEPLOY
        for k in paid
        for row in boards[k]
        if row.team == side and row.deploy_ticks
    }
    accepted = [
        step.tick + 1
        for step in steps
        for command, status in zip(step.commands, step.statuses, strict=False)
        if command.team == side and not status
    ]
    limits.PLAYS.check(len(accepted))

    def fit(delay: int) -> tuple[int, int]:
        due = [tick + delay for tick in accepted]
        return sum(bisect.bisect_left(ticks, tick) in paid for tick in due), sum(tick in born for tick in due)

    return max(range(MOST_DELAY + 1), key=fit), paid


def _usual_levels(boards: list[list[Any]], tower_levels: tuple[int, int]) -> list[int]:
    """Each side's commonest level, among those that its cards first show. Failing that, its towers'."""
    shown: list[dict[int, int]] = [{}, {}]
    for row in (row for board in boards[:: game.MAX_FRAME_GAP] for row in board):
        if hasattr(row, "level") and row.card_id >= 0 and not getattr(row, "status_flags", 0) & CLONE_BIT:
            shown[row.team].setdefault(row.card_id, row.level)
    return [statistics.mode(shown[side].values() or [tower_levels[side]]) for side in (0, 1)]


def _plays(
    steps: list[_Step],
    cards: list[_Card],
    setup: _Setup,
    frames: list[_Frame],
    boards: list[list[Any]],
    tower_levels: tuple[int, int],
) -> list[Play]:
    ticks = [frame.tick for frame in frames]
    usual = _usual_levels(boards, tower_levels)
    plays: list[Play] = []
    played: Counter[tuple[int, int]] = Counter()
    delays = [_delay(side, steps, frames, boards) for side in (0, 1)]
    for step in steps:
        before = frames[max(bisect.bisect_right(ticks, step.tick) - 1, 0)]
        # The engine carries out one step's commands by side, whatever their order.
        for k, command in sorted(enumerate(step.commands), key=lambda pair: pair[1].team):
            side = command.team
            delay, paid = delays[side]
            tick = step.tick + 1 + delay
            # A delayed command is judged again when it is due, and may be dropped.
            if step.statuses[k] or (delay and bisect.bisect_left(ticks, tick) not in paid):
                continue
            limits.PLAYS.check(len(plays) + 1)
            x, y = (
                value // game.SUBTILES
                for value in (step.landed[k] if step.landed else (command.x, command.y))
            )
            if command.hand_slot >= HAND:
                name = cards[before.abilities[side][command.hand_slot - HAND][3]].name
                plays.append(Play(tick=tick, side=side, card=name, x=0, y=0, kind="ability"))
                continue
            number = step.card_ids[k] if step.card_ids else before.hands[side][command.hand_slot]
            card = cards[number]
            place = setup.decks[side].index(number) if number in setup.decks[side] else len(setup.decks[side])
            mark = setup.forms[side][place] if setup.forms and setup.forms[side] else 0
            played[side, number] += 1
            evolved = mark == 1 and played[side, number] % (abs(card.evo_cycle or 2) + 1) == 0
            form: Form = "hero" if mark == 2 else "ev1" if evolved else "base"
            level = setup.levels[side][place] if setup.levels and setup.levels[side] else usual[side]
            laid = bool(step.landed) and not delay  # a delayed command's `landed` is only its tap
            plays.append(
                Play(tick=tick, side=side, card=card.name, x=x, y=y, level=level, form=form, laid=laid)
            )
    return sorted(plays, key=lambda play: play.tick)


READER = Reader(
    formats=(FORMAT,),
    gives=Gives(),
    claims=lambda file: file.stated_format == FORMAT,
    read=lambda file: [read_trace(file.data, file.is_msgpack)],
    recognises=lambda file: file.mentions(FORMAT),
)
