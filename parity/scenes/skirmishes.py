"""Invents short fights in which a setting may act."""

import random
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from parity.model import game
from parity.model.cards import Card, CardTable
from parity.model.script import Form, Play, Point, Side, Tower
from parity.model.table import Table
from parity.scenes import standard
from parity.scenes.topics import Role, Topic
from parity.scenes.trial import Sketch
from parity.synthetic.script_generator import has_button, press

# Between them these walk, fly, swarm, shoot, splash and stand.
EXTRAS = ("Knight", "Giant", "Skeletons", "Barbarians", "Musketeer", "Minions", "Valkyrie", "Cannon", "Pekka")
PLAYS = (3, 9)  # the fewest and the most
TROOPS_BY, SPELLS_BY, TICKS = 140, 260, 400
WEAK_TOWER = 100  # hp, so that it falls in the fight and wakes its king
COLUMNS, OWN_ROWS = game.WIDTH // game.TILE, game.RIVER[0] // game.TILE


class Skirmishes:
    """`board` plays a sketch, and gives the units on its last tick."""

    def __init__(
        self, cards: CardTable, playable: Sequence[Card], board: Callable[[Sketch], Table], rng: random.Random
    ) -> None:
        self._cards, self._board, self._rng = cards, board, rng
        self._extras = [Role(card.name) for card in playable if card.name in EXTRAS]
        self._anything = [Role(card.name, form) for card in playable if not card.event for form in card.ids]

    def about(self, topic: Topic) -> Sketch:
        """The troops meet near one bridge, and each spell is cast where a unit then is."""
        rng, sketch = self._rng, self._set_up(topic)
        column = rng.choice((3, 3, 14, 14, rng.randrange(COLUMNS)))
        plays, forms = list[Play](), dict[tuple[int, str], Form]()
        for k, role in enumerate(self._cast(topic)):
            card = self._cards.cards[role.card]
            side: Side = rng.choice((0, 1))
            if k == 1 and rng.random() < 0.6:  # most rules need an enemy
                side = 0 if plays[0].side else 1
            last = SPELLS_BY if card.kind == "spell" else rng.choice((10, TROOPS_BY // 2, TROOPS_BY))
            x, y = self._own_tile(side, column)
            play = Play(
                tick=rng.randint(1, last),
                side=side,
                card=card.name,
                x=x,
                y=y,
                form=forms.setdefault((side, card.name), role.form),
                level=game.DEFAULT_LEVEL + (rng.randrange(3) if topic.of_levels else 0),
            )
            plays.append(play)
            if has_button(card, play.form):
                plays.append(press(play.tick + rng.randint(25, rng.choice((70, 200))), play))
        plays.sort(key=lambda play: play.tick)
        for k, play in enumerate(plays):
            if play.kind == "card" and self._cards.cards[play.card].anywhere:
                so_far = Sketch(replace(sketch.script, plays=plays[:k]), play.tick)
                x, y = self._on_a_unit(so_far, play, topic)
                plays[k] = replace(play, x=x, y=y)
        return Sketch(replace(sketch.script, plays=plays), TICKS)

    def _cast(self, topic: Topic) -> list[Role]:
        """The card that is named most is nearly always in it."""
        rng, pools = self._rng, [topic.named, topic.named, topic.implied, self._extras, self._anything]
        pools = [pool for pool in pools if pool]
        roles = [rng.choice(rng.choice(pools)) for _ in range(rng.randint(*PLAYS) - 1)]
        lead = pools[0][0] if rng.random() < 0.6 else rng.choice(pools[0])
        return [role if role.card != game.MIRROR else rng.choice(self._extras) for role in (lead, *roles)]

    def _set_up(self, topic: Topic) -> Sketch:
        rng, script = self._rng, standard.sketch_of([], TICKS).script
        if troops := [troop for troop in topic.tower_troops if troop != game.PRINCESS]:
            script = replace(script, tower_troops=(rng.choice(troops), rng.choice(troops)))
        if rng.random() < (0.7 if topic.of_a_fall else 0.05):
            sides: tuple[Side, Side] = (0, 1)
            weak = [
                Tower(side, *point, WEAK_TOWER) for side in sides for point in game.TOWER_POINTS[side][1:]
            ]
            script = replace(script, towers=weak)
        return Sketch(script, TICKS)

    def _own_tile(self, side: Side, column: int) -> Point:
        """Mostly near the river, and now and then anywhere on the side's half."""
        rng = self._rng
        column, row = column + rng.randint(-2, 2), OWN_ROWS - 1 - rng.choice((0, 0, 1, 1, 2, 3, 4, 5))
        if rng.random() < 0.1:
            column, row = rng.randrange(COLUMNS), rng.randrange(OWN_ROWS)
        x, y = (game.tile_centre(game.TILE * value) for value in (min(max(column, 0), COLUMNS - 1), row))
        return x, game.HEIGHT - y if side else y

    def _on_a_unit(self, so_far: Sketch, play: Play, topic: Topic) -> Point:
        """Within a tile of one that the spell acts on, and rather one that the topic names."""
        rng, board = self._rng, self._board(so_far)
        is_for_friends = any(area.own for area in self._cards.cards[play.card].areas.get("base", []))
        named, weights = {role.card for role in topic.named}, []
        for entity in (board.entities[k] for k in board.entity):
            acted_on = (entity.side == play.side) == is_for_friends
            weights.append(acted_on * (1 if entity.is_tower else 40 if entity.card in named else 10))
        if not any(weights):
            return play.x, play.y
        (row,) = rng.choices(range(len(board)), weights)
        aim = np.array([board["x"][row], board["y"][row]]) + [
            rng.randint(-game.TILE, game.TILE) for _ in "xy"
        ]
        x, y = np.clip(aim, 0, (game.WIDTH - 1, game.HEIGHT - 1))
        return game.tile_centre(x), game.tile_centre(y)
