"""Groups a run's battles by who made them, and by what they hold. Figures are never added across these groups."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from parity.model.results import PAIRINGS, Battle, Counts, Pairing, Run, add_counts
from parity.model.script import Origin
from parity.model.wording import population_name
from parity.reports.coverage import Coverage

TOWERS_ALONE, NOISY = ", towers alone", ", noisy"
FINER_THAN_NOISE = ("exact", "walk_within_20")


@dataclass(frozen=True)
class Population:
    origin: Origin
    client: str | None
    kind: str  # what follows its name, where its recordings hold less than others
    battles: Sequence[Battle]  # those scored
    unplayed: Sequence[Battle]

    @property
    def name(self) -> str:
        return population_name(self.origin, self.client) + self.kind

    def total(self, pairing: Pairing, part: str = "no_towers", whole_only: bool = False) -> Counts:
        chosen = (battle for battle in self.battles if battle.status == "whole" or not whole_only)
        return self._added(getattr(battle.counts[pairing], part) for battle in chosen)

    def _added(self, parts: Iterable[Counts]) -> Counts:
        """A column whose count is left out reads n/a."""
        unknown = FINER_THAN_NOISE if self.kind == NOISY else ()
        return {name: count for name, count in add_counts(parts).items() if name not in unknown}

    def coverage(self, pairing: Pairing) -> Coverage:
        return Coverage.of([*self.battles, *self.unplayed], pairing)

    def headline(self, pairing: Pairing) -> tuple[str, Counts]:
        """Its row's name and counts: without towers, unless nothing else was recorded."""
        return self.name, self.total(pairing, "all" if self.kind == TOWERS_ALONE else "no_towers")

    def cards(self, pairing: Pairing) -> dict[str, Counts]:
        """The card with the most misses first."""
        parts = defaultdict(list)
        for battle in self.battles:
            for card, counts in battle.counts[pairing].cards.items():
                parts[card].append(counts)
        totals = {card: self._added(parts[card]) for card in parts}
        return dict(
            sorted(totals.items(), key=lambda item: (-misses(item[1]), -item[1]["unit_ticks"], item[0]))
        )


def misses(counts: Counts) -> int:
    return counts.get("unit_ticks", 0) - counts.get("within_250", 0)


def kind_of(recorded: int, noise: int) -> str:
    """By its recorded unit-ticks. Towers alone would vanish in a figure without towers, and noise would spoil one."""
    if not recorded:
        return TOWERS_ALONE
    return NOISY if noise else ""


def populations(run: Run, unscored: bool = False) -> list[Population]:
    """Real battles first. `unscored` adds the groups of which no battle was played."""
    groups: dict[tuple[Origin, str | None, str], tuple[list[Battle], list[Battle]]] = defaultdict(
        lambda: ([], [])
    )
    for battle in run.battles:
        if battle.status != "invalid":
            kind = kind_of(Coverage.of([battle], run.pairing).recorded, battle.noise)
            scored, unplayed = groups[battle.origin, battle.client, kind]
            (scored if battle.scored else unplayed).append(battle)
    keys = sorted(groups, key=lambda key: (key[0], key[1] or "", key[2]))
    return [Population(*key, *groups[key]) for key in keys if groups[key][0] or unscored]


def both_pairings(run: Run) -> list[Pairing]:
    """The run's own first."""
    return sorted(PAIRINGS, key=lambda pairing: pairing != run.pairing)
