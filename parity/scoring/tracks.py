"""The for-life pairs as tracks.

A track is one for-life pair, or one entity with no partner. Recorded entities keep their numbers as
tracks, and the engine's extra ones follow.
"""

from dataclasses import dataclass

import numpy as np

from parity.model.table import Entity, Ints, Table, picked
from parity.scoring.pairing import Pairs


@dataclass(frozen=True, eq=False)
class Tracks:
    """Every unit-tick of a for-life pairing, sorted by track and frame."""

    entities: list[Entity]
    of_engine: Ints  # the track of each of the engine's entities
    track: Ints
    frame: Ints
    recorded_rows: Ints  # -1 where only the engine has the unit
    engine_rows: Ints  # -1 where only the recording has it

    @classmethod
    def of(cls, life: Pairs) -> "Tracks":
        truth, engine, lone = life.truth, life.engine, life.lone_engine_rows
        extra = np.flatnonzero(life.partner_of_engine < 0)
        of_engine = life.partner_of_engine.copy()
        of_engine[extra] = len(truth.entities) + np.arange(len(extra))
        track = np.concatenate([truth.entity, of_engine[engine.entity[lone]]])
        frame = np.concatenate([truth.frame, engine.frame[lone]])
        order = np.argsort(track * len(truth.ticks) + frame, kind="stable")
        recorded_rows = np.concatenate([np.arange(len(truth)), np.full(len(lone), -1)])
        entities = [*truth.entities, *(engine.entities[k] for k in extra.tolist())]
        return cls(
            entities,
            of_engine,
            track[order],
            frame[order],
            recorded_rows[order],
            np.concatenate([life.mate, lone])[order],
        )


def targets_as_tracks(table: Table, track_of: Ints) -> Ints:
    """A table's `target` column, given the track of each of its entities. What names no entity stays as it is."""
    target = table["target"]
    return np.where(target >= 0, picked(track_of, np.maximum(target, -1), -1), target)
