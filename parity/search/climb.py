"""Chooses a fit's settings, by moving to ones that rank better for as long as it finds any.

`Climb.run` lists the ways to find such a move. Windows and votes only propose one: nothing is chosen but by `_move`,
which replays every battle from tick 0. Going back on a choice is a candidate too, so each stays open to revision.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from parity.search.battles import Battles
from parity.search.candidates import CandidateValue, Change, changed
from parity.search.effects import acting_before
from parity.search.groups import halves, joined
from parity.search.mistake_book import MistakeBook, Place
from parity.search.promising import promising
from parity.search.survey import BattleSurvey, improves, survey
from parity.search.voting import Ballot, Winner, elect

FIRST_VOTES = 2  # a first mistake's weight, since nothing that went wrong earlier can mislead it
MOST_REPAIRS = 3  # changes that may follow one which shortens a horizon, to put that right


class Climb:
    def __init__(
        self, battles: Battles, candidates: Sequence[CandidateValue], on_move: Callable[[], None]
    ) -> None:
        self.battles, self._candidates, self._on_move = battles, candidates, on_move
        self.chosen: Change = ()
        self.surveys: dict[str, BattleSurvey] = {}  # under `chosen`, of the battles that have been included
        self.book = MistakeBook(battles, candidates)
        self.winners: dict[Change, Winner] = {}  # of any vote so far
        self._shortens: dict[Change, list[str]] = {}  # winners, with the battles whose horizons they shorten
        self._rejected: set[tuple[Change, Place]] = set()  # votes for what proved no better
        self._visited: set[Change] = {()}
        self._firsts_searched_under: Change = ()

    @property
    def all_exact(self) -> bool:
        return not any(one.mistakes for one in self.surveys.values())

    def survey_under(self, chosen: Change, names: Iterable[str]) -> dict[str, BattleSurvey]:
        return self.battles.ask(chosen, dict.fromkeys(names, partial(survey)), "Counting mistakes")

    def include(self, names: Iterable[str]) -> None:
        self.surveys = dict(sorted((self.surveys | self.survey_under(self.chosen, names)).items()))
        self._shortens.clear()
        self._firsts_searched_under = self.chosen

    def run(self) -> None:
        """Each way says whether it found anything to do. A dearer one is taken only when no cheaper one does."""
        ways: list[Callable[[], bool]] = [
            partial(self._search_and_vote, deep=False),
            self._take_with_repairs,
            partial(self._search_and_vote, deep=True),
            self._reopen_first_mistakes,
            self._take_promising,
        ]
        while not self.all_exact and any(way() for way in ways):
            pass

    # The ways.

    def _search_and_vote(self, deep: bool) -> bool:
        """Searches some more mistakes, and takes the winners that shorten no horizon."""
        searched = self.book.search_next(self.chosen, self.surveys, deep)
        winners, checked = self._vote(), set[Change]()
        while unchecked := [winner.change for winner in winners if winner.change not in checked]:
            self._note_shortened_horizons(unchecked)
            checked.update(unchecked)
            winners = self._vote()
        self._take(winners)
        return searched or bool(winners)

    def _take_with_repairs(self) -> bool:
        """A right value can shorten a horizon where it hid another wrong one, or needs another beside it."""
        for winner in self._vote(shortening=True):
            self._reject(winner)
            change, shortened = winner.change, self._shortens[winner.change]
            for _ in range(MOST_REPAIRS):
                if not (repair := self._repair(change, shortened)):
                    break
                change += repair
            if self._move(change, {shortened[0], *(place.battle for place in winner.voters)}):
                del self._shortens[winner.change]
                return True
        return False

    def _reopen_first_mistakes(self) -> bool:
        """One that had no mender may have one beside the settings that have been chosen since."""
        if self._firsts_searched_under == self.chosen:
            return False
        self._firsts_searched_under = self.chosen
        for name, one in self.surveys.items():
            self.book.searched.pop(Place(name, one.horizon), None)
        return True

    def _take_promising(self) -> bool:
        """One that shortens any horizon is passed over, since it would be dear to correct in every battle."""
        before = self.chosen
        found = promising(self.battles, before, self.surveys, self._candidates)
        self._note_shortened_horizons(list(found))
        for change, names in found.items():
            if not self.all_exact and change not in self._shortens:
                self._move(change, names)
        return self.chosen != before

    # What they share.

    def _vote(self, shortening: bool = False) -> list[Winner]:
        """Among the menders that are known to shorten a horizon, or among the others."""
        ballots = []
        for place, found in sorted(self.book.searched.items()):
            is_first = place.tick <= self.surveys[place.battle].horizon
            menders = [
                mender
                for mender in found.menders
                if (is_first or not mender.left)  # a later mistake votes only for what mends it whole
                and (mender.change in self._shortens) == shortening
                and (mender.change, place) not in self._rejected
                and changed(self.chosen, mender.change) != self.chosen
            ]
            ballots.append(Ballot(place, FIRST_VOTES if is_first else 1, menders))
        winners = elect(ballots, self.battles.ledger)
        self.winners |= {winner.change: winner for winner in winners}
        return winners

    def _note_shortened_horizons(self, changes: list[Change]) -> None:
        """Up to its horizon a battle is exact, so whatever acts there makes it wrong."""
        questions = {
            n: partial(acting_before, changes=changes, tick=s.horizon) for n, s in self.surveys.items()
        }
        shortens = defaultdict(list)
        for name, found in self.battles.ask(self.chosen, questions, "Replaying from tick 0").items():
            for change in found:
                shortens[change].append(name)
        self._shortens |= shortens

    def _repair(self, change: Change, names: Sequence[str]) -> Change:
        """What mends the first of these battles whose horizon a change shortens, without undoing that change."""
        chosen, keys = changed(self.chosen, change), {candidate.key for candidate in change}
        for name in names:
            new = self.survey_under(chosen, [name])
            if new and new[name].horizon < self.surveys[name].horizon:
                # What is right only beside this change has been harmful by itself.
                found = self.book.search(chosen, new, {name: [new[name].horizon]}, with_harmful=True)
                whole = (mender.change for one in found.values() for mender in one.menders if not mender.left)
                return next((one for one in whole if keys.isdisjoint(c.key for c in one)), ())
        return ()

    def _take(self, winners: Sequence[Winner]) -> None:
        """All at once if that is better, and else by halves."""
        names = {place.battle for winner in winners for place in winner.voters}
        if not winners or self._move(joined(winner.change for winner in winners), names):
            return
        if len(winners) == 1:
            self._reject(winners[0])
        for half in halves(winners):
            self._take(half)

    def _reject(self, winner: Winner) -> None:
        self._rejected.update((winner.change, place) for place in winner.voters)

    def _move(self, change: Change, likeliest: Iterable[str]) -> bool:
        """Makes a change if that is better: first in the battles where it should be, and then in all."""
        chosen, new = changed(self.chosen, change), dict[str, BattleSurvey]()
        if chosen in self._visited:
            return False
        for names in (sorted(likeliest), list(self.surveys)):
            new |= self.survey_under(chosen, [name for name in names if name not in new])
            if not improves({name: self.surveys[name] for name in names}, new):
                return False
        self.adopt(chosen, new)
        return True

    def adopt(self, chosen: Change, surveys: dict[str, BattleSurvey]) -> None:
        for name, old in self.surveys.items():
            self.book.forget_changed(name, old, surveys[name])
        self.chosen, self.surveys = chosen, dict(sorted(surveys.items()))
        self._visited.add(chosen)
        self._on_move()
