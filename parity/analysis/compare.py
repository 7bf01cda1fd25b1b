"""Compares two runs on the same recorded unit-ticks.

Headline figures may not be subtracted: an engine's extra units enlarge the denominator, and one that
loads more cards plays longer prefixes.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from msgspec import Struct, structs

from parity.diagnosis.divergence import score_with_causes
from parity.execution.saved import SavedRun
from parity.model.errors import ParityError
from parity.model.results import Battle, Counts, Pairing, Score, Signature, Tally, add_counts
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.script import Origin
from parity.scoring.columns import COUNT_NAMES, WITHHELD
from parity.scoring.score import Paired

Verdict = Literal["same", "better", "worse", "mixed", "newly exact", "newly broken"]
SAMPLES, SEED = 10_000, 0
MIN_DRAWS = 5


class BattleChange(Struct):
    name: str
    origin: Origin
    until: int
    verdict: Verdict
    a: Counts  # with towers
    b: Counts
    no_towers: tuple[Counts, Counts]
    divergence: tuple[int | None, int | None]
    script_changed: bool
    failure: tuple[int | None, int | None]  # the tick on which each engine failed


class PopulationChange(Struct):
    """The common battles of one origin and client, without towers."""

    origin: Origin
    client: str | None
    battles: int
    draws: int
    a: Counts
    b: Counts
    interval: tuple[float, float] | None  # 95%, of the change in the share within 250, in points
    cards: dict[str, tuple[Counts, Counts]]


class Outside(Struct):
    """What only one of the runs scored."""

    name: str
    run: Literal["a", "b"]
    after: int | None  # the common part's end, if it has one
    until: int
    recorded: int  # unit-ticks without towers
    reason: str | None


class Comparison(Struct):
    pairing: Pairing
    a: Signature
    b: Signature
    changed: bool
    populations: list[PopulationChange]
    battles: list[BattleChange]
    columns_left_out: list[str]  # those that only one engine gives
    outside: list[Outside]
    signature_changes: dict[str, tuple[Any, Any]]


def agreement(counts: Counts) -> int:
    """What engines and settings are ranked by: agreeing unit-ticks less engine-only ones."""
    return counts.get("agree", 0) - counts.get("engine_only", 0)


def _given(battle: Battle) -> set[str]:
    """The optional columns that were scored."""
    return {name for name, scoring in OPTIONAL_SCORED.items() if battle.counts["life"].all.get(scoring.over)}


def _up_to(run: SavedRun, battle: Battle, until: int, columns: set[str]) -> Score:
    """An engine that withholds a column cannot be wrong in it, so only those that both runs give count."""
    unshared = _given(battle) - columns
    counted_alike = battle.counts["life"].all.keys() >= set(COUNT_NAMES)  # not so by an earlier release
    if battle.until == until and not unshared and counted_alike:
        return battle
    life = run.pairs(battle).life
    engine = life.engine.without(unshared)
    paired = Paired.of(run.script(battle), life.truth.until(until), engine.until(until))
    plays = [play for play in battle.plays if play.tick <= until]
    return score_with_causes(paired, plays, battle.engine_end, failure=battle.failure)


def _verdict(a: Counts, b: Counts, reached: tuple[int, int]) -> Verdict:
    exact = [counts["agree"] == counts["unit_ticks"] for counts in (a, b)]
    if exact[0] != exact[1]:
        return "newly exact" if exact[1] else "newly broken"
    if reached[0] != reached[1]:  # failing sheds an engine's extra units, which is no gain
        return "better" if reached[1] > reached[0] else "worse"
    signs = {
        int(np.sign(change)) for change in (agreement(b) - agreement(a), b["within_250"] - a["within_250"])
    } - {0}
    if not signs:
        # A run from before a column was read has none of it recorded, and so none withheld.
        return "same" if all(a[name] == b[name] for name in a.keys() - WITHHELD.values()) else "mixed"
    return "mixed" if len(signs) > 1 else "better" if 1 in signs else "worse"


def _interval(tallies: Sequence[tuple[Tally, Tally]]) -> tuple[float, float] | None:
    """A seeded paired bootstrap over battles: the ticks of one battle are not independent."""
    gain = np.array([b.no_towers["within_250"] - a.no_towers["within_250"] for a, b in tallies])
    recorded = np.array([a.no_towers["recorded"] for a, _ in tallies])
    if len(gain) < MIN_DRAWS:
        return None
    weights = np.random.default_rng(SEED).multinomial(len(gain), [1 / len(gain)] * len(gain), SAMPLES)
    low, high = np.percentile(100 * (weights @ gain) / np.maximum(weights @ recorded, 1), [2.5, 97.5])
    return float(low), float(high)


def _population(battles: Sequence[Battle], tallies: Sequence[tuple[Tally, Tally]]) -> PopulationChange:
    cards = sorted({card for pair in tallies for tally in pair for card in tally.cards})

    def total(which: int, card: str | None) -> Counts:
        return dict(
            add_counts(pair[which].cards.get(card, {}) if card else pair[which].no_towers for pair in tallies)
        )

    return PopulationChange(
        origin=battles[0].origin,
        client=battles[0].client,
        battles=len(battles),
        draws=len(battles),
        a=total(0, None),
        b=total(1, None),
        interval=_interval(tallies),
        cards={card: (total(0, card), total(1, card)) for card in cards},
    )


def _outside(
    label: Literal["a", "b"], run: SavedRun, other: SavedRun, common: dict[str | None, tuple[int, int]]
) -> list[Outside]:
    by_digest = {battle.recording_digest: battle for battle in other.run.battles}
    found = []
    for battle in run.run.scored():
        after, shared = common.get(battle.recording_digest, (None, 0))
        if battle.until is not None and battle.until != after:
            twin = by_digest.get(battle.recording_digest)
            recorded = battle.counts["tick"].no_towers["recorded"] - shared
            found.append(
                Outside(
                    battle.name,
                    label,
                    after,
                    battle.until,
                    recorded,
                    twin.reason if twin else "not in the other run",
                )
            )
    return found


def compare(a: SavedRun, b: SavedRun, pairing: Pairing | None = None) -> Comparison:
    chosen = pairing or (a.run.pairing if a.run.pairing == b.run.pairing else "tick")
    by_digest = {battle.recording_digest: battle for battle in b.run.scored()}
    changes = []
    unshared: set[str] = set()
    groups: dict[tuple[str, str], list[tuple[Battle, tuple[Tally, Tally]]]] = {}
    common: dict[str | None, tuple[int, int]] = {}
    for first in a.run.scored():
        second = by_digest.get(first.recording_digest)
        if second is None:
            continue
        until = min(first.until or 0, second.until or 0)
        shared_columns = _given(first) & _given(second)
        unshared |= _given(first) ^ _given(second)
        scores = _up_to(a, first, until, shared_columns), _up_to(b, second, until, shared_columns)
        x, y = (part.counts[chosen] for part in scores)
        began, then = (part.first_divergence.tick if part.first_divergence else None for part in scores)
        changed = first.script_digest != second.script_digest
        verdict = _verdict(x.all, y.all, (min(first.reached or 0, until), min(second.reached or 0, until)))
        changes.append(
            BattleChange(
                second.name,
                second.origin,
                until,
                verdict,
                x.all,
                y.all,
                (x.no_towers, y.no_towers),
                (began, then),
                changed,
                (
                    first.failure.tick if first.failure else None,
                    second.failure.tick if second.failure else None,
                ),
            )
        )
        groups.setdefault((first.origin, first.client or ""), []).append((first, (x, y)))
        common[first.recording_digest] = until, x.no_towers["recorded"]
    if not changes:
        shared = {x.recording_digest for x in a.run.battles} & {x.recording_digest for x in b.run.battles} - {
            None
        }
        why = (
            f"they share {len(shared)} recordings, but none was scored in both"
            if shared
            else "they share no recording"
        )
        raise ParityError(f"the runs have nothing in common to compare: {why}")
    signatures = structs.asdict(a.run.signature), structs.asdict(b.run.signature)
    return Comparison(
        pairing=chosen,
        a=a.run.signature,
        b=b.run.signature,
        changed=any(change.verdict != "same" for change in changes),
        populations=[_population(*zip(*groups[key], strict=True)) for key in sorted(groups)],
        battles=changes,
        columns_left_out=sorted(unshared),
        outside=_outside("b", b, a, common) + _outside("a", a, b, common),
        signature_changes={
            k: (v, signatures[1][k]) for k, v in signatures[0].items() if v != signatures[1][k]
        },
    )
