"""What the terminal and the report say of the battles with an outcome alone, as plain text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from parity.model.errors import one_line
from parity.model.outcome import TOWERS, CardRank, Outcome, OutcomeFigures, OutcomeTotals
from parity.model.results import OutcomeBattle
from parity.model.wording import count_of
from parity.reports.notes import said_once
from parity.scoring.card_ranking import CONFIDENCE
from parity.scoring.columns import percent

FIGURES = ("winner", "crowns", "exact", "end error", "hp error", "plays refused")
HEADINGS = ("outcomes", "battles", *FIGURES, "covers")
CARD_HEADINGS = ("card", "wrong with it", "without it", "difference")
TERMS = (
    "`winner` and `crowns` are the shares of battles with the recorded ones, and `exact` of those right in "
    "all that is recorded. The errors are means: in ticks, and in hp for each tower. A refused play is a real one that "
    "the engine would not take. The constant guess is the best single answer for all of a row's battles."
)
BELOW_ALL = "Unknown seeds and forms keep even a right engine well under 100% on real outcomes."


def _mean(total: int, count: int) -> str:
    """Rounded up, so that 0.0 means none."""
    return f"{-(-10 * total // count) / 10:,.1f}" if count else "n/a"


def cells(figures: OutcomeFigures) -> list[str]:
    shares = (figures.winner, figures.crowns, figures.exact)
    refused, plays = figures.refused
    return [
        *(percent(*share) for share in shares),
        _mean(*figures.end_error),
        _mean(*figures.hp_error),
        f"{refused:,} of {plays:,}" if plays else "n/a",
    ]


def rows(totals: Sequence[OutcomeTotals]) -> Iterator[list[str]]:
    for row in totals:
        yield [
            row.name,
            f"{row.battles:,}",
            *cells(row.engine),
            percent(row.battles, row.battles + row.unplayed),
        ]
        if row.battles > 1:  # of one battle, the best guess is its outcome
            yield ["A constant guess of those", "", *cells(row.guess), ""]


def extent(row: OutcomeTotals) -> str:
    known = row.engine
    return (
        f"Of {count_of(row.battles, 'scored battle')}, {known.crowns[1]:,} give their crowns and "
        f"{known.end_error[1]:,} their end, with the hp of {count_of(known.hp_error[1], 'tower')}."
    )


def card_cells(rank: CardRank) -> list[str]:
    low, high = (f"{100 * bound:+.1f}" for bound in rank.interval)
    return [
        one_line(rank.card, 60) + (" (forms not recorded)" if rank.form_unknown else ""),
        f"{percent(rank.wrong, rank.battles)} of {rank.battles:,}",
        f"{percent(rank.others_wrong, rank.others)} of {rank.others:,}",
        f"{low} to {high}",
    ]


def ranking(row: OutcomeTotals) -> str:
    """What goes before the table of a row's cards. Empty where no battle goes wrong, or there is no rest."""
    if not row.cards:
        return ""
    count = sum(rank.stands_out for rank in row.cards)
    said = (
        f"{row.name}: the battles of {count_of(count, 'card') if count else 'no card'} go wrong more often than the "
        f"rest, with {CONFIDENCE:.0%} confidence for all {len(row.cards)} cards together. "
        f"A battle goes wrong if {row.wrong_means}."
    )
    if row.by_chance:
        said += f" That leaves out {count_of(row.by_chance, 'battle')} with random draws and no seed."
    return said


def refusals(battles: Sequence[OutcomeBattle]) -> list[list[str]]:
    """For each reason, the commonest first: how many plays, and the first of them."""
    counts, first = Counter[str](), dict[str, str]()
    for battle in battles:
        for play in battle.refused:
            counts[play.reason] += 1
            first.setdefault(
                play.reason, f"side {play.side}'s {play.card} on tick {play.tick} of {battle.name}"
            )
    return [
        [one_line(f"{reason}, such as {first[reason]}"), f"{count:,}"]
        for reason, count in counts.most_common()
    ]


def shortfalls(battles: Sequence[OutcomeBattle]) -> list[str]:
    """Why battles are not scored, how the engine failed and what is to be noted, each once."""
    notes = [(b.name, f"{b.status}: {one_line(b.reason)}") for b in battles if not b.scored]
    notes += [(b.name, f"FAILED: {one_line(b.failure.reason)}") for b in battles if b.failure]
    return said_once(notes + [(b.name, one_line(note)) for b in battles for note in b.notes])


def both_outcomes(battle: OutcomeBattle) -> str:
    both = battle.outcome
    return f"Recorded: {in_words(both.recorded, both.recorded)}. The engine: {in_words(both.engine, both.recorded)}."


def in_words(outcome: Outcome, recorded: Outcome) -> str:
    """Of the towers, only those that are recorded."""
    hp = [
        f"{'n/a' if left is None else format(left, ',')} at ({x}, {y})"
        for (x, y), left, stated in zip(TOWERS, outcome.tower_hp, recorded.tower_hp, strict=True)
        if stated is not None
    ]
    parts = [
        outcome.crowns and "crowns {}-{}".format(*outcome.crowns),
        outcome.end is not None and f"ended on tick {outcome.end}",
        outcome.tick is not None and f"not ended by tick {outcome.tick}",
        hp and f"hp {', '.join(hp)}",
    ]
    return "; ".join(str(part) for part in parts if part) or "nothing"
