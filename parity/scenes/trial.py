"""Records a scene on the reference, and finds the engine's mistakes in that recording as `diagnose` would.

Each trial goes through the very files that would be saved, so a scene shows later what it showed here.
"""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, structs

from parity.diagnosis.divergence import first_mistake
from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.engines.client import Engine
from parity.engines.session import Session, can_be_corrected
from parity.execution.jobs.job import replay
from parity.execution.settling.settled import rows_again
from parity.fixtures.builder import Fixture, build
from parity.model.cards import CardTable
from parity.model.errors import EngineError, RecordingError
from parity.model.findings import Mistake
from parity.model.results import Score
from parity.model.script import Build, Play, Script, Settings
from parity.recordings.tables import read_tables
from parity.scoring.steady import as_if_unrecorded
from parity.storage.files import write_atomic
from parity.synthetic import scripted

FOLDER = "scene"


class Sketch(Struct, frozen=True):
    """A scene before it is recorded."""

    script: Script
    ticks: int  # how long it runs

    def until(self, tick: int) -> "Sketch":
        return Sketch(self.script.until(tick), tick)

    def with_plays(self, plays: Iterable[Play]) -> "Sketch":
        return Sketch(structs.replace(self.script, plays=list(dict.fromkeys(plays))), self.ticks)


class Terms(Struct, frozen=True):
    """What one of the two engines plays scenes under."""

    settings: Settings
    cards: CardTable


class Label(Struct, frozen=True):
    """How a recording names the reference that made it."""

    client: str
    made_by: Build


class Recorded(Struct, frozen=True):
    sketch: Sketch  # with only the plays that come before the battle's end
    files: dict[str, bytes]  # by their names in its folder


@dataclass(frozen=True)
class Trials:
    engine: Engine
    engine_terms: Terms
    reference: Engine
    reference_terms: Terms
    label: Label

    def record(self, sketch: Sketch) -> Recorded | None:
        """None if either engine cannot play it."""
        reference, settings, cards = self.reference, self.reference_terms.settings, self.reference_terms.cards
        script = scripted.to_record(sketch.script, reference, cards)
        script = structs.replace(script, client=self.label.client, made_by=self.label.made_by)
        try:
            if self.engine.limit(script, self.engine_terms.settings):
                return None
            played = scripted.play_whole(reference, script, settings, sketch.ticks)
        except (scripted.Unplayable, EngineError):
            return None
        files = scripted.as_tables(FOLDER, script, played, cards)
        whole = Sketch(script, sketch.ticks).until(played.end or sketch.ticks)
        return Recorded(whole, {Path(name).name: data for name, data in files.items()})

    def mistakes(self, recorded: Recorded) -> Iterator[list[Mistake]]:
        """The first mistake alone, which a free replay shows; then all of them, if the engine can be corrected."""
        engine, settings = self.engine, self.engine_terms.settings
        fixture = _fixture(recorded, self.engine_terms.cards)
        if fixture is None:
            return
        score, free = replay(engine, fixture, settings, recorded.sketch.ticks)
        first = first_mistake(free, fixture.script, score)
        if first is None:
            return
        yield [first]
        if can_be_corrected(engine) and not score.failure:
            script, truth = fixture.script, as_if_unrecorded(fixture.truth, score.steady)
            start, end = int(truth.ticks.searchsorted(first.tick)), len(truth.ticks)
            with contextlib.suppress(EngineError):
                session = Session(engine, script, settings)
                corrected = corrected_replay(session, script, truth, start, end, fixture.inner)
                plays = rows_again(script, score.plays, session.plays)
                yield Diagnosis(corrected, script, truth, plays, free.life, first).mistakes()

    def is_exact_on_reference(self, recorded: Recorded) -> bool:
        return _is_exact(self.reference, self.reference_terms, recorded) is True

    def fails_on_engine(self, recorded: Recorded) -> bool:
        return _is_exact(self.engine, self.engine_terms, recorded) is False


def is_exact(score: Score) -> bool:
    """No column differs on any tick, and the engine would have laid each play where it is."""
    return score.first_difference is None and not any(play.would_move for play in score.plays)


def _is_exact(engine: Engine, terms: Terms, recorded: Recorded) -> bool | None:
    """None unless it can be scored whole."""
    fixture = _fixture(recorded, terms.cards)
    if fixture is None:
        return None
    return is_exact(replay(engine, fixture, terms.settings, recorded.sketch.ticks)[0])


def _fixture(recorded: Recorded, cards: CardTable) -> Fixture | None:
    """None unless it can be scored whole."""
    with tempfile.TemporaryDirectory() as folder:
        for name, data in recorded.files.items():
            write_atomic(Path(folder) / name, data)
        try:
            fixture = build(read_tables(Path(folder)), cards)
        except RecordingError:
            return None
    return None if fixture.script.stop else fixture
