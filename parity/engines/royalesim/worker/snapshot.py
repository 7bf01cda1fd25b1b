"""Edits royalesim's snapshots, for what its ordinary calls cannot do.

`Battle.save()` gives JSON whose fields are not documented, so no other module names one, and each
build is probed before any edit is relied on. Positions here are in subtiles.
"""

import contextlib
import functools
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .build import ROW_CELLS, SUBTILES, TOWER_ORDER, Json, Point, sim
from .naming import HAND

UnitKey = tuple[int, int]  # a uid, and the full hp, since what changes side takes a uid that another may have

FORMATS = (20,)  # those whose fields have the meanings that this module gives them
REBUILT = re.compile(r"rebuilt (0x[0-9a-f]+)")
CALIBRATION, AFTER_CALIBRATION = b',"calib":', b',"path_model":'
TEAMS = ("Blue", "Red")
SETTINGS = ("cards_fingerprint", "path_model", "push_model", "footprint_model", "tower_sight_reading")
TIMER_FIELDS, ROUTE_FIELDS = (
    {"attack_ms", "attack_load_ms", "attack_phase"},
    {"route", "route_goal", "seg_dir"},
)
DIRECTIONS = {"heading": "facing", "segment": "seg_dir"}  # the field of each in a correction
LEFT_LANE, RIGHT_LANE = 1, 2
GAME_PATHS = (3, "Client16402")  # the path model and search
CELL = 500 * SUBTILES
TICK_MS = 50


class Support(NamedTuple):
    """What a build's snapshots allow."""

    problem: str | None  # why they cannot be edited at all
    random_stream: bool = False


class TowerStats(NamedTuple):
    level: int
    hp: int
    damage: int


# The hash that a state had after an edit, by its hash before and a checksum of the edited units. Each is only a guess.
edit_hashes: dict[str, int] = {}
MOST_HASHES = 8192  # more than the edits of a battle


class Snapshot:
    def __init__(self, source: Any) -> None:
        """Of a battle, or of what its `save` gave."""
        data = source if isinstance(source, bytes) else source.save()
        # The settings are half of the text, and are seldom read.
        start, end = data.index(CALIBRATION) + len(CALIBRATION), data.rindex(AFTER_CALIBRATION)
        self._calibration = data[start:end].decode()
        self._state: Json = json.loads(data[: start - len(CALIBRATION)] + data[end:])
        self._units: Json = self._state["ents"]

    def load_into(self, battle: Any) -> None:
        """`load` checks the state's hash, and its refusal names the right one.

        A search makes the same edit hundreds of times, so the hash that it had before is tried first.
        The rest is written as JSON once for both tries, since that takes a third as long as a load.
        """
        units = json.dumps(self._units)
        rest = json.dumps({k: v for k, v in self._state.items() if k not in ("ents", "state_hash")})
        before: int = self._state["state_hash"]
        edit = f"{before} {zlib.crc32(units.encode())}"

        def load(state_hash: int) -> None:
            battle.load(
                f'{rest[:-1]},"calib":{self._calibration},"ents":{units},"state_hash":{state_hash}}}'.encode()
            )

        try:
            load(edit_hashes.get(edit, before))
        except ValueError as error:
            rebuilt = REBUILT.search(str(error))
            if not rebuilt:
                raise
            if len(edit_hashes) >= MOST_HASHES:
                edit_hashes.clear()
            edit_hashes[edit] = int(rebuilt[1], 16)
            load(edit_hashes[edit])

    @property
    def settings(self) -> Json:
        """Every field that follows from the settings, in one flat dict."""
        return {**json.loads(self._calibration), **{f"/{name}": self._state[name] for name in SETTINGS}}

    @settings.setter
    def settings(self, fields: Json) -> None:
        self._calibration = json.dumps({name: value for name, value in fields.items() if name[0] != "/"})
        self._state.update({name: fields[f"/{name}"] for name in SETTINGS})

    # Towers. Number 0 is a side's king.

    def _tower(self, side: int, number: int) -> int:
        return int(self._state["towers"][side][number]["index"])

    def tower_stats(self, side: int, number: int) -> TowerStats:
        slot = self._tower(side, number)
        return TowerStats(*(self._units[name][slot] for name in ("level", "max_hp", "damage")))

    def set_tower(self, side: int, number: int, stats: TowerStats, hp: int) -> None:
        slot = self._tower(side, number)
        for name, value in zip(("level", "max_hp", "damage", "hp"), (*stats, hp), strict=True):
            self._units[name][slot] = value

    def set_tower_record(self, side: int, number: int, record: int) -> None:
        slot = self._tower(side, number)
        self._units["card"][slot] = self._units["source"][slot] = record

    # Units. A uid is twice a unit's number within its side, and its side.

    @functools.cached_property
    def _slots(self) -> dict[UnitKey, int]:
        units = zip(*(self._units[name] for name in ("alive", "team_seq", "team", "max_hp")), strict=True)
        return {
            (2 * number + TEAMS.index(team), full): slot
            for slot, (alive, number, team, full) in enumerate(units)
            if alive
        }

    @property
    def settable(self) -> list[str]:
        """Under the engine's other models, its timers and routes do not mean what the game's do."""
        settings, fields = self.settings, self._units.keys()
        timers = settings.get("attack_cycle") == "ProgressCredit" and fields >= TIMER_FIELDS
        routes = (
            settings["/path_model"],
            settings.get("path_search"),
        ) == GAME_PATHS and fields >= ROUTE_FIELDS
        steering = routes and fields >= {"avoid_offset", *DIRECTIONS.values()}
        taken = {"timers": timers, "nodes": routes, "steering": steering, "removal": "free" in fields}
        return [name for name in taken if taken[name]]

    def correct(self, key: UnitKey, change: Json) -> None:
        units, slot = self._units, self._slots[key]
        if change.get("remove"):
            units["alive"][slot], units["target"][slot], units["route"][slot] = False, None, []
            units["free"].append(slot)
            return
        if "hp" in change:
            self._align_decay(slot, change["hp"] - units["hp"][slot])
        if units["kind"][slot] == "KingTower":
            self._align_waking(slot, change)
        for name in change.keys() & {"hp", "shield"}:
            units[name][slot] = change[name]
        if "attack_progress" in change:
            units["attack_ms"][slot], units["attack_load_ms"][slot] = (
                change["attack_progress"],
                change["attack_load"],
            )
            if bool(change["attack_progress"]) == (units["attack_phase"][slot] == "Idle"):
                units["attack_phase"][slot] = "Windup" if change["attack_progress"] else "Idle"
        if "nodes" in change:
            self._reroute(slot, [divmod(node, ROW_CELLS) for node in reversed(change["nodes"])])
        if "goes_left" in change and "spawn_lane" in units and units["spawn_lane"][slot]:  # else it has none
            units["spawn_lane"][slot] = LEFT_LANE if change["goes_left"] else RIGHT_LANE
        if "contact" in change:
            units["avoid_offset"][slot] = change["contact"]
        for name in change.keys() & DIRECTIONS:
            units[DIRECTIONS[name]][slot] = dict(zip("xy", change[name], strict=True))
        if "target" in change:
            aim = self._slots.get(change["target"])
            units["target"][slot] = (
                None if aim is None else {"index": aim, "generation": units["generation"][aim]}
            )

    def _align_decay(self, slot: int, gain: int) -> None:
        """A lifetime drains in hundredths of an hp. One that is off by 1 has just lost a whole one, or is about to."""
        hundredths = self._state.get("lifetime_acc", ())
        if abs(gain) == 1 and slot < len(hundredths):
            hundredths[slot] = 99 if gain > 0 else 0

    def _align_waking(self, slot: int, change: Json) -> None:
        """A king begins to wake when it is first hurt or loses a princess tower, and is awake once it has a target."""
        side, state = TEAMS.index(self._units["team"][slot]), self._state
        waking, hp = state["king_wake_ms"], change.get("hp")
        if hp == self._units["max_hp"][slot] and not any(state["towers_down"][side]):
            waking[side], state["king_active"][side] = None, False
        elif hp is not None and hp < self._units["hp"][slot] and waking[side] is None:
            waking[side] = 0
        if change.get("target"):
            waking[side], state["king_active"][side] = waking[side] or 0, True

    def _reroute(self, slot: int, cells: Sequence[Point]) -> None:
        """The cells are rows and columns, with the goal first. A heading of zero is taken anew on the next step."""
        units = self._units
        route = [{"x": column * CELL + CELL // 2, "y": row * CELL + CELL // 2} for row, column in cells]
        if route[-1:] != units["route"][slot][-1:]:
            units["seg_dir"][slot] = {"x": 0, "y": 0}
        units["route"][slot] = route
        units["route_goal"][slot] = {"x": cells[0][1], "y": cells[0][0]} if cells else None

    # Random numbers.

    @property
    def client_generator(self) -> int | None:
        return self._state.get("client_rng")

    @client_generator.setter
    def client_generator(self, state: int) -> None:
        self._state["client_rng"] = state

    def take_generator(self, other: "Snapshot") -> None:
        """The engine's own generator, which the seed starts."""
        self._state["rng"] = other._state["rng"]

    # Hands. A record is the snapshot's number for a card, which is not its catalogue id.

    def first_in_hand(self) -> int:
        return int(self._state["players"][0]["hand"][0])

    def deal(self, side: int, card: str, record: int, level: int, evolved: bool) -> int:
        """Makes the side's next play of a card possible, at a level and in a form. Gives its slot."""
        player, deck, levels = (self._state[name][side] for name in ("players", "decks", "deck_levels"))
        if record not in player["hand"]:
            player["hand"][0] = record
        if card not in deck:
            deck.append(card)
            levels.append(level)
        levels[:] = [level if name == card else old for name, old in zip(deck, levels, strict=True)]
        for counter in player["evo"]:
            if counter["card"] == record:
                counter["plays"] = counter["cycles"] if evolved else 0
        return int(player["hand"].index(record))

    # Plays that are made but not yet on the board.

    def enqueue(self, side: int, record: int, source: int, level: int, place: Point, deploy: int) -> None:
        """A unit that stands on the next tick. A level that its record lacks would abort the engine."""
        entry = {"team": TEAMS[side], "card": record, "source": source, "level": level, "owner": None}
        # The tick on which it is made already counts towards its deploy time.
        entry |= {"pos": {"x": place[0], "y": place[1]}, "deploy_ms": deploy and (deploy + 1) * TICK_MS}
        self._state["spawn_queue"].append(entry)

    def move_formation(
        self, side: int, laid: Sequence[Point], wanted: Sequence[Point], centre: Point
    ) -> bool:
        """Moves the latest play's members from their points to others. False if they are not in the queue."""
        queue = self._state["spawn_queue"]
        points = [(entry["pos"]["x"], entry["pos"]["y"]) for entry in queue]
        starts = [
            k
            for k in range(len(queue))
            if points[k : k + len(laid)] == list(laid) and queue[k]["team"] == TEAMS[side]
        ]
        if not starts or len(laid) != len(wanted):
            return False
        dx, dy = (new - old for new, old in zip(wanted[0], laid[0], strict=True))
        escorts = [(x + dx, y + dy) for x, y in points[starts[-1] + len(laid) :]]
        for entry, (x, y) in zip(queue[starts[-1] :], [*wanted, *escorts], strict=True):
            entry["pos"] = {"x": x, "y": y}
            if entry.get("summon_x") is not None:  # decides the lane that the members take
                entry["summon_x"] = centre[0]
        return True


@contextlib.contextmanager
def editing(battle: Any) -> Iterator[Snapshot]:
    snapshot = Snapshot(battle)
    yield snapshot
    snapshot.load_into(battle)


def editable(battle: Any) -> bool:
    """Whether this moment can be edited. While a Goblin Rocket Silo builds up, royalesim refuses its own save."""
    if support().problem:
        return False
    with contextlib.suppress(ValueError):
        battle.load(battle.save())
        return True
    return False


def entity_rows(battle: Any) -> list[Json]:
    rows = json.loads(battle.state_json())["entities"]
    return [dict(zip(sim.ENTITY_FIELDS, row, strict=True)) for row in rows]


@functools.cache
def support() -> Support:
    """Probes the build: makes each kind of edit, loads it, steps, and reads it back through `state_json`."""
    if getattr(sim, "SNAPSHOT_FORMAT", None) not in FORMATS:
        return Support(
            f"this build's snapshots have the unknown format {getattr(sim, 'SNAPSHOT_FORMAT', None)}"
        )
    try:
        return _probe()
    except Exception as error:  # whatever an unknown layout does to the edits
        return Support(f"this build's snapshots fail the probe ({type(error).__name__}: {error})")


def _probe() -> Support:
    battle = sim.Battle(["Knight", "Giant"], TOWER_ORDER)
    battle.reset(0, [[1] * HAND] * 2, 0, 0, None, None, [], levels=[[11] * HAND] * 2)
    giant = Snapshot(battle).first_in_hand()
    battle.reset(0, [[0] * HAND] * 2, 0, 200, [10_000] * 2, None, [], levels=[[11] * HAND] * 2)
    played, wanted = (63_000, 153_000), (99_000, 369_000)
    with editing(battle) as snapshot:
        snapshot.set_tower(0, 1, TowerStats(12, 777, 1), 555)
        snapshot.client_generator = 12345
        slot = snapshot.deal(0, "Giant", giant, 12, evolved=False)
    battle.step([(0, slot, *played)], 0)
    laid = [(x, y) for _, x, y, _ in battle.formation_preview(0, "Giant", *played)]
    with editing(battle) as snapshot:
        snapshot.move_formation(0, laid, [wanted], wanted)
    battle.step([], 1)
    rows = entity_rows(battle)
    found = [(rows[1]["hp"], rows[1]["max_hp"]), (rows[-1]["x"], rows[-1]["y"]), rows[-1]["max_hp"]]
    if found != [(555, 777), wanted, battle.unit_hitpoints(1, 12)[0][2]]:
        raise ValueError("an edit does not read back")
    return Support(None, random_stream=Snapshot(battle).client_generator == 12345)
