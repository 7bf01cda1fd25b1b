"""Gives an engine-made recording the attack timers that real fixtures and captures hold.

Only a snapshot shows them, and one on each frame takes ten times as long as the rest of `parity record`.
"""

import json
from collections import defaultdict
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from parity.engines.royalesim.worker import build
from parity.engines.royalesim.worker.adapter import RoyaleSim
from parity.model.script import Script


def add_timers(folder: Path, script: Script) -> None:
    """`folder` is a recording in tables that the installed royalesim made of the script."""
    frames = pq.read_table(folder / "frames.parquet")
    match = RoyaleSim().match({"settings": {}, **msgspec.to_builtins(script.setup())})
    rows = list(zip(*(frames[name].to_pylist() for name in ("tick", "x", "y", "max_hp")), strict=True))
    found: dict[tuple[int, ...], list[tuple[int, int]]] = defaultdict(list)
    for tick in sorted({row[0] for row in rows}):
        match.run_to(tick)
        units = json.loads(match.game.battle.save())["ents"]
        # In the order of the recording's rows, which tells apart the units that stand on one point.
        for slot in sorted(range(len(units["alive"])), key=units["team_seq"].__getitem__):
            x, y = (units["pos"][slot][axis] // build.SUBTILES for axis in "xy")
            if units["alive"][slot]:
                timers = units["attack_ms"][slot], units["attack_load_ms"][slot]
                found[tick, x, y, units["max_hp"][slot]].append(timers)
    columns = zip(*(found[row].pop(0) for row in rows), strict=True)
    for name, values in zip(("attack_progress", "attack_load"), columns, strict=True):
        frames = frames.append_column(name, pa.array(values, pa.int32()))
    pq.write_table(frames, folder / "frames.parquet")
