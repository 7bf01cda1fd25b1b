"""Known answers for the real battle on royalesim 0.1.42."""

from typing import NamedTuple

PLAY_TICKS = [172, 272, 603, 936, 1329, 1415]
CARDS = {"Skeletons": 816, "BattleRam": 384, "Prince": 360, "DarkPrince": 263, "Giant": 98, "Musketeer": 13}
LIFE_COUNTS = (
    "unit_ticks",
    "within_250",
    "within_500",
    "within_1000",
    "hp_exact",
    "alive_mismatch",
    "missing",
    "extra",
)


def assert_known_answers(battle):
    assert (battle.status, battle.first_difference, battle.first_divergence) == ("whole", None, None)
    assert [play.tick for play in battle.plays] == PLAY_TICKS
    for tally in (battle.counts["tick"], battle.counts["life"]):
        for name in ("unit_ticks", "both_alive", "exact", "hp_exact", "path_n", "target"):
            assert (tally.all[name], tally.no_towers[name]) == (8179, 1934), name
        counts = tally.no_towers
        assert (counts["target_raw"], counts["walk_ticks"], counts["moving_ticks"]) == (935, 1177, 1771)
        assert {card: tally.cards[card]["unit_ticks"] for card in CARDS} == CARDS


class Fault(NamedTuple):
    """A setting that breaks the engine. Its accepted causes are model-labelled."""

    set: str
    life: tuple[int, ...]  # as LIFE_COUNTS
    tick: tuple[int, int]  # unit-ticks, and those within 250
    difference: int
    divergence: int | None
    causes: str


# fmt: off
FAULTS = [
    Fault("movement.ATTACKING_UNIT_MOVEMENT=frozen",
          (1934, 1830, 1933, 1933, 1930, 1, 0, 0), (1934, 1830), 329, None, "contact walking"),
    Fault("movement.DEPLOYING_HEADING=zeroed",
          (1934, 1934, 1934, 1934, 1934, 0, 0, 0), (1934, 1934), 1174, None, ""),
    Fault("formation.LAYOUT=engine_grid",
          (1937, 965, 1767, 1926, 1923, 11, 0, 0), (1937, 969), 173, 852, "spawn"),
    Fault("charge.ACCUMULATOR=walk_delta_length",
          (1937, 1932, 1932, 1932, 1920, 5, 0, 0), (1937, 1932), 234, None, "walking"),
    Fault("charge.ACCUMULATOR=net_move_length",
          (1937, 1932, 1932, 1932, 1920, 5, 0, 0), (1937, 1932), 234, None, "walking"),
    Fault("charge.MULTIPLIER_MEANING=accumulation_rate",
          (2362, 1214, 1230, 1260, 1319, 222, 225, 206), (2362, 1214), 234, 250, "walking"),
    Fault("charge.CHARGED_HIT_TIMING=after_load_time_windup",
          (1934, 1878, 1881, 1916, 1848, 2, 0, 0), (1934, 1878), 329, 498, "attack-timing"),
    Fault("pathfinding.ALGORITHM=weighted_grid_astar_community",
          (1969, 792, 1029, 1264, 1709, 115, 0, 0), (1962, 792), 193, 649, "walking"),
    Fault("pathfinding.ALGORITHM=lane_flow_with_local_avoidance",
          (2063, 751, 894, 925, 1759, 170, 0, 0), (2063, 751), 193, 637, "walking"),
    Fault("pathfinding.PATH_SEARCH=trace_fitted_astar",
          (3126, 881, 946, 981, 1658, 1195, 225, 0), (3126, 881), 234, 556, "walking"),
    Fault("match.KING_ACTIVATE_TIME_MS=3300",
          (1934, 1934, 1934, 1934, 1919, 0, 0, 0), (1934, 1934), 563, None, "targeting attack-timing"),
    Fault("spawner.DEATH_SPAWN_LAYOUT=engine_grid_within_radius",
          (1935, 1719, 1786, 1934, 1927, 1, 0, 0), (1935, 1719), 1153, None, "spawn"),
    Fault("combat.KING_DAMAGE_PERCENT_PER_LEVEL=7",
          (1934, 1934, 1934, 1934, 1723, 0, 0, 0), (1934, 1934), 581, None, "damage"),
    Fault("combat.PROJECTILE_Y_OFFSET=not_read",
          (1935, 1934, 1934, 1934, 1934, 1, 0, 0), (1935, 1934), 911, None, "attack-timing"),
    Fault("targeting.ATTACK_RANGE_RULE=range_plus_target_radius",
          (2009, 1432, 1530, 1916, 1663, 93, 0, 0), (2009, 1432), 280, 498, "targeting attack-timing"),
    Fault("time.SPEED_TO_SUBTILES_PER_TICK=15",
          (2198, 635, 754, 938, 1391, 346, 0, 0), (2198, 651), 193, 242, "walking"),
    Fault("time.SPEED_TO_SUBTILES_PER_TICK=19",
          (1952, 945, 1239, 1705, 1667, 86, 0, 0), (1952, 968), 193, 490, "walking"),
    Fault("time.SPEED_TO_SUBTILES_PER_TICK=20",
          (1970, 804, 911, 1198, 1474, 171, 0, 0), (1970, 814), 193, 271, "walking"),
    Fault("time.PROJECTILE_SPEED_TO_SUBTILES_PER_TICK=6",
          (2033, 1934, 1934, 1934, 1652, 99, 0, 0), (2033, 1934), 305, 628, "attack-timing"),
    Fault("match.KING_ACTIVATE_TIME_MS=0",
          (1934, 1879, 1879, 1879, 1806, 55, 0, 0), (1934, 1879), 498, 575, "targeting attack-timing"),
    Fault("match.KING_ACTIVATE_TIME_MS=60000",
          (2394, 1823, 1823, 1823, 1612, 460, 111, 0), (2394, 1823), 569, 653, "targeting attack-timing"),
    Fault("match.REGULAR_TIME_S=40",
          (3359, 1193, 1202, 1220, 1439, 1425, 495, 0), (3359, 1196), 801, 812, "battle-end"),
]
# fmt: on
