"""Finds the first of an ordered list of engines on which the chosen battles get worse, and the largest steps."""

import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from parity.analysis import ranking
from parity.analysis.compare import compare
from parity.analysis.ranking import NO_GAIN, Gain
from parity.engines.protocol import Setting
from parity.execution import runner
from parity.execution.harness import Harness, Progress
from parity.execution.options import Options
from parity.execution.saved import SavedRun
from parity.model.errors import ParityError
from parity.model.script import Origin
from parity.storage.workspace import Workspace

LARGEST = 3  # how many steps are narrowed down to one engine, if the budget lasts
BUDGET = 2  # the further engines that may be played for that, in searches of the whole list


class Probe(Struct):
    """One engine against an earlier one, on their common recorded unit-ticks."""

    spec: str
    engine: str
    change: int  # the gain's consequences
    within_250: int  # its change, without towers
    worse_battles: list[str]
    unplayed: list[str]  # battles that the earlier engine plays further
    gain: Gain

    @property
    def worse(self) -> bool:
        return self.gain < NO_GAIN


class ReleaseStep(Struct):
    """What changed between two engines that were played, with none played between them."""

    before: str
    after: str
    engines: int  # how many it spans; 1 if the two are neighbours
    gain: Gain
    settings_changed: dict[str, tuple[Any, Any]]


class Bisection(Struct):
    origin: Origin
    first_worse: str | None
    last_good: str
    scanned: bool
    probes: list[Probe]
    settings_changed: dict[str, tuple[Any, Any]]  # null where one engine lacks the setting
    left_out: dict[str, str]
    steps: list[ReleaseStep]  # from the first engine to the last, the largest loss first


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

        @cache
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

        @cache
        def probe(earlier: int, later: int) -> Probe:
            return _probe(specs[later], measure(earlier), measure(later), origin)

        def worse(k: int) -> bool:
            return probe(0, k).worse

        good, bad = 0, len(specs) - 1
        found = not scan and worse(bad)
        while found and bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if worse(middle) else (middle, bad)
        if scan:
            hit = next((k for k in range(1, len(specs)) if worse(k)), None)
            found, good, bad = hit is not None, (hit or 1) - 1, hit or bad
        played = sorted({*measured, len(specs) - 1})
        played = narrowed(played, lambda earlier, later: probe(earlier, later).gain)
        probes = [probe(0, k) for k in played[1:]]
        steps = [
            ReleaseStep(
                specs[a], specs[b], b - a, probe(a, b).gain, _settings_changed(measured[a], measured[b])
            )
            for a, b in pairwise(played)
        ]
    return Bisection(
        origin=origin,
        first_worse=specs[bad] if found else None,
        last_good=specs[good] if found else specs[-1],
        scanned=scan,
        probes=probes,
        settings_changed=_settings_changed(measured[good], measured[bad]) if found else {},
        left_out={
            b.name: f"{b.status}: {b.reason}"
            if not b.scored
            else "engine-made, and never added to real battles"
            for b in first.run.battles
            if not b.scored or b.origin != origin
        },
        steps=sorted(steps, key=lambda step: step.gain),
    )


def narrowed(played: Sequence[int], gain: Callable[[int, int], Gain]) -> list[int]:
    """The engines played, and those that it takes to narrow the largest losses down to one engine each.

    The largest in rank and the largest in consequences take turns, since they are often different steps.
    """
    known = sorted(played)
    for _ in range(BUDGET * math.ceil(math.log2(known[-1] + 1))):
        gains = {span: gain(*span) for span in pairwise(known)}
        by_rank = sorted((span for span in gains if gains[span] < NO_GAIN), key=gains.__getitem__)
        by_ticks = sorted(
            (span for span in gains if gains[span].consequences < 0),
            key=lambda span: gains[span].consequences,
        )
        largest = [
            span
            for place in range(LARGEST)
            for order in (by_rank, by_ticks)
            for span in order[place : place + 1]
        ]
        wide = next(((a, b) for a, b in largest if b - a > 1), None)
        if wide is None:
            break
        known = sorted([*known, sum(wide) // 2])
    return known


def _settings_changed(before: _Measured, after: _Measured) -> dict[str, tuple[Any, Any]]:
    old, new = ({key: setting.value for key, setting in engine.ledger.items()} for engine in (before, after))
    return {key: (old.get(key), new.get(key)) for key in sorted(old | new) if old.get(key) != new.get(key)}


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
    gain = structs.replace(ranking.total(change.gain for change in changes), withheld=-len(unplayed))
    near = sum(change.no_towers[1]["within_250"] - change.no_towers[0]["within_250"] for change in changes)
    worse = [change.name for change in changes if change.gain < NO_GAIN]
    return Probe(spec, other.run.signature.engine, gain.consequences, near, worse, unplayed, gain)
