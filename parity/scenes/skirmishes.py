"""Proposes scenes in which a setting may act, from what its entry in the ledger says."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from parity.model import game
from parity.model.cards import Card, CardTable
from parity.model.script import Form, Play, Tower
from parity.scenes import standard
from parity.scenes.trial import Sketch

LONGEST_NAME = 3  # words
MOST_NAMED = 4  # cards of one setting
FORM_WORDS: dict[str, Form] = {"evo": "ev1", "evolved": "ev1", "hero": "hero"}
# Between them these walk, fly, swarm, shoot, stand, stun, slow, freeze, hasten, push, pull and copy.
EXTRAS = (
    *(
        "Knight",
        "Giant",
        "Skeletons",
        "Barbarians",
        "Musketeer",
        "Minions",
        "Valkyrie",
        "Cannon",
        "IceWizard",
    ),
    *("Zap", "Freeze", "Rage", "Log", "Fireball", "Tornado", "Poison", "Clone"),
)
PLAYS, SPREAD, TICKS = 8, 160, 420  # a skirmish's plays, the ticks over which they come, and its length


class Role(NamedTuple):
    card: str
    form: Form


def named_in(words: str, cards: CardTable, playable: Sequence[Card]) -> list[Role]:
    """The cards that a text names, in any spelling, as in "two Evo Royal Ghosts". What it names first counts most."""
    by_name = {card.name: card for card in playable}
    by_event = sorted(playable, key=lambda card: (not card.event, -len(card.units)))  # the plainest card last
    of_unit = {unit.name.casefold(): card.name for card in by_event for unit in card.units}
    tokens, votes, at = re.findall(r"[A-Za-z][A-Za-z.]*", words.replace("-", "")), Counter[Role](), 0
    while at < len(tokens):
        length = 1
        for count in range(LONGEST_NAME, 0, -1) if tokens[at][0].isupper() else ():
            text = "".join(tokens[at : at + count]).replace(".", "").casefold()
            spellings = (text, f"{text}s", text.removesuffix("s"))
            names = (cards.find(one) or of_unit.get(one) for one in spellings)
            if card := next((by_name[name] for name in names if name in by_name), None):
                beside = (*tokens[max(at - 1, 0) : at], *tokens[at + count : at + count + 1])
                forms = (FORM_WORDS.get(word.casefold().rstrip(".")) for word in beside)
                form: Form = next((form for form in forms if form and form in card.ids), "base")
                votes[Role(card.name, form)] += 1 + (3 if not votes else 0)
                length = count
                break
        at += length
    return [role for role, _ in votes.most_common(MOST_NAMED)]


def standard_for(role: Role, cards: CardTable) -> Iterator[Sketch]:
    """With its ability, if it has one."""
    entries = standard.of_card(cards.cards[role.card])
    own = [e for e in entries if any((p.card, p.form) == role for p in e.sketches[0].script.plays)]
    pressed = [entry for entry in own if entry.cell.subject.endswith(standard.ABILITY)]
    return (entry.sketches[0] for entry in pressed or own)


def skirmish(named: Sequence[Role], cards: CardTable, playable: Sequence[Card], rng: random.Random) -> Sketch:
    """A short, crowded fight at the left bridge: the named cards on either side, and others to meet them."""
    extras = [Role(card.name, "base") for card in playable if card.name in EXTRAS]
    anything = [Role(card.name, "base") for card in playable if not card.event]
    first = list(named[:2])
    pools = [pool for pool in (named, named, extras, extras, anything) if pool]
    roles = [*first, *(rng.choice(rng.choice(pools)) for _ in range(PLAYS - len(first)))]
    plays, forms = list[Play](), dict[tuple[int, str], Form]()
    for k, role in enumerate(role for role in roles if role.card != game.MIRROR):
        card, side = (
            cards.cards[role.card],
            k % 2 if k < len(first) and rng.random() < 0.7 else rng.randrange(2),
        )
        form = forms.setdefault((side, card.name), role.form)
        is_cast = card.kind == "spell" and card.anywhere
        row = rng.randint(11, 22) if is_cast else rng.randint(9, 14)
        tick = (
            rng.randint(SPREAD // 4, SPREAD + 60)
            if card.kind == "spell"
            else rng.randint(1, SPREAD * (k + 1) // PLAYS)
        )
        x, y = rng.randint(1, 5) * game.TILE + 500, (31 - row if side else row) * game.TILE + 500
        plays.append(Play(tick=tick, side=1 if side else 0, card=card.name, x=x, y=y, form=form))
        if standard.has_button(card, form):
            plays.append(standard.press(tick + rng.randint(25, 120), plays[-1]))
    sketch = standard.sketch_of(dict.fromkeys(plays), TICKS)
    script = sketch.script
    if rng.random() < 0.2:
        troops = standard.tower_troops(cards)
        script = replace(script, tower_troops=(rng.choice(troops), rng.choice(troops)))
    if rng.random() < 0.2:  # a tower that falls in the fight, and wakes its king
        script = replace(script, towers=[Tower(side, *game.TOWER_POINTS[side][1], 100) for side in (0, 1)])
    return Sketch(script, TICKS)
