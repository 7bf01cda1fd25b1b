"""Starts the `parity` command, also as `python -m parity`. Ctrl-C is caught before anything is imported."""

import gc
import os
import signal
import sys
import time

M_ARENA_MAX = -8
ECHO_SECONDS = 0.5  # a wrapper may pass on a signal that the terminal has sent already


def _share_one_heap() -> None:
    """glibc would keep each thread's freed memory apart, and ever more of it as a run goes on."""
    import ctypes

    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(M_ARENA_MAX, 1)


def main() -> None:
    interrupted_at: list[float] = []

    def interrupt(*_: object) -> None:
        if not interrupted_at or time.monotonic() - interrupted_at[-1] > ECHO_SECONDS:
            interrupted_at.append(time.monotonic())
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as a shell sets it for a job in the background
            signal.signal(number, interrupt)
    # numpy starts a thread for each core as it loads, for linear algebra that we do not use.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pyarrow's own allocator keeps some 10 MB for each thread.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Most of what a command makes it keeps, so collecting after every 700 objects only goes over them again.
    gc.set_threshold(50_000)
    try:
        _share_one_heap()
        from parity.cli import main as commands

        commands.main()
    except (KeyboardInterrupt, Exception):
        # A native module that is interrupted while it loads raises an ImportError in its place.
        if not interrupted_at:
            raise
        print("Interrupted.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
    finally:
        gc.freeze()  # or the interpreter would go through every object on its way out


if __name__ == "__main__":
    main()
