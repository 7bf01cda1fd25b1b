"""Resolves, for each battle, its settings, its card table, and how far the engine can play it."""

import dataclasses
from functools import cached_property
from typing import Any

from msgspec import Struct, structs

from parity.engines import card_tables
from parity.engines.client import Engine
from parity.engines.launch import DEFAULT
from parity.engines.protocol import Census
from parity.fixtures.lives import identify
from parity.model import game
from parity.model.cards import CardTable
from parity.model.errors import EngineRefusal, ParityError, one_line, suggestion
from parity.model.files import digest_of
from parity.model.results import Limit, Status
from parity.model.script import WARNING, Origin, Script, Settings
from parity.recordings.recording import Recording
from parity.runs.options import Options
from parity.runs.workspace import Cache, Workspace


class Provenance(Struct, frozen=True):
    """All that a recording has to say about its settings."""

    origin: Origin = "client"
    client: str | None = None
    settings: Settings = {}
    table: str | None = None  # the hash of the card table that it was made under
    inferred_client: str | None = None
    pinned: bool = False  # to that table, whatever its client

    @classmethod
    def of(cls, script: Script, table: str | None = None) -> "Provenance":
        """`table` is the hash that a stored fixture or result is pinned to."""
        stated = table or script.classified_by or (script.made_by.card_table if script.made_by else None)
        return cls(script.origin, script.client, script.settings, stated, script.inferred_client, bool(table))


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
        """Of an opaque engine, which may have changed unseen, only the costly card table is kept."""
        kept = engine.fingerprint and (not engine.opaque or parts[0] == "cards")
        return Cache.key(engine.spec, engine.fingerprint, *parts) if kept else None

    def _once(self, engine: Engine, question: tuple[Any, ...], expected: Any, make: Any) -> Any:
        name = digest_of(engine.spec, question)
        if name not in self._known:
            self._known[name] = self._cache.remember(self._key(engine, *question), expected, make)
        return self._known[name]

    def _client_settings(self, engine: Engine, source: Provenance) -> Settings | None:
        client = source.client or source.inferred_client
        if source.origin == "engine" or client is None:
            return {}
        found: list[Settings | None] = self._once(
            engine, ("client", client), list[Settings | None], lambda: [engine.client_settings(client)]
        )
        return found[0]

    def _recorded(self, engine: Engine, source: Provenance) -> Settings:
        """The settings that an engine-made recording was played under, as far as this engine has them."""
        ledger = engine.ledger if source.settings else {}
        return {
            k: v
            for k, v in source.settings.items()
            if k != card_tables.SETTING and (not ledger or (k in ledger and not ledger[k].fixed))
        }

    def _table_hash(self, name: str) -> str | None:
        """Of one of the reference's card tables; None if it lacks that one."""

        def load() -> list[str | None]:
            try:
                return [self._table({card_tables.SETTING: name} if name != card_tables.DEFAULT else {}).hash]
            except EngineRefusal:
                return [None]

        found: list[str | None] = self._once(self.reference, ("table", name), list[str | None], load)
        return found[0]

    def _table_with(self, table_hash: str | None) -> str | None:
        """The name of the table that has a hash: in a release, or in this build."""
        if table_hash is None:
            return None
        listed = card_tables.of_hash(table_hash)
        setting = None if listed else self.reference.ledger.get(card_tables.SETTING)
        names = dict.fromkeys([card_tables.DEFAULT, *(setting.candidates if setting else [])])
        return listed or next((name for name in names if self._table_hash(name) == table_hash), None)

    def _stated_table(self, source: Provenance) -> str | None:
        """The card table that a recording names. None if it names one that is not known."""
        if source.pinned:
            return self._table_with(source.table) or card_tables.DEFAULT
        named = source.settings.get(card_tables.SETTING) or card_tables.of_content_version(source.client)
        named = named or self._table_with(source.table)
        unknown = card_tables.is_content_version(source.client) or (
            source.table and source.origin == "client"
        )
        return str(named) if named else None if unknown else card_tables.DEFAULT

    def _wanted_table(self, source: Provenance) -> str | None:
        """The one that it names, unless it leaves that to its frames."""
        if source.inferred_client and not source.pinned:
            return card_tables.of_content_version(source.inferred_client) or card_tables.DEFAULT
        return self._stated_table(source)

    def _user_chose_table(self, source: Provenance) -> bool:
        return card_tables.SETTING in {**self.options.card_table_of(source.client), **self.options.settings}

    def _lacking_table(self, source: Provenance) -> str | None:
        """Why a recording cannot be played on its own card table, if it cannot."""
        wanted = self._wanted_table(source)
        if self._user_chose_table(source) or (wanted and self._table_hash(wanted)):
            return None
        client = one_line(source.client, 60)
        named = wanted or (f"of content {client}" if card_tables.is_content_version(client) else source.table)
        return (
            f"the engine lacks the recording's card table, {one_line(named, 80)}; "
            f'to play it on another, name that under [clients."{client}"] in parity.toml'
        )

    def _layered(self, engine: Engine, source: Provenance, last: Settings) -> Settings:
        own = {**(self._client_settings(engine, source) or {}), **self._recorded(engine, source)}
        table = self._wanted_table(source)
        if (
            table not in (None, card_tables.DEFAULT)
            and engine is self.reference
            and self._table_hash(str(table))
        ):
            own[card_tables.SETTING] = table
        return dict(sorted({**own, **self.options.card_table_of(source.client), **last}.items()))

    def settings(self, source: Provenance) -> Settings:
        """Its client's, then its card table, then the table in parity.toml, then the user's."""
        return self._layered(self.engine, source, self.options.settings)

    def with_inferred_client(self, recording: Recording) -> Recording:
        """Where a recording does not say which card values it ran, the full hp in its frames may."""
        script, source = recording.script, Provenance.of(recording.script)
        if recording.finished or (script.client is None and script.origin == "engine"):
            return recording
        if script.client is None:
            candidates = card_tables.clients()
        elif self._stated_table(source) is None:
            candidates = card_tables.nearest_first(script.client)
        else:
            return recording
        fitting = (client for client in candidates if self._shows(recording, Provenance(client=client)))
        client = next(fitting, None)
        # The default is what a recording that says nothing is played as, so only another is a finding.
        if client is None or (script.client is None and client == card_tables.DEFAULT_CLIENT):
            return recording
        return dataclasses.replace(recording, script=structs.replace(script, inferred_client=client))

    def _shows(self, recording: Recording, source: Provenance) -> bool:
        """Whether each unit that a client's table can name has the very hp that it gives."""
        wanted = self._wanted_table(source)
        if not wanted or not self._table_hash(wanted):
            return False
        cards = self._table(self._layered(self.reference, source, {}))
        return all(
            any(life.first("max_hp") in unit.hp for unit in life.units)
            for life in identify(recording.table, recording.script, cards)
            if life.units and life.first("max_hp") > 1
        )

    def notes(self, source: Provenance) -> list[str]:
        notes = []
        if self._client_settings(self.engine, source) is None:
            notes.append(
                f"{WARNING}the engine does not know the client {one_line(source.client, 60)}, so it ran its defaults"
            )
        if dropped := source.settings.keys() - {card_tables.SETTING, *self._recorded(self.engine, source)}:
            notes.append(
                f"{WARNING}recorded under settings that cannot be applied: {one_line(', '.join(sorted(dropped)))}"
            )
        if source.inferred_client and source.client is None:
            notes.append(f"it names no client, and its units have the hp of client {source.inferred_client}")
        elif source.inferred_client and not self._user_chose_table(source):
            notes.append(
                f"{WARNING}its card table is not a known one; it is played on {self._wanted_table(source)}, "
                "whose hp its units have"
            )
        elif self.engine is not self.reference and self._wanted_table(source) != card_tables.DEFAULT:
            notes.append(
                f"{WARNING}its card table is {self._wanted_table(source)}, and this engine runs its own"
            )
        return notes

    def cards(self, source: Provenance) -> CardTable:
        """Of the user's settings only those of the table count: a fault under test must not move a script."""
        chosen = {k: v for k, v in self.options.settings.items() if k.startswith("cards.")}
        return self._table(self._layered(self.reference, source, chosen))

    def _table(self, settings: Settings) -> CardTable:
        engine = self.reference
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

    def reach(
        self, script: Script, first_tick: int, last_tick: int, provenance: Provenance | None = None
    ) -> Reach:
        provenance = provenance or Provenance.of(script)
        if lacking := self._lacking_table(provenance):
            return Reach("unplayed", None, lacking, "card")
        settings = self.settings(provenance)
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
