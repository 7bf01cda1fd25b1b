"""An engine's towers on a few ticks of a battle."""

from msgspec import Struct

from parity.engines.played import Played
from parity.model.results import Breakdown
from parity.model.script import PlayResult
from parity.model.table import ABSENT

Board = list[tuple[int, int, int | None]]  # each tower's x, y and hp; one that has fallen may be left out


class TowerReply(Struct):
    boards: list[Board] = []
    plays: list[PlayResult] = []  # none from an engine that says nothing of them
    end: int | None = None
    failure: Breakdown | None = None

    @classmethod
    def of(cls, played: Played) -> "TowerReply":
        table = played.table
        boards: list[Board] = [[] for _ in table.ticks]
        columns = (table.frame, table["x"], table["y"], table["hp"])
        for frame, x, y, hp in zip(*(c[table.is_tower[table.entity]].tolist() for c in columns), strict=True):
            boards[frame].append((x, y, None if hp == ABSENT else hp))
        return cls(boards, played.plays if played.judges_plays else [], played.end, played.failure)
