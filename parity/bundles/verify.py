"""Checks a bundle by replaying it, or a transcript by its running checksums."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from parity.bundles import checks, result_file, transcript_blocks
from parity.execution.corpus.setup import Setup
from parity.execution.jobs.job import replay
from parity.fixtures.builder import build
from parity.model.recording import Provenance
from parity.model.script import Settings
from parity.scoring.columns import WITHIN_250
from parity.storage import bundle_file, stream
from parity.storage.bundle_file import Altered
from parity.storage.files import private_folder, refuse_to_overwrite, safe_name, write_atomic
from parity.storage.reader import stem
from parity.storage.workspace import RECORDINGS_IGNORED


class Verification(Struct, kw_only=True):
    kind: Literal["bundle", "transcript"]
    verified: bool
    altered: str | None = None  # the first part that was
    detail: str
    imported: str | None = None


def _replay(path: Path, setup_under: Callable[[Settings], Setup]) -> str:
    """What the bundle shows, in words. Raises `Altered` if it does not hold."""
    contents = checks.contents_of(bundle_file.unpack(path))
    recording, finding = contents.recording, contents.finding
    setup = setup_under(finding.settings)
    with setup.engine:
        provenance = Provenance.of(recording.script, finding.engine.card_table)
        unpinned = structs.replace(finding.engine, card_table=None)
        result_file.require_build(unpinned, setup.engine.portable(""), "the bundle's result is from")
        cards = setup.cards(provenance)
        result_file.require_build(
            finding.engine, setup.engine.portable(cards.hash), "the bundle's result is from"
        )
        fixture = build(recording, cards)
        again, paired = replay(
            setup.engine, fixture, setup.settings(provenance), int(fixture.truth.ticks[-1])
        )
    held = "the checksums, the counts and the transcript hold"
    if not checks.check_replay(contents, again, paired):
        share = WITHIN_250.show(again.counts["tick"].no_towers)
        held = (
            "the checksums and the engine's rows hold, but the counts and sentences are another release's "
            f"and are not vouched for: this one reads {share} within a quarter tile"
        )
    first = again.first_difference
    outcome = f"first differs on tick {first.tick}" if first else "is identical to the recording"
    if again.failure:
        outcome = f"fails on tick {again.failure.tick}"
    return f"{held}; over {again.frames:,} frames, {finding.engine} {outcome}"


def is_bundle(path: Path) -> bool:
    """Any zip counts, so that a damaged bundle is not taken for a transcript."""
    return stream.head(path).startswith(bundle_file.MAGIC[:2])


def verify_bundle(path: Path, setup_under: Callable[[Settings], Setup]) -> Verification:
    try:
        return Verification(kind="bundle", verified=True, detail=_replay(path, setup_under))
    except Altered as error:
        return Verification(kind="bundle", verified=False, altered=error.part, detail=str(error))


def verify_transcript(path: Path) -> Verification:
    text = stream.utf8(stream.whole(path)).decode()
    transcript_blocks.check_is_transcript(text)
    edit = transcript_blocks.first_edit(text)
    intact = "every running checksum holds; only its bundle can prove what it says"
    detail = f"{edit} was altered" if edit else intact
    return Verification(kind="transcript", verified=not edit, altered=edit, detail=detail)


def import_bundle(path: Path, recordings: Path, force: bool) -> Path:
    target = private_folder(recordings, RECORDINGS_IGNORED) / f"{safe_name(stem(path))}.parity.zip"
    data = path.read_bytes()
    if not force:
        complaint = f"the bundle is verified, but {target} is another file; --force replaces it"
        refuse_to_overwrite(target, lambda content: content == data, complaint)
    write_atomic(target, data)
    return target
