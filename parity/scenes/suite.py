"""Records the suite on the reference. A scene that is there already stays, so interrupted work resumes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.jobs.pool import Lost
from parity.model import game
from parity.model.cards import CardTable
from parity.model.errors import EngineError, ParityError, one_line
from parity.model.recording import Provenance
from parity.recordings import tables
from parity.scenes import ledger_file
from parity.scenes.standard import ALONE, LEDGER, SuiteScene, standard_scenes
from parity.synthetic import scripted
from parity.synthetic.recorder import save_recording

BATCH = 40  # scenes in a job; one alone takes less time than sending the card table
Files = dict[str, bytes]


class Suite(Struct):
    folder: str
    reference: str
    scenes: int
    of_the_ledger: int  # among them
    left_out: dict[str, str]  # those that the reference cannot play, each with why


@dataclass(frozen=True)
class _Job:
    engine: RequiredEngine
    cards: CardTable
    entries: Sequence[SuiteScene]


def _record(job: _Job) -> list[Files | str]:
    """Each scene's files, or why it has none."""
    engine, results = engine_for(job.engine), list[Files | str]()
    for entry in job.entries:
        result: Files | str = ""
        for sketch in entry.sketches:
            script = scripted.to_record(sketch.script, engine, job.cards)
            try:
                played = scripted.play_whole(engine, script, {}, sketch.ticks)
            except (scripted.Unplayable, EngineError) as error:
                result = result or one_line(error)
                continue
            result = scripted.as_tables(entry.cell.name, script, played, job.cards)
            break
        results.append(result)
    return results


def _is_recorded(harness: Harness, cards: CardTable, entry: SuiteScene, folder: Path) -> bool:
    path = folder / entry.cell.name / "plays.csv"
    if not path.exists():
        return False
    saved, _ = tables.read_plays(path)
    scripts = [scripted.to_record(sketch.script, harness.engine, cards) for sketch in entry.sketches]
    return any((script.made_by, script.digest()) == (saved.made_by, saved.digest()) for script in scripts)


def record_suite(harness: Harness, only: Sequence[str], folder: Path) -> Suite:
    """The harness's engine is the reference. `only` names the cards or tower troops to keep to, if any."""
    cards, loadable = harness.setup.cards(Provenance()), set(harness.engine.census({}).loadable)
    of_ledger = ledger_file.entries(ledger_file.read(ledger_file.in_use(harness.workspace.root)))
    entries = standard_scenes(cards, loadable) + of_ledger
    if only:
        names = {text if text in cards.tower_troops else cards.named(text) for text in only}
        entries = [entry for entry in entries if _is_about(entry, names)]
    left_out, due = dict[str, str](), list[SuiteScene]()
    for entry in entries:
        if lacking := {play.card for play in entry.sketches[0].script.plays} - loadable:
            left_out[entry.cell.name] = f"it cannot load {one_line(min(lacking), 60)}"
        elif not _is_recorded(harness, cards, entry, folder):
            due.append(entry)
    batches = [due[start : start + BATCH] for start in range(0, len(due), BATCH)]
    jobs = ((k, _Job(harness.required_engine, cards, batch)) for k, batch in enumerate(batches))
    for k, results in harness.progress(
        harness.executor().map(_record, jobs), len(batches), "Recording scenes"
    ):
        if isinstance(results, Lost):
            raise ParityError(
                f"the scenes from {batches[k][0].cell.name} on could not be recorded: {results.reason}"
            )
        for entry, result in zip(batches[k], results, strict=True):
            if isinstance(result, str):
                left_out[entry.cell.name] = result
            else:
                save_recording(
                    result, folder, "delete the earlier suite, or choose another folder with --out"
                )
    kept = [entry for entry in entries if entry.cell.name not in left_out]
    of_the_ledger = sum(entry.cell.situation == LEDGER for entry in kept)
    shown = harness.workspace.shown(folder)
    return Suite(
        shown, str(harness.engine.identity), len(kept), of_the_ledger, dict(sorted(left_out.items()))
    )


def _is_about(entry: SuiteScene, names: set[str]) -> bool:
    """The scene with no play always is, since every other may fail through it."""
    script = entry.sketches[0].script
    if entry.cell.situation == LEDGER:
        return any(play.card in names for play in script.plays)
    subject = entry.cell.subject.partition(".")[0]
    return subject in {name.replace(" ", "") for name in names} or entry.cell == (game.PRINCESS, ALONE)
