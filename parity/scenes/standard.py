"""The suite's standard scenes: each card in each of a few situations.

The subject is side 0's, at the foot of the left bridge, and what it meets is side 1's, across that bridge. A scene's
name says what it is, so a saved run needs nothing more to be drawn as a grid.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from parity.model import game
from parity.model.cards import Card, CardTable
from parity.model.script import Form, Play, Point, Script
from parity.recordings import tables
from parity.scenes.trial import Sketch
from parity.synthetic.script_generator import has_button, press

ALONE, SPELL, LEDGER = "alone", "spell", "ledger"
MET = {"swarm": "Goblins", "flyer": "MegaMinion", "building": "Cannon", SPELL: "Zap"}
SITUATIONS = (ALONE, *MET)
NAME = re.compile(rf"scene\.(.+)\.({'|'.join((*SITUATIONS, LEDGER))})")

HOME, BRIDGE, ACROSS = (3500, 13500), (3500, 14500), (3500, 18500)
AT_THEIR_TOWER, AT_OUR_TOWER = (3500, 24500), (3500, 7500)
CAST = 30  # the tick of a spell, by which what it meets has deployed
PRESSES = (60, 30, 100, 140, 180, 260)  # ticks to try; an ability may need a target, or a unit's death
WALK_TICKS, MEETING_TICKS = 320, 200  # in the first, a troop of medium speed reaches a tower and hits it
SIEGE = "Mortar"  # the building that a tower meets


class Cell(NamedTuple):
    subject: str  # such as Knight, Knight.ev1, Knight.hero or Knight.hero.ability; of a ledger's scene, its setting
    situation: str

    @property
    def name(self) -> str:
        return f"scene.{self.subject}.{self.situation}"

    @classmethod
    def of(cls, name: str) -> "Cell | None":
        found = NAME.fullmatch(name)
        return cls(found[1], found[2]) if found else None


class SuiteScene(NamedTuple):
    cell: Cell
    sketches: list[Sketch]  # the first that the reference can play is the scene


def subject(card: str, form: Form = "base", pressed: bool = False) -> str:
    name = card.replace(" ", "")
    if form != "base":
        name += f".{form}"
    return f"{name}.ability" if pressed else name


def sketch_of(plays: Collection[Play], ticks: int) -> Sketch:
    return Sketch(Script(source_format=tables.FORMAT, plays=sorted(plays, key=lambda play: play.tick)), ticks)


def _play(tick: int, side: int, card: str, point: Point, form: Form = "base") -> Play:
    return Play(tick=tick, side=1 if side else 0, card=card, x=point[0], y=point[1], form=form)


# One tower is scratched, and nothing more is played until past the end of overtime.
TO_THE_END = sketch_of([_play(1, 0, MET[SPELL], AT_THEIR_TOWER)], game.OVERTIME_END + WALK_TICKS)


def playable(cards: CardTable, loadable: Collection[str]) -> list[Card]:
    """By name, whatever the table's order. A card that turns into one of several is played as each of those."""
    listed = (cards.cards[name] for name in sorted(cards.cards) if name in loadable)
    return [card for card in listed if card.ids and not card.variants]


def _plays(card: Card, form: Form, situation: str) -> list[Play]:
    """None where the two cannot meet, as a spell and a spell."""
    met = MET.get(situation)
    if card.name == game.MIRROR:
        first = _play(1, 0, MET["swarm"] if situation in (ALONE, SPELL) else str(met), HOME)
        copy = replace(first, tick=CAST, y=BRIDGE[1], kind="mirror", level=game.DEFAULT_LEVEL + 1)
        return [] if situation in (ALONE, SPELL) else [first, copy]
    if card.kind != "spell":
        own = _play(1, 0, card.name, HOME, form)
        if met is None:
            return [own]
        return [own, _play(CAST, 1, met, BRIDGE) if situation == SPELL else _play(1, 1, met, ACROSS)]
    point = BRIDGE if not card.anywhere else AT_THEIR_TOWER if situation in (ALONE, SPELL) else ACROSS
    if met is None:
        return [_play(1, 0, card.name, point, form)]
    if situation == SPELL:
        both = [_play(1, 0, card.name, point, form), _play(3 * CAST, 1, met, point)]
        return both if card.units else []
    areas = card.areas.get("base", [])
    if any(area.own for area in areas):  # it is for its caster's own units
        return [_play(1, 0, met, HOME), _play(CAST, 0, card.name, HOME, form)]
    return [_play(1, 1, met, ACROSS), _play(CAST, 0, card.name, point, form)]


def of_card(card: Card) -> Iterator[SuiteScene]:
    for form in card.ids:
        for situation in SITUATIONS:
            plays, ticks = _plays(card, form, situation), WALK_TICKS if situation == ALONE else MEETING_TICKS
            if plays:
                yield SuiteScene(Cell(subject(card.name, form), situation), [sketch_of(plays, ticks)])
            if plays and has_button(card, form):
                own = next(play for play in plays if (play.side, play.card) == (0, card.name))
                tries = [
                    sketch_of([*plays, press(own.tick + wait, own)], ticks)
                    for wait in PRESSES
                    if wait < ticks
                ]
                yield SuiteScene(Cell(subject(card.name, form, pressed=True), situation), tries)


def tower_troops(cards: CardTable) -> list[str]:
    return sorted({game.PRINCESS, *cards.tower_troops})


def of_tower(troop: str) -> Iterator[SuiteScene]:
    """Alone, it has no play at all: the simplest scene there is."""
    for situation in SITUATIONS:
        if situation == ALONE:
            sketch = sketch_of([], game.MIN_PREFIX)
        elif situation == SPELL:
            sketch = sketch_of([_play(1, 1, MET[SPELL], AT_OUR_TOWER)], game.MIN_PREFIX)
        else:
            card = SIEGE if situation == "building" else MET[situation]
            sketch = sketch_of([_play(1, 1, card, (3500, 17500))], WALK_TICKS)
        script = replace(sketch.script, tower_troops=(troop, game.PRINCESS))
        yield SuiteScene(Cell(troop, situation), [Sketch(script, sketch.ticks)])


def standard_scenes(cards: CardTable, loadable: Collection[str]) -> list[SuiteScene]:
    towers = [entry for troop in tower_troops(cards) for entry in of_tower(troop)]
    return towers + [entry for card in playable(cards, loadable) for entry in of_card(card)]
