"""Each death in a table, and the words that say who dealt it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from parity.hits.blows import Blow, Blows
from parity.hits.threats import Manner
from parity.model.arms import Arms
from parity.model.errors import one_line
from parity.model.script import Play
from parity.model.table import Entity, Table

OWN_ENDS: dict[Manner, str] = {
    "blew itself up": "blowing itself up",
    "decay": "as its time runs out",
    "ran out of time": "as its time runs out",
    "turned into something else": "turning into another unit",
    "fell with its mount": "along with its mount",
}
WEAPONS: dict[Manner, str] = {
    "splash": "'s splash",
    "damage over time": "'s damage over time",
    "death blast": "'s death blast",
    "landing": "'s landing",
    "reflect": "'s reflected hit",
    "special": "'s special attack",
}


class Death(NamedTuple):
    entity: int
    victim: Entity
    tick: int  # the first on which it is known to be dead
    row: int  # its last
    blow: Blow | None  # None where nothing tells

    @property
    def verb(self) -> str:
        return "falls" if self.victim.is_tower else "dies"

    @property
    def dealer(self) -> int | None:
        """The other entity that dealt it, if one did."""
        return self.blow.dealer if self.blow and self.blow.dealer != self.entity else None

    def how(self, name_of: Callable[[int], str]) -> str:
        """What follows "dies, ", such as "killed by MegaKnight's splash"."""
        blow = self.blow
        if blow is None:
            return "and who dealt it is not known"
        if blow.manner in OWN_ENDS:
            return OWN_ENDS[blow.manner]
        dealer = one_line(blow.card, 60) if blow.dealer is None else name_of(blow.dealer)
        ended = "destroyed" if self.victim.is_tower else "killed"
        return f"{'' if blow.exact else 'probably '}{ended} by {dealer}{WEAPONS.get(blow.manner, '')}"


def deaths_of(table: Table, plays: Sequence[Play], arms: Arms | None) -> list[Death]:
    """In the order of their ticks. Without the cards' weapons no dealer is certain."""
    blows, deaths = Blows(table, plays, arms), []
    for k, (entity, frame) in enumerate(zip(table.entities, blows.field.gone, strict=True)):
        if frame < len(table.ticks):
            blow = blows.killer(k)
            if blow and arms is None:
                blow = blow._replace(exact=False)
            deaths.append(Death(k, entity, int(table.ticks[frame]), int(table.bounds[k + 1]) - 1, blow))
    return sorted(deaths, key=lambda death: death.tick)
