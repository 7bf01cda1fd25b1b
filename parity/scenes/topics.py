"""Reads from a setting's entry in the ledger which cards it is about."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from parity.model import game
from parity.model.cards import Card, CardTable, squash
from parity.model.script import Form

LONGEST_NAME = 3  # words
MOST_NAMED = 8  # cards of one setting
EMPHASIS = 4  # mentions that one counts for, where it is likelier to be the subject than others
FORM_WORDS: dict[str, Form] = {"evo": "ev1", "ev": "ev1", "evolved": "ev1", "hero": "hero"}
# What an entry may speak of without naming a card, and cards that bring it about.
BROUGHT_BY = {
    "stun|frozen|freez|held": ("Zap", "Freeze", "ElectroWizard", "IceSpirits"),
    "knock|pushback|ladder": ("Log", "Fireball", "Snowball", "Bowler"),
    "attract|pull": ("Tornado",),
    "buff|slow": ("Rage", "IceWizard", "Poison"),
    "air|fly": ("Minions", "BabyDragon"),
    "building": ("Cannon", "Tesla", "Tombstone"),
    "jump|leap": ("HogRider", "RoyalHogs", "Prince"),
    "spawner": ("Tombstone", "Witch", "BarbarianHut"),
    "doomed|projectile|shot": ("Musketeer", "Archer", "SpearGoblins"),
    "contact|avoid|body": ("Skeletons", "Barbarians", "Giant"),
}


class Role(NamedTuple):
    card: str
    form: Form = "base"


class Topic(Struct, frozen=True):
    """Each list has a card as often as it should be drawn, and the likeliest first."""

    named: list[Role]
    implied: list[Role]  # by `BROUGHT_BY`
    tower_troops: list[str]
    of_levels: bool
    of_a_fall: bool  # of a tower


def named_in(text: str, cards: CardTable, playable: Sequence[Card]) -> Counter[Role]:
    """The mentions of each card, in any spelling, as in "two Evo Royal Ghosts" or "tests/little_prince.rs"."""
    known = {card.name: card for card in playable if card.name != game.MIRROR}  # a word of geometry, there
    plainest_last = sorted(
        playable, key=lambda card: (not card.event, card.kind != "spell", -len(card.units))
    )
    of_unit = {
        squash(unit): Role(card.name, form)
        for card in plainest_last
        for form, kit in reversed(cards.kits.get(card.name, {}).items())
        for unit in kit.fighters
    }

    def role_of(words: Sequence[str]) -> Role | None:
        name = squash("".join(words))
        for spelling in (name, f"{name}s", name.removesuffix("s")):
            if (card := cards.find(spelling)) in known:
                return Role(card)
            if spelling in of_unit:
                return of_unit[spelling]
        return None

    # A test's file is named after what it is about, where prose also names the cards that happened to be there.
    text = re.sub(
        r"(?<=/)\w+(?=\.)", lambda file: f"{file[0].title()} and " * EMPHASIS, text.replace("-", "")
    )
    words, mentions = re.findall(r"[A-Za-z]+(?:\.[A-Z]\b)*", text), Counter[Role]()
    taken = 0  # words, up to the end of the last name
    for at, word in enumerate(words):
        for end in range(at + LONGEST_NAME, at, -1) if at >= taken and word[0].isupper() else ():
            if role := role_of(words[at:end]):
                beside = (FORM_WORDS.get(other.casefold()) for other in words[max(at - 1, 0) : end + 1])
                form = next((form for form in beside if form and form in known[role.card].ids), role.form)
                mentions[Role(role.card, form)] += 1 if mentions and form == "base" else EMPHASIS
                taken = end
                break
    return mentions


def _in_proportion(mentions: Counter[Role], entries: Counter[Role]) -> list[Role]:
    """A card that few `entries` name says more than the Knight, who is in every other."""
    weights = Counter(
        {role: math.ceil(10 * count / math.sqrt(entries[role])) for role, count in mentions.items()}
    )
    return [role for role, weight in weights.most_common(MOST_NAMED) for _ in range(weight)]


def topics(notes: Mapping[str, str], cards: CardTable, playable: Sequence[Card]) -> dict[str, Topic]:
    """By setting. An entry is also about what its whole section is, as all of `hide` is about the Tesla."""
    named = {key: named_in(text, cards, playable) for key, text in notes.items()}
    sections: dict[str, list[Counter[Role]]] = defaultdict(list)
    for key, mentions in named.items():
        sections[key.partition(".")[0]].append(mentions)
    in_ledger = Counter(role for mentions in named.values() for role in mentions)
    names, found = {card.name for card in playable}, {}
    for key, text in notes.items():
        section = sections[key.partition(".")[0]]
        entries = Counter(role for mentions in section for role in mentions)
        usual = Counter(
            {role: 2 * EMPHASIS for role, count in entries.items() if 3 * count > 2 * len(section)}
        )
        implied, words = Counter[Role](), (f"{key} " * EMPHASIS + text).casefold()
        for pattern, bringers in BROUGHT_BY.items():
            count = len(re.findall(rf"(?<![a-z])(?:{pattern})", words))
            implied.update({Role(name): count for name in bringers if name in names})
        found[key] = Topic(
            _in_proportion(named[key] + usual or entries, in_ledger),
            list(implied.elements()),
            [troop for troop in cards.tower_troops if squash(troop.removesuffix("Tower")) in squash(text)],
            of_levels="level" in key.casefold(),
            of_a_fall=bool(re.search(r"(?<![a-z])king|fall", key.casefold())),
        )
    return found
