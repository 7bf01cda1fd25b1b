"""A battle's for-life pairs as the `.parity.json` that royaleviser opens with `--parity`.

A key is a track. royaleviser draws only what is listed under `pairs`, so a unit with no partner is listed
there too, with the absent table's cells null. It needs an integer in every cell: a value not given is -1.
"""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from parity.model import game
from parity.model.results import Battle
from parity.model.table import ABSENT, Entity, Ints, Table, picked
from parity.model.wording import population_name
from parity.scoring.assign import distance
from parity.scoring.score import Paired
from parity.scoring.tracks import targets_as_tracks

GENERATOR = "replay-parity"
MARKER = f'{{"generator":"{GENERATOR}"'.encode()
NOT_GIVEN = -1


class UnitTick(Struct, gc=False):
    tick: int
    key: int
    card: str
    truth: list[int] | None  # x, y, hp, state, path_n, target
    sim: list[int] | None  # x, y, hp, attacking, path_n, target
    dist: int | None
    radius: int | None


def render(battle: Battle, paired: Paired) -> bytes:
    rows = _trace(paired)
    # The window's title is the only place that can say who made the recording.
    made = f" ({population_name(battle.origin, battle.client)})" if battle.origin == "engine" else ""
    return msgspec.json.encode(
        {
            "generator": GENERATOR,
            "fixture": battle.name + made,
            "pairing": "life",
            "playable": True,
            "prefix_until": battle.until if battle.status == "prefix" else None,
            "engine_end_tick": battle.engine_end,
            "first_divergence": _divergence(battle, rows),
            "pairs": _pairs(paired),
            "trace": rows,
        }
    )


def _own_card(entity: Entity) -> str:
    """The name that royaleviser takes a unit's shape from: a Tombstone's Skeleton is no building."""
    return entity.card if entity.is_tower or entity.kind == "building" else entity.unit or entity.card


def _pairs(paired: Paired) -> list[dict[str, Any]]:
    recorded = len(paired.life.truth.entities)
    played = dict(zip(paired.tracks.of_engine.tolist(), paired.life.engine.entities, strict=True))
    return [
        {
            "truth_key": track,
            "side": entity.side,
            "root": entity.card,
            "sim_card": _own_card(played.get(track, entity)),
            "root_how": "extra" if track >= recorded else "paired" if track in played else "missing",
        }
        for track, entity in enumerate(paired.tracks.entities)
    ]


def _cells(table: Table, rows: Ints, fourth: Ints, track_of: Ints) -> list[list[int] | None]:
    target = np.maximum(targets_as_tracks(table, track_of), NOT_GIVEN)
    matrix = np.stack([table["x"], table["y"], table["hp"], fourth, table["path_n"], target], axis=1)
    cells = [*np.where(matrix == ABSENT, NOT_GIVEN, matrix).tolist(), None]
    return [cells[row] for row in rows.tolist()]


def _trace(paired: Paired) -> list[UnitTick]:
    truth, engine, tracks = paired.life.truth, paired.life.engine, paired.tracks
    order = np.argsort(tracks.frame, kind="stable")
    track, recorded_rows, engine_rows = (
        tracks.track[order].tolist(),
        tracks.recorded_rows[order],
        tracks.engine_rows[order],
    )
    dx, dy = (
        picked(truth[c], recorded_rows, 0).astype(np.int64) - picked(engine[c], engine_rows, 0) for c in "xy"
    )
    apart = np.where((recorded_rows >= 0) & (engine_rows >= 0), distance(dx, dy), ABSENT)
    optional = (apart, picked(engine["radius"], engine_rows, ABSENT))
    return list(
        map(
            UnitTick,
            truth.ticks[tracks.frame[order]].tolist(),
            track,
            [tracks.entities[k].card for k in track],
            _cells(truth, recorded_rows, truth["state"], np.arange(len(truth.entities))),
            _cells(
                engine, engine_rows, (engine["state"] == game.ATTACKING).astype(np.int32), tracks.of_engine
            ),
            *([None if value == ABSENT else value for value in values.tolist()] for values in optional),
        )
    )


def _divergence(battle: Battle, rows: list[UnitTick]) -> dict[str, Any] | None:
    far = battle.first_divergence
    if far is None:
        return None
    row = next(row for row in rows if row.tick == far.tick and row.key == far.track)
    # royaleviser shows the onset only where these words begin "position error".
    if row.dist is not None:
        what = f"position error {row.dist}"
    else:
        what = "in the recording only" if row.truth else "in the engine only"
    return {"tick": far.tick, "onset_tick": far.onset, "card": far.card, "cause": far.cause, "what": what}
