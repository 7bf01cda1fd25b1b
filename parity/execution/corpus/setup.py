"""Resolves, for each battle, its settings, its card table, and how far the engine can play it."""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

from msgspec import Struct, structs

from parity.engines import builtin
from parity.engines.client import Engine
from parity.engines.protocol import Census
from parity.execution.options import Options
from parity.fixtures.table_fit import table_fit
from parity.model import game
from parity.model.cards import CardTable
from parity.model.digests import digest_of
from parity.model.errors import EngineRefusal, ParityError, one_line, suggestion
from parity.model.recording import Provenance, Recording
from parity.model.results import LimitedBy, Status
from parity.model.script import WARNING, Script, Settings
from parity.recordings.replay_file import FORMAT as REPLAY
from parity.storage.cache import Cache
from parity.storage.workspace import Workspace

T = TypeVar("T")


class PlayableRange(Struct, frozen=True):
    status: Status
    until: int | None = None
    reason: str | None = None
    limit: LimitedBy | None = None
    card: str | None = None  # the one that the engine cannot load
    unsure: bool = False  # see `Engine.limit_reply`


class _Obstacle(NamedTuple):
    tick: int  # the first that cannot be played
    reason: str
    limit: LimitedBy
    card: str | None = None


class Setup:
    def __init__(self, workspace: Workspace, options: Options, engine: Engine) -> None:
        self.workspace, self.options, self.engine = workspace, options, engine
        self._cache = Cache(workspace, reading=options.cache or not engine.opaque)
        self._known: dict[str, Any] = {}
        self._tables = builtin.TableChoice(lambda: self.reference.ledger, self._hash_under)

    @cached_property
    def reference(self) -> Engine:
        """The source of card tables: the engine itself if it has one, else the built-in one."""
        return self.engine if "card_table" in self.engine.identity.ops else self.engine.companion()

    def _key(self, engine: Engine, *parts: Any) -> str | None:
        """Of an opaque engine, which may have changed unseen, only the costly card table is kept."""
        kept = engine.fingerprint and (not engine.opaque or parts[0] == "cards")
        return Cache.key(engine.cache_name, *parts) if kept else None

    def _once(self, engine: Engine, question: tuple[Any, ...], expected: Any, ask: Callable[[], T]) -> T:
        """The answer, from memory or the cache if it is there. It is kept in a tuple, since it may be None."""
        name = digest_of(engine.spec, question)
        if name not in self._known:
            key = self._key(engine, *question)
            (self._known[name],) = self._cache.remember(key, tuple[expected], lambda: (ask(),))
        return cast(T, self._known[name])

    def _client_settings(self, engine: Engine, source: Provenance) -> Settings | None:
        client = source.client or source.inferred_client
        if source.origin == "engine" or client is None:
            return {}
        return self._once(engine, ("client", client), Settings | None, lambda: engine.client_settings(client))

    def _recorded(self, engine: Engine, source: Provenance) -> Settings:
        """The settings that an engine-made recording was played under, as far as this engine has them."""
        ledger = engine.ledger if source.settings else {}
        return {
            k: v
            for k, v in source.settings.items()
            if k != builtin.TABLE_SETTING and (not ledger or (k in ledger and not ledger[k].fixed))
        }

    def _hash_under(self, settings: Settings) -> str | None:
        """Of the reference's card table under some settings; None if it refuses them."""

        def load() -> str | None:
            try:
                return self._table(settings).hash
            except EngineRefusal:
                return None

        return self._once(self.reference, ("table", settings), str | None, load)

    def _user_chose_table(self, source: Provenance) -> bool:
        return builtin.TABLE_SETTING in self.options.card_table_of(source.client) | self.options.settings

    def _layered(self, engine: Engine, source: Provenance, last: Settings) -> Settings:
        own = {**(self._client_settings(engine, source) or {}), **self._recorded(engine, source)}
        if engine is self.reference:
            own |= self._tables.settings(source)
        return dict(sorted({**own, **self.options.card_table_of(source.client), **last}.items()))

    def settings(self, source: Provenance) -> Settings:
        """Its client's, then its card table, then the table in parity.toml, then the user's."""
        return self._layered(self.engine, source, self.options.settings)

    def with_inferred_client(self, recording: Recording) -> Recording:
        """Where a recording does not say which card values it ran, the full hp in its frames may."""

        def fit(trial: Provenance) -> int | None:
            return table_fit(recording, self._table(self._layered(self.reference, trial, {})))

        if recording.finished:
            return recording
        source = Provenance.of(recording.script)
        # No frames show its hp. A replay file that states no client is a recent one's.
        if not len(recording.table) and (source.client or recording.script.source_format == REPLAY):
            client = None if self._user_chose_table(source) else self._tables.stand_in(source)
            script = structs.replace(recording.script, inferred_client=client, client_assumed=bool(client))
            return dataclasses.replace(recording, script=script)
        if not len(recording.table):
            return recording
        client, assumed = self._tables.inferred_client(source, fit)
        script = structs.replace(recording.script, inferred_client=client, client_assumed=assumed)
        if assumed and script.client is None:
            script = script.noting(f"{WARNING}its hp fit several clients, and it is taken for {client}")
        return dataclasses.replace(recording, script=script)

    def notes(self, source: Provenance) -> list[str]:
        notes = []
        if self._client_settings(self.engine, source) is None:
            notes.append(
                f"{WARNING}the engine does not know the client {one_line(source.client, 60)}, so it ran its defaults"
            )
        applied = {builtin.TABLE_SETTING, *self._recorded(self.engine, source)}
        if dropped := one_line(", ".join(sorted(source.settings.keys() - applied))):
            notes.append(f"{WARNING}recorded under settings that cannot be applied: {dropped}")
        if source.inferred_client and source.client is None:
            notes.append(f"it names no client, and is taken for client {source.inferred_client}")
        elif source.inferred_client and not self._user_chose_table(source):
            notes.append(
                f"{WARNING}its card table is not a known one; it is played on {self._tables.wanted(source)}"
            )
        elif self.engine is not self.reference and not self._tables.wants_default(source):
            notes.append(
                f"{WARNING}its card table is {self._tables.wanted(source)}, and this engine runs its own"
            )
        return notes

    def cards(self, source: Provenance) -> CardTable:
        """Of the user's settings only those of the table count: a fault under test must not move a script."""
        chosen = {k: v for k, v in self.options.settings.items() if builtin.is_table_setting(k)}
        return self._table(self._layered(self.reference, source, chosen))

    def _table(self, settings: Settings) -> CardTable:
        engine = self.reference
        return self._once(
            engine, ("cards", settings), CardTable, lambda: engine.card_table(settings, self._cache)
        )

    def census(self, settings: Settings) -> Census:
        return self._once(self.engine, ("census", settings), Census, lambda: self.engine.census(settings))

    def is_new(self) -> bool:
        """Whether the cache shows that this build has not yet run under the user's settings."""
        key = self._key(self.engine, "census", self.options.settings)
        return key is not None and self._cache.get(key, tuple[Census]) is None

    def check_settings(self) -> Census:
        """The census under the user's settings, which shows up a bad one before anything is played."""
        _ = self.engine.identity
        try:
            return self.census(self.options.settings)
        except EngineRefusal as error:
            what = "the settings are refused" if self.options.settings else "the engine's census failed"
            raise ParityError(f"{what}: {error}") from error

    def lacking_table(self, source: Provenance) -> str | None:
        """Why a recording has no card table to be played on, if it has none."""
        found = self._user_chose_table(source) or self._tables.has(source)
        return None if found else self._tables.why_lacking(source)

    def reach(
        self,
        script: Script,
        first_tick: int,
        last_tick: int,
        provenance: Provenance | None = None,
        hopeful: bool = False,
    ) -> PlayableRange:
        provenance = provenance or Provenance.of(script)
        if lacking := self.lacking_table(provenance):
            return PlayableRange("unplayed", None, lacking, "card")
        settings = self.settings(provenance)
        key = self._key(self.engine, "reach", script, settings, first_tick, last_tick)
        found = self._cache.get(key, PlayableRange) if key else None
        if found is None or (found.unsure and not hopeful):
            found = self._reach(script, settings, first_tick, last_tick, hopeful)
            if key:
                self._cache.put(key, found)
        return found

    def _reach(
        self, script: Script, settings: Settings, first_tick: int, last_tick: int, hopeful: bool
    ) -> PlayableRange:
        found = []
        if script.stop:
            found.append(_Obstacle(script.stop.tick, script.stop.reason, "recording"))
        census = self.census(settings)
        if play := next((play for play in script.plays if play.card not in census.loadable), None):
            reason = why_unloadable(play.card, census, self.cards(Provenance.of(script)))
            found.append(_Obstacle(play.tick, reason, "card", play.card))
        playable = script.until(min((obstacle.tick - 1 for obstacle in found), default=last_tick))
        # A run may settle an open play otherwise, and would then not show what becomes of the script as given.
        hopeful = hopeful and not found and not any(play.open for play in script.plays)
        answer = self.engine.limit_reply(playable, settings, hopeful)
        if answer.stop:
            found.append(_Obstacle(answer.stop.tick, answer.stop.reason, "adapter"))
        if not found:
            return PlayableRange("whole", last_tick, unsure=hopeful and answer.unsure)
        tick, reason, limit, card = min(found, key=lambda obstacle: obstacle.tick)
        if tick - first_tick >= game.MIN_PREFIX:
            return PlayableRange("prefix", min(tick - 1, last_tick), one_line(reason), limit, card)
        early = f" (on tick {tick}, which leaves fewer than {game.MIN_PREFIX} ticks)" if tick > 0 else ""
        return PlayableRange("unplayed", None, one_line(reason) + early, limit, card)


def why_unloadable(card: str, census: Census, cards: CardTable) -> str:
    if card in census.rejected:
        why = census.rejected[card]
    elif card in cards.cards:
        why = "it does not list that card"
    else:
        why = f"unknown card{suggestion(card, census.loadable)}"
    return f"the engine cannot load {one_line(card, 60)}: {why}"
