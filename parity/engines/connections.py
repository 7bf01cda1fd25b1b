"""The processes of one engine. Each answers one request at a time, and any thread may ask."""

import contextlib
import queue
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import TypeVar

import msgspec

from parity.engines import protocol
from parity.engines.channel import Channel
from parity.model.errors import EngineError, EngineRefusal, one_line

T = TypeVar("T")
TIMEOUT = 60.0  # seconds for a battle
START_SECONDS = 20  # a short limit is meant for a battle; starting up on a busy machine may take longer
_ahead: dict[tuple[tuple[str, ...], int], "Connections"] = {}


class Connections:
    """A process starts on first use, and again after it has died.

    A request goes to the first that is idle. So a thread that asks alone always reaches the same one, as a
    battle that is played a few ticks at a time needs.
    """

    def __init__(self, command: Sequence[str], size: int) -> None:
        self.size, self._command = size, command
        self._channels: dict[int, Channel] = {}
        self._starting = [threading.Lock() for _ in range(size)]
        self._idle: queue.PriorityQueue[int] = queue.PriorityQueue()
        for number in range(size):
            self._idle.put(number)
        self._identity: protocol.Identity | None = None
        self._halted = False
        self._starters: list[threading.Thread] = []

    @classmethod
    def of(cls, command: Sequence[str], size: int) -> "Connections":
        return _ahead.pop((tuple(command), size), None) or cls(command, size)

    @classmethod
    @contextlib.contextmanager
    def ahead(cls, command: Sequence[str], size: int, settings: protocol.Json) -> Iterator[None]:
        """Starts the built-in engine for the next `of` to take, so that it loads while this process does."""
        connections = _ahead[tuple(command), size] = cls(command, size)
        try:
            connections.start_all({"op": "load", "settings": settings})
            yield
        finally:
            with connections.halted():
                _ahead.clear()

    def start(self, number: int, seconds: float) -> protocol.Identity:
        with self._starting[number]:
            if self._halted:
                raise CancelledError
            if number in self._channels and self._identity:
                return self._identity
            self._channels[number] = Channel(self._command)
            found = self._exchange(number, {"op": "identity"}, protocol.Identity, max(seconds, START_SECONDS))
            if found.protocol != protocol.VERSION:
                self._end(number)
                raise EngineError(
                    f"it speaks protocol {found.protocol}; this release speaks {protocol.VERSION}"
                )
            self._identity = self._identity or found
            if found != self._identity:
                self._end(number)
                raise EngineError("the engine's identity changed during the run; was it rebuilt?")
            return found

    def start_all(self, request: protocol.Json | None = None) -> None:
        """Without waiting for them. What fails here fails again, aloud, on a request that is waited for."""

        def start(number: int) -> None:
            with contextlib.suppress(EngineError, CancelledError):
                if request:
                    self.ask(request, object, START_SECONDS)
                else:
                    self.start(number, START_SECONDS)

        for number in range(self.size):
            starter = threading.Thread(target=start, args=(number,), daemon=True)
            starter.start()
            self._starters.append(starter)

    def ask(self, request: protocol.Json, reply_type: type[T], seconds: float) -> T:
        number = self._idle.get()
        try:
            self.start(number, seconds)
            return self._exchange(number, request, reply_type, seconds)
        finally:
            self._idle.put(number)

    def _exchange(self, number: int, request: protocol.Json, reply_type: type[T], seconds: float) -> T:
        channel = self._channels.get(number)
        try:
            if channel is None or self._halted:
                raise CancelledError
            line = channel.ask(msgspec.json.encode(request), seconds)
            if len(line) < 2**16 and b'"error"' in line:
                answer = msgspec.json.decode(line.partition(b"\0")[0], type=protocol.Error)
                if answer.error is not None:
                    refusal = EngineRefusal(one_line(answer.error))
                    refusal.add_note(str(answer.traceback or ""))
                    raise refusal
            return protocol.decode(line, reply_type)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            self._end(number)
            said = one_line(line[:80].decode(errors="replace"))
            raise EngineError(
                f"the engine's answer to {request['op']} is not valid ({error}): {said}"
            ) from error
        except EngineRefusal:
            raise
        except BaseException as error:
            if isinstance(error, Exception) and self._channels.get(number) is not channel:
                raise CancelledError from error  # another thread has ended it, which is no fault of the engine
            self._end(number)
            raise

    def _end(self, number: int) -> None:
        if channel := self._channels.pop(number, None):
            channel.close()

    def close(self) -> None:
        for number in range(self.size):
            self._end(number)

    @contextlib.contextmanager
    def halted(self) -> Iterator[None]:
        """Ends every process and lets none start, so that the threads which wait on one return."""
        self._halted = True
        try:
            self.close()
            while self._starters:
                self._starters.pop().join()
            yield
        finally:
            self._halted = False
