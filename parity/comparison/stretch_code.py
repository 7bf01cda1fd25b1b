"""Writes a card's stretches of wrong unit-ticks as a short text, the same on any machine.

The units' ticks are laid end to end, so stretches become a row of lengths: right, wrong, right, wrong. Each length
is a number in base 32, whose last digit is from `LAST` and whose others are from `LEADING`.
"""

import re
from itertools import accumulate, pairwise

from parity.comparison.shortfalls import Stretch

LAST, LEADING = "0123456789abcdefghijklmnopqrstuv", "ABCDEFGHIJKLMNOPQRSTUVWXYZwxyz-_"
BASE = len(LAST)
NUMBER = f"[{re.escape(LEADING)}]{{0,7}}[{LAST}]"
AS_PLAIN = str.maketrans(LEADING, LAST)


def _digits(number: int) -> str:
    number, digit = divmod(number, BASE)
    text = LAST[digit]
    while number:
        number, digit = divmod(number, BASE)
        text = LEADING[digit] + text
    return text


def encode(stretches: list[Stretch], until: int) -> str:
    """The stretches are sorted, and end by tick `until`."""
    edges = [unit * (until + 1) + tick for unit, first, last in stretches for tick in (first, last)]
    return "".join(_digits(later - earlier) for earlier, later in pairwise([0, *edges]))


def decode(text: str, until: int) -> list[Stretch]:
    numbers = re.findall(NUMBER, text)
    edges = [
        divmod(edge, until + 1) for edge in accumulate(int(n.translate(AS_PLAIN), BASE) for n in numbers)
    ]
    starts, ends = edges[::2], edges[1::2]
    if "".join(numbers) != text or [unit for unit, _ in starts] != [unit for unit, _ in ends]:
        raise ValueError(f"{text[:20]!r} is no list of stretches")
    return [(unit, first, last) for (unit, first), (_, last) in zip(starts, ends, strict=True)]
