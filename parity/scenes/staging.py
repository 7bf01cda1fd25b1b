"""Proposes small scenes in which a mistake of a long battle may happen again.

Dropping plays from the whole battle seldom ends small: without its early plays, the later units never meet. So the
plays whose units are at the mistake are taken alone, first as they were made, and then put down where they stood
shortly before it.
"""

import itertools
import math
import random
import re
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from parity.model import game
from parity.model.findings import Mistake
from parity.model.script import Play, Point, Script, Tower
from parity.model.table import Table
from parity.scenes.trial import Sketch

FEW = 4  # plays
LINGERS = 200  # ticks for which a spell, a press or a dead unit may still have a part in a mistake
FRESH = 20  # ticks in which it counts as much as a living unit
DEPLOY = 20  # ticks from a play until most troops act
LEADS = (10, 40, 80, 160)  # ticks before the mistake, from which its units are set going
SLACK = 150  # ticks past a mistake's expected tick, in which it may still come
NEAREST = 6  # plays, from which random stagings draw


class Part(Struct, frozen=True):
    """A play that may have a part in a mistake."""

    play: Play
    named: bool  # the mistake names its card
    distance: float  # from the mistake; a tile more for each second by which it is past
    places: list[tuple[int, Point]]  # by tick, of its unit that is nearest to the mistake


class Surroundings(Struct, frozen=True):
    script: Script  # up to the mistake
    tick: int
    parts: list[Part]  # the likeliest first
    fallen: list[Tower]  # by then


def surroundings(script: Script, truth: Table, mistake: Mistake) -> Surroundings:
    tick, script = mistake.tick, script.until(mistake.end)
    spot = (game.WIDTH // 2, game.HEIGHT // 2) if mistake.x is None else (mistake.x, mistake.y or 0)
    places = _places(script.plays, truth, tick, spot)
    words = {mistake.card, mistake.on, *mistake.suspects, *re.findall(r"\w+", mistake.evidence)}
    parts = []
    for play in script.plays:
        own = places.get(play, [])
        last, point = own[-1] if own else (play.tick, spot if play.kind == "ability" else (play.x, play.y))
        if tick - last <= LINGERS:
            past = max(tick - last - FRESH, 0) * game.TICK_MS / 1000
            parts.append(Part(play, play.card in words, math.dist(point, spot) + past * game.TILE, own))
    parts.sort(key=lambda part: (part.play.card != mistake.card, not part.named, part.distance))
    # A second play of a named card is no likelier than any other play.
    firsts = {(p.play.side, p.play.card, p.play.kind == "ability"): p for p in reversed(parts)}.values()
    parts = [replace(part, named=part.named and part in firsts) for part in parts]
    parts.sort(key=lambda part: (not part.named, part.distance))
    return Surroundings(script, tick, parts, _fallen(truth, tick))


def _places(
    plays: Sequence[Play], truth: Table, tick: int, spot: Point
) -> dict[Play, list[tuple[int, Point]]]:
    """A unit is taken for one of the last play of its card before it appears."""
    found: dict[Play, tuple[tuple[int, float], list[tuple[int, Point]]]] = {}
    for k, entity in enumerate(truth.entities):
        rows = truth.rows_of(k)
        ticks, points = (
            truth.ticks[truth.frame[rows]].tolist(),
            zip(truth["x"][rows].tolist(), truth["y"][rows].tolist(), strict=True),
        )
        track = [place for place in zip(ticks, points, strict=True) if place[0] <= tick]
        own = [p for p in plays if (p.side, p.card) == (entity.side, entity.card) and p.kind != "ability"]
        makers = [play for play in own if play.tick <= ticks[0]]
        if track and makers:
            rank = max(tick - track[-1][0] - FRESH, 0), math.dist(track[-1][1], spot)
            if makers[-1] not in found or rank < found[makers[-1]][0]:
                found[makers[-1]] = rank, track
    return {play: track for play, (_, track) in found.items()}


def _fallen(truth: Table, tick: int) -> list[Tower]:
    """The princess towers that are gone."""
    towers, gone = [], truth.seen_ticks[1] < min(tick, truth.ticks[-1]) - game.MAX_FRAME_GAP
    for k in np.flatnonzero(truth.is_tower & gone).tolist():
        row, entity = truth.bounds[k], truth.entities[k]
        point = int(truth["x"][row]), int(truth["y"][row])
        if point in game.TOWER_POINTS[entity.side][1:]:
            towers.append(Tower(1 if entity.side else 0, *point, 0))
    return towers


def stagings(around: Surroundings) -> Iterator[Sketch]:
    """The likeliest first. They never end, unless no play is near; the same surroundings give the same ones."""
    parts = around.parts
    if not parts:
        yield _sketch(around, [])
        return
    counts = range(min(max(sum(part.named for part in parts), 1), FEW), min(len(parts), FEW) + 1)
    for count in counts:
        yield _sketch(around, [part.play for part in parts[:count]])
    for lead, count in itertools.product(LEADS, {counts[0], counts[-1]}):
        yield _sketch(around, [_put_down(part, around.tick - lead) for part in parts[:count]])
    rng = random.Random(around.tick)
    while True:
        yield _sketch(around, _varied(parts[:NEAREST], around.tick - rng.choice(LEADS), rng))


def _put_down(part: Part, tick: int) -> Play:
    """So that its unit sets out on a tick, from the tile on which it then stood. A later play stays as it is."""
    play, earlier = part.play, [point for at, point in part.places if at <= tick]
    if play.tick >= tick - DEPLOY or not earlier:
        return play
    x, y = (
        game.tile_centre(min(max(v, 0), most - 1))
        for v, most in zip(earlier[-1], (game.WIDTH, game.HEIGHT), strict=True)
    )
    return replace(play, tick=tick - DEPLOY, x=x, y=y)


def _varied(parts: Sequence[Part], tick: int, rng: random.Random) -> list[Play]:
    """The named plays and some of the others, each a little sooner or later, and perhaps a tile away."""
    named, others = [part for part in parts if part.named], [part for part in parts if not part.named]
    plays = []
    for part in [*named, *rng.sample(others, len(others))][: rng.choice((FEW - 1, FEW, FEW))]:
        play = _put_down(part, tick)
        x, y = (value + game.TILE * rng.choice((-1, 0, 0, 1)) for value in (play.x, play.y))
        if play.kind != "ability" and 0 < x < game.WIDTH and 0 < y < game.HEIGHT:
            play = replace(play, x=x, y=y)
        plays.append(replace(play, tick=play.tick + rng.randint(-DEPLOY // 2, DEPLOY // 2)))
    return plays


def _sketch(around: Surroundings, plays: Sequence[Play]) -> Sketch:
    """The plays, moved so that the first is on tick 1. A press never comes before its unit has deployed."""
    cards = {(play.side, play.card): play.tick for play in plays if play.kind != "ability"}
    plays = [
        replace(play, tick=max(play.tick, cards[play.side, play.card] + 2 * DEPLOY))
        if play.kind == "ability"
        else play
        for play in plays
        if (play.side, play.card) in cards
    ]
    shift = min((play.tick - 1 for play in plays), default=0)
    moved = sorted(
        {replace(play, tick=play.tick - shift): None for play in plays}, key=lambda play: play.tick
    )
    points = [(tower.x, tower.y) for tower in around.fallen]
    towers = [*around.fallen, *(t for t in around.script.towers if (t.x, t.y) not in points)]
    last = max([around.tick - shift, *(play.tick for play in moved)])
    return Sketch(replace(around.script, plays=moved, towers=towers), last + SLACK)
