"""Finds the first of an ordered list of engines on which the chosen battles get worse."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from parity.analysis.compare import agreement, compare
from parity.engines.protocol import Setting
from parity.execution import runner
from parity.execution.harness import Harness, Progress
from parity.execution.options import Options
from parity.execution.saved import SavedRun
from parity.model.errors import ParityError
from parity.model.script import Origin
from parity.storage.workspace import Workspace


class Probe(Struct):
    """One engine against the first, on their common recorded unit-ticks."""

    spec: str
    engine: str
    change: int  # agreeing unit-ticks less engine-only ones, with towers
    within_250: int  # its change, without towers
    worse_battles: list[str]
    unplayed: list[str]  # battles that the first engine plays further

    @property
    def worse(self) -> bool:
        return self.change < 0 or bool(self.unplayed)


class Bisection(Struct):
    origin: Origin
    first_worse: str | None
    last_good: str
    scanned: bool
    probes: list[Probe]
    settings_changed: dict[str, tuple[Any, Any]]  # null where one engine lacks the setting
    left_out: dict[str, str]


@dataclass(frozen=True)
class _Measured:
    run: SavedRun
    ledger: dict[str, Setting]


def bisect(
    workspace: Workspace,
    options: Options,
    selection: runner.Selection,
    specs: Sequence[str],
    scan: bool,
    progress: Progress,
) -> Bisection:
    """Halving assumes that the battles, once worse, stay worse. `scan` tries every engine in turn."""
    if len(specs) < 2:
        raise ParityError("bisect needs two engines or more: give --releases A..B, or --engine for each")
    with tempfile.TemporaryDirectory() as scratch:
        measured: dict[int, _Measured] = {}
        probes: dict[int, Probe] = {}

        def measure(k: int) -> SavedRun:
            def labelled(steps: Any, count: int, label: str) -> Any:
                return progress(steps, count, f"{specs[k]}: {label}")

            with Harness(workspace, structs.replace(options, engine=specs[k]), labelled) as harness:
                run = runner.run(
                    harness, selection, runner.select(harness, selection), Path(scratch) / str(k)
                )
                measured[k] = _Measured(run, harness.engine.ledger)
            return run

        first = measure(0)
        scored = first.run.scored()
        if not scored:
            raise ParityError(f"{specs[0]} scores none of the battles: {first.run.battles[0].reason}")
        origin = scored[0].origin  # real battles come first, and are never added to engine-made ones

        def worse(k: int) -> bool:
            probes[k] = _probe(specs[k], first, measure(k), origin)
            return probes[k].worse

        good, bad = 0, len(specs) - 1
        found = not scan and worse(bad)
        while found and bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if worse(middle) else (middle, bad)
        if scan:
            hit = next((k for k in range(1, len(specs)) if worse(k)), None)
            found, good, bad = hit is not None, (hit or 1) - 1, hit or bad
    values = [{key: s.value for key, s in measured[k].ledger.items()} for k in (good, bad)]
    changed = {key: (values[0].get(key), values[1].get(key)) for key in sorted(values[0] | values[1])}
    return Bisection(
        origin=origin,
        first_worse=specs[bad] if found else None,
        last_good=specs[good] if found else specs[-1],
        scanned=scan,
        probes=[probes[k] for k in sorted(probes)],
        settings_changed={key: pair for key, pair in changed.items() if found and pair[0] != pair[1]},
        left_out={
            b.name: f"{b.status}: {b.reason}"
            if not b.scored
            else "engine-made, and never added to real battles"
            for b in first.run.battles
            if not b.scored or b.origin != origin
        },
    )


def _probe(spec: str, first: SavedRun, other: SavedRun, origin: Origin) -> Probe:
    reached = {battle.recording_digest: battle.reached or 0 for battle in other.run.scored()}
    chosen = [battle for battle in first.run.scored() if battle.origin == origin]
    unplayed = [
        battle.name for battle in chosen if reached.get(battle.recording_digest, -1) < (battle.reached or 0)
    ]
    comparable = any(battle.recording_digest in reached for battle in chosen)
    changes = (
        [change for change in compare(first, other).battles if change.origin == origin] if comparable else []
    )
    gains = {change.name: agreement(change.b) - agreement(change.a) for change in changes}
    near = sum(change.no_towers[1]["within_250"] - change.no_towers[0]["within_250"] for change in changes)
    return Probe(
        spec,
        other.run.signature.engine,
        sum(gains.values()),
        near,
        [n for n in gains if gains[n] < 0],
        unplayed,
    )
