"""Groups a run's battles by who made them. Figures are never added across these groups."""

from collections.abc import Sequence
from dataclasses import dataclass

from parity.model.results import Battle, Counts, Pairing, Run, add_counts
from parity.model.script import Origin
from parity.reports.markdown import population_name


@dataclass(frozen=True)
class Population:
    origin: Origin
    client: str | None
    battles: Sequence[Battle]  # those scored
    unplayed: Sequence[Battle]

    @property
    def name(self) -> str:
        return population_name(self.origin, self.client)

    def total(self, pairing: Pairing, part: str = "no_towers", whole_only: bool = False) -> Counts:
        chosen = (battle for battle in self.battles if battle.status == "whole" or not whole_only)
        return add_counts(getattr(battle.counts[pairing], part) for battle in chosen)

    def cards(self, pairing: Pairing) -> dict[str, Counts]:
        """The card with the most misses first."""
        names = {card for battle in self.battles for card in battle.counts[pairing].cards}
        totals = {c: add_counts(b.counts[pairing].cards.get(c, {}) for b in self.battles) for c in names}
        return dict(
            sorted(totals.items(), key=lambda item: (-misses(item[1]), -item[1]["unit_ticks"], item[0]))
        )


def misses(counts: Counts) -> int:
    return counts.get("unit_ticks", 0) - counts.get("within_250", 0)


def populations(run: Run) -> list[Population]:
    """Real battles first."""
    scored = run.scored()
    keys = sorted(
        {(battle.origin, battle.client) for battle in scored}, key=lambda key: (key[0], key[1] or "")
    )
    unplayed = [battle for battle in run.battles if battle.status == "unplayed"]
    return [
        Population(*key, *([b for b in part if (b.origin, b.client) == key] for part in (scored, unplayed)))
        for key in keys
    ]
