"""Invents seeded, legal scripts: eight-card decks played in their cycle, paid for with elixir."""

import itertools
import random
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from parity.model import game
from parity.model.cards import Card, CardTable
from parity.model.script import Form, Play, Side

HAND, DECK = 4, 8
LOCKOUT = 90  # ticks before the first play
START = 6 * game.ELIXIR
SPEED_UPS = (2400, 4800)
REGENERATION = 178
LANES, LANE_TICKS = (3, 14), 1200
SHARED_TICK = 1 / 10  # of pairs of plays
NEVER_IN_FIRST_HAND = ("Mirror", "Elixir Collector")


def regeneration(tick: int) -> int:
    return REGENERATION * (1 + sum(tick > start for start in SPEED_UPS))


def cost(play: Play, cards: CardTable) -> int:
    card = cards.cards[play.card]
    return game.ELIXIR * (
        card.button_cost if play.kind == "ability" else card.elixir + (play.kind == "mirror")
    )


def has_button(card: Card, form: Form) -> bool:
    return bool(card.button_cost) and (card.champion or form == "hero")


def press(tick: int, play: Play) -> Play:
    """Of the button of a play's unit."""
    return Play(tick=tick, side=play.side, card=play.card, x=0, y=0, kind="ability")


def elixir_levels(
    plays: Sequence[Play], last_tick: int, cards: CardTable, rate: int | None = None
) -> list[list[int]]:
    """By tick and side."""
    spent: Counter[tuple[int, int]] = Counter()
    for play in plays:
        spent[play.tick, play.side] += cost(play, cards)
    levels = [[START] * 2]
    for tick in range(1, last_tick + 1):
        gained = (min(level + (rate or regeneration(tick)), game.FULL_ELIXIR) for level in levels[-1])
        levels.append([level - spent[tick, side] for side, level in enumerate(gained)])
    return levels


def with_shared_ticks(plays: Sequence[Play], cards: CardTable, rng: random.Random) -> list[Play]:
    """Holds a few plays back to the tick of the next one, before or after it, where the elixir allows."""
    held = list(plays)
    for k in range(0, len(held) - 1, 2):
        if rng.random() >= SHARED_TICK:
            continue
        first, second = held[k : k + 2]
        pair = rng.sample([replace(first, tick=second.tick), second], 2)
        trial = [*held[:k], *pair, *held[k + 2 :]]
        # A Mirror and a press depend on the play before them.
        following = [play for play in held[k + 2 :] if play.side == first.side][:1]
        plain = all(play.kind == "card" for play in (*pair, *following))
        if plain and min(map(min, elixir_levels(trial, trial[-1].tick, cards))) >= 0:
            held = trial
    return held


@dataclass(frozen=True)
class Slot:
    card: Card
    form: Form
    level: int


def deal(cards: CardTable, loadable: Sequence[str], seed: int, number: int, rng: random.Random) -> list[Card]:
    """The number-th deck of a seed. Decks walk through each kind of card, so that a few use them all."""
    usable = [
        card for card in cards.cards.values() if card.name in loadable and card.ids and not card.variants
    ]

    def crowd(card: Card) -> bool:
        return card.layout.count > 2 or any(not unit.played for unit in card.units)

    shares: list[tuple[int, Callable[[Card], bool]]] = [
        (2, lambda card: card.kind == "troop" and crowd(card) and not card.champion),
        (3, lambda card: card.kind == "troop" and (not crowd(card) or card.champion)),
        (1, lambda card: card.kind == "building"),
        (2, lambda card: card.kind == "spell"),
    ]
    deck = []
    for count, belongs in shares:
        kind = [card for card in usable if belongs(card)]
        random.Random(seed).shuffle(kind)
        deck += [kind[(number * count + k) % len(kind)] for k in range(min(count, len(kind)))]
    rng.shuffle(deck)
    return sorted(deck, key=lambda card: card.name in NEVER_IN_FIRST_HAND)


def deal_from(chosen: Sequence[Card], number: int, rng: random.Random) -> list[Card]:
    """The number-th deck of some given cards. Decks walk through them, if they are more than one deck holds."""
    deck = [chosen[(number * DECK + k) % len(chosen)] for k in range(min(DECK, len(chosen)))]
    rng.shuffle(deck)
    return sorted(deck, key=lambda card: card.name in NEVER_IN_FIRST_HAND)


def filled(deck: Sequence[Slot]) -> list[Slot]:
    """A short deck, with its cards again until it is whole. One Mirror is enough, as it needs a card to copy."""
    again = [slot for slot in deck if slot.card.name != game.MIRROR]
    return [*deck, *itertools.islice(itertools.cycle(again), DECK - len(deck))]


def slots(deck: Sequence[Card], level: int, mixed_levels: bool, rng: random.Random) -> list[Slot]:
    """At most one evolution, and one hero where there is no champion."""
    forms: dict[str, Form] = {}
    heroes = [card for card in deck if "hero" in card.ids and card.button_cost and card.kind != "spell"]
    if heroes and not any(card.champion for card in deck) and rng.random() < 0.5:
        forms[rng.choice(heroes).name] = "hero"
    evolving = [card for card in deck if card.evolution_cycle and card.name not in forms]
    if evolving and rng.random() < 0.7:
        forms[rng.choice(evolving).name] = "ev1"
    return [
        Slot(card, forms.get(card.name, "base"), level + (rng.randrange(2) if mixed_levels else 0))
        for card in deck
    ]


def point(card: Card, side: int, tick: int, rng: random.Random) -> tuple[int, int]:
    """A tile's centre. Both sides favour the same lane at the same time, so that they meet."""
    lane = LANES[tick // LANE_TICKS % 2]
    column = lane + rng.randint(-2, 2) if rng.random() < 0.75 else rng.randrange(18)
    if card.anywhere:
        row = rng.choice([row for row in range(9, 27) if row not in (15, 16)])
    else:
        row = rng.randint(9, 14) if card.kind == "spell" or rng.random() < 0.5 else rng.randrange(15)
    return column * game.TILE + 500, (31 - row if side else row) * game.TILE + 500


def generate_script(
    deck: Sequence[Slot], side: Side, last_tick: int, cards: CardTable, rng: random.Random
) -> list[Play]:
    hand, queue = list(deck[:HAND]), deque(deck[HAND:])
    plays: list[Play] = []
    uses: Counter[str] = Counter()
    last: Slot | None = None
    tick, elixir = 0, START

    def pay(play: Play, earliest: int) -> bool:
        nonlocal tick, elixir
        dither = rng.randint(1, 20)
        while dither:
            dither -= tick >= earliest and elixir >= cost(play, cards)
            tick += 1
            elixir = min(elixir + regeneration(tick), game.FULL_ELIXIR)
        elixir -= cost(play, cards)
        plays.append(replace(play, tick=tick))
        return tick <= last_tick

    while True:
        copyable = (
            last is not None and last.form == "base" and not last.card.champion and last.card.elixir < 10
        )
        choices = [slot for slot in hand if slot.card.name != "Mirror" or copyable]
        slot = min(rng.sample(choices, min(2, len(choices))), key=lambda slot: uses[slot.card.name])
        mirror = slot.card.name == "Mirror"
        card = last.card if mirror and last else slot.card
        uses[slot.card.name] += 1
        resting = slot.form == "ev1" and uses[card.name] % (card.evolution_cycle + 1)
        x, y = point(card, side, tick, rng)
        play = Play(
            tick=0,
            side=side,
            card=card.name,
            x=x,
            y=y,
            level=slot.level + mirror,
            form="base" if resting else slot.form,
            kind="mirror" if mirror else "card",
        )
        if not pay(play, max(tick + rng.randint(25, 70), LOCKOUT + rng.randint(1, 40))):
            return plays[:-1]
        queue.append(slot)
        hand[hand.index(slot)] = queue.popleft()
        last = last if mirror else slot
        is_pressed = has_button(card, slot.form) and rng.random() < 0.7
        if is_pressed and not pay(press(0, play), tick + rng.randint(60, 140)):
            return plays[:-1]
