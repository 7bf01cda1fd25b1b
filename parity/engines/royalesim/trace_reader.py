"""RoyaleGym's traces, in msgpack or JSON: an engine's commands and the frames that followed."""

import bisect
from collections import Counter
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from parity.engines.royalesim import entity_rows
from parity.engines.royalesim.worker.naming import CLONE_BIT
from parity.model import game, limits
from parity.model.errors import RecordingError, one_line
from parity.model.recording import Recording
from parity.model.script import Build, Form, Int32, Level, Play, Script, Side, Tick, Tower
from parity.model.table import Ints
from parity.storage import stream
from parity.storage.reader import Gives, Reader

FORMAT = "royalegym-trace"
VERSION = 1
HAND = 4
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


class _Parts(Struct):
    header: msgspec.Raw
    steps: msgspec.Raw
    frames: msgspec.Raw
    result: _Result | None = None


class _Trace(Struct):
    header: _Header
    steps: list[_Step]
    result: _Result | None


def _row_type(fields: list[str]) -> Any:
    entity_rows.check_fields(fields)
    types: dict[str, Any] = {**dict.fromkeys(entity_rows.NUMBERS, Int32), "team": Side, "flying": bool}
    types["buffs"] = Annotated[tuple[msgspec.Raw, ...], Meta(max_length=100)]
    named = [(name, types[name]) if name in types else (f"other{k}", Any) for k, name in enumerate(fields)]
    return msgspec.defstruct("Row", named, array_like=True, gc=False)


def _numbers(rows: list[Any], fields: list[str]) -> dict[str, Ints]:
    values = {field: map(attrgetter(field), rows) for field in entity_rows.NUMBERS if field in fields}
    if "buffs" in values:
        values["buffs"] = map(len, values["buffs"])
    return {field: np.fromiter(column, np.int32, len(rows)) for field, column in values.items()}


def read_trace(data: bytes, msgpack: bool) -> Recording:
    parts = stream.skim(data, _Parts, "the trace", msgpack)
    header = stream.decode(bytes(parts.header), _Header, "the trace's header", msgpack)
    if header.version != VERSION:
        raise RecordingError(f"the trace has version {header.version}; this release reads {VERSION}")
    trace = _Trace(
        header, stream.decode(bytes(parts.steps), list[_Step], "the trace's steps", msgpack), parts.result
    )
    frames: list[_Frame] = []
    for number, text in enumerate(
        stream.arrays(bytes(parts.frames), limits.FRAMES, "the trace's frames", msgpack)
    ):
        frame = stream.decode(text, _Frame, f"frame {number} of the trace", msgpack)
        if frame.tick > (frames[-1].tick if frames else -1):
            frames.append(frame)
    if not frames:
        raise RecordingError("the trace holds no frame")
    limits.TICKS.check(frames[-1].tick)
    board_type: Any = list[_row_type(header.entity_fields)]  # type: ignore[misc]
    boards, row_count = [], 0
    for frame in frames:
        boards.append(stream.decode(bytes(frame.entities), board_type, f"tick {frame.tick}", msgpack))
        limits.PER_FRAME.check(len(boards[-1]))
        row_count += len(boards[-1])
        limits.ROWS.check(row_count)
    counts, every = np.array(list(map(len, boards))), [row for board in boards for row in board]
    cards = [card.name for card in header.cards]
    rows = entity_rows.Rows(
        counts, _numbers(every, header.entity_fields), np.arange(len(every)), cards, header.unit_types
    )
    table = rows.table(np.array([frame.tick for frame in frames]), {}).check()
    towers = {(r.team, r.x // game.SUBTILES, r.y // game.SUBTILES): r for r in boards[0] if r.kind >= 2}
    a, b = (getattr(towers.get((s, *game.TOWER_POINTS[s][0])), "level", game.DEFAULT_LEVEL) for s in (0, 1))
    ended = trace.result is not None and trace.result.winner >= 0
    script = Script(
        source_format=FORMAT,
        origin="engine",
        client="royalesim" if header.build_digest else "royalegym",
        made_by=Build("royalesim", digest=header.build_digest, card_table=header.cards_json_fnv1a64 or None)
        if header.build_digest
        else None,
        settings={k: stream.decode(v.encode(), object, k) for k, v in header.calibration_overrides.items()},
        seed=header.seed % 2**64,
        tower_levels=(a, b),
        towers=[
            Tower(side, x, y, towers[side, x, y].hp if (side, x, y) in towers else 0)
            for side in (0, 1)
            for x, y in game.TOWER_POINTS[side]
            if (side, x, y) not in towers or towers[side, x, y].hp != towers[side, x, y].max_hp
        ],
        end=trace.result.final_tick if trace.result and ended else None,
    )
    if header.setup is None or frames[0].tick or len(towers) < len(boards[0]):
        return Recording(script.stopped(0, "the trace begins after its battle began"), table)
    try:
        plays = _plays(trace, header.setup, frames, boards, (a, b))
    except IndexError as error:
        raise RecordingError(
            f"a step of the trace names a card or slot that is not there: {one_line(error)}"
        ) from error
    decks = header.setup.decks
    shuffled = (len(decks[0]), len(decks[1])) if header.setup.shuffle == EACH_SHUFFLED else None
    return Recording(msgspec.structs.replace(script, plays=plays, shuffled=shuffled), table)


def _delay(side: int, trace: _Trace, frames: list[_Frame], boards: list[list[Any]]) -> tuple[int, set[int]]:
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
        for step in trace.steps
        for command, status in zip(step.commands, step.statuses, strict=False)
        if command.team == side and not status
    ]
    limits.PLAYS.check(len(accepted))

    def fit(delay: int) -> tuple[int, int]:
        due = [tick + delay for tick in accepted]
        return sum(bisect.bisect_left(ticks, tick) in paid for tick in due), sum(tick in born for tick in due)

    return max(range(MOST_DELAY + 1), key=fit), paid


def _plays(
    trace: _Trace, setup: _Setup, frames: list[_Frame], boards: list[list[Any]], tower_levels: tuple[int, int]
) -> list[Play]:
    ticks = [frame.tick for frame in frames]
    lowest: dict[tuple[int, int], int] = {}  # the level of each side's card, from its units
    for board in boards[:: game.MAX_FRAME_GAP]:
        for row in board:
            if hasattr(row, "level") and not getattr(row, "status_flags", 0) & CLONE_BIT:
                lowest.setdefault((row.team, row.card_id), row.level)
    usual = [Counter(n for (team, card), n in lowest.items() if team == s and card >= 0) for s in (0, 1)]
    plays: list[Play] = []
    played: Counter[tuple[int, int]] = Counter()
    delays = [_delay(side, trace, frames, boards) for side in (0, 1)]
    for step in trace.steps:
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
                name = trace.header.cards[before.abilities[side][command.hand_slot - HAND][3]].name
                plays.append(Play(tick=tick, side=side, card=name, x=0, y=0, kind="ability"))
                continue
            number = step.card_ids[k] if step.card_ids else before.hands[side][command.hand_slot]
            card = trace.header.cards[number]
            place = setup.decks[side].index(number) if number in setup.decks[side] else len(setup.decks[side])
            mark = setup.forms[side][place] if setup.forms and setup.forms[side] else 0
            played[side, number] += 1
            evolved = mark == 1 and played[side, number] % (abs(card.evo_cycle or 2) + 1) == 0
            form: Form = "hero" if mark == 2 else "ev1" if evolved else "base"
            if setup.levels and setup.levels[side]:
                level = setup.levels[side][place]
            else:
                level = usual[side].most_common(1)[0][0] if usual[side] else tower_levels[side]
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
