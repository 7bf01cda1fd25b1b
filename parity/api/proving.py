"""Conform, export and verify."""

from pathlib import Path
from typing import Literal, Unpack

from msgspec import Struct, structs

from parity.api import bundle_checks
from parity.api.inspecting import check_output, locate
from parity.api.project import Common, PathLike, resolve
from parity.engines.client import Engine
from parity.fixtures.builder import build
from parity.model.errors import ParityError, RecordingError
from parity.model.files import pretty_json, private_folder, safe_name, write_atomic
from parity.model.script import Settings
from parity.recordings import bundle, sources, stream
from parity.recordings.bundle import RESULT, SCRIPT, TRANSCRIPT, TRUTH, Altered, Bundle
from parity.recordings.fetch import IGNORE_RULES
from parity.reports import transcript
from parity.runs import proof
from parity.runs.job import replay
from parity.runs.proof import Conformance, Finding
from parity.runs.setup import Provenance, Setup
from parity.runs.workspace import Workspace
from parity.scoring.columns import WITHIN_250


class Verification(Struct, kw_only=True):
    kind: Literal["bundle", "transcript"]
    verified: bool
    altered: str | None = None  # the first part that was
    detail: str
    imported: str | None = None


def _setup(common: Common, settings: Settings | None = None) -> Setup:
    """One that writes nothing. A bundle's settings stand in for the project's, under those given."""
    project, options = resolve(common)
    if settings is not None:
        options = structs.replace(
            options, settings={**settings, **(common.get("settings") or {})}, clients={}
        )
    workspace = Workspace(project.workspace.root, writable=False)
    cache = project.workspace.cache if options.engine.startswith("royalesim==") else workspace.cache
    return Setup(workspace, options, Engine(options.engine, cache, options.timeout))


def _finding(opened: Bundle) -> Finding:
    return stream.decode(opened.members[RESULT], Finding, RESULT)


def conform(path: PathLike, **common: Unpack[Common]) -> list[Conformance]:
    """Replays each battle of one recording, from that file alone, up to its first difference."""
    found = sources.find([resolve(common)[0].path(path)])
    if len(found) != 1:
        raise ParityError(f"{path} holds {len(found)} recordings; conform takes one")
    source = found[0]
    is_bundle = source.kind == "file" and stream.head(source.path).startswith(bundle.MAGIC)
    finding = _finding(bundle.unpack(source.path)) if is_bundle else None
    setup = _setup(common, finding.settings if finding else None)
    with setup.engine:
        setup.check_settings()
        if source.kind == "fixture":
            raise ParityError(f"{path} is a fixture; conform rebuilds a battle from its recording")
        try:
            recordings = sources.read(source)
            names = [sources.battle_name(source, part, len(recordings)) for part in range(len(recordings))]
            return [
                proof.conform(setup, name, recording, finding.engine.card_table if finding else None)
                for name, recording in zip(names, recordings, strict=True)
            ]
        except RecordingError as error:
            raise RecordingError(f"{source.name}: {error}") from error


def export(
    battle: PathLike,
    run: PathLike | None = None,
    out: PathLike | None = None,
    until: int | Literal["divergence"] | None = None,
    **common: Unpack[Common],
) -> tuple[Path, Path]:
    """Writes a bundle, and beside it a copy of the transcript that is in it."""
    project, options = resolve(common)
    saved, found = locate(battle, run, common)
    table = {key: value for key, value in found.settings.items() if key == "cards.CARD_TABLE"}
    packed, finding = proof.finding_of(saved, found, until, table)
    fixture = packed.open()
    told = transcript.render(fixture.script, fixture.truth, finding)
    finding.transcript, text = transcript.checksum(told), told.encode()
    data = bundle.pack(
        {SCRIPT: packed.script, TRUTH: packed.truth, RESULT: pretty_json(finding), TRANSCRIPT: text}
    )
    target = project.path(out or f"{safe_name(found.name)}.parity.zip")
    beside = (
        target.with_name(f"{target.stem}.txt")
        if target.suffix != ".txt"
        else target.with_name(f"{target.name}.txt")
    )
    inputs = [project.path(path).resolve() for path in (found.source, *found.seats, *options.recordings)]
    if target.exists() and any(map(target.resolve().is_relative_to, inputs)):
        raise ParityError(f"{target} is one of your recordings; choose another name with -o")
    if beside.is_file() and transcript.first_edit(beside.read_bytes().decode(errors="replace")):
        raise ParityError(f"{beside} holds text that export did not write; choose another name with -o")
    check_output(target, bundle.FORMAT.encode())
    write_atomic(target, data)
    write_atomic(beside, text)
    return target, beside


def _verify_bundle(path: Path, common: Common) -> str:
    contents = bundle_checks.contents_of(bundle.unpack(path))
    recording, finding = contents.recording, contents.finding
    setup = _setup(common, finding.settings)
    with setup.engine:
        provenance = Provenance.of(recording.script, finding.engine.card_table)
        unpinned = structs.replace(finding.engine, card_table=None)
        proof.require_build(unpinned, setup.engine.portable(""), "the bundle's result is from")
        cards = setup.cards(provenance)
        proof.require_build(finding.engine, setup.engine.portable(cards.hash), "the bundle's result is from")
        fixture = build(recording, cards)
        again, paired = replay(
            setup.engine, fixture, setup.settings(provenance), int(fixture.truth.ticks[-1])
        )
    held = "the checksums, the counts and the transcript hold"
    if not bundle_checks.check_replay(contents, again, paired):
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


def verify(file: PathLike, add: bool = False, force: bool = False, **common: Unpack[Common]) -> Verification:
    """Checks a bundle or a transcript. Nothing is written, unless `add` puts a verified bundle in recordings/."""
    project, _ = resolve(common)
    path = project.path(file)
    if not stream.head(path).startswith(bundle.MAGIC[:2]):
        if add:
            raise ParityError(f"{file} is not a bundle, so it cannot be imported")
        text = stream.whole(path).decode(errors="replace")
        transcript.check_is_transcript(text)
        edit = transcript.first_edit(text)
        detail = (
            f"{edit} was altered"
            if edit
            else "every running checksum holds; only its bundle can prove what it says"
        )
        return Verification(kind="transcript", verified=not edit, altered=edit, detail=detail)
    try:
        result = Verification(kind="bundle", verified=True, detail=_verify_bundle(path, common))
    except Altered as error:
        return Verification(kind="bundle", verified=False, altered=error.part, detail=str(error))
    if add:
        target = (
            private_folder(project.path("recordings"), IGNORE_RULES)
            / f"{safe_name(sources.stem(path))}.parity.zip"
        )
        if target.exists() and target.read_bytes() != path.read_bytes() and not force:
            raise ParityError(f"the bundle is verified, but {target} is another file; --force replaces it")
        write_atomic(target, path.read_bytes())
        result.imported = project.workspace.shown(target)
    return result
