"""Ends a child process, with all that it started, once this process lets go of it or dies.

A killed process runs no exit handler, and a hung child reads no input. So a third process waits on a
pipe from this one, which the system closes however this one ends. This file is that process's script.
"""

import contextlib
import os
import signal
import subprocess
import sys


def _kill_tree(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


class Guard:
    """Watches a child that was started with `start_new_session`."""

    def __init__(self, child: "subprocess.Popen[bytes]") -> None:
        self._child = child
        self._watcher = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, str(child.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def end(self) -> None:
        _kill_tree(self._child.pid)
        with self._watcher:
            self._watcher.kill()
        self._child.wait()


if __name__ == "__main__":
    # Windows sends Ctrl-C to every process of the console.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdin.buffer.read()
    _kill_tree(int(sys.argv[1]))
