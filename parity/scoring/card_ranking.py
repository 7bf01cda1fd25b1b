"""Ranks the cards whose battles go wrong more often than the rest.

An interval is Newcombe's, from the two shares' Wilson intervals, which hold near 0% and 100% too. Each is widened for
the number of cards (Bonferroni), so that `CONFIDENCE` is that of all together: of 120 innocent cards, three would
stand out at 95% each.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, compress
from statistics import NormalDist

from parity.model.outcome import CardRank

CONFIDENCE = 0.95


def deviations(intervals: int = 1) -> float:
    """How far each of some intervals reaches, in standard deviations, for all to hold with `CONFIDENCE`."""
    return NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / (2 * intervals))


def _wilson(part: int, whole: int, z: float) -> tuple[float, float, float]:
    """A share, and how far its interval reaches below and above it."""
    share = part / whole
    centre = (part + z * z / 2) / (whole + z * z)
    half = z * math.sqrt(part * (1 - share) + z * z / 4) / (whole + z * z)
    return share, share - (centre - half), centre + half - share


def rank_cards(
    played: Sequence[Collection[str]], wrong: Sequence[bool], form_unknown: Collection[str] = ()
) -> list[CardRank]:
    """From each battle's cards and whether it went wrong. A card of every battle has no rest, and is left out."""
    battles, went_wrong = Counter(chain(*played)), Counter(chain(*compress(played, wrong)))
    z, all_wrong = deviations(max(len(battles), 1)), sum(wrong)
    ranks = []
    for card, count in battles.items():
        own, rest = (went_wrong[card], count), (all_wrong - went_wrong[card], len(played) - count)
        if count < len(played):
            (share, below, above), (others, others_below, others_above) = _wilson(*own, z), _wilson(*rest, z)
            low = share - others - math.hypot(below, others_above)
            high = share - others + math.hypot(above, others_below)
            ranks.append(CardRank(card, *own, *rest, (round(low, 4), round(high, 4)), card in form_unknown))
    return sorted(ranks, key=lambda rank: (rank.wrong == 0, -rank.interval[0], rank.card))
