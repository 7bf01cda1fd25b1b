"""Searches for the settings that rank best.

Each round, the mistakes nominate their menders and vote. The winners are taken if a plain replay from tick 0
bears them out. Going back on a choice is a candidate like any other, so every choice stays open to revision.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from parity.comparison import ranking
from parity.comparison.ranking import NO_GAIN
from parity.search.candidates import AS_GIVEN, CandidateValue, Change, changed, in_force
from parity.search.groups import joined
from parity.search.lab import Lab, waves
from parity.search.menders import Mender, Nominees
from parity.search.tasks import Nominate, Screen, Surveyed, TakeSurvey

Surveys = dict[str, Surveyed]
AT_A_TIME = 3  # mistakes of one battle that a round searches; many of the later ones go with them
FIRST_VOTES = 2  # a first mistake's weight, since nothing that went wrong earlier can mislead it
MOST_REPAIRS = 3  # changes that may follow one which spoils another battle, to put that right
DEEP_LATER = 3  # of a battle's later mistakes, how many get a deep search


class Spot(NamedTuple):
    battle: str
    tick: int


def improves(old: Surveys, new: Surveys) -> bool:
    """By the one order. A battle on which the engine fails has no survey, and nothing makes up for that."""
    if not old.keys() <= new.keys():
        return False
    return ranking.total(ranking.gain(old[name].standing, new[name].standing) for name in old) > NO_GAIN


class Climb:
    def __init__(self, lab: Lab, candidates: Sequence[CandidateValue], report: Callable[[], None]) -> None:
        """`report` is called whenever `chosen` and `standings` have changed."""
        self._lab, self._candidates, self._report = lab, candidates, report
        self.chosen: Change = ()
        self.standings: Surveys = {}
        self.rivals: dict[Change, set[Change]] = {}  # of each change taken, those that mended the same
        self.claims: dict[str, set[str]] = defaultdict(set)  # of each setting, the battles that voted for it
        self._breakers: set[CandidateValue] = (
            set()
        )  # they have spoilt some place, so only a deep search tries them
        self._menders: dict[Spot, list[Mender]] = {}
        self._searched: dict[Spot, bool] = {}  # whether deeply
        self._spoilers: dict[Change, list[str]] = {}  # nominees that shorten these battles' horizons
        self._rejected: set[tuple[Change, Spot]] = set()
        self._visited: set[Change] = {()}

    def survey(self, chosen: Change, battles: Iterable[str]) -> Surveys:
        return self._lab.ask(chosen, dict.fromkeys(battles, TakeSurvey()), "Counting mistakes")

    def include(self, battles: Iterable[str]) -> None:
        self.standings = dict(sorted({**self.standings, **self.survey(self.chosen, battles)}.items()))
        self._spoilers.clear()
        self._report()

    def start_again(self, standings: Surveys) -> None:
        """From the settings in force, whose standings these are."""
        self.chosen, self.standings = (), standings
        self._searched.clear()
        self._menders.clear()
        self._report()

    @property
    def all_exact(self) -> bool:
        return not any(standing.mistakes for standing in self.standings.values())

    def run(self) -> None:
        """Until nothing helps, even when every first mistake is searched afresh under the final settings."""
        searched_under = self.chosen
        while not self.all_exact:
            if self._round(deep=False) or self._try_spoilers() or self._round(deep=True):
                continue
            if searched_under == self.chosen:
                return
            searched_under = self.chosen
            for name, standing in self.standings.items():
                self._searched.pop(Spot(name, standing.horizon), None)

    # Nominating.

    def open_to(self, battle: str, chosen: Change) -> list[CandidateValue]:
        """Going back to the value that it had is a candidate of each setting that is chosen."""
        others = (c for c in self._candidates if c not in chosen and not self._lab.in_force(battle, c))
        return [*others, *(CandidateValue(candidate.key, AS_GIVEN) for candidate in chosen)]

    def _nominate(
        self,
        chosen: Change,
        standings: Surveys,
        ticks: Mapping[str, list[int]],
        deep: bool,
        every: bool = False,
    ) -> dict[str, list[Nominees]]:
        """At first in waves, so that each learns from those before it which candidates spoil things.

        Those are left to a deep search, unless `every` candidate is wanted.
        """
        found: dict[str, list[Nominees]] = {}
        names = [name for name in ticks if ticks[name]]
        for wave in [names] if self._breakers else waves(names):
            breakers = [] if every else sorted(self._breakers)
            tasks = {
                name: Nominate(
                    ticks[name],
                    standings[name].horizon,
                    standings[name].corrections,
                    self.open_to(name, chosen),
                    breakers,
                    deep,
                )
                for name in wave
            }
            answers = self._lab.ask(chosen, tasks, "Searching deeper" if deep else "Searching mistakes")
            for one in (one for name in answers for one in answers[name]):
                self._breakers.update(one.breakers)
                self._breakers -= set(joined(mender.change for mender in one.menders))
            found |= answers
        return found

    def _due(self, battle: str, deep: bool) -> list[int]:
        ticks = [place.tick for place in self.standings[battle].mistakes]
        if deep:
            return [tick for tick in ticks[: 1 + DEEP_LATER] if not self._searched.get(Spot(battle, tick))]
        return [tick for tick in ticks if Spot(battle, tick) not in self._searched][:AT_A_TIME]

    def _round(self, deep: bool) -> bool:
        """Whether it found anything to do."""
        due = {name: self._due(name, deep) for name in self.standings}
        firsts = {
            name: ticks[:1] for name, ticks in due.items() if ticks[:1] == [self.standings[name].horizon]
        }
        due = firsts if deep and firsts else due
        for name, answers in self._nominate(self.chosen, self.standings, due, deep).items():
            self._menders |= {Spot(name, found.tick): found.menders for found in answers}
        self._searched |= {Spot(name, tick): deep for name in due for tick in due[name]}
        screened: set[Change] = set()
        while unscreened := [change for change in self._elect() if change not in screened]:
            self._screen(unscreened)
            screened.update(unscreened)
        winners = self._elect()
        self._take(list(winners), winners)
        return any(due.values()) or bool(winners)

    # Voting.

    def _is_first(self, spot: Spot) -> bool:
        return spot.tick <= self.standings[spot.battle].horizon

    def _ballots(self, spoilers: bool) -> dict[Spot, list[Mender]]:
        """A later mistake votes only for what mends it whole."""
        ballots = {}
        for spot in (
            Spot(name, p.tick) for name, standing in self.standings.items() for p in standing.mistakes
        ):
            ballots[spot] = [
                mender
                for mender in self._menders.get(spot, ())
                if (self._is_first(spot) or not mender.left)
                and (mender.change in self._spoilers) == spoilers
                and (mender.change, spot) not in self._rejected
                and changed(self.chosen, mender.change) != self.chosen
            ]
        return ballots

    def _elect(self, spoilers: bool = False) -> dict[Change, list[Spot]]:
        """The change with most votes, then that with most among the mistakes left, and so on."""
        ballots, winners = self._ballots(spoilers), dict[Change, list[Spot]]()
        while True:
            taken = {candidate.key for candidate in joined(winners)}
            votes: dict[Change, list[int]] = defaultdict(lambda: [0, 0])
            for spot, menders in ballots.items():
                free = [mender for mender in menders if taken.isdisjoint(c.key for c in mender.change)]
                for mender in free:
                    votes[mender.change][mender.rank != free[0].rank] += (
                        FIRST_VOTES if self._is_first(spot) else 1
                    )
            if not votes:
                return winners
            best = max((count, self._plainness(change), change) for change, count in votes.items())[-1]
            winners[best] = [
                spot for spot, menders in ballots.items() if any(m.change == best for m in menders)
            ]
            as_good = [self._as_good(ballots.pop(spot), best) for spot in winners[best]]
            for candidate in best:
                self.claims[candidate.key].update(spot.battle for spot in winners[best])
            self.rivals[best] = set.intersection(*as_good) - {best}

    def _plainness(self, change: Change) -> tuple[int, bool, bool]:
        """Of equals, the fewest settings win; then going back, and then the ledger's own values."""
        ledger = self._lab.harness.engine.ledger
        back = all(candidate.text == AS_GIVEN for candidate in change)
        return -len(change), back, all(in_force(ledger, {}, c.key) == c for c in change)

    @staticmethod
    def _as_good(menders: Sequence[Mender], change: Change) -> set[Change]:
        rank = next(mender.rank for mender in menders if mender.change == change)
        return {mender.change for mender in menders if mender.rank == rank}

    # Accepting.

    def _spoilt(self, chosen: Change, changes: list[Change]) -> dict[Change, list[str]]:
        tasks = {name: Screen(changes, standing.horizon) for name, standing in self.standings.items()}
        spoilt = defaultdict(list)
        for name, found in self._lab.ask(chosen, tasks, "Replaying from tick 0").items():
            for change in found:
                spoilt[change].append(name)
        return spoilt

    def _screen(self, changes: list[Change]) -> None:
        self._spoilers |= self._spoilt(self.chosen, changes)

    def _take(self, changes: Sequence[Change], claims: Mapping[Change, list[Spot]]) -> bool:
        """All at once if that is better, and else by halves."""
        if not changes:
            return False
        battles = sorted({spot.battle for change in changes for spot in claims[change]})
        if self._move_to(changed(self.chosen, joined(changes)), battles):
            return True
        if len(changes) == 1:
            self._rejected.update((changes[0], spot) for spot in claims[changes[0]])
            return False
        half = len(changes) // 2
        return self._take(changes[:half], claims) | self._take(changes[half:], claims)

    def take_each(self, candidates: Sequence[CandidateValue]) -> bool:
        """In turn, each that is better on top of those before it. Whether any was."""
        before = self.chosen
        for candidate in candidates:
            if not self.all_exact:
                self._move_to(changed(self.chosen, [candidate]), list(self.standings))
        return self.chosen != before

    def _move_to(self, chosen: Change, likeliest: Sequence[str]) -> bool:
        """If that is better: first in the battles where it should be, then in all."""
        if chosen in self._visited:
            return False
        new: Surveys = {}
        for battles in (likeliest, list(self.standings)):
            new |= self.survey(chosen, [name for name in battles if name not in new])
            if not improves({name: self.standings[name] for name in battles}, new):
                return False
        self.adopt(chosen, new)
        return True

    def adopt(self, chosen: Change, standings: Surveys) -> None:
        self._forget_near_changes(standings)
        self.chosen, self.standings = chosen, dict(sorted(standings.items()))
        self._visited.add(chosen)
        self._report()

    def _forget_near_changes(self, new: Surveys) -> None:
        """A mistake is searched again once it has become the first, or looks otherwise."""
        for name, standing in new.items():
            old = self.standings[name]
            same = set(old.mistakes) & set(standing.mistakes)
            kept = {p.tick for p in same if (p.tick == old.horizon) == (p.tick == standing.horizon)}
            for place in (place for place in old.mistakes if place.tick not in kept):
                self._searched.pop(Spot(name, place.tick), None)
                self._menders.pop(Spot(name, place.tick), None)

    def _try_spoilers(self) -> bool:
        """A right value can spoil a battle in which it hid another wrong one, or needs another beside it."""
        for change, spots in self._elect(spoilers=True).items():
            self._rejected.update((change, spot) for spot in spots)
            chosen, moved = changed(self.chosen, change), change
            for _ in range(MOST_REPAIRS):
                repair = self._repair(chosen, moved, self._spoilers[change])
                if not repair:
                    break
                chosen, moved = changed(chosen, repair), (*moved, *repair)
            battles = sorted({*(spot.battle for spot in spots), *self._spoilers[change][:1]})
            if self._move_to(chosen, battles):
                del self._spoilers[change]
                return True
        return False

    def _repair(self, chosen: Change, moved: Change, battles: Sequence[str]) -> Change:
        """What mends the first of these battles that is still spoilt, without undoing what was moved."""
        for name in battles:
            standings = self.survey(chosen, [name])
            if name in standings and (horizon := standings[name].horizon) < self.standings[name].horizon:
                # What is right only beside this change has spoilt places by itself.
                answers = self._nominate(chosen, standings, {name: [horizon]}, deep=False, every=True).get(
                    name, []
                )
                menders = (mender for found in answers for mender in found.menders if not mender.left)
                keys = {candidate.key for candidate in moved}
                return next((m.change for m in menders if keys.isdisjoint(c.key for c in m.change)), ())
        return ()
