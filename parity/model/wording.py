"""Phrases that reports and transcripts share, as plain text."""

from parity.model.errors import one_line
from parity.model.script import Origin

ASSUMED = ", taken for "


def count_of(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def population_name(origin: Origin, client: str | None) -> str:
    """As plain text."""
    if origin == "engine":
        return f"Engine-made, on {one_line(client or 'an unnamed engine', 60)}"
    return f"The game, client {one_line(client, 60) if client else f'not stated{ASSUMED}16.402'}"


def sql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
