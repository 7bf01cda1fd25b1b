"""The quantities that are measured, each declared once."""
# ruff: noqa: E501

from dataclasses import dataclass


@dataclass(frozen=True)
class Quantity:
    name: str
    meaning: str
    wording: str  # of a finding, after "Most cards"
    least_samples: int  # that each table needs of one value
    slack: int = 0  # two samples this far apart are one value
    relative_slack: float = 0.0  # the same, as a share of the value
    by_level: bool = False

    def tolerance(self, value: float) -> float:
        return max(self.slack, self.relative_slack * value)


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("hp", "full hit points at birth", "have {} times the hp", 1, by_level=True),
        Quantity("step", "the distance walked in a tick, at a steady pace", "step {} times as far", 15, slack=1, relative_slack=0.02),
        Quantity("deploy", "ticks from the play until the unit can act", "take {} times as long to deploy", 2),
        Quantity("first_hit", "ticks from walking up to a tower until it loses hp", "take {} times as long to land a first hit", 3, slack=1),
        Quantity("hit_interval", "ticks between two hits on one target", "take {} times as long between hits", 2),
        Quantity("damage", "the hp that one hit takes", "deal {} times the damage", 3, by_level=True),
        Quantity("range", "the distance from a tower's centre at which the unit stops to attack it", "stop {} times as far from a tower", 3, slack=130),
        Quantity("lifetime", "ticks in which a building's decay uses up its hp", "last {} times as long", 1, relative_slack=0.03),
        Quantity("spawn_interval", "ticks between two waves of a spawner", "take {} times as long between waves", 3),
        Quantity("count", "units that one play puts down", "put down {} times as many units", 2),
    )
}  # fmt: skip
