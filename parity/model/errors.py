"""Errors meant for the user: each is one line that names the cause."""

import difflib
from collections.abc import Iterable


class ParityError(Exception):
    """Bad usage, or input that cannot be read."""


class RecordingError(ParityError):
    """A recording, fixture or bundle cannot be read."""


class EngineError(ParityError):
    """An engine could not be started, or failed to answer."""

    tick: int | None = None  # on which it failed, if that was in `advance`; its traceback is in the notes


class EngineRefusal(EngineError):
    """An engine answered with an error of its own, and is still running."""


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    matches = difflib.get_close_matches(word, list(known), n=1, cutoff=cutoff)
    return matches[0] if matches else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A closing clause that offers the nearest known word, or nothing."""
    match = nearest(word, known)
    return f"; did you mean {match}?" if match else ""


def one_line(text: object, limit: int = 600) -> str:
    """Foreign text made fit for a message: no line breaks, no control characters, not too long."""
    line = " ".join(printable(str(text)[: 4 * limit]).split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def printable(text: str) -> str:
    """Lines made safe for a terminal, which would obey a control character in a name."""
    return text if text.isprintable() else "".join(c if c.isprintable() or c == "\n" else " " for c in text)
