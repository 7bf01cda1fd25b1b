"""A child process that answers each line with a line, within a time limit."""

import contextlib
import queue
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Sequence
from typing import IO

from parity.engines.guard import Guard
from parity.model.errors import EngineError, one_line

MAX_REPLY = 2**30
BUFFER = 2**20
LOG_TAIL = 2**13
RUST_BACKTRACE = "stack backtrace:"


def _pump(
    process: "subprocess.Popen[bytes]",
    requests: "queue.SimpleQueue[bytes]",
    replies: "queue.SimpleQueue[bytes]",
) -> None:
    """Does the blocking I/O, so that the caller can wait with a time limit on any platform."""
    assert process.stdin and process.stdout
    with contextlib.suppress(OSError), process.stdout, process.stdin:
        while request := requests.get():
            process.stdin.write(request)
            process.stdin.flush()
            replies.put(process.stdout.readline(MAX_REPLY))
    replies.put(b"")


def _end(guard: Guard, requests: "queue.SimpleQueue[bytes]", log: IO[bytes]) -> None:
    requests.put(b"")
    guard.end()
    log.close()


def _last_words(lines: list[str]) -> list[str]:
    """What happened is said after a Python traceback, and before a Rust one."""
    if any(line.startswith(("Traceback", '  File "')) for line in lines):
        return lines[-1:]
    if RUST_BACKTRACE in lines[1:]:
        lines = lines[: lines.index(RUST_BACKTRACE)]
    return lines[-3:]


class Channel:
    def __init__(self, command: Sequence[str]) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the process
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                bufsize=BUFFER,
                start_new_session=True,
            )
        except OSError as error:
            self._log.close()
            raise EngineError(f"cannot start {one_line(command[0])}: {error.strerror}") from error
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(
            target=_pump, args=(self._process, self._requests, self._replies), daemon=True
        ).start()
        self.close = weakref.finalize(self, _end, Guard(self._process), self._requests, self._log)

    def ask(self, request: bytes, seconds: float) -> bytes:
        """The reply. After an error the process is of no more use."""
        logged = self._log.seek(0, 2)
        self._requests.put(request + b"\n")
        try:
            reply = self._replies.get(timeout=seconds)
        except queue.Empty:
            raise self._error(f"gave no answer in {seconds:g} s", logged) from None
        if reply.endswith(b"\n"):
            return reply
        try:
            how = f"died with status {self._process.wait(2)}"
        except subprocess.TimeoutExpired:
            how = "broke off its answer"
        raise self._error(how, 0)

    def _error(self, what: str, since: int) -> EngineError:
        """With the engine's last words in its message, and the end of its standard error as a note."""
        self._log.seek(max(since, self._log.seek(0, 2) - LOG_TAIL))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        words = f": {one_line(' '.join(_last_words(lines)))}" if lines else ""
        error = EngineError(f"the engine {what}{words}")
        error.add_note("\n".join(lines))
        return error
