"""A saved run: run.json, and for each scored battle its script, its pairs and any corrected rows."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, json, structs

from parity.execution.runs import pairs_file, rows_file
from parity.model.digests import compact_json
from parity.model.errors import ParityError, one_line, suggestion
from parity.model.outcome import NEEDS_FRAMES
from parity.model.results import FORMAT, PAIRINGS, Battle, OutcomeBattle, Run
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


def with_rows(battle: Battle | OutcomeBattle) -> Battle:
    if isinstance(battle, OutcomeBattle):
        raise ParityError(f"{battle.name}: {NEEDS_FRAMES}")
    return battle


@dataclass(frozen=True)
class SavedRun:
    folder: Path
    run: Run

    def battle(self, name: str) -> Battle:
        return with_rows(self.any_battle(name))

    def any_battle(self, name: str) -> Battle | OutcomeBattle:
        """A scored battle, by its name or by a beginning that no other name has."""
        battles, name = self.run.every_battle(), self.run.duplicates.get(name, name)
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


class _Listed(Struct):
    """A battle of either kind. Only one without frames has an `outcome`."""

    folder: str | None = None
    outcome: Raw = Raw()


class _Outline(Struct):
    """What a run.json of any release has."""

    format: Any = None
    battles: list[Raw] = []


class _Stored(Run, kw_only=True):
    battles: list[Raw]  # type: ignore[assignment]


def _decode(text: bytes, path: Path) -> Run:
    check_format(json.decode(text, type=_Outline).format, FORMAT, path)
    fields = structs.asdict(json.decode(text, type=_Stored))
    battles = fields.pop("battles")
    run = Run(**fields, battles=[])
    for battle in battles:
        if json.decode(battle, type=_Listed).outcome:
            run.outcome_battles.append(json.decode(battle, type=OutcomeBattle))
        else:
            run.battles.append(json.decode(battle, type=Battle))
    if lacking := [battle.name for battle in run.scored() if not _has_counts(battle)]:
        raise ValueError(f"{lacking[0]} lacks counts")
    return run


def _has_counts(battle: Battle) -> bool:
    if not all(pairing in battle.counts for pairing in PAIRINGS):
        return False
    tallies = battle.counts.values()
    return all(c.keys() >= REQUIRED_COUNTS for t in tallies for c in (t.all, t.no_towers, *t.cards.values()))


def load(folder: Path) -> SavedRun:
    folder = folder.parent if folder.name in (RUN, REPORT) else folder
    path = folder / RUN
    try:
        return SavedRun(folder, _decode(path.read_bytes(), path))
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


def _folders_listed(path: Path) -> set[str | None]:
    """By an earlier run.json; none if it cannot be read."""
    try:
        battles = json.decode(path.read_bytes(), type=_Outline).battles
        return {json.decode(battle, type=_Listed).folder for battle in battles}
    except (OSError, ValueError):
        return set()


def save(folder: Path, run: Run) -> SavedRun:
    """Battles lie under content keys and run.json is replaced last, so the folder always holds one whole run."""
    stale = {path.name for path in (folder / BATTLES).glob("*")} - {battle.folder for battle in run.battles}
    if stale:
        stale &= _folders_listed(folder / RUN)
    # Indented, it would take twice the disk, and 0.07 MB more memory for each battle.
    write_atomic(folder / RUN, compact_json(run.as_json()))
    for name in stale:
        shutil.rmtree(folder / BATTLES / name, ignore_errors=True)
    return SavedRun(folder, run)
