"""A transcript's blocks, each of which ends with a running checksum: how they are sealed, and read back.

The checksum shows alteration, not authorship: anyone can work it out again.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

from parity.model.errors import ParityError
from parity.model.wording import ASSUMED
from parity.storage.formats import check_format

FORMAT = "parity-transcript-1"
CLOSING = "End"  # the last block's first word
RESULT_DIGEST = re.compile(r"^Result [0-9a-f]+, ")
DEATH = re.compile(
    r"(?P<clock>[\d:.]+) (?:(?P<count>\d{1,6}) x )?(?P<event>(?:Blue|Red) .+? (?:dies|falls))\b[^;]*(?P<crowns>;.*)?"
)


def _sealed(previous: str, lines: list[str]) -> str:
    """Indentation and trailing blanks do not count, since chats and editors change them."""
    return hashlib.sha256(
        "\n".join([previous, *(" ".join(line.split()) for line in lines)]).encode()
    ).hexdigest()[:12]


def seal(blocks: Iterable[list[str]]) -> str:
    parts, running = [], ""
    for lines in blocks:
        running = _sealed(running, lines)
        parts.append("\n".join([*lines, f"  check {running}"]))
    return "\n\n".join(parts) + "\n"


def blocks_of(text: str) -> list[tuple[list[str], str | None]]:
    """Each block's lines, and the checksum that it states."""
    blocks: list[tuple[list[str], str | None]] = []
    lines: list[str] = []
    for line in filter(str.strip, text.splitlines()):
        if stated := re.fullmatch(r"\s*check\s+(\S+)\s*", line):
            blocks.append((lines, stated[1]))
            lines = []
        else:
            lines.append(line.strip())
    return [*blocks, (lines, None)] if lines else blocks


def checksum(text: str) -> str:
    """The last running checksum, which vouches for all before it."""
    return blocks_of(text)[-1][1] or ""


def facts_of(text: str) -> list[list[str]]:
    """Each block's first line, then its others sorted, each with how often it happens and no word of who dealt it.

    Who dealt a death is inferred, as an unstated client is, and another release may infer either otherwise.
    The result's digest is of the fields that its own release stored, so it is held to those bytes instead.
    """
    blocks = []
    for lines, _ in blocks_of(text):
        facts: Counter[str] = Counter()
        for line in lines[1:]:
            line = RESULT_DIGEST.sub("", line.partition(ASSUMED)[0])
            death = DEATH.fullmatch(line)
            fact = f"{death['clock']} {death['event']}{death['crowns'] or ''}" if death else line
            facts[fact] += int(death["count"] or 1) if death else 1
        blocks.append([*lines[:1], *sorted(f"{fact} ({count})" for fact, count in facts.items())])
    return blocks


def part_name(index: int, lines: list[str]) -> str:
    closing = bool(lines) and lines[0].startswith(CLOSING)
    return "the ending" if closing else f"play {index}" if index else "the opening"


def check_is_transcript(text: str) -> None:
    first_line = text.lstrip().partition("\n")[0].strip()
    if not first_line.startswith("parity-transcript-"):
        raise ParityError(f"the file is neither a bundle nor a whole transcript, which begins with {FORMAT}")
    check_format(first_line, FORMAT, "the transcript")


def first_edit(text: str) -> str | None:
    """The first part of a transcript that its running checksum does not vouch for."""
    blocks = blocks_of(text) or [([], None)]
    running = ""
    for index, (lines, stated) in enumerate(blocks):
        running = _sealed(running, lines)
        if running != stated:
            return part_name(index, lines)
    return (
        None if part_name(len(blocks) - 1, blocks[-1][0]) == "the ending" else "the ending, which is missing"
    )
