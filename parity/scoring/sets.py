"""Sets of recordings, and the bar that a battle in one may reach.

A set is a folder under recordings/: `recordings/ladder/0412.replay.json` is in the set `ladder`.
"""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from parity.model.results import Battle, Tally

NO_SET = "(none)"
TOP = "recordings"
BAR = 95  # percent


def set_names(battles: Sequence[Battle]) -> list[str]:
    """Each battle's set. Outside a folder recordings/, the sets are the folders under the one that holds them all."""
    folders = [PurePosixPath(battle.source.replace("\\", "/")).parent.parts for battle in battles]
    common = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*folders, strict=False))))
    names = []
    for parts in folders:
        depth = max((k + 1 for k, part in enumerate(parts) if part == TOP), default=common)
        names.append(parts[depth] if depth < len(parts) else NO_SET)
    return names


def is_at_the_bar(tally: Tally) -> bool:
    """Whether 95% of its both-alive unit-ticks are within 250, and 95% have the exact hp where that is recorded.

    Towers are left out, unless nothing else is recorded. Hp that the engine does not give is not exact.
    """
    counts = tally.no_towers if tally.no_towers["recorded"] else tally.all
    both_alive, with_hp = counts["both_alive"], counts["hp_ticks"] + counts.get("hp_withheld", 0)
    return (
        both_alive > 0
        and 100 * counts["within_250"] >= BAR * both_alive
        and 100 * counts["hp_exact"] >= BAR * with_hp
    )
