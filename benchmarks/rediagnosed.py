"""Checks on a sample of the ledger's values that a diagnosis which is reused equals one made in full.

    python -m benchmarks.rediagnosed [--values 60] [--seed 0]

A battle is diagnosed under a fault that spoils it from its first play. It is then diagnosed with one value changed as
well, once from that cache and once with none, and every byte of the two saved runs is compared.
"""

import argparse
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.speed import FAULT
from parity import api
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.engines.client import Engine
from parity.execution.jobs import correction
from parity.execution.options import assignment, parse_settings
from parity.model.errors import ParityError

BATTLES, TICKS, MISS = 4, 1200, 0.18


def other_values(cache: Path) -> list[tuple[str, Any]]:
    """But for those under `cards.`, which change the fixtures."""
    with Engine("royalesim", cache) as engine:
        return [
            (key, value)
            for key, setting in engine.ledger.items()
            for value in setting.candidates
            if setting.choice(value) != setting.choice(setting.value)
            and not (setting.fixed or key.startswith("cards."))
        ]


def contents(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def trial(root: Path, recording: Path, change: dict[str, Any]) -> str:
    """On a copy of the project in `root`, so that each value meets the same cache."""
    with tempfile.TemporaryDirectory() as scratch:
        project = api.Project(shutil.copytree(root, Path(scratch, "copy")))
        path, settings = recording.relative_to(root), parse_settings([FAULT]) | change
        with mock.patch.object(correction, "corrected_replay", wraps=corrected_replay) as replay:
            warm = api.diagnose(path, settings=settings, out="warm", project=project)
        cold = api.diagnose(path, settings=settings, out="cold", cache=False, project=project)
        if contents(warm.folder) != contents(cold.folder):
            return "NOT THE SAME"
    if not replay.called:
        return "reused"
    return "only the corrected replay changed" if warm.from_cache else "the free replay changed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        project = api.Project(root)
        recordings = api.record("recordings", BATTLES, args.seed, TICKS, MISS, project=project)
        api.diagnose(settings=parse_settings([FAULT]), project=project)
        shutil.rmtree(root / "reports")
        values = random.Random(args.seed).sample(other_values(root), args.values)
        for number, (key, value) in enumerate(values):
            try:
                found = trial(root, recordings[number % BATTLES], {key: value})
            except ParityError:
                found = "refused"
            print(f"{found}: {assignment(key, value)}", flush=True)
            counts[found] += 1
    print(dict(counts))
    sys.exit(bool(counts["NOT THE SAME"]))


if __name__ == "__main__":
    main()
