"""Plays a script on royalesim: through its hand of cards where that serves, and else by editing a snapshot."""

import copy
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from . import snapshot as snapshots
from .build import Json
from .deck import BASE, EVOLVED, Entry, any_deck, dealing_deck, entry_for
from .game import Game
from .laying import command, in_subtiles, lay, verdict_on_tap
from .naming import HAND
from .random_stream import RandomStream
from .set_up import begin

JAMMED = "the adapter cannot deal this card after an earlier refusal"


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
        begin(game, request, decks)
        self.tick = 0
        self.unedited = None
        self._decks = [{entry.card: entry for entry in deck} for deck in decks]
        self._plain_plays: Counter[tuple[int, str]] = Counter()  # since each card's last evolved one
        followed = request.get("random_states") and snapshots.support().random_stream
        self._stream = RandomStream(request["random_states"]) if followed else None
        self._stream_holds_until = 0
        self._undisturbed_until = 0  # nothing is played or corrected before then
        return True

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
        game, side, card = self.game, play["side"], self.game.cards[play["card"]]["id"]
        player, point = state["players"][side], in_subtiles(play["x"], play["y"])
        if play["kind"] == "ability":
            buttons = [row[3] for row in player["abilities"]]
            if card not in buttons:
                return {"refused": "NO_HERO"}
            return command(game, side, HAND + buttons.index(card), point)
        entry = entry_for(play)
        if play["kind"] == "mirror" and player["mirror_target"] != card:
            if not play.get("accepted") or not self._editable_for_play():
                return {"refused": "NOTHING_TO_MIRROR"}
            entry = Entry(play["card"], BASE, play["level"])  # the card itself, at the copy's level
        slot = self._slot(side, entry, player["hand"])
        if slot is None:
            return {"refused": JAMMED}
        of_tap = verdict_on_tap(game, play, slot) if play.get("tap") else {}
        result = command(game, side, slot, point)
        if play.get("laid") or (play.get("accepted") and result["refused"]):
            result = lay(game, play, slot, result, self._editable_for_play) | of_tap
        if not result["refused"]:
            self._plain_plays[side, entry.card] += 1
            if entry.form == EVOLVED:
                self._plain_plays[side, entry.card] = 0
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
        self._plain_plays[side, entry.card] = card["evo_cycle"] if entry.form == EVOLVED else 0
        return slot
