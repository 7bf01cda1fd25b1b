"""Finds the cards that no real recording tests, and packs their standard scenes into battles that people can play."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from parity.model import game
from parity.model.cards import CardTable
from parity.model.script import Form, Group, Play, Script
from parity.model.table import Table
from parity.scenes import standard
from parity.scenes.looks import Look, first_look
from parity.scenes.playable import NotPlayable, Playable, for_people, holdable
from parity.scenes.standard import ALONE
from parity.scenes.telling import Teller
from parity.scenes.trial import Sketch

MOST_SCENES = 12  # in a battle
APART = 100  # ticks between two of them
SHOWN_AFTER = 60  # ticks from a card's play to the look at it
LOOK_EVERY = 10  # ticks from then on, until it has done something


def _subjects(plays: Iterable[Play]) -> Iterator[tuple[str, Play]]:
    """Each play with its card, as the grid names it."""
    forms = dict[tuple[int, str], Form]()
    for play in plays:
        if play.kind == "card":
            forms[play.side, play.card] = play.form
        name = standard.subject(play.card, forms.get((play.side, play.card), "base"), play.kind == "ability")
        yield game.MIRROR if play.kind == "mirror" else name, play


def tested(script: Script, truth: Table) -> set[str]:
    """The cards whose unit or play a recording follows for `SHOWN_AFTER` ticks, and its towers' troops."""
    shown = set[Play]()
    for entity, first, last in zip(truth.entities, *truth.seen_ticks, strict=True):
        own = (p for p in script.plays if (p.side, p.card) == (entity.side, entity.card))
        makers = [play for play in own if play.kind != "ability" and play.tick <= first]
        if makers and last - first >= SHOWN_AFTER:
            shown.add(makers[-1])
    for play in script.plays:
        is_followed = script.tracked is None or Group(play.side, play.card) in script.tracked
        if is_followed and truth.ticks[0] <= play.tick <= truth.ticks[-1] - SHOWN_AFTER:
            shown.add(play)
    troops = {script.tower_troops[one.side] for one in truth.entities if one.card == game.PRINCESS}
    return troops | {name for name, play in _subjects(script.plays) if play in shown}


def scenes_by_subject(cards: CardTable, loadable: Collection[str]) -> dict[str, list[Sketch]]:
    """The standard scenes of all that a deck can hold. The usual tower needs none, as nearly every battle has it."""
    held = standard.playable(cards, holdable(cards).intersection(loadable))
    every = [scene for card in held for scene in standard.of_card(card)]
    for troop in standard.tower_troops(cards):
        if troop != game.PRINCESS:
            every += [scene for scene in standard.of_tower(troop) if scene.cell.situation != ALONE]
    scenes: dict[str, list[Sketch]] = defaultdict(list)
    for scene in every:
        scenes[scene.cell.subject] += scene.sketches
    return dict(scenes)


def looks(teller: Teller, battle: Playable, wanted: Collection[str]) -> dict[str, Look]:
    """At each wanted card or tower troop without which the battle goes otherwise."""
    sketch, script, found = battle.sketch, battle.sketch.script, {}

    def look_at(name: str, since: int, without: Sketch, own: Group) -> None:
        ticks = np.arange(min(since + SHOWN_AFTER, sketch.ticks), sketch.ticks + 1, LOOK_EVERY)
        if look := first_look(teller.table(sketch, [], ticks), teller.table(without, [], ticks), own):
            found[name] = look

    for name, play in dict(_subjects(script.plays)).items():
        if name in wanted and play.tick >= battle.start:
            without = sketch.with_plays(other for other in script.plays if other != play)
            look_at(name, play.tick, without, Group(play.side, play.card))
    if (troop := script.tower_troops[0]) in wanted:
        usual = replace(script, tower_troops=(game.PRINCESS, script.tower_troops[1]))
        look_at(troop, battle.start, Sketch(usual, sketch.ticks), Group(0, game.PRINCESS))
    return found


def _joined(scenes: Sequence[Sketch]) -> Sketch:
    """One after another, and every other with the sides changed, so that their units meet.

    The towers are those of the first.
    """
    plays = []
    for number, scene in enumerate(scenes):
        for play in scene.script.plays:
            if number % 2:
                play = replace(play, side=1 - play.side, y=play.y and game.HEIGHT - play.y)
            plays.append(replace(play, tick=play.tick + number * APART))
    script = replace(scenes[0].script, plays=sorted(plays, key=lambda play: play.tick))
    return Sketch(script, (len(scenes) - 1) * APART + scenes[-1].ticks)


def packed(
    teller: Teller, wanted: Mapping[str, Sequence[Sketch]]
) -> Iterator[tuple[Playable, dict[str, Look]]]:
    """A card that does nothing in one battle goes into a later one with its next scene."""
    left = {name: list(scenes) for name, scenes in wanted.items()}
    while left:
        battle, taken = None, list[Sketch]()
        for scenes in left.values():
            needs_own_towers = scenes[0].script.tower_troops[0] != game.PRINCESS
            if len(taken) == MOST_SCENES or (taken and needs_own_towers):
                continue
            try:
                battle = for_people(_joined([*taken, scenes[0]]), teller)
                taken.append(scenes.pop(0))
            except NotPlayable:
                if not taken:  # what cannot be played alone is not tried again
                    scenes.pop(0)
        seen = looks(teller, battle, wanted) if battle else {}
        if battle and seen:
            yield battle, seen
        left = {name: scenes for name, scenes in left.items() if scenes and name not in seen}
