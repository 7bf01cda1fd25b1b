"""Tests an adapter: what it must get right before any score of its engine can be believed."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from msgspec import Struct

from parity.engines import check_battles as battles
from parity.engines import check_rules as rules
from parity.engines.check_stepping import Stepping
from parity.engines.client import Engine
from parity.engines.session import can_be_corrected
from parity.model.cards import CardTable
from parity.model.errors import EngineError, EngineRefusal
from parity.model.row_columns import COLUMNS
from parity.model.script import Script
from parity.model.table import Ints, Table

QUIET_TICKS = np.arange(260)
FIGHT_TICKS = np.arange(0, battles.FIGHT_TICKS, 4)
LONG_TICKS = np.arange(0, battles.PAST_ANY_END + 101, 100)


class Test(Struct):
    name: str
    problem: str | None


class EngineCheck(Struct):
    engine: str
    passed: bool
    tests: list[Test]
    notes: list[str] = []  # what is no fault of the adapter, such as the engine's own failures


def _first(name: str, problems: Iterable[str | None]) -> Test:
    return Test(name, next(filter(None, problems), None))


class _Examination:
    def __init__(self, engine: Engine, second: Engine, cards: CardTable) -> None:
        self.engine, self.second, self.cards = engine, second, cards
        self.notes: list[str] = []

    def _hard(self, script: Script, ticks: Ints) -> list[tuple[Script, Table]]:
        """As much of a battle as the adapter says it can play; nothing if the engine fails on it."""
        if stop := self.engine.limit(script, {}):
            ticks = ticks[ticks < stop.tick]
        try:
            return [(script, self.engine.play(script, {}, ticks).table)] if len(ticks) else []
        except EngineRefusal as error:
            self.notes.append(f"a battle was left out, as the engine failed on it: {error}")
            return []

    def _differs(self, engine: Engine, script: Script, table: Table) -> str | None:
        again = engine.play(script, {}, table.ticks).table
        if again.digest(tuple(COLUMNS)) == table.digest(tuple(COLUMNS)):
            return None
        return "the tables differ; draw every random number from the request's seed, and keep nothing between battles"

    def _thinned(self, script: Script, table: Table) -> str | None:
        boards = table.select(table.frame % 7 == 0), self.engine.play(script, {}, table.ticks[::7]).table
        rows = [sorted(zip(t.ticks[t.frame], t["x"], t["y"], strict=True)) for t in boards]
        return None if rows[0] == rows[1] else "the boards differ"

    def tests(self) -> Iterator[Test]:
        engine, cards = self.engine, self.cards
        names = engine.census({}).loadable
        loadable = [card for card in cards.cards.values() if card.name in names]
        script, other = battles.quiet(loadable)
        played = engine.play(script, {}, QUIET_TICKS)
        table = played.table
        yield _first(
            "takes legal plays", (r.refused and f"it refused one: {r.refused}" for r in played.plays)
        )
        yield Test("the same table twice", self._differs(engine, script, table))
        quiet = [(script, table), (other, engine.play(other, {}, QUIET_TICKS).table)]
        yield Test("the same table after another battle", self._differs(engine, script, table))
        yield Test("the same table in another process", self._differs(self.second, script, table))
        yield Test("the same board whichever ticks are asked for", self._thinned(script, table))
        yield Test("plays land on their tick", rules.on_time(script, table))
        yield Test("units and coordinates in range", rules.in_range(script, table))
        yield Test("a tick is 50 ms", rules.tick_length([table for _, table in quiet], cards))
        fights = [found for fight in battles.fights(loadable) for found in self._hard(fight, FIGHT_TICKS)]
        yield _first("the same fights in another process", (self._differs(self.second, *f) for f in fights))
        every = quiet + fights
        yield _first(
            "units go by the card played", (rules.filed_under_plays(*battle, cards) for battle in every)
        )
        yield _first("only units are entities", (rules.only_units(*battle, cards) for battle in every))
        yield _first("a column for all units or none", (rules.whole_columns(table) for _, table in every))
        every += self._hard(battles.overlong(script, cards.cards[script.plays[0].card]), LONG_TICKS)
        yield _first("a board for every tick, to the end", (rules.every_board(table) for _, table in every))
        yield from self._stepping(every)

    def _stepping(self, played: list[tuple[Script, Table]]) -> Iterator[Test]:
        """The quiet battles come first, and then the fights."""
        ops = set(self.engine.identity.ops)
        for pair in ({"start", "advance"}, {"save", "restore"}):
            if len(pair & ops) == 1:
                self.notes.append(
                    f"it answers {min(pair & ops)} but not {min(pair - ops)}, so neither is used"
                )
        if not can_be_corrected(self.engine):
            return
        every = [Stepping(self.engine, *battle) for battle in played]
        quiet, fight = every[0], every[min(len(battles.QUIET_POINTS), len(every) - 1)]
        yield _first("advance gives the boards of play", (battle.as_play() for battle in every))
        yield _first("the same boards in any strides", (battle.in_any_strides() for battle in every))
        yield Test("corrections are carried out", quiet.corrections())
        self.notes += [f"it passes over a correction of a unit's {what}" for what in quiet.passed_over]
        yield _first("it takes what it lists under sets", fight.listed_sets())
        if {"save", "restore"} <= ops:
            yield _first("restore returns to the saved battle", (battle.restores() for battle in every))


def check_engine(start: Callable[[], Engine], cards: CardTable) -> EngineCheck:
    with start() as engine, start() as second:
        stable = engine.identity == second.identity
        tests = [Test("stable identity", None if stable else "two starts of it give two identities")]
        examination = _Examination(engine, second, cards)
        try:
            tests.extend(examination.tests())
        except EngineError as error:
            when = "" if error.tick is None else f"on tick {error.tick} of `advance`: "
            tests.append(Test("answers every request", f"{when}{error}"))
    return EngineCheck(str(engine.identity), not any(t.problem for t in tests), tests, examination.notes)
