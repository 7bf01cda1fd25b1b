"""The file of the ledger's scenes: their plays alone, and the values for which none was found."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, structs

from parity.engines import builtin
from parity.model import game, limits
from parity.model.digests import digest_of
from parity.model.errors import ParityError, one_line
from parity.model.script import Form, Int32, Kind, Level, Play, Side, Tick, Tower
from parity.scenes.standard import LEDGER, Cell, SuiteScene, sketch_of
from parity.scenes.trial import Sketch
from parity.storage.files import safe_name, write_atomic

NAME = "parity-scenes.jsonl"  # of a project's own, which takes the place of the one that comes with parity
Why = Literal["refused", "unscored", "idle"]
REASONS: dict[Why, str] = {
    "refused": "the engine refuses it",
    "unscored": "it changes only what a replay is told, such as where a tap is laid",
    "idle": "it did not act in any scene that was tried",
}


class _Listed(Struct, array_like=True, omit_defaults=True, frozen=True):
    tick: Tick
    side: Side
    card: str
    x: Int32
    y: Int32
    level: Level = game.DEFAULT_LEVEL
    form: Form = "base"
    kind: Kind = "card"


class LedgerScene(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """With no `ticks` it is no scene, and `why` says why not."""

    values: Annotated[list[str], Meta(min_length=1)]  # as `--set` takes them
    why: Why | None = None
    ticks: Annotated[int, Meta(ge=0, le=limits.TICKS.most)] = 0
    plays: list[_Listed] = []
    troops: tuple[str, str] = (game.PRINCESS, game.PRINCESS)
    towers: list[Tower] = []

    @classmethod
    def of(cls, value: str, sketch: Sketch) -> "LedgerScene":
        script = sketch.script
        plays = [_Listed(**play.as_command()) for play in script.plays]
        scene = cls([value], None, sketch.ticks, plays, towers=script.towers or [])
        if script.tower_troops != scene.troops:
            scene.troops = script.tower_troops
        return scene

    def sketch(self) -> Sketch:
        plain = sketch_of([Play(**structs.asdict(play)) for play in self.plays], self.ticks)
        return Sketch(structs.replace(plain.script, tower_troops=self.troops, towers=self.towers), self.ticks)


def in_use(root: Path) -> Path:
    return root / NAME if (root / NAME).exists() else builtin.LEDGER_SCENES


def read(path: Path) -> list[LedgerScene]:
    try:
        return msgspec.json.Decoder(LedgerScene).decode_lines(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ParityError(
            f"{path} is damaged: {one_line(error)}; delete it, and run `parity scenes --search`"
        ) from error


def merged(found: Iterable[LedgerScene]) -> list[LedgerScene]:
    """Values that shrink to the same plays share one scene, which runs as long as the last of them needs."""
    scenes: dict[str, LedgerScene] = {}
    for one in sorted(found, key=lambda scene: scene.values):
        key = digest_of(one.why and one.values, one.plays, one.troops, one.towers)
        kept = scenes.setdefault(key, structs.replace(one, values=[]))
        kept.values, kept.ticks = kept.values + one.values, max(kept.ticks, one.ticks)
    return list(scenes.values())


def write(path: Path, scenes: Sequence[LedgerScene]) -> None:
    write_atomic(path, msgspec.json.Encoder().encode_lines(scenes))


def entries(scenes: Sequence[LedgerScene]) -> list[SuiteScene]:
    """Each is named after its first value's setting, and numbered where that has several scenes."""
    named: dict[str, Sketch] = {}
    for scene in (scene for scene in scenes if scene.ticks):
        key = scene.values[0].partition("=")[0]
        key = key if key.replace(".", "").replace("_", "").isalnum() else safe_name(key)
        names = (key, *(f"{key}.{number}" for number in range(2, len(scenes) + 2)))
        named[next(name for name in names if name not in named)] = scene.sketch()
    return [SuiteScene(Cell(name, LEDGER), [sketch]) for name, sketch in named.items()]
