"""Shrinks mistakes of a saved run, each as one job. Each result is cached as it comes, so interrupted work resumes."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, structs

from parity.diagnosis.rules.plays import UNSEEN
from parity.engines.client import Engine
from parity.execution.corpus.setup import Setup
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.jobs.pool import Lost
from parity.execution.options import assignment
from parity.execution.runs.saved import SavedRun
from parity.execution.settling.settled import as_settled
from parity.model.cards import squash
from parity.model.digests import digest_of
from parity.model.errors import ParityError
from parity.model.findings import EXCUSES, Mistake
from parity.model.recording import Provenance
from parity.model.results import Battle
from parity.model.script import Play
from parity.model.wording import count_of
from parity.scenes.references import Reference, reference_for
from parity.scenes.resuming import resumed
from parity.scenes.shrinking import STAGINGS, MistakeShown, Sought, smallest_scene
from parity.scenes.staging import Surroundings, surroundings
from parity.scenes.trial import Label, Terms, Trials
from parity.storage.cache import Cache
from parity.storage.files import safe_name
from parity.synthetic.recorder import save_recording


class Shrunk(Struct, kw_only=True):
    """What became of one mistake. With no scene, `reason` says why."""

    battle: str
    number: int  # of the mistake in its battle, from 1
    original: Mistake
    reference: Reference | None = None
    reason: str | None = None
    recording: str | None = None
    plays: list[dict[str, object]] = []
    tick: int | None = None  # on which the scene shows it
    mistake: Mistake | None = None  # as the scene shows it
    earlier: int = 0  # other mistakes that the scene shows before it


class _Task(Struct, frozen=True):
    """All that a result depends on, but for the two engines' builds."""

    sought: Sought
    around: Surroundings
    engine_terms: Terms
    reference_terms: Terms
    label: Label


@dataclass(frozen=True)
class _Job:
    engine: RequiredEngine
    reference: str
    reference_build: str | None
    task: _Task


def _shrink(job: _Job) -> list[MistakeShown]:
    """The smallest scene, or none."""
    required, task = job.engine, job.task
    with contextlib.ExitStack() as stack:
        engine = reference = engine_for(required)
        if job.reference != engine.spec:
            reference = stack.enter_context(Engine(job.reference, required.cache, required.timeout))
        if reference.identity.build != job.reference_build:
            raise ParityError(
                f"a worker has the reference's build {reference.identity.build}, not {job.reference_build}"
            )
        trials = Trials(engine, task.engine_terms, reference, task.reference_terms, task.label)
        found = smallest_scene(trials, task.sought, task.around)
    return [found] if found else []


def numbered(battle: Battle, number: int | None) -> int:
    """The mistake that is meant. By default it is the first that is a fault of the engine."""
    mistakes = battle.mistakes or []
    if number is None:
        number = next((k for k, m in enumerate(mistakes, 1) if m.cause not in EXCUSES), None)
        if number is None:
            raise ParityError(
                f"{battle.name} has no mistake that is the engine's, so there is nothing to shrink"
            )
    if not 1 <= number <= len(mistakes):
        raise ParityError(
            f"{battle.name} has {count_of(len(mistakes), 'mistake')}, so there is no mistake {number}"
        )
    if excuse := EXCUSES.get(mistakes[number - 1].cause):
        raise ParityError(f"mistake {number} is no fault of the engine: it is one of those {excuse}")
    return number


def first_of_each_fault(saved: SavedRun) -> list[tuple[Battle, int]]:
    """In the order of the faults. One that was only measured has no mistake."""
    firsts: dict[int, tuple[Battle, int]] = {}
    for battle in saved.run.scored():
        for number, mistake in enumerate(battle.mistakes or (), 1):
            if mistake.fault and saved.run.faults[mistake.fault - 1].first == (battle.name, mistake.tick):
                firsts.setdefault(mistake.fault, (battle, number))
    return [firsts[fault] for fault in sorted(firsts)]


class Shrinking:
    """The harness has the run's engine and settings. `reference` is a SPEC that the user gave, if any."""

    def __init__(self, harness: Harness, saved: SavedRun, reference: str | None) -> None:
        self._harness, self._saved, self._given = harness, saved, reference
        self._engines = {harness.engine.spec: harness.engine}
        self._setups: dict[str, Setup] = {}

    def shrink(self, chosen: Sequence[tuple[Battle, int]], folder: Path) -> list[Shrunk]:
        harness, due, jobs = self._harness, list[Shrunk](), list[tuple[str | None, _Job]]()
        results = [Shrunk(battle=b.name, number=n, original=(b.mistakes or [])[n - 1]) for b, n in chosen]
        with contextlib.ExitStack() as self._open:
            steps = harness.progress(zip(results, chosen, strict=True), len(chosen), "Choosing references")
            for result, (battle, _) in steps:
                try:
                    jobs.append(self._job(result, battle))
                    due.append(result)
                except ParityError as error:
                    result.reason = str(error)
        for k, found in resumed(harness, _shrink, jobs, MistakeShown, "Shrinking"):
            if isinstance(found, Lost):
                due[k].reason = found.reason
            else:
                self._save(due[k], found, folder)
        return results

    def _setup(self, reference: Reference) -> Setup:
        harness, name = self._harness, digest_of(reference)
        if reference.engine not in self._engines:
            started = Engine(reference.engine, harness.workspace.cache, harness.options.timeout)
            self._engines[reference.engine] = self._open.enter_context(started)
        if name not in self._setups:
            options = structs.replace(harness.options, engine=reference.engine, settings=reference.settings)
            self._setups[name] = Setup(harness.workspace, options, self._engines[reference.engine])
        return self._setups[name]

    def _job(self, result: Shrunk, battle: Battle) -> tuple[str | None, _Job]:
        harness, mistake = self._harness, result.original
        if mistake.summary == UNSEEN:
            raise ParityError(
                "it was made before the frames begin, so nothing says what a scene should show; "
                "choose a later one with --mistake N"
            )
        result.reference = Reference(self._given) if self._given else reference_for(harness, battle, mistake)
        own, other = harness.setup, self._setup(result.reference)
        script = as_settled(self._saved.script(battle), battle.plays)
        # A scene has no client, so it states the settings that its battle's client gives both engines.
        plain = (
            self._setup(Reference(setup.engine.spec)).settings(Provenance.of(script))
            for setup in (own, other)
        )
        of_engine, of_reference = plain
        shared = {key: value for key, value in of_reference.items() if of_engine.get(key) == value}
        source = Provenance("engine", settings=shared)
        terms = [Terms(setup.settings(source), setup.cards(source)) for setup in (own, other)]
        if own.engine is other.engine and terms[0] == terms[1]:
            raise ParityError(
                "the reference is the engine itself, under the same settings, so no scene can tell them apart"
            )
        loadable = {*own.census(terms[0].settings).loadable} & {*other.census(terms[1].settings).loadable}
        if mistake.card not in loadable and any(play.card == mistake.card for play in script.plays):
            raise ParityError(f"the reference cannot load {mistake.card}")
        plays = [Play(**play.as_command()) for play in script.plays if play.card in loadable]
        script = structs.replace(script, plays=plays, listed=None, arms=None, settings=shared)
        fault = self._saved.run.faults[mistake.fault - 1] if mistake.fault else None
        around = surroundings(script, self._saved.pairs(battle).life.truth, mistake)
        sought = Sought.of(structs.replace(mistake, fault=None), fault)
        task = _Task(sought, around, terms[0], terms[1], _label(other, terms[1]))
        names = [own.engine.cache_name, other.engine.cache_name]
        key = Cache.key("shrunk", names, task) if all(names) else None
        return key, _Job(harness.required_engine, other.engine.spec, other.engine.identity.build, task)

    def _save(self, result: Shrunk, found: Sequence[MistakeShown], folder: Path) -> None:
        """A scene is named by its culprit, its cause and its content, so it never takes the place of another."""
        if not found:
            result.reason = (
                f"the reference shows no such mistake in the battle's own plays, nor in {STAGINGS} stagings of them; "
                "it may be wrong there too, or the mistake may come of frames that the recording misses"
            )
            return
        (scene,) = found
        files, mistake = scene.files, scene.mistake
        name = safe_name(f"{squash(mistake.card)}-{mistake.cause}-{digest_of(files)[:6]}")
        path = save_recording(
            {f"{name}/{file}": data for file, data in files.items()}, folder, "move it away"
        )
        result.recording = self._harness.workspace.shown(path)
        result.plays = [play.as_command() for play in scene.plays]
        result.tick, result.mistake, result.earlier = mistake.tick, mistake, scene.earlier


def _label(setup: Setup, terms: Terms) -> Label:
    """Under the user's settings an engine is another build, which no later command may take for the plain one."""
    engine, settings = setup.engine, setup.options.settings
    build = engine.portable(terms.cards.hash)
    if not settings:
        return Label(str(engine.identity), build)
    under = ", ".join(assignment(*item) for item in settings.items())
    return Label(
        f"{engine.identity} under {under}",
        structs.replace(build, digest=f"{build.digest}+{digest_of(settings)[:8]}"),
    )
