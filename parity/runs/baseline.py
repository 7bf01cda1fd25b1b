"""A baseline: one diffable line for each battle, and the check of a run against it."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from parity.model import game
from parity.model.errors import ParityError, one_line
from parity.model.files import check_format
from parity.model.results import Battle, Counts, Pairing, Run
from parity.model.script import Origin
from parity.runs.saved import SavedRun
from parity.scoring.metrics import first_ticks, judge

FORMAT = "parity-baseline-1"
# What is held, and the sign of a change for the better.
HELD = {"exact": 1, "within_250": 1, "hp_exact": 1, "engine_only": -1, "agree": 1}
WORDS = {
    "exact": "exact",
    "within_250": "within-250",
    "hp_exact": "hp-exact",
    "engine_only": "extra",
    "agree": "agreeing",
}
Figures = tuple[int, int, int, int, int]
NOTHING: Figures = (0, 0, 0, 0, 0)


class Header(Struct):
    format: str
    pairing: Pairing = "tick"
    columns: tuple[str, ...] = tuple(HELD)


class Line(Struct):
    name: str
    origin: Origin
    client: str | None
    digest: str
    script: str
    until: int
    diverges: int | None
    recorded: int  # unit-ticks without towers
    cards: dict[str, Figures]

    def total(self, column: str, towers: bool = True) -> int:
        at = list(HELD).index(column)
        return sum(
            figures[at] for card, figures in self.cards.items() if towers or card not in game.TOWER_CARDS
        )


class Baseline(Struct):
    pairing: Pairing
    lines: list[Line]


class Finding(Struct):
    battle: str
    card: str | None
    tick: int | None
    what: str


class Check(Struct):
    passed: bool
    battles: int
    losses: list[Finding]
    gains: list[Finding]
    offset: list[Finding]  # cards that lose in a battle that does not
    unreadable: list[Finding]


def _figures(counts: Counts) -> Figures:
    return counts["exact"], counts["within_250"], counts["hp_exact"], counts["engine_only"], counts["agree"]


def _line(battle: Battle, pairing: Pairing) -> Line:
    tally = battle.counts[pairing]
    return Line(
        name=battle.name,
        origin=battle.origin,
        client=battle.client,
        digest=battle.recording_digest or "",
        script=battle.script_digest or "",
        until=battle.until or 0,
        diverges=battle.first_divergence.tick if battle.first_divergence else None,
        recorded=tally.no_towers["recorded"],
        cards={card: _figures(counts) for card, counts in sorted(tally.cards.items())},
    )


def baseline_of(run: Run) -> Baseline:
    return Baseline(
        run.pairing,
        sorted((_line(battle, run.pairing) for battle in run.scored()), key=lambda line: line.name),
    )


def encode(baseline: Baseline) -> bytes:
    return msgspec.json.Encoder().encode_lines([Header(FORMAT, baseline.pairing), *baseline.lines])


def read(path: Path) -> Baseline:
    number = 0
    try:
        rows = [
            (n, row)
            for n, row in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1)
            if row.strip()
        ]
        number, text = rows[0] if rows else (1, "")
        header = msgspec.json.decode(text, type=Header)
        check_format(header.format, FORMAT, path)
        lines = []
        for number, text in rows[1:]:  # noqa: B007 - an error names the line
            lines.append(msgspec.json.decode(text, type=Line))
    except OSError as error:
        raise ParityError(
            f"cannot read the baseline {path}: {error.strerror}; `parity check --update` writes it"
        ) from error
    except ValueError as error:
        raise ParityError(f"{path}, line {number}, is not a baseline's: {one_line(error)}") from error
    if not lines:
        raise ParityError(
            f"{path} holds no battle, so there is nothing to check; `parity check --update` writes it"
        )
    return Baseline(header.pairing, lines)


def _changes(
    old: Line, new: Line, battle: Battle, run: SavedRun, pairing: Pairing
) -> Iterator[tuple[bool, Finding]]:
    """Each change in one battle, and whether it is a gain."""
    note = "; its script has changed" if old.script != new.script else ""
    for at, (column, sign) in enumerate(HELD.items()):
        change = new.total(column) - old.total(column)
        if not change:
            continue
        by_card = {
            c: new.cards.get(c, NOTHING)[at] - old.cards.get(c, NOTHING)[at]
            for c in sorted(old.cards | new.cards)
        }
        card = max(by_card, key=lambda card: by_card[card] * change)
        gain, tick = change * sign > 0, None
        if not gain:
            verdicts = judge(getattr(run.pairs(battle), pairing), battle.engine_end)
            first = battle.first_difference
            tick = first_ticks(verdicts, column).get(card, first.tick if first else None)
        amount = f"{'gains' if change > 0 else 'loses'} {abs(change):,} {WORDS[column]} unit-ticks"
        what = f"{amount} in all, and this card {abs(by_card[card]):,}"
        yield gain, Finding(battle.name, card, tick, what + note)
    if old.diverges != new.diverges:
        later = new.diverges is None or (old.diverges is not None and new.diverges > old.diverges)
        was = "never diverged" if old.diverges is None else f"diverged on tick {old.diverges}"
        what = "no longer diverges" if new.diverges is None else f"diverges {'later' if later else 'earlier'}"
        card_now = battle.first_divergence.card if battle.first_divergence else None
        yield later, Finding(battle.name, card_now, new.diverges, f"{what}; it {was}{note}")


def _offset(old: Line, new: Line) -> Iterator[Finding]:
    at = list(HELD).index("within_250")
    for card, figures in old.cards.items() if new.total("within_250") >= old.total("within_250") else ():
        if (lost := figures[at] - new.cards.get(card, NOTHING)[at]) > 0:
            yield Finding(
                new.name, card, None, f"loses {lost:,} within-250 unit-ticks, which other cards make up"
            )


def check(baseline: Baseline, run: SavedRun, strict: bool) -> Check:
    """The run must have been scored no further than the baseline's ticks."""
    now = {battle.recording_digest: battle for battle in run.run.battles if battle.recording_digest}
    named = {battle.name: battle for battle in run.run.battles}
    offset: list[Finding] = []
    losses: list[Finding] = []
    gains: list[Finding] = []
    for old in baseline.lines:
        battle = now.pop(old.digest, None)
        if battle is None or battle.until is None or battle.until < old.until:
            twin = battle or named.get(old.name)
            why = (twin.reason or "its recording has changed") if twin else "its recording is gone"
            tick = battle.until + 1 if battle and battle.until is not None else None
            card = next((play.card for play in battle.plays if play.tick == tick), None) if battle else None
            losses.append(Finding(old.name, card, tick, f"is no longer played to tick {old.until}: {why}"))
            continue
        new = _line(battle, baseline.pairing)
        offset += _offset(old, new)
        for gain, finding in _changes(old, new, battle, run, baseline.pairing):
            (gains if gain else losses).append(finding)
        if battle.limit == "option":
            gains.append(Finding(battle.name, None, None, f"plays further: {battle.reason}"))
    gains += [
        Finding(battle.name, None, None, "is not in the baseline") for battle in now.values() if battle.scored
    ]
    unreadable = [
        Finding(b.name, None, None, b.reason or "") for b in run.run.battles if b.status == "invalid"
    ]
    return Check(
        not losses and not unreadable and not (strict and gains),
        len(baseline.lines),
        losses,
        gains,
        offset,
        unreadable,
    )
