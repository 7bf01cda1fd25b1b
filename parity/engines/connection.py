"""An engine's process, which answers one request at a time. It starts on first use, and again after it has died."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import msgspec

from parity.engines import protocol
from parity.engines.channel import Channel
from parity.engines.worker.serve import digest
from parity.model.errors import EngineError, EngineRefusal, one_line

T = TypeVar("T")
TIMEOUT = 60.0  # seconds for a battle
START_SECONDS = 20  # a short limit is meant for a battle; starting up on a busy machine may take longer
LONGEST_ERROR = 2**16  # bytes; a longer answer is not searched for one


class Exchange(NamedTuple):
    request: protocol.Json
    answer: str  # its digest


class Connection:
    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._channel: Channel | None = None
        self._identity: protocol.Identity | None = None
        self.noted: list[Exchange] | None = None  # while it is a list, each exchange is added to it

    def start(self, seconds: float) -> protocol.Identity:
        if self._channel and self._identity:
            return self._identity
        self._channel = Channel(self._command)
        found = self._exchange({"op": "identity"}, protocol.Identity, max(seconds, START_SECONDS))
        if found.protocol != protocol.VERSION:
            self.close()
            raise EngineError(f"it speaks protocol {found.protocol}; this release speaks {protocol.VERSION}")
        self._identity = self._identity or found
        if found != self._identity:
            self.close()
            raise EngineError("the engine's identity changed during the run; was it rebuilt?")
        return found

    def ask(self, request: protocol.Json, reply_type: type[T], seconds: float) -> T:
        self.start(seconds)
        return self._exchange(request, reply_type, seconds)

    def _exchange(self, request: protocol.Json, reply_type: type[T], seconds: float) -> T:
        """The process is ended after anything but an answer or a refusal, since its next line would be out of step."""
        assert self._channel
        try:
            line = self._channel.ask(msgspec.json.encode(request), seconds)
            if self.noted is not None:
                self.noted.append(Exchange(request, digest(line[:-1])))
            if len(line) < LONGEST_ERROR and b'"error"' in line:
                answer = msgspec.json.decode(line.partition(b"\0")[0], type=protocol.Error)
                if answer.error is not None:
                    refusal = EngineRefusal(one_line(answer.error))
                    refusal.add_note(str(answer.traceback or ""))
                    raise refusal
            return protocol.decode(line, reply_type)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            self.close()
            said = one_line(line[:80].decode(errors="replace"))
            raise EngineError(
                f"the engine's answer to {request['op']} is not valid ({error}): {said}"
            ) from error
        except EngineRefusal:
            raise
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            channel.close()
