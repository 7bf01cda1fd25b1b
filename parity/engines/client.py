"""An engine as the rest of the package sees it, whichever way its worker was launched."""

import contextlib
import os
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import numpy as np

from parity.engines import builtin, protocol
from parity.engines.code_files import CodeFiles, data_beside, files_of_command
from parity.engines.connection import START_SECONDS, TIMEOUT, Connection, Exchange
from parity.engines.launch import command_for, is_builtin
from parity.engines.played import Played, breakdown_of, read_reply
from parity.engines.towers import TowerReply
from parity.model.cards import CardTable
from parity.model.digests import digest, digest_of
from parity.model.errors import EngineError, EngineRefusal, one_line
from parity.model.script import Build, Script, Settings, Stop
from parity.model.table import Ints
from parity.storage.cache import ENTRIES, Cache

T = TypeVar("T")


def play_request(script: Script, ticks: Ints) -> protocol.Json:
    """All that an engine is told of a battle, but for the settings."""
    return {**script.until(int(ticks[-1])).setup(), "ticks": ticks.tolist()}


class Trail(msgspec.Struct):
    """All that passed between parity and an engine during a corrected replay."""

    exchanges: list[Exchange] = []
    edit_hashes: dict[str, int] = {}  # each spares the built-in engine one of the two loads of an edit


class Engine:
    def __init__(
        self,
        spec: str,
        cache: Path,
        timeout: float = TIMEOUT,
        own_files: Collection[Path] = (),
    ) -> None:
        """`own_files` are parity's files and folders, which are no part of an engine that lies beside them."""
        self._own_files = own_files
        self.spec, self._cache, self.timeout = spec, cache, timeout
        self._command = command_for(spec, cache)
        # The built-in adapter digests its engine's binary. Any other engine may depend on files that we cannot see.
        self.opaque = not is_builtin(self._command)
        self._connection = Connection(self._command)
        self._code = CodeFiles()
        self._companion: Engine | None = None
        self._boards: builtin.BoardReader | None = None  # of the battle that was last started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()
        if self._companion:
            self._companion.close()

    def companion(self) -> "Engine":
        """The built-in engine, for the card tables that this one lacks. It ends when this one does."""
        self._companion = self._companion or Engine(builtin.NAME, self._cache)
        return self._companion

    def _ask(self, op: str, request: dict[str, Any], reply_type: type[T]) -> T:
        if op != "files":
            _ = self._first_files  # noted before any request can add to them
        seconds = self.timeout if op in ("play", "repeat", "towers") else max(self.timeout, START_SECONDS)
        return self._connection.ask({"op": op, **request}, reply_type, seconds)

    @cached_property
    def identity(self) -> protocol.Identity:
        try:
            found = self._connection.start(self.timeout)
        except EngineError as error:
            raise EngineError(f"the engine {self.spec} cannot be used: {error}") from error
        files = [Path(word) for word in self._command[1:] if self.spec.startswith("cmd:")]
        scripts = [path.read_bytes() for path in files if len(str(path)) < 250 and path.is_file()]
        if found.build and scripts:  # an edited wrapper is another build, whatever it says
            return msgspec.structs.replace(found, build=f"{found.build}+{digest(*scripts)[:8]}")
        return found

    def _loaded_files(self) -> dict[str, str]:
        listed = self._ask("files", {}, protocol.Files).files if "files" in self.identity.ops else []
        return self._code.digests(listed)

    @cached_property
    def _first_files(self) -> dict[str, str]:
        named = files_of_command(self._command) if self.spec.startswith("cmd:") else []
        return self._code.digests(named) | self._loaded_files()

    @cached_property
    def fingerprint(self) -> str | None:
        """The stated build, and the code that can be seen at the start."""
        build = self.identity.build
        if not build or not self.opaque:
            return build
        return f"{build}+{digest_of(sorted(self._first_files.values()))[:8]}"

    @cached_property
    def cache_name(self) -> str | None:
        """What results are cached under: the fingerprint, and the data that lies beside a command."""
        if not self.fingerprint:
            return None
        data = data_beside(self._command, self._own_files) if self.spec.startswith("cmd:") else []
        return digest_of(self.spec, self.fingerprint, data)

    def later_files(self) -> dict[str, str]:
        """The digest of each file that it has loaded since its start, such as a table read in `play`."""
        return {path: found for path, found in self._loaded_files().items() if path not in self._first_files}

    def still_has(self, files: dict[str, str]) -> bool:
        return self._code.digests(files) == files

    def portable(self, card_table: str) -> Build:
        """An engine that states no commit and no digest is known by its build."""
        identity = self.identity
        stated = identity.digest if identity.digest or identity.commit else identity.build
        return Build(identity.name, identity.version, identity.commit, stated, card_table)

    def census(self, settings: Settings) -> protocol.Census:
        return self._ask("census", {"settings": settings}, protocol.Census)

    def card_table(self, settings: Settings, cache: Cache | None = None) -> CardTable:
        """Most rebuilds leave the engine's answer as it was, and then the cache has what was made of it."""
        data = self._ask("card_table", {"settings": settings}, builtin.CardData)
        if cache is None:
            return builtin.read_card_table(data)
        key = Cache.key("cards of", digest(msgspec.json.encode(data)))
        return cache.remember(key, CardTable, lambda: builtin.read_card_table(data))

    @cached_property
    def ledger(self) -> dict[str, protocol.Setting]:
        """The engine's settings; none if it publishes no ledger."""
        return self._ask("ledger", {}, protocol.Ledger).settings if "ledger" in self.identity.ops else {}

    def ledger_notes(self) -> dict[str, str]:
        """What the ledger says of each setting in words. They are long, so they come only when asked for."""
        return {
            key: s.notes for key, s in self._ask("ledger", {"notes": True}, protocol.Ledger).settings.items()
        }

    def client_settings(self, client: str) -> Settings | None:
        """The settings that run a client's mechanics, or None if the engine does not know that client."""
        if "client_settings" not in self.identity.ops:
            return {}
        return self._ask("client_settings", {"client": client}, protocol.ClientSettings).settings

    def limit(self, script: Script, settings: Settings) -> Stop | None:
        """The first thing in a script of loadable cards that the adapter cannot do."""
        return self.limit_reply(script, settings, hopeful=False).stop

    def limit_reply(self, script: Script, settings: Settings, hopeful: bool) -> protocol.LimitReply:
        """With `hopeful`, the built-in engine does not play a battle only to learn that it has no limit.

        It is then unsure of one with a Goblin Rocket Silo, during which no play can be moved. That answer holds
        if the engine takes every play where it is given.
        """
        if "limit" not in self.identity.ops:
            return protocol.LimitReply()
        request = {"settings": settings, **script.setup()}
        if hopeful and not self.opaque:
            request["hopeful"] = True
        return self._ask("limit", request, protocol.LimitReply)

    def start(self, script: Script, settings: Settings) -> protocol.Started:
        """Begins a battle for `advance`, `save` and `restore`. Any other battle ends it."""
        request = {"settings": settings, **script.setup()}
        if not self.opaque:  # where its processes keep what they learn of how settings go into a snapshot
            notes = self._cache / ENTRIES / Cache.key("splices", self.fingerprint)
            request["notes"] = os.fsencode(notes).decode(errors="replace")
        started = self._ask("start", request, protocol.Started)
        self._boards = builtin.BoardReader(started.native) if started.native else None
        return started

    def advance(self, corrections: Sequence[protocol.Correction], ticks: Sequence[int]) -> protocol.Reply:
        try:
            reply = self._ask("advance", {"corrections": corrections, "ticks": ticks}, protocol.Reply)
            if self._boards and reply.native:
                reply.frames, reply.native = self._boards.frames(reply.native, ticks), msgspec.Raw()
            if not reply.failure and [frame.tick for frame in reply.frames or ()] != list(ticks):
                raise EngineError("the engine's answer to advance does not have a frame for each tick")
        except EngineError as error:
            error.tick = ticks[0]
            raise
        if reply.failure:
            refusal = EngineRefusal(one_line(reply.failure.reason))
            refusal.tick = reply.failure.tick
            refusal.add_note(reply.failure.traceback)
            raise refusal
        return reply

    def save(self, slot: int) -> None:
        self._ask("save", {"slot": slot}, object)

    def restore(self, slot: int, settings: Settings | None = None) -> None:
        """With settings, the battle goes on under those."""
        self._ask("restore", {"slot": slot, "settings": settings}, object)

    @contextlib.contextmanager
    def noting(self, trail: Trail) -> Iterator[None]:
        """Makes a trail of what the built-in engine is asked and answers meanwhile. Any other leaves none."""
        if self.opaque:
            yield
            return
        self._swap_hashes(trail.edit_hashes)
        self._connection.noted = trail.exchanges
        try:
            yield
        finally:
            self._connection.noted = None
        trail.edit_hashes = self._swap_hashes({})

    def _swap_hashes(self, hashes: dict[str, int]) -> dict[str, int]:
        return self._ask("swap_hashes", {"hashes": hashes}, dict[str, int])

    def follows(self, trail: Trail, settings: Settings) -> bool:
        """Whether it answers each request of a trail byte for byte as before, with its battle under these settings."""
        exchanges = [
            (request | {"settings": settings} if request["op"] == "start" else request, answer)
            for request, answer in trail.exchanges
        ]
        try:
            self._swap_hashes(trail.edit_hashes)
            return self._ask("follow", {"exchanges": exchanges}, bool)
        except EngineError:  # the corrected replay then shows the failure, with its tick
            return False

    def _play(self, script: Script, settings: Settings, ticks: Ints, recorder: bool) -> Played:
        request = {"settings": settings, **play_request(script, ticks)}
        reply = self._ask(
            "play", request | ({"spells": True} if recorder and not self.opaque else {}), protocol.Reply
        )
        return read_reply(reply, script.until(int(ticks[-1])).plays, ticks, recorder)

    def repeats(
        self, request: protocol.Json, settings: Settings, trail: protocol.Json
    ) -> protocol.Repetition:
        """Whether the built-in engine plays a `play_request` as it did when it left a trail."""
        return self._ask(
            "repeat", {"settings": settings, **request, "trail": trail}, protocol.RepeatReply
        ).found

    def play(self, script: Script, settings: Settings, ticks: Ints, recorder: bool = False) -> Played:
        """Plays a script and reads the board on the given ticks. `recorder` also reads what a capture holds."""
        played = self._play(script, settings, ticks, recorder)
        if played.failure:
            raise EngineRefusal(f"on tick {played.failure.tick}: {played.failure.reason}")
        return played

    def attempt(self, script: Script, settings: Settings, ticks: Ints) -> Played:
        """As `play`, but a failure is part of the result, with empty boards from its tick on."""
        try:
            return self._play(script, settings, ticks, recorder=False)
        except EngineError as error:
            nothing = protocol.Reply(failure=breakdown_of(error, int(ticks[0])))
            return read_reply(nothing, script.until(int(ticks[-1])).plays, ticks, recorder=False)

    def towers(self, script: Script, settings: Settings, ticks: Ints) -> TowerReply:
        """As `attempt`, for the towers alone. The built-in engine sends no frames for that."""
        if self.opaque:
            played = self.attempt(script, settings, ticks)
            if played.end is not None and played.last_frame is not None and played.last_frame < played.end:
                # It gives no frame past its end, so that very tick is asked for.
                played = self.attempt(script, settings, np.unique(np.minimum(ticks, played.end)))
            return TowerReply.of(played)
        try:
            return self._ask("towers", {"settings": settings, **play_request(script, ticks)}, TowerReply)
        except EngineError as error:
            return TowerReply(failure=breakdown_of(error))
