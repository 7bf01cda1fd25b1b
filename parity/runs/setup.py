"""Resolves, for each battle, its settings, its card table, and how far the engine can play it."""

from functools import cached_property
from typing import Any

from msgspec import Struct

from parity.engines.client import Engine
from parity.engines.launch import DEFAULT
from parity.engines.protocol import Census
from parity.model import game
from parity.model.cards import CardTable
from parity.model.errors import EngineRefusal, ParityError, one_line, suggestion
from parity.model.files import digest_of
from parity.model.results import Limit, Status
from parity.model.script import WARNING, Origin, Script, Settings
from parity.runs.options import Options
from parity.runs.workspace import Cache, Workspace


class Provenance(Struct, frozen=True):
    """All that a recording has to say about its settings."""

    origin: Origin = "client"
    client: str | None = None
    settings: Settings = {}

    @classmethod
    def of(cls, script: Script) -> "Provenance":
        return cls(script.origin, script.client, script.settings)


class Reach(Struct, frozen=True):
    status: Status
    until: int | None = None
    reason: str | None = None
    limit: Limit | None = None
    card: str | None = None  # the one that the engine cannot load


class Setup:
    def __init__(self, workspace: Workspace, options: Options, engine: Engine) -> None:
        self.workspace, self.options, self.engine = workspace, options, engine
        self._cache = Cache(workspace)
        self._known: dict[str, Any] = {}

    @cached_property
    def reference(self) -> Engine:
        """The source of card tables: the engine itself if it has one, else the installed royalesim."""
        return (
            self.engine if "card_table" in self.engine.identity.ops else Engine(DEFAULT, self.workspace.cache)
        )

    def _key(self, engine: Engine, *parts: Any) -> str | None:
        return Cache.key(engine.spec, engine.identity.build, *parts) if engine.identity.build else None

    def _once(self, engine: Engine, question: tuple[Any, ...], expected: Any, make: Any) -> Any:
        name = digest_of(engine.spec, question)
        if name not in self._known:
            self._known[name] = self._cache.remember(self._key(engine, *question), expected, make)
        return self._known[name]

    def _client_settings(self, engine: Engine, source: Provenance) -> Settings | None:
        if source.origin == "engine" or source.client is None:
            return {}
        client = source.client
        question = ("client", client)
        found: list[Settings | None] = self._once(
            engine, question, list[Settings | None], lambda: [engine.client_settings(client)]
        )
        return found[0]

    def _recorded(self, engine: Engine, source: Provenance) -> Settings:
        """The settings that an engine-made recording was played under, as far as this engine has them."""
        ledger = engine.ledger if source.settings else {}
        return {
            k: v for k, v in source.settings.items() if not ledger or (k in ledger and not ledger[k].fixed)
        }

    def _layered(self, engine: Engine, source: Provenance, last: Settings) -> Settings:
        own = {**(self._client_settings(engine, source) or {}), **self._recorded(engine, source)}
        return dict(sorted({**own, **self.options.card_table_of(source.client), **last}.items()))

    def settings(self, source: Provenance) -> Settings:
        """Its client's, then that client's card table, then the user's."""
        return self._layered(self.engine, source, self.options.settings)

    def notes(self, source: Provenance) -> list[str]:
        notes = []
        if self._client_settings(self.engine, source) is None:
            notes.append(
                f"{WARNING}the engine does not know the client {one_line(source.client, 60)}, so it ran its defaults"
            )
        if dropped := source.settings.keys() - self._recorded(self.engine, source).keys():
            notes.append(
                f"{WARNING}recorded under settings that cannot be applied: {one_line(', '.join(sorted(dropped)))}"
            )
        return notes

    def cards(self, source: Provenance) -> CardTable:
        """Of the user's settings only those of the table count: a fault under test must not move a script."""
        engine = self.reference
        settings = self._layered(
            engine, source, {k: v for k, v in self.options.settings.items() if k.startswith("cards.")}
        )
        table: CardTable = self._once(
            engine, ("cards", settings), CardTable, lambda: engine.card_table(settings)
        )
        return table

    def census(self, settings: Settings) -> Census:
        census: Census = self._once(
            self.engine, ("census", settings), Census, lambda: self.engine.census(settings)
        )
        return census

    def check_settings(self) -> Census:
        """The census under the user's settings, which shows up a bad one before anything is played."""
        _ = self.engine.identity
        try:
            return self.census(self.options.settings)
        except EngineRefusal as error:
            what = "the settings are refused" if self.options.settings else "the engine's census failed"
            raise ParityError(f"{what}: {error}") from error

    def reach(self, script: Script, first_tick: int, last_tick: int) -> Reach:
        settings = self.settings(Provenance.of(script))
        key = self._key(self.engine, "reach", script, settings, first_tick, last_tick)
        return self._cache.remember(key, Reach, lambda: self._reach(script, settings, first_tick, last_tick))

    def _reach(self, script: Script, settings: Settings, first_tick: int, last_tick: int) -> Reach:
        census = self.census(settings)
        stops: list[tuple[int, Limit, str, str | None]] = []
        if script.stop:
            stops.append((script.stop.tick, "recording", script.stop.reason, None))
        play = next((play for play in script.plays if play.card not in census.loadable), None)
        if play:
            known = play.card in self.cards(Provenance.of(script)).cards
            lacking = (
                "it does not list that card"
                if known
                else f"unknown card{suggestion(play.card, census.loadable)}"
            )
            reason = (
                f"the engine cannot load {one_line(play.card, 60)}: {census.rejected.get(play.card, lacking)}"
            )
            stops.append((play.tick, "card", reason, play.card))
        playable = script.until(min((stop[0] for stop in stops), default=last_tick + 1) - 1)
        if stop := self.engine.limit(playable, settings):
            stops.append((stop.tick, "adapter", stop.reason, None))
        if not stops:
            return Reach("whole", last_tick)
        tick, limit, reason, card = min(stops, key=lambda stop: stop[0])
        if tick - first_tick >= game.MIN_PREFIX:
            return Reach("prefix", min(tick - 1, last_tick), one_line(reason), limit, card)
        early = f" (on tick {tick}, which leaves fewer than {game.MIN_PREFIX} ticks)" if tick > 0 else ""
        return Reach("unplayed", None, one_line(reason) + early, limit, card)
