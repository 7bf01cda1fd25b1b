"""What each card can hurt with. Lengths are in native units, and times in ticks."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

# A bundle brings its arms from outside.
Figure = Annotated[int, Meta(ge=0, lt=2**31)]
Amounts = Annotated[tuple[Figure, ...], Meta(max_length=32)]

# What sets a weapon off. A `special` is an ability or an evolution's gift, whose moment the cards do not tell.
Trigger = Literal["attack", "dash", "reflect", "death", "landing", "cast", "special"]
# What a card can bring besides damage: a throw or a pull; a stun, a slow, a rage or a heal; a random draw.
SideEffect = Literal["knockback", "status", "chance"]


class Weapon(Struct, frozen=True, omit_defaults=True):
    trigger: Trigger
    amounts: Amounts  # that one hit may take from a troop; none where that is not known
    on_towers: Amounts = ()  # where they are other amounts
    on_buildings: Amounts = ()  # likewise
    tower_percent: Figure = 100  # in a card table, where `on_towers` follows from the level's amounts
    reach: Figure = 0  # from its holder's edge to its target's
    splash: Figure = 0  # radius
    around_holder: bool = False  # its splash is not centred on its target
    carry: Figure = 0  # how far its shot flies or rolls on, hitting all in its way
    chain: Figure = 0  # how far from its target it can leap to others
    speed: Figure = 0  # of its shot; 0 with no shot
    period: Figure = 0  # from one hit to the next
    delay: Figure = 0  # from its trigger to its first hit
    lasts: Figure = 0  # for which it may go on hitting after that
    pellets: Annotated[int, Meta(ge=1, le=32)] = 1  # the most hits that one victim takes at once
    air: bool = True
    ground: bool = True


class Fighter(Struct, frozen=True, omit_defaults=True):
    """A kind of unit or tower."""

    weapons: tuple[Weapon, ...] = ()
    hp: Figure = 0
    radius: Figure = 0
    flying: bool = False
    lifetime: Figure = 0  # in which age alone takes all its hp
    kamikaze: bool = False
    fuse: Figure = 0  # in which a kamikaze loses all its hp, once it attacks
    hatches: Figure | None = None  # the age from which it may turn into another unit
    rides: bool = False  # it ends with the unit that carries it


class Sway(Struct, frozen=True, omit_defaults=True):
    """The circle in which a spell changes how units move."""

    radius: Figure
    lasts: Figure  # from the cast until it has let the last of them go
    own: bool = False  # it acts on its caster's units
    pulls: bool = False  # else it changes their pace


class Kit(Struct, frozen=True, omit_defaults=True):
    """One form of a card. In a card table its figures are those before a level scales them."""

    fighters: dict[str, Fighter] = {}  # by unit, the card's main one first
    spells: tuple[Weapon, ...] = ()
    side_effects: tuple[SideEffect, ...] = ()
    sways: tuple[Sway, ...] = ()


class Arms(Struct, frozen=True):
    """The kits of one battle at their levels, which are saved with it."""

    kits: dict[str, Kit]  # by `kit_key` for a card, and by `tower_key` for a tower


def kit_key(card: str, form: str, level: int) -> str:
    return f"{card} {form} {level}"


def tower_key(card: str, side: int) -> str:
    return f"{card} {side}"
