"""The tables that a query can name, and their columns."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import structs

from parity.execution.runs import rows_file
from parity.execution.runs.pairs_file import ENGINE, RECORDED
from parity.execution.runs.rows_file import INTEGER, NUMBER, TEXT
from parity.model.results import Battle, Run
from parity.model.row_columns import COLUMNS
from parity.situations.moves import EVENTS

TRUTH = "BOOLEAN"


class Field(NamedTuple):
    name: str
    type: str
    meaning: str


class Relation(NamedTuple):
    """A table. One with `records` comes from run.json, and any other from the battles' Parquet files."""

    meaning: str
    fields: list[Field]
    records: Callable[[Run, Battle], Iterable[dict[str, Any]]] | None = None
    diagnosed: bool = False  # only a diagnosed run has it


BATTLE = Field("battle", TEXT, "its name, as `explain` and `view` take it")
_OWN = (
    Field("id", INTEGER, "its number in that table"),
    Field("unit", TEXT, "what it is"),
    Field("kind", TEXT, "troop or building"),
    *(Field(name, INTEGER, meaning) for name, meaning in COLUMNS.items()),
)
BOTH_ROWS = [field._replace(name=source + field.name) for field in _OWN for source in (RECORDED, ENGINE)]
CORRECTED = [Field(column.name, column.type, column.meaning) for column in rows_file.DECLARED] + BOTH_ROWS
UNIT_TICK = [field for field in CORRECTED if field.name in ("tick", "track", "side", "card", "distance")]
EVENT = [
    Field("event", TEXT, "; ".join(f"{name}: {meaning}" for name, meaning in EVENTS.items())),
    Field("recorded", TRUTH, "whether the recording has the event on this row"),
    Field("engine", TRUTH, "whether the engine has; null where it gives nothing to tell by"),
]
PLAY = [
    Field("tick", INTEGER, "on which it takes effect"),
    Field("side", INTEGER, "0 or 1"),
    Field("card", TEXT, "its name"),
    Field("x", INTEGER, "its point"),
    Field("y", INTEGER, "its point"),
    Field("kind", TEXT, "card, mirror or ability"),
    Field("uncertain", TEXT, "what the recording leaves open"),
    Field("refused", TEXT, "why the engine refused it"),
]
MISTAKE = [
    Field("number", INTEGER, "in its battle, from 1"),
    Field("fault", INTEGER, "the number of its fault in the run, from 1"),
    Field("tick", INTEGER, "on which it begins"),
    Field("last_tick", INTEGER, "of its own differences"),
    Field("track", INTEGER, "the unit that it showed on"),
    Field("side", INTEGER, "of that unit"),
    Field("shown_on", TEXT, "that unit's card"),
    Field("card", TEXT, "the culprit"),
    Field("cause", TEXT, "the mechanic that is wrong"),
    Field("size", NUMBER, "of the rows that it holds"),
    Field("summary", TEXT, "what it has in common with others of its kind"),
    Field("evidence", TEXT, "what differs"),
]
SUMMARY = [
    Field("origin", TEXT, "client, or engine for an engine-made one"),
    Field("client", TEXT, "the game's version"),
    Field("source", TEXT, "its recording"),
    Field("status", TEXT, "whole, prefix, unplayed or invalid"),
    Field("reason", TEXT, "why it is not whole"),
    Field("until", INTEGER, "the last tick scored"),
    Field("first_difference", INTEGER, "its tick"),
    Field("first_divergence", INTEGER, "its tick"),
    Field("local_error", NUMBER, "the mean size of its corrected rows"),
    Field("unit_ticks", INTEGER, "without towers, under the run's pairing"),
    *(Field(name, INTEGER, "how many of those are") for name in ("exact", "within_250", "hp_exact")),
]


def _plays(run: Run, battle: Battle) -> Iterator[dict[str, Any]]:
    return map(structs.asdict, battle.plays)


def _mistakes(run: Run, battle: Battle) -> Iterator[dict[str, Any]]:
    """`on` and `end` are words of SQL, so they go by other names."""
    for number, mistake in enumerate(battle.mistakes or (), 1):
        yield structs.asdict(mistake) | {"number": number, "shown_on": mistake.on, "last_tick": mistake.end}


def _summary(run: Run, battle: Battle) -> Iterator[dict[str, Any]]:
    yield {
        **structs.asdict(battle),
        **(battle.counts[run.pairing].no_towers if battle.scored else {}),
        "first_difference": battle.first_difference and battle.first_difference.tick,
        "first_divergence": battle.first_divergence and battle.first_divergence.tick,
        "local_error": battle.local_error and battle.local_error.mean,
    }


TABLES = {
    "rows": Relation("a unit-tick of the corrected replay", [BATTLE, *CORRECTED], diagnosed=True),
    "events": Relation("an event, with its corrected row", [BATTLE, *EVENT, *CORRECTED], diagnosed=True),
    "pairs": Relation("a unit-tick of the free replay, paired for life", [BATTLE, *UNIT_TICK, *BOTH_ROWS]),
    "plays": Relation("a play", [BATTLE, *PLAY], _plays),
    "mistakes": Relation("a mistake", [BATTLE, *MISTAKE], _mistakes, diagnosed=True),
    "battles": Relation("a battle, scored or not", [BATTLE, *SUMMARY], _summary),
}


def every_column() -> list[dict[str, str]]:
    return [
        {"table": name, "column": field.name, "type": field.type, "meaning": field.meaning}
        for name, table in TABLES.items()
        for field in table.fields
    ]
