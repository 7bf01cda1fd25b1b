"""Says what to record in the game next: battles that test the cards and the values that no real recording does."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from parity.engines.client import Engine
from parity.execution.corpus.items import Item, packed
from parity.execution.corpus.selection import Selection, select
from parity.execution.jobs.harness import Harness
from parity.model.cards import CardTable
from parity.model.recording import Provenance
from parity.scenes import card_battles, ledger_file
from parity.scenes.ledger_search import other_values
from parity.scenes.looks import Look, first_look
from parity.scenes.playable import NotPlayable, Playable, for_people
from parity.scenes.resuming import cut, in_parts
from parity.scenes.telling import Teller
from parity.scenes.topics import Role
from parity.scenes.trial import Sketch
from parity.search import sweep
from parity.search.candidates import CandidateValue, in_force
from parity.search.groups import groups_of, joined

TOGETHER = 60  # scenes, cards or looks in a part
TRIED_TOGETHER = (
    15  # values; each is tried on every scene, so a part of 60 would run for minutes with no progress
)
SLACK = 60  # ticks past a scene's end, since people's waits may put off what it shows
SLIP, SLIPS = 4, 3  # the ticks by which a person's tap may be off, and how often that is tried
NOT_SHOWN = "its scene does not show it once the plays are paid for and tapped in turn"


class Question(Struct):
    """A card or a value that the real recordings do not test."""

    name: str  # a card or a tower troop as the grid names it, or a value as `--set` takes it
    own: str | None = None  # the engine's own value of that setting
    status: str | None = None  # and its status in the ledger
    battle: int | None = None  # the first that settles it, from 1
    look: Look | None = None  # for a card, `other` is how it would be without that play
    needs_timing: bool = False  # taps that are a few ticks off may not show it
    reason: str | None = None  # why no battle settles it

    @property
    def is_guess(self) -> bool:
        return self.status in sweep.GUESSES


class ToRecord(Struct):
    decks: list[list[Role]]  # this and `start` are as in `Playable`
    start: int
    tower_troops: tuple[str, str]
    plays: list[dict[str, object]]
    ticks: int


class Untested(Struct):
    engine: str
    real_battles: int
    passed_over: dict[str, int]  # how many other battles there are of each kind, which test nothing
    cards: list[Question]
    values: list[Question]  # the guesses first
    battles: list[ToRecord]  # in the order in which to record them
    file: str | None = None  # where all of it is kept as text


class _Candidate(Struct):
    """With no battle, `reason` says why."""

    battle: Playable | None
    cards: dict[str, Look] = {}
    reason: str = NOT_SHOWN


def _of_scenes(engine: Engine, cards: CardTable, part: tuple[list[Sketch], list[str]]) -> list[_Candidate]:
    (sketches, wanted), teller, found = part, Teller(engine, cards), []
    for sketch in sketches:
        try:
            battle = for_people(Sketch(sketch.script, sketch.ticks + SLACK), teller)
            found.append(_Candidate(battle, card_battles.looks(teller, battle, wanted)))
        except NotPlayable as error:
            found.append(_Candidate(None, reason=f"nobody can play its scene: {error}"))
    return found


def _of_cards(engine: Engine, cards: CardTable, part: list[tuple[str, list[Sketch]]]) -> list[_Candidate]:
    return [_Candidate(*found) for found in card_battles.packed(Teller(engine, cards), dict(part))]


def _telling(
    engine: Engine, cards: CardTable, part: tuple[list[CandidateValue], list[tuple[int, Sketch]]]
) -> list[tuple[str, int]]:
    """Each value with the number of each sketch that tells it."""
    values, sketches = part
    told = Teller(engine, cards).told(values, [sketch for _, sketch in sketches])
    return [(str(value), k) for value, telling in told for k, sketch in sketches if sketch in telling]


def _slipped(battle: Playable, rng: random.Random) -> Sketch:
    plays = battle.sketch.script.plays
    slipped = (
        replace(p, tick=p.tick + rng.randint(-SLIP, SLIP)) if p.tick > battle.start else p for p in plays
    )
    return battle.sketch.with_plays(sorted(slipped, key=lambda play: play.tick))


def _looks(
    engine: Engine, cards: CardTable, part: list[tuple[CandidateValue, Playable]]
) -> list[tuple[Look | None, bool]]:
    """For each value, what to look at, and whether the taps must be on their very ticks."""
    teller, found = Teller(engine, cards), []
    for value, battle in part:
        sketch, rng, ticks = battle.sketch, random.Random(0), np.arange(battle.sketch.ticks + 1)
        look = first_look(teller.table(sketch, [], ticks), teller.table(sketch, [value], ticks))
        found.append((look, not all(teller.showing(_slipped(battle, rng), value) for _ in range(SLIPS))))
    return found


def in_order(settling: Sequence[set[str]], guesses: Collection[str]) -> list[tuple[int, set[str]]]:
    """The places of the battles to record, each with what it is the first to settle.

    The next is always that which settles the most guesses that are left, and of those the most in all.
    """
    left, order = {name for names in settling for name in names}, []
    while left:
        new = [names & left for names in settling]
        gains = [(len(names.intersection(guesses)), len(names)) for names in new]
        best = gains.index(max(gains))
        order.append((best, new[best]))
        left -= new[best]
    return order


def _real_battles(harness: Harness, selection: Selection) -> tuple[list[Item], dict[str, int]]:
    """Those that are scored by their frames, and how many others there are of each kind."""
    corpus, real, others = select(harness, selection, frames_needed=False), [], Counter[str]()
    for item in corpus.items:
        if item.pin and item.pin.script.origin != "client":
            others["engine-made"] += 1
        elif item.pin and item.reach.until is not None:
            real.append(item)
        else:
            others[item.reach.status] += 1
    for one in corpus.frameless:
        others["with an outcome and no frames"] += len(one.places)
    return real, dict(others)


def _tested_cards(harness: Harness, item: Item) -> set[str]:
    fixture, until = packed(harness.setup, item).open(), item.reach.until or 0
    return card_battles.tested(fixture.script.until(until), fixture.truth.until(until))


def _tested_values(harness: Harness, selection: Selection, values: Iterable[CandidateValue]) -> set[str]:
    """Those that change some real battle's score. To change only a column that it does not record is not enough.

    Where the battles' client is played under a value, `sweep` tries the ledger's own in its place.
    """
    found = sweep.sweep(harness, selection, [], {})
    scored = {trial.set for trial in found.results if trial.better or trial.worse}
    tried = {trial.set for trial in found.results} | {refusal.set for refusal in found.refused}
    untried = (value for value in values if str(value) not in tried)
    return scored | {str(v) for v in untried if str(in_force(harness.engine.ledger, {}, v.key)) in scored}


def _question(engine: Engine, value: CandidateValue) -> Question:
    own = in_force(engine.ledger, {}, value.key)
    return Question(str(value), own and own.text, engine.ledger[value.key].status, reason="it has no scene")


def what_to_record(harness: Harness, selection: Selection | None) -> Untested:
    """Every playable scene is tried under every value, since most tell several."""
    engine, table = harness.engine, harness.setup.cards(Provenance())
    others, scenes = other_values(engine), ledger_file.read(ledger_file.in_use(harness.workspace.root))
    real, passed_over = _real_battles(harness, selection) if selection else ([], {})
    done = {name for scene in scenes if scene.why == "refused" for name in scene.values}
    if selection and real:
        done |= _tested_values(harness, selection, others)
        done.update(*(_tested_cards(harness, item) for item in real))
    values = {str(value): value for value in others if str(value) not in done}
    cards = card_battles.scenes_by_subject(table, engine.census({}).loadable)
    cards = {name: sketches for name, sketches in cards.items() if name not in done}
    questions = {name: _question(engine, value) for name, value in values.items()}
    questions |= {name: Question(name, reason="it does nothing in its scenes") for name in cards}

    scenes = [scene for scene in scenes if scene.ticks and values.keys() & scene.values]
    parts = [(part, list(cards)) for part in cut([scene.sketch() for scene in scenes], TOGETHER)]
    candidates = in_parts(harness, _of_scenes, parts, _Candidate, "Making scenes playable")
    for scene, candidate in zip(scenes, candidates, strict=True):
        for name in values.keys() & scene.values:
            questions[name].reason = candidate.reason
    sketches = [(k, one.battle.sketch) for k, one in enumerate(candidates) if one.battle]
    groups = [
        part
        for group in groups_of((v,) for v in values.values())
        for part in cut(joined(group), TRIED_TOGETHER)
    ]
    told = defaultdict(set)
    for name, k in in_parts(
        harness, _telling, [(g, sketches) for g in groups], tuple[str, int], "Trying values"
    ):
        told[k].add(name)
    candidates += in_parts(
        harness, _of_cards, cut(list(cards.items()), TOGETHER), _Candidate, "Dealing cards"
    )

    settling = [told[k].union(one.cards) for k, one in enumerate(candidates)]
    battles = list[Playable]()
    for k, names in in_order(settling, {name for name in questions if questions[name].is_guess}):
        battles += filter(None, [candidates[k].battle])
        for name in names:
            look = candidates[k].cards.get(name)
            questions[name] = replace(questions[name], battle=len(battles), look=look, reason=None)
    settled = [(values[q.name], battles[q.battle - 1]) for q in questions.values() if q.battle and q.own]
    looks = in_parts(
        harness, _looks, cut(settled, TOGETHER), tuple[Look | None, bool], "Finding what to look at"
    )
    for (value, _), (look, needs_timing) in zip(settled, looks, strict=True):
        questions[str(value)] = replace(questions[str(value)], look=look, needs_timing=needs_timing)
    return Untested(
        str(engine.identity),
        len(real),
        passed_over,
        [questions[name] for name in cards],
        sorted((questions[name] for name in values), key=lambda question: not question.is_guess),
        [_to_record(battle) for battle in battles],
    )


def _to_record(battle: Playable) -> ToRecord:
    script = battle.sketch.script
    plays = [play.as_command() for play in script.plays]
    return ToRecord(battle.decks, battle.start, script.tower_troops, plays, battle.sketch.ticks)
