"""Scores battles by their outcomes. These figures are never added to unit-ticks.

Every figure derives from each battle's `Misses`. What an engine does not give counts against it.
"""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct, structs

from parity.model.errors import one_line
from parity.model.outcome import LAST_TICK, TOWERS, Outcome, OutcomeFigures, OutcomeTotals, TowerHp, by_side
from parity.model.results import OutcomeBattle
from parity.model.wording import population_name
from parity.scoring.card_ranking import rank_cards

HP_NOT_GIVEN = 10_000  # the error in a tower whose hp the engine does not give; no tower has as much
NEAR_END = 60  # ticks; a replay file gives its end only about so well
ANY_DIFFERENCE = "it differs in anything, or has a play refused"
LARGE_DIFFERENCE = (
    f"it has other crowns, or with none recorded an end over {NEAR_END} ticks off, or else other hp"
)


class Misses(Struct, frozen=True, omit_defaults=True, gc=False):
    """How far one battle is off: 0 where it is right, and None where that is not recorded. The gravest is first."""

    winner: int | None = None  # 1 for another
    crowns: int | None = None  # likewise
    refused: int = 0
    tower_hp: int | None = None  # added over the recorded towers
    end: int | None = None

    @property
    def amounts(self) -> tuple[int, ...]:
        return tuple(amount or 0 for amount in structs.astuple(self))

    @property
    def is_large(self) -> bool:
        if self.crowns is not None:
            return self.crowns > 0
        return self.end > NEAR_END if self.end is not None else bool(self.tower_hp)


def tower_hp(board: Collection[tuple[int, int, int | None]]) -> TowerHp:
    """From the x, y and hp of an engine's towers. A tower is known by its place, as a charm can turn it."""
    if not board:  # it was not given, which is not to say that all six fell
        return Outcome().tower_hp
    found: dict[tuple[int, int], int | None] = dict.fromkeys(TOWERS, 0)
    for x, y, hp in board:
        found[min(TOWERS, key=lambda point: math.dist(point, (x, y)))] = hp and max(hp, 0)
    return tuple(found.values())


def _scored_hp(outcome: Outcome) -> list[int | None]:
    """A king takes its princess towers with it, whatever hp they had."""
    return [0 if hp and side[0] == 0 else hp for side in by_side(outcome.tower_hp) for hp in side]


def _winner(crowns: tuple[int, int]) -> int | None:
    return None if crowns[0] == crowns[1] else crowns.index(max(crowns))


def misses_of(battle: OutcomeBattle) -> Misses:
    recorded, engine = battle.outcome.recorded, battle.outcome.engine
    winner = crowns = end = None
    if recorded.crowns:
        winner = int(not engine.crowns or _winner(engine.crowns) != _winner(recorded.crowns))
        crowns = int(engine.crowns != recorded.crowns)
    if recorded.end is not None:
        end = abs((LAST_TICK if engine.end is None else engine.end) - recorded.end)
    towers = zip(_scored_hp(recorded), _scored_hp(engine), strict=True)
    errors = [HP_NOT_GIVEN if found is None else abs(found - hp) for hp, found in towers if hp is not None]
    refused = battle.play_count if battle.failure else len(battle.refused)
    return Misses(winner, crowns, refused, sum(errors) if errors else None, end)


def figures(battles: Sequence[OutcomeBattle], misses: Sequence[Misses]) -> OutcomeFigures:
    def added(amounts: Iterable[int | None]) -> tuple[int, int]:
        known = [amount for amount in amounts if amount is not None]
        return sum(known), len(known)

    def right(amounts: Iterable[int | None]) -> tuple[int, int]:
        wrong, known = added(amounts)
        return known - wrong, known

    towers = sum(len(TOWERS) - battle.outcome.recorded.tower_hp.count(None) for battle in battles)
    both = list(zip(battles, misses, strict=True))
    stated = [miss for battle, miss in both if battle.outcome.recorded.is_known]
    judged = [(miss.refused, battle.play_count) for battle, miss in both if battle.judges_plays]
    return OutcomeFigures(
        winner=right(miss.winner for miss in misses),
        crowns=right(miss.crowns for miss in misses),
        end_error=added(miss.end for miss in misses),
        hp_error=(sum(miss.tower_hp or 0 for miss in misses), towers),
        exact=right(any(miss.amounts) for miss in stated),
        refused=(sum(refused for refused, _ in judged), sum(plays for _, plays in judged)),
    )


def _exact_guess(recorded: Sequence[Outcome]) -> tuple[int, int]:
    """The better of the commonest outcome and the commonest of each part. A battle asks only for the parts it has."""
    outcomes = Counter((o.crowns, o.end, *_scored_hp(o)) for o in recorded if o.is_known)
    each_part = tuple(
        statistics.mode([value for value in part if value is not None] or [None])
        for part in zip(*outcomes.elements(), strict=True)
    )

    def right(guess: tuple[object, ...]) -> int:
        return sum(
            count
            for parts, count in outcomes.items()
            if all(part in (None, guessed) for part, guessed in zip(parts, guess, strict=True))
        )

    guesses = [each_part, *(parts for parts, _ in outcomes.most_common(1))]
    return max(map(right, guesses)), outcomes.total()


def constant_guess(battles: Sequence[OutcomeBattle]) -> OutcomeFigures:
    """For each figure, the best that one answer for all of these battles gets: the commonest, or the median."""

    def commonest(values: Sequence[object]) -> tuple[int, int]:
        return max(Counter(values).values(), default=0), len(values)

    def off_median(values: Iterable[int | None]) -> tuple[int, int]:
        known = [value for value in values if value is not None]
        middle = statistics.median_low(known or [0])
        return sum(abs(value - middle) for value in known), len(known)

    recorded = [battle.outcome.recorded for battle in battles]
    crowns = [outcome.crowns for outcome in recorded if outcome.crowns]
    towers = [off_median(hps) for hps in zip(*map(_scored_hp, recorded), strict=True)]
    return OutcomeFigures(
        winner=commonest(list(map(_winner, crowns))),
        crowns=commonest(crowns),
        end_error=off_median(outcome.end for outcome in recorded),
        hp_error=(sum(error for error, _ in towers), sum(count for _, count in towers)),
        exact=_exact_guess(recorded),
        refused=(0, 0),
    )


def row_name(battle: OutcomeBattle) -> str:
    name = population_name(battle.origin, battle.client)
    return f"{name}, on the cards of {one_line(battle.played_as, 60)}" if battle.played_as else name


def by_row(battles: Iterable[OutcomeBattle]) -> dict[str, list[OutcomeBattle]]:
    """Real battles first. Figures are never added across these rows."""
    rows = defaultdict(list)
    for battle in sorted(battles, key=lambda battle: (battle.origin, battle.client or "")):
        if battle.status != "invalid":
            rows[row_name(battle)].append(battle)
    return rows


def _wrong(misses: Sequence[Misses]) -> tuple[str, list[bool]]:
    """By the test that parts them more evenly: hardly a real battle is exact, and a small fault moves few crowns."""
    tests = {
        ANY_DIFFERENCE: [any(miss.amounts) for miss in misses],
        LARGE_DIFFERENCE: [miss.is_large for miss in misses],
    }
    return min(tests.items(), key=lambda test: abs(2 * sum(test[1]) - len(misses)))


def totals(name: str, battles: Sequence[OutcomeBattle], with_forms: Collection[str]) -> OutcomeTotals:
    """Of one row. `with_forms` are the cards that have an evolution or a hero."""
    scored = [battle for battle in battles if battle.scored]
    misses = list(map(misses_of, scored))
    ranked = [k for k, battle in enumerate(scored) if not battle.by_chance]
    meaning, wrong = _wrong([misses[k] for k in ranked])
    forms_known = all(battle.states_forms for battle in scored)
    return OutcomeTotals(
        name=name,
        origin=battles[0].origin,
        battles=len(scored),
        unplayed=len(battles) - len(scored),
        engine=figures(scored, misses),
        guess=constant_guess(scored),
        wrong_means=meaning,
        by_chance=len(scored) - len(ranked),
        cards=rank_cards([scored[k].cards for k in ranked], wrong, () if forms_known else with_forms),
    )
