"""Puts a play down where the recording has it, and says what royalesim would have made of it."""

from collections.abc import Callable

from . import snapshot as snapshots
from .build import SUBTILES, Json, Point, sim
from .game import Game

TILE = 1000 * SUBTILES
REFUSED_POINT = ("WATER", "NO_DEPLOY", "OUT_OF_TERRITORY", "OCCUPIED")
# Side 0's tiles, on one of which a play is made before it is moved to a point that the engine refuses.
OWN_TILES = [(column, row) for row in (11, 13, 9) for column in (9, 6, 12, 3, 15)]


def in_subtiles(x: int, y: int) -> Point:
    return x * SUBTILES, y * SUBTILES


def _centre(column: int, row: int) -> Point:
    return column * TILE + TILE // 2, row * TILE + TILE // 2


def _tile(point: Point) -> Point:
    return point[0] // TILE, point[1] // TILE


def command(game: Game, side: int, slot: int, point: Point) -> Json:
    _, reason, _, x, y = game.battle.step([(side, slot, *point)], 0)[0][:5]
    if reason:
        return {"refused": sim.DEPLOY_REASONS[reason]}
    return {"refused": None, "x": x // SUBTILES, "y": y // SUBTILES}


def lay(game: Game, play: Json, slot: int, judged: Json, editable: Callable[[], bool]) -> Json:
    """Puts a play that the engine refused or moved on its point, if that can be done."""
    battle, side, point = game.battle, play["side"], in_subtiles(play["x"], play["y"])
    if judged["refused"]:
        if judged["refused"] not in REFUSED_POINT or not editable():
            return judged
        before = battle.save()
        tiles = (_centre(column, 31 - row if side else row) for column, row in OWN_TILES)
        legal = next((tile for tile in tiles if not battle.check_deploy(side, slot, *tile)), point)
        made = command(game, side, slot, legal)
        beyond = judged["refused"] == "OUT_OF_TERRITORY"
        if made["refused"] or not _move(game, play, made, beyond):
            battle.load(before)
            return judged
        finding = {"would_refuse": judged["refused"]}
    else:
        if play.get("stands"):
            kept = [judged["x"], judged["y"]] == list(play["stands"])
        else:
            kept = _tile(in_subtiles(judged["x"], judged["y"])) == _tile(point)
        if kept or not editable() or not _move(game, play, judged):
            return judged
        finding = {"would_move": [judged["x"], judged["y"]]}
    return {"refused": None, "x": play["x"], "y": play["y"], **finding}


def verdict_on_tap(game: Game, play: Json, slot: int) -> Json:
    """What the engine would have done with a tap that the game moved, unless that is the same."""
    battle, side = game.battle, play["side"]
    if not snapshots.editable(battle):
        return {}
    before = battle.save()
    judged = command(game, side, slot, in_subtiles(*play["tap"]))
    battle.load(before)
    if judged["refused"]:
        return {"would_refuse": judged["refused"], "would_move": None}
    name = game.form_name(play["card"], play["form"])
    centres = in_subtiles(judged["x"], judged["y"]), _laid_point(game, play)
    would, shown = (sorted(game.formation(side, name, centre)) for centre in centres)
    middle = [sum(axis) // len(axis) // SUBTILES for axis in zip(*would, strict=True)]
    return {"would_refuse": None, "would_move": None if would == shown else middle}


def _laid_point(game: Game, play: Json) -> Point:
    if play.get("stands"):
        return in_subtiles(*play["stands"])
    x, y = _centre(*_tile(in_subtiles(play["x"], play["y"])))
    width = game.cards[play["card"]]["footprint_tiles"]
    on_corner = width and width % 2 == 0  # a building of even width stands on its tile's low corner
    return (x - TILE // 2, y - TILE // 2) if on_corner else (x, y)


def _move(game: Game, play: Json, made: Json, beyond: bool = False) -> bool:
    """Moves the play just made, before its units stand, to where it was laid."""
    battle, side = game.battle, play["side"]
    source, target = in_subtiles(made["x"], made["y"]), _laid_point(game, play)
    name = game.form_name(play["card"], play["form"])
    # The engine holds a formation on its own half while the lane's tower stands, which it did not in the game.
    formations = game.formation(side, name, source), game.formation(side, name, target, beyond)
    snapshot = snapshots.Snapshot(battle)
    # A spell or a tunneller waits as one entry on its point, and has no formation.
    moved = any(snapshot.move_formation(side, a, b, target) for a, b in (formations, ([source], [target])))
    snapshot.load_into(battle)
    return moved
