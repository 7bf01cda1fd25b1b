"""Small battles made by hand, and recordings written from tables."""

import csv
import gzip
import json
from dataclasses import dataclass, field

import numpy as np

from parity.diagnosis.divergence import score_with_causes
from parity.model import game
from parity.model.script import Script
from parity.model.table import ABSENT, Entity, Table
from parity.scoring.score import Paired

DEFAULTS = {"hp": 1000, "max_hp": 1000, "target": -1, "path_n": 0, "state": 1}


@dataclass
class Unit:
    """Each value is a number, None for not given, or a function of the tick. A target is a unit's place in its list."""

    card: str = "Knight"
    x: object = 3500
    y: object = field(default=lambda tick: 8000 + 60 * tick)
    alive: object = range(10**6)
    side: int = 0
    unit: str | None = None
    kind: str | None = "troop"
    born: int | None = None
    more: dict = field(default_factory=dict)


def unit(card="Knight", **values):
    own = {name: values.pop(name) for name in list(values) if name in Unit.__dataclass_fields__}
    return Unit(card, **own, more=values)


def king(side=1, **values):
    x, y = game.TOWER_POINTS[side][0]
    return unit(game.KING, **{"side": side, "x": x, "y": y, "kind": "building", "state": 0, **values})


def table(units, ticks=range(100)):
    rows = [
        (k, frame, tick) for k, u in enumerate(units) for frame, tick in enumerate(ticks) if tick in u.alive
    ]
    specs = [{"x": u.x, "y": u.y, **DEFAULTS, **u.more} for u in units]

    def value(spec, tick):
        found = spec(tick) if callable(spec) else spec
        return ABSENT if found is None else found

    names = {"x", "y", *(name for spec in specs for name in spec)}
    columns = {name: np.array([value(specs[k].get(name), t) for k, _, t in rows], np.int32) for name in names}
    entities = [Entity(u.side, u.card, u.unit, u.kind, u.born) for u in units]
    entity, frame = (np.array([row[k] for row in rows], np.int32) for k in (0, 1))
    return Table.build(np.array(ticks), entities, entity, frame, columns)


def scored(recorded, engine, ticks=range(100), plays=(), end=None, **script):
    paired = Paired.of(Script(source_format="test", **script), table(recorded, ticks), table(engine, ticks))
    return score_with_causes(paired, plays, end)


def life(result):
    return result.counts["life"].no_towers


def tick(result):
    return result.counts["tick"].no_towers


def edit_json(path, change):
    data = json.loads(path.read_text(encoding="utf-8"))
    change(data)
    path.write_text(json.dumps(data), encoding="utf-8")


def write_tables(folder, fixture, **battle):
    """A fixture as CSV tables."""
    folder.mkdir(parents=True)
    truth, names = fixture.truth, ("x", "y", "hp", "max_hp", "target", "path_n", "state")
    frames = [["tick", "id", "side", "card", "unit", *names]]
    for row in np.argsort(truth.frame, kind="stable"):
        entity = truth.entities[truth.entity[row]]
        lead = [truth.ticks[truth.frame[row]], truth.entity[row], entity.side, entity.card, entity.unit]
        frames.append([*lead, *(truth[name][row] for name in names)])
    plays = [
        ["tick", "side", "card", "x", "y"],
        *([p.tick, p.side, p.card, p.x, p.y] for p in fixture.script.plays),
    ]
    for name, rows in (("frames", frames), ("plays", plays)):
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    (folder / "battle.json").write_text(json.dumps(battle), encoding="utf-8")
    return folder


def capture_frames(fixture, cards, keyed=True):
    """A fixture's frames as a capture holds them. An address passes to the next entity once it is free."""
    truth, held, frames = fixture.truth, {}, []
    for frame, at in enumerate(truth.ticks.tolist()):
        rows = np.flatnonzero(truth.frame == frame).tolist()
        present = {int(truth.entity[row]) for row in rows}
        for k in sorted(present - held.keys()):
            held[k] = min(set(range(len(held) + 1)) - {held[other] for other in present if other in held})
        entities = []
        for row in rows:
            k, target = int(truth.entity[row]), int(truth["target"][row])
            entity = truth.entities[k]
            entities.append(
                {
                    "id": f"0x{held[k]:x}",
                    **({"generation_key": k} if keyed else {}),
                    "side": entity.side,
                    "card_id": -1 if entity.is_tower else cards.cards[entity.card].ids["base"],
                    "level": 11,
                    **{name: int(truth[name][row]) for name in ("x", "y", "hp", "max_hp")},
                    "behavior_state": int(truth["state"][row]),
                    "target": f"0x{held[target]:x}" if target >= 0 else None,
                    "path_nodes": [1] * int(truth["path_n"][row]),
                }
            )
        frames.append({"tick": at, "entities": entities, "effects": []})
    return frames


def write_lines(path, records):
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    path.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)
    return path


def write_oracle(path, frames, client="16.402", **header):
    head = {"record": "header", "local_side_native": 0, "client": {"content_version": client}, **header}
    return write_lines(path, [head, *({"record": "frame", "state": frame} for frame in frames)])


def write_viewer(path, frames):
    lines = ({"event": "frame", "active": True, **frame} for frame in frames)
    return write_lines(path, [{"event": "start", "entities": 3}, {"event": "frame", "active": False}, *lines])
