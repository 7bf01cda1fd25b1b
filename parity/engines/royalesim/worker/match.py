"""Plays a script on royalesim: through its hand of cards where that serves, and else by editing a snapshot."""

import copy
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from . import snapshot as snapshots
from .build import SUBTILES, sim
from .deck import BASE, EVOLVED, Entry, any_deck, dealing_deck, entry_for
from .game import PRINCESS, Game
from .hand import HAND
from .random_stream import RandomStream
from .snapshot import Point, TowerStats

Json = dict[str, Any]

TILE = 1000 * SUBTILES
JAMMED = "the adapter cannot deal this card after an earlier refusal"
REFUSED_POINT = ("WATER", "NO_DEPLOY", "OUT_OF_TERRITORY", "OCCUPIED")
# Side 0's tiles, on one of which a play is made before it is moved to a point that the engine refuses.
OWN_TILES = [(column, row) for row in (11, 13, 9) for column in (9, 6, 12, 3, 15)]


def _in_subtiles(x: int, y: int) -> Point:
    return x * SUBTILES, y * SUBTILES


def _centre(column: int, row: int) -> Point:
    return column * TILE + TILE // 2, row * TILE + TILE // 2


def _tile(point: Point) -> Point:
    return point[0] // TILE, point[1] // TILE


def _players_state(battle: Any) -> Json:
    """The state up to its entities, which take ten times as long to parse."""
    return dict(json.loads(battle.state_json().partition(b',"entities":[')[0] + b"}"))


class Match:
    """One script being played. `results` has one entry for each play made so far."""

    def __init__(self, game: Game, request: Json) -> None:
        self.game, self._request = game, request
        self._plays: list[Json] = request["plays"]
        self.results: list[Json] = []
        self.unedited: int | None = None  # the tick of the first play that needed an edit and got none
        self._start()

    def _editable_for_play(self) -> bool:
        editable = snapshots.editable(self.game.battle)
        if not editable and self.unedited is None:
            self.unedited = self.tick + 1
        return editable

    def copy(self) -> "Match":
        """All but the engine's own state."""
        twin = copy.copy(self)
        twin.results, twin._decks = list(self.results), [dict(deck) for deck in self._decks]
        twin._plain_plays = self._plain_plays.copy()
        return twin

    # The set-up.

    def _start(self) -> bool:
        """Begins the battle with decks that leave out the plays refused so far, if there are such decks."""
        game, request = self.game, self._request
        refused = {k for k, result in enumerate(self.results) if result["refused"]}
        wanted = [
            [p for k, p in enumerate(self._plays) if k not in refused and p["side"] == s] for s in (0, 1)
        ]
        if refused and not all(dealing_deck(game, plays) for plays in wanted):
            return False
        decks = [any_deck(game, plays) for plays in wanted]
        tower_hp, towers = self._tower_hp(), self._unusual_towers()
        shuffled = request.get("shuffled") and game.shuffled(request["seed"], request["shuffled"])
        game.battle.reset(
            request["seed"],
            [[game.cards[entry.card]["id"] for entry in deck] for deck in decks],
            0,
            0,
            None,
            tower_hp,
            [],
            forms=[[entry.form for entry in deck] for deck in decks],
            levels=[[entry.level for entry in deck] for deck in decks],
            tower_levels=list(request["tower_levels"]),
        )
        seeded = request.get("random_start") and snapshots.support().random_stream
        if towers or shuffled or seeded:
            with snapshots.editing(game.battle) as snapshot:
                for (side, number), (record, stats, hp) in towers.items():
                    snapshot.set_tower(side, number, stats, hp)
                    if record is not None:
                        snapshot.set_tower_record(side, number, record)
                if shuffled:
                    snapshot.take_generator(shuffled)
                if seeded:
                    snapshot.client_generator = request["random_start"]
        self.tick = 0
        self.unedited = None
        self._decks = [{entry.card: entry for entry in deck} for deck in decks]
        self._plain_plays: Counter[tuple[int, str]] = Counter()  # since each card's last evolved one
        followed = request.get("random_states") and snapshots.support().random_stream
        self._stream = RandomStream(request["random_states"]) if followed else None
        self._stream_holds_until = 0
        self._undisturbed_until = 0  # nothing is played or corrected before then
        return True

    def _stated_towers(self) -> dict[tuple[int, int], Json]:
        """By side and the engine's number for the tower."""
        places = sim.Battle.tower_positions()
        return {
            (
                tower["side"],
                places[tower["side"]].index((tower["x"] * SUBTILES, tower["y"] * SUBTILES)),
            ): tower
            for tower in self._request["towers"]
        }

    def _tower_hp(self) -> list[list[int]] | None:
        if not self._request["towers"]:
            return None
        full = [self.game.tower_hp(level) for level in self._request["tower_levels"]]
        hp = [[king, princess, princess] for king, princess in full]
        for (side, number), tower in self._stated_towers().items():
            hp[side][number] = tower["hp"]
        return hp

    def _unusual_towers(self) -> dict[tuple[int, int], tuple[int | None, TowerStats, int]]:
        """The standing towers that `reset` cannot make: each one's troop's record, its figures and its hp."""
        request, stated = self._request, self._stated_towers()
        found = {}
        for side, number in ((side, number) for side in (0, 1) for number in range(3)):
            tower, troop = stated.get((side, number), {}), request["tower_troops"][side] if number else None
            level = request["tower_levels" if number else "king_levels"][side]
            usual = troop in (None, PRINCESS) and level == request["tower_levels"][side]
            if tower.get("hp") != 0 and (tower.get("max_hp") or not usual):
                stats = self.game.tower_stats(level, troop)
                stats = stats._replace(hp=tower.get("max_hp") or stats.hp)
                record = None if troop is None or troop == PRINCESS else self.game.tower_records[troop]
                found[side, number] = record, stats, tower.get("hp", stats.hp)
        return found

    # Time.

    def _step_to(self, tick: int) -> None:
        while self.tick < tick:
            if self._stream and self.tick >= self._stream_holds_until:
                last = max(tick, self._undisturbed_until)
                self._stream_holds_until = self._stream.follow(self.game, self.tick, last)
            until = min(tick, self._stream_holds_until) if self._stream else tick
            self.game.battle.step([], until - self.tick)
            self.tick = until

    def _next_play(self) -> int:
        made = len(self.results)
        return int(self._plays[made]["tick"]) if made < len(self._plays) else sys.maxsize

    def _run_to(self, tick: int, last: int) -> None:
        while self._next_play() <= tick:
            play = self._plays[len(self.results)]
            result = self._make(play)
            if result["refused"] == JAMMED and self._start():
                # Refused cards fill the hand. They changed nothing, so the battle without them is the same.
                for earlier, outcome in zip(self._plays, self.results, strict=False):
                    if not outcome["refused"]:
                        self._make(earlier)
                result = self._make(play)
            self.results.append(result)
        self._undisturbed_until = min(last, self._next_play() - 1)
        self._step_to(tick)

    def run_to(self, tick: int) -> None:
        self._run_to(tick, tick)

    def through(self, ticks: Sequence[int]) -> Iterator[int]:
        """Runs to each tick in turn, and gives its place. Most ticks have nothing due, and are only stepped to."""
        step, due = self.game.battle.step, 0
        for place, tick in enumerate(ticks):
            if self.tick < tick < due:
                step([], tick - self.tick)
                self.tick = tick
            else:
                self._run_to(tick, ticks[-1])
                due = self._stream_holds_until if self._stream else self._next_play()
            yield place

    # Plays.

    def _make(self, play: Json) -> Json:
        self._step_to(play["tick"] - 1)
        state = _players_state(self.game.battle)
        if state["game_over"]:
            return {"refused": "GAME_OVER"}
        side, card = play["side"], self.game.cards[play["card"]]["id"]
        player, point = state["players"][side], _in_subtiles(play["x"], play["y"])
        if play["kind"] == "ability":
            buttons = [row[3] for row in player["abilities"]]
            return (
                self._command(side, HAND + buttons.index(card), point)
                if card in buttons
                else {"refused": "NO_HERO"}
            )
        entry = entry_for(play)
        if play["kind"] == "mirror" and player["mirror_target"] != card:
            if not play.get("accepted") or not self._editable_for_play():
                return {"refused": "NOTHING_TO_MIRROR"}
            entry = Entry(
                play["card"], BASE, play["level"]
            )  # the copy is the card itself, at the copy's level
        slot = self._slot(side, entry, player["hand"])
        if slot is None:
            return {"refused": JAMMED}
        of_tap = self._verdict_on_tap(play, slot) if play.get("tap") else {}
        result = self._command(side, slot, point)
        if play.get("laid") or (play.get("accepted") and result["refused"]):
            result = self._lay(play, slot, point, result) | of_tap
        if not result["refused"]:
            self._plain_plays[side, entry.card] = (entry.form != EVOLVED) * (
                self._plain_plays[side, entry.card] + 1
            )
        return result

    def _slot(self, side: int, entry: Entry, hand: list[int]) -> int | None:
        """The slot of the hand that plays an entry, after an edit if need be."""
        card, held = self.game.cards[entry.card], self._decks[side].get(entry.card)
        evolves = (
            held is not None
            and held.form == EVOLVED
            and self._plain_plays[side, entry.card] >= card["evo_cycle"]
        )
        as_wanted = held is not None and held.level == entry.level and evolves == (entry.form == EVOLVED)
        if card["id"] in hand and (as_wanted or snapshots.support().problem):
            return hand.index(card["id"])
        if not self._editable_for_play():
            return None
        record = self.game.record(entry.card)
        with snapshots.editing(self.game.battle) as snapshot:
            slot = snapshot.deal(side, entry.card, record, entry.level, entry.form == EVOLVED)
        self._decks[side][entry.card] = (held or entry)._replace(level=entry.level)
        self._plain_plays[side, entry.card] = card["evo_cycle"] * (entry.form == EVOLVED)
        return slot

    def _command(self, side: int, slot: int, point: Point) -> Json:
        _, reason, _, x, y = self.game.battle.step([(side, slot, *point)], 0)[0][:5]
        if reason:
            return {"refused": sim.DEPLOY_REASONS[reason]}
        return {"refused": None, "x": x // SUBTILES, "y": y // SUBTILES}

    def _lay(self, play: Json, slot: int, point: Point, judged: Json) -> Json:
        """Puts a play that the engine refused or moved on its point, if that can be done."""
        battle, side = self.game.battle, play["side"]
        if judged["refused"]:
            if judged["refused"] not in REFUSED_POINT or not self._editable_for_play():
                return judged
            before = battle.save()
            tiles = (_centre(column, 31 - row if side else row) for column, row in OWN_TILES)
            legal = next((tile for tile in tiles if not battle.check_deploy(side, slot, *tile)), point)
            made = self._command(side, slot, legal)
            beyond = judged["refused"] == "OUT_OF_TERRITORY"
            if made["refused"] or not self._move(play, made, beyond):
                battle.load(before)
                return judged
            finding = {"would_refuse": judged["refused"]}
        else:
            if play.get("stands"):
                kept = [judged["x"], judged["y"]] == list(play["stands"])
            else:
                kept = _tile(_in_subtiles(judged["x"], judged["y"])) == _tile(point)
            if kept or not self._editable_for_play() or not self._move(play, judged):
                return judged
            finding = {"would_move": [judged["x"], judged["y"]]}
        return {"refused": None, "x": play["x"], "y": play["y"], **finding}

    def _verdict_on_tap(self, play: Json, slot: int) -> Json:
        """What the engine would have done with a tap that the game moved, unless that is the same."""
        battle, side = self.game.battle, play["side"]
        if not snapshots.editable(battle):
            return {}
        before = battle.save()
        judged = self._command(side, slot, _in_subtiles(*play["tap"]))
        battle.load(before)
        if judged["refused"]:
            return {"would_refuse": judged["refused"], "would_move": None}
        name = self.game.form_name(play["card"], play["form"])
        centres = _in_subtiles(judged["x"], judged["y"]), self._laid_point(play)
        would, shown = (sorted(self.game.formation(side, name, centre)) for centre in centres)
        middle = [sum(axis) // len(axis) // SUBTILES for axis in zip(*would, strict=True)]
        return {"would_refuse": None, "would_move": None if would == shown else middle}

    def _laid_point(self, play: Json) -> Point:
        if play.get("stands"):
            return _in_subtiles(*play["stands"])
        x, y = _centre(*_tile(_in_subtiles(play["x"], play["y"])))
        width = self.game.cards[play["card"]]["footprint_tiles"]
        on_corner = width and width % 2 == 0  # a building of even width stands on its tile's low corner
        return (x - TILE // 2, y - TILE // 2) if on_corner else (x, y)

    def _move(self, play: Json, made: Json, beyond: bool = False) -> bool:
        """Moves the play just made, before its units stand, to where it was laid."""
        battle, side = self.game.battle, play["side"]
        source, target = _in_subtiles(made["x"], made["y"]), self._laid_point(play)
        name = self.game.form_name(play["card"], play["form"])
        # The engine holds a formation on its own half while the lane's tower stands, which it did not in the game.
        formations = self.game.formation(side, name, source), self.game.formation(side, name, target, beyond)
        snapshot = snapshots.Snapshot(battle)
        # A spell or a tunneller waits as one entry on its point, and has no formation.
        moved = any(
            snapshot.move_formation(side, a, b, target) for a, b in (formations, ([source], [target]))
        )
        snapshot.load_into(battle)
        return moved
