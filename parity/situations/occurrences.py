"""A fault's occurrences: the corrected rows on which it could have shown, right or wrong.

A Knight that walks too slowly is right whenever it stands, and that is no condition. So a fault is counted on the
narrowest sort of row on which most of its mistakes begin. A hit's situation is its dealer's when it lands, or for a
spell its victim's.
"""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from parity.model.findings import Clause, Fault
from parity.model.table import ABSENT, Ints, Mask, picked
from parity.model.wording import sql_text
from parity.situations.conditions import passes
from parity.situations.situation import Texts

Sort = Literal["births", "hits dealt", "hits taken", "steps in contact", "contacts", "steps", "rows"]
# Beside its cards, what makes a row one of each sort. `Occurrences.rows_in` says the same of arrays.
FILTERS: dict[Sort, str] = {
    "births": "elapsed IS NULL",
    "steps in contact": "touching > 0 AND recorded_did = 'walked'",
    "contacts": "touching > 0",
    "steps": "recorded_did = 'walked'",
}
PACES = ("step", "charge")  # the quantities that are a step's length
ROUNDING = 1  # by which two steps of one length may differ
NO_FAULT = 0
COLUMNS = (
    *("tick", "track", "card", "differs", "mistake", "elapsed", "hit_by", "dealer", "touching", "recorded_did"),
    *("recorded_step", "engine_step"),
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class BattleRows:
    """Some columns of one battle's corrected rows, which are in the order of track and tick."""

    numbers: Mapping[str, Ints]
    texts: Mapping[str, Texts]
    faults: Sequence[int]  # of each of its mistakes

    @cached_property
    def fault(self) -> Ints:
        return np.array([NO_FAULT, *self.faults]).take(np.maximum(self.numbers["mistake"], 0))

    def among(self, column: str, words: Sequence[str], rows: Ints | slice = slice(None)) -> Mask:
        names, at = self.texts[column]
        return np.array([*(name in words for name in names), False]).take(at[rows])

    def text(self, column: str, row: int) -> str:
        names, at = self.texts[column]
        return (names[at[row]] if at[row] >= 0 else None) or ""

    def steps_off(self, rows: Ints) -> Ints:
        recorded, engine = (
            self.numbers[name][rows].astype(np.int64) for name in ("recorded_step", "engine_step")
        )
        return np.asarray(np.abs(recorded - engine))

    def dealers(self, rows: Ints) -> Ints:
        """The row of each hit's dealer on the same tick, or -1."""
        track, tick, dealer = (self.numbers[name].astype(np.int64) for name in ("track", "tick", "dealer"))
        keys, wanted = (track << 32) + tick, (np.maximum(dealer[rows], -1) << 32) + tick[rows]
        found = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
        return np.where(keys[found] == wanted, found, -1)

    def onsets(self) -> list[tuple[int, int]]:
        """The fault and the first row of each mistake that holds any."""
        held = np.flatnonzero(self.fault)
        held = held[self.numbers["tick"][held].argsort(kind="stable")]
        firsts = held[np.unique(self.numbers["mistake"][held], return_index=True)[1]]
        return list(zip(self.fault[firsts].tolist(), firsts.tolist(), strict=True))


class FirstRow(NamedTuple):
    """What the first row of a mistake is like."""

    sort: Sort
    column: str  # the foremost that differs
    card: str
    step_off: int


def onset_of(rows: BattleRows, row: int, fault: Fault) -> FirstRow:
    differs = rows.text("differs", row).split() or ["presence"]
    if fault.quantity in PACES and "position" in differs:
        differs = ["position"]
    sort: Sort = "rows"
    steps = "position" in differs and rows.text("recorded_did", row) == "walked"
    if rows.numbers["elapsed"][row] == ABSENT:
        sort = "births"
    elif rows.text("hit_by", row) in fault.cards and {"hp", "shield", "presence"} & {*differs}:
        sort = "hits dealt" if rows.dealers(np.array([row]))[0] >= 0 else "hits taken"
    elif fault.cause == "contact" and rows.numbers["touching"][row] > 0:
        sort = "steps in contact" if steps else "contacts"
    elif steps:
        sort = "steps"
    return FirstRow(sort, differs[0], rows.text("card", row), int(rows.steps_off(np.array([row]))[0]))


@dataclass(frozen=True)
class Occurrences:
    number: int  # of the fault, from 1
    fault: Fault
    sort: Sort
    column: str
    cards: list[str]  # that deal the hits, or else whose rows they are
    is_pace: bool  # its steps are plainly of another length, so one of the right length is right, wherever it leads

    @classmethod
    def of(cls, number: int, fault: Fault, onsets: Sequence[FirstRow]) -> "Occurrences":
        sort = Counter(onset.sort for onset in onsets).most_common(1)[0][0]
        onsets = [onset for onset in onsets if onset.sort == sort]
        column = Counter(onset.column for onset in onsets).most_common(1)[0][0]
        shown_on = {onset.card for onset in onsets}
        own = sort.startswith("hits") or 2 * sum(onset.card in fault.cards for onset in onsets) > len(onsets)
        plain = statistics.median(onset.step_off for onset in onsets) > 2 * ROUNDING
        is_pace = sort == "steps" and fault.quantity in PACES and plain
        return cls(number, fault, sort, column, fault.cards if own else sorted(shown_on), is_pace)

    @property
    def by(self) -> str:
        """The column that holds its cards."""
        return "hit_by" if self.sort.startswith("hits") else "card"

    @property
    def of_others(self) -> bool:
        """Whether the situation is that of a unit which the culprit acts on."""
        return self.sort == "hits taken" or self.cards != self.fault.cards

    def rows_in(self, rows: BattleRows) -> Ints:
        own = np.flatnonzero(rows.among(self.by, self.cards))
        if self.sort == "births":
            return np.compress(rows.numbers["elapsed"][own] == ABSENT, own)
        if self.sort in ("contacts", "steps in contact"):
            own = own[rows.numbers["touching"][own] > 0]
        if self.sort in ("steps", "steps in contact"):
            own = own[rows.among("recorded_did", ["walked"], own)]
        return own

    def wrong(self, rows: BattleRows, own: Ints) -> Mask:
        held = rows.fault[own] == self.number
        return np.asarray(held & (rows.steps_off(own) > ROUNDING) if self.is_pace else held)

    def telling(self, rows: BattleRows, own: Ints) -> Mask:
        """A row that another fault makes wrong in the same way could hide this one, so it tells nothing.

        Nor does a right hit whose dealer is gone, since it has no situation.
        """
        alike = [
            name
            for name in rows.texts["differs"].names
            if name and {self.column, "presence"} & {*name.split()}
        ]
        right = ~rows.among("differs", alike, own)
        if self.is_pace:
            right |= rows.steps_off(own) <= ROUNDING
        return (right & (self.situated(rows, own)[0] >= 0)) | self.wrong(rows, own)

    def situated(self, rows: BattleRows, own: Ints) -> tuple[Ints, Ints]:
        """The row that has each one's situation, or -1, and the track of that unit."""
        if self.sort == "hits dealt":
            return rows.dealers(own), np.maximum(rows.numbers["dealer"][own], -1)
        return own, rows.numbers["track"][own]

    def meets(self, rows: BattleRows, own: Ints, when: Sequence[Clause]) -> Mask:
        at, holds = self.situated(rows, own)[0], np.ones(len(own), bool)
        for column, op, value in ((clause.column, clause.op, clause.value) for clause in when):
            if isinstance(value, str):
                others = [name for name in rows.texts[column].names if name and name != value]
                holds &= rows.among(column, [value] if op == "==" else others, at) & (at >= 0)
            else:
                holds &= passes(picked(rows.numbers[column], at, ABSENT), op, value)
        return holds

    def query(self, when: Sequence[Clause], origin: str | None) -> str:
        """Lists them, each with the columns of the condition. `origin` is for a run that has several."""
        joined = self.sort == "hits dealt" and when
        own, situated = ("hit.", "dealer.") if joined else ("", "")
        shown = ["recorded_lost", "engine_lost"] if self.by == "hit_by" else ["recorded_step", "engine_step"]
        asked = dict.fromkeys(situated + clause.column for clause in when if clause.column != "tick")
        mistakes = f"SELECT battle, number FROM mistakes WHERE fault = {self.number}"
        also = f" AND abs(engine_step - recorded_step) > {ROUNDING}" if self.is_pace else ""
        columns = [
            *("battle", "tick", f"{own}track", *asked),
            *(own + name for name in (*shown, "differs")),
            f"(battle, ifnull({own}mistake, 0)) IN ({mistakes}){also} AS wrong",
        ]
        source = "rows"
        if joined:
            source = "rows hit LEFT JOIN (SELECT * EXCLUDE (dealer), track AS dealer FROM rows) dealer "
            source += "USING (battle, tick, dealer)"
        filters = [f"{own}{self.by} IN ({', '.join(map(sql_text, self.cards))})"]
        filters += [FILTERS[self.sort]] if self.sort in FILTERS else []
        if origin:
            filters.append(f"battle IN (SELECT battle FROM battles WHERE origin = {sql_text(origin)})")
        return f"SELECT {', '.join(columns)} FROM {source} WHERE {' AND '.join(filters)}"
