"""Finds the cards that no real recording tests, and packs their standard scenes into battles that people can play."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from parity.model import game
from parity.model.cards import CardTable
from parity.model.script import Form, Play, Script
from parity.scenes import standard
from parity.scenes.looks import Look, first_look
from parity.scenes.playable import NotPlayable, Playable, for_people, holdable
from parity.scenes.telling import Teller
from parity.scenes.trial import Sketch

MOST_SCENES = 12  # in a battle
APART = 100  # ticks between two of them
SHOWN_AFTER = 60  # ticks from a card's play to the look at it
LOOK_EVERY = 10  # ticks from then on, until it has done something


def _subjects(plays: Iterable[Play]) -> dict[str, Play]:
    """The cards of some plays, as the grid names them, each with its last play."""
    found, forms = {}, dict[tuple[int, str], Form]()
    for play in plays:
        if play.kind == "card":
            forms[play.side, play.card] = play.form
        name = standard.subject(play.card, forms.get((play.side, play.card), "base"), play.kind == "ability")
        found[game.MIRROR if play.kind == "mirror" else name] = play
    return found


def untested(cards: CardTable, loadable: Collection[str], real: Sequence[Script]) -> dict[str, list[Sketch]]:
    """Each with its standard scenes. A play tests its card if the recording follows its units."""
    tested = set[str]()
    for script in real:
        followed = {
            (one.side, one.card) for one in (script.plays if script.tracked is None else script.tracked)
        }
        tested.update(_subjects(play for play in script.plays if (play.side, play.card) in followed))
    scenes: dict[str, list[Sketch]] = defaultdict(list)
    for card in standard.playable(cards, holdable(cards).intersection(loadable)):
        for scene in standard.of_card(card):
            if scene.cell.subject not in tested:
                scenes[scene.cell.subject] += scene.sketches
    return dict(scenes)


def looks(teller: Teller, battle: Playable, wanted: Collection[str]) -> dict[str, Look]:
    """At each wanted card without whose play the battle goes otherwise."""
    sketch, found = battle.sketch, {}
    for name, play in _subjects(sketch.script.plays).items():
        if name in wanted and play.tick >= battle.start:
            ticks = np.arange(min(play.tick + SHOWN_AFTER, sketch.ticks), sketch.ticks + 1, LOOK_EVERY)
            without = sketch.with_plays(other for other in sketch.script.plays if other != play)
            if look := first_look(
                teller.table(sketch, [], ticks), teller.table(without, [], ticks), play.card
            ):
                found[name] = look
    return found


def _joined(scenes: Sequence[Sketch]) -> Sketch:
    """One after another, and every other with the sides changed, so that their units meet."""
    plays = []
    for number, scene in enumerate(scenes):
        for play in scene.script.plays:
            if number % 2:
                play = replace(play, side=1 - play.side, y=play.y and game.HEIGHT - play.y)
            plays.append(replace(play, tick=play.tick + number * APART))
    return standard.sketch_of(plays, (len(scenes) - 1) * APART + scenes[-1].ticks)


def packed(
    teller: Teller, wanted: Mapping[str, Sequence[Sketch]]
) -> Iterator[tuple[Playable, dict[str, Look]]]:
    """A card that does nothing in one battle goes into a later one with its next scene."""
    left = {name: list(scenes) for name, scenes in wanted.items()}
    while left:
        battle, taken = None, list[Sketch]()
        for scenes in left.values():
            if len(taken) < MOST_SCENES:
                scene = (
                    scenes[0] if taken else scenes.pop(0)
                )  # what cannot be played alone is not tried again
                with contextlib.suppress(NotPlayable):
                    battle = for_people(_joined([*taken, scene]), teller)
                    taken.append(scenes.pop(0) if taken else scene)
        seen = looks(teller, battle, wanted) if battle else {}
        if battle and seen:
            yield battle, seen
        left = {name: scenes for name, scenes in left.items() if scenes and name not in seen}
