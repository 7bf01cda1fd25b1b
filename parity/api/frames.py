"""Results as pandas frames. pandas is imported only when a frame is asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from parity.analysis.bisection import Bisection
from parity.analysis.compare import Comparison
from parity.analysis.sweep import Sweep
from parity.execution import pairs_file, saved
from parity.execution.saved import SavedRun
from parity.model.results import Pairing
from parity.reports.coverage import Coverage
from parity.reports.population import populations
from parity.scoring.columns import COUNT_NAMES
from parity.storage import parquet

if TYPE_CHECKING:
    from pandas import DataFrame


def _frame(rows: Iterable[Mapping[str, Any] | msgspec.Struct]) -> "DataFrame":
    import pandas

    return pandas.json_normalize([msgspec.to_builtins(row) for row in rows], sep="_")


def _covering(coverage: Coverage) -> dict[str, float | None]:
    part, whole = coverage.fraction
    return {
        "recorded_in_all": coverage.recorded,
        "covered": coverage.covered,
        "coverage": part / whole if whole else None,
        "frames": coverage.frames,
    }


@dataclass(frozen=True)
class RunResult(SavedRun):
    """A saved run. Frames hold counts, under the run's pairing unless another is given: add, then divide."""

    from_cache: int = 0  # how many battles this call did not play again

    @property
    def report(self) -> Path:
        return self.folder / saved.REPORT

    def totals(self, pairing: Pairing | None = None, towers: bool = False) -> "DataFrame":
        """One row for each origin and client, with the share of its recorded unit-ticks that it covers."""
        chosen = pairing or self.run.pairing
        return _frame(
            {
                "origin": g.origin,
                "client": g.client,
                "battles": len(g.battles),
                **(g.total(chosen, "all" if towers else "no_towers") or dict.fromkeys(COUNT_NAMES, 0)),
                **_covering(g.coverage(chosen)),
                "failed": sum(bool(battle.failure) for battle in (*g.battles, *g.unplayed)),
            }
            for g in populations(self.run, unscored=True)
        )

    def battles(self, pairing: Pairing | None = None) -> "DataFrame":
        """Without towers, one row for each battle, scored or not."""
        return _frame(
            {
                **{
                    name: getattr(battle, name)
                    for name in ("name", "origin", "client", "status", "reason", "until")
                },
                **(battle.counts[pairing or self.run.pairing].no_towers if battle.scored else {}),
                "first_difference": battle.first_difference.tick if battle.first_difference else None,
                "first_divergence": battle.first_divergence.tick if battle.first_divergence else None,
                "cause": battle.first_divergence.cause if battle.first_divergence else None,
                **_covering(Coverage.of([battle], pairing or self.run.pairing)),
                "failure": battle.failure.reason if battle.failure else None,
            }
            for battle in self.run.battles
        )

    def cards(self, pairing: Pairing | None = None) -> "DataFrame":
        """One row for each card of each origin and client."""
        groups, chosen = populations(self.run), pairing or self.run.pairing
        return _frame(
            {"origin": g.origin, "client": g.client, "card": c, **n}
            for g in groups
            for c, n in g.cards(chosen).items()
        )

    def episodes(self) -> "DataFrame":
        fields = ("start", "end", "healed", "diverged", "card", "cause", "lost", "evidence")
        return _frame(
            {"battle": b.name, **{f: getattr(e, f) for f in fields}}
            for b in self.run.battles
            for e in b.episodes
        )

    def unit_ticks(self, battle: str) -> "DataFrame":
        """One battle's pairs, with both sides' rows."""
        import pandas

        table = parquet.read(self.read(self.battle(battle), pairs_file.NAME), pairs_file.NAME)
        rows = pandas.DataFrame(table.to_pandas())
        if pairs_file.UNOBSERVED in rows:
            rows = rows[rows.pop(pairs_file.UNOBSERVED).isna()]
        return rows.convert_dtypes()


@dataclass(frozen=True)
class CompareResult:
    comparison: Comparison

    def battles(self) -> "DataFrame":
        """Counts with towers, as `a_...` and `b_...`."""
        fields = ("name", "origin", "until", "verdict", "script_changed", "a", "b")
        return _frame({name: getattr(change, name) for name in fields} for change in self.comparison.battles)

    def cards(self) -> "DataFrame":
        groups = self.comparison.populations
        return _frame(
            {"origin": g.origin, "client": g.client, "card": c, "a": a, "b": b}
            for g in groups
            for c, (a, b) in g.cards.items()
        )


@dataclass(frozen=True)
class SweepResult:
    sweep: Sweep

    def ranking(self) -> "DataFrame":
        return _frame(self.sweep.results)


@dataclass(frozen=True)
class BisectResult:
    bisection: Bisection

    def probes(self) -> "DataFrame":
        return _frame(self.bisection.probes)
