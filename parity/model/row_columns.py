"""The columns of a table's rows, each declared once.

Plain tables, Parquet files, the engine protocol, counts, reports, baselines and differences all follow from this list.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

Kind = Literal["troop", "building"]


@dataclass(frozen=True)
class Scoring:
    """How a column is scored, where both the recording and the engine give it. Equal values agree."""

    title: str  # in a table of scores
    count: str  # of the unit-ticks on which it agrees
    stem: str  # of the names of its other two counts
    adjective: str  # as in "loses 12 hp-exact unit-ticks"
    meaning: str

    @property
    def over(self) -> str:
        """The count of the unit-ticks on which it is scored."""
        return f"{self.stem}_ticks"

    @property
    def withheld(self) -> str:
        """The count of the recorded unit-ticks that have it, in battles where the engine gives none of it."""
        return f"{self.stem}_withheld"


@dataclass(frozen=True)
class RowColumn:
    name: str
    meaning: str
    scoring: Scoring | None = None


DECLARED = (
    RowColumn("x", "position, 1,000 to a tile"),
    RowColumn("y", "position; side 0 defends low y"),
    RowColumn(
        "hp", "hit points", Scoring("hp exact", "hp_exact", "hp", "hp-exact", "both alive, with equal hp")
    ),
    RowColumn("max_hp", "full hit points"),
    RowColumn(
        "target",
        "the target's `id`; -1 for none, -2 for something outside the table",
        Scoring(
            "target",
            "target",
            "target",
            "right-target",
            "both alive, and the targets are a pair or both none; a tower that a unit only walks towards, "
            "or a target just dead, agrees with none",
        ),
    ),
    RowColumn(
        "path_n",
        "nodes left on the route",
        Scoring(
            "path n", "path_n", "path", "right-path", "both alive, with as many nodes left on their routes"
        ),
    ),
    RowColumn(
        "shield",
        "hit points left in its shield; 0 with none",
        Scoring("shield", "shield_exact", "shield", "shield-exact", "both alive, with equal shields"),
    ),
    RowColumn("state", "0 idle, 1 walking, 2 attacking, 4 deploying, 5 jumping, 6 under ground, 11 waiting"),
    RowColumn("radius", "collision radius"),
    RowColumn("stun", "ticks of stun left"),
    RowColumn("knockback", "ticks of knockback left"),
    RowColumn("buffs", "how many buffs it carries"),
    RowColumn("attack_phase", "0 outside an attack"),
    RowColumn("attack_progress", "the attack's clock, ms"),
    RowColumn("attack_load", "the attack's load timer, ms"),
    RowColumn("contact", "how far it steers round a body, 0 for not at all"),
    RowColumn("heading_x", "the way it faces, with a length of 256"),
    RowColumn("heading_y", "likewise"),
    RowColumn("segment_x", "the way to its next node when it took that, with a length of 256; 0 with none"),
    RowColumn("segment_y", "likewise"),
    RowColumn("route", "the next node of the route, as row × 36 + column in half tiles; -1 with no route"),
    RowColumn("goal", "the last node of the route, likewise"),
)
COLUMNS = {column.name: column.meaning for column in DECLARED}
OPTIONAL_SCORED = {column.name: column.scoring for column in DECLARED if column.scoring}
SCORED = ("x", "y", *OPTIONAL_SCORED)
# Those of the first stored formats. Stored digests cover them whether a table has them or not, so this cannot change.
FIRST_SCORED = ("x", "y", "hp", "target", "path_n")
STEERING = ("contact", "heading_x", "heading_y", "segment_x", "segment_y")


def later_scored(given: Collection[str]) -> list[str]:
    """Those of some columns that are scored, and are not in `FIRST_SCORED`."""
    return [name for name in SCORED if name in given and name not in FIRST_SCORED]
