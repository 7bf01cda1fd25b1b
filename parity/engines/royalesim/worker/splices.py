"""What some settings come to in a snapshot, without a battle object made under them, which takes 50 ms.

Nearly every setting has fields of its own, so a combination has the fields of its members. Hundreds are learnt
at once: each is set in its own four of some thirteen battle objects, and owns the fields that change in just those.
"""

import functools
import itertools
import math
import re
from collections import defaultdict
from typing import Any

from .build import TOWER_ORDER, sim, start_idle
from .notes import Notes
from .snapshot import Snapshot

Fields = dict[str, Any]
Override = tuple[str, str]  # a key, and its value as JSON
SETTING_NAME = re.compile(r"\b[A-Z][A-Z\d_]{3,}\b")
WEIGHT = 4
FEW = 6  # settings, up to which each is learnt alone


@functools.lru_cache(64)
def fields_under(overrides: frozenset[Override]) -> Fields:
    battle = sim.Battle(["Knight"], TOWER_ORDER, calibration_overrides=dict(overrides))
    start_idle(battle)
    return Snapshot(battle).settings


def _holds_always(refusal: str) -> bool:
    """One that names a second setting, or another reason, may depend on the settings beside it."""
    return "has no engine implementation" in refusal and len(set(SETTING_NAME.findall(refusal))) == 1


class Splices:
    def __init__(self, always: dict[str, str]) -> None:
        self._always = frozenset(always.items())
        self._learnt: dict[Override, Fields | str] = {}  # or why the engine refuses it

    def fields(self, overrides: dict[str, str], notes: Notes | None = None) -> Fields:
        """Raises the engine's own `ValueError` for a value that it refuses."""
        whole = frozenset(overrides.items())
        card_data = {override for override in whole if override[0].startswith("cards.")}  # these share fields
        members = sorted(whole - self._always - card_data)
        for note in notes.unread() if notes and not self._learnt.keys() >= set(members) else ():
            self._learnt |= {(key, text): part for key, text, part in note}
        new = [override for override in members if override not in self._learnt]
        self._learn(new)
        if notes and new:
            notes.add([(*override, self._learnt[override]) for override in new])
        learnt = [self._learnt[override] for override in members]
        for refusal in (part for part in learnt if isinstance(part, str) and _holds_always(part)):
            raise ValueError(refusal)
        parts = [part for part in learnt if not isinstance(part, str)]
        merged = {name: value for part in parts for name, value in part.items()}
        if len(parts) < len(members) or len(merged) < sum(map(len, parts)):
            return fields_under(whole)
        return {**fields_under(self._always | card_data), **merged}

    def _changes(self, overrides: list[Override]) -> Fields:
        plain, found = fields_under(self._always), fields_under(self._always.union(overrides))
        return {name: found.get(name) for name in {*plain, *found} if found.get(name) != plain.get(name)}

    def _learn_alone(self, override: Override) -> None:
        try:
            self._learnt[override] = self._changes([override])
        except ValueError as error:
            self._learnt[override] = str(error)

    def _learn(self, overrides: list[Override]) -> None:
        while len(overrides) > FEW:
            try:
                self._changes(overrides)
                return self._learn_together(overrides)
            except ValueError as error:
                words = SETTING_NAME.findall(str(error))
                named = [override for override in overrides if override[0].partition(".")[2] in words]
                if len(named) == 1 and _holds_always(str(error)):
                    self._learnt[named[0]] = str(error)
                else:
                    self._learn((named or overrides)[: len(overrides) // 2])
            overrides = [override for override in overrides if override not in self._learnt]
        for override in overrides:
            self._learn_alone(override)

    def _learn_together(self, overrides: list[Override]) -> None:
        count = next(n for n in itertools.count(WEIGHT) if math.comb(n, WEIGHT) >= len(overrides))
        codes = dict(
            zip(map(frozenset, itertools.combinations(range(count), WEIGHT)), overrides, strict=False)
        )
        seen: dict[str, dict[int, Any]] = defaultdict(dict)
        for k in range(count):
            for name, value in self._changes([o for code, o in codes.items() if k in code]).items():
                seen[name][k] = value
        learnt: dict[Override, Fields] = {override: {} for override in overrides}
        sharing = set()
        for name, values in seen.items():
            owner, (value, *others) = codes.get(frozenset(values)), values.values()
            if owner and all(other == value for other in others):
                learnt[owner][name] = value
            else:
                sharing |= {override for code, override in codes.items() if code <= values.keys()}
        self._learnt.update(learnt)
        for override in sharing:
            self._learn_alone(override)
