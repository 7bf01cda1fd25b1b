"""The values that an open play may have had."""

import itertools
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from parity.model.results import OpenValue
from parity.model.script import Open, Play

MOST_TRIED = 60  # combinations of one play's values
MOST_RANKED = 10**5  # of the combinations, from which the likeliest are chosen


def left_open(play: Play) -> Open:
    return play.open or Open()


def earliest_tick(play: Play) -> int:
    return min([*(cast.tick for cast in play.possible_casts()), *left_open(play).ticks])


def levels(play: Play) -> tuple[int, ...]:
    return play.level, *left_open(play).levels


def combinations(play: Play, other_levels: Sequence[int]) -> list[Play]:
    """The play under each combination of its open values: itself, then with one value changed, then with more."""
    other = left_open(play)
    # For each field, what may be put in its place. The first choice leaves it as it is.
    fields: list[list[dict[str, Any]]] = [
        [{}, *({"tick": tick} for tick in other.ticks)],
        [{}, *({"level": level} for level in other_levels)],
        [{}, *({"x": x, "y": y} for x, y in other.points)],
        [{}, *({"form": form} for form in other.forms)],
        [{}, *({"turn": turn} for turn in other.turns)],
    ]
    casts = [None, *other.casts]
    counts = [*map(len, fields), len(casts)]
    choices = itertools.product(*(range(min(count, MOST_TRIED)) for count in counts))
    found: list[Play] = []
    for *chosen, cast_chosen in sorted(itertools.islice(choices, MOST_RANKED), key=_unlikeliness):
        combined = play
        for values, choice in zip(fields, chosen, strict=True):
            combined = replace(combined, **values[choice])
        if cast := casts[cast_chosen]:
            combined = combined.as_cast(cast)
        if combined not in found:
            found.append(combined)
        if len(found) == MOST_TRIED:
            break
    return found


def _unlikeliness(choices: tuple[int, ...]) -> tuple[int, int]:
    """How many fields are changed, and then how far down their lists."""
    return len(choices) - choices.count(0), sum(choices)


def in_doubt(play: Play) -> tuple[OpenValue, ...]:
    """Which of its values are open. Its other turns are all tried, so they leave no doubt."""
    other, casts = left_open(play), play.possible_casts()[1:]
    doubts: dict[OpenValue, object] = {
        "tick": other.ticks or any(cast.tick != play.tick for cast in casts),
        "level": other.levels,
        "tile": other.points or casts,
        "form": other.forms or any((cast.card, cast.form) != (play.card, play.form) for cast in casts),
    }
    return tuple(name for name, doubt in doubts.items() if doubt)


def all_are_tried(play: Play, tick: int) -> bool:
    """Whether `combinations` holds all that a play may have been, as far as a difference on a tick goes.

    Its ticks are listed in full, and so are the casts and levels of a spell that the frames show well. Other
    levels and tiles are only the likeliest few.
    """
    other = left_open(play)
    if other.levels and not (other.all_levels and len(combinations(play, other.levels)) < MOST_TRIED):
        return False
    return set(in_doubt(play)) <= {"tick", "level"} or (other.complete and tick >= earliest_tick(play))
