"""What a recording holds besides its rows, which only a corrected replay reads: whole routes, and shots in the air."""

from collections.abc import Sequence

from msgspec import Struct

from parity.model import game

CELLS = game.ROUTE_COLUMNS * game.ROUTE_ROWS


class Route(Struct, array_like=True, gc=False):
    """A route as it was first seen, from its next node on, and the ticks on which a unit was on it."""

    first_tick: int
    last_tick: int
    nodes: list[int]


class SeenShot(Struct, array_like=True, gc=False):
    tick: int
    side: int
    card: str | None  # of the unit that fired it; a tower's has none
    x: int
    y: int


class Inner(Struct, frozen=True):
    routes: list[Route] = []
    shots: list[SeenShot] = []


class RouteLog:
    """Gathers routes from the frames. A unit walks one route for many frames, and each shows what is left of it."""

    def __init__(self) -> None:
        self.routes: list[Route] = []
        self._latest: dict[object, Route] = {}

    def note(self, unit: object, tick: int, goal_first: Sequence[int]) -> None:
        """The game lists a route from its goal back."""
        if len(goal_first) <= 2:  # its row gives both ends
            return
        nodes, known = list(reversed(goal_first)), self._latest.get(unit)
        if known and known.nodes[-len(nodes) :] == nodes:
            known.last_tick = tick
        elif len(set(nodes)) == len(nodes) and min(nodes) >= 0 and max(nodes) < CELLS:  # else it is no route
            self._latest[unit] = Route(tick, tick, nodes)
            self.routes.append(self._latest[unit])
