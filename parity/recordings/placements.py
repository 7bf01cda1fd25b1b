"""Placements logs: the taps that a scripted player made, in screen tiles."""

import contextlib
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from parity.model import game, limits
from parity.model.errors import RecordingError
from parity.model.recording import Deck, Log, Tap
from parity.model.script import Side
from parity.storage import stream
from parity.storage.reader import stem

LOG = re.compile(rf"placements-.*\.(jsonl?|txt){stream.COMPRESSED}?", re.IGNORECASE)
SAME_BATTLE_SECONDS = 10
NEW_BATTLE = 500  # ticks that a log falls back by between two battles; a stale tap falls back by less
Tiles = Annotated[float, Meta(ge=-1, le=33)]


class _Line(Struct):
    tick: int | None = None
    card: str | int | None = None
    cycled: str | bool | None = None  # a card played only to turn the hand over
    side: Side | None = None
    local_side_native: Side | None = None
    requested: tuple[Tiles, Tiles] | None = None
    tile: tuple[Tiles, Tiles] | None = None
    deck: Annotated[list[int | str], Meta(max_length=100)] | None = None


def logs_of(capture: Path) -> tuple[Path, ...]:
    """Those beside a capture that may belong to it."""
    logs = sorted(log for log in capture.parent.glob("placements-*") if LOG.fullmatch(log.name))
    return tuple(log for log in logs if _may_belong(log, capture))


def _stamp(name: str) -> datetime | None:
    with contextlib.suppress(ValueError):
        if match := re.search(r"\d{8}-\d{6}", name):
            return datetime.strptime(match[0], "%Y%m%d-%H%M%S")
    return None


def _may_belong(log: Path, capture: Path) -> bool:
    """By time stamp where both have one. Otherwise the builder tries the log against the frames."""
    captured, logged = _stamp(capture.name), _stamp(log.name)
    if captured and logged:
        return abs((captured - logged).total_seconds()) <= SAME_BATTLE_SECONDS

    def core(path: Path) -> str:
        return re.sub("^(placements|frames)-(auto-)?", "", stem(path))

    owners = [
        p for p in log.parent.iterdir() if core(p) == core(log) and not p.name.startswith("placements-")
    ]
    return core(capture) == core(log) or not owners


def _tap(line: _Line, side: int) -> Tap:
    side = side if line.side is None else line.side
    point = None
    if tile := line.requested or line.tile:
        x, y = (round(value * game.TILE) for value in tile)
        point = (game.WIDTH - x, y) if side == 0 else (x, game.HEIGHT - y)
    return Tap(line.tick or 0, side, str(line.card or line.cycled), point)


def _lines(path: Path) -> list[_Line]:
    """A log is cut off when its capture is, and holds up to there."""
    lines: list[_Line] = []
    with contextlib.suppress(stream.CutOff):
        lines.extend(line for _, line in stream.json_lines(path, _Line))
    return lines


def read_logs(paths: Sequence[Path], local_side: int | None) -> list[Log]:
    logs = []
    for path in paths:
        lines = _lines(path)
        stated = next((line.local_side_native for line in lines if line.local_side_native is not None), None)
        owned = ((line.deck, stated if line.side is None else line.side) for line in lines if line.deck)
        if decks := [Deck(side, list(map(str, deck))) for deck, side in owned if side is not None]:
            limits.PLAYS.check(len(decks))
            logs.append(Log([], True, decks))
        battles: list[list[_Line]] = []
        for line in lines:
            if not line.card and not isinstance(line.cycled, str):
                continue
            if line.tick is None:
                raise RecordingError(f"{path.name} has a tap with no tick")
            if not battles or line.tick < (battles[-1][-1].tick or 0) - NEW_BATTLE:
                battles.append([])
            battles[-1].append(line)
            limits.PLAYS.check(max(len(battles), len(battles[-1])))
        for taps in battles:
            known = stated is not None or all(tap.side is not None for tap in taps)
            sides = [stated or 0] if known else [0, 1]
            logs += [Log([_tap(tap, side) for tap in taps], known or side == local_side) for side in sides]
    return logs
