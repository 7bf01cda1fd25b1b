"""Checks over the planted faults that a changed battle is never taken for an unchanged one.

    python -m benchmarks.unchanged [--battles 3]

Each wrong value of each labelled setting is tried on some engine-made battles. Wherever the battle follows
the trail that it left without the fault, it is also played in full, and every column of every row compared.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.causes import corpus, labelled_settings
from parity.engines.client import Engine, play_request
from parity.engines.played import Played
from parity.execution.options import assignment
from parity.model.errors import EngineRefusal
from parity.model.row_columns import COLUMNS

SEED = 21


def everything(played: Played) -> object:
    return played.table.digest(list(COLUMNS)), played.plays, played.end


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--battles", type=int, default=3, help="for each value")
    battles = parser.parse_args().battles
    labels, values = labelled_settings()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch, Engine("royalesim", Path(scratch)) as engine:
        clean = [
            (f.script, f.truth.ticks, engine.play(f.script, {}, f.truth.ticks)) for f in corpus(engine, SEED)
        ]
        faults = [
            (key, value)
            for key in labels
            for setting in [engine.ledger[key]]
            for value in values.get(key) or setting.candidates
            if setting.choice(value) != setting.choice(setting.value)
        ]
        for number, (key, value) in enumerate(faults):
            for k in range(number * battles, (number + 1) * battles):
                script, ticks, before = clean[k % len(clean)]
                try:
                    found: str = engine.repeats(play_request(script, ticks), {key: value}, before.trail or {})
                except EngineRefusal:
                    found = "refused"
                if found == "same" and everything(engine.play(script, {key: value}, ticks)) != everything(
                    before
                ):
                    found = "MISSED"
                if found in ("MISSED", "other rows"):
                    print(f"{found}: {assignment(key, value)} on battle {k % len(clean)}")
                counts[found] += 1
    print(f"{len(faults)} wrong values of {len(labels)} settings: {dict(counts)}")
    sys.exit(bool(counts["MISSED"]))


if __name__ == "__main__":
    main()
