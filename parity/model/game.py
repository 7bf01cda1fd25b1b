"""Clash Royale's constants, and the tolerances that scores are read at.

Positions are integers in native units. Side 0 defends low y.
"""

TICK_MS = 50
TILE = 1000
WIDTH, HEIGHT = 18 * TILE, 32 * TILE
SUBTILES = 18  # to one native unit, in engines that keep finer positions
ROUTE_COLUMNS, ROUTE_ROWS = 36, 64  # routes run over half tiles
RIVER = (15 * TILE, 17 * TILE)
REGULAR_TICKS, OVERTIME_END = 3600, 6000
DEFAULT_LEVEL = 11
MAX_LEVEL = 20
MIRROR = "Mirror"

KING, PRINCESS = "KingTower", "PrincessTower"
TOWER_CARDS = (KING, PRINCESS)
TOWER_RADII = {KING: 1400, PRINCESS: 1000}
USUAL_RADIUS = 600  # of a body whose own is not known
# For each side: the king, the princess tower at low x, the one at high x.
TOWER_POINTS = (
    ((9000, 3000), (3500, 6500), (14500, 6500)),
    ((9000, 29000), (3500, 25500), (14500, 25500)),
)

# The game's behaviour states.
IDLE, WALKING, ATTACKING, DEPLOYING, JUMPING, UNDERGROUND, CASTING, WAITING = 0, 1, 2, 4, 5, 6, 10, 11
STARTING = (DEPLOYING, WAITING, UNDERGROUND)  # of a unit that has just been put down
STATE_NAMES = {
    IDLE: "idle",
    WALKING: "walking",
    ATTACKING: "attacking",
    DEPLOYING: "deploying",
    JUMPING: "jumping",
    UNDERGROUND: "under ground",
    CASTING: "casting",
    WAITING: "waiting",
}

ELIXIR = 10_000  # a capture's `elixir_raw` for one elixir
FULL_ELIXIR = 10 * ELIXIR
TAP_WAITS = range(23, 39)  # the ticks that the game is seen to take from a tap to its effect
PUSH = 150  # the most that contact moves a unit in a tick
TOUCHING = 100  # the gap between two bodies that push each other
FASTEST_DECAY = 8  # hp a tick; no lifetime drains faster
MAX_FRAME_GAP = 12  # the longest run of ticks that a capture misses

NEAR = 250  # the headline tolerance, and where a divergence has its onset
FAR = 1000  # beyond this a unit has diverged
WALK_TIGHT = 20  # less than one step of the slowest walker
LIFE_WINDOW = 100  # ticks between two births that may still be one unit
PRESENCE_FRAMES = 3  # a presence mismatch this long is a divergence
MIN_PREFIX = 100  # ticks


def tile_centre(value: float) -> int:
    """The centre of the tile that holds a coordinate."""
    return int(value // TILE) * TILE + TILE // 2


def clock(tick: int) -> str:
    """Time since the battle began, as m:ss.cc."""
    minutes, rest = divmod(tick * TICK_MS, 60_000)
    return f"{minutes}:{rest // 1000:02}.{rest % 1000 // 10:02}"
