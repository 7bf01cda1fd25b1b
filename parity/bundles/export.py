"""Writes a battle of a saved run as a bundle."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from parity.bundles import transcript, transcript_blocks
from parity.bundles.result_file import BundleResult, rows_digest, truth_digest
from parity.diagnosis.divergence import score_with_causes
from parity.engines import builtin
from parity.execution.runs.saved import SavedRun
from parity.execution.settling.settled import as_settled
from parity.fixtures.builder import Fixture
from parity.fixtures.store import Packed
from parity.model.digests import pretty_json
from parity.model.errors import ParityError
from parity.model.privacy import shareable
from parity.model.results import Battle, PlayRow
from parity.model.script import Script
from parity.scoring.score import Paired
from parity.storage import bundle_file
from parity.storage.bundle_file import RESULT, SCRIPT, TRANSCRIPT, TRUTH, script_digest
from parity.storage.files import check_output, refuse_to_overwrite, write_atomic
from parity.storage.own_code import harness_version

PAST_DIVERGENCE = 40  # ticks; more than three frames, however gappy the recording


def _as_shared(script: Script, rows: Sequence[PlayRow], last_tick: int) -> Script:
    """As the run played it, with nothing from past the cut and no free text, in which a recorder may name players."""
    script = as_settled(script, rows).until(last_tick)
    plays = [
        replace(play, evidence="", uncertain=row.uncertain and "the recording does not pin it")
        for play, row in zip(script.plays, rows, strict=False)
    ]
    return shareable(replace(script, plays=plays, stop=None, gaps=[], notes=[], aliases={}))


def result_of(
    saved: SavedRun, battle: Battle, until: int | Literal["divergence"] | None
) -> tuple[Packed, BundleResult]:
    """A saved battle as a bundle holds it. The run's own tables are scored again, up to the cut."""
    life, script = saved.pairs(battle).life, saved.script(battle)
    client_table = {k: v for k, v in battle.settings.items() if k == builtin.TABLE_SETTING}
    settings = dict(sorted({**client_table, **saved.run.signature.overrides}.items()))
    for key in (key for key, value in (script.settings | settings).items() if shareable(value) != value):
        raise ParityError(
            f"the setting {key} names a path on this machine, so nobody else could replay the bundle"
        )
    if until == "divergence":
        first = battle.first_divergence or battle.first_difference
        if first is None:
            raise ParityError(
                f"{battle.name} never differs, so there is no divergence to cut at; give --until a tick"
            )
        until = first.tick + PAST_DIVERGENCE
    if until is not None and until < life.truth.ticks[0]:
        raise ParityError(f"the first frame of {battle.name} is on tick {life.truth.ticks[0]}, after the cut")
    truth, engine = (table if until is None else table.until(until) for table in (life.truth, life.engine))
    last = int(truth.ticks[-1])
    shared = _as_shared(script, battle.plays, last)
    shown = {(part.side, part.card) for part in (*truth.entities, *engine.entities)}
    shown |= {(play.side, play.card) for play in shared.plays}
    cards = {card for _, card in shown}
    shared = replace(shared, card_aliases={k: v for k, v in shared.card_aliases.items() if k in cards})
    if shared.tracked is not None:
        shared = replace(
            shared, tracked=[group for group in shared.tracked if (group.side, group.card) in shown]
        )
    plays = [
        replace(row, uncertain=play.uncertain, settled=None)
        for row, play in zip(battle.plays, shared.plays, strict=False)
    ]
    ended = battle.engine_end if battle.engine_end is not None and battle.engine_end <= last else None
    failure = battle.failure if battle.failure and battle.failure.tick <= last else None
    if failure and failure.tick <= truth.ticks[0] and truth is not life.truth:
        raise ParityError(
            f"the engine gave no frame of {battle.name}, so a cut might leave out what makes it fail; export it whole"
        )
    cut = truth is not life.truth or battle.status == "prefix"
    fixture, paired = Fixture(shared, truth), Paired.of(script, truth, engine)
    packed = Packed.of(fixture, battle.card_table or "", fixture.recording_digest())
    result = score_with_causes(paired, plays, ended, failure=failure and replace(failure, traceback=""))
    finding = BundleResult(
        harness=harness_version(),
        engine=replace(saved.run.build, card_table=battle.card_table),
        settings=settings,
        fitted=saved.run.signature.fitted,
        script_digest=script_digest(packed.script),
        truth_digest=truth_digest(truth),
        ending="cut" if cut else "unfinished" if shared.end is None else "finished",
        score=replace(result, engine_rows=rows_digest(paired)),
    )
    return packed, shareable(finding)


def write_bundle(
    saved: SavedRun,
    battle: Battle,
    until: int | Literal["divergence"] | None,
    target: Path,
    recordings: Sequence[Path],
) -> Path:
    """Gives the path of the transcript's copy. No file under `recordings` is replaced."""
    packed, result = result_of(saved, battle, until)
    fixture = packed.open()
    told = transcript.render(fixture.script, fixture.truth, result)
    result.transcript, text = transcript_blocks.checksum(told), told.encode()
    data = bundle_file.pack(
        {SCRIPT: packed.script, TRUTH: packed.truth, RESULT: pretty_json(result), TRANSCRIPT: text}
    )
    beside = target.with_name(f"{target.name if target.suffix == '.txt' else target.stem}.txt")
    if target.exists() and any(target.resolve().is_relative_to(path.resolve()) for path in recordings):
        raise ParityError(f"{target} is one of your recordings; choose another name with -o")
    refuse_to_overwrite(
        beside,
        lambda content: not transcript_blocks.first_edit(content.decode(errors="replace")),
        f"{beside} holds text that export did not write; choose another name with -o",
    )
    check_output(target, bundle_file.FORMAT.encode())
    write_atomic(target, data)
    write_atomic(beside, text)
    return beside
