"""Plays a script through royalesim's hand of cards, and says which scripts cannot be played so."""

import json
from collections import Counter
from typing import Any

from .hand import HAND, plan_deck
from .royalesim_build import sim

Json = dict[str, Any]

FORMS = {"base": 0, "ev1": 1, "hero": 2}
TOWER_ORDER = [[0, 1, 2], [0, 1, 2]]
LEVEL = 11
SUBTILES = 18
JAMMED = "the adapter cannot deal this card after an earlier refusal"


class Game:
    """A battle object under one set of settings, with its catalogue."""

    def __init__(self, overrides: dict[str, str]) -> None:
        self._overrides = overrides
        self.battle = sim.Battle(None, TOWER_ORDER, calibration_overrides=overrides, level=LEVEL)
        rows = json.loads(self.battle.catalogue_json())
        self.cards = {
            row[0]: {"id": k, **dict(zip(sim.CATALOGUE_FIELDS, row, strict=False))}
            for k, row in enumerate(rows)
        }
        self._objections: dict[tuple[str, int, int], str | None] = {}

    def rejection(self, card: str) -> str:
        try:
            sim.Battle([card], TOWER_ORDER, calibration_overrides=self._overrides, level=LEVEL)
        except ValueError as error:
            return str(error)
        return "not in the engine's catalogue"

    def units(self, card: str, level: int) -> list[tuple[str, str, int]]:
        """Role, name and hp of all that a card puts down; nothing at a level that it lacks."""
        try:
            return list(self.battle.unit_hitpoints(self.cards[card]["id"], level))
        except ValueError:
            return []

    def tower_hp(self, level: int) -> list[int]:
        """Full hp of the king and of a princess tower; 0 at a level that they lack."""
        try:
            self.battle.reset(0, [[0] * HAND] * 2, 0, 0, None, None, [], tower_levels=[level, level])
        except ValueError:
            return [0, 0]
        return list(json.loads(self.battle.state_json())["players"][0]["tower_max_hp"][:2])

    def objection(self, card: str, form: int, level: int) -> str | None:
        """Why the engine will not have a card in a deck in that form and at that level."""
        if (card, form, level) not in self._objections:
            other = 1 if self.cards[card]["id"] == 0 else 0
            decks = [[self.cards[card]["id"], other, other, other], [other] * HAND]
            forms, levels = [[form, 0, 0, 0], []], [[level, LEVEL, LEVEL, LEVEL], []]
            try:
                self.battle.reset(0, decks, 0, 0, None, None, [], forms=forms, levels=levels)
                self._objections[card, form, level] = None
            except ValueError as error:
                self._objections[card, form, level] = str(error)
        return self._objections[card, form, level]


def _dealt(play: Json) -> tuple[str, int, int]:
    """The hand card behind a play, with its form and level."""
    if play["kind"] == "mirror":
        return "Mirror", 0, play["level"] - 1
    return play["card"], FORMS[play["form"]], play["level"]


def _deck(game: Game, plays: list[Json]) -> list[tuple[str, int, int]] | None:
    """One side's deck, as cards with their forms and levels."""
    dealt = [_dealt(play) for play in plays if play["kind"] != "ability"]
    entries = {entry[0]: entry for entry in sorted(dealt)}  # a card's highest form marks it
    plain = (name for name, card in game.cards.items() if not card["champion"])
    filler = next((name for name in plain if name not in entries), next(iter(game.cards)))
    heroes = {name for name, form, _ in dealt if form == FORMS["hero"]}
    names = plan_deck([name for name, _, _ in dealt], heroes, filler)
    return None if names is None else [entries.get(name, (name, 0, LEVEL)) for name in names]


def first_limit(game: Game, request: Json) -> Json | None:
    """The first thing in a script that cannot be done through the engine's public calls."""
    found = []
    if list(request["tower_troops"]) != ["PrincessTower"] * 2:
        found.append((0, "the adapter cannot set up a tower troop"))
    if request["king_levels"] != request["tower_levels"]:
        found.append((0, "the adapter cannot set a king's level apart from its towers'"))
    found += [
        (0, f"the engine has no tower of level {n}")
        for n in request["tower_levels"]
        if not game.tower_hp(n)[0]
    ]
    if request["random_from"] is not None:
        found.append((request["random_from"], "the adapter cannot follow the client's random stream"))
    for side in (0, 1):
        plays = [play for play in request["plays"] if play["side"] == side]
        for count, play in enumerate(plays):
            reason = _obstacle(game, plays[:count], play)
            if reason:
                found.append((play["tick"], reason))
                break
    return dict(zip(("tick", "reason"), min(found), strict=True)) if found else None


def _obstacle(game: Game, earlier: list[Json], play: Json) -> str | None:
    """What keeps the adapter from making a play after its side's earlier ones."""
    name = play["card"]
    cards = [other for other in earlier if other["kind"] != "ability"]
    if play["tick"] < 1:
        return "the adapter cannot make a play before the first tick"
    buttons = {p["card"] for p in (*cards, play) if p["form"] == "hero" or game.cards[p["card"]]["champion"]}
    if play["kind"] == "ability":
        played = name in buttons and any(other["card"] == name for other in cards)
        return (
            None if played else f"the adapter has no button for {name}: no hero or champion of it was played"
        )
    if len(buttons) > sim.ABILITY_BUTTONS:
        return "the adapter cannot deal that many heroes and champions"
    if game.cards[name]["variants"]:
        return f"the adapter cannot choose the form of {name}, which follows the player's elixir"
    card, form, level = _dealt(play)
    if card not in game.cards or (play["kind"] == "mirror" and (not cards or cards[-1]["card"] != name)):
        return f"the adapter cannot mirror {name}: it is not its side's last play"
    objection = game.objection(card, form, level)
    if objection:
        return f"the engine cannot load {card} at level {level} as {play['form']}: {objection}"
    same = [entry for entry in map(_dealt, cards) if entry[0] == card]
    if any(entry[2] != level for entry in same):
        return f"the adapter cannot play {card} at two levels"
    forms = [entry[1] for entry in same] + [form]
    if FORMS["hero"] in forms:
        if len(set(forms)) > 1:
            return f"the adapter cannot play {card} both as a hero and not"
    elif FORMS["ev1"] in forms:
        period = game.cards[card]["evo_cycle"] + 1
        if forms != [int(k % period == period - 1) for k in range(len(forms))]:
            return f"the adapter cannot play the evolution of {card} out of its cycle"
    heroes = Counter(other["card"] for other in (*cards, play) if other["form"] == "hero")
    if max(heroes.values(), default=0) > 1 and _deck(game, [*cards, play]) is None:
        return "the adapter cannot deal a hero again so soon"
    return None


class Match:
    """One script being played. `results` has one entry for each play made so far."""

    def __init__(self, game: Game, request: Json) -> None:
        self._game, self._request = game, request
        self._plays: list[Json] = request["plays"]
        self.results: list[Json] = []
        self._tick = 0
        self._start()

    def _start(self) -> bool:
        """Begins the battle with decks that leave out the plays refused so far, if there are such decks."""
        game, request = self._game, self._request
        refused = {k for k, result in enumerate(self.results) if result["refused"]}
        wanted = [play for k, play in enumerate(self._plays) if k not in refused]
        planned = [_deck(game, [play for play in wanted if play["side"] == side]) for side in (0, 1)]
        decks = [deck for deck in planned if deck is not None]
        if len(decks) < 2:
            return False
        tower_hp = self._tower_hp() if request["towers"] else None
        game.battle.reset(
            request["seed"],
            [[game.cards[name]["id"] for name, _, _ in deck] for deck in decks],
            0,
            0,
            None,
            tower_hp,
            [],
            forms=[[form for _, form, _ in deck] for deck in decks],
            levels=[[level for _, _, level in deck] for deck in decks],
            tower_levels=list(request["tower_levels"]),
        )
        self._tick = 0
        return True

    def _tower_hp(self) -> list[list[int]]:
        full = [self._game.tower_hp(level) for level in self._request["tower_levels"]]
        hp = [[king, princess, princess] for king, princess in full]
        for tower in self._request["towers"]:
            points = sim.Battle.tower_positions()[tower["side"]]
            hp[tower["side"]][points.index((tower["x"] * SUBTILES, tower["y"] * SUBTILES))] = tower["hp"]
        return hp

    def _step_to(self, tick: int) -> None:
        if tick > self._tick:
            self._game.battle.step([], tick - self._tick)
            self._tick = tick

    def run_to(self, tick: int) -> None:
        while len(self.results) < len(self._plays) and self._plays[len(self.results)]["tick"] <= tick:
            play = self._plays[len(self.results)]
            result = self._make(play)
            if result["refused"] == JAMMED and self._start():
                # Refused cards fill the hand. They changed nothing, so the battle without them is the same.
                for earlier, outcome in zip(self._plays, self.results, strict=False):
                    if not outcome["refused"]:
                        self._make(earlier)
                result = self._make(play)
            self.results.append(result)
        self._step_to(tick)

    def _make(self, play: Json) -> Json:
        self._step_to(play["tick"] - 1)
        battle, cards = self._game.battle, self._game.cards
        state = json.loads(battle.state_json())
        player = state["players"][play["side"]]
        card = cards[play["card"]]["id"]
        if state["game_over"]:
            return {"refused": "GAME_OVER"}
        if play["kind"] == "ability":
            buttons = [row[3] for row in player["abilities"]]
            if card not in buttons:
                return {"refused": "NO_HERO"}
            slot = HAND + buttons.index(card)
        else:
            if play["kind"] == "mirror" and player["mirror_target"] != card:
                return {"refused": "NOTHING_TO_MIRROR"}
            dealt = cards[_dealt(play)[0]]["id"]
            if dealt not in player["hand"]:
                return {"refused": JAMMED}
            slot = player["hand"].index(dealt)
        command = (play["side"], slot, play["x"] * SUBTILES, play["y"] * SUBTILES)
        _, reason, _, x, y = battle.step([command], 0)[0][:5]
        if reason:
            return {"refused": sim.DEPLOY_REASONS[reason]}
        return {"refused": None, "x": x // SUBTILES, "y": y // SUBTILES}
