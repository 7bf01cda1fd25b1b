"""The game's replay file: the decks, the seed and every command, with no frames.

Players' names are never decoded. An account id says which side gave a command, and goes no further.
"""

import re
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct, field, structs

from parity.engines import builtin
from parity.model import game, limits
from parity.model.errors import RecordingError, one_line
from parity.model.outcome import Outcome
from parity.model.recording import Recording
from parity.model.script import WARNING, Form, Int32, Level, Play, Script, Side, Tick
from parity.storage import stream
from parity.storage.reader import Candidate

FORMAT = "replay"
PLAY, PRESS = (153, 124), (189, 178)  # a command's type: from client 16.402 on, and in 14.593
OLD_CLIENT = "14.593"
# Ladder, a friendly, a clan war's duel and battle, and the two ranked modes. Others change the rules or the arena.
STANDARD_MODES = (72000006, 72000007, 72000267, 72000268, 72000450, 72000464)
# Each tower troop's name, and the lowest level of its rarity.
TOWER_TROOPS = {
    159000000: (game.PRINCESS, 1),
    159000001: ("Cannoneer", 6),
    159000002: ("DaggerDuchess", 9),
    159000004: ("ChefTower", 9),
}
OPTIONS = {28000025: (26000105, 26000104)}  # the Spirit Empress is played mounted, or on foot
FORMS: dict[int, Form] = {0: "base", 1: "ev1", 2: "hero"}
END_SCREEN = 80  # ticks for which the game goes on once a battle is decided
TRAILING = 2  # ticks by which a replay's `endTick` follows that
SET_UP_DRAWS = 4  # from the random stream: one for each player's emotes, and one for each shuffle
UNIT = "unit "  # with its id, stands for the card of a press until the builder has worked that out
Word = Annotated[int, Meta(ge=-(2**31), lt=2**32)]  # 32 bits, signed or not


class _Card(Struct):
    id: int = field(name="d")
    level: Annotated[int, Meta(ge=0)] = field(name="l", default=0)  # from 0 within its rarity


class _Deck(Struct):
    cards: list[_Card] = field(name="sp")
    tower_troops: Annotated[list[_Card], Meta(min_length=1)] = field(name="sc")


class _Avatar(Struct):
    low: int = field(name="accountID.lo")
    high: int = field(name="accountID.hi", default=0)
    experience: int | None = field(name="expLevel", default=None)


class _Player(Struct):
    king_level: Level | None = field(name="kt", default=None)


class _Battle(Struct):
    gamemode: int
    deck0: _Deck
    deck1: _Deck
    avatar0: _Avatar
    avatar1: _Avatar
    players: list[_Player] = field(name="hbd", default_factory=list)
    highest_level: int = field(name="lvlcap", default=0)
    lowest_level: int = field(name="cardlvlmin", default=0)


class _Selection(Struct):
    card: int = field(name="os")
    packed: Word = field(name="pd")
    copied: int | None = field(name="fs", default=None)  # by a Mirror


class _Body(Struct):
    run: Tick = field(name="t2")  # the steps done before it runs
    low: int | None = field(name="idLo", default=None)
    high: int = field(name="idHi", default=0)
    x: Int32 | None = field(name="px", default=None)
    y: Int32 | None = field(name="py", default=None)
    selection: _Selection | None = field(name="sel", default=None)
    unit: Int32 | None = field(name="cgid", default=None)


class _Command(Struct):
    type: int = field(name="ct")
    body: _Body = field(name="c")


class _Capture(Struct):
    client_version: str | None = None
    content_version: str | None = None


class _Replay(Struct):
    battle: _Battle
    seed: Word = field(name="rndSeed")
    commands: list[_Command] = field(name="cmd")
    last_tick: Tick | None = field(name="endTick", default=None)
    capture: _Capture = field(default_factory=_Capture)


class GameReplay(NamedTuple):
    script: Script
    end: int | None  # the tick on which the battle was decided
    states_kings: bool


def is_replay(file: Candidate) -> bool:
    """A capture or a fixture may quote the replay that it was made from."""
    if not file.is_json or re.search(rb'"(record|event|format)"\s*:\s*"', file.opening):
        return False
    return bool(re.search(rb'"(rndSeed|deck0|idLo)"\s*:', file.opening))


def read_replay(data: bytes, stopped: int | None = None) -> GameReplay:
    """`stopped` is the game's last tick, where that is known from elsewhere."""
    replay = stream.decode(data, _Replay, "the replay")
    limits.PLAYS.check(len(replay.commands))
    battle, seed = replay.battle, replay.seed % 2**32
    client = replay.capture.content_version or replay.capture.client_version
    if not client and any(command.type == PLAY[1] for command in replay.commands):
        client = OLD_CLIENT
    origin, build = builtin.origin_of(replay.capture.client_version or client)
    (troop0, level0), (troop1, level1) = _tower_troop(battle.deck0), _tower_troop(battle.deck1)
    stated = [_king_level(battle, side) for side in (0, 1)]
    own = (level0, level1, stated[0] or level0, stated[1] or level1)
    held = tuple(_held_level(battle, level) for level in own)
    troop_levels, kings = (held[0], held[1]), (held[2], held[3])
    script = Script(
        source_format=FORMAT,
        origin=origin,
        client=client,
        made_by=build,
        seed=seed,
        random_start=_after_draws(seed, SET_UP_DRAWS),
        tower_levels=troop_levels,
        king_levels=None if kings == troop_levels else kings,
        tower_troops=(troop0, troop1),
    )
    if held != own:
        script = script.noting(
            f"{WARNING}its mode limits levels, and its towers are taken to be held to those"
        )
    if battle.gamemode in STANDARD_MODES:
        script = _with_commands(script, replay)
    else:
        mode = one_line(battle.gamemode, 20)
        script = script.stopped(0, f"its game mode, {mode}, is not known to have the standard rules")
    if stopped is None and replay.last_tick:
        stopped = replay.last_tick - TRAILING
    return GameReplay(script, _decided(stopped), all(stated))


def as_outcome(replay: GameReplay) -> Recording:
    """An outcome follows from all of a battle, so one that cannot be played to its end is refused."""
    script = replay.script
    if script.stop and (replay.end is None or script.stop.tick <= replay.end):
        raise RecordingError(script.stop.reason)
    # A card that is tapped in the battle's last second runs after its end, and the game drops it.
    plays = [play for play in script.plays if replay.end is None or play.tick <= replay.end]
    script = structs.replace(script, plays=plays, stop=None)
    if not replay.states_kings:
        script = script.noting(f"{WARNING}it gives no king's level, so the tower troop's is taken")
    return Recording(script, outcome=Outcome(end=replay.end))


def _decided(stopped: int | None) -> int | None:
    if stopped is None or stopped <= END_SCREEN:
        return None
    tick = stopped - END_SCREEN
    # Some writers leave out the trailing ticks, and very many battles end as regular time does.
    return game.REGULAR_TICKS if 0 < game.REGULAR_TICKS - tick <= TRAILING else tick


def _tower_troop(deck: _Deck) -> tuple[str, int]:
    troop = deck.tower_troops[0]
    if troop.id not in TOWER_TROOPS:
        raise RecordingError(f"the replay has the unknown tower troop {one_line(troop.id, 20)}")
    name, lowest = TOWER_TROOPS[troop.id]
    if lowest + troop.level > game.MAX_LEVEL:
        raise RecordingError(f"the replay has a {name} above level {game.MAX_LEVEL}")
    return name, lowest + troop.level


def _king_level(battle: _Battle, side: int) -> int | None:
    """Client 14.593 took it from the player's experience, of which only the first step is known."""
    if side < len(battle.players) and battle.players[side].king_level:
        return battle.players[side].king_level
    return 1 if (battle.avatar0, battle.avatar1)[side].experience == 1 else None


def _held_level(battle: _Battle, level: int) -> int:
    """A friendly is played at one level. A play states the level that it had, but a tower only its owner's."""
    return min(max(level, battle.lowest_level), battle.highest_level or game.MAX_LEVEL)


def _with_commands(script: Script, replay: _Replay) -> Script:
    """Those of one tick run in the order of the file."""
    battle = replay.battle
    accounts = [(avatar.high, avatar.low) for avatar in (battle.avatar0, battle.avatar1)]
    if accounts[0] == accounts[1]:
        raise RecordingError("both sides have one account id, so its commands name no side")
    plays = []
    for number, command in enumerate(replay.commands):
        body, where = command.body, f"the replay's cmd[{number}]"
        tick = body.run + 1
        if command.type not in (*PLAY, *PRESS):
            script = script.stopped(tick, f"{where} has the unknown type {one_line(command.type, 20)}")
            continue
        if (body.high, body.low) not in accounts:
            raise RecordingError(f"{where} is from the account of neither side")
        side: Side = 0 if (body.high, body.low) == accounts[0] else 1
        if command.type in PLAY:
            plays.append(_play(body, tick, side, (battle.deck0, battle.deck1)[side], where))
        elif body.unit is None:
            raise RecordingError(f"{where} is a press with no cgid")
        else:
            plays.append(Play(tick=tick, side=side, card=f"{UNIT}{body.unit}", x=0, y=0, kind="ability"))
    return structs.replace(script, plays=sorted(plays, key=lambda play: play.tick))


def _play(body: _Body, tick: int, side: Side, deck: _Deck, where: str) -> Play:
    chosen = body.selection
    if chosen is None or body.x is None or body.y is None:
        raise RecordingError(f"{where} is a play that lacks sel, px or py")
    if all(card.id != chosen.card for card in deck.cards):
        raise RecordingError(f"{where} plays a card that is not in side {side}'s deck")
    form, option = _bits(chosen.packed, 0, 4), _bits(chosen.packed, 4, 3)
    level = _bits(chosen.packed, 10, 7) + 1  # of a Mirror, its copy's
    options = (chosen.card, *OPTIONS.get(chosen.card, ()))
    if form not in FORMS or option >= len(options) or level > game.MAX_LEVEL:
        raise RecordingError(f"{where} has a pd with a form, an option or a level that is not known")
    return Play(
        tick=tick,
        side=side,
        card=str(chosen.copied or options[option]),
        x=body.x,
        y=body.y,
        level=level,
        form=FORMS[form],
        kind="mirror" if chosen.copied else "card",
        accepted=True,
    )


def _bits(word: int, lowest: int, count: int) -> int:
    return (word >> lowest) % (1 << count)


def _after_draws(state: int, draws: int) -> int:
    """The client's generator is a xorshift on 32 signed bits, which takes a state of 0 for -1."""
    for _ in range(draws):
        state = state or 2**32 - 1
        state = (state ^ state << 13) % 2**32
        signed = state - 2**32 if state >= 2**31 else state
        state ^= signed >> 17
        state = (state ^ state << 5) % 2**32
    return state
