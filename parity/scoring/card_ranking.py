"""Ranks the cards whose battles go wrong more often than the rest.

The interval of a difference joins the two shares' own, as Newcombe's does. Those are exact (Clopper-Pearson): with
Wilson's, a rare card stood out by chance in up to 11% of trials. Each is widened for the number of cards (Bonferroni),
so that `CONFIDENCE` is that of all together: of 120 innocent cards, three would stand out at 95% each.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, compress

from parity.model.outcome import CardRank

CONFIDENCE = 0.95


def _reach_below(part: int, whole: int, tail: float) -> float:
    """How far under a share its interval begins. `tail` is the chance that the true share is lower still."""
    from scipy.special import betaincinv  # slow to import, and only battles that go wrong need it

    return part / whole - float(betaincinv(part, whole - part + 1, tail)) if part else 0


def rank_cards(
    played: Sequence[Collection[str]], wrong: Sequence[bool], form_unknown: Collection[str] = ()
) -> list[CardRank]:
    """From each battle's cards and whether it went wrong. A card of every battle has no rest, and is left out."""
    counts, went_wrong = Counter(chain(*played)), Counter(chain(*compress(played, wrong)))
    all_wrong, ranks = sum(wrong), []
    for card, battles in counts.items() if all_wrong else ():
        own, others_wrong, others = went_wrong[card], all_wrong - went_wrong[card], len(played) - battles
        if not others:
            continue
        difference, tail = own / battles - others_wrong / others, (1 - CONFIDENCE) / (2 * len(counts))
        below = math.hypot(
            _reach_below(own, battles, tail), _reach_below(others - others_wrong, others, tail)
        )
        above = math.hypot(
            _reach_below(battles - own, battles, tail), _reach_below(others_wrong, others, tail)
        )
        interval = round(difference - below, 4), round(difference + above, 4)
        ranks.append(CardRank(card, own, battles, others_wrong, others, interval, card in form_unknown))
    return sorted(ranks, key=lambda rank: (rank.wrong == 0, -rank.interval[0], rank.card))
