"""The battles that `engines check` plays, made of the cards that the engine loads."""

from collections.abc import Sequence

from parity.model import game
from parity.model.cards import Card
from parity.model.errors import EngineError
from parity.model.script import Play, Script

FIRST_PLAY = 100  # past the game's lockout
QUIET_POINTS = ([(3500, 12500), (4500, 19500)], [(14500, 20500), (13500, 10500), (6500, 9500)])
FIGHT_CARDS = 24
FIGHT_TICKS = 900
PAST_ANY_END = 6400  # overtime ends on tick 6,000


def _play(tick: int, card: Card, x: int, y: int) -> Play:
    return Play(tick=tick, side=1 if y > game.HEIGHT // 2 else 0, card=card.name, x=x, y=y)


def quiet(cards: Sequence[Card]) -> list[Script]:
    """Two battles of the plainest troops, set well apart."""
    troops = [
        card for card in cards if card.kind == "troop" and not card.tunnel_speed and not card.entry_ticks
    ]
    chosen = [card for card in troops if card.layout.count == 1 and len(card.units) == 1] or troops
    if not chosen:
        raise EngineError("its census lists no troop under its name in the card table, such as Knight")
    return [
        Script(
            source_format="check",
            seed=seed,
            plays=[
                _play(FIRST_PLAY + 17 * k, chosen[(k + 2 * seed) % len(chosen)], *point)
                for k, point in enumerate(points)
            ],
        )
        for seed, points in enumerate(QUIET_POINTS)
    ]


def fights(cards: Sequence[Card]) -> list[Script]:
    """Every card once, with the sides face to face at both bridges. Few cards are played over again."""
    usable = [card for card in cards if card.name != "Mirror"]
    scripts = []
    for seed in range(-(-len(usable) // FIGHT_CARDS)):
        plays = []
        for k in range(FIGHT_CARDS):
            card = usable[(seed * FIGHT_CARDS + k) % len(usable)]
            x, y = (3500, 14500)[k // 2 % 2], 10500 if card.kind == "building" else 13500
            x += 3000 * (k // 4 % 2) * (1 if x < game.WIDTH // 2 else -1)
            plays.append(_play(FIRST_PLAY + 21 * k, card, x, game.HEIGHT - y if k % 2 else y))
        scripts.append(Script(source_format="check", seed=seed, plays=plays))
    return scripts


def overlong(script: Script, card: Card) -> Script:
    """With one more play, on a tick by which any battle has ended."""
    late = _play(PAST_ANY_END, card, *QUIET_POINTS[0][0])
    return Script(source_format="check", plays=[*script.plays, late])
