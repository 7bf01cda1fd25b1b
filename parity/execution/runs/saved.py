"""A saved run: run.json, and for each scored battle its script, its pairs and any corrected rows."""

import contextlib
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import structs

from parity.execution.runs import pairs_file, rows_file
from parity.model.digests import compact_json, pretty_json
from parity.model.errors import ParityError, one_line, suggestion
from parity.model.outcome import NEEDS_FRAMES
from parity.model.results import FORMAT, PAIRINGS, Battle, OutcomeBattle, Run, share_counts
from parity.model.script import Script
from parity.scoring.score import Paired
from parity.storage import parquet
from parity.storage.bundle_file import SCRIPT
from parity.storage.files import check_output, write_atomic
from parity.storage.formats import check_format

RUN, REPORT, BATTLES = "run.json", "report.md", "battles"
# Every release wrote these. A run that lacks any other count is from before it, and reads n/a there.
REQUIRED_COUNTS = {"unit_ticks", "recorded", "engine_only", "exact", "within_250", "hp_exact", "agree"}


def battle_file(folder: Path, battle: Battle, name: str) -> Path:
    return folder / BATTLES / Path(battle.folder or "").name / name


@dataclass(frozen=True)
class SavedRun:
    folder: Path
    run: Run

    def battle(self, name: str) -> Battle:
        """A scored battle, by its name or by a beginning that no other name has."""
        battles, name = self.run.battles, self.run.duplicates.get(name, name)
        if any(battle.name == name for battle in self.run.outcome_battles):
            raise ParityError(f"{name}: {NEEDS_FRAMES}")
        found = [b for b in battles if b.name == name] or [b for b in battles if b.name.startswith(name)]
        if len(found) > 1:
            raise ParityError(f"{name!r} begins several battles' names: {found[0].name}, {found[1].name}")
        if not found:
            raise ParityError(f"the run has no battle {name!r}{suggestion(name, [b.name for b in battles])}")
        if not found[0].scored:
            raise ParityError(f"{found[0].name} is {found[0].status}: {found[0].reason}")
        return found[0]

    def path(self, battle: Battle, name: str) -> Path:
        return battle_file(self.folder, battle, name)

    def read(self, battle: Battle, name: str) -> bytes:
        path = self.path(battle, name)
        try:
            return path.read_bytes()
        except OSError as error:
            raise ParityError(f"cannot read {path}: {error.strerror}; run the battle again") from error

    def script(self, battle: Battle) -> Script:
        return parquet.decode_script(self.read(battle, SCRIPT))[0]

    def pairs(self, battle: Battle) -> Paired:
        return pairs_file.decode(self.read(battle, pairs_file.NAME))

    def corrected_rows(self, battle: Battle) -> bytes:
        """The file that `rows_file` reads."""
        if battle.local_error is None:
            why = (
                battle.not_corrected
                or "it was not diagnosed by this release, on an engine that can be corrected"
            )
            raise ParityError(f"{battle.name} has no corrected rows: {why}")
        return self.read(battle, rows_file.NAME)


class _Listed(msgspec.Struct):
    name: str
    folder: str | None = None
    outcome: msgspec.Raw = msgspec.Raw()


def _decode(parts: dict[str, msgspec.Raw], about: str | None) -> Run:
    """Nearly all of a large run is its battles' counts, which are read only where they are wanted."""
    battles = msgspec.json.decode(parts.get("battles", b"null"), type=list[msgspec.Raw])
    run = msgspec.json.decode(msgspec.json.encode(parts | {"battles": []}), type=Run)
    for text in battles:
        listed = msgspec.json.decode(text, type=_Listed)
        if listed.outcome:
            run.outcome_battles.append(msgspec.json.decode(text, type=OutcomeBattle))
        elif about is None or listed.name.startswith(about) or listed.name == run.duplicates.get(about):
            run.battles.append(msgspec.json.decode(text, type=Battle))
            share_counts(run.battles[-1])
        else:
            run.battles.append(Battle(name=listed.name, status="unplayed", folder=listed.folder))
    return run


def load(folder: Path, about: str | None = None) -> SavedRun:
    """With `about`, a battle that `SavedRun.battle` would not find by that name has only its name and folder."""
    folder = folder.parent if folder.name in (RUN, REPORT) else folder
    path = folder / RUN
    try:
        parts = msgspec.json.decode(path.read_bytes(), type=dict[str, msgspec.Raw])
        check_format(msgspec.json.decode(parts.get("format", b"null")), FORMAT, path)
        run = _decode(parts, about)
        for battle in run.scored():
            tallies = [battle.counts.get(pairing) for pairing in PAIRINGS]
            if not all(
                t and all(c.keys() >= REQUIRED_COUNTS for c in (t.all, t.no_towers, *t.cards.values()))
                for t in tallies
            ):
                raise ValueError(f"{battle.name} lacks counts")
        return SavedRun(folder, run)
    except OSError as error:
        raise ParityError(f"{folder} is not a saved run: {RUN}: {error.strerror}") from error
    except ValueError as error:
        raise ParityError(f"{path} is damaged: {one_line(error)}") from error


def refuse_failures(run: Run, consequence: str) -> None:
    """A run from before failures were scored lists one as a battle that the engine left unplayed."""
    for battle in run.battles:
        failure = battle.failure or battle.correction_failure
        if failure or battle.limit == "engine":
            reason = failure.reason if failure else battle.reason
            raise ParityError(f"{consequence}, since {battle.name} failed: {reason}")
    for other in run.outcome_battles:
        if other.failure:
            raise ParityError(f"{consequence}, since {other.name} failed: {other.failure.reason}")


def check_destination(folder: Path) -> None:
    """A run may replace an earlier run, and nothing else."""
    if folder.is_file():
        raise ParityError(f"{folder} is a file; a run is saved as a folder")
    for name, marker in ((RUN, b'"parity-run-'), (REPORT, b"# Parity report")):
        check_output(
            folder / name, marker, f"{folder} holds a {name} that is not a run's; choose another folder"
        )


def save_battle(folder: Path, name: str, script: bytes, pairs: bytes) -> None:
    write_atomic(folder / BATTLES / name / SCRIPT, script)
    write_atomic(folder / BATTLES / name / pairs_file.NAME, pairs)


def _in_pieces(run: Run) -> Iterator[bytes]:
    """The bytes of `pretty_json`, a battle at a time. One with an outcome alone takes a single line."""
    before, opening, after = pretty_json(structs.replace(run.as_json(), battles=[])).partition(
        b'\n "battles": ['
    )
    yield before + opening
    for k, battle in enumerate(run.every_battle()):
        text = pretty_json(battle)[:-1] if isinstance(battle, Battle) else compact_json(battle)
        yield ((b",\n" if k else b"\n") + text).replace(b"\n", b"\n  ")
    yield b"\n " + after if run.every_battle() else after


def _folders_listed(path: Path) -> set[str]:
    """By a run.json, which is read a piece at a time, as the run that replaces it is in memory."""
    found: set[bytes] = set()
    with contextlib.suppress(OSError), path.open("rb") as file:
        while piece := file.read(2**20) + file.readline():
            found.update(re.findall(rb'"folder": ?"([^"]+)"', piece))
    return {name.decode(errors="replace") for name in found}


def save(folder: Path, run: Run) -> SavedRun:
    """Battles lie under content keys and run.json is replaced last, so the folder always holds one whole run."""
    stale = {path.name for path in (folder / BATTLES).glob("*")} - {battle.folder for battle in run.battles}
    if stale:
        stale &= _folders_listed(folder / RUN)
    write_atomic(folder / RUN, _in_pieces(run))
    for name in stale:
        shutil.rmtree(folder / BATTLES / name, ignore_errors=True)
    return SavedRun(folder, run)
