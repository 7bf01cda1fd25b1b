"""Reads a run of the suite: how each scene stands, and which of the failing ones to look at first."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from parity.model import game
from parity.model.findings import UNKNOWN, Fault
from parity.model.results import Battle, Difference, Run
from parity.model.row_columns import OPTIONAL_SCORED
from parity.scenes.standard import LEDGER, Cell
from parity.scenes.trial import is_exact
from parity.scoring.sets import BAR, is_at_the_bar

Standing = Literal["exact", "close", "wrong", "not loaded"]
STANDINGS: tuple[Standing, ...] = ("exact", "close", "wrong", "not loaded")
WIDESPREAD = 8  # cards that go wrong in the same words, from which the fault is no one card's


@dataclass
class Simplest:
    """The simplest scene that fails in some way, and the others that fail in that way."""

    battle: Battle
    cause: str
    evidence: str
    filed: list[Battle] = field(default_factory=list)


@dataclass
class Grid:
    cells: dict[Cell, Standing]
    leads: list[Simplest]
    not_given: list[str]  # the recorded columns that the engine leaves out

    def counts(self) -> Counter[Standing]:
        return Counter(self.cells.values())

    def subjects(self) -> list[str]:
        """Of the standard scenes."""
        return sorted({cell.subject for cell in self.cells if cell.situation != LEDGER})


def _not_given(battle: Battle, run: Run) -> list[str]:
    counts = battle.counts[run.pairing].all if battle.counts else {}
    return [name for name, scoring in OPTIONAL_SCORED.items() if counts.get(scoring.withheld)]


def standing(battle: Battle, run: Run) -> Standing:
    """The bar alone would call a scene close whose units the engine lacks, or whose towers have other hp."""
    if battle.failure:
        return "wrong"
    if battle.status != "whole":
        return "not loaded" if battle.limit in ("card", "adapter", "option") else "wrong"
    if "hp" in _not_given(battle, run) or any(play.refused for play in battle.plays):
        return "wrong"
    if is_exact(battle):
        return "exact"
    tally = battle.counts[run.pairing]
    there = 100 * tally.no_towers["both_alive"] >= BAR * tally.no_towers["unit_ticks"]
    right_hp = 100 * tally.all["hp_exact"] >= BAR * tally.all["hp_ticks"]
    return "close" if is_at_the_bar(tally) and there and right_hp else "wrong"


def grid_of(run: Run) -> Grid | None:
    """None for a run that holds no scene of the suite. A scene that repeats another stands as that one does."""
    scenes = {b.name: b for b in run.battles if b.origin == "engine" or not b.scored}
    names = {name: name for name in scenes} | {k: v for k, v in run.duplicates.items() if v in scenes}
    found = {cell: scenes[same] for name, same in names.items() if (cell := Cell.of(name))}
    if not found:
        return None
    cells = {cell: standing(battle, run) for cell, battle in found.items()}
    failing = {
        battle.name: (cell, battle) for cell, battle in found.items() if cells[cell] in ("close", "wrong")
    }
    simplest_first = [battle for _, battle in sorted(failing.values(), key=lambda one: _size(*one))]
    not_given = {name for battle in found.values() for name in _not_given(battle, run)}
    return Grid(cells, _leads(run, simplest_first), sorted(not_given))


def _size(cell: Cell, battle: Battle) -> tuple[int, int, bool, bool, str]:
    """Fewer plays first; then plain cards before forms, and the usual tower before other troops."""
    unusual_tower = not battle.plays and cell.subject != game.PRINCESS
    return len(battle.plays), cell.subject.count("."), cell.situation == LEDGER, unusual_tower, battle.name


def _differences(battle: Battle) -> list[Difference]:
    return [*battle.set_up, *filter(None, [battle.first_difference])]


def _culprit(difference: Difference) -> str:
    return difference.card if difference.culprit == UNKNOWN else difference.culprit


def _words(difference: Difference) -> str:
    """Its evidence without its names and numbers."""
    return " ".join(re.findall(r"\b[a-z]+\b", re.sub(r" of (?=[A-Z])", " ", difference.evidence)))


class _Ways:
    """The ways in which each scene goes wrong: the run's faults that it shows, and any other first difference."""

    def __init__(self, run: Run, failing: Sequence[Battle]) -> None:
        self._run = run
        self._faults: dict[str, list[tuple[int, Fault]]] = defaultdict(list)
        for number, fault in enumerate(run.faults):
            for name in fault.battles:
                self._faults[name].append((number, fault))
        self._culprits: dict[str, set[str]] = defaultdict(set)
        for difference in (one for battle in failing for one in _differences(battle)):
            self._culprits[_words(difference)].add(_culprit(difference))

    def of(self, battle: Battle) -> dict[object, Simplest]:
        """Each under a key that is the same in every scene that goes wrong in that way."""
        if battle.failure:
            return {battle.failure.reason: Simplest(battle, "engine-failure", battle.failure.reason)}
        faults = self._faults[battle.name]
        ways: dict[object, Simplest] = {number: Simplest(battle, f.cause, f.evidence) for number, f in faults}
        for one in () if battle.mistakes and faults else _differences(battle):
            quantity = "hp" if (one.cause, one.column) == ("set-up", "hp") else None
            measured = (f for _, f in faults if f.cause == one.cause or (quantity and f.quantity == quantity))
            if not any(_culprit(one) in fault.cards for fault in measured):
                is_widespread = len(self._culprits[_words(one)]) >= WIDESPREAD
                key = _words(one) if is_widespread else (_culprit(one), one.cause, one.column)
                ways.setdefault(key, Simplest(battle, one.cause, one.evidence))
        for play in (play for play in battle.plays if play.would_move):
            evidence = f"the engine would lay the {play.card} of tick {play.tick} on {play.would_move}"
            ways.setdefault("moved tap", Simplest(battle, "spawn", evidence))
        for play in (play for play in battle.plays if play.refused and not ways):
            evidence = f"the engine refuses the {play.card} of tick {play.tick}: {play.refused}"
            ways[play.card, "refused"] = Simplest(battle, "play", evidence)
        if "hp" in _not_given(battle, self._run):
            ways["no hp"] = Simplest(battle, "set-up", "the engine gives no hp")
        reason = battle.reason or "it was not played whole"
        return ways or {reason: Simplest(battle, battle.status, reason)}


def _leads(run: Run, failing: Sequence[Battle]) -> list[Simplest]:
    """`failing` has the simplest first. Of leads with as many plays, that under which most is filed comes first."""
    ways, leads = _Ways(run, failing), dict[object, Simplest]()
    for battle in failing:
        for key, lead in ways.of(battle).items():
            if key in leads:
                leads[key].filed.append(battle)
            else:
                leads[key] = lead
    return sorted(leads.values(), key=lambda lead: (len(lead.battle.plays), -len(lead.filed)))
