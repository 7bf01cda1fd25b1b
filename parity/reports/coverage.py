"""How much of what was recorded a figure stands on. Every headline is shown beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

from parity.model import game
from parity.model.results import Battle, Pairing, Run, add_counts
from parity.model.row_columns import OPTIONAL_SCORED
from parity.model.wording import count_of
from parity.scoring.columns import percent


def battles_scored(run: Run) -> str:
    battles = run.every_battle()
    said = f"{sum(battle.scored for battle in battles):,} of {count_of(len(battles), 'battle')} scored"
    if prefixes := sum(battle.status == "prefix" for battle in run.battles):
        said += f", {prefixes:,} only in part"
    failed = sum(bool(battle.failure) for battle in battles)
    return f"{said}, {failed:,} FAILED" if failed else said


def open_plays(battles: Sequence[Battle]) -> str:
    """How many plays that the recording left open were settled; empty if there were none."""
    plays = [play for b in battles for play in b.plays if b.until is not None and play.tick <= b.until]
    settled = [play.settled for play in plays if play.settled is not None]
    changed, left = sum(map(bool, settled)), sum(bool(p.uncertain) and p.settled is None for p in plays)
    if not settled and not left:
        return ""
    return (
        f"Plays that the recording leaves open: {changed:,} settled on another value, "
        f"{len(settled) - changed:,} on the default, {left:,} still uncertain."
    )


@dataclass(frozen=True)
class Coverage:
    """In recorded unit-ticks, without towers."""

    recorded: int  # in these battles, played or not
    covered: int  # those that the engine played: not past a prefix's end, nor past a failure
    paired: int  # those on which it has the unit too, which is all that the walk columns see
    unobserved: int  # the engine's own that are not scored, since the recorder may have lost the unit
    withheld: dict[str, int]  # by column, those in battles where the engine gives none of it
    frames: int
    span: int  # the ticks over which those frames lie
    cards: int
    ticks: tuple[int, int]  # played, and recorded

    @classmethod
    def of(cls, battles: Sequence[Battle], pairing: Pairing) -> "Coverage":
        tallies = [battle.counts[pairing] for battle in battles if battle.scored]
        total = add_counts(tally.no_towers for tally in tallies)
        scored = total.get("recorded", 0)
        cards = {card for tally in tallies for card, counts in tally.cards.items() if counts["recorded"]}
        return cls(
            recorded=scored + sum(battle.unit_ticks_unplayed for battle in battles),
            covered=scored - sum(battle.unit_ticks_failed for battle in battles),
            paired=total.get("both_alive", 0),
            unobserved=sum(tally.unobserved for tally in tallies),
            withheld={name: n for name, s in OPTIONAL_SCORED.items() if (n := total.get(s.withheld, 0))},
            frames=sum(battle.frames for battle in battles),
            span=sum(battle.until or 0 for battle in battles),
            cards=len(cards - set(game.TOWER_CARDS)),
            ticks=(
                sum(max(battle.reached or 0, 0) for battle in battles),
                sum((battle.until or 0) + battle.ticks_unplayed for battle in battles),
            ),
        )

    @property
    def towers_alone(self) -> bool:
        return not self.recorded

    @property
    def fraction(self) -> tuple[int, int]:
        """Of towers alone, in ticks. What is excused is not covered, so no allowance hides a unit for free."""
        return self.ticks if self.towers_alone else (self.covered, self.recorded + self.unobserved)

    @property
    def share(self) -> str:
        return percent(*self.fraction)

    @property
    def extent(self) -> str:
        what = "towers alone" if self.towers_alone else count_of(self.cards, "card")
        return f"{count_of(self.frames, 'frame')} of {what}"

    def __str__(self) -> str:
        part, whole = self.fraction
        unit = "unit-tick" if self.unobserved else "recorded unit-tick"
        unit = "recorded tick" if self.towers_alone else unit
        clauses = [f"covers {part:,} of {count_of(whole, unit)} ({self.share})"]
        if self.frames:
            clauses[0] += f", scored on {self.extent} over {count_of(self.span, 'tick')}"
        if self.paired < self.covered:
            clauses.append(f"the engine has the unit on {self.paired:,}")
        if self.unobserved:
            clauses.append(
                f"{self.unobserved:,} are the engine's and are not scored, where the recorder may have lost a unit"
            )
        clauses += [f"it gives no {name} on {count:,}" for name, count in self.withheld.items()]
        return "; ".join(clauses)
