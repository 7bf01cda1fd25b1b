"""Measures a recorder's lapse: the most frames on end for which it may lose sight of an entity.

A Knight that is missing for two frames and comes back shows that the recorder drops rows. One that does so
often also drops first and last rows, so its first sight of a unit is no birth, and its last no death. But a Knight
that is out of sight three times for three seconds, beside twenty units that never are, says nothing of those.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from parity.model import game
from parity.model.table import Entity, Ints, Mask, Table

# A recorder often loses units if its lives have at least this many gaps, and this many for each row.
HABIT_GAPS, HABIT_SHARE = 2, 0.001
UNLIKELY = 1e-6  # the chance that more rows than a lapse are missing at one end of a life
LONG_ABSENCE = 40  # frames; a charm lasts longer
BEYOND_LONGEST = 4  # a lapse is at most this many times the longest gap
# The chance, at most, that long gaps fall on the same few entities of a recorder that may lose any.
SAME_FEW = 0.1


def missed_frames(table: Table, entities: Sequence[Entity]) -> Ints:
    """For each row but the last, the frames until its entity's next row; -1 where it has none."""
    missed = np.where(np.diff(table.entity) == 0, np.diff(table.frame) - 1, -1)
    # A charmed unit is not lost: it goes on from the same place on the other side.
    card = np.unique([entity.card for entity in entities], return_inverse=True)[1]
    side = np.array([entity.side for entity in entities])

    def marks(rows: Ints) -> Iterator[tuple[int, ...]]:
        columns = (
            card[table.entity[rows]],
            side[table.entity[rows]],
            table.frame[rows],
            table["x"][rows],
            table["y"][rows],
        )
        return zip(*(column.tolist() for column in columns), strict=True)

    arrivals = defaultdict(list)
    for own_card, own_side, frame, *point in marks(np.flatnonzero(missed) + 1):
        arrivals[own_card, own_side, frame].append(point)
    gaps = np.flatnonzero(missed > 0)
    for row, (own_card, own_side, frame, *point) in zip(gaps.tolist(), marks(gaps), strict=True):
        # A long absence is a charm even if the first rows on the other side are lost too.
        unseen = range(1, LONG_ABSENCE if missed[row] > LONG_ABSENCE else 2)
        if any(
            math.dist(point, other) < game.FAR + game.PUSH * (later - 1)
            for later in unseen
            for other in arrivals.get((own_card, 1 - own_side, frame + later), ())
        ):
            missed[row] = -1
    return missed


def _lapse(missed: Ints) -> int:
    """The most frames on end that a recorder with these gaps may be expected to miss."""
    missed = missed[missed >= 0]
    gaps = missed[missed > 0]
    if len(gaps) < max(HABIT_GAPS, HABIT_SHARE * len(missed)):
        return 0
    share = len(gaps) / (len(missed) + 1)
    usual = int(np.quantile(gaps, 0.5, method="lower"))  # of two gaps, the longer may be a lone outage
    by_chance = math.log(UNLIKELY) / math.log(share) * usual
    by_length = 2 * int(np.sort(gaps)[-HABIT_GAPS])  # where rows go missing in bursts, chance says too little
    return int(min(max(by_chance, by_length), BEYOND_LONGEST * int(gaps.max())))


def lapses_of(missed: Ints, x: Ints, y: Ints) -> tuple[int, int]:
    """The lapse for units, and for towers, from the frames missed after rows on those points.

    Each is 0 where the recorder does not often lose them. Towers are told by their places, since a reader has no
    names for a capture's cards.
    """
    places = [px * game.HEIGHT + py for points in game.TOWER_POINTS for px, py in points]
    of_tower = np.isin(x.astype(np.int64) * game.HEIGHT + y, places)
    return _by_kind(missed, of_tower)


def _by_kind(missed: Ints, of_tower: Mask) -> tuple[int, int]:
    def lapse(own: Ints) -> int:
        """Where all gaps together show the habit, one of its own shows that a kind is not spared."""
        return (_lapse(own) or _lapse(missed)) if (own > 0).any() else 0

    return lapse(missed[~of_tower]), lapse(missed[of_tower])


def unit_lapse(table: Table) -> int:
    return lapses_of(missed_frames(table, table.entities), table["x"][:-1], table["y"][:-1])[0]


def _gaps_of_a_few(missed: Ints, entity: Ints) -> Mask:
    """The gaps that are so long that only a few entities have them, and those again and again."""
    shares = np.bincount(entity) / max(len(entity), 1)
    for length in np.unique(missed[missed > 1]).tolist():
        long = missed >= length
        losers, gaps = np.unique(entity[long]), np.count_nonzero(long)
        by_chance = (1 - (1 - shares) ** gaps).sum()  # the entities that as many gaps would fall on
        if 2 * len(losers) <= by_chance and shares[losers].sum() ** (gaps - len(losers)) < SAME_FEW:
            return np.asarray(long)
    return np.zeros(len(missed), bool)


def entity_lapses(table: Table, entities: Sequence[Entity]) -> Ints:
    """Each entity's own lapse. Gaps that only a few have lengthen theirs alone."""
    missed, owner = missed_frames(table, entities), table.entity[:-1]
    tower = np.array([entity.is_tower for entity in entities], bool)
    of_few = np.zeros(len(missed), bool)
    for kind in (tower[owner], ~tower[owner]):
        of_few[kind] = _gaps_of_a_few(missed[kind], owner[kind])
    longest, common = (
        np.array(_by_kind(gaps, tower[owner]))[tower.astype(int)]
        for gaps in (missed, np.where(of_few, -1, missed))
    )
    return np.asarray(np.where(np.isin(np.arange(len(entities)), owner[of_few]), longest, common))
