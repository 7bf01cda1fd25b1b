"""Results as pandas frames. pandas is imported only when a frame is asked for."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from tabulate import tabulate

from parity.comparison.bisection import Bisection, Probe
from parity.comparison.compare import Comparison
from parity.execution.runs import pairs_file, rows_file, saved
from parity.execution.runs.saved import SavedRun
from parity.model.cards import squash
from parity.model.errors import ParityError, suggestion
from parity.model.findings import Fault, Measurement, Mistake
from parity.model.outcome import CardRank, OutcomePair
from parity.model.results import Battle, Pairing
from parity.model.wording import count_of, population_name
from parity.reports import headline, outcomes
from parity.reports.coverage import Coverage
from parity.reports.population import populations
from parity.reports.terminal import summary
from parity.scoring.assign import distance
from parity.scoring.columns import COUNT_NAMES
from parity.scoring.horizon import HORIZON_COUNTS
from parity.scoring.outcomes import Misses, misses_of
from parity.search.sweep import Sweep, Trial
from parity.storage import parquet

if TYPE_CHECKING:
    from pandas import DataFrame

PLACE = ("origin", "client")
COVERAGE = ("recorded_in_all", "covered", "coverage", "frames")
OUTCOME_FIELDS = ("name", *PLACE, "status", "reason", "cards", "play_count", "refused")
TOTAL_COUNTS = (*COUNT_NAMES, *HORIZON_COUNTS)
PAIRED_COUNTS = tuple(f"{run}_{name}" for run in "ab" for name in COUNT_NAMES)
UNIT_TICK_COLUMNS = (
    *("battle", "card", "distance", "tick", "track", "tick_mate"),
    *(
        source + name
        for source in (pairs_file.RECORDED, pairs_file.ENGINE)
        for name in ("id", "side", "card", "unit", "kind", "x", "y")
    ),
)


def _frame(rows: Iterable[Mapping[str, Any] | msgspec.Struct], columns: Iterable[str]) -> "DataFrame":
    """It has `columns` even with no rows, and then any others that the rows have."""
    import pandas

    frame = pandas.json_normalize([msgspec.to_builtins(row) for row in rows], sep="_")
    return frame.reindex(columns=list(dict.fromkeys([*columns, *frame.columns])))


def _fields(record: type[msgspec.Struct]) -> Iterator[str]:
    """The columns that a record is flattened into."""
    for field in msgspec.structs.fields(record):
        if isinstance(field.type, type) and issubclass(field.type, msgspec.Struct):
            yield from (f"{field.name}_{name}" for name in _fields(field.type))
        else:
            yield field.name


def _covering(coverage: Coverage) -> dict[str, float | None]:
    part, whole = coverage.fraction
    values = coverage.recorded, coverage.covered, part / whole if whole else None, coverage.frames
    return dict(zip(COVERAGE, values, strict=True))


@dataclass(frozen=True, repr=False)
class RunResult(SavedRun):
    """A saved run. Frames hold counts, under the run's pairing unless another is given: add, then divide."""

    from_cache: int = 0  # how many battles this call did not play again

    @property
    def report(self) -> Path:
        return self.folder / saved.REPORT

    def __repr__(self) -> str:
        return f"Run {self.folder.name}. {summary.scores(self.run)}"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        table = tabulate(headline.rows(self.run), headline.HEADINGS, tablefmt="html", disable_numparse=True)
        if self.run.outcomes:
            rows = outcomes.rows(self.run.outcomes)
            table += tabulate(rows, outcomes.HEADINGS, tablefmt="html", disable_numparse=True)
        subject = f"{headline.subject(self.run)}; without towers, {self.run.pairing} pairing"
        return f"<p>{escape(subject)}</p>{table}<p>{'<br>'.join(map(escape, headline.extents(self.run)))}</p>"

    def totals(self, pairing: Pairing | None = None, towers: bool = False) -> "DataFrame":
        """One row for each origin and client, with the share of its recorded unit-ticks that it covers."""
        chosen = pairing or self.run.pairing
        rows = (
            {
                "origin": g.origin,
                "client": g.client,
                "recordings": g.name,
                "battles": len(g.battles),
                **(g.total(chosen, "all" if towers else "no_towers") or dict.fromkeys(TOTAL_COUNTS, 0)),
                **_covering(g.coverage(chosen)),
                "failed": sum(bool(battle.failure) for battle in (*g.battles, *g.unplayed)),
            }
            for g in populations(self.run, unscored=True)
        )
        return _frame(rows, [*PLACE, "battles", *TOTAL_COUNTS, *COVERAGE, "failed", "recordings"])

    def battles(self, pairing: Pairing | None = None) -> "DataFrame":
        """Without towers, one row for each battle, scored or not."""
        fields = ("name", *PLACE, "status", "reason", "until")
        rows = (
            {
                **{name: getattr(battle, name) for name in fields},
                **(battle.counts[pairing or self.run.pairing].no_towers if battle.scored else {}),
                "first_difference": battle.first_difference.tick if battle.first_difference else None,
                "first_divergence": battle.first_divergence.tick if battle.first_divergence else None,
                "cause": battle.first_divergence.cause if battle.first_divergence else None,
                **_covering(Coverage.of([battle], pairing or self.run.pairing)),
                "failure": battle.failure.reason if battle.failure else None,
                "local_error": battle.local_error and battle.local_error.mean,
            }
            for battle in self.run.battles
        )
        findings = ("first_difference", "first_divergence", "cause")
        return _frame(rows, [*fields, *TOTAL_COUNTS, *findings, *COVERAGE, "failure", "local_error"])

    def cards(self, pairing: Pairing | None = None) -> "DataFrame":
        """One row for each card of each origin and client."""
        groups, chosen = populations(self.run), pairing or self.run.pairing
        rows = (
            {"origin": g.origin, "client": g.client, "recordings": g.name, "card": card, **counts}
            for g in groups
            for card, counts in g.cards(chosen).items()
        )
        return _frame(rows, [*PLACE, "card", *COUNT_NAMES, "recordings"])

    def outcomes(self) -> "DataFrame":
        """One row for each battle that has an outcome alone. A `miss_...` is how far it is off."""
        rows = (
            {
                **{name: getattr(battle, name) for name in OUTCOME_FIELDS},
                **msgspec.structs.asdict(battle.outcome),
                "miss": msgspec.structs.asdict(misses_of(battle)) if battle.scored else {},
                "failure": battle.failure.reason if battle.failure else None,
            }
            for battle in self.run.outcome_battles
        )
        return _frame(
            rows, [*OUTCOME_FIELDS, *_fields(OutcomePair), *(f"miss_{name}" for name in _fields(Misses))]
        )

    def outcome_cards(self) -> "DataFrame":
        """For each row of the outcomes' table, the cards whose battles go wrong most often first."""
        rows = (
            {"recordings": row.name, **msgspec.structs.asdict(rank), "stands_out": rank.stands_out}
            for row in self.run.outcomes
            for rank in row.cards
        )
        return _frame(rows, ["recordings", *_fields(CardRank), "stands_out"])

    def faults(self) -> "DataFrame":
        """One row for each fault, the one to fix first on top. A run that is not diagnosed has the measured ones."""
        return _frame(self.run.faults, _fields(Fault))

    def mistakes(self) -> "DataFrame":
        """One row for each mistake: `card` is its culprit, and `on` the card that it showed on."""
        if not self.run.diagnosed:
            raise ParityError("only a diagnosed run knows its mistakes; call `diagnose` in place of `run`")
        rows = (
            {"battle": battle.name, "number": number, **msgspec.structs.asdict(mistake)}
            for battle in self.run.battles
            for number, mistake in enumerate(battle.mistakes or (), 1)
        )
        return _frame(rows, ["battle", "number", *_fields(Mistake)])

    def _rows_of(self, battle: Battle) -> "DataFrame":
        import pandas

        rows = pandas.DataFrame(parquet.read(self.corrected_rows(battle), rows_file.NAME).to_pandas())
        rows.insert(0, "battle", battle.name)
        return rows

    def rows(self, battle: str | None = None, card: str | None = None) -> "DataFrame":
        """The corrected rows, each beside the recorded one: of one battle or of all, and of one card or of all."""
        import pandas

        if not self.run.diagnosed:
            raise ParityError("only a diagnosed run has corrected rows; call `diagnose` in place of `run`")
        card, frames = card and self._card(card), []
        for found in self.run.scored() if battle is None else [self.battle(battle)]:
            if card is None or card in found.card_errors or not found.local_error:
                rows = self._rows_of(found)
                frames.append(rows if card is None else rows[rows["card"] == card])
        if not frames:
            return _frame([], ["battle", *(column.name for column in rows_file.DECLARED)])
        return pandas.concat(frames, ignore_index=True).convert_dtypes().astype({"size": float})

    def measurements(self) -> "DataFrame":
        """One row for each quantity of each kind of unit, from the battles that differ anywhere."""
        return _frame(self.run.measurements, _fields(Measurement))

    def unit_ticks(self, battle: str | None = None, card: str | None = None) -> "DataFrame":
        """The for-life pairs with both tables' rows: of one battle or of all, and of one card or of all.

        `distance` is missing where only one table has the unit.
        """
        import pandas

        battles = self.run.scored() if battle is None else [self.battle(battle)]
        if card is not None:
            card = self._card(card)
            battles = [found for found in battles if card in found.counts["life"].cards]
        frames = [self._unit_ticks(found, card) for found in battles]
        return pandas.concat(frames, ignore_index=True) if frames else _frame([], UNIT_TICK_COLUMNS)

    def _card(self, text: str) -> str:
        played = {card for battle in self.run.scored() for card in battle.counts["life"].cards}
        known = {squash(card): card for card in (*self.run.census.loadable, *sorted(played))}
        if squash(text) not in known:
            raise ParityError(f"the run has no card {text!r}{suggestion(text, known.values())}")
        return known[squash(text)]

    def _unit_ticks(self, battle: Battle, card: str | None) -> "DataFrame":
        import pandas

        table = parquet.read(self.read(battle, pairs_file.NAME), pairs_file.NAME)
        rows = pandas.DataFrame(table.to_pandas())
        if pairs_file.UNOBSERVED in rows:
            rows = rows[rows.pop(pairs_file.UNOBSERVED).isna()]
        cards = rows["recorded_card"].astype("string").fillna(rows["engine_card"].astype("string"))
        dx, dy = (rows[f"recorded_{axis}"] - rows[f"engine_{axis}"] for axis in "xy")
        apart = pandas.Series(distance(dx.fillna(0).to_numpy(), dy.fillna(0).to_numpy()), rows.index, "Int64")
        first = pandas.DataFrame({"battle": battle.name, "card": cards, "distance": apart.where(dx.notna())})
        rows = pandas.concat([first, rows], axis="columns")
        return (rows if card is None else rows[rows["card"] == card]).convert_dtypes()


@dataclass(frozen=True)
class CompareResult:
    comparison: Comparison

    def __repr__(self) -> str:
        (a, b), groups = self.comparison.names, self.comparison.populations
        verdicts = [f"{population_name(g.origin, g.client)}: {g.verdict}" for g in groups]
        verdicts += [f"{row.name}, by outcomes: {row.verdict}" for row in self.comparison.outcomes]
        battles = len(self.comparison.battles) + sum(row.battles for row in self.comparison.outcomes)
        return "\n".join([f"From {a} to {b}, on {count_of(battles, 'battle')}", *verdicts])

    def battles(self) -> "DataFrame":
        """Counts with towers, as `a_...` and `b_...`."""
        fields = ("name", "origin", "until", "verdict", "script_changed")
        rows = (
            {name: getattr(change, name) for name in (*fields, "a", "b")}
            for change in self.comparison.battles
        )
        return _frame(rows, [*fields, *PAIRED_COUNTS])

    def cards(self) -> "DataFrame":
        rows = (
            {"origin": g.origin, "client": g.client, "card": card, "a": a, "b": b}
            for g in self.comparison.populations
            for card, (a, b) in g.cards.items()
        )
        return _frame(rows, [*PLACE, "card", *PAIRED_COUNTS])


@dataclass(frozen=True)
class SweepResult:
    sweep: Sweep

    def ranking(self) -> "DataFrame":
        return _frame(self.sweep.results, _fields(Trial))


@dataclass(frozen=True)
class BisectResult:
    bisection: Bisection

    def probes(self) -> "DataFrame":
        return _frame(self.bisection.probes, _fields(Probe))
