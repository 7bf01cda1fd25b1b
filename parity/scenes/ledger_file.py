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
from parity.model.script import Play, Tower
from parity.scenes.standard import sketch_of
from parity.scenes.trial import Sketch
from parity.storage.files import write_atomic

NAME = "parity-scenes.jsonl"  # of a project's own, which takes the place of the one that comes with parity
Why = Literal["refused", "unscored", "idle"]
REASONS: dict[Why, str] = {
    "refused": "the engine refuses it",
    "unscored": "what it changed is not scored, or is told to a replay",
    "idle": "it did not act in any scene that was tried",
}


class LedgerScene(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """With no `ticks` it is no scene, and `why` says why not."""

    values: Annotated[list[str], Meta(min_length=1)]  # as `--set` takes them
    why: Why | None = None
    ticks: Annotated[int, Meta(ge=0, le=limits.TICKS.most)] = 0
    plays: list[Play] = []
    troops: tuple[str, str] | None = None
    towers: list[Tower] = []

    @classmethod
    def of(cls, value: str, sketch: Sketch) -> "LedgerScene":
        script = sketch.script
        plays = [Play(**play.as_command()) for play in script.plays]
        troops = None if set(script.tower_troops) == {game.PRINCESS} else script.tower_troops
        return cls([value], None, sketch.ticks, plays, troops, script.towers)

    def sketch(self) -> Sketch:
        plain = sketch_of(self.plays, self.ticks).script
        troops = self.troops or plain.tower_troops
        return Sketch(structs.replace(plain, tower_troops=troops, towers=self.towers), self.ticks)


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
    """Of each play, only what was played."""
    lines = [msgspec.to_builtins(scene) for scene in scenes]
    for line, scene in zip(lines, scenes, strict=True):
        if scene.plays:
            line["plays"] = [play.as_command() for play in scene.plays]
    write_atomic(path, msgspec.json.Encoder().encode_lines(lines))
