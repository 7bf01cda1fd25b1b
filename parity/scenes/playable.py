"""Turns a scene into a battle that two people can play in the game.

A scene counts no elixir and deals no deck. People hold eight cards, four at a time, pay for each, and tap one after
another. And an evolution comes only after some plain plays of its card, with a cycle of the deck after each.
"""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from parity.model import game
from parity.model.cards import CardTable
from parity.model.errors import ParityError
from parity.model.script import Form, Play, Side
from parity.scenes.telling import Teller
from parity.scenes.topics import Role
from parity.scenes.trial import Sketch
from parity.synthetic.script_generator import (
    DECK,
    HAND,
    LOCKOUT,
    NEVER_IN_FIRST_HAND,
    START,
    cost,
    regeneration,
)

TAP_GAP = 10  # ticks between one person's taps
CYCLE_GAP = 40  # between the taps that only cycle a deck, in which the hand fills again
CLEARS = 600  # ticks in which the towers kill a plain play's units
MOST_EVOLUTIONS, MOST_BUTTONS = 2, 1  # in a deck; a hero or a champion has a button
SIDES: tuple[Side, Side] = (0, 1)


class NotPlayable(ParityError):
    """No two people can play the scene."""


class Playable(Struct, frozen=True):
    sketch: Sketch
    decks: list[list[Role]]  # by side, in the order in which they are dealt
    start: int  # the tick of the scene's own first play; those before it only cycle the decks


def holdable(cards: CardTable) -> set[str]:
    """The cards that an ordinary deck can hold, and play as they are named."""
    variants = {
        name for card in cards.cards.values() for name in (*card.variants, card.name) if card.variants
    }
    return {card.name for card in cards.cards.values() if card.ids and not card.event} - variants


def _in_hand_as(play: Play) -> str:
    return game.MIRROR if play.kind == "mirror" else play.card


def _deck(plays: Sequence[Play], cards: CardTable) -> list[Role]:
    """The cards that are played, and then the cheapest spells that leave nothing on the board."""
    forms: dict[str, Form] = {_in_hand_as(play): play.form for play in plays if play.kind != "ability"}
    if any(play.kind == "card" and play.form != forms[play.card] for play in plays):
        raise NotPlayable("one side plays a card in two forms")
    if max(Counter(play.card for play in plays if play.form == "ev1").values(), default=0) > 1:
        raise NotPlayable("one side plays an evolution twice, with no cycle between")
    allowed = holdable(cards)
    if lacking := forms.keys() - allowed:
        raise NotPlayable(f"no ordinary deck holds {min(lacking)}")
    buttons = sum(form == "hero" or cards.cards[name].champion for name, form in forms.items())
    if len(forms) > DECK or buttons > MOST_BUTTONS or Counter(forms.values())["ev1"] > MOST_EVOLUTIONS:
        raise NotPlayable("one side's cards do not fit in a deck")
    spare = (cards.cards[name] for name in sorted(allowed - forms.keys() - {game.MIRROR}))
    fillers = sorted(
        (c for c in spare if c.anywhere and c.kind == "spell" and not c.units), key=lambda c: c.elixir
    )
    deck = [*(Role(*item) for item in forms.items()), *(Role(card.name) for card in fillers)][:DECK]
    return sorted(deck, key=lambda role: role.card in NEVER_IN_FIRST_HAND)


class _Person:
    """One side's hand and elixir, as they stand after the last tap."""

    def __init__(self, side: Side, own: Sequence[Play], cards: CardTable) -> None:
        self._side, self._own, self._cards = side, own, cards
        self.deck = _deck(own, cards)
        self._cycle = [role.card for role in self.deck]  # the hand, and then the queue
        self._tick, self._elixir = 0, START

    def when_rich(self, elixir: int, earliest: int) -> tuple[int, int]:
        """The first tick from `earliest` on with that much elixir, and how much there then is."""
        if elixir > game.FULL_ELIXIR:
            raise NotPlayable("a play costs more than ten elixir")
        tick, held = self._tick, self._elixir
        while tick < earliest or held < elixir:
            tick += 1
            held = min(held + regeneration(tick), game.FULL_ELIXIR)
        return tick, held

    def tap(self, play: Play, gap: int = TAP_GAP) -> Play:
        """On the play's tick, or as soon after it as can be."""
        if play.kind != "ability":
            if _in_hand_as(play) not in self._cycle[:HAND]:
                raise NotPlayable(f"{_in_hand_as(play)} is not back in the hand by then")
            self._cycle.remove(_in_hand_as(play))
            self._cycle.append(_in_hand_as(play))
        price = cost(play, self._cards)
        self._tick, held = self.when_rich(price, max(play.tick, self._tick + gap))
        self._elixir = held - price
        return replace(play, tick=self._tick)

    def cycled(self, x: int) -> list[Play]:
        """The plays that make the evolutions ready and bring the scene's cards to hand. All are at one x."""
        needed = list(dict.fromkeys(_in_hand_as(play) for play in self._own))
        due = Counter(
            {r.card: self._cards.cards[r.card].evolution_cycle for r in self.deck if r.form == "ev1"}
        )
        y, plays = game.tile_centre(game.HEIGHT * (0.7 if self._side else 0.3)), list[Play]()
        while due.total() or not set(needed[:HAND]) <= set(self._cycle[:HAND]):
            hand = self._cycle[:HAND]
            useful = [card for card in hand if due[card]] + [card for card in hand if card not in needed]
            if not useful or len(plays) > DECK * HAND:
                raise NotPlayable("one side's cards cannot all be in its hand")
            due -= Counter(useful[:1])
            plays.append(
                self.tap(Play(tick=LOCKOUT + 1, side=self._side, card=useful[0], x=x, y=y), CYCLE_GAP)
            )
        return plays


def for_people(sketch: Sketch, teller: Teller) -> Playable:
    """The scene begins once both sides have ten elixir. Where one must wait, all later plays wait with it."""
    script, cards = sketch.script, teller.cards
    if script.towers:
        raise NotPlayable("it begins with a damaged tower")
    if any(play.level != game.DEFAULT_LEVEL + (play.kind == "mirror") for play in script.plays):
        raise NotPlayable("it needs cards of different levels")
    people = [_Person(side, [play for play in script.plays if play.side == side], cards) for side in SIDES]
    is_left = all(play.x < game.WIDTH / 2 for play in script.plays[:1])
    other_lane = game.TOWER_POINTS[0][2 if is_left else 1][0]
    plays = sorted((play for person in people for play in person.cycled(other_lane)), key=lambda p: p.tick)
    cleared = max((play.tick + CLEARS for play in plays if cards.cards[play.card].units), default=0)
    start = max(person.when_rich(game.FULL_ELIXIR, cleared)[0] for person in people) + CYCLE_GAP
    later = start - min((play.tick for play in script.plays), default=start)
    for play in script.plays:
        plays.append(people[play.side].tap(replace(play, tick=play.tick + later)))
        later = plays[-1].tick - play.tick
    paid = Sketch(replace(script, plays=plays), sketch.ticks + later)
    for play, result in zip(plays, teller.results(paid), strict=False):
        if refusal := result.refused or result.would_refuse:
            raise NotPlayable(f"the engine refuses a tap of {play.card} ({refusal})")
    return Playable(paid, [person.deck for person in people], start)
