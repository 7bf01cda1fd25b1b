"""Plays invented scripts on an engine, and saves them as recordings of origin `engine`."""

import dataclasses
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec.structs import replace

from parity.engines import builtin
from parity.engines.client import Engine
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.model import game
from parity.model.cards import CardTable, squash
from parity.model.errors import ParityError
from parity.model.script import Script
from parity.model.table import Ints, Table
from parity.scoring.score import play_row
from parity.storage.files import write_atomic
from parity.synthetic import capture_faults, script_generator, writers

Format = Literal["tables", "capture", "outcomes"]
ATTEMPTS = 30
ANOTHER_SEED = "choose another --seed or folder"
NAMED_CARDS = 3  # of those that a battle is kept to, in its name


@dataclasses.dataclass(frozen=True)
class Recipe:
    seed: int
    number: int
    ticks: int = 3600
    miss: float = 0.0
    format: Format = "tables"
    live: bool = False  # a capture with no seed
    cards: tuple[str, ...] = ()  # the only ones to deal

    @property
    def name(self) -> str:
        return "-".join([*map(squash, self.cards[:NAMED_CARDS]), f"seed{self.seed}", f"{self.number + 1:03}"])


def invented_script(
    engine: Engine, cards: CardTable, loadable: Sequence[str], recipe: Recipe, rng: random.Random
) -> Script:
    """Random plays, as far as the engine's adapter can make them."""
    level, mixed = (rng.randint(11, 13), True) if rng.random() < 0.25 else (game.DEFAULT_LEVEL, False)
    plays = []
    for side in (0, 1):
        number = 2 * recipe.number + side
        if recipe.cards:
            dealt = script_generator.deal_from([cards.cards[name] for name in recipe.cards], number, rng)
            deck = script_generator.filled(script_generator.slots(dealt, level, mixed, rng))
        else:
            dealt = script_generator.deal(cards, loadable, recipe.seed, number, rng)
            deck = script_generator.slots(dealt, level, mixed, rng)
        if len(deck) <= script_generator.HAND:
            raise ParityError("the engine loads too few cards to make a deck")
        plays += script_generator.generate_script(deck, side, recipe.ticks - 100, cards, rng)
    plays.sort(key=lambda play: (play.tick, play.side))
    if recipe.format == "capture":
        order = random.Random(f"{recipe.seed}/{recipe.number}/order")
        plays = script_generator.with_shared_ticks(plays, cards, order)
    build = engine.portable(cards.hash)
    script = Script(
        source_format=recipe.format,
        origin="engine",
        client=str(engine.identity),
        made_by=build,
        seed=rng.getrandbits(32),
        tower_levels=(level, level),
        plays=plays,
    )
    stop = engine.limit(script, {})
    return script.until(stop.tick - 1) if stop else script


def legal_script(engine: Engine, cards: CardTable, recipe: Recipe) -> Script:
    """A script whose every play the engine takes where it is asked to."""
    rng = random.Random(f"{recipe.seed}/{recipe.number}")
    script = invented_script(engine, cards, engine.census({}).loadable, recipe, rng)
    for attempt in range(ATTEMPTS + 1):
        played = engine.play(script, {}, np.array([recipe.ticks]))
        rows = [
            row
            for row in map(play_row, script.plays, played.plays)
            if row.tick <= (played.end or recipe.ticks)
        ]
        wrong = [row.tick for row in rows if row.refused or row.moved]
        if not wrong or attempt == ATTEMPTS:
            return script.until(min(wrong, default=(played.end or recipe.ticks) + 1) - 1)
        mended = []
        for k, play in enumerate(script.plays):
            row = rows[k] if k < len(rows) else play_row(play)
            x, y = (
                script_generator.point(cards.cards[play.card], play.side, play.tick, rng)
                if row.refused or row.moved
                else (play.x, play.y)
            )
            if not (row.refused and play.kind == "ability"):
                mended.append(replace(play, x=x, y=y))
        script = replace(script, plays=mended)
    raise AssertionError("the last attempt returns")


def kept_frames(frames: int, miss: float, rng: random.Random) -> Ints:
    """Frames missed at random, in gaps no longer than a real capture's. The first and last are kept."""
    kept = [0]
    for frame in range(1, frames):
        if rng.random() >= miss or frame - kept[-1] >= game.MAX_FRAME_GAP or frame == frames - 1:
            kept.append(frame)
    return np.array(kept)


def as_the_game_says(table: Table, cards: CardTable) -> Table:
    """With the states of a tunneller under ground, and of a member that waits its turn."""
    if "deploy_ticks" not in table.columns:
        return table
    waits_above = []
    for entity in table.entities:
        card = cards.cards.get(entity.card)
        waits_above.append(
            card.units[0].deploy_ticks if card and card.units and card.layout.stagger_ticks else 2**30
        )
    state = np.where(
        table["deploy_ticks"] >= np.array(waits_above)[table.entity], game.WAITING, table["state"]
    )
    state = np.where(table["status_flags"] & builtin.UNDERGROUND_BIT, game.UNDERGROUND, state)
    return Table(table.ticks, table.entities, table.entity, table.frame, {**table.columns, "state": state})


def record(engine: Engine, cards: CardTable, recipe: Recipe) -> tuple[Script, dict[str, bytes]]:
    """The script that was played, and the files of its recording by their paths."""
    script = legal_script(engine, cards, recipe)
    played = engine.play(script, {}, np.arange(recipe.ticks + 1), recorder=True)
    last = played.end or recipe.ticks
    script = replace(script, end=played.end).until(last)
    played = dataclasses.replace(played, table=as_the_game_says(played.table.until(last), cards))
    frames = kept_frames(last + 1, recipe.miss, random.Random(f"{recipe.seed}/{recipe.number}/frames"))
    if recipe.format == "capture":
        rng = random.Random(f"{recipe.seed}/{recipe.number}/faults")
        faults = capture_faults.draw(script, played.table, frames, cards, rng)
        faults = dataclasses.replace(faults, seeded=not recipe.live)
        played = dataclasses.replace(played, effects=capture_faults.real_objects(script, played, cards))
        return script, writers.capture(recipe.name, script, played, frames, cards, faults)
    return script, writers.tables(recipe.name, script, played.table, frames)


def record_job(request: tuple[RequiredEngine, CardTable, Recipe, Path]) -> Path:
    expected, cards, recipe, folder = request
    _, files = record(engine_for(expected), cards, recipe)
    return save_recording(files, folder, ANOTHER_SEED)


def save_recording(files: dict[str, bytes], folder: Path, advice: str) -> Path:
    """One that is there already stays as it is. `advice` is for when that is another."""
    for name, data in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != data:
            raise ParityError(f"{folder / name} is another recording; {advice}")
    tops = list(dict.fromkeys(Path(name).parts[0] for name in files))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        for name, data in files.items():
            write_atomic(Path(scratch) / name, data)
        for top in reversed(tops):  # the recording itself appears last, and whole
            if not (folder / top).exists():
                (Path(scratch) / top).rename(folder / top)
    return folder / tops[0]
