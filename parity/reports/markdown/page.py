"""How much of each table a page of the report shows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from parity.model.results import Counts
from parity.reports.markdown import blocks as md
from parity.scoring.columns import Column


@dataclass(frozen=True)
class Page:
    columns: Sequence[Column]
    most: int | None = None  # the rows of a table, or items of a list; None for all
    rest: str = ""  # a link to the page that has all

    @property
    def headings(self) -> list[str]:
        return ["unit-ticks", *(column.title for column in self.columns)]

    def cells(self, counts: Counts) -> list[str]:
        return [md.number(counts.get("unit_ticks", 0)), *(column.show(counts) for column in self.columns)]

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
        listed = list(rows)
        return md.table(headings, listed[: self.most]) + self.left_out(len(listed))

    def bullets(self, items: Sequence[str]) -> str:
        return md.bullets(items[: self.most]) + self.left_out(len(items))

    def left_out(self, count: int) -> str:
        if self.most is None or count <= self.most:
            return ""
        return f"\n\nThe first {self.most} of {count:,}; {self.rest} have the rest."
