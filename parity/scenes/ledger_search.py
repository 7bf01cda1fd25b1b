"""Finds, for each other value of an engine's settings, a small scene that it plays otherwise than its defaults do.

Each is first tried alone, on the card that its entry names. What is left seldom acts, so those values are set several
at once in random skirmishes, and only a group that acts is split.
"""

import functools
import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct, structs

from parity.engines.client import Engine, play_request
from parity.engines.played import Played
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.jobs.pool import Lost
from parity.model.cards import CardTable
from parity.model.digests import digest_of
from parity.model.errors import EngineError, EngineRefusal, ParityError
from parity.model.recording import Provenance
from parity.model.table import Ints, Table, picked
from parity.scenes import ledger_file, standard
from parity.scenes.ledger_file import LedgerScene
from parity.scenes.shrinking import Showing, Shrinker
from parity.scenes.skirmishes import MOST_NAMED, Role, named_in, skirmish, standard_for
from parity.scenes.trial import Label, Sketch, Terms, Trials
from parity.search.candidates import CandidateValue, Change, as_settings, in_force, listed
from parity.search.groups import acting
from parity.storage.cache import Cache
from parity.synthetic import scripted

GROUP = 8  # values
SHARED = 2  # skirmishes on which each value is tried alone
MIXERS = np.array([1_000_003, 998_244_353, 2_147_483_629, 104_729, 15_485_863, 32_452_843], np.int64)


class _Wanted(Struct, frozen=True):
    value: CandidateValue
    named: list[Role]
    known: LedgerScene | None  # what an earlier search found, perhaps on another release


@dataclass(frozen=True)
class _Job:
    engine: RequiredEngine
    cards: CardTable
    wanted: list[_Wanted]
    tries: int  # with none, each value is tried alone
    seed: int


def _boards(table: Table) -> Ints:
    """A number for each frame, which differs where something scored does. It does not go by the units' numbers."""
    aimed = (picked(table[axis], table.target_row, 0) for axis in "xy")
    rows = (
        np.stack([table["x"], table["y"], table["hp"], table["path_n"], *aimed], axis=1).astype(np.int64)
        @ MIXERS
    )
    boards = np.zeros(len(table.ticks), np.int64)
    np.add.at(boards, table.frame, rows * rows)
    return boards


class _Search:
    def __init__(self, engine: Engine, cards: CardTable) -> None:
        self._engine, self._cards = engine, cards
        self._playable = standard.playable(cards, engine.census({}).loadable)
        self._plain: dict[str, tuple[Sketch, Played] | None] = {}

    def _by_default(self, sketch: Sketch) -> tuple[Sketch, Played] | None:
        """As the defaults play it, without the plays that they refuse."""
        key = digest_of(sketch)
        if key not in self._plain:
            self._plain[key] = None
            script = scripted.to_record(sketch.script, self._engine, self._cards)
            if stop := self._engine.limit(script, {}):
                script = script.until(stop.tick - 1)
            played = self._engine.attempt(script, {}, np.arange(sketch.ticks + 1))
            made = [
                play for play, result in zip(script.plays, played.plays, strict=False) if not result.refused
            ]
            if len(made) < len(script.plays):
                self._plain[key] = self._by_default(Sketch(structs.replace(script, plays=made), sketch.ticks))
            elif not played.failure and not (stop and stop.tick == 0):
                self._plain[key] = Sketch(script, sketch.ticks), played
        return self._plain[key]

    def _showing(self, change: Change, sketch: Sketch) -> Showing | None:
        """Raises `EngineRefusal` for settings that the engine does not take."""
        if not (plain := self._by_default(sketch)):
            return None
        sketch, before = plain
        after = self._engine.play(sketch.script, as_settings(change), before.table.ticks)
        differing = np.flatnonzero(_boards(before.table) != _boards(after.table))
        return Showing(sketch, int(differing[0]), int(differing[0]), 0) if len(differing) else None

    def _acts(self, sketch: Sketch, change: Change) -> bool:
        """Whether it may: following a trail is far cheaper than reading frames, but also sees what is not scored."""
        if not (plain := self._by_default(sketch)):
            return False
        request, trail = play_request(plain[0].script, plain[1].table.ticks), plain[1].trail
        try:
            return not trail or self._engine.repeats(request, as_settings(change), trail) != "same"
        except EngineError:
            return True

    def _shows(self, sketch: Sketch, change: Change) -> bool:
        """Values that are refused together count, so that their group is split."""
        try:
            return self._acts(sketch, change) and self._showing(change, sketch) is not None
        except EngineError:
            return True

    def _is_scored(self, value: CandidateValue, sketch: Sketch) -> bool:
        """Whether a run of its recording tells the value, and is exact without it."""
        engine, cards = self._engine, self._cards
        label = Label(str(engine.identity), engine.portable(cards.hash))
        trials = Trials(engine, Terms(as_settings((value,)), cards), engine, Terms({}, cards), label)
        recorded = trials.record(sketch)
        return bool(
            recorded and next(trials.mistakes(recorded), None) and trials.is_exact_on_reference(recorded)
        )

    def _scene(self, value: CandidateValue, sketch: Sketch, is_shrunk: bool = False) -> LedgerScene | None:
        """None unless the value acts in the sketch."""

        def show(other: Sketch) -> Showing | None:
            try:
                return self._showing((value,), other) if self._acts(other, (value,)) else None
            except EngineError:
                return None

        first = show(sketch)
        if not first:
            return None
        found = sketch if is_shrunk else Shrinker(show).shrunk(first).sketch
        if self._is_scored(value, found):
            return LedgerScene.of(str(value), found)
        return None if is_shrunk else LedgerScene([str(value)], "unscored")

    def alone(self, wanted: _Wanted) -> LedgerScene:
        """Tries a value on its known scene, on its card's standard ones, and on two skirmishes that others share."""
        value, known = wanted.value, wanted.known
        try:
            self._showing((value,), standard.sketch_of([], 1))
        except EngineRefusal:
            return LedgerScene([str(value)], "refused")
        if known and known.ticks and (found := self._scene(value, known.sketch(), is_shrunk=True)):
            return found
        lead, rng = wanted.named[:1], random.Random(0)
        sketches = itertools.chain(
            *(standard_for(role, self._cards) for role in lead),
            (skirmish(lead, self._cards, self._playable, rng) for _ in range(SHARED)),
        )
        scenes = (self._scene(value, sketch) for sketch in sketches)
        return next(filter(None, scenes), LedgerScene([str(value)], "idle"))

    def together(self, group: Sequence[_Wanted], tries: int, seed: int) -> list[LedgerScene]:
        """The scenes that skirmishes give. Each is aimed at one of the values that are left."""
        left, found, rng = list(group), [], random.Random(f"{seed}/{group[0].value}")
        for number in range(tries):
            if not left:
                break
            sketch = skirmish(left[number % len(left)].named, self._cards, self._playable, rng)
            acts = functools.partial(self._shows, sketch)
            for value, *partners in acting([(wanted.value,) for wanted in left], acts):
                if not partners and (scene := self._scene(value, sketch)):
                    found.append(scene)
                    left = [wanted for wanted in left if wanted.value != value]
        return found


def _find(job: _Job) -> list[LedgerScene]:
    search = _Search(engine_for(job.engine), job.cards)
    if job.tries:
        return search.together(job.wanted, job.tries, job.seed)
    return [search.alone(wanted) for wanted in job.wanted]


def _wanted(engine: Engine, cards: CardTable, known: Sequence[LedgerScene]) -> list[_Wanted]:
    """An entry that names no card is taken to be about those of its section. Values about one card lie together."""
    playable, notes = standard.playable(cards, engine.census({}).loadable), engine.ledger_notes()
    named = {key: named_in(words, cards, playable) for key, words in notes.items()}
    sections: dict[str, Counter[Role]] = defaultdict(Counter)
    for key, roles in named.items():
        sections[key.partition(".")[0]].update(roles[:1])
    scenes, wanted = {value: scene for scene in known for value in scene.values}, []
    for value in listed(engine.ledger, (), {}):
        if value != in_force(engine.ledger, {}, value.key):
            usual = [role for role, _ in sections[value.key.partition(".")[0]].most_common(MOST_NAMED)]
            wanted.append(_Wanted(value, named[value.key] or usual, scenes.get(str(value))))
    return sorted(wanted, key=lambda one: (one.named[:1], one.value))


def _round(
    harness: Harness, wanted: Sequence[_Wanted], tries: int, seed: int, label: str
) -> dict[str, LedgerScene]:
    """By value. Each group is cached as it comes, so interrupted work resumes."""
    name, cards = harness.engine.cache_name, harness.setup.cards(Provenance())
    groups = [list(wanted[start : start + GROUP]) for start in range(0, len(wanted), GROUP)]
    keys = [name and Cache.key("ledger scenes", name, group, tries, seed) for group in groups]
    found = [harness.cache.get(key, list[LedgerScene]) if key else None for key in keys]
    due = [
        (k, _Job(harness.required_engine, cards, group, tries, seed))
        for k, group in enumerate(groups)
        if found[k] is None
    ]
    for k, result in harness.progress(harness.executor().map(_find, due), len(due), label):
        if isinstance(result, Lost):
            raise ParityError(f"the search for {groups[k][0].value} failed: {result.reason}")
        found[k] = result
        if key := keys[k]:
            harness.cache.put(key, result)
    return {scene.values[0]: scene for scenes in found for scene in scenes or ()}


def search(harness: Harness, known: Sequence[LedgerScene], tries: int, seed: int) -> list[LedgerScene]:
    """A scene that is `known` is kept if it still tells its value."""
    if not harness.engine.ledger:
        raise ParityError("the reference publishes no ledger, so it has no settings to find scenes for")
    wanted = _wanted(harness.engine, harness.setup.cards(Provenance()), known)
    found = _round(harness, wanted, 0, 0, "Trying each value")
    idle = [one for one in wanted if found[str(one.value)].why == "idle"]
    found |= _round(harness, idle, tries, seed, "Trying the rest in skirmishes") if tries else {}
    return ledger_file.merged(found.values())
