"""Mistakes vote for their menders.

Say that A and B both mend a Knight's mistake, and that A mends a Giant's too. A wins, two to one, and those two
mistakes vote no more. B is never tried, unless A proves no better when the battles are played under it.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from parity.search.candidates import AS_GIVEN, Change, Ledger, in_force
from parity.search.menders import Mender
from parity.search.mistake_book import Place


class Ballot(NamedTuple):
    place: Place
    weight: int
    menders: list[Mender]  # the best first


class Winner(NamedTuple):
    change: Change
    voters: list[Place]
    equals: set[Change]  # the others that mend each of those as well as it does


def elect(ballots: Sequence[Ballot], ledger: Ledger) -> list[Winner]:
    """The change with most votes, then that with most among the mistakes left, and so on. No two share a setting."""
    winners: list[Winner] = []
    while True:
        taken = {candidate.key for winner in winners for candidate in winner.change}
        # A ballot votes for all that are as good as its best. Its lesser menders only break ties.
        votes, lesser_votes = Counter[Change](), Counter[Change]()
        for ballot in ballots:
            free = [one for one in ballot.menders if taken.isdisjoint(c.key for c in one.change)]
            for one in free:
                (votes if one.rank == free[0].rank else lesser_votes)[one.change] += ballot.weight
        if not votes:
            return winners
        best = max(votes, key=lambda one: (votes[one], lesser_votes[one], _plainness(one, ledger), one))
        voters = [ballot for ballot in ballots if any(one.change == best for one in ballot.menders)]
        equals = set.intersection(*(_as_good(ballot.menders, best) for ballot in voters))
        winners.append(Winner(best, [ballot.place for ballot in voters], equals - {best}))
        ballots = [ballot for ballot in ballots if ballot not in voters]


def _plainness(change: Change, ledger: Ledger) -> tuple[int, bool, bool]:
    """Of equals, the fewest settings win; then going back, and then the ledger's own values."""
    goes_back = all(candidate.text == AS_GIVEN for candidate in change)
    return -len(change), goes_back, all(in_force(ledger, {}, c.key) == c for c in change)


def _as_good(menders: Sequence[Mender], change: Change) -> set[Change]:
    rank = next(one.rank for one in menders if one.change == change)
    return {one.change for one in menders if one.rank == rank}
