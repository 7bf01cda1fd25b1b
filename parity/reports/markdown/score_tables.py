"""The report's tables of one population's scores: in all, by card and by battle."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from parity.model.results import Battle, Counts, Pairing, Tally, add_counts
from parity.model.wording import count_of
from parity.reports.coverage import Coverage, open_plays
from parity.reports.headline import SHOWN, horizon_share
from parity.reports.leads import blamed
from parity.reports.markdown import blocks as md
from parity.reports.markdown.blocks import number, text
from parity.reports.markdown.page import Page
from parity.reports.plays import remarks
from parity.reports.population import Population, misses
from parity.scoring.columns import COUNT_NAMES, WITHIN_250, percent
from parity.scoring.sets import is_at_the_bar, set_names

WORST = 3  # battles named for each card, where the page shows all
FURTHER_COLUMNS = ("status", "to tick", "scored on", "onset", "diverges on")  # of a battle, likewise
LIMITS = {
    "recording": "the recording",
    "card": "cards that the engine cannot load",
    "adapter": "limits of the adapter",
    "engine": "failures of the engine",
    "harness": "failures of parity itself",
    "option": "the run's options",
}


def aggregate(group: Population, pairings: Sequence[Pairing], page: Page) -> Iterator[str]:
    """A scope that reads as an earlier one does is left out."""
    pairing, other = pairings
    scopes = {
        "no towers": group.total(pairing),
        f"no towers, `{other}` pairing": group.total(other),
        "all": group.total(pairing, "all"),
        "whole battles, no towers": group.total(pairing, whole_only=True),
        "whole battles, all": group.total(pairing, "all", whole_only=True),
        "before any uncertain play, no towers": group.total(pairing, "certain"),
    }
    rows: dict[tuple[str, ...], str] = {}
    for scope, total in scopes.items():
        rows.setdefault(tuple(page.cells(total)), scope)
    yield f"### Aggregate (`{pairing}` pairing)"
    yield md.table(["scope", *page.headings], ([scope, *cells] for cells, scope in rows.items()))
    notes = list(_exposure(group, pairing))
    if page.cells(group.total(pairing)) == page.cells(group.total(other)):
        notes.insert(0, f"The `{other}` pairing gives the same figures.")
    yield md.bullets(notes)
    yield _sets(group, pairing)


def _exposure(group: Population, pairing: Pairing) -> Iterator[str]:
    if refused := [battle for battle in group.battles if any(play.refused for play in battle.plays)]:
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
        if cut := [battle for battle in (*group.battles, *group.unplayed) if battle.limit == limit]:
            lost = sum(battle.unit_ticks_unplayed for battle in cut)
            yield (
                f"Lost to {words}: part or all of {count_of(len(cut), 'battle')}, "
                f"with {count_of(lost, 'recorded unit-tick')}."
            )


def _sets(group: Population, pairing: Pairing) -> str:
    members: dict[str, list[Tally]] = defaultdict(list)
    for battle, name in zip(group.battles, set_names(group.battles), strict=True):
        members[name].append(battle.counts[pairing])
    rows = []
    for name, tallies in sorted(members.items()):
        total, at_the_bar = add_counts(tally.no_towers for tally in tallies), sum(map(is_at_the_bar, tallies))
        rows.append([text(name), number(len(tallies)), number(at_the_bar), *(c.show(total) for c in SHOWN)])
    return md.table(["set", "battles", "at the bar", *(column.title for column in SHOWN)], rows)


def counts(group: Population, pairings: Sequence[Pairing]) -> Iterator[str]:
    parts = [(pairing, part) for pairing in pairings for part in ("no_towers", "all")]
    totals = [group.total(*part) for part in parts]
    yield "### Counts (both pairings)"
    yield md.table(
        ["count", *(f"{pairing}, {part.replace('_', ' ')}" for pairing, part in parts)],
        (
            [f"`{name}`", *(number(total[name]) if name in total else "n/a" for total in totals)]
            for name in COUNT_NAMES
        ),
    )


def _differs(total: Counts) -> bool:
    return total["agree"] < total["unit_ticks"]


def _falls_short(total: Counts, page: Page) -> bool:
    return any(part < whole for part, whole in (column.fraction(total) for column in page.columns))


def cards(group: Population, pairing: Pairing, page: Page) -> Iterator[str]:
    """A page that shows only some leaves out the cards whose row would be perfect."""
    every = group.cards(pairing)
    shown = {card: total for card, total in every.items() if not page.most or _falls_short(total, page)}
    if not shown:
        return
    differing = len(shown) if page.most else sum(map(_differs, every.values()))
    yield f"### Cards (`{pairing}` pairing)"
    yield (
        f"Cards that differ {'in these columns' if page.most else 'anywhere'}: {differing:,} of {len(every):,}, towers "
        "included. The one with most unit-ticks not within 250 comes first. A card's row includes errors that other "
        "cards caused."
    )
    worst, heading = (1, "worst battle (misses)") if page.most else (WORST, "worst battles (misses)")
    yield page.table(
        ["card", *page.headings, heading],
        (
            [text(card), *page.cells(total), _worst(group, card, pairing, worst)]
            for card, total in shown.items()
        ),
    )


def _worst(group: Population, card: str, pairing: Pairing, most: int) -> str:
    each = ((battle.counts[pairing].cards, battle.name) for battle in group.battles)
    ranked = sorted((-misses(cards[card]), name) for cards, name in each if card in cards)
    return ", ".join(f"{text(name)} ({-lost:,})" for lost, name in ranked[:most] if lost)


def battles(group: Population, pairing: Pairing, page: Page) -> Iterator[str]:
    """The one with most misses first."""
    ranked = sorted(group.battles, key=lambda battle: -misses(battle.counts[pairing].no_towers))
    rows = [_battle_row(battle, pairing) for battle in ranked]
    headings = [name for name in rows[0] if not page.most or name not in FURTHER_COLUMNS]
    yield f"### Battles (`{pairing}` pairing, no towers)"
    yield page.table(headings, ([row[name] for name in headings] for row in rows))


def _battle_row(battle: Battle, pairing: Pairing) -> dict[str, str]:
    total, first, far = battle.counts[pairing].no_towers, battle.first_difference, battle.first_divergence
    coverage, guess = Coverage.of([battle], pairing), " (a guess)" if far and far.guess else ""
    return {
        "battle": text(battle.name),
        "status": "failed" if battle.failure else battle.status,
        "to tick": number(battle.until),
        "unit-ticks": number(total["unit_ticks"]),
        "exact": "n/a" if battle.noise else percent(total["exact"], total["unit_ticks"]),
        "≤250": WITHIN_250.show(total),
        "horizon": horizon_share(total),
        "covers": coverage.share,
        "scored on": coverage.extent,
        "first difference": f"{first.tick}: {text(blamed(first.culprit, first.card))}, {text(first.cause)}"
        if first
        else "none",
        "first divergence": f"{far.tick}: {text(far.cause)}{guess}" if far else "never",
        "onset": str(far.onset) if far else "",
        "diverges on": text(far.card) if far else "",
    }


def plays(group: Population, page: Page) -> Iterator[str]:
    rows = [
        [text(battle.name), number(play.tick), str(play.side), text(play.card), text(what)]
        for battle in group.battles
        for play in battle.plays
        if play.tick <= (battle.until or 0)
        for what in remarks(play)
    ]
    if rows:
        yield "### Plays refused, moved, settled or uncertain"
        if any(play.would_refuse or play.would_move for battle in group.battles for play in battle.plays):
            yield "A play that is laid as recorded costs no unit: it is a finding about the engine's placement rules."
        yield page.table(["battle", "tick", "side", "card", "what"], rows)
