"""Records the suite on the reference: the standard scenes, and the ledger's."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from parity.engines import builtin
from parity.engines.client import Engine
from parity.execution.jobs.harness import Harness
from parity.model import game
from parity.model.cards import CardTable
from parity.model.errors import EngineError, one_line
from parity.model.recording import Provenance
from parity.model.script import Play
from parity.scenes import ledger_file
from parity.scenes.ledger_file import LedgerScene
from parity.scenes.resuming import cut, in_parts
from parity.scenes.standard import ALONE, LEDGER, Cell, SuiteScene, standard_scenes, subject
from parity.synthetic import scripted
from parity.synthetic.recorder import save_recording

TOGETHER = 40  # scenes in a part; one alone takes less time than sending the card table
Files = dict[str, bytes]


class Suite(Struct):
    folder: str
    reference: str
    scenes: int
    of_the_ledger: int  # among them
    values: dict[str, str]  # the ledger's that it tells, each with the scene that does
    left_out: dict[str, str]  # the scenes that the reference cannot play, each with why


def _with_the_ledgers(
    standard: Sequence[SuiteScene], ledger: Sequence[LedgerScene]
) -> tuple[list[SuiteScene], dict[str, str]]:
    """All the scenes, and the name of each value's. One that is only the opening of another needs no recording.

    A ledger's scene is named after its first value's setting, and numbered where that has several.
    """
    by_first_play: dict[tuple[Play, ...], list[SuiteScene]] = defaultdict(list)
    for scene in standard:
        by_first_play[tuple(scene.sketches[0].script.plays[:1])].append(scene)
    scenes, values, named = list(standard), dict[str, str](), Counter[str]()
    for one in sorted((one for one in ledger if one.ticks), key=lambda one: -one.ticks):
        sketch = one.sketch()
        alike = by_first_play[tuple(sketch.script.plays[:1])]
        longer = (other for other in alike if other.sketches[0].ticks >= sketch.ticks)
        found = next((other for other in longer if other.sketches[0].until(sketch.ticks) == sketch), None)
        if found is None:
            key = re.sub(r"[^A-Za-z0-9_.]", "-", one.values[0].partition("=")[0])  # fit for a folder
            named[key] += 1
            found = SuiteScene(Cell(f"{key}.{named[key]}" if named[key] > 1 else key, LEDGER), [sketch])
            alike.append(found)
            scenes.append(found)
        values |= dict.fromkeys(one.values, found.cell.name)
    return scenes, dict(sorted(values.items()))


def _is_about(scene: SuiteScene, names: set[str]) -> bool:
    """The scene with no play always is, since every other may fail through it."""
    if scene.cell.situation == LEDGER:
        return any(play.card in names for play in scene.sketches[0].script.plays)
    return scene.cell.subject.partition(".")[0] in map(subject, names) or scene.cell == (game.PRINCESS, ALONE)


def _files(engine: Engine, cards: CardTable, scene: SuiteScene) -> Files | str:
    """Or why it has none."""
    reasons = []
    for sketch in scene.sketches:
        script = scripted.to_record(sketch.script, engine, cards)
        try:
            played = scripted.play_whole(engine, script, {}, sketch.ticks)
        except (scripted.Unplayable, EngineError) as error:
            reasons.append(one_line(error))
        else:
            return scripted.as_tables(scene.cell.name, script, played, cards)
    return reasons[0]


def _record(engine: Engine, cards: CardTable, scenes: Sequence[SuiteScene]) -> list[Files | str]:
    loadable, results = set(engine.census({}).loadable), list[Files | str]()
    for scene in scenes:
        lacking = {play.card for play in scene.sketches[0].script.plays} - loadable
        results.append(
            f"it cannot load {one_line(min(lacking), 60)}" if lacking else _files(engine, cards, scene)
        )
    return results


def record_suite(harness: Harness, only: Sequence[str], folder: Path) -> Suite:
    """The harness's engine is the reference. `only` names the cards or tower troops to keep to, if any."""
    engine, path = harness.engine, ledger_file.in_use(harness.workspace.root)
    cards = harness.setup.cards(Provenance())
    standard = standard_scenes(cards, engine.census({}).loadable)
    scenes, values = _with_the_ledgers(standard, ledger_file.read(path))
    if not engine.ledger or (path == builtin.LEDGER_SCENES and engine.spec != builtin.NAME):
        values = {}  # they were found on another engine, and nothing says that this one's scenes tell them
    if only:
        names = {text if text in cards.tower_troops else cards.named(text) for text in only}
        scenes = [scene for scene in scenes if _is_about(scene, names)]
    results = in_parts(harness, _record, cut(scenes, TOGETHER), Files | str, "Recording scenes")
    kept, left_out = dict[str, Cell](), dict[str, str]()
    for scene, result in zip(scenes, results, strict=True):
        if isinstance(result, str):
            left_out[scene.cell.name] = result
        else:
            save_recording(result, folder, "delete the earlier suite, or choose another folder with --out")
            kept[scene.cell.name] = scene.cell
    return Suite(
        harness.workspace.shown(folder),
        str(engine.identity),
        len(kept),
        sum(cell.situation == LEDGER for cell in kept.values()),
        {value: name for value, name in values.items() if name in kept},
        left_out,
    )
