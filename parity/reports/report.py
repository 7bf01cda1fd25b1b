"""The Markdown report of a saved run. The same run gives the same bytes."""

from collections import Counter
from collections.abc import Iterator

from parity.execution.options import assignment
from parity.model.results import CAUSES, Battle, CensusResult, Pairing, Run, add_counts
from parity.model.wording import count_of, population_name
from parity.reports import markdown as md
from parity.reports.coverage import Coverage, battles_scored, open_plays
from parity.reports.markdown import number, text
from parity.reports.population import Population, both_pairings, misses, populations
from parity.scoring.columns import COLUMNS, COUNT_NAMES, WITHIN_250, percent

WORST = 3
COSTLIEST = 15
LIMITS = {
    "recording": "the recording",
    "card": "cards that the engine cannot load",
    "adapter": "limits of the adapter",
    "engine": "failures of the engine",
    "harness": "failures of parity itself",
    "option": "the run's options",
}
NOT_SAID = (
    "They describe these battles only. Cards, levels and situations that the corpus lacks are not measured.",
    "Two runs' figures may not be subtracted: extra units and longer prefixes change what is counted. "
    "`parity compare` scores both on the same recorded unit-ticks.",
    "One early error can spoil the rest of a battle, so a share within 250 counts consequences, "
    "not mistakes. A card's row includes errors that other cards caused.",
    "The `tick` pairing forgives swarm members that swap places, so it reads higher than `life`.",
    "Projectiles, spell objects and elixir are not scored, except through what they do to units.",
    "A cause is a rule's reading of the two tables: a lead to check with `parity explain`, not a proof.",
)


def chart_names(index: int, stem: str = "") -> tuple[str, str]:
    return f"{stem}time-{index + 1}.svg", f"{stem}cards-{index + 1}.svg"


def render(run: Run, title: str = "Parity report", stem: str = "") -> str:
    """`stem` goes before the charts' file names."""
    groups, every = populations(run), populations(run, unscored=True)
    rows = [
        [
            text(name),
            pairing,
            number(len(group.battles)),
            *md.score_cells(total),
            group.coverage(pairing).share,
        ]
        for group in every
        for pairing in both_pairings(run)
        for name, total in [group.headline(pairing)]
    ]
    return md.document(
        f"# {text(title)}",
        f"{text(run.signature.engine)}: {battles_scored(run)}.",
        "## Headline",
        "Without towers, under both pairings. `covers` is the share of all recorded unit-ticks that the engine played.",
        md.table(["recordings", "pairing", "battles", *md.SCORE_HEADINGS, "covers"], rows),
        md.bullets(f"{text(group.name)}: {group.coverage(run.pairing)}." for group in every),
        "No real battle was scored, so nothing here measures closeness to the game."
        * all(g.origin == "engine" for g in groups),
        *_signature(run),
        *_corpus(run),
        *(
            block
            for index, group in enumerate(groups)
            for block in _population(group, both_pairings(run), chart_names(index, stem))
        ),
        "## What these figures do not say",
        md.bullets(NOT_SAID),
        "## Columns",
        "A unit-tick is one pair, or one unpaired entity, on one recorded frame. Distances are in native units, "
        "1,000 to a tile. Percentages are rounded down, so 100.0% means all; n/a means that nothing gave the value.",
        md.table(["column", "counts", "over"], ([c.title, c.meaning, f"`{c.over}`"] for c in COLUMNS)),
    )


def _signature(run: Run) -> Iterator[str]:
    signature = run.signature
    rows = {
        "engine": signature.engine,
        "engine build": signature.engine_build,
        "portable identity": str(run.build),
        "card table": signature.card_table,
        "overrides": ", ".join(assignment(*item) for item in signature.overrides.items()) or "none",
        "corpus": signature.corpus,
        "mode": signature.mode,
        "filters": ", ".join(f"{key} {value}" for key, value in run.filters.items()) or "none",
        "harness": signature.harness,
    }
    yield "## Signature"
    yield md.table(["part", "value"], ([key, text(value)] for key, value in rows.items()))


def _corpus(run: Run) -> Iterator[str]:
    statuses = ("whole", "prefix", "unplayed", "invalid")
    groups: dict[str, Counter[str]] = {}
    for battle in run.battles:
        name = "Unreadable" if battle.status == "invalid" else population_name(battle.origin, battle.client)
        groups.setdefault(name, Counter())[battle.status] += 1
    yield "## Corpus"
    yield md.table(
        ["recordings", *statuses], ([text(k), *(number(v[s]) for s in statuses)] for k, v in groups.items())
    )
    short = [battle for battle in run.battles if battle.status != "whole"]
    if short:
        yield "### Not played whole"
        rows = (
            [text(b.name), b.status, number(b.until), number(b.ticks_unplayed), text(b.reason or "")]
            for b in short
        )
        yield md.table(["battle", "status", "scored to tick", "ticks lost", "why"], rows)
    failures = [
        [text(b.name), number(b.failure.tick), number(b.unit_ticks_failed), text(b.failure.reason)]
        for b in run.scored()
        if b.failure
    ]
    if failures:
        yield "### Failures of the engine"
        yield md.table(["battle", "no frame from tick", "unit-ticks counted as missing", "why"], failures)
    notes = [
        f"{text(name)} repeats {text(first)}, and counts once." for name, first in run.duplicates.items()
    ]
    notes += [f"{text(name)} was not read: {text(why)}." for name, why in run.unread.items()]
    for battle in run.battles:
        notes += [f"{text(battle.name)}: {text(note)}." for note in battle.notes]
        if battle.classified_by not in (None, battle.card_table):
            stated = text(battle.classified_by)
            notes.append(
                f"{text(battle.name)}: classified under card table {stated}, and checked against {battle.card_table}."
            )
    if notes:
        yield "### Notes"
        yield md.bullets(notes)
    yield "### Census"
    yield from census(run.census)


def census(result: CensusResult) -> Iterator[str]:
    yield (
        f"Of card table {result.card_table}, the engine loads {count_of(len(result.loadable), 'card')} and rejects "
        f"{len(result.rejected)}. {len(result.summon_only)} units are summon-only."
    )
    costs = {cost.card: cost for cost in result.costs}
    rows = [
        [text(c.card), number(c.battles), number(c.ticks), text(result.rejected.get(c.card, c.reason))]
        for c in result.costs
    ]
    rows += [
        [text(card), "0", "0", text(reason)] for card, reason in result.rejected.items() if card not in costs
    ]
    if rows:
        yield md.table(["rejected card", "battles cut", "ticks lost", "why"], rows)


def _population(group: Population, pairings: list[Pairing], charts: tuple[str, str]) -> Iterator[str]:
    pairing = pairings[0]
    yield f"## {text(group.name)}"
    yield md.ENGINE_MADE if group.origin == "engine" else ""
    yield f"### Aggregate (`{pairing}` pairing)"
    rows = {
        "no towers": group.total(pairing),
        "all": group.total(pairing, "all"),
        "whole battles, no towers": group.total(pairing, whole_only=True),
        "whole battles, all": group.total(pairing, "all", whole_only=True),
        "before any uncertain play, no towers": group.total(pairing, "certain"),
    }
    yield md.table(
        ["scope", *md.SCORE_HEADINGS], ([scope, *md.score_cells(counts)] for scope, counts in rows.items())
    )
    yield md.bullets(_exposure(group, pairing))
    yield f"![Share within 250 over battle time]({charts[0]})"
    yield "### Counts (both pairings)"
    parts = [(p, part) for p in pairings for part in ("no_towers", "all")]
    totals = [group.total(*part) for part in parts]
    headings = ["count", *(f"{p}, {part.replace('_', ' ')}" for p, part in parts)]
    yield md.table(
        headings,
        (
            [f"`{name}`", *(number(total[name]) if name in total else "n/a" for total in totals)]
            for name in COUNT_NAMES
        ),
    )
    yield from _causes(group)
    yield f"### Cards (`{pairing}` pairing)"
    yield f"![Share within 250 by card]({charts[1]})"
    cards = (
        [text(card), *md.score_cells(counts), _worst(group, card, pairing)]
        for card, counts in group.cards(pairing).items()
    )
    yield md.table(["card", *md.SCORE_HEADINGS, "worst battles (misses)"], cards)
    yield f"### Battles (`{pairing}` pairing, no towers)"
    headings = [
        "battle",
        "status",
        "to tick",
        *md.SCORE_HEADINGS[:3],
        "hp exact",
        "covers",
        "scored on",
        "first difference",
        "first divergence",
    ]
    yield md.table(headings, (_battle_row(battle, pairing) for battle in group.battles))
    plays = [
        [text(battle.name), number(play.tick), str(play.side), text(play.card), text(what)]
        for battle in group.battles
        for play in battle.plays
        for what in (
            play.refused and f"refused: {play.refused}",
            play.moved and f"moved from ({play.x}, {play.y}) to {play.moved}",
            play.would_refuse and f"laid as recorded; the engine would refuse it: {play.would_refuse}",
            play.would_move
            and f"laid as recorded; the engine would move it from ({play.x}, {play.y}) to {play.would_move}",
            play.settled
            and "settled: " + ", ".join(f"{field} {a} to {b}" for field, (a, b) in play.settled.items()),
            play.uncertain and f"uncertain: {play.uncertain}",
        )
        if what and play.tick <= (battle.until or 0)
    ]
    if plays:
        yield "### Plays refused, moved, settled or uncertain"
        yield (
            "A play that is laid as recorded costs no unit: it is a finding about the engine's placement rules."
            * any(play.would_refuse or play.would_move for battle in group.battles for play in battle.plays)
        )
        yield md.table(["battle", "tick", "side", "card", "what"], plays)


def _exposure(group: Population, pairing: Pairing) -> Iterator[str]:
    refused = [battle for battle in group.battles if any(play.refused for play in battle.plays)]
    behind = sum(battle.counts[pairing].after_refusal for battle in refused)
    yield (
        f"Behind a refused play: {count_of(len(refused), 'battle')} and {count_of(behind, 'unit-tick')}. "
        "They are scored, and the play's units count as missing."
    )
    if settled := open_plays(group.battles):
        tallies = [battle.counts[pairing] for battle in group.battles]
        lost = sum(misses(tally.no_towers) - misses(tally.certain) for tally in tallies)
        yield f"{settled} Not within 250 behind an uncertain one: {count_of(lost, 'unit-tick')}."
    for limit, words in LIMITS.items():
        cut = [battle for battle in (*group.battles, *group.unplayed) if battle.limit == limit]
        if cut or limit == "adapter":
            lost = sum(battle.unit_ticks_unplayed for battle in cut)
            yield (
                f"Lost to {words}: part or all of {count_of(len(cut), 'battle')}, "
                f"with {count_of(lost, 'recorded unit-tick')}."
            )


def _causes(group: Population) -> Iterator[str]:
    by_cause: dict[str, list[Battle]] = {}
    for battle in group.battles:
        if battle.first_divergence:
            by_cause.setdefault(battle.first_divergence.cause, []).append(battle)
    all_misses = misses(group.total("life"))
    totals = {
        cause: add_counts(b.counts["life"].no_towers for b in battles) for cause, battles in by_cause.items()
    }
    rows = [
        [
            cause,
            number(len(by_cause[cause])),
            number(t["unit_ticks"]),
            number(misses(t)),
            percent(misses(t), all_misses),
            WITHIN_250.show(t),
        ]
        for cause, t in sorted(totals.items(), key=lambda item: (-misses(item[1]), item[0]))
    ]
    yield "### What goes wrong first (`life` pairing, no towers)"
    steady = [battle for battle in group.battles if not battle.first_divergence and not battle.failure]
    yield f"Battles that never diverge: {len(steady):,} of {len(group.battles):,}" + (
        f", on {Coverage.of(steady, 'life').extent}." if steady else "."
    )
    yield (
        md.table(
            [
                "cause of first divergence",
                "battles",
                "unit-ticks",
                "not within 250",
                "share of all misses",
                "≤250",
            ],
            rows,
        )
        if rows
        else ""
    )
    episodes = [episode for battle in group.battles for episode in battle.episodes if episode.lost]
    if not episodes:
        return
    yield "### What costs most (`life` pairing, no towers)"
    yield "Every unit-tick not within 250 is traced back to the episode that began it."
    for heading, key in (("cause", "cause"), ("card it began on", "card")):
        parts = {
            name: [e for e in episodes if getattr(e, key) == name]
            for name in {getattr(e, key) for e in episodes}
        }
        ranked = sorted(
            ((sum(e.lost for e in part), name, part) for name, part in parts.items()),
            key=lambda row: (-row[0], row[1]),
        )
        yield md.table(
            [heading, "episodes", "healed", "unit-ticks lost", "share"]
            + ["the two sides part on"] * (key == "cause"),
            (
                [
                    text(name),
                    number(len(part)),
                    number(sum(e.healed for e in part)),
                    number(lost),
                    percent(lost, all_misses),
                ]
                + [CAUSES.get(name, "")] * (key == "cause")
                for lost, name, part in ranked[:COSTLIEST]
            ),
        )


def _worst(group: Population, card: str, pairing: Pairing) -> str:
    ranked = sorted(
        (-misses(battle.counts[pairing].cards.get(card, {})), battle.name) for battle in group.battles
    )
    return ", ".join(f"{text(name)} ({-lost:,})" for lost, name in ranked[:WORST] if lost)


def _battle_row(battle: Battle, pairing: Pairing) -> list[str]:
    counts, first, far = battle.counts[pairing].no_towers, battle.first_difference, battle.first_divergence
    coverage = Coverage.of([battle], pairing)
    return [
        text(battle.name),
        "failed" if battle.failure else battle.status,
        number(battle.until),
        *md.score_cells(counts)[:3],
        percent(counts["hp_exact"], counts["hp_ticks"]),
        coverage.share,
        coverage.extent,
        f"{first.tick}: {text(first.card)}, {text(first.column)}, {text(first.cause)}" if first else "none",
        f"{far.tick} (onset {far.onset}): {text(far.card)}, {text(far.cause)}" if far else "never",
    ]
