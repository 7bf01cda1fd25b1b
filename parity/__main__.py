"""Starts the `parity` command, also as `python -m parity`. Ctrl-C is caught before anything is imported."""

import signal
import sys
import time

ECHO_SECONDS = 0.5  # a wrapper may pass on a signal that the terminal has sent already


def main() -> None:
    interrupted_at: list[float] = []

    def interrupt(*_: object) -> None:
        if not interrupted_at or time.monotonic() - interrupted_at[-1] > ECHO_SECONDS:
            interrupted_at.append(time.monotonic())
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as a shell sets it for a job in the background
            signal.signal(number, interrupt)
    try:
        from parity.cli import main as commands

        commands.main()
    except (KeyboardInterrupt, Exception):
        # A native module that is interrupted while it loads raises an ImportError in its place.
        if not interrupted_at:
            raise
        print("Interrupted.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
