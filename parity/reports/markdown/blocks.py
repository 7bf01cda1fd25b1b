"""Markdown building blocks. Foreign words go through `text`, which drops their markup and their paths."""

import re
from collections.abc import Iterable, Sequence

from tabulate import tabulate

from parity.model.errors import one_line
from parity.model.privacy import without_paths

# An underscore inside a word is plain already. The rest would start markup, a link or a mention.
SPECIAL = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[#+-]|(?<=^\d)[.)]")
ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "&#64;"})
ENGINE_MADE = (
    "These battles were played by an engine, not by the game. Their figures measure drift between "
    "engine releases, and say nothing about closeness to the game."
)


def text(value: object) -> str:
    return SPECIAL.sub(lambda match: "\\" + match[0], without_paths(one_line(value))).translate(ENTITIES)


def code(value: str, in_table: bool = False) -> str:
    """A code span, in which nothing is markup. Its fence is longer than any run of backticks in it."""
    line = without_paths(one_line(value))
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    line = line.replace("|", "\\|") if in_table else line
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


def signed(value: int) -> str:
    return f"{value:+,}" if value else "0"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells must be Markdown already. Columns of figures are set to the right."""
    body = [list(row) for row in rows]
    if not body:
        return "None."
    figure = re.compile(r"([-+]?[\d,.]+%?|n/a)?")
    align = [
        "right" if all(figure.fullmatch(row[k]) for row in body) else "left" for k in range(len(headings))
    ]
    return tabulate(body, headings, tablefmt="pipe", disable_numparse=True, colalign=align)


def document(*blocks: str) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def numbered(items: Iterable[str]) -> str:
    return "\n".join(f"{rank}. {item}" for rank, item in enumerate(items, 1))
