"""Finds the first of an ordered list of engines on which the chosen battles get worse, and the largest steps."""

import contextlib
import math
import tempfile
from collections.abc import Callable, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from parity.comparison import ranking
from parity.comparison.compare import compare
from parity.comparison.ranking import NO_GAIN, Gain
from parity.execution.corpus.selection import Selection, select
from parity.execution.jobs.harness import Harness
from parity.execution.runs import runner
from parity.execution.runs.saved import SavedRun
from parity.model.errors import ParityError, one_line
from parity.model.recording import Provenance
from parity.model.script import Origin, Settings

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
    skipped: dict[str, str]  # the engines that do not start, each with why
    suspects: list[str]  # `first_worse`, and those that were skipped between `last_good` and it


class _Engines:
    """The engines of a bisection, by their places in the list. Each is played when it is first needed."""

    def __init__(
        self,
        harness_of: Callable[[str], Harness],
        selection: Selection,
        specs: Sequence[str],
        scratch: Path,
    ) -> None:
        self._harness_of, self._selection, self._specs, self._scratch = harness_of, selection, specs, scratch
        self._ledgers: dict[int, Settings] = {}
        self._probes: dict[tuple[int, int], Probe] = {}
        self.runs: dict[int, SavedRun] = {}
        self.skipped: dict[int, str] = {}  # those that do not start, each with why
        places = range(len(specs))
        self.first, self.last = (next(filter(self.starts, order), 0) for order in (places, reversed(places)))
        if self.first == self.last:
            raise ParityError(f"bisect needs two engines that start: {next(iter(self.skipped.values()))}")
        run = self.runs[self.first].run
        if not run.scored():
            raise ParityError(f"{specs[self.first]} scores none of the battles: {run.battles[0].reason}")
        self.origin = run.scored()[
            0
        ].origin  # real battles come first, and are never added to engine-made ones

    def starts(self, place: int) -> bool:
        if place not in self.runs and place not in self.skipped:
            with contextlib.ExitStack() as stack:
                try:
                    harness = stack.enter_context(self._harness_of(self._specs[place]))
                    harness.setup.check_settings()
                    harness.setup.cards(Provenance())
                except ParityError as error:
                    self.skipped[place] = one_line(error)
                    return False
                corpus = select(harness, self._selection)
                self.runs[place] = runner.run(harness, self._selection, corpus, self._scratch / str(place))
                self._ledgers[place] = {key: setting.value for key, setting in harness.engine.ledger.items()}
        return place in self.runs

    def between(self, earlier: int, later: int) -> int | None:
        """The one nearest the middle that starts."""
        inner = sorted(range(earlier + 1, later), key=lambda place: abs(2 * place - earlier - later))
        return next(filter(self.starts, inner), None)

    def probe(self, earlier: int, later: int) -> Probe:
        if (earlier, later) not in self._probes:
            runs = self.runs[earlier], self.runs[later]
            self._probes[earlier, later] = _probe(self._specs[later], *runs, self.origin)
        return self._probes[earlier, later]

    def gain(self, earlier: int, later: int) -> Gain:
        return self.probe(earlier, later).gain

    def settings_changed(self, earlier: int, later: int) -> dict[str, tuple[Any, Any]]:
        old, new = self._ledgers[earlier], self._ledgers[later]
        return {
            key: (old.get(key), new.get(key)) for key in sorted(old | new) if old.get(key) != new.get(key)
        }


def bisect(
    harness_of: Callable[[str], Harness], selection: Selection, specs: Sequence[str], scan: bool
) -> Bisection:
    """Halving assumes that the battles, once worse, stay worse. `scan` tries every engine in turn."""
    if len(specs) < 2:
        raise ParityError("bisect needs two engines or more: give --releases A..B, or --engine for each")
    with tempfile.TemporaryDirectory() as scratch:
        engines = _Engines(harness_of, selection, specs, Path(scratch))
        good, bad = _first_worse(engines, scan)
        played = narrowed(list(engines.runs), engines.gain, engines.between)
        probes = [engines.probe(engines.first, place) for place in played[1:]]
        steps = [
            ReleaseStep(specs[a], specs[b], b - a, engines.gain(a, b), engines.settings_changed(a, b))
            for a, b in pairwise(played)
        ]
    return Bisection(
        origin=engines.origin,
        first_worse=None if bad is None else specs[bad],
        last_good=specs[good],
        scanned=scan,
        probes=probes,
        settings_changed={} if bad is None else engines.settings_changed(good, bad),
        left_out=ranking.left_out(engines.runs[engines.first].run.battles),
        steps=sorted(steps, key=lambda step: step.gain),
        skipped={specs[place]: why for place, why in sorted(engines.skipped.items())},
        suspects=list(specs[good + 1 : None if bad is None else bad + 1]),
    )


def _first_worse(engines: _Engines, scan: bool) -> tuple[int, int | None]:
    """The last engine that is not worse, and the first that is. None that lies between them starts."""

    def is_worse(place: int) -> bool:
        return engines.gain(engines.first, place) < NO_GAIN

    good, bad = engines.first, engines.last
    if scan:
        for place in filter(engines.starts, range(good + 1, bad + 1)):
            if is_worse(place):
                return good, place
            good = place
    if not is_worse(bad):
        return bad, None
    while (middle := engines.between(good, bad)) is not None:
        good, bad = (good, middle) if is_worse(middle) else (middle, bad)
    return good, bad


def narrowed(
    played: Sequence[int], gain: Callable[[int, int], Gain], between: Callable[[int, int], int | None]
) -> list[int]:
    """The engines played, and those that it takes to narrow the largest losses down to one engine each.

    The largest in rank and the largest in consequences take turns, since they are often different steps.
    """
    known = sorted(played)
    for _ in range(BUDGET * math.ceil(math.log2(known[-1] + 1))):
        gains = [(gain(*span), span) for span in pairwise(known)]
        by_rank = sorted((own, span) for own, span in gains if own < NO_GAIN)
        by_ticks = sorted((own.consequences, span) for own, span in gains if own.consequences < 0)
        largest = [
            loss[1] for turn in zip_longest(by_rank[:LARGEST], by_ticks[:LARGEST]) for loss in turn if loss
        ]
        middle = next((place for span in largest if (place := between(*span)) is not None), None)
        if middle is None:
            break
        known = sorted([*known, middle])
    return known


def _probe(spec: str, first: SavedRun, other: SavedRun, origin: Origin) -> Probe:
    reached = {battle.recording_digest: battle.reached or 0 for battle in other.run.scored()}
    chosen = [battle for battle in first.run.scored() if battle.origin == origin]
    unplayed = [
        battle.name for battle in chosen if reached.get(battle.recording_digest, -1) < (battle.reached or 0)
    ]
    changes = []
    if any(battle.recording_digest in reached for battle in chosen):
        changes = [change for change in compare(first, other).battles if change.origin == origin]
    gain = structs.replace(ranking.total(change.gain for change in changes), withheld=-len(unplayed))
    near = sum(change.no_towers[1]["within_250"] - change.no_towers[0]["within_250"] for change in changes)
    worse = [change.name for change in changes if change.gain < NO_GAIN]
    return Probe(spec, other.run.signature.engine, gain.consequences, near, worse, unplayed, gain)
