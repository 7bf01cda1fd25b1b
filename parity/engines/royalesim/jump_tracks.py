"""Turns RoyaleSim's tracks of units that jump the river, cut from a real capture, into plain tables."""

import csv
import io
from collections.abc import Iterable

from msgspec import Struct

from parity.model.digests import pretty_json
from parity.storage import stream

# The file gives each unit's first point, but not the play: the four hogs stand around theirs.
PLAYS = (
    (182, 0, "HogRider", 9500, 12500, 11),
    (267, 0, "Prince", 9500, 12500, 11),
    (477, 0, "RoyalHogs", 9000, 12500, 11),
)
CLIENT = "16.402"


class _Frame(Struct):
    tick: int
    pos: tuple[int, int]
    state: int
    nodes: list[tuple[int, int]]


class _Track(Struct):
    side: int
    spawn_tick: int
    frames: list[_Frame]


class _Tracks(Struct):
    cases: list[_Track]


def _csv(headings: str, rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([headings.split(), *rows])
    return text.getvalue().encode()


def as_tables(data: bytes) -> dict[str, bytes]:
    """The files of a folder of plain tables, by name."""
    card_of = {tick: card for tick, _, card, *_ in PLAYS}
    rows = sorted(
        (frame.tick, number, track.side, card_of[track.spawn_tick], *frame.pos, frame.state, len(frame.nodes))
        for number, track in enumerate(stream.decode(data, _Tracks, "the file of jumps").cases, 1)
        for frame in track.frames
    )
    tracked = [{"side": 0, "card": card} for card in card_of.values()]
    return {
        "plays.csv": _csv("tick side card x y level", PLAYS),
        "frames.csv": _csv("tick id side card x y state path_n", rows),
        "battle.json": pretty_json(
            {"origin": "client", "client": CLIENT, "tracked": tracked, "partial_tracks": True}
        ),
    }
