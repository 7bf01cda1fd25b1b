"""A baseline: one diffable line for each battle."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from parity.comparison import stretch_code
from parity.comparison.outcomes import OutcomeLine
from parity.comparison.ranking import measured_error
from parity.comparison.shortfalls import Stretch, shortfalls
from parity.execution.runs import pairs_file
from parity.execution.runs.saved import SavedRun, refuse_failures
from parity.execution.settling.settled import settled_values
from parity.model import game
from parity.model.digests import digest
from parity.model.errors import ParityError, one_line
from parity.model.findings import EXCUSES, LocalError, Mistake
from parity.model.privacy import shareable
from parity.model.results import Battle, Counts, Pairing, Run
from parity.model.row_columns import FIRST_SCORED, SCORED
from parity.model.script import Origin, Settings, Tick
from parity.scoring.horizon import Horizon
from parity.scoring.metrics import Verdicts, card_counts, judge
from parity.scoring.outcomes import misses_of
from parity.scoring.pairing import Pairs
from parity.storage.cache import Cache
from parity.storage.files import check_output, write_atomic
from parity.storage.formats import check_format
from parity.storage.workspace import Workspace

FORMAT = "parity-baseline-1"
FIGURES = ("exact", "within_250", "hp_exact", "engine_only", "agree")
Figures = tuple[int, int, int, int, int]


class Header(Struct):
    format: str
    pairing: Pairing = "tick"
    columns: tuple[str, ...] = FIGURES
    settings: Settings | None = None  # the user's; None where the file does not say
    scored: tuple[str, ...] = FIRST_SCORED  # the columns that its writer scored, where a battle had them


class Line(Struct, omit_defaults=True, kw_only=True):
    """One battle. `horizon`, `local_error` and `unobserved` are None where the file does not say."""

    name: str
    origin: Origin
    client: str | None
    source: str = ""  # its recording, where that lies in the project's folder
    digest: str
    script: str
    until: Tick
    horizon: int | None = None  # its ticks
    due: int | None = None  # the horizon's, where that is later
    diverges: int | None
    local_error: LocalError | None = None  # None too where the engine cannot be corrected
    faults: list[str] = []  # each culprit of its mistakes, with the cause
    forfeits: int = 0
    recorded: int  # unit-ticks without towers
    unobserved: int | None = None  # the engine's that are excused
    noise: int = 0
    cards: dict[str, Figures]
    # By count, the wrong stretches of each of `cards`, with commas between. Empty in a line of totals alone.
    shortfalls: dict[str, str] = {}
    settled: dict[str, str] = {}  # by play, the value that was taken where the recording leaves one open

    def free_replay(self) -> "Line":
        """Without what only a corrected replay tells."""
        return structs.replace(self, local_error=None, faults=[])

    def wrong(self) -> dict[str, dict[str, list[Stretch]]]:
        """By count and card."""
        return {
            count: {
                card: stretch_code.decode(text, self.until)
                for card, text in zip(sorted(self.cards), texts.split(",") if self.cards else [], strict=True)
                if text
            }
            for count, texts in self.shortfalls.items()
        }

    def total(self, column: str, towers: bool = True) -> int:
        at = FIGURES.index(column)
        return sum(
            figures[at] for card, figures in self.cards.items() if towers or card not in game.TOWER_CARDS
        )


class Baseline(Struct, omit_defaults=True):
    pairing: Pairing
    lines: list[Line]
    settings: Settings | None = None
    scored: tuple[str, ...] = FIRST_SCORED
    outcomes: list[OutcomeLine] = []


def _figures(counts: Counts) -> Figures:
    return counts["exact"], counts["within_250"], counts["hp_exact"], counts["engine_only"], counts["agree"]


def engines_mistakes(battle: Battle) -> list[Mistake]:
    """The mistakes of its corrected replay, but for those that are the recording's doing."""
    mistakes = battle.mistakes if battle.local_error else None
    return [mistake for mistake in mistakes or () if mistake.cause not in EXCUSES]


def fault_name(card: str, mistake: Mistake) -> str:
    return f"{card} {mistake.cause}"


def verdicts_of(pairs: Pairs, battle: Battle, scored: Collection[str] = SCORED) -> Verdicts:
    return judge(replace(pairs, truth=pairs.truth.without(set(SCORED) - set(scored))), battle.engine_end)


def _in_project(source: str) -> str:
    return "" if Path(source).is_absolute() else source.replace("\\", "/")


def line_of(battle: Battle, pairing: Pairing, verdicts: Verdicts | None = None) -> Line:
    tally, wrong = battle.counts[pairing], shortfalls(verdicts) if verdicts else {}
    cards = card_counts(verdicts) if verdicts else tally.cards
    horizon, until = Horizon.of(tally.all), battle.until or 0
    return Line(
        name=battle.name,
        origin=battle.origin,
        client=battle.client,
        source=_in_project(battle.source),
        digest=battle.recording_digest or "",
        script=battle.script_digest or "",
        until=until,
        horizon=horizon.ticks if horizon else None,
        due=horizon.due if horizon and horizon.due != horizon.ticks else None,
        diverges=battle.first_divergence.tick if battle.first_divergence else None,
        local_error=measured_error(battle),
        faults=sorted({fault_name(mistake.card, mistake) for mistake in engines_mistakes(battle)}),
        forfeits=battle.forfeits or 0,
        recorded=tally.no_towers["recorded"],
        unobserved=tally.unobserved,
        noise=battle.noise,
        cards={card: _figures(counts) for card, counts in sorted(cards.items())},
        settled=settled_values(battle.plays),
        shortfalls={
            count: ",".join(stretch_code.encode(own.get(card, []), until) for card in sorted(cards))
            for count, own in wrong.items()
        },
    )


def saved_line(saved: SavedRun, battle: Battle, scored: Collection[str], cache: Cache | None) -> Line:
    """In the `scored` columns. It is cached, since most battles stay the same from one check to the next."""
    pairing = saved.run.pairing

    def make() -> Line:
        return line_of(battle, pairing, verdicts_of(getattr(saved.pairs(battle), pairing), battle, scored))

    pairs = digest(saved.read(battle, pairs_file.NAME))
    key = Cache.key("line", pairs, structs.replace(battle, settings={}), pairing, sorted(scored))
    return cache.remember(key, Line, make) if cache else make()


def totals_of(run: Run) -> Baseline:
    battles = sorted(run.scored(), key=lambda battle: battle.name)
    return Baseline(run.pairing, [line_of(battle, run.pairing) for battle in battles])


def encode(saved: SavedRun, cache: Cache | None = None, others: Baseline | None = None) -> bytes:
    """The header says only what holds of the `others` too."""
    run = saved.run
    header = Header(FORMAT, run.pairing, settings=shareable(run.signature.overrides), scored=SCORED)
    if others:
        header.scored = others.scored
        if others.settings != header.settings:
            header.settings = None
    lines = [saved_line(saved, battle, header.scored, cache) for battle in run.scored()]
    lines += others.lines if others else []
    outcomes = [
        OutcomeLine(
            name=b.name, source=_in_project(b.source), digest=b.recording_digest or "", misses=misses_of(b)
        )
        for b in run.outcome_battles
        if b.scored
    ]
    outcomes += others.outcomes if others else []
    by_name = attrgetter("name")
    return msgspec.json.Encoder().encode_lines(
        [header, *sorted(lines, key=by_name), *sorted(outcomes, key=by_name)]
    )


def read(path: Path) -> Baseline:
    number = 0
    try:
        numbered = enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1)
        rows = [(n, row) for n, row in numbered if row.strip()]
        number, text = rows[0] if rows else (1, "")
        header = msgspec.json.decode(text, type=Header)
        check_format(header.format, FORMAT, path)
        lines, outcomes = [], []
        for number, text in rows[1:]:  # noqa: B007 - an error names the line
            if '"misses":' in text:
                outcomes.append(msgspec.json.decode(text, type=OutcomeLine))
                continue
            lines.append(msgspec.json.decode(text, type=Line))
            lines[-1].wrong()  # so that damage is found here, where the error can name its line
    except OSError as error:
        raise ParityError(
            f"cannot read the baseline {path}: {error.strerror}; `parity check --update` writes it"
        ) from error
    except ValueError as error:
        raise ParityError(f"{path}, line {number}, is not a baseline's: {one_line(error)}") from error
    if not lines and not outcomes:
        raise ParityError(
            f"{path} holds no battle, so there is nothing to check; `parity check --update` writes it"
        )
    if set(header.scored) != set(SCORED):  # its local errors are of other columns
        lines = [line.free_replay() for line in lines]
    return Baseline(header.pairing, lines, header.settings, header.scored, outcomes)


def read_to_update(path: Path) -> Baseline:
    try:
        return read(path)
    except ParityError as error:
        raise ParityError(
            f"the other battles cannot be kept, so delete the baseline first: {error}"
        ) from error


def others_than(held: Baseline, run: Run, workspace: Workspace, paths: Sequence[Path]) -> Baseline | None:
    """What is left of a baseline without the battles of a run of some paths, and those that are gone from there."""
    folders = [path.resolve() for path in paths]
    digests = {battle.recording_digest for battle in run.every_battle()}
    names = {battle.name for battle in run.every_battle()} | run.duplicates.keys()

    def is_replaced(line: Line | OutcomeLine) -> bool:
        if line.digest in digests:
            return True
        if not line.source:
            return line.name in names
        return any((workspace.root / line.source).resolve().is_relative_to(folder) for folder in folders)

    lines = [line for line in held.lines if not is_replaced(line)]
    if lines and held.pairing != run.pairing:
        raise ParityError(
            f"the baseline holds other battles, such as {lines[0].name}, under the {held.pairing} pairing; "
            f"give --pairing {held.pairing}, or update them all"
        )
    outcomes = [line for line in held.outcomes if not is_replaced(line)]
    return structs.replace(held, lines=lines, outcomes=outcomes) if lines or outcomes else None


def check_destination(path: Path) -> None:
    check_output(path, b"parity-baseline-", f"{path} is not a baseline, and is not replaced")


def save(path: Path, saved: SavedRun, cache: Cache, others: Baseline | None = None) -> None:
    """Refuses a run in which a battle is unreadable, or the engine failed on one."""
    run = saved.run
    refuse_failures(run, "the baseline is not written")
    unreadable = [battle for battle in run.every_battle() if battle.status == "invalid"]
    if unreadable or run.scores_nothing():
        first = (unreadable or run.every_battle())[0]
        raise ParityError(
            f"the baseline is not written, since {first.name} is {first.status}: {first.reason}"
        )
    write_atomic(path, encode(saved, cache, others))
