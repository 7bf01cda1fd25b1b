"""Follows a stretch of differences back, from antecedent to antecedent, to where it began."""

from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

from parity.diagnosis.antecedents import ANTECEDENTS, Trail
from parity.diagnosis.causes import name_cause
from parity.diagnosis.history import POSITION, TARGET
from parity.diagnosis.scene import FreeReplay
from parity.diagnosis.stretches import Stretch

# Of the stretches that begin on one frame, the earlier kind explains the later.
ORDER = ("play", "hp", "death", "birth", "knockback", "pace", "conduct", "contact", "set-up")


class ChainStep(NamedTuple):
    stretch: Stretch
    through: str


class Chains:
    def __init__(self, replay: FreeReplay) -> None:
        self._replay = replay
        self.cause = cache(lambda stretch: name_cause(replay.scene(stretch)))
        self._rank, self._parent = cache(self._rank_of), cache(self._parent_of)
        self._earlier = cache(lambda stretch: self._antecedent(stretch, lambda o: o.start < stretch.start))

    def chain(self, stretch: Stretch) -> list[ChainStep]:
        """From the origin to the stretch. Each step says how the one before leads to it."""
        steps = []
        while parent := self._parent(stretch):
            steps.append(ChainStep(stretch, parent.through))
            stretch = parent.stretch
        return [ChainStep(stretch, ""), *reversed(steps)]

    def earliest(self, stretches: Collection[Stretch]) -> Stretch:
        """Of those that begin together, the one that explains the others."""
        first = min(stretch.start for stretch in stretches)
        tied = [stretch for stretch in stretches if stretch.start == first]
        return tied[0] if len(tied) == 1 else min(tied, key=self._rank)

    def _rank_of(self, stretch: Stretch) -> tuple[bool, int, bool, bool, Stretch]:
        """One that has an antecedent on an earlier frame comes first, and the others go by their kind."""
        scene, kind = self._replay.scene(stretch), str(stretch.aspect)
        if kind == "birth" and scene.just_played:
            kind = "play"
        elif kind == "hp" and not scene.age:
            kind = "conduct"
        elif kind == "conduct" and self.cause(stretch).name in ("knockback", "contact"):
            kind = self.cause(stretch).name
        columns = stretch.columns
        return (
            not self._earlier(stretch),
            ORDER.index(kind),
            not columns & POSITION,
            not columns & TARGET,
            stretch,
        )

    def _parent_of(self, stretch: Stretch) -> ChainStep | None:
        def tied_before(other: Stretch) -> bool:
            return (
                other.start == stretch.start and other != stretch and self._rank(other) < self._rank(stretch)
            )

        tied = len(self._replay.stretches.begun(stretch.start, stretch.start)) > 1
        return self._earlier(stretch) or (self._antecedent(stretch, tied_before) if tied else None)

    def _antecedent(self, stretch: Stretch, precedes: Callable[[Stretch], bool]) -> ChainStep | None:
        trail = Trail(self._replay.scene(stretch), precedes, self.cause)
        for antecedent in ANTECEDENTS:
            if stretch.aspect in antecedent.aspects and (found := set(antecedent.find(trail))):
                return ChainStep(self.earliest(found), antecedent.through)
        return None
