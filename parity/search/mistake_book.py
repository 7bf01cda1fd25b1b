"""Searches a fit's mistakes for their menders, a few at a time, and remembers what it found."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from parity.search.battles import Battles, waves
from parity.search.candidates import CandidateValue, Change, undoing
from parity.search.groups import joined
from parity.search.menders import Searched, find_menders
from parity.search.survey import BattleSurvey

AT_A_TIME = 3  # mistakes of one battle that a round searches; many of the later ones go with them
DEEP = 4  # of a battle's mistakes, how many get a deep search


class Place(NamedTuple):
    """Of a mistake."""

    battle: str
    tick: int


class MistakeBook:
    def __init__(self, battles: Battles, candidates: Sequence[CandidateValue]) -> None:
        self._battles, self._candidates = battles, candidates
        self._harmful: set[CandidateValue] = set()
        self.searched: dict[Place, Searched] = {}

    def open_to(self, name: str, chosen: Change) -> list[CandidateValue]:
        """What a battle could be played under. Going back on a choice is a candidate like any other."""
        others = (c for c in self._candidates if c not in chosen and not self._battles.in_force(name, c))
        return [*others, *undoing(chosen)]

    def search_next(self, chosen: Change, surveys: Mapping[str, BattleSurvey], deep: bool) -> bool:
        """Whether any mistake was still to be searched so."""
        due = {name: ticks for name, survey in surveys.items() if (ticks := self._due(name, survey, deep))}
        firsts = {name: ticks[:1] for name, ticks in due.items() if ticks[0] == surveys[name].horizon}
        if deep and firsts:
            due = firsts
        # A search in which the engine fails finds nothing, and is not made again.
        self.searched |= {Place(n, tick): Searched(tick, deep, [], [], False) for n in due for tick in due[n]}
        for wave in [list(due)] if self._harmful else waves(list(due)):
            self.searched |= self.search(chosen, surveys, {name: due[name] for name in wave}, deep)
        return bool(due)

    def search(
        self,
        chosen: Change,
        surveys: Mapping[str, BattleSurvey],
        ticks: Mapping[str, list[int]],
        deep: bool = False,
        with_harmful: bool = False,
    ) -> dict[Place, Searched]:
        harmful = [] if with_harmful else sorted(self._harmful)
        ask = partial(find_menders, harmful=harmful, deep=deep)
        questions = {
            name: partial(ask, ticks=ticks[name], survey=surveys[name], candidates=self.open_to(name, chosen))
            for name in ticks
        }
        answers = self._battles.ask(chosen, questions, "Searching deeper" if deep else "Searching mistakes")
        found = {Place(name, one.tick): one for name in answers for one in answers[name]}
        for one in found.values():
            self._harmful.update(one.harmful)
            self._harmful -= set(joined(mender.change for mender in one.menders))
        return found

    def _due(self, name: str, survey: BattleSurvey, deep: bool) -> list[int]:
        done = {onset.tick: self.searched.get(Place(name, onset.tick)) for onset in survey.mistakes}
        if deep:
            return [tick for tick, found in list(done.items())[:DEEP] if not (found and found.deep)]
        return [tick for tick, found in done.items() if not found][:AT_A_TIME]

    def forget_changed(self, name: str, old: BattleSurvey, new: BattleSurvey) -> None:
        """A mistake is searched again once it looks otherwise, or has become the first."""
        for onset in old.mistakes:
            if onset not in new.mistakes or (onset.tick == old.horizon) != (onset.tick == new.horizon):
                self.searched.pop(Place(name, onset.tick), None)
