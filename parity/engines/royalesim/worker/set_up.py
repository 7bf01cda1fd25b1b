"""Begins a battle on royalesim: its decks, its towers and its random numbers."""

from . import snapshot as snapshots
from .build import SUBTILES, Json, sim
from .deck import Entry
from .game import PRINCESS, Game
from .snapshot import TowerStats

Tower = tuple[int, int]  # a side, and the engine's number for one of its towers; 0 is the king


def begin(game: Game, request: Json, decks: list[list[Entry]]) -> None:
    places = sim.Battle.tower_positions()
    stated = {
        (tower["side"], places[tower["side"]].index((tower["x"] * SUBTILES, tower["y"] * SUBTILES))): tower
        for tower in request["towers"]
    }
    tower_hp, towers = _tower_hp(game, request, stated), _unusual_towers(game, request, stated)
    shuffled = request.get("shuffled") and game.shuffled(request["seed"], request["shuffled"])
    game.battle.reset(
        request["seed"],
        [[game.cards[entry.card]["id"] for entry in deck] for deck in decks],
        0,
        0,
        None,
        tower_hp,
        [],
        forms=[[entry.form for entry in deck] for deck in decks],
        levels=[[entry.level for entry in deck] for deck in decks],
        tower_levels=list(request["tower_levels"]),
    )
    seeded = request.get("random_start") and snapshots.support().random_stream
    if towers or shuffled or seeded:
        with snapshots.editing(game.battle) as snapshot:
            for (side, number), (record, stats, hp) in towers.items():
                snapshot.set_tower(side, number, stats, hp)
                if record is not None:
                    snapshot.set_tower_record(side, number, record)
            if shuffled:
                snapshot.take_generator(shuffled)
            if seeded:
                snapshot.client_generator = request["random_start"]


def _tower_hp(game: Game, request: Json, stated: dict[Tower, Json]) -> list[list[int]] | None:
    if not stated:
        return None
    hp = [[king, princess, princess] for king, princess in map(game.tower_hp, request["tower_levels"])]
    for (side, number), tower in stated.items():
        hp[side][number] = tower["hp"]
    return hp


def _unusual_towers(
    game: Game, request: Json, stated: dict[Tower, Json]
) -> dict[Tower, tuple[int | None, TowerStats, int]]:
    """The standing towers that `reset` cannot make: each one's troop's record, its figures and its hp."""
    found = {}
    for side, number in ((side, number) for side in (0, 1) for number in range(3)):
        tower, troop = stated.get((side, number), {}), request["tower_troops"][side] if number else None
        level = request["tower_levels" if number else "king_levels"][side]
        usual = troop in (None, PRINCESS) and level == request["tower_levels"][side]
        if tower.get("hp") != 0 and (tower.get("max_hp") or not usual):
            stats = game.tower_stats(level, troop)
            stats = stats._replace(hp=tower.get("max_hp") or stats.hp)
            record = None if troop is None or troop == PRINCESS else game.tower_records[troop]
            found[side, number] = record, stats, tower.get("hp", stats.hp)
    return found
