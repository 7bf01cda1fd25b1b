"""Finds, for each other value in an engine's ledger, a small scene that tells it.

A scene that is known is kept if it still does. The other values are tried on the standard scenes, and then on rounds of
skirmishes. Each skirmish is about one of them, and is tried under all that lie near it.
"""

import itertools
import random
from collections.abc import Iterator, Sequence

from msgspec import Struct

from parity.engines.client import Engine
from parity.execution.jobs.harness import Harness
from parity.model.cards import CardTable
from parity.model.errors import EngineRefusal, ParityError
from parity.model.recording import Provenance
from parity.scenes import ledger_file, standard
from parity.scenes.ledger_file import LedgerScene
from parity.scenes.resuming import cut, in_parts
from parity.scenes.shrinking import Shrinker
from parity.scenes.skirmishes import Skirmishes
from parity.scenes.telling import Teller
from parity.scenes.topics import Topic, topics
from parity.scenes.trial import Label, Sketch, Terms, Trials
from parity.search.candidates import CandidateValue, as_settings, in_force, listed

CHECKED_TOGETHER = 20  # known scenes in a part
GROUP = 160  # values that are set at once, at most
BATCH = 80  # sketches that are played in a row
TRIES = 3  # skirmishes about each value in a round
ATTEMPTS = 2  # sketches that are shrunk for a value, before it is called unscored


class Wanted(Struct, frozen=True):
    value: CandidateValue
    topic: Topic


def other_values(engine: Engine) -> list[CandidateValue]:
    if not engine.ledger:
        raise ParityError("the reference publishes no ledger, so it has no settings to find scenes for")
    ledger = engine.ledger
    return [value for value in listed(ledger, (), {}) if value != in_force(ledger, {}, value.key)]


def _is_scored(teller: Teller, value: CandidateValue, sketch: Sketch) -> bool:
    """Whether a run of its recording fails under the value, and is exact without it."""
    engine, cards = teller.engine, teller.cards
    label = Label(str(engine.identity), engine.portable(cards.hash))
    trials = Trials(engine, Terms(as_settings((value,)), cards), engine, Terms({}, cards), label)
    recorded = trials.record(sketch)
    return bool(recorded and trials.fails_on_engine(recorded) and trials.is_exact_on_reference(recorded))


def _check(
    engine: Engine, cards: CardTable, known: Sequence[tuple[CandidateValue, LedgerScene | None]]
) -> list[LedgerScene]:
    teller, found = Teller(engine, cards), []
    for value, scene in known:
        try:
            teller.differing(standard.sketch_of([], 1), [value])
        except EngineRefusal:
            found.append(LedgerScene([str(value)], "refused"))
            continue
        if scene and scene.ticks and _is_scored(teller, value, scene.sketch()):
            found.append(LedgerScene.of(str(value), scene.sketch()))
    return found


def _shrunk(teller: Teller, value: CandidateValue, sketches: Sequence[Sketch]) -> LedgerScene | None:
    """None if it acts only through a play that the engine's own value refuses."""
    shrinker = Shrinker(lambda sketch: teller.showing(sketch, value))
    smallest = sorted(sketches, key=lambda sketch: len(sketch.script.plays))
    shown = filter(None, (shrinker.showing(teller.without_refused(sketch)) for sketch in smallest))
    result = None
    for first in itertools.islice(shown, ATTEMPTS):
        sketch = teller.without_refused(shrinker.shrunk(first).sketch)
        if _is_scored(teller, value, sketch):
            return LedgerScene.of(str(value), sketch)
        result = LedgerScene([str(value)], "unscored")
    return result


def _batches(teller: Teller, left: dict[CandidateValue, Topic], seed: str | None) -> Iterator[list[Sketch]]:
    """With no seed, the standard scenes. Skirmishes are about the values that are left by then."""
    cards, loadable = teller.cards, teller.engine.census({}).loadable
    sketches: Iterator[Sketch]
    if seed is None:
        usual = (scene.sketches[0] for scene in standard.standard_scenes(cards, loadable))
        sketches = itertools.chain(usual, [standard.TO_THE_END])
    else:
        skirmishes = Skirmishes(
            cards, standard.playable(cards, loadable), teller.last_board, random.Random(seed)
        )
        sketches = (skirmishes.about(left[value]) for value in list(left) * TRIES if value in left)
    while left and (batch := list(itertools.islice(sketches, BATCH))):
        yield batch


def _find(engine: Engine, cards: CardTable, part: tuple[list[Wanted], str | None]) -> list[LedgerScene]:
    group, seed = part
    teller, rng, found = Teller(engine, cards), random.Random(seed or ""), []
    left = {wanted.value: wanted.topic for wanted in group}
    for sketches in _batches(teller, left, seed):
        by_setting = {value.key: value for value in rng.sample(list(left), len(left))}
        values = [value for value in left if by_setting[value.key] == value]
        for value, telling in teller.told(values, sketches):
            if scene := _shrunk(teller, value, telling):
                del left[value]
                found.append(scene)
    return found


def wanted(engine: Engine, cards: CardTable) -> list[Wanted]:
    """Values about one card lie together."""
    values = other_values(engine)
    about = topics(engine.ledger_notes(), cards, standard.playable(cards, engine.census({}).loadable))
    return sorted((Wanted(value, about[value.key]) for value in values), key=lambda one: one.topic.named[:1])


def search(harness: Harness, known: Sequence[LedgerScene], rounds: int, seed: int) -> list[LedgerScene]:
    left = wanted(harness.engine, harness.setup.cards(Provenance()))
    scenes = {value: scene for scene in known for value in scene.values}
    to_check = [(one.value, scenes.get(str(one.value))) for one in left]
    found = in_parts(harness, _check, cut(to_check, CHECKED_TOGETHER), LedgerScene, "Checking known scenes")
    for number in range(rounds + 1):
        done = {scene.values[0] for scene in found}
        left = [one for one in left if str(one.value) not in done]
        parts = [
            (group, f"{seed}/{number}/{k}" if number else None) for k, group in enumerate(cut(left, GROUP))
        ]
        label = f"Trying skirmishes, round {number} of {rounds}" if number else "Trying the standard scenes"
        found += in_parts(harness, _find, parts, LedgerScene, label)
    done = {scene.values[0] for scene in found}
    idle = [LedgerScene([str(one.value)], "idle") for one in left if str(one.value) not in done]
    return ledger_file.merged([*found, *idle])
