"""What a headline's rows hold, and what they stand on."""

from parity.model.table import Entity
from parity.reports import headline
from tests.reports.test_royaleviser import battle_of
from tests.scoring.test_noise import jittering
from tests.small import king, table, unit


def shown(run, *titles):
    return [[row[headline.HEADINGS.index(title)] for title in titles] for row in headline.rows(run)]


def test_a_battle_of_towers_alone_has_its_own_row_beside_one_with_units():
    run, _, _ = battle_of(table([unit(), king()]), table([unit(), king()]))
    run.battles.append(battle_of(table([king()]), table([king(hp=900)]))[1])
    assert shown(run, "battles", "hp exact") == [["1", "100.0%"], ["1", "0.0%"]]
    assert headline.rows(run)[1][0].endswith("towers alone")


def test_what_is_excused_is_not_covered():
    seen = table([unit(alive=range(60))]).with_entities(
        [Entity(0, "Knight", None, "troop", may_live=(0, 99))]
    )
    run, _, _ = battle_of(seen, table([unit(alive=range(80))]))
    assert shown(run, "exact", "covers") == [["100.0%", "75.0%"]]


def test_a_noisy_battle_has_its_own_row_with_no_exact_share():
    run, _, _ = battle_of(table([unit()]), table([unit()]))
    run.battles.append(battle_of(table([jittering(3500)]), table([unit()]))[1])
    assert shown(run, "exact", "≤250", "horizon") == [["100.0%"] * 3, ["n/a", "100.0%", "100.0%"]]
    assert "positions are noisy" in headline.extents(run)[1]
