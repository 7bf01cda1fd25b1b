"""Replays one recording, from that file alone, up to its first difference."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from parity.bundles.result_file import BundleResult, require_build
from parity.execution.corpus.setup import Setup
from parity.execution.jobs.job import replay
from parity.execution.settling.settled import settled_values
from parity.fixtures.builder import build
from parity.model.errors import ParityError, RecordingError, one_line
from parity.model.recording import Provenance, Recording
from parity.model.results import Difference
from parity.model.row_columns import SCORED
from parity.model.script import Settings
from parity.recordings import sources
from parity.storage import bundle_file, stream
from parity.storage.bundle_file import RESULT


class Conformance(Struct, kw_only=True):
    battle: str
    engine: str
    identical: bool
    frames: int  # compared
    tick: int | None = None  # the first that differs
    what: str | None = None
    difference: Difference | None = None
    not_compared: list[str] = []  # recorded columns that the engine does not give
    unplayed: str | None = None  # why the rest of the recording could not be replayed
    settled: dict[str, str] = {}  # by play, the value that was taken where the recording leaves one open


def conform(setup: Setup, name: str, recording: Recording, table: str | None = None) -> Conformance:
    """`table` is the hash of the card table that a bundle was played on."""
    recording = setup.with_inferred_client(recording)
    provenance = Provenance.of(recording.script, table)
    cards = setup.cards(provenance)
    installed = setup.engine.portable(cards.hash)
    if recording.script.origin == "engine":
        if recording.script.made_by is None:
            raise ParityError(
                f"{name} was made by an engine that it does not name, so no build can be held to it; use `parity run`"
            )
        require_build(recording.script.made_by, installed, f"{name} was played by")
    fixture = build(recording, cards)
    ticks = fixture.truth.ticks
    reach = setup.reach(fixture.script, int(ticks[0]), int(ticks[-1]), provenance)
    if reach.until is None:
        raise ParityError(f"{name} cannot be replayed: {reach.reason}")
    result, paired = replay(setup.engine, fixture, setup.settings(provenance), reach.until)
    differences = []
    if failure := result.failure:
        differences.append((failure.tick, f"the engine fails: {failure.reason}"))
    if first := result.first_difference:
        part = "the set-up: " if first.tick == 0 else ""
        differences.append(
            (first.tick, f"{part}side {first.side}'s {first.unit}, {first.column}: {first.detail}")
        )
    differences += [
        (p.tick, f"the play of {p.card}: recorded made, engine refused ({p.refused})")
        for p in result.plays
        if p.refused
    ]
    ended, last = result.engine_end, min(reach.until, int(ticks[-1]))
    # A capture that misses frames shows its end on the first frame after it.
    before_last = int(ticks[-2]) if len(ticks) > 1 else -1
    if ended is not None and ended < last and not (fixture.script.end == last and ended > before_last):
        differences.append((ended + 1, f"the ending: recorded still playing, engine ended on tick {ended}"))
    elif ended is None and fixture.script.end == last:
        differences.append((last, f"the ending: recorded ended on tick {last}, engine still playing"))
    tick, what = min(differences, key=lambda found: found[0], default=(None, None))
    withheld = [c for c in SCORED if c in fixture.truth.columns and c not in paired.life.engine.columns]
    return Conformance(
        battle=name,
        engine=str(installed),
        identical=tick is None and reach.status == "whole" and not withheld,
        frames=result.frames if tick is None else int((ticks <= tick).sum()),
        tick=tick,
        what=what and one_line(what),
        difference=first if first and first.tick == tick else None,
        not_compared=withheld,
        unplayed=reach.reason,
        settled=settled_values(result.plays),
    )


def conform_file(path: Path, setup_under: Callable[[Settings | None], Setup]) -> list[Conformance]:
    """`setup_under` is given a bundle's settings, and None for any other recording."""
    found = sources.find([path])
    if len(found) != 1:
        raise ParityError(f"{path} holds {len(found)} recordings; conform takes one")
    source, stored = found[0], None
    if source.kind == "file" and stream.head(source.path).startswith(bundle_file.MAGIC):
        stored = stream.decode(bundle_file.unpack(source.path).members[RESULT], BundleResult, RESULT)
    setup = setup_under(stored.settings if stored else None)
    with setup.engine:
        setup.check_settings()
        if source.kind == "fixture":
            raise ParityError(f"{path} is a fixture; conform rebuilds a battle from its recording")
        try:
            recordings = sources.read(source)
            names = [sources.battle_name(source, part, len(recordings)) for part in range(len(recordings))]
            return [
                conform(setup, name, recording, stored.engine.card_table if stored else None)
                for name, recording in zip(names, recordings, strict=True)
            ]
        except RecordingError as error:
            raise RecordingError(f"{source.name}: {error}") from error
