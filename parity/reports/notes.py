"""Says once what several battles have to say."""

import re
from collections import defaultdict
from collections.abc import Iterable

from parity.model.wording import count_of


def said_once(notes: Iterable[tuple[str, str]]) -> list[str]:
    """From each battle's name and a note on it. Notes that differ only in their figures are one, shown by the first."""
    alike: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for name, note in notes:
        alike[re.sub(r"\b\d[\d,]*\b", "0", note)].append((name, note))
    lines = []
    for found in alike.values():
        (name, note), battles = found[0], len({name for name, _ in found})
        if battles > 1:
            lines.append(f"{count_of(battles, 'battle')}, such as {name}: {note}")
        else:
            lines += [f"{name}: {note}" for _, note in found]
    return lines
