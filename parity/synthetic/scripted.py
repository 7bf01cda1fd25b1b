"""Records a script that is given, and not invented: a user's own plays, or a scene."""

import dataclasses
import random
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from parity.engines.client import Engine
from parity.engines.played import Played
from parity.execution.corpus.setup import why_unloadable
from parity.execution.jobs.harness import Harness
from parity.fixtures.stated.script import named_plays
from parity.model import limits
from parity.model.cards import CardTable
from parity.model.errors import ParityError
from parity.model.script import Play, Script, Settings
from parity.recordings import tables
from parity.synthetic import writers
from parity.synthetic.recorder import as_the_game_says, kept_frames

PLAYED_ON = 600  # ticks past the last play, in which a slow troop walks to a tower and fights it
USUAL_SEED = 1  # 0 would say that the recording does not hold its random draws


class Unplayable(ParityError):
    """The engine cannot play a script as it is given."""


def to_record(source: Script, engine: Engine, cards: CardTable) -> Script:
    """What plain tables hold of a script, labelled as this engine's. Each point is a tap that the game took."""
    return Script(
        source_format=tables.FORMAT,
        origin="engine",
        client=str(engine.identity),
        made_by=engine.portable(cards.hash),
        settings=source.settings,
        seed=source.seed or USUAL_SEED,
        tower_levels=source.tower_levels,
        king_levels=source.king_levels,
        tower_troops=source.tower_troops,
        towers=source.towers,
        plays=[Play(**play.as_command(), accepted=play.kind != "ability") for play in source.plays],
    )


def play_whole(engine: Engine, script: Script, settings: Settings, ticks: int) -> Played:
    """Every frame up to a tick, or to the battle's end. A play that the engine does not make is an error."""
    if stop := engine.limit(script, settings):
        raise Unplayable(f"on tick {stop.tick}, {stop.reason}")
    played = engine.play(script, settings, np.arange(ticks + 1), recorder=True)
    for play, result in zip(script.plays, played.plays, strict=False):
        if result.refused and play.tick <= (played.end or ticks):
            what = f"{play.card}'s ability" if play.kind == "ability" else play.card
            raise Unplayable(
                f"the engine refuses side {play.side}'s {what} on tick {play.tick}: {result.refused}"
            )
    return dataclasses.replace(played, table=played.table.until(played.end or ticks))


def as_tables(
    name: str, script: Script, played: Played, cards: CardTable, miss: float = 0
) -> dict[str, bytes]:
    """The files of the recording, by their paths."""
    last = int(played.table.ticks[-1])
    frames = kept_frames(last + 1, miss, random.Random(f"{script.seed}/frames"))
    script = replace(script, end=played.end).until(last)
    return writers.tables(name, script, as_the_game_says(played.table, cards), frames)


def record_plays(harness: Harness, path: Path, seed: int, ticks: int | None, miss: float) -> dict[str, bytes]:
    """The recording is named after the file, or after the folder of a plays.csv."""
    if not path.is_file():
        raise ParityError(f"{path} is not a file; --plays takes a table such as plays.csv")
    given, unlevelled = tables.read_plays(path)
    given = replace(given, seed=seed or given.seed, plays=tables.levelled(given, unlevelled))
    setup, engine = harness.setup, harness.engine
    cards = setup.reference.card_table(given.settings if setup.reference is engine else {})
    script = to_record(replace(given, plays=named_plays(given, cards)), engine, cards)
    last = max((play.tick for play in script.plays), default=0)
    ticks = min(last + PLAYED_ON, limits.TICKS.most) if ticks is None else ticks
    if not (max(last, 1) <= ticks <= limits.TICKS.most and 0 <= miss < 1):
        raise ParityError(
            f"record takes {max(last, 1)} to {limits.TICKS.most:,} ticks for these plays, "
            "and a share missed from 0 to below 1"
        )
    census = engine.census(script.settings)
    for play in script.plays:
        if play.card not in census.loadable:
            raise Unplayable(why_unloadable(play.card, census, cards))
    stem = path.name.partition(".")[0]
    name = (path.resolve().parent.name if stem.lower() == "plays" else stem).lstrip(".") or "plays"
    return as_tables(name, script, play_whole(engine, script, script.settings, ticks), cards, miss)
