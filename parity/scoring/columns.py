"""The columns of every table of scores, each declared once. Counts are added first and divided last."""
# ruff: noqa: E501

from collections.abc import Iterator
from dataclasses import dataclass

from parity.model.results import Counts
from parity.model.row_columns import OPTIONAL_SCORED


def percent(part: int, whole: int) -> str:
    """One decimal, rounded down, so that 100.0% means all."""
    if not whole:
        return "n/a"
    tenths = 1000 * part // whole
    return f"{tenths // 10}.{tenths % 10}%"


WITHHELD = {scoring.over: scoring.withheld for scoring in OPTIONAL_SCORED.values()}


@dataclass(frozen=True)
class Column:
    title: str
    counts: tuple[str, ...]
    over: str
    meaning: str

    def fraction(self, counts: Counts) -> tuple[int, int]:
        """A column that the engine gives in some of these battles is wrong in the others."""
        whole = counts.get(self.over, 0)
        if not whole or any(name not in counts for name in self.counts):  # an older run lacks a later count
            return 0, 0
        return sum(counts[name] for name in self.counts), whole + counts.get(WITHHELD.get(self.over, ""), 0)

    def show(self, counts: Counts) -> str:
        return percent(*self.fraction(counts))


def _optional_columns() -> Iterator[Column]:
    for name, scoring in OPTIONAL_SCORED.items():
        yield Column(scoring.title, (scoring.count,), scoring.over, scoring.meaning)
        if name == "target":
            meaning = "as target, without those two allowances; only for comparison with published figures"
            yield Column("raw target", ("target_raw",), scoring.over, meaning)


WITHIN_250 = Column("≤250", ("within_250",), "unit_ticks", "both alive, and within a quarter of a tile")
COLUMNS = (
    Column("exact", ("exact",), "unit_ticks", "both alive, on the same point"),
    WITHIN_250,
    Column("≤500", ("within_500",), "unit_ticks", "both alive, and within half a tile"),
    Column("≤1000", ("within_1000",), "unit_ticks", "both alive, and within a tile"),
    Column("≤250 moving", ("moving_within_250",), "moving_ticks", "as ≤250, without the frames where both are alive and the recorded unit is deploying"),
    *_optional_columns(),
    Column("one-sided", ("alive_mismatch", "missing", "extra"), "unit_ticks", "alive on one side only"),
    Column("walk ≤250", ("walk_within_250",), "walk_ticks", "both alive, the recorded unit walking at full hp towards a tower or nothing, and within 250"),
    Column("walk ≤20", ("walk_within_20",), "walk_ticks", "the same, and within 20"),
)  # fmt: skip

# The further counts, which no column shows.
FURTHER = {
    "both_alive": "unit-ticks alive on both sides",
    "recorded": "unit-ticks alive in the recording",
    "recorded_hp": "those of them that give hp, when the engine does too",
    "engine_only": "unit-ticks alive in the engine alone",
    "agree": "both alive, and equal in every column that both give",
    "after_engine_end": "unit-ticks after the engine ended the battle",
    **{
        scoring.withheld: f"recorded unit-ticks with {name}, in battles where the engine gives none"
        for name, scoring in OPTIONAL_SCORED.items()
    },
}
COUNT_NAMES = tuple(
    dict.fromkeys(
        ["unit_ticks", *FURTHER, *(name for column in COLUMNS for name in (column.over, *column.counts))]
    )
)
