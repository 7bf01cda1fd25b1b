"""Shrunk scenes as text for the terminal."""

from collections.abc import Sequence

from msgspec import field, structs
from tabulate import tabulate

from parity.engines import builtin
from parity.execution.options import assignment
from parity.model import game
from parity.model.errors import one_line
from parity.model.results import Run
from parity.model.wording import count_of
from parity.reports.commands import command_line, path_word, set_options
from parity.reports.terminal.explanation_text import window_table
from parity.reports.unit_rows import UnitWindow
from parity.scenes.shrink_jobs import Shrunk
from parity.scenes.staging import FEW


class ShrunkScene(Shrunk, kw_only=True):
    test: str | None = None  # the command that fails until the engine plays the scene exactly
    keep: str | None = None  # the one that adds it to the baseline
    windows: list[UnitWindow] = field(default_factory=list)  # both rows of the unit on which it shows
    units: dict[str, str] = field(default_factory=dict)  # see `Explanation.units`


def with_commands(result: Shrunk, run: Run) -> ShrunkScene:
    scene = ShrunkScene(**structs.asdict(result))
    if result.recording:
        words = [path_word(result.recording)]
        if run.engine_spec != builtin.NAME:
            words += ["--engine", run.engine_spec]
        words += set_options(assignment(*item) for item in run.signature.overrides.items())
        scene.test = command_line(["parity", "conform", *words])
        scene.keep = command_line(["parity", "check", *words, "--update"])
    return scene


def _what(scene: Shrunk) -> str:
    return one_line(f"{scene.original.card} {scene.original.summary}")


def plays_table(plays: Sequence[dict[str, object]]) -> str:
    rows = []
    for play in plays:
        point = "ability" if play["kind"] == "ability" else f"{play['x']}, {play['y']}"
        notes = [
            str(play[field]) for field in ("form", "kind") if play[field] not in ("base", "card", "ability")
        ]
        if play["level"] != game.DEFAULT_LEVEL:
            notes.append(f"level {play['level']}")
        rows.append([play["tick"], play["side"], one_line(play["card"], 40), point, " ".join(notes)])
    return tabulate(rows, ["tick", "side", "card", "point", ""], disable_numparse=True) if rows else ""


def render(scene: ShrunkScene) -> str:
    assert scene.reference and scene.mistake
    settings = set_options(assignment(*item) for item in scene.reference.settings.items())
    earlier = ""
    if scene.earlier:
        earlier = f"\nThe engine makes {count_of(scene.earlier, 'other mistake')} before it."
    parts = [
        f"Mistake {scene.number} of {one_line(scene.battle)}, on tick {scene.original.tick}: {_what(scene)}.\n"
        f"It shows on tick {scene.tick} of a scene of {count_of(len(scene.plays), 'play')}: "
        f"{one_line(scene.mistake.evidence)}.{earlier}",
        plays_table(scene.plays),
        *(window_table(window, scene.units) for window in scene.windows),
        f"Engine-made, by {command_line([scene.reference.engine, *settings])}: {scene.recording}",
        f"As a test, which fails until the engine plays it exactly:\n  {scene.test}\n"
        f"To hold the engine to it in `parity check`, now and again once it is mended:\n  {scene.keep}",
    ]
    return "\n\n".join(filter(None, parts))


def listing(scenes: Sequence[ShrunkScene]) -> str:
    if not scenes:
        return "No fault has a mistake to shrink."
    done = [scene for scene in scenes if scene.recording]
    rows = [[s.original.fault, _what(s), len(s.plays), s.tick, s.recording] for s in done]
    left = [
        f"Fault {s.original.fault}, {_what(s)}, is not shrunk: {one_line(s.reason, 400)}."
        for s in scenes
        if not s.recording
    ]
    small = sum(len(scene.plays) <= FEW for scene in done)
    parts = [
        tabulate(rows, ["fault", "what it does", "plays", "tick", "engine-made scene"]) if rows else "",
        "\n".join(left),
        f"{len(done):,} of {count_of(len(scenes), 'fault')} shrunk, {small:,} to at most {FEW} plays.",
        *(f"Each is a test, as in:\n  {scene.test}" for scene in done[:1]),
    ]
    return "\n\n".join(filter(None, parts))
